/* The player on untraced code: what it tells of it, and how the cursor moves in it. */
#include "monitor/player/activity.h"
#include "monitor/player/inspect.h"
#include "monitor/source/file.h"
#include "proto/os/clock.h"
#include "tests/unit/player/support.h"
#include "tests/unit/player/untraced.h"

#include <math.h>
#include <stdlib.h>

#define TICK UINT64_C(100000)

/* In a stream with no slow run before it. */
static uint64_t time_at(int run, int tick) {
    return UNTRACED_START + (uint64_t)((run - 1) * UNTRACED_PERIOD + tick) * TICK;
}

static const char *func_name(const hl_times *times, int func) {
    return func < 0 ? "" : times->pipelines.items[0]->funcs.items[func].name;
}

static const hl_timed_func *func_named(const hl_times *times, const char *name) {
    const hl_timed_func *func = times->pipelines.items[0]->funcs.items;
    while (strcmp(func->name, name) != 0)
        func++;
    return func;
}

static hl_player *read_all(untraced_options options) {
    options.tick = TICK;
    return open_and_read(untraced_open(options), (hl_player_options){0});
}

static void at_any_time_it_knows_each_thread_and_the_heap(void **state) {
    (void)state;
    hl_player *player = read_all((untraced_options){.runs = 3});
    const hl_times *times = hl_player_times(player);
    static const struct {
        int tick;
        hl_thread_state first, second;
        const char *func; /* The first thread's. */
        uint64_t bytes;
    } cases[] = {{0, HL_THREAD_WORKING, HL_THREAD_IDLE, "", 0},
                 {25, HL_THREAD_WORKING, HL_THREAD_WORKING, "a", UNTRACED_BYTES},
                 {40, HL_THREAD_WAITING, HL_THREAD_WORKING, "", UNTRACED_BYTES},
                 {51, HL_THREAD_WORKING, HL_THREAD_IDLE, "out", UNTRACED_BYTES},
                 {110, HL_THREAD_IDLE, HL_THREAD_IDLE, "", 0}};
    hl_instant now = {0};
    for (size_t i = 0; i < HL_COUNT(cases); i++) {
        hl_activity_at(hl_player_timeline(player), time_at(2, cases[i].tick), &now);
        assert_int_equal(now.threads.count, 2);
        assert_int_equal(now.threads.items[0].state, cases[i].first);
        assert_int_equal(now.threads.items[1].state, cases[i].second);
        assert_string_equal(func_name(times, now.threads.items[0].at.func), cases[i].func);
        assert_int_equal(now.allocated.count, cases[i].bytes > 0);
        assert_true(!cases[i].bytes || (now.allocated.items[0].live_bytes == cases[i].bytes &&
                                        strcmp(func_name(times, now.allocated.items[0].func), "a") == 0));
    }
    hl_works spans = {0};
    assert_true(hl_activity_spans(hl_player_timeline(player), 2, time_at(2, 0), time_at(2, 100), 10, &spans));
    assert_int_equal(spans.count, 1);
    const hl_code_map *map = times->pipelines.items[0]->codes.items[0].map;
    assert_string_equal(map->places.items[spans.items[0].at.place].name, "a.s0.y");
    assert_int_equal(spans.items[0].index, 2);
    free(spans.items);
    free(now.threads.items);
    free(now.allocated.items);
    hl_player_close(player);
}

static void columns_add_up_to_the_same_at_every_zoom(void **state) {
    (void)state;
    enum { RUNS = 500 };
    hl_player *player = read_all((untraced_options){.runs = RUNS});
    hl_timeline *timeline = hl_player_timeline(player);
    const hl_times *times = hl_player_times(player);
    hl_owner_times sums = {0};
    for (size_t most = 1; most <= 20000; most *= 3) {
        hl_columns columns = hl_activity_columns(time_at(1, 0), time_at(RUNS, 100), most);
        assert_true(columns.count <= most + 1);
        hl_thread_column *row = hl_alloc(columns.count, sizeof *row);
        hl_activity_thread(timeline, 1, columns, row);
        uint64_t working = 0, waiting = 0;
        for (size_t i = 0; i < columns.count; i++) {
            working += row[i].working;
            waiting += row[i].waiting;
            if (row[i].working > TICK * 3 * UNTRACED_PERIOD)
                assert_string_equal(func_name(times, row[i].owner.func), "out");
        }
        assert_int_equal(working, TICK * RUNS * 80);
        assert_int_equal(waiting, TICK * RUNS * 20);
        hl_activity_owners(timeline, 0, columns, &sums);
        assert_int_equal(sums.owners.count, 2);
        for (size_t owner = 0; owner < 2; owner++) {
            uint64_t total = 0;
            for (size_t i = 0; i < columns.count; i++)
                total += sums.times.items[owner * columns.count + i];
            assert_int_equal(total, TICK * RUNS * (*func_name(times, sums.owners.items[owner].func) == 'a' ? 60 : 50));
        }
        free(row);
    }
    free(sums.owners.items);
    free(sums.times.items);
    hl_player_close(player);
}

