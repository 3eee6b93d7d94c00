#include "shim/hook/jit_memory.h"

#include "shim/hook/module.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_OBJECTS = 1 << 20, MAX_OBJECT_BYTES = 1 << 30, CODE_ALIGNMENT = 16 };

/* These two are gdb's JIT interface. Another thread may free an entry at any moment, so all is copied and checked. */
typedef struct gdb_entry {
    uintptr_t next, previous, object;
    uint64_t size;
} gdb_entry;

typedef struct gdb_descriptor {
    uint32_t version, action;
    uintptr_t latest, first;
} gdb_descriptor;

typedef struct search {
    int memory;
    uintptr_t address;
    hl_range_visitor *visit;
    void *context;
} search;

static int open_memory(void) {
    return open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
}

static bool copy(int memory, void *to, uintptr_t from, size_t size) {
    return pread(memory, to, size, (off_t)from) == (ssize_t)size;
}

bool hl_copy_safely(void *to, uintptr_t from, size_t size) {
    int memory = open_memory();
    if (memory < 0)
        return false;
    bool copied = copy(memory, to, from, size);
    close(memory);
    return copied;
}

/* A copy of a part of the object, with a NUL after it; or NULL. */
static void *read_part(const search *self, const gdb_entry *entry, uint64_t offset, uint64_t size) {
    bool fits = entry->size <= MAX_OBJECT_BYTES && offset <= entry->size && size <= entry->size - offset;
    char *part = fits ? calloc(size + 1, 1) : NULL;
    if (!part || copy(self->memory, part, entry->object + offset, size))
        return part;
    free(part);
    return NULL;
}

/* LLVM has set the address of each section to where it was loaded. */
static bool visit_symbols(const search *self, const gdb_entry *entry, const Elf64_Shdr *sections, size_t count,
                          const Elf64_Shdr *table) {
    const Elf64_Shdr *text = &sections[table->sh_link];
    Elf64_Sym *symbols = read_part(self, entry, table->sh_offset, table->sh_size);
    char *names = symbols ? read_part(self, entry, text->sh_offset, text->sh_size) : NULL;
    for (size_t i = 0; names && i < table->sh_size / sizeof *symbols; i++) {
        const Elf64_Sym *symbol = &symbols[i];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_size && symbol->st_shndx < count &&
            sections[symbol->st_shndx].sh_addr && symbol->st_name < text->sh_size)
            self->visit(self->context, sections[symbol->st_shndx].sh_addr + symbol->st_value, symbol->st_size,
                        names + symbol->st_name);
    }
    bool found = names;
    free(names);
    free(symbols);
    return found;
}

static bool visit_object(const search *self, const gdb_entry *entry) {
    Elf64_Ehdr header;
    if (!copy(self->memory, &header, entry->object, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    Elf64_Shdr *sections = read_part(self, entry, header.e_shoff, header.e_shnum * sizeof *sections), *table = NULL;
    bool holds_address = false;
    for (size_t i = 0; sections && i < header.e_shnum; i++) {
        holds_address |=
            sections[i].sh_flags & SHF_EXECINSTR && self->address - sections[i].sh_addr < sections[i].sh_size;
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < header.e_shnum)
            table = &sections[i];
    }
    bool found = holds_address && table && visit_symbols(self, entry, sections, header.e_shnum, table);
    free(sections);
    return found;
}

static int search_module(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    const search *self = context;
    hl_module module;
    hl_module_init(&module, info);
    uintptr_t descriptor = 0;
    hl_module_lookup(&module, (const char *[]){"__jit_debug_descriptor"}, &descriptor, 1);
    gdb_entry entry = {.next = descriptor ? ((const gdb_descriptor *)descriptor)->first : 0};
    for (size_t i = 0; i < MAX_OBJECTS && entry.next && copy(self->memory, &entry, entry.next, sizeof entry); i++)
        if (visit_object(self, &entry))
            return true;
    return false;
}

bool hl_jit_each_function(uintptr_t address, hl_range_visitor *visit, void *context) {
    search self = {open_memory(), address, visit, context};
    if (self.memory < 0)
        return false;
    bool found = dl_iterate_phdr(search_module, &self);
    close(self.memory);
    return found;
}

bool hl_jit_find_mapping(uintptr_t address, uintptr_t *start, uintptr_t *end) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    char *line = NULL, *rest;
    bool found = false;
    for (size_t room = 0; !found && getline(&line, &room, maps) > 0;) {
        *start = strtoull(line, &rest, 16);
        *end = strtoull(rest + 1, &rest, 16);
        found = *start <= address && address < *end && strncmp(rest, " r-x", 4) == 0;
    }
    free(line);
    fclose(maps);
    /* The last instruction may end in zeros too. */
    static const char ZEROS[2 * CODE_ALIGNMENT];
    while (found && *end - address > sizeof ZEROS && !memcmp((const char *)*end - sizeof ZEROS, ZEROS, sizeof ZEROS))
        *end -= CODE_ALIGNMENT;
    return found;
}
