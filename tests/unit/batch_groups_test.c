/* Groups of spans in batches, and the parts of the blocks that hold them. */
#include "monitor/source/file.h"
#include "proto/recording/batch.h"
#include "proto/recording/block.h"
#include "proto/recording/recording.h"
#include "tests/unit/support/grouped_file.h"
#include "tests/unit/support/random_groups.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

static hl_error error;

static void round_trip(uint64_t seed, uint32_t names, uint64_t stop_every, hl_wanted_values wanted) {
    random_groups *given = random_groups_new(seed, names), *expected = random_groups_new(seed, names);
    hl_encoder *encoder = hl_encoder_new();
    hl_decoder *decoder = hl_decoder_new();
    hl_decoder_want_values(decoder, wanted);
    hl_stream stream;
    hl_stream_init(&stream);
    hl_bytes batch = {0};
    size_t put = 0, got = 0;
    for (size_t batches = 0; batches < 3; batches++, batch.count = 0) {
        for (size_t i = 0; i < 250; i++) {
            const hl_event *event = random_groups_next(given);
            put += event->kind == HL_SPAN_GROUP;
            hl_encoder_put(encoder, &given->random->stream, event);
        }
        hl_encoder_finish(encoder, &batch);
        assert_true(hl_decoder_open(decoder, &stream, batch.items, batch.count, &error));
        for (const hl_event *event;;) {
            uint64_t until = stop_every ? (stream.packets / stop_every + 1) * stop_every : 0;
            assert_true(hl_decoder_next(decoder, until, &event, &error));
            if (!event)
                break;
            got += event->kind == HL_SPAN_GROUP;
            assert_true(event->kind != HL_SPAN_GROUP || stream.packets <= until);
            assert_comes_next(expected, event, wanted);
        }
        assert_int_equal(stream.packets, given->random->stream.packets);
    }
    assert_true(stop_every == UINT64_MAX ? got == put : !got == !stop_every);
    free(batch.items);
    hl_stream_fini(&stream);
    hl_decoder_free(decoder);
    hl_encoder_free(encoder);
    random_groups_free(given);
    random_groups_free(expected);
}

static void groups_come_back_whole_or_in_pieces_with_the_wanted_values(void **state) {
    (void)state;
    static const uint64_t stops[] = {0, 7, 100, UINT64_MAX};
    uint32_t seed = 0;
    for (hl_wanted_values wanted = HL_ALL_VALUES; wanted <= HL_NO_VALUES; wanted++)
        for (size_t i = 0; i < HL_COUNT(stops); i++)
            for (uint32_t names = 2; names < 1000; names *= 8)
                round_trip(++seed, names, stops[i], wanted);
}

enum { WIDTH = 4000 };

typedef struct row {
    hl_stream stream;
    hl_encoder *encoder;
    uint32_t values[2 * WIDTH + 1];
} row;

static void row_init(row *self) {
    hl_stream_init(&self->stream);
    self->encoder = hl_encoder_new();
    uint64_t seed = 1;
    for (size_t i = 0; i < HL_COUNT(self->values); i++)
        self->values[i] = (uint32_t)test_random(&seed);
}

static void row_fini(row *self) {
    hl_stream_fini(&self->stream);
    hl_encoder_free(self->encoder);
}

static hl_span span_of(hl_kind kind, const int32_t *x, const int32_t *step, const uint32_t *values) {
    return (hl_span){
        {.kind = (uint8_t)kind, .type = {HL_UINT, 32}, .lanes = 1, .dims = 1, .coords = x, .value = values}, step};
}

/* Returns the bytes that it adds. */
static size_t put(row *self, const hl_span *spans, uint32_t count, uint32_t rounds) {
    hl_span_group group = {spans, count, rounds};
    hl_event event = hl_span_group_event(&group);
    size_t before = hl_encoder_size(self->encoder);
    self->stream.packets += event.count;
    return hl_encoder_put(self->encoder, &self->stream, &event) - before;
}

