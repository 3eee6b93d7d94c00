/* Which Func and part an event means. Funcs are told apart by pipeline and name, and by their number of dimensions
 * where two programs in one file disagree on it. */
#include "monitor/analysis/model/cells.h"
#include "monitor/analysis/model/inner.h"
#include "proto/base/bytes.h"
#include "proto/trace/value.h"

#include <stdlib.h>

enum { WIDE_FUNC = 700 };
enum { LONGEST_LIST = 700 }; /* Of names in a message. */

static uint64_t func_key(uint32_t pipeline, uint32_t name) {
    return (uint64_t)pipeline << 32 | name;
}

static hl_func *func_at(const hl_model *model, uint64_t index_plus_one) {
    return index_plus_one ? model->funcs.items[index_plus_one - 1] : NULL;
}

/* An event outside any run, as when only stores are traced, goes to the latest Func of its name. */
static hl_func *find(const hl_model *model, uint32_t name, const hl_scope *scope, int dims) {
    hl_func *func = name < model->by_name.count ? model->by_name.items[name] : NULL;
    uint32_t pipeline = scope && scope->run ? scope->run->name : func ? func->pipeline_id : 0;
    if (func && func->pipeline_id == pipeline && (dims == HL_ANY_DIMS || func->dims == (unsigned)dims))
        return func;
    func = func_at(model, hl_map_get(&model->func_index, func_key(pipeline, name)));
    while (func && dims != HL_ANY_DIMS && func->dims_known && func->dims != (unsigned)dims)
        func = func_at(model, func->twin);
    return func;
}

hl_func *hl_model_func(const hl_model *model, const hl_event *event) {
    if (hl_is_access(event->kind))
        return find(model, event->name, event->scope, event->dims);
    bool names_func = event->kind <= HL_END_CONSUME || event->kind == HL_TAG;
    return names_func ? find(model, event->name, event->scope, HL_ANY_DIMS) : NULL;
}

hl_func *hl_model_scope_func(const hl_model *model, const hl_scope *scope) {
    return scope && scope->kind <= HL_END_CONSUME ? find(model, scope->name, scope, HL_ANY_DIMS) : NULL;
}

hl_func *hl_model_add_func(hl_model *model, uint32_t name_id, const char *name) {
    hl_func *func = hl_alloc(1, sizeof *func);
    func->index = (uint32_t)model->funcs.count;
    func->name_id = name_id;
    func->name = hl_strdup(name);
    HL_PUSH(model->funcs, func);
    HL_RESERVE(model->by_name, (size_t)name_id + 1);
    model->by_name.count = model->by_name.capacity;
    return func;
}

void hl_model_file_func(hl_model *model, hl_func *func, uint32_t pipeline_id, const char *pipeline) {
    if (func->pipeline)
        hl_map_set(&model->func_index, func_key(func->pipeline_id, func->name_id), func->twin);
    free(func->pipeline);
    func->pipeline = hl_strdup(pipeline);
    func->pipeline_id = pipeline_id;
    uint64_t key = func_key(pipeline_id, func->name_id);
    func->twin = (uint32_t)hl_map_get(&model->func_index, key);
    hl_map_set(&model->func_index, key, func->index + 1);
}

/* The pipeline of an event that does not say: that of the only run that is open, if there is just one. */
static uint32_t likely_pipeline(const hl_stream *stream) {
    const hl_scope *first = stream->slots.count ? stream->slots.items[0] : NULL;
    for (size_t slot = 1; first && slot < stream->slots.count; slot++)
        if (stream->slots.items[slot] && stream->slots.items[slot]->kind == HL_BEGIN_PIPELINE)
            return 0;
    return first && first->kind == HL_BEGIN_PIPELINE ? first->name : 0;
}

static bool is_gapped(const hl_model *model, uint32_t pipeline) {
    for (size_t i = 0; i < model->gapped.count; i++)
        if (model->gapped.items[i] == pipeline)
            return true;
    return model->all_gapped || (!pipeline && model->gapped.count);
}

hl_func *hl_model_meet(hl_model *model, const hl_stream *stream, const hl_event *event, int dims, hl_error *error) {
    hl_func *func = find(model, event->name, event->scope, dims);
    if (!func) {
        /* A viewer that came in mid-run met this Func before it could know the pipeline. */
        func = func_at(model, hl_map_get(&model->func_index, func_key(0, event->name)));
        if (func && dims != HL_ANY_DIMS && func->dims_known && func->dims != (unsigned)dims)
            func = NULL;
        if (!func && model->funcs.count >= HL_MAX_FUNCS) {
            hl_fail(error, "more than %d Funcs, which is the limit", HL_MAX_FUNCS);
            return NULL;
        }
        if (!func)
            func = hl_model_add_func(model, event->name, hl_stream_name(stream, event->name));
        uint32_t pipeline = event->scope && event->scope->run ? event->scope->run->name : likely_pipeline(stream);
        hl_model_file_func(model, func, pipeline, hl_stream_name(stream, pipeline));
    }
    if (dims != HL_ANY_DIMS) {
        func->dims = (unsigned)dims;
        func->dims_known = true;
    }
    if (!func->figures.seen)
        func->figures.partial = is_gapped(model, func->pipeline_id);
    func->figures.seen = true;
    return model->by_name.items[event->name] = func;
}

static hl_part *find_part(const hl_func *func, int32_t value_index, hl_type type) {
    for (size_t i = 0; i < func->parts.count; i++)
        if (func->parts.items[i]->value_index == value_index && hl_type_equal(func->parts.items[i]->type, type))
            return func->parts.items[i];
    return NULL;
}

