#include "proto/os/pid.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEAD_BYTES = 128 };

/* Empty if it cannot be read. */
static char *read_head(int32_t pid, const char *name, char text[HEAD_BYTES]) {
    snprintf(text, HEAD_BYTES, "/proc/%d/%s", pid, name);
    FILE *file = fopen(text, "re");
    text[file ? fread(text, 1, HEAD_BYTES - 1, file) : 0] = 0;
    if (file)
        fclose(file);
    return text;
}

int32_t hl_pid_parent(int32_t pid) {
    char text[HEAD_BYTES];
    const char *after_name = strrchr(read_head(pid, "stat", text), ')'); /* "pid (name) S parent" */
    return after_name ? (int32_t)strtol(after_name + strlen(") S"), NULL, 10) : 0;
}

bool hl_pid_runs(int32_t pid) {
    char text[HEAD_BYTES];
    return strtoull(read_head(pid, "statm", text), NULL, 10) > 0;
}
