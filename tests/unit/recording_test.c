#include "monitor/source/file.h"
#include "proto/recording/recording.h"
#include "tests/unit/support/random_stream.h"
#include "tests/unit/support/test.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static hl_error error;
static char folder[] = "/tmp/hlive-test-XXXXXX";

static int enter_folder(void **state) {
    (void)state;
    return !mkdtemp(folder) || chdir(folder) != 0;
}

static int remove_folder(void **state) {
    (void)state;
    unlink("x.hlive");
    unlink("x.hlive.old");
    unlink("x.hltrace");
    unlink("x.hltrace.old");
    return rmdir(folder);
}

static off_t size_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

static hl_sink *open_sink(const char *path, hl_recording_options options) {
    options.force = true; /* An earlier test may have damaged the file. */
    hl_sink *sink = hl_recording_open(path, &options, &error);
    assert_non_null(sink);
    return sink;
}

/* Writes the random stream of seed 1 to x.hlive. */
static void record(size_t events, size_t flush_every, uint64_t last) {
    random_stream *random = random_stream_new(1, 6);
    hl_sink *sink = open_sink("x.hlive", (hl_recording_options){.last = last});
    for (size_t i = 1; i <= events; i++) {
        assert_true(sink->put(sink, &random->stream, random_stream_next(random), &error));
        assert_true(i % flush_every || sink->flush(sink, &error));
    }
    assert_true(sink->close(sink, &error));
    random_stream_free(random);
}

static const hl_event *next(hl_source *source) {
    const hl_event *event;
    hl_next result = source->next(source, &event, &error);
    assert_true(result == HL_NEXT_EVENT || result == HL_NEXT_END);
    return result == HL_NEXT_EVENT ? event : NULL;
}

static size_t read_as_recorded(bool complete) {
    random_stream *expected = random_stream_new(1, 6);
    hl_source *source = hl_file_open("x.hlive", false, &error);
    size_t events = 0;
    for (const hl_event *event; (event = next(source)); events++)
        assert_same_event(event, random_stream_next(expected), true);
    assert_int_equal(source->complete, complete);
    assert_int_equal(source->warnings.count, !complete);
    source->close(source);
    random_stream_free(expected);
    return events;
}

static void an_hlive_gives_back_every_event(void **state) {
    (void)state;
    record(60000, 50000, 0);
    assert_int_equal(read_as_recorded(true), 60000);
}

static void an_hlive_cut_at_any_byte_opens_up_to_its_last_whole_block(void **state) {
    (void)state;
    record(30, 10, 0);
    size_t events = 30, steps = 0;
    for (off_t size = size_of("x.hlive") - 1; size > 0; size--) {
        assert_int_equal(truncate("x.hlive", size), 0);
        size_t now = read_as_recorded(false);
        assert_true(now == events || now == events - 10);
        steps += now != events;
        events = now;
    }
    assert_int_equal(steps, 3);
}

/* Reads to the end, and checks that the stream ends as the recorded one did. */
static hl_source *read_to_same_end(size_t events, uint64_t first_wanted, random_stream **recorded) {
    *recorded = random_stream_new(1, 6);
    for (size_t i = 0; i < events; i++)
        random_stream_next(*recorded);
    hl_source *source = hl_file_open("x.hlive", false, &error);
    hl_file_skip_to(source, first_wanted);
    assert_non_null(next(source));
    assert_in_range(source->stream.packets, first_wanted > 100 ? first_wanted - 100 : 0, first_wanted + 1);
    while (next(source)) {
    }
    assert_same_open_scopes(&source->stream, &(*recorded)->stream, false);
    assert_int_equal(source->stream.notes.count, (*recorded)->stream.notes.count);
    return source;
}

static void a_damaged_block_becomes_a_gap_of_its_exact_size(void **state) {
    (void)state;
    record(1000, 100, 0);
    int fd = open("x.hlive", O_WRONLY);
    assert_int_equal(pwrite(fd, "damage", 6, size_of("x.hlive") / 2), 6);
    close(fd);
    random_stream *recorded;
    hl_source *source = read_to_same_end(1000, 0, &recorded);
    assert_true(!source->complete && source->stream.packets < recorded->stream.packets);
    assert_int_equal(source->stream.packets + source->stream.lost, recorded->stream.packets + recorded->stream.lost);
    assert_non_null(strstr(source->warnings.items[0], "damaged at byte"));
    source->close(source);
    random_stream_free(recorded);
}

static void the_index_leads_near_a_packet_and_keeps_its_number(void **state) {
    (void)state;
    record(1000, 100, 0);
    random_stream *recorded;
    hl_source *source = read_to_same_end(1000, 700, &recorded);
    assert_true(source->complete && source->stream.packets == recorded->stream.packets);
    source->close(source);
    random_stream_free(recorded);
}

