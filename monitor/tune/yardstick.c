/* The installed autoschedulers, timed beside the tuned schedule. */
#include "monitor/capture/process/signals.h"
#include "monitor/pipeline/schedule/print.h"
#include "monitor/tune/search.h"
#include "proto/os/clock.h"

#include <stdlib.h>
#include <string.h>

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

static void write_schedule(const hl_search *search, hl_yardstick *yardstick, const char *lines, const char *source) {
    hl_fix fix = {0};
    hl_error unneeded; /* The autoscheduler's own C++ then stands in. */
    if (lines && hl_fix_parse_lines(&fix, lines, &unneeded)) {
        yardstick->python = hl_fix_python(search->schedule, &fix);
        yardstick->cpp = hl_fix_cpp(search->schedule, &fix);
    } else if (source) {
        yardstick->cpp = hl_strdup(source);
        yardstick->replaces = true;
    }
    hl_fix_fini(&fix);
}

static void guard_tails(char **lines, const char *tail) {
    for (char *at; (at = strstr(*lines, tail));) {
        char *guarded = hl_format("%.*s\ttGuardWithIf%s", (int)(at - *lines), *lines, at + strlen(tail));
        free(*lines);
        *lines = guarded;
    }
}

/* A win is worth being sure of, and a clear loss is not. */
static bool race_yardstick(hl_search *search, hl_trial *trial, hl_trial *tuned, hl_race *race) {
    return hl_trial_check(trial, search->own, search->last_deadline) &&
           hl_trial_race(trial, tuned, HL_RACE_QUICK, search->last_deadline, race) &&
           (!race->wins || hl_trial_race(trial, tuned, HL_RACE_THOROUGH, search->last_deadline, race));
}

static void time_yardstick(hl_search *search, hl_yardstick *yardstick, hl_trial *trial, hl_trial *tuned) {
    const hl_trial_outcome *first = hl_trial_outcome_of(trial), *last = first;
    char *lines = first->lines ? hl_strdup(first->lines) : NULL;
    hl_race race;
    hl_trial *retry = NULL;
    bool is_timed = race_yardstick(search, trial, tuned, &race);
    /* An autoscheduler may read past the end of an input that has no boundary condition. Guarded tails mend that. */
    if (first->state == HL_TRIAL_RUN_ERROR && lines) {
        guard_tails(&lines, "\ttShiftInwards");
        guard_tails(&lines, "\ttRoundUp");
        retry = hl_trial_start(search->pipeline, &(hl_candidate){lines, .clears = first->clears});
        last = hl_trial_outcome_of(retry);
        is_timed = race_yardstick(search, retry, tuned, &race);
    }
    if (is_timed) {
        yardstick->ns = (uint64_t)((double)search->result->after_ns / race.speedup);
        yardstick->wins = race.wins;
        yardstick->replaces = first->clears;
        write_schedule(search, yardstick, lines, first->source);
    } else {
        yardstick->failure = hl_strdup(last->failure ? last->failure : "it could not be timed");
    }
    hl_trial_free(retry);
    free(lines);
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
            search->result->yardsticks.items[i].failure =
                hl_strdup(hl_interrupted ? "the search was interrupted" : "the budget was spent first");
        hl_trial_free(trials[i]);
    }
    search->autoscheduled.count = 0;
}
