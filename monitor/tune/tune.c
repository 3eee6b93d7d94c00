/* The phases of the search, and their shares of the budget. */
#include "monitor/capture/process/signals.h"
#include "monitor/text/text.h"
#include "monitor/tune/search.h"
#include "proto/os/clock.h"

#include <stdlib.h>

/* A pipeline with less of the program's time in Halide is not tuned. */
#define LEAST_SHARE 0.01

/* Takes the schedule and the shapes from a profile of the program's own code. */
static hl_observation *meet_pipeline(hl_search *search, uint64_t deadline, hl_error *error) {
    search->own = hl_trial_start(search->pipeline, &(hl_candidate){0});
    if (!hl_trial_check(search->own, NULL, deadline)) {
        hl_fail(error, hl_interrupted ? "the search was interrupted before it began"
                                      : "the budget was spent before its own schedule had run; give a larger --budget");
        return NULL;
    }
    hl_observation *seen = hl_observe(search, search->own, error);
    if (!seen)
        return NULL;
    const hl_evidence *evidence = &seen->evidence;
    search->schedule = hl_schedule_copy(evidence->schedule);
    hl_call_arguments_append(&search->arguments, &evidence->timed->arguments);
    search->subject = (hl_plan_subject){search->schedule, &search->arguments, evidence->processors,
                                        evidence->workload->vector_bytes, evidence->workload->vector_registers};
    return seen;
}

/* The phase may use this share of the time that is left for searching. */
static void begin_phase(hl_search *search, double share) {
    uint64_t now = hl_now(), left = search->last_deadline > now ? search->last_deadline - now : 0;
    search->deadline = now + (uint64_t)(share * (double)left);
}

/* The findings' steps are the fewer and the better explained, so they win a tie. */
static bool beats(hl_search *search, const hl_contender *planned, const hl_contender *advised) {
    if (!planned->trial || !advised->trial)
        return planned->trial;
    bool is_close = planned->gain < 2 * advised->gain && advised->gain < 2 * planned->gain;
    hl_race race;
    if (!hl_trial_race(planned->trial, advised->trial, is_close ? HL_RACE_THOROUGH : HL_RACE_QUICK,
                       search->last_deadline, &race))
        return hl_trial_outcome_of(planned->trial)->state == HL_TRIAL_CHECKED;
    return race.speedup >= 1.02;
}

static hl_lineage find_best(hl_search *search, hl_observation *seen) {
    hl_lineage advised = {.best.gain = 1}, planned = {.best.gain = 1};
    /* A plan gains most in one trial, which matters where the program's own runs take seconds. */
    begin_phase(search, 0.3);
    hl_try_plans(search, &planned);
    /* Where it has gained much, the findings have a long way to go to catch up, at the price of slow runs. */
    begin_phase(search, planned.best.gain > 8 ? 0.1 : 0.35);
    hl_follow_findings(search, &advised, seen);
    search->result->is_cut_short = false;
    begin_phase(search, 0.75);
    if (planned.best.gain > advised.best.gain / 2)
        hl_refine_plan(search, &planned);

    bool plan_wins = beats(search, &planned.best, &advised.best);
    hl_drop_if_failed(search, &planned);
    hl_drop_if_failed(search, &advised);
    hl_lineage *lineage = plan_wins ? &planned : &advised;
    hl_contender_fini(plan_wins ? &advised.best : &planned.best);
    begin_phase(search, 0.95);
    unsigned changes;
    do {
        hl_follow_findings(search, lineage, NULL);
        changes = lineage->changes;
        hl_vary_factors(search, lineage);
    } while (lineage->changes != changes);
    return *lineage;
}

static hl_digest *profile_for_page(hl_search *search, hl_trial *trial) {
    hl_error error;
    hl_digest *profile = search->profiler && trial ? search->profiler(trial, &error) : NULL;
    if (search->profiler && trial && !profile)
        HL_PUSH(search->result->notes, hl_format("The page lacks a schedule's profile: %s.", error.message));
    return profile;
}

/* What is left after the search is for timing its steps, its result and the autoschedulers. */
static void search_until(hl_search *search, hl_observation *seen, uint64_t end) {
    uint64_t own_run = hl_trial_outcome_of(search->own)->run_ns;
    uint64_t reserve = HL_MIN(search->budget / 6 + 2 * own_run, search->budget / 3);
    search->last_deadline = end - reserve;
    hl_lineage found = find_best(search, seen);
    search->last_deadline = end - reserve / 2;
    begin_phase(search, 0.8);
    hl_measure_steps(search, &found.best);
    search->last_deadline = end - reserve / 4;
    bool pays = hl_account_for(search, &found);
    search->last_deadline = end;
    hl_time_yardsticks(search, pays ? found.best.trial : search->own);
    search->result->profiles[0] = profile_for_page(search, search->own);
    search->result->profiles[1] = profile_for_page(search, pays ? found.best.trial : NULL);
    hl_contender_fini(&found.best);
}

