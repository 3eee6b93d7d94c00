/* The rules about one stage's loops, on statements of tests/e2e/programs/loops/loops.py and a machine that is given. */
#include "monitor/analysis/advice/rates.h"
#include "monitor/analysis/advice/rules.h"
#include "tests/unit/support/test.h"

#include <math.h>
#include <stdlib.h>
#include <zlib.h>

enum { ROOM = 4 << 20, NO_FUNCS = 1, NO_ARGUMENTS = 2 };

static char *fixture;
static hl_code_map *map;
static hl_timed_pipeline pipeline;
static hl_timed_code code;
static hl_evidence_cache cache;
static hl_evidence evidence;
static hl_advice advice;
static hl_timed_pipeline *pipelines[] = {&pipeline};
static const hl_times times = {.pipelines = {pipelines, 1, 1}};

static int read_fixture(void **state) {
    (void)state;
    gzFile file = gzopen(FIXTURES "/loops/halide21.gz", "r");
    fixture = hl_alloc(ROOM, 1);
    int size = gzread(file, fixture + 1, ROOM - 2);
    fixture[0] = '\f';
    gzclose(file);
    return size <= 0;
}

static void forget_findings(void) {
    hl_advice_fini(&advice);
    hl_evidence_fini(&evidence);
    evidence = (hl_evidence){0};
}

static void close_pipeline(void) {
    forget_findings();
    hl_evidence_cache_fini(&cache);
    hl_call_arguments_fini(&pipeline.arguments);
    free(pipeline.funcs.items);
    free(code.places);
    free(code.tasks);
    free(code.funcs);
    if (map)
        hl_code_map_free(map);
}

static int clean_up(void **state) {
    (void)state;
    close_pipeline();
    free(fixture);
    return 0;
}

static char *next_text(const char **at) {
    size_t length = strcspn(*at + 1, "\f");
    char *text = hl_format("%.*s", (int)length, *at + 1);
    *at += length + 1;
    return text;
}

static void read_arguments(char *text) {
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
        hl_call_argument argument = {.name = hl_strdup(strsep(&line, " "))};
        hl_argument_probe *given = &argument.given;
        given->role = (int32_t)strtol(line, &line, 10);
        given->type_code = (int32_t)strtol(line, &line, 10);
        given->type_bits = (int32_t)strtol(line, &line, 10);
        given->value = strtod(line, &line);
        for (; *line; given->dim_count++) {
            given->dims[given->dim_count].min = (int32_t)strtol(line, &line, 10);
            given->dims[given->dim_count].extent = (int32_t)strtol(line, &line, 10);
            given->dims[given->dim_count].stride = (int32_t)strtol(line, &line, 10);
        }
        HL_PUSH(pipeline.arguments, argument);
    }
}

/* It has no samples and no time, so its shares come from its statement. */
static void open_pipeline(const char *name, unsigned lacks) {
    close_pipeline();
    char *heading = hl_format("\f%s\f", name);
    const char *at = strstr(fixture, heading);
    assert_non_null(at);
    hl_code *sections = hl_alloc(1, sizeof *sections);
    sections->sections[HL_CODE_PIPELINE] = next_text(&at);
    pipeline = (hl_timed_pipeline){.name = sections->sections[HL_CODE_PIPELINE], .runs = 1, .codes = {&code, 1, 1}};
    char *arguments = next_text(&at);
    if (!(lacks & NO_ARGUMENTS))
        read_arguments(arguments);
    sections->sections[HL_CODE_STMT] = next_text(&at);
    sections->sections[HL_CODE_FUNCS] = lacks & NO_FUNCS ? NULL : next_text(&at);
    map = hl_code_map_new(sections);
    code = (hl_timed_code){.map = map,
                           .places = hl_alloc(map->places.count, sizeof *code.places),
                           .tasks = hl_alloc(map->places.count, sizeof *code.tasks),
                           .funcs = hl_alloc(map->funcs.count, sizeof *code.funcs)};
    HL_PUSH(pipeline.funcs, (hl_timed_func){0});
    cache.limits = (hl_machine_limits){{{48 << 10, 1 << 20, 32 << 20}, false},
                                       200e9,
                                       {400e9, 200e9, 200e9, 100e9, 80e9, 40e9, 20e9, 20e9},
                                       {0.001, 0.001},
                                       2};
    free(arguments);
    free(heading);
}

/* The first finding, or NULL. */
static const hl_advice_finding *advise(void) {
    forget_findings();
    hl_evidence_init(&evidence, &cache, &times, &pipeline);
    hl_advise_loops(&advice, &evidence);
    for (size_t i = 0; i < advice.count; i++)
        advice.items[i].score = advice.items[i].saving;
    hl_advice_shorten(&advice);
    return advice.count ? advice.items : NULL;
}

static void assert_has(const char *name, const char *text, const char *part) {
    if (part ? !text || !strstr(text, part) : text != NULL)
        fail_msg("%s: \"%s\" should have \"%s\"", name, text ? text : "(null)", part ? part : "(null)");
}

