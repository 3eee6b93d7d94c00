#include "monitor/player/replica.h"

#include <stdlib.h>

enum { WORK_A_TURN = 8192, BORROWS_A_TURN = 1024, COPIES_A_TURN = 64, MOST_TIMEOUT = 64 };
enum { LARGE_TILE = 4096, LARGEST_TILE = 64 << 10, LARGE_MODEL = 256 << 20, MOST_OWNED = 1 << 16 };
/* An element is in a checkpoint once stored and again once loaded, and only HL_SHARE_TO_READ of the room is used. */
enum { ROOM_A_MODEL_BYTE = 4 };

static hl_kept keep_head(hl_temp_store *temp_store, const hl_model *model) {
    hl_bytes bytes = {0};
    hl_model_save(model, &bytes);
    hl_kept head = hl_temp_store_put(temp_store, bytes.items, bytes.count);
    free(bytes.items);
    return head;
}

bool hl_past_init(hl_past *past, const hl_stream *stream, uint64_t limit, uint64_t most, uint64_t memory,
                  hl_error *error) {
    *past = (hl_past){.model_options = {.detail = true, .checkpoints = true, .budget = memory},
                      .elastic = most > limit ? limit : 0,
                      .growing = true};
    if (!(past->temp_store = hl_temp_store_open(limit, most, error)))
        return false;
    past->spool = hl_spool_new(past->temp_store, stream);
    past->checkpoints = hl_checkpoints_new(past->temp_store);
    pthread_mutex_init(&past->writing, NULL);
    hl_model empty;
    hl_model_init(&empty, past->model_options);
    hl_kept head = keep_head(past->temp_store, &empty);
    hl_spool_set_checkpoint(past->spool, 0, hl_checkpoints_add(past->checkpoints, 0, head, &(hl_tile_versions){0}));
    hl_model_fini(&empty);
    return true;
}

void hl_past_fini(hl_past *past) {
    hl_checkpoints_free(past->checkpoints);
    hl_spool_free(past->spool);
    hl_temp_store_close(past->temp_store);
    pthread_mutex_destroy(&past->writing);
}

bool hl_past_give_up(hl_past *past) {
    if (!hl_spool_give_up(past->spool))
        return false;
    hl_checkpoints_retire(past->checkpoints, hl_spool_describe(past->spool).first);
    return true;
}

void hl_replica_init(hl_replica *replica, hl_past *past) {
    *replica = (hl_replica){.past = past, .spool_reader = hl_spool_reader_new(past->spool)};
    hl_model_init(&replica->model, past->model_options);
}

void hl_replica_fini(hl_replica *replica) {
    hl_model_fini(&replica->model);
    hl_spool_reader_free(replica->spool_reader);
    free(replica->copied.items);
    free(replica->owned.items);
}

/* Moves the model's dirty keys into `copied`, each once, and returns that. */
static const hl_keys *gather_changes(hl_replica *replica) {
    hl_map known = {0};
    size_t before = replica->copied.count;
    for (size_t i = 0; i < before; i++)
        hl_map_set(&known, replica->copied.items[i], 1);
    for (size_t i = 0; i < replica->model.dirty.count; i++)
        if (!before || !hl_map_get(&known, replica->model.dirty.items[i]))
            HL_PUSH(replica->copied, replica->model.dirty.items[i]);
    hl_map_fini(&known);
    hl_model_clean(&replica->model);
    return &replica->copied;
}

static void rebase(hl_replica *replica, uint64_t checkpoint) {
    replica->base = checkpoint;
    replica->copied.count = 0;
    hl_model_clean(&replica->model);
}

static void set_tile(hl_model *model, hl_tile_version tile) {
    if (tile.kept.bytes)
        hl_model_borrow_tile(model, tile.head, tile.kept.bytes);
    else
        hl_model_erase_tile(model, tile.key);
}

bool hl_replica_restore(hl_replica *replica, uint64_t segment) {
    hl_past *past = replica->past;
    if (!hl_spool_reader_seek(replica->spool_reader, segment))
        return false;
    if (!hl_checkpoints_has(past->checkpoints, replica->base)) {
        /* What it borrowed may be gone. */
        hl_model_fini(&replica->model);
        hl_model_init(&replica->model, past->model_options);
    }
    uint64_t checkpoint = hl_spool_checkpoint(past->spool, segment);
    hl_tile_versions tiles = {0};
    hl_kept head = hl_checkpoints_plan(past->checkpoints, replica->base, gather_changes(replica), checkpoint, &tiles);
    hl_model_load(&replica->model, head.bytes);
    for (size_t i = 0; i < tiles.count; i++)
        set_tile(&replica->model, tiles.items[i]);
    free(tiles.items);
    rebase(replica, checkpoint);
    return true;
}

