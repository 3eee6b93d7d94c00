/* What the rules know of one pipeline. Any part may be missing, and a rule that needs it then finds nothing.
 *
 * A share is of the pipeline's time on the clock. With fewer than a score of samples, shares lean on the statement's
 * counts of operations, and with none they are those alone. */
#pragma once

#include "monitor/analysis/advice/limits.h"
#include "monitor/analysis/times/times.h"
#include "monitor/pipeline/schedule/schedule.h"
#include "monitor/pipeline/workload/workload.h"

/* One definition of a Func that has code: all the loops that lowering made of it, edges and tails included. */
typedef struct hl_stage_evidence {
    const char *name; /* The Func's. */
    int func;         /* An index into the schedule's Funcs, or -1. */
    int stage;        /* 0 for the pure definition, n for update n - 1. */
    int place;        /* Its costliest: a loop, or the production if it has none. */
    double share;     /* Its own, without the Funcs that are computed inside it. */
    double time;      /* The same as nanoseconds of processor time in one run; 0 if that is not known. */
    double points;    /* The lanes that it stores in one run; for a Tuple, in each of its buffers. */
    bool is_guessed;  /* As in a line of the workload. */
    hl_work_ops ops;
    HL_ARRAY(const hl_work_access *) accesses;
} hl_stage_evidence;

typedef struct hl_evidence {
    const char *name;      /* The pipeline's. */
    const hl_times *times; /* It may be a copy. This and the next are NULL where there is only a trace. */
    const hl_timed_pipeline *timed;
    /* The code with the most samples, and its map. Both are NULL if the stream has none, and the rest is then empty. */
    const hl_timed_code *code;
    const hl_code_map *map;
    const hl_schedule *schedule; /* Never NULL. It has been told the real extents. */
    const hl_workload *workload; /* Never NULL. */
    double *own, *total;         /* Shares, by the map's places: without and with what is inside. */
    int *line_places;            /* By the statement's lines: the innermost place that each is in, or opens. */
    int *line_stages;            /* By the statement's lines: an index into `stages`, or -1. */
    HL_ARRAY(hl_stage_evidence) stages;
    double *func_shares; /* By the schedule's Funcs: their own. */
    double sampled_runs; /* How many runs the samples are of. */
    int processors; /* Not the threads that took part: a pool may have more, and uses them when the machine is busy. */
    hl_machine_limits *limits;
} hl_evidence;

/* Keeps schedules and workloads from one look at a growing hl_times to the next. Empty when zeroed. */
typedef struct hl_evidence_cache {
    HL_ARRAY(struct hl_cached_evidence *) entries;
    hl_machine_limits limits;
} hl_evidence_cache;

/* `timed` is one of the pipelines of `times`, and its code is open (hl_times_summarize sees to that). The evidence
 * borrows from them, and from the cache until that is next asked about the same code. */
void hl_evidence_init(hl_evidence *evidence, hl_evidence_cache *cache, const hl_times *times,
                      const hl_timed_pipeline *timed);
void hl_evidence_fini(hl_evidence *evidence);
void hl_evidence_cache_fini(hl_evidence_cache *cache);

/* Or NULL. `func` is the schedule's index. */
const hl_stage_evidence *hl_evidence_stage(const hl_evidence *evidence, int func, int stage);
/* In one run: a loop's trips, or how often a production is entered. 0 if that is not known. */
double hl_evidence_trips(const hl_evidence *evidence, int place);
/* The lanes of one of the target's vectors, for elements of that size. */
int hl_evidence_lanes(const hl_evidence *evidence, int element_bytes);
