/* What /proc says of another process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HL_PID_HEAD_BYTES = 128 };

/* The start of one of its files; empty if that cannot be read. */
static inline char *hl_pid_read_head(int32_t pid, const char *name, char text[HL_PID_HEAD_BYTES]) {
    snprintf(text, HL_PID_HEAD_BYTES, "/proc/%d/%s", pid, name);
    FILE *file = fopen(text, "re");
    text[file ? fread(text, 1, HL_PID_HEAD_BYTES - 1, file) : 0] = 0;
    if (file)
        fclose(file);
    return text;
}

/* 0 if it is not known. */
static inline int32_t hl_pid_parent(int32_t pid) {
    char text[HL_PID_HEAD_BYTES];
    const char *after_name = strrchr(hl_pid_read_head(pid, "stat", text), ')'); /* "pid (name) S parent" */
    return after_name ? (int32_t)strtol(after_name + strlen(") S"), NULL, 10) : 0;
}

/* Whether it still has memory. One that is ending gives that up before its segment's lock, so a process that has memory
 * but no longer holds its segment has called exec. */
static inline bool hl_pid_runs(int32_t pid) {
    char text[HL_PID_HEAD_BYTES];
    return strtoull(hl_pid_read_head(pid, "statm", text), NULL, 10) > 0;
}
