/* Where in the statement the named blocks of a listing's function begin. A position is the line that runs next. */
#pragma once

#include "monitor/pipeline/code/listing.h"
#include "monitor/pipeline/code/names.h"
#include "monitor/pipeline/code/places.h"

/* The lines for which Halide names blocks: serial loops, productions and consumptions. */
typedef struct hl_named_lines {
    const hl_places *places;
    hl_map first;               /* From a function, a kind and a name to the first such line plus 1. */
    int *next;                  /* For each line: the next of its function, kind and name, or -1. */
    HL_ARRAY(int) loops, steps; /* In the order in which Halide numbers them. */
} hl_named_lines;

void hl_named_lines_init(hl_named_lines *named, const hl_places *places);
void hl_named_lines_fini(hl_named_lines *named);

/* Gives each of the function's blocks, counted from its first, a position or -1. `scope` is the function's line. Fails,
 * with a name that the statement lacks, if the two are not of one pipeline. */
bool hl_find_positions(const hl_named_lines *named, const hl_listing *listing, const hl_listed_function *function,
                       int scope, int *positions, hl_error *error);
/* Finds the function's line, by its name or else by its blocks'. It is -1 for the body of a conceptual statement. */
bool hl_find_scope(const hl_named_lines *named, const hl_listing *listing, const hl_listed_function *function,
                   int *scope);