static bool has_room(hl_past *past) {
    while (hl_temp_store_share(past->temp_store) > HL_SHARE_TO_CHECKPOINT)
        if (!past->growing || !hl_past_give_up(past))
            return false;
    return true;
}

static bool is_same(hl_kept kept, const hl_bytes *bytes) {
    return kept.bytes && kept.size == bytes->count && memcmp(kept.bytes, bytes->items, kept.size) == 0;
}

/* Returns its number, or HL_NONE if it does not fit. */
static uint64_t write_checkpoint(hl_replica *replica, uint64_t segment) {
    hl_past *past = replica->past;
    const hl_keys *keys = gather_changes(replica);
    hl_tile_versions tiles = {0}, known = {0};
    hl_bytes bytes = {0};
    /* Some changes since an older base are in the newest checkpoint already. They must not get a second version: the
     * first would be released, while a replica that borrowed it meets no event to make it take a copy. */
    uint64_t newest = hl_checkpoints_newest(past->checkpoints);
    if (replica->base != newest)
        hl_checkpoints_plan(past->checkpoints, newest, keys, newest, &known);
    if (past->elastic)
        hl_temp_store_widen(past->temp_store, past->elastic + ROOM_A_MODEL_BYTE * replica->model.bytes);
    bool fits = has_room(past);
    for (size_t i = 0; i < keys->count && fits; i++) {
        bytes.count = 0;
        hl_model_save_tile(&replica->model, keys->items[i], &bytes);
        if (i < known.count && is_same(known.items[i].kept, &bytes))
            continue;
        HL_PUSH(tiles, (hl_tile_version){keys->items[i], hl_temp_store_put(past->temp_store, bytes.items, bytes.count),
                                         bytes.count >= LARGE_TILE ? hl_memdup(bytes.items, HL_SAVED_HEAD) : NULL});
        fits = has_room(past);
    }
    uint64_t checkpoint = HL_NONE;
    if (fits) {
        checkpoint =
            hl_checkpoints_add(past->checkpoints, segment, keep_head(past->temp_store, &replica->model), &tiles);
        hl_spool_set_checkpoint(past->spool, segment, checkpoint);
        replica->timeout = 0;
    } else {
        for (size_t i = 0; i < tiles.count; i++) {
            hl_temp_store_release(past->temp_store, tiles.items[i].kept);
            free((void *)tiles.items[i].head);
        }
        replica->timeout = HL_MIN(2 * replica->timeout + 1, MOST_TIMEOUT);
        replica->retry_at = segment + replica->timeout;
        past->cramped = true;
    }
    free(tiles.items);
    free(known.items);
    free(bytes.items);
    return checkpoint;
}

bool hl_replica_cross(hl_replica *replica) {
    hl_past *past = replica->past;
    uint64_t segment = replica->spool_reader->segment + 1, checkpoint = hl_spool_checkpoint(past->spool, segment);
    if (checkpoint == HL_NONE && segment >= replica->retry_at) {
        pthread_mutex_lock(&past->writing);
        checkpoint = hl_spool_checkpoint(past->spool, segment);
        /* Its changes since `base` cover those since the newest checkpoint, should that be a later one. */
        if (segment > hl_spool_describe(past->spool).frontier)
            checkpoint = write_checkpoint(replica, segment);
        pthread_mutex_unlock(&past->writing);
    }
    if (checkpoint == HL_NONE)
        return false;
    const hl_keys *changed = gather_changes(replica);
    for (size_t i = 0; i < changed->count && replica->owned.count < MOST_OWNED; i++)
        HL_PUSH(replica->owned, changed->items[i]);
    rebase(replica, checkpoint);
    return true;
}

hl_played hl_replica_play(hl_replica *replica, const hl_stop *stop, hl_error *error) {
    hl_spool_reader *spool_reader = replica->spool_reader;
    const hl_stop until = *stop;
    uint32_t work = 0;
    do {
        if (!hl_spool_reader_next(spool_reader, 0, error) ||
            !hl_model_apply(&replica->model, &spool_reader->stream, spool_reader->event, error))
            return HL_PLAYED_ERROR;
        const hl_event *event = spool_reader->event;
        if (until.matcher && hl_matcher_test(until.matcher, &spool_reader->stream, event, until.hit))
            return HL_PLAYED_HIT;
        if (until.kinds >> event->kind & 1 && hl_is_packet(event))
            return HL_PLAYED_KIND;
        work += hl_event_work(event);
    } while (spool_reader->left && spool_reader->stream.packets < until.position && work < WORK_A_TURN);
    return HL_PLAYED_SOME;
}

