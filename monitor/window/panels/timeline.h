/* What the timeline's frame (timeline.c) and its tracks (timeline_tracks.c) share. */
#pragma once

#include "monitor/text/text.h"
#include "monitor/window/panels/panel_state.h"

#define HL_TRACK_LABEL_WIDTH 132.0F
#define HL_TRACED_TIME_NOTE "Traced times show structure and balance, not production speed."

/* A place is a number on the axis that is shown. On the packets' axis, packet N covers N to N + 1. */
typedef struct hl_timeline_view {
    hl_app *app;
    hl_timeline_panel *panel;
    hl_timeline *data;
    hl_extent extent;
    hl_axis axis;
    bool timed;         /* The source has times. */
    double first, last; /* All that there is. */
    double from, to;    /* What is shown. */
    float left, width;  /* Where it is shown. */
    bool pointed;       /* The pointer is on `bar`. */
    hl_track_bar bar;
} hl_timeline_view;

float hl_timeline_x(const hl_timeline_view *view, double place);
double hl_timeline_place(const hl_timeline_view *view, float x);
/* "1,234", or "1.23 ms" from the start. */
hl_short_text hl_timeline_place_text(const hl_timeline_view *view, double place);
double hl_bar_end(const hl_timeline_view *view, const hl_track_bar *bar);

static inline bool hl_bar_is_of_func(const hl_track_bar *bar) {
    return bar->kind == HL_BEGIN_REALIZATION || bar->kind == HL_PRODUCE || bar->kind == HL_CONSUME;
}

/* Draws the labels at the left of `area` and the tracks beside them. Sets `pointed` and `bar`. */
void hl_timeline_draw_tracks(hl_timeline_view *view, hl_rect area);
