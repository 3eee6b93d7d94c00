#include "monitor/analysis/model/tag.h"

#include "proto/trace/value.h"

#include <stdlib.h>

static bool take_number(const char **text, int64_t min, int64_t max, int64_t *number) {
    char *end;
    *number = strtoll(*text, &end, 10);
    bool whole = end != *text && (!*end || *end == ' ');
    *text = end;
    return whole && *number >= min && *number <= max;
}

bool hl_parse_declaration(const char *text, hl_declaration *declaration) {
    static const char prefix[] = "func_type_and_dim:";
    if (strncmp(text, prefix, sizeof prefix - 1) != 0)
        return false;
    text += sizeof prefix - 1;
    int64_t count, code, bits, lanes, min, extent;
    if (!take_number(&text, 0, HL_MAX_FUNC_PARTS, &count))
        return false;
    declaration->type_count = (size_t)count;
    for (int64_t i = 0; i < count; i++) {
        if (!take_number(&text, 0, UINT8_MAX, &code) || !take_number(&text, 0, UINT8_MAX, &bits) ||
            !take_number(&text, 0, HL_MAX_LANES, &lanes))
            return false;
        declaration->types[i] = (hl_type){(uint8_t)code, (uint8_t)bits};
        if (!hl_type_is_valid(declaration->types[i]))
            return false;
    }
    if (!take_number(&text, 0, HL_MAX_DIMS, &count))
        return false;
    declaration->dims = (unsigned)count;
    declaration->box = (hl_box){0};
    for (int64_t d = 0; d < count; d++) {
        if (!take_number(&text, INT32_MIN, INT32_MAX, &min) || !take_number(&text, INT32_MIN, INT32_MAX, &extent))
            return false;
        if (extent > 0) {
            declaration->box.min[d] = min;
            declaration->box.max[d] = HL_MIN(min + extent, (int64_t)INT32_MAX + 1);
        }
    }
    return true;
}
