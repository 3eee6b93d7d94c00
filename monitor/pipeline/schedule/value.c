#include "monitor/pipeline/schedule/value.h"

#include "proto/base/map.h"

#include <math.h>

static const double UNKNOWN_LIMIT = 1e100, MAX_COORDINATE = INT32_MAX;

static bool is_coordinate(double number) {
    return fabs(number) <= MAX_COORDINATE;
}

static bool is_whole(double number) {
    return is_coordinate(number) && number == floor(number);
}

hl_sched_value hl_sched_constant_value(double number) {
    uint64_t hash = is_whole(number) ? (uint64_t)(int64_t)number : hl_hash(&number, sizeof number);
    return (hl_sched_value){hash, .min = number, .max = number, .low = number, .high = number};
}

hl_sched_value hl_sched_unknown_value(const char *name) {
    return (hl_sched_value){hl_mix(hl_hash(name, strlen(name))), .is_open = true, .has_parameter = true,
                            .low = -UNKNOWN_LIMIT, .high = UNKNOWN_LIMIT};
}

hl_sched_value hl_sched_dim_value(int dim) {
    return (hl_sched_value){hl_mix((uint64_t)dim + 1), 1U << dim, .scale = 1, .low = -INFINITY, .high = INFINITY};
}

hl_sched_value hl_sched_rvar_value(int rvar, const hl_sched_range *range) {
    hl_sched_value value = hl_sched_unknown_value("");
    value.hash = hl_mix((uint64_t)rvar + 1 + HL_SCHED_MAX_DIMS);
    value.rvars = 1U << rvar;
    if (!range->extent)
        return value;
    value.min = (double)range->min;
    value.rvar_span = (double)range->extent - 1;
    value.max = value.min + value.rvar_span;
    value.is_open = range->base;
    value.has_parameter = range->certainty != HL_EXTENT_CONSTANT;
    value.low = value.is_open ? value.low : value.min;
    value.high = value.is_open ? value.high : value.max;
    return value;
}

static bool is_fixed(const hl_sched_value *value) {
    return !value->vars && !value->rvars && !value->is_data;
}

bool hl_sched_is_known(const hl_sched_value *value) {
    return is_fixed(value) && !value->is_other && !value->is_open && value->min == value->max;
}

/* All that can be said of any operator: the result depends on whatever its operands do. */
static hl_sched_value opaque(const hl_sched_expr *expr, const hl_sched_value *operands, int count) {
    hl_sched_value value = {.hash = hl_hash(expr->name, strlen(expr->name)) + expr->op +
                                    ((uint64_t)expr->type.bits << 8) + ((uint64_t)expr->type.code << 16) +
                                    ((uint64_t)expr->value_index << 24),
                            .is_data = expr->op == HL_SCHED_FUNC,
                            .low = -UNKNOWN_LIMIT,
                            .high = UNKNOWN_LIMIT};
    bool is_bounded = true;
    for (int i = 0; i < count; i++) {
        value.hash = hl_mix(hl_mix(value.hash) + operands[i].hash);
        value.vars |= operands[i].vars;
        value.rvars |= operands[i].rvars;
        value.is_data |= operands[i].is_data;
        value.is_clamped |= operands[i].is_clamped && expr->op != HL_SCHED_FUNC;
        value.has_parameter |= operands[i].has_parameter;
        is_bounded &= isfinite(operands[i].low) && isfinite(operands[i].high);
    }
    value.is_other = value.vars;
    value.is_open = !value.vars;
    if (!is_bounded && expr->op != HL_SCHED_FUNC) {
        value.low = -INFINITY;
        value.high = INFINITY;
    }
    return value;
}

/* Gives `value` the affine form of `form`. */
static void take_form(hl_sched_value *value, const hl_sched_value *form) {
    value->is_other = form->is_other;
    value->is_open = form->is_open;
    value->scale = form->scale;
    value->min = form->min;
    value->max = form->max;
    value->rvar_span = form->rvar_span;
}

static hl_sched_value scaled(hl_sched_value value, double factor) {
    double min = value.min * factor, max = value.max * factor, low = value.low * factor, high = value.high * factor;
    value.scale *= factor;
    value.rvar_span *= fabs(factor);
    value.min = fmin(min, max);
    value.max = fmax(min, max);
    value.low = factor == 0 ? 0 : fmin(low, high);
    value.high = factor == 0 ? 0 : fmax(low, high);
    return value;
}

static void scale_by(hl_sched_value *value, const hl_sched_value *operand, double factor) {
    hl_sched_value product = scaled(*operand, factor);
    take_form(value, &product);
    value->low = product.low;
    value->high = product.high;
}

