/* What Halide checks as it lowers a pipeline, and what the pipeline checks as it runs. */
#include "monitor/pipeline/schedule/step.h"

#include <inttypes.h>

enum { MAX_STACK_BYTES = 512 << 10, MAX_REGISTER_BYTES = 16 << 10, MAX_LANES = 1024 };

typedef struct checker {
    const hl_schedule *schedule, *before;
    int index;
    const hl_sched_func *func;
    const hl_sched_func *old; /* As it was before the fix, or NULL. */
} checker;

static const hl_sched_loop *loop_at(const hl_schedule *schedule, hl_loop_ref site) {
    static const hl_sched_loop OUTERMOST = {HL_SCHED_OUTERMOST, HL_SCHED_OUTERMOST, .origin = HL_SCHED_OUTERMOST};
    const hl_sched_stage *stage = hl_sched_stage_at(schedule, site);
    return (size_t)site.loop < stage->loops.count ? &stage->loops.items[site.loop] : &OUTERMOST;
}

static bool is_concurrent(hl_for_type type) {
    return type != HL_FOR_SERIAL && type != HL_FOR_UNROLLED;
}

static bool check_inline(const checker *self, hl_error *error) {
    const hl_sched_func *func = self->func;
    if (func->compute.kind != HL_LEVEL_INLINE)
        return true;
    if (func->has_store_level || func->hoist.kind != HL_LEVEL_INLINE)
        return hl_fail(error, "is computed inline, and so cannot have a store level");
    if (func->is_memoized || func->is_async || (func->stages.count == 1 && func->stages.items[0].is_specialized))
        return hl_fail(error, "is memoized, async or specialized, and so cannot be inlined");
    HL_SCHED_EACH (caller, func->callers)
        if (self->schedule->funcs.items[*caller].is_extern && !hl_sched_is_plain_wrapper(func))
            return hl_fail(error, "cannot be inlined, since the extern stage %s takes it",
                           self->schedule->funcs.items[*caller].name);
    return true;
}

static bool check_site(const checker *self, const hl_sched_level *level, const char *verb, int *site, hl_error *error) {
    if ((*site = hl_sched_site_of(self->schedule, self->func, level)) != -2)
        return true;
    const hl_sched_func *host = &self->schedule->funcs.items[level->func];
    bool has_loop = false;
    HL_SCHED_EACH (stage, host->stages)
        has_loop |= !host->is_inlined && hl_sched_find_loop(stage, level->var) >= 0;
    return hl_fail(error, "cannot be %s at %s of %s, %s", verb, level->var, host->name,
                   has_loop ? "since it is also used outside that loop" : "which has no such loop");
}

static bool check_levels(const checker *self, hl_error *error) {
    const hl_sched_func *func = self->func;
    int compute, store, hoist;
    if (func->compute.kind == HL_LEVEL_INLINE)
        return true;
    if (!check_site(self, &func->compute, "computed", &compute, error) ||
        !check_site(self, &func->store, "stored", &store, error) ||
        !check_site(self, func->hoist.kind == HL_LEVEL_INLINE ? &func->store : &func->hoist, "allocated", &hoist,
                    error))
        return false;
    if (hoist > store || store > compute)
        return hl_fail(error, "would be stored inside the loop at which it is computed");
    for (int site = hoist + 1; site <= compute; site++)
        if (is_concurrent(loop_at(self->schedule, func->sites.items[site])->type))
            return hl_fail(error,
                           "would be stored outside the parallel or vectorized loop over %s and computed inside it, "
                           "which is a race",
                           loop_at(self->schedule, func->sites.items[site])->var);
    return true;
}

/* Halide warms a window up by starting its loop early. Over two loops of one Var it does so twice, and reads before the
 * start of an input. */
