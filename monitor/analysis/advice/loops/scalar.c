/* `scalar`: a loop that works on one element at a time. */
#include "monitor/analysis/advice/loops/draft.h"

#include <math.h>
#include <stdlib.h>

enum { ENOUGH_SAMPLES = 20 };

/* Whether one of its stores moves in that way with the innermost loop; or, for `anywhere`, with any. */
static bool has_store_that_moves(const hl_loop_subject *subject, hl_movement movement, bool anywhere) {
    for (size_t i = 0; i < subject->hottest->accesses.count; i++) {
        const hl_work_access *access = subject->hottest->accesses.items[i];
        for (int loop = 0; access->is_store && loop < (anywhere ? HL_WORK_DEPTH : 1); loop++)
            if (access->loops[loop] >= 0 && access->steps[loop].movement == movement)
                return true;
    }
    return false;
}

/* LLVM may vectorize a loop too short to reach its vector code, or fill the vectors lane by lane. */
static bool is_as_slow_as_scalar(const hl_loop_subject *subject) {
    const hl_evidence *evidence = subject->evidence;
    if (subject->all.time <= 0 || subject->all.is_guessed || subject->room < 0.6 ||
        evidence->timed->work.samples < ENOUGH_SAMPLES)
        return false;
    return subject->all.time >=
           0.7 * subject->cost * hl_limit_cycle(evidence->limits, evidence->workload->vector_bytes);
}

/* Any Halide lets LLVM pair up neighbouring operations, but only a loop that it has vectorized stores vectors. */
bool hl_is_scalar(const hl_loop_subject *subject) {
    const unsigned work = HL_INSTRUCTION_VECTOR | HL_INSTRUCTION_SCALAR | HL_INSTRUCTION_LOAD | HL_INSTRUCTION_STORE;
    bool is_reduction = has_store_that_moves(subject, HL_MOVES_NOT, false);
    hl_instruction_test test = {HL_INSTRUCTION_VECTOR, is_reduction ? work : HL_INSTRUCTION_STORE,
                                HL_INSTRUCTION_SPILL | HL_INSTRUCTION_RELOAD};
    return subject->lanes < 1.5 &&
           (hl_instruction_share(subject->evidence, subject->all.place, test) < 0.4 || is_as_slow_as_scalar(subject));
}

bool hl_is_forgotten_update(const hl_loop_subject *subject) {
    if (!subject->func || !subject->host->stage || subject->lanes >= 1.5)
        return false;
    const hl_sched_stage *pure = &subject->func->stages.items[0];
    for (size_t i = 0; i < pure->loops.count; i++)
        if (pure->loops.items[i].type == HL_FOR_VECTORIZED)
            return true;
    return false;
}

/* The lanes' totals are computed for one element of the Func at a time. */
static void add_level(const hl_loop_subject *subject, const hl_loop_subject *host, const hl_fix_draft *draft,
                      const char *partial, hl_fix *fix) {
    const hl_sched_level *level = &subject->func->compute;
    const hl_draft_loop *site = NULL;
    for (size_t i = draft->loops.count; i-- > 0 && draft->loops.items[i].is_pure;)
        site = &draft->loops.items[i];
    if (host != subject && host->stage && host->stage->loops.count)
        hl_fix_add(fix, partial, 0, "compute_at(%s, %s)", host->func->name, host->stage->loops.items[0].var);
    else if (host == subject && site && (size_t)subject->host->stage + 1 == subject->func->stages.count)
        hl_fix_add(fix, partial, 0, "compute_at(%s, %s)", subject->func->name, site->var);
    else if (level->kind == HL_LEVEL_AT)
        hl_fix_add(fix, partial, 0, "compute_at(%s, %s)", subject->evidence->schedule->funcs.items[level->func].name,
                   level->var);
    else
        hl_fix_add(fix, partial, 0, "compute_root()");
}

/* Each lane keeps a total of its own, and they are added up at the end. */
static void offer_rfactor(hl_advice_finding *finding, const hl_loop_subject *subject, const hl_loop_subject *host,
                          const hl_loop_axis *axis, int lanes) {
    const hl_evidence *evidence = subject->evidence;
    const char *name = subject->func->name;
    int func = subject->host->func, stage = subject->host->stage;
    hl_fix fix = {0};
    hl_fix_draft draft;
    hl_draft_begin(&draft, evidence, evidence->schedule, func, stage, &fix);
    int loop = hl_draft_find(&draft, axis->name, 0);
    hl_draft_split(&draft, loop, lanes);
    char *lane = hl_schedule_new_var(evidence->schedule, func, "lane", "");
    char *partial =
        hl_strdup(hl_fix_add(&fix, name, stage, "rfactor(%s, %s)", draft.loops.items[loop].var, lane)->result);
    add_level(subject, host, &draft, partial, &fix);
    if (subject->func->dims.count) {
        hl_directive *storage = hl_fix_add(&fix, partial, 0, "reorder_storage(%s)", lane);
        for (size_t d = 0; d < subject->func->dims.count; d++)
            hl_directive_add_arg(storage, subject->func->dims.items[d].var);
    }
    hl_fix_add(&fix, partial, 0, "vectorize(%s)", lane);
    hl_directive *order = hl_fix_add(&fix, partial, 1, "reorder(%s)", lane);
    for (size_t i = 0; i < draft.loops.count; i++)
        if ((int)i != loop)
            hl_directive_add_arg(order, draft.loops.items[i].var);
    hl_fix_add(&fix, partial, 1, "vectorize(%s)", lane);
    hl_draft_end(&draft);
    hl_finding_offer(finding, evidence, &fix);
    free(partial);
    free(lane);
}

