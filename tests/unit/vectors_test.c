/* A vector does to the elements what its lanes would do one by one, whichever way it is taken. */
#include "monitor/analysis/model/read.h"
#include "monitor/analysis/report/analysis.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>

enum { WIDTH = 200, HEIGHT = 3, MOST_LANES = 72, LEFT = -70 };

typedef struct rig {
    hl_stream stream;
    hl_analysis analysis;
} rig;

static void put(rig *it, hl_event event) {
    hl_error error;
    assert_true(hl_stream_add_name(&it->stream, "f", 1, &event.name, &error));
    assert_true(hl_stream_apply(&it->stream, &event, &error));
    assert_true(hl_analysis_apply(&it->analysis, &it->stream, &event, &error));
}

static int32_t pick(uint64_t *seed, int32_t below) {
    return (int32_t)(test_random(seed) % (uint32_t)below);
}

/* The first three shapes have strides. */
static int32_t lane_x(int32_t shape, int32_t first, int32_t lane, uint64_t *seed) {
    int32_t xs[] = {first + lane,
                    first + 2 * lane,
                    first - lane,
                    first + (lane + 1) / 2,
                    HL_MIN(first + 2 * lane, first + 9),
                    first + lane * lane / 40,
                    pick(seed, WIDTH) + LEFT};
    return xs[shape];
}

static void put_both_ways(rig *vectors, rig *scalars, uint64_t *seed) {
    static const uint16_t widths[] = {3, 8, 16, 16, 20, MOST_LANES};
    int32_t lanes = widths[pick(seed, HL_COUNT(widths))], shape = pick(seed, 7), first = pick(seed, WIDTH) + LEFT;
    int32_t y = pick(seed, HEIGHT), slope = pick(seed, 10) == 0, coords[2 * MOST_LANES] = {0};
    uint16_t values[MOST_LANES];
    hl_event access = {.kind = pick(seed, 3) ? HL_LOAD : HL_STORE, .type = {HL_UINT, 16}, .lanes = 1, .dims = 2};
    for (int32_t lane = 0; lane < lanes; lane++) {
        int32_t at[] = {coords[lane] = lane_x(shape, first, lane, seed), coords[lanes + lane] = y + slope * lane};
        values[lane] = (uint16_t)pick(seed, 2);
        access.coords = at;
        access.value = &values[lane];
        put(scalars, access);
    }
    int32_t bases[] = {first, y}, strides[] = {coords[1] - first, slope};
    access.lanes = (uint16_t)lanes;
    access.coords = shape < 3 ? bases : coords;
    access.strides = shape < 3 ? strides : NULL;
    access.value = values;
    put(vectors, access);
}

static void assert_same_elements(const hl_func *a, const hl_func *b) {
    assert_memory_equal(&a->figures.touched, &b->figures.touched, sizeof(hl_box));
    assert_int_equal(a->figures.elements_loaded, b->figures.elements_loaded);
    assert_int_equal(a->figures.elements_never_loaded, b->figures.elements_never_loaded);
    for (int32_t y = 0; y < HEIGHT + MOST_LANES; y++) {
        for (int32_t x = LEFT - MOST_LANES; x < WIDTH + 2 * MOST_LANES; x++) {
            hl_element one, other;
            hl_func_element(a, 0, (int32_t[]){x, y}, &one);
            hl_func_element(b, 0, (int32_t[]){x, y}, &other);
            assert_true(one.value.bits == other.value.bits && one.stores == other.stores && one.loads == other.loads &&
                        one.redundant_stores == other.redundant_stores);
        }
    }
}

static void vectors_of_every_shape_equal_their_lanes(void **state) {
    (void)state;
    for (uint64_t round = 0; round < 6; round++) {
        rig *rigs = hl_alloc(2, sizeof *rigs);
        for (size_t i = 0; i < 2; i++) {
            hl_stream_init(&rigs[i].stream);
            hl_analysis_init(&rigs[i].analysis, (hl_analysis_options){0});
            rigs[i].analysis.model.bounds_only = round % 3 == 0;
            /* As in a long stream, few elements are followed, so that most loads go eight at a time. */
            rigs[i].analysis.pool.reuse.level = 6;
        }
        uint64_t seed = round;
        for (size_t i = 0; i < (size_t)40 << 2 * (round % 5); i++)
            put_both_ways(&rigs[0], &rigs[1], &seed);
        for (size_t i = 0; i < 2; i++)
            hl_analysis_end(&rigs[i].analysis, &rigs[i].stream);
        const hl_tally *a = rigs[0].analysis.tallies.items[0], *b = rigs[1].analysis.tallies.items[0];
        assert_true(a->stored > 0 && a->stored == b->stored && a->produced == b->produced);
        assert_int_equal(a->stored_and_loaded, b->stored_and_loaded);
        assert_int_equal(a->redundant_stores, b->redundant_stores);
        assert_memory_equal(a->distances, b->distances, sizeof a->distances);
        assert_same_elements(a->func, b->func);
        for (size_t i = 0; i < 2; i++) {
            hl_analysis_fini(&rigs[i].analysis);
            hl_stream_fini(&rigs[i].stream);
        }
        free(rigs);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(vectors_of_every_shape_equal_their_lanes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