static const struct {
    const char *name, *kind, *message, *fix;
} faults[] = {
    {"columns_first", "storage_order", "in jumps of 4.00 KiB", ".serial(x).reorder(x, y).parallel(y).vectorize(x, 16)"},
    {"vectors_down_columns", "storage_order", "over y whose lanes are 4.00 KiB",
     ".serial(yi).reorder(x, yi).vectorize(x, 16)"},
    {"strips_of_columns", "storage_order", "over y, runs across", ".serial(xo).reorder(xo, y).parallel(y)"},
    {"transposed", "storage_order", "as in a transpose", "compute_at(transposed, x).vectorize(_0, 16)"},
    {"column_sums", "storage_order", "over r.x", ".update(0).reorder(x, r.x).vectorize(x, 16)"},
    {"wrong_axis", "storage_order", "computed 8 times", "rows.compute_at(wrong_axis, yo)"},
    {"planes_of_pixels", "storage_order", "stored lane by lane", ".bound(c, 0, 3).reorder(c, x, y).unroll(c)"},
    {"three_planes", "storage_order", "is not unrolled", ".bound(c, 0, 3).reorder(c, x, y).unroll(c)"},
    {"stored_sideways", "storage_order", "All that use half run along x", "half.reorder_storage(x, y)"},
    {"untold_interleaving", "storage_order", "set_stride(3)", NULL},
    {"vectors_across_sums", "storage_order", "runs along r.x", ".vectorize(r.x, 16)"},
    {"untold_stride", "gather", "In this run it was 1", NULL},
    {"mirrored_by_hand", "gather", "through abs in edge", "edge.compute_at(mirrored_by_hand, yo).vectorize(x, 16)"},
    {"table_lookup", "gather", "of table one by one, because its index is loaded from src", NULL},
    {"forgotten_update", "scalar", "pure definition is vectorized", ".update(0).reorder(x, r.x).vectorize(x, 16)"},
    {"inline_sum", "scalar", "at each point of inline_sum", "inline_sum.vectorize(x, 16)"},
    {"inline_row_sums", "scalar", "reduces over r.x", "sum_intm.compute_at(inline_row_sums, y)"},
    {"dot_product", "scalar", "floats then round differently", ".split(r.x, r.x, rxi, 64).rfactor(rxi, lane)"},
    {"row_sums", "scalar", "reduces over r.x", "row_sums_intm.compute_at(row_sums, y)"},
    {"narrow", "narrow_vectors", "4 lanes of 8 bits", ".vectorize(x, 16, TailStrategy::GuardWithIf)"},
    {"vectors_of_channels", "narrow_vectors", "no more along c", ".unroll(c).split(x, x, xi, 64).reorder(xi, c)"},
    {"totals_in_memory", "register_reuse", "each of the reduction's 384 steps",
     "product.compute_at(totals_in_memory, x)"},
    {"one_total", "register_reuse", "1 accumulator for", ".reorder(xi, x, y, k.x).unroll(x).unroll(y)"},
    {"too_many_totals", "register_reuse", "64 vectors of accumulators",
     ".split(y, y, yi, 4).serial(y).reorder(k.x, y)"},
    {"select_on_channel", "unroll", "3 trips, and is neither bounded nor", ".bound(c, 0, 3).unroll(c)"},
};

static void the_first_finding_names_each_fault(void **state) {
    (void)state;
    for (size_t i = 0; i < HL_COUNT(faults); i++) {
        open_pipeline(faults[i].name, 0);
        const hl_advice_finding *first = advise();
        assert_has(faults[i].name, first ? first->kind : NULL, faults[i].kind);
        assert_has(faults[i].name, advice.items[0].message, faults[i].message);
        assert_has(faults[i].name, advice.items[0].fix_text, faults[i].fix);
        assert_true(advice.items[0].time_share > 0.8 && advice.items[0].time_share <= 1 &&
                    advice.items[0].stmt_line > 0);
    }
}

static void the_statement_alone_tells_most(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"columns_first", "storage_order"}, {"transposed", "storage_order"},        {"mirrored_by_hand", "gather"},
        {"forgotten_update", "scalar"},     {"totals_in_memory", "register_reuse"}, {"narrow", "narrow_vectors"},
    };
    for (size_t i = 0; i < HL_COUNT(cases); i++) {
        for (unsigned lacks = NO_FUNCS; lacks <= (NO_FUNCS | NO_ARGUMENTS); lacks++) {
            open_pipeline(cases[i][0], lacks);
            assert_has(cases[i][0], advise() ? advice.items[0].kind : NULL, cases[i][1]);
        }
    }
}

static void good_schedules_draw_nothing(void **state) {
    (void)state;
    static const char *const names[] = {"good_multiply", "good_stencil", "good_transpose", "good_histogram", "fading"};
    for (size_t i = 0; i < HL_COUNT(names); i++) {
        open_pipeline(names[i], 0);
        assert_has(names[i], advise() ? advice.items[0].message : NULL, NULL);
    }
}

