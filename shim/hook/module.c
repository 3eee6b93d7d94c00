#include "shim/hook/module.h"

#include "proto/os/pid.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const Elf64_Phdr *segment_of_type(const hl_module *module, uint32_t type) {
    for (size_t i = 0; i < module->segment_count; i++)
        if (module->segments[i].p_type == type)
            return &module->segments[i];
    return NULL;
}

hl_module hl_module_outline(const struct dl_phdr_info *info) {
    return (hl_module){.base = info->dlpi_addr,
                       .path = info->dlpi_name ? info->dlpi_name : "",
                       .segments = info->dlpi_phdr,
                       .segment_count = info->dlpi_phnum};
}

void hl_module_init(hl_module *module, const struct dl_phdr_info *info) {
    *module = hl_module_outline(info);
    const Elf64_Phdr *dynamic = segment_of_type(module, PT_DYNAMIC);
    if (dynamic)
        module->tables = hl_elf_read_tables(HL_ELF_OWN_MEMORY, module->base, dynamic);
}

void hl_module_fini(hl_module *module) {
    if (module->file)
        munmap((void *)module->file, module->file_size);
    module->file = NULL;
}

static const void *file_bytes(const hl_module *module, uint64_t offset, uint64_t size) {
    bool inside = module->file && offset <= module->file_size && size <= module->file_size - offset;
    return inside ? module->file + offset : NULL;
}

/* The notes hold the build id, which tells a rebuilt file from the loaded one even where all sizes agree. */
static bool file_matches(const hl_module *module) {
    const Elf64_Ehdr *header = file_bytes(module, 0, sizeof *header);
    size_t size = module->segment_count * sizeof(Elf64_Phdr);
    const void *segments = header ? file_bytes(module, header->e_phoff, size) : NULL;
    if (!segments || memcmp(segments, module->segments, size) != 0)
        return false;
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        const void *bytes = file_bytes(module, segment->p_offset, segment->p_filesz);
        uintptr_t loaded = module->base + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_filesz && !bytes)
            return false;
        if (segment->p_type == PT_NOTE && hl_module_segment(module, loaded, segment->p_filesz, PF_R) &&
            (!bytes || memcmp(bytes, (const void *)loaded, segment->p_filesz) != 0))
            return false;
    }
    return true;
}

void hl_module_open(hl_module *module) {
    int fd = open(*module->path ? module->path : HL_OWN_PROGRAM, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return;
    struct stat status;
    void *file = fstat(fd, &status) ? MAP_FAILED : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (file == MAP_FAILED)
        return;
    module->file = file;
    module->file_size = (size_t)status.st_size;
    if (!file_matches(module))
        hl_module_fini(module);
}

const Elf64_Phdr *hl_module_segment(const hl_module *module, uintptr_t address, size_t size, unsigned flags) {
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        uintptr_t offset = address - module->base - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags && offset < segment->p_memsz &&
            size <= segment->p_memsz - offset)
            return segment;
    }
    return NULL;
}

const uint8_t *hl_module_initial_bytes(const hl_module *module, const Elf64_Phdr *segment) {
    return module->file ? module->file + segment->p_offset : (const uint8_t *)(module->base + segment->p_vaddr);
}

uintptr_t hl_module_initial_pointer(const hl_module *module, uintptr_t variable) {
    const Elf64_Rela *relocations = (const void *)module->tables.relocations[0].address;
    const Elf64_Sym *symbols = (const void *)module->tables.symbols;
    for (size_t i = 0; relocations && i < module->tables.relocations[0].count; i++) {
        if (module->base + relocations[i].r_offset != variable)
            continue;
        size_t symbol = ELF64_R_SYM(relocations[i].r_info);
        return module->base + (symbol ? symbols[symbol].st_value : 0) + (uintptr_t)relocations[i].r_addend;
    }
    const Elf64_Phdr *segment = hl_module_segment(module, variable, sizeof(uintptr_t), PF_W);
    uintptr_t value, offset = segment ? variable - module->base - segment->p_vaddr : 0;
    if (!segment || offset + sizeof value > segment->p_filesz)
        return 0;
    memcpy(&value, hl_module_initial_bytes(module, segment) + offset, sizeof value);
    return module->file ? module->base + value : value;
}

/* The index of a dynamic symbol, or 0. */
static size_t any_symbol(const hl_module *module, const char *name, Elf64_Sym *symbol) {
    size_t index = hl_elf_hashed_symbol(&module->tables, name, symbol);
    return index ? index : hl_elf_unhashed_symbol(&module->tables, name, symbol);
}

bool hl_module_imports(const hl_module *module, const char *name) {
    Elf64_Sym symbol;
    return any_symbol(module, name, &symbol) && symbol.st_shndx == SHN_UNDEF;
}

