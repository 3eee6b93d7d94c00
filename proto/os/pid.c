#include "proto/os/pid.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINE_BYTES = 256 };

hl_proc_path hl_pid_path(pid_t pid, const char *name) {
    hl_proc_path path;
    if (pid)
        snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, name);
    else
        snprintf(path.text, sizeof path.text, HL_OWN_FOLDER "%s", name);
    return path;
}

hl_proc_path hl_descriptor_path(pid_t pid, int fd) {
    char name[16];
    snprintf(name, sizeof name, "fd/%d", fd);
    return hl_pid_path(pid, name);
}

ssize_t hl_proc_read(const char *path, char *text, size_t capacity) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, capacity - 1);
    if (fd >= 0)
        close(fd);
    text[size < 0 ? 0 : size] = 0;
    return size;
}

/* What follows "key:" and a tab, within `line`; empty if that is not there. */
static const char *status_text(pid_t pid, const char *key, char line[LINE_BYTES]) {
    FILE *file = fopen(hl_pid_path(pid, "status").text, "re");
    size_t length = strlen(key);
    bool found = false;
    while (file && !found && fgets(line, LINE_BYTES, file))
        found = strncmp(line, key, length) == 0 && strncmp(line + length, ":\t", 2) == 0;
    if (file)
        fclose(file);
    return found ? line + length + 2 : "";
}

uint64_t hl_pid_status(pid_t pid, const char *key, int base) {
    char line[LINE_BYTES];
    return strtoull(status_text(pid, key, line), NULL, base);
}

char hl_pid_state(pid_t pid) {
    char line[LINE_BYTES];
    return *status_text(pid, "State", line);
}

pid_t hl_pid_parent(pid_t pid) {
    return (pid_t)hl_pid_status(pid, "PPid", 10);
}

bool hl_pid_runs(pid_t pid) {
    return hl_pid_status(pid, "VmSize", 10) > 0;
}

static char *read_of_thread(pid_t pid, pid_t tid, const char *file, char line[LINE_BYTES]) {
    char name[28];
    snprintf(name, sizeof name, "task/%d/%s", tid, file);
    hl_proc_read(hl_pid_path(pid, name).text, line, LINE_BYTES);
    return line;
}

bool hl_thread_is_runnable(pid_t pid, pid_t tid) {
    char line[LINE_BYTES];
    const char *name_end = strrchr(read_of_thread(pid, tid, "stat", line), ')');
    return name_end && strncmp(name_end, ") R", 3) == 0;
}

hl_thread_times hl_thread_times_of(pid_t pid, pid_t tid) {
    char line[LINE_BYTES], *rest;
    uint64_t ran = strtoull(read_of_thread(pid, tid, "schedstat", line), &rest, 10);
    return (hl_thread_times){ran, strtoull(rest, NULL, 10)};
}

DIR *hl_pids_open(pid_t pid) {
    return opendir(pid ? hl_pid_path(pid, "task").text : "/proc");
}

pid_t hl_pids_next(DIR *pids) {
    pid_t pid = 0;
    for (const struct dirent *entry; !pid && (entry = readdir(pids));)
        pid = (pid_t)strtol(entry->d_name, NULL, 10);
    return pid;
}

/* "start-end rwxp offset device inode path" */
static hl_pid_mapping parse_mapping(char *line) {
    line[strcspn(line, "\n")] = 0;
    hl_pid_mapping mapping = {.start = strtoull(line, &line, 16)};
    mapping.end = strtoull(line + 1, &line, 16);
    mapping.is_code = line[3] == 'x';
    mapping.writes_through = line[2] == 'w' && line[4] == 's';
    mapping.offset = strtoull(line + 5, &line, 16);
    const char *after_device = strchr(line + (*line == ' '), ' ');
    mapping.inode = after_device ? strtoull(after_device, NULL, 10) : 0;
    mapping.path = line + strcspn(line, "/[");
    return mapping;
}

bool hl_pid_find_mapping(pid_t pid, bool (*visit)(void *context, const hl_pid_mapping *mapping), void *context) {
    FILE *file = fopen(hl_pid_path(pid, "maps").text, "re");
    if (!file)
        return false;
    char *line = NULL;
    bool found = false;
    for (size_t room = 0; !found && getline(&line, &room, file) > 24;) {
        hl_pid_mapping mapping = parse_mapping(line);
        found = visit(context, &mapping);
    }
    free(line);
    fclose(file);
    return found;
}

bool hl_wants_huge_pages(uintptr_t address) {
    FILE *file = fopen(HL_OWN_FOLDER "smaps", "re");
    if (!file)
        return false;
    char *line = NULL;
    bool is_inside = false, is_flags = false;
    /* A mapping's lines start with its range, and end with its flags. */
    for (size_t room = 0; !(is_inside && is_flags) && getline(&line, &room, file) > 0;) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16);
        if (*rest == '-')
            is_inside = start <= address && address < strtoull(rest + 1, NULL, 16);
        is_flags = strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0;
    }
    bool wants = is_inside && is_flags && strstr(line, " hg");
    free(line);
    fclose(file);
    return wants;
}
