/* Applying fixes, and printing them. tests/e2e/test_fixes.py holds random ones against Halide itself. */
#include "monitor/pipeline/schedule/print.h"
#include "tests/unit/support/schedule_fixture.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>

static const char BLUR[] = "src=41,26 blur=37,24", FRAMED[] = "rows=32,45 framed=32,40";
static const char SCALED[] = "a=18,16 b=24,18 scaled=24,16", DETAIL[] = "colour=22,14,3 detail=22,14,3";

/* From "f split(x, xo, xi, 8); f/1 unroll(xi)", where the number is a stage. */
static hl_fix fix_of(const char *text) {
    hl_fix fix = {0};
    char *copy = hl_strdup(text), *rest = copy;
    for (char *call; (call = strsep(&rest, ";"));) {
        call += *call == ' ';
        char *stage = strsep(&call, " "), *func = strsep(&stage, "/");
        hl_directive *directive = hl_fix_add(&fix, func, stage ? *stage - '0' : 0, "%s", strsep(&call, "("));
        for (char *arg; (arg = strsep(&call, ", )"));)
            if (*arg)
                hl_directive_add_arg(directive, arg);
    }
    free(copy);
    return fix;
}

static void assert_text(char *text, const char *expected) {
    assert_string_equal(text, expected);
    free(text);
}

static void fixes_that_would_fail_are_refused(void **state) {
    (void)state;
    static const char *const CASES[][4] = {
        {"blur", BLUR, "down compute_root(); across compute_at(down, y)", "also used outside that loop"},
        {"blur", BLUR, "across compute_at(down, y)", "down, which has no such loop"},
        {"blur", BLUR, "across vectorize(x, 8)", "across is inlined"},
        {"blur", BLUR, "blur vectorize(x)", "extent is no constant"},
        {"blur", BLUR, "blur split(x, y, xi, 8)", "already has a loop over y"},
        {"blur", BLUR, "blur split(x, xo, xi, 0)", "must be positive"},
        {"blur", BLUR, "blur split(x, xo, xi, eight)", "no 32-bit number"},
        {"blur", BLUR, "blur split(x, xo, xi, 8, RoundUp)", "has no guard"},
        {"blur", BLUR, "blur reorder(x, x)", "names x twice"},
        {"blur", BLUR, "blur bound(x, 0, 32)", "needs 37 values of x"},
        {"blur", BLUR, "blur compute_inline()", "an output"},
        {"blur", BLUR, "blur gpu_tile(x)", "no such directive"},
        {"blur", BLUR, "blur/1 parallel(y)", "blur.update(0).parallel: it has no such update"},
        {"blur", BLUR, "nothing compute_root()", "no such Func"},
        {"blur", BLUR, "src_im in(blur)", "does not call it directly"},
        {"blur", BLUR, "down compute_root(); down store_in(Register)", "constant size"},
        {"blur", BLUR, "down compute_root(); down align_bounds(x, 16)", "could overrun"},
        {"blur", BLUR, "blur split(y, yo, yi, 5); across store_root(); across compute_at(blur, yi)", "store it at yo"},
        {"framed", FRAMED, "lines store_root()", "which is a race"},
        {"framed", FRAMED, "lines fold_storage(y, 2)", "cannot be folded"},
        {"framed", FRAMED, "tone compute_at(lines, v1)", "inside the vectorized loop"},
        {"framed", FRAMED, "framed reorder(y, x)", "no loop over y"},
        {"framed", FRAMED, "framed split(x, x, xi, 2); framed vectorize(xi); framed reorder(yo, xi)",
         "inside the vectorized"},
        {"scaled", SCALED, "prod/1 parallel(k$x)", "takes rfactor or atomic"},
        {"scaled", SCALED, "prod/1 split(x, xo, xi, 4, ShiftInwards)", "twice"},
        {"equalized", "", "running/1 rfactor(i$x, u)", "no associative update"},
        {"equalized", "", "running/1 split(i$x, io, ii, 4); running/1 reorder(io, ii)", "change the order"},
        {"total", "", "total/2 atomic()", "no associative"},
        {"peak", "", "least/1 split(line$x, o, i, 2); least/1 rfactor(i, u)", "not commutative"},
        {"both", "", "both parallel(y)", "specializations"},
        {"both", "", "first parallel(y)", "compute_with"},
        {"last", "", "fed compute_inline()", "the extern stage outside takes it"},
    };
    for (size_t i = 0; i < HL_COUNT(CASES); i++) {
        hl_schedule *schedule = funcs_fixture(FIXTURES, CASES[i][0], CASES[i][1]);
        hl_fix fix = fix_of(CASES[i][2]);
        hl_error error = {"allowed"};
        if (hl_schedule_allows(schedule, &fix, &error) || !strstr(error.message, CASES[i][3]))
            fail_msg("%s: %s", CASES[i][2], error.message);
        hl_fix_fini(&fix);
        hl_schedule_free(schedule);
    }
}

