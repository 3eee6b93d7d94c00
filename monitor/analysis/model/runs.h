/* What a load or store does to elements, for a run of them within one tile. For access.c only, which inlines these, so
 * that a scalar gets straight code and a vector loops that vectorise. */
#pragma once

#include "monitor/analysis/model/cells.h"
#include "monitor/analysis/model/inner.h"
#include "proto/trace/value.h"

typedef struct accessor {
    hl_model *model;
    hl_access_cache *access_cache;
    hl_func *func;
    hl_part *part;
    uint64_t packet;
    uint16_t thread;
    bool store;
} accessor;

/* `count` cells, `step` apart, and a value of `size` bytes for each. */
typedef struct run {
    hl_tile *tile;
    size_t first, count, step, size;
    const uint8_t *values;
    uint32_t now;
} run;

#define PLANE(type, plane) ((type *)hl_tile_plane(&who->part->tiles, r.tile, plane) + r.first)

static const uint16_t no_counts[HL_TILE_CELLS];

/* Keeps the tile's packets within 32 bits. Those more than 2^31 back become the oldest that fits. */
HL_NOINLINE static void rebase(hl_tile *tile, uint64_t packet) {
    uint64_t shift = packet - tile->base - (UINT64_C(1) << 31);
    for (unsigned plane = HL_PLANE_SINCE; plane <= HL_PLANE_LOADED_AT; plane++) {
        uint32_t *packets = tile->planes[plane];
        for (size_t cell = 0; packets && cell < tile->cells; cell++)
            packets[cell] = packets[cell] > shift ? (uint32_t)(packets[cell] - shift) : 0;
    }
    tile->base += shift;
}

/* For those of the cells whose count has just wrapped to 0. */
HL_NOINLINE static void carry(hl_tiles *tiles, hl_tile *tile, unsigned plane, size_t first, size_t count, size_t step) {
    uint16_t *counts = tile->planes[plane];
    uint32_t *carries = hl_tile_plane(tiles, tile, HL_PLANE_CARRIES);
    for (size_t cell = first; count; count--, cell += step) {
        if (!counts[cell]) {
            counts[cell] = plane == HL_PLANE_STORES ? HL_UNREAD | 1 : 1;
            carries[cell * HL_COUNTS + plane - HL_PLANE_STORES]++;
        }
    }
}

HL_INLINE uint64_t weighted(const accessor *who, uint32_t elements) {
    return (uint64_t)elements << 2 * who->part->tiles.coarseness;
}

HL_INLINE void note_thread(const accessor *who, run r, unsigned plane) {
    if (!who->thread && !r.tile->planes[plane])
        return;
    uint16_t *threads = PLANE(uint16_t, plane), thread = who->thread;
    for (size_t i = 0; i < r.count; i++)
        threads[i * r.step] = thread;
}

HL_INLINE void copy_value(uint8_t *to, const uint8_t *from, size_t size) {
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 2)
        memcpy(to, from, 2);
    else if (size == 1)
        *to = *from;
    else
        memcpy(to, from, 8);
}

HL_INLINE void put_values(uint8_t *to, run r) {
    if (r.step == 1 && r.count > 1) {
        memcpy(to, r.values, r.count * r.size);
        return;
    }
    for (size_t i = 0; i < r.count; i++)
        copy_value(to + i * r.step * r.size, r.values + i * r.size, r.size);
}

/* What a store does only where the element has a past. */
HL_INLINE void store_again(const accessor *who, run r, const uint16_t *stores, const uint8_t *values) {
    uint32_t *reuse = r.tile->planes[HL_PLANE_REUSE];
    for (size_t i = 0, at = 0; i < r.count; i++, at += r.step) {
        if (!stores[at] && reuse)
            reuse[r.first + at] = 0;
        if (!(stores[at] & HL_UNREAD) ||
            hl_value_read(values + at * r.size, r.size) != hl_value_read(r.values + i * r.size, r.size))
            continue;
        who->func->figures.redundant_stores += weighted(who, 1);
        if (!++PLANE(uint16_t, HL_PLANE_REDUNDANT)[at])
            carry(&who->part->tiles, r.tile, HL_PLANE_REDUNDANT, r.first + at, 1, 1);
    }
}

