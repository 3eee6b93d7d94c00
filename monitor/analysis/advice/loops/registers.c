/* `register_reuse`: a reduction that is bound by its accumulators. They go through memory at each step; or are so few
 * that each step waits for the one before; or are so many that they spill. */
#include "monitor/analysis/advice/loops/draft.h"
#include "monitor/text/text.h"

#include <math.h>
#include <stdlib.h>

/* A multiply-add takes four cycles, and two can start in each. */
enum { CHAINS_TO_FILL = 8, FEWEST_STEPS = 24, TILE_ROWS = 4 };

typedef struct reduction_shape {
    const hl_work_access *total; /* The load of an accumulator that runs the most. */
    double accumulators;         /* The registers that all those of its innermost loop take. */
    double live;                 /* Likewise, for all that are in use from one step to the next. */
    double steps;                /* For which each stays at one place. */
    double work;                 /* Instructions for each register and step. */
    bool shares_operands;        /* Some vector that it loads would serve several accumulators. */
} reduction_shape;

static double registers_of(const hl_evidence *evidence, const hl_work_access *access) {
    return ceil((double)access->lanes * hl_buffer_of(evidence, access)->element_bytes /
                evidence->workload->vector_bytes);
}

static reduction_shape find_reduction(const hl_loop_subject *subject) {
    const hl_evidence *evidence = subject->evidence;
    const hl_stage_evidence *stage = subject->hottest;
    reduction_shape shape = {.steps = 1};
    for (size_t i = 0; i < stage->accesses.count; i++) {
        const hl_work_access *access = stage->accesses.items[i];
        if (access->reads_own_store && access->loops[0] >= 0 &&
            (!shape.total || access->executions > shape.total->executions))
            shape.total = access;
    }
    double updates = 0, loaded = 0, distinct = 0;
    for (size_t i = 0; shape.total && i < stage->accesses.count; i++) {
        const hl_work_access *access = stage->accesses.items[i];
        const hl_work_buffer *buffer = hl_buffer_of(evidence, access);
        if (access->reads_own_store) {
            shape.accumulators += access->loops[0] == shape.total->loops[0] ? registers_of(evidence, access) : 0;
            updates += access->executions * registers_of(evidence, access);
        } else if (!access->is_store && access->lanes > 1) {
            loaded += access->executions * access->lanes * buffer->element_bytes;
            distinct = fmax(distinct, buffer->bytes * buffer->allocations);
        }
    }
    shape.live = shape.accumulators;
    for (int i = 0; shape.total && i < HL_WORK_DEPTH && shape.total->loops[i] >= 0; i++) {
        int line = shape.total->loops[i];
        bool stays = shape.total->steps[i].movement == HL_MOVES_NOT;
        if (evidence->line_stages[line] != evidence->line_stages[shape.total->line] || (!stays && shape.steps > 1))
            break;
        *(stays ? &shape.steps : &shape.live) *= hl_mean_trips(evidence, line);
    }
    shape.work = updates > 0 ? stage->ops.instructions / updates : 0;
    shape.shares_operands = loaded > 8 * distinct;
    return shape;
}

/* Makes the innermost loops a tile of `lanes` by `rows`, all vectorized or unrolled. Returns how many loops that is. */
static int draft_tile(hl_fix_draft *draft, const char *along, const char *across, int lanes, int vector, int rows) {
    hl_draft_move_inside(draft, along, false);
    if (hl_draft_lanes(draft) == 1)
        hl_draft_split(draft, 0, vector);
    int count = 1, present = (int)fmax(draft->loops.items[0].trips, 1), next = hl_draft_find(draft, along, 1);
    if (next >= 0 && lanes >= 2 * present) {
        hl_draft_split(draft, next, lanes / present);
        hl_draft_move(draft, next, count++);
    }
    next = across && rows > 1 ? hl_draft_find(draft, across, 0) : -1;
    if (next >= 0) {
        hl_draft_split(draft, next, rows);
        hl_draft_move(draft, next, count++);
    }
    for (int i = 0; i < count; i++)
        hl_draft_set_type(draft, i, i ? HL_FOR_UNROLLED : HL_FOR_VECTORIZED);
    return count;
}

