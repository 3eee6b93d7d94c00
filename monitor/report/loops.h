/* How each Func's work is shared among the tasks of its parallel loops. */
#pragma once

#include "monitor/report/tally.h"
#include "proto/stream.h"

/* A Func's events in one task, or in the tasks of one loop. */
typedef struct hl_share {
    hl_tally *tally;
    uint64_t events, tasks, largest;
} hl_share;

typedef HL_ARRAY(hl_share) hl_shares;

/* Kept for each open scope; empty when zeroed. */
typedef struct hl_loop {
    hl_shares own;      /* If the scope is a task. */
    hl_shares launched; /* Of the parallel loop that is running directly inside the scope. */
    uint64_t tasks_ended;
} hl_loop;

void hl_loop_add_work(hl_loop *task, hl_tally *tally, uint64_t events);
/* Moves a task's work to the loop of the scope that launched it. */
void hl_loop_end_task(hl_loop *launcher, hl_loop *task, const hl_scope *task_scope);
/* Puts what was launched into the tallies. `nested` says that the launcher is itself within a task. */
void hl_loop_settle(hl_loop *launcher, bool nested);
void hl_loop_fini(hl_loop *loop);
