#include "monitor/pipeline/schedule/expr.h"

#include "monitor/pipeline/schedule/internal.h"
#include "monitor/text/text.h"
#include "proto/base/bytes.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_TEXT = 16 << 10 };

static const hl_sched_type INT32 = {'i', 32};

const char *hl_sched_op_word(hl_sched_op op) {
    static const char *const WORDS[HL_SCHED_OP_COUNT] = {
        "number", "text", "var", "let", "func", "call", "cast", "reinterpret", "!", "select", "min", "max", "+",
        "-",      "*",    "/",   "mod", "==",   "!=",   "<",    "<=",          ">", ">=",     "&&",  "||"};
    return WORDS[op];
}

char *hl_sched_type_name(hl_schedule *schedule, hl_sched_type type) {
    const char *stem = type.code == 'i'   ? "int"
                       : type.code == 'u' ? "uint"
                       : type.code == 'f' ? "float"
                       : type.code == 'b' ? "bfloat"
                                          : "handle";
    return hl_sched_format(schedule, "%s%d", stem, type.bits);
}

hl_sched_expr *hl_sched_expr_new(hl_schedule *schedule, hl_sched_op op, hl_sched_type type, int count) {
    hl_sched_expr *expr = hl_sched_keep(schedule, hl_alloc(1, sizeof *expr + (size_t)count * sizeof expr));
    *expr = (hl_sched_expr){op, type, "", .func = -1, .count = count, .operands = (const hl_sched_expr **)(expr + 1)};
    return expr;
}

const hl_sched_expr *hl_sched_number(hl_schedule *schedule, int64_t number) {
    hl_sched_expr *expr = hl_sched_expr_new(schedule, HL_SCHED_NUMBER, INT32, 0);
    expr->number = (double)number;
    return expr;
}

const hl_sched_expr *hl_sched_var(hl_schedule *schedule, const char *name) {
    hl_sched_expr *expr = hl_sched_expr_new(schedule, HL_SCHED_VAR, INT32, 0);
    expr->name = name;
    return expr;
}

const hl_sched_expr *hl_sched_binary(hl_schedule *schedule, hl_sched_op op, const hl_sched_expr *a,
                                     const hl_sched_expr *b) {
    hl_sched_expr *expr = hl_sched_expr_new(schedule, op, a->type, 2);
    expr->operands[0] = a;
    expr->operands[1] = b;
    return expr;
}

const hl_sched_expr *hl_sched_let(hl_schedule *schedule, const char *name, const hl_sched_expr *value,
                                  const hl_sched_expr *body) {
    hl_sched_expr *expr = hl_sched_expr_new(schedule, HL_SCHED_LET, body->type, 2);
    expr->name = name;
    expr->operands[0] = value;
    expr->operands[1] = body;
    return expr;
}

hl_sched_expr *hl_sched_call_at_vars(hl_schedule *schedule, int func, hl_sched_type type, int value_index) {
    const hl_sched_func *callee = &schedule->funcs.items[func];
    hl_sched_expr *expr = hl_sched_expr_new(schedule, HL_SCHED_FUNC, type, (int)callee->dims.count);
    expr->name = callee->name;
    expr->func = func;
    expr->value_index = value_index;
    for (int d = 0; d < expr->count; d++)
        expr->operands[d] = hl_sched_var(schedule, callee->dims.items[d].var);
    return expr;
}

int64_t hl_sched_positive(const hl_sched_expr *expr) {
    return expr && expr->op == HL_SCHED_NUMBER && expr->number >= 1 && expr->number <= INT32_MAX ? (int64_t)expr->number
                                                                                                 : 0;
}

bool hl_sched_is_var(const hl_sched_expr *expr, const char *name) {
    return expr->op == HL_SCHED_VAR && !strcmp(expr->name, name);
}

static void put(hl_bytes *text, const char *more) {
    if (text->count < MAX_TEXT)
        hl_bytes_add(text, more, strlen(more));
}

static void print(hl_schedule *schedule, hl_bytes *text, const hl_sched_expr *expr);

static void print_operands(hl_schedule *schedule, hl_bytes *text, const hl_sched_expr *expr, const char *head,
                           const char *between) {
    put(text, head);
    put(text, "(");
    for (int i = 0; i < expr->count && text->count < MAX_TEXT; i++) {
        put(text, i ? between : "");
        print(schedule, text, expr->operands[i]);
    }
    put(text, ")");
}

static void print_number(hl_bytes *text, const hl_sched_expr *expr) {
    hl_short_text digits = hl_brief_number(expr->number, hl_sched_is_float(expr->type) ? 7 : 17);
    put(text, digits.text);
    if (hl_sched_is_float(expr->type))
        put(text, strpbrk(digits.text, ".en") ? "f" : ".0f");
}

static void print_let(hl_schedule *schedule, hl_bytes *text, const hl_sched_expr *expr) {
    put(text, "(let ");
    put(text, expr->name);
    put(text, " = ");
    print(schedule, text, expr->operands[0]);
    put(text, " in ");
    print(schedule, text, expr->operands[1]);
    put(text, ")");
}

static void print(hl_schedule *schedule, hl_bytes *text, const hl_sched_expr *expr) {
    char word[16];
    if (expr->op == HL_SCHED_NUMBER) {
        print_number(text, expr);
    } else if (expr->op == HL_SCHED_VAR || expr->op == HL_SCHED_TEXT) {
        put(text, expr->op == HL_SCHED_TEXT ? "\"" : "");
        put(text, expr->name);
        put(text, expr->op == HL_SCHED_TEXT ? "\"" : "");
    } else if (expr->op == HL_SCHED_LET) {
        print_let(schedule, text, expr);
    } else if (expr->op == HL_SCHED_FUNC || expr->op == HL_SCHED_CALL) {
        print_operands(schedule, text, expr, expr->name, ", ");
        snprintf(word, sizeof word, "[%d]", expr->value_index);
        put(text, expr->func >= 0 && schedule->funcs.items[expr->func].value_count > 1 ? word : "");
    } else if (expr->op == HL_SCHED_CAST) {
        print_operands(schedule, text, expr, hl_sched_type_name(schedule, expr->type), ", ");
    } else if (expr->op <= HL_SCHED_MAX) {
        print_operands(schedule, text, expr, hl_sched_op_word(expr->op), ", ");
    } else {
        bool is_tight = expr->op == HL_SCHED_MUL || expr->op == HL_SCHED_DIV;
        snprintf(word, sizeof word, is_tight ? "%s" : " %s ",
                 expr->op == HL_SCHED_MOD ? "%" : hl_sched_op_word(expr->op));
        print_operands(schedule, text, expr, "", word);
    }
}

char *hl_sched_expr_text(hl_schedule *schedule, const hl_sched_expr *expr) {
    hl_bytes text = {0};
    print(schedule, &text, expr);
    if (text.count >= MAX_TEXT)
        hl_bytes_add(&text, "...", strlen("..."));
    hl_bytes_byte(&text, 0);
    return hl_sched_keep(schedule, text.items);
}