/* The Func is now computed for one tile at a time, so all its pure loops are short. They go inside the reduction's. */
static void unroll_within_tile(const hl_evidence *evidence, const hl_schedule *after, int func, int stage,
                               const char *along, int vector, hl_fix *fix) {
    hl_fix_draft draft;
    hl_draft_begin(&draft, evidence, after, func, stage, fix);
    hl_draft_move_inside(&draft, along, true);
    if (hl_draft_find(&draft, along, 0) == 0 && (hl_draft_lanes(&draft) == 1 || draft.loops.items[0].trips > vector))
        hl_draft_split(&draft, 0, vector);
    int placed = 0;
    for (int i = 0; (size_t)i < draft.loops.count; i++)
        if (draft.loops.items[i].is_pure && draft.loops.items[i].trips != 1)
            hl_draft_move(&draft, i, placed++);
    for (int i = 0; (size_t)i < draft.loops.count; i++)
        if (i < placed || draft.loops.items[i].type == HL_FOR_PARALLEL)
            hl_draft_set_type(&draft, i, i >= placed ? HL_FOR_SERIAL : i ? HL_FOR_UNROLLED : HL_FOR_VECTORIZED);
    hl_draft_end(&draft);
}

/* The consumer's Var with which it indexes a dimension of the Func, point for point; or NULL. */
static const char *consumer_var(const hl_sched_func *consumer, const hl_sched_call *call, int dim) {
    const hl_sched_index *index = dim < 0 || dim >= call->dim_count ? NULL : &call->index[dim];
    bool is_plain = index && index->kind == HL_INDEX_AFFINE && index->scale == 1 && index->min == index->max;
    return is_plain ? consumer->dims.items[index->dim].var : NULL;
}

/* The dimension of the host on which the fewest of its operands' vectors depend, going by the definition. */
static int sharing_dim(const hl_loop_subject *subject, int along) {
    const hl_sched_calls *loads = &subject->stage->loads;
    for (int dim = 0; (size_t)dim < subject->func->dims.count; dim++) {
        for (size_t i = 0; dim != along && i < loads->count; i++) {
            bool uses[2] = {0};
            for (int d = 0; d < loads->items[i].dim_count; d++) {
                uses[0] |= loads->items[i].index[d].dim == along;
                uses[1] |= loads->items[i].index[d].dim == dim;
            }
            if (uses[0] && !uses[1])
                return dim;
        }
    }
    return -1;
}

static bool has_vectors(const hl_sched_stage *stage) {
    return stage->loops.count && stage->loops.items[0].type == HL_FOR_VECTORIZED;
}

