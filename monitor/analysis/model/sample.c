#include "monitor/analysis/model/sample.h"

#include "monitor/analysis/model/reuse.h"
#include "proto/base/dispatch.h"
#include "proto/os/worker.h"

#include <stdlib.h>

enum { HANDOVER_TOUCHES = 1 << 15, LOOK_AHEAD = 8 };
#define FOLLOWED_IN_EACH_BYTE (HL_FOLLOWED * UINT64_C(0x0101010101010101))

/* Some elements of one tile's row that the event has touched. */
typedef struct note {
    const hl_target *target;
    hl_tile *tile;
    uint32_t offset, count; /* In the tile. */
    int32_t x;
    uint32_t strand, strand_count; /* In the sampler's. */
    uint32_t first;                /* The order of its earliest touch, if the tile has no number yet. */
} note;

typedef struct touch {
    uint64_t element;
    hl_locality *loaded; /* NULL for a store. */
    uint32_t bytes;      /* 0 for hl_sample_forget. */
    uint32_t order;
} touch;

typedef HL_ARRAY(touch) touches;

struct hl_sampler {
    HL_ARRAY(note) notes;
    HL_ARRAY(hl_strand) strands;
    uint64_t tiles_numbered;
    unsigned level; /* That of `reuse` a while ago, which lets only too many touches through. */
    touches filling;

    hl_worker worker;
    touches working;
    hl_reuse reuse;
    hl_caches caches;
};

static void measure(hl_sampler *sampler, touch next) {
    uint64_t weight = UINT64_C(1) << sampler->reuse.level;
    hl_reuse_sample sample = hl_reuse_touch(&sampler->reuse, next.element, next.bytes);
    if (!next.loaded)
        return;
    if (!sample.weight) {
        next.loaded->first_touches += weight;
        return;
    }
    /* With no followed element in between, all that is known is that there were few of any. */
    uint64_t distance = sample.distance ? sample.distance : sample.weight - 1;
    unsigned bin = distance ? 64 - (unsigned)__builtin_clzll(distance) : 0, level = 0;
    while (level < HL_CACHE_LEVELS && sample.distance >= sampler->caches.bytes[level])
        level++;
    next.loaded->distances[HL_MIN(bin, HL_DISTANCE_BINS - 1)] += sample.weight;
    next.loaded->cache_hits[level] += sample.weight;
}

static void measure_all(void *context) {
    hl_sampler *sampler = context;
    const touches all = sampler->working;
    for (size_t i = 0; i < all.count; i++) {
        hl_map_prefetch(&sampler->reuse.slots, all.items[HL_MIN(i + LOOK_AHEAD, all.count - 1)].element);
        if (!all.items[i].bytes)
            hl_reuse_clear(&sampler->reuse);
        else if (hl_reuse_rank(all.items[i].element) >= sampler->reuse.level)
            measure(sampler, all.items[i]);
    }
}

hl_sampler *hl_sample_new(hl_caches caches) {
    hl_sampler *sampler = hl_alloc(1, sizeof *sampler);
    sampler->caches = caches;
    hl_reuse_init(&sampler->reuse, HL_REUSE_ELEMENTS);
    hl_worker_init(&sampler->worker, "hlive-reuse", measure_all, sampler);
    return sampler;
}

void hl_sample_free(hl_sampler *sampler) {
    hl_worker_fini(&sampler->worker);
    hl_reuse_fini(&sampler->reuse);
    free(sampler->notes.items);
    free(sampler->strands.items);
    free(sampler->filling.items);
    free(sampler->working.items);
    free(sampler);
}

static void swap_buffers(hl_sampler *sampler) {
    hl_worker_await(&sampler->worker);
    sampler->level = sampler->reuse.level;
    touches done = sampler->working;
    sampler->working = sampler->filling;
    sampler->filling = (touches){done.items, 0, done.capacity};
}

