#include "tests/unit/player/support.h"

#include "monitor/analysis/model/read.h"
#include "monitor/source/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

hl_player *open_player(hl_source *source, hl_player_options options) {
    hl_player *player;
    CHECK(player = hl_player_open(source, &options, &error));
    return player;
}

hl_player *open_and_read(hl_source *source, hl_player_options options) {
    options.paused = true;
    hl_player *player = open_player(source, options);
    CHECK(hl_player_wait_read(player, &error));
    return player;
}

uint64_t settle(hl_player *player) {
    CHECK(hl_player_wait(player, &error));
    return hl_player_get_status(player).position;
}

bool has_message(hl_player *player, const char *part) {
    for (size_t i = hl_player_get_status(player).message_count; i--;)
        if (strstr(hl_player_message(player, i).text, part))
            return true;
    return false;
}

hl_source *open_packed(const char *path) {
    char plain[] = "/tmp/hlive-test-XXXXXX";
    close(mkstemp(plain));
    char *command = hl_format("xz -dc '%s' > %s", path, plain);
    assert_int_equal(system(command), 0);
    free(command);
    hl_source *source;
    CHECK(source = hl_file_open(plain, false, &error));
    unlink(plain);
    return source;
}

#define HASH(...) hl_hash((const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

/* A sum, because the order of tiles depends on the way that the cursor came. */
static uint64_t digest_part(const hl_func *func, size_t part) {
    const hl_tiles *tiles = &func->parts.items[part]->tiles;
    uint64_t sum = 0;
    for (size_t i = 0; i < tiles->all.count; i++)
        for (uint32_t cell = 0; cell < tiles->all.items[i]->cells; cell++) {
            hl_element e;
            int32_t coords[HL_MAX_DIMS];
            if (!hl_tile_element(func, part, tiles->all.items[i], cell, &e))
                continue;
            hl_tile_coords(tiles, tiles->all.items[i], cell, coords);
            sum +=
                HASH(func->index, part, hl_hash(coords, tiles->dims * sizeof *coords), e.value.bits, e.stores, e.loads,
                     e.redundant_stores, e.reuse_distance, e.stored_at, e.loaded_at, e.store_thread, e.load_thread);
        }
    return sum;
}

uint64_t digest(const hl_model *model, const hl_stream *stream) {
    uint64_t sum = HASH(model->packets, model->lost, model->runs, model->live_bytes, model->peak_live_bytes,
                        stream->packets, stream->lost, stream->time);
    for (size_t i = 0; i < model->funcs.count; i++) {
        const hl_func *func = model->funcs.items[i];
        const hl_figures *f = &func->figures;
        if (f->seen)
            sum += HASH(i, f->partial, f->producing, f->consuming, f->loads, f->stores, f->elements_loaded,
                        f->elements_stored, f->elements_never_loaded, f->redundant_stores, f->nan_stores,
                        f->realizations, f->live_bytes, f->produces, func->live.count, hl_func_reuse_distance(func));
        for (size_t part = 0; part < func->parts.count; part++)
            sum += digest_part(func, part);
    }
    for (size_t i = 0; i < model->edges.count; i++) {
        const hl_edge *edge = &model->edges.items[i];
        sum += hl_edge_status(model, edge) * HASH(edge->from, edge->to, edge->packet);
    }
    for (size_t slot = 0; slot < stream->slots.count; slot++) {
        const hl_scope *scope = stream->slots.items[slot];
        sum += scope ? HASH(slot, scope->serial, scope->name, scope->packet, scope->depth) : 0;
    }
    return sum;
}

uint64_t player_digest(hl_player *player) {
    hl_look look = hl_player_look(player);
    uint64_t sum = digest(look.model, look.stream);
    hl_player_release(player);
    return sum;
}

static bool play_one(hl_source *source, hl_model *model) {
    const hl_event *event;
    hl_next next;
    CHECK((next = source->next(source, &event, &error)) != HL_NEXT_ERROR);
    if (next == HL_NEXT_EVENT && model)
        CHECK(hl_model_apply(model, &source->stream, event, &error));
    return next == HL_NEXT_EVENT;
}

void digest_by_playing(hl_source *source, uint64_t *positions, size_t count) {
    hl_model model;
    hl_model_init(&model, (hl_model_options){.detail = true});
    for (size_t i = 0; i < count; i++) {
        while (source->stream.packets < positions[i] && play_one(source, &model))
            continue;
        positions[i] = digest(&model, &source->stream);
    }
    hl_model_fini(&model);
    source->close(source);
}

uint64_t count_packets(hl_source *source) {
    while (play_one(source, NULL))
        continue;
    uint64_t packets = source->stream.packets;
    source->close(source);
    return packets;
}
