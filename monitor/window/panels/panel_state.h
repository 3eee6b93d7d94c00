/* What the panels remember between frames, and what they share. Each panel's state is ready when zeroed. */
#pragma once

#include "monitor/analysis/advice/job.h"
#include "monitor/analysis/report/job.h"
#include "monitor/pipeline/formula/formula.h"
#include "monitor/pipeline/profile/profile.h"
#include "monitor/pipeline/stmt/stmt.h"
#include "monitor/player/inspect.h"
#include "monitor/player/timeline.h"
#include "monitor/window/app/sampled.h"
#include "monitor/window/app/selection.h"
#include "monitor/window/panels/panels.h"

typedef struct hl_run_strip {
    int pipeline;       /* At the last frame. */
    double first, span; /* In runs; 0 for up to the newest, and for all. */
    bool reveal;        /* It is to move to the picked run. */
} hl_run_strip;

typedef struct hl_timeline_panel {
    int axis;        /* hl_axis; or HL_AXIS_COUNT, for the untraced part of a traced stream. */
    bool zoomed;     /* Else it shows all that there is. */
    double from, to; /* What it shows while zoomed. */
    double cursor;   /* Where the cursor was at the last frame; NaN to keep still wherever it is now. */
    hl_scroll scroll;
    hl_map opened; /* The tracks, by index, that the user has made tall. */
    uint64_t pick_count;
    hl_tracks tracks;   /* Renewed at each frame. */
    hl_track_bars bars; /* Room for a query. */

    /* For untraced code. */
    hl_run_strip strip;
    hl_scroll func_scroll;
    bool has_opened;          /* The first view of a finished program has been chosen, */
    double opened_from;       /* and began here. */
    bool follows, in_capture; /* At the last frame. */
    bool at_present;          /* It shows the newest events, */
    double live_span;         /* of that length, or as suits the runs if it is 0, */
    uint64_t moves_at;        /* and holds still until this time. */
    hl_works spans, samples;  /* Room for queries. */
    hl_owner_times owners;
} hl_timeline_panel;

typedef struct hl_funcs_panel {
    hl_grid grid;
    hl_grid timed_grid;
    int tab; /* Where there are both: 0 for the sampled Funcs, 1 for the traced ones. */
    hl_scroll details;
    uint64_t pick_count;
} hl_funcs_panel;

typedef struct hl_inspector_panel {
    /* This frame's answers, or NULL. */
    const hl_history *history;
    const hl_footprint *footprint;
    const hl_access *store; /* That it is of. */
    hl_grid history_grid, loads_grid;
    size_t shown_entry; /* The history's row at the cursor, plus one, when it was last scrolled into view. */
} hl_inspector_panel;

typedef struct hl_formula_panel {
    hl_formulas formulas;
    uint64_t key; /* Of the Func and the statements that they are from. */
    hl_scroll scroll;
} hl_formula_panel;

typedef struct hl_breaks_panel {
    int kind; /* hl_break_kind */
    hl_text_field func, coords, low, high;
    hl_scroll list;
    hl_error problem; /* With what was entered last. */
    uint64_t pick_count;
    bool stopped; /* By `hit`. */
    hl_hit hit;
    hl_grid loads_grid;
} hl_breaks_panel;

typedef struct hl_nest_panel {
    hl_stmt implied;
    uint64_t heat_shown; /* Stands for what it showed when it last scrolled to the hottest line. */
    bool all_lines, hold_still;
    int first_column;
    int followed; /* The row that was last scrolled into view for a thread, plus one. */
    hl_scroll scroll;
    uint64_t pick_count;
} hl_nest_panel;

typedef struct hl_loops_panel {
    bool as_statement;        /* The user has turned from the usual view to the other one. */
    const hl_code_map *map;   /* That the rest is about. */
    uint64_t run, pick_count; /* At the last frame. */
    enum hl_fold { HL_FOLDED, HL_UNFOLDED, HL_KEPT_FOLDED } * folds; /* By place. */
    int hottest;     /* The place that was last scrolled to for its heat. */
    bool hold_still; /* The user has scrolled or clicked. */
    hl_scroll scroll;
} hl_loops_panel;

/* An instruction, or with `heading` the name of the place in which the next ones lie. */
typedef struct hl_assembly_row {
    int instruction;
    int label;  /* From 1, if a branch in view goes here. */
    int target; /* The row that its branch goes to, or -1. */
    bool heading;
} hl_assembly_row;

