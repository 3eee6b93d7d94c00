/* What a plan does with update stages: sums stay in registers, and scans run down columns. */
#include "monitor/tune/plan/planner.h"

/* A sum of fewer steps is a stencil: it is unrolled, and needs no tile. */
enum { LONG_SUM = 32 };

static int longest_update(const hl_sched_func *func) {
    int longest = 1;
    for (size_t s = 2; s < func->stages.count; s++)
        if (hl_stage_steps(&func->stages.items[s]) > hl_stage_steps(&func->stages.items[longest]))
            longest = (int)s;
    return longest;
}

/* Whether it sums along the rows of an operand that it reads only once, as a dot product does. Vectors must then run
 * along the sum; an operand that is read often can be transposed first. */
static bool sums_along_rows(const hl_planner *planner, int func, int index, int lane_dim) {
    const hl_sched_stage *stage = hl_plan_stage(planner, func, index);
    const hl_sched_call *call = hl_plan_transposed_call(planner, func, index, lane_dim);
    if (!call || hl_stage_steps(stage) < LONG_SUM || !stage->is_associative)
        return false;
    hl_func_survey operand = hl_plan_survey(planner, call->func);
    return call->index[operand.dense_dim].kind == HL_INDEX_CONSTANT && hl_stage_points(stage) < 8 * operand.points;
}

static bool is_plain_sum(const hl_sched_func *func) {
    bool plain = func->stages.count > 1 && hl_plan_may_move(func) && func->consumers.count == 1;
    for (size_t s = 0; s < func->stages.count; s++) {
        const hl_sched_stage *stage = &func->stages.items[s];
        plain &= hl_stage_is_plain(stage) && !stage->is_scan && !stage->scatters;
        for (size_t d = 0; plain && d < func->dims.count; d++)
            plain = hl_pure_loop(stage, (int)d) && hl_pure_loop(stage, (int)d)->kind == HL_VAR_PURE;
    }
    return plain;
}

static bool accumulates(const hl_planner *planner, int consumer, const hl_sched_call *load) {
    const hl_sched_func *sum = hl_plan_func(planner, load->func);
    int wanted = hl_plan_wanted(planner, load->func, HL_CHOICE_PLACEMENT);
    int lane_dim = hl_index_following(load, hl_plan_survey(planner, consumer).dense_dim);
    if ((wanted && wanted != HL_AT_VECTOR) || !is_plain_sum(sum) || lane_dim < 0 || load->count > HL_SHORT_EXTENT)
        return false;
    for (int d = 0; d < load->dim_count; d++) {
        const hl_sched_index *index = &load->index[d];
        bool is_own_point = index->kind == HL_INDEX_AFFINE && index->scale == 1 && index->min == index->max;
        if (!is_own_point && (index->kind != HL_INDEX_CONSTANT || index->max - index->min >= HL_SHORT_EXTENT))
            return false;
    }
    /* Where the consumer has dimensions that the sum lacks, such as channels, it would be computed for each. */
    return hl_plan_survey(planner, consumer).points < 1.5 * hl_plan_survey(planner, load->func).points &&
           !sums_along_rows(planner, load->func, longest_update(sum), lane_dim);
}

int hl_plan_accumulator_of(const hl_planner *planner, int func) {
    const hl_sched_calls *loads = &hl_plan_stage(planner, func, 0)->loads;
    int found = -1;
    for (size_t i = 0; i < loads->count; i++)
        if (accumulates(planner, func, &loads->items[i]) &&
            (found < 0 || hl_plan_survey(planner, loads->items[i].func).work > planner->funcs[found].work))
            found = loads->items[i].func;
    return found;
}

bool hl_plan_is_accumulator(const hl_planner *planner, int func) {
    const hl_sched_func *sum = hl_plan_func(planner, func);
    if (sum->consumers.count != 1 || !hl_plan_func(planner, sum->consumers.items[0])->stages.count)
        return false;
    const hl_sched_call *load = hl_sched_find_call(&hl_plan_stage(planner, sum->consumers.items[0], 0)->loads, func);
    return load && accumulates(planner, sum->consumers.items[0], load);
}

/* A long dimension along which a vector that the sum loads stays the same, so that a block of rows shares it; or -1. */
static int find_block_dim(const hl_sched_func *sum, int index, int lane_dim) {
    const hl_sched_stage *stage = &sum->stages.items[index];
    for (int d = 0; hl_stage_steps(stage) >= LONG_SUM && d < (int)sum->dims.count; d++) {
        if (d == lane_dim || !hl_pure_loop(stage, d) || sum->dims.items[d].total_extent <= HL_SHORT_EXTENT)
            continue;
        for (size_t i = 0; i < stage->loads.count; i++)
            if (hl_index_following(&stage->loads.items[i], lane_dim) >= 0 &&
                hl_index_following(&stage->loads.items[i], d) < 0)
                return d;
    }
    return -1;
}

