/* Between the files of this folder. */
#pragma once

#include "monitor/tune/plan/plan.h"

/* A dimension of no more than this, such as the channels, is unrolled and never vectorized. */
enum { HL_SHORT_EXTENT = 4 };

typedef struct hl_func_survey {
    int dense_dim;                   /* Along which its vectors should run; or -1. */
    bool is_interleaved;             /* An input or output that has a short dimension inside that one. */
    double points, work;             /* If it is computed once: its elements, and the operations of all its stages. */
    const hl_argument_probe *buffer; /* Of an input or output, or NULL. */
} hl_func_survey;

typedef struct hl_planner {
    const hl_plan_subject *subject;
    const hl_settings *wanted;
    hl_plan *plan;
    /* The schedule so far. Funcs that have not had their turn are inlined or at root, whatever the program says. */
    hl_schedule *schedule;
    hl_func_survey *funcs;     /* Of the program's own Funcs, not of those that the plan makes. */
    double work;               /* Of them all. */
    hl_fix done;               /* For the Func whose turn it is. */
    const char *kind, *reason; /* Of the step that this will be part of; the first that is given holds. */
} hl_planner;

static inline const hl_sched_func *hl_plan_func(const hl_planner *planner, int func) {
    return &planner->schedule->funcs.items[func];
}

static inline const hl_sched_stage *hl_plan_stage(const hl_planner *planner, int func, int stage) {
    return &hl_plan_func(planner, func)->stages.items[stage];
}

/* plan.c. Applies the fix if Halide would, which ends the life of all pointers into the schedule. Empties `fix`. */
bool hl_plan_apply(hl_planner *planner, hl_fix *fix);
void hl_plan_explain(hl_planner *planner, const char *kind, const char *reason);

/* choices.c. What the search has asked for, or 0. */
int hl_plan_wanted(const hl_planner *planner, int func, hl_choice choice);
/* That, or else the usual value. Either way the search learns that there was a choice. */
int hl_plan_choose(hl_planner *planner, int func, hl_choice choice, int64_t usual);
bool hl_plan_choose_whether(hl_planner *planner, int func, hl_choice choice, bool usual);

/* survey.c. The first needs only the program's schedule; the second, all that is not inlined at root. */
void hl_survey_storage(hl_planner *planner);
void hl_survey_work(hl_planner *planner);
/* A Func that the plan has made counts as the one that it was made from. */
hl_func_survey hl_plan_survey(const hl_planner *planner, int func);
/* How often the definition is evaluated each time that the Func is computed. */
double hl_stage_points(const hl_sched_stage *stage);
/* The same for one element: the trips of its RVars. */
double hl_stage_steps(const hl_sched_stage *stage);
/* Whether it has no split, and only serial loops. */
bool hl_stage_is_plain(const hl_sched_stage *stage);
/* The stage's loop over a pure Var for that dimension, or NULL. */
const hl_sched_loop *hl_pure_loop(const hl_sched_stage *stage, int dim);
/* The callee's dimension whose index follows that one of the caller, or -1. */
int hl_index_following(const hl_sched_call *call, int dim);

/* inline.c. Leaves every Func inlined or at root. */
void hl_plan_inlining(hl_planner *planner);
bool hl_plan_may_move(const hl_sched_func *func);

/* levels.c. Moves a Func that is at root, if it should be, and returns where it is. */
hl_placement hl_plan_level(hl_planner *planner, int func);
/* Gives it the level of that placement. False if it has none. */
bool hl_plan_place(hl_planner *planner, int func, hl_placement placement);

/* loops.c. How one plain stage's loops are to be cut and nested. From the inside: the lanes; the channels and the
 * block, unrolled; the RVars; the rest of a tile's columns; short dimensions; the tile's rows; the tiles. */
typedef struct hl_planned_nest {
    int func, stage;
    int lane_dim, block_dim, row_dim; /* Or -1. */
    int64_t lanes, block, columns, rows;
    bool channels_inside, is_parallel;
    bool rvars_outside; /* Of the tile's columns, as suits a scan. */
} hl_planned_nest;

/* With the usual lanes and strips. */
hl_planned_nest hl_plan_nest(hl_planner *planner, int func, int stage);
void hl_plan_apply_nest(hl_planner *planner, hl_planned_nest *nest);
/* Of one register, for the narrowest type that the stage stores or loads. */
int64_t hl_plan_natural_lanes(const hl_planner *planner, int func, int stage);
bool hl_plan_is_root(const hl_planner *planner, int func);

/* pure.c */
void hl_plan_pure_loops(hl_planner *planner, int func);
void hl_fix_add_storage_order(hl_fix *fix, const hl_sched_func *func, int innermost);

/* The reason that gives way to any other. */
#define HL_IN_STRIPS "Use vectors, and run strips in parallel."
#define HL_IN_REGISTERS "Keep sums in registers, a tile at a time."

/* updates.c. The sum that a stage reads at its own coordinates, and that so can stay in registers; or -1. */
int hl_plan_accumulator_of(const hl_planner *planner, int func);
bool hl_plan_is_accumulator(const hl_planner *planner, int func);
/* Shapes a consumer's nest for its accumulator. */
void hl_plan_register_tile(hl_planner *planner, hl_planned_nest *nest, int accumulator);
/* For a Func that is computed at each of its consumer's vectors. The choices are `chooser`'s, which is the program's
 * Func that it is or stands for. */
void hl_plan_in_registers(hl_planner *planner, int func, int lane_dim, int chooser);
void hl_plan_update(hl_planner *planner, int func, int index);

/* rfactor.c. Each is false if it has done nothing. */
bool hl_plan_partial_sums(hl_planner *planner, int func, int index);
/* For a sum with no consumer to hold its accumulators. */
bool hl_plan_own_accumulator(hl_planner *planner, hl_planned_nest *nest);
void hl_plan_unroll_rvars(hl_planner *planner, int func, int index, int chooser);

/* staging.c. The call whose rows run across the stage's lanes, or NULL. */
const hl_sched_call *hl_plan_transposed_call(const hl_planner *planner, int func, int stage, int lane_dim);
/* If the stage transposes: applies the nest, with blocks that are turned in registers, and returns true. */
bool hl_plan_transpose(hl_planner *planner, hl_planned_nest *nest);
/* Copies the operand that all rows of the update's block share. */
void hl_plan_pack_operand(hl_planner *planner, int func, int stage, int lane_dim, int chooser);
