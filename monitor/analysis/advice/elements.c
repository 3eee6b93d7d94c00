/* A comparison with NaN is false, so an unknown figure gives no finding. */
#include "monitor/analysis/advice/elements.h"

#include "monitor/analysis/advice/levels/placing.h"
#include "monitor/text/name.h"
#include "monitor/text/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* What a rule sees, and then what to try in general. The caller frees the first. */
typedef struct observation {
    char *fact;
    const char *advice;
    double share, saving;
} observation;

typedef observation element_rule(const hl_traced_func *func);
typedef void fix_maker(hl_advice_finding *finding, const hl_evidence *evidence, int func);

static hl_short_text count_text(double count) {
    return hl_count_text((uint64_t)count);
}

/* The Funcs after the first only pass its values on. */
static observation see_nan(const hl_traced_func *f) {
    if (!f->is_first_bad)
        return (observation){0};
    return (observation){
        hl_format("%s stores %s NaN and %s infinite values, the first at (%s), packet %" PRIu64 ".", f->name,
                  count_text(f->nan_stores).text, count_text(f->inf_stores).text, f->bad_coords, f->bad_packet),
        "They arise here, or in a Func inlined into it. --break nan shows the operands; guard them with select() or "
        "clamp().",
        f->weight, f->nan_stores > 0 ? 3 : 2};
}

static observation see_recompute(const hl_traced_func *f) {
    double times = f->produced / f->elements;
    if (!(times >= 1.5) || f->is_output)
        return (observation){0};
    return (observation){hl_format("%s computes each element %.2f times (%s for %s).", f->name, times,
                                   count_text(f->produced).text, count_text(f->elements).text),
                         "Compute it at an outer loop, or in larger tiles; or store it outside a serial loop, so that "
                         "a window slides along that.",
                         f->weight, f->weight * (1 - 1 / times)};
}

/* The saving is that of splitting a square stencil in two. */
static observation see_inlining(const hl_traced_func *f) {
    if (!(f->loads_per_store >= 20))
        return (observation){0};
    return (observation){
        hl_format("%s makes %s loads for each store.", f->name, hl_brief_number(f->loads_per_store, 3).text),
        "Unless it is one wide stencil, Funcs inlined into it are worked out again for every use: give "
        "them compute_root() or compute_at().",
        f->weight, f->weight * (1 - 2 / sqrt(f->loads_per_store))};
}

/* A reduction's initial values and a histogram's empty bins are part of the algorithm, so neither of these two rules
 * looks at a Func that reads itself. */
static observation see_unused(const hl_traced_func *f) {
    double share = f->never_loaded / f->elements;
    if (!(share >= 0.25) || !f->runs_ended || !f->consumer || f->updates_itself)
        return (observation){0};
    return (observation){
        hl_format("%s computes %s elements, of which %s never reads %s (%s).", f->name, count_text(f->elements).text,
                  f->consumer, count_text(f->never_loaded).text, hl_share_text(share).text),
        "Compute less than the box around what is needed: at an inner loop, or inline.", f->weight, f->weight * share};
}

static observation see_redundant(const hl_traced_func *f) {
    double share = f->redundant_stores / f->stores;
    if (!(share >= 0.2) || f->updates_itself)
        return (observation){0};
    return (observation){hl_format("%s of the %s stores of %s (%s) write the value that is there already.",
                                   count_text(f->redundant_stores).text, count_text(f->stores).text, f->name,
                                   hl_share_text(share).text),
                         "Narrow an update with RDom::where(), or, if a split overlaps at its end, use "
                         "TailStrategy::GuardWithIf.",
                         f->weight, f->weight * share};
}

/* Distances are measured as if all threads shared a cache, so the Func itself must be too large for one. A stencil's
 * other loads of an element hit, so a stage's misses are set against its elements too. */
