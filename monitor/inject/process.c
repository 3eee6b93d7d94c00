#include "monitor/inject/process.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_CHAIN = 4096, MAX_DYNAMIC = 1024 }; /* The other process's tables may be anything. */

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

typedef struct tables {
    uint64_t base, hash, symbols, strings;
} tables;

static bool find_tables(const hl_remote *remote, uint64_t module, tables *found) {
    Elf64_Ehdr header;
    if (!hl_remote_read(remote, module, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    *found = (tables){.base = header.e_type == ET_DYN ? module : 0};
    Elf64_Phdr segment = {0};
    for (size_t i = 0; i < header.e_phnum && segment.p_type != PT_DYNAMIC; i++)
        if (!hl_remote_read(remote, module + header.e_phoff + i * sizeof segment, &segment, sizeof segment))
            return false;
    for (size_t i = 0; segment.p_type == PT_DYNAMIC && i < MAX_DYNAMIC; i++) {
        Elf64_Dyn entry;
        if (!hl_remote_read(remote, found->base + segment.p_vaddr + i * sizeof entry, &entry, sizeof entry) ||
            entry.d_tag == DT_NULL)
            break;
        uint64_t address = entry.d_un.d_ptr + (entry.d_un.d_ptr < found->base ? found->base : 0);
        found->hash = entry.d_tag == DT_GNU_HASH ? address : found->hash;
        found->symbols = entry.d_tag == DT_SYMTAB ? address : found->symbols;
        found->strings = entry.d_tag == DT_STRTAB ? address : found->strings;
    }
    return found->hash && found->symbols && found->strings;
}

static uint64_t address_if_named(const hl_remote *remote, const tables *module, uint64_t index, const char *name) {
    Elf64_Sym symbol;
    char text[64];
    size_t size = strlen(name) + 1;
    bool matches = size <= sizeof text &&
                   hl_remote_read(remote, module->symbols + index * sizeof symbol, &symbol, sizeof symbol) &&
                   symbol.st_shndx != SHN_UNDEF &&
                   hl_remote_read(remote, module->strings + symbol.st_name, text, size) &&
                   memcmp(text, name, size) == 0;
    return matches ? module->base + symbol.st_value : 0;
}

uint64_t hl_remote_symbol(const hl_remote *remote, uint64_t module, const char *name) {
    tables found;
    struct {
        uint32_t buckets, first_symbol, filter_words, shift;
    } head;
    if (!find_tables(remote, module, &found) || !hl_remote_read(remote, found.hash, &head, sizeof head) ||
        !head.buckets)
        return 0;
    uint32_t hash = 5381, first, link = 0;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    uint64_t buckets = found.hash + sizeof head + 8ULL * head.filter_words, chains = buckets + 4ULL * head.buckets;
    if (!hl_remote_read(remote, buckets + 4ULL * (hash % head.buckets), &first, sizeof first) || !first)
        return 0;
    uint64_t address = 0;
    for (uint64_t index = first; !address && !(link & 1) && index - first < MAX_CHAIN; index++) {
        if (!hl_remote_read(remote, chains + 4 * (index - head.first_symbol), &link, sizeof link))
            return 0;
        address = (link | 1) == (hash | 1) ? address_if_named(remote, &found, index, name) : 0;
    }
    return address;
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

uint64_t hl_remote_libc_symbol(const hl_remote *remote, const char *name) {
    uint64_t address = 0;
    for (size_t i = 0; i < remote->mappings.count && !address; i++) {
        const hl_mapping *mapping = &remote->mappings.items[i];
        if (mapping->is_code && (hl_mapping_is_libc(mapping) || hl_mapping_is_loader(mapping)))
            address = hl_remote_symbol(remote, mapping->module, name);
    }
    return address;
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