typedef struct hl_assembly_panel {
    bool open;
    const hl_code_map *map; /* With `place` and `with_inner`: what the rows are of. */
    int place;
    bool with_inner, own_only; /* The latter is the user's wish. */
    HL_ARRAY(hl_assembly_row) rows;
    uint64_t run, pick_count; /* At the last frame. */
    bool at_hottest;          /* It has been scrolled there. */
    int marked;               /* The row that was last gone to, or -1. */
    int first_column;
    hl_scroll scroll;
} hl_assembly_panel;

typedef struct hl_profile_panel {
    int source; /* Where there are both: 0 for the profile, 1 for the samples. */
    hl_scroll scroll;
    float height; /* Of the samples' page, at the last frame. */
    int pipeline, chart;
    hl_grid grid, churn;
    uint64_t pick_count;
} hl_profile_panel;

typedef struct hl_report_panel {
    hl_report_job *job; /* Under way, or NULL. */
    uint64_t asked_at;  /* The newest position when the latest job began; 0 if a report is due. */
    hl_report report;
    uint64_t packets; /* That the report covers; 0 while there is none. */
    int tab;
    size_t first_figure; /* Of the tab's, the first in view. */
    hl_grid grid;
} hl_report_panel;

typedef struct hl_findings_panel {
    /* For a program that is only sampled. */
    hl_advice_job *job;
    hl_advice advice;
    bool has_advice;
    uint64_t evidence_seen, due; /* Samples and runs when the latest job began; the earliest time for the next. */

    hl_advice measured; /* Those that came with the profile. */
    bool has_measured;

    hl_scroll scroll;
    float height; /* At the last frame. */
} hl_findings_panel;

struct hl_panels {
    hl_stmt stmt;
    hl_profile profile;
    bool profile_measured; /* It came in the stream, and goes with it. */

    hl_timeline_panel timeline;
    hl_funcs_panel funcs;
    hl_inspector_panel inspector;
    hl_breaks_panel breaks;
    hl_formula_panel formula;
    hl_nest_panel nest;
    hl_loops_panel loops;
    hl_assembly_panel assembly;
    hl_profile_panel profile_panel;
    hl_report_panel report;
    hl_findings_panel findings;
};

void hl_timeline_update(hl_app *app);
void hl_funcs_draw(hl_app *app, hl_rect area);
void hl_inspector_update(hl_app *app);
void hl_inspector_draw(hl_app *app, hl_rect area);
void hl_breaks_update(hl_app *app);
void hl_breaks_draw(hl_app *app, hl_rect area);
void hl_nest_draw(hl_app *app, hl_rect area);
void hl_report_draw(hl_app *app, hl_rect area);
/* Whether the trace is small enough to be analysed unasked. */
bool hl_report_is_quick(const hl_app *app);
/* Takes a report that is done, and begins one that is due. Unless it is `wanted`, only if that costs little. */
void hl_report_update(hl_app *app, bool wanted);
/* findings.c: a list, with `nothing` in place of an empty one unless it is NULL; and the whole panel, for samples
 * alone. */
void hl_findings_draw(hl_app *app, hl_rect area, const hl_advice *advice, const char *nothing, char *const *notes,
                      size_t note_count);
void hl_sampled_findings_draw(hl_app *app, hl_rect area);
/* Keeps the findings of the samples, the profile and a small trace up to date, with no panel asking. */
void hl_findings_update(hl_app *app);
/* Picks its loop, or else its Func. */
void hl_finding_go_to(hl_app *app, const hl_advice_finding *finding);
/* `pipeline` may be NULL. */
const char *hl_no_findings_text(const hl_sampled_pipeline *pipeline);

/* ---- For untraced pipelines ---- */

/* The chosen one, if there is any and it is untraced; else NULL. */
const hl_sampled_pipeline *hl_chosen_untraced(const hl_app *app);
/* Cuts a menu of the pipelines off the right of `*row`, if there are several. */
void hl_choose_pipeline(hl_app *app, hl_rect *row, bool untraced_only);
/* Cuts a line off the top that names it and its samples, or has the menu. There must be one. */
const hl_sampled_pipeline *hl_untraced_heading(hl_app *app, hl_rect *area);
/* The picked Func's index in the chosen pipeline's map, and the hottest of its places; or -1. */
int hl_picked_code_func(const hl_app *app);
int hl_picked_func_place(const hl_app *app);
/* Whether there are untraced runs, and no traced one has been read. */
bool hl_is_only_sampled(const hl_app *app);
/* An empty state that says how to capture a run. */
void hl_ask_for_capture(hl_app *app, hl_rect area, const char *title, const char *what_for);
/* Of the time in which a run was under way. */
double hl_thread_idle_share(const hl_timed_thread *thread);
/* A place's own samples, with those of all inside it. */
hl_sampled hl_place_total(const hl_sampled_pipeline *pipeline, int place);
/* Picks it, and shows its assembly. */
void hl_open_place(hl_app *app, int place);
/* "for ", "parallel " and the like. */
const char *hl_place_keyword(const hl_place *place);
hl_colour hl_stmt_colour(hl_stmt_kind kind);

