#include "proto/base/map.h"

#include "proto/base/alloc.h"

#include <stdlib.h>

/* The key's entry, or the free one where it belongs. */
static size_t probe(const hl_map *map, uint64_t key) {
    size_t mask = map->capacity - 1, at = hl_mix(key) & mask;
    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & mask;
    return at;
}

static void enlarge(hl_map *map) {
    hl_map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->entries = hl_alloc(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].value)
            map->entries[probe(map, old.entries[i].key)] = old.entries[i];
    free(old.entries);
}

/* Moves later entries of the same cluster back, so that no search stops early at the hole. */
static void remove_at(hl_map *map, size_t hole) {
    size_t mask = map->capacity - 1;
    for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        size_t home = hl_mix(map->entries[at].key) & mask;
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].value = 0;
    map->count--;
}

uint64_t hl_map_get(const hl_map *map, uint64_t key) {
    return map->capacity ? map->entries[probe(map, key)].value : 0;
}

void hl_map_set(hl_map *map, uint64_t key, uint64_t value) {
    if (2 * map->count >= map->capacity)
        enlarge(map);
    size_t at = probe(map, key);
    if (value) {
        map->count += !map->entries[at].value;
        map->entries[at] = (hl_map_entry){key, value};
    } else if (map->entries[at].value) {
        remove_at(map, at);
    }
}

void hl_map_fini(hl_map *map) {
    free(map->entries);
    *map = (hl_map){0};
}