void hl_part_init_tiles(hl_model *model, const hl_func *func, hl_type type, hl_tiles *tiles) {
    const uint16_t planes[] = {
        [HL_PLANE_MARKS] = 1,
        [HL_PLANE_VALUE] = (uint16_t)hl_type_bytes(type),
        [HL_PLANE_SINCE] = 4,
        [HL_PLANE_STORES_AGAIN] = 2,
        [HL_PLANE_LOADS] = 2,
        [HL_PLANE_REDUNDANT] = 2,
        [HL_PLANE_CARRIES] = 4 * HL_COUNTS,
        [HL_PLANE_LOADED_AT] = 4,
        [HL_PLANE_EARLIER_REUSE] = 4,
        [HL_PLANE_STORE_THREAD] = 2,
        [HL_PLANE_LOAD_THREAD] = 2,
        [HL_PLANE_PRODUCTION] = 4,
        [HL_PLANE_PERIOD] = 2,
    };
    _Static_assert(HL_COUNT(planes) <= HL_MAX_PLANES, "a tile has room for all planes");
    /* Long rows are quicker, where they do not leave much of the last tile empty. The window keeps to short ones, since
     * it draws a tile with few elements as dots, and a narrow margin would make those. */
    bool is_wide = func->figures.declared.max[0] - func->figures.declared.min[0] >= WIDE_FUNC;
    hl_func_init_tiles(func, is_wide && !model->options.detail ? 8 : 6, tiles);
    memcpy(tiles->plane_bytes, planes, sizeof planes);
    tiles->pool = model->pool;
    tiles->total_bytes = &model->bytes;
}

hl_part *hl_func_add_part(hl_model *model, hl_func *func, int32_t value_index, hl_type type) {
    uint16_t size = (uint16_t)hl_type_bytes(type);
    uint64_t top = UINT64_C(1) << (8 * size - 1);
    hl_part *part = hl_alloc(1, sizeof *part);
    *part = (hl_part){
        .value_index = value_index,
        .type = type,
        .func = func->index,
        .index = (uint32_t)func->parts.count,
        .low = UINT64_MAX,
        .flip = type.code == HL_INT || hl_type_is_float(type) ? top : 0,
        .negate = hl_type_is_float(type) ? top - 1 : 0,
    };
    hl_part_init_tiles(model, func, type, &part->tiles);
    part->tiles.salt = hl_mix(func_key(part->func, part->index));
    part->tiles.id = part->func * HL_MAX_FUNC_PARTS + part->index;
    HL_PUSH(func->parts, part);
    model->part_count++;
    return part;
}

hl_part *hl_func_meet_part(hl_model *model, hl_func *func, int32_t value_index, hl_type type, hl_error *error) {
    hl_part *part = find_part(func, value_index, type);
    if (part)
        return part;
    if (!hl_type_is_valid(type)) {
        hl_fail(error, "%s has a type that Halide does not: code %d, %d bits", func->name, type.code, type.bits);
    } else if (func->parts.count >= HL_MAX_FUNC_PARTS) {
        hl_fail(error, "%s has more than %d Tuple components, which is the limit", func->name, HL_MAX_FUNC_PARTS);
    } else if (model->part_count >= HL_MAX_PARTS) {
        hl_fail(error, "more than %d Tuple components in all, which is the limit", HL_MAX_PARTS);
    } else {
        part = hl_func_add_part(model, func, value_index, type);
        hl_func_weigh(model, func);
    }
    return part;
}

void hl_func_free(hl_func *func) {
    for (size_t i = 0; i < func->parts.count; i++) {
        hl_tiles_fini(&func->parts.items[i]->tiles);
        free(func->parts.items[i]);
    }
    hl_peak_cache_free(func->peak_cache);
    free(func->name);
    free(func->pipeline);
    free(func->parts.items);
    free(func->live.items);
    free(func->threads.items);
    free(func->produce_ranges.items);
    free(func->consume_ranges.items);
    free(func->edges_in.items);
    free(func->edges_out.items);
    free(func);
}

static int by_name(const void *left, const void *right) {
    const hl_func *a = *(hl_func *const *)left, *b = *(hl_func *const *)right;
    int order = strcmp(a->name, b->name);
    order = order ? order : strcmp(a->pipeline, b->pipeline);
    return order ? order : (int)a->index - (int)b->index;
}

hl_func **hl_model_sorted(const hl_model *model) {
    hl_func **sorted = hl_alloc(model->funcs.count + 1, sizeof *sorted);
    size_t count = 0;
    for (size_t i = 0; i < model->funcs.count; i++)
        if (model->funcs.items[i]->figures.seen)
            sorted[count++] = model->funcs.items[i];
    qsort(sorted, count, sizeof *sorted, by_name);
    return sorted;
}

char *hl_func_names(hl_func *const *funcs, bool pipelines) {
    hl_bytes text = {0};
    hl_map listed = {0};
    for (; *funcs && text.count < LONGEST_LIST; funcs++) {
        uint32_t id = pipelines ? (*funcs)->pipeline_id : (*funcs)->name_id;
        const char *name = pipelines ? (*funcs)->pipeline : (*funcs)->name;
        if (hl_map_get(&listed, id))
            continue;
        hl_bytes_add(&text, ", ", listed.count ? 2 : 0);
        hl_bytes_add(&text, name, strlen(name));
        hl_map_set(&listed, id, 1);
    }
    const char *end = *funcs ? ", ... (`hlive list` names them all)" : listed.count ? "" : "none";
    hl_bytes_add(&text, end, strlen(end) + 1);
    hl_map_fini(&listed);
    return (char *)text.items;
}
