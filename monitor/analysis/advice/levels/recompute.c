/* `recompute`: Funcs whose regions overlap from one trip to the next, and sums over windows that do. */
#include "monitor/analysis/advice/levels/placing.h"
#include "monitor/text/text.h"

#include <stdlib.h>

/* Times that each value is computed: for a finding; and for a Func to move along with the one that has it. */
static const double TOO_OFTEN = 1.5, MORE_THAN_ONCE = 1.15;
/* A running sum takes three loads and two passes, so a narrower window gains little. */
enum { WIDE_WINDOW = 16, RUNNING_SUM_LOADS = 5 };

static bool feeds_group(const hl_sched_func *func, const hl_func_group *group) {
    for (size_t i = 0; i < func->consumers.count; i++)
        if (hl_group_has(group, func->consumers.items[i]))
            return true;
    return false;
}

/* The Funcs in the loops of `host` that are computed too often, the costliest first, and those that must move with
 * them because they feed them. */
static hl_func_group find_group(const hl_cost_model *model, int host) {
    const hl_schedule *schedule = model->evidence->schedule;
    hl_func_group group = {0};
    double most = 0;
    for (size_t i = schedule->order.count; i-- > 0;) {
        int index = schedule->order.items[i];
        const hl_sched_func *func = &schedule->funcs.items[index];
        double times = hl_times_computed(func);
        if (func->compute.kind != HL_LEVEL_AT || func->compute.func != host ||
            (times < MORE_THAN_ONCE && !feeds_group(func, &group)))
            continue;
        HL_PUSH(group, index);
        /* A wrapper only copies, and is there to be made anew near each use. */
        double wasted =
            times >= TOO_OFTEN && func->origin != HL_MADE_WRAPPER ? (model->shares[index] + 1e-6) * (1 - 1 / times) : 0;
        if (wasted > most) {
            most = wasted;
            group.items[group.count - 1] = group.items[0];
            group.items[0] = index;
        }
    }
    group.count = most > 0 ? group.count : 0;
    return group;
}

static char *explain(const hl_schedule *schedule, const hl_sched_func *func) {
    const hl_sched_func *host = &schedule->funcs.items[func->compute.func];
    hl_loop_ref site = {func->compute.func, func->compute.stage,
                        hl_sched_find_loop(&host->stages.items[func->compute.stage], func->compute.var)};
    const char *var = func->compute.var;
    if (func->is_extern)
        return hl_format("it is an extern stage, called for each %s of %s, and the regions overlap", var, host->name);
    if (site.loop >= 0 && hl_loop_of(schedule, site)->type == HL_FOR_PARALLEL)
        return hl_format("it is computed for each %s of %s, and no window slides along a parallel loop", var,
                         host->name);
    if (func->store.kind == HL_LEVEL_ROOT ||
        (func->store.kind == HL_LEVEL_AT && (func->store.func != site.func || strcmp(func->store.var, var) != 0)))
        return hl_format("its window starts anew too often, or Halide cannot slide it along %s of %s", var, host->name);
    return hl_format("it is computed and stored for each %s of %s, so nothing is kept for the next", var, host->name);
}

static void add_finding(hl_advice *advice, const hl_cost_model *model, const hl_func_group *group) {
    const hl_evidence *evidence = model->evidence;
    const hl_sched_func *func = &evidence->schedule->funcs.items[group->items[0]];
    double share = 0;
    for (size_t i = 0; i < group->count; i++)
        share += model->shares[group->items[i]];
    hl_level_choices choices = share >= HL_LEAST_SAVING / 5 ? hl_find_levels(model, group) : (hl_level_choices){0};
    if (choices.count) {
        hl_advice_finding *finding =
            hl_advice_add(advice, evidence, "recompute", hl_place_of_func(evidence, group->items[0]));
        hl_finding_set_func(finding, func->name, HL_MAX(finding->stage, 0));
        finding->saving = HL_MIN(choices.items[0].saving, 1);
        finding->time_share = HL_MAX(share, finding->saving);
        char *why = explain(evidence->schedule, func), *names = hl_group_names(evidence->schedule, group);
        finding->message = hl_format("%s computes each value %s times: %s. Compute %s %s.", func->name,
                                     hl_times_text(hl_times_computed(func)).text, why, group->count > 1 ? names : "it",
                                     choices.items[0].words);
        free(why);
        free(names);
        hl_offer_levels(finding, evidence, &choices);
    }
    hl_level_choices_fini(&choices);
}

