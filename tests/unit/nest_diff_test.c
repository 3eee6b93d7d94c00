#include "monitor/analysis/diff/nest_diff.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>
#include <string.h>

/* `expected` has a line for each row: its mark, and B's text if B has it. */
static void check(const char *a, const char *b, size_t differences, const char *expected) {
    hl_stmt stmts[2];
    hl_error error;
    assert_true(hl_stmt_parse(&stmts[0], a, strlen(a), &error));
    assert_true(hl_stmt_parse(&stmts[1], b, strlen(b), &error));
    hl_nest_diff diff;
    hl_nest_diff_of_stmts(&diff, &stmts[0], &stmts[1]);
    char *text = hl_strdup("");
    for (size_t i = 0; i < diff.rows.count; i++) {
        const hl_nest_diff_row *row = &diff.rows.items[i];
        int side = row->text[1] != NULL;
        const char *mark = row->changed ? "~" : !side ? "-" : !row->text[0] ? "+" : " ";
        hl_append(&text, "%s%*s%s\n", mark, row->depth[side], "", row->text[side]);
    }
    assert_string_equal(text, expected);
    assert_int_equal(diff.differences, differences);
    free(text);
    hl_nest_diff_fini(&diff);
    hl_stmt_fini(&stmts[0]);
    hl_stmt_fini(&stmts[1]);
}

static void a_func_that_moves_differs_in_all_its_lines(void **state) {
    (void)state;
    check("allocate f[uint8 * t1]\nproduce f {\nfor (f.s0.x, 0, t1) {\nf[f.s0.x] = 1\n}\n}\n"
          "produce g {\nconsume f {\nfor (g.s0.y, 0, t2) {\ng[g.s0.y] = f[0]\n}\n}\n}\n",
          "produce g {\nfor (g.s0.y, 0, t2) {\nallocate f[uint8 * t1]\nproduce f {\nfor (f.s0.x, 0, t1) {\n"
          "f[f.s0.x] = 1\n}\n}\nconsume f {\ng[g.s0.y] = f[0]\n}\n}\n}\n",
          8,
          "-allocate f\n-produce f\n- for f.x\n-  f = …\n produce g\n  for g.y\n"
          "+  allocate f\n+  produce f\n+   for f.x\n+    f = …\n   g = …\n");
}

static void bounds_widths_and_kinds_of_loop_are_changes(void **state) {
    (void)state;
    check("produce f {\nfor (f.s1.y, 0, t1) {\nfor (f.s1.x.xi, 0, 4) {\nf[t3] = 1\n}\n}\n}\n",
          "produce f {\nparallel (f.s1.y, 0, t1) {\nfor (f.s1.x.xi, 0, 16) {\n"
          "f[ramp(min(t3, 2), 1, 8) aligned(8, 0)] = x8(1)\n}\n}\n}\n",
          3, " produce f\n~ parallel f.update(0).y\n~  for f.update(0).x.xi (0, 16)\n~   f = … (8 lanes)\n");
}

static void what_no_schedule_decides_is_no_difference(void **state) {
    (void)state;
    check("produce f {\nfor (f.s0.y.v1, 0, t1) {\nf[t3] = 1\n}\n}\n",
          "allocate scratch[uint8 * 4]\nscratch[0] = 2\nproduce f$1 {\nif (t9) {\n"
          "for (f$1.s0.y.v12.rebased, 0, t7) {\nlet t8 = 3\nf$1[t8] = 1\nf$1[t8 + 1] = 1\n}\n}\n}\n",
          0, " produce f\n  for f.y.v12\n   f = …\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_func_that_moves_differs_in_all_its_lines),
        cmocka_unit_test(bounds_widths_and_kinds_of_loop_are_changes),
        cmocka_unit_test(what_no_schedule_decides_is_no_difference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
