/* Arranges a dataflow graph on a grid, so that data flows to the right, or else down a column. A graph that is too
 * long for the view is folded into columns. What has been placed never moves. */
#pragma once

#include "proto/base/map.h"

typedef struct hl_slot {
    int column, row;
} hl_slot;

typedef struct hl_arc {
    uint32_t from, to;
} hl_arc;

/* Empty when zeroed. */
typedef struct hl_layout {
    int columns, rows;
    hl_map taken;
    double ample; /* If set: cells of this height, as a share of the view's, gain nothing by being larger. */
} hl_layout;

/* Finds room for `count` more nodes, from `least_column` on. `links` are among these alone; with none, the nodes are
 * taken to be in dataflow order, as Halide's tags are. `shape` is the view's width over its height, in cells. */
void hl_layout_add(hl_layout *layout, size_t count, const hl_arc *links, size_t link_count, double shape,
                   int least_column, hl_slot *places);
/* Leaves it empty and usable. */
void hl_layout_fini(hl_layout *layout);
