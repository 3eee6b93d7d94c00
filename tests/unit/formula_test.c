/* A store's expression, from a lowered statement. */
#include "monitor/player/origin.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>

static void expect(int lanes, int32_t y, float value, bool loaded, const char *wanted) {
    hl_stmt stmt;
    hl_error error;
    hl_formulas formulas = {0};
    hl_stream stream;
    hl_stream_init(&stream);
    hl_access store = {.element = {.dims = 2, .coords = {1, y}}, .type = {HL_FLOAT, 32}, .lanes = (uint16_t)lanes};
    hl_access load = {0};
    memcpy(&store.bits, &value, sizeof value);
    assert_true(hl_stmt_load(&stmt, FIXTURES "/stmt/traced.stmt", &error) &&
                hl_stream_add_name(&stream, "g", 1, &load.element.name, &error));
    hl_formulas_find(&formulas, &stmt, "f");
    char *text = hl_store_formula(&formulas, &stream, &store, &(hl_accesses){&load, loaded, 1});
    assert_string_equal(text, wanted);
    free(text);
    hl_formulas_fini(&formulas);
    hl_stream_fini(&stream);
    hl_stmt_fini(&stmt);
}

static void a_vector_in_a_task_is_put_in_terms_of_its_coordinates(void **state) {
    (void)state;
    expect(4, 0, 1, true, "f(x, y) = t1/(t1 - float32(x % 8))\nwhere t1 = sqrt(g(x - 1, y/2)[1]*(1.0/k) + 0.5)");
}

static void of_a_partitioned_loop_the_part_with_the_clamp_is_shown(void **state) {
    (void)state;
    expect(1, 0, 1, true, "f(x, 0) = g(clamp(x - 2, 0, g.extent.0 - 1), 0)");
}

static void updates_are_told_apart_by_their_value_or_else_all_shown(void **state) {
    (void)state;
    expect(1, 7, 3, false, "f(x, 7) = h[...]");
    expect(1, 7, 2, false, "f(r.x + 1, 7) = 2.0\nor\nf(x, 7) = h[...]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_vector_in_a_task_is_put_in_terms_of_its_coordinates),
        cmocka_unit_test(of_a_partitioned_loop_the_part_with_the_clamp_is_shown),
        cmocka_unit_test(updates_are_told_apart_by_their_value_or_else_all_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
