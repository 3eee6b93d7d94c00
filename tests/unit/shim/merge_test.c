#include "tests/unit/shim/rig.h"

#include "proto/os/clock.h"
#include "shim/handler.h"
#include "shim/include/hlive.h"
#include "shim/process.h"
#include "shim/tasks.h"
#include "tests/unit/support/test.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char p[] = "p", q[] = "q", f[] = "f", g[] = "g";

static void a_late_viewer_gets_tags_and_open_scopes(void **state) {
    (void)state;
    uint32_t run = rig_scope(HL_BEGIN_PIPELINE, p, 0);
    char tag[] = "early";
    rig_tag(f, tag, run);
    tag[0] = 0;
    uint32_t produce = rig_scope(HL_PRODUCE, f, run);
    rig_access(HL_STORE, f, produce, 0, 0);
    for (int viewer = 0; viewer < 2; viewer++) {
        hl_merge *merge = rig_attach((hl_merge_options){0});
        rig_access(HL_STORE, f, produce, 1, 0);
        rig_assert_next(merge, "(+/p) (early) (+/p/f) S/p/f");
        rig_access(HL_LOAD, f, produce, 1, 0); /* Left in the ring, and not for the next viewer. */
        hl_merge_close(merge);
    }
    rig_scope(HL_END_PIPELINE, p, run);
}

static void *run_task(void *loop) {
    hl_task task;
    hl_task_begin(&task, loop, &(hl_task_info){0});
    rig_access(HL_STORE, f, 0, 0, 0);
    hl_task_end(&task);
    return NULL;
}

static void run_on_another_thread(void *(*work)(void *), void *argument) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, work, argument), 0);
    pthread_join(thread, NULL);
}

static void a_task_lies_between_its_launchers_events_and_restates_its_scopes(void **state) {
    (void)state;
    uint32_t run = rig_scope(HL_BEGIN_PIPELINE, p, 0), produce = rig_scope(HL_PRODUCE, f, run);
    hl_loop loop;
    hl_loop_begin(&loop);
    hl_merge *merge = rig_attach((hl_merge_options){0});
    run_on_another_thread(run_task, &loop);
    hl_loop_end(&loop, 0);
    rig_access(HL_LOAD, f, produce, 0, 0);
    rig_assert_next(merge, "(+/p) (+/p/f) +/p/f/#f S/p/f/#f -f L/p/f");

    /* Nothing but the loop's return now lies between the two loads. */
    rig_access(HL_LOAD, f, produce, 0, 0);
    hl_loop_begin(&loop);
    run_on_another_thread(run_task, &loop);
    hl_loop_end(&loop, 0);
    rig_access(HL_LOAD, f, produce, 0, 0);
    rig_scope(HL_END_PIPELINE, p, run);
    rig_assert_next(merge, "L/p/f +/p/f/#f S/p/f/#f -f L/p/f -p");
    hl_merge_close(merge);
}

static void *store_outside_any_task(void *parent) {
    rig_access(HL_STORE, f, *(uint32_t *)parent, 0, 0);
    return NULL;
}

static void order_holds_where_no_hook_sees_the_loop(void **state) {
    (void)state;
    hl_merge *merge = rig_attach((hl_merge_options){0});
    uint32_t run = rig_scope(HL_BEGIN_PIPELINE, p, 0);
    rig_access(HL_LOAD, f, run, 0, 0);
    run_on_another_thread(store_outside_any_task, &run);
    rig_access(HL_LOAD, f, run, 0, 0);
    run_on_another_thread(store_outside_any_task, &run);
    rig_access(HL_LOAD, f, run, 0, 0);
    rig_scope(HL_END_PIPELINE, p, run);
    rig_assert_next(merge, "+/p L/p S/p L/p S/p L/p -p");
    hl_merge_close(merge);
}

static void a_scope_that_a_sliding_window_leaves_open_holds_nothing_later(void **state) {
    (void)state;
    hl_merge *merge = rig_attach((hl_merge_options){0});
    uint32_t run = rig_scope(HL_BEGIN_PIPELINE, p, 0);
    rig_scope(HL_CONSUME, f, run);
    rig_scope(HL_END_PRODUCE, f, rig_scope(HL_PRODUCE, f, run));
    rig_access(HL_STORE, g, run, 0, 0);
    rig_scope(HL_END_PIPELINE, p, run);
    rig_assert_next(merge, "+/p +/p/f +/p/f -f S/p -p");
    hl_merge_close(merge);
}

