/* The hot path: loads and stores. The first access of a kind is looked up in full, and the result is cached. Later ones
 * like it go straight to a function that is made for their kind, size and dimensions. */
#include "monitor/analysis/model/runs.h"
#include "proto/trace/span.h"
#include "proto/trace/value.h"

enum { MOST_SORTED_LANES = 64 };

HL_INLINE uint64_t value_key(const hl_part *part, uint64_t bits, size_t size) {
    return bits ^ part->flip ^ (part->negate & -(bits >> (8 * size - 1)));
}

/* NaN and infinity sort outside every finite range, so they too come here. */
HL_NOINLINE static void widen_values(hl_func *func, hl_part *part, const hl_event *event) {
    for (unsigned lane = 0; lane < event->lanes; lane++) {
        uint64_t bits = hl_event_bits(event, lane), key = value_key(part, bits, hl_type_bytes(part->type));
        if (key >= part->low && key <= part->high)
            continue;
        if (hl_value_is_nan(part->type, bits)) {
            func->figures.nan_stores += event->kind == HL_STORE;
        } else if (hl_value_is_inf(part->type, bits)) {
            func->figures.inf_stores += event->kind == HL_STORE;
        } else {
            part->low = HL_MIN(part->low, key);
            part->high = HL_MAX(part->high, key);
        }
    }
}

HL_INLINE void check_values(const accessor *who, const hl_event *event, size_t size, size_t lanes) {
    const hl_part *part = who->part;
    const uint8_t *values = event->value;
    unsigned outside = 0;
    for (size_t lane = 0; lane < lanes; lane++) {
        uint64_t bits = hl_value_read(values + lane * size, size);
        if (size == sizeof bits) {
            uint64_t key = value_key(part, bits, size);
            outside |= (key < part->low) | (key > part->high);
        } else { /* The same in 32 bits, which vectorises. */
            uint32_t negative = -((uint32_t)bits >> (8 * size - 1));
            uint32_t key = (uint32_t)bits ^ (uint32_t)part->flip ^ ((uint32_t)part->negate & negative);
            outside |= (key < (uint32_t)part->low) | (key > (uint32_t)part->high);
        }
    }
    if (HL_UNLIKELY(outside))
        widen_values(who->func, who->part, event);
}

HL_NOINLINE static void widen_by_lanes(hl_box *box, const hl_event *event, unsigned dim) {
    int32_t min = INT32_MAX, max = INT32_MIN;
    for (unsigned lane = 0; lane < event->lanes; lane++) {
        int32_t coord = hl_event_coord(event, dim, lane);
        min = HL_MIN(min, coord);
        max = HL_MAX(max, coord);
    }
    hl_box_include(box, dim, min, (int64_t)max + 1);
}

HL_INLINE void take_bounds(hl_func *func, const hl_event *event) {
    hl_box *box = &func->figures.touched;
    size_t lanes = event->lanes;
    for (unsigned d = 0; d < event->dims; d++) {
        int64_t min = box->min[d], max = box->max[d];
        bool outside = max == min;
        if (event->strides || lanes == 1) {
            int64_t first = event->coords[d],
                    last = first + (event->strides ? event->strides[d] * (int64_t)(lanes - 1) : 0);
            outside |= HL_MIN(first, last) < min || HL_MAX(first, last) >= max;
        } else {
            const int32_t *coords = event->coords + d * lanes, low = (int32_t)min, high = (int32_t)(max - 1);
            int beyond = 0;
            for (size_t lane = 0; lane < lanes; lane++)
                beyond |= (coords[lane] < low) | (coords[lane] > high);
            outside |= beyond;
        }
        if (HL_UNLIKELY(outside))
            widen_by_lanes(box, event, d);
    }
}

