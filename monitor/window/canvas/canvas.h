/* The canvas: each Func a picture, laid out by dataflow, with its legend. */
#pragma once

#include "monitor/analysis/model/read.h"
#include "monitor/window/app/app.h"

#define HL_LEGEND_HEIGHT 58.0F

typedef struct hl_canvas hl_canvas;

hl_canvas *hl_canvas_new(hl_mode mode);
void hl_canvas_free(hl_canvas *canvas);
/* Forgets the previous source's Funcs. The mode and the overlays stay. */
void hl_canvas_reset(hl_canvas *canvas);

/* Without `controls`, the legend has no buttons. */
void hl_canvas_draw(hl_app *app, hl_rect area, bool controls);
/* The mode, the search and the like, for the toolbar. */
void hl_canvas_tools(hl_app *app, hl_rect row);
void hl_canvas_keys(hl_app *app);
