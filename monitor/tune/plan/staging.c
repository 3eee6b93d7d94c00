/* Copies that a plan puts between a stage and what it would read across the rows. */
#include "monitor/tune/plan/planner.h"

enum { BLOCK_BYTES = 32, TRANSPOSED_TILE = 64 };

const hl_sched_call *hl_plan_transposed_call(const hl_planner *planner, int func, int stage, int lane_dim) {
    const hl_sched_calls *calls = &hl_plan_stage(planner, func, stage)->calls;
    for (const hl_sched_call *call = calls->items; call < calls->items + calls->count; call++) {
        int along = hl_index_following(call, lane_dim), dense = hl_plan_survey(planner, call->func).dense_dim;
        if (along >= 0 && dense >= 0 && along != dense && hl_plan_survey(planner, call->func).points >= 4096 &&
            (call->index[dense].kind == HL_INDEX_AFFINE || call->index[dense].rvars))
            return call;
    }
    return NULL;
}

/* Returns a wrapper at root whose storage runs along `dim`, or -1. A Buffer, unlike an ImageParam, can have none. */
static int wrap(hl_planner *planner, int producer, int consumer, int dim) {
    hl_fix fix = {0};
    hl_directive *in =
        hl_fix_add(&fix, hl_plan_func(planner, producer)->name, 0, "in(%s)", hl_plan_func(planner, consumer)->name);
    hl_fix_add(&fix, in->result, 0, "compute_root()");
    if (!hl_plan_apply(planner, &fix))
        return -1;
    int wrapper = (int)planner->schedule->funcs.count - 1;
    if (dim != 0)
        hl_fix_add_storage_order(&fix, hl_plan_func(planner, wrapper), dim);
    hl_plan_apply(planner, &fix);
    return wrapper;
}

/* It loads whole rows and stores them interleaved, which Halide does with shuffles. */
static void turn_in_registers(hl_planner *planner, int wrapper, int dense, int along) {
    const hl_sched_func *func = hl_plan_func(planner, wrapper);
    const char *row = func->dims.items[dense].var, *column = func->dims.items[along].var;
    hl_fix fix = {0};
    if (dense > along)
        hl_fix_add(&fix, func->name, 0, "reorder(%s, %s)", row, column);
    hl_fix_add(&fix, func->name, 0, "vectorize(%s)", row);
    hl_fix_add(&fix, func->name, 0, "unroll(%s)", column);
    hl_plan_apply(planner, &fix);
}

bool hl_plan_transpose(hl_planner *planner, hl_planned_nest *nest) {
    const hl_sched_call *call = hl_plan_transposed_call(planner, nest->func, nest->stage, nest->lane_dim);
    if (!call)
        return false;
    int producer = call->func, dense = hl_plan_survey(planner, producer).dense_dim;
    int along = hl_index_following(call, nest->lane_dim), block_dim = call->index[dense].dim;
    const hl_sched_loop *rows = hl_pure_loop(hl_plan_stage(planner, nest->func, nest->stage), block_dim);
    if (!rows || rows->extent < 16)
        return false;
    hl_plan_explain(planner, "storage_order", "Read across the rows in small square tiles, which stay in the cache.");
    nest->row_dim = nest->block_dim = block_dim;
    nest->lanes = HL_MIN(HL_MAX(BLOCK_BYTES / HL_MAX(hl_plan_func(planner, producer)->bytes, 1), 4), 16);
    nest->block = hl_plan_choose(planner, nest->func, HL_CHOICE_BLOCK, nest->lanes);
    nest->rows = nest->columns = TRANSPOSED_TILE;
    hl_plan_apply_nest(planner, nest);
    if (!hl_plan_choose_whether(planner, nest->func, HL_CHOICE_PACK, true))
        return true;
    int wrapper = wrap(planner, producer, nest->func, along);
    if (wrapper >= 0 && hl_plan_place(planner, wrapper, HL_AT_VECTOR))
        turn_in_registers(planner, wrapper, dense, along);
    return true;
}

/* One that the lanes and the sum move through, and that is read many times over. */
static const hl_sched_call *shared_operand(const hl_planner *planner, int func, int index, int lane_dim, int chooser) {
    const hl_sched_stage *stage = hl_plan_stage(planner, func, index);
    double evaluations = planner->funcs[chooser].points * hl_stage_steps(stage);
    for (const hl_sched_call *call = stage->calls.items; call < stage->calls.items + stage->calls.count; call++) {
        int along = hl_index_following(call, lane_dim);
        bool is_shared = along >= 0 && !call->index[along].rvars && call->dim_count > 1;
        for (int d = 0; d < call->dim_count; d++)
            is_shared &= d == along || call->index[d].kind == HL_INDEX_CONSTANT;
        if (is_shared && evaluations >= 8 * hl_plan_survey(planner, call->func).points)
            return call;
    }
    return NULL;
}

void hl_plan_pack_operand(hl_planner *planner, int func, int stage, int lane_dim, int chooser) {
    const hl_sched_call *call = shared_operand(planner, func, stage, lane_dim, chooser);
    if (!call)
        return;
    int along = hl_index_following(call, lane_dim);
    bool is_transposed = along != hl_plan_survey(planner, call->func).dense_dim;
    if (!hl_plan_choose_whether(planner, chooser, HL_CHOICE_PACK, is_transposed))
        return;
    int wrapper = wrap(planner, call->func, func, along);
    if (wrapper < 0)
        return;
    hl_plan_place(planner, wrapper, HL_AT_TILE);
    const hl_sched_func *copy = hl_plan_func(planner, wrapper);
    int64_t lanes = HL_MIN(hl_plan_natural_lanes(planner, wrapper, 0), copy->dims.items[along].extent);
    hl_fix fix = {0};
    if (lanes > 1)
        hl_fix_add(&fix, copy->name, 0, "vectorize(%s, %lld)", copy->dims.items[along].var, (long long)lanes);
    hl_plan_apply(planner, &fix);
}
