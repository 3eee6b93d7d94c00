/* A made-up source, the same for the same options: runs of a two-stage pipeline, "p", whose rows are parallel tasks
 * that interleave. f(x, y) is a Tuple of two loads of `in`; g(x, y) = f(x, y)[0] + f(x + 1, y)[1], in vectors of four.
 */
#pragma once

#include "monitor/source/source.h"

#include <stdatomic.h>

enum { SCRIPT_THREADS = 3, SCRIPT_LANES = 4 };

typedef struct script_options {
    uint64_t seed;
    int runs, width, height; /* The width is a multiple of the lanes, and the height of the threads. */
    bool rough;              /* With gaps, marks, and scopes that are left open. */
    bool live, lossless;
    bool nan; /* in(5, 4) is NaN. */
    /* If set: the packets given so far, and the most that may be for now. */
    _Atomic uint64_t *given, *allowed;
} script_options;

hl_source *script_open(script_options options);
