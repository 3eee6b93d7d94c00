/* A hash map from 64-bit keys to non-zero 64-bit values, empty when zeroed. To walk it, take every one of
 * `entries[0 .. capacity)` whose value is not 0. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct hl_map_entry {
    uint64_t key, value;
} hl_map_entry;

typedef struct hl_map {
    hl_map_entry *entries;
    size_t count, capacity;
} hl_map;

/* A bijection that spreads every bit of the input over the output. */
static inline uint64_t hl_mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static inline uint64_t hl_hash(const void *bytes, size_t size) {
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < 8 ? size - at : 8);
        hash = hl_mix(hash ^ word);
    }
    return hash;
}

/* 0 if the key is absent. */
uint64_t hl_map_get(const hl_map *map, uint64_t key);
/* A value of 0 removes the key. */
void hl_map_set(hl_map *map, uint64_t key, uint64_t value);
/* Leaves the map empty and usable. */
void hl_map_fini(hl_map *map);
