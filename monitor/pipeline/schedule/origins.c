/* Tells the Funcs that Halide made from the user's own. Only their names and shapes show it. */
#include "monitor/pipeline/schedule/internal.h"
#include "monitor/text/name.h"
#include "proto/base/strings.h"

#include <stdlib.h>

static bool is_among(const char *name, const char *const *stems) {
    while (*stems && !hl_same_func_name(name, *stems))
        stems++;
    return *stems;
}

bool hl_sched_is_plain_wrapper(const hl_sched_func *func) {
    if (func->stages.count != 1 || func->is_extern || func->stages.items[0].value_exprs.count != 1)
        return false;
    const hl_sched_expr *value = func->stages.items[0].value_exprs.items[0];
    bool is_plain = value->op == HL_SCHED_FUNC && value->count == (int)func->dims.count;
    for (int d = 0; is_plain && d < value->count; d++)
        is_plain = hl_sched_is_var(value->operands[d], func->dims.items[d].var);
    return is_plain;
}

bool hl_sched_may_be_reduction(const hl_sched_func *func) {
    if (func->stages.count != 2 || func->is_output || func->callers.count == 0)
        return false;
    const hl_sched_stage *pure = &func->stages.items[0], *update = &func->stages.items[1];
    bool fits = !pure->calls.count && update->rvars.count && update->arg_exprs.count == func->dims.count;
    for (size_t d = 0; fits && d < func->dims.count; d++)
        fits = hl_sched_is_var(update->arg_exprs.items[d], func->dims.items[d].var);
    return fits;
}

/* The Func whose name this one's is, with the suffix added; or -1. */
static int func_before(const hl_schedule *schedule, const hl_sched_func *func, const char *suffix) {
    char *name = hl_format("%.*s", (int)hl_func_stem_length(func->name), func->name);
    int found = -1;
    if (hl_ends_with(name, suffix)) {
        name[strlen(name) - strlen(suffix)] = 0;
        found = hl_schedule_find(schedule, name);
    }
    free(name);
    return found;
}

/* Halide's "lambda_0" and the like give an ImageParam or a Buffer the form of a Func. */
static bool is_lambda(const hl_sched_func *func) {
    return !strncmp(func->name, "lambda_", strlen("lambda_")) && hl_sched_is_plain_wrapper(func);
}

static void find_origin(const hl_schedule *schedule, hl_sched_func *func) {
    static const char *const BOUNDARIES[] = {"repeat_edge",  "constant_exterior", "repeat_image",
                                             "mirror_image", "mirror_interior",   NULL};
    static const char *const REDUCTIONS[] = {"sum",     "saturating_sum", "product", "maximum",
                                             "minimum", "argmax",         "argmin",  NULL};
    int input = func_before(schedule, func, "_im"), reduced = func_before(schedule, func, "_intm");
    if (input >= 0 && schedule->funcs.items[input].origin == HL_MADE_INPUT) {
        func->origin = HL_MADE_IMAGE;
    } else if (reduced >= 0 && func->stages.count == 2) {
        func->origin = HL_MADE_RFACTOR;
        func->wraps = reduced;
    } else if (is_among(func->name, BOUNDARIES) || is_lambda(func)) {
        func->origin = HL_MADE_BOUNDARY;
    } else if (is_among(func->name, REDUCTIONS) && hl_sched_may_be_reduction(func)) {
        func->origin = HL_MADE_REDUCTION;
    }
}

void hl_sched_find_origins(hl_schedule *schedule) {
    HL_SCHED_EACH (func, schedule->funcs)
        if (func->origin == HL_MADE_BY_USER && !func->is_output)
            find_origin(schedule, func);
}