/* Returns the thread to keep with the element. */
HL_INLINE uint16_t take_thread(hl_func *func, const hl_event *event) {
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

/* All that needs no elements. */
HL_INLINE accessor tally(hl_model *model, hl_access_cache *access_cache, const hl_event *event, bool store,
                         uint16_t lanes) {
    hl_func *func = access_cache->func;
    uint64_t packet = model->packets - 1;
    if (store) {
        func->figures.stores += lanes;
        func->figures.last_store = packet;
        hl_edges_store(model, access_cache, event);
    } else {
        func->figures.loads += lanes;
        func->figures.last_load = packet;
        hl_edges_load(model, access_cache, event);
    }
    func->changed = model->clock;
    return (accessor){model, access_cache, func, access_cache->part, packet, access_cache->element_thread, store};
}

HL_INLINE bool keep_to_budget(hl_model *model) {
    if (HL_UNLIKELY(model->bytes > model->next_relief))
        hl_model_relieve(model);
    return true;
}

/* `count` elements from `coords`, `step` apart along dimension 0. */
static void take_lanes(const accessor *who, int32_t *coords, unsigned dims, const uint8_t *values, size_t size,
                       size_t count, size_t step) {
    for (size_t taken; count; count -= taken, values += taken * size) {
        if (step == 1)
            taken = take_run(who, coords, dims, values, size, count, 1);
        else
            taken = take_run(who, coords, dims, values, size, count, step);
        coords[0] = (int32_t)((uint32_t)coords[0] + taken * step);
    }
}

static bool never_falls(const int32_t *xs, size_t lanes) {
    int falls = 0;
    for (size_t lane = 1; lane < lanes; lane++)
        falls |= xs[lane] < xs[lane - 1];
    return !falls;
}

/* A row such as x / 2 or clamp(x), in passes. Each takes one evenly spaced run, and leaves the lanes that repeat an
 * element or break the run; so each element still gets its lanes in order. */
static void take_rising_row(const accessor *who, int32_t *coords, const hl_event *event, size_t size) {
    const int32_t *xs = event->coords;
    uint8_t left[MOST_SORTED_LANES], values[MOST_SORTED_LANES * sizeof(uint64_t)];
    for (size_t lane = 0; lane < event->lanes; lane++)
        left[lane] = (uint8_t)lane;
    for (size_t count = event->lanes, kept; count; count = kept) {
        int64_t latest = coords[0] = xs[left[0]], step = 0;
        size_t taken = kept = 0;
        for (size_t i = 0; i < count; i++) {
            int64_t rise = xs[left[i]] - latest;
            if (taken && (!rise || (step && rise != step))) {
                left[kept++] = left[i];
                continue;
            }
            copy_value(values + taken++ * size, (const uint8_t *)event->value + left[i] * size, size);
            latest += step = rise;
        }
        take_lanes(who, coords, event->dims, values, size, taken, step ? (size_t)step : 1);
    }
}

static bool take_vector(hl_model *model, hl_access_cache *access_cache, const hl_event *event) {
    accessor who = tally(model, access_cache, event, event->kind == HL_STORE, event->lanes);
    size_t size = hl_type_bytes(event->type), lanes = event->lanes;
    if (size == 4)
        check_values(&who, event, 4, lanes);
    else if (size == 2)
        check_values(&who, event, 2, lanes);
    else if (size == 1)
        check_values(&who, event, 1, lanes);
    else
        check_values(&who, event, 8, lanes);
    int32_t coords[HL_MAX_DIMS];
    bool row = hl_event_is_row(event);
    for (unsigned d = 0; d < event->dims; d++)
        coords[d] = event->coords[event->strides ? d : d * lanes];
    if (row && event->strides && event->strides[0] > 0) {
        take_lanes(&who, coords, event->dims, event->value, size, lanes, (size_t)event->strides[0]);
    } else if (row && !event->strides && lanes <= MOST_SORTED_LANES && never_falls(event->coords, lanes)) {
        take_rising_row(&who, coords, event, size);
    } else {
        for (unsigned lane = 0; lane < lanes; lane++) {
            for (unsigned d = 0; d < event->dims; d++)
                coords[d] = hl_event_coord(event, d, lane);
            take_run(&who, coords, event->dims, (const uint8_t *)event->value + lane * size, size, 1, 1);
        }
    }
    return keep_to_budget(model);
}

static bool take_without_elements(hl_model *model, hl_access_cache *access_cache, const hl_event *event) {
    tally(model, access_cache, event, event->kind == HL_STORE, event->lanes);
    take_bounds(access_cache->func, event);
    return true;
}

static bool take_bounds_only(hl_model *model, hl_access_cache *access_cache, const hl_event *event) {
    (void)model;
    take_bounds(access_cache->func, event);
    return true;
}

/* Dimensions of 0 stand for any number. */
#define FOR_DIMS(X, store, size) X(store, size, 0) X(store, size, 2)
#define FOR_SIZES(X, store) FOR_DIMS(X, store, 1) FOR_DIMS(X, store, 2) FOR_DIMS(X, store, 4) FOR_DIMS(X, store, 8)
#define FOR_SCALARS(X) FOR_SIZES(X, 0) FOR_SIZES(X, 1)
#define DEFINE_SCALAR(store, size, fixed_dims)                                                                         \
    static bool take_##store##_##size##_##fixed_dims(hl_model *model, hl_access_cache *access_cache,                   \
                                                     const hl_event *event) {                                          \
        const accessor who = tally(model, access_cache, event, store, 1);                                              \
        check_values(&who, event, size, 1);                                                                            \
        take_run(&who, event->coords, (fixed_dims) ? (fixed_dims) : event->dims, event->value, size, 1, 1);            \
        return keep_to_budget(model);                                                                                  \
    }
