/* Another process, read through /proc: its mappings, its memory and the symbols that its modules export. */
#pragma once

#include "proto/base/alloc.h"
#include "proto/os/pid.h"

typedef struct hl_mapping {
    uint64_t start, end;
    uint64_t module; /* Where the start of its file is mapped; 0 if it has no file. */
    bool is_code;
    char name[64]; /* The start of the last part of its path. */
} hl_mapping;

typedef struct hl_remote {
    pid_t pid;
    int memory;
    HL_ARRAY(hl_mapping) mappings;
    uint64_t last_module; /* While those are being read. */
} hl_remote;

/* On failure errno says why. Call fini either way. */
bool hl_remote_init(hl_remote *remote, pid_t pid);
void hl_remote_fini(hl_remote *remote);
void hl_remote_read_mappings(hl_remote *remote);

bool hl_remote_read(const hl_remote *remote, uint64_t address, void *bytes, size_t size);
const hl_mapping *hl_remote_mapping_at(const hl_remote *remote, uint64_t address);
bool hl_mapping_is_libc(const hl_mapping *mapping);
bool hl_mapping_is_loader(const hl_mapping *mapping);

/* The address of what a module defines and exports under this name, or 0. */
uint64_t hl_remote_symbol(const hl_remote *remote, uint64_t module, const char *name);
/* The same, from whichever part of glibc has it. */
uint64_t hl_remote_libc_symbol(const hl_remote *remote, const char *name);
