/* Canvases that lie side by side: each Func has a cell that is given from outside, so that it is at the same spot in
 * all of them, and they share a camera, their settings and each Func's colour range. */
#pragma once

#include "monitor/window/canvas/canvas.h"

typedef struct hl_fixed_layout {
    size_t count;  /* Of cells. They fill columns, of the height that suits the view. */
    double aspect; /* Of the typical picture; 0 if there are only cards. */
    /* A Func's cell, or -1 to leave it out. `pipeline` is NULL for a Func that was only sampled. */
    int (*cell_of)(const void *context, const char *pipeline, const char *name);
    const void *context;
} hl_fixed_layout;

/* The canvas borrows the layout until it is reset, and draws no legend of its own. */
void hl_canvas_fix(hl_canvas *canvas, const hl_fixed_layout *layout);
/* Takes on the leader's camera and settings. */
void hl_canvas_follow(hl_canvas *canvas, const hl_canvas *leader);
/* From the next frame on, gives the Funcs of each cell one range of colours. Returns whether that changes any. */
bool hl_canvas_share_ranges(hl_canvas *const *canvases, size_t count);

/* These two follow hl_canvas_draw. */
typedef struct hl_cell_view {
    hl_rect picture; /* Or the card; or, if the cell has no Func, about where that would be. */
    hl_rect caption; /* The free line below it. Empty if there is no room for text. */
} hl_cell_view;

/* Fills in one for each cell. False if the canvas showed none. */
bool hl_canvas_view_cells(const hl_canvas *canvas, hl_cell_view *cells);
void hl_canvas_draw_legend(hl_app *app, hl_rect area, bool controls);
