#include "monitor/player/checkpoints.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    WRITE_BYTES = 1 << 20, /* Smaller writes cost the system more for each byte. */
    LARGEST_TILE = sizeof(hl_tile) + HL_MAX_DIMS * sizeof(int32_t),
    MOST_TIMEOUT = 64,
    HOT_TILES_A_SEGMENT = 1024, /* Saving so many again takes about as long as playing one. */
    ROOM_A_MODEL_BYTE = 2,      /* For irregular planes, which are saved once stored and again once loaded. */
};

/* A copy of a tile, in the temporary file as its planes are. Versions that follow each other may share planes. */
typedef struct version {
    uint64_t checkpoint;
    hl_kept tile;
} version;

typedef struct tile_past {
    uint64_t restored; /* The latest restore that has set it. */
    version *versions; /* Oldest first. Most tiles have two or three, so there is no spare room. */
    size_t count;
} tile_past;

typedef struct checkpoint {
    uint64_t segment;
    hl_kept head;
    uint32_t *tiles; /* Those that have a version here. */
    size_t tile_count;
} checkpoint;

typedef struct hl_checkpoints {
    pthread_mutex_t lock;
    HL_ARRAY(checkpoint) all;
    uint64_t first, restores;
    HL_ARRAY(tile_past) tiles;
    hl_map index; /* From a key to its place in `tiles`, plus one: a tile's `history`. */

    pthread_mutex_t writing;    /* Held while one is written, and guards the rest. */
    uint64_t elastic;           /* The file's first limit, if that is to grow with the model; else 0. */
    uint64_t passed;            /* The last segment that a model has entered with no checkpoint. */
    uint64_t retry_at, timeout; /* After one did not fit: the segment at which to try again. */
    /* The planes for the next write, and where their addresses in the file belong. */
    HL_ARRAY(hl_kept) planes;
    HL_ARRAY(void **) addresses;
    size_t plane_bytes;
    hl_bytes packed;
} hl_checkpoints;

static const hl_tile no_tile;

static const hl_tile *tile_of(version of) {
    return (const hl_tile *)of.tile.bytes;
}

static void release_planes(hl_past *past, const hl_tile *tile, const hl_tile *unless_in) {
    for (unsigned plane = 0; plane < HL_MAX_PLANES; plane++)
        if (tile->planes[plane] != unless_in->planes[plane])
            hl_temp_store_release(past->temp_store, (hl_kept){tile->planes[plane], tile->sizes[plane]});
}

static void release_version(hl_past *past, const tile_past *tile, size_t index) {
    release_planes(past, tile_of(tile->versions[index]),
                   index + 1 < tile->count ? tile_of(tile->versions[index + 1]) : &no_tile);
    hl_temp_store_release(past->temp_store, tile->versions[index].tile);
}

bool hl_past_init(hl_past *past, const hl_stream *stream, uint64_t limit, uint64_t most, uint64_t memory,
                  hl_error *error) {
    *past = (hl_past){.temp_store = hl_temp_store_open(limit, most, error), .growing = true, .due = 1};
    if (!past->temp_store)
        return false;
    past->spool = hl_spool_new(past->temp_store, stream);
    past->model_options =
        (hl_model_options){.detail = true, .checkpoints = true, .budget = memory, .pool = hl_pool_new()};
    hl_checkpoints *self = past->checkpoints = hl_alloc(1, sizeof *self);
    self->elastic = most > limit ? limit : 0;
    pthread_mutex_init(&self->lock, NULL);
    pthread_mutex_init(&self->writing, NULL);

    hl_model empty;
    hl_model_init(&empty, past->model_options);
    hl_model_save(&empty, &self->packed);
    HL_PUSH(self->all,
            (checkpoint){.head = hl_temp_store_put(past->temp_store, self->packed.items, self->packed.count)});
    self->packed.count = 0;
    hl_spool_set_checkpoint(past->spool, 0, 0);
    hl_model_fini(&empty);
    return true;
}

void hl_past_fini(hl_past *past) {
    hl_checkpoints *self = past->checkpoints;
    for (size_t i = 0; i < self->all.count; i++) {
        hl_temp_store_release(past->temp_store, self->all.items[i].head);
        free(self->all.items[i].tiles);
    }
    for (size_t i = 0; i < self->tiles.count; i++) {
        for (size_t k = 0; k < self->tiles.items[i].count; k++)
            release_version(past, &self->tiles.items[i], k);
        free(self->tiles.items[i].versions);
    }
    free(self->all.items);
    free(self->tiles.items);
    free(self->planes.items);
    free(self->addresses.items);
    free(self->packed.items);
    hl_map_fini(&self->index);
    pthread_mutex_destroy(&self->lock);
    pthread_mutex_destroy(&self->writing);
    free(self);
    hl_spool_free(past->spool);
    hl_temp_store_close(past->temp_store);
    hl_pool_free(past->model_options.pool);
}

