#pragma once

#include "proto/trace/event.h"

/* By value, like hl_short_text. */
typedef struct hl_coords_string {
    char text[HL_MAX_DIMS * sizeof "-2147483648, "];
} hl_coords_string;

/* "3, -4" */
hl_coords_string hl_coords_text(const int32_t *coords, unsigned dims);
/* The same for any number of them. The caller frees it. */
char *hl_coords_list(const int32_t *coords, size_t count);
