/* The canvas and the side panels on a made-up recording of untraced code, whose shares are known exactly. */
#include "tests/unit/support/test.h"

#include "monitor/pipeline/profile/profile.h"
#include "monitor/window/app/sampled.h"
#include "monitor/window/shell/shell.h"
#include "monitor/window/widgets/commands.h"
#include "proto/os/clock.h"
#include "proto/recording/recording.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char statement[] = "module name=p, target=x86-64-linux\n"
                                "external_plus_metadata func p (in, out) {\n"
                                " produce a {\n"
                                "  for (a.s0.x, 0, 64) {\n"
                                "   a[a.s0.x] = in[a.s0.x]\n"
                                "  }\n"
                                " }\n"
                                " produce out {\n"
                                "  consume a {\n"
                                "   for (out.s0.y, 0, 8) {\n"
                                "    for (out.s0.x, 0, 8) {\n"
                                "     out[out.s0.x] = a[out.s0.x]\n"
                                "    }\n"
                                "   }\n"
                                "  }\n"
                                " }\n"
                                "}\n";

/* "a" is computed inside a parallel loop of "out". */
static const char fused_statement[] = "module name=p, target=x86-64-linux\n"
                                      "external_plus_metadata func p (in, out) {\n"
                                      " produce out {\n"
                                      "  parallel (out.s0.y, 0, 8) {\n"
                                      "   produce a {\n"
                                      "    for (a.s0.x, 0, 8) {\n"
                                      "     a[a.s0.x] = in[a.s0.x]\n"
                                      "    }\n"
                                      "   }\n"
                                      "   for (out.s0.x, 0, 8) {\n"
                                      "    out[out.s0.x] = a[out.s0.x]\n"
                                      "   }\n"
                                      "  }\n"
                                      " }\n"
                                      "}\n";

/* The loop of "a" is a scalar addition and a branch. That of "out" is many vector additions, a spill, a reload and a
 * branch. */
enum { ADDITIONS = 3000, A_LOOP = 0x1000, OUT_LOOP = A_LOOP + 6, SPILL = OUT_LOOP + 4 * ADDITIONS, END = SPILL + 19 };
enum { HOT_ADDITION = OUT_LOOP + 4 * 2000 };

typedef struct rig {
    hl_app *app;
    char path[32];
    hl_stream stream;
    hl_sink *sink;
    uint64_t time;
    bool fused;
} rig;

static const hl_scope *put(rig *it, hl_event event, const char *name) {
    hl_error error;
    event.time = hl_is_access(event.kind) ? 0 : (it->time += HL_MILLISECOND);
    assert_true(hl_stream_add_name(&it->stream, name, strlen(name), &event.name, &error));
    assert_true(hl_stream_add_thread(&it->stream, (hl_thread){7, 7}, &event.thread, &error));
    assert_true(hl_stream_apply(&it->stream, &event, &error) && it->sink->put(it->sink, &it->stream, &event, &error));
    return event.scope;
}

static void put_piece(void *it, const hl_event *piece) {
    put(it, *piece, "");
}

static void put_code(rig *it, bool stripped) {
    char *bytes = hl_alloc(8 * ADDITIONS + 100, 1), *end = bytes + sprintf(bytes, "%x f30f58c175fa", A_LOOP);
    for (int i = 0; i < ADDITIONS; i++)
        end = stpcpy(end, "c5fc58c1");
    sprintf(end, "c5fc11442420c5fc104424200f85%08xc3\n", __builtin_bswap32((uint32_t)(OUT_LOOP - (END - 1))));
    hl_code code = {.id = 1};
    code.sections[HL_CODE_PIPELINE] = hl_strdup("p");
    code.sections[HL_CODE_MACHINE] = hl_strdup("x86-64");
    code.sections[HL_CODE_BYTES] = bytes;
    if (stripped) {
        code.sections[HL_CODE_MISSING] = hl_strdup("Keep its symbols.");
    } else {
        code.sections[HL_CODE_SYMBOLS] = it->fused ? NULL : hl_format("%x %x p\n", A_LOOP, END - A_LOOP);
        code.sections[HL_CODE_LINES] =
            hl_format("%x %d\n%x %d\n%x 2\n", A_LOOP, it->fused ? 7 : 5, OUT_LOOP, it->fused ? 11 : 12, END - 1);
        code.sections[HL_CODE_STMT] = hl_strdup(it->fused ? fused_statement : statement);
    }
    hl_code_split(&code, put_piece, it);
    for (int i = 0; i < HL_CODE_SECTION_COUNT; i++)
        free(code.sections[i]);
}