static void round_down(hl_sched_value *value) {
    value->low = floor(value->low);
    value->high = floor(value->high);
    if (!value->vars) {
        value->min = floor(value->min);
        value->max = floor(value->max);
        value->rvar_span = fmin(value->rvar_span, value->max - value->min);
    }
}

static void add(hl_sched_value *value, const hl_sched_value *a, const hl_sched_value *b) {
    value->is_other = a->is_other || b->is_other || (a->vars && b->vars && a->vars != b->vars);
    value->is_open = a->is_open || b->is_open;
    value->scale = a->scale + b->scale;
    value->is_other |= value->vars && value->scale == 0;
    value->min = a->min + b->min;
    value->max = a->max + b->max;
    value->rvar_span = a->rvar_span + b->rvar_span;
    value->low = a->low + b->low;
    value->high = a->high + b->high;
}

static void multiply(hl_sched_value *value, const hl_sched_value *a, const hl_sched_value *b, bool is_float) {
    const hl_sched_value *factor = hl_sched_is_known(b) ? b : hl_sched_is_known(a) ? a : NULL;
    if (!factor)
        return;
    const hl_sched_value *operand = factor == b ? a : b;
    scale_by(value, operand, factor->min);
    if (!is_float && is_whole(factor->min))
        value->hash = operand->hash * (uint64_t)(int64_t)factor->min;
}

static void divide(hl_sched_value *value, const hl_sched_value *a, double divisor, bool is_float) {
    if (divisor == 0)
        return;
    scale_by(value, a, 1 / divisor);
    value->min = fmin(a->min / divisor, a->max / divisor); /* The reciprocal may be rounded down. */
    value->max = fmax(a->min / divisor, a->max / divisor);
    value->low = fmin(a->low / divisor, a->high / divisor);
    value->high = fmax(a->low / divisor, a->high / divisor);
    if (!is_float)
        round_down(value);
}

static void take_remainder(hl_sched_value *value, const hl_sched_value *a, const hl_sched_value *b) {
    value->low = 0;
    value->high = hl_sched_is_known(b) ? fabs(b->min) - 1 : UNKNOWN_LIMIT;
    if (hl_sched_is_known(a) && hl_sched_is_known(b) && b->min > 0) {
        value->is_open = false;
        value->min = value->max = value->low = value->high = a->min - floor(a->min / b->min) * b->min;
    }
}

/* Against a limit that is fixed, it is a clamp, and the other operand keeps its form. */
static void limit(hl_sched_value *value, const hl_sched_value *a, const hl_sched_value *b,
                  double (*pick)(double, double)) {
    value->low = pick(a->low, b->low);
    value->high = pick(a->high, b->high);
    if (hl_sched_is_known(a) && hl_sched_is_known(b)) {
        value->is_open = false;
        value->min = value->max = pick(a->min, b->min);
        return;
    }
    value->is_clamped |= !is_fixed(value);
    if (is_fixed(a) != is_fixed(b))
        take_form(value, is_fixed(a) ? b : a);
}

static void keep_within_type(hl_sched_value *value, hl_sched_type type) {
    if (hl_sched_is_float(type) || type.bits > 16)
        return;
    double count = ldexp(1, type.bits), low = type.code == 'i' ? -count / 2 : 0;
    if (!(value->low >= low && value->high < low + count)) {
        value->low = low;
        value->high = low + count - 1;
    }
}

static void pass_through(hl_sched_value *value, const hl_sched_value *operand) {
    take_form(value, operand);
    value->low = operand->low;
    value->high = operand->high;
}

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

static void call(hl_sched_value *value, const char *name, const hl_sched_value *operands, int count) {
    bool is_shift = count == 2 && hl_sched_is_known(&operands[1]) && fabs(operands[1].min) < 32;
    if (count && (starts_with(name, "likely") || strstr(name, "promise_clamped") || !strcmp(name, "strict_float"))) {
        *value = operands[0];
    } else if (count == 1 && (starts_with(name, "floor_") || starts_with(name, "ceil_") || starts_with(name, "round") ||
                              starts_with(name, "trunc_"))) {
        pass_through(value, operands);
        value->high = ceil(value->high);
        value->low = floor(value->low);
    } else if (is_shift && !strcmp(name, "shift_right")) {
        divide(value, operands, exp2(operands[1].min), false);
    } else if (is_shift && !strcmp(name, "shift_left")) {
        scale_by(value, operands, exp2(operands[1].min));
    } else if (count == 2 && !strcmp(name, "bitwise_and") && hl_sched_is_known(&operands[1]) && operands[1].min >= 0) {
        value->low = 0;
        value->high = operands[1].min;
    } else if (count == 1 && !strcmp(name, "abs")) {
        value->low = 0;
        value->high = fmax(fabs(operands->low), fabs(operands->high));
    }
}

