/* How each Func's work is shared among the tasks of its parallel loops, and those among threads.
 *
 * Idle time is worked out, not measured: a task lasts as long as it has events, and goes to the first free thread.
 * The threads are the most that any one loop has had so far. Loops that nest count as never idle. A loop that the
 * trace has only part of is left out of `imbalance` and `idle_share`. */
#pragma once

#include "monitor/analysis/report/tally.h"
#include "proto/trace/stream.h"

/* A Func's events in one task, or in the tasks of one loop. */
typedef struct hl_share {
    hl_tally *tally;
    uint64_t events, tasks, largest;
} hl_share;

typedef HL_ARRAY(hl_share) hl_shares;

typedef struct hl_task_size {
    uint64_t order; /* In which tasks are handed out. */
    uint64_t events;
} hl_task_size;

/* Kept for each open scope; empty when zeroed. */
typedef struct hl_loop_tally {
    /* If the scope is a task. */
    hl_shares own;
    bool has_launched;

    /* Of the parallel loop that is running directly inside the scope. */
    hl_shares launched;
    HL_ARRAY(hl_task_size) tasks;
    hl_map threads;
    bool partial; /* The trace lacks some of its work, so it says nothing of balance. */
    bool counted; /* It has as many tasks as its extent says, which the tasks of async() need not. */
    bool nests;   /* Its tasks have parallel loops of their own. */
} hl_loop_tally;

void hl_loop_add_work(hl_loop_tally *task, hl_tally *tally, uint64_t events);
/* Moves a task's work to the loop of the scope that launched it. A task that is not `whole` is left out. Returns
 * whether that was the loop's last. */
bool hl_loop_end_task(hl_loop_tally *launcher, hl_loop_tally *task, const hl_scope *task_scope, bool whole);
/* Puts what was launched into the tallies. `nested` says that the launcher is itself within a task. `pool_threads` is
 * the most threads that any one loop has had, which this keeps up to date. */
void hl_loop_settle(hl_loop_tally *launcher, bool nested, size_t *pool_threads);
void hl_loop_fini(hl_loop_tally *loop);