/* The second checkpoint inherits those of the first's tiles that it did not replace. */
static void retire_first(hl_past *past) {
    hl_checkpoints *self = past->checkpoints;
    checkpoint *all = self->all.items;
    self->first++;
    for (size_t i = 0; i < all[1].tile_count; i++) {
        tile_past *tile = &self->tiles.items[all[1].tiles[i]];
        if (tile->versions[0].checkpoint < self->first) {
            release_version(past, tile, 0);
            memmove(tile->versions, tile->versions + 1, --tile->count * sizeof *tile->versions);
        }
    }
    hl_temp_store_release(past->temp_store, all[0].head);
    free(all[0].tiles);
    memmove(all, all + 1, --self->all.count * sizeof *all);
}

bool hl_past_give_up(hl_past *past) {
    if (!hl_spool_give_up(past->spool))
        return false;
    hl_checkpoints *self = past->checkpoints;
    uint64_t first = hl_spool_describe(past->spool).first;
    pthread_mutex_lock(&self->lock);
    while (self->all.count > 1 && self->all.items[1].segment <= first)
        retire_first(past);
    pthread_mutex_unlock(&self->lock);
    return true;
}

/* ---- Writing ---- */

static bool make_room(hl_past *past, size_t bytes) {
    while ((double)(hl_temp_store_used(past->temp_store) + bytes) >
           HL_SHARE_TO_CHECKPOINT * (double)hl_temp_store_limit(past->temp_store))
        if (!past->growing || !hl_past_give_up(past))
            return false;
    return true;
}

/* Needs the lock. */
static tile_past *past_of(hl_checkpoints *self, hl_tile *tile) {
    if (!tile->history)
        tile->history = (uint32_t)hl_map_get(&self->index, tile->key);
    if (!tile->history) {
        HL_PUSH(self->tiles, (tile_past){0});
        hl_map_set(&self->index, tile->key, tile->history = (uint32_t)self->tiles.count);
    }
    return &self->tiles.items[tile->history - 1];
}

/* It lasts, since only the writer adds a later one. */
static const hl_tile *newest_version(hl_checkpoints *self, hl_tile *tile) {
    pthread_mutex_lock(&self->lock);
    const tile_past *its = past_of(self, tile);
    const hl_tile *newest = its->count ? tile_of(its->versions[its->count - 1]) : &no_tile;
    pthread_mutex_unlock(&self->lock);
    return newest;
}

/* Points a copy of a tile at those planes of its newest version that are still the same, and queues the others. */
static void queue_planes(hl_checkpoints *self, hl_tile *copy, const hl_tile *newest) {
    copy->owned = 0;
    for (unsigned plane = 0; plane < HL_MAX_PLANES; plane++) {
        if (!copy->planes[plane] || copy->planes[plane] == newest->planes[plane])
            continue;
        size_t packed = hl_tile_pack(copy, plane, &self->packed);
        hl_kept bytes = {copy->planes[plane], copy->sizes[plane]};
        if (packed) {
            bytes = (hl_kept){self->packed.items + self->packed.count - packed, packed};
            copy->packed |= (uint16_t)(1U << plane);
            copy->sizes[plane] = (uint16_t)packed;
        }
        bool is_same = newest->planes[plane] && newest->sizes[plane] == bytes.size &&
                       memcmp(newest->planes[plane], bytes.bytes, bytes.size) == 0;
        copy->planes[plane] = is_same ? newest->planes[plane] : NULL;
        if (is_same) {
            self->packed.count -= packed;
            continue;
        }
        HL_PUSH(self->planes, bytes);
        HL_PUSH(self->addresses, &copy->planes[plane]);
        self->plane_bytes += bytes.size;
    }
}

static bool write_planes(hl_past *past) {
    hl_checkpoints *self = past->checkpoints;
    bool fits = make_room(past, self->plane_bytes);
    if (fits)
        hl_temp_store_put_all(past->temp_store, self->planes.items, self->planes.count);
    for (size_t i = 0; fits && i < self->planes.count; i++)
        *self->addresses.items[i] = (void *)self->planes.items[i].bytes;
    self->planes.count = self->addresses.count = self->plane_bytes = self->packed.count = 0;
    return fits;
}

/* `kept` has a version of each unsaved tile, and then the head. */
static uint64_t add_checkpoint(hl_past *past, uint64_t segment, const hl_model *model, const hl_kept *kept) {
    hl_checkpoints *self = past->checkpoints;
    size_t count = model->unsaved.count, hot = 0;
    checkpoint added = {segment, kept[count], hl_alloc(count, sizeof *added.tiles), count};
    pthread_mutex_lock(&self->lock);
    uint64_t number = self->first + self->all.count;
    for (size_t i = 0; i < count; i++) {
        tile_past *tile = &self->tiles.items[added.tiles[i] = model->unsaved.items[i]->history - 1];
        hot += tile->count && tile->versions[tile->count - 1].checkpoint + 1 == number;
        tile->versions = hl_realloc(tile->versions, tile->count + 1, sizeof *tile->versions);
        tile->versions[tile->count++] = (version){number, kept[i]};
    }
    HL_PUSH(self->all, added);
    pthread_mutex_unlock(&self->lock);
    past->due = segment + HL_MIN(1 + hot / HOT_TILES_A_SEGMENT, HL_MOST_SPACING);
    return number;
}

