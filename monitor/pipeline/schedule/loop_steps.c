/* The directives on one stage's loops. */
#include "monitor/pipeline/schedule/step.h"

static bool find_loop(const hl_sched_stage *stage, const hl_sched_arg *arg, int *loop, hl_error *error) {
    return (*loop = hl_sched_find_loop(stage, arg->text)) >= 0 || hl_fail(error, "it has no loop over %s", arg->text);
}

/* Whether the loop lies within the inner part of a split, so that rounding it up would repeat other trips' work. */
static bool is_within_split(const hl_sched_stage *stage, size_t splits, const char *name) {
    while (splits-- > 0) {
        const hl_sched_split *split = &stage->splits.items[splits];
        if (split->kind == HL_SPLIT_FUSE && !strcmp(split->old, name))
            return is_within_split(stage, splits, split->inner) || is_within_split(stage, splits, split->outer);
        if (split->kind == HL_SPLIT && !strcmp(split->inner, name))
            return true;
        if (split->kind != HL_SPLIT_FUSE && !strcmp(split->outer, name))
            name = split->old;
    }
    return false;
}

static bool choose_tail(const hl_sched_stage *stage, const hl_sched_step *step, const hl_sched_loop *old,
                        enum hl_tail *tail, hl_error *error) {
    bool is_exact = old->kind != HL_VAR_PURE || (step->stage && is_within_split(stage, stage->splits.count, old->name));
    *tail = step->has_default_tail ? HL_TAIL_AUTO : (enum hl_tail)step->args[4].number;
    if (*tail == HL_TAIL_AUTO)
        *tail = is_exact ? HL_TAIL_GUARD : step->stage ? HL_TAIL_ROUND_UP : HL_TAIL_SHIFT;
    if (*tail == HL_TAIL_SHIFT && step->stage)
        return hl_fail(error, "ShiftInwards would apply the update twice to some elements");
    return !is_exact || *tail == HL_TAIL_GUARD ||
           hl_fail(error, "only GuardWithIf keeps the trips of %s exact", old->var);
}

static bool is_free(const hl_sched_stage *stage, const char *var, const char *old, hl_error *error) {
    return !strcmp(var, old) || (hl_sched_find_loop(stage, var) < 0 && strcmp(var, HL_SCHED_OUTERMOST) != 0) ||
           hl_fail(error, "it already has a loop over %s", var);
}

static hl_sched_loop child_of(hl_schedule *schedule, const hl_sched_loop *parent, const char *var) {
    return hl_sched_loop_named(hl_sched_format(schedule, "%s.%s", parent->name, var), parent->kind, parent->type);
}

static bool split(hl_schedule *schedule, hl_sched_stage *stage, const hl_sched_step *step, int directive,
                  hl_error *error) {
    const char *outer = step->args[1].text, *inner = step->args[2].text;
    hl_sched_split made = {HL_SPLIT, .factor = step->args[3].number, .is_default_tail = step->has_default_tail,
                           .directive = directive};
    int at;
    if (!find_loop(stage, &step->args[0], &at, error))
        return false;
    hl_sched_loop old = stage->loops.items[at];
    if (made.factor < 1)
        return hl_fail(error, "a split's factor must be positive");
    if (!strcmp(outer, inner))
        return hl_fail(error, "the inner and outer loops cannot both be %s", inner);
    if (stage->loops.count >= HL_SCHED_MAX_LOOPS)
        return hl_fail(error, "it has too many loops");
    if (!is_free(stage, outer, old.var, error) || !is_free(stage, inner, old.var, error) ||
        !choose_tail(stage, step, &old, &made.tail, error))
        return false;
    HL_PUSH(stage->loops, old);
    hl_sched_loop *loops = stage->loops.items + at;
    memmove(loops + 1, loops, (stage->loops.count - 1 - (size_t)at) * sizeof old);
    loops[0] = child_of(schedule, &old, inner);
    loops[1] = child_of(schedule, &old, outer);
    made.old = old.name;
    made.inner = loops[0].name;
    made.outer = loops[1].name;
    made.factor_expr = hl_sched_number(schedule, made.factor);
    HL_PUSH(stage->splits, made);
    return true;
}

static bool may_reorder_rvars(const hl_sched_stage *stage) {
    return stage->is_associative && stage->is_commutative;
}

/* Halide lets a fuse move one RVar past another, and so change the result. This does not. */
static bool keeps_rvar_order(const hl_sched_stage *stage, int inner, int outer) {
    if (may_reorder_rvars(stage) || stage->loops.items[outer].kind != HL_VAR_RVAR)
        return true;
    for (int i = HL_MIN(inner, outer + 1); i < HL_MAX(inner + 1, outer); i++)
        if (stage->loops.items[i].kind == HL_VAR_RVAR && (i != inner || inner > outer))
            return false;
    return true;
}