bool hl_module_uses_runtime(const hl_module *module) {
    const hl_elf_tables *tables = &module->tables;
    const uint32_t *hash = (const void *)(tables->gnu_hash ? tables->gnu_hash : tables->sysv_hash);
    const Elf64_Sym *symbols = (const void *)tables->symbols;
    for (size_t i = 1; hash && symbols && i < hash[1]; i++) /* As in hl_elf_unhashed_symbol. */
        if (symbols[i].st_shndx == SHN_UNDEF &&
            !strncmp((const char *)tables->strings + symbols[i].st_name, "halide_", 7))
            return true;
    Elf64_Sym symbol;
    return any_symbol(module, "halide_default_trace", &symbol);
}

static uintptr_t defined_at(const hl_module *module, const Elf64_Sym *symbol) {
    uintptr_t address = module->base + symbol->st_value;
    return symbol->st_shndx != SHN_UNDEF && hl_module_segment(module, address, 1, 0) ? address : 0;
}

static bool is_halides(const char *name) {
    return !strncmp(name, "halide_", 7) || !strncmp(name, "_ZN6Halide", 10) || !strncmp(name, "_ZNK6Halide", 11);
}

static void lookup_in_section(const hl_module *module, const Elf64_Shdr *table, const Elf64_Shdr *text,
                              const char *const *names, uintptr_t *addresses, size_t count) {
    const Elf64_Sym *symbols = file_bytes(module, table->sh_offset, table->sh_size);
    const char *strings = file_bytes(module, text->sh_offset, text->sh_size);
    if (!symbols || table->sh_offset % 8 || !strings || !text->sh_size || strings[text->sh_size - 1])
        return;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        if (!symbols[i].st_size || symbols[i].st_name >= text->sh_size || !is_halides(strings + symbols[i].st_name))
            continue;
        for (size_t n = 0; n < count; n++)
            if (!addresses[n] && names[n] && strcmp(strings + symbols[i].st_name, names[n]) == 0)
                addresses[n] = defined_at(module, &symbols[i]);
    }
}

void hl_module_lookup(const hl_module *module, const char *const *names, uintptr_t *addresses, size_t count) {
    for (size_t n = 0; n < count; n++) {
        Elf64_Sym symbol;
        if (names[n] && !addresses[n] &&
            (module->tables.gnu_hash ? hl_elf_hashed_symbol(&module->tables, names[n], &symbol)
                                     : hl_elf_unhashed_symbol(&module->tables, names[n], &symbol)))
            addresses[n] = defined_at(module, &symbol);
    }
    const Elf64_Ehdr *header = file_bytes(module, 0, sizeof *header);
    if (!header || header->e_shoff % 8)
        return;
    const Elf64_Shdr *sections = file_bytes(module, header->e_shoff, header->e_shnum * sizeof *sections);
    for (size_t i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < header->e_shnum)
            lookup_in_section(module, &sections[i], &sections[sections[i].sh_link], names, addresses, count);
}

/* The loader has made the whole pages of the RELRO segment read-only. */
static bool write_slot(const hl_module *module, uintptr_t slot, uintptr_t value) {
    uintptr_t size = (uintptr_t)sysconf(_SC_PAGESIZE), page = slot & -size;
    const Elf64_Phdr *relro = segment_of_type(module, PT_GNU_RELRO);
    uintptr_t start = relro ? module->base + relro->p_vaddr : 0, end = relro ? start + relro->p_memsz : 0;
    bool is_protected = page >= (start & -size) && page < (end & -size);
    if (!hl_module_segment(module, slot, sizeof value, PF_W) ||
        (is_protected && mprotect((void *)page, size, PROT_READ | PROT_WRITE)))
        return false;
    __atomic_store_n((uintptr_t *)slot, value, __ATOMIC_RELEASE);
    if (is_protected)
        mprotect((void *)page, size, PROT_READ);
    return true;
}

bool hl_module_redirect(const hl_module *module, const char *name, uintptr_t to) {
    Elf64_Sym symbol;
    size_t index = any_symbol(module, name, &symbol);
    bool done = false;
    for (size_t table = 0; index && table < 2; table++) {
        const Elf64_Rela *relocations = (const void *)module->tables.relocations[table].address;
        for (size_t i = 0; relocations && i < module->tables.relocations[table].count; i++)
            if (ELF64_R_SYM(relocations[i].r_info) == index)
                done |= write_slot(module, module->base + relocations[i].r_offset, to);
    }
    return done;
}

const Elf64_Nhdr *hl_module_note(const hl_module *module, const char *owner, uint32_t type) {
    size_t length = strlen(owner) + 1;
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        uintptr_t at = module->base + segment->p_vaddr, end = at + segment->p_memsz;
        if (segment->p_type != PT_NOTE || segment->p_align != 4 || !hl_module_segment(module, at, end - at, PF_R))
            continue;
        while (at + sizeof(Elf64_Nhdr) + length <= end) {
            const Elf64_Nhdr *note = (const void *)at;
            if (note->n_namesz == length && memcmp(note + 1, owner, length) == 0 && (!type || note->n_type == type))
                return note;
            at += sizeof *note + ((note->n_namesz + 3UL) & ~3UL) + ((note->n_descsz + 3UL) & ~3UL);
        }
    }
    return NULL;
}
