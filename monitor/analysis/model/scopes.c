/* What begins and ends: realizations, produce and consume scopes, and runs. */
#include "monitor/analysis/model/inner.h"
#include "monitor/analysis/model/runs.h"

/* Sizes come from the trace, so they stop here, where a million of them still add up without overflow. */
#define MOST_POINTS (UINT64_C(1) << 43)

enum { MOST_PASSED = 256 }; /* Bounds the work for one event. */

static uint64_t times(uint64_t a, uint64_t b) {
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? MOST_POINTS : HL_MIN(product, MOST_POINTS);
}

static uint64_t points_of(const int32_t *coords, uint32_t count) {
    uint64_t points = 1;
    for (uint32_t i = 1; i < count; i += 2)
        points = times(points, (uint64_t)HL_MAX(coords[i], 0));
    return points;
}

static uint64_t point_bytes(const hl_func *func) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < func->parts.count; i++)
        bytes += hl_type_bytes(func->parts.items[i]->type);
    return bytes;
}

static void set_bytes(hl_model *model, hl_func *func, hl_realization *realization, uint64_t bytes) {
    func->figures.live_bytes += bytes - realization->bytes;
    model->live_bytes += bytes - realization->bytes;
    model->peak_live_bytes = HL_MAX(model->peak_live_bytes, model->live_bytes);
    realization->bytes = bytes;
}

void hl_func_weigh(hl_model *model, hl_func *func) {
    uint64_t each = func->live.count ? point_bytes(func) : 0;
    for (size_t i = 0; i < func->live.count; i++)
        set_bytes(model, func, &func->live.items[i], times(func->live.items[i].points, each));
}

/* The reader of a 28-byte file closed this scope by a wrong guess, and takes that back. */
static bool is_reopened(const hl_event *begin) {
    return begin->flags & HL_IMPLIED && begin->flags & HL_GUESSED;
}

static void begin_realization(hl_model *model, hl_func *func, const hl_event *event, hl_open *open) {
    const hl_scope *scope = event->scope;
    hl_realization realization = {.slot = scope->slot, .serial = scope->serial, .packet = scope->packet};
    realization.points = points_of(scope->coords, scope->coord_count);
    for (size_t d = 0; d < HL_MIN(scope->coord_count / 2, HL_MAX_DIMS); d++) {
        realization.box.min[d] = scope->coords[2 * d];
        realization.box.max[d] = realization.box.min[d] + HL_MAX(scope->coords[2 * d + 1], 0);
    }
    set_bytes(model, func, &realization, times(realization.points, point_bytes(func)));
    open->is.position = func->live.count;
    HL_PUSH(func->live, realization);
    if (is_reopened(event))
        return;

    hl_figures *figures = &func->figures;
    if (!figures->realizations++)
        figures->liveness = (hl_range){scope->packet, scope->packet};
    figures->live_points += realization.points;
    figures->peak_live_points = HL_MAX(figures->peak_live_points, figures->live_points);
}

/* A reopened scope goes back to its place, which its id tells. */
static void link_produce(hl_model *model, uint32_t place, bool reopened) {
    hl_open *all = model->open.items;
    uint32_t newer = 0, older = model->newest_produce;
    for (int i = 0; reopened && older && i < MOST_PASSED && all[older].is.id > all[place].is.id; i++) {
        newer = older;
        older = all[older].is.older;
    }
    all[place].is.older = older;
    all[place].is.newer = newer;
    if (older)
        all[older].is.newer = place;
    *(newer ? &all[newer].is.older : &model->newest_produce) = place;
}

static void unlink_produce(hl_model *model, const hl_open *open) {
    if (open->is.older)
        model->open.items[open->is.older].is.newer = open->is.newer;
    if (open->is.newer)
        model->open.items[open->is.newer].is.older = open->is.older;
    else
        model->newest_produce = open->is.older;
}

static hl_ranges *ranges_of(hl_func *func, unsigned kind) {
    return kind == HL_PRODUCE ? &func->produce_ranges : &func->consume_ranges;
}

static uint64_t range_key(const hl_scope *scope) {
    return hl_mix((uint64_t)scope->kind << 32 | scope->name) + (uint32_t)scope->id;
}

