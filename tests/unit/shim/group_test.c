/* The merge's groups of spans are exactly the loads and stores that went into the handler. */
#include "tests/unit/shim/rig.h"

#include "shim/handler.h"
#include "tests/unit/support/grouped_file.h"
#include "tests/unit/support/loop_body.h"
#include "tests/unit/support/test.h"

static const char pipeline[] = "p";

static void emit(const body_access *access, uint32_t parent) {
    uint32_t lanes = access->event.lanes;
    hl_fields fields = {HL_LAYOUT_OLD, access->event.kind, lanes, parent, BODY_DIMS * lanes, 0};
    hl_halide_event event = rig_event(&fields, access->func);
    event.code = access->event.type.code;
    event.bits = access->event.type.bits;
    event.coords = access->coords;
    event.value = access->values;
    hl_trace(NULL, &event);
}

static void assert_is_access(const hl_stream *stream, const hl_event *got, const loop_body *body, uint64_t number) {
    body_access access;
    loop_body_access(body, number, &access);
    assert_true(got->kind == access.event.kind && got->lanes == body->lanes && got->type.bits == body->bits);
    assert_string_equal(hl_stream_name(stream, got->name), access.func);
    assert_memory_equal(got->value, access.values, hl_access_value_bytes(got));
    for (unsigned dim = 0; dim < BODY_DIMS; dim++)
        for (unsigned lane = 0; lane < body->lanes; lane++)
            assert_int_equal(hl_event_coord(got, dim, lane), hl_event_coord(&access.event, dim, lane));
}

/* Runs the loop as a pipeline, and reads it after every few rows, with groups of at most `most` packets. */
static void run_loop(hl_merge *merge, const loop_body *body, uint64_t most, group_counts *counts) {
    const hl_stream *stream = hl_merge_stream(merge);
    uint32_t run = rig_scope(HL_BEGIN_PIPELINE, pipeline, 0);
    uint64_t emitted = 0, read = 0, first_id = stream->packets + 2;
    hl_group_cursor cursor = {0};
    for (int turn = 0; turn < 3; turn++) {
        for (uint32_t i = 0; i < 1500; i++) {
            body_access access;
            loop_body_access(body, emitted++, &access);
            emit(&access, run);
        }
        for (const hl_event *event; (event = hl_merge_next(merge, stream->packets + most));) {
            count_groups(counts, event);
            bool grouped = event->kind == HL_SPAN_GROUP;
            if (grouped) {
                assert_true(event->count <= most);
                hl_group_cursor_start(&cursor, event->group);
                event = hl_group_cursor_next(&cursor, 0);
            }
            for (; event && hl_is_access(event->kind); event = hl_group_cursor_next(&cursor, 0)) {
                assert_int_equal(event->id, first_id + read);
                assert_true(event->scope->kind == HL_BEGIN_PIPELINE && event->parent == event->scope->id);
                assert_is_access(stream, event, body, read++);
            }
        }
    }
    assert_int_equal(read, emitted);
    rig_scope(HL_END_PIPELINE, pipeline, run);
    while (hl_merge_next(merge, 0)) {
    }
    hl_group_cursor_fini(&cursor);
}

static void groups_of_random_loops_are_exact(void **state) {
    (void)state;
    hl_merge *merge = rig_attach((hl_merge_options){0});
    group_counts counts = {0};
    for (uint64_t most = 0, seed = 1; most < 100; most++) {
        loop_body body = loop_body_random(&seed);
        run_loop(merge, &body, most % 2 ? most : UINT32_MAX, &counts);
    }
    assert_true(counts.gathered && counts.grouped > counts.accesses / 4);
    assert_null(hl_merge_trouble(merge));
    hl_merge_close(merge);
}

static const hl_merge *leaving;
static const loop_body blur = {
    8, 16, 500, 3, {{HL_LOAD, "g", PLAIN, -1}, {HL_LOAD, "g", PLAIN, 1}, {HL_STORE, "f", PLAIN, 0}}};

static void check_last_access(void *told, int32_t pid, bool alive, const hl_last_words *threads, size_t count) {
    (void)pid, (void)alive;
    assert_int_equal(count, 1);
    assert_is_access(hl_merge_stream(leaving), threads->access, &blur, 4499);
    *(bool *)told = true;
}

static void rows_stay_whole_and_the_last_access_is_known(void **state) {
    (void)state;
    bool told = false;
    hl_merge *merge = rig_attach((hl_merge_options){.on_gone = check_last_access, .context = &told});
    leaving = merge;
    group_counts counts = {0};
    run_loop(merge, &blur, UINT32_MAX, &counts);
    assert_true(100 * counts.grouped >= 99 * counts.accesses && !counts.gathered);
    hl_merge_finish(merge);
    while (!hl_merge_is_done(merge))
        hl_merge_next(merge, 0);
    assert_true(told);
    hl_merge_close(merge);
}

/* A ring that holds all that is emitted between two readings. */
static int set_up(void **state) {
    *state = "1024";
    return rig_set_up(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_of_random_loops_are_exact),
        cmocka_unit_test(rows_stay_whole_and_the_last_access_is_known),
    };
    return cmocka_run_group_tests(tests, set_up, rig_tear_down);
}
