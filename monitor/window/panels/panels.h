/* The panels around the canvas, as the shell sees them. Each keeps its own state in the app's hl_panels. All but the
 * profile need a trace. */
#pragma once

#include "monitor/window/app/app.h"

typedef struct hl_panels hl_panels;

hl_panels *hl_panels_new(void);
void hl_panels_free(hl_panels *panels);
/* Forgets all that was about a source, before its player is closed. The .stmt and the profile stay. */
void hl_panels_reset(hl_panels *panels);

/* On failure the one that was loaded before stays. */
bool hl_panels_load_stmt(hl_panels *panels, const char *path, hl_error *error);
bool hl_panels_load_profile(hl_panels *panels, const char *path, hl_error *error);
bool hl_panels_has_profile(const hl_panels *panels);

/* Once a frame, before the canvas: keeps the footprint up to date, and turns to a breakpoint that was hit. */
void hl_panels_update(hl_app *app);

/* Cuts the overview off the top, unless `*area` is too small to spare it. It needs a trace or a profile. */
void hl_overview_draw(hl_app *app, hl_rect *area);
/* The strip along the bottom, scrubber included. It wants about 200 points, and works from 60. */
void hl_timeline_draw(hl_app *app, hl_rect area);
/* A loop's assembly, which takes the canvas's place while it is open. Returns whether it is. */
bool hl_assembly_draw(hl_app *app, hl_rect area);
/* Before the canvas's keys. */
void hl_assembly_keys(hl_app *app);
/* Each picks an untraced run, and takes the cursor and the timeline there. */
void hl_timeline_show_slowest(hl_app *app);
void hl_timeline_step_run(hl_app *app, bool forwards);
/* One of the side panels; given the whole window, as when there is no trace, it spreads out. */
void hl_profile_draw(hl_app *app, hl_rect area);

typedef struct hl_side_panel {
    const char *name, *tooltip;
    void (*draw)(hl_app *app, hl_rect area); /* It wants about 400 points of width. */
} hl_side_panel;

extern const hl_side_panel hl_side_panels[HL_PANEL_COUNT];
