/* The difference of two texts, line by line. */
#pragma once

#include "proto/base/alloc.h"

typedef struct hl_diff_line {
    char mark;      /* '-' if only the first text has it, '+' if only the second, else ' '. */
    size_t from[2]; /* Its index in each; in a text that lacks it, that of the line which follows. */
} hl_diff_line;

typedef HL_ARRAY(hl_diff_line) hl_line_diff;

/* All lines of both, in order, with as many in common as can be. Where thousands of lines lie between the first change
 * and the last, they all count as replaced. The caller frees `items`. */
hl_line_diff hl_diff_lines(char *const *a, size_t a_count, char *const *b, size_t b_count);
