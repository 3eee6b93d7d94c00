/* Finds what a stage calls, by evaluating its definition on symbols (value.h). Inlined Funcs are evaluated where they
 * are called, once for each distinct place, since Halide shares common subexpressions. */
#include "monitor/pipeline/schedule/internal.h"
#include "monitor/pipeline/schedule/value.h"
#include "proto/base/bytes.h"
#include "proto/base/map.h"

#include <stdlib.h>

/* Past these steps, inlined Funcs are followed only at the first place that they are called. An inlined Func's own
 * stage matters less, and a chain has many. */
enum { MAX_STEPS = 200000, MAX_STEPS_IF_INLINED = 20000, MAX_DEPTH = 3000 };
enum { MAX_WRAPPERS = 16 };

typedef struct binding {
    const char *name;
    hl_sched_value value;
} binding;

typedef struct evaluator {
    const hl_schedule *schedule;
    int func;   /* Whose stage it is, or -1. */
    int caller; /* Whose definition is being evaluated. */
    hl_sched_stage *stage;
    hl_sched_calls *loads, *inlined; /* The second is NULL unless inlined Funcs are looked through. */
    HL_ARRAY(binding) bindings;
    size_t frame; /* The first of `bindings` that is in scope. */
    HL_ARRAY(hl_sched_value) stack, results;
    hl_map seen;   /* The hashes of the calls and operations so far. */
    hl_map result; /* From an inlined call's hash to 1 + its index in `results`. */
    uint64_t stored_at;
    uint32_t pure_vars;
    double cost;
    size_t steps;
    bool is_cut_short;
    int depth;
} evaluator;

static hl_sched_value evaluate(evaluator *self, const hl_sched_expr *expr);

static int next_wrapper(const hl_schedule *schedule, int caller, int callee) {
    int found = callee;
    bool is_wrapper = false;
    HL_SCHED_EACH (wrapper, schedule->funcs.items[callee].wrappers) {
        if (wrapper->consumer == caller)
            return wrapper->wrapper;
        found = wrapper->consumer < 0 ? wrapper->wrapper : found;
        is_wrapper |= wrapper->wrapper == caller;
    }
    return is_wrapper || caller == callee ? callee : found;
}

/* A wrapper may have wrappers of its own. A damaged description may have a cycle of them. */
int hl_sched_wrapper_for(const hl_schedule *schedule, int caller, int callee) {
    for (int depth = 0, next; depth < MAX_WRAPPERS && (next = next_wrapper(schedule, caller, callee)) != callee;
         depth++)
        callee = next;
    return callee;
}

/* "src.extent.0" or "src.min.0". A buffer whose shape is given is taken to start at 0. */
static hl_sched_value look_up_parameter(const hl_schedule *schedule, const char *name) {
    hl_sched_value value = hl_sched_unknown_value(name);
    const char *extent = strstr(name, ".extent."), *field = extent ? extent : strstr(name, ".min.");
    if (!field)
        return value;
    size_t dim = strtoul(strrchr(name, '.') + 1, NULL, 10), length = (size_t)(field - name);
    HL_SCHED_EACH (func, schedule->funcs) {
        if (func->origin != HL_MADE_INPUT || strncmp(func->name, name, length) != 0 || func->name[length] ||
            dim >= func->dims.count || !func->dims.items[dim].given_extent)
            continue;
        value = hl_sched_constant_value(extent ? (double)func->dims.items[dim].given_extent : 0);
        value.has_parameter = true;
    }
    return value;
}

static hl_sched_value look_up(const evaluator *self, const char *name) {
    for (size_t i = self->bindings.count; i-- > self->frame;)
        if (!strcmp(self->bindings.items[i].name, name))
            return self->bindings.items[i].value;
    return look_up_parameter(self->schedule, name);
}

static bool is_new(evaluator *self, uint64_t hash) {
    bool was_seen = hl_map_get(&self->seen, hash);
    hl_map_set(&self->seen, hash, 1);
    return !was_seen;
}

