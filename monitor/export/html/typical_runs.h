/* What each thread did during one run of each pipeline: the one that is most like the others. A thread works while it
 * is in a run or task whose own tasks are not under way, as in analysis/times/runs.c. Empty when zeroed. */
#pragma once

#include "monitor/analysis/times/times.h"

/* A time in which a thread worked without a break. */
typedef struct hl_stint {
    uint64_t begin, end; /* From the start of the run. */
    uint32_t thread;
    const char *func; /* NULL where that is not known. */
} hl_stint;

/* The later, the better it shows how the pipeline behaves. */
typedef enum hl_run_rank { HL_RANK_NONE, HL_RANK_TRACED, HL_RANK_COLD, HL_RANK_WARM } hl_run_rank;

typedef struct hl_run_stints {
    hl_run_rank rank;
    uint64_t began, duration;
    bool cut_short;            /* It had too many to keep. */
    HL_ARRAY(hl_stint) stints; /* Each thread's are in the order of time. */
} hl_run_stints;

/* The threads' idle time, by the Func that ran meanwhile. */
typedef struct hl_idle_charges {
    hl_map by_func; /* By the name's address, since each name is kept once. */
    uint64_t total, most;
    const char *cause;
} hl_idle_charges;

typedef struct hl_typical_run {
    hl_run_stints kept;
    /* Of all the runs that were followed and have the rank of that one: */
    uint64_t count, total_time;
    HL_ARRAY(uint64_t) busy; /* By thread. */
    hl_idle_charges idle;    /* In the first of them, if they are many. */

    uint64_t median;
    uint64_t serial; /* Of the run that is being followed, or 0. Those that overlap it are passed over. */
    hl_run_stints current;
} hl_typical_run;

typedef struct hl_typical_runs {
    HL_ARRAY(hl_typical_run) pipelines; /* By the index in hl_times. Later ones may be missing. */
    HL_ARRAY(struct hl_followed_scope) scopes;
    HL_ARRAY(struct hl_followed_thread) threads;
    HL_ARRAY(char *) names;
    hl_map name_index;
} hl_typical_runs;

/* Takes each event that `times` has just taken, with what that made of it. */
void hl_typical_runs_put(hl_typical_runs *runs, const hl_times *times, const hl_stream *stream, const hl_event *event,
                         hl_attribution at);
void hl_typical_runs_fini(hl_typical_runs *runs);

/* idle_cause.c. Adds one run, in which there were so many threads. */
void hl_idle_charge(hl_idle_charges *charges, const hl_run_stints *run, size_t threads);
/* The Func that was running for the most of the idle time, and its share of that; or NULL. */
const char *hl_idle_cause(const hl_idle_charges *charges, double *share);
