/* Running a compiled trial: once for its outputs, and then against the incumbent. */
#include "monitor/capture/process/signals.h"
#include "monitor/tune/trial/parts.h"
#include "monitor/tune/trial/rounds.h"
#include "proto/os/clock.h"

#include <stdlib.h>

/* A turn of a race has as many runs as fit in this, and at least one. */
#define TURN (15 * HL_MILLISECOND)
/* A run this long hardly feels that another process has had the caches, and costs too much to repeat lightly. */
#define LONG_RUN (40 * HL_MILLISECOND)
/* A first run also starts threads and faults pages in, perhaps on a busy machine. */
#define START_ALLOWANCE (500 * HL_MILLISECOND)
/* For what takes a moment unless the worker is stuck. */
#define GRACE (20 * HL_SECOND)

enum { SLOWEST_TRIED = 3, CLEAR_RATIO = 2, FEWEST_SHORT_ROUNDS = 3, HANG_RATIO = 20 };

uint64_t hl_trial_patience(const hl_trial *trial) {
    return HANG_RATIO * trial->first_run_ns + GRACE;
}

static void note_time(hl_trial *trial, uint64_t time) {
    hl_trial_outcome *outcome = &trial->outcome;
    HL_PUSH(trial->times, (double)time);
    outcome->run_ns = (uint64_t)hl_median_of(trial->times.items, trial->times.count);
    outcome->least_ns = HL_MIN(outcome->least_ns, time);
}

static bool take_outputs(hl_trial *trial, hl_trial_outputs *outputs) {
    hl_trial_message message;
    for (char *bytes; hl_trial_await(trial, hl_now() + GRACE, &message, &bytes);) {
        hl_type type = {(uint8_t)message.numbers[0], (uint8_t)message.numbers[1]};
        if (message.kind != HL_MESSAGE_OUTPUT || !hl_type_is_valid(type)) {
            free(bytes);
            return message.kind == HL_MESSAGE_DONE ||
                   hl_trial_end(trial, HL_TRIAL_RUN_ERROR, hl_strdup("hlive cannot compare outputs of its type"));
        }
        HL_PUSH(*outputs, (hl_trial_output){type, message.size / hl_type_bytes(type), bytes});
    }
    return false;
}

static bool run_once(hl_trial *trial, uint64_t deadline, uint64_t *duration, hl_trial_outputs *outputs) {
    hl_trial_message answer;
    hl_trials_pause(trial->server->trials, true);
    hl_trial_ask(trial, (hl_trial_message){.kind = HL_MESSAGE_CHECK}, NULL);
    bool has_run = hl_trial_await(trial, deadline, &answer, NULL);
    hl_trials_pause(trial->server->trials, false);
    *duration = has_run ? answer.numbers[0] : 0;
    return has_run && take_outputs(trial, outputs);
}

/* Restoring the outputs before each run disturbs the caches, so it is done only if a second run shows the need, as with
 * a pipeline that works in place. Long runs are restored anyway, which is cheaper than finding out. */
static bool learn_whether_to_restore(hl_trial *trial) {
    hl_trial_server *server = trial->server;
    server->restores = true;
    if (trial->first_run_ns > 10 * LONG_RUN)
        return true;
    hl_trial_outputs again = {0};
    hl_agreement agreement;
    hl_error difference;
    uint64_t duration;
    bool has_run = run_once(trial, hl_now() + hl_trial_patience(trial), &duration, &again);
    if (has_run) {
        hl_outputs_agree(&server->reference, &again, (hl_leeway){0}, &agreement, &difference);
        server->restores = !agreement.is_exact;
        note_time(trial, duration);
    }
    hl_trial_outputs_fini(&again);
    return has_run;
}

static bool judge_outputs(hl_trial *trial, hl_trial_outputs *outputs) {
    hl_trial_server *server = trial->server;
    hl_trial_outcome *outcome = &trial->outcome;
    if (!server->has_reference) {
        server->has_reference = outcome->is_exact = true;
        server->reference = *outputs;
        *outputs = (hl_trial_outputs){0};
        return learn_whether_to_restore(trial);
    }
    hl_agreement agreement;
    hl_error difference;
    bool agrees = hl_outputs_agree(&server->reference, outputs, trial->leeway, &agreement, &difference);
    outcome->is_exact = agreement.is_exact;
    outcome->error = agreement.error;
    outcome->tolerance = agreement.tolerance;
    outcome->off_by_one = agreement.off_by_one;
    return agrees || hl_trial_end(trial, HL_TRIAL_DISAGREES, hl_strdup(difference.message));
}

