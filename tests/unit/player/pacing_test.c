/* Playing, stepping, how the cursor holds a program back or lets it run, and saving. */
#include "monitor/source/file.h"
#include "proto/os/clock.h"
#include "tests/unit/player/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const script_options small = {.runs = 2, .width = 8, .height = 6};

static unsigned step(hl_player *player, hl_step by, bool forwards) {
    hl_player_step(player, by, forwards);
    settle(player);
    hl_look look = hl_player_look(player);
    unsigned kind = look.event ? look.event->kind : HL_KIND_COUNT;
    hl_player_release(player);
    return kind;
}

static void steps_go_both_ways(void **state) {
    (void)state;
    uint64_t run = count_packets(script_open(small)) / 2;
    hl_player *player = open_and_read(script_open(small), (hl_player_options){.interval = 50});
    assert_int_equal(step(player, HL_STEP_PACKET, true), HL_BEGIN_PIPELINE);
    assert_int_equal(step(player, HL_STEP_PACKET, true), HL_TAG);
    assert_int_equal(step(player, HL_STEP_SCOPE, true), HL_BEGIN_REALIZATION);
    assert_int_equal(step(player, HL_STEP_TASK, true), HL_BEGIN_TASK);
    assert_int_equal(settle(player), 7);
    assert_int_equal(step(player, HL_STEP_RUN, true), HL_END_PIPELINE);
    assert_int_equal(settle(player), run);
    assert_int_equal(step(player, HL_STEP_SCOPE, false), HL_END_REALIZATION);
    assert_int_equal(step(player, HL_STEP_TASK, false), HL_END_TASK);
    assert_int_equal(step(player, HL_STEP_PACKET, false), HL_END_TASK);
    assert_int_equal(settle(player), run - 4);
    assert_int_equal(step(player, HL_STEP_RUN, false), HL_BEGIN_PIPELINE);
    assert_int_equal(step(player, HL_STEP_RUN, false), HL_KIND_COUNT);
    assert_int_equal(step(player, HL_STEP_PACKET, false), HL_KIND_COUNT);
    for (int i = 0; i < 20; i++)
        hl_player_step(player, HL_STEP_PACKET, true);
    assert_int_equal(settle(player), 20);
    for (int i = 0; i < 9; i++)
        hl_player_step(player, HL_STEP_RUN, true);
    assert_int_equal(settle(player), 2 * run);
    assert_int_equal(hl_player_get_status(player).state, HL_PLAYER_ENDED);
    hl_player_close(player);
}

static void a_lossless_program_stays_within_the_lead(void **state) {
    (void)state;
    _Atomic uint64_t given = 0;
    script_options script = {.runs = 2, .width = 512, .height = 150, .live = true, .lossless = true, .given = &given};
    hl_player *player = open_and_read(script_open(script), (hl_player_options){0});
    assert_in_range(given, HL_PLAYER_LEAD / 2, HL_PLAYER_LEAD);
    assert_true(hl_player_get_status(player).reading);

    /* The end of the run has not been read yet. */
    step(player, HL_STEP_PACKET, true);
    assert_int_equal(step(player, HL_STEP_RUN, true), HL_END_PIPELINE);
    uint64_t run = settle(player);
    EVENTUALLY(given > run + HL_PLAYER_LEAD / 2);
    CHECK(hl_player_wait_read(player, &error));
    assert_true(given <= run + HL_PLAYER_LEAD && given < 2 * run);
    hl_player_close(player);
}

static double auto_pace(hl_player *player, uint64_t position) {
    hl_player_seek(player, position);
    settle(player);
    return hl_player_get_status(player).pace;
}

static void auto_makes_a_run_last_ten_seconds(void **state) {
    (void)state;
#ifdef HL_TEST_TSAN
    skip(); /* It would take longest, and drives the threads as the test above does. */
#endif
    script_options script = {.runs = 1, .width = 512, .height = 300};
    double run = (double)count_packets(script_open(script));
    script.live = script.lossless = true;
    hl_player *player = open_and_read(script_open(script), (hl_player_options){0});
    assert_true((double)hl_player_get_status(player).newest < run / 3);
    assert_in_range(run / auto_pace(player, 1), 7, 13);
    hl_player_seek(player, UINT64_MAX);
    settle(player);
    assert_true(fabs(run / auto_pace(player, 1) - 10) < 0.01);
    hl_player_close(player);
}

static void a_speed_is_never_exceeded(void **state) {
    (void)state;
    uint64_t start = hl_now();
    hl_player *player = open_player(script_open(small), (hl_player_options){.speed = 2000});
    double packets = (double)settle(player);
    assert_true(packets == (double)count_packets(script_open(small)));
    assert_true((double)(hl_now() - start) / (double)HL_SECOND >= packets / 2000);

    hl_player_set_speed(player, 1e-3);
    hl_player_play(player);
    EVENTUALLY(hl_player_get_status(player).state == HL_PLAYER_PLAYING);
    assert_int_equal(hl_player_get_status(player).position, 0);
    hl_player_close(player);
}

static void count_wake(void *wakes) {
    ++*(atomic_int *)wakes;
}

static void a_trickle_is_shown_without_waiting_for_more(void **state) {
    (void)state;
    _Atomic uint64_t allowed = 0;
    atomic_int wakes = 0;
    script_options script = small;
    script.live = true;
    script.allowed = &allowed;
    hl_player *player = open_player(script_open(script), (hl_player_options){.wake = count_wake, .context = &wakes});
    for (int i = 0; i < 5; i++) {
        int before = wakes;
        hl_player_get_status(player);
        allowed += 3;
        EVENTUALLY(atomic_load(&wakes) > before);
        EVENTUALLY(hl_player_get_status(player).position == allowed);
    }
    EVENTUALLY(hl_player_get_status(player).state == HL_PLAYER_WAITING);
    hl_player_close(player);
}