/* Half of the registers hold sums, and the rest their operands. A column of tiles reads one panel of the shared one. */
static void shape_tile(hl_planner *planner, hl_planned_nest *nest, int sum, int block_dim) {
    int64_t lanes = planner->subject->vector_bytes / HL_MAX(hl_plan_func(planner, sum)->bytes, 1);
    bool has_block = block_dim >= 0 && hl_plan_is_root(planner, nest->func);
    nest->lanes = lanes * (has_block ? planner->subject->vector_registers / 8 : 4);
    if (has_block) {
        nest->block_dim = block_dim;
        nest->block = hl_plan_choose(planner, nest->func, HL_CHOICE_BLOCK, 4);
    }
    if (has_block && nest->is_parallel && block_dim == nest->row_dim) {
        int64_t width = hl_plan_func(planner, nest->func)->dims.items[nest->lane_dim].extent;
        int wanted = hl_plan_wanted(planner, nest->func, HL_CHOICE_LANES);
        nest->columns = wanted ? wanted : nest->lanes;
        nest->rows = width >= nest->columns * 4 * planner->subject->processors ? HL_WHOLE : 16 * nest->block;
    }
    hl_plan_explain(planner, "register_reuse", HL_IN_REGISTERS);
}

void hl_plan_register_tile(hl_planner *planner, hl_planned_nest *nest, int accumulator) {
    const hl_sched_call *load = hl_sched_find_call(&hl_plan_stage(planner, nest->func, 0)->loads, accumulator);
    const hl_sched_func *sum = hl_plan_func(planner, accumulator);
    int update = longest_update(sum);
    if (nest->lane_dim < 0 || hl_stage_steps(&sum->stages.items[update]) < LONG_SUM)
        return;
    int block_dim = find_block_dim(sum, update, hl_index_following(load, nest->lane_dim));
    shape_tile(planner, nest, accumulator, block_dim < 0 ? -1 : load->index[block_dim].dim);
}

static void hold_stage_in_registers(hl_planner *planner, int index, int stage_index, int lane_dim) {
    const hl_sched_func *func = hl_plan_func(planner, index);
    const hl_sched_stage *stage = &func->stages.items[stage_index];
    const hl_sched_loop *lanes = hl_pure_loop(stage, lane_dim);
    if (!lanes)
        return;
    hl_fix fix = {0}, order = {0};
    hl_directive *reorder = hl_fix_add(&order, func->name, stage_index, "reorder(%s)", lanes->var);
    if (lanes->constant_extent > 1)
        hl_fix_add(&fix, func->name, stage_index, "vectorize(%s)", lanes->var);
    else if (lanes->extent >= HL_SHORT_EXTENT)
        hl_fix_add(&fix, func->name, stage_index, "vectorize(%s, %lld)", lanes->var,
                   (long long)HL_MIN(lanes->extent, hl_plan_natural_lanes(planner, index, stage_index)));
    for (const hl_sched_loop *loop = stage->loops.items; loop < stage->loops.items + stage->loops.count; loop++) {
        if (loop != lanes && loop->kind == HL_VAR_PURE && loop->constant_extent > 1 && loop->constant_extent <= 16) {
            hl_directive_add_arg(reorder, loop->var);
            hl_fix_add(&fix, func->name, stage_index, "unroll(%s)", loop->var);
        }
    }
    for (size_t i = 0; i < stage->loops.count; i++)
        if (stage->loops.items[i].kind == HL_VAR_RVAR)
            hl_directive_add_arg(reorder, stage->loops.items[i].var);
    if (lanes != stage->loops.items && reorder->args.count > 1)
        hl_plan_apply(planner, &order);
    hl_fix_fini(&order);
    hl_plan_apply(planner, &fix);
}

void hl_plan_in_registers(hl_planner *planner, int func, int lane_dim, int chooser) {
    hl_fix fix = {0};
    if (hl_plan_func(planner, func)->storage.items[0] != lane_dim)
        hl_fix_add_storage_order(&fix, hl_plan_func(planner, func), lane_dim);
    hl_plan_apply(planner, &fix);
    for (int s = 0; s < (int)hl_plan_func(planner, func)->stages.count; s++) {
        hold_stage_in_registers(planner, func, s, lane_dim);
        if (hl_stage_steps(hl_plan_stage(planner, func, s)) >= LONG_SUM)
            hl_plan_pack_operand(planner, func, s, lane_dim, chooser);
        hl_plan_unroll_rvars(planner, func, s, chooser);
    }
}

void hl_plan_update(hl_planner *planner, int func, int index) {
    const hl_sched_stage *stage = hl_plan_stage(planner, func, index);
    if (!hl_stage_is_plain(stage))
        return;
    hl_planned_nest nest = hl_plan_nest(planner, func, index);
    bool is_long_sum = !stage->is_scan && !stage->scatters && hl_stage_steps(stage) >= LONG_SUM;
    double steps = hl_stage_steps(stage), points = hl_stage_points(stage) / steps;
    bool lacks_lanes = nest.lane_dim < 0 || stage->scatters || sums_along_rows(planner, func, index, nest.lane_dim);
    nest.rvars_outside = stage->is_scan;
    if (lacks_lanes || (nest.row_dim < 0 && steps > 16 * points)) {
        if (hl_plan_partial_sums(planner, func, index))
            return;
        nest.lane_dim = lacks_lanes ? -1 : nest.lane_dim;
    } else if (is_long_sum) {
        shape_tile(planner, &nest, func, find_block_dim(hl_plan_func(planner, func), index, nest.lane_dim));
        if (nest.block > 1 && hl_plan_own_accumulator(planner, &nest))
            return;
    }
    if (nest.is_parallel && !planner->kind)
        hl_plan_explain(planner, "serial", HL_IN_STRIPS);
    hl_plan_apply_nest(planner, &nest);
    hl_plan_unroll_rvars(planner, func, index, func);
}
