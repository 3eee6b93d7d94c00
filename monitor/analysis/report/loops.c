#include "monitor/analysis/report/loops.h"

#include <stdlib.h>

enum { MOST_THREADS = 256 }; /* Halide's thread pool has no more. */

static hl_share *share_of(hl_shares *shares, hl_tally *tally) {
    for (size_t i = shares->count; i-- > 0;)
        if (shares->items[i].tally == tally)
            return &shares->items[i];
    HL_PUSH(*shares, (hl_share){.tally = tally});
    return &shares->items[shares->count - 1];
}

void hl_loop_add_work(hl_loop_tally *task, hl_tally *tally, uint64_t events) {
    share_of(&task->own, tally)->events += events;
}

bool hl_loop_end_task(hl_loop_tally *launcher, hl_loop_tally *task, const hl_scope *task_scope, bool whole) {
    hl_task_size size = {.order =
                             task_scope->count ? (uint32_t)(task_scope->count - 1) ^ 1U << 31 : task_scope->serial};
    for (size_t i = 0; whole && i < task->own.count; i++) {
        hl_share done = task->own.items[i];
        hl_share *all = share_of(&launcher->launched, done.tally);
        all->events += done.events;
        all->tasks++;
        all->largest = HL_MAX(all->largest, done.events);
        size.events += done.events;
    }
    task->own.count = 0;
    HL_PUSH(launcher->tasks, size);
    hl_map_set(&launcher->threads, task_scope->thread, 1);
    launcher->has_launched = true;
    launcher->partial |= !whole;
    launcher->nests |= task->has_launched;
    /* No scope parts the loops of two stages, but a task carries its loop's extent. */
    launcher->counted = task_scope->coord_count == 2 && (int64_t)launcher->tasks.count == task_scope->coords[1];
    return task_scope->coord_count == 2 && (int64_t)launcher->tasks.count >= task_scope->coords[1];
}

static int in_handout_order(const void *a, const void *b) {
    const hl_task_size *first = a, *second = b;
    return (first->order > second->order) - (first->order < second->order);
}

/* The loop's length, in events, over what it would be if no thread were ever idle. Each task goes to the first thread
 * that is free. Which thread really took it says little, since tracing slows each by chance. */
static double stretch_of(hl_loop_tally *loop, size_t threads) {
    uint64_t busy[MOST_THREADS] = {0}, length = 0, events = 0;
    qsort(loop->tasks.items, loop->tasks.count, sizeof *loop->tasks.items, in_handout_order);
    for (size_t i = 0; i < loop->tasks.count; i++) {
        size_t first_free = 0;
        for (size_t thread = 1; thread < threads; thread++)
            first_free = busy[thread] < busy[first_free] ? thread : first_free;
        busy[first_free] += loop->tasks.items[i].events;
        events += loop->tasks.items[i].events;
        length = HL_MAX(length, busy[first_free]);
    }
    return (double)length * (double)threads / (double)events;
}

static void add_balance(hl_share share, hl_idle_loop loop) {
    hl_tally *tally = share.tally;
    double events = (double)share.events, as_if_largest = (double)share.largest * (double)share.tasks;
    tally->balanced_events += events;
    tally->uneven_events += as_if_largest - events;
    tally->padded_events += HL_MAX(as_if_largest, events + loop.idle_events);
    tally->idle_events += loop.idle_events;
    if (loop.idle_events > tally->idlest_loop.idle_events)
        tally->idlest_loop = loop;
}

void hl_loop_settle(hl_loop_tally *launcher, bool nested, size_t *pool_threads) {
    size_t tasks = launcher->tasks.count;
    size_t threads = *pool_threads = HL_MIN(HL_MAX(*pool_threads, launcher->threads.count), MOST_THREADS);
    /* Where loops nest, a thread that one leaves idle works for another. */
    bool may_idle = launcher->launched.count && launcher->counted && tasks > 1 && !nested && !launcher->nests;
    double stretch = may_idle ? stretch_of(launcher, threads) : 1;
    for (size_t i = 0; i < launcher->launched.count; i++) {
        hl_share share = launcher->launched.items[i];
        share.tally->tasks += share.tasks;
        if (launcher->partial)
            continue;
        add_balance(share, (hl_idle_loop){tasks, threads, (double)share.events * (stretch - 1)});
        if (tasks == 1 && !nested) {
            share.tally->serial_events += share.events;
            share.tally->lone_task_events += share.events;
        }
    }
    launcher->launched.count = launcher->tasks.count = 0;
    launcher->partial = launcher->nests = false;
    hl_map_fini(&launcher->threads);
}

void hl_loop_fini(hl_loop_tally *loop) {
    free(loop->own.items);
    free(loop->launched.items);
    free(loop->tasks.items);
    hl_map_fini(&loop->threads);
}
