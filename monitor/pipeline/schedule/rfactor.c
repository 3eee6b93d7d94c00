/* rfactor moves an update into a new Func, which has a pure Var for each RVar that is kept, and leaves an update that
 * combines the new Func's results. */
#include "monitor/pipeline/schedule/step.h"

#include <stdlib.h>

typedef struct factoring {
    hl_schedule *schedule;
    int func, intermediate;
    hl_sched_stage old;
    char *new_vars[HL_SCHED_MAX_LOOPS];   /* For each loop that is kept, else NULL. */
    HL_ARRAY(hl_sched_rvar) rvars;        /* Those of the loops, after the splits. */
    HL_ARRAY(const hl_sched_expr *) lets; /* From the original RVars to those, innermost first. They lack bodies. */
} factoring;

static bool check_order(const hl_sched_stage *stage, char *const *new_vars, hl_error *error) {
    bool has_kept = false;
    for (size_t i = 0; i < stage->loops.count && !stage->is_commutative; i++) {
        if (has_kept && !new_vars[i] && stage->loops.items[i].kind != HL_VAR_PURE)
            return hl_fail(error, "the update is not commutative, so only its outermost RVars can be kept");
        has_kept |= new_vars[i] != NULL;
    }
    return true;
}

/* Up to Halide 19, rfactor adds a second loop for a Var whose name no loop has. */
static bool check_pure_loops(const hl_sched_func *func, const hl_sched_stage *stage, hl_error *error) {
    for (size_t d = 0; d < stage->arg_exprs.count; d++) {
        const char *var = func->dims.items[d].var;
        if (hl_sched_is_var(stage->arg_exprs.items[d], var) && hl_sched_find_loop(stage, var) < 0)
            return hl_fail(error, "some releases of Halide fail where %s has been split into other names", var);
    }
    HL_SCHED_EACH (split, stage->splits)
        if (split->kind == HL_SPLIT_FUSE && !strchr(split->inner, '$') != !strchr(split->outer, '$'))
            return hl_fail(error, "an RVar has been fused with a Var");
    return true;
}

static bool check_arguments(const hl_sched_func *func, const hl_sched_stage *stage, const hl_sched_step *step,
                            char **new_vars, hl_error *error) {
    for (int i = 0; i < step->count; i += 2) {
        const hl_sched_loop *loop = &stage->loops.items[step->args[i].number];
        char *var = step->args[i + 1].text;
        if (loop->kind == HL_VAR_PURE || loop->type != HL_FOR_SERIAL || new_vars[step->args[i].number])
            return hl_fail(error, "%s is no serial loop over an RVar, or is named twice", loop->var);
        bool is_taken = hl_sched_find_loop(stage, var) >= 0 || hl_sched_find_dim(func, var) >= 0;
        for (int j = 1; j < i; j += 2)
            is_taken |= !strcmp(step->args[j].text, var);
        if (is_taken)
            return hl_fail(error, "it already has a Var %s", var);
        new_vars[step->args[i].number] = var;
    }
    return true;
}

static bool check(const hl_schedule *schedule, const hl_sched_step *step, char **new_vars, hl_error *error) {
    const hl_sched_func *func = &schedule->funcs.items[step->func];
    const hl_sched_stage *stage = &func->stages.items[step->stage];
    if (!stage->is_associative)
        return hl_fail(error, "it is no associative update");
    if (stage->is_atomic || stage->allows_races)
        return hl_fail(error, "the update is atomic, or allows races");
    if (func->dims.count + (size_t)step->count / 2 > HL_SCHED_MAX_DIMS || schedule->funcs.count == HL_SCHED_MAX_FUNCS ||
        stage->loops.count + func->dims.count > HL_SCHED_MAX_RVARS)
        return hl_fail(error, "it would have too many dimensions, loops or Funcs");
    return check_arguments(func, stage, step, new_vars, error) && check_order(stage, new_vars, error) &&
           check_pure_loops(func, stage, error);
}

