#include "monitor/pipeline/code/implied.h"
#include "monitor/pipeline/code/places.h"

#include <stdlib.h>

void hl_code_note(hl_code_map *map, const char *format, ...) {
    va_list args;
    va_start(args, format);
    HL_PUSH(map->notes, hl_vformat(format, args));
    va_end(args);
}

static void place_symbols(const hl_places *nest) {
    hl_code_map *map = nest->map;
    for (size_t i = 0; i < map->machine->symbols.count; i++) {
        const hl_symbol *symbol = &map->machine->symbols.items[i];
        int line = hl_places_function(nest, symbol->name);
        for (int at = symbol->first; at < symbol->end; at++) {
            map->instructions.items[at].place = line < 0 ? 0 : nest->lines[line].place;
            map->detail = HL_KNOWS_SYMBOLS;
        }
    }
}

hl_code_map *hl_code_map_new(hl_code *code) {
    hl_code_map *map = hl_alloc(1, sizeof *map);
    map->code = code;
    map->name = code->sections[HL_CODE_PIPELINE] ? code->sections[HL_CODE_PIPELINE] : "";
    hl_machine_code_read(map);
    const char *text = code->sections[HL_CODE_STMT];
    hl_error error;
    if (text && !hl_stmt_parse(&map->stmt, text, strlen(text), &error))
        hl_code_note(map, "The .stmt of %s cannot be read: %s.", map->name, error.message);
    hl_stmt implied = {0};
    if (!map->stmt.lines.count)
        hl_stmt_from_symbols(&implied, map);
    hl_places nest;
    hl_places_init(&nest, map, map->stmt.lines.count ? &map->stmt : &implied);
    place_symbols(&nest);
    for (size_t i = 0; !map->stmt.lines.count && i < map->places.count; i++)
        map->places.items[i].line = -1;
    hl_places_fini(&nest);
    hl_stmt_fini(&implied);
    return map;
}

void hl_code_map_free(hl_code_map *map) {
    if (!map)
        return;
    for (size_t i = 0; i < map->places.count; i++)
        free(map->places.items[i].name);
    for (size_t i = 0; i < map->funcs.count; i++) {
        free(map->funcs.items[i].name);
        free(map->funcs.items[i].producers.items);
    }
    for (size_t i = 0; i < map->notes.count; i++)
        free(map->notes.items[i]);
    free(map->places.items);
    free(map->funcs.items);
    free(map->instructions.items);
    free(map->notes.items);
    hl_machine_code_free(map->machine);
    hl_stmt_fini(&map->stmt);
    hl_code_free(map->code);
    free(map);
}

int hl_code_map_find(const hl_code_map *map, uint64_t address) {
    const hl_instruction *instructions = map->instructions.items;
    size_t low = 0, high = map->instructions.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (instructions[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && address - instructions[low - 1].address < instructions[low - 1].size ? (int)low - 1 : -1;
}

int hl_code_map_allocated(const hl_code_map *map, uint64_t caller) {
    int call = hl_code_map_find(map, caller - 1);
    return call < 0 ? -1 : map->machine->operations.items[call].allocates;
}

char *hl_code_map_disassemble(const hl_code_map *map, int instruction) {
    const hl_machine_code *machine = map->machine;
    const hl_operation *operation = &machine->operations.items[instruction];
    const char *remark = (const char *)machine->remarks.items + operation->remark;
    const hl_symbol *symbol =
        *remark || machine->isa->remarks_are_lines ? NULL : hl_machine_symbol(machine, operation->refers);
    return machine->isa->format(machine->bytes.items + operation->offset, &map->instructions.items[instruction],
                                symbol ? symbol->name : remark);
}
