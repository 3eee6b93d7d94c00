/* Cuts a row or a short vector into the segments that lie in one tile each, for the loops of cell_loops.h. */
#include "monitor/analysis/model/cell_loops.h"
#include "proto/base/dispatch.h"

enum { SHORT_CELLS = 8, CACHE_LINE = 64 };

/* Keeps the tile's times within 32 bits. Those more than 2^31 back become the oldest that fits. */
static HL_NOINLINE void rebase(hl_tiles *tiles, hl_tile *tile, uint64_t time) {
    uint64_t shift = time - tile->base - (UINT64_C(1) << 31);
    const unsigned planes[] = {HL_PLANE_SINCE, HL_PLANE_LOADED_AT};
    for (size_t p = 0; p < HL_COUNT(planes); p++) {
        uint32_t *times = tile->planes[planes[p]] ? hl_tile_plane(tiles, tile, planes[p]) : NULL;
        for (size_t cell = 0; times && cell < tile->cells; cell++)
            times[cell] = times[cell] > shift ? (uint32_t)(times[cell] - shift) : 0;
    }
    tile->base += shift;
}

/* Catches up with the run, whose periods have grown since the tile was last touched. */
static HL_NOINLINE void merge_periods(hl_tiles *tiles, hl_tile *tile, unsigned shift) {
    uint16_t *periods = tile->planes[HL_PLANE_PERIOD] ? hl_tile_plane(tiles, tile, HL_PLANE_PERIOD) : NULL;
    unsigned growth = HL_MIN(shift - tile->facts.shift, 16U);
    for (size_t cell = 0, cells = periods ? tile->cells : 0; cell < cells; cell++)
        periods[cell] = (uint16_t)(periods[cell] >> growth);
    tile->facts.shift = (uint8_t)shift;
}

/* Returns `time` as the tile counts it. */
HL_INLINE uint64_t enter_tile(hl_model *model, const hl_target *target, hl_tile *tile, uint64_t time) {
    if (target->run) {
        if (HL_UNLIKELY(tile->facts.shift != target->run->shift))
            merge_periods(target->tiles, tile, target->run->shift);
        return time;
    }
    hl_model_change_tile(model, tile);
    if (HL_UNLIKELY(time - tile->base > UINT32_MAX - HL_MAX_GROUP_LANES))
        rebase(target->tiles, tile, time);
    return time - tile->base;
}

/* `before` is NULL, or the spot whose room ends just before the element. */
HL_INLINE hl_spot reach(hl_model *model, const hl_target *target, const int32_t *coords, const hl_spot *before) {
    hl_tiles *tiles = target->tiles;
    if (target->run)
        tiles->closed = model->bytes > target->run->budget;
    hl_spot spot = before             ? hl_tiles_reach_next(tiles, *before, coords)
                   : tiles->dims == 2 ? hl_tiles_reach(tiles, coords, 2)
                   : tiles->dims == 3 ? hl_tiles_reach(tiles, coords, 3)
                                      : hl_tiles_reach(tiles, coords, tiles->dims);
    if (HL_UNLIKELY(!spot.tile) && target->run)
        target->func->in_runs.left_out = true;
    return spot;
}

static HL_NOINLINE void take_one(hl_model *model, const hl_target *target, const int32_t *coords, const void *value,
                                 uint64_t time) {
    hl_spot spot = reach(model, target, coords, NULL);
    if (HL_UNLIKELY(!spot.tile))
        return;
    segment s = {model, target, spot.tile, spot.cell, 1, enter_tile(model, target, spot.tile, time), .once = true};
    if (target->store)
        store(s, value);
    else
        load(s, value, NULL, 0);
}

/* The loops of a row would spend more on starting and ending than on a short vector. */
HL_INLINE void take_short_body(hl_model *model, const hl_target *target, const int32_t *first, const uint8_t *values,
                               size_t count, uint64_t time) {
    int32_t coords[HL_MAX_DIMS];
    hl_copy_coords(coords, first, target->tiles->dims);
    size_t size = target->tiles->plane_bytes[HL_PLANE_VALUE];
    for (size_t at = 0; at < count;) {
        coords[0] = (int32_t)(first[0] + (int64_t)at);
        const uint8_t *its = values ? values + at * size : NULL;
        hl_spot spot = count - at >= SHORT_CELLS ? reach(model, target, coords, NULL) : (hl_spot){0};
        if (!spot.tile || spot.room < SHORT_CELLS) {
            take_one(model, target, coords, its, time);
            at++;
            continue;
        }
        segment s = {model,       target, spot.tile, spot.cell, SHORT_CELLS, enter_tile(model, target, spot.tile, time),
                     .once = true};
        if (target->store)
            store(s, its);
        else
            load(s, its, NULL, 0);
        at += SHORT_CELLS;
    }
}
HL_DISPATCHED(void, take_short, ,
              (hl_model * model, const hl_target *target, const int32_t *first, const uint8_t *values, size_t count,
               uint64_t time),
              (model, target, first, values, count, time))

