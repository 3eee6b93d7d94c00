/* The timeline, the strip of runs and the shell around them, on the made-up untraced program of the player's tests. */
#include "tests/unit/player/support.h"
#include "tests/unit/player/untraced.h"

#include "monitor/window/app/selection.h"
#include "monitor/window/shell/shell.h"
#include "monitor/window/widgets/commands.h"
#include "proto/os/clock.h"

#include <stdlib.h>

enum { WIDTH = 1366, HEIGHT = 768, TICK = 100000 };

static int set_up(void **state) {
    hl_error error;
    *state = hl_shell_create(&(hl_window_options){.paused = true}, &error);
    return *state ? 0 : -1;
}

static int tear_down(void **state) {
    hl_shell_destroy(*state);
    return 0;
}

static void act(hl_app *app, hl_ui_input input) {
    input.time = hl_now();
    hl_shell_frame(app, WIDTH, HEIGHT, &input);
}

/* Lets the cursor arrive, and draws what came of that. */
static void rest(hl_app *app) {
    for (int frame = 0; frame < 2; frame++) {
        EVENTUALLY(hl_player_get_status(app->player).state != HL_PLAYER_SEEKING);
        act(app, (hl_ui_input){.x = -1, .y = -1});
    }
}

static void press(hl_app *app, int key) {
    act(app, (hl_ui_input){.x = -1, .y = -1, .key = key});
    rest(app);
}

static void open_all(hl_app *app, untraced_options options) {
    options.tick = TICK;
    CHECK(hl_shell_open(app, untraced_open(options), &error) && hl_player_wait_read(app->player, &error));
    rest(app);
}

static const hl_draw *drawn(const hl_app *app, const char *start) {
    size_t count;
    const hl_draw *commands = hl_ui_commands(app->ui, &count);
    while (count--)
        if (commands[count].text && strncmp(commands[count].text, start, strlen(start)) == 0)
            return &commands[count];
    return NULL;
}

static bool comes_to_show(hl_app *app, const char *start) {
    act(app, (hl_ui_input){.x = -1, .y = -1});
    return drawn(app, start);
}

static hl_ui_input point_in(const hl_app *app, const char *start, float across) {
    const hl_draw *item = drawn(app, start);
    assert_non_null(item);
    return (hl_ui_input){.x = (float)item->box.x0 + across * (float)(item->box.x1 - item->box.x0),
                         .y = (float)item->box.y1 - 4};
}

/* While the view is of a picked run that is 100 ticks long, with its margins. */
static hl_ui_input point_at_tick(const hl_app *app, const char *track, float tick) {
    return point_in(app, track, (tick + 4) / 108);
}

static void click(hl_app *app, hl_ui_input at) {
    act(app, (hl_ui_input){.x = at.x, .y = at.y, .down = true, .pressed = true});
    act(app, (hl_ui_input){.x = at.x, .y = at.y, .released = true});
    rest(app);
}

static hl_colour colour_at(const hl_app *app, hl_ui_input at) {
    uint32_t *pixels = hl_alloc((size_t)WIDTH * HEIGHT, sizeof *pixels);
    hl_ui_paint(app->ui, (hl_surface){pixels, WIDTH});
    hl_colour colour = pixels[(int)at.y * WIDTH + (int)at.x] | 0xff000000U;
    free(pixels);
    return colour;
}

static void a_threads_row_has_the_colours_of_its_funcs_and_a_click_picks_the_loop(void **state) {
    hl_app *app = *state;
    open_all(app, (untraced_options){.runs = 20, .gpu = true});
    assert_true(drawn(app, "20% idle") && drawn(app, "60% idle") && drawn(app, "20 runs") &&
                drawn(app, "peak 4.00 KiB"));
    assert_null(drawn(app, "0 events/s"));
    press(app, HL_KEY_PAGE_DOWN);
    press(app, HL_KEY_PAGE_DOWN);
    assert_true(drawn(app, "run 2 took 10.0 ms") && drawn(app, "a, task 1 of a.s0.y") && drawn(app, "+2 ms"));

    const char *first = "row of thread 101", *second = "row of thread 102";
    assert_int_equal(colour_at(app, point_at_tick(app, first, 28)), hl_app_func_colour(app, "a"));
    assert_int_equal(colour_at(app, point_at_tick(app, first, 45)), HL_COLOUR_WAITING);
    assert_int_equal(colour_at(app, point_at_tick(app, first, 75)), hl_app_func_colour(app, "out"));
    assert_int_equal(colour_at(app, point_at_tick(app, second, 75)), colour_at(app, point_at_tick(app, second, -2)));
    assert_int_not_equal(hl_app_func_colour(app, "a"), hl_app_func_colour(app, "out"));
    assert_int_equal(colour_at(app, point_at_tick(app, "track of a", 25)), HL_COLOUR_PRODUCE);
    hl_ui_input lowest = point_at_tick(app, "track of a", 75);
    lowest.y += 3;
    assert_int_equal(colour_at(app, lowest), HL_COLOUR_CONSUME);

    click(app, point_at_tick(app, first, 75));
    const hl_code_map *map = app->all_times->pipelines.items[0]->codes.items[0].map;
    assert_true(app->has_place);
    assert_string_equal(map->places.items[app->place.place].name, "out.s0.x");
    assert_string_equal(app->named_func, "out");
}