static void hand_over_if_full(hl_sampler *sampler) {
    if (sampler->filling.count < HANDOVER_TOUCHES)
        return;
    swap_buffers(sampler);
    hl_worker_start(&sampler->worker);
}

void hl_sample_forget(hl_sampler *sampler) {
    HL_PUSH(sampler->filling, (touch){0});
    hand_over_if_full(sampler);
}

void hl_sample_finish(hl_sampler *sampler) {
    swap_buffers(sampler);
    measure_all(sampler);
    sampler->level = sampler->reuse.level;
}

unsigned hl_sample_level(const hl_sampler *sampler) {
    return sampler->level;
}

static void add_note(hl_sampler *sampler, note added, const int32_t *coords, const hl_strand *strands) {
    added.offset = hl_tiles_offset(added.target->tiles, coords);
    added.strand = (uint32_t)sampler->strands.count;
    HL_PUSH(sampler->notes, added);
    sampler->strands.count += added.strand_count;
    memcpy(HL_RESERVE(sampler->strands, sampler->strands.count) + added.strand, strands,
           added.strand_count * sizeof *strands);
}

void hl_sample_note_one(hl_sampler *sampler, const hl_target *target, hl_tile *tile, const int32_t *coords,
                        uint32_t order) {
    hl_strand only = {.stride = 1, .lanes = 1, .rounds = 1, .packet = (uint16_t)(order >> 16), .lane = (uint16_t)order};
    add_note(sampler, (note){target, tile, .count = 1, .strand_count = 1}, coords, &only);
}

void hl_sample_note_row(hl_sampler *sampler, const hl_row_touches *row, hl_tile *tile, const int32_t *coords,
                        size_t count) {
    add_note(sampler,
             (note){row->target, tile, .count = (uint32_t)count, .x = coords[0],
                    .strand_count = (uint32_t)row->strand_count},
             coords, row->strands);
}

/* The rounds in which a lane is at an x from `min` to `max`, both included. */
static hl_range rounds_within(const hl_strand *strand, uint32_t lane, int64_t min, int64_t max) {
    int64_t x = hl_strand_x(strand, lane), step = llabs(strand->step);
    int64_t nearest = strand->step < 0 ? x - max : min - x, furthest = strand->step < 0 ? x - min : max - x;
    if (furthest < 0 || (!step && nearest > 0))
        return (hl_range){0, 0};
    if (!step)
        return (hl_range){0, strand->rounds};
    return (hl_range){(uint64_t)(HL_MAX(nearest, 0) + step - 1) / (uint64_t)step,
                      HL_MIN((uint64_t)(furthest / step) + 1, strand->rounds)};
}

static uint32_t order_of(const hl_strand *strand, uint64_t round, uint32_t lane) {
    return hl_sample_order((uint32_t)round * strand->width + strand->packet, strand->lane + lane);
}

static uint32_t first_order(const hl_sampler *sampler, const note *its) {
    uint32_t first = UINT32_MAX;
    const hl_strand *strands = sampler->strands.items + its->strand;
    for (const hl_strand *strand = strands; strand < strands + its->strand_count; strand++) {
        for (uint32_t lane = 0; lane < strand->lanes; lane++) {
            hl_range rounds = rounds_within(strand, lane, its->x, (int64_t)its->x + its->count - 1);
            if (rounds.start < rounds.end)
                first = HL_MIN(first, order_of(strand, rounds.start, lane));
        }
    }
    return first;
}

static int by_first_touch(const void *a, const void *b) {
    return (((const note *)a)->first > ((const note *)b)->first) -
           (((const note *)a)->first < ((const note *)b)->first);
}

static void number_new_tiles(hl_sampler *sampler) {
    note *notes = sampler->notes.items;
    bool any = false;
    for (size_t i = 0; i < sampler->notes.count; i++) {
        notes[i].first = notes[i].tile->base ? UINT32_MAX : first_order(sampler, &notes[i]);
        any |= !notes[i].tile->base;
    }
    if (any)
        qsort(notes, sampler->notes.count, sizeof *notes, by_first_touch);
    for (size_t i = 0; any && i < sampler->notes.count; i++)
        if (!notes[i].tile->base)
            notes[i].tile->base = ++sampler->tiles_numbered << HL_TILE_BITS;
}

