#include "monitor/tune/plan/planner.h"

#include <stdlib.h>
#include <string.h>

/* A Func with less of the pipeline's operations than this keeps its loops. */
#define LEAST_SHARE_OF_WORK 0.0005

bool hl_plan_apply(hl_planner *planner, hl_fix *fix) {
    hl_error refusal;
    hl_schedule *next = fix->count ? hl_schedule_apply(planner->schedule, fix, &refusal) : NULL;
    bool ok = next || !fix->count;
    if (next) {
        hl_schedule_free(planner->schedule);
        planner->schedule = next;
        hl_fix_append(&planner->done, fix);
    }
    hl_fix_fini(fix);
    return ok;
}

void hl_plan_explain(hl_planner *planner, const char *kind, const char *reason) {
    if (!planner->kind || strcmp(planner->reason, HL_IN_STRIPS) == 0) {
        planner->kind = kind;
        planner->reason = reason;
    }
}

/* What the plan makes starts at root, which need not be said if it then moves. */
static bool is_undone_later(const hl_fix *fix, size_t at) {
    for (size_t i = at + 1; strcmp(fix->items[at].method, "compute_root") == 0 && i < fix->count; i++)
        if (strcmp(fix->items[i].method, "compute_at") == 0 && strcmp(fix->items[i].func, fix->items[at].func) == 0)
            return true;
    return false;
}

/* Funcs that get the same treatment, one after another, are one step. */
static void end_turn(hl_planner *planner, const char *func) {
    hl_steps *steps = &planner->plan->steps;
    hl_fix_step *last = steps->count ? &steps->items[steps->count - 1] : NULL;
    if (planner->done.count && !(last && strcmp(last->reason, planner->reason) == 0))
        last = hl_steps_add(steps, planner->kind, func, planner->reason);
    for (size_t i = 0; last && i < planner->done.count; i++)
        if (!is_undone_later(&planner->done, i))
            hl_fix_append_one(&last->fix, &planner->done.items[i]);
    hl_fix_fini(&planner->done);
    planner->kind = planner->reason = NULL;
}

static void explain_level(hl_planner *planner, const hl_sched_func *own, hl_placement placement) {
    bool was_root = own->compute.kind == HL_LEVEL_ROOT || own->is_output;
    if (own->is_inlined && placement == HL_AT_ROOT)
        hl_plan_explain(planner, "inlining", "Compute once what was worked out again at each use.");
    else if (own->is_inlined)
        hl_plan_explain(planner, "inlining", "Store what was worked out again at each use, close to its consumer.");
    else if (placement != HL_AT_ROOT)
        hl_plan_explain(planner, was_root ? "locality" : "recompute",
                        "Compute producers inside their consumer's loops, so that they stay in the cache.");
}

/* Its lanes are those of its consumer. */
static void plan_accumulator(hl_planner *planner, int func) {
    int consumer = hl_plan_func(planner, func)->consumers.items[0];
    const hl_sched_call *load = hl_sched_find_call(&hl_plan_stage(planner, consumer, 0)->loads, func);
    hl_plan_explain(planner, "register_reuse", HL_IN_REGISTERS);
    hl_plan_in_registers(planner, func, hl_index_following(load, hl_plan_survey(planner, consumer).dense_dim), func);
}

static void plan_func(hl_planner *planner, int func) {
    const hl_sched_func *own = &planner->subject->schedule->funcs.items[func];
    bool accumulates = hl_plan_is_accumulator(planner, func);
    hl_placement placement = hl_plan_level(planner, func);
    if (accumulates && placement == HL_AT_VECTOR) {
        plan_accumulator(planner, func);
        return;
    }
    explain_level(planner, own, placement);
    if (planner->funcs[func].work >= LEAST_SHARE_OF_WORK * planner->work ||
        hl_plan_accumulator_of(planner, func) >= 0) {
        hl_plan_pure_loops(planner, func);
        for (int stage = 1; stage < (int)own->stages.count; stage++)
            hl_plan_update(planner, func, stage);
    }
    if (own->stages.count > 1 && own->compute.kind == HL_LEVEL_INLINE && !own->is_output)
        hl_plan_explain(planner, "recompute", "Compute a reduction once, not at each use.");
    if (!planner->kind)
        hl_plan_explain(planner, "scalar", "Use vectors.");
}

void hl_plan_init(hl_plan *plan, const hl_plan_subject *subject, const hl_settings *wanted) {
    *plan = (hl_plan){0};
    const hl_schedule *own = subject->schedule;
    if (own->is_partial || !own->funcs.count)
        return;
    hl_planner planner = {subject, wanted, plan, hl_schedule_copy(own),
                          .funcs = hl_alloc(own->funcs.count, sizeof *planner.funcs)};
    hl_survey_storage(&planner);
    hl_plan_inlining(&planner);
    hl_plan_explain(&planner, "needless_buffer", "Inline what costs less to work out than to store and load.");
    end_turn(&planner, planner.done.count ? planner.done.items[0].func : NULL);
    hl_survey_work(&planner);
    plan->work = planner.work;
    for (size_t i = own->order.count; i--;) {
        int func = own->order.items[i];
        const hl_sched_func *now = hl_plan_func(&planner, func);
        if (now->is_inlined || now->is_extern || !now->stages.count)
            continue;
        plan_func(&planner, func);
        end_turn(&planner, own->funcs.items[func].name);
    }
    hl_schedule_free(planner.schedule);
    free(planner.funcs);
}

void hl_plan_fini(hl_plan *plan) {
    hl_steps_fini(&plan->steps);
    free(plan->made.items);
    *plan = (hl_plan){0};
}
