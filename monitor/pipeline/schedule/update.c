/* Tells whether an update is associative and commutative. Halide's own prover is not asked, since it would use up the
 * program's unique names. This knows the forms that it accepts most often, and takes any other for not associative:
 *
 *   f(i) = f(i) OP g, for +, *, min and max, in any nesting of the one operator; a sum may have differences in it
 *   a Tuple of those, each on its own component
 *   a Tuple of a min or max and its place: min(f[0], g), select(f[0] < g, f[1], r)
 *
 * Halide proves neither f(i) - g nor the form that its own argmin and argmax write. */
#include "monitor/pipeline/schedule/internal.h"

enum { MAX_STEPS = 100000, MAX_DEPTH = 2000, MAX_LETS = 256 };

typedef struct update_reader {
    int func;
    const hl_sched_stage *stage;
    const hl_sched_expr *lets[MAX_LETS]; /* Halide gives each a name of its own, so there are no scopes to keep. */
    int let_count, steps, depth;
    bool is_too_large;
} update_reader;

static const hl_sched_expr *resolve(update_reader *in, const hl_sched_expr *expr) {
    while (!(in->is_too_large |= ++in->steps > MAX_STEPS)) {
        int let = in->let_count;
        while (let > 0 &&
               (expr->op == HL_SCHED_LET ? in->lets[let - 1] != expr : !hl_sched_is_var(expr, in->lets[let - 1]->name)))
            let--;
        if (expr->op == HL_SCHED_LET && !let && !(in->is_too_large |= in->let_count == MAX_LETS))
            in->lets[in->let_count++] = expr;
        if (expr->op != HL_SCHED_LET && !let)
            break;
        expr = expr->op == HL_SCHED_LET ? expr->operands[1] : in->lets[let - 1]->operands[0];
    }
    return expr;
}

static bool descend(update_reader *in) {
    return !(in->is_too_large |= in->depth >= MAX_DEPTH);
}

static bool same(update_reader *in, const hl_sched_expr *a, const hl_sched_expr *b) {
    a = resolve(in, a);
    b = resolve(in, b);
    bool is_same = descend(in) && a->op == b->op && a->count == b->count && a->number == b->number &&
                   a->value_index == b->value_index && a->type.bits == b->type.bits && !strcmp(a->name, b->name);
    in->depth++;
    for (int i = 0; is_same && i < a->count; i++)
        is_same = same(in, a->operands[i], b->operands[i]);
    in->depth--;
    return is_same;
}

static bool reads_func(update_reader *in, const hl_sched_expr *expr) {
    expr = resolve(in, expr);
    bool reads = !descend(in) || expr->func == in->func;
    in->depth++;
    for (int i = 0; !reads && i < expr->count; i++)
        reads = reads_func(in, expr->operands[i]);
    in->depth--;
    return reads;
}

/* Whether it is that component of the element which is being stored. */
static bool is_old_value(update_reader *in, const hl_sched_expr *expr, int component) {
    expr = resolve(in, expr);
    bool is_old =
        expr->func == in->func && expr->value_index == component && expr->count == (int)in->stage->arg_exprs.count;
    for (int d = 0; is_old && d < expr->count; d++)
        is_old = same(in, expr->operands[d], in->stage->arg_exprs.items[d]);
    return is_old;
}

static hl_sched_op family_of(hl_sched_op op) {
    return op == HL_SCHED_SUB ? HL_SCHED_ADD : op;
}

/* The operator that combines the old value with new ones, or HL_SCHED_OP_COUNT. */
static hl_sched_op find_combiner(update_reader *in, const hl_sched_expr *expr, int component) {
    expr = resolve(in, expr);
    hl_sched_op op = family_of(expr->op);
    if (op != HL_SCHED_ADD && op != HL_SCHED_MUL && op != HL_SCHED_MIN && op != HL_SCHED_MAX)
        return HL_SCHED_OP_COUNT;
    bool only_subtracts = true;
    while (family_of(expr->op) == op && !in->is_too_large) {
        bool is_right = reads_func(in, expr->operands[1]);
        if (is_right && (expr->op == HL_SCHED_SUB || reads_func(in, expr->operands[0])))
            return HL_SCHED_OP_COUNT;
        only_subtracts &= expr->op == HL_SCHED_SUB;
        expr = resolve(in, expr->operands[is_right]);
    }
    return !only_subtracts && is_old_value(in, expr, component) ? op : HL_SCHED_OP_COUNT;
}

/* Whether the condition is that the first component's old value beats the new one in `best`, its min or max. */
static bool keeps_best(update_reader *in, const hl_sched_expr *condition, const hl_sched_expr *best) {
    condition = resolve(in, condition);
    if (condition->op != HL_SCHED_LT && condition->op != HL_SCHED_GT)
        return false;
    int old = (condition->op == HL_SCHED_LT) != (best->op == HL_SCHED_MIN);
    return is_old_value(in, condition->operands[old], 0) && same(in, condition->operands[!old], best->operands[1]);
}

/* Ties go to the later place, so it is not commutative, whatever Halide takes it for. */
static bool is_best_and_place(update_reader *in) {
    size_t count = in->stage->value_exprs.count;
    if (count < 2 || count > 3)
        return false;
    const hl_sched_expr *best = resolve(in, in->stage->value_exprs.items[0]);
    bool fits = (best->op == HL_SCHED_MIN || best->op == HL_SCHED_MAX) && is_old_value(in, best->operands[0], 0) &&
                !reads_func(in, best->operands[1]);
    for (int i = 1; fits && i < (int)count; i++) {
        const hl_sched_expr *place = resolve(in, in->stage->value_exprs.items[i]);
        fits = place->op == HL_SCHED_SELECT && keeps_best(in, place->operands[0], best) &&
               is_old_value(in, place->operands[1], i) && !reads_func(in, place->operands[2]);
    }
    return fits;
}

hl_sched_op hl_sched_combiner(const hl_schedule *schedule, int func, int stage, int value) {
    update_reader in = {func, &schedule->funcs.items[func].stages.items[stage], .steps = 0};
    hl_sched_op op = find_combiner(&in, in.stage->value_exprs.items[value], value);
    HL_SCHED_EACH (arg, in.stage->arg_exprs)
        op = reads_func(&in, *arg) ? HL_SCHED_OP_COUNT : op;
    return in.is_too_large ? HL_SCHED_OP_COUNT : op;
}

void hl_sched_read_definition(hl_schedule *schedule, int func, int index) {
    hl_sched_stage *stage = &schedule->funcs.items[func].stages.items[index];
    stage->args.count = stage->values.count = 0;
    HL_SCHED_EACH (arg, stage->arg_exprs)
        HL_PUSH(stage->args, hl_sched_expr_text(schedule, *arg));
    HL_SCHED_EACH (value, stage->value_exprs)
        HL_PUSH(stage->values, hl_sched_expr_text(schedule, *value));
    if (index == 0 || schedule->is_partial)
        return;
    stage->is_commutative = true;
    for (int value = 0; value < (int)stage->value_exprs.count; value++)
        stage->is_commutative &= hl_sched_combiner(schedule, func, index, value) != HL_SCHED_OP_COUNT;
    update_reader in = {func, stage, .steps = 0};
    stage->is_associative = stage->is_commutative || (is_best_and_place(&in) && !in.is_too_large);
}
