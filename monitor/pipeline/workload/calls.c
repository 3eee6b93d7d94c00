/* What each thing that is printed like a call comes to: casts, vectors, intrinsics, libm, and buffers' fields. */
#include "monitor/pipeline/workload/expr_parse.h"

#include <stdlib.h>

static const struct {
    const char *name;
    hl_expr_op op;
    int instructions;
} known[] = {
    {"min", HL_OP_MIN, 1},
    {"max", HL_OP_MAX, 1},
    {"select", HL_OP_SELECT, 1},
    {"if_then_else", HL_OP_SELECT, 1},
    {"mux", HL_OP_MUX, 1},
    {"abs", HL_OP_ABS, 1},
    {"shift_left", HL_OP_SHIFT_LEFT, 1},
    {"shift_right", HL_OP_SHIFT_RIGHT, 1},
    {"floor_f", HL_OP_FLOOR, 1},
    {"ceil_f", HL_OP_CEIL, 1},
    {"round_f", HL_OP_FLOOR, 1},
    {"trunc_f", HL_OP_FLOOR, 1},
    {"round", HL_OP_FLOOR, 1},
    {"concat_vectors", HL_OP_SHUFFLE, 1},
    {"interleave_vectors", HL_OP_SHUFFLE, 1},
    {"slice_vectors", HL_OP_SHUFFLE, 1},
    {"extract_element", HL_OP_SHUFFLE, 1},
    {"shuffle", HL_OP_SHUFFLE, 1},
    {"make_struct", HL_OP_OPAQUE, 0},
    {"prefetch", HL_OP_OPAQUE, 0},
    {"lerp", HL_OP_INTRINSIC, 4},
    {"sqrt_f", HL_OP_INTRINSIC, 4},
    {"fast_inverse_f", HL_OP_INTRINSIC, 1},
    {"fast_inverse_sqrt_f", HL_OP_INTRINSIC, 1},
    {"is_nan_f", HL_OP_INTRINSIC, 1},
    {"is_inf_f", HL_OP_INTRINSIC, 1},
    {"is_finite_f", HL_OP_INTRINSIC, 1},
    /* Halide has polynomials of its own for these three. */
    {"exp_f32", HL_OP_INTRINSIC, 25},
    {"log_f32", HL_OP_INTRINSIC, 30},
    {"pow_f32", HL_OP_INTRINSIC, 65},
};

static bool starts_with(hl_token name, const char *start) {
    return name.length >= strlen(start) && !memcmp(name.text, start, strlen(start));
}

/* "sqrt_f" for "sqrt_f32"; the name itself if it is of no function on floats. */
static hl_token without_bits(hl_token name) {
    bool has_bits =
        name.length > 4 && !memcmp(name.text + name.length - 4, "_f", 2) && strchr("136", name.text[name.length - 2]);
    return (hl_token){name.text, name.length - (has_bits ? 2 : 0)};
}

static void classify(hl_token name, hl_expr *node) {
    hl_token stem = without_bits(name);
    bool is_runtime = starts_with(name, "halide_") || starts_with(name, "_halide_") || node->type.code == HL_HANDLE;
    node->op = is_runtime ? HL_OP_OPAQUE : stem.length < name.length ? HL_OP_LIBM : HL_OP_INTRINSIC;
    node->value = 1;
    for (size_t i = 0; i < HL_COUNT(known); i++) {
        if (hl_token_is(name, known[i].name) || hl_token_is(stem, known[i].name)) {
            node->op = known[i].op;
            node->value = known[i].instructions;
        }
    }
    node->is_guessed =
        node->op == HL_OP_OPAQUE || node->op == HL_OP_SHUFFLE || node->op == HL_OP_INTRINSIC || node->op == HL_OP_LIBM;
}

static int small_constant(const hl_exprs *exprs, int node, int most) {
    double value = exprs->nodes.items[node].value;
    return value >= 0 && value <= most ? (int)value : most;
}