bool hl_trial_check(hl_trial *trial, const hl_trial *incumbent, uint64_t deadline) {
    hl_trial_outcome *outcome = &trial->outcome;
    if (hl_trial_await_any(&trial, 1, deadline) < 0)
        return hl_trial_end(
            trial, HL_TRIAL_TIMED_OUT,
            hl_strdup(hl_interrupted ? "it was interrupted" : "the time ran out while it was compiling"));
    if (outcome->state != HL_TRIAL_COMPILED)
        return outcome->state == HL_TRIAL_CHECKED;
    if (!trial->server->has_reference && !trial->is_reference)
        return hl_trial_end(trial, HL_TRIAL_DISAGREES, hl_strdup("the program's own schedule has given no outputs"));
    if (incumbent)
        deadline = HL_MIN(deadline, hl_now() + SLOWEST_TRIED * incumbent->first_run_ns + START_ALLOWANCE);
    hl_trial_outputs outputs = {0};
    bool has_run = run_once(trial, deadline, &trial->first_run_ns, &outputs);
    outcome->run_ns = outcome->least_ns = trial->first_run_ns;
    if (has_run && judge_outputs(trial, &outputs))
        outcome->state = HL_TRIAL_CHECKED;
    hl_trial_outputs_fini(&outputs);
    return outcome->state == HL_TRIAL_CHECKED;
}

static bool is_long(const hl_trial *trial) {
    return trial->outcome.least_ns >= LONG_RUN;
}

static bool take_turn(hl_trial *trial, double *time) {
    hl_trial_message answer;
    hl_trial_ask(trial, (hl_trial_message){.kind = HL_MESSAGE_TIME, {trial->server->restores, TURN, !is_long(trial)}},
                 NULL);
    if (!hl_trial_await_fully(trial, hl_now() + hl_trial_patience(trial), &answer))
        return false;
    note_time(trial, answer.numbers[0]);
    *time = (double)answer.numbers[0];
    return true;
}

/* Who goes first alternates, so that a machine that speeds up or slows down favours neither. */
static bool run_round(hl_trial *trial, hl_trial *incumbent, hl_race_rounds *rounds) {
    unsigned at = rounds->count++;
    if (at % 2)
        return take_turn(incumbent, &rounds->incumbent[at]) && take_turn(trial, &rounds->trial[at]);
    return take_turn(trial, &rounds->trial[at]) && take_turn(incumbent, &rounds->incumbent[at]);
}

/* Long runs that are far apart need no race: the times that each has had already tell. */
static bool settle_from_known_times(hl_trial *trial, hl_trial *incumbent, hl_race *race) {
    hl_trial *slower = trial->outcome.least_ns > incumbent->outcome.least_ns ? trial : incumbent;
    hl_trial *faster = slower == trial ? incumbent : trial;
    /* A first run may be slow for its page faults alone. */
    uint64_t surely = slower->outcome.least_ns / (slower->times.count ? 1 : CLEAR_RATIO);
    if (!is_long(slower) || surely < CLEAR_RATIO * faster->outcome.least_ns)
        return false;
    double unused;
    if (!faster->times.count && !take_turn(faster, &unused))
        return true;
    hl_race_rounds known = {1, {(double)trial->outcome.run_ns}, {(double)incumbent->outcome.run_ns}};
    return hl_rounds_judge(&known, HL_RACE_QUICK, race);
}

static void run_rounds(hl_trial *trial, hl_trial *incumbent, hl_race_effort effort, uint64_t deadline, hl_race *race) {
    hl_race_rounds rounds = {0};
    while (run_round(trial, incumbent, &rounds)) {
        bool is_settled = hl_rounds_judge(&rounds, effort, race);
        bool is_enough = rounds.count >= FEWEST_SHORT_ROUNDS || is_long(trial) || is_long(incumbent);
        if ((is_settled && is_enough) || hl_now() >= deadline || hl_interrupted)
            return;
    }
}

static bool are_checked(const hl_trial *trial, const hl_trial *incumbent) {
    return trial->outcome.state == HL_TRIAL_CHECKED && incumbent->outcome.state == HL_TRIAL_CHECKED;
}

bool hl_trial_race(hl_trial *trial, hl_trial *incumbent, hl_race_effort effort, uint64_t deadline, hl_race *race) {
    *race = (hl_race){0};
    if (!are_checked(trial, incumbent))
        return false;
    hl_trials_pause(trial->server->trials, true);
    if (effort == HL_RACE_THOROUGH || !settle_from_known_times(trial, incumbent, race))
        run_rounds(trial, incumbent, effort, deadline, race);
    hl_trials_pause(trial->server->trials, false);
    return are_checked(trial, incumbent);
}