static void put_samples(rig *it, const hl_scope *run, uint64_t address, int count) {
    int32_t words[HL_PROBE_WORDS];
    hl_probe_pack(&(hl_probe){.duration = HL_MILLISECOND}, words);
    for (int i = 0; i < count; i++)
        put(it,
            (hl_event){
                .kind = HL_PROBE, .scope = run, .count = address, .coords = words, .coord_count = HL_PROBE_WORDS},
            "");
}

static void put_run(rig *it, int in_a, int in_out) {
    const hl_scope *run = put(it, (hl_event){.kind = HL_BEGIN_PIPELINE, .count = HL_RUN_UNTRACED}, "p");
    put_samples(it, run, A_LOOP, in_a);
    put_samples(it, run, HOT_ADDITION, in_out);
    put(it, (hl_event){.kind = HL_END_PIPELINE, .scope = run}, "p");
}

/* "mid", between "a" and "out", is inlined in the untraced code. */
static void put_traced_run(rig *it) {
    hl_event access = {.type = {HL_UINT, 8}, .lanes = 1, .value = ""};
    const hl_scope *run = access.scope = put(it, (hl_event){.kind = HL_BEGIN_PIPELINE}, "p");
    const char *const steps[] = {"a", "a", "mid", "mid", "out"};
    for (size_t i = 0; i < HL_COUNT(steps); i++) {
        access.kind = i % 2 ? HL_LOAD : HL_STORE;
        put(it, access, steps[i]);
    }
    put(it, (hl_event){.kind = HL_END_PIPELINE, .scope = run}, "p");
}

static void act(hl_app *app, hl_ui_input input) {
    hl_error error;
    input.time = HL_SECOND;
    hl_shell_frame(app, 1366, 768, &input);
    assert_true(hl_player_wait(app->player, &error));
}

static void settle(hl_app *app) {
    for (int frame = 0; frame < 3; frame++)
        act(app, (hl_ui_input){.x = -1, .y = -1});
}

static void open_recording(rig *it) {
    hl_error error;
    assert_true(it->sink->close(it->sink, &error));
    assert_true(hl_shell_open_path(it->app, it->path, &error) && hl_player_wait_read(it->app->player, &error));
    hl_player_seek(it->app->player, hl_player_get_status(it->app->player).newest);
    assert_true(hl_player_wait(it->app->player, &error));
    settle(it->app);
}

static const hl_draw *drawn(const hl_app *app, const char *start) {
    size_t count;
    const hl_draw *commands = hl_ui_commands(app->ui, &count);
    while (count--)
        if (commands[count].text && strncmp(commands[count].text, start, strlen(start)) == 0)
            return &commands[count];
    return NULL;
}

static hl_ui_input pointing_at(const hl_app *app, const char *start) {
    const hl_draw *item = drawn(app, start);
    assert_non_null(item);
    return (hl_ui_input){.x = (float)(item->box.x0 + item->box.x1) / 2, .y = (float)(item->box.y0 + item->box.y1) / 2};
}

static void click(hl_app *app, const char *start) {
    hl_ui_input at = pointing_at(app, start);
    act(app, (hl_ui_input){.x = at.x, .y = at.y, .down = true, .pressed = true});
    act(app, (hl_ui_input){.x = at.x, .y = at.y, .released = true});
    settle(app);
}

static void press(hl_app *app, int key) {
    act(app, (hl_ui_input){.x = -1, .y = -1, .key = key});
    settle(app);
}

static int set_up(void **state) {
    rig *it = *state = hl_alloc(1, sizeof *it);
    hl_error error;
    it->app = hl_shell_create(&(hl_window_options){.paused = true}, &error);
    it->time = HL_SECOND;
    snprintf(it->path, sizeof it->path, "/tmp/hlive-test-XXXXXX");
    close(mkstemp(it->path));
    hl_stream_init(&it->stream);
    it->sink = hl_recording_open(it->path, &(hl_recording_options){0}, &error);
    if (!it->app || !it->sink)
        return -1;
    put(it, (hl_event){.kind = HL_NOTE, .text = "live"}, HL_NOTE_ORIGIN);
    return 0;
}

