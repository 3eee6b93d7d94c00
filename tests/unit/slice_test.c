/* Taking a slice writes the same bytes as taking its events. */
#include "proto/recording/batch.h"
#include "proto/recording/recording.h"
#include "proto/ring/slice.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SITES = 200, MOST_LANES = 300, ROUNDS = 60 };

static hl_error error;

/* Two of these with one seed make the same slices. */
typedef struct ring {
    uint64_t seed;
    hl_stream stream;
    hl_ring_slice slice;
    hl_slice_site sites[HL_SITES];
    const hl_scope *scopes[2];
    hl_bytes records;
    uint32_t x;
} ring;

static uint32_t pick(ring *self, uint32_t below) {
    return (uint32_t)(test_random(&self->seed) % below);
}

static void define_site(ring *self, uint32_t index) {
    static const uint16_t lanes[] = {1, 1, 1, 1, 3, 4, 5, 16, MOST_LANES};
    static const char *const names[] = {"f", "input", "a_name_that_is_longer_than_the_tail_of_a_pattern"};
    hl_event access = {.kind = (uint8_t)pick(self, 2),
                       .type = {HL_UINT, (uint8_t)(8 << pick(self, 4))},
                       .lanes = lanes[pick(self, HL_COUNT(lanes))],
                       .dims = (uint16_t)pick(self, 9),
                       .value_index = (int32_t)pick(self, 2)};
    const char *name = names[pick(self, HL_COUNT(names))];
    assert_true(hl_stream_add_name(&self->stream, name, strlen(name), &access.name, &error));
    size_t value_bytes = access.lanes * hl_type_bytes(access.type), dims = access.dims;
    self->sites[index] = (hl_slice_site){
        .event = access,
        .word = hl_record_word(index, hl_access_size(dims * (access.lanes > 1 ? 2 : 1), value_bytes)),
        .scattered_word = hl_record_word(HL_RECORD_SCATTERED + index, hl_access_size(dims * access.lanes, value_bytes)),
    };
}

static ring *ring_new(uint64_t seed) {
    ring *self = hl_alloc(1, sizeof *self);
    self->seed = seed;
    hl_stream_init(&self->stream);
    self->slice = (hl_ring_slice){.sites = self->sites, .packets = &self->stream.packets};
    for (uint32_t i = 0; i < SITES; i++)
        define_site(self, i);
    /* Each odd site is its neighbour's twin, as where one Func is reached through two pointers to its name. */
    for (uint32_t i = 1; i < SITES; i += 2) {
        self->sites[i] = self->sites[i - 1];
        self->sites[i].word++;
        self->sites[i].scattered_word++;
    }
    return self;
}

static void ring_free(ring *self) {
    hl_stream_fini(&self->stream);
    free(self->records.items);
    free(self);
}

static void add_record(ring *self, const hl_slice_site *site) {
    uint32_t word = site->event.lanes > 1 && pick(self, 3) == 0 ? site->scattered_word : site->word;
    size_t count = hl_record_size(word) / 4, dims = site->event.dims;
    uint32_t *words = (uint32_t *)hl_bytes_room(&self->records, 4 * count), wild = pick(self, 20) == 0;
    self->records.count += 4 * count;
    self->x += pick(self, 50) ? pick(self, 2) : 127 + pick(self, 3);
    words[0] = word;
    words[1] = site->parent_uid;
    for (size_t i = 2; i < count; i++)
        words[i] = wild ? pick(self, 257) - 128 : word == site->word && i >= 2 + dims ? 1 : self->x + (uint32_t)i / 2;
}

/* Returns the begin of a scope, which comes before the slice. */
static hl_event refill(ring *self, size_t round) {
    hl_event begin = {.kind = HL_PRODUCE, .name = 1, .id = (int32_t)self->stream.packets + 1};
    assert_true(hl_stream_apply(&self->stream, &begin, &error));
    self->scopes[1] = self->scopes[0];
    self->scopes[0] = begin.scope;
    self->slice.shape++;
    self->records.count = 0;
    uint32_t used = round % 10 == 9 ? SITES : 4, first = pick(self, SITES - used + 1), mixed = round % 3 == 2;
    for (uint32_t i = first; i < first + used; i++) {
        hl_slice_site *site = &self->sites[i];
        site->shape = self->slice.shape;
        site->parent_uid = round % 2 ? pick(self, 3) : 0;
        site->event.parent = (int32_t)site->parent_uid;
        site->event.scope = self->scopes[mixed ? pick(self, 2) : 0];
    }
    for (size_t i = 0; i < 600; i++)
        add_record(self, &self->sites[first + pick(self, used)]);
    self->slice.at = self->records.items;
    self->slice.end = self->records.items + self->records.count;
    return begin;
}