static hl_sched_rvar *find_rvar(factoring *self, const char *name) {
    HL_SCHED_EACH (rvar, self->rvars)
        if (!strcmp(rvar->name, name))
            return rvar;
    return NULL;
}

/* The RVar is no more; it is its min plus `offset`. */
static void define_rvar(factoring *self, const hl_sched_rvar *rvar, const hl_sched_expr *offset) {
    hl_schedule *schedule = self->schedule;
    const hl_sched_expr *value =
        rvar->min_expr ? hl_sched_binary(schedule, HL_SCHED_ADD, offset, rvar->min_expr) : offset;
    HL_PUSH(self->lets, hl_sched_let(schedule, rvar->name, value, value));
}

static const hl_sched_expr *or_unknown(hl_schedule *schedule, const hl_sched_expr *expr) {
    return expr ? expr : hl_sched_var(schedule, "extent");
}

static void add_rvar(factoring *self, char *name, const hl_sched_expr *extent, int64_t given_extent) {
    HL_PUSH(self->rvars, (hl_sched_rvar){name, .min_expr = hl_sched_number(self->schedule, 0), .extent_expr = extent,
                                         .given_extent = HL_MIN(given_extent, INT32_MAX)});
}

static void split_rvar(factoring *self, hl_sched_rvar old, const hl_sched_split *split) {
    hl_schedule *s = self->schedule;
    const hl_sched_expr *factor = split->kind == HL_SPLIT ? or_unknown(s, split->factor_expr) : hl_sched_number(s, 1);
    const hl_sched_expr *offset = hl_sched_binary(s, HL_SCHED_MUL, hl_sched_var(s, split->outer), factor);
    const hl_sched_expr *spare = hl_sched_binary(s, HL_SCHED_SUB, factor, hl_sched_number(s, 1));
    const hl_sched_expr *rounded = hl_sched_binary(s, HL_SCHED_ADD, or_unknown(s, old.extent_expr), spare);
    int64_t number = hl_sched_positive(factor);
    if (split->kind == HL_SPLIT) {
        offset = hl_sched_binary(s, HL_SCHED_ADD, offset, hl_sched_var(s, split->inner));
        add_rvar(self, split->inner, factor, 0);
        self->old.has_predicate |= !number || !old.constant_extent || old.constant_extent % number;
    }
    define_rvar(self, &old, offset);
    add_rvar(self, split->outer, hl_sched_binary(s, HL_SCHED_DIV, rounded, factor),
             number ? (old.given_extent + number - 1) / number : 0);
}

static void fuse_rvars(factoring *self, hl_sched_rvar inner, hl_sched_rvar outer, char *name) {
    hl_schedule *s = self->schedule;
    const hl_sched_expr *fused = hl_sched_var(s, name), *width = or_unknown(s, inner.extent_expr);
    define_rvar(self, &inner, hl_sched_binary(s, HL_SCHED_MOD, fused, width));
    define_rvar(self, &outer, hl_sched_binary(s, HL_SCHED_DIV, fused, width));
    add_rvar(self, name, hl_sched_binary(s, HL_SCHED_MUL, width, or_unknown(s, outer.extent_expr)),
             inner.extent * outer.extent);
}

/* The splits of RVars go into the definition, and only those of Vars stay. */
static void apply_splits(factoring *self) {
    size_t kept = 0;
    HL_SCHED_EACH (rvar, self->old.rvars)
        HL_PUSH(self->rvars, *rvar);
    HL_SCHED_EACH (loop, self->old.stated_loops)
        if (loop->kind != HL_VAR_PURE && !find_rvar(self, loop->name))
            add_rvar(self, loop->name, NULL, loop->constant_extent);
    HL_SCHED_EACH (split, self->old.splits) {
        bool is_fuse = split->kind == HL_SPLIT_FUSE;
        const hl_sched_rvar *old = find_rvar(self, is_fuse ? split->inner : split->old),
                            *outer = find_rvar(self, split->outer);
        if (old && is_fuse && outer)
            fuse_rvars(self, *old, *outer, split->old);
        else if (old && !is_fuse)
            split_rvar(self, *old, split);
        else
            self->old.splits.items[kept++] = *split;
    }
    self->old.splits.count = kept;
    for (size_t i = 0; i < self->old.loops.count; i++) {
        const hl_sched_expr *var = self->new_vars[i] ? hl_sched_var(self->schedule, self->new_vars[i]) : NULL;
        if (var)
            HL_PUSH(self->lets, hl_sched_let(self->schedule, self->old.loops.items[i].name, var, var));
    }
}

