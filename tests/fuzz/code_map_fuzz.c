/* An input is the sections of a compiled pipeline, with a form feed after each. */
#include "monitor/pipeline/code/code_map.h"

#include <stdlib.h>

static bool is_index(int index, size_t count) {
    return index >= -1 && index < (int)count;
}

static bool is_sound(const hl_code_map *map) {
    bool ok = map->places.count > 0;
    for (int i = 0; i < (int)map->places.count; i++) {
        const hl_place *place = &map->places.items[i];
        ok &= is_index(place->outer, (size_t)i) && (place->outer < 0) == (i == 0) && place->end > i &&
              place->end <= (int)map->places.count && is_index(place->func, map->funcs.count) &&
              is_index(place->line, map->stmt.lines.count);
    }
    for (size_t i = 0; i < map->funcs.count; i++) {
        const hl_code_func *func = &map->funcs.items[i];
        ok &= is_index(func->merged_into, map->funcs.count);
        for (size_t j = 0; j < func->producers.count; j++)
            ok &= func->producers.items[j] >= 0 && is_index(func->producers.items[j], i);
    }
    for (int i = 0; i < (int)map->instructions.count; i++) {
        const hl_instruction *at = &map->instructions.items[i];
        ok &= is_index(at->place, map->places.count) && is_index(at->line, map->stmt.lines.count) &&
              is_index(at->target, map->instructions.count) && hl_code_map_find(map, at->address) == i &&
              is_index(hl_code_map_allocated(map, at->address + at->size), map->funcs.count);
        free(hl_code_map_disassemble(map, i));
    }
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *text = hl_format("%.*s", (int)size, size ? (const char *)bytes : ""), *rest = text;
    hl_code *code = hl_alloc(1, sizeof *code);
    for (int section = HL_CODE_PIPELINE; rest && section < HL_CODE_SECTION_COUNT; section++)
        code->sections[section] = hl_strdup(strsep(&rest, "\f"));
    hl_code_map *map = hl_code_map_new(code);
    if (!is_sound(map))
        abort();
    hl_code_map_free(map);
    free(text);
    return 0;
}
