/* A slice: one thread's loads and stores, as the records that lie in its ring (ring.h). A writer that takes them in
 * that form does a third of the work of taking them as events. It asks for the first of each sort as an event, and
 * notes what it made of that under the record's *key*. Any later record with that key differs only in its coordinates
 * and value, for as long as the slice's `shape` and `sites` stay the same.
 *
 * The program can write to the records at any time, so a key is read once and decides all sizes. */
#pragma once

#include "proto/base/bytes.h"
#include "proto/ring/ring.h"

enum {
    HL_SLICE_KEYS = 2 * HL_SITES, /* No two keys that hold at once are the same modulo this. */
    HL_SLICE_MARGIN = 32,         /* Bytes that may be read past a record that hl_slice_holds. */
};

typedef struct hl_slice_site {
    hl_event event;                /* All but what each record brings. */
    uint32_t word, scattered_word; /* Of its two forms of record; 0 if it is undefined. */
    uint32_t parent_uid;           /* What the event's parent and scope were found from, */
    uint8_t layout;
    uint64_t shape; /* and the slice's shape at the time. */
} hl_slice_site;

typedef struct hl_ring_slice {
    const uint8_t *at, *end; /* Other records may come before the end, and stop the slice. */
    hl_slice_site *sites;
    const hl_slice_site *last_site;
    uint64_t shape;    /* Changes whenever a site is defined, a scope opens or closes, or a thread moves to another. */
    uint64_t *packets; /* The stream's. */
} hl_ring_slice;

/* A record's word and its parent's uid. Never 0 for a load or store. */
HL_INLINE uint64_t hl_slice_key(const uint8_t *record) {
    typedef uint64_t two_words __attribute__((aligned(4), may_alias));
    return *(const volatile two_words *)record;
}

HL_INLINE size_t hl_slice_key_size(uint64_t key) {
    return hl_record_size((uint32_t)key);
}

/* Whether the record at `at` has that key, and it and the margin after it lie before `end`. */
HL_INLINE bool hl_slice_holds(const uint8_t *at, const uint8_t *end, uint64_t key, uint64_t known_key) {
    return key == known_key && key && (ptrdiff_t)(hl_slice_key_size(key) + HL_SLICE_MARGIN) <= end - at;
}

/* Its coordinates, which any strides and then the value follow. */
HL_INLINE const uint32_t *hl_slice_numbers(const uint8_t *record) {
    /* The writer is on another core, so each line is a miss that the hardware foresees only within a page. */
    __builtin_prefetch(record + 1024);
    return (const uint32_t *)record + 2;
}

/* Makes the site's event that of a record with one of its two words. */
HL_INLINE hl_event *hl_slice_point(hl_slice_site *its, const uint8_t *record, uint32_t word) {
    hl_event *access = &its->event;
    bool strided = word == its->word && access->lanes > 1;
    access->coords = (const int32_t *)hl_slice_numbers(record);
    access->strides = strided ? access->coords + access->dims : NULL;
    access->value = access->coords + (size_t)access->dims * (strided ? 2 : access->lanes);
    return access;
}

/* Moves on to `at`, past `count` records, of which the last had that key. Returns that one's event. */
HL_INLINE hl_event *hl_slice_pass(hl_ring_slice *slice, const uint8_t *at, uint64_t count, uint64_t key) {
    hl_slice_site *its = &slice->sites[key % HL_SITES];
    hl_event *access = hl_slice_point(its, at - hl_slice_key_size(key), (uint32_t)key);
    access->id = (int32_t)(*slice->packets += count);
    slice->last_site = its;
    slice->at = at;
    return access;
}

/* The next event, applied to the stream, and its key; NULL where the slice ends. */
HL_INLINE const hl_event *hl_slice_next(hl_ring_slice *slice, uint64_t *key) {
    size_t room = (size_t)(slice->end - slice->at);
    if (room < hl_access_size(0, 1))
        return NULL;
    *key = hl_slice_key(slice->at);
    uint32_t word = (uint32_t)*key;
    const hl_slice_site *its = &slice->sites[word % HL_SITES];
    if ((word != its->word && word != its->scattered_word) || hl_record_size(word) > room ||
        *key >> 32 != its->parent_uid || its->shape != slice->shape)
        return NULL;
    return hl_slice_pass(slice, slice->at + hl_record_size(word), 1, *key);
}

/* The keys that a writer has taken note of, each at its number modulo HL_SLICE_KEYS. Empty when zeroed. */
typedef struct hl_slice_notes {
    uint64_t keys[HL_SLICE_KEYS];
    uint16_t used[HL_SLICE_KEYS];
    size_t count;
    const hl_slice_site *sites;
    uint64_t shape;
} hl_slice_notes;

static inline void hl_slice_notes_clear(hl_slice_notes *notes) {
    while (notes->count)
        notes->keys[notes->used[--notes->count]] = 0;
}

/* Drops those that may not hold in this slice. */
static inline void hl_slice_notes_begin(hl_slice_notes *notes, const hl_ring_slice *slice) {
    if (notes->sites != slice->sites || notes->shape != slice->shape)
        hl_slice_notes_clear(notes);
    notes->sites = slice->sites;
    notes->shape = slice->shape;
}

static inline size_t hl_slice_notes_add(hl_slice_notes *notes, uint64_t key) {
    size_t index = key % HL_SLICE_KEYS;
    if (!notes->keys[index])
        notes->used[notes->count++] = (uint16_t)index;
    notes->keys[index] = key;
    return index;
}
