/* However accesses reach the model, it comes out the same: a group of spans does what its accesses would do one by one,
 * and a vector what its lanes would. */
#include "monitor/analysis/model/read.h"
#include "monitor/analysis/report/analysis.h"
#include "tests/unit/support/test.h"

#include <math.h>
#include <stdlib.h>

enum { WIDTH = 200, HEIGHT = 3, LEFT = -70, MOST_LANES = 72, MOST_SPANS = 6, MOST_ROUNDS = 40, FUNCS = 3 };

/* Takes a stream in both of the model's forms. */
typedef struct rig {
    hl_stream stream;
    hl_model model;
    hl_analysis analysis;
    const hl_scope *scope;
} rig;

static const char *const names[FUNCS] = {"f", "g", "h"};
static const hl_type types[FUNCS] = {{HL_UINT, 16}, {HL_FLOAT, 32}, {HL_INT, 8}};

static rig *start(void) {
    rig *it = hl_alloc(1, sizeof *it);
    hl_stream_init(&it->stream);
    hl_model_init(&it->model, (hl_model_options){.detail = true});
    hl_analysis_init(&it->analysis, (hl_analysis_options){0});
    hl_error error;
    for (uint32_t i = 0, name; i < FUNCS; i++)
        assert_true(hl_stream_add_name(&it->stream, names[i], 1, &name, &error));
    return it;
}

static void stop(rig *it) {
    hl_analysis_fini(&it->analysis);
    hl_model_fini(&it->model);
    hl_stream_fini(&it->stream);
    free(it);
}

static void put(rig *it, hl_event event) {
    hl_error error;
    event.scope = it->scope;
    assert_true(hl_stream_apply(&it->stream, &event, &error));
    assert_true(hl_model_apply(&it->model, &it->stream, &event, &error));
    assert_true(hl_analysis_apply(&it->analysis, &it->stream, &event, &error));
    it->scope = hl_is_end(event.kind) ? event.scope->outer : event.scope;
}

static int32_t pick(uint64_t *seed, int32_t below) {
    return (int32_t)(test_random(seed) % (uint32_t)below);
}

typedef struct made_span {
    int32_t coords[2 * MOST_LANES * MOST_ROUNDS], strides[2], steps[2];
    uint8_t values[4 * MOST_LANES * MOST_ROUNDS];
} made_span;

static void make_values(hl_type type, size_t count, uint8_t *values, uint64_t *seed) {
    bool has_bad = pick(seed, 40) == 0;
    for (size_t i = 0; i < count; i++) {
        int32_t whole = pick(seed, 500) ? pick(seed, 2) : pick(seed, 200) - 100;
        float real = has_bad && !pick(seed, 50) ? (pick(seed, 9) ? INFINITY : NAN) : (float)whole;
        memcpy(values + i * hl_type_bytes(type), type.code == HL_FLOAT ? (void *)&real : &whole, hl_type_bytes(type));
    }
}

/* As in a real loop, the spans of one group tend to lie close together and to have the same step. */
typedef struct habits {
    int32_t x, lanes, step;
} habits;

static hl_span make_span(made_span *room, habits usual, uint32_t rounds, uint64_t *seed) {
    static const uint16_t widths[] = {1, 3, 8, 16, 20, MOST_LANES};
    int32_t func = pick(seed, FUNCS), lanes = pick(seed, 6) ? usual.lanes : widths[pick(seed, HL_COUNT(widths))];
    int32_t x = usual.x + pick(seed, 3), y = pick(seed, HEIGHT), slope = pick(seed, 20) == 0;
    int32_t shape = pick(seed, 2) ? 0 : pick(seed, 8), strides[] = {1, 2, -1, 0};
    bool strided = shape < 4 && lanes > 1, gathers = pick(seed, 15) == 0;
    size_t listed = strided ? 1 : (size_t)lanes;
    for (uint32_t round = 0; round < (gathers ? rounds : 1); round++, x = pick(seed, WIDTH) + LEFT) {
        for (int32_t lane = 0; lane < (int32_t)listed; lane++) {
            int32_t xs[] = {x + (lane + 1) / 2, HL_MIN(x + 2 * lane, x + 9), x + lane * lane / 40,
                            pick(seed, WIDTH) + LEFT};
            room->coords[2 * listed * round + (size_t)lane] = shape < 4 ? x : xs[shape - 4];
            room->coords[2 * listed * round + listed + (size_t)lane] = y + slope * lane;
        }
    }
    room->strides[0] = strides[shape % 4];
    room->strides[1] = slope;
    room->steps[0] = pick(seed, 6) ? usual.step : pick(seed, 40) - 10;
    room->steps[1] = pick(seed, 20) == 0;
    make_values(types[func], (size_t)lanes * rounds, room->values, seed);
    return (hl_span){{.kind = pick(seed, 3) ? HL_LOAD : HL_STORE,
                      .type = types[func],
                      .lanes = (uint16_t)lanes,
                      .dims = 2,
                      .name = (uint32_t)func + 1,
                      .coords = room->coords,
                      .strides = strided ? room->strides : NULL,
                      .value = room->values},
                     gathers ? NULL : room->steps};
}