/* Computed for each tile of its consumer, a Func has a buffer of its own, of constant size, which becomes registers. */
static void offer_consumer_tile(hl_advice_finding *finding, const hl_loop_subject *subject, int vectors, int rows) {
    const hl_evidence *evidence = subject->evidence;
    const hl_schedule *schedule = evidence->schedule;
    const hl_loop_axis *axis = hl_axis_of_loop(subject, -1);
    int func = subject->host->func, vector = hl_evidence_lanes(evidence, subject->element_bytes);
    if (!axis || subject->func->is_output || subject->func->consumers.count != 1)
        return;
    const hl_sched_func *consumer = &schedule->funcs.items[subject->func->consumers.items[0]];
    const hl_sched_call *call =
        consumer->stages.count == 1 ? hl_sched_find_call(&consumer->stages.items[0].loads, func) : NULL;
    const char *along = call ? consumer_var(consumer, call, axis->dim) : NULL;
    /* Split a second time, the consumer's loop has tiles of a width that the compiler does not know. */
    bool is_split = along && has_vectors(&consumer->stages.items[0]);
    int64_t width = along ? subject->func->dims.items[axis->dim].total_extent : 0;
    while (is_split && vectors > 1 && (!width || width % (vectors * vector)))
        vectors--;
    if (!along || (is_split && (!width || width % vector)))
        return;
    hl_fix fix = {0};
    hl_fix_draft draft;
    hl_draft_begin(&draft, evidence, schedule, subject->func->consumers.items[0], 0, &fix);
    const char *across = consumer_var(consumer, call, sharing_dim(subject, axis->dim));
    size_t count = (size_t)draft_tile(&draft, along, across, vectors * vector, vector, rows);
    if (count < draft.loops.count) {
        hl_fix_add(&fix, subject->func->name, 0, "compute_at(%s, %s)", consumer->name, draft.loops.items[count].var);
        if (subject->func->store.kind == HL_LEVEL_AT && subject->func->compute.kind == HL_LEVEL_AT &&
            strcmp(subject->func->store.var, subject->func->compute.var) != 0)
            hl_fix_add(&fix, subject->func->name, 0, "store_at(%s, %s)", consumer->name, draft.loops.items[count].var);
    }
    hl_draft_end(&draft);
    if (is_split)
        hl_fix_add(&fix, subject->func->name, 0, "bound_extent(%s, %d)", subject->func->dims.items[axis->dim].var,
                   vectors * vector);
    hl_schedule *after = hl_schedule_apply(schedule, &fix, &(hl_error){0});
    for (int stage = 0; after && (size_t)stage < subject->func->stages.count; stage++)
        unroll_within_tile(evidence, after, func, stage, axis->name, vector, &fix);
    if (after) {
        hl_finding_offer(finding, evidence, &fix);
        hl_schedule_free(after);
    }
    hl_fix_fini(&fix);
}

/* Within the stage's own loops. The compiler can tell that accumulators in one row do not overlap, but not so of rows.
 */
static void offer_own_tile(hl_advice_finding *finding, const hl_loop_subject *subject, int vectors) {
    const hl_evidence *evidence = subject->evidence;
    const hl_loop_axis *axis = hl_axis_of_loop(subject, -1);
    int vector = hl_evidence_lanes(evidence, subject->element_bytes);
    if (!axis || !axis->is_race_free || axis->extent < vectors * vector)
        return;
    hl_fix fix = {0};
    hl_fix_draft draft;
    hl_draft_begin_subject(&draft, subject, &fix);
    if (subject->hottest != subject->host) {
        /* An inline reduction follows its host's vectors, but not its unrolled loops. */
        hl_draft_move_inside(&draft, axis->name, true);
        hl_draft_vectorize(&draft, vectors * vector);
    } else {
        int placed = draft_tile(&draft, axis->name, NULL, vectors * vector, vector, 1);
        for (int i = placed; (size_t)i < draft.loops.count; i++)
            if (!draft.loops.items[i].is_pure)
                hl_draft_move(&draft, i, placed++);
    }
    hl_draft_end(&draft);
    hl_finding_offer(finding, evidence, &fix);
}

static void offer_tiles(hl_advice_finding *finding, const hl_loop_subject *subject) {
    int vectors = subject->evidence->workload->vector_registers / 8;
    if (!subject->stage)
        return;
    if (subject->hottest == subject->host) {
        offer_consumer_tile(finding, subject, vectors, TILE_ROWS);
        offer_consumer_tile(finding, subject, 2, vectors > 2 ? 8 : 6);
    }
    offer_own_tile(finding, subject, CHAINS_TO_FILL);
    offer_own_tile(finding, subject, CHAINS_TO_FILL / 2);
}