static uint32_t begin_deeper(const char *name, hl_halide_event *place) {
    *place = rig_event(&(hl_fields){.layout = HL_LAYOUT_OLD, .kind = HL_BEGIN_PIPELINE}, name);
    return (uint32_t)hl_trace(NULL, place);
}

static void only_an_extern_stage_nests_a_pipeline(void **state) {
    (void)state;
    hl_merge *merge = rig_attach((hl_merge_options){0});
    hl_halide_event stack[2];
    uint32_t produce = rig_scope(HL_PRODUCE, f, begin_deeper(p, &stack[1]));
    rig_scope(HL_END_PIPELINE, q, begin_deeper(q, &stack[0]));
    rig_assert_next(merge, "+/p +/p/f +/p/f/q -q");

    rig_access(HL_STORE, f, produce, 0, 0); /* No extern stage stores, so it may have failed after this. */
    rig_scope(HL_END_PIPELINE, q, begin_deeper(q, &stack[0]));
    rig_assert_next(merge, "S/p/f +/q -q");

    rig_scope(HL_PRODUCE, f, begin_deeper(g, &stack[1]));
    rig_assert_next(merge, "(-p) +/g +/g/f");

    hl_trace_failed();
    rig_scope(HL_END_PIPELINE, q, begin_deeper(q, &stack[0]));
    rig_assert_next(merge, "(-g) +/q -q");
    hl_merge_close(merge);
}

static void another_handlers_ids_may_all_be_zero(void **state) {
    (void)state;
    hl_merge *merge = rig_attach((hl_merge_options){0});
    static const struct {
        hl_kind kind;
        const char *func;
    } events[] = {{HL_BEGIN_PIPELINE, p}, {HL_PRODUCE, g},     {HL_PRODUCE, f},
                  {HL_END_PRODUCE, f},    {HL_END_PRODUCE, g}, {HL_END_PIPELINE, p}};
    for (size_t i = 0; i < HL_COUNT(events); i++) {
        hl_halide_event event =
            rig_event(&(hl_fields){.layout = HL_LAYOUT_OLD, .kind = events[i].kind}, events[i].func);
        hl_trace_beside(&event, 0);
    }
    rig_assert_next(merge, "+/p +/p/g +/p/g/f -f -g -p");
    hl_merge_close(merge);
}

static void halides_own_task_events_are_not_doubled(void **state) {
    (void)state;
    hl_merge *merge = rig_attach((hl_merge_options){0});
    hl_halide_event event = rig_event(&(hl_fields){.layout = HL_LAYOUT_NEW, .kind = HL_BEGIN_PIPELINE}, p);
    uint32_t run = (uint32_t)hl_trace(NULL, &event);
    for (int tagged = 0; tagged < 2; tagged++) {
        if (tagged)
            rig_tag(f, "tag", run);
        hl_loop loop;
        hl_task task;
        hl_loop_begin(&loop);
        hl_task_begin(&task, &loop, &(hl_task_info){0});
        event = rig_event(&(hl_fields){HL_LAYOUT_NEW, HL_BEGIN_TASK, .parent = run}, "f.s0.y");
        event.new.parent = (uint32_t)hl_trace(NULL, &event);
        event.new.kind = HL_END_TASK;
        hl_trace(NULL, &event);
        hl_task_end(&task);
        hl_loop_end(&loop, 0);
    }
    rig_scope(HL_END_PIPELINE, p, run);
    rig_assert_next(merge, "+/p +/p/#p -p tag +/p/#f.s0.y -f.s0.y -p");
    hl_merge_close(merge);
}

static void a_pause_loses_nothing_and_leaves_the_scopes_right(void **state) {
    (void)state;
    hl_merge *merge = rig_attach((hl_merge_options){0});
    uint32_t run = rig_scope(HL_BEGIN_PIPELINE, p, 0), produce = rig_scope(HL_PRODUCE, f, run);
    hlive_mark("before");
    hlive_pause();
    hlive_pause();
    hlive_resume();
    hlive_mark("unseen");
    rig_access(HL_STORE, f, produce, 0, 0);
    rig_scope(HL_END_PRODUCE, f, produce);
    produce = rig_scope(HL_PRODUCE, g, run);
    hlive_resume();
    rig_access(HL_STORE, g, produce, 0, 0);
    rig_scope(HL_END_PIPELINE, p, run);
    rig_assert_next(merge, "+/p +/p/f before -f (+/p/g) S/p/g -p");
    hl_merge_close(merge);
}

