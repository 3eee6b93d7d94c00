#include "monitor/pipeline/workload/expr.h"

#include "proto/base/map.h"

#include <math.h>
#include <stdlib.h>

/* Some tenths of a second. The largest of Halide's own apps takes a small part of it. */
enum { MOST_STEPS = 40 * 1000 * 1000 };

void hl_exprs_fini(hl_exprs *exprs) {
    free(exprs->nodes.items);
    free(exprs->operands.items);
}

/* What an operation does to lanes that are evenly spaced. */
static hl_movement spoils_ramp(hl_expr_op op, const char **cause) {
    static const char *const causes[HL_OP_NOT + 1] = {
        [HL_OP_MIN] = "a clamp",         [HL_OP_MAX] = "a clamp",        [HL_OP_DIVIDE] = "a division",
        [HL_OP_SHIFT_RIGHT] = "a shift", [HL_OP_MODULO] = "a remainder", [HL_OP_ABS] = "abs",
        [HL_OP_SELECT] = "a select",     [HL_OP_MUX] = "a select",       [HL_OP_FLOOR] = "rounding",
        [HL_OP_CEIL] = "rounding",       [HL_OP_SHUFFLE] = "a shuffle",
    };
    if (op == HL_OP_ADD || op == HL_OP_SUBTRACT || op == HL_OP_MULTIPLY || op == HL_OP_SHIFT_LEFT || op == HL_OP_CAST ||
        op >= HL_OP_EQUAL)
        return HL_MOVES_NOT;
    *cause = causes[op] ? causes[op] : "arithmetic";
    return op == HL_OP_MIN || op == HL_OP_MAX ? HL_MOVES_CLAMPED : HL_MOVES_OTHERWISE;
}

/* The operands' worst movement is in the node by now. */
static void find_movement(hl_expr *node, int moving_operands, bool from_float) {
    const char *cause = NULL;
    hl_movement own = HL_MOVES_NOT;
    if (node->op == HL_OP_LOAD) {
        own = node->lanes > 1 ? HL_MOVES_WITH_DATA : HL_MOVES_NOT;
    } else if (node->op == HL_OP_RAMP && !moving_operands) {
        own = HL_MOVES_EVENLY;
    } else if (moving_operands && node->op == HL_OP_CAST && from_float && node->type.code <= HL_UINT) {
        own = spoils_ramp(HL_OP_FLOOR, &cause);
    } else if (moving_operands > 1 && node->op == HL_OP_MULTIPLY) {
        own = spoils_ramp(HL_OP_INTRINSIC, &cause);
    } else if (moving_operands) {
        own = spoils_ramp(node->op == HL_OP_RAMP || node->op == HL_OP_BROADCAST ? HL_OP_SHUFFLE : node->op, &cause);
    }
    if (own > node->movement) {
        node->movement = own;
        node->cause = cause;
    }
}

static void inherit(hl_expr *node, const hl_expr *operand) {
    node->height = HL_MAX(node->height, operand->height + 1);
    node->level = HL_MAX(node->level, operand->level);
    node->hash = hl_mix(node->hash + operand->hash);
    node->counters |= operand->counters;
    node->data_counters |= operand->data_counters;
    node->uses_data |= operand->uses_data;
    node->is_guessed |= operand->is_guessed;
    if (operand->movement > node->movement) {
        node->movement = operand->movement;
        node->cause = operand->cause;
        if (node->op != HL_OP_LOAD && node->op != HL_OP_STORE)
            node->buffer = operand->buffer;
    }
}

int hl_expr_add(hl_exprs *exprs, hl_expr node, const int *operands, int count) {
    bool has_buffer = node.op == HL_OP_LOAD || node.op == HL_OP_STORE || node.op == HL_OP_BUFFER;
    node.buffer = has_buffer ? node.buffer : -1;
    node.line = exprs->line;
    node.first_operand = (int)exprs->operands.count;
    node.operand_count = count;
    node.counters = node.op == HL_OP_COUNTER ? UINT64_C(1) << node.level : 0;
    bool is_unique = node.op == HL_OP_ARGUMENT || node.op == HL_OP_COUNTER;
    const double identity[] = {node.op, node.value, node.buffer, is_unique ? (double)exprs->nodes.count : 0};
    node.hash = hl_hash(identity, sizeof identity);
    int lanes = 1, moving = 0;
    const hl_expr *last = NULL;
    for (int i = 0; i < count; i++) {
        last = &exprs->nodes.items[operands[i]];
        inherit(&node, last);
        lanes = HL_MAX(lanes, last->lanes);
        moving += last->movement != HL_MOVES_NOT;
        HL_PUSH(exprs->operands, operands[i]);
    }
    node.lanes = HL_MIN(node.lanes > 0 ? node.lanes : lanes, HL_EXPR_MAX_LANES);
    if (!node.type.bits)
        node.type = node.op >= HL_OP_EQUAL ? (hl_type){HL_UINT, 1} : last ? last->type : (hl_type){HL_INT, 32};
    find_movement(&node, moving, last && last->type.code == HL_FLOAT);
    if (node.op == HL_OP_LOAD) {
        node.uses_data = node.is_guessed = true;
        node.data_counters = node.counters;
    }
    if (node.height > HL_EXPR_MAX_HEIGHT) {
        node.height = 0;
        node.is_guessed = true;
        node.operand_count = has_buffer ? count : 0;
        node.op = has_buffer ? node.op : HL_OP_OPAQUE;
    }
    HL_PUSH(exprs->nodes, node);
    return (int)exprs->nodes.count - 1;
}

