/* How much of its outputs a recording has stored at each packet. It costs a bounded memory for each Func. */
#pragma once

#include "monitor/analysis/report/report.h"

typedef struct hl_milestone {
    uint64_t at; /* A position in packets, or a time. */
    double done;
} hl_milestone;

/* Both members rise, and `done` from 0, just before the first output, to 1. Between milestones it goes evenly. */
typedef HL_ARRAY(hl_milestone) hl_milestones;

/* Makes them so, from ones in any order whose `done` is what was done since the one before. */
void hl_milestones_sum(hl_milestones *milestones);
/* These two need at least one milestone. */
uint64_t hl_milestones_reach(const hl_milestones *milestones, double done);
double hl_milestones_done(const hl_milestones *milestones, uint64_t at);

/* Which Funcs are outputs is known only at the end, so it follows all. Empty when zeroed. */
typedef HL_ARRAY(struct hl_func_progress) hl_store_log;

/* Takes each event just after the model has. */
void hl_store_log_put(hl_store_log *log, const hl_model *model, const hl_stream *stream, const hl_event *event);
/* Frees the log. The result is empty if no output was stored, and the caller frees its `items`. */
hl_milestones hl_store_log_finish(hl_store_log *log, const hl_report *report);
