/* The whole screen, with no display: what it keeps and forgets as files are opened. */
#include "tests/unit/support/test.h"

#include "monitor/player/inspect.h"
#include "monitor/window/canvas/canvas_state.h"
#include "monitor/window/panels/panel_state.h"
#include "monitor/window/shell/remember.h"
#include "monitor/window/shell/shell.h"
#include "monitor/window/widgets/damage.h"
#include "proto/os/clock.h"
#include "proto/recording/recording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct rig {
    hl_app *app;
    char path[32];
    hl_stream stream; /* Of the recording that is being written. */
    hl_sink *sink;
} rig;

static int set_up(void **state) {
    rig *it = *state = hl_alloc(1, sizeof *it);
    hl_error error;
    it->app = hl_shell_create(&(hl_window_options){.paused = true}, &error);
    return it->app ? 0 : -1;
}

static int tear_down(void **state) {
    rig *it = *state;
    hl_shell_destroy(it->app);
    free(it);
    return 0;
}

/* Each frame waits for the work that it starts, and a later one shows the result. */
static void settle(hl_app *app) {
    hl_error error;
    for (int frame = 0; frame < 3; frame++) {
        hl_shell_frame(app, 1280, 720, &(hl_ui_input){.time = HL_SECOND, .x = -1, .y = -1});
        assert_true(hl_player_wait(app->player, &error));
    }
}

static void open_at_end(hl_app *app, const char *path) {
    hl_error error;
    assert_true(hl_shell_open_path(app, path, &error) && hl_player_wait_read(app->player, &error));
    hl_player_seek(app->player, hl_player_get_status(app->player).newest);
    assert_true(hl_player_wait(app->player, &error));
    settle(app);
}

static const hl_draw *drawn(const hl_app *app, const char *start) {
    size_t count;
    const hl_draw *commands = hl_ui_commands(app->ui, &count);
    while (count--)
        if (commands[count].text && strncmp(commands[count].text, start, strlen(start)) == 0)
            return &commands[count];
    return NULL;
}

static const hl_scope *put(rig *it, hl_event event, const char *name) {
    hl_error error;
    assert_true(hl_stream_add_name(&it->stream, name, strlen(name), &event.name, &error));
    assert_true(hl_stream_add_thread(&it->stream, (hl_thread){1, 1}, &event.thread, &error));
    assert_true(hl_stream_apply(&it->stream, &event, &error) && it->sink->put(it->sink, &it->stream, &event, &error));
    return event.scope;
}

static void begin_recording(rig *it) {
    hl_error error;
    snprintf(it->path, sizeof it->path, "/tmp/hlive-test-XXXXXX");
    assert_int_equal(close(mkstemp(it->path)), 0);
    hl_stream_init(&it->stream);
    it->sink = hl_recording_open(it->path, &(hl_recording_options){0}, &error);
    assert_non_null(it->sink);
    put(it, (hl_event){.kind = HL_NOTE, .text = "live"}, HL_NOTE_ORIGIN);
}

static void open_recording(rig *it) {
    hl_error error;
    assert_true(it->sink->close(it->sink, &error));
    hl_stream_fini(&it->stream);
    open_at_end(it->app, it->path);
    unlink(it->path);
}

/* Three Funcs, of which "a" and "b" feed "c"; in a chain, "a" does so through "b". */
static void open_graph(rig *it, bool chain) {
    begin_recording(it);
    hl_event access = {.type = {HL_UINT, 8}, .lanes = 1, .value = ""};
    const hl_scope *run = access.scope = put(it, (hl_event){.kind = HL_BEGIN_PIPELINE}, "p");
    /* A capital is a store. */
    for (const char *step = chain ? "AaBbC" : "ABabC"; *step; step++) {
        access.kind = *step < 'a' ? HL_STORE : HL_LOAD;
        put(it, access, (char[]){(char)(*step | ' '), 0});
    }
    put(it, (hl_event){.kind = HL_END_PIPELINE, .scope = run}, "p");
    open_recording(it);
}

static void the_edges_of_one_recording_do_not_arrange_the_next(void **state) {
    rig *it = *state;
    open_graph(it, true);
    assert_true(drawn(it->app, "func a")->box.x1 < drawn(it->app, "func b")->box.x0);
    open_graph(it, false);
    assert_int_equal(drawn(it->app, "func a")->box.x0, drawn(it->app, "func b")->box.x0);
}

