/* How a plan cuts and nests one stage's loops. */
#include "monitor/tune/plan/planner.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_ROWS = 32, TASKS_PER_PROCESSOR = 4, MAX_LOOPS = 48 };
/* In operations. Less than this does not repay waking the threads. */
#define LEAST_PARALLEL_WORK 2e5

bool hl_plan_is_root(const hl_planner *planner, int func) {
    return hl_plan_func(planner, func)->compute.kind == HL_LEVEL_ROOT || hl_plan_func(planner, func)->is_output;
}

int64_t hl_plan_natural_lanes(const hl_planner *planner, int func, int stage) {
    const hl_sched_calls *loads = &hl_plan_stage(planner, func, stage)->loads;
    int bytes = HL_MAX(hl_plan_func(planner, func)->bytes, 1);
    for (size_t i = 0; i < loads->count; i++)
        bytes = HL_MIN(bytes, HL_MAX(hl_plan_func(planner, loads->items[i].func)->bytes, 1));
    return HL_MAX(planner->subject->vector_bytes / bytes, 2);
}

static int64_t extent_of(const hl_planner *planner, const hl_planned_nest *nest, int dim) {
    const hl_sched_loop *loop = hl_pure_loop(hl_plan_stage(planner, nest->func, nest->stage), dim);
    return loop ? loop->extent : 0;
}

/* The outermost with enough trips to share out, or else the longest that is not short. */
static int find_row_dim(const hl_planner *planner, const hl_planned_nest *nest) {
    int64_t enough = HL_MAX(16, TASKS_PER_PROCESSOR * planner->subject->processors), longest = HL_SHORT_EXTENT;
    int found = -1;
    for (int d = (int)hl_plan_func(planner, nest->func)->dims.count; d-- && longest < enough;) {
        if (d != nest->lane_dim && extent_of(planner, nest, d) > longest) {
            longest = extent_of(planner, nest, d);
            found = d;
        }
    }
    return found;
}

/* With that of the producers that will be computed inside it, as far as can be told before their turn. */
static double work_under(const hl_planner *planner, int func, int index) {
    const hl_sched_stage *stage = hl_plan_stage(planner, func, index);
    double points = hl_stage_points(stage), work = points * (1 + stage->inlined_cost);
    for (size_t i = 0; points > 1024 && i < stage->loads.count; i++)
        if (hl_index_following(&stage->loads.items[i], (int)hl_plan_func(planner, func)->dims.count - 1) >= 0)
            work += hl_plan_survey(planner, stage->loads.items[i].func).work;
    return work;
}

/* A scan needs all of its rows at once, so a consumer that is to hold one is cut into columns. */
static bool reads_scan_of_rows(const hl_planner *planner, const hl_planned_nest *nest) {
    const hl_sched_calls *loads = &hl_plan_stage(planner, nest->func, nest->stage)->loads;
    for (size_t i = 0; i < loads->count; i++) {
        const hl_sched_func *producer = hl_plan_func(planner, loads->items[i].func);
        int row = hl_index_following(&loads->items[i], nest->row_dim);
        int lane = hl_index_following(&loads->items[i], nest->lane_dim);
        for (size_t s = 1; row >= 0 && s < producer->stages.count; s++) {
            const hl_sched_stage *update = &producer->stages.items[s];
            const hl_sched_loop *loop = hl_pure_loop(update, row);
            if (update->is_scan && (!loop || loop->kind != HL_VAR_PURE) && hl_pure_loop(update, lane))
                return true;
        }
    }
    return false;
}

static void cut_for_tasks(hl_planner *planner, hl_planned_nest *nest) {
    int64_t tasks = (int64_t)TASKS_PER_PROCESSOR * planner->subject->processors;
    if (nest->row_dim >= 0 && !reads_scan_of_rows(planner, nest)) {
        nest->rows = hl_plan_choose(planner, HL_ALL_FUNCS, HL_CHOICE_ROWS, USUAL_ROWS);
        while (nest->rows > 1 && nest->rows * tasks > extent_of(planner, nest, nest->row_dim))
            nest->rows /= 2;
        nest->columns = hl_plan_choose(planner, HL_ALL_FUNCS, HL_CHOICE_COLUMNS, HL_WHOLE);
        return;
    }
    int64_t width = extent_of(planner, nest, nest->lane_dim);
    bool is_line = hl_stage_points(hl_plan_stage(planner, nest->func, nest->stage)) < 16 * (double)width;
    nest->columns = is_line ? 16384 : 128;
    while (nest->columns > nest->lanes && nest->columns * tasks > width)
        nest->columns /= 2;
}

