#include "monitor/analysis/model/reuse.h"
#include "tests/unit/support/test.h"

#include <math.h>
#include <string.h>

enum { BYTES = 4 };

static void distances_are_exact_until_it_samples(void **state) {
    (void)state;
    enum { ELEMENTS = 300 };
    uint64_t recent[ELEMENTS], seed = 1;
    size_t known = 0;
    hl_reuse reuse;
    hl_reuse_init(&reuse, HL_REUSE_ELEMENTS);
    hl_reuse_add_slots(&reuse, ELEMENTS);
    for (int i = 0; i < 20000; i++) {
        uint64_t element = test_random(&seed) % ELEMENTS;
        size_t depth = 0;
        while (depth < known && recent[depth] != element)
            depth++;
        hl_reuse_sample sample = hl_reuse_touch(&reuse, (uint32_t)element, hl_reuse_rank(element), BYTES);
        assert_int_equal(sample.weight, depth < known);
        assert_int_equal(sample.distance, depth < known ? depth * BYTES : 0);
        known += depth == known;
        memmove(recent + 1, recent, depth * sizeof *recent);
        recent[0] = element;
    }
    hl_reuse_fini(&reuse);
}

/* Each block is swept twice, so every reuse has the rest of its block in between. */
static void sampled_distances_keep_to_the_stated_error(void **state) {
    (void)state;
    enum { BLOCK = 8192, BLOCKS = 128 };
    hl_reuse reuse;
    hl_reuse_init(&reuse, HL_REUSE_ELEMENTS / 16);
    hl_reuse_add_slots(&reuse, BLOCK * BLOCKS);
    double weights = 0, squares = 0;
    for (uint64_t i = 0; i < 2 * BLOCK * BLOCKS; i++) {
        uint64_t element = i / (2 * BLOCK) * BLOCK + i % BLOCK;
        if (hl_reuse_rank(element) < reuse.level)
            continue;
        hl_reuse_sample sample = hl_reuse_touch(&reuse, (uint32_t)element, hl_reuse_rank(element), BYTES);
        double error = (double)sample.distance / ((BLOCK - 1) * BYTES) - 1;
        weights += (double)sample.weight;
        squares += (double)sample.weight * error * error;
    }
    assert_true(reuse.level >= 5);
    assert_true(reuse.elements <= 2 * reuse.most_elements);
    assert_true(fabs(weights / (BLOCK * BLOCKS) - 1) < 0.02);
    assert_true(sqrt(squares / weights) <= sqrt(ldexp(1, (int)reuse.level) / BLOCK));
    hl_reuse_fini(&reuse);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(distances_are_exact_until_it_samples),
        cmocka_unit_test(sampled_distances_keep_to_the_stated_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
