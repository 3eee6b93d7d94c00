/* From a row's strands to what they do to each of its elements. That depends only on their shape, which in a regular
 * loop is the same from row to row, so it is worked out once and kept. */
#include "monitor/analysis/model/rows.h"

#include "proto/base/dispatch.h"

#include <stdlib.h>

/* Two places for each shape, so that two busy ones seldom push each other out. */
enum { SHAPES = 64, WAYS = 2 };

typedef HL_ARRAY(int32_t) shape;

typedef struct summary {
    shape shape;
    uint64_t hash, used_at;
    size_t length;
    HL_ARRAY(uint16_t) counts;
    HL_ARRAY(uint32_t) first, last;
    hl_bytes mask;
    bool has_holes;
} summary;

struct hl_touch_cache {
    summary summaries[SHAPES];
    uint64_t uses;
    shape shape;     /* Of the row at hand, */
    hl_bytes values; /* as are these. */
};

hl_touch_cache *hl_touch_cache_new(void) {
    return hl_alloc(1, sizeof(hl_touch_cache));
}

void hl_touch_cache_free(hl_touch_cache *cache) {
    for (summary *its = cache->summaries; its < cache->summaries + SHAPES; its++) {
        free(its->shape.items);
        free(its->counts.items);
        free(its->first.items);
        free(its->last.items);
        free(its->mask.items);
    }
    free(cache->shape.items);
    free(cache->values.items);
    free(cache);
}

/* What one dense strand does to the start of a row does not depend on where it ends. */
static bool is_open_ended(const hl_row_touches *row) {
    return row->strand_count == 1 && hl_strand_is_dense(row->strands) && row->strands->rounds > 1;
}

/* Returns its hash. */
static uint64_t describe(const hl_row_touches *row, shape *out) {
    out->count = 0;
    for (const hl_strand *strand = row->strands; strand < row->strands + row->strand_count; strand++) {
        uint32_t listed = strand->pattern ? strand->lanes : 1;
        if (out->count + listed + 4 > out->capacity)
            HL_RESERVE(*out, out->count + listed + 4);
        int32_t *at = out->items + out->count;
        *at++ = (int32_t)(strand->lanes << 16 | (is_open_ended(row) ? 0 : strand->rounds));
        *at++ = (int32_t)((uint32_t)strand->time << 17 | (uint32_t)strand->period << 1 | (listed > 1));
        *at++ = strand->stride;
        *at++ = strand->step;
        for (uint32_t lane = 0; lane < listed; lane++)
            *at++ = (int32_t)(hl_strand_x(strand, lane) - row->coords[0]);
        out->count += listed + 4;
    }
    uint64_t hash = 0;
    for (size_t i = 0; i < out->count; i++)
        hash += (uint32_t)out->items[i] * (UINT64_C(0x9e3779b97f4a7c15) * (i + 1) | 1) * (i + 1);
    return hl_mix(hash);
}

HL_INLINE void add_touch(uint16_t *count, uint32_t *first, uint32_t *last, uint32_t time) {
    ++*count;
    *first = HL_MIN(*first, time);
    *last = HL_MAX(*last, time);
}

HL_INLINE void add_strand(hl_strand strand, int64_t origin, uint16_t *restrict counts, uint32_t *restrict first,
                          uint32_t *restrict last) {
    if (hl_strand_is_dense(&strand)) {
        size_t at = (size_t)(strand.x - origin);
        unsigned shift = strand.rounds == 1 ? 31 : (unsigned)__builtin_ctz(strand.lanes);
        for (uint32_t i = 0; i < strand.lanes * strand.rounds; i++)
            add_touch(counts + at + i, first + at + i, last + at + i, (i >> shift) * strand.period + strand.time);
        return;
    }
    for (uint32_t lane = 0; lane < strand.lanes; lane++) {
        int64_t at = hl_strand_x(&strand, lane) - origin;
        for (uint32_t round = 0; round < strand.rounds; round++, at += strand.step)
            add_touch(counts + at, first + at, last + at, round * strand.period + strand.time);
    }
}