static void the_next_version_keeps_the_zoom_the_places_and_breakpoints_that_are_on(void **state) {
    rig *it = *state;
    hl_app *app = it->app;
    char folder[] = "/tmp/hlive-test-XXXXXX";
    assert_true(mkdtemp(folder) && setenv("XDG_STATE_HOME", folder, 1) == 0);
    hl_remember_begin(app);
    open_graph(it, true);
    hl_condition nan;
    hl_error error;
    assert_true(hl_condition_parse("nan", &nan, &error) && hl_player_add_break(app->player, &nan, &error));
    hl_camera_zoom(app->canvas, 0.5, 10, 10);
    settle(app);
    hl_world_rect before = app->canvas->nodes.items[1]->room;

    hl_remember_place(app);
    open_graph(it, false);
    hl_world_rect after = app->canvas->nodes.items[1]->room;
    assert_true(fabs(after.x - before.x) + fabs(after.y - before.y) + fabs(after.w - before.w) < 0.01);
    assert_true(hl_player_break(app->player, 0)->enabled);

    open_graph(it, false);
    assert_int_equal(drawn(app, "func a")->box.x0, drawn(app, "func b")->box.x0);
    assert_false(hl_player_break(app->player, 0)->enabled);

    hl_shell_frame(app, 1280, 720, &(hl_ui_input){.time = HL_SECOND, .x = -1, .y = -1, .key = HL_CTRL | HL_KEY_DELETE});
    for (const char *const *inner = (const char *[]){"/hlive/pipelines", "/hlive", "", NULL}; *inner; inner++) {
        char *path = hl_format("%s%s", folder, *inner);
        assert_int_equal(rmdir(path), 0);
        free(path);
    }
}

static void the_report_takes_up_a_profile_that_is_opened_later(void **state) {
    hl_app *app = ((rig *)*state)->app;
    hl_error error;
    app->panel = HL_PANEL_REPORT;
    open_graph(*state, true);
    assert_non_null(drawn(app, "Findings"));
    assert_null(drawn(app, "The profile names none"));
    assert_true(hl_shell_open_path(app, FIXTURES "/profile/release14.txt", &error));
    app->panel = HL_PANEL_REPORT;
    settle(app);
    assert_non_null(drawn(app, "The profile names none"));
}

static void a_recording_with_no_events_promises_none(void **state) {
    rig *it = *state;
    begin_recording(it);
    open_recording(it);
    assert_non_null(drawn(it->app, "No Funcs"));
    assert_null(drawn(it->app, "No Funcs yet"));
    assert_non_null(drawn(it->app, "No events"));
    assert_null(drawn(it->app, "No events yet"));
}

static void a_task_of_an_untraced_pipeline_has_only_its_index(void **state) {
    rig *it = *state;
    begin_recording(it);
    const hl_scope *task = put(it, (hl_event){.kind = HL_BEGIN_TASK, .count = 8}, "task");
    put(it, (hl_event){.kind = HL_END_TASK, .scope = task}, "task");
    open_recording(it);
    assert_string_equal(drawn(it->app, "task 7")->text, "task 7");
}

static void store(rig *it, const hl_scope *scope, const char *func, const int32_t *coords, float value) {
    hl_event event = {.kind = HL_STORE, .scope = scope, .type = {HL_FLOAT, 32}, .lanes = 1, .dims = 4};
    event.coords = coords;
    event.value = &value;
    put(it, event, func);
}

