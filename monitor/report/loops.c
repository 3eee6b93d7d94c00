#include "monitor/report/loops.h"

#include <stdlib.h>

static hl_share *share_of(hl_shares *shares, hl_tally *tally) {
    for (size_t i = shares->count; i-- > 0;)
        if (shares->items[i].tally == tally)
            return &shares->items[i];
    HL_PUSH(*shares, (hl_share){.tally = tally});
    return &shares->items[shares->count - 1];
}

void hl_loop_add_work(hl_loop *task, hl_tally *tally, uint64_t events) {
    share_of(&task->own, tally)->events += events;
}

void hl_loop_end_task(hl_loop *launcher, hl_loop *task, const hl_scope *task_scope) {
    for (size_t i = 0; i < task->own.count; i++) {
        hl_share done = task->own.items[i];
        hl_share *all = share_of(&launcher->launched, done.tally);
        all->events += done.events;
        all->tasks++;
        all->largest = HL_MAX(all->largest, done.events);
    }
    task->own.count = 0;
    launcher->tasks_ended++;
    /* No scope parts the loops of two stages, but a task carries its loop's extent. */
    if (task_scope->coord_count == 2 && (int64_t)launcher->tasks_ended >= task_scope->coords[1])
        hl_loop_settle(launcher, task_scope->outer && task_scope->outer->task);
}

void hl_loop_settle(hl_loop *launcher, bool nested) {
    for (size_t i = 0; i < launcher->launched.count; i++) {
        hl_share share = launcher->launched.items[i];
        share.tally->tasks += share.tasks;
        share.tally->balanced_events += (double)share.events;
        share.tally->padded_events += (double)share.largest * (double)share.tasks;
        if (launcher->tasks_ended == 1 && !nested)
            share.tally->serial_events += share.events;
    }
    launcher->launched.count = 0;
    launcher->tasks_ended = 0;
}

void hl_loop_fini(hl_loop *loop) {
    free(loop->own.items);
    free(loop->launched.items);
}
