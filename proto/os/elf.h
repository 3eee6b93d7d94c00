/* Reads 64-bit ELF: the segments of a file or a loaded module, and a loaded module's dynamic section and symbols.
 *
 * `fd` says where the bytes are: in a file, in another process (its /proc/PID/mem), or in HL_ELF_OWN_MEMORY. What comes
 * through a descriptor may be anything. This needs libc alone, and neither allocates nor calls the loader. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HL_ELF_OWN_MEMORY = -2 }; /* Not -1, which a failed `open` gives. */

/* The addresses of a loaded module's tables; 0 for those that it lacks. */
typedef struct hl_elf_tables {
    int fd;
    uint64_t symbols, strings, gnu_hash, sysv_hash;
    struct {
        uint64_t address, count;
    } relocations[2]; /* DT_RELA and DT_JMPREL */
} hl_elf_tables;

/* Reads the ELF header at `start`, and the first segment of a type; its p_type is PT_NULL if there is none. Returns
 * false if the bytes are not 64-bit ELF, or end too soon. */
bool hl_elf_find_segment(int fd, uint64_t start, uint32_t type, Elf64_Ehdr *header, Elf64_Phdr *segment);
/* `base` is what the loader added to the module's addresses, and `dynamic` its PT_DYNAMIC segment. */
hl_elf_tables hl_elf_read_tables(int fd, uint64_t base, const Elf64_Phdr *dynamic);

/* These return the index of a dynamic symbol and fill in `symbol`, or return 0. The GNU hash table has a module's
 * exports, and those of an executable's imports whose address it takes. */
size_t hl_elf_hashed_symbol(const hl_elf_tables *tables, const char *name, Elf64_Sym *symbol);
/* The other symbols, one by one: the imports or, with no GNU hash table, all. */
size_t hl_elf_unhashed_symbol(const hl_elf_tables *tables, const char *name, Elf64_Sym *symbol);
