#include "monitor/pipeline/code/implied.h"

#include "monitor/pipeline/code/names.h"

#include <stdio.h>
#include <stdlib.h>

static int longest_first(const void *a, const void *b) {
    const hl_symbol *x = *(const hl_symbol *const *)a, *y = *(const hl_symbol *const *)b;
    return (x < y) - (x > y);
}

void hl_stmt_from_symbols(hl_stmt *stmt, const hl_code_map *map) {
    (void)longest_first;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        hl_out_of_memory();
    const hl_machine_code *machine = map->machine;
    for (size_t i = 0; i < machine->symbols.count; i++) {
        char *loop = hl_loop_of_symbol(machine->symbols.items[i].name, map->name);
        if (loop)
            fprintf(out, "func %s (context, %s) {\n}\n", machine->symbols.items[i].name, loop);
        free(loop);
    }
    fprintf(out, "func %s () {\n", map->name);
    for (size_t i = 0; i < machine->symbols.count; i++)
        fprintf(out, "run(::%s)\n", machine->symbols.items[i].name);
    fputs("}\n", out);
    if (fclose(out) != 0)
        hl_out_of_memory();
    hl_error ignored;
    hl_stmt_parse(stmt, text, size, &ignored);
    free(text);
}
