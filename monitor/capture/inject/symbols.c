#include "monitor/capture/inject/symbols.h"

#include "proto/os/elf.h"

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