static void the_slowest_run_is_found_and_has_sums_of_its_own(void **state) {
    (void)state;
    hl_player *player = read_all((untraced_options){.runs = 700, .slow_run = 333, .delay = 200, .captured_run = 5});
    hl_timeline *timeline = hl_player_timeline(player);
    hl_run_numbers kept = hl_activity_runs(timeline, 0);
    assert_true(kept.first == 1 && kept.end == 701);
    assert_int_equal(hl_activity_slowest(timeline, 0, kept, 1U << HL_SORT_WARM), 333);
    assert_int_equal(hl_activity_slowest(timeline, 0, kept, 1U << HL_SORT_COLD), 1);
    assert_int_equal(hl_activity_slowest(timeline, 0, kept, 1U << HL_SORT_TRACED), 5);
    hl_run_group groups[3];
    hl_activity_run_groups(timeline, 0, 1, 256, 3, groups);
    assert_true(groups[1].most == 300 * TICK && groups[1].sum == (256 * 100 + 200) * TICK);
    assert_true(groups[2].count == 700 - 512 && groups[2].most == 100 * TICK);

    hl_past_run run;
    assert_true(hl_activity_run(timeline, 0, 333, &run) && run.begin[HL_AXIS_TIME] == time_at(333, 0));
    hl_times_copy *sums = hl_activity_sum_run(timeline, hl_player_times(player), &run);
    assert_int_equal(func_named(&sums->times, "a")->own.samples, 6);
    assert_int_equal(func_named(&sums->times, "out")->own.samples, 25);
    assert_true(sums->times.threads.items[2].busy == 40 * TICK && sums->times.threads.items[2].present == 300 * TICK);
    assert_true(func_named(hl_player_times(player), "a")->own.samples >= UINT64_C(6) * 698);
    hl_times_copy_free(sums);
    hl_player_close(player);
}

static void the_cursor_stops_and_plays_between_the_two_packets_of_a_serial_run(void **state) {
    (void)state;
    hl_player *player = read_all((untraced_options){.runs = 1, .serial = true, .slow_run = 1, .delay = 9900});
    hl_player_seek_time(player, time_at(1, 5005));
    assert_int_equal(settle(player), 1);
    assert_int_equal(hl_player_get_status(player).time, time_at(1, 5005));
    assert_int_equal(hl_activity_step(hl_player_timeline(player), time_at(1, 5005), true), time_at(1, 5010));
    assert_int_equal(hl_activity_step(hl_player_timeline(player), time_at(1, 5010), false), time_at(1, 5000));

    hl_player_set_clock_speed(player, 1e-4);
    hl_player_play(player);
    EVENTUALLY(hl_player_get_status(player).time > time_at(1, 5005));
    hl_player_pause(player);
    assert_int_equal(settle(player), 1);
    hl_player_step(player, HL_STEP_RUN, false);
    assert_int_equal(settle(player), 1);
    assert_int_equal(hl_player_get_status(player).time, time_at(1, 0));

    hl_player_set_clock_speed(player, 100);
    hl_player_play(player);
    EVENTUALLY(hl_player_get_status(player).state == HL_PLAYER_ENDED);
    assert_int_equal(hl_player_get_status(player).time, time_at(1, 10000));
    hl_player_close(player);
}