static void operate_on_two(hl_sched_value *value, const hl_sched_expr *expr, const hl_sched_value *a,
                           const hl_sched_value *b) {
    bool is_float = hl_sched_is_float(expr->type);
    if (expr->op == HL_SCHED_ADD || expr->op == HL_SCHED_SUB) {
        hl_sched_value term = scaled(*b, expr->op == HL_SCHED_ADD ? 1 : -1);
        add(value, a, &term);
        if (!is_float)
            value->hash = expr->op == HL_SCHED_ADD ? a->hash + b->hash : a->hash - b->hash;
    } else if (expr->op == HL_SCHED_MUL) {
        multiply(value, a, b, is_float);
    } else if (expr->op == HL_SCHED_DIV && hl_sched_is_known(b)) {
        divide(value, a, b->min, is_float);
    } else if (expr->op == HL_SCHED_MOD) {
        take_remainder(value, a, b);
    } else if (expr->op == HL_SCHED_MIN || expr->op == HL_SCHED_MAX) {
        limit(value, a, b, expr->op == HL_SCHED_MIN ? fmin : fmax);
    }
}

hl_sched_value hl_sched_operate(const hl_sched_expr *expr, const hl_sched_value *operands, int count) {
    hl_sched_value value = opaque(expr, operands, count);
    if (expr->op == HL_SCHED_CAST) {
        pass_through(&value, operands);
        if (!hl_sched_is_float(expr->type))
            round_down(&value);
    } else if (expr->op == HL_SCHED_CALL) {
        call(&value, expr->name, operands, count);
    } else if (expr->op == HL_SCHED_SELECT) {
        value.low = fmin(operands[1].low, operands[2].low);
        value.high = fmax(operands[1].high, operands[2].high);
    } else if (expr->op >= HL_SCHED_MIN) {
        operate_on_two(&value, expr, &operands[0], &operands[1]);
    }
    keep_within_type(&value, expr->type);
    return value;
}

static int lowest_bit(uint32_t bits) {
    return __builtin_ctz(bits);
}

hl_sched_index hl_sched_index_of(const hl_sched_value *value) {
    hl_sched_index index = {.dim = -1,
                            .is_open = value->is_open && !value->is_data,
                            .is_clamped = value->is_clamped,
                            .rvars = value->rvars,
                            .vars = value->vars,
                            .is_bounded = isfinite(value->low) && isfinite(value->high),
                            .has_parameter = value->has_parameter};
    bool fits = is_coordinate(value->min) && is_coordinate(value->max) && is_coordinate(value->scale) &&
                is_coordinate(value->rvar_span);
    index.kind = value->is_data             ? HL_INDEX_DATA
                 : value->is_other || !fits ? HL_INDEX_OTHER
                 : value->vars              ? HL_INDEX_AFFINE
                                            : HL_INDEX_CONSTANT;
    if (index.kind == HL_INDEX_AFFINE) {
        index.dim = lowest_bit(value->vars);
        index.scale = value->scale;
    }
    if (index.kind <= HL_INDEX_AFFINE) {
        index.min = (int64_t)floor(value->min);
        index.max = HL_MAX(
            index.min,
            (int64_t)ceil(value->max - (value->scale == floor(value->scale) ? 0 : value->min - floor(value->min))));
        index.rvar_span = HL_MIN((int64_t)ceil(value->rvar_span), index.max - index.min);
    }
    if (is_coordinate(value->low) && is_coordinate(value->high) && value->low <= value->high) {
        index.low = (int64_t)floor(value->low);
        index.range = (int64_t)ceil(value->high) - index.low + 1;
    }
    return index;
}

void hl_sched_index_merge(hl_sched_index *index, const hl_sched_index *other) {
    bool is_alike = index->kind == other->kind && index->dim == other->dim && index->scale == other->scale;
    if (!is_alike) {
        index->kind = index->kind == HL_INDEX_DATA || other->kind == HL_INDEX_DATA ? HL_INDEX_DATA : HL_INDEX_OTHER;
        index->dim = -1;
        index->scale = 0;
    }
    int64_t end = HL_MAX(index->low + index->range, other->low + other->range);
    index->low = HL_MIN(index->low, other->low);
    index->range = index->range && other->range ? end - index->low : 0;
    index->min = HL_MIN(index->min, other->min);
    index->max = HL_MAX(index->max, other->max);
    /* Calls such as f(x) and f(x + r) stay apart even while r stands still. */
    index->rvar_span = HL_MIN(index->rvar_span, other->rvar_span);
    index->is_open |= other->is_open;
    index->is_clamped |= other->is_clamped;
    index->has_parameter |= other->has_parameter;
    index->is_bounded &= other->is_bounded;
    index->rvars |= other->rvars;
    index->vars |= other->vars;
}
