/* Halide's tag "func_type_and_dim: n (code bits lanes)*n d (min extent)*d". */
#pragma once

#include "monitor/analysis/model/func.h"

typedef struct hl_declaration {
    size_t type_count;
    hl_type types[HL_MAX_FUNC_PARTS];
    unsigned dims;
    hl_box box; /* A generous estimate. Unknown in a dimension that Halide could not bound. */
} hl_declaration;

/* False for any other tag, and for one that is malformed or beyond the limits. */
bool hl_parse_declaration(const char *text, hl_declaration *declaration);
