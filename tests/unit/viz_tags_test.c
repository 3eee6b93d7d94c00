#include "monitor/pipeline/viz/tags.h"
#include "tests/unit/support/test.h"

#include <string.h>

#define PLACED "htv_func_config: 4 -1 -1 20 40 2 0 1 1 0 -2 0 1000 1 first\\x20stage 3 -5 0 1  -1 4294967295"

static void later_tags_change_only_what_they_set(void **state) {
    (void)state;
    hl_viz_func func;
    hl_error error;
    hl_viz_func_init(&func);
    assert_true(hl_viz_read_func(&func, PLACED, &error));
    assert_true(hl_viz_read_func(&func, "htv_func_config: -1 -1 -1 -2147483648 7 0 2 nan 9 0 1 255", &error));
    assert_true(func.zoom == 4 && func.min == 0 && func.max == 9 && func.blank_at_end);
    assert_int_equal(func.position.x, 20);
    assert_int_equal(func.position.y, 7);
    assert_int_equal(func.strides[0].y, 1);
    assert_int_equal(func.color_dim, 2);
    assert_int_equal(func.uninitialized, 255);
    assert_string_equal(func.labels.items[0].text, "first stage");
    assert_int_equal(func.labels.items[0].offset.y, -5);
    hl_viz_func_fini(&func);
}

static void a_malformed_tag_changes_nothing(void **state) {
    (void)state;
    hl_viz_func func;
    hl_error error;
    hl_viz_func_init(&func);
    assert_true(hl_viz_read_func(&func, PLACED, &error));
    assert_false(hl_viz_read_func(&func, "htv_func_config: 9 -1 -1 1 1 99", &error));
    assert_string_equal(error.message, "column 30: the number of strides is not a number in its range");
    assert_false(hl_viz_read_func(&func, "htv_func_config: 9 -1 -1 1 1 0 -2 0 1 1 other", &error));
    assert_non_null(strstr(error.message, "a label's position is missing"));
    assert_true(func.zoom == 4);
    assert_string_equal(func.labels.items[0].text, "first stage");
    hl_viz_func_fini(&func);
}

static void the_frame_has_its_size_and_pace(void **state) {
    (void)state;
    hl_viz_frame frame;
    hl_error error;
    hl_viz_frame_init(&frame);
    assert_true(hl_viz_read_frame(&frame, "htv_global_config: 400 220 1 2 250 64 0 -1 -1 32 32 4294967295", &error));
    assert_false(hl_viz_read_frame(&frame, "htv_global_config: 800 600 1 2 250 0 0 -1 -1 32 32 0", &error));
    assert_int_equal(frame.size.x, 400);
    assert_int_equal(frame.size.y, 220);
    assert_int_equal(frame.timestep, 64);
    assert_int_equal(frame.hold_frames, 250);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_tags_change_only_what_they_set),
        cmocka_unit_test(a_malformed_tag_changes_nothing),
        cmocka_unit_test(the_frame_has_its_size_and_pace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
