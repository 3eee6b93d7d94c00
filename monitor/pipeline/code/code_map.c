#include "monitor/pipeline/code/places.h"

#include <stdlib.h>

void hl_code_note(hl_code_map *map, const char *format, ...) {
    va_list args;
    va_start(args, format);
    HL_PUSH(map->notes, hl_vformat(format, args));
    va_end(args);
}

void hl_code_map_free(hl_code_map *map) {
    if (!map)
        return;
    hl_places_forget(map);
    for (size_t i = 0; i < map->notes.count; i++)
        free(map->notes.items[i]);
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
    const hl_code_symbol *symbol =
        *remark || machine->isa->remarks_are_lines ? NULL : hl_machine_symbol(machine, operation->refers);
    return machine->isa->format(machine->bytes.items + operation->offset, &map->instructions.items[instruction],
                                symbol ? symbol->name : remark);
}
