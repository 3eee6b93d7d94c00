#include "monitor/analysis/advice/loops/draft.h"

#include <math.h>
#include <stdlib.h>

static bool is_level(const hl_sched_level *level, const hl_fix_draft *draft, const char *var) {
    return level->kind == HL_LEVEL_AT && level->func == draft->func && level->stage == draft->stage &&
           !strcmp(level->var, var);
}

void hl_draft_begin(hl_fix_draft *draft, const hl_evidence *evidence, const hl_schedule *schedule, int func, int stage,
                    hl_fix *fix) {
    *draft = (hl_fix_draft){schedule, func, stage, fix, .moved = 0};
    const hl_sched_stage *of = &schedule->funcs.items[func].stages.items[stage];
    for (int i = 0; (size_t)i < of->loops.count; i++) {
        const hl_sched_loop *loop = &of->loops.items[i];
        bool was_seen = schedule == evidence->schedule && hl_evidence_stage(evidence, func, stage);
        hl_draft_loop copy = {hl_strdup(loop->var),
                              loop->origin,
                              loop->type,
                              hl_sched_is_race_free(of, i),
                              loop->kind == HL_VAR_PURE,
                              .trips = was_seen       ? hl_loop_trips(evidence, (hl_loop_ref){func, stage, i})
                                       : loop->factor ? (double)loop->factor
                                                      : (double)loop->extent};
        for (size_t f = 0; f < schedule->funcs.count; f++)
            copy.has_producers |= is_level(&schedule->funcs.items[f].compute, draft, loop->var) ||
                                  is_level(&schedule->funcs.items[f].store, draft, loop->var);
        HL_PUSH(draft->loops, copy);
    }
}

void hl_draft_begin_subject(hl_fix_draft *draft, const hl_loop_subject *subject, hl_fix *fix) {
    hl_draft_begin(draft, subject->evidence, subject->evidence->schedule, subject->host->func, subject->host->stage,
                   fix);
}

static const char *func_name(const hl_fix_draft *draft) {
    return draft->schedule->funcs.items[draft->func].name;
}

static void add_reorder(hl_fix_draft *draft) {
    hl_directive *reorder = draft->moved ? hl_fix_add(draft->fix, func_name(draft), draft->stage, "reorder()") : NULL;
    for (size_t i = draft->first_moved; i < draft->moved; i++)
        hl_directive_add_arg(reorder, draft->loops.items[i].var);
    draft->moved = 0;
}

void hl_draft_end(hl_fix_draft *draft) {
    add_reorder(draft);
    for (size_t i = 0; i < draft->loops.count; i++)
        free(draft->loops.items[i].var);
    free(draft->loops.items);
}

int hl_draft_find(const hl_fix_draft *draft, const char *origin, int from) {
    for (int i = from; (size_t)i < draft->loops.count; i++)
        if (!strcmp(draft->loops.items[i].origin, origin))
            return i;
    return -1;
}

int hl_draft_lanes(const hl_fix_draft *draft) {
    double lanes = 1;
    for (size_t i = 0; i < draft->loops.count; i++)
        lanes *= draft->loops.items[i].type == HL_FOR_VECTORIZED ? fmax(draft->loops.items[i].trips, 1) : 1;
    return (int)fmin(lanes, INT16_MAX);
}

/* A name that neither the schedule nor the draft has. */
static char *new_var(const hl_fix_draft *draft, const char *var) {
    char *name = hl_schedule_new_var(draft->schedule, draft->func, var, "i");
    for (size_t i = 0; i < draft->loops.count; i++) {
        if (!strcmp(draft->loops.items[i].var, name)) {
            char *longer = new_var(draft, name);
            free(name);
            return longer;
        }
    }
    return name;
}

