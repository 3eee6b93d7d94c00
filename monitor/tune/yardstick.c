/* The installed autoschedulers, timed beside the tuned schedule. */
#include "monitor/capture/process/signals.h"
#include "monitor/pipeline/schedule/print.h"
#include "monitor/tune/search.h"
#include "proto/os/clock.h"

static void start_next(hl_search *search) {
    /* Backwards, since Adams2019 takes by far the longest. */
    size_t index = search->pipeline->autoschedulers.count - 1 - search->autoscheduled.count;
    hl_candidate candidate = {.autoscheduler = search->pipeline->autoschedulers.items[index]};
    HL_PUSH(search->autoscheduled, hl_trial_start(search->pipeline, &candidate));
    HL_PUSH(search->result->yardsticks, (hl_yardstick){.name = hl_strdup(candidate.autoscheduler)});
}

void hl_tend_yardsticks(hl_search *search) {
    size_t started = search->autoscheduled.count;
    if (started < search->pipeline->autoschedulers.count &&
        (!started || hl_trial_await_any(&search->autoscheduled.items[started - 1], 1, 0) == 0))
        start_next(search);
}

static void write_schedule(const hl_search *search, hl_yardstick *yardstick, const hl_trial_outcome *outcome) {
    hl_fix fix = {0};
    hl_error unneeded; /* The autoscheduler's own C++ then stands in. */
    yardstick->replaces = outcome->clears;
    if (outcome->lines && hl_fix_parse_lines(&fix, outcome->lines, &unneeded)) {
        yardstick->python = hl_fix_python(search->schedule, &fix);
        yardstick->cpp = hl_fix_cpp(search->schedule, &fix);
    } else if (outcome->source) {
        yardstick->cpp = hl_strdup(outcome->source);
        yardstick->replaces = true;
    }
    hl_fix_fini(&fix);
}

/* A win is worth being sure of, and a clear loss is not. */
static void time_yardstick(hl_search *search, hl_yardstick *yardstick, hl_trial *trial, hl_trial *tuned) {
    const hl_trial_outcome *outcome = hl_trial_outcome_of(trial);
    hl_race race;
    if (!hl_trial_check(trial, search->own, search->last_deadline) ||
        !hl_trial_race(trial, tuned, HL_RACE_QUICK, search->last_deadline, &race) ||
        (race.wins && !hl_trial_race(trial, tuned, HL_RACE_THOROUGH, search->last_deadline, &race))) {
        yardstick->failure = hl_strdup(outcome->failure ? outcome->failure : "it could not be timed");
        return;
    }
    yardstick->ns = (uint64_t)((double)search->result->after_ns / race.speedup);
    yardstick->wins = race.wins;
    write_schedule(search, yardstick, outcome);
}

void hl_time_yardsticks(hl_search *search, hl_trial *tuned) {
    while (search->autoscheduled.count < search->pipeline->autoschedulers.count)
        start_next(search);
    hl_trial **trials = search->autoscheduled.items;
    size_t count = search->autoscheduled.count;
    for (size_t left = count; left--;) {
        int ready = hl_trial_await_any(trials, count, search->last_deadline);
        if (ready < 0 || hl_interrupted || hl_now() >= search->last_deadline)
            break;
        time_yardstick(search, &search->result->yardsticks.items[ready], trials[ready], tuned);
        hl_trial_free(trials[ready]);
        trials[ready] = NULL;
    }
    for (size_t i = 0; i < count; i++) {
        if (trials[i])
            search->result->yardsticks.items[i].failure = hl_strdup(hl_interrupted ? "the search was interrupted" : "the budget was spent first");
        hl_trial_free(trials[i]);
    }
    search->autoscheduled.count = 0;
}
