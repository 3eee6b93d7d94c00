/* The line of search that starts from a plan, and changes one of its choices at a time. */
#include "monitor/tune/search.h"

#include <stdlib.h>

/* The choices of a Func with less of the time are left as they are. */
#define LEAST_SHARE 0.04
/* A plan that inlines so much as to multiply the operations by this cannot pay, and may take minutes to compile. */
#define MOST_WORK 3

static const struct {
    const char *kind, *subject; /* The finding that a wrong value would draw; what is chosen. */
    double promise;             /* How much of a Func's time may hang on it. */
} choices[HL_CHOICES] = {
    [HL_CHOICE_PLACEMENT] = {"locality", "level", 1},
    [HL_CHOICE_PACK] = {"storage_order", "way to read an operand", 1},
    [HL_CHOICE_BLOCK] = {"register_reuse", "number of rows in registers", 0.9},
    [HL_CHOICE_LANES] = {"narrow_vectors", "width of vectors", 0.8},
    [HL_CHOICE_CHANNELS] = {"unroll", "order of the channels", 0.9},
    [HL_CHOICE_ROWS] = {"locality", "height of strips", 0.4},
    [HL_CHOICE_COLUMNS] = {"locality", "width of tiles", 0.4},
    [HL_CHOICE_UNROLL] = {"register_reuse", "unrolling of a sum", 0.6},
    [HL_CHOICE_ALIGN] = {"gather", "alignment", 0.5},
    [HL_CHOICE_PARALLEL] = {"fine_tasks", "use of threads", 0.2},
    [HL_CHOICE_INLINING] = {"inlining", "set of inlined Funcs", 1},
    [HL_CHOICE_LANE_SCALE] = {"narrow_vectors", "width of all vectors", 0.8},
};

/* With no `change`, the plan as it is. */
static void offer_plan(hl_search *search, hl_lineage *lineage, const hl_setting *change) {
    hl_search_make_room(search);
    hl_contender next = hl_contender_copy(&lineage->best);
    if (change)
        HL_PUSH(next.settings, *change);
    hl_plan plan;
    hl_plan_init(&plan, &search->subject, &next.settings);
    hl_steps_fini(&next.steps);
    hl_steps_append(&next.steps, &plan.steps, next.planned = plan.steps.count);
    if (!change)
        search->usual_work = plan.work;
    if (change && plan.work <= MOST_WORK * search->usual_work) {
        char *reason = hl_format("The plan, with another %s.", choices[change->choice].subject);
        char *func = change->func == HL_ALL_FUNCS ? NULL : search->schedule->funcs.items[change->func].name;
        hl_search_offer(search, lineage, &next, &(hl_fix_step){choices[change->choice].kind, func, .reason = reason});
        free(reason);
    } else if (!change && plan.steps.count) {
        hl_search_offer(search, lineage, &next, plan.steps.items);
    }
    hl_contender_fini(&next);
    hl_plan_fini(&plan);
}

typedef struct plan_change {
    hl_setting setting;
    double promise;
} plan_change;

typedef HL_ARRAY(plan_change) plan_changes;

static int by_promise(const void *a, const void *b) {
    double first = ((const plan_change *)a)->promise, second = ((const plan_change *)b)->promise;
    return (first < second) - (first > second);
}

static bool is_computed_within(const hl_schedule *schedule, int func, int host) {
    while (func != host && schedule->funcs.items[func].compute.kind == HL_LEVEL_AT)
        func = schedule->funcs.items[func].compute.func;
    return func == host;
}

/* The share of the time that a Func's choices bear on: its own, that of what is inside its loops, and a part of that
 * of the Funcs which it is inlined into. */
static double share_at_stake(const hl_evidence *evidence, const char *name) {
    const hl_schedule *schedule = evidence->schedule;
    int index = hl_schedule_find(schedule, name);
    if (index < 0)
        return 1;
    const hl_sched_func *func = &schedule->funcs.items[index];
    double share = 0;
    for (size_t i = 0; i < schedule->funcs.count; i++)
        if (is_computed_within(schedule, (int)i, index) || schedule->funcs.items[i].wraps == index)
            share += evidence->func_shares[i];
    for (size_t i = 0; func->is_inlined && i < func->consumers.count; i++)
        share += evidence->func_shares[func->consumers.items[i]] / 3;
    return share;
}

/* Those of single Funcs need a profile. */
static plan_changes list_changes(const hl_search *search, const hl_lineage *lineage, const hl_observation *seen) {
    hl_plan plan;
    hl_plan_init(&plan, &search->subject, &lineage->best.settings);
    plan_changes changes = {0};
    for (size_t i = 0; i < plan.made.count; i++) {
        hl_setting made = plan.made.items[i];
        double share = 0;
        if (made.func == HL_ALL_FUNCS) /* The likeliest of these have had a trial before the first profile. */
            share = seen ? 0.5 : 1;
        else if (seen)
            share = share_at_stake(&seen->evidence, search->schedule->funcs.items[made.func].name);
        int values[HL_MAX_ALTERNATIVES], count = share < LEAST_SHARE ? 0 : hl_setting_alternatives(made, values);
        for (int v = 0; v < count; v++)
            HL_PUSH(changes, (plan_change){{made.func, made.choice, values[v]},
                                           share * choices[made.choice].promise / (1 + 0.4 * v)});
    }
    if (changes.count)
        qsort(changes.items, changes.count, sizeof *changes.items, by_promise);
    hl_plan_fini(&plan);
    return changes;
}

static void offer_changes(hl_search *search, hl_lineage *lineage, plan_changes changes, double least_promise) {
    for (size_t i = 0; i < changes.count && changes.items[i].promise >= least_promise && !hl_search_is_over(search);
         i++)
        offer_plan(search, lineage, &changes.items[i].setting);
    hl_search_settle(search);
    free(changes.items);
}

void hl_try_plans(hl_search *search, hl_lineage *lineage) {
    offer_plan(search, lineage, NULL);
    offer_changes(search, lineage, list_changes(search, lineage, NULL), 0.7);
}

void hl_refine_plan(hl_search *search, hl_lineage *lineage) {
    for (bool has_paid = true; has_paid && !hl_search_is_over(search);) {
        hl_error unneeded; /* Without a profile, the choices for all Funcs remain. */
        hl_observation *seen = hl_observe(search, hl_search_trial_of(search, &lineage->best), &unneeded);
        plan_changes changes = list_changes(search, lineage, seen);
        hl_observation_free(seen);
        double gain = lineage->best.gain;
        offer_changes(search, lineage, changes, 0);
        has_paid = lineage->best.gain > gain;
    }
}
