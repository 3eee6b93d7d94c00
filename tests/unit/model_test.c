#include "tests/unit/support/test.h"

#include "monitor/analysis/model/read.h"
#include "monitor/analysis/model/save.h"
#include "monitor/analysis/model/tag.h"
#include "monitor/export/image/colour.h"

#include <math.h>
#include <stdlib.h>

typedef struct rig {
    hl_stream stream;
    hl_model model;
    const hl_scope *scope;
    uint32_t thread;
} rig;

static void start(rig *it, hl_model_options options) {
    *it = (rig){0};
    hl_stream_init(&it->stream);
    hl_model_init(&it->model, options);
}

static void stop(rig *it) {
    hl_model_fini(&it->model);
    hl_stream_fini(&it->stream);
}

static void put(rig *it, const char *name, hl_event event) {
    hl_error error;
    assert_true(hl_stream_add_name(&it->stream, name, strlen(name), &event.name, &error));
    event.scope = it->scope;
    event.thread = it->thread;
    assert_true(hl_stream_apply(&it->stream, &event, &error));
    assert_true(hl_model_apply(&it->model, &it->stream, &event, &error));
    it->scope = hl_is_end(event.kind) ? event.scope->outer : event.scope;
}

static void mark(rig *it, hl_kind kind, const char *name) {
    put(it, name, (hl_event){.kind = (uint8_t)kind, .coord_count = 4, .coords = (int32_t[]){0, 8, -2, 4}});
}

/* Lanes along x, all with one value. */
static void touch(rig *it, hl_kind kind, const char *name, int32_t x, int32_t y, uint16_t lanes, int32_t value) {
    int32_t values[64], strides[] = {1, 0};
    for (unsigned i = 0; i < lanes; i++)
        values[i] = value;
    put(it, name,
        (hl_event){.kind = (uint8_t)kind,
                   .type = {HL_INT, 32},
                   .lanes = lanes,
                   .dims = 2,
                   .coords = (int32_t[]){x, y},
                   .strides = lanes > 1 ? strides : NULL,
                   .value = values});
}

static hl_func *func_at(const rig *it, size_t index) {
    return it->model.funcs.items[index];
}

static hl_element element_at(const hl_func *func, int32_t x, int32_t y) {
    hl_element element;
    hl_func_element(func, 0, (int32_t[]){x, y}, &element);
    return element;
}

static void counts_pass_sixteen_bits(void **state) {
    (void)state;
    rig it;
    start(&it, (hl_model_options){0});
    for (int i = 0; i < 70000; i++)
        touch(&it, HL_STORE, "f", 0, 0, 20, 7);
    for (int i = 0; i < 140000; i++)
        touch(&it, HL_LOAD, "f", 3, 0, 1, 7);
    hl_peaks peaks = hl_func_peaks(func_at(&it, 0));
    assert_int_equal(peaks.stores, 70000);
    assert_int_equal(peaks.redundant_stores, 69999);
    assert_int_equal(peaks.loads, 140000);
    assert_int_equal(func_at(&it, 0)->figures.elements_stored, 20);
    assert_int_equal(func_at(&it, 0)->figures.elements_never_loaded, 19);
    stop(&it);
}

static void packets_pass_thirty_two_bits(void **state) {
    (void)state;
    rig it;
    start(&it, (hl_model_options){.detail = true});
    touch(&it, HL_STORE, "f", 0, 0, 1, 1);
    uint64_t stored = it.stream.packets = UINT32_MAX - 5;
    touch(&it, HL_STORE, "f", 1, 0, 1, 1);
    it.stream.packets = stored + 1000;
    touch(&it, HL_LOAD, "f", 1, 0, 1, 1);
    hl_element element = element_at(func_at(&it, 0), 1, 0);
    assert_int_equal(element.stored_at, stored);
    assert_int_equal(element.loaded_at, stored + 1000);
    assert_int_equal(hl_func_reuse_distance(func_at(&it, 0)), 1000);
    touch(&it, HL_LOAD, "f", 0, 0, 1, 1);
    assert_true(hl_func_reuse_distance(func_at(&it, 0)) >= UINT64_C(1) << 31);
    stop(&it);
}

