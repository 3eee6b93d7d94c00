/* An aligned table for the terminal. Cells are added row by row, and made printable. */
#pragma once

#include "proto/base/alloc.h"

#include <stdio.h>

typedef struct hl_table {
    HL_ARRAY(bool) right_aligned; /* One a column. */
    HL_ARRAY(char *) cells;       /* The headings first. */
} hl_table;

/* `headings` ends in NULL. A column whose heading starts with '>' is aligned to the right. */
void hl_table_init(hl_table *table, const char *const *headings);
void hl_table_cell(hl_table *table, const char *format, ...) HL_PRINTF(2, 3);
/* After the last row: leaves out the columns that have nothing but "" and "-" under their headings. */
void hl_table_drop_empty_columns(hl_table *table);
/* Prints the table and releases it. */
void hl_table_finish(hl_table *table, FILE *out);
