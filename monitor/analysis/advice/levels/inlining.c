/* `inlining`: Funcs that are worked out again at each use, and which of them to compute once. */
#include "monitor/analysis/advice/levels/placing.h"
#include "monitor/text/text.h"

#include <stdlib.h>

enum { MOST_CANDIDATES = 32, MOST_CHOSEN = 8 };

/* The model is rough, and a buffer has costs that it does not see. So of the work in the loops concerned, one more Func
 * must save the first share, and all together the second. */
static const double LEAST_STEP = 0.08, LEAST_GAIN = 0.3;

/* Whether the Func is evaluated in the loops of `root`. */
static bool is_used_in(const hl_sched_func *func, const int *roots, int root) {
    for (size_t i = 0; i < func->consumers.count; i++)
        if (roots[func->consumers.items[i]] == root)
            return true;
    return false;
}

static hl_func_group find_candidates(const hl_schedule *schedule, const int *roots, int root) {
    hl_func_group candidates = {0};
    for (size_t i = schedule->order.count; i-- > 0 && candidates.count < MOST_CANDIDATES;) {
        const hl_sched_func *func = &schedule->funcs.items[schedule->order.items[i]];
        if (func->compute.kind == HL_LEVEL_INLINE && func->origin == HL_MADE_BY_USER && !func->is_output &&
            hl_times_computed(func) >= 1.5 && is_used_in(func, roots, root))
            HL_PUSH(candidates, schedule->order.items[i]);
    }
    return candidates;
}

static double work_if_computed(const hl_cost_model *model, const hl_func_group *chosen, int another) {
    const hl_schedule *schedule = model->evidence->schedule;
    hl_fix fix = {0};
    for (size_t i = 0; i <= chosen->count; i++)
        hl_fix_add(&fix, schedule->funcs.items[i < chosen->count ? chosen->items[i] : another].name, 0,
                   "compute_root()");
    hl_schedule *computed = hl_schedule_apply(schedule, &fix, &(hl_error){0});
    double work = computed ? hl_work_of(model, computed) : 2;
    hl_schedule_free(computed);
    hl_fix_fini(&fix);
    return work;
}

/* One at a time, the Func that saves the most. `share` is that of the loops concerned. */
static hl_func_group choose(const hl_cost_model *model, const hl_func_group *candidates, double share) {
    hl_func_group chosen = {0};
    double before = hl_work_of(model, model->evidence->schedule), work = before;
    while (chosen.count < MOST_CHOSEN) {
        int best = -1;
        double least = work - LEAST_STEP * (share - (before - work));
        for (size_t i = 0; i < candidates->count; i++) {
            int func = candidates->items[i];
            double with = hl_group_has(&chosen, func) ? work : work_if_computed(model, &chosen, func);
            if (with < least) {
                least = with;
                best = func;
            }
        }
        if (best < 0)
            break;
        HL_PUSH(chosen, best);
        work = least;
    }
    return chosen;
}

static int costliest_consumer(const hl_cost_model *model, const hl_sched_func *func) {
    int best = func->consumers.items[0];
    for (size_t i = 1; i < func->consumers.count; i++)
        if (model->shares[func->consumers.items[i]] > model->shares[best])
            best = func->consumers.items[i];
    return best;
}

/* The time of the Funcs that hold the group's work: its consumers, and the reductions that it calls. */
static double share_of_uses(const hl_cost_model *model, const hl_func_group *group) {
    const hl_schedule *schedule = model->evidence->schedule;
    double share = 0;
    for (int i = 0; (size_t)i < schedule->funcs.count; i++) {
        const hl_sched_func *func = &schedule->funcs.items[i];
        bool holds = hl_group_has(group, i);
        for (size_t j = 0; j < group->count; j++) {
            const hl_sched_func *member = &schedule->funcs.items[group->items[j]];
            for (size_t k = 0; k < member->consumers.count; k++)
                holds |= member->consumers.items[k] == i;
            for (size_t k = 0; func->compute.kind == HL_LEVEL_INLINE && k < func->callers.count; k++)
                holds |= func->callers.items[k] == group->items[j];
        }
        share += holds ? model->shares[i] : 0;
    }
    return share;
}

static void add_finding(hl_advice *advice, const hl_cost_model *model, const hl_func_group *chosen) {
    const hl_evidence *evidence = model->evidence;
    const hl_schedule *schedule = evidence->schedule;
    hl_level_choices choices = hl_find_levels(model, chosen);
    double share = share_of_uses(model, chosen);
    if (choices.count && choices.items[0].saving >= LEAST_GAIN * share) {
        const hl_sched_func *first = &schedule->funcs.items[chosen->items[0]];
        int consumer = costliest_consumer(model, first);
        hl_advice_finding *finding = hl_advice_add(advice, evidence, "inlining", hl_place_of_func(evidence, consumer));
        hl_finding_set_func(finding, first->name, 0);
        finding->time_share = share;
        finding->saving = HL_MIN(choices.items[0].saving, share);
        char *names = hl_group_names(schedule, chosen);
        finding->message =
            hl_format("%s is inlined into %s, which works out each of its values %s times. Compute %s once, %s.",
                      first->name, schedule->funcs.items[consumer].name, hl_times_text(hl_times_computed(first)).text,
                      names, choices.items[0].words);
        free(names);
        hl_offer_levels(finding, evidence, &choices);
    }
    hl_level_choices_fini(&choices);
}

void hl_advise_inlining(hl_advice *advice, const hl_evidence *evidence) {
    const hl_schedule *schedule = evidence->schedule;
    if (schedule->is_partial)
        return;
    hl_cost_model model;
    hl_cost_model_init(&model, evidence);
    int *roots = hl_alloc(schedule->funcs.count + 1, sizeof *roots);
    double *shares = hl_alloc(schedule->funcs.count + 1, sizeof *shares);
    for (int i = 0; (size_t)i < schedule->funcs.count; i++) {
        roots[i] = schedule->funcs.items[i].is_inlined ? -1 : hl_root_of(schedule, i);
        if (roots[i] >= 0)
            shares[roots[i]] += model.shares[i];
    }
    hl_func_group reported = {0};
    for (int root = 0; (size_t)root < schedule->funcs.count; root++) {
        if (shares[root] < HL_LEAST_SAVING)
            continue;
        hl_func_group candidates = find_candidates(schedule, roots, root);
        hl_func_group chosen = choose(&model, &candidates, share_of_uses(&model, &candidates));
        if (chosen.count && !hl_group_has(&reported, chosen.items[0])) {
            HL_PUSH(reported, chosen.items[0]);
            add_finding(advice, &model, &chosen);
        }
        free(candidates.items);
        free(chosen.items);
    }
    free(reported.items);
    free(shares);
    free(roots);
    hl_cost_model_fini(&model);
}