/* Each is 8x8x6x2. "sparse" is zero but at z = 4, "faulty" has one NaN, and "mended" had one. */
static void the_slice_on_show_is_named_and_has_the_values_or_the_fault(void **state) {
    rig *it = *state;
    hl_app *app = it->app;
    begin_recording(it);
    const hl_scope *run = put(it, (hl_event){.kind = HL_BEGIN_PIPELINE}, "p");
    store(it, run, "mended", (int32_t[]){1, 1, 1, 1}, NAN);
    for (int32_t i = 0; i < 8 * 8 * 6 * 2; i++) {
        const int32_t at[] = {i % 8, i / 8 % 8, i / 64 % 6, i / 384};
        store(it, run, "sparse", at, at[2] == 4 ? 1 : 0);
        store(it, run, "faulty", at, i == 384 + 3 * 64 + 9 ? NAN : 1);
        store(it, run, "mended", at, 1);
    }
    put(it, (hl_event){.kind = HL_END_PIPELINE, .scope = run}, "p");
    open_recording(it);
    assert_true(drawn(app, "(:, :, 4, 0)") && drawn(app, "(:, :, 3, 1)") && drawn(app, "(:, :, 0, 0)"));
    assert_true(drawn(app, "1 NaN overwritten") && !drawn(app, "1 NaN in other slices"));

    hl_node *faulty = app->canvas->nodes.items[2];
    assert_int_equal(hl_raster_colour(&faulty->raster, 1, 1), HL_COLOUR_NAN);
    hl_node_turn_to(faulty, &(hl_address){2, 0, {0, 0, 5, 0}});
    settle(app);
    assert_true(drawn(app, "(:, :, 5, 0)") && drawn(app, "1 NaN in other slices"));
}

static void the_overview_of_a_trace_has_its_work_and_its_first_finding(void **state) {
    rig *it = *state;
    hl_app *app = it->app;
    begin_recording(it);
    const hl_scope *run = put(it, (hl_event){.kind = HL_BEGIN_PIPELINE}, "p");
    for (int32_t x = 0; x < 40; x++)
        store(it, run, x < 10 ? "small" : "large", (int32_t[]){x, 0, 0, 0}, x == 3 ? NAN : 1);
    put(it, (hl_event){.kind = HL_END_PIPELINE, .scope = run}, "p");
    open_recording(it);
    assert_true(drawn(app, "Where the work goes") && drawn(app, "overview large 75%"));
    assert_true(drawn(app, "overview small 25%") && drawn(app, "small stores 1 NaN"));
    assert_int_equal(app->panel, HL_PANEL_FUNCS);
}

static void the_overview_of_a_profile_has_its_times(void **state) {
    hl_app *app = ((rig *)*state)->app;
    hl_error error;
    assert_true(hl_shell_open_path(app, FIXTURES "/profile/release21.txt", &error));
    hl_shell_frame(app, 1280, 720, &(hl_ui_input){.x = -1, .y = -1});
    assert_true(drawn(app, "Where the time goes") && drawn(app, "overview curve 75%"));
    assert_true(drawn(app, "In the profile, one thread does all") && drawn(app, "This profile has no findings"));
}

/* In a millisecond each, 500 tasks; then scopes 30 deep, with a hold of a minute in the innermost. */
static void the_timeline_names_deep_scopes_counts_small_tasks_and_leaves_out_holds(void **state) {
    rig *it = *state;
    hl_app *app = it->app;
    uint64_t time = HL_SECOND;
    begin_recording(it);
    const hl_scope *run = put(it, (hl_event){.kind = HL_BEGIN_PIPELINE, .time = time}, "p"), *open[31] = {run};
    for (uint64_t i = 0; i < 500; i++) {
        const hl_scope *task = put(it, (hl_event){HL_BEGIN_TASK, .scope = run, .time = time, .count = i + 1}, "f.y");
        put(it, (hl_event){HL_END_TASK, .scope = task, .time = time += HL_MILLISECOND}, "f.y");
    }
    for (int i = 1; i <= 30; i++)
        open[i] = put(it, (hl_event){HL_PRODUCE, .scope = open[i - 1], .time = time}, i < 30 ? "outer" : "innermost");
    put(it, (hl_event){HL_NOTE, .text = "1600000000 61600000000"}, HL_NOTE_HELD);
    time += 60500 * HL_MILLISECOND;
    for (int i = 30; i >= 1; i--)
        put(it, (hl_event){HL_END_PRODUCE, .scope = open[i], .time = time}, i < 30 ? "outer" : "innermost");
    put(it, (hl_event){HL_END_PIPELINE, .scope = run, .time = time}, "p");
    open_recording(it);
    app->shell->side_hidden = true;
    app->panels->timeline.axis = HL_AXIS_TIME;
    settle(app);
    assert_true(drawn(app, "at 1.00 s of 1.00 s") && drawn(app, "500 tasks, from task 0 of f.y"));
    hl_pixel_box tracks = drawn(app, "tracks")->box, name = {0};
    size_t count;
    const hl_draw *commands = hl_ui_commands(app->ui, &count);
    for (size_t i = 0; i < count; i++)
        if (commands[i].text && strcmp(commands[i].text, "innermost") == 0 && commands[i].box.y0 > tracks.y0)
            name = commands[i].box;
    assert_in_range(name.x0, (tracks.x0 + tracks.x1) / 2, (tracks.x0 + tracks.x1) / 2 + 8);

    hl_timeline *timeline = hl_player_timeline(app->player);
    assert_int_equal(hl_timeline_running_time(timeline, 30 * HL_SECOND), 1600 * HL_MILLISECOND);
    assert_int_equal(hl_timeline_stream_time(timeline, 1700 * HL_MILLISECOND), 61700 * HL_MILLISECOND);
}

