/* How a process comes into a session: by a file in the run directory, or by System V shared memory where it can make no
 * file. One that tries and fails becomes a trouble. */
#include "monitor/relay/merge_parts.h"

#include "proto/os/futex.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

enum { MAX_REPORTS_AT_ONCE = 1024 }; /* So that a flood cannot keep the relay from the rings. */

bool hl_member_map(hl_member *found, const char *path, hl_error *error) {
    *found = (hl_member){.size = sizeof(hl_segment)};
    if (!(found->segment = hl_rundir_map(path, &found->size, error)))
        return false;
    found->path = hl_strdup(path);
    if ((found->file = open(path, O_RDONLY | O_CLOEXEC)) >= 0)
        return true;
    hl_fail_errno(error, "cannot open %s", path);
    hl_member_unmap(found);
    return false;
}

static bool map_unnamed(hl_member *found, int shared_id, hl_error *error) {
    struct shmid_ds about;
    void *memory = shmctl(shared_id, IPC_STAT, &about) == 0 ? shmat(shared_id, NULL, 0) : MAP_FAILED;
    if (memory == MAP_FAILED)
        return hl_fail_errno(error, "cannot attach its System V shared memory");
    *found = (hl_member){.segment = memory, .size = about.shm_segsz, .shared_id = shared_id, .file = -1};
    return true;
}

void hl_member_unmap(const hl_member *member) {
    munmap(member->segment, member->size);
    if (member->file >= 0)
        close(member->file);
    free(member->path);
}

bool hl_member_is_alive(const hl_member *member) {
    struct shmid_ds about;
    if (!member->path)
        return shmctl(member->shared_id, IPC_STAT, &about) == 0 && about.shm_nattch > 1;
    return flock(member->file, LOCK_SH | LOCK_NB) != 0;
}

static void adopt_if_ours(hl_merge *merge, hl_member found) {
    const hl_segment *segment = found.segment;
    if (found.size < sizeof *segment || segment->magic != HL_SEGMENT_MAGIC || segment->version != HL_RING_VERSION ||
        segment->session != merge->id) {
        hl_member_unmap(&found);
        return;
    }
    hl_member *member = hl_merge_add_member(merge, found, &merge->join_failure);
    if (member) {
        merge->joins_found++;
        hl_member_start_sampling(merge, member);
    }
}

static void try_file(void *context, const char *path) {
    hl_merge *merge = context;
    for (size_t i = 0; i < merge->members.count; i++)
        if (merge->members.items[i]->path && strcmp(merge->members.items[i]->path, path) == 0)
            return;
    hl_member found;
    if (hl_member_map(&found, path, &merge->join_failure))
        adopt_if_ours(merge, found);
}

static void take_offer(hl_merge *merge) {
    uint32_t offer = merge->session->offered;
    if (!offer)
        return;
    hl_member found = {0};
    if (map_unnamed(&found, (int)(offer - 1), &merge->join_failure))
        adopt_if_ours(merge, found);
    merge->session->offered = 0;
    hl_futex_wake(&merge->session->offered);
}

/* A process counts itself only once its segment can be found, so there are never too few by chance. */
static void tell_of_missed(hl_merge *merge, uint32_t joins) {
    if ((int32_t)(joins - merge->joins_found - merge->joins_missed) <= 0)
        return;
    merge->joins_missed = joins - merge->joins_found;
    const char *cause = *merge->join_failure.message ? merge->join_failure.message : "its file was removed";
    char *text = hl_format("a process was not traced, since the relay could not map its shared memory: %s", cause);
    hl_merge_add_trouble(merge, 0, text);
    free(text);
}

static void tell_of_failure(hl_merge *merge, const char failure[HL_FAILURE_BYTES]) {
    char *text = memcpy(hl_alloc(HL_FAILURE_BYTES + 1, 1), failure, HL_FAILURE_BYTES); /* It may lack its NUL. */
    hl_merge_add_trouble(merge, 0, text);
    free(text);
}

void hl_merge_adopt_newcomers(hl_merge *merge) {
    hl_session *session = merge->session;
    uint32_t joins = session->joined, failures = session->failures;
    take_offer(merge);
    if (joins != merge->joins_seen) {
        hl_rundir_walk(&merge->dir, ".ring", try_file, merge);
        tell_of_missed(merge, joins);
        *merge->join_failure.message = 0;
        session->joins_seen = merge->joins_seen = joins; /* The partner of the shim's was_overlooked. */
    }
    if (failures && !merge->failures_seen)
        tell_of_failure(merge, session->failure);
    if (failures > 1 && merge->failures_seen <= 1)
        hl_merge_add_trouble(merge, 0, "more processes were not traced");
    merge->failures_seen = failures;
}

bool hl_merge_listen_for_reports(hl_merge *merge, hl_error *error) {
    struct sockaddr_un address;
    socklen_t length = hl_session_address(merge->path, &address);
    merge->key = hl_rundir_token();
    merge->report_socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return (merge->report_socket >= 0 && bind(merge->report_socket, (struct sockaddr *)&address, length) == 0) ||
           hl_fail_errno(error, "the relay cannot make a socket");
}

void hl_merge_read_reports(hl_merge *merge) {
    hl_failure_report report;
    for (int i = 0; merge->report_socket >= 0 && i < MAX_REPORTS_AT_ONCE; i++) {
        ssize_t size = recv(merge->report_socket, &report, sizeof report, 0);
        if (size < 0)
            break;
        if (size == sizeof report && report.key == merge->key)
            tell_of_failure(merge, report.failure);
    }
}
