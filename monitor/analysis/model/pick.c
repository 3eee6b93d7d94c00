#include "monitor/analysis/model/pick.h"

#include "monitor/analysis/model/inner.h"
#include "monitor/analysis/model/reuse.h"
#include "proto/base/dispatch.h"

#include <stdlib.h>

enum { WORD_BITS = 64, TILE_WORDS = HL_TILE_CELLS / WORD_BITS, TILE_WIDTH_BITS = 6, FEW_TOUCHES = 128 };

/* Which of a tile's elements were followed when their word was first touched. The level may have passed some since. */
typedef struct followed {
    uint64_t generation; /* The picker's, if the rest holds. */
    uint32_t known;      /* A bit for each word. */
    uint32_t first_slots[TILE_WORDS];
    uint64_t words[TILE_WORDS];
} followed;

struct hl_sampled_part {
    hl_tiles tiles;              /* With no planes. A tile's `base` is the number of its first element, or 0. */
    HL_ARRAY(followed) followed; /* By the tile's place. */
    hl_locality *locality;
    uint16_t bytes;
};

/* The part of a row that lies in one tile. */
typedef struct segment {
    const hl_picked_row *row;
    hl_tile *tile;
    uint32_t cell, count;
    int32_t x;
    uint32_t order; /* That of its first element, in a row with no strands. */
    uint32_t first; /* The order of its earliest touch, if the tile has no number yet. */
} segment;

typedef struct touch {
    uint32_t order, slot;
    const hl_picked_row *row;
    unsigned rank;
} touch;

struct hl_picker {
    HL_ARRAY(segment) unnumbered; /* Of this event, as are the touches. */
    HL_ARRAY(touch) touches;
    uint64_t tiles_numbered, generation;
    hl_reuse reuse;
    hl_caches caches;
};

hl_picker *hl_picker_new(hl_caches caches) {
    hl_picker *picker = hl_memdup(&(hl_picker){.generation = 1, .caches = caches}, sizeof *picker);
    hl_reuse_init(&picker->reuse, HL_REUSE_ELEMENTS);
    return picker;
}

void hl_picker_free(hl_picker *picker) {
    hl_reuse_fini(&picker->reuse);
    free(picker->unnumbered.items);
    free(picker->touches.items);
    free(picker);
}

hl_sampled_part *hl_sampled_part_new(hl_func *func, hl_type type) {
    hl_sampled_part *part = hl_alloc(1, sizeof *part);
    hl_func_init_tiles(func, TILE_WIDTH_BITS, &part->tiles);
    part->locality = &func->in_runs.locality;
    part->bytes = (uint16_t)hl_type_bytes(type);
    return part;
}

void hl_sampled_part_free(hl_sampled_part *part) {
    hl_tiles_fini(&part->tiles);
    free(part->followed.items);
    free(part);
}

void hl_picker_forget(hl_picker *picker) {
    hl_reuse_clear(&picker->reuse);
    picker->generation++;
}

unsigned hl_picker_level(const hl_picker *picker) {
    return picker->reuse.level;
}

/* The rounds in which a lane is at an x from `min` to `max`, both included. */
static hl_range rounds_within(const hl_strand *strand, uint32_t lane, int64_t min, int64_t max) {
    int64_t x = hl_strand_x(strand, lane), step = llabs(strand->step);
    int64_t nearest = strand->step < 0 ? x - max : min - x, furthest = strand->step < 0 ? x - min : max - x;
    if (furthest < 0 || (!step && nearest > 0))
        return (hl_range){0, 0};
    if (!step)
        return (hl_range){0, strand->rounds};
    /* A row is short, so this fits the quicker 32-bit division. */
    uint32_t from = (uint32_t)HL_MAX(nearest, 0), size = (uint32_t)step;
    return (hl_range){from / size + (from % size != 0), HL_MIN((uint32_t)furthest / size + 1, strand->rounds)};
}

static uint32_t order_of(const hl_strand *strand, uint64_t round, uint32_t lane) {
    return hl_lane_order((uint32_t)round * strand->width + strand->packet, lane);
}