enum { WIDTH = 1280, HEIGHT = 720 };

/* Draws frames a second apart, each over the one before, until the window asks for no more. */
static void come_to_rest(hl_app *app, hl_damage *damage, uint32_t *pixels) {
    do {
        hl_shell_frame(app, WIDTH, HEIGHT, &(hl_ui_input){.time = app->now + HL_SECOND, .x = -1, .y = -1});
        hl_damage_paint(damage, app->ui, (hl_surface){pixels, WIDTH}, WIDTH, HEIGHT);
    } while (hl_ui_animating(app->ui));
}

static void a_window_at_rest_shows_what_a_picture_does_and_paints_nothing(void **state) {
    rig *it = *state;
    hl_app *app = it->app;
    hl_error error;
    hl_damage damage = {0};
    uint32_t *kept = hl_alloc((size_t)WIDTH * HEIGHT, sizeof *kept),
             *whole = hl_alloc((size_t)WIDTH * HEIGHT, sizeof *whole);
    begin_recording(it);
    const hl_scope *run = put(it, (hl_event){.kind = HL_BEGIN_PIPELINE}, "p");
    for (int32_t i = 0; i < 30 * 1200; i++) {
        hl_event store = {.kind = HL_STORE, .scope = run, .type = {HL_INT, 32}, .lanes = 1, .dims = 2, .value = &i};
        store.coords = (int32_t[]){i % 40, i % 1200 / 40};
        put(it, store, (char[]){(char)('A' + i / 1200), 0});
    }
    open_recording(it);
    app->interactive = true;
    const uint64_t positions[] = {0, 20000, 7000, 36001};
    for (size_t i = 0; i < HL_COUNT(positions); i++) {
        hl_player_seek(app->player, positions[i]);
        assert_true(hl_player_wait(app->player, &error));
        come_to_rest(app, &damage, kept);
        come_to_rest(app, &damage, kept);
        assert_int_equal(damage.parts.count, 0);
        /* Another mode and back makes it read everything again, now with no time limit. */
        app->interactive = false;
        for (const char *key = "32"; *key; key++)
            hl_shell_frame(app, WIDTH, HEIGHT, &(hl_ui_input){.time = app->now, .x = -1, .y = -1, .key = *key});
        app->interactive = true;
        hl_ui_paint(app->ui, (hl_surface){whole, WIDTH});
        assert_memory_equal(kept, whole, sizeof(uint32_t[WIDTH * HEIGHT]));
    }
    hl_damage_fini(&damage);
    free(kept);
    free(whole);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_edges_of_one_recording_do_not_arrange_the_next, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_next_version_keeps_the_zoom_the_places_and_breakpoints_that_are_on, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(the_report_takes_up_a_profile_that_is_opened_later, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_recording_with_no_events_promises_none, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_task_of_an_untraced_pipeline_has_only_its_index, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_slice_on_show_is_named_and_has_the_values_or_the_fault, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_overview_of_a_trace_has_its_work_and_its_first_finding, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_overview_of_a_profile_has_its_times, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_timeline_names_deep_scopes_counts_small_tasks_and_leaves_out_holds, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_window_at_rest_shows_what_a_picture_does_and_paints_nothing, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
