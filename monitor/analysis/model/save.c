#include "monitor/analysis/model/save.h"

#include "monitor/analysis/model/inner.h"

#define PUT(out, value) hl_bytes_add(out, &(value), sizeof(value))
#define GET(at, value) take(at, &(value), sizeof(value))
#define PUT_ARRAY(out, array)                                                                                          \
    (PUT(out, (array).count), hl_bytes_add(out, (array).items, (array).count * sizeof *(array).items))
#define GET_ARRAY(at, array)                                                                                           \
    (GET(at, (array).count), HL_RESERVE(array, (array).count),                                                         \
     take(at, (array).items, (array).count * sizeof *(array).items))

/* The members that are saved as they are. */
// clang-format off
#define MODEL_MEMBERS(X) X(packets) X(lost) X(runs) X(live_bytes) X(peak_live_bytes) X(newest_produce) X(all_gapped) \
    X(after_gap) X(inferring) X(coarse) X(next_relief)
// clang-format on

typedef struct saved_part {
    int32_t value_index;
    hl_type type;
    uint16_t wide;
    uint8_t bits[HL_MAX_DIMS], place[HL_MAX_DIMS];
    uint64_t low, high;
    uint32_t coarseness, closed;
} saved_part;

/* Bits of a tile's `lists`. */
enum { UNSAVED = 1, UNPUBLISHED = 2 };

static void take(const uint8_t **at, void *to, size_t size) {
    memcpy(to, *at, size);
    *at += size;
}

static const char *take_text(const uint8_t **at) {
    const char *text = (const char *)*at;
    *at += strlen(text) + 1;
    return text;
}

static void save_func(const hl_model *model, const hl_func *func, hl_bytes *out) {
    bool latest = model->by_name.items[func->name_id] == func;
    PUT(out, func->name_id);
    PUT(out, func->pipeline_id);
    hl_bytes_add(out, func->name, strlen(func->name) + 1);
    hl_bytes_add(out, func->pipeline, strlen(func->pipeline) + 1);
    PUT(out, latest);
    PUT(out, func->dims);
    PUT(out, func->dims_known);
    PUT(out, func->figures);
    PUT_ARRAY(out, func->live);
    PUT_ARRAY(out, func->threads);
    PUT_ARRAY(out, func->produce_ranges);
    PUT_ARRAY(out, func->consume_ranges);
    PUT(out, func->parts.count);
    for (size_t i = 0; i < func->parts.count; i++) {
        const hl_part *part = func->parts.items[i];
        saved_part saved = {
            part->value_index,      part->type,        part->tiles.wide, {0}, {0}, part->low, part->high,
            part->tiles.coarseness, part->tiles.closed};
        memcpy(saved.bits, part->tiles.bits, sizeof saved.bits);
        memcpy(saved.place, part->tiles.place, sizeof saved.place);
        PUT(out, saved);
    }
}

void hl_model_save(const hl_model *model, hl_bytes *out) {
#define PUT_MEMBER(name) PUT(out, model->name);
    MODEL_MEMBERS(PUT_MEMBER)
    PUT_ARRAY(out, model->gapped);
    PUT(out, model->funcs.count);
    for (size_t i = 0; i < model->funcs.count; i++)
        save_func(model, model->funcs.items[i], out);
    PUT_ARRAY(out, model->edges);
    PUT(out, model->open.count);
    for (size_t i = 0; i < model->open.count; i++) {
        PUT(out, model->open.items[i].is);
        PUT_ARRAY(out, model->open.items[i].waiting);
    }
}