static observation see_locality(const hl_traced_func *f) {
    double misses = f->far_share * f->loads;
    if (!(f->bytes_in_use > f->cache_bytes) || !(f->far_share >= 0.15 || misses >= 0.5 * f->elements))
        return (observation){0};
    return (observation){
        hl_format("%s has %s in use at once, and %s of its loads (about %s) come more than an L2 cache "
                  "(%s) after the element's last touch.",
                  f->name, hl_bytes_text(f->bytes_in_use).text, hl_share_text(f->far_share).text,
                  hl_rounded_text(misses).text, hl_bytes_text(f->cache_bytes).text),
        f->is_input || f->is_output ? "Bring its uses together: tile() or reorder() its reader's loops."
                                    : "Compute it nearer its use: at a strip or tile of its reader.",
        f->weight, 0.25 * (f->weight + f->far_share * f->consumer_weight)};
}

static observation see_scalar(const hl_traced_func *f) {
    if (!(f->scalar_store_share >= 0.5) || (!f->has_dims && !f->updates_itself))
        return (observation){0};
    return (observation){
        hl_format("%s of the stores of %s are scalar.", hl_share_text(f->scalar_store_share).text, f->name),
        f->updates_itself ? "Vectorize its innermost dimension, in update() too."
                          : "Vectorize its innermost dimension.",
        f->weight, f->weight * f->scalar_store_share * 0.75};
}

static const char *serial_advice(const hl_traced_func *f) {
    if (2 * f->lone_task_share >= f->serial_share)
        return "Its parallel loop has one task: split() it finer.";
    if (f->updates_itself)
        return "Try parallel() on an outer loop of update() too, after rfactor() if need be.";
    if (f->serial_share < 1)
        return "One of its stages is parallel: give the others parallel() too, through update().";
    return "Try parallel() on an outer loop, in strips of some rows.";
}

/* A Func inside another's loops becomes parallel when that one does. */
static observation see_serial(const hl_traced_func *f) {
    if (!(f->serial_share >= 0.5) || f->outer || (!f->has_dims && !f->updates_itself))
        return (observation){0};
    return (observation){
        hl_format("%s of the events of %s run on one thread.", hl_share_text(f->serial_share).text, f->name),
        serial_advice(f), f->nested_weight, f->nested_weight * f->serial_share * 0.7};
}

/* A Func that is computed inside the tasks of another shares that one's fault. */
static observation see_imbalance(const hl_traced_func *f) {
    double parallel = 1 - f->serial_share;
    if (f->largest_task >= 1.5)
        return (observation){
            hl_format("The largest task of %s has %.2f times the events of the average one (%s tasks), "
                      "so threads may wait for it.",
                      f->name, f->largest_task, count_text(f->tasks).text),
            "split() the parallel loop finer, or use parallel() on a dimension of even work.", f->weight,
            f->weight * (1 - 1 / f->largest_task) * parallel};
    if (!(f->idle_share >= 0.2) || f->outer_is_idle)
        return (observation){0};
    return (observation){
        hl_format("A parallel loop of %s has %s tasks for %s threads, which are idle for %s of their time.", f->name,
                  hl_count_text(f->idlest_tasks).text, hl_count_text(f->idlest_threads).text,
                  hl_share_text(f->idle_share).text),
        "split() it finer, into several tasks for each thread.", f->nested_weight,
        f->nested_weight * f->idle_share * parallel};
}

static void offer_levels(hl_advice_finding *finding, const hl_evidence *evidence, int func) {
    hl_cost_model model;
    hl_cost_model_init(&model, evidence);
    hl_level_choices choices = hl_find_levels(&model, &(hl_func_group){&func, 1, 1});
    hl_offer_levels(finding, evidence, &choices);
    hl_level_choices_fini(&choices);
    hl_cost_model_fini(&model);
}

static void offer_inline(hl_advice_finding *finding, const hl_evidence *evidence, int func) {
    hl_fix fix = {0};
    hl_fix_add(&fix, evidence->schedule->funcs.items[func].name, 0, "compute_inline()");
    hl_cost_model model;
    hl_cost_model_init(&model, evidence);
    hl_schedule *inlined = hl_schedule_apply(evidence->schedule, &fix, &(hl_error){0});
    if (inlined && hl_cost_of(&model, inlined) < hl_cost_of(&model, evidence->schedule))
        hl_finding_offer(finding, evidence, &fix);
    hl_schedule_free(inlined);
    hl_cost_model_fini(&model);
    hl_fix_fini(&fix);
    offer_levels(finding, evidence, func);
}

