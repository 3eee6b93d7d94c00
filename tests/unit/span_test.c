/* Groups of spans: finding them in an .hltrace, writing them to one, and the cursor that takes them apart. */
#include "monitor/source/file.h"
#include "proto/recording/recording.h"
#include "tests/unit/support/grouped_file.h"
#include "tests/unit/support/loop_body.h"
#include "tests/unit/support/random_stream.h"
#include "tests/unit/support/test.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ANY_SPANS };

static hl_error error;

typedef struct trace {
    int fd;
    char path[32];
    hl_sink *sink;
    hl_stream stream;
    const hl_scope *scope;
} trace;

static trace *trace_new(void) {
    trace *self = hl_alloc(1, sizeof *self);
    self->fd = memfd_create("trace", MFD_CLOEXEC);
    snprintf(self->path, sizeof self->path, "/proc/self/fd/%d", self->fd);
    hl_stream_init(&self->stream);
    return self;
}

static void trace_free(trace *self) {
    hl_stream_fini(&self->stream);
    close(self->fd);
    free(self);
}

static hl_sink *sink_of(const trace *self, int layout) {
    hl_recording_options options = {.format = HL_FORMAT_HLTRACE, .layout = layout};
    hl_sink *sink = hl_recording_adopt(dup(self->fd), self->path, &options, &error);
    assert_non_null(sink);
    return sink;
}

static void put(trace *self, hl_event event, const char *name) {
    assert_true(hl_stream_add_name(&self->stream, name, strlen(name), &event.name, &error));
    event.id = (int32_t)self->stream.packets + 1;
    event.parent = self->scope ? self->scope->id : 0;
    event.scope = self->scope;
    assert_true(hl_stream_apply(&self->stream, &event, &error));
    assert_true(self->sink->put(self->sink, &self->stream, &event, &error));
    self->scope = hl_is_end(event.kind) ? event.scope->outer : event.scope;
}

/* One run. Every other loop has a scope of its own. */
static trace *trace_of(int layout, const loop_body *bodies, size_t count, uint32_t rows) {
    trace *self = trace_new();
    self->sink = sink_of(self, layout);
    put(self, (hl_event){.kind = HL_BEGIN_PIPELINE}, "p");
    for (size_t i = 0; i < count; i++) {
        if (i % 2)
            put(self, (hl_event){.kind = HL_PRODUCE}, "f");
        for (uint32_t number = 0; number < rows * bodies[i].rounds * bodies[i].site_count; number++) {
            body_access access;
            loop_body_access(&bodies[i], number, &access);
            put(self, access.event, access.func);
        }
        if (i % 2)
            put(self, (hl_event){.kind = HL_END_PRODUCE}, "f");
    }
    put(self, (hl_event){.kind = HL_END_PIPELINE}, "p");
    assert_true(self->sink->close(self->sink, &error));
    return self;
}

static trace *random_trace(uint64_t seed, size_t count) {
    int layout = seed % 2 ? 24 : 28;
    loop_body *bodies = hl_alloc(count, sizeof *bodies);
    for (size_t i = 0; i < count; i++)
        bodies[i] = loop_body_random(&seed);
    trace *made = trace_of(layout, bodies, count, 3);
    free(bodies);
    return made;
}

static trace *unpack(const char *path) {
    trace *self = trace_new();
    char *command = hl_format("xz -dc '%s' > /proc/%d/fd/%d", path, getpid(), self->fd);
    assert_int_equal(system(command), 0);
    free(command);
    return self;
}

static void assert_shares(loop_body body, uint32_t spans, uint64_t least_percent, uint64_t gathered_percent) {
    for (int layout = 24; layout <= 28; layout += 4) {
        trace *made = trace_of(layout, &body, 1, 2000 / body.rounds);
        group_counts counts = assert_groups_are_exact(made->path, UINT64_MAX, HL_ALL_VALUES);
        if (spans != ANY_SPANS)
            assert_int_equal(counts.most_spans, spans);
        assert_in_range(100 * counts.grouped / counts.accesses, least_percent, 100);
        assert_int_equal(100 * counts.gathered / counts.grouped, gathered_percent);
        trace_free(made);
    }
}

