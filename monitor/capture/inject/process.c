#include "monitor/capture/inject/process.h"

#include "proto/os/elf.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool hl_remote_init(hl_remote *remote, pid_t pid) {
    *remote = (hl_remote){.pid = pid, .memory = open(hl_pid_path(pid, "mem").text, O_RDONLY | O_CLOEXEC)};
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

static bool add_mapping(void *context, const hl_pid_mapping *found) {
    hl_remote *remote = context;
    const char *slash = strrchr(found->path, '/');
    if (slash && found->offset == 0)
        remote->last_module = found->start;
    hl_mapping mapping = {found->start, found->end, slash ? remote->last_module : 0, found->is_code, ""};
    snprintf(mapping.name, sizeof mapping.name, "%s", slash ? slash + 1 : found->path);
    HL_PUSH(remote->mappings, mapping);
    return false;
}

void hl_remote_read_mappings(hl_remote *remote) {
    remote->mappings.count = remote->last_module = 0;
    hl_pid_find_mapping(remote->pid, add_mapping, remote);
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

uint64_t hl_remote_symbol(const hl_remote *remote, uint64_t module, const char *name) {
    Elf64_Ehdr header;
    Elf64_Phdr dynamic;
    if (!hl_elf_find_segment(remote->memory, module, PT_DYNAMIC, &header, &dynamic) || dynamic.p_type == PT_NULL)
        return 0;
    uint64_t base = header.e_type == ET_DYN ? module : 0;
    hl_elf_tables tables = hl_elf_read_tables(remote->memory, base, &dynamic);
    Elf64_Sym symbol;
    return hl_elf_hashed_symbol(&tables, name, &symbol) && symbol.st_shndx != SHN_UNDEF ? base + symbol.st_value : 0;
}

uint64_t hl_remote_libc_symbol(const hl_remote *remote, const char *name) {
    uint64_t address = 0;
    for (size_t i = 0; i < remote->mappings.count && !address; i++) {
        const hl_mapping *mapping = &remote->mappings.items[i];
        if (mapping->is_code && (hl_mapping_is_libc(mapping) || hl_mapping_is_loader(mapping)))
            address = hl_remote_symbol(remote, mapping->module, name);
    }
    return address;
}