/* Returns the file. */
static hl_bytes record(uint64_t seed, hl_recording_options options, bool in_slices) {
    ring *self = ring_new(seed);
    int fd = memfd_create("recording", MFD_CLOEXEC);
    hl_sink *sink = hl_recording_adopt(dup(fd), "recording", &options, &error);
    assert_non_null(sink);
    size_t singly = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        hl_event begin = refill(self, round);
        assert_true(sink->put(sink, &self->stream, &begin, &error));
        uint64_t key;
        for (const hl_event *access; (access = hl_slice_next(&self->slice, &key)); singly++) {
            assert_true(sink->put(sink, &self->stream, access, &error));
            assert_true(!in_slices || sink->put_slice(sink, &self->stream, &self->slice, &error));
        }
        assert_ptr_equal(self->slice.at, self->slice.end);
    }
    assert_int_equal(singly, in_slices ? ROUNDS : ROUNDS * 600);
    assert_true(sink->close(sink, &error));
    ring_free(self);
    hl_bytes file = {.count = (size_t)lseek(fd, 0, SEEK_END)};
    file.items = hl_alloc(file.count, 1);
    assert_int_equal(pread(fd, file.items, file.count, 0), file.count);
    close(fd);
    return file;
}

static void assert_same_file(hl_recording_options options) {
    for (uint64_t seed = 1; seed <= 2; seed++) {
        hl_bytes quick = record(seed, options, true), slow = record(seed, options, false);
        assert_int_equal(quick.count, slow.count);
        assert_true(memcmp(quick.items, slow.items, slow.count) == 0);
        free(quick.items);
        free(slow.items);
    }
}

static void both_layouts_are_the_same_from_slices(void **state) {
    (void)state;
    assert_same_file((hl_recording_options){.format = HL_FORMAT_HLTRACE, .layout = 24});
    assert_same_file((hl_recording_options){.format = HL_FORMAT_HLTRACE, .layout = 28});
}

static void a_batch_is_the_same_from_slices(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 4; seed++) {
        hl_bytes batches[2] = {0};
        for (size_t in_slices = 0; in_slices < 2; in_slices++) {
            ring *self = ring_new(seed);
            hl_encoder *encoder = hl_encoder_new();
            for (size_t round = 0; round < ROUNDS; round++) {
                hl_event begin = refill(self, round);
                hl_encoder_put(encoder, &self->stream, &begin);
                uint64_t key;
                if (in_slices)
                    hl_encoder_put_slice(encoder, &self->stream, &self->slice, SIZE_MAX / 2);
                for (const hl_event *access; !in_slices && (access = hl_slice_next(&self->slice, &key));)
                    hl_encoder_put(encoder, &self->stream, access);
                if (round % 20 == 19)
                    hl_encoder_finish(encoder, &batches[in_slices]);
            }
            assert_int_equal(self->stream.packets, ROUNDS * 601);
            hl_encoder_free(encoder);
            ring_free(self);
        }
        assert_int_equal(batches[0].count, batches[1].count);
        assert_true(memcmp(batches[0].items, batches[1].items, batches[0].count) == 0);
        free(batches[0].items);
        free(batches[1].items);
    }
}

static void a_slice_stops_near_the_limit(void **state) {
    (void)state;
    ring *self = ring_new(1);
    hl_encoder *encoder = hl_encoder_new();
    hl_event begin = refill(self, 9);
    hl_encoder_put(encoder, &self->stream, &begin);
    assert_in_range(hl_encoder_put_slice(encoder, &self->stream, &self->slice, 20000), 20000, 40000);
    assert_true(self->slice.at < self->slice.end);
    hl_encoder_free(encoder);
    ring_free(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_layouts_are_the_same_from_slices),
        cmocka_unit_test(a_batch_is_the_same_from_slices),
        cmocka_unit_test(a_slice_stops_near_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
