/* What a plan does with the RVars of a sum: it unrolls them, or makes partial sums for lanes, tasks or registers. */
#include "monitor/tune/plan/planner.h"

#include <stdlib.h>

enum { MOST_UNROLLED = 25, STEPS_PER_ACCUMULATOR = 1024 };
/* In operations. */
#define LEAST_FACTORED_WORK 1e5

void hl_plan_unroll_rvars(hl_planner *planner, int func, int index, int chooser) {
    const hl_sched_stage *stage = hl_plan_stage(planner, func, index);
    const char *name = hl_plan_func(planner, func)->name;
    const hl_sched_loop *first = NULL;
    hl_fix fix = {0};
    int64_t steps = 1;
    for (const hl_sched_loop *loop = stage->loops.items; loop < stage->loops.items + stage->loops.count; loop++) {
        if (loop->kind != HL_VAR_RVAR || loop->type != HL_FOR_SERIAL)
            continue;
        first = first ? first : loop;
        if (!loop->constant_extent || steps * loop->constant_extent > MOST_UNROLLED)
            break;
        steps *= loop->constant_extent;
        hl_fix_add(&fix, name, index, "unroll(%s)", loop->var);
    }
    int wanted =
        first && !stage->is_scan ? hl_plan_choose(planner, chooser, HL_CHOICE_UNROLL, stage->scatters ? 1 : steps) : 1;
    if (wanted == 1)
        hl_fix_fini(&fix);
    else if (steps == 1 && first->extent >= (int64_t)2 * wanted)
        hl_fix_add(&fix, name, index, "unroll(%s, %d)", first->var, wanted);
    hl_plan_apply(planner, &fix);
}

static const hl_sched_loop *rvar_loop(const hl_sched_stage *stage, bool is_outermost) {
    const hl_sched_loop *found = NULL;
    for (size_t i = 0; i < stage->loops.count; i++)
        if (stage->loops.items[i].kind == HL_VAR_RVAR && stage->loops.items[i].extent > HL_SHORT_EXTENT &&
            (is_outermost || !found))
            found = &stage->loops.items[i];
    return found;
}

/* An rfactor on its way to directives. */
typedef struct factoring {
    hl_planner *planner;
    int func, stage;
    hl_fix fix;
    HL_ARRAY(char *) names; /* Owned. */
} factoring;

static const char *new_var(factoring *f, const char *stem, const char *suffix) {
    HL_PUSH(f->names, hl_schedule_new_var(f->planner->schedule, f->func, stem, suffix));
    return f->names.items[f->names.count - 1];
}

/* Splits the RVar, which keeps its name for one part, and returns the name of the other. */
static const char *split_rvar(factoring *f, const char *rvar, bool makes_inner, int64_t factor) {
    const char *made = new_var(f, rvar, makes_inner ? "i" : "o");
    hl_fix_add(&f->fix, hl_plan_func(f->planner, f->func)->name, f->stage, "split(%s, %s, %s, %lld)", rvar,
               makes_inner ? rvar : made, makes_inner ? made : rvar, (long long)factor);
    return made;
}

static hl_directive *add_rfactor(factoring *f) {
    return hl_fix_add(&f->fix, hl_plan_func(f->planner, f->func)->name, f->stage, "rfactor()");
}

static void keep_as(hl_directive *rfactor, const char *rvar, const char *var) {
    hl_directive_add_arg(rfactor, rvar);
    hl_directive_add_arg(rfactor, var);
}

/* Returns the intermediate, which is at root; or -1. */
static int apply_factoring(factoring *f) {
    hl_fix_add(&f->fix, f->fix.items[f->fix.count - 1].result, 0, "compute_root()");
    return hl_plan_apply(f->planner, &f->fix) ? (int)f->planner->schedule->funcs.count - 1 : -1;
}

static void factoring_fini(factoring *f) {
    for (size_t i = 0; i < f->names.count; i++)
        free(f->names.items[i]);
    free(f->names.items);
}

