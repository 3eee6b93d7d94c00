/* A made-up source of random inner loops, the same for the same seed. Each of its runs realizes "f", which has no tag,
 * and has groups of spans over three Funcs of two dimensions: scalars, vectors and gathers, with steps of every sign.
 * Most coordinates are within LOOPS_REACH of 0, and some wrap around. */
#pragma once

#include "monitor/source/source.h"

enum { LOOPS_PIPELINE = 1, LOOPS_FIRST_FUNC, LOOPS_FUNCS = 3, LOOPS_REACH = 8 };

typedef struct loops_options {
    uint64_t seed;
    int runs, loops; /* The loops are those of one run. */
    bool unrolled;   /* It gives no groups, even if asked. */
    bool lossless;   /* And live. */
} loops_options;

hl_source *loops_open(loops_options options);
