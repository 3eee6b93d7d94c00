/* NumPy's .npy: a header, then the values in C order. */
#pragma once

#include "proto/trace/event.h"

#include <stdio.h>

/* `shape` has the slowest dimension first. NumPy has no bfloat16, so that becomes float32, exactly. */
void hl_npy_header(FILE *out, hl_type type, const int64_t *shape, unsigned dims);
void hl_npy_value(FILE *out, hl_type type, uint64_t bits);