static void fixes_are_amended_only_where_they_need_it(void **state) {
    (void)state;
    static const char *const CASES[][4] = {
        {"blur", BLUR, "blur vectorize(x, 16)", "blur.vectorize(x, 16)"},
        {"blur", "", "blur vectorize(x, 16)", "blur.vectorize(x, 16, TailStrategy::GuardWithIf)"},
        {"blur", BLUR, "blur parallel(y, 32)", "blur.parallel(y, 32, TailStrategy::GuardWithIf)"},
        {"blur", BLUR, "down vectorize(y, 4); down compute_at(blur, y)",
         "down.vectorize(y, 4, TailStrategy::GuardWithIf).compute_at(blur, y)"},
        {"blur", BLUR, "across compute_root(); down vectorize(y, 4); down compute_at(blur, y)",
         "across.compute_root(); down.vectorize(y, 4).compute_at(blur, y)"},
        {"blur", BLUR, "blur tile(x, y, xi, yi, 8, 4); down compute_at(blur, x); down vectorize(x); down unroll(y)",
         "blur.tile(x, y, xi, yi, 8, 4); down.compute_at(blur, x).vectorize(x).unroll(y)"},
        {"scaled", SCALED, "prod/1 vectorize(x, 8)", "prod.update(0).vectorize(x, 8, TailStrategy::GuardWithIf)"},
        {"scaled", SCALED, "prod compute_root(); prod/1 vectorize(x, 8); prod/1 unroll(y, 3)",
         "prod.compute_root(); prod.update(0).vectorize(x, 8).unroll(y, 3, TailStrategy::GuardWithIf)"},
        {"scaled", SCALED, "prod/1 atomic(); prod/1 vectorize(k$x, 4)", "prod.update(0).atomic().vectorize(k.x, 4)"},
        {"detail", DETAIL, "half vectorize(x, 16); detail bound(c, 0, 3); detail unroll(c)",
         "half.vectorize(x, 16); detail.bound(c, 0, 3).unroll(c)"},
        {"blur", BLUR, "blur bound(y, 0, 24); blur unroll(y, 4); blur parallel(y, 4)",
         "blur.bound(y, 0, 24).unroll(y, 4).parallel(y, 4, TailStrategy::GuardWithIf)"},
        {"equalized", "photo=20,13", "level compute_root(); counts/1 rfactor(r$y, u); counts_intm/1 unroll(u, 2)",
         "level.compute_root(); counts_intm = counts.update(0).rfactor(r.y, u); counts_intm.update(0).unroll(u, 2, "
         "TailStrategy::GuardWithIf)"},
        {"framed", FRAMED, "framed serial(yo); framed split(yo, a, b, 1)",
         "framed.serial(yo).split(yo, a, b, 1); lines.store_at(framed, b); tone.compute_at(framed, b)"},
        {"framed", FRAMED, "lines compute_root(); tone compute_root()",
         "lines.compute_root(); tone.compute_root(); lines.store_root()"},
        {"framed", FRAMED, "tone compute_inline()", "tone.compute_inline().serial(v2)"},
    };
    for (size_t i = 0; i < HL_COUNT(CASES); i++) {
        hl_schedule *schedule = funcs_fixture(FIXTURES, CASES[i][0], CASES[i][1]);
        hl_fix fix = fix_of(CASES[i][2]);
        hl_error error;
        for (int again = 0; again < 2; again++) {
            if (!hl_schedule_allows(schedule, &fix, &error))
                fail_msg("%s: %s", CASES[i][2], error.message);
            assert_text(hl_fix_text(schedule, &fix), CASES[i][3]);
        }
        hl_fix_fini(&fix);
        hl_schedule_free(schedule);
    }
}

static const char RFACTOR[] = "counts/1 split(r$y, ryo, ryi, 4); counts/1 rfactor(ryo, u); counts_intm compute_root(); "
                              "counts_intm/1 parallel(u); counts/1 vectorize(x, 8)";

