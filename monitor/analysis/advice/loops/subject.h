/* What the rules about one stage's loops look at: a group of stages (stage_groups.h), with its axes and its costs. */
#pragma once

#include "monitor/analysis/advice/cost.h"
#include "monitor/analysis/advice/rules.h"
#include "monitor/analysis/advice/stage_groups.h"

/* A pure Var or an RVar of the stage, with all the loops that splits have made of it. */
typedef struct hl_loop_axis {
    const char *name;
    char *label; /* For messages: "r.x" for "r$x". */
    int dim;     /* Of the Func, or -1. */
    bool is_race_free, is_rvar;
    double extent; /* Each time that the stage is computed. */
    double cost;   /* Of its accesses, for each element, if this axis were innermost: 0.1 if all are dense. */
} hl_loop_axis;

typedef struct hl_loop_subject {
    const hl_evidence *evidence;
    const hl_stage_evidence *host, *hottest;
    hl_stage_evidence all;     /* As in the group, but its time is only that in its code. */
    const hl_sched_func *func; /* The host's. This and the next are NULL if the schedule lacks it. */
    const hl_sched_stage *stage;
    HL_ARRAY(hl_loop_axis) axes; /* The innermost first. */
    double cost;                 /* As in cost.h. */
    double gathering, striding;  /* The shares of that. */
    double in_code;              /* The share of its samples that are not the kernel's or the allocator's. */
    double room;                 /* The share of its time that the machine's limits leave to be saved. */
    double lanes;                /* The mean of its stores', by their cost. */
    int element_bytes;           /* The size that most of its arithmetic, or else of its accesses, is in. */
    char *label;                 /* "f", or "f.update(0)", for the hottest. */
} hl_loop_subject;

/* subject.c. It borrows from the group. */
void hl_loop_subject_init(hl_loop_subject *subject, const hl_evidence *evidence, const hl_stage_group *group);
void hl_loop_subject_fini(hl_loop_subject *subject);
/* The share of its cost that vectors cannot lessen: libm has only scalar functions. */
double hl_share_in_libm(const hl_loop_subject *subject);
/* Adds a finding at its hottest loop. `part` is of its time, and is cut down to the room that there is. */
hl_advice_finding *hl_loop_finding(hl_advice *advice, const hl_loop_subject *subject, const char *kind, double part);

/* Each is a set of HL_INSTRUCTION_*, of which an instruction has any or none. */
typedef struct hl_instruction_test {
    unsigned traits, among, except;
} hl_instruction_test;

/* The share of a place's instructions that have the traits: by samples if it has enough, and else by count. A place
 * with no code has that of the one around it. -1 if there are none to look among. */
double hl_instruction_share(const hl_evidence *evidence, int place, hl_instruction_test test);

/* axes.c */
void hl_find_axes(hl_loop_subject *subject);
/* The trips of one of a stage's loops, each time that it is entered. */
double hl_loop_trips(const hl_evidence *evidence, hl_loop_ref loop);
/* The axis of the host that a loop of the statement is of; or, for -1, that its vectors lie along. Or NULL. */
const hl_loop_axis *hl_axis_of_loop(const hl_loop_subject *subject, int line);
/* How the access moves with each step of the axis. False if that is not known, as for one that is unrolled. */
bool hl_axis_step(const hl_loop_subject *subject, const hl_work_access *access, const hl_loop_axis *axis,
                  hl_work_step *step);
/* The cheapest that is long enough for vectors: of those that are race-free, or of the others. Or NULL. */
const hl_loop_axis *hl_best_axis(const hl_loop_subject *subject, bool race_free);

/* The rules, one a file. Those that return a bool say whether they found what explains the subject's time. */
bool hl_check_unroll(hl_advice *advice, const hl_loop_subject *subject);
bool hl_check_storage_order(hl_advice *advice, const hl_loop_subject *subject);
void hl_check_gathers(hl_advice *advice, const hl_loop_subject *subject);
void hl_check_scalar(hl_advice *advice, const hl_loop_subject *subject, double explained);
void hl_check_narrow_vectors(hl_advice *advice, const hl_loop_subject *subject);
void hl_check_registers(hl_advice *advice, const hl_loop_subject *subject);
void hl_check_denormals(hl_advice *advice, const hl_loop_subject *subject);

/* Whether its code works on one element at a time: Halide 14 lets LLVM vectorize what the schedule does not. */
bool hl_is_scalar(const hl_loop_subject *subject);
/* Whether it is a reduction whose steps may be taken in any order. */
static inline bool hl_may_reassociate(const hl_loop_subject *subject) {
    return subject->stage && subject->stage->is_associative && !subject->stage->scatters && !subject->stage->is_scan;
}

/* Whether it is an update that was left as it came, though the pure definition is vectorized. */
bool hl_is_forgotten_update(const hl_loop_subject *subject);