static void add_touches(hl_sampler *sampler, const note *its, int64_t x, uint64_t element) {
    const hl_target *target = its->target;
    touch added = {element, target->store ? NULL : &target->func->in_runs.locality,
                   (uint32_t)hl_type_bytes(target->part->type), 0};
    const hl_strand *strands = sampler->strands.items + its->strand;
    for (const hl_strand *strand = strands; strand < strands + its->strand_count; strand++) {
        int64_t along = x - strand->x;
        if (hl_strand_is_dense(strand)) {
            if (along >= 0 && along < (int64_t)strand->lanes * strand->rounds) {
                added.order = order_of(strand, (uint32_t)along / strand->lanes, (uint32_t)along % strand->lanes);
                HL_PUSH(sampler->filling, added);
            }
            continue;
        }
        for (uint32_t lane = 0; lane < strand->lanes; lane++) {
            for (hl_range rounds = rounds_within(strand, lane, x, x); rounds.start < rounds.end; rounds.start++) {
                added.order = order_of(strand, rounds.start, lane);
                HL_PUSH(sampler->filling, added);
            }
        }
    }
}

HL_INLINE void mark_followed_body(uint8_t *marks, uint64_t base, uint32_t low_bits) {
    for (size_t cell = 0; cell < HL_TILE_CELLS; cell++)
        marks[cell] |= (uint32_t)hl_mix(base + cell) & low_bits ? 0 : HL_FOLLOWED;
}
HL_DISPATCHED(void, mark_followed, , (uint8_t * marks, uint64_t base, uint32_t low_bits), (marks, base, low_bits))

/* A dense tile gets marks, so that most rows need no note. A mark goes once the level has passed its element. */
static void pick_touches(hl_sampler *sampler, const note *its) {
    hl_tile *tile = its->tile;
    uint8_t *marks = tile->dense ? hl_tile_plane(its->target->tiles, tile, HL_PLANE_MARKS) : NULL;
    uint64_t base = tile->base, low_bits = (UINT64_C(1) << sampler->level) - 1;
    if (marks && !tile->facts.marked_followed) {
        mark_followed(marks, base, (uint32_t)low_bits);
        tile->facts.marked_followed = true;
    }
    for (uint32_t i = 0; i < its->count; i++) {
        while (marks && i + 8 <= its->count && !(hl_value_read(marks + its->offset + i, 8) & FOLLOWED_IN_EACH_BYTE))
            i += 8;
        uint32_t offset = its->offset + i;
        if (i == its->count || (marks && !(marks[offset] & HL_FOLLOWED)))
            continue;
        if (!(hl_mix(base + offset) & low_bits))
            add_touches(sampler, its, (int64_t)its->x + i, base + offset);
        else if (marks)
            marks[offset] &= (uint8_t)~HL_FOLLOWED;
    }
}

static int by_order(const void *a, const void *b) {
    return (((const touch *)a)->order > ((const touch *)b)->order) -
           (((const touch *)a)->order < ((const touch *)b)->order);
}

void hl_sample_end_event(hl_sampler *sampler) {
    if (HL_LIKELY(!sampler->notes.count))
        return;
    number_new_tiles(sampler);
    size_t start = sampler->filling.count;
    for (size_t i = 0; i < sampler->notes.count; i++)
        pick_touches(sampler, &sampler->notes.items[i]);
    if (sampler->filling.count > start + 1)
        qsort(sampler->filling.items + start, sampler->filling.count - start, sizeof(touch), by_order);
    sampler->notes.count = sampler->strands.count = 0;
    hand_over_if_full(sampler);
}
