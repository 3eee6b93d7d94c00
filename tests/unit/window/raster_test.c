#include "tests/unit/support/test.h"

#include "monitor/window/canvas/raster.h"
#include "proto/os/clock.h"

#include <math.h>
#include <stdlib.h>

typedef struct rig {
    hl_stream stream;
    hl_model model;
    hl_raster raster;
    hl_shading shading;
    uint64_t now;
} rig;

static int set_up(void **state) {
    rig *it = *state = hl_alloc(1, sizeof *it);
    hl_stream_init(&it->stream);
    hl_model_init(&it->model, (hl_model_options){.detail = true});
    it->shading = (hl_shading){.slice = {0, 0, 1, -1, {0}, 1}, .scale = {0, 255, false}, .overlays = true};
    it->now = HL_SECOND;
    return 0;
}

static int tear_down(void **state) {
    rig *it = *state;
    hl_raster_fini(&it->raster);
    hl_model_fini(&it->model);
    hl_stream_fini(&it->stream);
    free(it);
    return 0;
}

static void touch(rig *it, hl_kind kind, int32_t x, int32_t y, float value) {
    hl_error error;
    hl_event event = {.kind = (uint8_t)kind,
                      .type = {HL_FLOAT, 32},
                      .lanes = 1,
                      .dims = 2,
                      .coords = (int32_t[]){x, y},
                      .value = &value};
    assert_true(hl_stream_add_name(&it->stream, "f", 1, &event.name, &error));
    assert_true(hl_stream_apply(&it->stream, &event, &error));
    assert_true(hl_model_apply(&it->model, &it->stream, &event, &error));
}

static bool update(rig *it, hl_samples samples, uint64_t deadline) {
    hl_moment moment = {.model = &it->model, .now = it->now, .budget.deadline = deadline, .flashes = true};
    return hl_raster_update(&it->raster, it->model.funcs.items[0], &it->shading, samples, &moment);
}

/* Of the element at (x, 0), drawn a pixel an element. */
static hl_colour pixel(rig *it, int x, bool not_live) {
    uint32_t pixels[8];
    hl_composition how = {.raster = &it->raster,
                          .mapping = {{0, 0, 8, 1}, 0, 0, 1, 1},
                          .box = {0, 0, 8, 1},
                          .millisecond = hl_millisecond(it->now),
                          .grain = 1,
                          .not_live = not_live};
    hl_raster_compose(&how, (hl_surface){pixels, 8}, how.box);
    return pixels[x];
}

static void stores_flash_orange_and_loads_blue_and_both_fade(void **state) {
    rig *it = *state;
    const hl_samples row = {0, 0, 1, 1, 8, 1};
    touch(it, HL_STORE, 1, 0, 0);
    assert_false(update(it, row, 0));
    touch(it, HL_STORE, 2, 0, 0);
    touch(it, HL_LOAD, 1, 0, 0);
    it->now += 16 * HL_MILLISECOND;
    assert_true(update(it, row, 0));
    hl_colour stored = pixel(it, 2, false), loaded = pixel(it, 1, false);
    assert_true((stored >> 16 & 0xff) > 200 && (stored & 0xff) < 60);
    assert_true((loaded >> 16 & 0xff) < 60 && (loaded & 0xff) > 140);
    it->now += HL_SECOND / 4;
    assert_in_range(pixel(it, 2, false) >> 16 & 0xff, 30, 150);
    it->now += HL_SECOND;
    assert_false(update(it, row, 0));
    assert_int_equal(pixel(it, 2, false), 0xff000000U);
}

static void zero_untouched_not_live_nan_and_inf_all_differ(void **state) {
    rig *it = *state;
    touch(it, HL_STORE, 1, 0, 0);
    touch(it, HL_STORE, 2, 0, NAN);
    touch(it, HL_STORE, 3, 0, -INFINITY);
    update(it, (hl_samples){0, 0, 1, 1, 8, 1}, 0);
    assert_int_equal(pixel(it, 0, false), HL_COLOUR_UNTOUCHED);
    assert_int_equal(pixel(it, 1, false), 0xff000000U);
    assert_int_not_equal(pixel(it, 1, true), 0xff000000U);
    assert_int_not_equal(pixel(it, 0, true), HL_COLOUR_UNTOUCHED);
    assert_int_equal(pixel(it, 2, false), HL_COLOUR_NAN);
    assert_int_equal(pixel(it, 3, false), HL_COLOUR_INF);
}

static void a_lone_nan_shows_though_it_lies_between_samples(void **state) {
    rig *it = *state;
    for (int i = 0; i < 64 * 64; i++)
        touch(it, HL_STORE, i % 64, i / 64, 255);
    update(it, (hl_samples){0, 0, 3, 3, 22, 22}, 0);
    touch(it, HL_STORE, 40, 41, NAN);
    update(it, (hl_samples){0, 0, 3, 3, 22, 22}, 0);
    assert_int_equal(hl_raster_colour(&it->raster, 40, 41), HL_COLOUR_NAN);
    assert_int_equal(hl_raster_colour(&it->raster, 20, 41), 0xffffffffU);
}

