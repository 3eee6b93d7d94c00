/* With the option `by_run`: the elements of the runs that are under way. Each run has its own, which go when it ends,
 * leaving their figures in the Funcs. Loads and stores outside any run count as one run. */
#pragma once

#include "monitor/analysis/model/rows.h"

/* An open produce scope. */
typedef struct hl_production {
    uint64_t serial;
    uint32_t stamp;   /* What it leaves in the elements that it stores. */
    hl_map overtaken; /* Those of them that another thread's production has stamped since. */
} hl_production;

typedef struct hl_run_part {
    hl_tiles tiles;
    struct hl_sampled_part *sampled;
} hl_run_part;

/* One Func in one run. */
typedef struct hl_run_func {
    hl_func *func;
    HL_ARRAY(hl_run_part *) parts; /* By the part's index; NULL for one that the run has not touched. */
    bool stored;

    /* The rest is the model's own. */
    uint64_t budget; /* While the model holds more bytes than this, it gets no new tiles. */
    HL_ARRAY(hl_production) productions;
    uint32_t stamps_used;
    /* Time is the count of the Func's own accesses. Summed from the start, `changes` gives the bytes in use at the end
     * of each period of 2^shift of them. */
    uint64_t now;
    unsigned shift;
    HL_ARRAY(int64_t) changes;
    uint16_t spans; /* For rows.c. */
} hl_run_func;

typedef HL_ARRAY(hl_run_func *) hl_run_funcs;

/* The Funcs that a run has accessed so far, in the order of their first accesses. Ask before the run's end is applied.
 */
hl_run_funcs hl_model_run_funcs(const hl_model *model, const hl_scope *run);
/* After the last event: ends the runs that are still open, which completes each Func's `in_runs`. */
void hl_model_end_runs(hl_model *model);
/* The share of the elements whose reuse was followed, at its lowest. Ask after hl_model_end_runs. */
double hl_model_sample_rate(const hl_model *model);

/* ---- For the files of this folder ---- */

void hl_runs_init(hl_model *model);
void hl_runs_fini(hl_model *model);
/* Fills in the target's `run`, `tiles`, `sampled` and `stamp`. */
void hl_runs_aim(hl_model *model, hl_target *target, const hl_event *access);
void hl_runs_begin(hl_model *model, const hl_scope *scope, hl_func *func);
/* It is not `finished` if its run failed. */
void hl_runs_close(hl_model *model, const hl_scope *scope, bool finished);

void hl_run_func_add_periods(hl_run_func *run);

/* Returns the time of the last of so many accesses. */
static inline uint64_t hl_run_func_advance(hl_run_func *run, uint64_t accesses) {
    if (HL_UNLIKELY((run->now += accesses) >> run->shift >= run->changes.count))
        hl_run_func_add_periods(run);
    return run->now;
}

/* Whether the production `stamp` has not yet stored an element that now bears the stamp `other`. */
bool hl_run_func_take_over(hl_run_func *run, uint32_t stamp, uint32_t other, const hl_tile *tile, uint32_t offset);
