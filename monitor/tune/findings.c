/* The line of search that follows the findings. */
#include "monitor/tune/search.h"

#include <stdlib.h>
#include <string.h>

static hl_fix_step *add_finding(hl_contender *contender, const hl_advice_finding *finding, size_t fix) {
    hl_fix_step *step = hl_steps_add(&contender->steps, finding->kind, finding->func, finding->message);
    hl_fix_append(&step->fix, &finding->fixes.items[fix]);
    return step;
}

/* Each was made for the schedule as it is, so those that clash with an earlier one are left out. */
static void offer_together(hl_search *search, hl_lineage *lineage, const hl_contender *start, const hl_advice *advice) {
    hl_contender all = hl_contender_copy(start);
    for (size_t i = 0; i < advice->count; i++) {
        if (!advice->items[i].fixes.count || advice->items[i].score < HL_LEAST_SAVING)
            continue;
        hl_contender more = hl_contender_copy(&all);
        add_finding(&more, &advice->items[i], 0);
        bool fits = hl_steps_join(&more.steps, more.steps.count, search->schedule, &more.fix);
        hl_fix_fini(&more.fix);
        hl_contender_fini(fits ? &all : &more);
        if (fits)
            all = more;
    }
    if (all.steps.count > start->steps.count)
        hl_search_offer(search, lineage, &all, &all.steps.items[start->steps.count]);
    hl_contender_fini(&all);
}

/* All the fixes of a finding compete. After one has paid, the other findings are out of date. */
static bool try_findings(hl_search *search, hl_lineage *lineage, const hl_advice *advice) {
    hl_contender start = hl_contender_copy(&lineage->best);
    unsigned changes = lineage->changes;
    for (size_t i = 0; i < advice->count && lineage->changes == changes; i++) {
        for (size_t fix = 0; fix < advice->items[i].fixes.count; fix++) {
            hl_contender next = hl_contender_copy(&start);
            hl_search_offer(search, lineage, &next, add_finding(&next, &advice->items[i], fix));
        }
        if (i == 0)
            offer_together(search, lineage, &start, advice);
        hl_search_make_room(search);
    }
    hl_search_settle(search);
    hl_contender_fini(&start);
    return lineage->changes != changes;
}

static void note_what_remains(hl_tuned *result, const hl_advice *advice) {
    while (result->notes.count)
        free(result->notes.items[--result->notes.count]);
    for (size_t i = 0; i < advice->count; i++)
        if (!advice->items[i].fixes.count && advice->items[i].score >= HL_LEAST_SAVING)
            HL_PUSH(result->notes, hl_format("%s: %s", advice->items[i].kind, advice->items[i].message));
}

void hl_follow_findings(hl_search *search, hl_lineage *lineage, hl_observation *seen) {
    for (bool has_paid = true; has_paid; seen = NULL) {
        hl_error unneeded; /* Without a profile there are no findings, and the best so far stands. */
        if (!seen && !hl_search_is_over(search))
            seen = hl_observe(search, hl_search_trial_of(search, &lineage->best), &unneeded);
        if (!seen)
            return;
        has_paid = try_findings(search, lineage, &seen->advice);
        note_what_remains(search->result, has_paid ? &(hl_advice){0} : &seen->advice);
        hl_observation_free(seen);
    }
}

/* 0 if the argument is no factor of a split. */
static long factor_in(const hl_directive *directive, size_t arg) {
    static const char *const splitting[] = {"split", "tile", "vectorize", "unroll", "parallel"};
    for (size_t i = 0; i < HL_COUNT(splitting); i++) {
        char *end;
        long factor = strtol(directive->args.items[arg], &end, 10);
        if (strcmp(directive->method, splitting[i]) == 0 && !*end)
            return factor;
    }
    return 0;
}

static void try_factor(hl_search *search, hl_lineage *lineage, size_t step, size_t directive, size_t arg) {
    for (int doubles = 1; doubles >= 0; doubles--) {
        hl_search_make_room(search);
        if (step >= lineage->best.steps.count) /* It has failed since. */
            return;
        long factor = factor_in(&lineage->best.steps.items[step].fix.items[directive], arg);
        if (factor < (doubles ? 1 : 4))
            return;
        hl_contender next = hl_contender_copy(&lineage->best);
        char **text = &next.steps.items[step].fix.items[directive].args.items[arg];
        free(*text);
        *text = hl_format("%ld", doubles ? factor * 2 : factor / 2);
        hl_search_offer(search, lineage, &next, &next.steps.items[step]);
    }
}

void hl_vary_factors(hl_search *search, hl_lineage *lineage) {
    /* A winner takes the place of the best, but differs from it only in numbers. */
    hl_contender shape = hl_contender_copy(&lineage->best);
    for (size_t s = shape.planned; s < shape.steps.count; s++)
        for (size_t d = 0; d < shape.steps.items[s].fix.count; d++)
            for (size_t a = 0; a < shape.steps.items[s].fix.items[d].args.count; a++)
                try_factor(search, lineage, s, d, a);
    hl_search_settle(search);
    hl_contender_fini(&shape);
}