static int dim_named(const hl_planner *planner, int func, const char *var) {
    const hl_sched_stage *pure = hl_plan_stage(planner, func, 0);
    int loop = hl_sched_find_loop(pure, var);
    return loop < 0 ? -1 : pure->loops.items[loop].dim;
}

/* Each task has its own row of partial sums, so the loop over tasks goes outermost. */
static void run_in_tasks(hl_planner *planner, int partial, const char *task) {
    const hl_sched_func *func = hl_plan_func(planner, partial);
    const hl_sched_stage *update = &func->stages.items[1];
    int at = hl_sched_find_loop(update, task);
    hl_fix fix = {0};
    if (at >= 0 && (size_t)at + 1 < update->loops.count) {
        hl_directive *reorder = hl_fix_add(&fix, func->name, 1, "reorder()");
        for (size_t i = (size_t)at + 1; i < update->loops.count; i++)
            hl_directive_add_arg(reorder, update->loops.items[i].var);
        hl_directive_add_arg(reorder, task);
    }
    hl_fix_add(&fix, func->name, 1, "parallel(%s)", task);
    hl_plan_apply(planner, &fix);
}

/* For partial sums that have the Func's own vectors, as those of columns or of a histogram's bins do. */
static void vectorize_as_the_func(hl_planner *planner, int func, int partial) {
    int dim = planner->funcs[func].dense_dim;
    int64_t lanes = planner->subject->vector_bytes / HL_MAX(hl_plan_func(planner, func)->bytes, 1);
    for (int s = 0; s < 2; s++) {
        const hl_sched_stage *stage = hl_plan_stage(planner, partial, s);
        const hl_sched_loop *loop = hl_pure_loop(stage, dim), *rvar = rvar_loop(stage, false);
        const char *name = hl_plan_func(planner, partial)->name;
        hl_fix fix = {0};
        if (!loop || loop->extent < lanes)
            continue;
        if (rvar) {
            hl_directive *reorder = hl_fix_add(&fix, name, s, "reorder(%s)", loop->var);
            for (size_t i = 0; i < stage->loops.count; i++)
                if (stage->loops.items[i].kind == HL_VAR_RVAR)
                    hl_directive_add_arg(reorder, stage->loops.items[i].var);
        }
        hl_fix_add(&fix, name, s, "vectorize(%s, %lld)", loop->var, (long long)lanes);
        hl_plan_apply(planner, &fix);
    }
}

static int64_t lanes_of_partial_sums(hl_planner *planner, const hl_planned_nest *nest) {
    const hl_sched_stage *stage = hl_plan_stage(planner, nest->func, nest->stage);
    bool has_own_lanes =
        nest->lane_dim >= 0 && !hl_plan_transposed_call(planner, nest->func, nest->stage, nest->lane_dim);
    if (stage->scatters || !stage->is_commutative || has_own_lanes)
        return 0;
    /* Several registers, so that no addition waits for the one before. */
    int64_t lanes = 4 * planner->subject->vector_bytes / HL_MAX(hl_plan_func(planner, nest->func)->bytes, 1);
    while (lanes * 2 > rvar_loop(stage, false)->extent)
        lanes /= 2;
    return lanes < HL_SHORT_EXTENT ? 0 : hl_plan_choose(planner, nest->func, HL_CHOICE_LANES, lanes);
}

/* How many trips of the outermost RVar make a task, or 0 for no tasks. */
static int64_t trips_per_task(hl_planner *planner, const hl_planned_nest *nest, int64_t lanes) {
    const hl_sched_stage *stage = hl_plan_stage(planner, nest->func, nest->stage);
    double steps = hl_stage_steps(stage), points = hl_stage_points(stage) / steps;
    if (!nest->is_parallel || steps < 16 * points || nest->row_dim >= 0)
        return 0;
    const hl_sched_loop *outer = rvar_loop(stage, true);
    int64_t trips = outer->extent / (outer == rvar_loop(stage, false) && lanes ? lanes : 1), size = 1;
    while (size * 2 * 8 * planner->subject->processors <= trips)
        size *= 2;
    return HL_MIN(hl_plan_choose(planner, nest->func, HL_CHOICE_ROWS, size), trips);
}

