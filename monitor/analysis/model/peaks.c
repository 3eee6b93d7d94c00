/* The most accesses at one (x, y). A pixel's channels may lie in several tiles, a column, and are summed only when the
 * figure is asked for: keeping the sums would double the cost of an access. */
#include "monitor/analysis/model/cells.h"
#include "monitor/analysis/model/inner.h"
#include "proto/base/dispatch.h"
#include "proto/os/clock.h"

#include <stdlib.h>

enum { CHANNEL_DIM = 2, STEPS_A_CLOCK_READ = 16 };

typedef struct member {
    const hl_tile *tile;
    size_t next; /* Index + 1, or 0. */
} member;

typedef struct column {
    const hl_tiles *tiles;
    size_t first;
    uint64_t most[HL_COUNTS];
} column;

typedef struct hl_peak_cache {
    uint64_t clock, goal; /* The Func's `changed` that `peaks` is for, and that the pass under way is for. */
    hl_peaks peaks;
    size_t next_column;
    uint64_t most[HL_COUNTS]; /* In the columns before that. */
    HL_ARRAY(size_t) filed;   /* For each part, how many of its tiles are in columns. */
    HL_ARRAY(member) members;
    HL_ARRAY(column) columns;
    hl_map column_index;
} hl_peak_cache;

void hl_peak_cache_free(hl_peak_cache *cache) {
    if (!cache)
        return;
    free(cache->filed.items);
    free(cache->members.items);
    free(cache->columns.items);
    hl_map_fini(&cache->column_index);
    free(cache);
}

static void file_tile(hl_peak_cache *cache, const hl_tiles *tiles, const hl_tile *tile) {
    uint64_t key = tiles->salt;
    for (unsigned d = 0; d < tiles->dims; d++)
        key = hl_mix(key + (d == CHANNEL_DIM ? 0 : (uint32_t)tile->origin[d]) + 1);
    size_t found = tiles->dims > CHANNEL_DIM ? hl_map_get(&cache->column_index, key) : 0;
    if (!found) {
        HL_PUSH(cache->columns, (column){.tiles = tiles});
        found = cache->columns.count;
        if (tiles->dims > CHANNEL_DIM)
            hl_map_set(&cache->column_index, key, found);
    }
    column *its = &cache->columns.items[found - 1];
    HL_PUSH(cache->members, (member){tile, its->first});
    its->first = cache->members.count;
}

/* Adds each cell's count to the sum of its pixel, which is the bits `pixel` of its offset. */
HL_INLINE void add_tile(const hl_tiles *tiles, const hl_tile *tile, unsigned plane, uint32_t pixel, uint64_t *sums) {
    if (tile->cells != HL_TILE_CELLS || tile->planes[HL_PLANE_CARRIES]) {
        for (uint32_t cell = 0; cell < tile->cells; cell++)
            sums[hl_tile_offset(tiles, tile, cell) & pixel] += hl_cell_count(tile, plane, cell);
        return;
    }
    uint16_t count_room[HL_TILE_CELLS];
    uint8_t mark_room[HL_TILE_CELLS];
    const uint16_t *counts = hl_tile_read_all(tiles, tile, plane, count_room);
    const uint8_t *marks =
        plane == HL_PLANE_STORES_AGAIN ? hl_tile_read_all(tiles, tile, HL_PLANE_MARKS, mark_room) : NULL;
    size_t side_by_side = (size_t)1 << __builtin_ctz(~pixel | HL_TILE_CELLS);
    for (size_t cell = 0; cell < HL_TILE_CELLS; cell += side_by_side) {
        uint64_t *restrict row = sums + (cell & pixel);
        for (size_t i = 0; counts && i < side_by_side; i++)
            row[i] += counts[cell + i];
        for (size_t i = 0; marks && i < side_by_side; i++)
            row[i] += marks[cell + i] & HL_STORED;
    }
}

/* The greatest sum of a small tile's pixels, which it sets back to zero. */
static uint64_t take_sums(const hl_tiles *tiles, const hl_tile *tile, uint32_t pixel, uint64_t *sums) {
    uint64_t most = 0;
    for (uint32_t cell = 0; cell < tile->cells; cell++) {
        uint64_t *sum = &sums[hl_tile_offset(tiles, tile, cell) & pixel];
        most = HL_MAX(most, *sum);
        *sum = 0;
    }
    return most;
}