hl_planned_nest hl_plan_nest(hl_planner *planner, int func, int stage) {
    hl_planned_nest nest = {
        .func = func, .stage = stage, .block_dim = -1, .block = 1, .columns = HL_WHOLE, .rows = HL_WHOLE};
    nest.lane_dim = planner->funcs[func].dense_dim;
    if (extent_of(planner, &nest, nest.lane_dim) < HL_SHORT_EXTENT)
        nest.lane_dim = -1;
    nest.row_dim = find_row_dim(planner, &nest);
    int scale = hl_plan_choose(planner, HL_ALL_FUNCS, HL_CHOICE_LANE_SCALE, 100);
    nest.lanes = HL_MAX(hl_plan_natural_lanes(planner, func, stage) * scale / 100, 2);
    nest.is_parallel = hl_plan_is_root(planner, func) && work_under(planner, func, stage) >= LEAST_PARALLEL_WORK;
    if (nest.is_parallel)
        cut_for_tasks(planner, &nest);
    return nest;
}

/* A nest on its way to directives. Loops' names are owned. */
typedef struct nest_builder {
    hl_planner *planner;
    const hl_planned_nest *nest;
    const char *func;
    const hl_sched_stage *stage;
    hl_fix splits, types;
    char *order[MAX_LOOPS];
    int count;
} nest_builder;

static const char *put_loop(nest_builder *builder, const char *var) {
    for (int i = 0; i < builder->count; i++)
        if (strcmp(builder->order[i], var) == 0)
            return builder->order[i];
    return builder->order[builder->count++] = hl_strdup(var);
}

static const char *var_of(const nest_builder *builder, int dim) {
    return hl_pure_loop(builder->stage, dim)->var;
}

/* As is usual in Halide, the middle loop keeps the Var's name. */
static const char *split_off(nest_builder *builder, int dim, bool is_inner, int64_t factor) {
    const char *var = var_of(builder, dim);
    char *made = hl_schedule_new_var(builder->planner->schedule, builder->nest->func, var, is_inner ? "i" : "o");
    hl_fix_add(&builder->splits, builder->func, builder->nest->stage, "split(%s, %s, %s, %lld)", var,
               is_inner ? var : made, is_inner ? made : var, (long long)factor);
    const char *kept = put_loop(builder, made);
    free(made);
    return kept;
}

static void set_type(nest_builder *builder, const char *method, const char *var) {
    hl_fix_add(&builder->types, builder->func, builder->nest->stage, "%s(%s)", method, var);
}

static void put_rvars(nest_builder *builder) {
    for (size_t i = 0; i < builder->stage->loops.count; i++)
        if (builder->stage->loops.items[i].kind == HL_VAR_RVAR)
            put_loop(builder, builder->stage->loops.items[i].var);
}

static void put_unrolled_loops(nest_builder *builder) {
    const hl_planned_nest *nest = builder->nest;
    for (size_t i = 0; nest->channels_inside && i < builder->stage->loops.count; i++) {
        const hl_sched_loop *loop = &builder->stage->loops.items[i];
        if (loop->kind == HL_VAR_PURE && loop->dim != nest->lane_dim && loop->constant_extent > 1 &&
            loop->constant_extent <= HL_SHORT_EXTENT)
            set_type(builder, "unroll", put_loop(builder, loop->var));
    }
    if (nest->block > 1)
        set_type(builder, "unroll", split_off(builder, nest->block_dim, true, nest->block));
}

/* Lanes that are innermost already need no name. */
static void put_lanes(nest_builder *builder) {
    const hl_planned_nest *nest = builder->nest;
    if (builder->stage->loops.items[0].dim == nest->lane_dim && builder->stage->loops.items[0].kind == HL_VAR_PURE)
        hl_fix_add(&builder->splits, builder->func, nest->stage, "vectorize(%s, %lld)", var_of(builder, nest->lane_dim),
                   (long long)nest->lanes);
    else
        set_type(builder, "vectorize", split_off(builder, nest->lane_dim, true, nest->lanes));
}

static void put_tile(nest_builder *builder) {
    const hl_planned_nest *nest = builder->nest;
    if (nest->lane_dim >= 0)
        put_lanes(builder);
    put_unrolled_loops(builder);
    if (!nest->rvars_outside)
        put_rvars(builder);
    if (nest->lane_dim >= 0 && nest->columns != nest->lanes)
        put_loop(builder, var_of(builder, nest->lane_dim));
    put_rvars(builder);
    for (size_t i = 0; i < builder->stage->loops.count; i++) {
        const hl_sched_loop *loop = &builder->stage->loops.items[i];
        if (loop->dim < 0 || (loop->dim != nest->lane_dim && loop->dim != nest->row_dim))
            put_loop(builder, loop->var);
    }
}

