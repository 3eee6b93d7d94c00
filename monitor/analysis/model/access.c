/* Loads and stores, alone or in groups of spans: which Func and part they are of, and all that needs no elements. The
 * first access of a site is looked up in full, and the result is kept for those like it. */
#include "monitor/analysis/model/inner.h"
#include "monitor/analysis/model/runs.h"

/* Some lane may be outside the box, or may have wrapped. */
static HL_NOINLINE void widen_by_lanes(hl_box *box, const hl_event *access, unsigned dim) {
    int32_t min = INT32_MAX, max = INT32_MIN;
    for (unsigned lane = 0; lane < access->lanes; lane++) {
        int32_t coord = hl_event_coord(access, dim, lane);
        min = HL_MIN(min, coord);
        max = HL_MAX(max, coord);
    }
    hl_box_include(box, dim, min, (int64_t)max + 1);
}

/* The least and greatest coordinate in one dimension, as if none wrapped. */
HL_INLINE void lane_bounds(const hl_event *access, unsigned dim, int64_t *min, int64_t *max) {
    size_t lanes = access->lanes;
    if (access->strides || lanes == 1) {
        int64_t first = access->coords[dim], reach = lanes == 1 ? 0 : access->strides[dim] * (int64_t)(lanes - 1);
        *min = first + HL_MIN(reach, 0);
        *max = first + HL_MAX(reach, 0);
        return;
    }
    int32_t least = INT32_MAX, most = INT32_MIN;
    for (const int32_t *coord = access->coords + dim * lanes; lanes; lanes--, coord++) {
        least = HL_MIN(least, *coord);
        most = HL_MAX(most, *coord);
    }
    *min = least;
    *max = most;
}

HL_INLINE void take_bounds(hl_box *box, const hl_event *access) {
    for (unsigned d = 0; d < access->dims; d++) {
        int64_t min, max;
        lane_bounds(access, d, &min, &max);
        if (HL_UNLIKELY(min < box->min[d] || max >= box->max[d]))
            widen_by_lanes(box, access, d);
    }
}

/* False if it is a gather, or wraps. */
static bool take_stepped_bounds(hl_box *box, const hl_span *span, uint32_t rounds) {
    for (unsigned d = 0; span->steps && d < span->first.dims; d++) {
        int64_t min, max, reach = span->steps[d] * (int64_t)(rounds - 1);
        lane_bounds(&span->first, d, &min, &max);
        min += HL_MIN(reach, 0);
        max += HL_MAX(reach, 0);
        if (min < INT32_MIN || max > INT32_MAX)
            return false;
        hl_box_include(box, d, min, max + 1);
    }
    return span->steps;
}

static void take_span_bounds(hl_model *model, hl_box *box, const hl_span_group *group, uint32_t span) {
    if (take_stepped_bounds(box, &group->spans[span], group->rounds))
        return;
    int32_t *room = HL_RESERVE(model->coords, hl_access_coord_count(&group->spans[span].first) + 1);
    for (uint32_t round = 0; round < group->rounds; round++) {
        hl_event access;
        hl_span_access(group, span, round, &access, room);
        take_bounds(box, &access);
    }
}

/* Returns the thread to keep with the element. */
static uint16_t take_thread(hl_func *func, const hl_event *event) {
    uint32_t thread = event->thread;
    if (event->scope && event->scope->task) {
        thread = thread ? thread : event->scope->task->thread;
        if (HL_UNLIKELY(thread / 64 >= func->threads.count)) {
            HL_RESERVE(func->threads, thread / 64 + 1);
            func->threads.count = thread / 64 + 1;
        }
        func->threads.items[thread / 64] |= UINT64_C(1) << thread % 64;
    }
    return thread <= UINT16_MAX ? (uint16_t)thread : 0;
}

/* The event's kind, flags, type, lanes and dimensions. */
HL_INLINE uint64_t form_of(const hl_event *event) {
    _Static_assert(offsetof(hl_event, name) == sizeof(uint64_t), "an event starts with its form");
    uint64_t form;
    memcpy(&form, event, sizeof form);
    return form;
}

HL_INLINE bool is_alike(const hl_access_cache *cache, const hl_event *event) {
    return cache->form == form_of(event) && cache->name == event->name && cache->value_index == event->value_index;
}

static HL_NOINLINE bool fill_cache(hl_model *model, hl_access_cache *cache, const hl_stream *stream,
                                   const hl_event *event, hl_error *error) {
    /* As a rule only the scope is new. */
    hl_func *func = is_alike(cache, event) ? cache->target.func : NULL;
    const hl_scope *pipeline = event->scope ? event->scope->run : NULL;
    if (!func || func != model->by_name.items[event->name] || (pipeline && pipeline->name != func->pipeline_id)) {
        func = hl_model_meet(model, stream, event, event->dims, error);
        hl_part *part = func ? hl_func_meet_part(model, func, event->value_index, event->type, error) : NULL;
        if (!part)
            return false;
        *cache = (hl_access_cache){.form = form_of(event),
                                   .name = event->name,
                                   .value_index = event->value_index,
                                   .target = {func, part, &part->tiles, .store = event->kind == HL_STORE}};
    }
    cache->scope = event->scope;
    cache->thread = event->thread;
    if (model->keeps & HL_KEEP_TOTALS) {
        cache->target.thread = take_thread(func, event);
        if (!func->figures.loads && event->kind == HL_LOAD)
            func->figures.first_load = model->packets - 1;
    }
    if (model->keeps & HL_KEEP_EDGES)
        hl_edges_prepare(model, cache, event);
    if (model->keeps & HL_KEEP_RUNS)
        hl_runs_aim(model, &cache->target, event);
    cache->generation = model->generation;
    return true;
}