static bool check_sliding(const checker *self, hl_error *error) {
    const hl_loop_refs *nest = &self->func->around;
    for (size_t i = self->func->stored_around.count; i < nest->count; i++) {
        const hl_sched_loop *outer = loop_at(self->schedule, nest->items[i]);
        for (size_t j = i + 1; j < nest->count && nest->items[j].func == nest->items[i].func; j++) {
            const hl_sched_loop *inner = loop_at(self->schedule, nest->items[j]);
            if (!strcmp(inner->origin, outer->origin) && hl_sched_cannot_grow(self->schedule, self->index, -1))
                return hl_fail(error,
                               "would slide over both %s and %s, and read before the start of an input; store it at %s",
                               outer->var, inner->var, outer->var);
        }
    }
    return true;
}

static int count_vectorized(const hl_sched_stage *stage, size_t inside) {
    int count = 0;
    for (size_t i = 0; i < inside && i < stage->loops.count; i++)
        count += stage->loops.items[i].type == HL_FOR_VECTORIZED;
    return count;
}

/* Halide cannot vectorize an extern call, and fails on a production between or around further vectorized loops. */
static bool check_inside_vector(const checker *self, hl_error *error) {
    const hl_sched_func *func = self->func;
    const char *vectorized = NULL;
    bool is_simple = !func->is_extern && !func->is_async && !func->is_memoized;
    if (func->is_inlined || (func->is_extern && func->compute.kind == HL_LEVEL_INLINE))
        return true;
    HL_SCHED_EACH (site, func->around) {
        if (loop_at(self->schedule, *site)->type != HL_FOR_VECTORIZED)
            continue;
        vectorized = loop_at(self->schedule, *site)->var;
        hl_loop_ref level = func->around.items[func->around.count - 1];
        is_simple &= !count_vectorized(hl_sched_stage_at(self->schedule, level), (size_t)level.loop);
    }
    HL_SCHED_EACH (stage, func->stages)
        HL_SCHED_EACH (loop, stage->loops)
            is_simple &= !is_concurrent(loop->type);
    return !vectorized || is_simple ||
           hl_fail(error, "is produced inside the vectorized loop over %s, where it must be a plain serial Func",
                   vectorized);
}

static bool check_tasks(const checker *self, hl_error *error) {
    HL_SCHED_EACH (stage, self->func->stages) {
        const char *vectorized = NULL;
        for (size_t i = stage->loops.count; i-- > 0;) {
            const hl_sched_loop *loop = &stage->loops.items[i];
            if (vectorized && loop->type == HL_FOR_PARALLEL)
                return hl_fail(error, "would have the parallel loop over %s inside the vectorized one over %s",
                               loop->var, vectorized);
            vectorized = loop->type == HL_FOR_VECTORIZED ? loop->var : vectorized;
        }
    }
    return true;
}

/* Halide's check of a wrapper for one consumer, which an rfactor of the consumer can upset. */
static bool check_wrappers(const checker *self, hl_error *error) {
    HL_SCHED_EACH (wrapper, self->func->wrappers)
        if (wrapper->consumer >= 0 && !self->schedule->funcs.items[wrapper->wrapper].is_used)
            return hl_fail(error, "has a wrapper for %s, which would not call it",
                           self->schedule->funcs.items[wrapper->consumer].name);
    return true;
}

static bool check_memory(const checker *self, hl_error *error) {
    const hl_sched_func *func = self->func;
    double bytes = func->bytes;
    bool is_constant = true;
    HL_SCHED_EACH (dim, func->dims) {
        bytes *= (double)(dim->fold ? dim->fold : dim->stored.extent);
        is_constant &= dim->fold || dim->stored.certainty == HL_EXTENT_CONSTANT;
    }
    if (func->is_inlined)
        return true;
    if (func->memory == HL_MEMORY_REGISTER && (!is_constant || bytes > MAX_REGISTER_BYTES))
        return hl_fail(error, "needs a small, constant size to be stored in registers");
    return func->memory != HL_MEMORY_STACK || bytes <= MAX_STACK_BYTES || hl_fail(error, "is too large for the stack");
}