static void offer_atomic(hl_advice_finding *finding, const hl_loop_subject *subject, const hl_loop_axis *axis,
                         int lanes) {
    hl_fix fix = {0};
    hl_fix_draft draft;
    hl_fix_add(&fix, subject->func->name, subject->host->stage, "atomic()");
    hl_draft_begin_subject(&draft, subject, &fix);
    bool done = hl_draft_find(&draft, axis->name, 0) == 0 && hl_draft_vectorize(&draft, lanes);
    hl_draft_end(&draft);
    if (done)
        hl_finding_offer(finding, subject->evidence, &fix);
    hl_fix_fini(&fix);
}

/* An axis of cost 1 makes a gather of every access. Lanes cost something to take apart for libm, too. */
static double vector_gain(const hl_loop_subject *subject, const hl_loop_axis *axis, int lanes) {
    double gathers = axis ? fmin(axis->cost, 1) : 0.1, width = axis ? fmin(lanes, axis->extent) : lanes;
    return fmax(1 - 1.5 / width - 0.7 * gathers, 0) * fmax(1 - 1.2 * hl_share_in_libm(subject), 0);
}

/* `host` is what `subject` is judged with, or itself. */
static bool find_serial_reduction(hl_advice *advice, const hl_loop_subject *subject, const hl_loop_subject *host,
                                  double unexplained) {
    const hl_loop_axis *axis = hl_best_axis(subject, false), *other = hl_best_axis(host, true);
    if (!axis || !hl_may_reassociate(subject) || axis->extent < 32 || (other && other->cost <= 2 * axis->cost + 0.2))
        return false;
    int lanes = hl_evidence_lanes(subject->evidence, subject->element_bytes);
    hl_advice_finding *finding =
        hl_loop_finding(advice, subject, "scalar", unexplained * vector_gain(subject, axis, lanes));
    finding->message = hl_format("%s reduces over %s one element at a time, and each step waits for the one before. "
                                 "With rfactor, each of a vector's %d lanes keeps a total of its own%s.",
                                 subject->label, axis->label, lanes,
                                 subject->all.ops.floats > 0 ? "; floats then round differently" : "");
    if (axis->extent >= 16 * lanes)
        offer_rfactor(finding, subject, host, axis, 4 * lanes);
    if (axis->extent >= 4 * lanes)
        offer_rfactor(finding, subject, host, axis, lanes);
    offer_atomic(finding, subject, axis, lanes);
    bool found = finding->fixes.count;
    if (!found)
        hl_advice_retract(advice);
    return found;
}

static bool find_serial_inline_reduction(hl_advice *advice, const hl_loop_subject *host, double unexplained) {
    hl_loop_subject subject;
    hl_loop_subject_init(&subject, host->evidence, &(hl_stage_group){host->hottest, host->hottest, *host->hottest});
    bool found = find_serial_reduction(advice, &subject, host, unexplained);
    hl_loop_subject_fini(&subject);
    return found;
}

static char *scalar_message(const hl_loop_subject *subject, const hl_loop_axis *axis, int lanes) {
    char *message = hl_format("%s works on one element at a time, where a vector holds %d.", subject->label, lanes);
    if (hl_is_forgotten_update(subject))
        hl_append(&message, " Its pure definition is vectorized, but an update has a schedule of its own.");
    else if (subject->hottest != subject->host)
        hl_append(&message, " It is computed at each point of %s, so that is the Func to vectorize.",
                  subject->host->name);
    if (axis && axis->cost <= 0.5)
        hl_append(&message, " Its loads and stores run along %s.", axis->label);
    return message;
}

void hl_check_scalar(hl_advice *advice, const hl_loop_subject *subject, double explained) {
    /* A histogram would scatter its lanes one by one. */
    if (has_store_that_moves(subject, HL_MOVES_WITH_DATA, true))
        return;
    if (subject->hottest == subject->host ? find_serial_reduction(advice, subject, subject, 1 - explained)
                                          : find_serial_inline_reduction(advice, subject, 1 - explained))
        return;
    /* A scan of one row has nothing to put in them. */
    const hl_loop_axis *axis = hl_best_axis(subject, true);
    if (subject->stage && !axis)
        return;
    int lanes = hl_evidence_lanes(subject->evidence, subject->element_bytes);
    hl_advice_finding *finding =
        hl_loop_finding(advice, subject, "scalar", (1 - explained) * vector_gain(subject, axis, lanes));
    finding->message = scalar_message(subject, axis, lanes);
    if (!axis)
        return;
    /* A reduction's totals stay in registers while its RVars are inside; but its loads may then jump from row to row.
     */
    bool wholly = subject->striding > 0.3 || !subject->stage->rvars.count;
    hl_offer_vectors(finding, subject, axis, lanes, wholly);
    hl_offer_vectors(finding, subject, axis, 4 * lanes, false);
    hl_offer_vectors(finding, subject, axis, 2 * lanes, wholly);
    hl_offer_vectors(finding, subject, axis, lanes, !wholly);
}
