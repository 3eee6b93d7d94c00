#include "proto/trace/filter.h"

#include "tests/unit/support/test.h"

#include <string.h>

static bool keeps(const char *glob, const char *name) {
    hl_filter filter = {0};
    hl_error error;
    assert_true(hl_filter_add_func(&filter, "other", &error) && hl_filter_add_func(&filter, glob, &error));
    return hl_filter_keeps_func(&filter, name);
}

static void globs_match_whole_names_with_or_without_the_suffix(void **state) {
    (void)state;
    assert_true(keeps("blur_x", "blur_x") && keeps("blur_x", "blur_x$12") && keeps("blur_x$1", "blur_x$1"));
    assert_true(keeps("*", "") && keeps("b*r*x", "blurry_x") && keeps("f?", "f1") && keeps("f[0-3]", "f2"));
    assert_true(keeps("f[!0-3]", "f4") && keeps("f[", "f["));
    assert_false(keeps("blur", "blur_x") || keeps("blur_x$1", "blur_x$2") || keeps("f", "f$x") || keeps("f?", "f"));
    assert_false(keeps("f[0-3]", "f4") || keeps("*x", "xy"));
}

static void a_region_keeps_a_vector_with_any_lane_inside(void **state) {
    (void)state;
    hl_filter filter = {0};
    hl_error error;
    assert_true(hl_filter_set_region(&filter, "2:4,-1:", &error));
    assert_true(hl_region_keeps(&filter.region, (int32_t[]){0, 1, 2, 9, -5, -5, -1, 9}, 2, 3, 4));
    assert_false(hl_region_keeps(&filter.region, (int32_t[]){3, 4, 5, 3, -2, 0, 0, 0}, 2, 3, 4));
    assert_true(hl_region_keeps(&filter.region, (int32_t[]){3}, 1, 1, 1));
    char text[HL_FILTER_TEXT_BYTES];
    assert_true(hl_filter_add_func(&filter, "a*", &error));
    hl_filter_describe(&filter, text);
    assert_string_equal(text, "--func a* --region 2:4,-1:");
}

static void an_access_must_pass_both_the_globs_and_the_region(void **state) {
    (void)state;
    hl_filter filter = {0};
    hl_error error;
    assert_true(hl_filter_add_func(&filter, "f", &error) && hl_filter_set_region(&filter, "6:7,1:2", &error));
    hl_event ramp = {.dims = 2, .lanes = 4, .coords = (int32_t[]){0, 1}, .strides = (int32_t[]){2, 0}};
    assert_true(hl_filter_keeps(&filter, "f", &ramp));
    assert_false(hl_filter_keeps(&filter, "g", &ramp));
    ramp.lanes = 3;
    assert_false(hl_filter_keeps(&filter, "f", &ramp));
    assert_true(hl_filter_keeps(&filter, "f", &(hl_event){.dims = 2, .lanes = 2, .coords = (int32_t[]){0, 6, 0, 1}}));
    assert_false(hl_filter_keeps(&filter, "f", &(hl_event){.dims = 2, .lanes = 2, .coords = (int32_t[]){0, 6, 1, 0}}));
}

static void bad_regions_are_refused(void **state) {
    (void)state;
    const char *texts[] = {"",    "3",     "1:2,",          "a:b",
                           "4:4", "1:2:3", "0:99999999999", ":,:,:,:,:,:,:,:,:,:,:,:,:,:,:,:,:"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        hl_filter filter = {0};
        hl_error error;
        assert_false(hl_filter_set_region(&filter, texts[i], &error));
        assert_non_null(strstr(error.message, "--region"));
    }
}

static hl_filter made_of(const char *glob, const char *region) {
    hl_filter filter = {0};
    hl_error error;
    assert_true((!glob || hl_filter_add_func(&filter, glob, &error)) &&
                (!region || hl_filter_set_region(&filter, region, &error)));
    return filter;
}

static void a_widened_filter_keeps_what_either_did(void **state) {
    (void)state;
    char text[HL_FILTER_TEXT_BYTES];
    hl_filter both = made_of("a", "0:4,0:4"), other = made_of("b*", "2:9");
    hl_filter_widen(&both, &other);
    hl_filter_describe(&both, text);
    assert_string_equal(text, "--func a --func b* --region 0:9");
    assert_false(hl_filter_same(&both, &other));
    hl_filter_widen(&other, &both);
    assert_true(hl_filter_same(&both, &other));
    other = made_of(NULL, NULL);
    hl_filter_widen(&both, &other);
    assert_true(hl_filter_is_empty(&both));
}

static void any_bytes_stay_within_the_filter(void **state) {
    (void)state;
    hl_filter filter;
    memset(&filter, '[', sizeof filter);
    char text[HL_FILTER_TEXT_BYTES];
    hl_filter_describe(&filter, text);
    assert_true(strlen(text) > HL_FILTER_GLOB_BYTES);
    assert_false(hl_filter_keeps_func(&filter, "f"));
    hl_error error;
    assert_false(hl_filter_add_func(&filter, "f", &error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(globs_match_whole_names_with_or_without_the_suffix),
        cmocka_unit_test(a_region_keeps_a_vector_with_any_lane_inside),
        cmocka_unit_test(an_access_must_pass_both_the_globs_and_the_region),
        cmocka_unit_test(a_widened_filter_keeps_what_either_did),
        cmocka_unit_test(bad_regions_are_refused),
        cmocka_unit_test(any_bytes_stay_within_the_filter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
