/* A small bounds inference. For the root, and for each loop at which something is computed or stored, it carries what
 * one trip covers from consumers to producers, through their footprints. Each range says how far it can be trusted,
 * since that decides whether a loop can be vectorized and whether a split needs a guard. */
#include "monitor/pipeline/schedule/internal.h"
#include "proto/base/map.h"

#include <math.h>
#include <stdlib.h>

typedef struct func_region {
    bool is_needed;
    hl_sched_range needed[HL_SCHED_MAX_DIMS]; /* Before the Func's bounds. */
    hl_sched_range dims[HL_SCHED_MAX_DIMS];
} func_region;

/* The regions of all Funcs in one trip of a loop; at the root, `loop.func` is -1. */
typedef struct site_regions {
    hl_loop_ref loop;
    func_region *funcs;
} site_regions;

typedef struct inference {
    hl_schedule *schedule;
    HL_ARRAY(site_regions) sites;
} inference;

static const hl_loop_ref ROOT = {-1, -1, -1};

static bool same_loop(hl_loop_ref a, hl_loop_ref b) {
    return a.func == b.func && a.stage == b.stage && a.loop == b.loop;
}

static hl_loop_ref innermost(const hl_loop_refs *nest) {
    return nest->count ? nest->items[nest->count - 1] : ROOT;
}

static void doubt(hl_sched_range *range, enum hl_certainty most) {
    range->certainty = HL_MIN(range->certainty, most);
}

static int64_t to_coordinate(double number) {
    return (int64_t)fmax(fmin(number, INT32_MAX), INT32_MIN);
}

/* The offsets of an index, with its RVars' share cut down to what they cover. */
static hl_sched_range offsets_of(const hl_sched_stage *stage, const hl_sched_index *index,
                                 const hl_sched_spans *spans) {
    hl_sched_range range = {index->min, index->max - index->min + 1, 0, HL_EXTENT_CONSTANT};
    double share = 1;
    bool is_point = true;
    for (size_t r = 0; r < stage->rvars.count; r++) {
        const hl_sched_range *span = &spans->rvars[r], *whole = &stage->rvars.items[r].range;
        if (!(index->rvars >> r & 1))
            continue;
        share *= whole->extent > 1 ? (double)HL_MAX(span->extent - 1, 0) / (double)(whole->extent - 1) : 1;
        is_point &= span->extent == 1;
        range.base = span->base ? hl_mix(range.base + span->base) : range.base;
        doubt(&range, span->certainty);
        if (span->base && __builtin_popcount(index->rvars) == 1 && index->rvar_span + 1 == whole->extent)
            is_point = true; /* The share is exact. */
        if (!whole->extent)
            range.extent += HL_MAX(span->extent - 1, 0);
    }
    range.extent -= to_coordinate((double)index->rvar_span * (1 - fmin(share, 1)) + 0.5);
    if (index->is_open || (range.base && !is_point))
        doubt(&range, HL_EXTENT_ABOUT);
    if (index->has_parameter)
        doubt(&range, HL_EXTENT_EXACT);
    return range;
}

static hl_sched_range affine_footprint(const hl_sched_index *index, hl_sched_range range, const hl_sched_range *span) {
    if (!span->extent)
        return (hl_sched_range){0};
    double first = index->scale * (double)span->min, last = index->scale * (double)(span->min + span->extent - 1);
    range.min = to_coordinate((double)range.min + floor(fmin(first, last)));
    range.extent = to_coordinate((double)range.extent + floor(fabs(last - first)));
    if (span->base)
        range.base = hl_mix(range.base + span->base + hl_hash(&index->scale, sizeof index->scale));
    doubt(&range, span->certainty);
    if (index->scale != floor(index->scale))
        doubt(&range, HL_EXTENT_FIRST);
    return range;
}

/* For want of a formula, it is taken to be as wide as its Vars' spans together. */
static hl_sched_range rough_footprint(const hl_sched_index *index, const hl_sched_spans *spans) {
    hl_sched_range range = {.extent = index->vars ? 1 : 0, .base = 1};
    for (int d = 0; d < HL_SCHED_MAX_DIMS && range.extent; d++)
        if (index->vars >> d & 1)
            range.extent = spans->dims[d].extent ? HL_MIN(range.extent + spans->dims[d].extent - 1, INT32_MAX) : 0;
    return range;
}

