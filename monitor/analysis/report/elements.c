#include "monitor/analysis/report/elements.h"

#include "proto/base/vec4.h"
#include "proto/trace/value.h"

#include <stdlib.h>

enum { MOST_SPANS = 8192, MOST_LANES = 64 };

/* A load needs only the first two. */
enum {
    PLANE_MARKS,
    PLANE_TOUCHED_AT, /* The low bits of the time. */
    PLANE_STAMP,      /* Only once the tile's elements differ in it. */
    PLANE_VALUE,      /* Only needed of an element that is unread. */
};

/* What is known of a whole tile, kept in its `changed`. Memory that is new to the process costs more than all else. */
typedef struct __attribute__((may_alias)) summary {
    uint32_t stamp; /* Of all its stored elements, while it has no plane of them. */
    uint16_t unread;
    bool dropped_values; /* It does that once, lest a loop that stores and loads in turn keep doing it. */
} summary;

HL_INLINE summary *summary_of(hl_tile *tile) {
    _Static_assert(sizeof(summary) == sizeof tile->changed, "a summary fits in its tile");
    return (summary *)&tile->changed;
}

/* An element's marks. The rank is set when it is first touched. */
enum { RANK = 31, STORED = 32, LOADED = 64, UNREAD = 128 };
#define IN_EACH_BYTE(bits) ((bits)*UINT64_C(0x0101010101010101))

/* Some of an event's lanes that lie in one tile. */
typedef struct stretch {
    hl_tile *tile; /* NULL if they are not kept. */
    size_t count;
    bool side_by_side; /* Then only the first cell is given. */
    uint16_t cells[MOST_LANES];
} stretch;

hl_elements *hl_elements_new(hl_tally *tally, hl_element_pool *pool) {
    return hl_memdup(&(hl_elements){.tally = tally, .pool = pool}, sizeof(hl_elements));
}

void hl_elements_free(hl_elements *elements) {
    int64_t in_use = 0;
    for (size_t i = 0; i < elements->changes.count; i++) {
        in_use += elements->changes.items[i];
        elements->tally->peak_bytes_in_use = HL_MAX(elements->tally->peak_bytes_in_use, (uint64_t)in_use);
    }
    for (size_t i = 0; i < elements->parts.count; i++) {
        hl_tiles_fini(elements->parts.items[i]);
        free(elements->parts.items[i]);
    }
    for (size_t i = 0; i < elements->productions.count; i++)
        hl_map_fini(&elements->productions.items[i].overtaken);
    free(elements->parts.items);
    free(elements->productions.items);
    free(elements->changes.items);
    free(elements);
}

hl_tiles *hl_elements_add_part(hl_elements *elements, const hl_func *func, const hl_part *part) {
    int64_t extents[HL_MAX_DIMS];
    for (unsigned d = 0; d < func->dims; d++)
        extents[d] = func->figures.declared.max[d] - func->figures.declared.min[d];
    uint16_t plane_bytes[] = {1, sizeof(uint32_t), sizeof(uint32_t), (uint16_t)hl_type_bytes(part->type)};
    hl_tiles *tiles = hl_alloc(1, sizeof *tiles);
    hl_tiles_init(tiles, func->dims, extents, plane_bytes, HL_COUNT(plane_bytes));
    tiles->total_bytes = &elements->pool->bytes;
    HL_PUSH(elements->parts, tiles);
    return tiles;
}

static HL_NOINLINE void add_span(hl_elements *elements) {
    size_t span = elements->now >> elements->shift;
    if (span == MOST_SPANS) {
        int64_t *changes = elements->changes.items;
        for (size_t i = 0; i < MOST_SPANS; i++)
            changes[i] = i < MOST_SPANS / 2 ? changes[2 * i] + changes[2 * i + 1] : 0;
        elements->shift++;
        span /= 2;
    }
    elements->changes.count = span + 1;
    HL_RESERVE(elements->changes, span + 1);
}

HL_INLINE void begin_access(hl_elements *elements, hl_tiles *tiles) {
    if (HL_UNLIKELY(++elements->now >> elements->shift >= elements->changes.count))
        add_span(elements);
    tiles->closed = elements->pool->bytes > elements->pool->budget;
}

HL_INLINE hl_spot reach_lane(hl_tiles *tiles, const hl_event *access, unsigned lane, unsigned dims) {
    if (access->lanes == 1 || (access->strides && !lane))
        return hl_tiles_reach(tiles, access->coords, dims);
    int32_t coords[HL_MAX_DIMS];
#pragma GCC unroll 3
    for (unsigned d = 0; d < dims; d++)
        coords[d] = hl_event_coord(access, d, lane);
    return hl_tiles_reach(tiles, coords, dims);
}

