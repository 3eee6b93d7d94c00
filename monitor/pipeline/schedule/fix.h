/* Directives: calls of Halide's scheduling methods, which apply after the program's own schedule. A list of them is a
 * fix. Funcs and Vars go by the names in the schedule model (schedule.h); print.h turns those into code.
 *
 *   split(old, outer, inner, factor[, tail])    tile(x, y, xo, yo, xi, yi, width, height[, tail])
 *   fuse(inner, outer, fused)                   tile(x, y, xi, yi, width, height[, tail])
 *   reorder(innermost, ...)                     reorder_storage(innermost, ...)
 *   vectorize(v[, factor[, tail]])              unroll(v[, factor[, tail]])
 *   parallel(v[, factor[, tail]])               serial(v), which undoes those three, though not their splits
 *   compute_root()  compute_inline()            compute_at(func, v)
 *   store_root()    store_at(func, v)           store_in(Stack | Heap | Register | Auto)
 *   bound(v, min, extent)                       bound_extent(v, extent)
 *   align_bounds(v, modulus[, remainder])       align_storage(v, alignment)
 *   fold_storage(v, factor)                     atomic()
 *   rfactor(rvar, v[, rvar, v]...)              in([consumer])
 *
 * A tail is GuardWithIf, ShiftInwards, RoundUp or Auto. Leave it out, and applying the fix adds one where Halide's
 * default could fail. */
#pragma once

#include "proto/base/alloc.h"

typedef struct hl_directive {
    char *func;
    int stage; /* 0 for the pure definition and for the Func as a whole, n for update n - 1. */
    char *method;
    HL_ARRAY(char *) args;
    /* Of rfactor and in: the new Func's name in later directives, which is Halide's less any "$" suffix. Else NULL. */
    char *result;
} hl_directive;

/* Empty when zeroed. */
typedef HL_ARRAY(hl_directive) hl_fix;

/* `hl_fix_add(&fix, "f", 0, "split(%s, %s, %s, %d)", ...)`. The format may have %s, %d and %lld, each as a whole
 * argument or as the method; so names may hold any bytes. Returns the directive, which is good until the next. */
hl_directive *hl_fix_add(hl_fix *fix, const char *func, int stage, const char *format, ...) HL_PRINTF(4, 5);
/* For a list of any length, as after "reorder()". */
void hl_directive_add_arg(hl_directive *directive, const char *arg);
/* Adds copies. */
void hl_fix_append(hl_fix *fix, const hl_fix *more);
bool hl_fix_equal(const hl_fix *a, const hl_fix *b);
void hl_fix_fini(hl_fix *fix);
