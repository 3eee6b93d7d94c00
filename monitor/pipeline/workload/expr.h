/* The expressions of a lowered statement, as one graph: a name that `let` binds is just the node of its value. Nodes go
 * by their index, and come after their operands. What can be known without evaluating one is worked out as it is added.
 */
#pragma once

#include "monitor/pipeline/workload/workload.h"

/* A node beyond the first is unknown, so recursion is bounded. A loop beyond the second is taken to run once. */
enum { HL_EXPR_MAX_HEIGHT = 500, HL_EXPR_MAX_LEVELS = 63, HL_EXPR_MAX_LANES = 4096 };

typedef enum hl_expr_op {
    HL_OP_CONSTANT,
    HL_OP_ARGUMENT, /* A number that the compiler did not know. `value` is the real one, or a guess. */
    HL_OP_COUNTER,  /* Of the loop at `level`. */
    HL_OP_BUFFER,   /* The halide_buffer_t of the argument `buffer`. */
    HL_OP_OPAQUE,   /* A string, a pointer, a structure, a call of the runtime: no arithmetic. */
    HL_OP_LOAD,
    HL_OP_STORE, /* Its operand, as a load's, is the index. */
    HL_OP_RAMP,
    HL_OP_BROADCAST,
    HL_OP_SHUFFLE,
    HL_OP_CAST,
    HL_OP_ADD,
    HL_OP_SUBTRACT,
    HL_OP_MULTIPLY,
    HL_OP_DIVIDE,
    HL_OP_MODULO,
    HL_OP_MIN,
    HL_OP_MAX,
    HL_OP_ABS,
    HL_OP_SHIFT_LEFT,
    HL_OP_SHIFT_RIGHT,
    HL_OP_FLOOR,
    HL_OP_CEIL,
    HL_OP_SELECT,
    HL_OP_MUX,
    HL_OP_INTRINSIC, /* Other arithmetic, which takes `value` instructions. */
    HL_OP_LIBM,
    HL_OP_EQUAL, /* This and the rest give a bool. */
    HL_OP_UNEQUAL,
    HL_OP_LESS,
    HL_OP_LESS_EQUAL,
    HL_OP_GREATER,
    HL_OP_GREATER_EQUAL,
    HL_OP_AND,
    HL_OP_OR,
    HL_OP_NOT,
} hl_expr_op;

typedef struct hl_expr {
    /* These are given to hl_expr_add. A type with no bits, and 0 lanes, are taken from the operands. */
    hl_expr_op op;
    hl_type type;
    int lanes;
    int buffer; /* That it accesses or stands for; in others, one that their lanes are loaded from, or -1. */
    int level;  /* The depth, from 1, of the innermost loop on whose counter it depends; or 0. */
    double value;
    bool is_guessed, is_predicated;

    int line, first_operand, operand_count, height;
    uint64_t hash;                    /* Equal for equal expressions. */
    uint64_t counters, data_counters; /* A bit for each level: on which it depends; on which a load in it does. */
    bool uses_data;
    hl_movement movement; /* Across its lanes, and why if that is uneven. */
    const char *cause;

    /* Its latest evaluation. */
    uint64_t epoch;
    int lane;
    double result;
} hl_expr;

typedef struct hl_exprs {
    HL_ARRAY(hl_expr) nodes;
    HL_ARRAY(int) operands;
    int line; /* Of the nodes to come. */
    double counters[HL_EXPR_MAX_LEVELS + 1];
    uint64_t epochs[HL_EXPR_MAX_LEVELS + 1], latest_epoch;
    uint64_t steps; /* Taken by evaluation so far. */
} hl_exprs;

void hl_exprs_fini(hl_exprs *exprs);
int hl_expr_add(hl_exprs *exprs, hl_expr node, const int *operands, int count);
/* An int32 that is not known, and taken to be `value`. */
int hl_expr_guess(hl_exprs *exprs, double value);

static inline int hl_expr_operand(const hl_exprs *exprs, int node, int index) {
    return exprs->operands.items[exprs->nodes.items[node].first_operand + index];
}

void hl_exprs_set_counter(hl_exprs *exprs, int level, double value);
/* One lane, with the counters as they are set. It is finite. Whatever is loaded counts as 0. */
double hl_expr_evaluate(hl_exprs *exprs, int index, int lane);
/* Whether evaluation has taken so long that all further results are 0. */
bool hl_exprs_are_spent(const hl_exprs *exprs);
