/* What a plan makes of each kind of pipeline, and that all of its alternatives are valid. */
#include "monitor/pipeline/schedule/print.h"
#include "tests/unit/support/described.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>
#include <string.h>

typedef struct example {
    const char *name, *shapes;
    const char *has[4], *lacks; /* Parts of the usual plan's text. */
} example;

static const example examples[] = {
    {"blur",
     "src 2050 2050; blur_y 2048 2048",
     {"blur_y.vectorize(x, 16).split(y, yo, y, 32).parallel(yo)",
      "blur_x.store_at(blur_y, yo).compute_at(blur_y, y).vectorize(x, 16)"},
     "reorder"},
    /* A split that might not fit is guarded or left out, and so little work gets no threads. */
    {"blur", "src 14 7; blur_y 12 5", {"blur_y.vectorize(x, 8)"}, "parallel"},
    {"harris", "src 1028 1028 3; corner 1024 1024", {"gray.store_at(corner, yo)", "dx.store_at(corner, yo)"}, "sxx."},
    /* The program's own loops stay, and the producers go into them. */
    {"harris_scheduled",
     "src 1028 1028 3; corner 1024 1024",
     {"gray.store_at(corner, y).compute_at(corner, "},
     "corner."},
    {"blend",
     "front 1024 1024 4; back 1024 1024 3; out 1024 1024 3",
     {"graded.compute_inline()", "near.compute_inline()", "out.vectorize(x, 32)", ".reorder(x, c, y, yo)"},
     "compute_at"},
    {"colour",
     "src 1024 1024 3*; out 1024 1024 3*",
     {"out.bound(c, 0, 3)", ".reorder(c, x, y, yo)", ".unroll(c)"},
     "compute_root"},
    {"pyramid",
     "src 2560 1536; up0 2560 1536",
     {"wide0.store_at(up0, yo).compute_at(up0, y).align_bounds(x, 2)"},
     "down0.store_at"},
    {"transpose",
     "src 1024 1024; out 1024 1024",
     {".unroll(yi)", "block.in(out)", ".reorder_storage(y, x).compute_at(out, x).vectorize(x).unroll(y)"},
     "compute_root"},
    {"smooth", "src 2048 1024; out 2048 1024", {".parallel(xo)", "scan.compute_at(out, xo)"}, "split(y"},
    {"matmul",
     "a 768 768; b 768 768; out 768 768",
     {"out.vectorize(x, 16).split(y, y, yi, 4)", "product.compute_at(out, y).vectorize(x).unroll(y)"},
     "rfactor"},
    {"conv",
     "src 64 82 66; weights 64 64 3 3; bias 64; relu 64 80 64",
     {"relu.vectorize(c, 16).split(x, x, xi, 4)", ".parallel(yo)", "conv.compute_at(relu, c).vectorize(c).unroll(x)"},
     ".in("},
    {"matmul_output",
     "a 512 512; b 512 512; out 512 512",
     {".rfactor(", "out_intm.compute_at(out, kxo)"},
     "compute_root"},
    {"matmul_transposed",
     "a 512 512; b 512 512; out 512 512",
     {"b.in(sum)", ".reorder_storage(_1, _0).compute_at(out, x)"},
     "rfactor"},
    {"histogram", "src 6144 4096; curve 256", {".rfactor(ryo, task)", ".parallel(task)"}, "lane"},
    {"distance", "a 2560 1536; b 2560 1536; mean 1", {".parallel(task)", "update(0).vectorize(lane)"}, "error."},
    {"row_sums", "a 512 512; out 512", {".rfactor(kxi, lane)", "out_intm.compute_at(out, y)"}, "task"},
    {"tiny", "a 512 512; out 3", {0}, "."},
};

static void open_example(described *pipeline, const example *which) {
    char *path = hl_format(FIXTURES "/plans/%s.funcs", which->name);
    described_init(pipeline, path, which->shapes);
    free(path);
}

static char *text_of_plan(const described *pipeline, const hl_settings *wanted, hl_plan *plan) {
    hl_plan_init(plan, &pipeline->subject, wanted);
    hl_fix fix;
    bool is_valid = hl_steps_join(&plan->steps, plan->steps.count, pipeline->schedule, &fix);
    char *text = hl_fix_text(pipeline->schedule, &fix);
    if (!is_valid)
        fail_msg("Halide would refuse %s", text);
    hl_fix_fini(&fix);
    return text;
}

static void each_kind_of_pipeline_gets_its_usual_schedule(void **state) {
    (void)state;
    int faults = 0;
    for (const example *which = examples; which < examples + HL_COUNT(examples); which++) {
        described pipeline;
        hl_plan plan;
        open_example(&pipeline, which);
        char *text = text_of_plan(&pipeline, &(hl_settings){0}, &plan);
        bool is_right = !strstr(text, which->lacks);
        for (size_t i = 0; i < HL_COUNT(which->has) && which->has[i]; i++)
            is_right &= strstr(text, which->has[i]) != NULL;
        if (!is_right)
            print_error("%s: %s\n", which->name, text);
        faults += !is_right;
        free(text);
        hl_plan_fini(&plan);
        described_fini(&pipeline);
    }
    assert_int_equal(faults, 0);
}

/* As the search does, but at random, so that choices meet which no search has yet brought together. */
static void walk_choices(const described *pipeline, uint64_t *seed, bool changed_by[HL_CHOICES]) {
    hl_settings wanted = {0};
    hl_plan plan;
    char *before = text_of_plan(pipeline, &wanted, &plan);
    for (int step = 0; step < 8 && plan.made.count; step++) {
        hl_setting setting = plan.made.items[test_random(seed) % plan.made.count];
        int values[HL_MAX_ALTERNATIVES], count = hl_setting_alternatives(setting, values);
        if (!count)
            continue;
        setting.value = values[test_random(seed) % (unsigned)count];
        HL_PUSH(wanted, setting);
        hl_plan_fini(&plan);
        char *after = text_of_plan(pipeline, &wanted, &plan);
        changed_by[setting.choice] |= strcmp(before, after) != 0;
        free(before);
        before = after;
    }
    free(before);
    free(wanted.items);
    hl_plan_fini(&plan);
}

static void any_mix_of_choices_is_valid_and_each_choice_tells(void **state) {
    (void)state;
    uint64_t seed = 1;
    bool changed_by[HL_CHOICES] = {0};
    for (const example *which = examples; which < examples + HL_COUNT(examples); which++) {
        described pipeline;
        open_example(&pipeline, which);
        for (int walk = 0; walk < 12; walk++)
            walk_choices(&pipeline, &seed, changed_by);
        described_fini(&pipeline);
    }
    for (int choice = 0; choice < HL_CHOICES; choice++)
        if (!changed_by[choice])
            fail_msg("choice %d has changed no plan", choice);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_pipeline_gets_its_usual_schedule),
        cmocka_unit_test(any_mix_of_choices_is_valid_and_each_choice_tells),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
