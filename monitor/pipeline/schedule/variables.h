/* The variables of code to paste. The program is taken to have one for each Func and Var that its author named, under
 * that name. Any other is defined before it is used: a Func by its place in the pipeline, an unnamed Var or RDom by
 * its place in a Func, and other Vars by name. */
#pragma once

#include "monitor/pipeline/schedule/internal.h"

typedef enum hl_sched_language { HL_SCHED_PROSE, HL_SCHED_PYTHON, HL_SCHED_CPP } hl_sched_language;

typedef struct hl_sched_variable {
    char kind; /* f, v or r. */
    int func;
    const char *name, *identifier;
    bool needs_definition;
} hl_sched_variable;

typedef struct hl_sched_variables {
    const hl_schedule *before; /* The program's own schedule. */
    hl_schedule *after;        /* It has the Funcs that the fix makes, and keeps the texts. */
    hl_sched_language language;
    HL_ARRAY(hl_sched_variable) items;
    char *definitions; /* Those that are not by name, as lines; "" at first. */
} hl_sched_variables;

const char *hl_sched_func_variable(hl_sched_variables *self, int index);
const char *hl_sched_var_variable(hl_sched_variables *self, char kind, const char *name);
/* For a name that the schedule does not know, in a fix that is not valid: something that is still no code. */
const char *hl_sched_unknown_variable(hl_sched_variables *self, const char *name);
/* Whether it is a name that Halide gives to a Var or RVar that has none, such as "v3". */
bool hl_sched_is_numbered_var(const char *name);
/* The name of Func::in. */
const char *hl_sched_in_method(hl_sched_language language);
/* The lines that define all that has been asked for. The caller frees them. */
char *hl_sched_variables_finish(hl_sched_variables *self);
