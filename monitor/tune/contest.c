/* Candidates on their way through trials: several compile at once, and each then races the best so far. */
#include "monitor/capture/process/signals.h"
#include "monitor/pipeline/schedule/print.h"
#include "monitor/text/text.h"
#include "monitor/tune/search.h"
#include "proto/os/clock.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool hl_search_is_over(hl_search *search) {
    bool is_over = hl_interrupted || hl_now() >= search->deadline;
    search->result->is_cut_short |= is_over;
    return is_over;
}

hl_trial *hl_search_trial_of(const hl_search *search, const hl_contender *contender) {
    return contender->trial ? contender->trial : search->own;
}

hl_contender hl_contender_copy(const hl_contender *contender) {
    hl_contender copy = {.planned = contender->planned};
    hl_steps_append(&copy.steps, &contender->steps, contender->steps.count);
    for (size_t i = 0; i < contender->settings.count; i++)
        HL_PUSH(copy.settings, contender->settings.items[i]);
    return copy;
}

void hl_contender_fini(hl_contender *contender) {
    hl_steps_fini(&contender->steps);
    free(contender->settings.items);
    hl_fix_fini(&contender->fix);
    hl_trial_free(contender->trial);
    *contender = (hl_contender){0};
}

void hl_tuned_step_fini(hl_tuned_step *step) {
    free(step->func);
    free(step->reason);
    free(step->fix);
    free(step->failure);
}

hl_attempt *hl_search_find_attempt(hl_search *search, const hl_fix *fix) {
    char *lines = hl_fix_lines(search->schedule, fix);
    hl_attempt *found = NULL;
    for (size_t i = 0; !found && i < search->attempts.count; i++)
        if (strcmp(search->attempts.items[i].lines, lines) == 0)
            found = &search->attempts.items[i];
    free(lines);
    return found;
}

static const char *word_for(hl_trial_state failure) {
    switch (failure) {
    case HL_TRIAL_REJECTED:
        return "rejected";
    case HL_TRIAL_RUN_ERROR:
        return "run_error";
    case HL_TRIAL_CRASHED:
        return "crashed";
    case HL_TRIAL_DISAGREES:
        return "disagrees";
    default:
        return "timed_out";
    }
}

static void tell_of_win(const hl_search *search, const hl_tuned_step *step, const hl_race *race) {
    if (isatty(STDERR_FILENO))
        hl_say("%s: %s to %s (%s%s%s)", search->pipeline->name, hl_duration_text((double)race->incumbent_ns).text,
               hl_duration_text((double)race->trial_ns).text, step->kind, step->func ? ", " : "",
               step->func ? step->func : "");
}

static void drop_failed(hl_search *search, hl_contender *contender) {
    const hl_trial_outcome *outcome = hl_trial_outcome_of(contender->trial);
    hl_attempt *attempt = &search->attempts.items[contender->attempt];
    attempt->gain = 0;
    attempt->step.outcome = word_for(outcome->state);
    free(attempt->step.failure);
    attempt->step.failure = hl_strdup(outcome->failure ? outcome->failure : "it could not be timed in time");
    hl_contender_fini(contender);
}

void hl_drop_if_failed(hl_search *search, hl_lineage *lineage) {
    if (lineage->is_final || !lineage->best.trial ||
        hl_trial_outcome_of(lineage->best.trial)->state == HL_TRIAL_CHECKED)
        return;
    drop_failed(search, &lineage->best);
    lineage->best.gain = 1;
    lineage->changes++;
    for (size_t i = 0; i < search->attempts.count; i++) /* Those that it had beaten get another chance. */
        if (search->attempts.items[i].gain > 0)
            search->attempts.items[i].lines[0] = 0;
}