/* Makes the Func's calls of itself those of the intermediate. */
static const hl_sched_expr *redirect(factoring *self, const hl_sched_expr *expr) {
    if (!expr->count && expr->func != self->func)
        return expr;
    hl_sched_expr *copy;
    if (expr->func == self->func) {
        copy = hl_sched_call_at_vars(self->schedule, self->intermediate, expr->type, expr->value_index);
    } else {
        copy = hl_sched_expr_new(self->schedule, expr->op, expr->type, expr->count);
        const hl_sched_expr **operands = copy->operands;
        *copy = *expr;
        copy->operands = operands;
    }
    for (int i = 0; i < expr->count && i < copy->count; i++)
        copy->operands[i] = redirect(self, expr->operands[i]);
    return copy;
}

static const hl_sched_expr *rewrite(factoring *self, const hl_sched_expr *expr) {
    expr = redirect(self, expr);
    HL_SCHED_EACH (let, self->lets)
        expr = hl_sched_let(self->schedule, (*let)->name, (*let)->operands[0], expr);
    return expr;
}

/* A stage with the old one's Var splits, and those of its RVars' loops that are kept, or that are not. */
static hl_sched_stage stage_with(factoring *self, bool has_kept) {
    hl_sched_stage stage = self->old;
    hl_sched_stage_unshare(&stage);
    stage.loops.count = stage.rvars.count = 0;
    for (size_t i = 0; i < self->old.loops.count; i++) {
        hl_sched_loop loop = self->old.loops.items[i];
        const hl_sched_rvar *rvar = find_rvar(self, loop.name);
        if (self->new_vars[i] && !has_kept)
            loop = hl_sched_loop_named(self->new_vars[i], HL_VAR_PURE, HL_FOR_SERIAL);
        else if (loop.kind != HL_VAR_PURE && has_kept != (self->new_vars[i] != NULL))
            continue;
        else if (rvar)
            HL_PUSH(stage.rvars, *rvar);
        if (self->new_vars[i] && has_kept)
            loop.kind = HL_VAR_RVAR;
        HL_PUSH(stage.loops, loop);
    }
    return stage;
}

static const hl_sched_expr *identity_of(hl_schedule *schedule, hl_sched_op op, hl_sched_type type) {
    bool is_number = op == HL_SCHED_ADD || op == HL_SCHED_MUL;
    hl_sched_expr *identity = hl_sched_expr_new(schedule, is_number ? HL_SCHED_NUMBER : HL_SCHED_CALL, type, 0);
    identity->name = is_number ? "" : "identity";
    identity->number = op == HL_SCHED_MUL;
    return identity;
}

static void define_intermediate(factoring *self, int stage) {
    hl_schedule *schedule = self->schedule;
    hl_sched_func *func = &schedule->funcs.items[self->intermediate];
    size_t old_dims = func->dims.count;
    for (size_t i = 0; i < self->old.loops.count; i++)
        if (self->new_vars[i])
            hl_sched_add_dim(func, self->new_vars[i]);
    hl_sched_stage *pure = hl_sched_add_pure_stage(schedule, func), update = stage_with(self, false);
    for (size_t v = 0; v < update.value_exprs.count; v++) {
        hl_sched_op op = hl_sched_combiner(schedule, self->func, stage, (int)v);
        HL_PUSH(pure->value_exprs, identity_of(schedule, op, update.value_exprs.items[v]->type));
        update.value_exprs.items[v] = rewrite(self, update.value_exprs.items[v]);
    }
    for (size_t d = 0; d < update.arg_exprs.count; d++)
        if (!hl_sched_is_var(update.arg_exprs.items[d], func->dims.items[d].var))
            update.arg_exprs.items[d] = rewrite(self, update.arg_exprs.items[d]);
    for (size_t d = old_dims; d < func->dims.count && !schedule->is_partial; d++)
        HL_PUSH(update.arg_exprs, pure->arg_exprs.items[d]);
    update.predicate = update.predicate ? rewrite(self, update.predicate) : NULL;
    HL_PUSH(func->stages, update);
}