int hl_expr_guess(hl_exprs *exprs, double value) {
    return hl_expr_add(exprs, (hl_expr){.op = HL_OP_ARGUMENT, .value = value, .is_guessed = true}, NULL, 0);
}

void hl_exprs_set_counter(hl_exprs *exprs, int level, double value) {
    exprs->counters[level] = value;
    exprs->latest_epoch++;
    for (int inner = level; inner <= HL_EXPR_MAX_LEVELS; inner++)
        exprs->epochs[inner] = exprs->latest_epoch;
}

/* Halide's integers divide so that the remainder is never negative, and give 0 for a divisor of 0. */
static double divide(double a, double b, bool is_float) {
    if (b == 0)
        return 0;
    return is_float ? a / b : b > 0 ? floor(a / b) : ceil(a / b);
}

static double apply(const hl_expr *node, double a, double b) {
    bool is_float = node->type.code == HL_FLOAT;
    switch (node->op) {
    case HL_OP_CAST:
        return is_float ? a : trunc(a);
    case HL_OP_ADD:
        return a + b;
    case HL_OP_SUBTRACT:
        return a - b;
    case HL_OP_MULTIPLY:
        return a * b;
    case HL_OP_DIVIDE:
        return divide(a, b, is_float);
    case HL_OP_MODULO:
        return b == 0 ? 0 : a - b * divide(a, b, false);
    case HL_OP_MIN:
        return HL_MIN(a, b);
    case HL_OP_MAX:
        return HL_MAX(a, b);
    case HL_OP_ABS:
        return fabs(a);
    case HL_OP_SHIFT_LEFT:
        return floor(a * exp2(b));
    case HL_OP_SHIFT_RIGHT:
        return floor(a / exp2(b));
    case HL_OP_FLOOR:
        return floor(a);
    case HL_OP_CEIL:
        return ceil(a);
    case HL_OP_EQUAL:
        return a == b;
    case HL_OP_UNEQUAL:
        return a != b;
    case HL_OP_LESS:
        return a < b;
    case HL_OP_LESS_EQUAL:
        return a <= b;
    case HL_OP_GREATER:
        return a > b;
    case HL_OP_GREATER_EQUAL:
        return a >= b;
    case HL_OP_AND:
        return a != 0 && b != 0;
    case HL_OP_OR:
        return a != 0 || b != 0;
    case HL_OP_NOT:
        return a == 0;
    default:
        return a;
    }
}

static double operand_value(hl_exprs *exprs, int node, int index, int lane) {
    bool is_there = index < exprs->nodes.items[node].operand_count;
    return is_there ? hl_expr_evaluate(exprs, hl_expr_operand(exprs, node, index), lane) : 0;
}

static double compute(hl_exprs *exprs, int index, int lane) {
    const hl_expr *node = &exprs->nodes.items[index];
    if (node->op == HL_OP_COUNTER)
        return exprs->counters[node->level];
    if (node->op <= HL_OP_STORE || !node->operand_count)
        return node->op <= HL_OP_ARGUMENT ? node->value : 0;
    double first = operand_value(exprs, index, 0, lane);
    if (node->op == HL_OP_RAMP) {
        int step = lane / exprs->nodes.items[hl_expr_operand(exprs, index, 0)].lanes;
        return first + step * operand_value(exprs, index, 1, lane);
    }
    if (node->op == HL_OP_SELECT)
        return operand_value(exprs, index, first != 0 ? 1 : 2, lane);
    if (node->op == HL_OP_MUX) {
        int last = node->operand_count - 1;
        return operand_value(exprs, index, first >= 0 && first < last ? (int)first + 1 : last, lane);
    }
    return apply(node, first, operand_value(exprs, index, 1, lane));
}

bool hl_exprs_are_spent(const hl_exprs *exprs) {
    return exprs->steps > MOST_STEPS;
}

double hl_expr_evaluate(hl_exprs *exprs, int index, int lane) {
    hl_expr *node = &exprs->nodes.items[index];
    uint64_t epoch = exprs->epochs[node->level] + 1;
    lane %= node->lanes;
    if (node->epoch == epoch && node->lane == lane)
        return node->result;
    exprs->steps++;
    double result = hl_exprs_are_spent(exprs) ? 0 : compute(exprs, index, lane);
    node->result = fabs(result) < 1e19 ? result : 0;
    node->epoch = epoch;
    node->lane = lane;
    return node->result;
}
