/* What the files of this folder share.
 *
 * A schedule's own facts are its definitions, splits, loops' names and types, levels and bounds. Everything else is
 * worked out from those by hl_sched_derive, so a directive changes only the few facts that it does in Halide.
 * Texts and expressions never change. They live in a pool, which a copy shares with its original. */
#pragma once

#include "monitor/pipeline/schedule/expr.h"

#include <string.h>

enum { HL_SCHED_MAX_FUNCS = 4096, HL_SCHED_MAX_RVARS = 32, HL_SCHED_MAX_LOOPS = 64, HL_SCHED_MAX_SPLITS = 128 };

/* The loop of one trip that Halide puts around each stage. As a loop's index it is the number of loops. */
#define HL_SCHED_OUTERMOST "__outermost"

/* Runs a statement with `item` pointing at each element of an HL_ARRAY, which must not grow meanwhile. */
#define HL_SCHED_EACH(item, array)                                                                                     \
    for (__typeof__(*(array).items) *(item) = (array).items; (item) && (item) < (array).items + (array).count; (item)++)

static inline hl_sched_stage *hl_sched_stage_at(const hl_schedule *schedule, hl_loop_ref loop) {
    return &schedule->funcs.items[loop.func].stages.items[loop.stage];
}

/* schedule.c */
/* Frees the memory along with the schedule and its last copy. */
void *hl_sched_keep(hl_schedule *schedule, void *memory) HL_NONNULL;
char *hl_sched_format(hl_schedule *schedule, const char *format, ...) HL_PRINTF(2, 3) HL_NONNULL;
/* These keep the names that they are given. The first returns an index, and moves the Funcs. */
int hl_sched_add_func(hl_schedule *schedule, char *name, hl_func_origin origin);
/* One that is made from `func`, with its type and dimensions. */
int hl_sched_add_like(hl_schedule *schedule, int func, char *name, hl_func_origin origin);
void hl_sched_add_dim(hl_sched_func *func, char *var);
hl_sched_loop hl_sched_loop_named(char *name, hl_var_kind kind, hl_for_type type);
/* Adds the pure definition's left side and its default loops. */
hl_sched_stage *hl_sched_add_pure_stage(hl_schedule *schedule, hl_sched_func *func);
/* Gives a stage arrays of its own, in place of those that it shares with another. */
void hl_sched_stage_unshare(hl_sched_stage *stage);
void hl_sched_stage_fini(hl_sched_stage *stage);
int hl_sched_find_dim(const hl_sched_func *func, const char *var);
/* Following calls through inlined Funcs is the costly part, and can be left out unless definitions, wrappers, given
 * extents or the inlined Funcs have changed. False if the Funcs call each other in a cycle. */
bool hl_sched_derive(hl_schedule *schedule, bool follows_calls);

/* description.c and partial.c fill an empty schedule. The first fails if the text is damaged. */
bool hl_sched_read_description(hl_schedule *schedule, const char *text);
void hl_sched_read_statement(hl_schedule *schedule, const hl_code_map *map);

/* places.c: "y.yo" for the statement's "f.s0.y.yo.rebased". The caller frees it. */
char *hl_sched_scheduled_name(const char *stated);

/* lines.c: undoes %XX in place. False if one is malformed, or stands for NUL. */
bool hl_sched_unescape(char *text);

/* origins.c: tells which Funcs Halide made. */
void hl_sched_find_origins(hl_schedule *schedule);
/* Whether it is another Func or an input, called at its own Vars in order. */
bool hl_sched_is_plain_wrapper(const hl_sched_func *func);
/* Whether it has the shape of an inline reduction, whatever its name. */
bool hl_sched_may_be_reduction(const hl_sched_func *func);

/* calls.c: sets a stage's calls, loads and costs, and its RVars' ranges. */
void hl_sched_follow_calls(hl_schedule *schedule, int func, int index);
/* The Func that `caller` gets when it calls `callee`: that, or a wrapper of it. */
int hl_sched_wrapper_for(const hl_schedule *schedule, int caller, int callee);
/* Of an expression of constants and inputs' shapes. Returns how certain its value is; HL_EXTENT_ABOUT for unknown. */
enum hl_certainty hl_sched_evaluate(const hl_schedule *schedule, const hl_sched_expr *expr, int64_t *value);

/* update.c: sets a stage's texts and, for an update, whether it is associative. */
void hl_sched_read_definition(hl_schedule *schedule, int func, int index);
/* The operator with which an associative update combines one of its values. */
hl_sched_op hl_sched_combiner(const hl_schedule *schedule, int func, int stage, int value);

/* levels.c: sets each Func's sites, the loops around it, and its levels' stages. */
void hl_sched_place_funcs(hl_schedule *schedule);
/* Where the level is among the Func's sites; -1 for the root, and -2 if it is none of them. */
int hl_sched_site_of(const hl_schedule *schedule, const hl_sched_func *func, const hl_sched_level *level);
const char *hl_sched_site_var(const hl_schedule *schedule, hl_loop_ref site);

/* splits.c */
typedef struct hl_sched_spans {
    hl_sched_range dims[HL_SCHED_MAX_DIMS], rvars[HL_SCHED_MAX_RVARS];
} hl_sched_spans;

/* Sets the origins, steps and extents of a stage's loops, from the region that the Func computes. */
void hl_sched_size_loops(hl_schedule *schedule, int func, int stage);
/* What the stage's Vars and RVars cover in one trip of a loop. */
void hl_sched_spans_inside(hl_schedule *schedule, hl_loop_ref loop, hl_sched_spans *spans);

/* regions.c: sets all extents and numbers of evaluations. */
void hl_sched_infer_regions(hl_schedule *schedule);