static hl_sched_range within_limits(hl_sched_range range, const hl_sched_index *index) {
    int64_t end = HL_MIN(range.min + range.extent, index->low + index->range), min = HL_MAX(range.min, index->low);
    if (index->range && (!range.extent || index->kind == HL_INDEX_DATA || (range.base && range.extent >= index->range)))
        return (hl_sched_range){index->low, index->range, 0, HL_EXTENT_ABOUT};
    if (!index->is_clamped)
        return range;
    if (!index->range || range.base || end <= min)
        doubt(&range, HL_EXTENT_ABOUT);
    else
        range = (hl_sched_range){min, end - min, 0, HL_MIN(range.certainty, HL_EXTENT_EXACT)};
    return range;
}

static hl_sched_range footprint(const hl_sched_stage *stage, const hl_sched_index *index, const hl_sched_spans *spans) {
    hl_sched_range range = offsets_of(stage, index, spans);
    if (index->kind == HL_INDEX_AFFINE)
        range = affine_footprint(index, range, &spans->dims[index->dim]);
    else if (index->kind != HL_INDEX_CONSTANT)
        range = index->kind == HL_INDEX_OTHER ? rough_footprint(index, spans) : (hl_sched_range){0};
    else if (index->is_open && index->rvars && range.extent == 1 && !range.base)
        range = (hl_sched_range){0};
    return within_limits(range, index);
}

static void unite(hl_sched_range *range, hl_sched_range other) {
    if (range->extent && other.extent && range->base == other.base) {
        int64_t end = HL_MAX(range->min + range->extent, other.min + other.extent);
        range->min = HL_MIN(range->min, other.min);
        range->extent = HL_MIN(end - range->min, INT32_MAX);
        doubt(range, other.certainty);
        return;
    }
    *range = other.extent > range->extent ? other : *range;
    doubt(range, HL_EXTENT_FIRST);
}

static void add_loads(const inference *self, const hl_sched_stage *stage, const hl_sched_calls *calls,
                      const hl_sched_spans *spans, func_region *regions) {
    HL_SCHED_EACH (call, *calls) {
        func_region *region = &regions[call->func];
        for (size_t d = 0; d < self->schedule->funcs.items[call->func].dims.count; d++) {
            hl_sched_range range =
                (int)d < call->dim_count ? footprint(stage, &call->index[d], spans) : (hl_sched_range){0};
            if (region->is_needed)
                unite(&region->needed[d], range);
            else
                region->needed[d] = range;
        }
        region->is_needed = true;
    }
}

static void add_stage(const inference *self, const hl_sched_stage *stage, const hl_sched_spans *spans,
                      func_region *regions) {
    add_loads(self, stage, &stage->loads, spans, regions);
    add_loads(self, stage, &stage->inlined, spans, regions);
}

static void apply_bounds(const hl_schedule *schedule, const hl_sched_dim *dim, hl_sched_range *range) {
    int64_t min, extent;
    enum hl_certainty certainty = hl_sched_evaluate(schedule, dim->bound_extent_expr, &extent);
    if (dim->bound_min_expr) {
        range->base = hl_sched_evaluate(schedule, dim->bound_min_expr, &min) == HL_EXTENT_ABOUT;
        range->min = min;
    }
    if (dim->bound_extent_expr) {
        range->extent = extent > 0 ? extent : range->extent;
        range->certainty = extent > 0 ? certainty : HL_EXTENT_ABOUT;
    }
    if (dim->modulus > 1 && (range->base || range->min % dim->modulus || range->extent % dim->modulus)) {
        range->extent = HL_MIN((range->extent + dim->modulus - 1) / dim->modulus * dim->modulus, INT32_MAX);
        doubt(range, HL_EXTENT_FIRST);
    }
}

static void whole_spans(const hl_sched_stage *stage, const func_region *region, hl_sched_spans *spans) {
    memcpy(spans->dims, region->dims, sizeof spans->dims);
    for (size_t r = 0; r < stage->rvars.count; r++)
        spans->rvars[r] = stage->rvars.items[r].range;
}

/* An update that is not pure in a dimension needs the stages before it wherever it stores or loads. */
static void add_own_accesses(const hl_sched_func *func, func_region *region) {
    hl_sched_spans spans;
    memcpy(region->dims, region->needed, sizeof region->dims);
    for (size_t s = 1; s < func->stages.count && !func->is_output; s++) {
        const hl_sched_stage *stage = &func->stages.items[s];
        whole_spans(stage, region, &spans);
        for (int d = 0; d < stage->own.dim_count; d++)
            if (!hl_sched_is_var(stage->arg_exprs.items[d], func->dims.items[d].var))
                unite(&region->needed[d], footprint(stage, &stage->own.index[d], &spans));
    }
}

