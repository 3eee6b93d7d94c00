/* Choosing where a group of Funcs is computed and stored, and which loop runs in parallel. */
#pragma once

#include "monitor/analysis/advice/levels/cost_model.h"
#include "monitor/analysis/advice/rules.h"

/* Indices of the schedule's Funcs. */
typedef HL_ARRAY(int) hl_func_group;

bool hl_group_has(const hl_func_group *group, int func);
/* "a", "a and b", "a, b, c and 4 more". The caller frees it. */
char *hl_group_names(const hl_schedule *schedule, const hl_func_group *group);

typedef struct hl_level_choice {
    hl_fix fix;
    double saving; /* As a share of the time, by the model; vectors and threads that the fix adds are not counted. */
    double rank;   /* Lower is better. */
    bool leaves_cache; /* A member is then far larger than the second cache. */
    char *words;       /* Such as "in strips of out, with a sliding window". */
} hl_level_choice;

typedef HL_ARRAY(hl_level_choice) hl_level_choices;

/* The valid ways to give the whole group one new level, the best first: at each loop around its uses, sliding along
 * one, in new parallel strips, or at the root. */
hl_level_choices hl_find_levels(const hl_cost_model *model, const hl_func_group *group);
/* Offers the best few. */
void hl_offer_levels(hl_advice_finding *finding, const hl_evidence *evidence, hl_level_choices *choices);
void hl_level_choices_fini(hl_level_choices *choices);

/* Adds to `fix` what makes a stage of `schedule` parallel, with several tasks for each processor, along a loop that is
 * free of races. False if it has no such loop. */
bool hl_fix_parallelize(const hl_evidence *evidence, const hl_schedule *schedule, int func, int stage, hl_fix *fix);
/* Offers that, or else rfactor or atomic, in place of the stage's own parallel loops. Returns whether there is a way.
 */
bool hl_offer_parallel(hl_advice_finding *finding, const hl_evidence *evidence, int func, int stage);
/* Adds what makes the Func's parallel loops serial. */
void hl_fix_serialize(const hl_schedule *schedule, int func, hl_fix *fix);
/* Whether a loop of the stage has that type. */
bool hl_stage_has_loop(const hl_sched_stage *stage, hl_for_type type);
static inline const hl_sched_loop *hl_loop_of(const hl_schedule *schedule, hl_loop_ref ref) {
    return &schedule->funcs.items[ref.func].stages.items[ref.stage].loops.items[ref.loop];
}
