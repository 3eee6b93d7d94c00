/* What the schedule model knows of a pipeline. fix_test.c has the fixes. */
#include "tests/unit/support/schedule_fixture.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>

static const hl_sched_stage *stage_of(const hl_schedule *schedule, const char *func, int stage) {
    return &fixture_func(schedule, func)->stages.items[stage];
}

static const hl_sched_call *call_of(const hl_schedule *schedule, const hl_sched_calls *calls, const char *func) {
    const hl_sched_call *call = hl_sched_find_call(calls, hl_schedule_find(schedule, func));
    assert_non_null(call);
    return call;
}

static void assert_index(const hl_sched_index *index, int dim, double scale, int64_t min, int64_t max) {
    assert_int_equal(index->kind, dim < 0 ? HL_INDEX_CONSTANT : HL_INDEX_AFFINE);
    assert_true(index->dim == dim && index->scale == scale);
    assert_int_equal(index->min, min);
    assert_int_equal(index->max, max);
}

static void inlined_funcs_are_counted_once_for_each_place(void **state) {
    (void)state;
    hl_schedule *schedule = funcs_fixture(FIXTURES, "blur", "blur=37,24");
    const hl_sched_stage *blur = stage_of(schedule, "blur", 0);
    assert_string_equal(blur->values.items[0], "((down(x, y) - down((x + 2), y)) + across((x + 1), (y + 1)))");
    assert_true(call_of(schedule, &blur->calls, "across")->count == 1);
    assert_true(call_of(schedule, &blur->inlined, "across")->count == 7);
    assert_int_equal(blur->loads.count, 1);
    const hl_sched_call *src = call_of(schedule, &blur->loads, "src");
    assert_true(src->count == 15);
    assert_index(&src->index[0], 0, 1, 0, 4);
    assert_index(&src->index[1], 1, 1, 0, 2);
    const hl_sched_func *across = fixture_func(schedule, "across");
    assert_true(across->is_inlined && across->evaluations == 7 * 37 * 24 && blur->inlined_cost > 5 * blur->cost);
    assert_true(across->callers.count == 2 && across->consumers.count == 1);
    assert_int_equal(fixture_func(schedule, "src")->dims.items[0].total_extent, 41);
    assert_int_equal(fixture_func(schedule, "src_im")->origin, HL_MADE_IMAGE);
    hl_schedule_free(schedule);
}

static void levels_give_regions_and_a_window_slides(void **state) {
    (void)state;
    hl_schedule *schedule = funcs_fixture(FIXTURES, "framed", "framed=32,40");
    const hl_sched_func *tone = fixture_func(schedule, "tone"), *lines = fixture_func(schedule, "lines");
    assert_string_equal(lines->compute.var, "yi");
    assert_string_equal(lines->store.var, "yo");
    assert_int_equal(tone->dims.items[1].constant_extent, 8 + 3 + 2);
    assert_true(tone->dims.items[0].extent == 32 && !tone->dims.items[0].constant_extent);
    assert_true(tone->evaluations == 5 * 13 * 32 && lines->evaluations == 5 * 11 * 32);
    const hl_sched_loop *strip = &stage_of(schedule, "framed", 0)->loops.items[3];
    assert_string_equal(strip->name, "y.yo");
    assert_true(strip->type == HL_FOR_PARALLEL && strip->step == 8 && strip->extent == 5 && strip->dim == 1);
    hl_loop_ref loops[16];
    assert_int_equal(hl_schedule_loops_around(schedule, hl_schedule_find(schedule, "tone"), loops, 16), 1);
    assert_int_equal(hl_schedule_compute_sites(schedule, hl_schedule_find(schedule, "tone"), loops, 16), 3 + 2);
    assert_int_equal(loops[0].func, hl_schedule_find(schedule, "lines"));
    hl_schedule_free(schedule);
}

