/* What the analysis counts for one Func, over all runs. report.h makes the figures of these. */
#pragma once

#include "monitor/analysis/model/func.h"

/* A parallel loop, and the events that would have fitted into the time that it left threads idle. */
typedef struct hl_idle_loop {
    uint64_t tasks, threads;
    double idle_events;
} hl_idle_loop;

typedef struct hl_tally {
    const hl_func *func;

    /* In lanes. */
    uint64_t loads, stores, scalar_loads, scalar_stores;
    uint64_t loads_made;             /* Of any Func, to compute this one. */
    uint64_t nan_stores, inf_stores; /* Until the end, only whether the first bad store has been one. */

    /* An event here is a store, or a load made for one. */
    uint64_t events, serial_events, tasks;
    uint64_t lone_task_events; /* Those of the serial ones that were in a parallel loop of one task. */
    /* Of whole parallel loops: their events; how many more there would be if each task were the largest, and if no
     * thread were idle; and their events with the greater of those two added, loop by loop. */
    double balanced_events, uneven_events, idle_events, padded_events;
    hl_idle_loop idlest_loop;
    hl_map threads;
    uint32_t latest_thread; /* Plus one. */

    /* Its place in the pipeline. */
    const struct hl_tally *consumer; /* The latest other Func that was computed from it. */
    const struct hl_tally *outer;    /* The Func in whose loops it is computed, or NULL at the root. */
    uint64_t load_scope;             /* The serial of the scope of its latest load. */
    bool produced_in_scopes, realized, consumed, updates_itself;
    uint64_t first_store, first_bad_store; /* Packets. A bad store is of NaN or Inf. */
    int32_t bad_coords[HL_MAX_DIMS];
    bool bad_is_constant; /* That store is of an Inf that no load fed, and gives way to the first of a NaN. */

    /* The rest is the model's, taken over at the end. */
    hl_run_figures in_runs;
    uint64_t stored, stored_and_loaded; /* Distinct elements, summed over runs. */
    uint64_t redundant_stores;          /* In lanes. */
} hl_tally;
