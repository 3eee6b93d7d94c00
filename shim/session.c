#include "shim/session.h"

#include "proto/os/futex.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { DOZE_MS = 50 };

static _Atomic uint64_t silent_beat; /* One more than the beat at which the relay was given up on, or 0. */

/* Each session takes the place of the last, because other threads may still be reading that address. */
bool hl_view_map_session(hl_view *view, const char *path, hl_error *error) {
    size_t size = sizeof(hl_session);
    hl_session *session = hl_rundir_map(path, &size, error);
    if (!session)
        return false;
    uint64_t id = session->id;
    bool usable = size == sizeof *session && session->magic == HL_SESSION_MAGIC && session->version == HL_RING_VERSION;
    if (usable && view->session)
        usable = mremap(session, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, view->session) != MAP_FAILED;
    else if (usable)
        view->session = session;
    if (!usable) {
        munmap(session, size);
        return hl_fail(error, "cannot use %s as a session", path);
    }
    view->session_id = id;
    silent_beat = 0;
    return true;
}

bool hl_view_has_relay(const hl_view *view) {
    char path[HL_PATH_BYTES];
    struct stat status;
    if (view->session->closed)
        return false;
    hl_session_path(view->dir, view->session_id, "session", path);
    /* The lock is the surer sign, since a pid means another process in another namespace. */
    if (stat(path, &status) == 0)
        return hl_rundir_is_held(path);
    return kill(view->session->relay_pid, 0) == 0 || errno == EPERM;
}

/* Waits for the relay to take the offer that is there, if there is one. */
static bool await_taking(const hl_view *view, uint32_t offer) {
    hl_session *session = view->session;
    for (hl_wait_timer timer = {0}; offer && session->offered == offer;) {
        if (!timer.since || session->beat != timer.beat)
            timer = (hl_wait_timer){hl_now(), session->beat};
        if (hl_now() - timer.since >= session->timeout_ms * HL_MILLISECOND || !hl_view_has_relay(view))
            return false;
        hl_view_ring_bell(view);
        hl_futex_wait(&session->offered, offer, DOZE_MS * HL_MILLISECOND);
    }
    return true;
}

bool hl_view_offer(const hl_view *view, int shared_id, hl_error *error) {
    uint32_t own = (uint32_t)shared_id + 1;
    for (uint32_t other = 0; !atomic_compare_exchange_strong(&view->session->offered, &other, own); other = 0)
        if (!await_taking(view, other))
            return hl_fail(error, "the relay did not answer");
    /* The memory would go with this process. A relay that comes too late for it counts a process as missing. */
    await_taking(view, own);
    return true;
}

void hl_session_note_halide(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    /* The lock lasts as long as the mapping, which is never used: fork hands it on, and exec or exit ends it. */
    if (fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0)
        (void)!mmap(NULL, 1, PROT_NONE, MAP_SHARED, file, 0);
    close(file);
}

static void describe_failure(char failure[HL_FAILURE_BYTES], const char *cause) {
    snprintf(failure, HL_FAILURE_BYTES, "process %d was not traced: %.900s", getpid(), cause);
}

void hl_session_tell_failure(hl_session *session, const char *cause) {
    if (!session->failure[0])
        describe_failure(session->failure, cause);
    session->failures++;
}

void hl_session_send_failure(const char *path, const char *cause) {
    const char *key = hl_environment(HL_KEY_VARIABLE);
    int sender = key ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    if (sender < 0)
        return;
    hl_failure_report report = {.key = strtoull(key, NULL, 16)};
    describe_failure(report.failure, cause);
    struct sockaddr_un address;
    socklen_t length = hl_session_address(path, &address);
    sendto(sender, &report, sizeof report, MSG_NOSIGNAL, (struct sockaddr *)&address, length);
    close(sender);
}

/* The bell lies elsewhere in each version, so it is not rung: the relay looks again before it ends. */
bool hl_session_check_version(const char *path, uint32_t version) {
    size_t size = offsetof(hl_session, failure) + HL_FAILURE_BYTES;
    hl_error error;
    hl_session *session = hl_rundir_map(path, &size, &error);
    if (!session)
        return false;
    bool differs = session->magic == HL_SESSION_MAGIC && session->version != version;
    if (differs) {
        hl_fail(&error,
                "it has the shim of another hlive (its rings are version %u, ours %u); use that hlive, or link the "
                "program with this one",
                version, session->version);
        hl_session_tell_failure(session, error.message);
    }
    munmap(session, size);
    return differs;
}

void hl_gate_close(hl_segment *segment, uint64_t gate) {
    atomic_compare_exchange_strong(&segment->gate, &gate, gate & ~HL_GATE_WATCHED);
}

bool hl_view_is_current(const hl_view *view) {
    return view->segment->gate & HL_GATE_WATCHED && view->segment->session == view->session_id;
}

void hl_view_trouble(const hl_view *view, uint32_t trouble) {
    if (!(view->segment->troubles & trouble))
        view->segment->troubles |= trouble;
}

void hl_view_ring_bell(const hl_view *view) {
    int saved = errno;
    view->session->bell++; /* With `asleep`, the partner of hl_merge_wait. */
    if (atomic_exchange(&view->session->asleep, 0))
        hl_futex_wake(&view->session->bell);
    errno = saved;
}

bool hl_view_waits(const hl_view *view) {
    uint64_t silent = silent_beat;
    return view->session->lossless && !(silent && silent == view->session->beat + UINT64_C(1));
}

/* The relay has looked for this segment and could not map it, so its rings will never be read. */
static bool was_overlooked(const hl_view *view) {
    uint32_t seen = view->session->joins_seen; /* The partner of the store in hl_merge_adopt_newcomers. */
    return view->session->relay_pid && seen == view->session->joined && !view->segment->adopted;
}

bool hl_view_doze(const hl_view *view, hl_wait_timer *timer, _Atomic uint32_t *word, uint32_t expected) {
    uint64_t gate = view->segment->gate, now = hl_now();
    if (!hl_view_is_current(view))
        return false;
    int saved = errno;
    bool worthwhile = true;
    uint32_t beat = view->session->beat;
    if (was_overlooked(view)) {
        hl_gate_close(view->segment, gate);
        worthwhile = false;
    } else if (!timer->since || beat != timer->beat) {
        *timer = (hl_wait_timer){now, beat};
    } else if (now - timer->since >= view->session->timeout_ms * HL_MILLISECOND) {
        silent_beat = beat + UINT64_C(1);
        hl_view_trouble(view, HL_TROUBLE_SILENCE);
        worthwhile = false;
    } else if (now - timer->since >= DOZE_MS * HL_MILLISECOND && !hl_view_has_relay(view)) {
        hl_view_trouble(view, HL_TROUBLE_SESSION); /* For a relay that only seemed to be gone. */
        hl_gate_close(view->segment, gate);
        worthwhile = false;
    }
    if (worthwhile)
        hl_futex_wait(word, expected, DOZE_MS * HL_MILLISECOND);
    errno = saved;
    return worthwhile;
}