static void intervals_are_named_with_their_bytes(void **state) {
    hl_app *app = *state;
    open_all(app, (untraced_options){.runs = 1, .serial = true, .gpu = true});
    assert_non_null(drawn(app, "compile p, 10.0 ms"));
    assert_non_null(drawn(app, "p run 1 (cold), 10.0 ms"));
    hl_ui_input zoom = point_in(app, "tracks", 0.999F);
    zoom.wheel_y = 7;
    act(app, zoom);
    assert_non_null(drawn(app, "copy to device, 2.00 KiB, 800 µs"));
    assert_non_null(drawn(app, "kernel k, 1.00 KiB, 1.00 ms"));
}

static void the_slowest_of_the_runs_that_share_a_bar_is_picked_by_a_click_or_a_key(void **state) {
    hl_app *app = *state;
    enum { RUNS = 8192, SLOW = 5000 };
    open_all(app, (untraced_options){.runs = RUNS, .serial = true, .slow_run = SLOW, .delay = 150});
    click(app, point_in(app, "strip of runs", (float)(SLOW - 0.5) / RUNS));
    assert_true(drawn(app, "run 5,000 took 25.0 ms") && drawn(app, "2.50× the median"));
    assert_int_equal(app->status.time, UNTRACED_START + (uint64_t)(SLOW - 1) * UNTRACED_PERIOD * TICK);
    assert_int_equal(app->times->work.samples, 25);
    press(app, HL_KEY_PAGE_UP);
    assert_true(app->run.number == SLOW - 1 && app->times->work.samples == 10);
    press(app, HL_KEY_ESCAPE);
    assert_true(!app->has_run && app->times == app->all_times);
    press(app, 'S');
    assert_int_equal(app->run.number, SLOW);
}

static void the_view_follows_a_program_turns_to_a_captured_run_and_returns(void **state) {
    hl_app *app = *state;
    static _Atomic int allowed = 50;
    untraced_options options = {100, TICK, .captured_run = 60, .live = true, .lossless = true, .allowed = &allowed};
    app->shell->options = (hl_window_options){.speed = 1e6};
    CHECK(hl_shell_open(app, untraced_open(options), &error));
    EVENTUALLY(comes_to_show(app, "p run 50, 10.0 ms"));
    assert_true(drawn(app, "state Live") && drawn(app, "running at full speed") && !drawn(app, "p run 40,"));
    press(app, 'C');
    assert_non_null(drawn(app, "Capturing…"));
    allowed = 90;
    EVENTUALLY(comes_to_show(app, "202 of 202 packets") && drawn(app, "state Paused") && drawn(app, "captured"));
    assert_true(drawn(app, "Captured run") && !drawn(app, "Capturing…"));
    press(app, HL_KEY_END);
    EVENTUALLY(comes_to_show(app, "p run 90, 10.0 ms"));
    assert_true(drawn(app, "state Live") && !drawn(app, "Captured run"));
}

static void the_overview_answers_from_the_samples_and_a_click_picks_a_func(void **state) {
    hl_app *app = *state;
    open_all(app, (untraced_options){.runs = 20});
    assert_true(drawn(app, "overview a 55%") && drawn(app, "overview out 45%") && drawn(app, "10.0 ms a run"));
    assert_true(drawn(app, "2 threads, idle 40% of the time") && drawn(app, "overview thread 102 60%"));
    assert_true(drawn(app, "overview thread 102")->box.y0 < drawn(app, "overview thread 101")->box.y0);
    assert_non_null(drawn(app, "62% of that is while out is computed."));
    click(app, point_in(app, "overview out", 0.5F));
    assert_string_equal(hl_picked_name(app), "out");
    press(app, 'v');
    assert_null(drawn(app, "overview"));
}

static void a_recording_opens_on_its_last_runs_with_the_hot_funcs_on_top(void **state) {
    hl_app *app = *state;
    open_all(app, (untraced_options){.runs = 100, .serial = true});
    assert_true(drawn(app, "p run 100, 10.0 ms") && drawn(app, "p run 98, 10.0 ms"));
    assert_true(drawn(app, "track of out")->box.y0 < drawn(app, "track of a")->box.y0);
    assert_non_null(drawn(app, "One thread does all the work"));
    click(app, point_in(app, "Show all", 0.5F));
    assert_null(drawn(app, "p run 100,"));
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(a_threads_row_has_the_colours_of_its_funcs_and_a_click_picks_the_loop),
        TEST(the_overview_answers_from_the_samples_and_a_click_picks_a_func),
        TEST(a_recording_opens_on_its_last_runs_with_the_hot_funcs_on_top),
        TEST(intervals_are_named_with_their_bytes),
        TEST(the_slowest_of_the_runs_that_share_a_bar_is_picked_by_a_click_or_a_key),
        TEST(the_view_follows_a_program_turns_to_a_captured_run_and_returns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