void hl_advise_recompute(hl_advice *advice, const hl_evidence *evidence) {
    hl_cost_model model;
    hl_cost_model_init(&model, evidence);
    for (int host = 0; (size_t)host < evidence->schedule->funcs.count; host++) {
        hl_func_group group = find_group(&model, host);
        if (group.count)
            add_finding(advice, &model, &group);
        free(group.items);
    }
    hl_cost_model_fini(&model);
}

/* How many elements the call reads for one point, if it is a window that moves by one with the Func's Vars; else 0. */
static double window_of(const hl_sched_call *call, int *wide_dims) {
    double size = 1;
    for (int i = 0; i < call->dim_count; i++) {
        const hl_sched_index *index = &call->index[i];
        if (index->is_open || (index->kind != HL_INDEX_AFFINE && index->kind != HL_INDEX_CONSTANT))
            return 0;
        if (index->kind == HL_INDEX_AFFINE && index->scale == 1 && index->max > index->min) {
            size *= (double)(index->max - index->min + 1);
            ++*wide_dims;
        }
    }
    return size;
}

static double reduction_trips(const hl_sched_stage *stage) {
    double trips = 1;
    for (size_t i = 0; i < stage->rvars.count; i++)
        trips *= (double)stage->rvars.items[i].extent;
    return trips;
}

/* Whether all elements of the window count alike: there are no weights, neither loaded nor written out. */
static bool is_unweighted(const hl_sched_stage *stage, const hl_sched_call *window) {
    if (stage->calls.count != 1 || stage->values.count != 1 || stage->has_predicate)
        return false;
    size_t products = 0;
    for (const char *at = stage->values.items[0]; (at = strpbrk(at, "*/")); at++)
        products++;
    if (stage->rvars.count)
        return stage->is_associative && !products && stage->cost <= 3 * window->count + 1;
    return products <= 2 && stage->cost <= 3 * window->count + 8;
}

void hl_advise_windows(hl_advice *advice, const hl_evidence *evidence) {
    for (size_t i = 0; i < evidence->stages.count; i++) {
        const hl_stage_evidence *timed = &evidence->stages.items[i];
        const hl_sched_func *func = timed->func < 0 ? NULL : &evidence->schedule->funcs.items[timed->func];
        if (!func || (size_t)timed->stage >= func->stages.count || !func->stages.items[timed->stage].calls.count)
            continue;
        const hl_sched_stage *stage = &func->stages.items[timed->stage];
        const hl_sched_call *call = &stage->calls.items[0];
        int wide_dims = 0;
        double window = window_of(call, &wide_dims), loads = call->count * reduction_trips(stage);
        if (window < WIDE_WINDOW * wide_dims || !wide_dims || loads < window || !is_unweighted(stage, call))
            continue;
        const hl_sched_func *source = &evidence->schedule->funcs.items[call->func];
        if (source->origin == HL_MADE_IMAGE && source->stages.count && source->stages.items[0].calls.count)
            source = &evidence->schedule->funcs.items[source->stages.items[0].calls.items[0].func];
        hl_advice_finding *finding = hl_advice_add(advice, evidence, "recompute", timed->place);
        finding->time_share = timed->share;
        finding->saving = timed->share * (1 - RUNNING_SUM_LOADS / window);
        finding->hides = "register_reuse";
        finding->message = hl_format(
            "%s goes through its whole window at each point, so each value of %s is loaded %s times. No directive "
            "mends that: %sget each result from its neighbour's, as a running sum does by adding the value that enters "
            "and subtracting the one that leaves.",
            func->name, source->name, hl_times_text(window).text,
            wide_dims > 1 ? "make one pass for each dimension, and " : "");
    }
}