/* `sums` is all zero before and after. */
HL_INLINE uint64_t most_in_column_body(const hl_peak_cache *cache, const column *its, unsigned plane, uint64_t *sums) {
    const hl_tiles *tiles = its->tiles;
    uint32_t pixel = ~(((1U << tiles->bits[CHANNEL_DIM]) - 1) << tiles->place[CHANNEL_DIM]);
    size_t cells = 0;
    uint64_t most = 0;
    for (size_t at = its->first; at; at = cache->members.items[at - 1].next) {
        const hl_tile *tile = cache->members.items[at - 1].tile;
        if (tile->planes[plane == HL_PLANE_STORES_AGAIN ? HL_PLANE_MARKS : plane]) {
            add_tile(tiles, tile, plane, pixel, sums);
            cells += tile->cells;
        }
    }
    if (cells < HL_TILE_CELLS) {
        for (size_t at = its->first; cells && at; at = cache->members.items[at - 1].next) {
            uint64_t here = take_sums(tiles, cache->members.items[at - 1].tile, pixel, sums);
            most = HL_MAX(most, here);
        }
        return most;
    }
    for (size_t i = 0; i < HL_TILE_CELLS; i++) {
        most = HL_MAX(most, sums[i]);
        sums[i] = 0;
    }
    return most;
}
HL_DISPATCHED(uint64_t, most_in_column, return,
              (const hl_peak_cache *cache, const column *its, unsigned plane, uint64_t *sums),
              (cache, its, plane, sums))

static bool has_changed(const hl_peak_cache *cache, const column *its) {
    for (size_t at = its->first; at; at = cache->members.items[at - 1].next)
        if (cache->members.items[at - 1].tile->changed > cache->clock)
            return true;
    return false;
}

static bool is_late(size_t steps, uint64_t deadline) {
    return steps % STEPS_A_CLOCK_READ == 0 && hl_now() > deadline;
}

/* Goes on with a pass over the columns, and returns whether it came to the end. */
static bool finish_pass(hl_peak_cache *cache, const hl_func *func, uint64_t deadline) {
    HL_RESERVE(cache->filed, func->parts.count);
    for (size_t i = 0; !cache->next_column && i < func->parts.count; i++) {
        const hl_tiles *tiles = &func->parts.items[i]->tiles;
        while (cache->filed.items[i] < tiles->all.count) {
            file_tile(cache, tiles, tiles->all.items[cache->filed.items[i]++]);
            if (is_late(cache->filed.items[i], deadline))
                return false;
        }
    }
    if (!cache->next_column)
        cache->goal = func->changed;
    uint64_t sums[HL_TILE_CELLS] = {0};
    while (cache->next_column < cache->columns.count) {
        column *its = &cache->columns.items[cache->next_column++];
        bool stale = has_changed(cache, its);
        for (unsigned count = 0; count < HL_COUNTS; count++) {
            if (stale)
                its->most[count] = most_in_column(cache, its, HL_PLANE_STORES_AGAIN + count, sums);
            cache->most[count] = HL_MAX(cache->most[count], its->most[count]);
        }
        if (is_late(cache->next_column, deadline))
            return false;
    }
    cache->clock = cache->goal;
    cache->peaks = (hl_peaks){cache->most[0], cache->most[1], cache->most[2]};
    cache->next_column = cache->most[0] = cache->most[1] = cache->most[2] = 0;
    return true;
}

bool hl_func_peaks_by(const hl_func *func, uint64_t deadline, hl_peaks *peaks) {
    if (!func->peak_cache)
        ((hl_func *)func)->peak_cache = hl_alloc(1, sizeof *func->peak_cache);
    hl_peak_cache *cache = func->peak_cache;
    while (cache->clock != func->changed && finish_pass(cache, func, deadline))
        continue;
    *peaks = cache->peaks;
    return cache->clock == func->changed;
}

hl_peaks hl_func_peaks(const hl_func *func) {
    hl_peaks peaks;
    hl_func_peaks_by(func, UINT64_MAX, &peaks);
    return peaks;
}
