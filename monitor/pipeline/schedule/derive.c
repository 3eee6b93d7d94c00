/* Works out all that follows from a schedule's own facts: first who calls whom, then the loop nest, then the sizes. */
#include "monitor/pipeline/schedule/internal.h"

#include <stdlib.h>

typedef enum visit_state { UNSEEN, OPEN, DONE } visit_state;

static bool add_to_order(hl_schedule *schedule, int func, visit_state *states) {
    if (states[func] != UNSEEN)
        return states[func] == DONE;
    states[func] = OPEN;
    bool is_acyclic = true;
    HL_SCHED_EACH (stage, schedule->funcs.items[func].stages)
        HL_SCHED_EACH (call, stage->calls)
            is_acyclic &= add_to_order(schedule, call->func, states);
    states[func] = DONE;
    HL_PUSH(schedule->order, func);
    return is_acyclic;
}

/* A wrapper for a consumer that is not in the pipeline is not used. */
static bool sort_funcs(hl_schedule *schedule) {
    visit_state *states = hl_alloc(schedule->funcs.count, sizeof *states);
    bool is_acyclic = true;
    schedule->order.count = 0;
    HL_SCHED_EACH (output, schedule->outputs)
        is_acyclic &= add_to_order(schedule, *output, states);
    for (size_t i = 0; i < schedule->funcs.count; i++)
        schedule->funcs.items[i].is_used = states[i] == DONE || schedule->is_partial;
    for (int i = 0; i < (int)schedule->funcs.count; i++)
        is_acyclic &= add_to_order(schedule, i, states);
    free(states);
    return is_acyclic;
}

/* A user's stages come one after another, so it can only be repeated at the end. */
#define ADD_ONCE(users, user)                                                                                          \
    ((users).count && (users).items[(users).count - 1] == (user) ? (void)0 : HL_PUSH(users, user))

static void list_users(hl_schedule *schedule) {
    hl_sched_func *funcs = schedule->funcs.items;
    HL_SCHED_EACH (func, schedule->funcs)
        func->callers.count = func->consumers.count = 0;
    HL_SCHED_EACH (user, schedule->order) {
        for (size_t s = 0; funcs[*user].is_used && s < funcs[*user].stages.count; s++) {
            const hl_sched_stage *stage = &funcs[*user].stages.items[s];
            HL_SCHED_EACH (call, stage->calls)
                ADD_ONCE(funcs[call->func].callers, *user);
            if (funcs[*user].is_inlined)
                continue;
            HL_SCHED_EACH (call, stage->loads)
                ADD_ONCE(funcs[call->func].consumers, *user);
            HL_SCHED_EACH (call, stage->inlined)
                ADD_ONCE(funcs[call->func].consumers, *user);
        }
    }
}

/* Returns whether any Func has become inlined, or ceased to be. */
static bool settle_levels(hl_schedule *schedule) {
    bool has_changed = false;
    HL_SCHED_EACH (func, schedule->funcs) {
        if (func->is_output || func->origin == HL_MADE_INPUT)
            func->compute = func->store = (hl_sched_level){HL_LEVEL_ROOT, -1, -1, ""};
        if (!func->has_store_level)
            func->store = func->compute;
        bool is_inlined = func->compute.kind == HL_LEVEL_INLINE && func->stages.count == 1 && !func->is_extern &&
                          !func->stages.items[0].is_specialized;
        has_changed |= is_inlined != func->is_inlined;
        func->is_inlined = is_inlined;
    }
    return has_changed;
}

bool hl_sched_derive(hl_schedule *schedule, bool follows_calls) {
    follows_calls |= settle_levels(schedule);
    for (int func = 0; follows_calls && func < (int)schedule->funcs.count; func++)
        for (int stage = 0; stage < (int)schedule->funcs.items[func].stages.count; stage++)
            hl_sched_follow_calls(schedule, func, stage);
    bool is_acyclic = sort_funcs(schedule);
    list_users(schedule);
    hl_sched_place_funcs(schedule);
    hl_sched_infer_regions(schedule);
    return is_acyclic;
}