/* Back to before the first event, keeping what has an index that others may hold. */
static void forget(hl_model *model) {
    for (size_t i = 0; i < model->funcs.count; i++) {
        hl_func *func = model->funcs.items[i];
        if (func->threads.count)
            memset(func->threads.items, 0, func->threads.count * sizeof *func->threads.items);
        func->figures = (hl_figures){0};
        func->live.count = func->threads.count = func->produce_ranges.count = func->consume_ranges.count = 0;
        model->by_name.items[func->name_id] = NULL;
        for (size_t j = 0; j < func->parts.count; j++) {
            func->parts.items[j]->low = UINT64_MAX;
            func->parts.items[j]->high = 0;
            func->parts.items[j]->tiles.closed = false;
            hl_tiles_set_coarseness(&func->parts.items[j]->tiles, 0);
        }
    }
    for (size_t i = 0; i < model->edges.count; i++)
        model->edges.items[i] = (hl_edge){.from = model->edges.items[i].from, .to = model->edges.items[i].to};
    for (size_t i = 0; i < model->open.count; i++) {
        model->open.items[i].is = (struct hl_open_facts){0};
        model->open.items[i].waiting.count = 0;
    }
}

static void load_part(hl_model *model, hl_func *func, size_t index, const uint8_t **at) {
    saved_part saved;
    GET(at, saved);
    if (index == func->parts.count) {
        hl_tiles *tiles = &hl_func_add_part(model, func, saved.value_index, saved.type)->tiles;
        memcpy(tiles->bits, saved.bits, sizeof saved.bits);
        memcpy(tiles->place, saved.place, sizeof saved.place);
        tiles->wide = saved.wide;
    }
    hl_part *part = func->parts.items[index];
    part->low = saved.low;
    part->high = saved.high;
    part->tiles.closed = saved.closed;
    hl_tiles_set_coarseness(&part->tiles, saved.coarseness);
}

static void load_func(hl_model *model, size_t index, const uint8_t **at) {
    uint32_t name_id, pipeline_id;
    GET(at, name_id);
    GET(at, pipeline_id);
    const char *name = take_text(at), *pipeline = take_text(at);
    hl_func *func = index < model->funcs.count ? model->funcs.items[index] : hl_model_add_func(model, name_id, name);
    if (!func->pipeline || func->pipeline_id != pipeline_id)
        hl_model_file_func(model, func, pipeline_id, pipeline);
    bool latest, dims_known;
    unsigned dims;
    GET(at, latest);
    GET(at, dims);
    GET(at, dims_known);
    if (latest)
        model->by_name.items[name_id] = func;
    if (!func->dims_known) {
        func->dims = dims;
        func->dims_known = dims_known;
    }
    GET(at, func->figures);
    GET_ARRAY(at, func->live);
    GET_ARRAY(at, func->threads);
    GET_ARRAY(at, func->produce_ranges);
    GET_ARRAY(at, func->consume_ranges);
    size_t parts;
    GET(at, parts);
    for (size_t i = 0; i < parts; i++)
        load_part(model, func, i, at);
}

const uint8_t *hl_model_load(hl_model *model, const uint8_t *bytes) {
    model->generation++;
    forget(model);
    const uint8_t **at = &bytes;
#define GET_MEMBER(name) GET(at, model->name);
    MODEL_MEMBERS(GET_MEMBER)
    GET_ARRAY(at, model->gapped);
    size_t count;
    GET(at, count);
    for (size_t i = 0; i < count; i++)
        load_func(model, i, at);
    GET(at, count);
    for (size_t i = 0; i < count; i++) {
        hl_edge edge;
        GET(at, edge);
        *hl_model_edge(model, edge.from, edge.to) = edge;
    }
    GET(at, count);
    for (size_t i = 0; i < count; i++) {
        hl_open *open = hl_model_open(model, i);
        GET(at, open->is);
        GET_ARRAY(at, open->waiting);
    }
    for (size_t i = 0; i < model->funcs.count; i++)
        hl_func_weigh(model, model->funcs.items[i]);
    return bytes;
}

hl_tiles *hl_model_tiles_of(const hl_model *model, const hl_tile *tile) {
    size_t func = tile->store / HL_MAX_FUNC_PARTS, part = tile->store % HL_MAX_FUNC_PARTS;
    bool has_part = func < model->funcs.count && part < model->funcs.items[func]->parts.count;
    return has_part ? &model->funcs.items[func]->parts.items[part]->tiles : NULL;
}

static void note_unpublished(hl_model *model, hl_tile *tile) {
    if (!(tile->lists & UNPUBLISHED))
        HL_PUSH(model->unpublished, tile);
    tile->lists |= UNPUBLISHED;
}