static bool check_bound(const checker *self, int d, hl_error *error) {
    const hl_sched_dim *dim = &self->func->dims.items[d];
    int64_t min, extent;
    if (hl_sched_evaluate(self->schedule, dim->bound_extent_expr, &extent) == HL_EXTENT_ABOUT)
        return true;
    hl_sched_evaluate(self->schedule, dim->bound_min_expr, &min);
    const hl_sched_range *needed = dim->bound_min_expr ? &dim->total : &dim->needed;
    if (!dim->bound_min_expr && self->func->stored_around.count < self->func->around.count)
        return hl_fail(error, "is stored outside the loop at which it is computed, so its extent in %s cannot be bound",
                       dim->var);
    /* Whoever asks may know what is not known here. */
    if (self->schedule->is_partial || (self->func->is_output && !needed->extent))
        return true;
    if (!needed->extent || needed->certainty < HL_EXTENT_EXACT || (dim->bound_min_expr && needed->base))
        return hl_fail(error, "may need more of %s than its bound", dim->var);
    min = dim->bound_min_expr ? min : needed->min;
    if (min > needed->min || min + extent < needed->min + needed->extent)
        return hl_fail(error, "needs %" PRId64 " values of %s from %" PRId64 ", which its bound does not cover",
                       needed->extent, dim->var, needed->min);
    return extent == needed->extent || !hl_sched_cannot_grow(self->schedule, self->index, d) ||
           hl_fail(error, "would overrun a buffer, since only %" PRId64 " values of %s are needed", needed->extent,
                   dim->var);
}

static bool check_alignment(const checker *self, int d, hl_error *error) {
    const hl_sched_dim *dim = &self->func->dims.items[d];
    const hl_sched_range *needed = &dim->needed;
    if (dim->modulus < 2 || !hl_sched_cannot_grow(self->schedule, self->index, d))
        return true;
    return (needed->extent && needed->certainty >= HL_EXTENT_EXACT && !needed->base &&
            needed->extent % dim->modulus == 0 && (needed->min - dim->remainder) % dim->modulus == 0) ||
           hl_fail(error, "could overrun a buffer with its bounds in %s aligned", dim->var);
}

static bool check_fold(const checker *self, int d, hl_error *error) {
    const hl_sched_dim *dim = &self->func->dims.items[d];
    if (dim->fold && !self->schedule->is_partial && (!dim->computed.extent || dim->computed.extent > dim->fold))
        return hl_fail(error, "needs more than %" PRId64 " values of %s at a time, so it cannot be folded to that",
                       dim->fold, dim->var);
    return !dim->fold || self->func->stored_around.count < self->func->around.count ||
           hl_fail(error, "can be folded only if it is stored outside the loop at which it is computed");
}

static const hl_sched_stage *old_stage(const checker *self, size_t stage) {
    return self->old && stage < self->old->stages.count ? &self->old->stages.items[stage] : NULL;
}

/* The program may have made it constant in a way that is not seen here, such as by an output's set_bounds. */
static bool was_accepted(const hl_sched_stage *old, const hl_sched_loop *loop) {
    int index = old ? hl_sched_find_loop(old, loop->var) : -1;
    return index >= 0 && !strcmp(old->loops.items[index].name, loop->name) &&
           old->loops.items[index].type == loop->type && !old->loops.items[index].constant_extent;
}

static bool check_loops(const checker *self, size_t s, hl_error *error) {
    const hl_sched_stage *stage = &self->func->stages.items[s];
    for (int i = 0; i < (int)stage->loops.count; i++) {
        const hl_sched_loop *loop = &stage->loops.items[i];
        bool is_vector = loop->type == HL_FOR_VECTORIZED;
        if (self->func->is_inlined && loop->type != HL_FOR_SERIAL)
            return hl_fail(error, "is inlined, and so has no loop over %s", loop->var);
        if ((is_vector || loop->type == HL_FOR_UNROLLED) && !loop->constant_extent &&
            !was_accepted(old_stage(self, s), loop))
            return hl_fail(error, "cannot be %s over %s, whose extent is no constant; split or bound it first",
                           is_vector ? "vectorized" : "unrolled", loop->var);
        if ((is_vector || loop->type == HL_FOR_UNROLLED) && loop->constant_extent > MAX_LANES &&
            loop->factor != loop->constant_extent)
            return hl_fail(error, "has too many trips of %s to vectorize or unroll", loop->var);
        if (is_concurrent(loop->type) && loop->is_fused && !stage->is_atomic && !hl_sched_is_race_free(stage, i))
            return hl_fail(error, "would race in the loop over %s", loop->var);
    }
    return true;
}

