#include "tests/unit/shim/rig.h"

#include "shim/handler.h"
#include "tests/unit/support/test.h"

alignas(32) static const char from_llvm[] = "_f";
static const char *const from_c = from_llvm + 1;

static uint32_t begin_run(hl_merge *merge) {
    uint32_t run = rig_scope(HL_BEGIN_PIPELINE, "p", 0);
    while (hl_merge_next(merge, 0)) {
    }
    return run;
}

static void vectors_of_any_width_keep_their_coordinates(void **state) {
    (void)state;
    hl_merge *merge = rig_attach((hl_merge_options){0});
    uint32_t run = begin_run(merge);
    int32_t coords[2 * 64];
    uint16_t values[64];
    for (uint32_t lanes = 2; lanes <= 64; lanes++) {
        /* The first and last rounds are evenly spaced; each other has one lane out of step. */
        for (int32_t odd = -1; odd <= 2 * (int32_t)lanes; odd++) {
            uint32_t pitch = hl_lane_pitch(lanes);
            for (uint32_t i = 0; i < 2 * lanes; i++) {
                coords[i / lanes * pitch + i % lanes] =
                    (int32_t)(INT32_MAX - 9 + i * (i / lanes ? -7U : 3) + (i == (uint32_t)odd));
                values[i % lanes] = (uint16_t)(i * 31 + (uint32_t)odd);
            }
            hl_halide_event in = rig_event(&(hl_fields){HL_LAYOUT_OLD, HL_LOAD, lanes, run, 2 * lanes, 0}, from_llvm);
            in.bits = 16;
            in.coords = coords;
            in.value = values;
            hl_trace(NULL, &in);
            const hl_event *out = hl_merge_next(merge, 0);
            assert_non_null(out);
            assert_int_equal(out->strides != NULL, lanes == 2 || odd < 0 || odd == 2 * (int32_t)lanes);
            for (uint32_t i = 0; i < 2 * lanes; i++)
                assert_int_equal(hl_event_coord(out, i / lanes, i % lanes), coords[i / lanes * pitch + i % lanes]);
            assert_memory_equal(out->value, values, lanes * sizeof *values);
            assert_null(hl_merge_next(merge, 0));
        }
    }
    rig_scope(HL_END_PIPELINE, "p", run);
    hl_merge_close(merge);
}

static void the_c_back_ends_odd_vectors_may_be_packed_or_padded(void **state) {
    (void)state;
    hl_merge *merge = rig_attach((hl_merge_options){0});
    uint32_t run = begin_run(merge);
    static const int32_t coords[][8] = {{3, 4, 5, 9, 9, 9, -1, 0}, {3, 4, 5, 77, 9, 9, 9, 0}};
    for (size_t i = 0; i < HL_COUNT(coords); i++) {
        hl_halide_event in = rig_event(&(hl_fields){HL_LAYOUT_OLD, HL_STORE, 3, run, 6, 0}, from_c);
        in.bits = 8;
        in.value = in.coords = coords[i];
        hl_trace(NULL, &in);
        const hl_event *out = hl_merge_next(merge, 0);
        assert_non_null(out);
        for (unsigned lane = 0; lane < 3; lane++) {
            assert_int_equal(hl_event_coord(out, 0, lane), 3 + lane);
            assert_int_equal(hl_event_coord(out, 1, lane), 9);
        }
        assert_null(hl_merge_next(merge, 0));
    }
    rig_scope(HL_END_PIPELINE, "p", run);
    hl_merge_close(merge);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vectors_of_any_width_keep_their_coordinates),
        cmocka_unit_test(the_c_back_ends_odd_vectors_may_be_packed_or_padded),
    };
    return cmocka_run_group_tests(tests, rig_set_up, rig_tear_down);
}
