#include "monitor/pipeline/profile/profile.h"
#include "monitor/pipeline/profile/treemap.h"
#include "tests/unit/support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define assert_near(actual, expected) assert_true(fabs((actual) - (expected)) < 1e-6)

static hl_profile load(const char *path) {
    hl_profile profile;
    hl_error error;
    if (!hl_profile_load(&profile, path, &error))
        fail_msg("%s", error.message);
    return profile;
}

static void assert_refused(const char *text, const char *message) {
    hl_profile profile;
    hl_error error;
    assert_false(hl_profile_parse(&profile, text, strlen(text), &error));
    if (!strstr(error.message, message))
        fail_msg("\"%s\" lacks \"%s\"", error.message, message);
}

static void json_is_put_in_compute_at_order(void **state) {
    (void)state;
    hl_profile profile = load(FIXTURES "/profile/two_pipelines.json");
    assert_int_equal(profile.pipelines.count, 2);
    const hl_profile_pipeline *blur = hl_profile_find(&profile, "blur_y_3");
    static const char *const order[] = {"overhead", "thread idle", "weights", "blur_y", "blur_x", "blur_x"};
    assert_int_equal(blur->entries.count, HL_COUNT(order));
    for (size_t i = 0; i < HL_COUNT(order); i++) {
        assert_string_equal(blur->entries.items[i].name, order[i]);
        assert_int_equal(blur->entries.items[i].parent, i < 4 ? -1 : 3);
    }
    assert_near(blur->entries.items[3].nested_time, 9e6);
    assert_null(hl_profile_find(&profile, "sharpen"));
    hl_profile_fini(&profile);
}

static void times_are_by_timed_run_and_counts_by_run(void **state) {
    (void)state;
    hl_profile profile = load(FIXTURES "/profile/two_pipelines.json");
    hl_profile_cost cost;
    assert_true(hl_profile_func_cost(profile.pipelines.items, "blur_x$2", &cost));
    assert_near(cost.time, 5e6);
    assert_near(cost.allocations, 4);
    assert_near(cost.heap_peak, 1024);
    assert_false(hl_profile_func_cost(profile.pipelines.items, "overhead", &cost));
    hl_profile_fini(&profile);
}

static void report_is_found_among_other_output(void **state) {
    (void)state;
    hl_profile profile = load(FIXTURES "/profile/release14.txt");
    assert_int_equal(profile.pipelines.count, 1);
    const hl_profile_pipeline *sharpen = profile.pipelines.items;
    assert_int_equal(sharpen->runs, 4);
    assert_near(sharpen->cost.time, 20e6);
    assert_near(sharpen->cost.threads, 1.5);
    assert_int_equal(sharpen->entries.count, 5);
    assert_int_equal(sharpen->entries.items[0].kind, HL_PROFILE_MALLOC);
    hl_profile_cost edge = sharpen->entries.items[4].cost;
    assert_near(edge.time, 3e6);
    assert_near(edge.allocations, 10);
    assert_near(edge.allocated_bytes, 5000);
    assert_near(edge.stack_peak, 64);
    hl_profile_fini(&profile);
}

static void copies_are_not_the_funcs_own_time(void **state) {
    (void)state;
    hl_profile profile = load(FIXTURES "/profile/release21.txt");
    const hl_profile_pipeline *tone = profile.pipelines.items;
    assert_int_equal(tone->entries.items[0].kind, HL_PROFILE_IDLE);
    assert_int_equal(tone->entries.items[3].kind, HL_PROFILE_COPY_TO_HOST);
    hl_profile_cost cost;
    assert_true(hl_profile_func_cost(tone, "curve", &cost));
    assert_near(cost.time, 3.75e6);
    hl_profile_fini(&profile);
}

#define HEAP " heap allocations: 0  peak heap usage: 0 bytes\r\n"

static void reports_of_one_pipeline_are_averaged(void **state) {
    (void)state;
    const char *text =
        "f\r\n total time: 2 ms  samples: 2  runs: 1\r\n" HEAP "  f: 2.0ms (100%)\r\n"
        "f\r\n\xc2\xa0total time: 18 ms  samples: 18  runs: 3\r\n" HEAP "  g: 4.0ms (66%)\n  f: 2.0ms (33%)";
    hl_profile profile;
    hl_error error;
    assert_true(hl_profile_parse(&profile, text, strlen(text), &error));
    const hl_profile_pipeline *f = profile.pipelines.items;
    assert_int_equal(f->runs, 4);
    assert_near(f->cost.time, 5e6);
    assert_near(f->entries.items[0].cost.time, 2e6);
    assert_near(f->entries.items[1].cost.time, 3e6);
    hl_profile_fini(&profile);
}

#define QUERY "f\n total time: 0 ms  samples: 0  runs: 1\n" HEAP "  f: 0.0ms (0%) stack: 256\n"
#define RUN "f\n total time: 4 ms  samples: 4  runs: 1\n" HEAP "  f: 4.0ms (100%) stack: 256\n"

static void a_bounds_query_is_no_run_even_if_it_has_rows(void **state) {
    (void)state;
    const char *text = QUERY RUN QUERY RUN;
    hl_profile profile;
    hl_error error;
    assert_true(hl_profile_parse(&profile, text, strlen(text), &error));
    assert_int_equal(profile.pipelines.items->runs, 2);
    assert_near(profile.pipelines.items->cost.time, 4e6);
    hl_profile_fini(&profile);
}

