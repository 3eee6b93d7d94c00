#include "monitor/text/table.h"

#include "monitor/text/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void hl_table_init(hl_table *table, const char *const *headings) {
    *table = (hl_table){0};
    for (; *headings; headings++) {
        bool right = **headings == '>';
        HL_PUSH(table->right_aligned, right);
        hl_table_cell(table, "%s", *headings + right);
    }
}

void hl_table_cell(hl_table *table, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = hl_vformat(format, args);
    va_end(args);
    HL_PUSH(table->cells, hl_printable(text));
    free(text);
}

void hl_table_drop_empty_columns(hl_table *table) {
    size_t columns = HL_MAX(table->right_aligned.count, 1), cells = table->cells.count;
    bool *filled = hl_alloc(columns, sizeof *filled);
    for (size_t i = columns; i < cells; i++)
        filled[i % columns] |= *table->cells.items[i] && strcmp(table->cells.items[i], "-") != 0;
    filled[0] = true;
    table->cells.count = table->right_aligned.count = 0;
    for (size_t i = 0; i < cells; i++) {
        if (!filled[i % columns]) {
            free(table->cells.items[i]);
            continue;
        }
        table->cells.items[table->cells.count++] = table->cells.items[i];
        if (i < columns)
            table->right_aligned.items[table->right_aligned.count++] = table->right_aligned.items[i];
    }
    free(filled);
}

static int width_of(const char *text) {
    int characters = 0;
    for (; *text; text++)
        characters += (*text & 0xc0) != 0x80;
    return characters;
}

void hl_table_finish(hl_table *table, FILE *out) {
    size_t columns = HL_MAX(table->right_aligned.count, 1);
    int *widths = hl_alloc(columns, sizeof *widths);
    for (size_t i = 0; i < table->cells.count; i++)
        widths[i % columns] = HL_MAX(widths[i % columns], width_of(table->cells.items[i]));
    int owed = 0; /* Spaces are held back until text follows, so that no line ends in them. */
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t column = i % columns;
        char *cell = table->cells.items[i];
        int padding = widths[column] - width_of(cell), before = table->right_aligned.items[column] ? padding : 0;
        owed += before;
        if (*cell) {
            fprintf(out, "%*s%s", owed, "", cell);
            owed = 0;
        }
        owed += padding - before + 2;
        if (column + 1 == columns) {
            fputc('\n', out);
            owed = 0;
        }
        free(cell);
    }
    free(widths);
    free(table->cells.items);
    free(table->right_aligned.items);
}
