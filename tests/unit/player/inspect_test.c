/* Histories, footprints and breakpoints. */
#include "monitor/player/inspect.h"
#include "monitor/player/trap.h"
#include "proto/trace/value.h"
#include "tests/unit/player/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { P = 1, IN, F, G }; /* The script's names. */

static const script_options with_nan = {.runs = 2, .width = 16, .height = 9, .nan = true};

static const hl_history *history_of(hl_player *player, hl_element_id element) {
    hl_player_history(player, &element);
    settle(player);
    const hl_history *history = hl_player_history(player, &element);
    assert_true(history->ready);
    return history;
}

static const hl_accesses *footprint_of(hl_player *player, const hl_access *store) {
    hl_player_footprint(player, store);
    settle(player);
    const hl_footprint *footprint = hl_player_footprint(player, store);
    assert_true(footprint->ready && footprint->whole);
    return &footprint->loads;
}

static void assert_at(const hl_access *access, uint32_t name, int32_t component, int32_t x, int32_t y) {
    const hl_element_id *element = &access->element;
    assert_true(element->name == name && element->value_index == component);
    assert_true(element->coords[0] == x && element->coords[1] == y);
}

static void a_history_lists_each_access_and_follows_the_cursor(void **state) {
    (void)state;
    hl_player *player = open_and_read(script_open(with_nan), (hl_player_options){.interval = 40});
    hl_element_id element = {F, P, 1, 2, {7, 5}};
    const hl_history *history = history_of(player, element);
    assert_true(history->stores == 2 && history->loads == 2 && history->accesses.count == 4 && !history->has_store);
    hl_access load = history->accesses.items[1], second_store = history->accesses.items[2];
    assert_true(load.kind == HL_LOAD && load.lane == 2 && load.thread == 3);
    assert_true(hl_value_double(load.type, load.bits) == 7);

    hl_player_seek(player, second_store.packet);
    assert_int_equal(history_of(player, element)->store.packet, history->accesses.items[0].packet);
    hl_player_step(player, HL_STEP_PACKET, true);
    assert_int_equal(history_of(player, element)->store.packet, second_store.packet);

    /* It shares the load that came before the Tuple's first component. */
    const hl_accesses *loads = footprint_of(player, &second_store);
    assert_int_equal(loads->count, 1);
    assert_at(&loads->items[0], IN, 0, 7, 5);

    hl_access vector_store = history_of(player, (hl_element_id){G, P, 0, 2, {6, 1}})->store;
    loads = footprint_of(player, &vector_store);
    assert_int_equal(loads->count, 2);
    assert_at(&loads->items[0], F, 0, 6, 1);
    assert_at(&loads->items[1], F, 1, 7, 1);
    hl_player_close(player);
}

static void a_long_history_is_shown_around_the_cursor(void **state) {
    (void)state;
    script_options script = {.runs = 2 * HL_MAX_HISTORY, .width = 4, .height = 3};
    hl_player *player = open_and_read(script_open(script), (hl_player_options){0});
    uint64_t middle = hl_player_get_status(player).newest / 2;
    hl_player_seek(player, middle);
    const hl_history *history = history_of(player, (hl_element_id){G, P, 0, 2, {0, 0}});
    assert_int_equal(history->stores, 2 * HL_MAX_HISTORY);
    assert_int_equal(history->accesses.count, HL_MAX_HISTORY);
    assert_in_range(middle, history->accesses.items[100].packet, history->accesses.items[HL_MAX_HISTORY - 100].packet);
    hl_player_close(player);
}

static void a_footprint_is_a_guess_where_threads_are_not_told_apart(void **state) {
    (void)state;
    static const char *const paths[] = {FIXTURES "/halide14/blur_root.hltrace.xz",
                                        FIXTURES "/halide22/blur_parallel.hltrace.xz",
                                        FIXTURES "/halide14/blur_parallel.hltrace.xz"};
    for (size_t i = 0; i < HL_COUNT(paths); i++) {
        hl_player *player = open_and_read(open_packed(paths[i]), (hl_player_options){0});
        uint64_t middle = hl_player_get_status(player).newest / 2, guesses = 0;
        for (hl_access store = {.packet = middle}; store.packet < middle + 40; store.packet++) {
            hl_player_footprint(player, &store);
            settle(player);
            guesses += hl_player_footprint(player, &store)->guessed;
        }
        assert_int_equal(guesses > 0, i == 2);
        hl_player_close(player);
    }
}

static hl_hit run_to(hl_player *player, const char *text) {
    hl_condition condition;
    while (hl_player_break(player, 0))
        hl_player_remove_break(player, 0);
    CHECK(hl_condition_parse(text, &condition, &error) && hl_player_add_break(player, &condition, &error));
    hl_player_play(player);
    uint64_t position = settle(player);
    hl_hit hit;
    assert_true(hl_player_hit(player, &hit));
    assert_int_equal(hl_player_get_status(player).state, HL_PLAYER_BREAK);
    assert_int_equal(hit.access.packet + 1, position);
    return hit;
}

