/* A rough model of what a schedule costs, for comparing one choice of levels with another. It counts each Func's
 * operations and its trips to memory, and prices them at what that Func was measured to take. */
#pragma once

#include "monitor/analysis/advice/evidence.h"
#include "monitor/text/text.h"

enum { HL_MOST_SITES = 64 }; /* Of the loops around a Func, those that are looked at. */

typedef struct hl_cost_model {
    const hl_evidence *evidence;
    double run_time; /* Nanoseconds of processor time in a run: measured, or else guessed from the statement. */
    /* By the schedule's Funcs. Shares are the evidence's, but that an extern stage has the pipelines that it calls. */
    double *shares, *traffic, *prices;
} hl_cost_model;

void hl_cost_model_init(hl_cost_model *model, const hl_evidence *evidence);
void hl_cost_model_fini(hl_cost_model *model);
/* The time under a schedule that fixes have made of the evidence's, as a share of today's. */
double hl_cost_of(const hl_cost_model *model, const hl_schedule *schedule);
/* The same for arithmetic and loads alone, as if every buffer stayed in the cache. */
double hl_work_of(const hl_cost_model *model, const hl_schedule *schedule);

/* As in the model. */
double hl_run_time(const hl_evidence *evidence);
/* What the Func's warm runs spend in the kernel: a large buffer is mapped anew each time, so that its pages fault. */
double hl_page_fault_share(const hl_evidence *evidence, const hl_sched_func *func);
/* How often each needed value is computed; 0 if that is not known. */
double hl_times_computed(const hl_sched_func *func);
/* That, for people: "2.5" or "4,779". */
hl_short_text hl_times_text(double times);
/* The bytes that are computed at a time; 0 if that is not known. */
double hl_footprint_bytes(const hl_sched_func *func);
/* The Func at the root in whose loops this one is computed, which may be itself; -1 if there are several. */
int hl_root_of(const hl_schedule *schedule, int func);
/* The costliest place of a Func's stages, or else its production, or -1. */
int hl_place_of_func(const hl_evidence *evidence, int func);
/* Whether the Func is at the root, as an output always is. */
static inline bool hl_is_root(const hl_sched_func *func) {
    return func->is_output || func->compute.kind == HL_LEVEL_ROOT;
}