/* With no tasks of their own, the partial sums of one element are made just before they are added up. */
static void sum_element_by_element(hl_planner *planner, hl_planned_nest *nest, int partial) {
    nest->lane_dim = -1;
    if (nest->row_dim < 0 &&
        hl_pure_loop(hl_plan_stage(planner, nest->func, nest->stage), planner->funcs[nest->func].dense_dim)) {
        nest->row_dim = planner->funcs[nest->func].dense_dim;
        nest->rows = 16;
    }
    hl_plan_apply_nest(planner, nest);
    const hl_sched_stage *stage = hl_plan_stage(planner, nest->func, nest->stage);
    hl_fix fix = {0};
    for (size_t i = 0; !fix.count && i < stage->loops.count; i++)
        if (stage->loops.items[i].kind == HL_VAR_PURE)
            hl_fix_add(&fix, hl_plan_func(planner, partial)->name, 0, "compute_at(%s, %s)",
                       hl_plan_func(planner, nest->func)->name, stage->loops.items[i].var);
    hl_plan_apply(planner, &fix);
}

bool hl_plan_partial_sums(hl_planner *planner, int func, int index) {
    const hl_sched_stage *stage = hl_plan_stage(planner, func, index);
    if (!stage->is_associative || !rvar_loop(stage, false) || planner->funcs[func].work < LEAST_FACTORED_WORK)
        return false;
    hl_planned_nest nest = hl_plan_nest(planner, func, index);
    int64_t lanes = lanes_of_partial_sums(planner, &nest), trips = trips_per_task(planner, &nest, lanes);
    if (!lanes && !trips)
        return false;
    factoring f = {planner, func, .stage = index};
    const char *lane_rvar = lanes ? split_rvar(&f, rvar_loop(stage, false)->var, true, lanes) : NULL;
    const char *task_rvar = trips ? split_rvar(&f, rvar_loop(stage, true)->var, false, trips) : NULL;
    const char *lane = new_var(&f, "lane", ""), *task = new_var(&f, "task", "");
    hl_directive *rfactor = add_rfactor(&f);
    if (lanes)
        keep_as(rfactor, lane_rvar, lane);
    if (trips)
        keep_as(rfactor, task_rvar, task);
    int partial = apply_factoring(&f);
    if (partial >= 0) {
        hl_plan_explain(planner, trips ? "serial" : "scalar", "Sum in parts, which lanes and threads can share.");
        if (trips)
            run_in_tasks(planner, partial, task);
        else
            sum_element_by_element(planner, &nest, partial);
        if (lanes) {
            hl_plan_in_registers(planner, partial, dim_named(planner, partial, lane), func);
        } else {
            vectorize_as_the_func(planner, func, partial);
            hl_plan_unroll_rvars(planner, partial, 1, func);
        }
    }
    factoring_fini(&f);
    return partial >= 0;
}

/* The Func's own elements are in memory, where the compiler cannot tell that a tile's rows do not overlap. */
bool hl_plan_own_accumulator(hl_planner *planner, hl_planned_nest *nest) {
    const hl_sched_stage *stage = hl_plan_stage(planner, nest->func, nest->stage);
    const hl_sched_loop *outer = rvar_loop(stage, true);
    if (!stage->is_associative || !outer)
        return false;
    int64_t trips = outer->extent;
    while (trips % 2 == 0 && trips > STEPS_PER_ACCUMULATOR)
        trips /= 2;
    factoring f = {planner, nest->func, .stage = nest->stage};
    const char *part = split_rvar(&f, outer->var, false, trips), *var = new_var(&f, "part", "");
    keep_as(add_rfactor(&f), part, var);
    int partial = apply_factoring(&f);
    if (partial >= 0) {
        hl_plan_apply_nest(planner, nest);
        hl_plan_place(planner, partial, HL_AT_VECTOR);
        hl_plan_in_registers(planner, partial, nest->lane_dim, nest->func);
    }
    factoring_fini(&f);
    return partial >= 0;
}