static uint64_t hash_place(int func, const hl_sched_value *args, int count) {
    uint64_t hash = ~(uint64_t)func;
    for (int i = 0; i < count; i++)
        hash = hl_mix(hl_mix(hash) + args[i].hash);
    return hash;
}

static hl_sched_call call_at(const evaluator *self, int func, const hl_sched_value *args, int count) {
    hl_sched_call call = {func, 1, !self->stage->rvars.count, (int)self->schedule->funcs.items[func].dims.count, {{0}}};
    uint32_t used = 0;
    for (int d = 0; d < call.dim_count; d++) {
        /* An extern stage may ask for anything. */
        call.index[d] = d < count
                            ? hl_sched_index_of(&args[d])
                            : (hl_sched_index){HL_INDEX_OTHER, -1, .is_open = true, .vars = self->pure_vars & 1U << d};
        int dim = call.index[d].dim;
        call.is_pointwise &=
            d < count && dim >= 0 && !(used >> dim & 1) && args[d].hash == hl_sched_dim_value(dim).hash;
        used |= call.index[d].vars;
    }
    call.is_pointwise &= used == self->pure_vars;
    return call;
}

static void merge_call(hl_sched_call *call, const hl_sched_call *other) {
    call->count++;
    call->is_pointwise = false;
    for (int d = 0; d < call->dim_count; d++)
        hl_sched_index_merge(&call->index[d], &other->index[d]);
}

static void note_call(evaluator *self, hl_sched_calls *calls, int func, const hl_sched_value *args, int count) {
    if (!calls || !is_new(self, hash_place(func, args, count)))
        return;
    hl_sched_call call = call_at(self, func, args, count), *earlier = (hl_sched_call *)hl_sched_find_call(calls, func);
    self->cost += calls == self->loads;
    if (func == self->func) {
        merge_call(&self->stage->own, &call);
        self->stage->is_scan |= hash_place(func, args, count) != self->stored_at;
    } else if (earlier) {
        merge_call(earlier, &call);
    } else {
        HL_PUSH(*calls, call);
    }
}

/* The arguments are the last `count` values on the stack. */
static hl_sched_value evaluate_inlined(evaluator *self, int func, int value_index, int count) {
    const hl_sched_func *callee = &self->schedule->funcs.items[func];
    size_t frame = self->frame, bindings = self->bindings.count;
    int caller = self->caller;
    for (int d = 0; d < count; d++)
        HL_PUSH(self->bindings,
                (binding){callee->dims.items[d].var, self->stack.items[self->stack.count - (size_t)(count - d)]});
    self->frame = bindings;
    self->caller = func;
    hl_sched_value value = evaluate(self, callee->stages.items[0].value_exprs.items[value_index]);
    self->caller = caller;
    self->frame = frame;
    self->bindings.count = bindings;
    return value;
}

static HL_NOINLINE void evaluate_call(evaluator *self, const hl_sched_expr *expr, hl_sched_value *value) {
    int func = self->caller < 0 ? expr->func : hl_sched_wrapper_for(self->schedule, self->caller, expr->func);
    const hl_sched_func *callee = &self->schedule->funcs.items[func];
    const hl_sched_value *args = self->stack.items + self->stack.count - expr->count;
    *value = hl_sched_operate(expr, args, expr->count);
    if (!self->inlined || !callee->is_inlined || func == self->func || expr->value_index >= callee->value_count) {
        note_call(self, self->loads, func, args, expr->count);
        return;
    }
    bool is_first = !hl_sched_find_call(self->inlined, func);
    uint64_t key = hash_place(func, args, expr->count) + (uint64_t)expr->value_index;
    note_call(self, self->inlined, func, args, expr->count);
    if (hl_map_get(&self->result, key)) {
        *value = self->results.items[hl_map_get(&self->result, key) - 1];
    } else if (is_first || !(self->is_cut_short |=
                             self->steps >
                             (self->schedule->funcs.items[self->func].is_inlined ? MAX_STEPS_IF_INLINED : MAX_STEPS))) {
        /* An extern stage is given what an ImageParam's Func wraps, whole. */
        int count = expr->count == (int)callee->dims.count ? expr->count : 0;
        *value = evaluate_inlined(self, func, expr->value_index, count);
        HL_PUSH(self->results, *value);
        hl_map_set(&self->result, key, self->results.count);
    }
}

