/* A rough count of the cycles that a statement's work takes. It only apportions time that was measured: among a stage's
 * accesses, and among loops that have too few samples. */
#pragma once

#include "monitor/analysis/advice/evidence.h"

enum { HL_CACHE_LINE = 64 };

/* Over all of an access's executions in a run. */
typedef struct hl_access_cost {
    double least;     /* If its lanes were neighbours, and in the nearest cache. */
    double gathering; /* More, for taking its lanes one by one. */
    double striding;  /* More, for cache lines that it leaves with little of them used. */
    /* Where it strides: the bytes of each jump, and which of its loops makes them, or -1 for its lanes. */
    double jump;
    int jumping_loop;
} hl_access_cost;

hl_access_cost hl_cost_of_access(const hl_evidence *evidence, const hl_work_access *access);
double hl_cost_of_ops(const hl_work_ops *ops);
/* Of its operations and all its accesses. */
double hl_cost_of_stage(const hl_evidence *evidence, const hl_stage_evidence *stage);

static inline double hl_whole_cost(hl_access_cost cost) {
    return cost.least + cost.gathering + cost.striding;
}

static inline const hl_work_buffer *hl_buffer_of(const hl_evidence *evidence, const hl_work_access *access) {
    return &evidence->workload->buffers.items[access->buffer];
}

/* A loop's trips each time that it is entered. */
static inline double hl_mean_trips(const hl_evidence *evidence, int line) {
    const hl_work_line *loop = &evidence->workload->lines.items[line];
    return loop->executions > 0 ? loop->trips / loop->executions : 0;
}