#define PIPELINE "{\"pipelines\": [{\"name\": \"p\", \"time_ns\": 1, \"funcs\": [\n"

static double allocated_bytes(const char *row) {
    char *text = hl_format("f\n total time: 1 ms  samples: 1  runs: 1\n heap allocations: 1  peak heap usage: 1 bytes\n"
                           "  g: 1.000ms (99%%) %s\n",
                           row);
    hl_profile profile;
    hl_error error;
    assert_true(hl_profile_parse(&profile, text, strlen(text), &error));
    double bytes = profile.pipelines.items[0].cost.allocated_bytes;
    hl_profile_fini(&profile);
    free(text);
    return bytes;
}

static void a_mean_allocation_that_wrapped_is_read_whole(void **state) {
    (void)state;
    assert_near(allocated_bytes("peak: 3221225472 num: 2 avg: -1073741824"), 6 * 0x1p30);
    assert_near(allocated_bytes("peak: 5368709120 num: 1 avg: 1073741824"), 5 * 0x1p30);
    assert_near(allocated_bytes("peak: 7516192768 num: 1 avg: -1073741824"), 7 * 0x1p30);
    assert_near(allocated_bytes("peak: 8589934592 num: 8 avg: 1073741824"), 8 * 0x1p30);
}

static void rows_share_the_time_of_runs_that_no_sample_fell_in(void **state) {
    (void)state;
    const char *text = "f\n total time: 8 ms  samples: 4  runs: 80  time per run: 0.1 ms\n"
                       " heap allocations: 0  peak heap usage: 0 bytes\n"
                       "    g:   0.010ms (10.0%)\n    f:   0.030ms (30.0%)\n";
    hl_profile profile;
    hl_error error;
    assert_true(hl_profile_parse(&profile, text, strlen(text), &error));
    assert_near(profile.pipelines.items[0].entries.items[0].cost.time, 25e3);
    assert_near(profile.pipelines.items[0].entries.items[1].cost.time, 75e3);
    hl_profile_fini(&profile);
}

static void faults_have_their_position(void **state) {
    (void)state;
    assert_refused("", "the profile is empty");
    assert_refused("hello", "no \"total time:\" line");
    assert_refused("{\"pipelines\":\n  [?]}", "line 2, column 4: this is not valid JSON");
    assert_refused("{\"pipelines\": []} x", "line 1, column 19");
    assert_refused("{\"pipelines\": [{\"na", "may be cut short");
    assert_refused("{\"funcs\": 1}", "line 1, column 1: \"pipelines\" is missing");
    assert_refused(PIPELINE "{\"name\": \"a\\\"\", \"time_ns\": -1}]}]}", "line 2, column 28: \"time_ns\" must be");
    assert_refused(PIPELINE "{\"parent\": 1, \"name\": \"a\", \"time_ns\": 1}]}]}", "line 2, column 12: \"parent\"");
    assert_refused(PIPELINE "{\"parent\": 0, \"name\": \"a\", \"time_ns\": 1}]}]}", "leads back to the same Func");
    assert_refused("f\n total time: x ms  samples: 2  runs: 1\n", "line 2, column 14: expected a number");
    assert_refused("f\n total time: 2 ms  samples: 2  runs: 1\n", "cut short");
    assert_refused("f\n total time: 2 ms  samples: 2  runs: 1\n" HEAP "  f: 2.0ms (100%) peak:", "line 4, column 24");
}

static void treemap_pieces_fill_the_box_by_weight(void **state) {
    (void)state;
    hl_piece pieces[30];
    uint64_t seed = 1;
    double total = 0;
    for (size_t i = 0; i < HL_COUNT(pieces); i++) {
        pieces[i] = (hl_piece){.weight = (double)(1 + test_random(&seed) % 1000), .item = i};
        total += pieces[i].weight;
    }
    hl_treemap(pieces, HL_COUNT(pieces), 300, 200);
    for (const hl_piece *a = pieces; a < pieces + HL_COUNT(pieces); a++) {
        assert_near(a->width * a->height, a->weight / total * 300 * 200);
        assert_true(a->x + a->width < 300.001 && a->y + a->height < 200.001);
        for (const hl_piece *b = pieces; b < a; b++)
            assert_true(a->x > b->x + b->width - 0.001 || a->y > b->y + b->height - 0.001);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_is_put_in_compute_at_order),
        cmocka_unit_test(times_are_by_timed_run_and_counts_by_run),
        cmocka_unit_test(report_is_found_among_other_output),
        cmocka_unit_test(copies_are_not_the_funcs_own_time),
        cmocka_unit_test(reports_of_one_pipeline_are_averaged),
        cmocka_unit_test(a_bounds_query_is_no_run_even_if_it_has_rows),
        cmocka_unit_test(a_mean_allocation_that_wrapped_is_read_whole),
        cmocka_unit_test(rows_share_the_time_of_runs_that_no_sample_fell_in),
        cmocka_unit_test(faults_have_their_position),
        cmocka_unit_test(treemap_pieces_fill_the_box_by_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
