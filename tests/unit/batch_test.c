#include "proto/recording/batch.h"
#include "proto/recording/snapshot.h"
#include "proto/trace/resync.h"
#include "tests/unit/support/random_stream.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>

static hl_error error;

/* One copy of a random stream is encoded, and the other says what the decoder must give. */
typedef struct codec {
    random_stream *given, *expected;
    hl_encoder *encoder;
    hl_decoder *decoder;
    hl_stream decoded;
    hl_bytes snapshot, batch;
} codec;

static void codec_init(codec *self, uint64_t seed, uint32_t names) {
    *self = (codec){.given = random_stream_new(seed, names),
                    .expected = random_stream_new(seed, names),
                    .encoder = hl_encoder_new(),
                    .decoder = hl_decoder_new()};
    hl_stream_init(&self->decoded);
}

static void codec_fini(codec *self) {
    random_stream_free(self->given);
    random_stream_free(self->expected);
    hl_encoder_free(self->encoder);
    hl_decoder_free(self->decoder);
    hl_stream_fini(&self->decoded);
    free(self->snapshot.items);
    free(self->batch.items);
}

static void encode(codec *self, size_t events) {
    self->snapshot.count = self->batch.count = 0;
    for (size_t i = 0; i < events; i++) {
        const hl_event *event = random_stream_next(self->given);
        if (i == 0)
            hl_snapshot_write(&self->given->stream, event, &self->snapshot);
        size_t size = hl_encoder_put(self->encoder, &self->given->stream, event);
        assert_int_equal(size, hl_encoder_size(self->encoder));
    }
    hl_encoder_finish(self->encoder, &self->batch);
}

static void open_batch(codec *self, bool from_snapshot) {
    if (from_snapshot)
        assert_true(hl_snapshot_read(&self->decoded, self->snapshot.items, self->snapshot.count, &error));
    assert_true(hl_decoder_open(self->decoder, &self->decoded, self->batch.items, self->batch.count, &error));
}

static size_t check_rest(codec *self) {
    size_t events = 0;
    for (const hl_event *event;; events++) {
        assert_true(hl_decoder_next(self->decoder, 0, &event, &error));
        if (!event)
            break;
        assert_same_event(event, random_stream_next(self->expected), true);
    }
    const hl_stream *given = &self->given->stream;
    assert_true(self->decoded.packets == given->packets && self->decoded.lost == given->lost);
    assert_true(self->decoded.time == given->time && self->decoded.notes.count == given->notes.count);
    assert_same_open_scopes(&self->decoded, given, true);
    return events;
}

static void round_trip(uint64_t seed, uint32_t names, size_t batches, size_t most_events, bool from_snapshots) {
    codec self;
    codec_init(&self, seed, names);
    for (size_t i = 0; i < batches; i++) {
        size_t events = i ? 1 + test_random(&seed) % most_events : most_events;
        encode(&self, events);
        open_batch(&self, from_snapshots);
        assert_int_equal(check_rest(&self), events);
    }
    codec_fini(&self);
}

static void encode_then_decode_is_the_identity(void **state) {
    (void)state;
    for (uint32_t seed = 1; seed <= 12; seed++)
        round_trip(seed, seed, 4, 2000, false);
}

static void each_batch_decodes_alone_from_its_snapshot(void **state) {
    (void)state;
    for (uint32_t seed = 1; seed <= 4; seed++)
        round_trip(seed, 9, 200, 12, true);
}

static void a_batch_may_have_more_sites_than_its_table(void **state) {
    (void)state;
    round_trip(7, 5000, 1, 40000, false);
}

static void a_batch_out_of_turn_is_refused(void **state) {
    (void)state;
    codec self;
    codec_init(&self, 3, 5);
    encode(&self, 100);
    encode(&self, 100);
    assert_false(hl_decoder_open(self.decoder, &self.decoded, self.batch.items, self.batch.count, &error));
    assert_non_null(strstr(error.message, "does not follow on"));
    codec_fini(&self);
}

static void a_part_of_a_batch_or_of_a_snapshot_is_refused(void **state) {
    (void)state;
    codec self;
    codec_init(&self, 5, 5);
    encode(&self, 300);
    encode(&self, 20);
    for (size_t size = 0; size < self.snapshot.count; size++)
        assert_false(hl_snapshot_read(&self.decoded, self.snapshot.items, size, &error));
    open_batch(&self, true);
    for (size_t size = 0; size < self.batch.count; size++)
        assert_false(hl_decoder_open(self.decoder, &self.decoded, self.batch.items, size, &error));
    codec_fini(&self);
}

static void a_resync_restates_a_jump_as_events(void **state) {
    (void)state;
    random_stream *from = random_stream_new(11, 6);
    hl_stream to;
    hl_resync resync;
    hl_stream_init(&to);
    hl_resync_init(&resync, &to);
    for (size_t jump = 0; jump < 30; jump++) {
        for (size_t i = 0; i < 5 * jump + 20; i++)
            random_stream_next(from);
        uint64_t packets = to.packets, lost = to.lost;
        hl_resync_jump(&resync, &from->stream, 77);
        const hl_event *event;
        do
            assert_true(hl_resync_restate(&resync, &from->stream, &event, &error));
        while (event);
        assert_true(to.packets == packets && to.lost == lost + 77 && to.notes.count == from->stream.notes.count);
        assert_same_open_scopes(&to, &from->stream, false);
        for (size_t i = 0; i < 50; i++) {
            event = random_stream_next(from);
            assert_true(hl_resync_copy(&resync, &from->stream, &event, &error));
            assert_same_event(event, &from->event, false);
        }
    }
    hl_resync_fini(&resync);
    hl_stream_fini(&to);
    random_stream_free(from);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encode_then_decode_is_the_identity),
        cmocka_unit_test(each_batch_decodes_alone_from_its_snapshot),
        cmocka_unit_test(a_batch_may_have_more_sites_than_its_table),
        cmocka_unit_test(a_batch_out_of_turn_is_refused),
        cmocka_unit_test(a_part_of_a_batch_or_of_a_snapshot_is_refused),
        cmocka_unit_test(a_resync_restates_a_jump_as_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