static void leaving_ends_the_stream_after_all_that_came_before(void **state) {
    (void)state;
    assert_int_equal(hlive_wait(0), 0);
    hl_merge *merge = rig_attach((hl_merge_options){0});
    assert_int_equal(hlive_wait(0), 1);
    uint32_t run = rig_scope(HL_BEGIN_PIPELINE, p, 0);
    hlive_leave();
    rig_scope(HL_END_PIPELINE, p, run);
    rig_assert_next(merge, "+/p (-p)");
    assert_true(hl_merge_is_done(merge));
    hl_merge_close(merge);
}

static void a_filter_can_change_in_mid_scope(void **state) {
    (void)state;
    hl_merge_options options = {0};
    hl_error error;
    assert_true(hl_filter_add_func(&options.filter, g, &error));
    hl_merge *merge = rig_attach(options);
    uint32_t run = rig_scope(HL_BEGIN_PIPELINE, p, 0);
    for (int32_t x = 0; x < 3; x++) {
        rig_access(HL_LOAD, f, run, x, 0);
        rig_access(HL_STORE, g, run, x, 0);
    }
    rig_assert_next(merge, "+/p S/p S/p S/p");
    hl_filter region = {0};
    assert_true(hl_filter_set_region(&region, "1:3", &error));
    hl_merge_set_filter(merge, &region);
    for (int32_t x = 0; x < 5; x++)
        rig_access(HL_LOAD, f, run, x, 0);
    rig_scope(HL_END_PIPELINE, p, run);
    rig_assert_next(merge, "L/p L/p -p");
    assert_string_equal(hl_stream_note(hl_merge_stream(merge), -1, HL_NOTE_FILTER), "--region 1:3");
    hl_merge_close(merge);
}

static void a_reused_name_pointer_gets_its_new_name(void **state) {
    (void)state;
    hl_merge *merge = rig_attach((hl_merge_options){0});
    char name[16];
    for (int i = 0; i < 1000; i++) {
        snprintf(name, sizeof name, "f%d", i);
        uint32_t run = rig_scope(HL_BEGIN_PIPELINE, p, 0);
        hl_loop loop;
        hl_loop_begin(&loop);
        rig_access(HL_STORE, name, run, 0, 0);
        hl_loop_end(&loop, i % 2); /* A failed run has no end at which to forget it. */
        if (i % 2 == 0)
            rig_scope(HL_END_PIPELINE, p, run);
        uint32_t stored = 0;
        for (const hl_event *event; (event = hl_merge_next(merge, 0));)
            stored = event->kind == HL_STORE ? event->name : stored;
        assert_string_equal(hl_stream_name(hl_merge_stream(merge), stored), name);
    }
    rig_scope(HL_END_PIPELINE, p, rig_scope(HL_BEGIN_PIPELINE, p, 0));
    hl_merge_close(merge);
}

static void a_full_ring_drops_accesses_first_and_counts_them_exactly(void **state) {
    (void)state;
    hl_merge *merge = rig_attach((hl_merge_options){0});
    const hl_stream *stream = hl_merge_stream(merge);
    uint32_t run = rig_scope(HL_BEGIN_PIPELINE, p, 0), produce = rig_scope(HL_PRODUCE, f, run);
    for (int32_t x = 0; x < 5000; x++)
        rig_access(HL_STORE, f, produce, x, 0);
    rig_scope(HL_END_PRODUCE, f, produce);
    const hl_event *event;
    while ((event = hl_merge_next(merge, 0)) && event->kind != HL_GAP) {
    }
    assert_int_equal(stream->packets + stream->lost, 5002);
    rig_assert_next(merge, "-f");

    /* Now so many scopes that they are dropped too. */
    produce = rig_scope(HL_PRODUCE, f, run);
    for (int i = 0; i < 1000; i++)
        rig_scope(HL_END_CONSUME, q, rig_scope(HL_CONSUME, q, produce));
    rig_scope(HL_END_PRODUCE, f, produce);
    produce = rig_scope(HL_PRODUCE, g, run);
    while (hl_merge_next(merge, 0)) {
    }
    assert_int_equal(stream->packets + stream->lost, 5003 + 2003);
    rig_scope(HL_END_PRODUCE, g, produce);
    while ((event = hl_merge_next(merge, 0)) && event->kind != HL_PRODUCE)
        assert_true(event->flags & HL_IMPLIED);
    assert_int_equal(stream->open_count, 2);
    rig_assert_next(merge, "-g");
    rig_scope(HL_END_PIPELINE, p, run);
    assert_null(hl_merge_trouble(merge));
    hl_merge_close(merge);
}

