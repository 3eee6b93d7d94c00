/* Reads expressions as Halide 14 to 22 print them. Halide brackets every inner operation, so there is no precedence.
 * After a failure, every function still returns a node, which means nothing. */
#pragma once

#include "monitor/pipeline/workload/names.h"

/* A task's function, where it is named as an argument of a call. */
typedef struct hl_task_mention {
    hl_token function;
    int call, position;
} hl_task_mention;

typedef struct hl_expr_parser {
    hl_stmt_names *names;
    const char *at;
    int depth;
    bool failed;
    HL_ARRAY(hl_task_mention) tasks; /* The caller frees it. */
} hl_expr_parser;

/* Passes over blanks and then the text, if that comes next. */
bool hl_parse_accept(hl_expr_parser *in, const char *text);
hl_token hl_parse_name(hl_expr_parser *in);
/* Such as "uint8x16". False if the token is no type. */
bool hl_parse_type(hl_token token, hl_type *type, int *lanes);
/* One that needs no brackets to be an operand. */
int hl_parse_operand(hl_expr_parser *in);
int hl_parse_expr(hl_expr_parser *in);
/* What follows "NAME[" in a load or a store, up to the bracket that closes it. `type` may have no bits. */
int hl_parse_access(hl_expr_parser *in, hl_expr_op op, hl_token name, hl_type type);

/* calls.c: the node for a call. `node` has its type and lanes, if they were printed. */
int hl_expr_call(hl_stmt_names *names, hl_token name, hl_expr node, const int *operands, int count);
