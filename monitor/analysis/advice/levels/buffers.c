/* Buffers that cost more than they need to: `needless_buffer` and `locality`. */
#include "monitor/analysis/advice/levels/placing.h"
#include "monitor/text/text.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_MOVED = 8, LONGEST_CHAIN = 16 };

/* Whether each of its values is read once, by one stage, at the same place, and that stage runs as well as it does. */
static bool is_needless(const hl_schedule *schedule, int index) {
    const hl_sched_func *func = &schedule->funcs.items[index];
    if (func->is_inlined || func->is_output || func->is_extern || func->is_memoized || func->is_async ||
        func->origin != HL_MADE_BY_USER || func->stages.count != 1 || func->consumers.count != 1)
        return false;
    const hl_sched_func *consumer = &schedule->funcs.items[func->consumers.items[0]];
    const hl_sched_stage *own = &func->stages.items[0];
    int readers = 0;
    for (size_t i = 0; !consumer->is_extern && i < consumer->stages.count; i++) {
        const hl_sched_stage *stage = &consumer->stages.items[i];
        const hl_sched_call *call = hl_sched_find_call(&stage->loads, index);
        if (!call)
            continue;
        bool is_slower = (hl_stage_has_loop(own, HL_FOR_VECTORIZED) && !hl_stage_has_loop(stage, HL_FOR_VECTORIZED)) ||
                         (hl_stage_has_loop(own, HL_FOR_PARALLEL) && hl_is_root(consumer) &&
                          !hl_stage_has_loop(stage, HL_FOR_PARALLEL));
        /* A buffer that is read across its rows is there to transpose. */
        bool is_same_place =
            call->is_pointwise && !stage->rvars.count && func->dims.count == consumer->dims.count &&
            (!func->storage.count || call->index[func->storage.items[0]].dim == consumer->storage.items[0]);
        readers += is_same_place && !is_slower ? 1 : 2;
    }
    return readers == 1;
}

static double traffic_of(const hl_cost_model *model, const hl_func_group *group) {
    double sum = 0;
    for (size_t i = 0; i < group->count; i++)
        sum += model->traffic[group->items[i]];
    return sum;
}

/* Returns what inlining the group would save, or 0 if Halide would refuse. */
static double plan_inlining(const hl_cost_model *model, const hl_func_group *group, hl_fix *fix) {
    const hl_schedule *schedule = model->evidence->schedule;
    for (size_t i = 0; i < group->count; i++)
        hl_fix_add(fix, schedule->funcs.items[group->items[i]].name, 0, "compute_inline()");
    hl_schedule *inlined = hl_schedule_apply(schedule, fix, &(hl_error){0});
    /* Each value is still worked out once. So the traffic is saved, even if the consumer's operations are priced
     * higher. */
    double saving =
        inlined ? fmax(hl_cost_of(model, schedule) - hl_cost_of(model, inlined), traffic_of(model, group)) : 0;
    hl_schedule_free(inlined);
    return saving;
}

/* Moves the member with the most time at stake to the front, and returns the sum. */
static double put_costliest_first(const hl_cost_model *model, hl_func_group *group) {
    double sum = 0;
    for (size_t i = 0; i < group->count; i++) {
        int func = group->items[i], first = group->items[0];
        sum += model->shares[func];
        if (model->traffic[func] + model->shares[func] > model->traffic[first] + model->shares[first]) {
            group->items[i] = first;
            group->items[0] = func;
        }
    }
    return sum;
}

/* A buffer that stays in the cache costs one store and one load, and often serves to spare registers. */
static hl_func_group find_needless(const hl_cost_model *model) {
    const hl_schedule *schedule = model->evidence->schedule;
    double cache = (double)hl_limit_caches(model->evidence->limits)->bytes[0], saving = 0;
    hl_func_group group = {0};
    for (size_t i = schedule->order.count; i-- > 0;) {
        int func = schedule->order.items[i];
        if (hl_footprint_bytes(&schedule->funcs.items[func]) <= cache || !is_needless(schedule, func))
            continue;
        hl_fix fix = {0};
        HL_PUSH(group, func);
        double with = plan_inlining(model, &group, &fix);
        group.count -= with <= saving;
        saving = HL_MAX(saving, with);
        hl_fix_fini(&fix);
    }
    return group;
}

static void advise_needless(hl_advice *advice, const hl_cost_model *model, hl_func_group *group) {
    const hl_evidence *evidence = model->evidence;
    double share = put_costliest_first(model, group);
    const hl_sched_func *func = &evidence->schedule->funcs.items[group->items[0]];
    hl_advice_finding *finding =
        hl_advice_add(advice, evidence, "needless_buffer", hl_place_of_func(evidence, group->items[0]));
    hl_finding_set_func(finding, func->name, 0);
    hl_fix fix = {0};
    finding->saving = fmin(plan_inlining(model, group, &fix), 1);
    finding->time_share = HL_MAX(share, finding->saving);
    char *names = hl_group_names(evidence->schedule, group);
    finding->message =
        hl_format("%s fills a buffer of %s, only for %s to read each value once, at the same place. "
                  "Inline %s.",
                  func->name, hl_bytes_text(hl_footprint_bytes(func)).text,
                  evidence->schedule->funcs.items[func->consumers.items[0]].name, group->count > 1 ? names : "it");
    free(names);
    hl_finding_offer(finding, evidence, &fix);
}