static void a_load_of_what_was_lately_seen_costs_no_values(void **state) {
    (void)state;
    static const int32_t zero = 0, one = 1, two = 2;
    static row self;
    static uint32_t evens[WIDTH];
    row_init(&self);
    for (size_t i = 0; i < WIDTH; i++)
        evens[i] = self.values[2 * i];
    hl_span store = span_of(HL_STORE, &zero, &one, self.values);
    assert_in_range(put(&self, &store, 1, 2 * WIDTH), 8 * WIDTH, 8 * WIDTH + 40);
    hl_span strided = span_of(HL_LOAD, &zero, &two, evens), shifted = span_of(HL_LOAD, &one, &one, self.values + 1);
    assert_in_range(put(&self, &strided, 1, WIDTH), 1, 40);
    assert_in_range(put(&self, &shifted, 1, 2 * WIDTH), 1, 40);
    hl_span sum[] = {span_of(HL_LOAD, &zero, &zero, self.values), span_of(HL_STORE, &zero, &zero, self.values + 1)};
    assert_in_range(put(&self, sum, 2, WIDTH), 4 * WIDTH, 4 * WIDTH + 40);
    row_fini(&self);
}

/* A batch of one group, whose spans are scalar loads of no dimensions that the memory has. */
static bool decodes(uint32_t spans, uint32_t rounds, uint32_t run) {
    hl_bytes code = {0}, loads = {0}, batch = {0};
    hl_bytes_add(&code, (const uint8_t[]){0x71, 0, 0, 0, HL_UINT, 64, 1, 0, 0, 0x7b}, 10);
    hl_bytes_varint(&code, spans);
    hl_bytes_varint(&code, rounds);
    for (uint32_t s = 0; s < spans; s++) {
        hl_bytes_byte(&code, 0);
        hl_bytes_varint(&loads, run);
    }
    const uint64_t header[] = {0, (uint64_t)spans * rounds, 0, code.count, 0, 0, loads.count};
    for (size_t i = 0; i < HL_COUNT(header); i++)
        hl_bytes_varint(&batch, header[i]);
    hl_bytes_add(&batch, code.items, code.count);
    hl_bytes_add(&batch, loads.items, loads.count);
    hl_stream stream;
    hl_stream_init(&stream);
    hl_decoder *decoder = hl_decoder_new();
    const hl_event *event;
    bool ok = hl_decoder_open(decoder, &stream, batch.items, batch.count, &error) &&
              hl_decoder_next(decoder, UINT64_MAX, &event, &error);
    assert_true(ok ? event->count == (uint64_t)spans * rounds : strstr(error.message, "malformed") != NULL);
    hl_decoder_free(decoder);
    hl_stream_fini(&stream);
    free(code.items);
    free(loads.items);
    free(batch.items);
    return ok;
}

static void a_group_beyond_the_limits_is_refused(void **state) {
    (void)state;
    assert_true(decodes(HL_MAX_SPANS, 2, 2) && decodes(1, HL_MAX_GROUP_LANES, HL_MAX_GROUP_LANES));
    assert_false(decodes(HL_MAX_SPANS + 1, 2, 2) || decodes(0, 2, 2) || decodes(1, 1, 1));
    assert_true(decodes(3, HL_MAX_GROUP_LANES / 3, HL_MAX_GROUP_LANES / 3));
    assert_false(decodes(3, HL_MAX_GROUP_LANES / 3 + 1, HL_MAX_GROUP_LANES / 3 + 1));
    assert_false(decodes(1, 5, 4) || decodes(1, 5, 6));
}

/* Large enough for other threads to read ahead. */
enum { EVENTS = 12000 };

