/* The untraced pipelines as the canvas and the side panels show them: one graph of the Funcs of all their compilations,
 * with the times of the picked run, or else of all runs, and with what is going on at the cursor. Pipelines and Funcs
 * only grow, so an index stays good until the source is closed. All else is renewed at each frame. */
#pragma once

#include "monitor/analysis/times/times.h"
#include "monitor/text/text.h"
#include "monitor/window/app/app.h"

/* At its index in the app's times. */
typedef struct hl_sampled_pipeline {
    const char *name;
    const hl_timed_pipeline *all, *times; /* The latter has the picked run's samples, unless that is another's run. */
    bool untraced;                        /* Else it is known only for its statement. */
    bool of_one_run;
    uint64_t runs;              /* That the samples are of. */
    uint64_t median, median_of; /* Of so many warm runs; with none, the cold one's time. */
    double weight;              /* Its share of all untraced pipelines' samples. */
    double hottest;             /* The greatest of its Funcs' shares. */
    uint64_t run_time;          /* The picked run's, or the median. */
    hl_sampled work;

    /* The compilation with the most samples, or else the latest: its index and its map, or -1 and NULL. */
    int code;
    const hl_code_map *map;
    const hl_sampled *instructions; /* Or NULL. */
    HL_ARRAY(hl_sampled) places;    /* Each one's own, in all compilations that have the same loops. */

    HL_ARRAY(uint32_t) funcs; /* For each of `all`'s, its index in the graph. */
    HL_ARRAY(bool) read;      /* For each code: whether the graph has its edges. */
    bool has_whole;
} hl_sampled_pipeline;

typedef struct hl_sampled_func {
    char *name;
    uint32_t pipeline;
    int timed;       /* Its index among the Funcs of the pipeline's times; -1 if it is `whole`. */
    int merged_into; /* As in hl_code_func, but an index in the graph. */
    bool input;
    bool whole; /* It stands for a pipeline that was sampled while its Funcs were unknown. */
    HL_ARRAY(uint32_t) producers;

    hl_sampled own;
    int hottest_in_tasks; /* As `timed`: the Func with the most time inside its parallel loops, or else itself. */
    uint64_t allocations, allocated_bytes, peak_bytes; /* In all runs. */
    uint64_t live_bytes;
    HL_ARRAY(uint32_t) producing, consuming; /* The threads that are in it, and in a Func that loads from it. */
} hl_sampled_func;

typedef struct hl_sampled_graph {
    HL_ARRAY(hl_sampled_pipeline) pipelines;
    HL_ARRAY(hl_sampled_func) funcs;
    size_t untraced;     /* Of the pipelines. */
    double hottest;      /* The greatest share that any Func has of all pipelines' samples. */
    uint64_t run;        /* Tells one picked run from another; 0 for all runs. */
    int chosen;          /* The pipeline that the panels show, if there is any. */
    bool user_chose;     /* Else it is the one with the most samples, or the one that runs at the cursor. */
    uint64_t pick_count; /* The app's, at the last frame. */
} hl_sampled_graph;

/* Once a frame, before the canvas and the panels. */
void hl_sampled_update(hl_app *app);
/* Leaves it empty and usable. */
void hl_sampled_fini(hl_sampled_graph *graph);

/* The untraced pipeline of that name, and its Func of that name, allowing for Halide's suffixes; or -1. */
int hl_sampled_find_pipeline(const hl_sampled_graph *graph, const char *name);
int hl_sampled_find(const hl_sampled_graph *graph, int pipeline, const char *name);
/* The picked one, or -1. */
int hl_sampled_picked(const hl_app *app);
void hl_sampled_pick(hl_app *app, uint32_t func);
/* The place of the pipeline's `map` that stands for this one, or -1 if it is in other code. */
int hl_sampled_place(const hl_app *app, int pipeline, hl_attribution at);

/* The empty state of a stream of untraced code in which no pipeline has been seen. */
void hl_sampled_draw_nothing(hl_app *app, hl_rect area);

/* ---- How a share is shown, the same everywhere (share.c) ---- */

typedef struct hl_shown_share {
    double fraction;
    bool rough;         /* It comes from too few samples. */
    hl_short_text text; /* "37%", "0.4%", or if rough "~37%". */
} hl_shown_share;

hl_shown_share hl_sampled_share(hl_sampled part, hl_sampled whole);
/* From the grey of a control, for 0, to yellow for 1. */
hl_colour hl_heat_colour(double fraction);
/* The figure over a bar that fills `rect` at 100%. Nothing for no sample. */
void hl_share_draw(hl_ui *ui, hl_rect rect, hl_shown_share share);
/* The figure, and beside it a bar in the colour of its heat, which is full for the `hottest` share. */
void hl_heat_draw(hl_ui *ui, hl_rect rect, hl_shown_share share, double hottest);
/* Adds a line to the tooltip: the share, the time a run, and the samples. */
void hl_share_explain(hl_ui *ui, const char *label, hl_sampled part, const hl_sampled_pipeline *pipeline);
/* Adds the lines of a Func's time and heap. */
void hl_sampled_explain(hl_app *app, const hl_sampled_func *func);
/* On the clock, so that the parts add up to a run. */
hl_short_text hl_time_a_run(hl_sampled part, const hl_sampled_pipeline *pipeline);
/* "212 warm runs" or "the picked run". */
hl_short_text hl_runs_text(const hl_sampled_pipeline *pipeline);
