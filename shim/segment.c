#include "shim/segment.h"

#include "proto/os/pid.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum { DEFAULT_RING_KB = 1024, DEFAULT_RINGS = 256 };

static size_t segment_bytes(const hl_view *view) {
    return hl_ring_offset(view->max_rings, view->ring_bytes, view->max_rings);
}

static uint64_t setting(const char *name, uint64_t usual, uint64_t least, uint64_t most) {
    const char *text = hl_environment(name);
    uint64_t value = text ? strtoull(text, NULL, 10) : 0;
    value = value ? value : usual;
    return value < least ? least : value > most ? most : value;
}

static uint64_t resource_limit(int resource) {
    struct rlimit limit;
    return getrlimit((__rlimit_resource_t)resource, &limit) ? UINT64_MAX : limit.rlim_cur;
}

static void choose_sizes(hl_view *view, uint64_t file_room) {
    uint64_t bytes = setting("HLIVE_RING_KB", DEFAULT_RING_KB, HL_MIN_RING_BYTES >> 10, HL_MAX_RING_BYTES >> 10) << 10;
    view->ring_bytes = 1U << (63 - __builtin_clzll(bytes));
    long cores = sysconf(_SC_NPROCESSORS_CONF);
    uint64_t usual = cores > DEFAULT_RINGS / 2 ? 2 * (uint64_t)cores : DEFAULT_RINGS;
    view->max_rings = (uint32_t)setting("HLIVE_MAX_THREADS", usual, 1, HL_MAX_RINGS);
    /* Where address space is rationed, nearly all of it is the program's. */
    uint64_t address_room = resource_limit(RLIMIT_AS) / 16;
    uint64_t room = address_room < file_room ? address_room : file_room;
    while (segment_bytes(view) > room && view->ring_bytes > HL_MIN_RING_BYTES)
        view->ring_bytes /= 2;
    while (segment_bytes(view) > room && view->max_rings > 1)
        view->max_rings /= 2;
}

static void read_command(char command[HL_NOTE_BYTES]) {
    ssize_t size = hl_proc_read(HL_OWN_FOLDER "cmdline", command, HL_NOTE_BYTES);
    for (ssize_t i = 0; i + 1 < size; i++)
        if (!command[i])
            command[i] = ' ';
}

static hl_segment *fill_header(const hl_view *view, hl_segment *segment) {
    segment->version = HL_RING_VERSION;
    segment->pid = getpid();
    segment->ring_bytes = view->ring_bytes;
    segment->max_rings = view->max_rings;
    read_command(segment->command);
    return segment;
}

hl_segment *hl_segment_make(hl_view *view, char path[HL_PATH_BYTES], hl_error *error) {
    choose_sizes(view, resource_limit(RLIMIT_FSIZE));
    snprintf(path, HL_PATH_BYTES, "%s/%d-%016" PRIx64 ".ring", view->dir->path, getpid(), hl_rundir_token());
    hl_segment *segment =
        hl_rundir_create(path, segment_bytes(view), hl_ring_offset(view->max_rings, view->ring_bytes, 0), error);
    return segment ? fill_header(view, segment) : NULL;
}

static void mark_if_former(void *context, const char *path) {
    (void)context;
    if (strtol(strrchr(path, '/') + 1, NULL, 10) != getpid() || hl_rundir_is_held(path))
        return;
    size_t size = sizeof(hl_segment);
    hl_error unheard;
    hl_segment *segment = hl_rundir_map(path, &size, &unheard);
    if (!segment)
        return;
    if (segment->magic == HL_SEGMENT_MAGIC && segment->version == HL_RING_VERSION)
        segment->troubles |= HL_TROUBLE_EXEC;
    munmap(segment, size);
}

void hl_segment_mark_former(const hl_rundir *dir) {
    hl_rundir_walk(dir, ".ring", mark_if_former, NULL);
}

hl_segment *hl_segment_make_unnamed(hl_view *view, int *shared_id, hl_error *error) {
    choose_sizes(view, UINT64_MAX);
    int id = *shared_id = shmget(IPC_PRIVATE, segment_bytes(view), SHM_NORESERVE | 0600);
    void *memory = id < 0 ? MAP_FAILED : shmat(id, NULL, 0);
    if (memory == MAP_FAILED)
        hl_fail_errno(error, "cannot make shared memory");
    if (id >= 0) {
        /* Root in a container may lack the right to attach another user's. */
        shmctl(id, IPC_SET, &(struct shmid_ds){.shm_perm = {.uid = view->dir->owner, .gid = getegid(), .mode = 0600}});
        /* Linux lets the relay attach it all the same. */
        shmctl(id, IPC_RMID, NULL);
    }
    return memory == MAP_FAILED ? NULL : fill_header(view, memory);
}

void hl_segment_unmap(const hl_view *view) {
    munmap(view->segment, segment_bytes(view));
}

bool hl_segment_back(hl_segment *segment, const char *path, size_t offset, size_t size) {
    int saved = errno;
    /* This also saves a page fault each 4 KiB. Kernels before 5.14 refuse it, as all do for a part of a large page. */
    bool backed = madvise((char *)segment + offset, size, MADV_POPULATE_WRITE) == 0;
    if (!backed && errno == EINVAL && !*path) {
        backed = true; /* It is in no file system that could be full. */
    } else if (!backed && errno == EINVAL) {
        int file = open(path, O_RDWR | O_CLOEXEC);
        if (file >= 0) {
            int failure;
            while ((failure = posix_fallocate(file, (off_t)offset, (off_t)size)) == EINTR) {
            }
            backed = !failure;
            close(file);
        }
    }
    errno = saved;
    return backed;
}
