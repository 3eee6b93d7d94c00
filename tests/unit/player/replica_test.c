/* Replicas that share a past, moved by hand into orders that their threads seldom find. */
#include "monitor/player/replica.h"
#include "tests/unit/player/support.h"

#include <stdlib.h>
#include <string.h>

enum { SPOOL_BYTES = 4 << 20, JUNK_BYTES = 60 };

static void spool_batch(hl_past *past, const hl_stream *stream, hl_encoder *encoder, uint32_t events) {
    hl_bytes batch = {0};
    hl_encoder_finish(encoder, &batch);
    hl_spool_add(past->spool, &batch, events, stream->packets, &(hl_name_set){0});
    hl_spool_cut(past->spool, stream);
    free(batch.items);
}

static void spool_segment(hl_past *past, hl_source *source, hl_encoder *encoder, uint32_t events) {
    for (uint32_t i = 0; i < events; i++) {
        const hl_event *event;
        CHECK(source->next(source, &event, &error) == HL_NEXT_EVENT);
        hl_encoder_put(encoder, &source->stream, event);
    }
    spool_batch(past, &source->stream, encoder, events);
}

static void play_segment(hl_replica *replica) {
    do
        CHECK(hl_replica_play(replica, &(hl_stop){.position = UINT64_MAX}, &error) == HL_PLAYED_SOME);
    while (hl_replica_peek(replica) == HL_AHEAD_EVENT);
}

static void overwrite_free_room(hl_temp_store *temp_store) {
    uint8_t junk[JUNK_BYTES];
    memset(junk, 0x55, sizeof junk);
    HL_ARRAY(hl_kept) all = {0};
    while (hl_temp_store_share(temp_store) < 1)
        HL_PUSH(all, hl_temp_store_put(temp_store, junk, sizeof junk));
    while (all.count)
        hl_temp_store_release(temp_store, all.items[--all.count]);
    free(all.items);
}

static void borrowed_planes_outlast_a_checkpoint_that_was_missed(void **state) {
    (void)state;
    hl_source *source = script_open((script_options){.runs = 1, .width = 8, .height = 1536});
    hl_past past;
    CHECK(hl_past_init(&past, &source->stream, SPOOL_BYTES, SPOOL_BYTES, 1 << 30, &error));
    hl_encoder *encoder = hl_encoder_new();
    for (int segment = 0; segment < 3; segment++)
        spool_segment(&past, source, encoder, segment ? 3000 : 30000);
    hl_replica hasty, borrower;
    hl_replica_init(&hasty, &past);
    hl_replica_init(&borrower, &past);

    assert_true(hl_replica_restore(&hasty, 0) && hl_replica_restore(&borrower, 0));
    play_segment(&hasty);
    play_segment(&borrower);
    play_segment(&borrower);
    /* With no room, one of them passes the start of segment 2. The other must not write a checkpoint there. */
    past.growing = false;
    void *zeros = hl_alloc(SPOOL_BYTES, 1);
    hl_kept junk = hl_temp_store_put(past.temp_store, zeros, SPOOL_BYTES);
    play_segment(&hasty);
    play_segment(&hasty);
    hl_temp_store_release(past.temp_store, junk);
    free(zeros);
    assert_true(past.cramped);
    assert_int_equal(hl_past_checkpoint(&past, &borrower.model, 2, false), HL_NONE);
    play_segment(&borrower);
    assert_true(hl_past_give_up(&past) && hl_past_give_up(&past));
    overwrite_free_room(past.temp_store);
    assert_int_equal(digest(&borrower.model, &borrower.spool_reader->stream),
                     digest(&hasty.model, &hasty.spool_reader->stream));

    hl_replica_fini(&hasty);
    hl_replica_fini(&borrower);
    hl_past_fini(&past);
    hl_encoder_free(encoder);
    source->close(source);
}

/* Each segment stores one element in each of the same tiles. */
static void spool_scatter(hl_past *past, hl_stream *stream, hl_encoder *encoder, int32_t tiles) {
    for (int32_t i = 0; i < tiles; i++) {
        hl_event store = {HL_STORE,
                          .type = {HL_INT, 32},
                          .lanes = 1,
                          .dims = 1,
                          .name = 1,
                          .coords = (int32_t[]){i * HL_TILE_CELLS},
                          .value = &(int32_t){(int32_t)stream->packets}};
        stream->packets++;
        hl_encoder_put(encoder, stream, &store);
    }
    spool_batch(past, stream, encoder, (uint32_t)tiles);
}

static size_t checkpoints_of_scatter(int32_t tiles, int segments) {
    hl_stream stream;
    hl_stream_init(&stream);
    hl_past past;
    uint32_t name;
    CHECK(hl_stream_add_name(&stream, "f", 1, &name, &error) &&
          hl_past_init(&past, &stream, 16 << 20, 16 << 20, 1 << 30, &error));
    hl_encoder *encoder = hl_encoder_new();
    hl_replica replica;
    hl_replica_init(&replica, &past);
    assert_true(hl_replica_restore(&replica, 0));
    size_t count = 0;
    for (int segment = 0; segment < segments; segment++) {
        spool_scatter(&past, &stream, encoder, tiles);
        play_segment(&replica);
        count += hl_spool_checkpoint(past.spool, (uint64_t)segment) != HL_NONE;
    }
    uint64_t played = digest(&replica.model, &replica.spool_reader->stream);
    assert_true(hl_replica_restore(&replica, hl_spool_way_to(past.spool, stream.packets / 2)));
    while (hl_replica_peek(&replica) != HL_AHEAD_NOTHING)
        play_segment(&replica);
    assert_int_equal(digest(&replica.model, &replica.spool_reader->stream), played);
    assert_false(past.cramped);
    hl_replica_fini(&replica);
    hl_past_fini(&past);
    hl_encoder_free(encoder);
    hl_stream_fini(&stream);
    return count;
}

static void checkpoints_of_the_same_many_tiles_are_further_apart(void **state) {
    (void)state;
    assert_int_equal(checkpoints_of_scatter(100, 12), 12);
    assert_int_equal(checkpoints_of_scatter(2100, 12), 6); /* At 0, 1, 2, 5, 8 and 11. */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(borrowed_planes_outlast_a_checkpoint_that_was_missed),
        cmocka_unit_test(checkpoints_of_the_same_many_tiles_are_further_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
