#include "monitor/report/elements.h"

#include "proto/value.h"

#include <stdlib.h>

enum { MOST_SPANS = 8192, STAMP_BITS = 24 };

typedef struct cell {
    uint64_t value;
    uint32_t touched_at; /* The low bits of the time. */
    unsigned stamp : STAMP_BITS, rank : 5;
    unsigned stored : 1, loaded : 1, unread : 1;
} cell;

/* Neighbouring cells for some of an event's lanes. */
typedef struct stretch {
    cell *cells; /* NULL if they are not kept. */
    unsigned count;
    uint64_t first; /* The first one's number among all elements; the others' follow. */
} stretch;

void hl_elements_init(hl_elements *elements, hl_tally *tally, hl_element_pool *pool) {
    *elements = (hl_elements){.tally = tally, .pool = pool};
}

void hl_elements_fini(hl_elements *elements) {
    int64_t in_use = 0;
    for (size_t i = 0; i < elements->changes.count; i++) {
        in_use += elements->changes.items[i];
        elements->tally->peak_bytes_in_use = HL_MAX(elements->tally->peak_bytes_in_use, (uint64_t)in_use);
    }
    for (size_t i = 0; i < elements->parts.capacity; i++) {
        if (elements->parts.items[i])
            hl_tiles_fini(elements->parts.items[i]);
        free(elements->parts.items[i]);
    }
    for (size_t i = 0; i < elements->productions.count; i++)
        hl_map_fini(&elements->productions.items[i].overtaken);
    free(elements->parts.items);
    free(elements->productions.items);
    free(elements->changes.items);
}

static hl_tiles *make_tiles(hl_elements *elements, const hl_part *part) {
    const hl_func *func = elements->tally->func;
    int64_t extents[HL_MAX_DIMS];
    for (unsigned d = 0; d < func->dims; d++)
        extents[d] = func->figures.declared.max[d] - func->figures.declared.min[d];
    hl_tiles *tiles = hl_alloc(1, sizeof *tiles);
    hl_tiles_init(tiles, func->dims, extents, (const uint16_t[]){sizeof(cell)}, 1);
    tiles->total_bytes = &elements->pool->bytes;
    elements->pool->bytes += tiles->bytes;
    HL_RESERVE(elements->parts, (size_t)part->index + 1);
    return elements->parts.items[part->index] = tiles;
}

