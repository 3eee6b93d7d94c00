#include "proto/os/elf.h"

#include <string.h>
#include <unistd.h>

/* No linker makes a dynamic section or a hash chain this long, but damage can. */
enum { MAX_ENTRIES = 1 << 16 };

static bool read_at(int fd, uint64_t address, void *bytes, size_t size) {
    if (fd != HL_ELF_OWN_MEMORY)
        return pread(fd, bytes, size, (off_t)address) == (ssize_t)size;
    memcpy(bytes, (const void *)address, size);
    return true;
}

static bool read_item(int fd, uint64_t array, uint64_t index, void *item, size_t size) {
    return array && read_at(fd, array + index * size, item, size);
}

bool hl_elf_find_segment(int fd, uint64_t start, uint32_t type, Elf64_Ehdr *header, Elf64_Phdr *segment) {
    if (!read_at(fd, start, header, sizeof *header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    for (size_t i = 0; i < header->e_phnum; i++) {
        if (!read_item(fd, start + header->e_phoff, i, segment, sizeof *segment))
            return false;
        if (segment->p_type == type)
            return true;
    }
    *segment = (Elf64_Phdr){.p_type = PT_NULL};
    return true;
}

hl_elf_tables hl_elf_read_tables(int fd, uint64_t base, const Elf64_Phdr *dynamic) {
    hl_elf_tables tables = {.fd = fd};
    Elf64_Dyn entry;
    for (size_t i = 0;
         i < MAX_ENTRIES && read_item(fd, base + dynamic->p_vaddr, i, &entry, sizeof entry) && entry.d_tag != DT_NULL;
         i++) {
        /* glibc relocates the pointers of a dynamic section in place, but not of a read-only one, such as the vDSO's.
         */
        uint64_t address = entry.d_un.d_ptr + (entry.d_un.d_ptr < base ? base : 0);
        if (entry.d_tag == DT_SYMTAB)
            tables.symbols = address;
        else if (entry.d_tag == DT_STRTAB)
            tables.strings = address;
        else if (entry.d_tag == DT_GNU_HASH)
            tables.gnu_hash = address;
        else if (entry.d_tag == DT_HASH)
            tables.sysv_hash = address;
        else if (entry.d_tag == DT_RELA || entry.d_tag == DT_JMPREL)
            tables.relocations[entry.d_tag == DT_JMPREL].address = address;
        else if (entry.d_tag == DT_RELASZ || entry.d_tag == DT_PLTRELSZ)
            tables.relocations[entry.d_tag == DT_PLTRELSZ].count = entry.d_un.d_val / sizeof(Elf64_Rela);
    }
    return tables;
}

/* Reads no further than the first difference, since a shorter name may be the last bytes of a mapping. */
static bool is_named(const hl_elf_tables *tables, const Elf64_Sym *symbol, const char *name) {
    char c;
    for (size_t i = 0; read_item(tables->fd, tables->strings, symbol->st_name + i, &c, 1) && c == name[i]; i++)
        if (!c)
            return true;
    return false;
}

size_t hl_elf_hashed_symbol(const hl_elf_tables *tables, const char *name, Elf64_Sym *symbol) {
    int fd = tables->fd;
    struct {
        uint32_t buckets, first_symbol, filter_words, shift;
    } head;
    if (!read_item(fd, tables->gnu_hash, 0, &head, sizeof head) || !head.buckets)
        return 0;
    uint32_t hash = 5381, first, link = 0;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    uint64_t buckets = tables->gnu_hash + sizeof head + 8ULL * head.filter_words,
             chains = buckets + 4ULL * head.buckets;
    if (!read_item(fd, buckets, hash % head.buckets, &first, sizeof first) || !first || first < head.first_symbol)
        return 0;
    /* A link is its symbol's hash, but for the lowest bit, which ends the chain. */
    for (size_t index = first; !(link & 1) && index - first < MAX_ENTRIES; index++) {
        if (!read_item(fd, chains, index - head.first_symbol, &link, sizeof link))
            break;
        if ((link | 1) == (hash | 1) && read_item(fd, tables->symbols, index, symbol, sizeof *symbol) &&
            is_named(tables, symbol, name))
            return index;
    }
    return 0;
}

size_t hl_elf_unhashed_symbol(const hl_elf_tables *tables, const char *name, Elf64_Sym *symbol) {
    uint32_t count; /* The second word is the first symbol that a GNU table has, and the count of a System V one. */
    if (!read_item(tables->fd, tables->gnu_hash ? tables->gnu_hash : tables->sysv_hash, 1, &count, sizeof count))
        return 0;
    for (size_t index = 1; index < count && read_item(tables->fd, tables->symbols, index, symbol, sizeof *symbol);
         index++)
        if (is_named(tables, symbol, name))
            return index;
    return 0;
}