static bool may_slide(const hl_sched_func *func) {
    return func->stored_around.count < func->around.count;
}

static bool slides_over(const hl_sched_func *func, hl_loop_ref loop) {
    for (size_t i = func->stored_around.count; i < func->around.count; i++)
        if (same_loop(func->around.items[i], loop))
            return true;
    return false;
}

static const func_region *regions_at(inference *self, hl_loop_ref loop);

static void settle_region(inference *self, int index, hl_loop_ref loop, func_region *region) {
    const hl_sched_func *func = &self->schedule->funcs.items[index];
    add_own_accesses(func, region);
    for (size_t d = 0; d < func->dims.count; d++) {
        const hl_sched_dim *dim = &func->dims.items[d];
        if (loop.func < 0 && dim->given_extent)
            region->needed[d] = (hl_sched_range){0, dim->given_extent, 0, HL_EXTENT_EXACT};
        else if (loop.func < 0 && func->is_output)
            region->needed[d] = (hl_sched_range){0};
        if (self->schedule->is_partial)
            doubt(&region->needed[d], HL_EXTENT_ABOUT);
        region->dims[d] = region->needed[d];
        if (!func->is_inlined)
            apply_bounds(self->schedule, dim, &region->dims[d]);
    }
    if (!slides_over(func, loop))
        return;
    /* After its first trip, a sliding window computes only what is new. */
    const func_region *stored = &regions_at(self, innermost(&func->stored_around))[index];
    for (size_t d = 0; d < func->dims.count; d++)
        if (region->dims[d].base != stored->dims[d].base || region->dims[d].extent != stored->dims[d].extent)
            doubt(&region->dims[d], HL_EXTENT_ABOUT);
}

static const func_region *regions_at(inference *self, hl_loop_ref loop) {
    hl_schedule *schedule = self->schedule;
    HL_SCHED_EACH (site, self->sites)
        if (same_loop(site->loop, loop))
            return site->funcs;
    func_region *regions = hl_alloc(schedule->funcs.count, sizeof *regions);
    HL_PUSH(self->sites, (site_regions){loop, regions});
    hl_sched_spans spans = {0};
    if (loop.func >= 0) {
        hl_sched_spans_inside(schedule, loop, &spans);
        add_stage(self, hl_sched_stage_at(schedule, loop), &spans, regions);
    }
    for (size_t i = schedule->order.count; i-- > 0;) {
        int index = schedule->order.items[i];
        const hl_sched_func *func = &schedule->funcs.items[index];
        if (!regions[index].is_needed && !(loop.func < 0 && func->is_output))
            continue;
        settle_region(self, index, loop, &regions[index]);
        for (size_t s = 0; s < func->stages.count && !func->is_inlined; s++) {
            whole_spans(&func->stages.items[s], &regions[index], &spans);
            add_stage(self, &func->stages.items[s], &spans, regions);
        }
    }
    return regions;
}

static double volume(const hl_sched_func *func, const func_region *region) {
    double count = 1;
    for (size_t d = 0; d < func->dims.count; d++)
        count *= (double)region->dims[d].extent;
    return count;
}

/* Of the loop's body, or of the stage's for 0. */
static double trips_inside(const hl_sched_stage *stage, int loop) {
    double trips = stage->iterations;
    for (int i = 0; i < loop && trips > 0; i++)
        trips /= (double)HL_MAX(stage->loops.items[i].extent, 1);
    return trips;
}

static double evaluations_inside_users(const hl_schedule *schedule, int index) {
    double count = 0;
    HL_SCHED_EACH (consumer, schedule->funcs.items[index].consumers) {
        HL_SCHED_EACH (stage, schedule->funcs.items[*consumer].stages) {
            const hl_sched_call *inlined = hl_sched_find_call(&stage->inlined, index);
            count += stage->iterations * (inlined ? inlined->count : hl_sched_find_call(&stage->loads, index) ? 1 : 0);
        }
    }
    return count;
}

static double trips_at(const hl_schedule *schedule, hl_loop_ref loop) {
    return loop.func < 0 ? 1 : trips_inside(hl_sched_stage_at(schedule, loop), loop.loop);
}

static bool is_in_nest(const hl_loop_refs *nest, int func, int stage) {
    HL_SCHED_EACH (loop, *nest)
        if (loop->func == func && loop->stage == stage)
            return true;
    return false;
}