static bool is_one_of(const char *name, const char *const *starts) {
    while (*starts && strncmp(name, *starts, strlen(*starts)) != 0)
        starts++;
    return *starts;
}

static double cost_of(const hl_sched_expr *expr) {
    enum { DIVISION = 6, DIVISION_BY_CONSTANT = 3, TRANSCENDENTAL = 20 };
    static const char *const FREE[] = {"likely", "promise_", "unsafe_promise_", "strict_float", "undef", NULL};
    static const char *const ROOTS[] = {"sqrt_", "fast_inverse", NULL};
    static const char *const SLOW[] = {"exp_", "log_", "pow_", "sin",    "cos", "tan",
                                       "asin", "acos", "atan", "random", NULL};
    if (expr->op == HL_SCHED_DIV || expr->op == HL_SCHED_MOD)
        return expr->operands[1]->op != HL_SCHED_NUMBER ? DIVISION
               : hl_sched_is_float(expr->type)          ? 1
                                                        : DIVISION_BY_CONSTANT;
    if (expr->op != HL_SCHED_CALL)
        return expr->op != HL_SCHED_REINTERPRET;
    return is_one_of(expr->name, FREE)    ? 0
           : is_one_of(expr->name, SLOW)  ? TRANSCENDENTAL
           : is_one_of(expr->name, ROOTS) ? DIVISION
                                          : 1;
}

/* What is fixed for a run is hoisted, and affine arithmetic on integers becomes addressing. */
static HL_NOINLINE void evaluate_operator(evaluator *self, const hl_sched_expr *expr, hl_sched_value *value) {
    *value = hl_sched_operate(expr, self->stack.items + self->stack.count - expr->count, expr->count);
    bool varies = value->vars || value->rvars;
    if ((value->is_data || value->is_other || (varies && hl_sched_is_float(expr->type))) && is_new(self, value->hash))
        self->cost += cost_of(expr);
}

static HL_NOINLINE void evaluate_leaf(const evaluator *self, const hl_sched_expr *expr, hl_sched_value *value) {
    *value = expr->op == HL_SCHED_NUMBER ? hl_sched_constant_value(expr->number)
             : expr->op == HL_SCHED_VAR  ? look_up(self, expr->name)
                                         : hl_sched_unknown_value(expr->name);
}

/* It recurses as deep as a definition is long, so the parts above keep their frames to themselves. */
static hl_sched_value evaluate(evaluator *self, const hl_sched_expr *expr) {
    hl_sched_value value;
    size_t bindings = self->bindings.count, stack = self->stack.count;
    self->steps++;
    for (self->depth++; expr->op == HL_SCHED_LET && self->depth < MAX_DEPTH; expr = expr->operands[1]) {
        value = evaluate(self, expr->operands[0]);
        HL_PUSH(self->bindings, (binding){expr->name, value});
    }
    if (expr->op <= HL_SCHED_VAR || self->depth >= MAX_DEPTH) {
        evaluate_leaf(self, expr, &value);
    } else {
        HL_RESERVE(self->stack, stack + 1);
        for (int i = 0; i < expr->count; i++) {
            value = evaluate(self, expr->operands[i]);
            HL_PUSH(self->stack, value);
        }
        (expr->op == HL_SCHED_FUNC ? evaluate_call : evaluate_operator)(self, expr, &value);
    }
    self->depth--;
    self->bindings.count = bindings;
    self->stack.count = stack;
    return value;
}

static void evaluator_fini(evaluator *self) {
    free(self->bindings.items);
    free(self->stack.items);
    free(self->results.items);
    hl_map_fini(&self->seen);
    hl_map_fini(&self->result);
}

