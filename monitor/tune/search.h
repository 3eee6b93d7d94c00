/* Between the files of this folder. */
#pragma once

#include "monitor/analysis/advice/advice.h"
#include "monitor/tune/plan/plan.h"
#include "monitor/tune/tune.h"

/* A schedule, as all the steps that follow the program's own. */
typedef struct hl_contender {
    hl_steps steps;
    size_t planned;       /* So many of them are a plan's, */
    hl_settings settings; /* with these choices. */
    hl_fix fix;           /* The rest is filled in when it is offered. */
    hl_trial *trial;      /* NULL for the program's own schedule. */
    size_t attempt;
    double gain; /* Its speed over that of the program's own, by way of the races between. */
} hl_contender;

/* One line of search. */
typedef struct hl_lineage {
    hl_contender best;
    unsigned changes; /* Of `best`. */
    bool is_final;    /* Others are timed against its best, and never take its place. */
} hl_lineage;

typedef struct hl_attempt {
    char *lines; /* The whole candidate, by which it is known again. */
    double gain; /* As in a contender; 0 if it failed. */
    hl_tuned_step step;
    bool is_told; /* Among the steps that were kept. */
} hl_attempt;

typedef struct hl_pending {
    hl_contender contender;
    hl_lineage *lineage;
    uint64_t deadline; /* For its compilation. */
} hl_pending;

typedef struct hl_search {
    hl_trial_pipeline *pipeline;
    bool has_siblings; /* The program has other pipelines. */
    hl_trial *own;
    hl_schedule *schedule;
    hl_call_arguments arguments;
    hl_plan_subject subject;
    double usual_work;        /* Of the plan with no choice changed. */
    hl_machine_limits limits; /* Measured once, for all profiles. */
    uint64_t budget;
    /* When the present phase offers its last candidate, and when those that were offered are given up. */
    uint64_t deadline, last_deadline;
    HL_ARRAY(hl_attempt) attempts;
    HL_ARRAY(hl_pending) pending;
    HL_ARRAY(hl_trial *) autoscheduled; /* By the result's yardsticks. */
    hl_tuned *result;
    hl_trial_profiler *profiler; /* Or NULL. */
} hl_search;

/* contest.c. Whether the phase's time is up. It then notes that the search was cut short. */
bool hl_search_is_over(hl_search *search);
hl_trial *hl_search_trial_of(const hl_search *search, const hl_contender *contender);
/* Or NULL. */
hl_attempt *hl_search_find_attempt(hl_search *search, const hl_fix *fix);
/* Waits until another candidate can be compiled. Lineages may change meanwhile. */
void hl_search_make_room(hl_search *search);
/* Takes over the contender, and has it compiled unless it is invalid or known. In time it races the lineage's best,
 * and takes its place if it wins. `about` names and explains the change. */
void hl_search_offer(hl_search *search, hl_lineage *lineage, hl_contender *contender, const hl_fix_step *about);
/* Waits for the races of all that were offered. */
void hl_search_settle(hl_search *search);
/* A schedule can pass its check and fail in a later run. The lineage then starts again from the program's own. */
void hl_drop_if_failed(hl_search *search, hl_lineage *lineage);
/* Of its steps and settings. */
hl_contender hl_contender_copy(const hl_contender *contender);
void hl_contender_fini(hl_contender *contender);
void hl_tuned_step_fini(hl_tuned_step *step);

/* observe.c. A profile of a trial, and what the rules make of it. */
typedef struct hl_observation {
    hl_times times;
    hl_evidence_cache cache;
    hl_evidence evidence;
    hl_advice advice; /* The best first, down to small ones. */
} hl_observation;

/* NULL on a failure. */
hl_observation *hl_observe(hl_search *search, hl_trial *trial, hl_error *error);
void hl_observation_free(hl_observation *observation);

/* findings.c. `seen` is a profile of the lineage's best, which this frees; or NULL. */
void hl_follow_findings(hl_search *search, hl_lineage *lineage, hl_observation *seen);
/* Doubles and halves the factors of the findings' fixes. */
void hl_vary_factors(hl_search *search, hl_lineage *lineage);

/* plans.c. Tries the usual plan, and the choices that concern all Funcs; then those of single Funcs. */
void hl_try_plans(hl_search *search, hl_lineage *lineage);
void hl_refine_plan(hl_search *search, hl_lineage *lineage);

/* account.c. Fills in the result's times, steps and schedule. False if the best proves no faster than the program's
 * own. */
bool hl_account_for(hl_search *search, hl_lineage *lineage);
/* Times the schedules between the program's own and the best, as far as they are not known. */
void hl_measure_steps(hl_search *search, const hl_contender *best);

/* yardstick.c. Keeps one autoscheduler at work in the background, until all have had their turn. */
void hl_tend_yardsticks(hl_search *search);
void hl_time_yardsticks(hl_search *search, hl_trial *tuned);
