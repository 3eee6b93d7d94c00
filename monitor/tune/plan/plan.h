/* Plans: the fixes that pay only together. A producer gains nothing from a buffer until its consumer runs in strips and
 * both have vectors, so no one finding leads there. A plan does what a person would, from the outputs back:
 *
 *   1. Inline what is cheap or used once (inline.c).
 *   2. Cut each Func that is left at root into parallel strips or tiles, with vectors along its storage (loops.c).
 *   3. Compute each producer by rows of its consumer's strip, unless that repeats too much work (levels.c).
 *   4. Keep sums in registers, or split them with rfactor (updates.c); copy what is read across its rows (staging.c).
 *
 * It leaves alone the loops of a stage that the program has scheduled. Whatever a person would settle by timing, such
 * as a strip's height, is a choice: the plan has a default for it, and the search tries the alternatives. */
#pragma once

#include "monitor/pipeline/workload/arguments.h"
#include "monitor/tune/plan/steps.h"

/* It borrows both pointers. */
typedef struct hl_plan_subject {
    const hl_schedule *schedule; /* The program's own, with the real extents. */
    const hl_call_arguments *arguments;
    int processors, vector_bytes, vector_registers;
} hl_plan_subject;

typedef enum hl_choice {
    HL_CHOICE_PLACEMENT,  /* An hl_placement. */
    HL_CHOICE_PACK,       /* Whether a sum's operand is copied, so that each tile reads it in order. */
    HL_CHOICE_BLOCK,      /* How many rows are computed side by side, unrolled. */
    HL_CHOICE_LANES,      /* Of a vector, which may fill several registers. */
    HL_CHOICE_CHANNELS,   /* Whether short dimensions are unrolled inside the vector loop. */
    HL_CHOICE_ROWS,       /* Of a strip or tile; or HL_WHOLE. */
    HL_CHOICE_COLUMNS,    /* Likewise. */
    HL_CHOICE_UNROLL,     /* Steps of a reduction in one trip. */
    HL_CHOICE_ALIGN,      /* Whether an upsampling starts at an even coordinate. */
    HL_CHOICE_PARALLEL,   /* Whether it has tasks. */
    HL_CHOICE_INLINING,   /* Of the pipeline alone: how much dearer, in percent, inlining may look and still be done. */
    HL_CHOICE_LANE_SCALE, /* Of the pipeline alone: all default lanes, in percent. */
    HL_CHOICES,
} hl_choice;

enum { HL_NO = 1, HL_YES = 2, HL_WHOLE = 1 << 30 };

typedef enum hl_placement {
    HL_AT_INLINE = 1,
    HL_AT_VECTOR, /* For each of its consumer's vectors. */
    HL_AT_ROW,    /* For each row, as a window that slides down the strip. */
    HL_AT_TILE,   /* For each strip or tile. */
    HL_AT_ROOT,
} hl_placement;

/* In place of a Func: the choices that set the defaults of all. */
enum { HL_ALL_FUNCS = -1 };

typedef struct hl_setting {
    int func;
    hl_choice choice;
    int value; /* Never 0. */
} hl_setting;

/* Empty when zeroed. Of two for one Func and choice, the later holds. */
typedef HL_ARRAY(hl_setting) hl_settings;

typedef struct hl_plan {
    hl_steps steps;   /* Halide takes them all together, though perhaps not each alone. */
    double work;      /* Its operations, about. */
    hl_settings made; /* Every choice that it came to, the defaults included. */
} hl_plan;

/* The plan has no steps if there is nothing to do, or too little is known of the pipeline. */
void hl_plan_init(hl_plan *plan, const hl_plan_subject *subject, const hl_settings *wanted);
void hl_plan_fini(hl_plan *plan);

enum { HL_MAX_ALTERNATIVES = 4 };

/* The other values that are worth a trial, the likeliest first. Returns how many. */
int hl_setting_alternatives(hl_setting setting, int values[HL_MAX_ALTERNATIVES]);