static void a_flight_recording_keeps_the_newest_part_and_opens_alone(void **state) {
    (void)state;
    record(30000, 1000, 2 * HL_MIN_LAST);
    assert_in_range(size_of("x.hlive"), HL_MIN_LAST, 2 * HL_MIN_LAST);
    random_stream *recorded;
    hl_source *source = read_to_same_end(30000, 0, &recorded);
    uint64_t earlier = hl_file_describe(source).earlier;
    assert_true(source->complete && earlier > 0);
    assert_int_equal(earlier + source->stream.packets, recorded->stream.packets);
    source->close(source);
    random_stream_free(recorded);
}

static void a_file_is_left_alone_until_the_first_event(void **state) {
    (void)state;
    record(10, 10, 0);
    hl_sink *sink = open_sink("x.hlive", (hl_recording_options){0});
    assert_true(sink->flush(sink, &error) && sink->close(sink, &error));
    assert_int_equal(read_as_recorded(true), 10);
    sink = open_sink("new.hltrace", (hl_recording_options){0});
    assert_true(sink->close(sink, &error));
    assert_int_equal(size_of("new.hltrace"), -1);
}

/* A live run of Halide 14, whose first four events come before the sink does, and which then loses packets. */
static void record_late(int layout) {
    static const int32_t at = 5, value = 9;
    hl_event events[] = {
        {.kind = HL_NOTE, .name = 2, .text = "live"},
        {.kind = HL_BEGIN_PIPELINE, .name = 1, .id = 1},
        {.kind = HL_TAG, .name = 1, .id = 2, .parent = 1, .text = "a tag"},
        {.kind = HL_PRODUCE, .name = 1, .id = 3, .parent = 1},
        {.kind = HL_BEGIN_TASK, .name = 1, .thread = 1, .id = 4, .parent = 3},
        {.kind = HL_LOAD,
         .type = {HL_INT, 32},
         .lanes = 1,
         .dims = 1,
         .name = 1,
         .parent = 1,
         .coords = &at,
         .value = &value},
        {.kind = HL_GAP, .count = 8},
    };
    hl_stream stream;
    uint32_t index;
    hl_stream_init(&stream);
    hl_stream_add_name(&stream, "f", 1, &index, &error);
    hl_stream_add_name(&stream, HL_NOTE_ORIGIN, strlen(HL_NOTE_ORIGIN), &index, &error);
    hl_stream_add_thread(&stream, (hl_thread){10, 11}, &index, &error);
    hl_sink *sink = open_sink("x.hltrace", (hl_recording_options){.layout = layout});
    for (size_t i = 0; i < HL_COUNT(events); i++) {
        events[i].scope = i ? events[i - 1].scope : NULL;
        assert_true(hl_stream_apply(&stream, &events[i], &error));
        if (i >= 4)
            assert_int_equal(sink->put(sink, &stream, &events[i], &error), events[i].kind != HL_GAP);
    }
    assert_non_null(strstr(error.message, "where 8 were lost"));
    assert_true(sink->close(sink, &error));
    hl_stream_fini(&stream);
}

static void assert_packets(const char *expected) {
    char text[256] = "";
    hl_source *source = hl_file_open("x.hltrace", false, &error);
    for (const hl_event *event; (event = next(source));)
        if (hl_is_packet(event))
            snprintf(text + strlen(text), sizeof text - strlen(text), "%s in %d on %d; ", hl_kind_name(event->kind),
                     event->parent, source->stream.threads.items[event->thread].tid);
    assert_string_equal(text, expected);
    source->close(source);
}

static void a_late_hltrace_restates_open_scopes_and_ends_at_the_first_gap(void **state) {
    (void)state;
    record_late(24);
    assert_packets("begin_pipeline in 0 on 0; tag in 1 on 0; produce in 1 on 0; begin_parallel_task in 3 on 11; "
                   "load in 4 on 11; ");
    record_late(28);
    assert_packets("begin_pipeline in 0 on 0; tag in 1 on 0; produce in 1 on 0; load in 1 on 0; ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_hlive_gives_back_every_event),
        cmocka_unit_test(an_hlive_cut_at_any_byte_opens_up_to_its_last_whole_block),
        cmocka_unit_test(a_damaged_block_becomes_a_gap_of_its_exact_size),
        cmocka_unit_test(the_index_leads_near_a_packet_and_keeps_its_number),
        cmocka_unit_test(a_flight_recording_keeps_the_newest_part_and_opens_alone),
        cmocka_unit_test(a_file_is_left_alone_until_the_first_event),
        cmocka_unit_test(a_late_hltrace_restates_open_scopes_and_ends_at_the_first_gap),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