FOR_SCALARS(DEFINE_SCALAR)

static hl_take *choose_take(const hl_model *model, const hl_event *event) {
#define LIST_SCALAR(store, size, fixed_dims) [store][size][fixed_dims] = take_##store##_##size##_##fixed_dims,
    static hl_take *const scalars[2][9][3] = {FOR_SCALARS(LIST_SCALAR)};
    if (model->bounds_only)
        return take_bounds_only;
    if (model->options.no_elements)
        return take_without_elements;

    if (event->lanes != 1)
        return take_vector;
    return scalars[event->kind][hl_type_bytes(event->type)][event->dims == 2 ? 2 : 0];
}

/* The event's kind, flags, type, lanes and dimensions. */
HL_INLINE uint64_t form_of(const hl_event *event) {
    _Static_assert(offsetof(hl_event, name) == sizeof(uint64_t), "an event starts with its form");
    uint64_t form;
    memcpy(&form, event, sizeof form);
    return form;
}

HL_INLINE bool is_alike(const hl_access_cache *access_cache, const hl_event *event) {
    return access_cache->form == form_of(event) && access_cache->name == event->name &&
           access_cache->value_index == event->value_index;
}

HL_NOINLINE static bool fill_access_cache(hl_model *model, hl_access_cache *access_cache, const hl_stream *stream,
                                          const hl_event *event, hl_error *error) {
    /* As a rule only the scope is new. */
    hl_func *func = is_alike(access_cache, event) ? access_cache->func : NULL;
    const hl_scope *pipeline = event->scope ? event->scope->run : NULL;
    if (!func || func != model->by_name.items[event->name] || (pipeline && pipeline->name != func->pipeline_id)) {
        func = hl_model_meet(model, stream, event, event->dims, error);
        hl_part *part = func ? hl_func_meet_part(model, func, event->value_index, event->type, error) : NULL;
        if (!part)
            return false;
        *access_cache = (hl_access_cache){
            .form = form_of(event), .name = event->name, .value_index = event->value_index, .func = func, .part = part};
    }
    if (access_cache->generation < model->tiles_moved)
        access_cache->size[0] = 0;
    access_cache->scope = event->scope;
    access_cache->thread = event->thread;
    access_cache->take = choose_take(model, event);
    if (!model->bounds_only) {
        access_cache->element_thread = take_thread(func, event);
        if (!func->figures.loads && event->kind == HL_LOAD)
            func->figures.first_load = model->packets - 1;
        hl_edges_prepare(model, access_cache, event);
    }
    access_cache->generation = model->generation;
    return access_cache->take(model, access_cache, event);
}

HL_INLINE hl_access_cache *access_cache_for(const hl_model *model, const hl_event *access) {
    return &model->access_caches[(access->name * 2 + access->kind + (uint32_t)access->value_index * 38) %
                                 HL_ACCESS_CACHES];
}

hl_part *hl_model_latest_part(const hl_model *model, const hl_event *access) {
    return access_cache_for(model, access)->part;
}

static bool apply_one(hl_model *model, const hl_stream *stream, const hl_event *event, hl_error *error) {
    model->clock++;
    if (HL_UNLIKELY(!hl_is_access(event->kind)))
        return hl_model_take_other(model, stream, event, error);
    hl_access_cache *access_cache = access_cache_for(model, event);
    if (HL_LIKELY(access_cache->generation == model->generation && is_alike(access_cache, event) &&
                  access_cache->scope == event->scope && access_cache->thread == event->thread))
        return access_cache->take(model, access_cache, event);
    return fill_access_cache(model, access_cache, stream, event, error);
}

bool hl_model_apply(hl_model *model, const hl_stream *stream, const hl_event *event, hl_error *error) {
    model->packets = stream->packets;
    if (event->kind != HL_SPAN_GROUP)
        return apply_one(model, stream, event, error);
    hl_group_cursor cursor = {0};
    hl_group_cursor_start(&cursor, event->group);
    model->packets -= event->count;
    bool ok = true;
    for (const hl_event *access; ok && (access = hl_group_cursor_next(&cursor, 1));) {
        model->packets++;
        ok = apply_one(model, stream, access, error);
    }
    hl_group_cursor_fini(&cursor);
    return ok;
}