void hl_draft_split(hl_fix_draft *draft, int loop, int factor) {
    hl_draft_loop inner = draft->loops.items[loop];
    const hl_sched_stage *stage = &draft->schedule->funcs.items[draft->func].stages.items[draft->stage];
    int original = hl_sched_find_loop(stage, inner.var);
    if (inner.trips > 0 && inner.trips <= factor && (original < 0 || stage->loops.items[original].constant_extent))
        return;
    const char *outer = inner.var;
    inner.var = new_var(draft, outer);
    inner.trips = factor;
    inner.has_producers = false;
    hl_fix_add(draft->fix, func_name(draft), draft->stage, "split(%s, %s, %s, %d)", outer, outer, inner.var, factor);
    draft->loops.items[loop].trips = ceil(draft->loops.items[loop].trips / factor);
    hl_draft_loop *loops = HL_RESERVE(draft->loops, draft->loops.count + 1);
    memmove(loops + loop + 1, loops + loop, (draft->loops.count++ - (size_t)loop) * sizeof *loops);
    loops[loop] = inner;
    draft->first_moved += draft->first_moved > (size_t)loop;
    draft->moved += draft->moved > (size_t)loop;
    if (inner.type == HL_FOR_PARALLEL)
        hl_draft_set_type(draft, loop, HL_FOR_SERIAL);
}

void hl_draft_move(hl_fix_draft *draft, int from, int to) {
    hl_draft_loop *loops = draft->loops.items, moving = loops[from];
    if (from == to)
        return;
    for (int i = from, way = to > from ? 1 : -1; i != to; i += way)
        loops[i] = loops[i + way];
    loops[to] = moving;
    draft->first_moved = HL_MIN(draft->moved ? draft->first_moved : SIZE_MAX, (size_t)HL_MIN(from, to));
    draft->moved = HL_MAX(draft->moved, (size_t)HL_MAX(from, to) + 1);
}

void hl_draft_set_type(hl_fix_draft *draft, int loop, hl_for_type type) {
    static const char *const methods[] = {"serial", "parallel", "vectorize", "unroll"};
    hl_draft_loop *of = &draft->loops.items[loop];
    if (of->type == type)
        return;
    if (type != HL_FOR_SERIAL)
        add_reorder(draft);
    hl_fix_add(draft->fix, func_name(draft), draft->stage, "%s(%s)", methods[type], of->var);
    of->type = type;
}

static void parallelize_outermost(hl_fix_draft *draft, int least) {
    for (int i = (int)draft->loops.count - 1; i >= least; i--)
        if (draft->loops.items[i].type == HL_FOR_PARALLEL)
            return;
    for (int i = (int)draft->loops.count - 1; i >= least; i--) {
        const hl_draft_loop *loop = &draft->loops.items[i];
        if (loop->is_race_free && loop->type == HL_FOR_SERIAL && (loop->trips == 0 || loop->trips >= 8)) {
            hl_draft_set_type(draft, i, HL_FOR_PARALLEL);
            return;
        }
    }
}

/* Whether a loop outside `inner`, and of another axis, could be parallel instead. */
static bool has_other_parallelism(const hl_fix_draft *draft, const char *origin) {
    for (size_t i = 0; i < draft->loops.count; i++) {
        const hl_draft_loop *loop = &draft->loops.items[i];
        if (strcmp(loop->origin, origin) != 0 && loop->is_race_free && loop->trips >= 8 &&
            !(loop->type == HL_FOR_VECTORIZED || loop->type == HL_FOR_UNROLLED))
            return true;
    }
    return false;
}

void hl_draft_move_inside(hl_fix_draft *draft, const char *origin, bool wholly) {
    int placed = 0;
    bool was_parallel = false, may_move = true;
    for (int i = 0; (size_t)i < draft->loops.count; i++)
        if (draft->loops.items[i].type == HL_FOR_VECTORIZED && strcmp(draft->loops.items[i].origin, origin) != 0)
            hl_draft_set_type(draft, i, HL_FOR_SERIAL);
    for (int i = 0; (size_t)i < draft->loops.count; i++) {
        const hl_draft_loop *loop = &draft->loops.items[i];
        bool is_parallel = loop->type == HL_FOR_PARALLEL;
        may_move &= !loop->has_producers && (wholly || !placed);
        if (strcmp(loop->origin, origin) != 0 || (placed && !may_move))
            continue;
        if (is_parallel && placed && !has_other_parallelism(draft, origin))
            break;
        if (is_parallel && i > placed)
            hl_draft_set_type(draft, i, HL_FOR_SERIAL);
        was_parallel |= is_parallel && i > placed;
        hl_draft_move(draft, i, placed++);
    }
    if (was_parallel)
        parallelize_outermost(draft, placed);
}

