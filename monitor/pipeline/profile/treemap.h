/* Divides a box among weights, keeping the pieces near to squares (Bruls, Huizing and van Wijk's "squarified" rule). */
#pragma once

#include <stddef.h>

typedef struct hl_piece {
    double weight; /* Above 0. */
    size_t item;   /* The caller's. */
    double x, y, width, height;
} hl_piece;

/* Sorts the pieces, heaviest first, and places them in a box at (0, 0). */
void hl_treemap(hl_piece *pieces, size_t count, double width, double height);