static void judge(hl_search *search, hl_pending *pending) {
    hl_contender *contender = &pending->contender, *best = &pending->lineage->best;
    hl_attempt *attempt = &search->attempts.items[contender->attempt];
    hl_drop_if_failed(search, pending->lineage);
    hl_trial *incumbent = hl_search_trial_of(search, best);
    /* A first step may well be far slower than the last. */
    const hl_trial *limit = pending->lineage->is_final ? search->own : incumbent;
    hl_race race;
    if (hl_trial_outcome_of(contender->trial)->state == HL_TRIAL_COMPILING ||
        !hl_trial_check(contender->trial, limit, search->last_deadline) ||
        !hl_trial_race(contender->trial, incumbent, HL_RACE_QUICK, search->last_deadline, &race)) {
        drop_failed(search, contender);
        hl_drop_if_failed(search, pending->lineage);
        return;
    }
    race.wins &= !pending->lineage->is_final;
    attempt->step.speedup = race.speedup;
    attempt->step.outcome = race.wins ? "superseded" : "no_gain";
    attempt->gain = contender->gain = best->gain * race.speedup;
    hl_contender_fini(race.wins ? best : contender);
    if (race.wins) {
        *best = *contender;
        pending->lineage->changes++;
        tell_of_win(search, &attempt->step, &race);
    }
}

/* The first that has compiled, or else the oldest, once its time is up. */
static void judge_one(hl_search *search) {
    hl_trial **trials = hl_alloc(search->pending.count, sizeof(hl_trial *));
    for (size_t i = 0; i < search->pending.count; i++)
        trials[i] = search->pending.items[i].contender.trial;
    uint64_t deadline = search->pending.items[0].deadline;
    int ready = hl_trial_await_any(trials, hl_now() < deadline ? search->pending.count : 1, deadline);
    free(trials);
    hl_pending *at = &search->pending.items[HL_MAX(ready, 0)], pending = *at;
    search->pending.count--;
    memmove(at, at + 1, (size_t)(search->pending.items + search->pending.count - at) * sizeof *at);
    judge(search, &pending);
    hl_tend_yardsticks(search);
}

void hl_search_make_room(hl_search *search) {
    while (search->pending.count >= hl_trials_width())
        judge_one(search);
}

void hl_search_settle(hl_search *search) {
    while (search->pending.count)
        judge_one(search);
}

static bool has_directive(const hl_fix *fix, hl_directive *directive) {
    for (size_t i = 0; i < fix->count; i++)
        if (hl_fix_equal(&(hl_fix){.items = &fix->items[i], .count = 1}, &(hl_fix){.items = directive, .count = 1}))
            return true;
    return false;
}

/* The directives that the incumbent lacks; or all, if the change is only that some are left out. */
static char *text_of_change(const hl_search *search, const hl_fix *fix, const hl_fix *incumbent) {
    hl_fix change = {0};
    for (size_t i = 0; i < fix->count; i++)
        if (fix->items[i].result || !has_directive(incumbent, &fix->items[i]))
            hl_fix_append_one(&change, &fix->items[i]);
    char *text = hl_fix_text(search->schedule, change.count ? &change : fix);
    hl_fix_fini(&change);
    return text;
}

void hl_search_offer(hl_search *search, hl_lineage *lineage, hl_contender *contender, const hl_fix_step *about) {
    hl_search_make_room(search);
    if (!hl_steps_join(&contender->steps, contender->steps.count, search->schedule, &contender->fix) ||
        !contender->fix.count || hl_search_find_attempt(search, &contender->fix) || hl_search_is_over(search)) {
        hl_contender_fini(contender);
        return;
    }
    hl_attempt attempt = {hl_fix_lines(search->schedule, &contender->fix),
                          .step = {about->kind, about->func ? hl_strdup(about->func) : NULL, hl_strdup(about->reason),
                                   .fix = text_of_change(search, &contender->fix, &lineage->best.fix)}};
    contender->attempt = search->attempts.count;
    contender->trial = hl_trial_start(search->pipeline, &(hl_candidate){.lines = attempt.lines});
    HL_PUSH(search->attempts, attempt);
    /* Until a fix has been compiled, there is no telling how long that takes. */
    uint64_t patience = lineage->best.trial
                            ? HL_MAX(search->budget / 8, 8 * hl_trial_outcome_of(lineage->best.trial)->compile_ns)
                            : search->budget / 2;
    uint64_t deadline = hl_now() + patience;
    HL_PUSH(search->pending, (hl_pending){*contender, lineage, HL_MIN(deadline, search->last_deadline)});
    *contender = (hl_contender){0};
}