HL_INLINE void work_out_body(summary *its, const hl_row_touches *row) {
    size_t length = its->length = row->length;
    uint16_t *restrict counts = memset(HL_RESERVE(its->counts, length), 0, length * sizeof *counts);
    uint32_t *first = memset(HL_RESERVE(its->first, length), 0xff, length * sizeof *first);
    uint32_t *last = memset(HL_RESERVE(its->last, length), 0, length * sizeof *last);
    for (size_t i = 0; i < row->strand_count; i++)
        add_strand(row->strands[i], row->coords[0], counts, first, last);
    uint8_t *restrict mask = HL_RESERVE(its->mask, length), all = 0xff;
    for (size_t i = 0; i < length; i++)
        all &= mask[i] = counts[i] ? 0xff : 0;
    its->has_holes = !all;
}
HL_DISPATCHED(void, work_out, , (summary * its, const hl_row_touches *row), (its, row))

static bool is_of_shape(const summary *its, uint64_t hash, const shape *wanted) {
    return its->hash == hash && its->shape.count == wanted->count &&
           memcmp(its->shape.items, wanted->items, wanted->count * sizeof *wanted->items) == 0;
}

void hl_touches_summarize(hl_touch_cache *cache, hl_row_touches *row) {
    uint64_t hash = describe(row, &cache->shape);
    summary *pair = &cache->summaries[hash % (SHAPES / WAYS) * WAYS];
    summary *its = is_of_shape(pair, hash, &cache->shape) ? pair : pair + 1;
    if (!is_of_shape(its, hash, &cache->shape)) {
        its = pair[0].used_at < pair[1].used_at ? pair : pair + 1;
        shape spare = its->shape;
        its->shape = cache->shape;
        its->hash = hash;
        cache->shape = spare;
        its->length = 0;
    }
    if (its->length < row->length)
        work_out(its, row);
    its->used_at = ++cache->uses;
    row->counts = its->counts.items;
    row->first = its->first.items;
    row->last = its->last.items;
    row->mask = its->has_holes ? its->mask.items : NULL;
}

#define DEFINE_GATHER(type)                                                                                            \
    HL_INLINE void gather_##type(hl_strand strand, int64_t origin, const uint32_t *restrict last, void *room) {        \
        typedef type unaligned __attribute__((aligned(1), may_alias));                                                 \
        const unaligned *restrict from = (const unaligned *)strand.values;                                             \
        unaligned *restrict to = room;                                                                                 \
        if (hl_strand_is_dense(&strand)) {                                                                             \
            size_t at = (size_t)(strand.x - origin), count = (size_t)strand.lanes * strand.rounds;                     \
            unsigned shift = strand.rounds == 1 ? 31 : (unsigned)__builtin_ctz(strand.lanes);                          \
            for (size_t i = 0; i < count; i++) {                                                                       \
                type value = from[i], before = to[at + i];                                                             \
                to[at + i] = last[at + i] == ((uint32_t)i >> shift) * strand.period + strand.time ? value : before;    \
            }                                                                                                          \
            return;                                                                                                    \
        }                                                                                                              \
        for (uint32_t lane = 0; lane < strand.lanes; lane++) {                                                         \
            int64_t at = hl_strand_x(&strand, lane) - origin;                                                          \
            for (size_t round = 0; round < strand.rounds; round++, at += strand.step)                                  \
                if (last[at] == round * strand.period + strand.time)                                                   \
                    to[at] = from[round * strand.lanes + lane];                                                        \
        }                                                                                                              \
    }
DEFINE_GATHER(uint8_t)
DEFINE_GATHER(uint16_t)
DEFINE_GATHER(uint32_t)
DEFINE_GATHER(uint64_t)

HL_INLINE void gather_values_body(const hl_row_touches *row, size_t size, void *room) {
    for (const hl_strand *strand = row->strands; strand < row->strands + row->strand_count; strand++) {
        if (size == 1)
            gather_uint8_t(*strand, row->coords[0], row->last, room);
        else if (size == 2)
            gather_uint16_t(*strand, row->coords[0], row->last, room);
        else if (size == 4)
            gather_uint32_t(*strand, row->coords[0], row->last, room);
        else
            gather_uint64_t(*strand, row->coords[0], row->last, room);
    }
}
HL_DISPATCHED(void, gather_values, , (const hl_row_touches *row, size_t size, void *room), (row, size, room))

void hl_touches_gather_values(hl_touch_cache *cache, hl_row_touches *row) {
    size_t size = hl_type_bytes(row->target->part->type);
    gather_values(row, size, HL_RESERVE(cache->values, row->length * size));
    row->values = cache->values.items;
}