bool hl_draft_vectorize(hl_fix_draft *draft, int lanes) {
    int loop = 0, present = hl_draft_lanes(draft);
    while ((size_t)loop < draft->loops.count && draft->loops.items[loop].type == HL_FOR_VECTORIZED)
        loop++;
    if ((size_t)loop == draft->loops.count ||
        strcmp(draft->loops.items[loop].origin, draft->loops.items[0].origin) != 0)
        return false;
    hl_draft_loop *next = &draft->loops.items[loop];
    int factor = lanes / present;
    while (factor > 1 && next->trips > 0 && factor > next->trips)
        factor /= 2;
    if (factor < 2)
        return false;
    add_reorder(draft);
    /* Shifted inwards, vectors of vectors would be loaded piece by piece. */
    hl_fix_add(draft->fix, func_name(draft), draft->stage,
               present > 1 ? "vectorize(%s, %d, GuardWithIf)" : "vectorize(%s, %d)", next->var, factor);
    next->trips = ceil(next->trips / factor);
    return true;
}

static int natural_lanes(const hl_evidence *evidence, const hl_schedule *schedule, int func) {
    return hl_evidence_lanes(evidence, schedule->funcs.items[func].bytes ? schedule->funcs.items[func].bytes : 4);
}

/* With no statement to go by, it takes the first dimension in storage that is long enough. */
static const char *storage_axis(const hl_sched_func *func, const hl_sched_stage *stage) {
    for (size_t s = 0; s < func->storage.count; s++) {
        int dim = func->storage.items[s];
        int64_t extent = func->dims.items[dim].extent;
        for (int i = 0; (!extent || extent > 4) && (size_t)i < stage->loops.count; i++)
            if (stage->loops.items[i].dim == dim && hl_sched_is_race_free(stage, i))
                return stage->loops.items[i].origin;
    }
    return NULL;
}

bool hl_fix_vectorize(const hl_evidence *evidence, const hl_schedule *schedule, int func, int stage, hl_fix *fix) {
    const hl_sched_func *of = &schedule->funcs.items[func];
    const hl_sched_stage *definition = &of->stages.items[stage];
    const char *axis = storage_axis(of, definition);
    for (size_t i = 0; i < definition->loops.count; i++)
        if (definition->loops.items[i].type == HL_FOR_VECTORIZED || definition->loops.items[i].type == HL_FOR_GPU)
            return false;
    if (!axis || of->is_extern || definition->is_specialized || definition->is_computed_with)
        return false;
    hl_fix own = {0};
    hl_fix_draft draft;
    hl_draft_begin(&draft, evidence, schedule, func, stage, &own);
    hl_draft_move_inside(&draft, axis, false);
    bool done = hl_draft_vectorize(&draft, natural_lanes(evidence, schedule, func));
    hl_draft_end(&draft);
    if (done)
        hl_fix_append(fix, &own);
    hl_fix_fini(&own);
    return done;
}

/* Adds what vectorizes the Funcs that are computed just outside a stage's vectors, once `fix` has made those. */
static void vectorize_producers(const hl_evidence *evidence, int func, hl_fix *fix) {
    hl_schedule *after = hl_schedule_apply(evidence->schedule, fix, &(hl_error){0});
    for (int f = 0; after && (size_t)f < evidence->schedule->funcs.count; f++) {
        const hl_sched_func *producer = &evidence->schedule->funcs.items[f];
        const hl_sched_level *level = &producer->compute;
        if (level->kind != HL_LEVEL_AT || level->func != func ||
            hl_sched_find_loop(&evidence->schedule->funcs.items[func].stages.items[level->stage], level->var) != 0)
            continue;
        for (int stage = 0; (size_t)stage < producer->stages.count; stage++)
            hl_fix_vectorize(evidence, after, f, stage, fix);
    }
    if (after)
        hl_schedule_free(after);
}

void hl_offer_vectors(hl_advice_finding *finding, const hl_loop_subject *subject, const hl_loop_axis *axis, int lanes,
                      bool wholly) {
    hl_fix fix = {0};
    hl_fix_draft draft;
    hl_draft_begin_subject(&draft, subject, &fix);
    hl_draft_move_inside(&draft, axis->name, wholly);
    bool done = hl_draft_vectorize(&draft, lanes);
    hl_draft_end(&draft);
    if (done) {
        vectorize_producers(subject->evidence, subject->host->func, &fix);
        hl_finding_offer(finding, subject->evidence, &fix);
    }
    hl_fix_fini(&fix);
}