static hl_sched_fit old_fit(const checker *self, size_t s, const hl_sched_split *split) {
    for (size_t i = 0; old_stage(self, s) && i < old_stage(self, s)->splits.count; i++) {
        const hl_sched_split *old = &old_stage(self, s)->splits.items[i];
        if (old->outer == split->outer && old->kind == split->kind)
            return hl_sched_fit_of(self->before, self->index, (int)s, old);
    }
    return HL_SPLIT_MAY_FIT;
}

static bool check_splits(const checker *self, size_t s, hl_error *error) {
    HL_SCHED_EACH (split, self->func->stages.items[s].splits) {
        if (self->func->is_inlined && split->directive)
            return hl_fail(error, "is inlined, and so has no loop to split");
        hl_sched_fit fit =
            self->func->is_inlined ? HL_SPLIT_FITS : hl_sched_fit_of(self->schedule, self->index, (int)s, split);
        hl_sched_fit was = fit == HL_SPLIT_FITS || split->directive ? HL_SPLIT_MAY_FIT : old_fit(self, s, split);
        if ((fit == HL_SPLIT_OVERRUNS && was != HL_SPLIT_OVERRUNS) ||
            (fit == HL_SPLIT_MAY_FIT && was == HL_SPLIT_FITS && split->tail == HL_TAIL_ROUND_UP))
            return split->kind == HL_SPLIT_FUSE
                       ? hl_fail(error, "could overrun a buffer in the fused loop %s", split->old)
                       : hl_fail(error,
                                 "would overrun a buffer or a bound, since its split of %s by %" PRId64 " has no guard",
                                 split->old, split->factor);
    }
    return true;
}

static bool same_level(const hl_sched_level *a, const hl_sched_level *b) {
    return a->kind == b->kind && a->func == b->func && !strcmp(a->var, b->var);
}

static bool check_func(const checker *self, hl_error *error) {
    static bool (*const OF_FUNC[])(const checker *, hl_error *) = {
        check_inline, check_levels, check_sliding, check_inside_vector, check_tasks, check_wrappers, check_memory};
    static bool (*const OF_DIM[])(const checker *, int, hl_error *) = {check_bound, check_alignment, check_fold};
    const checker before = {self->before, self->before, self->index, self->old, NULL};
    hl_error ignored;
    bool has_stayed = self->old && same_level(&self->old->compute, &self->func->compute) &&
                      same_level(&self->old->store, &self->func->store);
    for (size_t i = 0; i < HL_COUNT(OF_FUNC); i++)
        if (!OF_FUNC[i](self, error) && (!has_stayed || OF_FUNC[i](&before, &ignored)))
            return false;
    for (int d = 0; d < (int)self->func->dims.count && !self->func->is_inlined; d++)
        for (size_t i = 0; i < HL_COUNT(OF_DIM); i++)
            if (!OF_DIM[i](self, d, error) && (!self->old || OF_DIM[i](&before, d, &ignored)))
                return false;
    for (size_t s = 0; s < self->func->stages.count; s++)
        if (!check_loops(self, s, error) || !check_splits(self, s, error))
            return false;
    return true;
}

bool hl_sched_check(const hl_schedule *before, const hl_schedule *after, hl_error *error) {
    for (size_t i = after->order.count; i-- > 0;) {
        int index = after->order.items[i];
        const checker self = {after, before, index, &after->funcs.items[index],
                              (size_t)index < before->funcs.count ? &before->funcs.items[index] : NULL};
        hl_error cause;
        if (self.func->is_used && !check_func(&self, &cause))
            return hl_fail(error, "%s %s", self.func->name, cause.message);
    }
    return true;
}
