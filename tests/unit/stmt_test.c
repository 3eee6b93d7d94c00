#include "monitor/pipeline/stmt/stmt.h"
#include "tests/unit/support/test.h"

#include <string.h>

static hl_stmt load(const char *path) {
    hl_stmt stmt;
    hl_error error;
    if (!hl_stmt_load(&stmt, path, &error))
        fail_msg("%s", error.message);
    return stmt;
}

/* Finds a scope, and asserts that it lies inside `outer`. */
static int inside(const hl_stmt *stmt, int outer, hl_stmt_kind kind, const char *name) {
    int row = hl_stmt_find(stmt, outer, kind, name);
    assert_true(row > outer);
    assert_true(outer < 0 || row < stmt->outline.items[outer].end);
    return row;
}

static void every_form_gives_the_blurs_nest(void **state) {
    (void)state;
    static const char *const paths[] = {FIXTURES "/halide14/blur_parallel.stmt",
                                        FIXTURES "/halide22/blur_parallel.stmt", FIXTURES "/stmt/conceptual.stmt"};
    for (size_t i = 0; i < HL_COUNT(paths); i++) {
        hl_stmt stmt = load(paths[i]);
        /* A conceptual statement has no function around it. */
        int pipeline = hl_stmt_find(&stmt, -1, HL_STMT_PIPELINE, "blur_y_1");
        assert_int_equal(pipeline, i < 2 ? 0 : -1);
        int output = inside(&stmt, pipeline, HL_STMT_PRODUCE, "blur_y");
        int task = inside(&stmt, output, HL_STMT_PARALLEL, "blur_y.s0.y.yo");
        assert_int_equal(task, pipeline + 2);
        assert_int_equal(hl_stmt_find(&stmt, output, HL_STMT_PARALLEL, ""), task);
        inside(&stmt, task, HL_STMT_ALLOCATE, "blur_x");
        int produce = inside(&stmt, task, HL_STMT_PRODUCE, "blur_x$1");
        int consume = inside(&stmt, task, HL_STMT_CONSUME, "blur_x");
        assert_string_equal(hl_stmt_func(&stmt, stmt.outline.items[produce].line + 1), "blur_x");
        assert_string_equal(hl_stmt_func(&stmt, stmt.outline.items[consume].line + 1), "blur_y");
        assert_int_equal(hl_stmt_find(&stmt, task, HL_STMT_PRODUCE, "sharpen"), -1);
        assert_false(stmt.cut_short);
        hl_stmt_fini(&stmt);
    }
}

static void async_tasks_stand_where_they_are_launched(void **state) {
    (void)state;
    hl_stmt stmt = load(FIXTURES "/stmt/async14.stmt");
    assert_int_equal(stmt.outline.items[0].end, stmt.outline.count);
    inside(&stmt, inside(&stmt, 0, HL_STMT_PRODUCE, "ramp"), HL_STMT_PARALLEL, "ramp.s0.y");
    int task = inside(&stmt, inside(&stmt, 0, HL_STMT_CONSUME, "soft"), HL_STMT_PARALLEL, "out.s0.y.yo");
    inside(&stmt, task, HL_STMT_PRODUCE, "edge");
    hl_stmt_fini(&stmt);
}

static void a_cut_file_opens_and_says_so(void **state) {
    (void)state;
    const char *text = "\xef\xbb\xbfproduce f {\r\n\tfor (f.s0.x, 0, 3) { \r\n\t\tf.1[f.s0.x] = 1";
    hl_stmt stmt;
    hl_error error;
    assert_true(hl_stmt_parse(&stmt, text, strlen(text), &error));
    assert_true(stmt.cut_short);
    assert_int_equal(stmt.outline.count, 3);
    assert_int_equal(stmt.outline.items[2].depth, 2);
    assert_string_equal(hl_stmt_func(&stmt, 2), "f");
    hl_stmt_fini(&stmt);
}

static void other_files_are_refused_by_cause(void **state) {
    (void)state;
    hl_stmt stmt;
    hl_error error;
    assert_false(hl_stmt_parse(&stmt, "<html>", 6, &error));
    assert_non_null(strstr(error.message, "HTML"));
    assert_false(hl_stmt_parse(&stmt, "a\nb\0", 4, &error));
    assert_non_null(strstr(error.message, "line 2, column 2: a NUL byte"));
    assert_false(hl_stmt_parse(&stmt, "int main() {\n}", 14, &error));
    assert_non_null(strstr(error.message, "no .stmt"));
}

static void a_gpu_modules_source_may_end_in_a_nul(void **state) {
    (void)state;
    static const char text[] =
        "module name=p, target=host-opencl\nbuffer opencl_gpu_source_kernels = {\nvoid k() {\n}\n\0\n}\n"
        "external func p (f) {\nproduce f {\n}\n}\n";
    hl_stmt stmt;
    hl_error error;
    assert_true(hl_stmt_parse(&stmt, text, sizeof text - 1, &error));
    assert_int_equal(stmt.outline.items[hl_stmt_find(&stmt, -1, HL_STMT_PRODUCE, "f")].line, 7);
    hl_stmt_fini(&stmt);
}

static void names_may_have_blanks_and_brackets(void **state) {
    (void)state;
    static const char text[] = "external func p (f) {\nallocate my f(x, y) [1][float32 * n[0]] in Heap\n"
                               "produce my f(x, y) [1] {\nfor (my f(x, y) [1].s0.x, 0, min(a, b)) {\n"
                               "my f(x, y) [1][g[0]] = g[1]\nassert(g[0] == 1, 0)\n}\n}\nfree my f(x, y) [1]\n}\n";
    hl_stmt stmt;
    hl_error error;
    assert_true(hl_stmt_parse(&stmt, text, sizeof text - 1, &error));
    for (const int *line = (const int[]){1, 2, 3, 4, 8, 0}; *line; line++)
        assert_string_equal(stmt.lines.items[*line].own_func, "my f(x, y) [1]");
    assert_string_equal(stmt.lines.items[0].name, "p");
    assert_string_equal(stmt.lines.items[3].name, "my f(x, y) [1].s0.x");
    assert_int_equal(stmt.lines.items[4].kind, HL_STMT_STORE);
    assert_int_equal(stmt.lines.items[5].kind, HL_STMT_DETAIL);
    hl_stmt_fini(&stmt);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_gives_the_blurs_nest),  cmocka_unit_test(async_tasks_stand_where_they_are_launched),
        cmocka_unit_test(a_cut_file_opens_and_says_so),     cmocka_unit_test(a_gpu_modules_source_may_end_in_a_nul),
        cmocka_unit_test(other_files_are_refused_by_cause), cmocka_unit_test(names_may_have_blanks_and_brackets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
