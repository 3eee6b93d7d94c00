/* `allocation`: a buffer that is taken from the heap again and again. */
#include "monitor/analysis/advice/levels/placing.h"

enum { MOST_ON_STACK = 64 << 10, LEAST_MAPPED = 128 << 10 }; /* Bytes. From the second, glibc may map new pages. */
/* Nanoseconds for a malloc and its free. Samples overstate that, since hlive records each call. */
static const double CALL_NS = 30;
/* One allocation for each row is usual, and comes near the least that is worth a finding. */
static const double LEAST_SHARE = 2 * HL_LEAST_SAVING;

static void offer_allocation_fixes(hl_advice_finding *finding, const hl_evidence *evidence, int index, double bytes) {
    const hl_schedule *schedule = evidence->schedule;
    const hl_sched_func *func = &schedule->funcs.items[index];
    hl_cost_model model;
    hl_cost_model_init(&model, evidence);
    hl_level_choices choices = hl_find_levels(&model, &(hl_func_group){&index, 1, 1});
    /* Another level helps only if the Func is then made less often. */
    for (size_t i = 0; i < choices.count; i++) {
        hl_schedule *placed = hl_schedule_apply(schedule, &choices.items[i].fix, &(hl_error){0});
        if (placed && hl_footprint_bytes(&placed->funcs.items[index]) > 4 * hl_footprint_bytes(func) &&
            hl_finding_offer(finding, evidence, &choices.items[i].fix) && finding->fixes.count == 1)
            hl_append(&finding->message, " Compute it %s.", choices.items[i].words);
        hl_schedule_free(placed);
    }
    hl_level_choices_fini(&choices);
    hl_cost_model_fini(&model);

    hl_fix fix = {0};
    if (bytes <= MOST_ON_STACK)
        hl_fix_add(&fix, func->name, 0, "store_in(Stack)");
    if (hl_finding_offer(finding, evidence, &fix) && finding->fixes.count == 1)
        hl_append(&finding->message, " Keep it on the stack.");
    /* The storage can go out as far as the innermost parallel loop. */
    hl_loop_ref around[HL_MOST_SITES];
    int count = HL_MIN(hl_schedule_loops_around(schedule, index, around, HL_MOST_SITES), HL_MOST_SITES), site = 0;
    while (site + 1 < count && hl_loop_of(schedule, around[site])->type != HL_FOR_PARALLEL)
        site++;
    if (site > 0)
        hl_fix_add(&fix, func->name, 0, "store_at(%s, %s)", schedule->funcs.items[around[site].func].name,
                   hl_loop_of(schedule, around[site])->var);
    if (hl_finding_offer(finding, evidence, &fix) && finding->fixes.count == 1)
        hl_append(&finding->message, " Store it outside the inner loops.");
}

void hl_advise_allocation(hl_advice *advice, const hl_evidence *evidence) {
    const hl_timed_pipeline *timed = evidence->timed;
    if (!timed || !timed->allocations || timed->runs <= timed->traced)
        return;
    double run_time = hl_run_time(evidence);
    for (int i = 0; run_time > 0 && (size_t)i < evidence->schedule->funcs.count; i++) {
        const hl_sched_func *func = &evidence->schedule->funcs.items[i];
        if (hl_is_root(func) || func->code_func < 0)
            continue;
        const hl_timed_func *heap = &timed->funcs.items[evidence->code->funcs[func->code_func]];
        double calls = (double)heap->allocations / (double)(timed->runs - timed->traced);
        double bytes = (double)heap->allocated_bytes / (double)HL_MAX(heap->allocations, 1);
        double share = calls * CALL_NS / run_time + (bytes >= LEAST_MAPPED ? hl_page_fault_share(evidence, func) : 0);
        if (calls < 4.0 * evidence->processors || share < LEAST_SHARE)
            continue;
        hl_advice_finding *finding = hl_advice_add(advice, evidence, "allocation", hl_place_of_func(evidence, i));
        hl_finding_set_func(finding, func->name, HL_MAX(finding->stage, 0));
        finding->time_share = finding->saving = HL_MIN(share, 0.9);
        finding->hides = "recompute";
        finding->message = hl_format("%s takes %s from the heap %s times a run, inside a loop.", func->name,
                                     hl_bytes_text(bytes).text, hl_count_text((uint64_t)calls).text);
        offer_allocation_fixes(finding, evidence, i, bytes);
    }
}
