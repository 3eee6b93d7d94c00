/* What is known of an expression's value in a stage, in terms of the stage's Vars and RVars. */
#pragma once

#include "monitor/pipeline/schedule/expr.h"

typedef struct hl_sched_value {
    /* Equal values hash alike. It is linear in sums of integers, so (x + 1) + 1 and x + 2 are seen to be one. */
    uint64_t hash;
    uint32_t vars, rvars;
    bool is_data, is_other; /* With neither, it is `scale` times its one Var, if any, plus `min` to `max`. */
    bool is_open, is_clamped, has_parameter;
    double scale, min, max, rvar_span;
    double low, high; /* What it cannot pass: infinite if there is no such limit, and huge if one is not known. */
} hl_sched_value;

hl_sched_value hl_sched_constant_value(double number);
/* Of a Param, or something else that is fixed for a run and not known. */
hl_sched_value hl_sched_unknown_value(const char *name);
hl_sched_value hl_sched_dim_value(int dim);
hl_sched_value hl_sched_rvar_value(int rvar, const hl_sched_range *range);
/* Of a load, or of any operator but a let. */
hl_sched_value hl_sched_operate(const hl_sched_expr *expr, const hl_sched_value *operands, int count);
/* Whether it is one number, `min`. */
bool hl_sched_is_known(const hl_sched_value *value);

hl_sched_index hl_sched_index_of(const hl_sched_value *value);
/* Widens `index` to cover `other` too. */
void hl_sched_index_merge(hl_sched_index *index, const hl_sched_index *other);