void hl_model_note_change(hl_model *model, hl_tile *tile) {
    if (!model->options.checkpoints)
        return;
    note_unpublished(model, tile);
    if (!(tile->lists & UNSAVED))
        HL_PUSH(model->unsaved, tile);
    tile->lists |= UNSAVED;
}

void hl_model_set_tile(hl_model *model, const hl_tile *saved, bool erase, bool differs) {
    hl_tiles *tiles = hl_model_tiles_of(model, saved);
    hl_tile *tile = !erase ? hl_tiles_set(tiles, saved) : tiles ? hl_tiles_find(tiles, saved->origin) : NULL;
    if (!tile)
        return;
    if (erase)
        hl_tile_erase(tiles, tile);
    if (differs)
        tile->changed = model->clock + 1;
    note_unpublished(model, tile);
}

void hl_model_mark_saved(hl_model *model, bool differs) {
    while (model->unsaved.count)
        model->unsaved.items[--model->unsaved.count]->lists &= (uint8_t)~UNSAVED;
    model->clean_at = ++model->clock;
    for (size_t i = 0; differs && i < model->funcs.count; i++)
        model->funcs.items[i]->changed = model->clock;
}

void hl_model_settle_tile(hl_model *model, hl_tile *tile, const hl_tile *saved) {
    if (!saved) {
        hl_model_note_change(model, tile);
        return;
    }
    for (unsigned plane = 0; plane < HL_MAX_PLANES; plane++) {
        if (tile->planes[plane] && !(tile->owned >> plane & 1)) {
            tile->planes[plane] = saved->planes[plane];
            tile->sizes[plane] = saved->sizes[plane];
            tile->packed = (uint16_t)(tile->packed | (saved->packed & 1U << plane));
        }
    }
    note_unpublished(model, tile);
}

void hl_model_own(hl_model *model) {
    for (size_t i = 0; i < model->funcs.count; i++) {
        for (size_t j = 0; j < model->funcs.items[i]->parts.count; j++) {
            hl_tiles *tiles = &model->funcs.items[i]->parts.items[j]->tiles;
            for (size_t k = 0; k < tiles->all.count; k++) {
                for (unsigned plane = 0; plane < HL_MAX_PLANES; plane++)
                    if (tiles->all.items[k]->planes[plane])
                        hl_tile_plane(tiles, tiles->all.items[k], plane);
                note_unpublished(model, tiles->all.items[k]);
            }
        }
    }
}

void hl_model_publish(hl_model *model, hl_bytes *out) {
    PUT(out, model->unpublished.count);
    hl_model_save(model, out);
    PUT(out, model->clock);
    for (size_t i = 0; i < model->funcs.count; i++)
        PUT(out, model->funcs.items[i]->changed);
    hl_bytes_room(out, (model->unpublished.count + 1) * (sizeof(hl_tile) + 4 * sizeof(int32_t)));
    hl_bytes_add(out, &(uint64_t){0}, -out->count % sizeof(uint64_t));
    for (size_t i = 0; i < model->unpublished.count; i++) {
        hl_tile *tile = model->unpublished.items[i];
        hl_bytes_add(out, tile, hl_tile_size(hl_model_tiles_of(model, tile)));
        tile->owned = 0;
        tile->lists &= (uint8_t)~UNPUBLISHED;
    }
    model->unpublished.count = 0;
    model->clean_at = model->clock;
}

void hl_model_update(hl_model *view, const uint8_t *bytes) {
    size_t count;
    GET(&bytes, count);
    bytes = hl_model_load(view, bytes);
    GET(&bytes, view->clock);
    for (size_t i = 0; i < view->funcs.count; i++)
        GET(&bytes, view->funcs.items[i]->changed);
    for (bytes += -(uintptr_t)bytes % sizeof(uint64_t); count; count--) {
        const hl_tile *tile = (const hl_tile *)bytes;
        hl_tiles *tiles = hl_model_tiles_of(view, tile);
        hl_tiles_set(tiles, tile)->changed = tile->changed;
        bytes += hl_tile_size(tiles);
    }
}
