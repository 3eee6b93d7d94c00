#include "proto/trace/value.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>

static const hl_type half = {HL_FLOAT, 16}, single = {HL_FLOAT, 32}, brain = {HL_BFLOAT, 16};

static void values_print_exactly_and_briefly(void **state) {
    (void)state;
    const struct {
        hl_type type;
        uint64_t bits;
        const char *text;
    } cases[] = {
        {{HL_UINT, 64}, UINT64_MAX, "18446744073709551615"},
        {{HL_INT, 64}, UINT64_C(1) << 63, "-9223372036854775808"},
        {{HL_INT, 8}, 0xff, "-1"},
        {{HL_UINT, 1}, 1, "1"},
        {{HL_FLOAT, 64}, 0x3fd3333333333334, "0.30000000000000004"},
        {single, 0x3dcccccd, "0.1"},
        {single, 0xff800000, "-inf"},
        {half, 0x7bff, "65504"},
        {half, 0x0001, "6e-08"},
        {half, 0x7e00, "nan"},
        {brain, 0xbfc0, "-1.5"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_string_equal(hl_value_text(cases[i].type, cases[i].bits).text, cases[i].text);
}

static void a_float_s_text_reads_back_the_same(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        uint32_t bits = (uint32_t)test_random(&seed);
        if (!hl_value_is_nan(single, bits))
            assert_true(strtof(hl_value_text(single, bits).text, NULL) == hl_value_double(single, bits));
    }
}

static void order_is_exact_and_nan_comes_last(void **state) {
    (void)state;
    assert_true(hl_value_compare((hl_type){HL_UINT, 64}, UINT64_MAX - 1, UINT64_MAX) < 0);
    assert_true(hl_value_compare((hl_type){HL_INT, 16}, 0xffff, 0) < 0);
    assert_true(hl_value_compare(half, 0x8000, 0) == 0);
    assert_true(hl_value_compare(half, 0x7e00, 0x7c00) > 0);
    assert_true(hl_value_is_inf(brain, 0x7f80) && !hl_value_is_inf((hl_type){HL_UINT, 16}, 0x7f80));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_print_exactly_and_briefly),
        cmocka_unit_test(a_float_s_text_reads_back_the_same),
        cmocka_unit_test(order_is_exact_and_nan_comes_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