static void memory_follows_the_elements(void **state) {
    (void)state;
    rig it;
    start(&it, (hl_model_options){0});
    for (int32_t i = 0; i < 1000; i++)
        touch(&it, HL_STORE, "far", i * 2000000, i * -2000000, 1, i);
    assert_in_range(it.model.bytes, 1000, 1000 * 600);
    size_t bytes[3];
    for (int run = 0; run < 3; run++) {
        for (int32_t i = 0; i < 256 * 4; i++)
            touch(&it, HL_STORE, "dense", i % 4 * 64, i / 4, 64, run);
        bytes[run] = func_at(&it, 1)->parts.items[0]->tiles.bytes;
    }
    assert_in_range(bytes[0], 256 * 256 * 4, 256 * 256 * 11);
    /* Counts take room only once they exceed one. */
    assert_int_equal(bytes[1], bytes[0] + 256 * 256 * 2);
    assert_int_equal(bytes[2], bytes[1]);
    stop(&it);
}

static void the_budget_holds_for_dense_and_scattered_funcs(void **state) {
    (void)state;
    enum { BUDGET = 1 << 20 };
    rig it;
    start(&it, (hl_model_options){.detail = true, .budget = BUDGET});
    for (int32_t i = 0; i < 512 * 8; i++)
        touch(&it, HL_STORE, "dense", i % 8 * 64, i / 8, 64, i / 8);
    assert_true(it.model.coarse && it.model.bytes <= BUDGET);
    assert_int_equal(element_at(func_at(&it, 0), 100, 64).value.bits, 64);
    assert_int_equal(element_at(func_at(&it, 0), 101, 65).value.bits, 64);
    for (int32_t i = 0; i < 20000; i++)
        touch(&it, HL_STORE, "far", i * 4096, 0, 1, i);
    assert_true(it.model.bytes <= BUDGET + BUDGET / 8);
    assert_int_equal(func_at(&it, 1)->figures.touched.max[0], 19999 * 4096 + 1);
    char *text = hl_model_coarse_text(&it.model);
    assert_non_null(strstr(text, "far (1 in 64, and no new regions)"));
    free(text);
    stop(&it);
}

static void a_gap_makes_the_running_pipeline_partial(void **state) {
    (void)state;
    rig it;
    start(&it, (hl_model_options){0});
    mark(&it, HL_BEGIN_PIPELINE, "whole");
    touch(&it, HL_STORE, "f", 0, 0, 1, 0);
    mark(&it, HL_END_PIPELINE, "whole");
    mark(&it, HL_BEGIN_PIPELINE, "holed");
    touch(&it, HL_STORE, "f", 0, 0, 1, 0);
    put(&it, "", (hl_event){.kind = HL_GAP, .count = 5});
    touch(&it, HL_STORE, "g", 0, 0, 1, 0);
    assert_false(func_at(&it, 0)->figures.partial);
    assert_true(func_at(&it, 1)->figures.partial && func_at(&it, 2)->figures.partial);
    put(&it, "holed", (hl_event){.kind = HL_END_PIPELINE, .flags = HL_IMPLIED});
    assert_true(func_at(&it, 0)->figures.partial);
    assert_int_equal(it.model.lost, 5);
    stop(&it);
}

static void an_end_closes_what_was_left_open(void **state) {
    (void)state;
    rig it;
    start(&it, (hl_model_options){0});
    mark(&it, HL_BEGIN_PIPELINE, "p");
    const hl_scope *run = it.scope;
    mark(&it, HL_BEGIN_REALIZATION, "f");
    mark(&it, HL_PRODUCE, "f");
    touch(&it, HL_LOAD, "in", 0, 0, 1, 0);
    mark(&it, HL_CONSUME, "f");
    touch(&it, HL_STORE, "f", 0, 0, 1, 0);
    const hl_func *f = func_at(&it, 0);
    assert_true(f->live.count == 1 && f->figures.producing == 1 && f->figures.consuming == 1);
    assert_int_equal(f->live.items[0].box.min[1], -2);
    assert_int_equal(it.model.live_bytes, 8 * 4 * 4);
    it.scope = run;
    mark(&it, HL_END_PIPELINE, "p");
    assert_true(!f->live.count && !f->figures.producing && !f->figures.consuming && !it.model.live_bytes);
    assert_true(it.model.edges.count == 1 && it.model.edges.items[0].to == f->index);
    stop(&it);
}