static void offer_vectors(hl_advice_finding *finding, const hl_evidence *evidence, int func) {
    hl_fix fix = {0};
    for (int stage = 0; (size_t)stage < evidence->schedule->funcs.items[func].stages.count; stage++)
        hl_fix_vectorize(evidence, evidence->schedule, func, stage, &fix);
    hl_finding_offer(finding, evidence, &fix);
}

static void offer_tasks(hl_advice_finding *finding, const hl_evidence *evidence, int func) {
    if (hl_is_root(&evidence->schedule->funcs.items[func]))
        hl_offer_parallel(finding, evidence, func, HL_MAX(finding->stage, 0));
}

/* When a rule may only add its figure to a finding that is there. */
typedef enum defers { DEFERS_NEVER, DEFERS_TO_SCHEDULE, DEFERS_TO_SAMPLES } defers;

static const struct {
    const char *kind;
    element_rule *see;
    defers when;
    fix_maker *offer;
} rules[] = {
    {"nan", see_nan, DEFERS_NEVER, NULL},
    {"recompute", see_recompute, DEFERS_NEVER, offer_levels},
    {"inlining", see_inlining, DEFERS_TO_SCHEDULE, NULL},
    {"unused", see_unused, DEFERS_NEVER, offer_inline},
    {"redundant_stores", see_redundant, DEFERS_NEVER, NULL},
    {"locality", see_locality, DEFERS_TO_SCHEDULE, offer_levels},
    {"scalar", see_scalar, DEFERS_TO_SAMPLES, offer_vectors},
    {"serial", see_serial, DEFERS_TO_SAMPLES, offer_tasks},
    {"imbalance", see_imbalance, DEFERS_NEVER, offer_tasks},
};

/* An `inlining` is about a Func that leaves no events, but it lies in a loop of the traced one. */
static hl_advice_finding *find_finding(hl_advice *advice, const char *pipeline, const char *kind, const char *func) {
    for (size_t i = 0; i < advice->count; i++) {
        hl_advice_finding *finding = &advice->items[i];
        bool is_in_its_loop = finding->loop && hl_stmt_loop_func(finding->loop) == strlen(func) &&
                              !strncmp(finding->loop, func, strlen(func));
        bool is_about_it = is_in_its_loop || (finding->func && !strcmp(finding->func, func));
        if (is_about_it && !strcmp(finding->kind, kind) && hl_same_pipeline_name(finding->pipeline, pipeline))
            return finding;
    }
    return NULL;
}

void hl_advise_elements(hl_advice *advice, const hl_evidence *evidence, const hl_traced_func *func, bool is_timed) {
    int index = hl_schedule_find(evidence->schedule, func->name);
    for (size_t i = 0; i < HL_COUNT(rules); i++) {
        observation seen = rules[i].see(func);
        hl_advice_finding *finding = seen.fact ? find_finding(advice, evidence->name, rules[i].kind, func->name) : NULL;
        bool has_schedule = index >= 0 && !evidence->schedule->is_partial;
        bool is_deferred =
            rules[i].when == DEFERS_TO_SCHEDULE ? has_schedule : rules[i].when == DEFERS_TO_SAMPLES && is_timed;
        if (finding) {
            hl_append(&finding->message, " In the trace: %s", seen.fact);
            if (!is_timed)
                finding->score = HL_MAX(finding->score, seen.saving);
        } else if (seen.fact && !is_deferred && seen.saving >= HL_LEAST_SAVING) {
            finding =
                hl_advice_add(advice, evidence, rules[i].kind, index < 0 ? -1 : hl_place_of_func(evidence, index));
            hl_finding_set_func(finding, func->name, finding->stage);
            finding->message = hl_format("%s %s", seen.fact, seen.advice);
            finding->time_share = seen.share;
            finding->score = finding->saving = seen.saving;
            if (index >= 0 && rules[i].offer && !func->is_input)
                rules[i].offer(finding, evidence, index);
        }
        free(seen.fact);
    }
}
