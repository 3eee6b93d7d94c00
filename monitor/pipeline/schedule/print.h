/* Fixes as text. `schedule` is the program's own, before any of the fix. The caller frees what is returned. */
#pragma once

#include "monitor/pipeline/schedule/schedule.h"

/* On one line, for a finding: "blur_x.compute_at(blur_y, yo).vectorize(x, 8); sum.update(0).unroll(r.x)". */
char *hl_fix_text(const hl_schedule *schedule, const hl_fix *fix);

/* What the loops are that it names and the user did not: "v1 comes from splitting y of blur"; or "". */
char *hl_fix_numbered_loops(const hl_schedule *schedule, const hl_fix *fix);

/* Statements to paste after the program's own schedule, where each Func and Var that the user named is a variable of
 * that name. They define whatever else they use. Python needs `import halide as hl`. */
char *hl_fix_python(const hl_schedule *schedule, const hl_fix *fix);
char *hl_fix_cpp(const hl_schedule *schedule, const hl_fix *fix);

/* For a program to read. A directive is a line of fields with tabs between them:
 *
 *   FUNC STAGE METHOD RESULT ARGUMENT...
 *
 * FUNC is Halide's exact name, or an earlier line's RESULT, which is "-" but for rfactor and in. An argument starts
 * with a letter for its kind: v a Var, r an RVar, f a Func, n a number, t a tail strategy, m a memory type. In names,
 * a tab, a newline and % are written %09, %0a and %25. There is no tile, and vectorize, unroll and parallel have one
 * argument: their splits are spelled out, so that every loop has the name that the model and the pasted code give it.
 */
char *hl_fix_lines(const hl_schedule *schedule, const hl_fix *fix);
/* Adds to `fix`. */
bool hl_fix_parse_lines(hl_fix *fix, const char *lines, hl_error *error);
