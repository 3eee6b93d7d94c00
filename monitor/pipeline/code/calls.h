/* The lines of a statement that call something: halide_malloc, the thread pool, an extern stage, a GPU's runtime. Where
 * a listing's blocks have lost their names, the calls in them still tell how far the code has come. */
#pragma once

#include "monitor/pipeline/code/listing.h"
#include "monitor/pipeline/code/places.h"

typedef struct hl_calls {
    const hl_places *places;
    hl_map lists; /* From a function's line and a callee's name to an index into `lines`, plus 1. */
    HL_ARRAY(HL_ARRAY(int)) lines;
} hl_calls;

void hl_calls_init(hl_calls *calls, const hl_places *places, const hl_listing *listing);
void hl_calls_fini(hl_calls *calls);
/* The last line in [start, end) of the function `scope` that calls the symbol and can run after `start`; or -1. */
int hl_calls_find(const hl_calls *calls, int scope, const char *symbol, int start, int end);

/* Finds the Func of each call of halide_malloc, from its line or, with symbols alone, from the order of the calls. */
void hl_find_allocations(const hl_places *places);