/* Whether all that read it are in the loops of `host`, or will be with the group. */
static bool can_join(const hl_schedule *schedule, const hl_sched_func *func, int host, const hl_func_group *group) {
    for (size_t i = 0; i < func->consumers.count; i++) {
        int root = hl_root_of(schedule, func->consumers.items[i]);
        if (root != host && !hl_group_has(group, root))
            return false;
    }
    return func->consumers.count > 0;
}

/* Takes in one producer after another, for as long as the trips to memory cost more than the margins would. */
static hl_level_choices plan_locality(const hl_cost_model *model, int host, const hl_func_group *taken,
                                      hl_func_group *group) {
    const hl_schedule *schedule = model->evidence->schedule;
    hl_level_choices best = {0};
    for (size_t i = schedule->order.count; i-- > 0 && group->count < MOST_MOVED;) {
        int index = schedule->order.items[i];
        if (model->traffic[index] < HL_LEAST_SAVING / 5 || index == host || hl_group_has(taken, index) ||
            !can_join(schedule, &schedule->funcs.items[index], host, group))
            continue;
        HL_PUSH(*group, index);
        hl_level_choices with = hl_find_levels(model, group);
        double gain = with.count ? with.items[0].saving - (best.count ? best.items[0].saving : 0) : 0;
        bool pays = gain > model->traffic[index] / 2 && !with.items[0].leaves_cache;
        hl_level_choices_fini(pays ? &best : &with);
        best = pays ? with : best;
        group->count -= !pays;
    }
    return best;
}

/* Where branches share a producer, one that does not pay by itself keeps that producer out. So the whole chain is tried
 * too, needless buffers included, and replaces `best` and `group` if it saves clearly more than those would. */
static void try_whole_chain(const hl_cost_model *model, int host, const hl_func_group *taken, hl_func_group *group,
                            hl_level_choices *best) {
    const hl_schedule *schedule = model->evidence->schedule;
    double cache = (double)hl_limit_caches(model->evidence->limits)->bytes[1];
    double otherwise = best->count ? best->items[0].saving : 0;
    hl_func_group chain = {0};
    for (size_t i = schedule->order.count; i-- > 0 && chain.count < LONGEST_CHAIN;) {
        int index = schedule->order.items[i];
        const hl_sched_func *func = &schedule->funcs.items[index];
        if (!hl_is_root(func) || func->is_output || func->origin == HL_MADE_INPUT ||
            hl_footprint_bytes(func) <= cache || !can_join(schedule, func, host, &chain))
            continue;
        HL_PUSH(chain, index);
        otherwise += hl_group_has(taken, index) ? model->traffic[index] : 0;
    }
    double least = fmax(otherwise + HL_LEAST_SAVING, traffic_of(model, &chain) / 2);
    hl_level_choices whole = traffic_of(model, &chain) > least ? hl_find_levels(model, &chain) : (hl_level_choices){0};
    bool pays = whole.count && whole.items[0].saving > least && !whole.items[0].leaves_cache;
    hl_level_choices_fini(pays ? best : &whole);
    free(pays ? group->items : chain.items);
    if (pays) {
        *best = whole;
        *group = chain;
    }
}

static void advise_locality(hl_advice *advice, const hl_cost_model *model, int host, hl_func_group *taken) {
    const hl_evidence *evidence = model->evidence;
    hl_func_group group = {0};
    hl_level_choices choices = plan_locality(model, host, taken, &group);
    try_whole_chain(model, host, taken, &group, &choices);
    if (choices.count && group.count) {
        double share = put_costliest_first(model, &group);
        const hl_sched_func *func = &evidence->schedule->funcs.items[group.items[0]];
        hl_advice_finding *finding =
            hl_advice_add(advice, evidence, "locality", hl_place_of_func(evidence, group.items[0]));
        hl_finding_set_func(finding, func->name, HL_MAX(finding->stage, 0));
        finding->saving = HL_MIN(choices.items[0].saving, 1);
        finding->time_share = HL_MAX(share, finding->saving);
        char *names = hl_group_names(evidence->schedule, &group);
        finding->message = hl_format(
            "%s computes %s before %s reads any, so its values leave the L2 cache (%s) in between. Compute %s %s.",
            func->name, hl_bytes_text(hl_footprint_bytes(func)).text,
            evidence->schedule->funcs.items[func->consumers.items[0]].name,
            hl_bytes_text((double)hl_limit_caches(evidence->limits)->bytes[1]).text, group.count > 1 ? names : "it",
            choices.items[0].words);
        free(names);
        hl_offer_levels(finding, evidence, &choices);
    }
    for (size_t i = 0; i < group.count; i++)
        HL_PUSH(*taken, group.items[i]);
    hl_level_choices_fini(&choices);
    free(group.items);
}

void hl_advise_buffers(hl_advice *advice, const hl_evidence *evidence) {
    const hl_schedule *schedule = evidence->schedule;
    hl_cost_model model;
    hl_cost_model_init(&model, evidence);
    hl_func_group taken = find_needless(&model);
    if (taken.count)
        advise_needless(advice, &model, &taken);
    for (size_t i = schedule->order.count; i-- > 0;) {
        int host = schedule->order.items[i];
        if (hl_is_root(&schedule->funcs.items[host]) && !hl_group_has(&taken, host))
            advise_locality(advice, &model, host, &taken);
    }
    free(taken.items);
    hl_cost_model_fini(&model);
}