static uint32_t dense_order(const hl_strand *strand, int64_t x) {
    uint32_t along = (uint32_t)(x - strand->min);
    return order_of(strand, along / strand->lanes, along % strand->lanes);
}

/* UINT32_MAX if it has no touch. */
static uint32_t first_order(const segment *its) {
    const hl_picked_row *row = its->row;
    int64_t last = (int64_t)its->x + its->count - 1;
    uint32_t first = row->strand_count ? UINT32_MAX : its->order;
    for (const hl_strand *strand = row->strands; strand < row->strands + row->strand_count; strand++) {
        if (hl_strand_is_dense(strand) && its->x <= strand->max && last >= strand->min)
            first = HL_MIN(first, dense_order(strand, HL_MAX(its->x, strand->min)));
        for (uint32_t lane = 0; !hl_strand_is_dense(strand) && lane < strand->lanes; lane++) {
            hl_range rounds = rounds_within(strand, lane, its->x, last);
            if (rounds.start < rounds.end)
                first = HL_MIN(first, order_of(strand, rounds.start, lane));
        }
    }
    return first;
}

/* All of the row's touches of the element at `x`. */
static void add_touches(hl_picker *picker, touch added, int64_t x) {
    const hl_picked_row *row = added.row;
    if (!row->strand_count)
        HL_PUSH(picker->touches, added);
    for (const hl_strand *strand = row->strands; strand < row->strands + row->strand_count; strand++) {
        if (!hl_strand_is_dense(strand)) {
            for (uint32_t lane = 0; lane < strand->lanes; lane++) {
                for (hl_range rounds = rounds_within(strand, lane, x, x); rounds.start < rounds.end; rounds.start++) {
                    added.order = order_of(strand, rounds.start, lane);
                    HL_PUSH(picker->touches, added);
                }
            }
        } else if (x >= strand->min && x <= strand->max) {
            added.order = dense_order(strand, x);
            HL_PUSH(picker->touches, added);
        }
    }
}

/* A bit for each of the elements from `first` whose rank is at least the level. */
HL_INLINE uint64_t find_followed(uint64_t first, unsigned level) {
    uint64_t word = 0, low_bits = (UINT64_C(1) << level) - 1;
    for (uint64_t i = 0; i < WORD_BITS; i++)
        word |= (uint64_t) !(hl_mix(first + i) & low_bits) << i;
    return word;
}

HL_INLINE void pick(hl_picker *picker, segment its) {
    followed *all = &its.row->part->followed.items[its.tile->place];
    if (all->generation != picker->generation) {
        all->generation = picker->generation;
        all->known = 0;
    }
    for (uint32_t cell = its.cell, end = cell + its.count; cell < end; cell = (cell | (WORD_BITS - 1)) + 1) {
        uint32_t word = cell / WORD_BITS, start = word * WORD_BITS;
        if (HL_UNLIKELY(!(all->known >> word & 1))) {
            all->known |= 1U << word;
            all->words[word] = find_followed(its.tile->base + start, picker->reuse.level);
            all->first_slots[word] = hl_reuse_add_slots(&picker->reuse, (size_t)__builtin_popcountll(all->words[word]));
        }
        uint64_t within = UINT64_MAX << (cell - start) & UINT64_MAX >> (WORD_BITS - HL_MIN(end - start, WORD_BITS));
        for (uint64_t bits = all->words[word] & within; bits; bits &= bits - 1) {
            uint32_t picked = start + (uint32_t)__builtin_ctzll(bits);
            unsigned rank = hl_reuse_rank(its.tile->base + picked);
            if (rank < picker->reuse.level)
                continue;
            uint32_t slot =
                all->first_slots[word] + (uint32_t)__builtin_popcountll(all->words[word] & (bits ^ (bits - 1)) >> 1);
            add_touches(picker, (touch){its.order + (picked - its.cell), slot, its.row, rank},
                        (int64_t)its.x + (picked - its.cell));
        }
    }
}