static void an_rvar_takes_its_extent_from_an_input(void **state) {
    (void)state;
    hl_schedule *schedule = funcs_fixture(FIXTURES, "scaled", "scaled=24,16");
    assert_true(call_of(schedule, &stage_of(schedule, "prod", 1)->loads, "a")->index[0].is_open);
    hl_schedule_set_extent(schedule, hl_schedule_find(schedule, "a"), 0, 18);
    const hl_sched_stage *update = stage_of(schedule, "prod", 1);
    assert_true(update->rvars.items[0].extent == 18 && !update->rvars.items[0].constant_extent);
    assert_index(&call_of(schedule, &update->loads, "a")->index[0], -1, 0, 0, 17);
    assert_true(update->iterations == 24 * 16 * 18 && !fixture_func(schedule, "prod")->is_inlined);
    assert_true(call_of(schedule, &stage_of(schedule, "scaled", 0)->loads, "prod")->is_pointwise);
    hl_schedule_set_rvar_extent(schedule, hl_schedule_find(schedule, "prod"), 1, 0, 5);
    assert_int_equal(update->loops.items[0].extent, 5);
    hl_schedule_free(schedule);
}

static void updates_are_told_apart(void **state) {
    (void)state;
    hl_schedule *schedule = funcs_fixture(FIXTURES, "equalized", "");
    const hl_sched_stage *counts = stage_of(schedule, "counts", 1), *running = stage_of(schedule, "running", 1);
    assert_true(counts->scatters && counts->is_associative && counts->is_commutative && !counts->is_scan);
    assert_true(running->is_scan && !running->is_associative && !hl_sched_is_race_free(running, 0));
    const hl_sched_index *index = &call_of(schedule, &stage_of(schedule, "equalized", 0)->loads, "running")->index[0];
    assert_true(index->kind == HL_INDEX_DATA && index->range == 32 && index->is_clamped);
    hl_schedule_free(schedule);
    schedule = funcs_fixture(FIXTURES, "peak", "");
    assert_true(stage_of(schedule, "least", 1)->is_associative && !stage_of(schedule, "least", 1)->is_commutative);
    assert_true(stage_of(schedule, "window", 1)->has_predicate && !stage_of(schedule, "argmax", 1)->is_associative);
    assert_int_equal(fixture_func(schedule, "maximum")->origin, HL_MADE_REDUCTION);
    hl_schedule_free(schedule);
}

static void a_pyramid_scales_and_clamps(void **state) {
    (void)state;
    hl_schedule *schedule = funcs_fixture(FIXTURES, "detail", "colour=22,14,3 detail=22,14,3");
    const hl_sched_call *colour = call_of(schedule, &stage_of(schedule, "half", 0)->loads, "colour");
    assert_index(&colour->index[0], 0, 2, -1, 1);
    assert_true(colour->index[0].is_clamped && colour->index[0].range == 22);
    assert_index(&call_of(schedule, &stage_of(schedule, "detail", 0)->loads, "half$1")->index[1], 1, 0.25, 0, 0);
    assert_int_equal(fixture_func(schedule, "half$1")->dims.items[0].extent, 6);
    assert_int_equal(fixture_func(schedule, "repeat_edge")->origin, HL_MADE_BOUNDARY);
    hl_schedule_free(schedule);
}

static void wrappers_bounds_storage_and_extern_stages_are_read(void **state) {
    (void)state;
    hl_schedule *schedule = funcs_fixture(FIXTURES, "total", "total=16,3");
    const hl_sched_func *pair = fixture_func(schedule, "pair"), *wrapper = fixture_func(schedule, "pair_in_total");
    assert_true(wrapper->origin == HL_MADE_WRAPPER && &schedule->funcs.items[wrapper->wraps] == pair);
    assert_true(&schedule->funcs.items[pair->callers.items[0]] == wrapper && pair->callers.count == 1);
    assert_true(pair->value_count == 2 && pair->storage.items[0] == 2 && pair->stages.items[0].loops.items[0].is_fused);
    assert_int_equal(fixture_func(schedule, "total")->dims.items[1].bound_extent, 3);
    hl_schedule_free(schedule);
    schedule = funcs_fixture(FIXTURES, "last", "last=8,7");
    const hl_sched_func *outside = fixture_func(schedule, "outside"), *table = fixture_func(schedule, "table");
    assert_true(outside->is_extern && outside->stages.items[0].loads.count == 3 && outside->evaluations == 2 * 8 * 7);
    assert_string_equal(table->type, "uint8");
    assert_int_equal(table->dims.count, 3);
    hl_schedule_free(schedule);
}