static void a_program_that_never_waits_outruns_a_paused_cursor(void **state) {
    (void)state;
    script_options script = {.runs = 40, .width = 68, .height = 36, .rough = true};
    uint64_t packets = count_packets(script_open(script)), digests[] = {9000, UINT64_MAX};
    digest_by_playing(script_open(script), digests, 2);
    _Atomic uint64_t allowed = 12000;
    script.live = true;
    script.allowed = &allowed;
    hl_player *player = open_player(script_open(script), (hl_player_options){.spool = 3 << 20, .interval = 4000});
    EVENTUALLY(hl_player_get_status(player).position == 12000);
    hl_player_pause(player);
    hl_player_seek(player, 9000);
    assert_int_equal(settle(player), 9000);

    allowed = UINT64_MAX;
    EVENTUALLY(!hl_player_get_status(player).reading);
    hl_player_status status = hl_player_get_status(player);
    assert_int_equal(status.newest, packets);
    assert_true(status.oldest > 9000 && status.spool_bytes <= status.spool_limit);
    assert_int_equal(player_digest(player), digests[0]);

    hl_player_go_present(player);
    assert_int_equal(settle(player), packets);
    assert_int_equal(player_digest(player), digests[1]);
    hl_player_close(player);
}

static void what_was_seen_is_saved(void **state) {
    (void)state;
    char folder[] = "/tmp/hlive-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char *path = hl_format("%s/saved.hlive", folder), *plain = hl_format("%s/saved.hltrace", folder);
    script_options script = {.runs = 3, .width = 68, .height = 36, .rough = true};
    uint64_t digests[] = {20000, 20000};
    digest_by_playing(script_open(script), digests, 1);
    _Atomic uint64_t allowed = 20000;
    script.live = true;
    script.allowed = &allowed;
    hl_player *player = open_player(script_open(script), (hl_player_options){.paused = true, .interval = 3000});
    EVENTUALLY(hl_player_get_status(player).newest == 20000);

    CHECK(hl_player_save(player, path, &error));
    settle(player);
    assert_true(has_message(player, "saved 20,000 packets"));
    hl_source *saved;
    CHECK(saved = hl_file_open(path, false, &error));
    digest_by_playing(saved, digests + 1, 1);
    assert_int_equal(digests[0], digests[1]);

    CHECK(hl_player_save(player, plain, &error));
    settle(player);
    assert_true(has_message(player, "the recording is incomplete")); /* That format ends at the first gap. */
    hl_error refusal;
    assert_false(hl_player_save(player, folder, &refusal));
    assert_non_null(strstr(refusal.message, folder));
    hl_player_close(player);
    assert_int_equal(unlink(path) | unlink(plain) | rmdir(folder), 0);
    free(path);
    free(plain);
}

static bool saves_as_complete(const char *from, const char *to) {
    hl_source *source;
    CHECK(source = hl_file_open(from, false, &error));
    hl_player *player = open_and_read(source, (hl_player_options){0});
    CHECK(hl_player_save(player, to, &error));
    settle(player);
    hl_player_close(player);
    CHECK(source = hl_file_open(to, false, &error));
    hl_error failure;
    for (const hl_event *event; source->next(source, &event, &failure) == HL_NEXT_EVENT;) {
    }
    bool complete = source->complete;
    source->close(source);
    assert_int_equal(unlink(to), 0);
    return complete;
}

static void a_save_of_a_file_that_is_cut_short_is_not_complete(void **state) {
    (void)state;
    char folder[] = "/tmp/hlive-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char *first = hl_format("%s/first.hlive", folder), *second = hl_format("%s/second.hlive", folder);
    hl_player *player = open_and_read(script_open(small), (hl_player_options){0});
    CHECK(hl_player_save(player, first, &error));
    settle(player);
    hl_player_close(player);
    assert_true(saves_as_complete(first, second));
    struct stat about;
    assert_int_equal(stat(first, &about), 0);
    assert_int_equal(truncate(first, about.st_size - 1), 0);
    assert_false(saves_as_complete(first, second));
    assert_int_equal(unlink(first) | rmdir(folder), 0);
    free(first);
    free(second);
}

static void a_file_that_is_no_trace_is_an_error(void **state) {
    (void)state;
    hl_source *source;
    CHECK(source = hl_file_open(FIXTURES "/halide22/diamond.txt", false, &error));
    hl_player *player = open_player(source, (hl_player_options){0});
    hl_error error;
    assert_false(hl_player_wait(player, &error));
    assert_non_null(strstr(error.message, "text"));
    assert_true(has_message(player, error.message));
    hl_player_close(player);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_go_both_ways),
        cmocka_unit_test(a_lossless_program_stays_within_the_lead),
        cmocka_unit_test(auto_makes_a_run_last_ten_seconds),
        cmocka_unit_test(a_speed_is_never_exceeded),
        cmocka_unit_test(a_trickle_is_shown_without_waiting_for_more),
        cmocka_unit_test(a_program_that_never_waits_outruns_a_paused_cursor),
        cmocka_unit_test(what_was_seen_is_saved),
        cmocka_unit_test(a_save_of_a_file_that_is_cut_short_is_not_complete),
        cmocka_unit_test(a_file_that_is_no_trace_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
