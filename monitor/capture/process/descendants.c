#include "monitor/capture/process/descendants.h"

#include "proto/base/bytes.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ENVIRONMENT_BYTES = 2 << 20, EXEC_MILLISECONDS = 100 };

/* The start of /proc/PID/`file`, with a NUL after it. One read, since an exec would cut off a second. */
static size_t read_about(long pid, const char *file, char *text, size_t capacity) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", pid, file);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, capacity - 1);
    if (fd >= 0)
        close(fd);
    text[HL_MAX(size, 0)] = 0;
    return size < 0 ? SIZE_MAX : (size_t)size;
}

/* Neither asleep, dead nor the kernel's. */
static bool may_be_in_exec(long pid) {
    char text[128], path[64];
    snprintf(path, sizeof path, "/proc/%ld/exe", pid);
    if (readlink(path, text, sizeof text) < 0)
        return false;
    read_about(pid, "stat", text, sizeof text);
    const char *name_end = strrchr(text, ')');
    return name_end && name_end[1] && (name_end[2] == 'R' || name_end[2] == 'D');
}

static bool has_entry(long pid, const char *entry, char *environment) {
    /* In the middle of an exec, which is where a child that was just started tends to be, it reads as empty. */
    size_t size = 0;
    bool again = true;
    for (int tries = 0; !(size = read_about(pid, "environ", environment, ENVIRONMENT_BYTES)) && again; tries++)
        if ((again = tries < EXEC_MILLISECONDS && may_be_in_exec(pid)))
            usleep(1000);
    for (size_t at = 0; size != SIZE_MAX && at < size; at += strlen(environment + at) + 1)
        if (strcmp(environment + at, entry) == 0)
            return true;
    return false;
}

char *hl_descendants_text(const char *entry, pid_t first_pid) {
    hl_bytes out = {0};
    char *environment = hl_alloc(ENVIRONMENT_BYTES, 1), name[32];
    DIR *all = opendir("/proc");
    for (const struct dirent *one; all && (one = readdir(all));) {
        long pid = strtol(one->d_name, NULL, 10);
        if (pid > 0 && pid >= first_pid && has_entry(pid, entry, environment) &&
            read_about(pid, "comm", name, sizeof name) != SIZE_MAX) {
            name[strcspn(name, "\n")] = 0;
            char *text = hl_format("%s%ld (%s)", out.count ? ", " : "", pid, name);
            hl_bytes_add(&out, text, strlen(text));
            free(text);
        }
    }
    free(environment);
    if (all)
        closedir(all);
    hl_bytes_byte(&out, 0);
    return (char *)out.items;
}