static void a_func_met_in_mid_run_joins_its_pipeline(void **state) {
    (void)state;
    rig it;
    start(&it, (hl_model_options){0});
    touch(&it, HL_STORE, "f", 0, 0, 1, 0);
    mark(&it, HL_BEGIN_PIPELINE, "p");
    touch(&it, HL_STORE, "f", 0, 0, 1, 0);
    assert_int_equal(it.model.funcs.count, 1);
    assert_string_equal(func_at(&it, 0)->pipeline, "p");
    put(&it, "f", (hl_event){.kind = HL_STORE, .type = {HL_UINT, 8}, .lanes = 1, .value = "x"});
    assert_true(it.model.funcs.count == 2 && func_at(&it, 1)->dims == 0);
    stop(&it);
}

static void play(rig *it, uint64_t seed, int count) {
    while (count--) {
        uint64_t r = test_random(&seed);
        it->thread = r >> 40 & 3;
        touch(it, r & 1, (const char *[]){"f", "g", "h", "f"}[r >> 1 & 3], (int32_t)(r >> 8 & 127) - 64,
              (int32_t)(r >> 16 & 31) - 16, r >> 24 & 1 ? 1 : 9, (int32_t)(r >> 32 & 1));
    }
}

static uint64_t edge_packet(const hl_model *model, hl_edge like) {
    for (size_t i = 0; i < model->edges.count; i++)
        if (model->edges.items[i].from == like.from && model->edges.items[i].to == like.to)
            return model->edges.items[i].packet;
    return UINT64_MAX;
}

static void assert_same(const hl_model *a, const hl_model *b) {
    for (size_t i = 0; i < b->funcs.count; i++) {
        const hl_func *f = a->funcs.items[i], *g = b->funcs.items[i];
        assert_memory_equal(&f->figures, &g->figures, sizeof f->figures);
        assert_int_equal(hl_func_peaks(f).loads, hl_func_peaks(g).loads);
        for (int32_t at = 0; at < 144 * 32; at++) {
            hl_element x = element_at(f, at % 144 - 64, at / 144 - 16), y = element_at(g, at % 144 - 64, at / 144 - 16);
            assert_true(x.value.bits == y.value.bits && x.stores == y.stores && x.loads == y.loads);
            assert_true(x.reuse_distance == y.reuse_distance && x.load_thread == y.load_thread);
        }
    }
    for (size_t i = 0; i < b->edges.count; i++)
        assert_int_equal(edge_packet(a, b->edges.items[i]), b->edges.items[i].packet);
}

/* The view stands in for a checkpoint. */
static void restore(hl_model *model, const hl_model *view) {
    hl_bytes head = {0};
    hl_model_save(view, &head);
    hl_model_load(model, head.items);
    for (size_t i = 0; i < model->unsaved.count; i++)
        hl_model_set_tile(model, model->unsaved.items[i], true, true);
    for (size_t i = 0; i < view->funcs.count; i++) {
        const hl_tiles *tiles = &view->funcs.items[i]->parts.items[0]->tiles;
        for (size_t k = 0; k < tiles->all.count; k++) {
            hl_tile *saved = hl_memdup(tiles->all.items[k], hl_tile_size(tiles));
            saved->owned = 0;
            hl_model_set_tile(model, saved, false, true);
            free(saved);
        }
    }
    hl_model_mark_saved(model, true);
    free(head.items);
}

static void a_checkpoint_goes_on_as_the_model_did(void **state) {
    (void)state;
    const hl_model_options options = {.detail = true, .checkpoints = true, .pool = hl_pool_new()};
    for (int before = 10; before < 5000; before *= 7) {
        rig straight, rewound, borrowing, still;
        rig *all[] = {&straight, &rewound, &borrowing, &still};
        for (int i = 0; i < 4; i++) {
            start(all[i], options);
            play(all[i], 1, before);
        }
        hl_model view;
        hl_model_init(&view, options);
        hl_bytes update = {0};
        hl_model_publish(&rewound.model, &update);
        hl_model_update(&view, update.items);
        free(update.items);
        hl_model_mark_saved(&rewound.model, false);

        play(&rewound, 2, 500);
        hl_func_peaks(func_at(&rewound, 0));
        hl_model_fini(&borrowing.model);
        hl_model_init(&borrowing.model, options);
        restore(&rewound.model, &view);
        restore(&borrowing.model, &view);
        rewound.stream.packets = straight.stream.packets;
        assert_same(&rewound.model, &straight.model);
        for (int i = 0; i < 3; i++)
            play(all[i], 3, 20);
        assert_same(&view, &still.model);
        hl_model_own(&rewound.model);
        hl_model_own(&borrowing.model);
        hl_model_fini(&view);
        assert_same(&rewound.model, &straight.model);
        assert_same(&borrowing.model, &straight.model);
        for (int i = 0; i < 4; i++)
            stop(all[i]);
    }
    hl_pool_free(options.pool);
}

