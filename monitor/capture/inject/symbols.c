#include "monitor/capture/inject/symbols.h"

#include <elf.h>
#include <string.h>

enum { MAX_CHAIN = 4096, MAX_DYNAMIC = 1024 }; /* The other process's tables may be anything. */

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

uint64_t hl_remote_libc_symbol(const hl_remote *remote, const char *name) {
    uint64_t address = 0;
    for (size_t i = 0; i < remote->mappings.count && !address; i++) {
        const hl_mapping *mapping = &remote->mappings.items[i];
        if (mapping->is_code && (hl_mapping_is_libc(mapping) || hl_mapping_is_loader(mapping)))
            address = hl_remote_symbol(remote, mapping->module, name);
    }
    return address;
}
