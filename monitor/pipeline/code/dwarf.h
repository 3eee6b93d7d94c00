/* Exact lines, from the section HL_CODE_LINES. */
#pragma once

#include "monitor/pipeline/code/places.h"

/* Gives each of the map's instructions a line, or -1, in an array that the caller frees. Gives NULL, with what is
 * wrong, if the lines are not those of the statement. */
int *hl_read_exact_lines(const hl_places *places, const char *text, hl_error *error);