enum hl_certainty hl_sched_evaluate(const hl_schedule *schedule, const hl_sched_expr *expr, int64_t *value) {
    *value = 0;
    if (!expr)
        return HL_EXTENT_ABOUT;
    evaluator self = {schedule, .func = -1, .caller = -1};
    hl_sched_value result = evaluate(&self, expr);
    evaluator_fini(&self);
    if (!hl_sched_is_known(&result) || !(result.min >= INT32_MIN && result.min <= INT32_MAX))
        return HL_EXTENT_ABOUT;
    *value = (int64_t)result.min;
    return result.has_parameter ? HL_EXTENT_EXACT : HL_EXTENT_CONSTANT;
}

static void size_rvar(const hl_schedule *schedule, hl_sched_rvar *rvar) {
    hl_sched_range *range = &rvar->range;
    range->base = hl_sched_evaluate(schedule, rvar->min_expr, &range->min) == HL_EXTENT_ABOUT;
    range->certainty = hl_sched_evaluate(schedule, rvar->extent_expr, &range->extent);
    if (range->certainty != HL_EXTENT_CONSTANT && rvar->given_extent) {
        range->extent = rvar->given_extent;
        range->certainty = HL_EXTENT_EXACT;
    }
    range->extent = HL_MAX(range->extent, 0);
    rvar->extent = range->extent;
    rvar->constant_extent = range->certainty == HL_EXTENT_CONSTANT ? range->extent : 0;
}

static void bind_vars(evaluator *self) {
    const hl_sched_func *func = &self->schedule->funcs.items[self->func];
    for (int d = 0; d < (int)func->dims.count; d++) {
        HL_PUSH(self->bindings, (binding){func->dims.items[d].var, hl_sched_dim_value(d)});
        self->pure_vars |= (uint32_t)hl_sched_is_var(self->stage->arg_exprs.items[d], func->dims.items[d].var) << d;
    }
    for (int r = 0; r < (int)self->stage->rvars.count; r++) {
        const hl_sched_rvar *rvar = &self->stage->rvars.items[r];
        HL_PUSH(self->bindings, (binding){rvar->name, hl_sched_rvar_value(r, &rvar->range)});
    }
}

/* Returns the cost. */
static double follow(const hl_schedule *schedule, int func, hl_sched_stage *stage, hl_sched_calls *loads,
                     hl_sched_calls *inlined) {
    evaluator self = {schedule, func, func, stage, loads, inlined, .cost = 0};
    hl_sched_value args[HL_SCHED_MAX_DIMS];
    int count = (int)stage->arg_exprs.count;
    bind_vars(&self);
    stage->own.dim_count = 0;
    for (int d = 0; d < count; d++) {
        args[d] = evaluate(&self, stage->arg_exprs.items[d]);
        stage->scatters |= args[d].is_data;
    }
    stage->own = call_at(&self, func, args, count);
    self.stored_at = hash_place(func, args, count);
    bool is_fixed = !stage->is_scan;
    HL_SCHED_EACH (value, stage->value_exprs)
        is_fixed &= !evaluate(&self, *value).rvars;
    stage->is_constant_store = is_fixed && stage->own.count == 1;
    if (stage->predicate)
        evaluate(&self, stage->predicate);
    for (size_t i = 0; self.is_cut_short && i < loads->count; i++)
        for (int d = 0; d < loads->items[i].dim_count; d++)
            loads->items[i].index[d].is_open = true;
    evaluator_fini(&self);
    return self.cost;
}

void hl_sched_follow_calls(hl_schedule *schedule, int func, int index) {
    hl_sched_stage *stage = &schedule->funcs.items[func].stages.items[index];
    HL_SCHED_EACH (rvar, stage->rvars)
        size_rvar(schedule, rvar);
    if (schedule->is_partial)
        return;
    stage->calls.count = stage->loads.count = stage->inlined.count = 0;
    stage->scatters = stage->is_scan = false;
    stage->cost = follow(schedule, func, stage, &stage->calls, NULL);
    stage->inlined_cost = follow(schedule, func, stage, &stage->loads, &stage->inlined);
}
