/* The one model of a stream: Funcs, their elements and figures, and the edges between them. It takes each event once,
 * groups of spans too, and keeps none. Every command and the window ask it, and it works out only what their options
 * ask for. Not locked: one thread uses it. read.h reads elements and modes, runs.h has those of single runs, and save.h
 * saves, restores and publishes it. */
#pragma once

#include "monitor/analysis/model/func.h"
#include "proto/trace/span.h"
#include "proto/trace/stream.h"

typedef struct hl_model_options {
    bool detail;      /* Keep each element's reuse distance, threads and latest load: the window needs them. */
    bool checkpoints; /* Keep the lists of changed tiles for save.h. */
    bool ranges;      /* Keep produce_ranges and consume_ranges, which grow with the stream. */
    bool no_elements; /* Keep none: enough for names, bounds, totals and edges. */
    bool only_values; /* Keep of each element only its value, and whether it was stored or loaded. */
    /* Start the elements anew with each run, and keep each Func's `in_runs` in place of its elements' counts and times,
     * its range of values and the edges. Past the budget, later elements are left out. */
    bool by_run;
    bool run_values;  /* With `by_run`: keep every element's value until its run ends. */
    hl_caches caches; /* With `by_run`: what reuse distances are set against. */
    bool whole_runs;  /* A run that began before the stream makes its pipeline partial, as a gap does. */
    uint64_t budget;  /* Bytes for elements, past which the largest Funcs are coarsened; 0 for hl_default_budget(). */
    hl_pool *pool;    /* For models that share planes; NULL for one of its own. */
} hl_model_options;

/* Data flows from the Func `from` to the Func `to`. Ask hl_edge_status whether to show it. */
typedef struct hl_edge {
    uint32_t from, to;
    uint64_t packet; /* The latest that used it. */
    /* The evidence; all 0 after a seek to before the first. */
    uint64_t votes, weak_votes;
    uint32_t behind;
    bool certain, refuted;
} hl_edge;

typedef enum hl_edge_state {
    HL_EDGE_NONE,    /* Not seen yet, or a guess that the rest of the trace speaks against. */
    HL_EDGE_GUESSED, /* Inferred from a 28-byte file of a parallel run. */
    HL_EDGE_SURE,
} hl_edge_state;

typedef struct hl_target hl_target;

typedef struct hl_model {
    hl_model_options options;
    /* Both only grow, even when seeking back, and a Func never moves. */
    HL_ARRAY(hl_func *) funcs;
    HL_ARRAY(hl_edge) edges;
    uint64_t clock; /* Rises with each change, seeks included. Keep it, and later look for a greater `changed`. */
    uint64_t packets, lost, runs;
    uint64_t live_bytes, peak_live_bytes; /* Realized, over all Funcs. */
    size_t bytes;                         /* Held for elements. */
    bool coarse;                          /* The budget was reached: tell the user hl_model_coarse_text. */

    bool inferring;                           /* The stream is of Halide's own 28-byte file, which has no threads. */
    HL_ARRAY(hl_tile *) unsaved, unpublished; /* See save.h. */

    /* The rest is the model's own. */
    HL_ARRAY(hl_func *) by_name;
    HL_ARRAY(struct hl_open) open;
    HL_ARRAY(uint32_t) gapped;
    hl_map func_index, edge_index, cut_ranges;
    hl_pool *pool;
    unsigned keeps; /* HL_KEEP_* */
    struct hl_access_cache *access_caches;
    HL_ARRAY(hl_target) targets;
    HL_ARRAY(int32_t) coords;
    struct hl_rows *rows;
    struct hl_touch_cache *touch_cache;
    struct hl_runs *open_runs;
    struct hl_sampler *sample;
    uint64_t generation; /* Rises whenever access caches may be stale. */
    uint64_t clean_at, next_relief;
    size_t part_count;
    uint32_t newest_produce;
    bool all_gapped, after_gap;
} hl_model;

/* The model must not move after this. */
void hl_model_init(hl_model *model, hl_model_options options);
void hl_model_fini(hl_model *model);

/* `stream` is the state just after `event`. It need not be the same object each time, but names, threads and scopes'
 * slots and serials must keep their numbers. Fails at the limits in func.h, and on a type that Halide does not have. */
bool hl_model_apply(hl_model *model, const hl_stream *stream, const hl_event *event, hl_error *error);

/* The values that it reads of its events. */
hl_wanted_values hl_model_wanted_values(const hl_model *model);

/* From now on, loads and stores only widen their Func's bounds. */
void hl_model_freeze(hl_model *model);

/* The Func of a load, store, realization, produce, consume or tag that has been applied; else NULL. Quick. */
hl_func *hl_model_func(const hl_model *model, const hl_event *event);
/* The Func of a realization, produce or consume scope; else NULL. */
hl_func *hl_model_scope_func(const hl_model *model, const hl_scope *scope);
/* The Funcs seen so far, by name and then pipeline, ending in NULL. The caller frees the array. */
hl_func **hl_model_sorted(const hl_model *model);
/* "f, g, h", cut short if there are very many; with `pipelines`, the names of their pipelines. The caller frees it. */
char *hl_func_names(hl_func *const *funcs, bool pipelines);

hl_edge_state hl_edge_status(const hl_model *model, const hl_edge *edge);

/* Half of the memory that the machine or this process's limits allow. */
uint64_t hl_default_budget(void);
/* A sentence on what was coarsened and what that means, which the caller frees; NULL if nothing was. */
char *hl_model_coarse_text(const hl_model *model);