/* Counts the access as the model's latest packet, and `times` in all. NULL on a failure. */
HL_INLINE const hl_access_cache *count_access(hl_model *model, const hl_stream *stream, const hl_event *event,
                                              uint64_t times, hl_error *error) {
    hl_access_cache *cache =
        &model->access_caches[(event->name * 2 + event->kind + (uint32_t)event->value_index * 38) % HL_ACCESS_CACHES];
    bool hit = cache->generation == model->generation && is_alike(cache, event) && cache->scope == event->scope &&
               cache->thread == event->thread;
    if (HL_UNLIKELY(!hit) && !fill_cache(model, cache, stream, event, error))
        return NULL;
    if (!(model->keeps & HL_KEEP_TOTALS))
        return cache;
    hl_func *func = cache->target.func;
    func->changed = model->clock;
    if (event->kind == HL_STORE) {
        func->figures.stores += times * event->lanes;
        func->figures.last_store = model->packets - 1;
        if (model->keeps & HL_KEEP_EDGES)
            hl_edges_store(model, cache, event);
    } else {
        func->figures.loads += times * event->lanes;
        func->figures.last_load = model->packets - 1;
        if (model->keeps & HL_KEEP_EDGES)
            hl_edges_load(model, cache, event);
    }
    return cache;
}

/* A model by run has no use for the range of values, but counts NaN and infinity. */
HL_INLINE bool reads_values(const hl_model *model, const hl_target *target) {
    return target->run ? target->store && hl_type_is_float(target->part->type) : model->keeps & HL_KEEP_ELEMENTS;
}

static bool take_access(hl_model *model, const hl_stream *stream, const hl_event *access, hl_error *error) {
    const hl_access_cache *cache = count_access(model, stream, access, 1, error);
    if (!cache)
        return false;
    take_bounds(&cache->target.func->figures.touched, access);
    if (reads_values(model, &cache->target))
        hl_target_take_values(&cache->target, access->value, access->lanes);
    if (model->keeps & HL_KEEP_ELEMENTS)
        hl_rows_take_access(model, &cache->target, access);
    return true;
}

/* From the second round on, all do the same to the edges, so the last stands for those between. Only where loads are
 * guesses, which are counted as votes, is each round taken. */
static bool count_group(hl_model *model, const hl_stream *stream, const hl_span_group *group, hl_target *targets,
                        hl_error *error) {
    uint64_t start = stream->packets - (uint64_t)group->rounds * group->span_count;
    bool guessing = false;
    for (uint32_t done = 0, round; done < group->rounds; done = round + 1) {
        round = done < 2 || guessing ? done : group->rounds - 1;
        for (uint32_t s = 0; s < group->span_count; s++) {
            model->packets = start + (uint64_t)round * group->span_count + s + 1;
            const hl_access_cache *cache = count_access(model, stream, &group->spans[s].first, round + 1 - done, error);
            if (!cache)
                return false;
            targets[s] = cache->target;
            guessing |= model->keeps & HL_KEEP_EDGES && !cache->target.store && !cache->pending;
        }
    }
    return true;
}

static HL_NOINLINE bool take_group(hl_model *model, const hl_stream *stream, const hl_span_group *group,
                                   hl_error *error) {
    hl_target *targets = HL_RESERVE(model->targets, group->span_count);
    if (!count_group(model, stream, group, targets, error))
        return false;
    for (uint32_t s = 0; s < group->span_count; s++) {
        const hl_event *first = &group->spans[s].first;
        take_span_bounds(model, &targets[s].func->figures.touched, group, s);
        if (reads_values(model, &targets[s]))
            hl_target_take_values(&targets[s], first->value, (size_t)first->lanes * group->rounds);
    }
    if (model->keeps & HL_KEEP_ELEMENTS)
        hl_rows_take_group(model, targets, group);
    return true;
}

bool hl_model_apply(hl_model *model, const hl_stream *stream, const hl_event *event, hl_error *error) {
    model->clock++;
    model->packets = stream->packets;
    if (!hl_is_access(event->kind) && event->kind != HL_SPAN_GROUP)
        return hl_model_take_other(model, stream, event, error);
    bool ok = event->kind == HL_SPAN_GROUP ? take_group(model, stream, event->group, error)
                                           : take_access(model, stream, event, error);
    if (HL_UNLIKELY(model->bytes > model->next_relief))
        hl_model_relieve(model);
    return ok;
}
