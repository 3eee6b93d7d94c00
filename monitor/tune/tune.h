/* `hlive tune`: tries fixes on one pipeline, keeps those that pay, and says what each gained. docs/tune.md has more.
 *
 * The search follows two lines from the program's own schedule. One takes the findings' fixes, profiling again after
 * each that pays (findings.c). The other takes a plan for the whole pipeline and varies its choices (plans.c). The
 * faster then gets further findings and other factors. Last, each step that was kept is timed by itself (account.c). */
#pragma once

#include "monitor/export/html/page.h"
#include "monitor/tune/trial/trial.h"

#include <stdio.h>

typedef struct hl_tuned_step {
    const char *kind;
    char *func; /* Or NULL. */
    char *reason, *fix;
    double speedup; /* Over the schedule that it was tried against; 0 if it failed. */
    bool kept;
    const char *outcome; /* "kept", "superseded", "no_gain", or how it failed. */
    char *failure;       /* Or NULL. */
} hl_tuned_step;

typedef struct hl_yardstick {
    char *name;
    uint64_t ns;   /* On the scale of the tuned schedule's `after_ns`; 0 if it failed. */
    char *failure; /* Or NULL. */
    bool wins;     /* Against the tuned schedule, beyond the noise. */
    char *python;  /* NULL if directives cannot say it. */
    char *cpp;     /* Or NULL. */
    bool replaces; /* These take the place of the program's own schedule, and do not follow it. */
} hl_yardstick;

/* It owns its texts, but for the constant ones. */
typedef struct hl_tuned {
    char *name;
    char *failure; /* Why it could not be tuned, or NULL. The rest then means nothing. */
    uint64_t before_ns, after_ns;
    double low, high;   /* The range that the noise leaves for the whole speedup. */
    uint64_t search_ns; /* What all this took. */
    bool is_cut_short;  /* There was more to try. */
    bool outputs_agree, is_exact;
    double error, tolerance; /* These three are as in a trial's outcome. */
    uint64_t off_by_one;
    char *python, *cpp;            /* "" if nothing was kept. */
    HL_ARRAY(hl_tuned_step) steps; /* Those that were kept, in order; then the others, as they were tried. */
    HL_ARRAY(hl_yardstick) yardsticks;
    HL_ARRAY(char *) notes; /* Such as findings that no directive mends. */
    hl_digest *profiles[2]; /* Of the program's own schedule and the tuned one, for a page. Either may be NULL. */
} hl_tuned;

typedef HL_ARRAY(hl_tuned) hl_tuning;

/* Samples a trial. NULL on a failure. */
typedef hl_digest *hl_trial_profiler(hl_trial *trial, hl_error *error);

/* Shares the seconds among the pipelines by their time in the program. Tells of its progress on a terminal. With a
 * `profiler`, each result has its `profiles`. */
void hl_tune(hl_tuning *tuning, hl_trials *trials, double seconds, hl_trial_profiler *profiler);
void hl_tuning_fini(hl_tuning *tuning);

void hl_tuning_print(const hl_tuning *tuning, FILE *out);
void hl_tuning_print_json(const hl_tuning *tuning, FILE *out);
/* Of a tuning with at least one pipeline. */
void hl_page_of_tuning(hl_page *page, const hl_tuning *tuning);