static void put_lanes(rig *it, const hl_event *vector) {
    for (unsigned lane = 0; lane < vector->lanes; lane++) {
        hl_event scalar = *vector;
        int32_t at[] = {hl_event_coord(vector, 0, lane), hl_event_coord(vector, 1, lane)};
        scalar.lanes = 1;
        scalar.coords = at;
        scalar.strides = NULL;
        scalar.value = (const uint8_t *)vector->value + lane * hl_type_bytes(vector->type);
        put(it, scalar);
    }
}

enum { GROUPED, ACCESSES, LANES, WAYS };

static void put_group_every_way(rig *const *rigs, uint64_t *seed) {
    static made_span room[MOST_SPANS];
    static const int32_t widths[] = {1, 1, 4, 16, 16, 12};
    habits usual = {pick(seed, WIDTH) + LEFT, widths[pick(seed, HL_COUNT(widths))], 0};
    const int32_t steps[] = {usual.lanes, usual.lanes, usual.lanes, 2 * usual.lanes, usual.lanes / 2, -usual.lanes, 0};
    usual.step = steps[pick(seed, HL_COUNT(steps))];
    hl_span spans[MOST_SPANS];
    hl_span_group group = {spans, 1 + (uint32_t)pick(seed, MOST_SPANS), 2 + (uint32_t)pick(seed, MOST_ROUNDS - 1)};
    uint32_t thread = (uint32_t)pick(seed, 3);
    for (uint32_t s = 0; s < group.span_count; s++) {
        spans[s] = make_span(&room[s], usual, group.rounds, seed);
        spans[s].first.scope = rigs[GROUPED]->scope;
        spans[s].first.thread = thread;
    }
    put(rigs[GROUPED], hl_span_group_event(&group));
    hl_group_cursor cursor = {0};
    hl_group_cursor_start(&cursor, &group);
    for (const hl_event *access; (access = hl_group_cursor_next(&cursor, 1));) {
        put(rigs[ACCESSES], *access);
        put_lanes(rigs[LANES], access);
    }
    hl_group_cursor_fini(&cursor);
}

static void mark_every_way(rig *const *rigs, hl_kind kind, uint32_t name) {
    for (size_t way = 0; way < WAYS; way++)
        put(rigs[way], (hl_event){.kind = (uint8_t)kind, .name = name});
}

/* `timed`: both had the same packets. */
static void assert_same_elements(const hl_func *a, const hl_func *b, bool timed) {
    const hl_tiles *tiles = &a->parts.items[0]->tiles;
    assert_int_equal(tiles->all.count, b->parts.items[0]->tiles.all.count);
    for (size_t i = 0; i < tiles->all.count; i++) {
        for (uint32_t cell = 0; cell < tiles->all.items[i]->cells; cell++) {
            int32_t at[HL_MAX_DIMS];
            hl_element one, other;
            hl_tile_coords(tiles, tiles->all.items[i], cell, at);
            assert_int_equal(hl_func_element(a, 0, at, &one), hl_func_element(b, 0, at, &other));
            assert_true(one.value.bits == other.value.bits && one.stores == other.stores && one.loads == other.loads);
            assert_true(one.redundant_stores == other.redundant_stores && one.store_thread == other.store_thread &&
                        one.load_thread == other.load_thread);
            assert_true(!timed || (one.reuse_distance == other.reuse_distance && one.stored_at == other.stored_at &&
                                   one.loaded_at == other.loaded_at));
        }
    }
}

#define ASSERT_SAME(member) assert_memory_equal(&a->member, &b->member, sizeof a->member)

static void assert_same_model(const hl_model *one, const hl_model *other, bool timed) {
    assert_int_equal(one->funcs.count, other->funcs.count);
    for (size_t i = 0; i < one->funcs.count; i++) {
        const hl_func *a = one->funcs.items[i], *b = other->funcs.items[i];
        if (timed)
            ASSERT_SAME(figures);
        ASSERT_SAME(figures.touched);
        ASSERT_SAME(figures.elements_loaded);
        ASSERT_SAME(figures.elements_never_loaded);
        ASSERT_SAME(figures.nan_stores);
        ASSERT_SAME(parts.count);
        if (a->parts.count) {
            ASSERT_SAME(parts.items[0]->low);
            ASSERT_SAME(parts.items[0]->high);
            assert_same_elements(a, b, timed);
        }
    }
    assert_int_equal(one->edges.count, other->edges.count);
    for (size_t i = 0; timed && i < one->edges.count; i++)
        assert_int_equal(one->edges.items[i].packet, other->edges.items[i].packet);
}

