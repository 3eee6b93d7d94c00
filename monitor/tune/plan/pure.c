/* What a plan does with a Func's storage, its bounds and the loops of its pure definition. */
#include "monitor/tune/plan/planner.h"

#include <string.h>

static void store_densely(hl_planner *planner, int index) {
    const hl_sched_func *func = hl_plan_func(planner, index);
    int dense = planner->funcs[index].dense_dim;
    if (func->is_output || dense < 0 || func->storage.items[0] == dense)
        return;
    hl_fix fix = {0};
    hl_fix_add_storage_order(&fix, func, dense);
    hl_plan_apply(planner, &fix);
}

void hl_fix_add_storage_order(hl_fix *fix, const hl_sched_func *func, int innermost) {
    hl_directive *order = hl_fix_add(fix, func->name, 0, "reorder_storage(%s)", func->dims.items[innermost].var);
    for (size_t i = 0; i < func->storage.count; i++)
        if (func->storage.items[i] != innermost)
            hl_directive_add_arg(order, func->dims.items[func->storage.items[i]].var);
}

/* Whether its value, or that of a Func inlined into it, has a select, which unrolling may decide. */
static bool selects(const hl_planner *planner, int func, int depth) {
    const hl_sched_stage *stage = hl_plan_stage(planner, func, 0);
    bool found = false;
    for (size_t i = 0; i < stage->values.count; i++)
        found |= strstr(stage->values.items[i], "select(") || strstr(stage->values.items[i], "mux(");
    for (size_t i = 0; depth && !found && i < stage->calls.count; i++) {
        const hl_sched_func *callee = hl_plan_func(planner, stage->calls.items[i].func);
        found = callee->is_inlined && callee->stages.count && selects(planner, stage->calls.items[i].func, depth - 1);
    }
    return found;
}

static bool wants_channels_inside(hl_planner *planner, int index) {
    const hl_sched_func *func = hl_plan_func(planner, index);
    bool has_channels = false, usual = planner->funcs[index].is_interleaved || selects(planner, index, 4);
    for (size_t d = 0; d < func->dims.count; d++)
        has_channels |= func->dims.items[d].total_extent > 1 && func->dims.items[d].total_extent <= HL_SHORT_EXTENT;
    const hl_sched_calls *loads = &func->stages.items[0].loads;
    for (size_t i = 0; i < loads->count; i++)
        usual |= hl_plan_survey(planner, loads->items[i].func).is_interleaved;
    return has_channels && hl_plan_choose_whether(planner, index, HL_CHOICE_CHANNELS, usual);
}

static void bound_channels(hl_planner *planner, int index) {
    const hl_sched_func *func = hl_plan_func(planner, index);
    const hl_argument_probe *buffer = planner->funcs[index].buffer;
    hl_fix fix = {0};
    for (int d = 0; buffer && d < buffer->dim_count; d++)
        if (buffer->dims[d].extent > 1 && buffer->dims[d].extent <= HL_SHORT_EXTENT && !func->dims.items[d].is_bounded)
            hl_fix_add(&fix, func->name, 0, "bound(%s, %d, %d)", func->dims.items[d].var, buffer->dims[d].min,
                       buffer->dims[d].extent);
    hl_plan_apply(planner, &fix);
}

/* Halide loads f(x / 2) as a dense vector only if it knows whether x is even, and else gathers. */
static void align_upsampling(hl_planner *planner, hl_planned_nest *nest) {
    const hl_sched_func *func = hl_plan_func(planner, nest->func);
    const hl_sched_calls *loads = &func->stages.items[0].loads;
    bool halves = false;
    for (size_t i = 0; i < loads->count; i++) {
        int dim = hl_index_following(&loads->items[i], nest->lane_dim);
        halves |= dim >= 0 && loads->items[i].index[dim].scale == 0.5;
    }
    const hl_argument_probe *buffer = planner->funcs[nest->func].buffer;
    if (!halves || func->dims.items[nest->lane_dim].is_bounded ||
        (buffer && (buffer->dims[nest->lane_dim].min | buffer->dims[nest->lane_dim].extent) & 1) ||
        !hl_plan_choose_whether(planner, nest->func, HL_CHOICE_ALIGN, true))
        return;
    hl_fix fix = {0};
    hl_fix_add(&fix, func->name, 0, "align_bounds(%s, 2)", func->dims.items[nest->lane_dim].var);
    hl_plan_apply(planner, &fix);
    nest->lanes *= 2;
}

void hl_plan_pure_loops(hl_planner *planner, int func) {
    store_densely(planner, func);
    if (!hl_stage_is_plain(hl_plan_stage(planner, func, 0)))
        return;
    hl_planned_nest nest = hl_plan_nest(planner, func, 0);
    nest.channels_inside = wants_channels_inside(planner, func);
    if (nest.channels_inside)
        bound_channels(planner, func);
    if (nest.lane_dim >= 0)
        align_upsampling(planner, &nest);
    int accumulator = hl_plan_accumulator_of(planner, func);
    if (accumulator >= 0)
        hl_plan_register_tile(planner, &nest, accumulator);
    else if (hl_plan_transpose(planner, &nest))
        return;
    if (nest.channels_inside && hl_plan_func(planner, func)->is_output)
        hl_plan_explain(planner, "unroll", "Unroll the channels inside the vectors, and run strips in parallel.");
    else if (nest.is_parallel)
        hl_plan_explain(planner, "serial", HL_IN_STRIPS);
    hl_plan_apply_nest(planner, &nest);
}