/* This and load_run return whether any element was touched for the first time. */
HL_INLINE bool store_run(const accessor *who, run r) {
    uint8_t *values = (uint8_t *)hl_tile_plane(&who->part->tiles, r.tile, HL_PLANE_VALUE) + r.first * r.size;
    uint16_t *restrict stores = PLANE(uint16_t, HL_PLANE_STORES);
    uint32_t *restrict since = PLANE(uint32_t, HL_PLANE_SINCE);
    const uint16_t *loads = r.tile->planes[HL_PLANE_LOADS];
    loads = (loads ? loads : no_counts) + r.first;
    uint16_t fresh = 0, unloaded = 0, past = 0, wrapped = 0;
    for (size_t i = 0; i < r.count; i++) {
        size_t at = i * r.step;
        fresh = (uint16_t)(fresh + !stores[at]);
        unloaded = (uint16_t)(unloaded + !(stores[at] | loads[at]));
        past |= stores[at];
    }
    if (past & HL_UNREAD || fresh != unloaded)
        store_again(who, r, stores, values);
    for (size_t i = 0; i < r.count; i++) {
        size_t at = i * r.step;
        stores[at] = (uint16_t)((stores[at] | HL_UNREAD) + 1);
        wrapped |= !stores[at];
        since[at] = r.now;
    }
    put_values(values, r);
    if (who->model->options.detail)
        note_thread(who, r, HL_PLANE_STORE_THREAD);
    if (HL_UNLIKELY(wrapped))
        carry(&who->part->tiles, r.tile, HL_PLANE_STORES, r.first, r.count, r.step);
    if (fresh) {
        who->func->figures.elements_stored += weighted(who, fresh);
        who->func->figures.elements_never_loaded += weighted(who, unloaded);
    }
    return unloaded;
}

/* The part of a load that concerns elements never stored: they take its value, and count from their first load. */
HL_INLINE void load_unstored(const accessor *who, run r, const uint16_t *restrict loads) {
    uint32_t *restrict since = PLANE(uint32_t, HL_PLANE_SINCE), oldest = r.now;
    for (size_t i = 0; i < r.count; i++) {
        size_t at = i * r.step;
        since[at] |= r.now & -(uint32_t)!loads[at]; /* It is 0 until then. */
        oldest = HL_MIN(oldest, since[at]);
    }
    put_values((uint8_t *)hl_tile_plane(&who->part->tiles, r.tile, HL_PLANE_VALUE) + r.first * r.size, r);
    hl_figures *figures = &who->func->figures;
    figures->reuse_from_load = HL_MAX(figures->reuse_from_load, r.now - oldest);
}

HL_INLINE void load_stored(const accessor *who, run r, const uint16_t *restrict loads) {
    uint16_t *restrict stores = (uint16_t *)r.tile->planes[HL_PLANE_STORES] + r.first, first_loads = 0;
    const uint32_t *restrict since = (uint32_t *)r.tile->planes[HL_PLANE_SINCE] + r.first;
    uint32_t oldest = r.now;
    for (size_t i = 0; i < r.count; i++) {
        size_t at = i * r.step;
        stores[at] &= HL_UNREAD - 1;
        first_loads = (uint16_t)(first_loads + !loads[at]);
        oldest = HL_MIN(oldest, since[at]);
    }
    hl_figures *figures = &who->func->figures;
    figures->reuse_from_store = HL_MAX(figures->reuse_from_store, r.now - oldest);
    if (first_loads)
        figures->elements_never_loaded -= HL_MIN(figures->elements_never_loaded, weighted(who, first_loads));
}

HL_INLINE void load_detail(const accessor *who, run r) {
    const uint32_t *restrict since = (uint32_t *)r.tile->planes[HL_PLANE_SINCE] + r.first;
    uint32_t *restrict loaded_at = PLANE(uint32_t, HL_PLANE_LOADED_AT);
    uint32_t *restrict reuse = PLANE(uint32_t, HL_PLANE_REUSE);
    for (size_t i = 0; i < r.count; i++) {
        size_t at = i * r.step;
        loaded_at[at] = r.now;
        reuse[at] = HL_MAX(reuse[at], r.now - since[at]);
    }
    note_thread(who, r, HL_PLANE_LOAD_THREAD);
}