static void assert_same_tallies(const hl_analysis *one, const hl_analysis *other, bool timed) {
    for (size_t i = 0; i < one->tallies.count; i++) {
        const hl_tally *a = one->tallies.items[i], *b = other->tallies.items[i];
        ASSERT_SAME(stored);
        ASSERT_SAME(stored_and_loaded);
        ASSERT_SAME(redundant_stores);
        ASSERT_SAME(in_runs.produced);
        ASSERT_SAME(in_runs.locality);
        ASSERT_SAME(loads_made);
        ASSERT_SAME(bad_coords);
        if (timed) {
            ASSERT_SAME(in_runs.peak_bytes_in_use);
            ASSERT_SAME(events);
            ASSERT_SAME(scalar_loads);
            ASSERT_SAME(first_store);
            ASSERT_SAME(first_bad_store);
            ASSERT_SAME(bad_is_constant);
        }
    }
}

/* Returns the share of the elements that were followed. */
static double check_stream(uint64_t seed, size_t groups) {
    rig *rigs[WAYS] = {start(), start(), start()};
    for (int run = 0; run < 2; run++) {
        mark_every_way(rigs, HL_BEGIN_PIPELINE, 1);
        for (size_t i = 0; i < groups / 4; i++) {
            uint32_t produced = 1 + (uint32_t)pick(&seed, FUNCS);
            mark_every_way(rigs, HL_PRODUCE, produced);
            put_group_every_way(rigs, &seed);
            put_group_every_way(rigs, &seed);
            mark_every_way(rigs, HL_END_PRODUCE, produced);
        }
        mark_every_way(rigs, HL_END_PIPELINE, 1);
    }
    for (size_t way = 0; way < WAYS; way++)
        hl_analysis_end(&rigs[way]->analysis, &rigs[way]->stream);
    for (size_t way = ACCESSES; way < WAYS; way++) {
        assert_same_model(&rigs[GROUPED]->model, &rigs[way]->model, way == ACCESSES);
        assert_same_tallies(&rigs[GROUPED]->analysis, &rigs[way]->analysis, way == ACCESSES);
    }
    double rate = hl_model_sample_rate(&rigs[GROUPED]->analysis.model);
    for (size_t way = 0; way < WAYS; way++)
        stop(rigs[way]);
    return rate;
}

/* With few groups, tiles are sparse and each group meets elements in every state. */
static void short_streams_are_the_same_every_way(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 150; seed++)
        assert_true(check_stream(seed, (size_t)4 << seed % 3) == 1);
}

static void a_long_stream_has_the_same_sample_every_way(void **state) {
    (void)state;
    assert_true(check_stream(1, 2400) < 0.5);
}

/* The row fills the widest piece of a tile that is taken at once, several times over. */
static void a_long_row_counts_each_time_it_is_produced(void **state) {
    (void)state;
    enum { LENGTH = 1024, TIMES = 3 };
    static const uint16_t values[LENGTH];
    const int32_t x = 0, step = 1;
    const hl_span span = {
        {.kind = HL_STORE, .type = types[0], .lanes = 1, .dims = 1, .name = 1, .coords = &x, .value = values}, &step};
    rig *it = start();
    put(it, (hl_event){.kind = HL_BEGIN_PIPELINE, .name = 2});
    for (int i = 0; i < TIMES; i++) {
        put(it, (hl_event){.kind = HL_PRODUCE, .name = 1});
        hl_span placed = span;
        placed.first.scope = it->scope;
        put(it, hl_span_group_event(&(hl_span_group){&placed, 1, LENGTH}));
        put(it, (hl_event){.kind = HL_END_PRODUCE, .name = 1});
    }
    put(it, (hl_event){.kind = HL_END_PIPELINE, .name = 2});
    hl_analysis_end(&it->analysis, &it->stream);
    assert_int_equal(it->analysis.tallies.items[0]->in_runs.produced, TIMES * LENGTH);
    stop(it);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_streams_are_the_same_every_way),
        cmocka_unit_test(a_long_stream_has_the_same_sample_every_way),
        cmocka_unit_test(a_long_row_counts_each_time_it_is_produced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