static int tear_down(void **state) {
    rig *it = *state;
    hl_shell_destroy(it->app);
    hl_stream_fini(&it->stream);
    unlink(it->path);
    free(it);
    return 0;
}

/* Of all warm runs, "a" has a quarter; of the last, which is short, it has most. */
static hl_app *open_profile(rig *it, bool captured) {
    put_code(it, false);
    put_run(it, 0, 0);
    put_run(it, 42, 148);
    put_run(it, 8, 2);
    if (captured)
        put_traced_run(it);
    open_recording(it);
    return it->app;
}

static void the_graph_and_the_loops_have_the_shares_of_the_picked_run(void **state) {
    hl_app *app = open_profile(*state, false);
    assert_true(drawn(app, "card in")->box.x1 < drawn(app, "card a")->box.x0);
    assert_true(drawn(app, "card a")->box.x1 < drawn(app, "card out")->box.x0);
    assert_true(drawn(app, "edge a -> out") && !drawn(app, "edge in -> out"));
    assert_true(drawn(app, "share a 25%") && drawn(app, "share out 75%"));
    assert_true(drawn(app, "panel Loop nest") && drawn(app, "loop a.s0.x 25%") && drawn(app, "loop out.s0.x 75%"));
    hl_past_run run;
    assert_true(hl_activity_run(hl_player_timeline(app->player), 0, 3, &run));
    hl_app_pick_run(app, &run);
    settle(app);
    assert_true(drawn(app, "share a ~80%") && drawn(app, "loop out.s0.x ~20%"));
}

static void a_func_and_its_loops_pick_each_other(void **state) {
    hl_app *app = open_profile(*state, false);
    click(app, "fold out.s0.y");
    assert_null(drawn(app, "loop out.s0.x"));
    click(app, "card out");
    assert_true(drawn(app, "picked loop out.s0.x") && !drawn(app, "picked loop a.s0.x"));
    click(app, "loop a.s0.x");
    assert_true(drawn(app, "assembly a.s0.x") && !drawn(app, "card a"));
    assert_non_null(drawn(app, "No vector instruction · ~100% in scalar arithmetic · no spill"));
    press(app, HL_KEY_ESCAPE);
    assert_true(drawn(app, "picked a") && !drawn(app, "assembly"));
}

static void a_long_loop_opens_at_its_hottest_instruction(void **state) {
    hl_app *app = open_profile(*state, false);
    click(app, "loop out.s0.x");
    assert_non_null(drawn(app, "100% of its time in vector instructions, of 256 bits · 1 spill, 1 reload"));
    assert_null(drawn(app, "L1"));
    size_t commands;
    hl_ui_commands(app->ui, &commands);
    assert_true(commands < ADDITIONS / 2);
    act(app, pointing_at(app, "hottest instruction"));
    char address[16];
    snprintf(address, sizeof address, "%x", HOT_ADDITION);
    assert_true(drawn(app, address) && drawn(app, "Line 12") && drawn(app, "out[out.s0.x] = a[out.s0.x]"));
    hl_ui_input wheel = pointing_at(app, "hottest instruction");
    wheel.wheel_y = -ADDITIONS;
    act(app, wheel);
    settle(app);
    assert_true(drawn(app, "reload") && !drawn(app, "hottest instruction"));
    click(app, "L1 ↑");
    assert_string_equal(drawn(app, "L1")->text, "L1");
}

static void a_captured_run_puts_pictures_with_times_in_place_of_the_cards(void **state) {
    hl_app *app = open_profile(*state, true);
    assert_true(drawn(app, "func out") && drawn(app, "share out 75%") && !drawn(app, "card out"));
    assert_true(drawn(app, "card in") && drawn(app, "func mid") && drawn(app, "inlined"));
    assert_true(drawn(app, "edge mid -> out") && !drawn(app, "edge a -> out"));
    click(app, "Pictures");
    assert_true(drawn(app, "card out") && !drawn(app, "func out"));
}

static void a_traced_run_has_its_statement_from_the_stream(void **state) {
    rig *it = *state;
    put_code(it, false);
    put_traced_run(it);
    open_recording(it);
    assert_true(drawn(it->app, "panel Funcs") && !drawn(it->app, "card") && !drawn(it->app, "inlined"));
    click(it->app, "Loop nest");
    assert_non_null(drawn(it->app, "for (out.s0.y, 0, 8)"));
}

