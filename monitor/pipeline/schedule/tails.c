/* ShiftInwards and RoundUp compute beyond a region that is too small or does not divide. That is harmless in a Func's
 * own storage, which Halide enlarges. It fails the run where it leaves an output, an input or an explicit bound. */
#include "monitor/pipeline/schedule/step.h"

#include <stdlib.h>

typedef struct overrun_search {
    const hl_schedule *schedule;
    int host;       /* Only producers that are computed inside this Func grow with it; or -1 if all do. */
    uint32_t *seen; /* For each Func, the dimensions that have been followed. */
} overrun_search;

static bool has_hard_limit(const hl_sched_func *func, uint32_t dims) {
    bool is_limited = func->is_output || func->origin == HL_MADE_INPUT;
    for (size_t d = 0; d < func->dims.count; d++)
        is_limited |= (dims >> d & 1) && (func->dims.items[d].bound_extent_expr || func->dims.items[d].fold);
    return is_limited;
}

static bool is_inside(const hl_sched_func *func, int host) {
    HL_SCHED_EACH (loop, func->around)
        if (loop->func == host)
            return true;
    return host < 0 || func->compute.kind == HL_LEVEL_INLINE;
}

/* Beyond what a producer has computed lies junk, which Halide trusts to be within the bounds of its values. */
static bool may_index_by_junk(const hl_sched_call *call, uint32_t dims) {
    for (int d = 0; d < call->dim_count; d++)
        if (call->index[d].kind == HL_INDEX_DATA && (call->index[d].vars & dims))
            return true;
    return false;
}

static bool loads_overrun(overrun_search *self, const hl_sched_stage *stage, uint32_t dims) {
    if (may_index_by_junk(&stage->own, dims))
        return true;
    HL_SCHED_EACH (load, stage->loads) {
        const hl_sched_func *producer = &self->schedule->funcs.items[load->func];
        if (may_index_by_junk(load, dims))
            return true;
        uint32_t grown = 0;
        for (int d = 0; d < load->dim_count; d++)
            grown |= (uint32_t)((load->index[d].vars & dims) && !load->index[d].is_bounded) << d;
        if (!(grown &= ~self->seen[load->func]))
            continue;
        self->seen[load->func] |= grown;
        if (has_hard_limit(producer, grown) || (producer->is_extern && is_inside(producer, self->host)))
            return true;
        for (size_t s = 0; s < producer->stages.count && is_inside(producer, self->host); s++)
            if (loads_overrun(self, &producer->stages.items[s], grown))
                return true;
    }
    return false;
}

/* Of one stage and what is computed inside it; or, for a stage of -1, of the Func and all that it needs. */
static bool can_overrun(const hl_schedule *schedule, int index, int stage, int dim) {
    const hl_sched_func *func = &schedule->funcs.items[index];
    uint32_t dims = dim < 0 ? UINT32_MAX : 1U << dim;
    if (schedule->is_partial || func->is_output || func->is_extern || (stage >= 0 && has_hard_limit(func, dims)))
        return true;
    /* A window that slides keeps its results, which a tail would overwrite from producers that are gone. */
    if (stage >= 0 && func->stored_around.count < func->around.count)
        return true;
    overrun_search search = {schedule, stage < 0 ? -1 : index, hl_alloc(schedule->funcs.count, sizeof(uint32_t))};
    bool overruns = false;
    for (int s = 0; s < (int)func->stages.count; s++)
        overruns |= (stage < 0 || s == stage) && loads_overrun(&search, &func->stages.items[s], dims);
    free(search.seen);
    return overruns;
}

bool hl_sched_cannot_grow(const hl_schedule *schedule, int func, int dim) {
    return can_overrun(schedule, func, -1, dim);
}

/* By default Halide rounds up a loop that lies outside a shift, and counts on that shift. But a bound that the shift's
 * factor divides does away with it. */
static bool rounds_up(const hl_sched_func *func, const hl_sched_split *split) {
    return split->is_default_tail && split->is_outside_shift && split->dim >= 0 &&
           (func->dims.items[split->dim].bound_extent_expr || func->dims.items[split->dim].modulus);
}

hl_sched_fit hl_sched_fit_of(const hl_schedule *schedule, int func, int stage, const hl_sched_split *split) {
    /* Halide bounds the parts of a fused loop only loosely, where their extents vary with the loops around them. */
    if (split->kind == HL_SPLIT_FUSE && schedule->funcs.items[func].around.count &&
        split->whole.certainty != HL_EXTENT_CONSTANT)
        return can_overrun(schedule, func, stage, -1) ? HL_SPLIT_OVERRUNS : HL_SPLIT_FITS;
    if (split->kind != HL_SPLIT || split->tail == HL_TAIL_GUARD || split->factor == 1)
        return HL_SPLIT_FITS;
    bool is_shift = split->tail == HL_TAIL_SHIFT && !rounds_up(&schedule->funcs.items[func], split),
         is_known = split->whole.extent && split->factor;
    bool seems_to_fit =
        is_known && (is_shift ? split->whole.extent >= split->factor : split->whole.extent % split->factor == 0);
    if ((seems_to_fit && split->whole.certainty >= (is_shift ? HL_EXTENT_FIRST : HL_EXTENT_EXACT)) ||
        !can_overrun(schedule, func, stage, split->dim))
        return HL_SPLIT_FITS;
    return seems_to_fit || !is_known ? HL_SPLIT_MAY_FIT : HL_SPLIT_OVERRUNS;
}