static void rfactor_makes_a_func_that_later_directives_name(void **state) {
    (void)state;
    hl_schedule *schedule = funcs_fixture(FIXTURES, "equalized", "photo=20,13 equalized=20,13");
    hl_fix fix = fix_of(RFACTOR);
    hl_error error;
    hl_schedule *after = hl_schedule_apply(schedule, &fix, &error);
    assert_non_null(after);
    assert_int_equal(hl_schedule_find(schedule, "counts_intm"), -1);
    assert_text(hl_fix_python(schedule, &fix),
                "u = hl.Var(\"u\")\n"
                "r_y = hl.RVar(\"r$y\")\n"
                "ryo = hl.RVar(\"ryo\")\n"
                "ryi = hl.RVar(\"ryi\")\n"
                "counts_intm = counts.update(0).split(r_y, ryo, ryi, 4).rfactor(ryo, u)\n"
                "counts_intm.compute_root()\n"
                "counts_intm.update(0).parallel(u)\n"
                "counts.update(0).vectorize(x, 8)\n");
    hl_schedule_free(schedule); /* The result does not depend on it. */
    const hl_sched_func *part = fixture_func(after, "counts_intm");
    assert_true(part->origin == HL_MADE_RFACTOR && part->dims.count == 2 && part->dims.items[1].constant_extent == 4);
    const hl_sched_stage *update = &part->stages.items[1];
    assert_true(update->iterations == 20 * 4 * 4 && update->scatters && !update->is_scan && update->has_predicate);
    assert_string_equal(fixture_func(after, "counts")->stages.items[1].values.items[0],
                        "(counts(x) + counts_intm(x, r$y.ryo))");
    hl_fix_fini(&fix);
    hl_schedule_free(after);
}

static void a_statement_alone_allows_guarded_splits_and_rfactor(void **state) {
    (void)state;
    hl_code_map *map = funcs_fixture_map(NULL, funcs_fixture_text(FIXTURES, "equalized", "stmt"));
    hl_schedule *schedule = hl_schedule_new(map);
    hl_fix fix = fix_of(RFACTOR), scan = fix_of("running/1 atomic()");
    assert_true(hl_schedule_allows(schedule, &fix, NULL) && !hl_schedule_allows(schedule, &scan, NULL));
    assert_string_equal(fix.items[4].args.items[2], "GuardWithIf");
    hl_fix_fini(&fix);
    hl_fix_fini(&scan);
    hl_schedule_free(schedule);
    hl_code_map_free(map);
}

static void pasted_code_defines_what_the_program_has_no_variable_for(void **state) {
    (void)state;
    hl_schedule *schedule = funcs_fixture(FIXTURES, "detail", DETAIL);
    hl_fix fix = fix_of("half$1 store_in(Stack); colour_im in(); colour_im_global_wrapper compute_root(); "
                        "colour_im_global_wrapper vectorize(_0, 4); detail unroll(x, 2); detail reorder(y, x_unroll)");
    assert_true(hl_schedule_allows(schedule, &fix, NULL));
    assert_text(hl_fix_cpp(schedule, &fix),
                "{\n"
                "    Halide::Var v_0(\"_0\"), x_unroll(\"x_unroll\");\n"
                "    Halide::Func half_1 = Halide::Pipeline(detail).get_func(4);\n"
                "    Halide::Func colour_im = Halide::Pipeline(detail).get_func(0);\n"
                "    half_1.store_in(Halide::MemoryType::Stack);\n"
                "    Halide::Func colour_im_global_wrapper = colour_im.in();\n"
                "    colour_im_global_wrapper.compute_root().vectorize(v_0, 4);\n"
                "    detail.split(x, x, x_unroll, 2).unroll(x_unroll).reorder(y, x_unroll);\n"
                "}\n");
    hl_fix_fini(&fix);
    hl_schedule_free(schedule);
    schedule = funcs_fixture(FIXTURES, "framed", FRAMED);
    fix = fix_of("tone serial(v2)");
    assert_text(hl_fix_numbered_loops(schedule, &fix), "v2 comes from splitting x of tone");
    assert_text(hl_fix_python(schedule, &fix),
                "v2 = hl.Var(\"v2\")\n"
                "# v2: numbered by Halide in a split. The number changes if more unnamed Vars come first.\n"
                "tone.serial(v2)\n");
    hl_fix_fini(&fix);
    hl_schedule_free(schedule);
    schedule = funcs_fixture(FIXTURES, "both", "");
    hl_fix_add(&fix, "an odd%name", 0, "compute_root()");
    hl_fix_add(&fix, "an odd%name", 0, "split(lambda, %s, inner, 2, GuardWithIf)", "\"\n");
    assert_text(hl_fix_python(schedule, &fix),
                "lambda_var = hl.Var(\"lambda\")\n"
                "v__ = hl.Var(\"\\042\\012\")\n"
                "inner = hl.Var(\"inner\")\n"
                "an_odd_name = hl.Pipeline(both).get_func(1)\n"
                "an_odd_name.compute_root().split(lambda_var, v__, inner, 2, hl.TailStrategy.GuardWithIf)\n");
    hl_fix_fini(&fix);
    hl_schedule_free(schedule);
}

