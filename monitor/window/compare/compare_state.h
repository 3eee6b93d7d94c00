/* What the files of the side-by-side view share. */
#pragma once

#include "monitor/analysis/diff/lineup.h"
#include "monitor/text/text.h"
#include "monitor/window/canvas/fixed.h"
#include "monitor/window/compare/compare.h"

#include <pthread.h>

typedef struct hl_pane {
    hl_compare_view *view;
    hl_app *app;
    const hl_lined_side *side;
    char *path, *label;
    char letter;
    hl_fixed_layout layout;
    hl_rect area;
    hl_scroll nest_scroll;
    bool nest_shown;

    /* What the cursor covers. Of a trace, the positions of its runs; else the times of one typical run. */
    bool untraced;
    uint64_t first, last;
    hl_milestones progress; /* In the same terms. */
    bool knows_output;      /* Else `progress` goes evenly. */
    uint64_t clock[2];      /* The stream's time at `first` and at `last`. */

    uint64_t pick_count; /* The app's, when it last agreed with the view. */
    bool owes_pick;      /* It has yet to pick what the view has, which may not have appeared at its cursor. */
} hl_pane;

typedef enum hl_compare_tab { HL_TAB_CHANGES, HL_TAB_INSPECTOR, HL_TAB_FUNCS } hl_compare_tab;

struct hl_compare_view {
    hl_ui *ui;
    hl_pane panes[HL_MAX_COMPARED];
    size_t count;
    hl_pane *leader; /* The one that the pointer was in last. The others take on its camera and settings. */

    hl_lineup lineup; /* The thread's until `compared`. */
    hl_diff_options diff_options;
    hl_known_outputs known;
    pthread_t thread;
    bool has_thread;
    atomic_bool compared;
    bool failed, ready;
    hl_error failure;

    hl_sync sync;
    double cursor; /* From 0 to 1. */
    double lead;   /* By output: the part of that which comes before any output. */
    bool playing, held;
    double packet_rate; /* As asked for, or 0. */
    double pace;        /* Multiplies the usual one. */
    uint64_t played_at;
    bool at_difference; /* The panes are where their outputs first differ, and not at the cursor. */

    int only_func, picked_func; /* Of the lineup's, or -1. */
    bool has_element;
    hl_address element;

    int tab;
    float side_width;
    bool side_hidden;
    hl_grid funcs_grid;
};

/* sync.c */
/* Once all is read. Fails if the sync that was asked for is impossible, and then takes another. */
bool hl_sync_prepare(hl_compare_view *view, hl_error *error);
/* Fails with the reason, and what to do about it. */
bool hl_sync_is_possible(const hl_compare_view *view, hl_sync sync, hl_error *error);
void hl_sync_move(hl_compare_view *view, double cursor);
void hl_sync_toggle_play(hl_compare_view *view);
void hl_sync_advance(hl_compare_view *view, uint64_t now);
/* Such as "40% of the output". The caller frees it. */
char *hl_sync_text(const hl_compare_view *view);
/* The share of the pane's output that is done, or else of its run. */
double hl_pane_done(const hl_pane *pane);

/* picks.c: what is picked in one pane is picked in all. */
void hl_picks_update(hl_compare_view *view);
void hl_picks_set_func(hl_compare_view *view, int func);
/* The first element in which that pane's output differs from the first pane's, or NULL if there is none to go to. */
const hl_difference *hl_pane_difference(const hl_pane *pane);
/* How its output stands against the first one's: by the recordings, or else by the history. */
typedef struct hl_pane_verdict {
    hl_verdict verdict;
    const char *label, *summary;
} hl_pane_verdict;
hl_pane_verdict hl_pane_verdict_of(const hl_pane *pane);
void hl_picks_go_to_difference(hl_pane *pane);

/* controls.c */
void hl_controls_keys(hl_compare_view *view);
/* Returns false if the user has closed the view. */
bool hl_controls_draw_toolbar(hl_compare_view *view, hl_rect area, bool closable);
void hl_controls_draw_scrubber(hl_compare_view *view, hl_rect area);

/* pane.c */
void hl_pane_draw(hl_pane *pane, bool controls);

/* changes.c: each Func's time or, unless all were measured, its stores. */
typedef struct hl_change {
    hl_short_text text; /* Such as "−63%"; empty if there is nothing to compare. */
    hl_colour colour;
} hl_change;

double hl_changes_figure(const hl_pane *pane, size_t func);
hl_short_text hl_changes_figure_text(const hl_pane *pane, size_t func);
/* Against the first pane. */
hl_change hl_changes_of(const hl_pane *pane, size_t func);
void hl_changes_draw_table(hl_compare_view *view, hl_rect area);

/* panel.c */
int hl_panel_tab_count(const hl_compare_view *view);
void hl_panel_draw_tabs(hl_compare_view *view, hl_rect area);
void hl_panel_draw(hl_compare_view *view, hl_rect area);