HL_INLINE bool load_run(const accessor *who, run r) {
    uint16_t *loads = PLANE(uint16_t, HL_PLANE_LOADS), stored = 0, fresh = 0, wrapped = 0;
    const uint16_t *stores = r.tile->planes[HL_PLANE_STORES];
    for (size_t i = 0; stores && i < r.count; i++)
        stored = (uint16_t)(stored + (stores[r.first + i * r.step] != 0));
    if (!stores || !stored) {
        load_unstored(who, r, loads);
    } else if (stored == r.count) {
        load_stored(who, r, loads);
    } else {
        for (size_t i = 0; i < r.count; i++) {
            run one = {r.tile, r.first + i * r.step, 1, 1, r.size, r.values + i * r.size, r.now};
            if (stores[one.first])
                load_stored(who, one, loads + i * r.step);
            else
                load_unstored(who, one, loads + i * r.step);
        }
    }
    for (size_t i = 0; i < r.count; i++) {
        size_t at = i * r.step;
        fresh = (uint16_t)(fresh + !loads[at]);
        wrapped |= !++loads[at];
    }
    if (who->model->options.detail)
        load_detail(who, r);
    if (HL_UNLIKELY(wrapped))
        carry(&who->part->tiles, r.tile, HL_PLANE_LOADS, r.first, r.count, r.step);
    if (fresh)
        who->func->figures.elements_loaded += weighted(who, fresh);
    return fresh && stored != r.count;
}

HL_INLINE void widen_touched(hl_func *func, const int32_t *coords, unsigned dims, size_t last_in_x) {
    hl_box *box = &func->figures.touched;
    for (unsigned d = 0; d < dims; d++) {
        int64_t min = coords[d], max = min + (d ? 0 : (int64_t)last_in_x) + 1;
        if (min < box->min[d] || max > box->max[d])
            hl_box_include(box, d, min, max);
    }
}

HL_NOINLINE static hl_spot reach_anew(hl_access_cache *access_cache, const int32_t *coords) {
    hl_tiles *tiles = &access_cache->part->tiles;
    hl_spot spot = hl_tiles_reach(tiles, coords, tiles->dims);
    if (!spot.tile || spot.tile->cells != HL_TILE_CELLS || tiles->dims > HL_ACCESS_CACHE_DIMS)
        return spot;
    access_cache->tile = spot.tile;
    for (unsigned d = 0; d < tiles->dims; d++) {
        access_cache->origin[d] = (uint32_t)spot.tile->origin[d];
        access_cache->size[d] = 1U << tiles->bits[d];
        access_cache->pitch[d] = 1U << tiles->place[d];
    }
    return spot;
}

/* Most accesses fall in the tile of the one before. */
HL_INLINE hl_spot reach(hl_access_cache *access_cache, const int32_t *coords, unsigned dims) {
    uint32_t x = dims ? (uint32_t)coords[0] - access_cache->origin[0] : UINT32_MAX, cell = x;
    if (HL_UNLIKELY(x >= access_cache->size[0]))
        return reach_anew(access_cache, coords);
    for (unsigned d = 1; d < HL_MIN(dims, HL_ACCESS_CACHE_DIMS); d++) {
        uint32_t within = (uint32_t)coords[d] - access_cache->origin[d];
        if (HL_UNLIKELY(within >= access_cache->size[d]))
            return reach_anew(access_cache, coords);
        cell += within * access_cache->pitch[d];
    }
    return (hl_spot){access_cache->tile, cell, access_cache->size[0] - x};
}

/* Takes as many of `lanes`, `step` apart along dimension 0, as lie in one tile, and returns how many that was. */
HL_INLINE size_t take_run(const accessor *who, const int32_t *coords, unsigned dims, const uint8_t *values, size_t size,
                          size_t lanes, size_t step) {
    hl_spot spot = reach(who->access_cache, coords, dims);
    size_t count = lanes == 1 ? 1 : HL_MIN(lanes, (spot.room - 1) / step + 1);
    bool fresh = true;
    if (HL_LIKELY(spot.tile)) {
        hl_model_change_tile(who->model, who->part, spot.tile);
        if (HL_UNLIKELY(who->packet - spot.tile->base > UINT32_MAX))
            rebase(spot.tile, who->packet);
        run r = {spot.tile, spot.cell, count, step, size, values, (uint32_t)(who->packet - spot.tile->base)};
        fresh = who->store ? store_run(who, r) : load_run(who, r);
    }
    if (fresh)
        widen_touched(who->func, coords, dims, (count - 1) * step);
    return count;
}
