/* What each of the best schedule's steps gained, and what all gained together. */
#include "monitor/pipeline/schedule/print.h"
#include "monitor/tune/search.h"

#include <stdlib.h>
#include <string.h>

/* A step that gains less is told as part of the next, which it prepares. */
#define LEAST_GAIN 1.03

/* The trial of the first `count` steps, or NULL. */
static hl_attempt *attempt_of(hl_search *search, const hl_contender *best, size_t count) {
    hl_fix fix;
    bool is_valid = hl_steps_join(&best->steps, count, search->schedule, &fix);
    hl_attempt *attempt = is_valid ? hl_search_find_attempt(search, &fix) : NULL;
    hl_fix_fini(&fix);
    return attempt;
}

void hl_measure_steps(hl_search *search, const hl_contender *best) {
    bool was_cut_short = search->result->is_cut_short;
    hl_lineage final = {*best, .is_final = true};
    for (size_t count = 1; count < best->steps.count; count++) {
        hl_contender part = {0};
        hl_steps_append(&part.steps, &best->steps, count);
        hl_search_offer(search, &final, &part, &best->steps.items[count - 1]);
    }
    hl_search_settle(search);
    search->result->is_cut_short = was_cut_short;
}

/* Tells steps `first` to `end` as one, and returns the schedule after them. It frees the one before. */
static hl_schedule *keep_steps(hl_tuned *result, hl_schedule *before, const hl_steps *steps, size_t first, size_t end,
                               double speedup) {
    const hl_fix_step *lead = &steps->items[first];
    hl_tuned_step kept = {lead->kind,
                          lead->func ? hl_strdup(lead->func) : NULL,
                          hl_strdup(lead->reason),
                          .speedup = speedup,
                          .kept = true,
                          .outcome = "kept"};
    hl_fix fix = {0};
    for (size_t i = first; i < end; i++) {
        hl_fix_append(&fix, &steps->items[i].fix);
        if (!strstr(kept.reason, steps->items[i].reason))
            hl_append(&kept.reason, " %s", steps->items[i].reason);
    }
    hl_error refusal;
    hl_schedule *after = hl_schedule_apply(before, &fix, &refusal);
    kept.fix = hl_fix_text(before, &fix);
    HL_PUSH(result->steps, kept);
    hl_fix_fini(&fix);
    if (after)
        hl_schedule_free(before);
    return after ? after : before;
}

/* The gains were measured at different times, so the first step's is fitted to make their product the `total`. */
static void tell_kept_steps(hl_search *search, const hl_contender *best, double total) {
    hl_schedule *schedule = hl_schedule_copy(search->schedule);
    double so_far = 1;
    for (size_t first = 0, end = 1; end <= best->steps.count; end++) {
        hl_attempt *attempt = attempt_of(search, best, end);
        bool is_last = end == best->steps.count;
        double gain = is_last ? total : attempt ? attempt->gain * total / best->gain : 0;
        if (attempt && !attempt->step.failure)
            attempt->is_told = true;
        if (is_last || (gain >= so_far * LEAST_GAIN && gain * LEAST_GAIN <= total)) {
            schedule = keep_steps(search->result, schedule, &best->steps, first, end, gain / so_far);
            so_far = gain;
            first = end;
        }
    }
    hl_schedule_free(schedule);
}

static void tell_other_steps(hl_search *search) {
    for (size_t i = 0; i < search->attempts.count; i++) {
        hl_attempt *attempt = &search->attempts.items[i];
        if (!attempt->is_told) {
            HL_PUSH(search->result->steps, attempt->step);
            attempt->step = (hl_tuned_step){0};
        }
    }
}

/* Halide numbers unnamed Vars as they are made, and vectorize(x, 8) makes one. Pasted after one pipeline, it would so
 * rename those of the next, whose own schedule may name them. With several pipelines, the splits are spelled out. */
static void write_schedule(hl_search *search, const hl_fix *fix) {
    hl_fix spelled = {0};
    hl_error unneeded;
    char *lines = hl_fix_lines(search->schedule, fix);
    if (search->has_siblings && hl_fix_parse_lines(&spelled, lines, &unneeded))
        fix = &spelled;
    search->result->python = fix->count ? hl_fix_python(search->schedule, fix) : hl_strdup("");
    search->result->cpp = fix->count ? hl_fix_cpp(search->schedule, fix) : hl_strdup("");
    hl_fix_fini(&spelled);
    free(lines);
}

/* A race that the budget has cut short may be too noisy to prove again what the search has shown. */
static bool confirm(hl_search *search, const hl_contender *best, hl_race *race) {
    /* Beside a much slower schedule it would get few turns, each with cold caches and sleeping threads, so it is timed
     * by itself. */
    bool is_far_ahead = best->gain > 1.5;
    hl_race alone = {0};
    if (!best->trial ||
        (is_far_ahead && !hl_trial_race(best->trial, best->trial, HL_RACE_THOROUGH, search->last_deadline, &alone)) ||
        !hl_trial_race(best->trial, search->own, HL_RACE_THOROUGH, search->last_deadline, race))
        return false;
    if (!race->wins && (race->speedup < LEAST_GAIN || best->gain < 1.1))
        return false;
    if (is_far_ahead)
        race->trial_ns = alone.trial_ns;
    return true;
}

bool hl_account_for(hl_search *search, hl_lineage *lineage) {
    hl_tuned *result = search->result;
    const hl_contender *best = &lineage->best;
    hl_race race;
    bool pays = confirm(search, best, &race);
    hl_drop_if_failed(search, lineage);
    if (!pays) {
        uint64_t own = hl_trial_outcome_of(search->own)->run_ns;
        race = (hl_race){.trial_ns = own, .incumbent_ns = own, .speedup = 1, .low = 1, .high = 1};
    }
    const hl_trial_outcome *outcome = hl_trial_outcome_of(pays ? best->trial : search->own);
    result->before_ns = race.incumbent_ns;
    result->after_ns = race.trial_ns;
    double total = (double)HL_MAX(race.incumbent_ns, 1) / (double)HL_MAX(race.trial_ns, 1);
    result->low = total * race.low / race.speedup;
    result->high = total * race.high / race.speedup;
    result->outputs_agree = !pays || outcome->state == HL_TRIAL_CHECKED;
    result->is_exact = !pays || outcome->is_exact;
    result->error = outcome->error;
    result->tolerance = outcome->tolerance;
    result->off_by_one = outcome->off_by_one;
    write_schedule(search, pays ? &best->fix : &(hl_fix){0});
    if (pays)
        tell_kept_steps(search, best, total);
    tell_other_steps(search);
    return pays;
}
