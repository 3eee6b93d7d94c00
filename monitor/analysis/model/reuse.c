#include "monitor/analysis/model/reuse.h"

#include <stdlib.h>
#include <string.h>

/* A followed touch costs some ten times a plain one, so a long stream is thinned even if its elements are few: one
 * level for so many touches, up to a level that still sees several samples within the smallest cache. */
enum { TOUCHES_A_LEVEL = 1 << 18, THINNED_LEVEL = 5, FIRST_ROOM = 64 };

struct hl_reuse_touch {
    uint32_t slot;
    uint16_t bytes, rank;
};

void hl_reuse_init(hl_reuse *reuse, size_t most_elements) {
    *reuse = (hl_reuse){.most_elements = most_elements};
}

void hl_reuse_clear(hl_reuse *reuse) {
    free(reuse->places.items);
    free(reuse->order);
    free(reuse->sums);
    *reuse = (hl_reuse){
        .level = reuse->level, .most_elements = reuse->most_elements, .touches_at_level = reuse->touches_at_level};
}

void hl_reuse_fini(hl_reuse *reuse) {
    hl_reuse_clear(reuse);
}

static void add_at(hl_reuse *reuse, size_t place, uint32_t bytes) {
    for (size_t node = place + 1; node <= reuse->room; node += node & -node)
        reuse->sums[node] += bytes;
    reuse->total += bytes;
}

static uint32_t sum_after(const hl_reuse *reuse, size_t place) {
    uint32_t sum = reuse->total;
    for (size_t node = place + 1; node; node -= node & -node)
        sum -= reuse->sums[node];
    return sum;
}

/* Closes up the places that are empty or no longer followed, and leaves as much room again. */
static void compact(hl_reuse *reuse) {
    size_t kept = 0;
    for (size_t i = 0; i < reuse->count; i++) {
        struct hl_reuse_touch touch = reuse->order[i];
        if (!touch.bytes)
            continue;
        if (touch.rank >= reuse->level) {
            reuse->order[kept++] = touch;
            reuse->places.items[touch.slot] = (uint32_t)kept;
        }
    }
    reuse->count = reuse->elements = kept;
    reuse->room = HL_MAX(2 * kept, FIRST_ROOM);
    reuse->order = hl_realloc(reuse->order, reuse->room, sizeof *reuse->order);
    free(reuse->sums);
    reuse->sums = hl_alloc(reuse->room + 1, sizeof *reuse->sums);
    reuse->total = 0;
    for (size_t node = 1; node <= reuse->room; node++) {
        uint32_t bytes = node <= kept ? reuse->order[node - 1].bytes : 0;
        reuse->total += bytes;
        reuse->sums[node] += bytes;
        if (node + (node & -node) <= reuse->room)
            reuse->sums[node + (node & -node)] += reuse->sums[node];
    }
}

static void make_room(hl_reuse *reuse) {
    bool crowded = reuse->elements >= reuse->most_elements && reuse->level < HL_REUSE_MAX_LEVEL;
    if (crowded || (reuse->touches_at_level > TOUCHES_A_LEVEL && reuse->level < THINNED_LEVEL)) {
        reuse->level++;
        reuse->touches_at_level = 0;
    }
    compact(reuse);
}

uint32_t hl_reuse_add_slots(hl_reuse *reuse, size_t count) {
    HL_RESERVE(reuse->places, reuse->places.count += count);
    return (uint32_t)(reuse->places.count - count);
}

hl_reuse_sample hl_reuse_touch(hl_reuse *reuse, uint32_t slot, unsigned rank, unsigned bytes) {
    if (!reuse->room)
        compact(reuse);
    hl_reuse_sample sample = {0};
    if (reuse->places.items[slot]) {
        size_t place = reuse->places.items[slot] - 1;
        sample = (hl_reuse_sample){(uint64_t)sum_after(reuse, place) << reuse->level, UINT64_C(1) << reuse->level};
        add_at(reuse, place, -(uint32_t)reuse->order[place].bytes);
        reuse->order[place].bytes = 0;
    } else {
        reuse->elements++;
    }
    reuse->order[reuse->count] = (struct hl_reuse_touch){slot, (uint16_t)bytes, (uint16_t)rank};
    add_at(reuse, reuse->count++, bytes);
    reuse->places.items[slot] = (uint32_t)reuse->count;
    reuse->touches_at_level++;
    if (reuse->count == reuse->room)
        make_room(reuse);
    return sample;
}