static uint64_t write_checkpoint(hl_past *past, const hl_model *model, uint64_t segment) {
    hl_checkpoints *self = past->checkpoints;
    if (self->elastic)
        hl_temp_store_widen(past->temp_store, self->elastic + ROOM_A_MODEL_BYTE * model->bytes);
    /* Neither buffer may move, since there are pointers into both. */
    HL_RESERVE(self->packed, 2 * WRITE_BYTES);
    size_t count = model->unsaved.count, done = 0;
    uint8_t *copies = hl_realloc(NULL, count, LARGEST_TILE);
    hl_kept *kept = hl_realloc(NULL, count + 1, sizeof *kept);
    bool fits = true;
    for (; fits && done < count; done++) {
        hl_tile *tile = model->unsaved.items[done];
        const hl_tile *newest = newest_version(self, tile);
        kept[done] = (hl_kept){copies + done * LARGEST_TILE, hl_tile_size(hl_model_tiles_of(model, tile))};
        queue_planes(self, memcpy(copies + done * LARGEST_TILE, tile, kept[done].size), newest);
        if (self->plane_bytes >= WRITE_BYTES || done + 1 == count)
            fits = write_planes(past);
    }
    hl_bytes head = {0};
    hl_model_save(model, &head);
    kept[count] = (hl_kept){head.items, head.count};
    uint64_t number = HL_NONE;
    if (fits && make_room(past, count * LARGEST_TILE + head.count)) {
        hl_temp_store_put_all(past->temp_store, kept, count + 1);
        number = add_checkpoint(past, segment, model, kept);
        hl_spool_set_checkpoint(past->spool, segment, number);
    }
    while (number == HL_NONE && done--)
        release_planes(past, (const hl_tile *)kept[done].bytes, newest_version(self, model->unsaved.items[done]));
    free(head.items);
    free(kept);
    free(copies);
    return number;
}

uint64_t hl_past_checkpoint(hl_past *past, const hl_model *model, uint64_t segment, bool goes_on) {
    hl_checkpoints *self = past->checkpoints;
    uint64_t number = hl_spool_checkpoint(past->spool, segment);
    if (number != HL_NONE)
        return number;
    pthread_mutex_lock(&self->writing);
    number = hl_spool_checkpoint(past->spool, segment);
    if (number == HL_NONE && segment > self->passed && segment >= past->due &&
        (!goes_on || segment >= self->retry_at)) {
        number = write_checkpoint(past, model, segment);
        self->timeout = number == HL_NONE ? HL_MIN(2 * self->timeout + 1, MOST_TIMEOUT) : 0;
        self->retry_at = segment + self->timeout;
        past->cramped |= number == HL_NONE;
    }
    if (number == HL_NONE && goes_on)
        self->passed = HL_MAX(self->passed, segment);
    pthread_mutex_unlock(&self->writing);
    return number;
}

/* ---- Restoring ---- */

static void restore_tile(hl_checkpoints *self, tile_past *tile, hl_model *model, uint64_t to, bool differs) {
    if (tile->restored == self->restores || !tile->count)
        return;
    tile->restored = self->restores;
    size_t low = 0, high = tile->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (tile->versions[middle].checkpoint <= to)
            low = middle + 1;
        else
            high = middle;
    }
    hl_model_set_tile(model, tile_of(tile->versions[low ? low - 1 : 0]), !low, differs);
}

void hl_past_restore(hl_past *past, hl_model *model, uint64_t from, uint64_t to, bool differs) {
    hl_checkpoints *self = past->checkpoints;
    pthread_mutex_lock(&self->lock);
    self->restores++;
    /* Two models may reach their budget at different events. */
    differs |= model->coarse;
    hl_model_load(model, self->all.items[to - self->first].head.bytes);
    differs |= model->coarse;
    for (size_t i = 0; i < model->unsaved.count; i++) {
        tile_past *tile = past_of(self, model->unsaved.items[i]);
        if (tile->count)
            restore_tile(self, tile, model, to, differs);
        else
            hl_model_set_tile(model, model->unsaved.items[i], true, differs);
    }
    for (size_t i = 0; from < self->first && i < self->tiles.count; i++)
        restore_tile(self, &self->tiles.items[i], model, to, differs);
    for (uint64_t number = HL_MIN(from, to) + 1; from >= self->first && number <= HL_MAX(from, to); number++) {
        const checkpoint *between = &self->all.items[number - self->first];
        for (size_t i = 0; i < between->tile_count; i++)
            restore_tile(self, &self->tiles.items[between->tiles[i]], model, to, differs);
    }
    pthread_mutex_unlock(&self->lock);
    hl_model_mark_saved(model, differs);
}