static void unnamed_vars_are_asked_of_a_func_since_their_numbers_change(void **state) {
    (void)state;
    hl_code_map *map = funcs_fixture_map(hl_strdup("\nfunc 'out 0 0 0 0\n"
                                                   "dims 'v7\ntypes i32\ncompute ' -1 '\n"
                                                   "stage 0 0\narg var i32 0 'v7\nvalue number i32 0 0\nloop 'v7 0 0\n"
                                                   "stage 0 0\narg var i32 0 'v7\nvalue var i32 0 'r12$x\n"
                                                   "rvar 'r12$x number i32 0 0 number i32 0 4\n"
                                                   "loop 'r12$x 0 2\nloop 'v7 0 0\n"
                                                   "outputs 'out\norder 'out\n"),
                                         NULL);
    hl_schedule *schedule = hl_schedule_new(map);
    hl_fix fix = fix_of("out/1 reorder(v7, r12$x)");
    assert_text(hl_fix_python(schedule, &fix), "v7 = out.args()[0]\n"
                                               "r12_x = out.rvars(0)[0]\n"
                                               "out.update(0).reorder(v7, r12_x)\n");
    assert_text(hl_fix_cpp(schedule, &fix), "{\n"
                                            "    Halide::Var v7 = out.args()[0];\n"
                                            "    Halide::RVar r12_x = out.rvars(0)[0];\n"
                                            "    out.update(0).reorder(v7, r12_x);\n"
                                            "}\n");
    hl_fix_fini(&fix);
    hl_schedule_free(schedule);
    hl_code_map_free(map);
}

static void lines_spell_out_each_split_and_read_back(void **state) {
    (void)state;
    static const char LINES[] = "an odd%25name\t0\tin\tan odd%25name_global_wrapper\n"
                                "an odd%25name\t0\tsplit\t-\tvlambda\tvlambda\tva\tn4\ttGuardWithIf\n"
                                "an odd%25name\t0\tsplit\t-\tvy\tvy\tvb\tn2\ttGuardWithIf\n"
                                "an odd%25name\t0\treorder\t-\tva\tvb\tvlambda\tvy\n"
                                "an odd%25name\t0\tsplit\t-\tvy\tvy\tvy_task\tn8\n"
                                "an odd%25name\t0\tparallel\t-\tvy\n"
                                "an odd%25name\t0\tcompute_at\t-\tfboth\tvx\n";
    hl_schedule *schedule = funcs_fixture(FIXTURES, "both", "");
    hl_fix fix = {0}, read = {0};
    hl_error error;
    hl_fix_add(&fix, "an odd%name", 0, "in()");
    hl_fix_add(&fix, "an odd%name", 0, "tile(lambda, y, a, b, 4, 2, GuardWithIf)");
    hl_fix_add(&fix, "an odd%name", 0, "parallel(y, 8)");
    hl_fix_add(&fix, "an odd%name", 0, "compute_at(both, x)");
    assert_text(hl_fix_lines(schedule, &fix), LINES);
    assert_true(hl_fix_parse_lines(&read, LINES, &error));
    assert_text(hl_fix_lines(schedule, &read), LINES);
    assert_false(hl_fix_parse_lines(&read, "f\t0\tserial\t-\tvx\nf\tzero\tserial\t-\tvx\n", &error));
    assert_string_equal(error.message, "line 2: 'zero' is no stage");
    assert_int_equal(read.count, 7);
    hl_fix_fini(&fix);
    hl_fix_fini(&read);
    hl_schedule_free(schedule);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixes_that_would_fail_are_refused),
        cmocka_unit_test(fixes_are_amended_only_where_they_need_it),
        cmocka_unit_test(rfactor_makes_a_func_that_later_directives_name),
        cmocka_unit_test(a_statement_alone_allows_guarded_splits_and_rfactor),
        cmocka_unit_test(pasted_code_defines_what_the_program_has_no_variable_for),
        cmocka_unit_test(unnamed_vars_are_asked_of_a_func_since_their_numbers_change),
        cmocka_unit_test(lines_spell_out_each_split_and_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
