/* A schedule as `tune` tells it: a short list of fixes, each with its reason, that follow the program's own. */
#pragma once

#include "monitor/pipeline/schedule/schedule.h"

typedef struct hl_fix_step {
    const char *kind; /* A finding's. It is not owned. */
    char *func;       /* Or NULL. */
    char *reason;
    hl_fix fix;
} hl_fix_step;

/* Empty when zeroed. */
typedef HL_ARRAY(hl_fix_step) hl_steps;

static inline void hl_fix_append_one(hl_fix *fix, hl_directive *directive) {
    hl_fix_append(fix, &(hl_fix){.items = directive, .count = 1});
}

/* Adds a step with no directives yet. The pointer is good until the next is added. */
hl_fix_step *hl_steps_add(hl_steps *steps, const char *kind, const char *func, const char *reason);
/* Adds copies of the first `count` of `more`. */
void hl_steps_append(hl_steps *steps, const hl_steps *more, size_t count);
/* Makes one fix, which is the caller's, of the first `count` steps. False if Halide would refuse it. */
bool hl_steps_join(const hl_steps *steps, size_t count, const hl_schedule *schedule, hl_fix *fix);
void hl_steps_fini(hl_steps *steps);