/* The loop over a dimension's tiles, or NULL if one tile has all of it. */
static const char *put_tiles_along(nest_builder *builder, int dim, int64_t tile, int64_t step) {
    if (dim < 0 || tile == HL_WHOLE)
        return NULL;
    return tile <= step ? put_loop(builder, var_of(builder, dim)) : split_off(builder, dim, false, tile / step);
}

static void put_tiles(nest_builder *builder) {
    const hl_planned_nest *nest = builder->nest;
    int64_t row_step = nest->block_dim == nest->row_dim ? nest->block : 1;
    if (nest->row_dim >= 0 && nest->rows > row_step)
        put_loop(builder, var_of(builder, nest->row_dim));
    const char *across = put_tiles_along(builder, nest->lane_dim, nest->columns, nest->lanes);
    const char *down = put_tiles_along(builder, nest->row_dim, nest->rows, row_step);
    const char *tasks = down ? down : across ? across : nest->row_dim >= 0 ? var_of(builder, nest->row_dim) : NULL;
    if (!nest->is_parallel || !tasks)
        return;
    int64_t enough = (int64_t)TASKS_PER_PROCESSOR * builder->planner->subject->processors;
    if (across && down && extent_of(builder->planner, nest, nest->row_dim) < enough * nest->rows)
        hl_fix_add(&builder->types, builder->func, nest->stage, "fuse(%s, %s, %s)", across, down, down);
    set_type(builder, "parallel", tasks);
}

/* It names only the loops up to the last that is out of place. */
static void apply_order(const nest_builder *builder) {
    const hl_sched_stage *stage = hl_plan_stage(builder->planner, builder->nest->func, builder->nest->stage);
    int count = builder->count;
    for (size_t at = stage->loops.count;
         count && at && !strcmp(stage->loops.items[at - 1].var, builder->order[count - 1]); at--)
        count--;
    if (count < 2)
        return;
    hl_fix fix = {0};
    hl_directive *reorder = hl_fix_add(&fix, builder->func, builder->nest->stage, "reorder()");
    for (int i = 0; i < count; i++)
        hl_directive_add_arg(reorder, builder->order[i]);
    hl_plan_apply(builder->planner, &fix);
}

/* Asks the search for its wishes, and makes them fit the extents. */
static void settle(hl_planner *planner, hl_planned_nest *nest) {
    int64_t width = extent_of(planner, nest, nest->lane_dim), height = extent_of(planner, nest, nest->row_dim);
    while (nest->lanes > HL_MAX(width, 2))
        nest->lanes /= 2;
    if (nest->lane_dim >= 0)
        nest->lanes = HL_MIN(hl_plan_choose(planner, nest->func, HL_CHOICE_LANES, nest->lanes), width);
    if (nest->is_parallel) {
        nest->is_parallel = hl_plan_choose_whether(planner, nest->func, HL_CHOICE_PARALLEL, true);
        nest->rows = hl_plan_choose(planner, nest->func, HL_CHOICE_ROWS, nest->rows);
        nest->columns = hl_plan_choose(planner, nest->func, HL_CHOICE_COLUMNS, nest->columns);
    }
    nest->block = HL_MAX(HL_MIN(nest->block, extent_of(planner, nest, nest->block_dim)), 1);
    nest->columns = nest->columns >= width ? HL_WHOLE : HL_MAX(nest->columns / nest->lanes, 1) * nest->lanes;
    nest->rows = nest->rows >= height ? HL_WHOLE : nest->rows;
}

/* One at a time, so that a loop which cannot have its type does not cost the others theirs. */
static void apply_each(hl_planner *planner, const hl_fix *fix) {
    for (size_t i = 0; i < fix->count; i++) {
        hl_fix one = {0};
        hl_fix_append_one(&one, &fix->items[i]);
        hl_plan_apply(planner, &one);
    }
}

void hl_plan_apply_nest(hl_planner *planner, hl_planned_nest *nest) {
    settle(planner, nest);
    char *func = hl_strdup(hl_plan_func(planner, nest->func)->name);
    nest_builder builder = {planner, nest, func, .stage = hl_plan_stage(planner, nest->func, nest->stage)};
    if (builder.stage->loops.count + 4 <= MAX_LOOPS) {
        put_tile(&builder);
        put_tiles(&builder);
    }
    if (hl_plan_apply(planner, &builder.splits)) {
        apply_order(&builder);
        apply_each(planner, &builder.types);
    }
    for (int i = 0; i < builder.count; i++)
        free(builder.order[i]);
    hl_fix_fini(&builder.types);
    free(func);
}
