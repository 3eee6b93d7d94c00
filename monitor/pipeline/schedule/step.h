/* A step is a directive with its Func looked up and the kind of each argument known. Applying a fix and printing it
 * both go through steps, so they agree on every name. */
#pragma once

#include "monitor/pipeline/schedule/internal.h"

typedef struct hl_sched_arg {
    char kind; /* As in hl_fix_lines. */
    char *text;
    int64_t number; /* Its value, a Func's index, or an enum hl_tail or hl_memory. */
} hl_sched_arg;

typedef struct hl_sched_step {
    int func, stage;
    const char *method;
    bool is_on_loops;
    bool has_default_tail; /* It splits, and leaves the tail to Halide. */
    char *result;
    int count;
    hl_sched_arg args[HL_SCHED_MAX_LOOPS];
} hl_sched_step;

enum { HL_SCHED_MAX_PARTS = 3 };

/* step.c. The texts are kept by the schedule. */
bool hl_sched_resolve(hl_schedule *schedule, const hl_directive *directive, hl_sched_step *step, hl_error *error);
/* Spells out tile, and the split in vectorize, unroll or parallel. Returns the number of parts. */
int hl_sched_expand(hl_schedule *schedule, const hl_sched_step *step, hl_sched_step parts[HL_SCHED_MAX_PARTS]);
/* Carries out a step that is spelled out, with the checks that Halide makes at once. It derives nothing but calls, and
 * those only for rfactor and in. `directive` marks the splits that it makes. */
bool hl_sched_run(hl_schedule *schedule, const hl_sched_step *step, int directive, hl_error *error);

/* loop_steps.c, func_steps.c and rfactor.c */
bool hl_sched_run_on_loops(hl_schedule *schedule, const hl_sched_step *step, int directive, hl_error *error);
bool hl_sched_run_on_func(hl_schedule *schedule, const hl_sched_step *step, hl_error *error);
bool hl_sched_rfactor(hl_schedule *schedule, const hl_sched_step *step, hl_error *error);

/* tails.c */
typedef enum hl_sched_fit { HL_SPLIT_FITS, HL_SPLIT_MAY_FIT, HL_SPLIT_OVERRUNS } hl_sched_fit;

/* Whether a split's tail keeps within the buffers and bounds. */
hl_sched_fit hl_sched_fit_of(const hl_schedule *schedule, int func, int stage, const hl_sched_split *split);
/* Whether the pipeline could fail if the Func's bounds were wider in that dimension; or in any, for -1. */
bool hl_sched_cannot_grow(const hl_schedule *schedule, int func, int dim);

/* check.c: the checks of lowering and of the run. What `before` seems to fail too is passed, since that ran. */
bool hl_sched_check(const hl_schedule *before, const hl_schedule *after, hl_error *error);