/* A deadline long past allows one piece of work a frame. */
static void hurried_updates_come_to_the_same_picture(void **state) {
    rig *it = *state;
    uint64_t random = 7;
    touch(it, HL_STORE, 0, 0, 1);
    for (int round = 0; round < 12; round++) {
        hl_samples samples = {-90 + round / 4 * 7, -60, 1 + round / 6, 1 + round / 3 % 2, 100, 70};
        for (int i = 0; i < 1500; i++)
            touch(it, HL_STORE, (int32_t)(test_random(&random) % 200) - 100,
                  (int32_t)(test_random(&random) % 40) - 60 + round * 9, (float)(test_random(&random) % 256));
        int frames = 1;
        for (; update(it, samples, 1); frames++)
            it->now += HL_SECOND;
        assert_true(frames > 1);
        hl_raster hurried = it->raster;
        it->raster = (hl_raster){0};
        update(it, samples, 0);
        assert_memory_equal(hurried.colours, it->raster.colours, sizeof(hl_colour[100 * 70]));
        hl_raster_fini(&it->raster);
        it->raster = hurried;
    }
}

/* One tile an element, and several times the tiles that fit in a piece of the budget. */
static void a_search_that_takes_many_frames_misses_no_change(void **state) {
    rig *it = *state;
    const hl_samples samples = {0, 0, 100, 100, 40, 40};
    int frames = 0;
    for (int i = 0; i < 1600; i++)
        touch(it, HL_STORE, i % 40 * 100, i / 40 * 100, 0);
    update(it, samples, 0);
    /* The changes fall both behind the search and ahead of it. */
    for (int i = 0; i < 1600; i++) {
        int place = i * 607 % 1600;
        touch(it, HL_STORE, place % 40 * 100, place / 40 * 100, 255);
        if (i % 10 == 0)
            assert_true(update(it, samples, 1));
    }
    for (; update(it, samples, 1); frames++)
        it->now += HL_SECOND;
    assert_in_range(frames, 1600 / 64, 200);
    assert_int_equal(it->raster.dots.count, 1600);
    for (int i = 0; i < 1600; i++)
        assert_true(it->raster.colours[i] == 0xffffffffU && it->raster.dots.items[i].colour == 0xffffffffU);
}

static void hurried_peaks_come_to_the_same_figures(void **state) {
    rig *it = *state;
    for (int i = 0; i < 500; i++)
        touch(it, HL_STORE, i * 100, 0, 1);
    hl_peaks peaks;
    for (int i = 0; i < 40; i++) {
        assert_false(hl_func_peaks_by(it->model.funcs.items[0], 1, &peaks));
        touch(it, HL_LOAD, 0, 0, 1);
    }
    while (!hl_func_peaks_by(it->model.funcs.items[0], 1, &peaks))
        assert_in_range(peaks.loads, 0, 40);
    assert_true(peaks.stores == 1 && peaks.loads == 40);
}

static hl_limits limits_of(rig *it, bool robust) {
    hl_distribution distribution = {0};
    hl_distribution_take(&distribution, it->model.funcs.items[0], &it->shading, (hl_bounds){0, 0, 40, 40});
    hl_limits limits = hl_distribution_limits(&distribution, it->model.funcs.items[0], &it->shading, robust);
    hl_distribution_fini(&distribution);
    return limits;
}

static void garbage_does_not_ruin_the_range(void **state) {
    rig *it = *state;
    uint64_t random = 3;
    for (int i = 0; i < 1600; i++)
        touch(it, HL_STORE, i % 40, i / 40, (float)(i * 7 % 101) / 100);
    hl_limits limits = limits_of(it, true);
    assert_true(limits.low == 0 && limits.high == 1 && !limits.cut_high);
    touch(it, HL_STORE, 3, 3, 1e30F);
    touch(it, HL_STORE, 4, 3, -1e9F);
    touch(it, HL_STORE, 5, 3, NAN);
    limits = limits_of(it, true);
    assert_true(limits.low == 0 && limits.high == 1 && limits.cut_low && limits.cut_high);
    assert_true(limits_of(it, false).high >= 1e30F);
    for (int i = 0; i < 400; i++)
        touch(it, HL_STORE, i % 10, i / 10, (float)(test_random(&random) % 65536));
    assert_true(limits_of(it, true).high <= 3);
}

#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_RIG(stores_flash_orange_and_loads_blue_and_both_fade),
        WITH_RIG(zero_untouched_not_live_nan_and_inf_all_differ),
        WITH_RIG(hurried_updates_come_to_the_same_picture),
        WITH_RIG(a_search_that_takes_many_frames_misses_no_change),
        WITH_RIG(hurried_peaks_come_to_the_same_figures),
        WITH_RIG(a_lone_nan_shows_though_it_lies_between_samples),
        WITH_RIG(garbage_does_not_ruin_the_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
