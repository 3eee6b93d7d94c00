#include "monitor/capture/inject/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *open_proc(pid_t pid, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return fopen(path, "re");
}

bool hl_remote_init(hl_remote *remote, pid_t pid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    *remote = (hl_remote){.pid = pid, .memory = open(path, O_RDONLY | O_CLOEXEC)};
    if (remote->memory < 0)
        return false;
    hl_remote_read_mappings(remote);
    return true;
}

void hl_remote_fini(hl_remote *remote) {
    if (remote->memory >= 0)
        close(remote->memory);
    free(remote->mappings.items);
}

/* "start-end rwxp offset device inode path". `module` carries a file's start from line to line. */
static hl_mapping parse_mapping(char *line, uint64_t *module) {
    hl_mapping mapping = {.start = strtoull(line, &line, 16)};
    mapping.end = strtoull(line + 1, &line, 16);
    mapping.is_code = line[3] == 'x';
    uint64_t offset = strtoull(line + 5, &line, 16);
    const char *slash = strrchr(line, '/'), *name = slash ? slash + 1 : line + strcspn(line, "[");
    if (slash && offset == 0)
        *module = mapping.start;
    mapping.module = slash ? *module : 0;
    snprintf(mapping.name, sizeof mapping.name, "%.*s", (int)strcspn(name, "\n"), name);
    return mapping;
}

void hl_remote_read_mappings(hl_remote *remote) {
    remote->mappings.count = 0;
    FILE *file = open_proc(remote->pid, "maps");
    if (!file)
        return;
    char *line = NULL;
    size_t room = 0;
    for (uint64_t module = 0; getline(&line, &room, file) > 24;)
        HL_PUSH(remote->mappings, parse_mapping(line, &module));
    free(line);
    fclose(file);
}

bool hl_remote_read(const hl_remote *remote, uint64_t address, void *bytes, size_t size) {
    return pread(remote->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

const hl_mapping *hl_remote_mapping_at(const hl_remote *remote, uint64_t address) {
    for (size_t i = 0; i < remote->mappings.count; i++)
        if (address >= remote->mappings.items[i].start && address < remote->mappings.items[i].end)
            return &remote->mappings.items[i];
    return NULL;
}

/* "libc.so.6", or "libc-2.31.so" as it once was. */
static bool is_library(const hl_mapping *mapping, const char *stem) {
    size_t length = strlen(stem);
    return strncmp(mapping->name, stem, length) == 0 &&
           (strncmp(mapping->name + length, ".so", 3) == 0 || strncmp(mapping->name + length, "-2.", 3) == 0);
}

bool hl_mapping_is_libc(const hl_mapping *mapping) {
    return is_library(mapping, "libc") || is_library(mapping, "libdl") || is_library(mapping, "libpthread");
}

bool hl_mapping_is_loader(const hl_mapping *mapping) {
    return is_library(mapping, "ld-linux-x86-64") || is_library(mapping, "ld");
}

enum { LINE_BYTES = 256 };

/* What follows "key:" and a tab, within `line`; empty if that is not there. */
static const char *status_text(pid_t thread, const char *key, char line[LINE_BYTES]) {
    FILE *file = open_proc(thread, "status");
    size_t length = strlen(key);
    bool found = false;
    while (file && !found && fgets(line, LINE_BYTES, file))
        found = strncmp(line, key, length) == 0 && strncmp(line + length, ":\t", 2) == 0;
    if (file)
        fclose(file);
    return found ? line + length + 2 : "";
}

uint64_t hl_thread_status(pid_t thread, const char *key, int base) {
    char line[LINE_BYTES];
    return strtoull(status_text(thread, key, line), NULL, base);
}

bool hl_thread_is_stuck(pid_t thread) {
    char line[LINE_BYTES];
    return *status_text(thread, "State", line) == 'D';
}