static void a_silent_relay_releases_the_program(void **state) {
    (void)state;
    hl_merge *merge = rig_attach((hl_merge_options){.lossless = true, .timeout_ms = 20});
    uint32_t run = rig_scope(HL_BEGIN_PIPELINE, p, 0);
    for (int32_t x = 0; x < 50000; x++)
        rig_access(HL_STORE, f, run, x, 0);
    rig_scope(HL_END_PIPELINE, p, run);
    while (hl_merge_next(merge, 0)) {
    }
    assert_int_equal(hl_merge_stream(merge)->packets + hl_merge_stream(merge)->lost, 50002);
    assert_non_null(strstr(hl_merge_trouble(merge), "silent"));
    hl_merge_close(merge);
}

static void *overfill(void *unused) {
    uint32_t run = rig_scope(HL_BEGIN_PIPELINE, p, 0);
    for (int32_t x = 0; x < 5000; x++)
        rig_access(HL_STORE, f, run, x, 0);
    rig_scope(HL_END_PIPELINE, p, run);
    return unused;
}

/* Returns once the thread that it starts waits for room. */
static hl_merge *attach_until_full(pthread_t *thread) {
    hl_merge *merge = rig_attach((hl_merge_options){.lossless = true, .timeout_ms = 600000});
    assert_int_equal(pthread_create(thread, NULL, overfill, NULL), 0);
    for (const hl_ring *rings = hl_guest_look().segment->rings; !rings[0].waiting && !rings[1].waiting;)
        usleep(1000);
    return merge;
}

static void detaching_from_a_waiting_program_leaves_no_gap(void **state) {
    (void)state;
    pthread_t thread;
    hl_merge *merge = attach_until_full(&thread);
    hl_merge_finish(merge);
    pthread_join(thread, NULL);
    while (!hl_merge_is_done(merge))
        hl_merge_next(merge, 0);
    assert_true(hl_merge_stream(merge)->packets > 0);
    assert_int_equal(hl_merge_stream(merge)->lost, 0);
    hl_merge_close(merge);
}

static void a_hold_of_the_program_is_noted_between_its_events(void **state) {
    (void)state;
    pthread_t thread;
    hl_merge *merge = attach_until_full(&thread);
    uint64_t stood = hl_now(), began = 0, holds = 0;
    usleep(10000);
    uint64_t resumed = hl_now(), end = 0;
    const hl_event *event;
    while (!(event = hl_merge_next(merge, 0)) || event->kind != HL_END_PIPELINE) {
        began = event && event->kind == HL_BEGIN_PIPELINE ? event->time : began;
        if (!event || !hl_is_note(hl_merge_stream(merge), event, HL_NOTE_HELD) || holds++)
            continue;
        char *rest;
        assert_in_range(strtoull(event->text, &rest, 10), began, stood);
        end = strtoull(rest, NULL, 10);
    }
    assert_in_range(end, resumed, event->time);
    pthread_join(thread, NULL);
    hl_merge_close(merge);
}

/* Reads all that the event points to, for AddressSanitizer to see. */
static uint64_t digest_of(const hl_stream *stream, const hl_event *event) {
    uint64_t sum = strlen(hl_stream_name(stream, event->name)) + (event->text ? strlen(event->text) : 0);
    assert_true(event->thread < stream->threads.count);
    if (!hl_is_access(event->kind))
        return sum + (event->coord_count ? hl_hash(event->coords, event->coord_count * sizeof *event->coords) : 0);
    assert_true(!event->scope || stream->slots.items[event->scope->slot] == event->scope);
    for (unsigned d = 0; d < event->dims; d++)
        sum += (uint32_t)hl_event_coord(event, d, event->lanes - 1U);
    return sum + hl_hash(event->value, event->lanes * hl_type_bytes(event->type));
}

