/* The rows of a module's DWARF line tables that point into a .stmt, as Halide's debug_symbols feature writes them. */
#pragma once

#include "proto/base/alloc.h"
#include "proto/binary/image.h"

typedef struct hl_line_row {
    uint64_t address; /* The linker's. */
    int line;         /* From 1, or 0 where the row's code has none. */
    size_t path;      /* An index into `paths`. */
} hl_line_row;

/* Empty when zeroed. */
typedef struct hl_line_rows {
    HL_ARRAY(hl_line_row) rows; /* Those of one function are in order. */
    HL_ARRAY(char *) paths;
    char *failure; /* Why there may be more, or NULL. */
} hl_line_rows;

/* libdw is slow to load, so it is behind a part of its own, which is loaded only for a module that names a .stmt. */
void hl_line_rows_read(hl_line_rows *rows, const hl_image *image);
void hl_line_rows_fini(hl_line_rows *rows);

/* That part's one function. It calls `add` for each row of each table that names a .stmt, and returns NULL or why it
 * could not. `path` is NULL for a row that ends a function. */
#define HL_DWARF_PART "hlive-dwarf.so"
typedef void hl_row_taker(void *context, uint64_t address, int line, const char *path);
typedef const char *hl_dwarf_reader(const void *file, size_t size, hl_row_taker *add, void *context);
__attribute__((visibility("default"))) hl_dwarf_reader hl_dwarf_read_lines;
