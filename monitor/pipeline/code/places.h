/* A map's places, and how the lines of a statement lie in them. Where the code came with no statement, one is made up
 * from the listing or the symbols, so that there is one way to find a place. It lasts only while the map is made. */
#pragma once

#include "monitor/pipeline/code/machine.h"

typedef struct hl_placed_line {
    int place;    /* That it opens or lies in; -1 if it is no part of the pipeline. */
    int end;      /* The line after the block that it opens, or after itself. */
    int function; /* The line of the pipeline or parallel task that it lies in or opens, or -1. */
} hl_placed_line;

typedef struct hl_places {
    hl_code_map *map;
    const hl_stmt *stmt;
    hl_placed_line *lines;
    int root; /* The pipeline's line; -1 in a conceptual statement, which is the body alone. */
    bool has_exact_lines;
    hl_map funcs;     /* From the hash of a name to its index plus 1. */
    hl_map functions; /* From the hash of a function's name to its line plus 1. */
    hl_map tasks; /* From the hash of a parallel loop's name to how many there are; from that plus n, to the nth's line
                     plus 1. */
} hl_places;

/* Gives the map its places and Funcs. */
void hl_places_init(hl_places *places, hl_code_map *map, const hl_stmt *stmt);
void hl_places_fini(hl_places *places);
/* Takes them from it again. */
void hl_places_forget(hl_code_map *map);

/* The line that opens the function with that symbol, or -1. */
int hl_places_function(const hl_places *places, const char *symbol);
/* The innermost place that holds both. Either may be -1, for none. */
int hl_places_common(const hl_places *places, int a, int b);

/* Fills in the map's Funcs, and `funcs`, once `lines` tells which are the pipeline's. */
void hl_places_find_funcs(hl_places *places);
/* An index into the map's Funcs, or -1. The name may be NULL. */
int hl_places_func(const hl_places *places, const char *name);