static HL_NOINLINE hl_spot add_tile(hl_sampled_part *part, hl_tile *tile, const int32_t *coords) {
    hl_tile_make_dense(&part->tiles, tile);
    HL_RESERVE(part->followed, part->tiles.all.count);
    return hl_tiles_reach(&part->tiles, coords, part->tiles.dims);
}

HL_INLINE void take_row_body(hl_picker *picker, const hl_picked_row *row, const int32_t *coords) {
    hl_tiles *tiles = &row->part->tiles;
    int32_t at[HL_MAX_DIMS] = {0};
    hl_copy_coords(at, coords, tiles->dims);
    hl_spot spot = hl_tiles_reach(tiles, at, tiles->dims);
    for (uint32_t left = row->length;; spot = hl_tiles_reach_next(tiles, spot, at)) {
        if (HL_UNLIKELY(!spot.tile->dense))
            spot = add_tile(row->part, spot.tile, at);
        segment its = {row, spot.tile, spot.cell, HL_MIN(left, spot.room), at[0], row->order + (row->length - left), 0};
        if (HL_LIKELY(spot.tile->base))
            pick(picker, its);
        else if ((its.first = first_order(&its)) != UINT32_MAX)
            HL_PUSH(picker->unnumbered, its);
        if (!(left -= its.count))
            return;
        at[0] += (int32_t)its.count;
    }
}
HL_DISPATCHED(void, take_row, , (hl_picker * picker, const hl_picked_row *row, const int32_t *coords),
              (picker, row, coords))

void hl_picker_take_row(hl_picker *picker, const hl_picked_row *row, const int32_t *coords) {
    take_row(picker, row, coords);
}

static int by_first_touch(const void *left, const void *right) {
    const segment *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

static int by_order(const void *left, const void *right) {
    const touch *a = left, *b = right;
    return (a->order > b->order) - (a->order < b->order);
}

/* Most events have a few dozen, for which qsort's calls would cost as much as all the measuring. */
static void sort_touches(touch *all, size_t count) {
    if (count > FEW_TOUCHES)
        qsort(all, count, sizeof *all, by_order);
    for (size_t i = 1; i < count; i++) {
        touch moved = all[i];
        size_t to = i;
        for (; to && all[to - 1].order > moved.order; to--)
            all[to] = all[to - 1];
        all[to] = moved;
    }
}

static void measure(hl_picker *picker, touch next) {
    uint64_t weight = UINT64_C(1) << picker->reuse.level;
    hl_reuse_sample sample = hl_reuse_touch(&picker->reuse, next.slot, next.rank, next.row->part->bytes);
    hl_locality *loaded = next.row->part->locality;
    if (next.row->store)
        return;
    if (!sample.weight) {
        loaded->first_touches += weight;
        return;
    }
    /* With no followed element in between, all that is known is that there were few of any. */
    uint64_t distance = sample.distance ? sample.distance : sample.weight - 1;
    unsigned bin = distance ? 64 - (unsigned)__builtin_clzll(distance) : 0, level = 0;
    while (level < HL_CACHE_LEVELS && sample.distance >= picker->caches.bytes[level])
        level++;
    loaded->distances[HL_MIN(bin, HL_DISTANCE_BINS - 1)] += sample.weight;
    loaded->cache_hits[level] += sample.weight;
}

void hl_picker_end_event(hl_picker *picker) {
    segment *unnumbered = picker->unnumbered.items;
    if (picker->unnumbered.count > 1)
        qsort(unnumbered, picker->unnumbered.count, sizeof *unnumbered, by_first_touch);
    for (size_t i = 0; i < picker->unnumbered.count; i++) {
        if (!unnumbered[i].tile->base)
            unnumbered[i].tile->base = ++picker->tiles_numbered << HL_TILE_BITS;
        pick(picker, unnumbered[i]);
    }
    sort_touches(picker->touches.items, picker->touches.count);
    for (size_t i = 0; i < picker->touches.count; i++)
        if (picker->touches.items[i].rank >= picker->reuse.level)
            measure(picker, picker->touches.items[i]);
    picker->unnumbered.count = picker->touches.count = 0;
}