static void yield_now_and_then(hl_turn_taker turns, size_t done, size_t a_turn) {
    if (done % a_turn == 0) {
        turns.pass(turns.context);
        turns.take(turns.context);
    }
}

void hl_replica_shed(hl_replica *shown, hl_turn_taker turns) {
    uint64_t large = HL_MIN(shown->model.options.budget / 4, (uint64_t)LARGE_MODEL);
    if (shown->model.bytes < large || shown->owned.count < large / LARGEST_TILE)
        return;
    hl_tile_versions tiles = {0};
    hl_checkpoints_plan(shown->past->checkpoints, shown->base, &shown->owned, shown->base, &tiles);
    turns.take(turns.context);
    for (size_t i = 0; i < tiles.count; i++) {
        if (tiles.items[i].kept.bytes)
            hl_model_shed_tile(&shown->model, tiles.items[i].head, tiles.items[i].kept.bytes);
        yield_now_and_then(turns, i + 1, BORROWS_A_TURN);
    }
    turns.pass(turns.context);
    shown->owned.count = 0;
    free(tiles.items);
}

/* Takes a turn and the spare's spool reader, and then the head and the tiles that `skipped` does not have. */
static void begin_change(hl_replica *shown, hl_replica *spare, const uint8_t *head, const hl_tile_versions *tiles,
                         const hl_map *skipped, hl_turn_taker turns) {
    turns.take(turns.context);
    hl_spool_reader *old = shown->spool_reader;
    shown->spool_reader = spare->spool_reader;
    spare->spool_reader = old;
    hl_model_load(&shown->model, head);
    for (size_t i = 0; i < tiles->count; i++) {
        if (!hl_map_get(skipped, tiles->items[i].key))
            set_tile(&shown->model, tiles->items[i]);
        yield_now_and_then(turns, i + 1, BORROWS_A_TURN);
    }
}

static void end_change(hl_replica *shown, hl_replica *spare, uint64_t base, hl_turn_taker turns) {
    rebase(shown, base);
    turns.pass(turns.context);
    hl_spool_reader_release(spare->spool_reader); /* Until now it kept what `shown` had borrowed. */
}

void hl_replica_copy(hl_replica *shown, hl_replica *spare, hl_turn_taker turns) {
    hl_tile_versions tiles = {0};
    hl_checkpoints_plan(shown->past->checkpoints, shown->base, gather_changes(shown), spare->base, &tiles);
    const hl_keys *changed = gather_changes(spare);
    hl_map is_changed = {0};
    for (size_t i = 0; i < changed->count; i++)
        hl_map_set(&is_changed, changed->items[i], 1);
    hl_bytes bytes = {0};
    hl_model_save(&spare->model, &bytes);

    begin_change(shown, spare, bytes.items, &tiles, &is_changed, turns);
    for (size_t i = 0; i < changed->count; i++) {
        bytes.count = 0;
        hl_model_save_tile(&spare->model, changed->items[i], &bytes);
        hl_model_load_tile(&shown->model, bytes.items);
        yield_now_and_then(turns, i + 1, COPIES_A_TURN);
    }
    end_change(shown, spare, spare->base, turns);

    for (size_t i = 0; i < changed->count; i++)
        HL_PUSH(shown->copied, changed->items[i]);
    hl_map_fini(&is_changed);
    free(tiles.items);
    free(bytes.items);
}

bool hl_replica_leap(hl_replica *shown, hl_replica *spare, uint64_t segment, hl_turn_taker turns) {
    hl_past *past = shown->past;
    if (!hl_spool_reader_seek(spare->spool_reader, segment))
        return false;
    uint64_t checkpoint = hl_spool_checkpoint(past->spool, segment);
    hl_tile_versions tiles = {0};
    hl_kept head = hl_checkpoints_plan(past->checkpoints, shown->base, gather_changes(shown), checkpoint, &tiles);
    begin_change(shown, spare, head.bytes, &tiles, &(hl_map){0}, turns);
    end_change(shown, spare, checkpoint, turns);
    free(tiles.items);
    return true;
}