static void a_paused_cursor_holds_up_no_untraced_program_and_a_save_keeps_the_code(void **state) {
    (void)state;
    enum { RUNS = 30000 / ROUND_STEP, SPOOL = 2 << 20 };
    untraced_options options = {.runs = RUNS, .tick = TICK, .live = true, .lossless = true};
    hl_player *player = open_player(untraced_open(options), (hl_player_options){.paused = true, .spool = SPOOL});
    EVENTUALLY(!hl_player_get_status(player).reading);
    hl_player_status status = hl_player_get_status(player);
    assert_true(status.position == 0 && status.newest == UINT64_C(6) * RUNS && status.spool_bytes < SPOOL);
    hl_run_numbers kept = hl_activity_runs(hl_player_timeline(player), 0);
    assert_true(kept.first > RUNS / 4 && kept.end == RUNS + 1);
    assert_int_equal(hl_player_times(player)->pipelines.items[0]->runs, RUNS);

    char path[] = "/tmp/hlive-test-XXXXXX";
    close(mkstemp(path));
    CHECK(hl_player_save(player, path, &error));
    settle(player);
    assert_true(has_message(player, "its oldest part had been given up"));
    hl_player_close(player);
    hl_source *saved;
    CHECK(saved = hl_file_open(path, false, &error));
    unlink(path);
    player = open_and_read(saved, (hl_player_options){0});
    const hl_times *times = hl_player_times(player);
    assert_true(times->pipelines.items[0]->runs < RUNS && times->work.samples > 1000);
    assert_int_equal(times->unattributed.samples, 0);
    hl_player_close(player);
}

static void a_captured_run_is_paced_and_meets_breakpoints_while_the_program_goes_on(void **state) {
    (void)state;
    _Atomic int allowed = 9;
    untraced_options options = {101, TICK, .captured_run = 10, .live = true, .lossless = true, .allowed = &allowed};
    hl_player *player = open_player(untraced_open(options), (hl_player_options){.speed = 1e-3});
    hl_condition nan;
    CHECK(hl_condition_parse("nan", &nan, &error) && hl_player_add_break(player, &nan, &error));
    enum { BEFORE = 9 * 6, AFTER = BEFORE + CAPTURED_STORES + 2 };
    EVENTUALLY(hl_player_get_status(player).position == BEFORE);
    assert_true(hl_player_get_status(player).following);

    allowed = 100;
    EVENTUALLY(hl_player_get_status(player).newest == AFTER + 90 * 6 && !hl_player_get_status(player).following);
    assert_true(hl_player_get_status(player).position <= BEFORE + 1 && hl_player_get_status(player).untraced);
    hl_player_set_speed(player, INFINITY);
    EVENTUALLY(hl_player_get_status(player).state == HL_PLAYER_BREAK);
    assert_int_equal(settle(player), BEFORE + 1 + CAPTURED_NAN + 1);
    hl_player_play(player);
    assert_int_equal(settle(player), AFTER);
    assert_true(hl_player_get_status(player).in_traced_run);

    hl_player_play(player);
    EVENTUALLY(hl_player_get_status(player).position == AFTER + 90 * 6);
    assert_true(hl_player_get_status(player).following && !hl_player_get_status(player).in_traced_run);
    hl_player_close(player);
}

static void a_capture_is_awaited_until_the_program_declines(void **state) {
    (void)state;
    _Atomic int allowed = 1;
    hl_player *player = open_player(untraced_open((untraced_options){3, TICK, .live = true, .allowed = &allowed}),
                                    (hl_player_options){.paused = true});
    EVENTUALLY(hl_player_get_status(player).untraced);
    CHECK(hl_player_capture(player, &error));
    assert_true(hl_player_get_status(player).capturing && hl_player_get_status(player).following);
    allowed = 2;
    EVENTUALLY(!hl_player_get_status(player).capturing);
    assert_string_equal(hl_player_message(player, 0).text, "there is no compiler");
    hl_player_close(player);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(at_any_time_it_knows_each_thread_and_the_heap),
        cmocka_unit_test(columns_add_up_to_the_same_at_every_zoom),
        cmocka_unit_test(the_slowest_run_is_found_and_has_sums_of_its_own),
        cmocka_unit_test(the_cursor_stops_and_plays_between_the_two_packets_of_a_serial_run),
        cmocka_unit_test(a_paused_cursor_holds_up_no_untraced_program_and_a_save_keeps_the_code),
        cmocka_unit_test(a_captured_run_is_paced_and_meets_breakpoints_while_the_program_goes_on),
        cmocka_unit_test(a_capture_is_awaited_until_the_program_declines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