static void loops_and_places_find_each_other(void **state) {
    (void)state;
    hl_code_map *map = funcs_fixture_map(funcs_fixture_text(FIXTURES, "framed", "funcs"),
                                         funcs_fixture_text(FIXTURES, "framed", "stmt"));
    hl_schedule *schedule = hl_schedule_new(map);
    int loops = 0;
    for (int place = 1; place < (int)map->places.count; place++) {
        hl_loop_ref loop = hl_schedule_loop_at(schedule, map, place);
        assert_int_equal(schedule->funcs.items[loop.func].code_func, map->places.items[place].func);
        assert_int_equal(loop.loop >= 0, map->places.items[place].kind != HL_STMT_PRODUCE);
        if (loop.loop >= 0)
            assert_int_equal(hl_schedule_place_of(schedule, map, loop, place - 1), place);
        loops += loop.loop >= 0;
    }
    assert_int_equal(loops, 6);
    hl_loop_ref vector = {hl_schedule_find(schedule, "framed"), 0, 0};
    assert_int_equal(hl_schedule_place_of(schedule, map, vector, -1), -1);
    hl_schedule_free(schedule);
    hl_code_map_free(map);
}

static void a_description_that_is_cut_short_leaves_the_statement(void **state) {
    (void)state;
    char *funcs = funcs_fixture_text(FIXTURES, "framed", "funcs");
    funcs[strlen(funcs) / 2] = 0;
    hl_code_map *map = funcs_fixture_map(funcs, funcs_fixture_text(FIXTURES, "framed", "stmt"));
    hl_schedule *schedule = hl_schedule_new(map);
    const hl_sched_func *lines = fixture_func(schedule, "lines");
    assert_true(schedule->is_partial && fixture_func(schedule, "framed")->is_output && lines->bytes == 4);
    assert_string_equal(lines->compute.var, "yi");
    assert_string_equal(lines->store.var, "yo");
    assert_int_equal(fixture_func(schedule, "tone")->consumers.items[0], hl_schedule_find(schedule, "lines"));
    assert_int_equal(stage_of(schedule, "framed", 0)->loops.items[2].type, HL_FOR_PARALLEL);
    hl_schedule_free(schedule);
    hl_code_map_free(map);
    map = funcs_fixture_map(NULL, NULL);
    schedule = hl_schedule_new(map);
    assert_int_equal(schedule->funcs.count, 0);
    hl_schedule_free(schedule);
    hl_code_map_free(map);
}

static void new_vars_are_free_identifiers(void **state) {
    (void)state;
    static const char *const CASES[][3] = {
        {"x", "i", "xi"}, {"y", "i", "yi2"}, {"r$x", "o", "rxo"}, {"ton", "e", "tone2"}};
    hl_schedule *schedule = funcs_fixture(FIXTURES, "framed", "");
    for (size_t i = 0; i < HL_COUNT(CASES); i++) {
        char *name = hl_schedule_new_var(schedule, hl_schedule_find(schedule, "framed"), CASES[i][0], CASES[i][1]);
        assert_string_equal(name, CASES[i][2]);
        free(name);
    }
    hl_schedule_free(schedule);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inlined_funcs_are_counted_once_for_each_place),
        cmocka_unit_test(levels_give_regions_and_a_window_slides),
        cmocka_unit_test(an_rvar_takes_its_extent_from_an_input),
        cmocka_unit_test(updates_are_told_apart),
        cmocka_unit_test(a_pyramid_scales_and_clamps),
        cmocka_unit_test(wrappers_bounds_storage_and_extern_stages_are_read),
        cmocka_unit_test(loops_and_places_find_each_other),
        cmocka_unit_test(a_description_that_is_cut_short_leaves_the_statement),
        cmocka_unit_test(new_vars_are_free_identifiers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
