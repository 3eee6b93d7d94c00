/* Divides a box among weights, keeping the pieces near to squares (Bruls, Huizing and van Wijk's "squarified" rule). */
#pragma once

#include <stddef.h>

typedef struct hl_tile {
    double weight; /* Above 0. */
    size_t item;   /* The caller's. */
    double x, y, width, height;
} hl_tile;

/* Sorts the tiles, heaviest first, and places them in a box at (0, 0). */
void hl_treemap(hl_tile *tiles, size_t count, double width, double height);
