/* What tracing every element adds to the findings. Its figures are exact, but they are blind to time, to addresses and
 * to inlined Funcs. So where the compiled pipeline can tell better, they only back up its findings. */
#pragma once

#include "monitor/analysis/advice/advice.h"

/* A traced Func. Figures that the trace cannot give are NaN; docs/report.md defines them. */
typedef struct hl_traced_func {
    const char *name;
    const char *consumer, *outer; /* The Func that reads it, and that in whose loops it is computed; or NULL. */
    bool is_input, is_output, has_dims, updates_itself;
    /* Shares of the measured time, or else of the work: its own; with the Funcs in its loops; the same of `consumer`.
     */
    double weight, nested_weight, consumer_weight;

    double stores, elements, produced, never_loaded, redundant_stores, loads_per_store, scalar_store_share;
    bool runs_ended;                       /* Nearly all did, so what is unread will stay so. */
    double bytes_in_use, loads, far_share; /* The last is of its loads: those from beyond the second cache. */
    double cache_bytes;                    /* Of that cache. */

    /* Only where the first of the pipeline's NaN, or of its infinities, is stored. */
    bool is_first_bad;
    double nan_stores, inf_stores;
    const char *bad_coords;
    uint64_t bad_packet;

    double serial_share, lone_task_share;   /* Of its events: all on one thread; those in parallel loops of one task. */
    double tasks, largest_task, idle_share; /* The second is against the average one. */
    uint64_t idlest_tasks, idlest_threads;  /* Of the loop that leaves threads idle the longest. */
    bool outer_is_idle;
} hl_traced_func;

/* `advice` has the findings from the compiled pipeline, if there are any; `is_timed` says that those come from samples.
 * The evidence needs only a name and a schedule, which may be empty. */
void hl_advise_elements(hl_advice *advice, const hl_evidence *evidence, const hl_traced_func *func, bool is_timed);