static int record(void **state) {
    static int fd;
    *state = &fd;
    fd = memfd_create("recording", MFD_CLOEXEC);
    random_groups *given = random_groups_new(1, 20);
    hl_sink *sink = hl_recording_adopt(dup(fd), "x.hlive", &(hl_recording_options){0}, &error);
    for (size_t i = 0; i < EVENTS; i++)
        assert_true(sink->put(sink, &given->random->stream, random_groups_next(given), &error));
    assert_true(sink->close(sink, &error));
    random_groups_free(given);
    return 0;
}

static int forget(void **state) {
    return close(*(int *)*state);
}

static hl_source *open_recording(int fd, hl_wanted_values wanted) {
    char *path = hl_format("/proc/self/fd/%d", fd);
    hl_source *source = hl_file_open(path, false, &error);
    free(path);
    source->wanted_values = wanted;
    source->groups_until = UINT64_MAX;
    return source;
}

static void a_file_gives_back_its_groups(void **state) {
    assert_true(lseek(*(int *)*state, 0, SEEK_END) > 2 << 20);
    for (hl_wanted_values wanted = HL_ALL_VALUES; wanted <= HL_NO_VALUES; wanted++) {
        random_groups *expected = random_groups_new(1, 20);
        hl_source *source = open_recording(*(int *)*state, wanted);
        size_t events = 0;
        for (const hl_event *event; source->next(source, &event, &error) == HL_NEXT_EVENT; events++)
            assert_comes_next(expected, event, wanted);
        assert_true(events == EVENTS && source->complete);
        source->close(source);
        random_groups_free(expected);
    }
}

static uint64_t count_packets(int fd, bool complete) {
    hl_source *source = open_recording(fd, HL_NO_VALUES);
    for (const hl_event *event; source->next(source, &event, &error) == HL_NEXT_EVENT;) {
    }
    uint64_t packets = source->stream.packets;
    assert_int_equal(source->complete, complete);
    source->close(source);
    return packets;
}

static void flip(int fd, uint64_t offset) {
    uint8_t byte;
    assert_int_equal(pread(fd, &byte, 1, (off_t)offset), 1);
    byte ^= 4;
    assert_int_equal(pwrite(fd, &byte, 1, (off_t)offset), 1);
}

static void damage_to_any_part_is_found_but_spares_the_parts_before_it(void **state) {
    int fd = *(int *)*state;
    hl_index index;
    assert_true(hl_index_read(fd, &index));
    assert_int_equal(count_packets(fd, true), index.end.packets);
    const hl_index_entry *entry = &index.entries[index.count / 2];
    uint32_t table[HL_BLOCK_PARTS][3];
    uint64_t end = entry->offset + sizeof(hl_chunk) + sizeof table;
    assert_int_equal(pread(fd, table, sizeof table, (off_t)(end - sizeof table)), sizeof table);
    hl_block block = {0};
    for (unsigned part = 0; part < HL_BLOCK_PARTS; part++) {
        end += table[part][0];
        flip(fd, end - 1);
        for (hl_wanted_values wanted = HL_ALL_VALUES; wanted <= HL_NO_VALUES; wanted++)
            assert_int_equal(hl_block_read(&block, fd, index.version, entry->offset, wanted, &error),
                             part + wanted >= HL_BLOCK_PARTS);
        assert_int_equal(count_packets(fd, false), index.end.packets - (entry[1].first_packet - entry->first_packet));
        flip(fd, end - 1);
    }
    hl_block_fini(&block);
    free(index.entries);
}