static void a_stencil_is_one_round(void **state) {
    (void)state;
    for (uint32_t side = 3; side <= 5; side += 2) {
        loop_body body = {1, 16, 200, side * side + 1, {{HL_STORE, "f", PLAIN, 0}}};
        for (uint32_t i = 1; i < body.site_count; i++)
            body.sites[i] = (body_site){HL_LOAD, "input", PLAIN, (int32_t)(i % side)};
        assert_shares(body, body.site_count, 98, 0);
    }
}

static void clamped_rounds_fall_outside(void **state) {
    (void)state;
    for (uint16_t lanes = 1; lanes <= 8; lanes *= 8)
        assert_shares(
            (loop_body){
                lanes, 8, 100, 3, {{HL_LOAD, "g", CLAMPED, -1}, {HL_LOAD, "g", CLAMPED, 1}, {HL_STORE, "f", PLAIN, 0}}},
            3, 95, 0);
}

static void halves_take_two_rounds_or_listed_lanes(void **state) {
    (void)state;
    assert_shares((loop_body){1, 32, 200, 2, {{HL_LOAD, "g", HALVED, 0}, {HL_STORE, "f", PLAIN, 0}}}, 4, 97, 0);
    assert_shares((loop_body){8, 32, 200, 2, {{HL_LOAD, "g", HALVED, 0}, {HL_STORE, "f", PLAIN, 0}}}, 2, 97, 0);
}

static void a_look_up_is_a_gather_among_spans(void **state) {
    (void)state;
    for (uint16_t lanes = 1; lanes <= 8; lanes *= 8)
        assert_shares(
            (loop_body){lanes,
                        8,
                        200,
                        3,
                        {{HL_LOAD, "g", PLAIN, 0}, {HL_LOAD, "table", LOOKED_UP, 0}, {HL_STORE, "f", PLAIN, 0}}},
            3, 97, 33);
}

static void a_short_row_is_a_group_or_a_round(void **state) {
    (void)state;
    loop_body body = {1, 8, 0, 2, {{HL_LOAD, "g", PLAIN, 0}, {HL_STORE, "f", PLAIN, 0}}};
    for (body.rounds = 1; body.rounds < 30; body.rounds++)
        assert_shares(body, body.rounds < 8 ? 2 * body.rounds : body.rounds < 14 ? ANY_SPANS : 2, 97, 0);
}

static void groups_of_random_loops_are_exact(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++) {
        trace *made = random_trace(seed, 30);
        group_counts counts = assert_groups_are_exact(made->path, UINT64_MAX, (hl_wanted_values)(seed % 3));
        assert_true(counts.gathered && counts.grouped > counts.accesses / 4);
        trace_free(made);
    }
}

static void groups_stop_at_any_limit(void **state) {
    (void)state;
    loop_body body = {1, 8, 40, 3, {{HL_LOAD, "g", PLAIN, 0}, {HL_LOAD, "g", LOOKED_UP, 0}, {HL_STORE, "f", PLAIN, 0}}};
    trace *made = trace_of(28, &body, 1, 3);
    for (uint64_t until = 1; until <= made->stream.packets; until++)
        assert_true(assert_groups_are_exact(made->path, until, HL_ALL_VALUES).grouped || until < 40);
    trace_free(made);
}

