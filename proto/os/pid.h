/* What /proc says of a process or a thread. A `pid` of 0 stands for this process. Needs libc alone. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define HL_OWN_FOLDER "/proc/self/"
#define HL_OWN_PROGRAM HL_OWN_FOLDER "exe"

/* By value, for use within one expression: `open(hl_pid_path(pid, "mem").text, ...)`. */
typedef struct hl_proc_path {
    char text[48];
} hl_proc_path;

hl_proc_path hl_pid_path(pid_t pid, const char *name);
/* Opening it opens the descriptor's file anew. */
hl_proc_path hl_descriptor_path(pid_t pid, int fd);
/* The start of a file in /proc or /sys, and a NUL. It reads once, since an exec would cut off a second read. Returns
 * the size, or -1 with empty text. */
ssize_t hl_proc_read(const char *path, char *text, size_t capacity);

/* A number from its status, such as "SigCgt" in base 16; 0 if it is not there. */
uint64_t hl_pid_status(pid_t pid, const char *key, int base);
/* 'R' if it is running, 'D' if it sleeps uninterruptibly, and so on; 0 if it has gone. */
char hl_pid_state(pid_t pid);
/* 0 if it is not known. */
pid_t hl_pid_parent(pid_t pid);
/* Whether it still has memory. One that is ending gives that up before its segment's lock, so a process that has memory
 * but no longer holds its segment has called exec. */
bool hl_pid_runs(pid_t pid);

/* Whether `tid` is a thread of that process, and is running or waiting for a processor. */
bool hl_thread_is_runnable(pid_t pid, pid_t tid);

/* Nanoseconds on a processor and waiting for one, as of its last switch or tick; zeros if they are not known. */
typedef struct hl_thread_times {
    uint64_t ran, waited;
} hl_thread_times;
hl_thread_times hl_thread_times_of(pid_t pid, pid_t tid);

/* Lists the threads of a process or, for 0, all processes. NULL on failure; else end with closedir. */
DIR *hl_pids_open(pid_t pid);
/* 0 after the last. */
pid_t hl_pids_next(DIR *pids);

typedef struct hl_pid_mapping {
    uint64_t start, end, offset;
    bool is_code;
    const char *path; /* Absolute; or a name such as "[vdso]"; or "". */
    uint64_t inode;
    bool writes_through; /* It is writable, and shared with a file or other processes. */
} hl_pid_mapping;

/* Calls `visit` for each mapping, by address, until that returns true. Returns whether it did. */
bool hl_pid_find_mapping(pid_t pid, bool (*visit)(void *context, const hl_pid_mapping *mapping), void *context);
/* Whether this process has asked for huge pages at that address, as numpy does for its larger arrays. */
bool hl_wants_huge_pages(uintptr_t address);
