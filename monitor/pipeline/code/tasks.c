#include "monitor/pipeline/code/tasks.h"

#include <stdlib.h>

enum { IN_SYMBOL = 1, IS_TASK = 2 };

/* Marks each instruction, and gives the number of tasks. */
static size_t mark_tasks(const hl_code_map *map, uint8_t *marks) {
    const hl_machine_code *machine = map->machine;
    size_t count = 0;
    for (size_t s = 0; s < machine->symbols.count; s++)
        for (int i = machine->symbols.items[s].first; i < machine->symbols.items[s].end; i++)
            marks[i] = IN_SYMBOL;
    for (size_t i = 0; i < map->instructions.count; i++) {
        const hl_operation *operation = &machine->operations.items[i];
        int at = operation->token == HL_TOKEN_MOVE && operation->refers ? hl_code_map_find(map, operation->refers) : -1;
        if (at >= 0 && !marks[at] && map->instructions.items[at].address == operation->refers) {
            marks[at] = IS_TASK;
            count++;
        }
    }
    return count;
}

void hl_name_tasks(const hl_places *places) {
    hl_code_map *map = places->map;
    HL_ARRAY(const char *) names = {0};
    for (int i = 0; i < (int)places->stmt->lines.count; i++) {
        const hl_stmt_line *line = &places->stmt->lines.items[i];
        if (line->kind == HL_STMT_PARALLEL && places->lines[i].place >= 0 && hl_stmt_function_name(line->text))
            HL_PUSH(names, hl_stmt_function_name(line->text));
    }
    uint8_t *marks = hl_alloc(map->instructions.count, 1);
    const hl_instruction *instructions = map->instructions.items;
    bool agree = map->machine->symbols.count && mark_tasks(map, marks) == names.count;
    for (size_t first = 0, named = 0; agree && named < names.count; first++) {
        if (marks[first] != IS_TASK)
            continue;
        size_t last = first;
        while (last + 1 < map->instructions.count && !marks[last + 1])
            last++;
        const char *name = names.items[named++];
        HL_PUSH(map->machine->symbols, (hl_code_symbol){.address = instructions[first].address,
                                                        .size = instructions[last].address + instructions[last].size -
                                                                instructions[first].address,
                                                        .name = hl_format("%.*s", (int)strcspn(name, " \t("), name)});
    }
    hl_machine_link_symbols(map);
    free(names.items);
    free(marks);
}