/* From `lane` on. */
HL_INLINE void reach(hl_element_pool *pool, hl_tiles *tiles, const hl_event *access, unsigned lane, bool row,
                     stretch *to) {
    hl_spot spot = tiles->dims == 2   ? reach_lane(tiles, access, lane, 2)
                   : tiles->dims == 3 ? reach_lane(tiles, access, lane, 3)
                                      : reach_lane(tiles, access, lane, tiles->dims);
    hl_tile *tile = to->tile = spot.tile;
    to->count = 1;
    to->side_by_side = true;
    to->cells[0] = (uint16_t)spot.cell;
    pool->exhausted |= !tile;
    if (tile && !tile->base)
        tile->base = ++pool->tiles_made << HL_TILE_BITS;
    if (!tile || !row || !tile->dense)
        return;
    if (access->strides && access->strides[0] == 1) {
        to->count = HL_MIN(spot.room, access->lanes - lane);
        return;
    }
    to->side_by_side = false;
    to->count =
        hl_tile_row_cells(tiles, spot, access, lane, HL_MIN(access->lanes - lane, (unsigned)MOST_LANES), to->cells);
}

HL_INLINE size_t cell_at(const stretch *at, size_t i) {
    return at->side_by_side ? at->cells[0] + i : at->cells[i];
}

/* Among all elements. */
HL_INLINE uint64_t number_of(const hl_tile *tile, size_t cell) {
    return tile->base + (tile->dense ? cell : tile->offsets[cell]);
}

static void count_reuse(hl_tally *tally, const hl_caches *caches, hl_reuse_sample sample) {
    /* With no followed element in between, all that is known is that there were few of any. */
    uint64_t distance = sample.distance ? sample.distance : sample.weight - 1;
    unsigned bin = distance ? 64 - (unsigned)__builtin_clzll(distance) : 0, level = 0;
    while (level < HL_CACHE_LEVELS && sample.distance >= caches->bytes[level])
        level++;
    tally->distances[HL_MIN(bin, HL_DISTANCE_BINS - 1)] += sample.weight;
    tally->cache_hits[level] += sample.weight;
}

/* Takes the oldest touch that waits, and leaves this one in its place. */
static HL_NOINLINE void touch(hl_element_pool *pool, hl_late_touch newest) {
    hl_late_touch *place = &pool->late[pool->touches++ % HL_COUNT(pool->late)], oldest = *place;
    *place = newest;
    hl_map_prefetch(&pool->reuse.places, newest.element);
    if (!oldest.bytes || hl_reuse_rank(oldest.element) < pool->reuse.level)
        return;
    uint64_t weight = UINT64_C(1) << pool->reuse.level;
    hl_reuse_sample sample = hl_reuse_touch(&pool->reuse, oldest.element, oldest.bytes);
    if (oldest.loaded && sample.weight)
        count_reuse(oldest.loaded, &pool->caches, sample);
    else if (oldest.loaded)
        oldest.loaded->first_touches += weight;
}

void hl_element_pool_forget(hl_element_pool *pool) {
    for (size_t i = 0; i < HL_COUNT(pool->late); i++)
        touch(pool, (hl_late_touch){0});
    hl_reuse_clear(&pool->reuse);
}

/* A load proves that the elements were in use since their last touch. */
HL_INLINE void were_in_use(hl_elements *elements, uint32_t touched_at, size_t bytes) {
    uint64_t now = elements->now;
    elements->changes.items[(now - (uint32_t)((uint32_t)now - touched_at)) >> elements->shift] += (int64_t)bytes;
    elements->changes.items[now >> elements->shift] -= (int64_t)bytes;
}