static void advance(hl_elements *elements) {
    size_t span = ++elements->now >> elements->shift;
    if (span < elements->changes.count)
        return;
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

static hl_tiles *begin_access(hl_elements *elements, const hl_part *part) {
    advance(elements);
    hl_tiles *tiles = part->index < elements->parts.capacity ? elements->parts.items[part->index] : NULL;
    if (!tiles)
        tiles = make_tiles(elements, part);
    tiles->closed = elements->pool->bytes > elements->pool->budget;
    return tiles;
}

static bool is_row(const hl_event *access) {
    bool row = access->strides && access->dims && access->strides[0] == 1;
    for (unsigned d = 1; row && d < access->dims; d++)
        row = access->strides[d] == 0;
    return row;
}

static inline stretch reach(hl_element_pool *pool, hl_tiles *tiles, const hl_event *access, unsigned lane, bool row) {
    int32_t coords[HL_MAX_DIMS];
    for (unsigned d = 0; d < tiles->dims; d++)
        coords[d] = hl_event_coord(access, d, lane);
    hl_spot spot = hl_tiles_reach(tiles, coords, tiles->dims);
    if (!spot.tile) {
        pool->exhausted = true;
        return (stretch){.count = 1};
    }
    if (!spot.tile->base)
        spot.tile->base = ++pool->tiles_made << HL_TILE_BITS;
    return (stretch){
        .cells = (cell *)hl_tile_plane(tiles, spot.tile, 0) + spot.cell,
        .count = row ? HL_MIN(spot.room, access->lanes - lane) : 1,
        .first = spot.tile->base + (spot.tile->dense ? spot.cell : spot.tile->offsets[spot.cell]),
    };
}

static void count_reuse(hl_elements *elements, hl_reuse_sample sample) {
    /* With no followed element in between, all that is known is that there were few of any. */
    uint64_t distance = sample.distance || !sample.weight ? sample.distance : sample.weight - 1;
    unsigned bin = distance ? 64 - (unsigned)__builtin_clzll(distance) : 0, level = 0;
    while (level < HL_CACHE_LEVELS && sample.distance >= elements->pool->caches.bytes[level])
        level++;
    elements->tally->distances[HL_MIN(bin, HL_DISTANCE_BINS - 1)] += sample.weight;
    elements->tally->cache_hits[level] += sample.weight;
}

/* A load proves that the element was in use since its last touch. */
void hl_elements_load(hl_elements *elements, const hl_part *part, const hl_event *load) {
    hl_tiles *tiles = begin_access(elements, part);
    hl_reuse *reuse = &elements->pool->reuse;
    unsigned bytes = (unsigned)hl_type_bytes(load->type), shift = elements->shift;
    uint64_t now = elements->now, first_reads = 0;
    int64_t *changes = elements->changes.items, released = 0;
    bool row = is_row(load);
    for (unsigned lane = 0; lane < load->lanes;) {
        stretch at = reach(elements->pool, tiles, load, lane, row);
        for (unsigned i = 0; at.cells && i < at.count; i++) {
            cell c = at.cells[i];
            if (c.stored || c.loaded) {
                changes[(now - (uint32_t)((uint32_t)now - c.touched_at)) >> shift] += bytes;
                released += bytes;
            } else {
                c.rank = hl_reuse_rank(at.first + i) & 31;
            }
            first_reads += c.stored && !c.loaded;
            c.loaded = true;
            c.unread = false;
            c.touched_at = (uint32_t)now;
            at.cells[i] = c;
            if (c.rank >= reuse->level)
                count_reuse(elements, hl_reuse_touch(reuse, at.first + i, bytes));
        }
        lane += at.count;
    }
    changes[now >> shift] -= released;
    elements->tally->stored_and_loaded += first_reads;
}

static hl_production *production_of(hl_elements *elements, uint64_t serial) {
    for (size_t i = elements->productions.count; i-- > 0;)
        if (elements->productions.items[i].serial == serial)
            return &elements->productions.items[i];
    elements->stamps_used = elements->stamps_used % ((1U << STAMP_BITS) - 1) + 1;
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

void hl_elements_store(hl_elements *elements, const hl_part *part, const hl_event *store, uint64_t produce) {
    hl_tiles *tiles = begin_access(elements, part);
    hl_reuse *reuse = &elements->pool->reuse;
    hl_tally *tally = elements->tally;
    const hl_production *production = production_of(elements, produce);
    unsigned bytes = (unsigned)hl_type_bytes(store->type);
    bool row = is_row(store);
    for (unsigned lane = 0; lane < store->lanes;) {
        stretch at = reach(elements->pool, tiles, store, lane, row);
        for (unsigned i = 0; at.cells && i < at.count; i++) {
            cell c = at.cells[i];
            uint64_t value = hl_event_bits(store, lane + i);
            if (!c.stored && !c.loaded)
                c.rank = hl_reuse_rank(at.first + i) & 31;
            if (!c.stored) {
                tally->stored++;
                tally->produced++;
                tally->stored_and_loaded += c.loaded;
            } else if (c.stamp != production->stamp) {
                tally->produced += take_over(elements, production, c.stamp, at.first + i);
            }
            tally->redundant_stores += c.unread && c.value == value;
            c.value = value;
            c.touched_at = (uint32_t)elements->now;
            c.stamp = production->stamp & ((1U << STAMP_BITS) - 1);
            c.stored = c.unread = true;
            at.cells[i] = c;
            if (c.rank >= reuse->level)
                hl_reuse_touch(reuse, at.first + i, bytes);
        }
        lane += at.count;
    }
}
