/* The expressions of a pipeline's definitions. They never change, and live in the schedule's pool. */
#pragma once

#include "monitor/pipeline/schedule/schedule.h"

typedef enum hl_sched_op {
    HL_SCHED_NUMBER,
    HL_SCHED_TEXT,
    HL_SCHED_VAR,  /* A Var, an RVar, a let's name, a Param, or a buffer's field such as "src.extent.0". */
    HL_SCHED_LET,  /* Its value, then its body. */
    HL_SCHED_FUNC, /* A call of a Func or an input. */
    HL_SCHED_CALL, /* Of an intrinsic or an extern function. */
    HL_SCHED_CAST,
    HL_SCHED_REINTERPRET,
    HL_SCHED_NOT,
    HL_SCHED_SELECT,
    HL_SCHED_MIN, /* The rest have two operands. */
    HL_SCHED_MAX,
    HL_SCHED_ADD,
    HL_SCHED_SUB,
    HL_SCHED_MUL,
    HL_SCHED_DIV,
    HL_SCHED_MOD,
    HL_SCHED_EQ,
    HL_SCHED_NE,
    HL_SCHED_LT,
    HL_SCHED_LE,
    HL_SCHED_GT,
    HL_SCHED_GE,
    HL_SCHED_AND,
    HL_SCHED_OR,
    HL_SCHED_OP_COUNT,
} hl_sched_op;

typedef struct hl_sched_type {
    char code; /* As in proto/trace/funcs_section.h. */
    uint8_t bits;
} hl_sched_type;

struct hl_sched_expr {
    hl_sched_op op;
    hl_sched_type type;
    const char *name; /* "" if it has none. */
    double number;
    int func, value_index;
    int count;
    const hl_sched_expr **operands;
};

static inline bool hl_sched_is_float(hl_sched_type type) {
    return type.code == 'f' || type.code == 'b';
}

/* The operator's word in a description. */
const char *hl_sched_op_word(hl_sched_op op);
/* Such as "float32". */
char *hl_sched_type_name(hl_schedule *schedule, hl_sched_type type);

/* Its operands are for the caller to fill in. */
hl_sched_expr *hl_sched_expr_new(hl_schedule *schedule, hl_sched_op op, hl_sched_type type, int count);
/* These are of int32, or of the first operand's type. */
const hl_sched_expr *hl_sched_number(hl_schedule *schedule, int64_t number);
const hl_sched_expr *hl_sched_var(hl_schedule *schedule, const char *name);
const hl_sched_expr *hl_sched_binary(hl_schedule *schedule, hl_sched_op op, const hl_sched_expr *a,
                                     const hl_sched_expr *b);
const hl_sched_expr *hl_sched_let(hl_schedule *schedule, const char *name, const hl_sched_expr *value,
                                  const hl_sched_expr *body);
/* A call of the Func at its own Vars. */
hl_sched_expr *hl_sched_call_at_vars(hl_schedule *schedule, int func, hl_sched_type type, int value_index);

/* Its value if it is a positive number that fits an int32, else 0. It may be NULL. */
int64_t hl_sched_positive(const hl_sched_expr *expr);
bool hl_sched_is_var(const hl_sched_expr *expr, const char *name);
/* In Halide's syntax, cut short if it is very long. */
char *hl_sched_expr_text(hl_schedule *schedule, const hl_sched_expr *expr);