/* Neighbours were as a rule last touched together, so each run of those is one sum. */
HL_INLINE void load_each(hl_elements *elements, const stretch *at, size_t from, size_t to, unsigned bytes) {
    hl_reuse *reuse = &elements->pool->reuse;
    uint8_t *all_marks = at->tile->planes[PLANE_MARKS];
    uint32_t *touched_at = at->tile->planes[PLANE_TOUCHED_AT], now = (uint32_t)elements->now, since = now;
    size_t in_use = 0, first_reads = 0, unread = 0;
    for (size_t i = from; i < to; i++) {
        size_t cell = cell_at(at, i);
        unsigned marks = all_marks[cell];
        if (HL_UNLIKELY(!marks)) {
            marks = hl_reuse_rank(number_of(at->tile, cell));
        } else if (touched_at[cell] == since) {
            in_use += bytes;
        } else if (touched_at[cell] != now) {
            if (in_use)
                were_in_use(elements, since, in_use);
            since = touched_at[cell];
            in_use = bytes;
        }
        first_reads += (marks & (STORED | LOADED)) == STORED;
        unread += marks / UNREAD;
        all_marks[cell] = (uint8_t)((marks | LOADED) & ~(unsigned)UNREAD);
        touched_at[cell] = now;
        if (HL_UNLIKELY((marks & RANK) >= reuse->level))
            touch(elements->pool, (hl_late_touch){number_of(at->tile, cell), elements->tally, bytes});
    }
    were_in_use(elements, since, in_use);
    elements->tally->stored_and_loaded += first_reads;
    summary_of(at->tile)->unread -= (uint16_t)unread;
}

HL_INLINE uint16_t bytes_with(uint64_t marks, unsigned mark) {
    return (uint16_t)(IN_EACH_BYTE((marks & IN_EACH_BYTE(mark)) / mark) >> 56);
}

/* The same for eight cells at once, if all were last touched within one span of time and none is followed. */
HL_INLINE bool load_eight(hl_elements *elements, hl_tile *tile, size_t cell, unsigned bytes) {
    uint8_t *all_marks = (uint8_t *)tile->planes[PLANE_MARKS] + cell;
    hl_vec4 *touched_at = (hl_vec4 *)((uint32_t *)tile->planes[PLANE_TOUCHED_AT] + cell);
    uint64_t marks = hl_value_read(all_marks, sizeof marks);
    uint64_t followed = (marks & IN_EACH_BYTE(RANK)) + IN_EACH_BYTE(RANK + 1 - elements->pool->reuse.level);
    uint32_t since = touched_at[0][0], now = (uint32_t)elements->now;
    if ((followed | ~(marks | marks >> 1)) & IN_EACH_BYTE(STORED) ||
        !hl_vec4_is_zero(((touched_at[0] ^ since) | (touched_at[1] ^ since)) >> HL_MIN(elements->shift, 31U)))
        return false;
    were_in_use(elements, since, (size_t)8 * bytes);
    elements->tally->stored_and_loaded += bytes_with(marks & ~(marks >> 1), STORED);
    summary_of(tile)->unread -= bytes_with(marks, UNREAD);
    marks = (marks | IN_EACH_BYTE(LOADED)) & ~IN_EACH_BYTE(UNREAD);
    memcpy(all_marks, &marks, sizeof marks);
    touched_at[0] = touched_at[1] = (hl_vec4){now, now, now, now};
    return true;
}

void hl_elements_load(hl_elements *elements, hl_tiles *tiles, const hl_event *load, bool row) {
    begin_access(elements, tiles);
    unsigned bytes = (unsigned)hl_type_bytes(load->type);
    stretch at;
    for (unsigned lane = 0; lane < load->lanes; lane += (unsigned)at.count) {
        reach(elements->pool, tiles, load, lane, row, &at);
        if (!at.tile)
            continue;
        /* The tile's next row is wanted a whole row of tiles later, which the processor does not foresee. */
        size_t below = (at.cells[0] + ((size_t)1 << tiles->bits[0])) & (at.tile->dense ? HL_TILE_CELLS - 1 : 0);
        __builtin_prefetch((uint8_t *)hl_tile_plane(tiles, at.tile, PLANE_MARKS) + below);
        __builtin_prefetch((uint32_t *)hl_tile_plane(tiles, at.tile, PLANE_TOUCHED_AT) + below);
        if (!at.side_by_side)
            load_each(elements, &at, 0, at.count, bytes);
        for (size_t i = 0; at.side_by_side && i < at.count; i += 8)
            if (i + 8 > at.count || !load_eight(elements, at.tile, at.cells[0] + i, bytes))
                load_each(elements, &at, i, HL_MIN(i + 8, at.count), bytes);
        summary *whole = summary_of(at.tile);
        if (HL_UNLIKELY(!whole->unread && !whole->dropped_values && at.tile->planes[PLANE_VALUE])) {
            hl_tile_drop_plane(tiles, at.tile, PLANE_VALUE);
            whole->dropped_values = true;
        }
    }
}

static hl_production *production_of(hl_elements *elements, uint64_t serial) {
    for (size_t i = elements->productions.count; i-- > 0;)
        if (elements->productions.items[i].serial == serial)
            return &elements->productions.items[i];
    elements->stamps_used = elements->stamps_used % UINT32_MAX + 1;
    HL_PUSH(elements->productions, (hl_production){.serial = serial, .stamp = elements->stamps_used});
    return &elements->productions.items[elements->productions.count - 1];
}