static void groups_of_halides_traces_are_exact(void **state) {
    (void)state;
    glob_t files;
    size_t blurs = 0;
    assert_int_equal(glob(FIXTURES "/halide*/*.hltrace.xz", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *path = files.gl_pathv[i];
        trace *made = unpack(path);
        assert_groups_are_exact(made->path, 101, HL_STORED_VALUES);
        group_counts counts = assert_groups_are_exact(made->path, UINT64_MAX, HL_ALL_VALUES);
        /* Halide's own writer mixes the packets of threads. */
        if (strstr(path, "/blur_") && !strstr(path, "_parallel.") && !strstr(path, "_async.")) {
            assert_true(100 * counts.grouped >= 98 * counts.accesses && !counts.gathered);
            blurs++;
        }
        trace_free(made);
    }
    assert_int_equal(blurs, 10);
    globfree(&files);
}

static hl_bytes convert(const trace *from, int layout, uint64_t groups_until) {
    trace *to = trace_new();
    hl_sink *sink = sink_of(to, layout);
    hl_source *source = hl_file_open(from->path, false, &error);
    source->groups_until = groups_until;
    for (const hl_event *event; source->next(source, &event, &error) == HL_NEXT_EVENT;)
        assert_true(sink->put(sink, &source->stream, event, &error));
    assert_true(sink->close(sink, &error));
    source->close(source);
    hl_bytes bytes = {.count = (size_t)lseek(to->fd, 0, SEEK_END)};
    assert_int_equal(pread(to->fd, HL_RESERVE(bytes, bytes.count), bytes.count, 0), bytes.count);
    trace_free(to);
    return bytes;
}

static void a_group_is_written_as_its_accesses_are(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        trace *made = random_trace(seed, 30);
        int layout = seed / 2 % 2 ? 24 : 28;
        hl_bytes grouped = convert(made, layout, UINT64_MAX), plain = convert(made, layout, 0);
        assert_int_equal(grouped.count, plain.count);
        assert_true(memcmp(grouped.items, plain.items, plain.count) == 0);
        free(grouped.items);
        free(plain.items);
        trace_free(made);
    }
}

/* Takes pieces of at most `most` packets, and then of at most `later`. */
static void assert_pieces_make_whole(const hl_span_group *group, uint64_t most, uint64_t later) {
    hl_group_cursor whole = {0}, pieces = {0}, piece = {0};
    hl_group_cursor_start(&whole, group);
    hl_group_cursor_start(&pieces, group);
    for (const hl_event *event; (event = hl_group_cursor_next(&pieces, most)); most = later) {
        if (event->kind != HL_SPAN_GROUP) {
            assert_same_event(event, hl_group_cursor_next(&whole, 0), true);
            continue;
        }
        assert_true(event->count <= most && event->group->rounds >= 2);
        for (hl_group_cursor_start(&piece, event->group); (event = hl_group_cursor_next(&piece, 0));)
            assert_same_event(event, hl_group_cursor_next(&whole, 0), true);
    }
    assert_true(hl_group_cursor_is_done(&whole));
    hl_group_cursor_fini(&whole);
    hl_group_cursor_fini(&pieces);
    hl_group_cursor_fini(&piece);
}

static void a_cursor_cuts_a_group_anywhere(void **state) {
    (void)state;
    uint64_t seed = 1, groups = 0;
    trace *made = random_trace(seed, 60);
    hl_source *source = hl_file_open(made->path, false, &error);
    source->groups_until = UINT64_MAX;
    for (const hl_event *event; source->next(source, &event, &error) == HL_NEXT_EVENT;) {
        if (event->kind != HL_SPAN_GROUP)
            continue;
        uint64_t most = test_random(&seed) % (event->count + 2);
        assert_pieces_make_whole(event->group, most, test_random(&seed) % (event->count + 2));
        groups++;
    }
    assert_true(groups > 50);
    source->close(source);
    trace_free(made);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stencil_is_one_round),
        cmocka_unit_test(clamped_rounds_fall_outside),
        cmocka_unit_test(halves_take_two_rounds_or_listed_lanes),
        cmocka_unit_test(a_look_up_is_a_gather_among_spans),
        cmocka_unit_test(a_short_row_is_a_group_or_a_round),
        cmocka_unit_test(groups_of_random_loops_are_exact),
        cmocka_unit_test(groups_stop_at_any_limit),
        cmocka_unit_test(groups_of_halides_traces_are_exact),
        cmocka_unit_test(a_group_is_written_as_its_accesses_are),
        cmocka_unit_test(a_cursor_cuts_a_group_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