static void rubbish_in_a_ring_is_reported_and_harms_nobody(void **state) {
    (void)state;
    uint64_t seed = 1, reported = 0;
    volatile uint64_t digest = 0; /* So that every event is read. */
    for (int trial = 0; trial < 600; trial++) {
        hl_merge *merge = rig_attach((hl_merge_options){0});
        hl_view view = hl_guest_look();
        hl_ring *ring = &view.segment->rings[0];
        uint64_t first = ring->head;
        uint32_t run = rig_scope(HL_BEGIN_PIPELINE, p, 0);
        rig_tag(f, "tag", run);
        for (int32_t x = 0; x < 6; x++) {
            uint32_t produce = rig_scope(HL_PRODUCE, f, run);
            rig_access(HL_STORE, f, produce, x, x);
            rig_access(HL_LOAD, g, run, x, x);
            rig_scope(HL_END_PRODUCE, f, produce);
        }
        rig_scope(HL_END_PIPELINE, p, run);
        uint64_t head = ring->head;
        uint8_t *bytes = (uint8_t *)view.segment + hl_ring_offset(view.max_rings, view.ring_bytes, 0);
        for (uint64_t flips = 1 + test_random(&seed) % 20; flips--;)
            bytes[(first + test_random(&seed) % (head - first)) % view.ring_bytes] = (uint8_t)test_random(&seed);
        if (trial % 10 == 0)
            ring->head += test_random(&seed) >> test_random(&seed) % 64;
        hl_merge_finish(merge);
        while (!hl_merge_is_done(merge))
            for (const hl_event *event; (event = hl_merge_next(merge, 0));)
                digest += digest_of(hl_merge_stream(merge), event);
        assert_int_equal(hl_merge_stream(merge)->open_count, 0);
        /* Changed values cannot be noticed, but missing events must be. */
        reported += hl_merge_trouble(merge) != NULL;
        assert_true(hl_merge_stream(merge)->packets >= 10 || hl_merge_stream(merge)->lost);
        hl_merge_close(merge);
        ring->head = head;
    }
    assert_true(reported > 200 && digest);
}

static void a_directory_that_others_can_enter_is_refused(void **state) {
    (void)state;
    hl_rundir dir;
    hl_error error;
    assert_true(hl_rundir_open(&dir, &error));
    assert_int_equal(chmod(dir.path, 0750), 0);
    assert_null(hl_merge_open(&(hl_merge_options){0}, &error));
    assert_non_null(strstr(error.message, "open to other users"));
    assert_int_equal(chmod(dir.path, 0700), 0);
}

static void a_process_has_one_relay_at_a_time(void **state) {
    (void)state;
    hl_merge *merge = rig_attach((hl_merge_options){0});
    hl_error error;
    assert_null(hl_merge_open(&(hl_merge_options){.pid = getpid()}, &error));
    assert_non_null(strstr(error.message, "already has a relay"));
    rig_scope(HL_END_PIPELINE, p, rig_scope(HL_BEGIN_PIPELINE, p, 0));
    rig_assert_next(merge, "+/p -p");
    hl_merge_close(merge);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_late_viewer_gets_tags_and_open_scopes),
        cmocka_unit_test(a_task_lies_between_its_launchers_events_and_restates_its_scopes),
        cmocka_unit_test(order_holds_where_no_hook_sees_the_loop),
        cmocka_unit_test(a_scope_that_a_sliding_window_leaves_open_holds_nothing_later),
        cmocka_unit_test(only_an_extern_stage_nests_a_pipeline),
        cmocka_unit_test(another_handlers_ids_may_all_be_zero),
        cmocka_unit_test(halides_own_task_events_are_not_doubled),
        cmocka_unit_test(a_pause_loses_nothing_and_leaves_the_scopes_right),
        cmocka_unit_test(leaving_ends_the_stream_after_all_that_came_before),
        cmocka_unit_test(a_filter_can_change_in_mid_scope),
        cmocka_unit_test(a_reused_name_pointer_gets_its_new_name),
        cmocka_unit_test(a_full_ring_drops_accesses_first_and_counts_them_exactly),
        cmocka_unit_test(a_silent_relay_releases_the_program),
        cmocka_unit_test(a_hold_of_the_program_is_noted_between_its_events),
        cmocka_unit_test(detaching_from_a_waiting_program_leaves_no_gap),
        cmocka_unit_test(rubbish_in_a_ring_is_reported_and_harms_nobody),
        cmocka_unit_test(a_directory_that_others_can_enter_is_refused),
        cmocka_unit_test(a_process_has_one_relay_at_a_time),
    };
    return cmocka_run_group_tests(tests, rig_set_up, rig_tear_down);
}
