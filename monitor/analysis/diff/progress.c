#include "monitor/analysis/diff/progress.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_MILESTONES = 2048 };

typedef struct hl_func_progress {
    hl_milestones milestones; /* Each has the lanes stored since the one before. The last is still growing. */
    double step;              /* The least of those. */
} func_progress;

/* Joins each two. The first, which has only where the stores begin, stays. */
static void thin_out(func_progress *func) {
    hl_milestone *items = func->milestones.items;
    size_t kept = 1;
    double lanes = 0;
    for (size_t i = 1; i < func->milestones.count; i += 2) {
        bool has_next = i + 1 < func->milestones.count;
        items[kept] = has_next ? (hl_milestone){items[i + 1].at, items[i].done + items[i + 1].done} : items[i];
        lanes += items[kept++].done;
    }
    func->milestones.count = kept;
    func->step = lanes / (double)kept;
}

static void add_stores(hl_store_log *log, const hl_func *stored, uint64_t before, uint64_t after, double lanes) {
    if (!stored)
        return;
    log->count = HL_MAX(log->count, (size_t)stored->index + 1);
    HL_RESERVE(*log, log->count);
    func_progress *func = &log->items[stored->index];
    if (!func->milestones.count)
        HL_PUSH(func->milestones, (hl_milestone){before, 0});
    if (func->milestones.count > MOST_MILESTONES)
        thin_out(func);
    hl_milestone *last = &func->milestones.items[func->milestones.count - 1];
    if (func->milestones.count > 1 && (last->done < func->step || last->at == after)) {
        *last = (hl_milestone){after, last->done + lanes};
        return;
    }
    /* Nothing was stored in between. */
    if (before > last->at && lanes >= func->step)
        HL_PUSH(func->milestones, (hl_milestone){before, 0});
    HL_PUSH(func->milestones, (hl_milestone){after, lanes});
}

void hl_store_log_put(hl_store_log *log, const hl_model *model, const hl_stream *stream, const hl_event *event) {
    if (event->kind == HL_STORE)
        add_stores(log, hl_model_func(model, event), stream->packets - 1, stream->packets, event->lanes);
    for (uint32_t i = 0; event->kind == HL_SPAN_GROUP && i < event->group->span_count; i++) {
        const hl_event *first = &event->group->spans[i].first;
        if (first->kind == HL_STORE)
            add_stores(log, hl_model_func(model, first), stream->packets - event->count + i, stream->packets,
                       (double)first->lanes * event->group->rounds);
    }
}

hl_milestones hl_store_log_finish(hl_store_log *log, const hl_report *report) {
    hl_milestones all = {0};
    for (size_t i = 0; i < report->rows.count; i++) {
        const hl_row *row = &report->rows.items[i];
        if (row->role != HL_ROLE_OUTPUT || row->func >= log->count)
            continue;
        const hl_milestones *own = &log->items[row->func].milestones;
        for (size_t m = 0; m < own->count; m++)
            HL_PUSH(all, own->items[m]);
    }
    for (size_t i = 0; i < log->count; i++)
        free(log->items[i].milestones.items);
    free(log->items);
    *log = (hl_store_log){0};
    hl_milestones_sum(&all);
    return all;
}

static int earliest_first(const void *a, const void *b) {
    const hl_milestone *first = a, *second = b;
    return (first->at > second->at) - (first->at < second->at);
}

void hl_milestones_sum(hl_milestones *milestones) {
    hl_milestone *items = milestones->items;
    if (!milestones->count)
        return;
    qsort(items, milestones->count, sizeof *items, earliest_first);
    for (size_t i = 1; i < milestones->count; i++)
        items[i].done += items[i - 1].done;
    double whole = items[milestones->count - 1].done;
    for (size_t i = 0; whole > 0 && i < milestones->count; i++)
        items[i].done /= whole;
}

uint64_t hl_milestones_reach(const hl_milestones *milestones, double done) {
    const hl_milestone *next = milestones->items, *last = next + milestones->count - 1;
    while (next < last && next->done < done)
        next++;
    if (next == milestones->items || done >= next->done)
        return next->at;
    double part = (done - next[-1].done) / (next->done - next[-1].done);
    return next[-1].at + (uint64_t)llround(part * (double)(next->at - next[-1].at));
}

double hl_milestones_done(const hl_milestones *milestones, uint64_t at) {
    const hl_milestone *next = milestones->items, *last = next + milestones->count - 1;
    while (next < last && next->at <= at)
        next++;
    if (next == milestones->items || at >= next->at)
        return next->done;
    return next[-1].done + (next->done - next[-1].done) * (double)(at - next[-1].at) / (double)(next->at - next[-1].at);
}