/* The program itself may have kept all processors busy just before. */
static void note_if_busy(hl_search *search, double load) {
    if (load > 2 * search->subject.processors)
        HL_PUSH(search->result->notes,
                hl_format("The machine was busy, with a load of %.0f on %d processors. On an idle one, times are "
                          "steadier and threads gain more.",
                          load, search->subject.processors));
}

static void tune_pipeline(hl_tuned *result, hl_trial_pipeline *pipeline, bool has_siblings, uint64_t budget,
                          hl_trial_profiler *profiler) {
    uint64_t began = hl_now();
    hl_search search = {pipeline, has_siblings, .budget = budget, .result = result, .profiler = profiler};
    double load = 0;
    getloadavg(&load, 1);
    hl_error error;
    hl_observation *seen = meet_pipeline(&search, began + budget, &error);
    if (seen) {
        search_until(&search, seen, began + budget);
        note_if_busy(&search, load);
    }
    const hl_trial_outcome *own = hl_trial_outcome_of(search.own);
    if (own->failure && own->state != HL_TRIAL_TIMED_OUT)
        result->failure = hl_format("its own schedule fails outside the program: %s", own->failure);
    else if (!seen)
        result->failure = hl_strdup(error.message);
    result->search_ns = hl_now() - began;
    for (size_t i = 0; i < search.attempts.count; i++) {
        free(search.attempts.items[i].lines);
        hl_tuned_step_fini(&search.attempts.items[i].step);
    }
    free(search.attempts.items);
    free(search.pending.items);
    free(search.autoscheduled.items);
    hl_call_arguments_fini(&search.arguments);
    if (search.schedule)
        hl_schedule_free(search.schedule);
    hl_trial_free(search.own);
}

/* Half of the budget goes by time, and half in equal parts, since a trial costs much the same for any pipeline. */
static double claim_of(const hl_trial_pipeline *pipeline, double total, size_t count) {
    double share = total > 0 ? (double)pipeline->total_ns / total : 1;
    return pipeline->refusal || share < LEAST_SHARE ? 0 : share + 1.0 / (double)count;
}

void hl_tune(hl_tuning *tuning, hl_trials *trials, double seconds, hl_trial_profiler *profiler) {
    uint64_t end = hl_now() + (uint64_t)(seconds * 1e9);
    size_t count = 0;
    double total = 0, claims = 0;
    for (hl_trial_pipeline *pipeline; (pipeline = hl_trials_pipeline(trials, count)); count++)
        total += pipeline->refusal ? 0 : (double)pipeline->total_ns;
    for (size_t i = 0; i < count; i++)
        claims += claim_of(hl_trials_pipeline(trials, i), total, count);
    *tuning = (hl_tuning){0};
    for (size_t i = 0; i < count; i++) {
        hl_trial_pipeline *pipeline = hl_trials_pipeline(trials, i);
        hl_tuned result = {.name = hl_strdup(pipeline->name)};
        double claim = claim_of(pipeline, total, count), left = (double)end - (double)hl_now();
        if (claim > 0)
            tune_pipeline(&result, pipeline, count > 1, (uint64_t)(HL_MAX(left, 0) * HL_MIN(claim / claims, 1)),
                          profiler);
        else
            result.failure =
                hl_strdup(pipeline->refusal ? pipeline->refusal : "it has under 1% of the pipelines' time");
        claims -= claim;
        HL_PUSH(*tuning, result);
    }
}

static void tuned_fini(hl_tuned *tuned) {
    for (size_t i = 0; i < tuned->steps.count; i++)
        hl_tuned_step_fini(&tuned->steps.items[i]);
    for (size_t i = 0; i < tuned->yardsticks.count; i++) {
        hl_yardstick *yardstick = &tuned->yardsticks.items[i];
        free(yardstick->name);
        free(yardstick->failure);
        free(yardstick->python);
        free(yardstick->cpp);
    }
    for (size_t i = 0; i < tuned->notes.count; i++)
        free(tuned->notes.items[i]);
    free(tuned->steps.items);
    free(tuned->yardsticks.items);
    free(tuned->notes.items);
    hl_digest_free(tuned->profiles[0]);
    hl_digest_free(tuned->profiles[1]);
    free(tuned->name);
    free(tuned->failure);
    free(tuned->python);
    free(tuned->cpp);
}

void hl_tuning_fini(hl_tuning *tuning) {
    for (size_t i = 0; i < tuning->count; i++)
        tuned_fini(&tuning->items[i]);
    free(tuning->items);
    *tuning = (hl_tuning){0};
}
