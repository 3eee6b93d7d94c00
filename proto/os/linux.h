/* Single calls that only Linux has. Those that can fail return -1 or false, and set errno. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Opens a new file that lies in memory and has no path. */
static inline int hl_memory_file(void) {
    return memfd_create("hlive", MFD_CLOEXEC);
}

/* A descriptor that stands for a folder, which need not be readable. */
static inline int hl_folder_handle(const char *path) {
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* A descriptor that becomes readable when the process ends. */
static inline int hl_process_handle(pid_t pid) {
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

/* Of a shared mapping of a file, which stays as it is. */
static inline void hl_unmap_pages(const void *start, size_t size) {
    madvise((void *)start, size, MADV_DONTNEED);
}

static inline void hl_pipe_resize(int pipe, int bytes) {
    fcntl(pipe, F_SETPIPE_SZ, bytes);
}

/* At most 256 of them. It never waits, so it fails early in a boot. */
static inline bool hl_random_bytes(void *bytes, size_t size) {
    return getrandom(bytes, size, GRND_NONBLOCK) == (ssize_t)size;
}

/* Whether the word there can be read. The kernel fetches a signal mask before it sees that the request is invalid. */
static inline bool hl_is_readable(const void *address) {
    return syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == 0 || errno != EFAULT;
}

/* As `ps` shows it. */
static inline void hl_set_process_name(const char *name) {
    prctl(PR_SET_NAME, name);
}

/* Where Yama lets only a process's ancestors use ptrace on it, that one may too. */
static inline void hl_allow_ptrace_by(pid_t pid) {
    prctl(PR_SET_PTRACER, (unsigned long)pid);
}

static inline void hl_forbid_core_dump(void) {
    prctl(PR_SET_DUMPABLE, 0);
}
