/* The expression of a traced store, from the lowered statement, written much as the Func was defined:
 *
 *     ratio(x, y) = sum(x + 1, y)/count(x, y)
 *
 * Tracing gives each load and store its coordinates, so no flattened index is needed. Those of the store become
 * variables, and all else is put in terms of them. Vectors become one lane. Inlined Funcs stay inlined, and the
 * arithmetic is in the order that Halide's simplifier left it. A load that is not traced reads "f[...]". */
#pragma once

#include "monitor/pipeline/stmt/stmt.h"
#include "proto/trace/event.h"

/* One place in the code that stores to a Func. Updates, unrolling, tails and specializations each make more. */
typedef struct hl_formula {
    char *text;      /* A line, and another for each part that it has named. */
    uint64_t family; /* The same for those that differ only in which clamps their part of a loop does without. */
    int32_t value_index;
    int lanes;
    uint32_t fixed; /* A bit for each coordinate that is a constant. */
    int64_t coords[HL_MAX_DIMS];
    bool is_constant;
    double constant;
    HL_ARRAY(char *) loaded; /* The Funcs of its traced loads. */
} hl_formula;
typedef HL_ARRAY(hl_formula) hl_formulas;

/* Adds those of the Func of exactly that name. An untraced statement has none. */
void hl_formulas_find(hl_formulas *formulas, const hl_stmt *stmt, const char *func);
/* Leaves them empty and usable. */
void hl_formulas_fini(hl_formulas *formulas);