/* Makes a loop again of the outermost that is unrolled, outside the reduction's. */
static void offer_smaller_tile(hl_advice_finding *finding, const hl_loop_subject *subject, double excess) {
    hl_fix fix = {0};
    hl_fix_draft draft;
    hl_draft_begin_subject(&draft, subject, &fix);
    int unrolled = -1, last_rvar = -1;
    for (int i = 0; (size_t)i < draft.loops.count; i++) {
        const hl_draft_loop *loop = &draft.loops.items[i];
        unrolled = loop->type == HL_FOR_UNROLLED && loop->is_pure && loop->trips > 1 ? i : unrolled;
        last_rvar = loop->is_pure ? last_rvar : i;
    }
    if (unrolled >= 0 && unrolled < last_rvar) {
        double kept = floor(draft.loops.items[unrolled].trips / excess);
        while (kept > 1 && fmod(draft.loops.items[unrolled].trips, kept) != 0)
            kept--;
        if (kept > 1) {
            hl_draft_split(&draft, unrolled++, (int)kept);
            last_rvar++;
        }
        hl_draft_set_type(&draft, unrolled, HL_FOR_SERIAL);
        hl_draft_move(&draft, unrolled, last_rvar);
    }
    hl_draft_end(&draft);
    hl_finding_offer(finding, subject->evidence, &fix);
}

static void check_spills(hl_advice *advice, const hl_loop_subject *subject, const reduction_shape *shape) {
    const hl_evidence *evidence = subject->evidence;
    int registers = evidence->workload->vector_registers;
    hl_instruction_test test = {HL_INSTRUCTION_SPILL | HL_INSTRUCTION_RELOAD, HL_INSTRUCTION_VECTOR, 0};
    double spills = hl_instruction_share(evidence, subject->all.place, test);
    double width = subject->lanes * subject->element_bytes / evidence->workload->vector_bytes;
    bool has_too_many = shape->accumulators > registers && shape->steps >= FEWEST_STEPS;
    if (!has_too_many && !(spills >= 0.3 && width > 4))
        return;
    hl_advice_finding *finding = hl_loop_finding(advice, subject, "register_reuse", fmax(spills, 0.3));
    finding->message =
        has_too_many ? hl_format("%s has %d vectors of accumulators, and the machine has %d registers, so they go to "
                                 "memory and back at each step. Make the unrolled tile smaller.",
                                 subject->label, (int)shape->accumulators, registers)
                     : hl_format("Each vector of %s takes %d of the machine's %d registers, so %s of its vector "
                                 "instructions spill one to the stack or reload it. Give vectorize fewer lanes.",
                                 subject->label, (int)width, registers, hl_share_text(spills).text);
    if (has_too_many && subject->stage)
        offer_smaller_tile(finding, subject, shape->accumulators / (0.75 * registers));
}

void hl_check_registers(hl_advice *advice, const hl_loop_subject *subject) {
    reduction_shape shape = find_reduction(subject);
    if (subject->lanes < 1.5)
        return;
    check_spills(advice, subject, &shape);
    if (!shape.total || shape.steps < FEWEST_STEPS || shape.work > 4)
        return;
    bool in_memory = shape.live > shape.accumulators;
    bool is_float = hl_buffer_of(subject->evidence, shape.total)->is_float;
    /* With nothing to share, a row of totals streams its operands in order, which is as well as can be done. */
    if (in_memory ? !shape.shares_operands : !is_float || 2 * shape.accumulators >= CHAINS_TO_FILL)
        return;
    double part = in_memory ? 0.65 : 0.85 * (1 - 2 * shape.accumulators / CHAINS_TO_FILL);
    hl_advice_finding *finding = hl_loop_finding(advice, subject, "register_reuse", part);
    hl_short_text steps = hl_count_text((uint64_t)fmin(shape.steps, 1e18));
    if (in_memory)
        finding->message = hl_format("%s loads and stores its accumulators at each of the reduction's %s steps, "
                                     "because a loop over its elements lies inside the reduction's.",
                                     subject->label, steps.text);
    else
        finding->message = hl_format("%s has %d accumulator%s for the reduction's %s steps, so each step waits for "
                                     "the one before. It takes about %d to keep the processor busy.",
                                     subject->label, (int)shape.accumulators, shape.accumulators == 1 ? "" : "s",
                                     steps.text, CHAINS_TO_FILL);
    hl_append(&finding->message, " Keep a small tile of them in registers, unrolled inside the reduction.");
    offer_tiles(finding, subject);
}