void hl_cells_take_short(hl_model *model, const hl_target *target, const int32_t *coords, const void *values,
                         size_t count, uint64_t time) {
    if (count == 1)
        take_one(model, target, coords, values, time);
    else
        take_short(model, target, coords, values, count, time);
}

/* Whether so many of the row's next elements lie in the tile that it will need a cell for every element. */
static bool would_fill(const hl_row_touches *row, size_t at, int32_t x) {
    uint32_t width = 1U << row->target->tiles->bits[0];
    size_t end = HL_MIN(row->length, at + width - (uint32_t)x % width), touched = 0;
    for (; at < end && touched <= HL_SPARSE_CELLS; at++)
        touched += row->counts[at] != 0;
    return touched > HL_SPARSE_CELLS;
}

/* The tile's next row is wanted a whole row of tiles later, which the processor does not foresee. */
HL_INLINE void prefetch_next_row(segment s) {
    size_t cell = (s.cell + ((size_t)1 << s.target->tiles->bits[0])) % HL_TILE_CELLS;
    unsigned planes = 1U << HL_PLANE_MARKS | 1U << HL_PLANE_SINCE | 1U << HL_PLANE_PERIOD |
                      (s.target->store ? 1U << HL_PLANE_VALUE : 1U << HL_PLANE_LOADS | 1U << HL_PLANE_LOADED_AT);
    for (planes &= s.tile->cells == HL_TILE_CELLS ? s.tile->owned : 0; planes; planes &= planes - 1) {
        unsigned plane = (unsigned)__builtin_ctz(planes);
        size_t bytes = s.target->tiles->plane_bytes[plane];
        for (size_t at = cell * bytes; at < (cell + s.count) * bytes; at += CACHE_LINE)
            __builtin_prefetch((char *)s.tile->planes[plane] + at, 1);
    }
}

HL_INLINE void walk_row(hl_model *model, hl_row_touches *row, bool has_holes) {
    const hl_target *target = row->target;
    size_t size = target->tiles->plane_bytes[HL_PLANE_VALUE];
    int32_t origin = row->coords[0], coords[HL_MAX_DIMS];
    memcpy(coords, row->coords, sizeof coords);
    bool in_order = row->strand_count == 1 && hl_strand_is_dense(row->strands);
    hl_spot spot = {0};
    for (size_t at = 0, count, next_tile_at = SIZE_MAX; at < row->length; at += count) {
        count = 1;
        if (has_holes && !row->mask[at])
            continue;
        coords[0] = (int32_t)(origin + (int64_t)at);
        spot = reach(model, target, coords, at == next_tile_at ? &spot : NULL);
        if (HL_UNLIKELY(spot.tile && !spot.tile->dense) && !target->tiles->coarseness &&
            would_fill(row, at, coords[0])) {
            hl_tile_make_dense(target->tiles, spot.tile);
            spot = reach(model, target, coords, NULL);
        }
        count = HL_MIN(HL_MIN(row->length - at, spot.room), (size_t)MOST_CELLS);
        if (HL_UNLIKELY(!spot.tile))
            continue;
        next_tile_at = spot.tile->cells == HL_TILE_CELLS ? at + spot.room : SIZE_MAX;
        segment s = {model,
                     target,
                     spot.tile,
                     spot.cell,
                     count,
                     enter_tile(model, target, spot.tile, row->time),
                     .has_holes = has_holes,
                     row->counts + at,
                     row->first + at,
                     row->last + at,
                     has_holes ? row->mask + at : NULL,
                     in_order ? row->last[at] : 0,
                     in_order ? row->last[at + count - 1] : (uint32_t)row->strands->period * row->strands->rounds};
        prefetch_next_row(s);
        if (target->store && !row->values)
            hl_touches_gather_values(model->touch_cache, row);
        const uint8_t *values = row->values ? row->values + at * size : NULL;
        if (target->store)
            store(s, values);
        else
            load(s, values, row, at * size);
    }
}

HL_INLINE void take_row_body(hl_model *model, hl_row_touches *row) {
    if (row->mask)
        walk_row(model, row, true);
    else
        walk_row(model, row, false);
}
HL_DISPATCHED(void, take_row, , (hl_model * model, hl_row_touches *row), (model, row))

void hl_cells_take_row(hl_model *model, hl_row_touches *row) {
    take_row(model, row);
}
