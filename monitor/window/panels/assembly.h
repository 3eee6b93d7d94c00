/* What the assembly view's frame (assembly.c) and its rows (assembly_rows.c) share. */
#pragma once

#include "monitor/window/panels/panel_state.h"

#define HL_COLOUR_VECTOR HL_COLOUR_GOOD
#define HL_COLOUR_SCALAR HL_COLOUR_WARNING
#define HL_COLOUR_SPILL HL_COLOUR_ERROR
#define HL_SKID_NOTE                                                                                                   \
    "A timer's sample lands on the instruction after the slow one, so look also at the one or two above."

typedef struct hl_assembly_view {
    hl_app *app;
    hl_assembly_panel *panel;
    const hl_sampled_pipeline *pipeline;
    const hl_code_map *map;
    hl_sampled total; /* Of the instructions listed. */
    int hottest;      /* A row, or -1. */
} hl_assembly_view;

/* Lists the instructions of the panel's place. */
void hl_assembly_list(hl_assembly_panel *panel);
/* Nothing for a heading. */
hl_sampled hl_assembly_samples(const hl_assembly_view *view, size_t row);
/* Marks the row, and brings it to the middle. */
void hl_assembly_go_to(const hl_assembly_view *view, int row);
void hl_assembly_draw_rows(const hl_assembly_view *view, hl_rect area);