static void a_flight_recording_keeps_to_its_size_with_a_larger_group(void **state) {
    (void)state;
    static const int32_t zero = 0, one = 1;
    static uint32_t values[HL_MAX_GROUP_LANES];
    uint64_t seed = 1;
    for (size_t i = 0; i < HL_COUNT(values); i++)
        values[i] = (uint32_t)test_random(&seed);
    hl_span store = span_of(HL_STORE, &zero, &one, values);
    hl_span_group group = {&store, 1, HL_COUNT(values)};
    hl_event event = hl_span_group_event(&group);
    hl_stream stream;
    hl_stream_init(&stream);
    stream.packets = event.count;
    int fd = memfd_create("flight", MFD_CLOEXEC);
    hl_sink *sink = hl_recording_adopt(dup(fd), "x.hlive", &(hl_recording_options){.last = HL_MIN_LAST}, &error);
    assert_true(sink->put(sink, &stream, &event, &error) && sink->close(sink, &error));
    assert_in_range(lseek(fd, 0, SEEK_END), HL_MIN_LAST / 2, HL_MIN_LAST);
    assert_in_range(count_packets(fd, true), HL_MIN_LAST / 2 / sizeof *values, HL_MIN_LAST / sizeof *values);
    close(fd);
    hl_stream_fini(&stream);
}

static off_t size_of_noisy_values(hl_recording_options options) {
    static const int32_t zero = 0, one = 1, step = 15;
    static uint32_t values[HL_MAX_GROUP_LANES];
    uint64_t seed = 1;
    for (size_t i = 0; i < HL_COUNT(values); i++)
        values[i] = (uint32_t)(test_random(&seed) % 1000);
    hl_span store = span_of(HL_STORE, &zero, &step, values);
    store.first.lanes = (uint16_t)step;
    store.first.strides = &one;
    hl_span_group group = {&store, 1, HL_COUNT(values) / (size_t)step};
    hl_event event = hl_span_group_event(&group);
    hl_stream stream;
    hl_stream_init(&stream);
    stream.packets = event.count;
    int fd = memfd_create("noisy", MFD_CLOEXEC);
    hl_sink *sink = hl_recording_adopt(dup(fd), "x.hlive", &options, &error);
    assert_true(sink->put(sink, &stream, &event, &error) && sink->close(sink, &error));
    off_t size = lseek(fd, 0, SEEK_END);
    close(fd);
    hl_stream_fini(&stream);
    return size;
}

static void vectors_are_packed_harder_where_size_matters(void **state) {
    (void)state;
    off_t quick = size_of_noisy_values((hl_recording_options){0});
    assert_in_range(size_of_noisy_values((hl_recording_options){.small = true}), 1000, quick * 3 / 4);
    assert_in_range(size_of_noisy_values((hl_recording_options){.last = 64 << 20}), 1000, quick * 3 / 4);
}

static void the_checksum_is_zlibs_at_every_size(void **state) {
    (void)state;
    uint8_t bytes[1000];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)test_random(&seed);
    for (size_t start = 0; start < sizeof bytes; start++)
        assert_int_equal(hl_checksum(bytes + start, sizeof bytes - start),
                         crc32_z(0, bytes + start, sizeof bytes - start));
}

static void groups_are_found_in_version_1(void **state) {
    (void)state;
    for (uint64_t until = 50; until < 5000; until *= 3) {
        group_counts counts = assert_groups_are_exact(FIXTURES "/hlive1/blur_parallel.hlive", until, HL_ALL_VALUES);
        assert_true(counts.grouped > counts.accesses / 4);
        assert_groups_are_exact(FIXTURES "/hlive1/random.hlive", until, HL_ALL_VALUES);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_come_back_whole_or_in_pieces_with_the_wanted_values),
        cmocka_unit_test(a_load_of_what_was_lately_seen_costs_no_values),
        cmocka_unit_test(a_group_beyond_the_limits_is_refused),
        cmocka_unit_test(a_file_gives_back_its_groups),
        cmocka_unit_test(damage_to_any_part_is_found_but_spares_the_parts_before_it),
        cmocka_unit_test(a_flight_recording_keeps_to_its_size_with_a_larger_group),
        cmocka_unit_test(vectors_are_packed_harder_where_size_matters),
        cmocka_unit_test(the_checksum_is_zlibs_at_every_size),
        cmocka_unit_test(groups_are_found_in_version_1),
    };
    return cmocka_run_group_tests(tests, record, forget);
}