static void the_cursor_stops_on_the_very_event(void **state) {
    (void)state;
    hl_player *player = open_and_read(script_open(with_nan), (hl_player_options){INFINITY, .interval = 100});
    hl_hit hit = run_to(player, "range:f:..11");
    assert_at(&hit.access, F, 0, 12, 0);
    hit = run_to(player, "nan");
    assert_at(&hit.access, F, 0, 5, 4);
    assert_at(&footprint_of(player, &hit.access)->items[0], IN, 0, 5, 4);
    hit = run_to(player, "produce:[gh]");
    assert_true(hit.access.kind == HL_PRODUCE && hit.access.element.name == G);
    hit = run_to(player, "store:g:10,*");
    assert_at(&hit.access, G, 0, 10, 0);

    /* A step forwards stops at it too; a seek, or a disabled one, does not. */
    hl_player_step(player, HL_STEP_RUN, true);
    assert_int_equal(settle(player), hit.access.packet + 2);
    hl_player_seek(player, hit.access.packet + 100);
    assert_int_equal(settle(player), hit.access.packet + 100);
    hl_player_enable_break(player, 0, false);
    hl_player_play(player);
    settle(player);
    assert_int_equal(hl_player_get_status(player).state, HL_PLAYER_ENDED);
    hl_player_close(player);
}

static void a_bad_condition_is_told_the_right_form(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "unknown breakpoint"},
        {"nann", "produce:FUNC"},
        {"nan:", "nan:FUNC"},
        {"produce", "produce:FUNC"},
        {"store:f(1,2)", "store:blur_x:3,4"},
        {"store:f:1,", "commas"},
        {"store:f:1;2", "commas"},
        {"store:f:4294967296", "32-bit"},
        {"store:f:0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6", "at most 16"},
        {"range:0..1", "range:FUNC:LOW..HIGH"},
        {"range:f:3", "LOW..HIGH"},
        {"range:f:a..3", "'a' is not a number"},
        {"range:f:3..-3", "above"},
    };
    for (size_t i = 0; i < HL_COUNT(cases); i++) {
        hl_condition condition;
        hl_error error;
        assert_false(hl_condition_parse(cases[i][0], &condition, &error));
        if (!strstr(error.message, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], error.message);
    }
}

/* Whether one store of that value, to "ns::f$2"(-3), is caught. */
static bool catches(const char *condition, hl_type type, uint64_t bits) {
    hl_stream stream;
    hl_stream_init(&stream);
    hl_event store = {HL_STORE, .type = type, .lanes = 1, .dims = 1, .coords = &(int32_t){-3}, .value = &bits};
    hl_trap *trap;
    CHECK(trap = hl_trap_new(&condition, 1, &error));
    CHECK(hl_stream_add_name(&stream, "ns::f$2", 7, &store.name, &error) && hl_stream_apply(&stream, &store, &error));
    char *report = hl_trap_put(trap, &stream, &store);
    bool caught = report != NULL;
    free(report);
    hl_trap_free(trap);
    hl_stream_fini(&stream);
    return caught;
}

static void conditions_are_exact(void **state) {
    (void)state;
    const hl_type u64 = {HL_UINT, 64}, i8 = {HL_INT, 8}, f16 = {HL_FLOAT, 16}, f32 = {HL_FLOAT, 32};
    assert_true(catches("range:*:..18446744073709551614", u64, UINT64_MAX));
    assert_false(catches("range:*:..18446744073709551614", u64, UINT64_MAX - 1));
    assert_true(catches("range:*:-1..", i8, 0xfe));
    assert_false(catches("range:*:-1..1", i8, 0xff));
    assert_false(catches("range:*:0..0.1", f32, 0x3dcccccd));
    assert_true(catches("range:*:0..0.1", f32, 0x3dccccce));
    assert_true(catches("range:*:0..", f32, 0x7fc00000));
    assert_true(catches("nan", f16, 0xfc00));
    assert_false(catches("nan", f16, 0x7bff));
    assert_false(catches("nan", u64, UINT64_MAX));
    assert_true(catches("store:ns::f:-3", i8, 0));
    assert_true(catches("store:ns::?:-3", i8, 0));
    assert_false(catches("store:ns::f$1:-3", i8, 0));
    assert_false(catches("store:ns::f:-3,0", i8, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_history_lists_each_access_and_follows_the_cursor),
        cmocka_unit_test(a_long_history_is_shown_around_the_cursor),
        cmocka_unit_test(a_footprint_is_a_guess_where_threads_are_not_told_apart),
        cmocka_unit_test(the_cursor_stops_on_the_very_event),
        cmocka_unit_test(a_bad_condition_is_told_the_right_form),
        cmocka_unit_test(conditions_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