static const hl_sched_expr *combine(factoring *self, const hl_sched_stage *merge, int stage, int value) {
    hl_schedule *schedule = self->schedule;
    hl_sched_type type = self->old.value_exprs.items[value]->type;
    hl_sched_expr *part = hl_sched_call_at_vars(schedule, self->intermediate, type, value);
    for (size_t r = 0; r < merge->rvars.count; r++)
        part->operands[schedule->funcs.items[self->func].dims.count + r] =
            hl_sched_var(schedule, merge->rvars.items[r].name);
    hl_sched_op op = hl_sched_combiner(schedule, self->func, stage, value);
    /* Only its cost and its loads matter, so the select of a minimum's place is written as a min. */
    return hl_sched_binary(schedule, op == HL_SCHED_OP_COUNT ? HL_SCHED_MIN : op,
                           hl_sched_call_at_vars(schedule, self->func, type, value), part);
}

static hl_sched_stage make_merge(factoring *self, int stage) {
    const hl_sched_func *func = &self->schedule->funcs.items[self->func];
    hl_sched_stage merge = stage_with(self, true);
    for (size_t d = 0; d < func->dims.count; d++) {
        char *var = func->dims.items[d].var;
        if (hl_sched_find_loop(&merge, var) < 0)
            HL_PUSH(merge.loops, hl_sched_loop_named(var, HL_VAR_PURE, HL_FOR_SERIAL));
        if (d < merge.arg_exprs.count)
            merge.arg_exprs.items[d] = hl_sched_var(self->schedule, var);
    }
    for (size_t v = 0; v < merge.value_exprs.count; v++)
        merge.value_exprs.items[v] = combine(self, &merge, stage, (int)v);
    merge.predicate = NULL;
    merge.has_predicate = false;
    merge.calls.count = merge.loads.count = 0;
    HL_PUSH(merge.calls, (hl_sched_call){self->intermediate, .count = 1});
    HL_PUSH(merge.loads, (hl_sched_call){self->intermediate, .count = 1});
    return merge;
}

/* The operator is the same as before, whatever the new expressions look like. */
static void read_update(factoring *self, int func, int stage) {
    hl_sched_read_definition(self->schedule, func, stage);
    self->schedule->funcs.items[func].stages.items[stage].is_associative = true;
    self->schedule->funcs.items[func].stages.items[stage].is_commutative = self->old.is_commutative;
}

bool hl_sched_rfactor(hl_schedule *schedule, const hl_sched_step *step, hl_error *error) {
    factoring self = {schedule, step->func, .intermediate = -1};
    if (!check(schedule, step, self.new_vars, error))
        return false;
    self.intermediate = hl_sched_add_like(schedule, step->func, step->result, HL_MADE_RFACTOR);
    hl_sched_stage *stage = &schedule->funcs.items[step->func].stages.items[step->stage];
    self.old = *stage;
    apply_splits(&self);
    define_intermediate(&self, step->stage);
    *stage = make_merge(&self, step->stage);
    hl_sched_read_definition(schedule, self.intermediate, 0);
    read_update(&self, self.intermediate, 1);
    read_update(&self, step->func, step->stage);
    hl_sched_stage_fini(&self.old);
    free(self.rvars.items);
    free(self.lets.items);
    return hl_sched_derive(schedule, true) || hl_fail(error, "the Funcs would call each other in a cycle");
}
