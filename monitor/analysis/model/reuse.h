/* Reuse distance: the distinct bytes touched between two touches of an element. It is exact at first. As the stream
 * grows, only a random 1 in 2^level of the elements are followed, and their distances and counts are scaled up. */
#pragma once

#include "proto/base/alloc.h"
#include "proto/base/map.h"

#include <stdbool.h>

enum { HL_REUSE_ELEMENTS = 1 << 18, HL_REUSE_MAX_LEVEL = 31 };

typedef struct hl_reuse {
    unsigned level;
    size_t most_elements;
    size_t touches_at_level;
    size_t elements;           /* Followed now. */
    HL_ARRAY(uint32_t) places; /* By slot: the place of that element in `order`, plus one; 0 before its first touch. */
    /* The elements by their latest touch. An earlier place of one that was touched again has no bytes. */
    struct hl_reuse_touch *order;
    uint32_t *sums; /* A Fenwick tree over the bytes in `order`. */
    size_t count, room;
    uint32_t total;
} hl_reuse;

/* At most twice `most_elements` are followed at once. */
void hl_reuse_init(hl_reuse *reuse, size_t most_elements);
void hl_reuse_fini(hl_reuse *reuse);

/* An element is followed while its rank is at least the level. */
static inline unsigned hl_reuse_rank(uint64_t element) {
    return (unsigned)__builtin_ctzll(hl_mix(element) | UINT64_C(1) << HL_REUSE_MAX_LEVEL);
}

typedef struct hl_reuse_sample {
    uint64_t distance;
    uint64_t weight; /* How many touches this one stands for; 0 if it is the element's first. */
} hl_reuse_sample;

/* An element that is followed needs a slot. This makes so many, and returns the first. */
uint32_t hl_reuse_add_slots(hl_reuse *reuse, size_t count);
/* For each touch of such an element. */
hl_reuse_sample hl_reuse_touch(hl_reuse *reuse, uint32_t slot, unsigned rank, unsigned bytes);
/* Forgets the elements and their slots, but not the level. */
void hl_reuse_clear(hl_reuse *reuse);
