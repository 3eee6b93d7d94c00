#include "monitor/player/checkpoints.h"

#include "proto/os/worker.h"

#include <stdlib.h>

enum {
    WRITE_BYTES = 1 << 20, /* Smaller writes cost the system more for each byte. */
    LARGEST_TILE = sizeof(hl_tile) + HL_MAX_DIMS * sizeof(int32_t),
    MOST_BACKOFF = 64,          /* Segments. */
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
    uint64_t retry_at, backoff; /* After one did not fit: where to try again, and how many segments on that is. */
    hl_worker worker;
    /* The one being written: the model's unsaved tiles, a copy of each, and its head. */
    uint64_t segment, number;
    HL_ARRAY(hl_tile *) originals;
    HL_ARRAY(hl_kept) pieces; /* The copies and then the head: in memory at first, and in the file at last. */
    hl_bytes copies, head;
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

static void write_checkpoint(void *context);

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
    hl_worker_init(&self->worker, "hlive-saver", write_checkpoint, past);

    hl_model empty;
    hl_model_init(&empty, past->model_options);
    hl_model_save(&empty, &self->head);
    HL_PUSH(self->all, (checkpoint){.head = hl_temp_store_put(past->temp_store, self->head.items, self->head.count)});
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
    hl_worker_fini(&self->worker);
    void *arrays[] = {self->all.items,    self->tiles.items,     self->originals.items,
                      self->pieces.items, self->copies.items,    self->head.items,
                      self->planes.items, self->addresses.items, self->packed.items};
    for (size_t i = 0; i < HL_COUNT(arrays); i++)
        free(arrays[i]);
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

static hl_tile *copy_at(const hl_checkpoints *self, size_t index) {
    return (hl_tile *)(self->copies.items + index * LARGEST_TILE);
}

static void add_checkpoint(hl_past *past) {
    hl_checkpoints *self = past->checkpoints;
    size_t count = self->originals.count, hot = 0;
    checkpoint added = {self->segment, self->pieces.items[count], hl_alloc(count, sizeof *added.tiles), count};
    pthread_mutex_lock(&self->lock);
    self->number = self->first + self->all.count;
    for (size_t i = 0; i < count; i++) {
        tile_past *tile = past_of(self, copy_at(self, i));
        added.tiles[i] = (uint32_t)(tile - self->tiles.items);
        hot += tile->count && tile->versions[tile->count - 1].checkpoint + 1 == self->number;
        tile->versions = hl_realloc(tile->versions, tile->count + 1, sizeof *tile->versions);
        tile->versions[tile->count++] = (version){self->number, self->pieces.items[i]};
    }
    HL_PUSH(self->all, added);
    pthread_mutex_unlock(&self->lock);
    past->due = self->segment + HL_MIN(1 + hot / HOT_TILES_A_SEGMENT, HL_MOST_SPACING);
    hl_spool_set_checkpoint(past->spool, self->segment, self->number);
}

static void write_checkpoint(void *context) {
    hl_past *past = context;
    hl_checkpoints *self = past->checkpoints;
    HL_RESERVE(self->packed, (size_t)2 * WRITE_BYTES); /* It may not move, since there are pointers into it. */
    size_t count = self->originals.count, done = 0;
    bool fits = true;
    for (; fits && done < count; done++) {
        queue_planes(self, copy_at(self, done), newest_version(self, copy_at(self, done)));
        if (self->plane_bytes >= WRITE_BYTES || done + 1 == count)
            fits = write_planes(past);
    }
    if ((fits = fits && make_room(past, count * LARGEST_TILE + self->head.count))) {
        hl_temp_store_put_all(past->temp_store, self->pieces.items, count + 1);
        add_checkpoint(past);
    }
    while (!fits && done--)
        release_planes(past, copy_at(self, done), newest_version(self, copy_at(self, done)));
    self->backoff = fits ? 0 : HL_MIN(2 * self->backoff + 1, MOST_BACKOFF);
    self->retry_at = self->segment + self->backoff;
    past->cramped |= !fits;
}

/* Needs `writing`. If the segment is to get a checkpoint, it copies all that write_checkpoint needs but the planes. */
static bool prepare(hl_past *past, const hl_model *model, uint64_t segment, bool goes_on) {
    hl_checkpoints *self = past->checkpoints;
    if (segment <= self->passed || segment < past->due || (goes_on && segment < self->retry_at))
        return false;
    if (self->elastic)
        hl_temp_store_widen(past->temp_store, self->elastic + ROOM_A_MODEL_BYTE * model->bytes);
    self->segment = segment;
    self->number = HL_NONE;
    self->originals.count = self->pieces.count = self->head.count = 0;
    HL_RESERVE(self->copies, model->unsaved.count * LARGEST_TILE);
    for (size_t i = 0; i < model->unsaved.count; i++) {
        hl_tile *tile = model->unsaved.items[i];
        size_t size = hl_tile_size(hl_model_tiles_of(model, tile));
        HL_PUSH(self->originals, tile);
        HL_PUSH(self->pieces, (hl_kept){memcpy(copy_at(self, i), tile, size), size});
    }
    hl_model_save(model, &self->head);
    HL_PUSH(self->pieces, (hl_kept){self->head.items, self->head.count});
    return true;
}

/* Releases `writing`, and returns the segment's checkpoint. */
static uint64_t conclude(hl_past *past, uint64_t segment, bool goes_on) {
    hl_checkpoints *self = past->checkpoints;
    uint64_t number = hl_spool_checkpoint(past->spool, segment);
    if (number == HL_NONE && goes_on)
        self->passed = HL_MAX(self->passed, segment);
    pthread_mutex_unlock(&self->writing);
    return number;
}

uint64_t hl_past_checkpoint(hl_past *past, const hl_model *model, uint64_t segment, bool goes_on) {
    uint64_t number = hl_spool_checkpoint(past->spool, segment);
    if (number != HL_NONE)
        return number;
    pthread_mutex_lock(&past->checkpoints->writing);
    if (prepare(past, model, segment, goes_on))
        write_checkpoint(past);
    return conclude(past, segment, goes_on);
}

bool hl_past_start_checkpoint(hl_past *past, hl_model *model, uint64_t segment) {
    hl_checkpoints *self = past->checkpoints;
    if (segment < past->due)
        return false;
    pthread_mutex_lock(&self->writing);
    if (!prepare(past, model, segment, true)) {
        pthread_mutex_unlock(&self->writing);
        return false;
    }
    hl_model_mark_saved(model, false);
    hl_worker_start(&self->worker);
    return true;
}

uint64_t hl_past_finish_checkpoint(hl_past *past, hl_model *model) {
    hl_checkpoints *self = past->checkpoints;
    hl_worker_await(&self->worker);
    for (size_t i = 0; i < self->originals.count; i++) {
        self->originals.items[i]->history = copy_at(self, i)->history;
        hl_model_settle_tile(model, self->originals.items[i], self->number == HL_NONE ? NULL : copy_at(self, i));
    }
    return conclude(past, self->segment, true);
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