static void a_statement_that_the_user_gives_wins_and_has_heat(void **state) {
    rig *it = *state;
    hl_app *app = open_profile(it, false);
    char *path = hl_format("%s.stmt", it->path);
    FILE *file = fopen(path, "we");
    hl_error error;
    fputs("func p (out) {\n produce out {\n  for (out.s0.x, 0, 77) {\n   out[0] = 1\n  }\n }\n}\n", file);
    assert_true(fclose(file) == 0 && hl_shell_open_path(app, path, &error));
    unlink(path);
    free(path);
    settle(app);
    click(app, "for (out.s0.x, 0, 77)");
    assert_true(drawn(app, "75%") && drawn(app, "assembly out.s0.x") && !drawn(app, "for (out.s0.y"));
}

static void await_findings(hl_app *app) {
    for (int tries = 0; tries < 60000 && drawn(app, "Looking for findings"); tries++) {
        usleep(1000);
        settle(app);
    }
}

static void an_untraced_program_has_findings_and_a_click_goes_to_the_loop(void **state) {
    rig *it = *state;
    put_code(it, false);
    for (int i = 0; i < 3; i++)
        put_run(it, 90, 1);
    open_recording(it);
    click(it->app, "Report");
    await_findings(it->app);
    click(it->app, "1. scalar");
    assert_int_equal(it->app->panel, HL_PANEL_NEST);
    const hl_code_map *map = it->app->all_times->pipelines.items[0]->codes.items[0].map;
    assert_true(it->app->has_place);
    assert_string_equal(map->places.items[it->app->place.place].name, "a.s0.x");
}

static void a_stripped_program_says_how_to_get_more(void **state) {
    rig *it = *state;
    put_code(it, true);
    put_run(it, 1, 1);
    open_recording(it);
    assert_true(drawn(it->app, "The Funcs of p are unknown") && drawn(it->app, "p: Keep its symbols."));
    click(it->app, "Report");
    await_findings(it->app);
    assert_non_null(drawn(it->app, "No findings"));
}

static void the_profile_panel_has_the_times_that_were_measured_with_a_recording(void **state) {
    rig *it = *state;
    hl_profile_pipeline pipeline = {"p", .runs = 3, .cost.time = 2e6, .spread = {9e6, 1e6, 1.5e6, 2.5e6, 4e6}};
    char *text = hl_profile_text(&(hl_profile){.pipelines = {&pipeline, 1, 1}});
    put(it, (hl_event){.kind = HL_NOTE, .text = text}, HL_NOTE_MEASURED);
    free(text);
    put_traced_run(it);
    open_recording(it);
    click(it->app, "Profile");
    assert_true(drawn(it->app, "9.00 ms") && drawn(it->app, "Most warm runs took from 1.50 ms to 2.50 ms"));
}

static void a_task_with_no_sample_counts_as_the_hottest_func_in_its_loop(void **state) {
    rig *it = *state;
    it->fused = true;
    put_code(it, false);
    put_run(it, 9, 1);
    open_recording(it);
    const hl_sampled_graph *graph = it->app->sampled;
    const hl_sampled_func *a = &graph->funcs.items[hl_sampled_find(graph, 0, "a")];
    assert_int_equal(a->hottest_in_tasks, a->timed);
    assert_int_equal(graph->funcs.items[hl_sampled_find(graph, 0, "out")].hottest_in_tasks, a->timed);
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(the_graph_and_the_loops_have_the_shares_of_the_picked_run),
        TEST(a_func_and_its_loops_pick_each_other),
        TEST(a_long_loop_opens_at_its_hottest_instruction),
        TEST(a_captured_run_puts_pictures_with_times_in_place_of_the_cards),
        TEST(a_traced_run_has_its_statement_from_the_stream),
        TEST(a_statement_that_the_user_gives_wins_and_has_heat),
        TEST(an_untraced_program_has_findings_and_a_click_goes_to_the_loop),
        TEST(a_task_with_no_sample_counts_as_the_hottest_func_in_its_loop),
        TEST(a_stripped_program_says_how_to_get_more),
        TEST(the_profile_panel_has_the_times_that_were_measured_with_a_recording),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