static bool fuse(hl_schedule *schedule, hl_sched_stage *stage, const hl_sched_step *step, hl_error *error) {
    const char *var = step->args[2].text;
    int inner, outer;
    if (!find_loop(stage, &step->args[0], &inner, error) || !find_loop(stage, &step->args[1], &outer, error))
        return false;
    hl_sched_loop *loops = stage->loops.items, fused = child_of(schedule, &loops[inner], var);
    if (inner == outer)
        return hl_fail(error, "a loop cannot be fused with itself");
    if (strcmp(var, loops[outer].var) != 0 && !is_free(stage, var, loops[inner].var, error))
        return false;
    if (!keeps_rvar_order(stage, inner, outer))
        return hl_fail(error, "it would change the order of an update that is not associative and commutative");
    if (stage->splits.count >= HL_SCHED_MAX_SPLITS)
        return hl_fail(error, "it has too many splits");
    fused.kind = HL_MAX(loops[inner].kind, loops[outer].kind);
    HL_PUSH(stage->splits,
            (hl_sched_split){HL_SPLIT_FUSE, fused.name, loops[outer].name, loops[inner].name, .factor = 0});
    loops[inner] = fused;
    memmove(loops + outer, loops + outer + 1, (--stage->loops.count - (size_t)outer) * sizeof fused);
    return true;
}

static bool has_same_rvar_order(const hl_sched_loop *a, const hl_sched_loop *b, size_t count) {
    for (size_t i = 0, j = 0; i < count; i++) {
        if (a[i].kind != HL_VAR_RVAR)
            continue;
        while (b[j].kind != HL_VAR_RVAR)
            j++;
        if (a[i].name != b[j++].name)
            return false;
    }
    return true;
}

/* The loops that are named trade places among themselves. */
static bool reorder(hl_sched_stage *stage, const hl_sched_step *step, hl_error *error) {
    hl_sched_loop old[HL_SCHED_MAX_LOOPS];
    bool is_named[HL_SCHED_MAX_LOOPS] = {0};
    int from[HL_SCHED_MAX_LOOPS] = {0};
    for (int i = 0; i < step->count; i++) {
        if (!find_loop(stage, &step->args[i], &from[i], error))
            return false;
        if (is_named[from[i]])
            return hl_fail(error, "it names %s twice", step->args[i].text);
        is_named[from[i]] = true;
    }
    memcpy(old, stage->loops.items, stage->loops.count * sizeof *old);
    for (size_t to = 0, i = 0; to < stage->loops.count; to++)
        if (is_named[to])
            stage->loops.items[to] = old[from[i++]];
    return may_reorder_rvars(stage) || has_same_rvar_order(old, stage->loops.items, stage->loops.count) ||
           hl_fail(error, "it would change the order of an update that is not associative and commutative");
}

static bool set_type(hl_sched_stage *stage, const hl_sched_step *step, hl_for_type type, hl_error *error) {
    int loop;
    if (!find_loop(stage, &step->args[0], &loop, error))
        return false;
    if ((type == HL_FOR_PARALLEL || type == HL_FOR_VECTORIZED) && !hl_sched_is_race_free(stage, loop))
        return hl_fail(error, "the trips of %s would race for the same elements%s", step->args[0].text,
                       stage->is_associative ? "; that takes rfactor or atomic" : "");
    stage->loops.items[loop].type = type;
    return true;
}

static bool make_atomic(const hl_sched_func *func, hl_sched_stage *stage, hl_error *error) {
    if (!may_reorder_rvars(stage))
        return hl_fail(error, "it is no associative and commutative update");
    stage->is_atomic = true;
    return func->value_count == 1 || hl_fail(error, "an atomic update of a Tuple takes a lock for each element");
}

bool hl_sched_run_on_loops(hl_schedule *schedule, const hl_sched_step *step, int directive, hl_error *error) {
    static const char *const TYPES[] = {"serial", "parallel", "vectorize", "unroll"};
    const hl_sched_func *func = &schedule->funcs.items[step->func];
    hl_sched_stage *stage = &func->stages.items[step->stage];
    if (func->is_extern)
        return hl_fail(error, "an extern stage runs its own loops");
    if (stage->is_specialized)
        return hl_fail(error, "its specializations have schedules of their own");
    if (stage->is_computed_with)
        return hl_fail(error, "it shares its loops with another stage, by compute_with");
    for (size_t type = 0; type < HL_COUNT(TYPES); type++)
        if (!strcmp(step->method, TYPES[type]))
            return set_type(stage, step, (hl_for_type)type, error);
    if (!strcmp(step->method, "split"))
        return split(schedule, stage, step, directive, error);
    if (!strcmp(step->method, "fuse"))
        return fuse(schedule, stage, step, error);
    if (!strcmp(step->method, "reorder"))
        return reorder(stage, step, error);
    return !strcmp(step->method, "atomic") ? make_atomic(func, stage, error) : hl_sched_rfactor(schedule, step, error);
}