static size_t begin_range(hl_model *model, hl_func *func, const hl_event *event) {
    hl_ranges *ranges = ranges_of(func, event->kind);
    size_t cut = is_reopened(event) ? hl_map_get(&model->cut_ranges, range_key(event->scope)) : 0;
    if (!cut || cut > ranges->count) {
        HL_PUSH(*ranges, (hl_range){.start = event->scope->packet});
        cut = ranges->count;
    }
    ranges->items[cut - 1].end = UINT64_MAX;
    return cut - 1;
}

bool hl_model_begin(hl_model *model, const hl_stream *stream, const hl_event *event, hl_error *error) {
    const hl_scope *scope = event->scope;
    model->runs += event->kind == HL_BEGIN_PIPELINE;
    hl_func *func = event->kind <= HL_CONSUME ? hl_model_meet(model, stream, event, HL_ANY_DIMS, error) : NULL;
    if (!func && event->kind <= HL_CONSUME)
        return false;
    if (model->options.by_run)
        hl_runs_begin(model, scope, func);
    if (!func)
        return true;
    if (!func->dims_known && (event->kind == HL_BEGIN_REALIZATION || !func->figures.realizations))
        func->dims = HL_MIN(scope->coord_count / 2, HL_MAX_DIMS);

    hl_open *open = hl_model_open(model, hl_place(scope));
    open->is = (struct hl_open_facts){.serial = scope->serial,
                                      .run = scope->run ? scope->run->serial : 0,
                                      .packet = is_reopened(event) ? 0 : scope->packet,
                                      .func = func->index + 1,
                                      .id = scope->id};
    if (event->kind == HL_BEGIN_REALIZATION) {
        begin_realization(model, func, event, open);
        return true;
    }
    if (event->kind == HL_PRODUCE) {
        func->figures.produces += !is_reopened(event);
        func->figures.producing++;
        link_produce(model, (uint32_t)hl_place(scope), is_reopened(event));
    } else {
        func->figures.consuming++;
    }
    if (model->options.ranges)
        open->is.position = begin_range(model, func, event);
    return true;
}

static void drop_points(hl_func *func, uint64_t points) {
    func->figures.live_points -= HL_MIN(func->figures.live_points, points);
}

static void close_realization(hl_model *model, hl_func *func, size_t position, bool end_was_lost) {
    hl_realization *realization = &func->live.items[position];
    if (end_was_lost)
        drop_points(func, realization->points);
    set_bytes(model, func, realization, 0);
    *realization = func->live.items[--func->live.count];
    model->open.items[HL_FIRST_SCOPE + realization->slot].is.position = position;
}

static void close_scope(hl_model *model, const hl_scope *scope, const hl_event *end) {
    if (model->options.by_run)
        hl_runs_close(model, scope, !(end->flags & HL_IMPLIED));
    hl_edges_close(model, scope, scope == end->scope);
    hl_open *open = hl_model_open(model, hl_place(scope));
    if (open->is.serial != scope->serial)
        return;
    hl_func *func = model->funcs.items[open->is.func - 1];
    if (scope->kind == HL_BEGIN_REALIZATION) {
        close_realization(model, func, open->is.position, model->after_gap && end->flags & HL_IMPLIED);
    } else if (scope->kind == HL_PRODUCE) {
        func->figures.producing--;
        unlink_produce(model, open);
    } else {
        func->figures.consuming--;
    }
    if (model->options.ranges && scope->kind != HL_BEGIN_REALIZATION) {
        ranges_of(func, scope->kind)->items[open->is.position].end = HL_MAX(model->packets, scope->packet + 1) - 1;
        if (scope != end->scope)
            hl_map_set(&model->cut_ranges, range_key(scope), open->is.position + 1);
    }
    open->is = (struct hl_open_facts){0};
}

/* `live_points` follows Halide's packets alone, so a realization that a failed run never ended stays in it. */
bool hl_model_end(hl_model *model, const hl_stream *stream, const hl_event *event, hl_error *error) {
    const hl_scope *scope = event->scope;
    for (size_t i = 0; scope && i < stream->closed.count; i++)
        close_scope(model, stream->closed.items[i], event);
    if (event->kind != HL_END_REALIZATION || !hl_is_packet(event))
        return true;
    hl_func *func = hl_model_meet(model, stream, event, HL_ANY_DIMS, error);
    if (!func)
        return false;
    drop_points(func,
                scope ? points_of(scope->coords, scope->coord_count) : points_of(event->coords, event->coord_count));
    func->figures.liveness.end = model->packets - 1;
    return true;
}
