/* The installed autoschedulers, timed beside the tuned schedule. */
#include "monitor/pipeline/schedule/print.h"
#include "monitor/tune/search.h"

void hl_start_yardsticks(hl_search *search) {
    for (size_t i = 0; i < search->pipeline->autoschedulers.count; i++) {
        hl_candidate candidate = {.autoscheduler = search->pipeline->autoschedulers.items[i]};
        HL_PUSH(search->autoscheduled, hl_trial_start(search->pipeline, &candidate));
        HL_PUSH(search->result->yardsticks, (hl_yardstick){.name = hl_strdup(candidate.autoscheduler)});
    }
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
    hl_trial **trials = search->autoscheduled.items;
    size_t count = search->autoscheduled.count;
    for (size_t left = count; left--;) {
        int ready = hl_trial_await_any(trials, count, search->last_deadline);
        if (ready < 0)
            break;
        time_yardstick(search, &search->result->yardsticks.items[ready], trials[ready], tuned);
        hl_trial_free(trials[ready]);
        trials[ready] = NULL;
    }
    for (size_t i = 0; i < count; i++) {
        if (trials[i])
            search->result->yardsticks.items[i].failure = hl_strdup("it did not finish within the budget");
        hl_trial_free(trials[i]);
    }
    search->autoscheduled.count = 0;
}
