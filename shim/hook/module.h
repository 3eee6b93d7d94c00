/* A loaded ELF module (the executable or a library), and what the hooks ask of it. Its file is mapped only on demand,
 * and is never trusted: it may have been replaced since it was loaded. Nothing here allocates or calls the loader. */
#pragma once

#include "proto/os/elf.h"

#include <link.h>

typedef struct hl_module {
    uintptr_t base;
    const char *path; /* Empty for the executable. */
    const Elf64_Phdr *segments;
    size_t segment_count;
    hl_elf_tables tables;

    const uint8_t *file; /* NULL until hl_module_open succeeds. */
    size_t file_size;
} hl_module;

/* Only its place and segments, which is enough for hl_module_segment and hl_module_note, and needs no fini. */
hl_module hl_module_outline(const struct dl_phdr_info *info);
void hl_module_init(hl_module *module, const struct dl_phdr_info *info);
void hl_module_fini(hl_module *module);
/* Maps the file, if it can be read and is the one that was loaded. */
void hl_module_open(hl_module *module);

/* The loaded segment that holds all of these bytes and has all of `flags` (PF_*), or NULL. */
const Elf64_Phdr *hl_module_segment(const hl_module *module, uintptr_t address, size_t size, unsigned flags);
/* A segment's p_filesz bytes as the linker left them or, with no file, as they are now. */
const uint8_t *hl_module_initial_bytes(const hl_module *module, const Elf64_Phdr *segment);
/* What the loader first put in a variable that points into this module; 0 if that cannot be told. */
uintptr_t hl_module_initial_pointer(const hl_module *module, uintptr_t variable);

bool hl_module_imports(const hl_module *module, const char *name);
/* Whether it imports any function of Halide's runtime, or has a copy that another's may take the place of. */
bool hl_module_uses_runtime(const hl_module *module);
/* Fills in each address that is still 0 and whose name the module defines: from the dynamic symbols and, once the file
 * is open, from the full table. There, only Halide's names are found: those that start with "halide_" or are in its
 * namespace. NULL names are passed over. */
void hl_module_lookup(const hl_module *module, const char *const *names, uintptr_t *addresses, size_t count);
/* Sends the module's calls of a function to `to`: of one that it imports, or that it exports and lets others take the
 * place of. Returns whether there were any. */
bool hl_module_redirect(const hl_module *module, const char *name, uintptr_t to);
/* The first note of that owner and, unless it is 0, that type; or NULL. */
const Elf64_Nhdr *hl_module_note(const hl_module *module, const char *owner, uint32_t type);