static void short_rows_make_long_tasks(void **state) {
    (void)state;
    open_pipeline("short_rows", 0);
    pipeline.cold = pipeline.busy = 1000 * 1000;
    advise();
    hl_advise_serial(&advice, &evidence);
    assert_int_equal(advice.count, 1);
    assert_string_equal(advice.items[0].fix_text, "short_rows.parallel(y, 1024)");
}

/* It reads and writes 16 MiB, and has two operations on each of 4 Mi floats. */
static void rates_are_set_against_the_machine(void **state) {
    (void)state;
    open_pipeline("strips_of_columns", 0);
    pipeline.busy = 8 * 1000 * 1000;
    assert_non_null(advise());
    hl_rates rates = hl_stage_rates(&evidence, evidence.stages.items);
    assert_int_equal(llround(rates.actual[HL_RATE_OPERATIONS] * 8e-3), 8 << 20);
    assert_int_equal(llround(rates.actual[HL_RATE_STREAMED] * 8e-3), 32 << 20);
    assert_true(rates.nearest == HL_RATE_STREAMED && rates.limit[HL_RATE_STREAMED] == 40e9);
    /* On a machine where that order is as fast as memory, there is nothing to gain. */
    pipeline.busy = 1000 * 1000;
    assert_null(advise());
    assert_true(hl_stage_rates(&evidence, evidence.stages.items).utilization > 0.8);
    pipeline.arguments.items[pipeline.arguments.count - 1].varies = true;
    advise();
    assert_false(hl_stage_rates(&evidence, evidence.stages.items).is_known);
}

static void denormals_need_the_flag_the_time_and_a_slow_machine(void **state) {
    (void)state;
    for (int missing = 0; missing <= 3; missing++) {
        open_pipeline("fading", 0);
        pipeline.denormal_runs = missing != 1;
        pipeline.busy = missing == 2 ? 20 * 1000 : 2000 * 1000;
        cache.limits.denormal_delays[true] = missing == 3 ? 0.3 : 40;
        assert_has("fading", advise() ? advice.items[0].kind : NULL, missing ? NULL : "denormal");
    }
}

static void limits_are_measured_once_or_read(void **state) {
    (void)state;
    hl_machine_limits limits = {0};
    double figures[] = {hl_limit_operations(&limits), hl_limit_bandwidth(&limits, 100e3),
                        hl_limit_denormal_delay(&limits, true), hl_limit_denormal_delay(&limits, false)};
    for (size_t i = 0; i < HL_COUNT(figures); i++)
        assert_true(figures[i] > 0 && isfinite(figures[i]));
    assert_true(hl_limit_operations(&limits) == figures[0] && hl_limit_bandwidth(&limits, 64e3) == figures[1]);
    assert_true(limits.bandwidths[0] == 0);

    hl_limits_read(&limits, "1e9 0.5 2 100 200 300 8 7 6 5 4 3 2");
    hl_limits_read(&limits, "1e9 0.5 2 100 200 nan 8 7 6 5 4 3 2 1");
    assert_true(limits.operations == figures[0]);
    hl_limits_read(&limits, "1e9 0.5 2 100 200 300000000 8 7 6 5 4 3 2 1");
    assert_true(limits.operations == 1e9 && limits.processors == 0);
    hl_limits_read(&limits, "1e9 0.5 2 100 200 300000000 8 7 6 5 4 3 2 1 96");
    char *text = hl_limits_text(&limits);
    assert_string_equal(text, "1e+09 0.5 2 100 200 300000000 8 7 6 5 4 3 2 1 96");
    free(text);
}

static void add_finding(const char *kind, const char *func, double score, const char *hides) {
    hl_advice_finding *finding = hl_advice_add(&advice, &(hl_evidence){.name = "p"}, kind, -1);
    hl_finding_set_func(finding, func, 0);
    finding->score = score;
    finding->hides = hides;
}

static void a_cause_takes_the_rank_of_its_symptom(void **state) {
    (void)state;
    forget_findings();
    add_finding("recompute", "f", 0.9, NULL);
    add_finding("recompute", "g", 0.5, NULL);
    add_finding("storage_order", "f", 0.2, "recompute");
    add_finding("storage_order", "g", 0.049, "recompute");
    for (int i = 0; i < 5; i++)
        add_finding("scalar", "h", 0.1, NULL);
    hl_advice_shorten(&advice);
    assert_int_equal(advice.count, 5);
    assert_string_equal(advice.items[0].kind, "storage_order");
    assert_string_equal(advice.items[1].func, "g");
    assert_string_equal(advice.items[1].kind, "recompute");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_finding_names_each_fault),
        cmocka_unit_test(the_statement_alone_tells_most),
        cmocka_unit_test(good_schedules_draw_nothing),
        cmocka_unit_test(short_rows_make_long_tasks),
        cmocka_unit_test(rates_are_set_against_the_machine),
        cmocka_unit_test(denormals_need_the_flag_the_time_and_a_slow_machine),
        cmocka_unit_test(limits_are_measured_once_or_read),
        cmocka_unit_test(a_cause_takes_the_rank_of_its_symptom),
    };
    return cmocka_run_group_tests(tests, read_fixture, clean_up);
}