/* loops.c: the Loop nest panel's tree of loops with their shares. */
void hl_loops_draw(hl_app *app, hl_rect area);
/* sampled_funcs.c, sampled_times.c: the Funcs and the Profile panel. */
void hl_sampled_funcs_draw(hl_app *app, hl_rect area);
void hl_sampled_times_draw(hl_app *app, hl_rect area);

/* ---- Selection (selection.c) ---- */

/* The Func with these of the stream's names, or -1. */
int hl_func_with_ids(const hl_app *app, uint32_t pipeline, uint32_t name);
/* The same Func's name, as the user knows it. */
const char *hl_name_with_ids(const hl_app *app, uint32_t pipeline, uint32_t name);
/* The OS's id for one of the stream's threads, also where the cursor has not yet come to it. */
int32_t hl_thread_id(const hl_app *app, uint32_t thread);
/* False if the model does not have the element's Func. */
bool hl_address_of(const hl_app *app, const hl_element_id *element, hl_address *address);
void hl_pick_element_id(hl_app *app, const hl_element_id *element);

/* ---- Pieces of panels (pieces.c) ---- */

/* Cuts a title off the top of `*area`, and returns the room beside it. */
hl_rect hl_heading(hl_ui *ui, hl_rect *area, const char *title, const char *tip);
/* Cuts an entry of a legend off the right of `*row`, if it fits. */
void hl_legend_entry(hl_ui *ui, hl_rect *row, hl_colour colour, const char *label, const char *tip);
typedef struct hl_key_figure {
    const char *label;
    hl_short_text value;
    const char *tip;
} hl_key_figure;
/* Cuts rows of large figures, each over its label, off the top of `*area`. */
void hl_key_figures(hl_ui *ui, hl_rect *area, const hl_key_figure *figures, size_t count);
/* Cuts a line with a label and a value off the top of `*area`. */
void hl_fact(hl_ui *ui, hl_rect *area, const char *label, const char *tip, const char *format, ...) HL_PRINTF(5, 6);
/* "blur_x(3, 4)", or "pair(3, 4)[1]". The caller frees it. */
char *hl_element_label(const hl_app *app, const hl_element_id *element);
/* The loads that a store followed, each of which a click picks. */
void hl_loads_draw(hl_app *app, hl_rect area, hl_grid *grid, const hl_footprint *footprint);
/* formula.c: cuts the store's expression off the top of `*area`. False if there is none to be had. */
bool hl_formula_draw(hl_app *app, hl_rect *area, const hl_access *store, const hl_footprint *footprint);

/* ---- What the Profile panel's table (profile.c) and its charts (profile_charts.c) share ---- */

typedef struct hl_profile_view {
    hl_app *app;
    const hl_profile_pipeline *pipeline;
    const char *picked; /* The name of the selected entries, or NULL. */
    bool newly_picked;
} hl_profile_view;

/* Of the pipeline's time, from 0 to 1. */
double hl_profile_share(const hl_profile_pipeline *pipeline, double time);
/* The user's alias, if the entry is a Func of the trace that has one. */
const char *hl_profile_entry_name(const hl_profile_view *view, const hl_profile_entry *entry);
bool hl_profile_is_picked(const hl_profile_view *view, const hl_profile_entry *entry);
/* Gives whatever shows an entry its tooltip, and selects the entry on a click. */
void hl_profile_respond(const hl_profile_view *view, const hl_profile_entry *entry, hl_rect rect, hl_touch touch);

/* Cuts what it needs off the top. */
void hl_profile_draw_shares(const hl_profile_view *view, hl_rect *area);
void hl_profile_draw_treemap(const hl_profile_view *view, hl_rect area);
void hl_profile_draw_churn(const hl_profile_view *view, hl_rect area);
