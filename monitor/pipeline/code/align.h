/* Pairs the equal items of two sequences that are mostly alike, in order, and in time near to linear. */
#pragma once

#include <stdint.h>

/* Sets `match[i]` to the index in `b` that `a[i]` is paired with, or -1. `a` may have much else before, after and
 * among the stretches that are in `b`. */
void hl_align(const uint16_t *a, int a_count, const uint16_t *b, int b_count, int *match);
