/* What the timeline's frame (timeline.c), its tracks (timeline_tracks.c) and those of untraced code share. */
#pragma once

#include "monitor/text/name.h"
#include "monitor/text/text.h"
#include "monitor/window/panels/panel_state.h"

#define HL_TRACK_GAP 2.0F
#define HL_NAMED_ROW 12.0F       /* The least height of a row whose bars are named, */
#define HL_LEAST_NAMED_BAR 16.0F /* and the least room for a Func's name. */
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
    float label_width;
    bool pointed; /* The pointer is on `bar`. */
    hl_track_bar bar;

    bool sampled; /* It shows untraced code, */
    hl_columns columns;
    hl_attribution target; /* and a click would pick this. */
} hl_timeline_view;

float hl_timeline_x(const hl_timeline_view *view, double place);
double hl_timeline_place(const hl_timeline_view *view, float x);
/* "1,234", or "1.23 ms" from the start. */
hl_short_text hl_timeline_place_text(const hl_timeline_view *view, double place);
/* The same, with as many decimals as the view tells apart. */
hl_short_text hl_timeline_exact_text(const hl_timeline_view *view, double place);
double hl_bar_end(const hl_timeline_view *view, const hl_track_bar *bar);

static inline bool hl_bar_is_of_func(const hl_track_bar *bar) {
    return bar->kind == HL_BEGIN_REALIZATION || bar->kind == HL_PRODUCE || bar->kind == HL_CONSUME;
}

/* Draws the labels at the left of `area` and the tracks beside them. Sets `pointed` and `bar`. */
void hl_timeline_draw_tracks(hl_timeline_view *view, hl_rect area);
/* The tracks of one kind that is neither a thread nor a Func. The second cuts them off the top. */
float hl_timeline_kind_height(const hl_timeline_view *view, hl_track_kind kind);
void hl_timeline_draw_kind(hl_timeline_view *view, hl_track_kind kind, hl_rect *rest);

/* What is in view, as a query. */
hl_stretch hl_timeline_stretch(const hl_timeline_view *view);
/* Gives the bar's box in the row, with no width if it is out of sight, and its colour. It responds to the pointer. */
hl_rect hl_timeline_place_bar(hl_timeline_view *view, const hl_track_bar *bar, hl_rect row, hl_colour *colour);
/* Names those that have room, and counts those that are too small to tell apart. */
void hl_timeline_name_bars(const hl_timeline_view *view, const hl_track_bars *bars, hl_rect row);
/* Its tooltip. */
void hl_timeline_describe_bar(const hl_timeline_view *view, const hl_track_bar *bar, hl_rect rect);
/* timeline_folded.c */
void hl_timeline_draw_folded(hl_timeline_view *view, size_t index, hl_rect rect);

static inline hl_rect hl_timeline_label_box(const hl_timeline_view *view, hl_rect track) {
    return (hl_rect){track.x, track.y, view->label_width - 2, track.h};
}

/* ---- timeline_sampled.c ---- */

/* As hl_timeline_draw_tracks. Also sets `target`. */
void hl_timeline_draw_sampled(hl_timeline_view *view, hl_rect area);
/* The nearest of the view's. */
size_t hl_timeline_column(const hl_timeline_view *view, double time);
hl_rect hl_timeline_columns_box(const hl_timeline_view *view, hl_rect plot, size_t first, size_t end);

/* Draws a bar for each column, from the bottom of `plot`, and those that are alike as one. Set the first two. */
typedef struct hl_lane {
    const hl_timeline_view *view;
    hl_rect plot;
    size_t first;
    float height;
    hl_colour colour;
} hl_lane;

/* Columns come in order. `share` is of the height. */
void hl_lane_add(hl_lane *lane, size_t column, double share, hl_colour colour);
void hl_lane_end(hl_lane *lane);

/* ---- timeline_threads.c ---- */

void hl_timeline_draw_thread(hl_timeline_view *view, const hl_thread_instant *thread, hl_rect rect);
/* As hl_activity_thread, for the view's columns. A task with no sample gets the hottest Func in its loop. */
void hl_timeline_thread_columns(const hl_timeline_view *view, uint32_t thread, hl_thread_column *columns);
/* Its Func's, or NULL. */
const char *hl_owner_name(const hl_app *app, hl_owner owner);
bool hl_owner_is_picked(const hl_app *app, hl_owner owner);

/* ---- timeline_spans.c: the bars of the tracks that hl_track_is_sampled ---- */

typedef struct hl_run_style {
    const char *name;
    hl_colour colour;
    const char *meaning;
} hl_run_style;

extern const hl_run_style hl_run_styles[]; /* By hl_run_sort. */

hl_colour hl_span_colour(const hl_timeline_view *view, const hl_track_bar *bar);
/* The caller frees it. */
char *hl_span_title(const hl_timeline_view *view, const hl_track_bar *bar);
/* Adds to its tooltip. */
void hl_span_describe(const hl_timeline_view *view, const hl_track_bar *bar);
void hl_span_track_label(const hl_timeline_view *view, hl_track_kind kind, hl_rect text, hl_rect rect);

/* ---- timeline_runs.c and timeline_focus.c ---- */

/* The pipeline that the strip of runs shows, as the side panels do; or -1 if there is none. */
int hl_timeline_pipeline(const hl_app *app);
void hl_timeline_draw_runs(hl_timeline_view *view, hl_rect area);
/* Picks it and zooms to it; or plays it, if it was captured. */
void hl_timeline_show_run(hl_app *app, const hl_past_run *run);
/* While the view is at the present, sets the panel's `from` and `to`. */
void hl_timeline_keep_up(hl_timeline_view *view);
/* Once, when all has been read: zooms to the last few runs, and returns true, if they would be too small to see. */
bool hl_timeline_open_on_runs(hl_timeline_view *view);
