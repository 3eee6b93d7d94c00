#include "monitor/player/checkpoints.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct version {
    uint64_t checkpoint;
    hl_kept kept;
    uint8_t *head; /* Or NULL. */
} version;

typedef struct tile_past {
    uint64_t key;
    uint64_t planned;  /* The latest plan that has it. */
    version *versions; /* Oldest first. Most tiles have two or three, so there is no spare room. */
    size_t count;
} tile_past;

typedef struct checkpoint {
    uint64_t segment;
    hl_kept head;
    uint32_t *tiles; /* Those that have a version here. */
    size_t tile_count;
} checkpoint;

struct hl_checkpoints {
    hl_temp_store *temp_store;
    pthread_mutex_t lock;
    HL_ARRAY(checkpoint) all;
    uint64_t first, plans;
    HL_ARRAY(tile_past) tiles;
    hl_map index; /* From a key to its place in `tiles`, plus one. */
};

hl_checkpoints *hl_checkpoints_new(hl_temp_store *temp_store) {
    hl_checkpoints *checkpoints = hl_alloc(1, sizeof *checkpoints);
    checkpoints->temp_store = temp_store;
    pthread_mutex_init(&checkpoints->lock, NULL);
    return checkpoints;
}

static void release_version(hl_checkpoints *checkpoints, const version *gone) {
    hl_temp_store_release(checkpoints->temp_store, gone->kept);
    free(gone->head);
}

void hl_checkpoints_free(hl_checkpoints *checkpoints) {
    for (size_t i = 0; i < checkpoints->all.count; i++) {
        hl_temp_store_release(checkpoints->temp_store, checkpoints->all.items[i].head);
        free(checkpoints->all.items[i].tiles);
    }
    for (size_t i = 0; i < checkpoints->tiles.count; i++) {
        tile_past *tile = &checkpoints->tiles.items[i];
        for (size_t k = 0; k < tile->count; k++)
            release_version(checkpoints, &tile->versions[k]);
        free(tile->versions);
    }
    free(checkpoints->all.items);
    free(checkpoints->tiles.items);
    hl_map_fini(&checkpoints->index);
    pthread_mutex_destroy(&checkpoints->lock);
    free(checkpoints);
}

static uint32_t tile_index(hl_checkpoints *checkpoints, uint64_t key) {
    uint64_t found = hl_map_get(&checkpoints->index, key);
    if (!found) {
        HL_PUSH(checkpoints->tiles, (tile_past){.key = key});
        hl_map_set(&checkpoints->index, key, found = checkpoints->tiles.count);
    }
    return (uint32_t)(found - 1);
}

uint64_t hl_checkpoints_add(hl_checkpoints *checkpoints, uint64_t segment, hl_kept head,
                            const hl_tile_versions *tiles) {
    checkpoint added = {segment, head, hl_alloc(tiles->count, sizeof *added.tiles), tiles->count};
    pthread_mutex_lock(&checkpoints->lock);
    uint64_t number = checkpoints->first + checkpoints->all.count;
    for (size_t i = 0; i < tiles->count; i++) {
        added.tiles[i] = tile_index(checkpoints, tiles->items[i].key);
        tile_past *tile = &checkpoints->tiles.items[added.tiles[i]];
        tile->versions = hl_realloc(tile->versions, tile->count + 1, sizeof *tile->versions);
        tile->versions[tile->count++] = (version){number, tiles->items[i].kept, (uint8_t *)tiles->items[i].head};
    }
    HL_PUSH(checkpoints->all, added);
    pthread_mutex_unlock(&checkpoints->lock);
    return number;
}

/* The second checkpoint inherits those of the first's tiles that it did not replace. */
static void retire_first(hl_checkpoints *checkpoints) {
    checkpoint *all = checkpoints->all.items;
    checkpoints->first++;
    for (size_t i = 0; i < all[1].tile_count; i++) {
        tile_past *tile = &checkpoints->tiles.items[all[1].tiles[i]];
        if (tile->versions[0].checkpoint < checkpoints->first) {
            release_version(checkpoints, &tile->versions[0]);
            memmove(tile->versions, tile->versions + 1, --tile->count * sizeof *tile->versions);
        }
    }
    hl_temp_store_release(checkpoints->temp_store, all[0].head);
    free(all[0].tiles);
    memmove(all, all + 1, --checkpoints->all.count * sizeof *all);
}

void hl_checkpoints_retire(hl_checkpoints *checkpoints, uint64_t segment) {
    pthread_mutex_lock(&checkpoints->lock);
    while (checkpoints->all.count > 1 && checkpoints->all.items[1].segment <= segment)
        retire_first(checkpoints);
    pthread_mutex_unlock(&checkpoints->lock);
}

bool hl_checkpoints_has(hl_checkpoints *checkpoints, uint64_t number) {
    pthread_mutex_lock(&checkpoints->lock);
    bool has = number >= checkpoints->first;
    pthread_mutex_unlock(&checkpoints->lock);
    return has;
}

uint64_t hl_checkpoints_newest(hl_checkpoints *checkpoints) {
    pthread_mutex_lock(&checkpoints->lock);
    uint64_t number = checkpoints->first + checkpoints->all.count - 1;
    pthread_mutex_unlock(&checkpoints->lock);
    return number;
}

static void plan_tile(hl_checkpoints *checkpoints, uint32_t index, uint64_t to, hl_tile_versions *tiles) {
    tile_past *tile = &checkpoints->tiles.items[index];
    if (tile->planned == checkpoints->plans)
        return;
    tile->planned = checkpoints->plans;
    size_t low = 0, high = tile->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (tile->versions[middle].checkpoint <= to)
            low = middle + 1;
        else
            high = middle;
    }
    version found = low ? tile->versions[low - 1] : (version){0};
    HL_PUSH(*tiles, (hl_tile_version){tile->key, found.kept, found.head ? found.head : found.kept.bytes});
}

hl_kept hl_checkpoints_plan(hl_checkpoints *checkpoints, uint64_t from, const hl_keys *changed, uint64_t to,
                            hl_tile_versions *tiles) {
    tiles->count = 0;
    pthread_mutex_lock(&checkpoints->lock);
    checkpoints->plans++;
    to = HL_MAX(to, checkpoints->first);
    for (size_t i = 0; i < changed->count; i++)
        plan_tile(checkpoints, tile_index(checkpoints, changed->items[i]), to, tiles);
    if (from < checkpoints->first) {
        for (uint32_t i = 0; i < checkpoints->tiles.count; i++)
            plan_tile(checkpoints, i, to, tiles);
    } else {
        for (uint64_t number = HL_MIN(from, to) + 1; number <= HL_MAX(from, to); number++) {
            const checkpoint *between = &checkpoints->all.items[number - checkpoints->first];
            for (size_t i = 0; i < between->tile_count && tiles->count < checkpoints->tiles.count; i++)
                plan_tile(checkpoints, between->tiles[i], to, tiles);
        }
    }
    hl_kept head = checkpoints->all.items[to - checkpoints->first].head;
    pthread_mutex_unlock(&checkpoints->lock);
    return head;
}
