/* Breakpoints stop within groups of spans at the packets that they stop at one by one. */
#include "monitor/player/inspect.h"
#include "monitor/player/trap.h"
#include "tests/unit/player/loops.h"
#include "tests/unit/player/support.h"

#include <math.h>
#include <stdlib.h>

static const loops_options grouped = {.seed = 11, .runs = 2, .loops = 40};
static const loops_options unrolled = {.seed = 11, .runs = 2, .loops = 40, .unrolled = true};
static const char *const conditions[] = {"store:*:3,-2", "store:f:*,7", "store:*:-40", "range:*:2..998",
                                         "range:g:..990"};

static hl_matcher matcher_of(const char *text) {
    hl_matcher matcher = {.count = 1};
    CHECK(hl_condition_parse(text, matcher.conditions, &error));
    return matcher;
}

static void a_player_stops_at_every_hit(void **state) {
    (void)state;
    for (size_t i = 0; i < HL_COUNT(conditions); i += ROUND_STEP) {
        hl_matcher matcher = matcher_of(conditions[i]);
        hl_player *player = open_and_read(loops_open(grouped), (hl_player_options){INFINITY, .interval = 300});
        CHECK(hl_player_add_break(player, matcher.conditions, &error));
        hl_source *source = loops_open(unrolled);
        size_t hits = 0;
        hl_error failure;
        hl_hit wanted, got;
        for (const hl_event *event; source->next(source, &event, &failure) == HL_NEXT_EVENT;) {
            if (!hl_matcher_test(&matcher, &source->stream, event, &wanted))
                continue;
            hl_player_play(player);
            assert_int_equal(settle(player), source->stream.packets);
            assert_true(hl_player_hit(player, &got));
            assert_true(got.access.packet == wanted.access.packet && got.access.lane == wanted.access.lane);
            const hl_event *shown = hl_player_look(player).event;
            assert_true(shown->id == event->id && hl_event_coord(shown, 0, 0) == hl_event_coord(event, 0, 0));
            assert_memory_equal(shown->value, event->value, hl_access_value_bytes(event));
            hl_player_release(player);
            hits++;
        }
        assert_true(hits > 0);
        hl_player_play(player);
        assert_int_equal(settle(player), source->stream.packets);
        source->close(source);
        hl_player_close(player);
        hl_matcher_fini(&matcher);
    }
}

static char *first_report(const char *condition, loops_options options) {
    hl_error error;
    hl_trap *trap = hl_trap_new(&condition, 1, &error);
    hl_source *source = loops_open(options);
    source->groups_until = UINT64_MAX;
    char *report = NULL;
    for (const hl_event *event; !report && source->next(source, &event, &error) == HL_NEXT_EVENT;)
        report = hl_trap_put(trap, &source->stream, event);
    report = report ? report : hl_trap_untried(trap, &source->stream);
    source->close(source);
    hl_trap_free(trap);
    return report;
}

static void a_trap_reports_the_same(void **state) {
    (void)state;
    for (size_t i = 0; i <= HL_COUNT(conditions); i++) {
        const char *condition = i < HL_COUNT(conditions) ? conditions[i] : "nan:misspelt";
        char *got = first_report(condition, grouped), *wanted = first_report(condition, unrolled);
        assert_string_equal(got, wanted);
        free(got);
        free(wanted);
    }
    assert_null(first_report("nan", grouped));
}

/* Four rounds of two lanes, along row 5 from x = 10. */
static bool may_hit(const char *condition, hl_type type, const void *values) {
    hl_source *source = loops_open(grouped);
    hl_matcher matcher = matcher_of(condition);
    hl_span span = {{HL_STORE, .type = type, .lanes = 2, .dims = 2, .name = LOOPS_FIRST_FUNC + 1, .value = values,
                     .coords = (int32_t[]){10, 5}, .strides = (int32_t[]){1, 0}},
                    (int32_t[]){2, 0}};
    bool may = hl_matcher_may_hit(&matcher, &source->stream, &(hl_span_group){&span, 1, 4});
    hl_matcher_fini(&matcher);
    source->close(source);
    return may;
}

static void only_a_group_that_can_hit_is_unrolled(void **state) {
    (void)state;
    const hl_type f32 = {HL_FLOAT, 32}, i16 = {HL_INT, 16}, u64 = {HL_UINT, 64};
    float floats[8] = {1, -2, 3, -0.0F, 5, -6, 7, 0.5F};
    assert_true(may_hit("store:f:10,5", f32, floats) && may_hit("store:f:17", f32, floats));
    assert_false(may_hit("store:f:9", f32, floats) || may_hit("store:f:18", f32, floats));
    assert_false(may_hit("store:f:*,6", f32, floats) || may_hit("store:g:10,5", f32, floats));
    assert_false(may_hit("nan", f32, floats) || may_hit("range:f:-6..7", f32, floats));
    assert_true(may_hit("range:f:-5.9..", f32, floats) && may_hit("range:f:..6.9", f32, floats));
    for (size_t i = 0; i < 4; i++) {
        floats[3] = (const float[]){NAN, -NAN, INFINITY, -INFINITY}[i];
        assert_true(may_hit("nan", f32, floats) && may_hit("range:f:-6..7", f32, floats));
    }
    const int16_t shorts[8] = {1, -300, 3, 400};
    assert_false(may_hit("range:f:-300..400", i16, shorts) || may_hit("nan", i16, shorts));
    assert_true(may_hit("range:f:-299..", i16, shorts) && may_hit("range:f:..399", i16, shorts));
    const uint64_t longs[8] = {[7] = UINT64_MAX};
    assert_false(may_hit("range:f:0..", u64, longs));
    assert_true(may_hit("range:f:..18446744073709551614", u64, longs));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_player_stops_at_every_hit),
        cmocka_unit_test(a_trap_reports_the_same),
        cmocka_unit_test(only_a_group_that_can_hit_is_unrolled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
