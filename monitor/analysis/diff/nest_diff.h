/* How two schedules' loop nests differ, line by line. A nest here is the outline of a statement, cut down to what a
 * schedule decides: where each Func is stored and produced, its loops, and how wide its stores are. So it is the same
 * for traced and untraced code, and whatever Halide's suffixes and temporaries are called. */
#pragma once

#include "monitor/analysis/diff/compared.h"

typedef struct hl_nest_diff_row {
    char *text[2]; /* Such as "for blur_y.x.xi (0, 4)". NULL where that side has no such line. */
    int depth[2];
    char *func;   /* The Func that it is about, without Halide's suffix; or NULL. */
    bool changed; /* Both have it, but with another extent, width or kind of loop. */
} hl_nest_diff_row;

typedef struct hl_nest_diff {
    HL_ARRAY(hl_nest_diff_row) rows; /* In the order of both nests. */
    size_t differences;              /* The rows that are changed, or of one side alone. */
    bool implied; /* A recording has no statement, so both nests are as the traces imply them, with no serial loops. */
} hl_nest_diff;

void hl_nest_diff_init(hl_nest_diff *diff, const hl_compared *a, const hl_compared *b);
void hl_nest_diff_of_stmts(hl_nest_diff *diff, const hl_stmt *a, const hl_stmt *b);
void hl_nest_diff_fini(hl_nest_diff *diff);