static void an_area_reads_as_its_elements_do(void **state) {
    (void)state;
    enum { SIDE = 40 };
    rig it;
    start(&it, (hl_model_options){.detail = true});
    play(&it, 4, 600);
    const hl_func *f = func_at(&it, 0);
    double numbers[SIDE * SIDE];
    bool touched[SIDE * SIDE];
    const hl_slice transposed = {.x_axis = 1, .y_axis = 0, .channel_axis = -1};
    for (int32_t step = 1; step < 5; step++) {
        hl_func_read(f, &transposed, HL_FIELD_LOADED_AT, (hl_area){-21, -30, SIDE, SIDE, (uint32_t)step}, numbers,
                     touched);
        for (int32_t i = 0; i < SIDE * SIDE; i++) {
            hl_element element = element_at(f, i / SIDE * step - 30, i % SIDE * step - 21);
            assert_int_equal(touched[i], element.loads > 0);
            assert_int_equal((uint64_t)numbers[i], element.loaded_at);
        }
    }
    stop(&it);
}

static void bad_tags_are_passed_over(void **state) {
    (void)state;
    hl_declaration found;
    assert_true(hl_parse_declaration("func_type_and_dim: 2 1 1 1 2 32 1 2 -3 10 0 0", &found));
    assert_true(found.type_count == 2 && found.types[1].code == HL_FLOAT && found.dims == 2);
    assert_true(found.box.min[0] == -3 && found.box.max[0] == 7 && found.box.max[1] == found.box.min[1]);
    const char *const bad[] = {"htv_func_config: 1",
                               "func_type_and_dim:",
                               "func_type_and_dim: 1 1 8 1 2 0 4 0",
                               "func_type_and_dim: 1 9 8 1 0",
                               "func_type_and_dim: 1 1 8 1 17",
                               "func_type_and_dim: 1 1 8 1 1 0 99999999999999999999",
                               "func_type_and_dim: 1 1 8 1 1 0 4x"};
    for (size_t i = 0; i < HL_COUNT(bad); i++)
        assert_false(hl_parse_declaration(bad[i], &found));
}

static double luminance(hl_colour colour) {
    return 0.2126 * pow(colour >> 16 & 255, 2.2) + 0.7152 * pow(colour >> 8 & 255, 2.2) +
           0.0722 * pow(colour & 255, 2.2);
}

static void heat_reads_without_colour_and_scales_invert(void **state) {
    (void)state;
    for (int i = 1; i <= 32; i++) {
        assert_true(luminance(hl_colour_heat(i / 32.0)) > luminance(hl_colour_heat((i - 1) / 32.0)));
        hl_scale scale = {-5, 1000, i % 2};
        assert_true(fabs(hl_scale_fraction(scale, hl_scale_number(scale, i / 32.0)) - i / 32.0) < 1e-9);
    }
    assert_int_equal(hl_colour_heat(NAN), hl_colour_heat(0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_pass_sixteen_bits),
        cmocka_unit_test(packets_pass_thirty_two_bits),
        cmocka_unit_test(memory_follows_the_elements),
        cmocka_unit_test(the_budget_holds_for_dense_and_scattered_funcs),
        cmocka_unit_test(a_gap_makes_the_running_pipeline_partial),
        cmocka_unit_test(an_end_closes_what_was_left_open),
        cmocka_unit_test(a_func_met_in_mid_run_joins_its_pipeline),
        cmocka_unit_test(a_checkpoint_goes_on_as_the_model_did),
        cmocka_unit_test(an_area_reads_as_its_elements_do),
        cmocka_unit_test(bad_tags_are_passed_over),
        cmocka_unit_test(heat_reads_without_colour_and_scales_invert),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
