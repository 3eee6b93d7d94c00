/* A 64-bit ELF executable or library, read from its file's bytes, which may be anything. Addresses are the linker's:
 * the loader adds the module's base to them. Needs libc alone, and allocates nothing. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct hl_image_symbols {
    uint64_t offset, count, strings_offset, strings_size;
} hl_image_symbols;

typedef struct hl_image {
    const uint8_t *file;
    size_t size;
    Elf64_Ehdr header;
    hl_image_symbols symbols, dynamic_symbols; /* The former are the full table or, if that is stripped, the latter. */
    struct {
        uint64_t address, count;
    } relocations[2]; /* DT_RELA and DT_JMPREL */
    uint64_t relative_count;
    bool is_stripped;
} hl_image;

/* False if it is no such file. */
bool hl_image_init(hl_image *image, const void *file, size_t size);

/* These three return false after the last. */
bool hl_image_segment(const hl_image *image, size_t index, Elf64_Phdr *segment);
bool hl_image_section(const hl_image *image, size_t index, Elf64_Shdr *section);
bool hl_image_symbol(const hl_image *image, size_t index, Elf64_Sym *symbol, const char **name);

static inline bool hl_is_function(const Elf64_Sym *symbol) {
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF && symbol->st_size;
}

/* The bytes at an offset in the file, or NULL if they are not all there. */
const uint8_t *hl_image_file_bytes(const hl_image *image, uint64_t offset, uint64_t size);
/* The bytes that are loaded at an address, of which `*available` follow; or NULL. */
const uint8_t *hl_image_bytes(const hl_image *image, uint64_t address, size_t *available);
bool hl_image_read(const hl_image *image, uint64_t address, void *bytes, size_t size);
/* NULL unless it ends in the file. */
const char *hl_image_string(const hl_image *image, uint64_t address);
/* The value of a pointer into the module itself, or 0. */
uint64_t hl_image_pointer(const hl_image *image, uint64_t address);
/* The address of the function of that name, or 0. */
uint64_t hl_image_find(const hl_image *image, const char *name, size_t length, uint64_t *size);
/* The address of a slot that the loader fills with that symbol's, or 0. */
uint64_t hl_image_slot(const hl_image *image, const char *name);
/* The reverse: false if no symbol is put in that slot. */
bool hl_image_slot_symbol(const hl_image *image, uint64_t slot, Elf64_Sym *symbol, const char **name);
/* Calls `visit` with the text of each note of that owner, loaded or not. */
void hl_image_notes(const hl_image *image, const char *owner,
                    void (*visit)(void *context, uint32_t type, const char *bytes, size_t size), void *context);

/* Calls `visit`, by address, for each function that .eh_frame tells of, and for each stretch of code between those.
 * Compilers write an entry for every function, but Halide has none for its runtime or for most pipelines. */
typedef void hl_code_visitor(void *context, uint64_t start, uint64_t end, bool is_function);
void hl_image_walk_code(const hl_image *image, hl_code_visitor *visit, void *context);