void hl_elements_end_production(hl_elements *elements, uint64_t produce) {
    for (size_t i = elements->productions.count; i-- > 0;) {
        if (elements->productions.items[i].serial == produce) {
            hl_map_fini(&elements->productions.items[i].overtaken);
            elements->productions.items[i] = elements->productions.items[--elements->productions.count];
            return;
        }
    }
}

/* Whether `production` has not yet stored an element that bears another's stamp. Threads whose tiles overlap store
 * the same elements in turns, and an update stage must not count them again. */
static bool take_over(hl_elements *elements, const hl_production *production, uint32_t stamp, uint64_t element) {
    for (size_t i = 0; i < elements->productions.count; i++)
        if (elements->productions.items[i].stamp == stamp)
            hl_map_set(&elements->productions.items[i].overtaken, element, 1);
    return !hl_map_get(&production->overtaken, element);
}

/* The tile's stamps, for a store of that one; NULL while all are the same. */
HL_INLINE uint32_t *stamps_for(hl_tiles *tiles, hl_tile *tile, uint32_t stamp) {
    summary *whole = summary_of(tile);
    whole->stamp = whole->stamp ? whole->stamp : stamp;
    if (tile->planes[PLANE_STAMP] || whole->stamp == stamp)
        return tile->planes[PLANE_STAMP];
    uint32_t *stamps = hl_tile_plane(tiles, tile, PLANE_STAMP);
    for (size_t cell = 0; cell < tile->cells; cell++)
        stamps[cell] = whole->stamp;
    return stamps;
}

HL_INLINE void store_each(hl_elements *elements, hl_tiles *tiles, const stretch *at, const hl_production *production,
                          const uint8_t *values, size_t bytes) {
    hl_reuse *reuse = &elements->pool->reuse;
    hl_tally *tally = elements->tally;
    hl_tile *tile = at->tile;
    uint8_t *all_marks = hl_tile_plane(tiles, tile, PLANE_MARKS), *kept = hl_tile_plane(tiles, tile, PLANE_VALUE);
    uint32_t *touched_at = hl_tile_plane(tiles, tile, PLANE_TOUCHED_AT), now = (uint32_t)elements->now;
    uint32_t stamp = production->stamp, *stamps = stamps_for(tiles, tile, stamp);
    size_t fresh = 0, were_unread = 0;
    for (size_t i = 0, count = at->count; i < count; i++) {
        size_t cell = cell_at(at, i);
        uint64_t value = hl_value_read(values + i * bytes, bytes);
        unsigned marks = all_marks[cell];
        fresh += !(marks & STORED);
        if (!marks) {
            marks = hl_reuse_rank(number_of(tile, cell));
        } else if (!(marks & STORED)) {
            tally->stored_and_loaded++;
        } else {
            were_unread += marks / UNREAD;
            if (stamps && stamps[cell] != stamp)
                tally->produced += take_over(elements, production, stamps[cell], number_of(tile, cell));
            tally->redundant_stores += marks & UNREAD && hl_value_read(kept + cell * bytes, bytes) == value;
        }
        all_marks[cell] = (uint8_t)(marks | STORED | UNREAD);
        touched_at[cell] = now;
        if (stamps)
            stamps[cell] = stamp;
        memcpy(kept + cell * bytes, &value, bytes);
        if (HL_UNLIKELY((marks & RANK) >= reuse->level))
            touch(elements->pool, (hl_late_touch){number_of(tile, cell), NULL, (unsigned)bytes});
    }
    summary_of(tile)->unread += (uint16_t)(at->count - were_unread);
    tally->stored += fresh;
    tally->produced += fresh;
}

void hl_elements_store(hl_elements *elements, hl_tiles *tiles, const hl_event *store, bool row, uint64_t produce) {
    begin_access(elements, tiles);
    const hl_production *production = production_of(elements, produce);
    size_t bytes = hl_type_bytes(store->type);
    stretch at;
    for (unsigned lane = 0; lane < store->lanes; lane += (unsigned)at.count) {
        reach(elements->pool, tiles, store, lane, row, &at);
        const uint8_t *values = (const uint8_t *)store->value + lane * bytes;
        if (at.tile && bytes == 4)
            store_each(elements, tiles, &at, production, values, 4);
        else if (at.tile && bytes == 2)
            store_each(elements, tiles, &at, production, values, 2);
        else if (at.tile)
            store_each(elements, tiles, &at, production, values, bytes);
    }
}
