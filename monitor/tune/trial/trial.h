/* Tries schedules away from the user's process.
 *
 * The program runs once, to its end. At a real call of each JIT pipeline the shim forks a server, which keeps the
 * Funcs and a copy of the arguments (shim/trial/). A trial is a fork of that server. It applies one candidate, compiles
 * it, and then stays alive to be timed or sampled until it is freed, so a candidate is compiled only once.
 *
 *     hl_trial *best = hl_trial_start(pipeline, &(hl_candidate){0});
 *     hl_trial_check(best, NULL, deadline);
 *     hl_trial *next = hl_trial_start(pipeline, &(hl_candidate){.lines = lines});
 *     if (hl_trial_check(next, best, deadline) && hl_trial_race(next, best, HL_RACE_QUICK, deadline, &race)) ...
 *
 * Trials compile in the background, and are paused while another is timed or sampled. Deadlines are times of hl_now.
 * Once hl_interrupted is set, waits end too, or for a checked trial after the run that is under way.
 * All calls are from the main thread. */
#pragma once

#include "monitor/capture/gen/build.h"

typedef struct hl_trials hl_trials;
typedef struct hl_trial hl_trial;

typedef struct hl_trial_pipeline {
    char *name;
    uint64_t calls, total_ns;        /* In the program. Of its calls, trials get the first of the largest. */
    char *refusal;                   /* Why it cannot be tried; or NULL. */
    HL_ARRAY(char *) autoschedulers; /* Those that are installed with its Halide, such as "Adams2019". */
    struct hl_trial_server *server;
} hl_trial_pipeline;

/* Runs the program and waits for its end, which Ctrl-C hastens. `*status` is the exit status for the command. Fails if
 * no pipeline can be tried. Signals are caught (signals.h) from here until hl_trials_free. */
hl_trials *hl_trials_of_program(char *const *argv, bool stdout_to_stderr, int *status, hl_error *error);
/* The same for the build's generator, on the inputs that the runner makes of these arguments. */
hl_trials *hl_trials_of_generator(hl_build *build, const hl_words *inputs, int *status, hl_error *error);
/* The same for a process that is running and has the shim, as in a `with` block of Python. It prints the variables that
 * the process must set before it calls hlive_hook, as NAME=VALUE lines and then an empty one, and takes its pipelines
 * until the standard input has a byte, or ends. */
hl_trials *hl_trials_of_block(hl_error *error);
/* Also frees the trials that are left. */
void hl_trials_free(hl_trials *trials);

/* The costliest first. NULL after the last. */
hl_trial_pipeline *hl_trials_pipeline(hl_trials *trials, size_t index);
/* How many trials are worth compiling at once. */
size_t hl_trials_width(void);

/* Zeroed, it is the program's own schedule. That must be the first to be checked, since its outputs are the reference.
 */
typedef struct hl_candidate {
    const char *lines;         /* As from hl_fix_lines: all that follows the program's own schedule. */
    bool clears;               /* They follow a cleared schedule instead, as an autoscheduler's may. */
    const char *autoscheduler; /* In place of those two. */
} hl_candidate;

typedef enum hl_trial_state {
    HL_TRIAL_COMPILING,
    HL_TRIAL_COMPILED,
    HL_TRIAL_CHECKED,   /* It has run, and its outputs agree. All that follow are failures, and final. */
    HL_TRIAL_REJECTED,  /* By Halide's compiler, or the autoscheduler. */
    HL_TRIAL_RUN_ERROR, /* The pipeline returned an error, such as an access out of bounds. */
    HL_TRIAL_CRASHED,
    HL_TRIAL_TIMED_OUT, /* It hung, was many times slower than the incumbent, or met the deadline. */
    HL_TRIAL_DISAGREES,
} hl_trial_state;

typedef struct hl_trial_outcome {
    hl_trial_state state;
    char *failure; /* One line, such as Halide's message; or NULL. */
    uint64_t compile_ns;
    uint64_t run_ns,
        least_ns; /* Of its turns so far, each of which counts by its fastest run: the median and the least. */

    /* Against the outputs of the program's own schedule. A float's error is relative to its magnitude, or to the
     * root mean square of its buffer if that is more. The tolerance is wider if the candidate has rfactor or atomic. */
    bool is_exact;
    double error, tolerance;
    uint64_t off_by_one; /* Integers that are, which is allowed for 1 in 100 if the pipeline computes with floats. */

    /* An autoscheduler's schedule, as a candidate that gives the very same code. `lines` is NULL if directives cannot
     * say it. With `clears`, it must replace the program's own schedule; without, it can be pasted after that. */
    char *lines;
    bool clears;
    char *source; /* The C++ that the autoscheduler itself wrote. */
} hl_trial_outcome;

/* Returns at once, and never NULL: a failure is in the outcome. The pipeline must have no refusal. */
hl_trial *hl_trial_start(hl_trial_pipeline *pipeline, const hl_candidate *candidate);
const hl_trial_outcome *hl_trial_outcome_of(const hl_trial *trial);
/* Ends its process. NULL is allowed. */
void hl_trial_free(hl_trial *trial);

/* Waits until one of them is no longer compiling, and returns its index; or -1 at the deadline, which leaves them
 * compiling. NULLs are passed over. A deadline of 0 only looks. */
int hl_trial_await_any(hl_trial *const *trials, size_t count, uint64_t deadline);
/* Waits for the compilation, runs it once and compares its outputs. Returns whether it is now HL_TRIAL_CHECKED. With an
 * incumbent, a run that takes several times as long as that one's is stopped. */
bool hl_trial_check(hl_trial *trial, const hl_trial *incumbent, uint64_t deadline);

typedef enum hl_race_effort {
    HL_RACE_QUICK,    /* Until it is clear which is faster: for the search. */
    HL_RACE_THOROUGH, /* Until the times are steady too: for the figures that are promised. */
} hl_race_effort;

typedef struct hl_race {
    uint64_t trial_ns, incumbent_ns; /* Medians. */
    double speedup, low, high;       /* Above 1 if the trial is faster; and the range that the noise leaves. */
    bool wins;                       /* Faster beyond the noise, and by 3% or more. */
    unsigned rounds;
} hl_race;

/* Times two checked trials in turns, so that what else the machine does slows both alike. At the deadline it settles
 * for the rounds that it has, after at least one. False if either has failed, as its outcome then says. */
bool hl_trial_race(hl_trial *trial, hl_trial *incumbent, hl_race_effort effort, uint64_t deadline, hl_race *race);

/* Samples a checked trial for about so long, and at least one run. Returns the path of a recording such as
 * `hlive profile -o` makes, with the code and the schedule; it is removed with the trial. */
const char *hl_trial_record(hl_trial *trial, double seconds, hl_error *error);