static int shuffled_lanes(const hl_exprs *exprs, hl_token name, const int *operands, int count) {
    if (hl_token_is(name, "slice_vectors"))
        return small_constant(exprs, operands[count - 1], HL_EXPR_MAX_LANES);
    int lanes = 0;
    bool picks = hl_token_is(name, "shuffle") || hl_token_is(name, "extract_element");
    for (int i = 0; i < count && lanes < HL_EXPR_MAX_LANES; i++) {
        const hl_expr *operand = &exprs->nodes.items[operands[i]];
        lanes += picks ? operand->op == HL_OP_CONSTANT : operand->lanes;
    }
    return lanes;
}

/* -1 if it asks for no such field. */
static int read_buffer_field(hl_stmt_names *names, hl_token name, const int *operands, int count) {
    static const char *const getters[] = {"_halide_buffer_get_min", "_halide_buffer_get_extent",
                                          "_halide_buffer_get_stride", "_halide_buffer_get_max"};
    hl_exprs *exprs = names->exprs;
    if (hl_token_is(name, "_halide_buffer_is_bounds_query"))
        return hl_expr_add(exprs, (hl_expr){.op = HL_OP_CONSTANT}, NULL, 0);
    for (size_t field = 0; count == 2 && field < HL_COUNT(getters); field++) {
        if (!hl_token_is(name, getters[field]))
            continue;
        int dim = small_constant(exprs, operands[1], HL_MAX_DIMS);
        if (field <= HL_DIM_STRIDE)
            return hl_buffer_field(names, operands[0], dim, (hl_dim_field)field);
        int terms[2] = {hl_buffer_field(names, operands[0], dim, HL_DIM_MIN)};
        terms[1] = hl_buffer_field(names, operands[0], dim, HL_DIM_EXTENT);
        terms[0] = hl_expr_add(exprs, (hl_expr){.op = HL_OP_ADD}, terms, 2);
        terms[1] = hl_expr_add(exprs, (hl_expr){.op = HL_OP_CONSTANT, .value = -1}, NULL, 0);
        return hl_expr_add(exprs, (hl_expr){.op = HL_OP_ADD}, terms, 2);
    }
    return -1;
}

/* The 8 of "x8", or 0. */
static int broadcast_count(hl_token name) {
    char *end = NULL;
    long count = name.text[0] == 'x' ? strtol(name.text + 1, &end, 10) : 0;
    return end == name.text + name.length && count > 0 ? (int)HL_MIN(count, HL_EXPR_MAX_LANES) : 0;
}

int hl_expr_call(hl_stmt_names *names, hl_token name, hl_expr node, const int *operands, int count) {
    hl_exprs *exprs = names->exprs;
    int field = read_buffer_field(names, name, operands, count);
    if (field >= 0 || !count)
        return field >= 0 ? field : hl_expr_guess(exprs, 0);
    const hl_expr *first = &exprs->nodes.items[operands[0]];
    if (hl_token_is(name, "return_second"))
        return operands[count - 1];
    if (hl_token_is(name, "reinterpret") || hl_token_is(name, "strict_float") || starts_with(name, "likely"))
        return operands[0];
    if (hl_parse_type(name, &node.type, &node.lanes)) {
        node.op = HL_OP_CAST;
    } else if (broadcast_count(name)) {
        node = (hl_expr){.op = HL_OP_BROADCAST, .lanes = broadcast_count(name) * first->lanes};
    } else if (hl_token_is(name, "ramp") && count == 3) {
        int steps = small_constant(exprs, operands[--count], HL_EXPR_MAX_LANES);
        node = (hl_expr){.op = HL_OP_RAMP, .lanes = steps * first->lanes};
    } else {
        classify(name, &node);
    }
    if (node.op == HL_OP_SHUFFLE) {
        node.type = first->type;
        node.lanes = shuffled_lanes(exprs, name, operands, count);
    }
    return hl_expr_add(exprs, node, operands, count);
}
