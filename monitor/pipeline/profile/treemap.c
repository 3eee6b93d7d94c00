#include "monitor/pipeline/profile/treemap.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

static int heavier_first(const void *a, const void *b) {
    const hl_piece *left = a, *right = b;
    if (left->weight != right->weight)
        return left->weight > right->weight ? -1 : 1;
    return (left->item > right->item) - (left->item < right->item);
}

/* The worst aspect ratio in a strip of that area along a side. */
static double worst_aspect(double largest, double smallest, double area, double side) {
    double thickness = area / side, square = thickness * thickness;
    return fmax(largest / square, square / smallest);
}

void hl_treemap(hl_piece *pieces, size_t count, double width, double height) {
    if (count == 0)
        return;
    qsort(pieces, count, sizeof *pieces, heavier_first);
    double total = 0, x = 0, y = 0;
    for (size_t i = 0; i < count; i++)
        total += pieces[i].weight;
    double scale = width * height / total;
    for (size_t first = 0, end = 0; first < count; first = end) {
        bool column = width - x >= height - y;
        double side = fmax(column ? height - y : width - x, 1e-9), area = 0, worst = INFINITY;
        for (; end < count; end++) {
            double added = pieces[end].weight * scale;
            double aspect = worst_aspect(pieces[first].weight * scale, added, area + added, side);
            if (end > first && aspect > worst)
                break;
            worst = aspect;
            area += added;
        }
        double thickness = area / side, along = 0;
        for (hl_piece *piece = &pieces[first]; piece < &pieces[end]; piece++) {
            double length = area > 0 ? side * piece->weight * scale / area : 0;
            piece->x = column ? x : x + along;
            piece->y = column ? y + along : y;
            piece->width = column ? thickness : length;
            piece->height = column ? length : thickness;
            along += length;
        }
        *(column ? &x : &y) += thickness;
    }
}
