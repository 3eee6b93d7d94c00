#include "monitor/pipeline/code/dwarf.h"

#include "monitor/text/lines.h"

#include <stdlib.h>

/* A row holds up to the next, but not into another function. */
static bool read_rows(const hl_code_map *map, char *text, int *lines, hl_error *error) {
    size_t next = 0, rows = 0;
    uint64_t from = 0;
    int line = -1;
    for (bool more = true; more;) {
        char *row = hl_next_line(&text), *end = NULL;
        more = row;
        if (row && !*row)
            continue;
        uint64_t address = row ? strtoull(row, &end, 16) : UINT64_MAX;
        unsigned long number = row && *end == ' ' ? strtoul(end, &end, 10) : 0;
        rows++;
        if (row && (*end || end == row || address < from))
            return hl_fail(error, "their row %zu is damaged", rows);
        if (number > map->stmt.lines.count)
            return hl_fail(error, "they name line %lu, and the .stmt has %zu", number, map->stmt.lines.count);
        for (; next < map->instructions.count && map->instructions.items[next].address < address; next++) {
            uint64_t at = map->instructions.items[next].address;
            line = at > from && hl_machine_symbol(map->machine, at) ? -1 : line;
            lines[next] = line;
        }
        from = address;
        line = (int)number - 1;
    }
    return true;
}

/* With another .stmt, many would be outside the functions that their instructions are in. */
static bool check_lines(const hl_places *places, int *lines, hl_error *error) {
    const hl_code_map *map = places->map;
    size_t known = 0, astray = 0;
    for (size_t s = 0; s < map->machine->symbols.count; s++) {
        const hl_code_symbol *symbol = &map->machine->symbols.items[s];
        int function = hl_places_function(places, symbol->name);
        for (int i = symbol->first; function >= 0 && i < symbol->end; i++)
            astray +=
                lines[i] >= 0 && places->lines[lines[i]].place >= 0 && places->lines[lines[i]].function != function;
    }
    for (size_t i = 0; i < map->instructions.count; i++) {
        known += lines[i] >= 0;
        if (lines[i] >= 0 && places->lines[lines[i]].place < 0) {
            lines[i] = -1;
            astray++;
        }
    }
    if (!known)
        return hl_fail(error, "none is of its code");
    return astray <= known / 10 ||
           hl_fail(error, "%zu%% of them are in another function of the .stmt", 100 * astray / known);
}

int *hl_read_exact_lines(const hl_places *places, const char *text, hl_error *error) {
    int *lines = hl_alloc(places->map->instructions.count, sizeof *lines);
    char *copy = hl_strdup(text);
    bool ok = read_rows(places->map, copy, lines, error) && check_lines(places, lines, error);
    free(copy);
    if (!ok)
        free(lines);
    return ok ? lines : NULL;
}
