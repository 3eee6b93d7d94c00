#include "tests/unit/support/test.h"

#include "monitor/window/canvas/layout.h"

enum { MOST = 500 };

static void assert_apart(const hl_slot *places, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            assert_false(places[i].column == places[j].column && places[i].row == places[j].row);
}

static void a_diamond_gets_a_column_a_stage(void **state) {
    (void)state;
    hl_layout layout = {0};
    hl_slot places[4];
    hl_layout_add(&layout, 4, (hl_arc[]){{3, 1}, {3, 2}, {1, 0}, {2, 0}}, 4, 2, 0, places);
    assert_memory_equal(places, ((hl_slot[]){{2, 0}, {1, 0}, {1, 1}, {0, 0}}), sizeof places);
    hl_layout_fini(&layout);
}

static void a_long_chain_is_folded_to_the_shape_of_the_view(void **state) {
    (void)state;
    hl_layout layout = {0};
    hl_slot places[100];
    hl_layout_add(&layout, 100, NULL, 0, 4, 0, places);
    assert_true(layout.columns == 20 && layout.rows == 5);
    assert_memory_equal(&places[7], (&(hl_slot){1, 2}), sizeof *places);
    hl_layout_fini(&layout);
}

static void data_never_flows_to_the_left(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        uint64_t random = seed;
        uint32_t count = 2 + (uint32_t)(test_random(&random) % (seed % 2 ? 10 : MOST - 1));
        hl_arc arcs[2 * MOST];
        for (size_t i = 0; i < 2 * (size_t)count; i++) {
            uint32_t from = 1 + (uint32_t)(test_random(&random) % (count - 1));
            arcs[i] = (hl_arc){from, (uint32_t)(test_random(&random) % from)};
        }
        hl_layout layout = {0};
        hl_slot places[MOST];
        hl_layout_add(&layout, count, arcs, 2 * (size_t)count, 1.6, 0, places);
        assert_apart(places, count);
        for (size_t i = 0; i < 2 * (size_t)count; i++) {
            hl_slot from = places[arcs[i].from], to = places[arcs[i].to];
            assert_true(from.column < to.column || (from.column == to.column && from.row < to.row));
        }
        hl_layout_fini(&layout);
    }
}

static void a_cycle_is_still_laid_out(void **state) {
    (void)state;
    hl_layout layout = {0};
    hl_slot places[3];
    hl_layout_add(&layout, 3, (hl_arc[]){{0, 1}, {1, 2}, {2, 0}, {1, 1}}, 4, 3, 0, places);
    assert_apart(places, 3);
    assert_int_equal(layout.columns, 3);
    hl_layout_fini(&layout);
}

static void latecomers_fill_free_places_and_keep_the_shape(void **state) {
    (void)state;
    hl_layout layout = {0};
    hl_slot places[90];
    for (size_t i = 0; i < 90; i += i < 60 ? 3 : 1)
        hl_layout_add(&layout, i < 60 ? 3 : 1, NULL, 0, 2, 0, places + i);
    assert_apart(places, 90);
    assert_true(layout.columns <= 16 && layout.rows <= 8);
    hl_layout_fini(&layout);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_diamond_gets_a_column_a_stage),
        cmocka_unit_test(a_long_chain_is_folded_to_the_shape_of_the_view),
        cmocka_unit_test(data_never_flows_to_the_left),
        cmocka_unit_test(a_cycle_is_still_laid_out),
        cmocka_unit_test(latecomers_fill_free_places_and_keep_the_shape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
