/* Which Funcs a plan inlines. */
#include "monitor/tune/plan/planner.h"

/* A store, and the traffic that it causes, against one operation. */
#define STORE_COST 2

bool hl_plan_may_move(const hl_sched_func *func) {
    bool is_tied = func->is_output || func->is_memoized || func->is_async || func->is_extern;
    for (size_t i = 0; i < func->stages.count; i++)
        is_tied |= func->stages.items[i].is_computed_with;
    return !is_tied && func->origin != HL_MADE_INPUT && func->origin != HL_MADE_IMAGE;
}

/* How often each of its elements is loaded. */
static double reuse_of(const hl_planner *planner, int index) {
    const hl_sched_func *func = hl_plan_func(planner, index);
    double loads = 0;
    for (size_t i = 0; i < func->consumers.count; i++) {
        const hl_sched_func *consumer = hl_plan_func(planner, func->consumers.items[i]);
        for (size_t s = 0; s < consumer->stages.count; s++) {
            const hl_sched_call *load = hl_sched_find_call(&consumer->stages.items[s].loads, index);
            loads += load ? load->count * hl_stage_points(&consumer->stages.items[s]) : 0;
        }
    }
    return loads / hl_stage_points(&func->stages.items[0]);
}

/* Its producers have not had their turn, so each call counts as one load. */
static bool is_cheaper_inlined(hl_planner *planner, int index) {
    const hl_sched_func *func = hl_plan_func(planner, index);
    const hl_sched_stage *stage = &func->stages.items[0];
    double reuse = reuse_of(planner, index), cost = stage->cost;
    for (size_t i = 0; i < stage->calls.count; i++)
        cost += stage->calls.items[i].count;
    if (func->origin == HL_MADE_BOUNDARY) /* Lowering takes its clamps out of the steady state. */
        cost = 1;
    double allowance = hl_plan_choose(planner, HL_ALL_FUNCS, HL_CHOICE_INLINING, 120) / 100.0;
    return reuse < 1.05 || reuse * cost <= allowance * (cost + STORE_COST + reuse);
}

static bool try_inlining(hl_planner *planner, int index) {
    const hl_sched_func *func = hl_plan_func(planner, index);
    hl_fix fix = {0};
    hl_fix_add(&fix, func->name, 0, "compute_inline()");
    return hl_plan_apply(planner, &fix);
}

static void move_all_to_root(hl_planner *planner) {
    hl_fix fix = {0};
    for (size_t i = 0; i < planner->schedule->funcs.count; i++) {
        const hl_sched_func *func = hl_plan_func(planner, (int)i);
        if (hl_plan_may_move(func) && func->compute.kind != HL_LEVEL_ROOT)
            hl_fix_add(&fix, func->name, 0, "compute_root()");
        if (hl_plan_may_move(func) && func->has_store_level)
            hl_fix_add(&fix, func->name, 0, "store_root()");
    }
    hl_plan_apply(planner, &fix);
    hl_fix_fini(&planner->done);
}

void hl_plan_inlining(hl_planner *planner) {
    move_all_to_root(planner);
    hl_fix changes = {0};
    for (size_t i = planner->schedule->order.count; i--;) {
        int index = planner->schedule->order.items[i];
        const hl_sched_func *own = &planner->subject->schedule->funcs.items[index];
        if (!hl_plan_may_move(own) || own->stages.count != 1)
            continue;
        int wanted = hl_plan_wanted(planner, index, HL_CHOICE_PLACEMENT);
        bool inlines = is_cheaper_inlined(planner, index);
        if ((wanted ? wanted == HL_AT_INLINE : inlines) && try_inlining(planner, index)) {
            hl_plan_choose(planner, index, HL_CHOICE_PLACEMENT, HL_AT_INLINE);
            if (!own->is_inlined)
                hl_fix_append(&changes, &planner->done);
        }
        hl_fix_fini(&planner->done);
    }
    planner->done = changes;
}