/* Whether it is produced in more places than the one whose region is worked out. */
static bool has_several_places(const hl_schedule *schedule, int index) {
    const hl_sched_func *func = &schedule->funcs.items[index];
    hl_loop_ref place = innermost(&func->around);
    int users = 0, hosts = 0;
    HL_SCHED_EACH (consumer, func->consumers) {
        const hl_sched_func *user = &schedule->funcs.items[*consumer];
        for (int s = 0; s < (int)user->stages.count; s++) {
            if (!hl_sched_find_call(&user->stages.items[s].loads, index))
                continue;
            users++;
            hosts += *consumer == place.func ? s != place.stage : !is_in_nest(&user->around, place.func, place.stage);
        }
    }
    return func->compute.kind == HL_LEVEL_INLINE ? users > 1 : place.func >= 0 && hosts;
}

/* An inline reduction is produced inside the innermost loop of each use. */
static hl_loop_ref place_of_func(const hl_schedule *schedule, int index) {
    const hl_sched_func *func = &schedule->funcs.items[index];
    for (size_t c = 0; func->compute.kind == HL_LEVEL_INLINE && c < func->consumers.count; c++) {
        const hl_sched_func *user = &schedule->funcs.items[func->consumers.items[c]];
        for (int s = 0; s < (int)user->stages.count; s++)
            if (hl_sched_find_call(&user->stages.items[s].loads, index))
                return (hl_loop_ref){func->consumers.items[c], s, 0};
    }
    return func->is_inlined ? ROOT : innermost(&func->around);
}

static void size_dims(inference *self, int index, const func_region *region) {
    hl_sched_func *func = &self->schedule->funcs.items[index];
    bool is_doubtful = func->is_inlined || has_several_places(self->schedule, index);
    for (size_t d = 0; d < func->dims.count; d++) {
        hl_sched_dim *dim = &func->dims.items[d];
        dim->needed = region->needed[d];
        dim->computed = region->dims[d];
        dim->total = regions_at(self, ROOT)[index].needed[d];
        if (is_doubtful || !region->is_needed) {
            doubt(&dim->needed, func->is_output ? HL_EXTENT_EXACT : HL_EXTENT_ABOUT);
            dim->computed = dim->needed;
            apply_bounds(self->schedule, dim, &dim->computed);
        }
        dim->stored =
            may_slide(func) ? regions_at(self, innermost(&func->stored_around))[index].dims[d] : dim->computed;
        dim->is_bounded = dim->bound_extent_expr;
        if (hl_sched_evaluate(self->schedule, dim->bound_extent_expr, &dim->bound_extent) != HL_EXTENT_CONSTANT)
            dim->bound_extent = 0;
        dim->extent = func->is_inlined ? 1 : dim->computed.extent;
        dim->constant_extent = dim->computed.certainty == HL_EXTENT_CONSTANT ? dim->extent : 0;
        dim->total_extent = regions_at(self, ROOT)[index].dims[d].extent;
    }
}

static void size_func(inference *self, int index) {
    hl_schedule *schedule = self->schedule;
    hl_sched_func *func = &schedule->funcs.items[index];
    hl_loop_ref place = place_of_func(schedule, index), store = innermost(&func->stored_around);
    const func_region *region = &regions_at(self, place)[index];
    size_dims(self, index, region);
    double productions =
        func->compute.kind == HL_LEVEL_INLINE ? evaluations_inside_users(schedule, index) : trips_at(schedule, place);
    if (may_slide(func) && volume(func, region) > 0)
        productions = fmin(productions, trips_at(schedule, store) * volume(func, &regions_at(self, store)[index]) /
                                            volume(func, region));
    for (int s = 0; s < (int)func->stages.count; s++) {
        hl_sched_stage *stage = &func->stages.items[s];
        hl_sched_size_loops(schedule, index, s);
        stage->iterations = func->is_used ? productions : 0;
        HL_SCHED_EACH (loop, stage->loops)
            stage->iterations *= func->is_inlined ? 1 : (double)loop->extent;
    }
    func->evaluations = func->stages.count ? func->stages.items[0].iterations : 0;
    if (func->is_extern && !func->stages.items[0].loops.count)
        func->evaluations *= volume(func, region);
}

void hl_sched_infer_regions(hl_schedule *schedule) {
    inference self = {schedule, {0}};
    for (size_t i = schedule->order.count; i-- > 0;)
        size_func(&self, schedule->order.items[i]);
    HL_SCHED_EACH (site, self.sites)
        free(site->funcs);
    free(self.sites.items);
}
