/* `gather`: vectors whose lanes are loaded or stored one by one, though they may well be neighbours. */
#include "monitor/analysis/advice/loops/draft.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SITES = 16, OFFERED_SITES = 3 };

/* A table that is looked up by pixels, or an image that is warped, has to be gathered. So that is told only where it is
 * most of the time. */
static const double least_lookup_share = 0.6;

typedef struct gather_sum {
    const hl_work_access *worst;
    double cost, most;
} gather_sum;

static void add_gather(gather_sum *sum, const hl_work_access *access, double cost) {
    sum->cost += cost;
    if (cost > sum->most)
        *sum = (gather_sum){access, sum->cost, cost};
}

/* The inlined Func that makes the index, such as a boundary condition, if the stage calls it several times. */
static int find_indexing_func(const hl_loop_subject *subject, const hl_work_buffer *buffer) {
    const hl_schedule *schedule = subject->evidence->schedule;
    int source = hl_schedule_find(schedule, buffer->name);
    for (size_t i = schedule->order.count; source >= 0 && i-- > 0;) {
        const hl_sched_func *func = &schedule->funcs.items[schedule->order.items[i]];
        if (!func->is_inlined || func->origin == HL_MADE_IMAGE || !func->stages.count)
            continue;
        bool is_used = false, indexes = false;
        for (size_t c = 0; c < func->consumers.count; c++)
            is_used |=
                func->consumers.items[c] == subject->host->func || func->consumers.items[c] == subject->hottest->func;
        const hl_sched_stage *definition = &func->stages.items[0];
        for (size_t c = 0; c < definition->calls.count; c++)
            for (int d = 0; d < definition->calls.items[c].dim_count; d++)
                indexes |= definition->calls.items[c].index[d].is_clamped ||
                           definition->calls.items[c].index[d].kind == HL_INDEX_OTHER;
        if (is_used && indexes && hl_sched_find_call(&definition->loads, source))
            return schedule->order.items[i];
    }
    return -1;
}

/* How many of the buffer's elements the subject gathers for each that it stores. */
static double gathers_a_point(const hl_loop_subject *subject, int buffer) {
    double lanes = 0;
    for (size_t i = 0; i < subject->all.accesses.count; i++) {
        const hl_work_access *access = subject->all.accesses.items[i];
        if (access->buffer == buffer && hl_cost_of_access(subject->evidence, access).gathering > 0)
            lanes += access->executions * access->lanes;
    }
    return lanes / fmax(subject->host->points, 1);
}

static void offer_at(hl_advice_finding *finding, const hl_evidence *evidence, int func, const hl_loop_ref *site) {
    const hl_schedule *schedule = evidence->schedule;
    const hl_sched_func *host = site ? &schedule->funcs.items[site->func] : NULL;
    hl_fix fix = {0};
    if (site)
        hl_fix_add(&fix, schedule->funcs.items[func].name, 0, "compute_at(%s, %s)", host->name,
                   host->stages.items[site->stage].loops.items[site->loop].var);
    else
        hl_fix_add(&fix, schedule->funcs.items[func].name, 0, "compute_root()");
    hl_schedule *after = hl_schedule_apply(schedule, &fix, &(hl_error){0});
    if (after) {
        hl_fix_vectorize(evidence, after, func, 0, &fix);
        hl_finding_offer(finding, evidence, &fix);
        hl_schedule_free(after);
    }
    hl_fix_fini(&fix);
}

/* From the innermost parallel loop inwards: the further out, the more of a stencil's taps share each gather. */
static void offer_staging(hl_advice_finding *finding, const hl_evidence *evidence, int func) {
    hl_loop_ref sites[MOST_SITES];
    int count = HL_MIN(hl_schedule_compute_sites(evidence->schedule, func, sites, MOST_SITES), MOST_SITES), first = 0;
    for (; first + 1 < count; first++) {
        const hl_sched_func *host = &evidence->schedule->funcs.items[sites[first].func];
        if (host->stages.items[sites[first].stage].loops.items[sites[first].loop].type == HL_FOR_PARALLEL)
            break;
    }
    for (int i = HL_MIN(first, count - 1); i >= 0 && finding->fixes.count < OFFERED_SITES - 1; i--)
        offer_at(finding, evidence, func, &sites[i]);
    offer_at(finding, evidence, func, NULL);
}

static void explain_index(hl_advice_finding *finding, const hl_loop_subject *subject, const hl_work_access *access) {
    const hl_evidence *evidence = subject->evidence;
    int func = access->is_store || !subject->func ? -1 : find_indexing_func(subject, hl_buffer_of(evidence, access));
    const char *name = func < 0 ? NULL : evidence->schedule->funcs.items[func].name;
    hl_append(&finding->message, "its index passes through %s%s%s.", access->cause, name ? " in " : "",
              name ? name : "");
    if (fabs(access->across_lanes.stride) == 1 &&
        (func < 0 || evidence->schedule->funcs.items[func].origin != HL_MADE_BOUNDARY))
        hl_append(&finding->message, " The lanes are neighbours but for the edges, which Halide cannot see. Use "
                                     "BoundaryConditions, or mark the usual case with likely().");
    double count = gathers_a_point(subject, access->buffer);
    if (func < 0 || count < 1.5)
        return;
    hl_append(&finding->message, " With %s computed apart, each element is gathered once, and not %d times.", name,
              (int)lround(fmin(count, INT16_MAX)));
    offer_staging(finding, evidence, func);
}

/* Where the index is loaded along one axis only, as in a resize, vectors along another are dense. */
static void offer_other_axis(hl_advice_finding *finding, const hl_loop_subject *subject) {
    const hl_loop_axis *present = hl_axis_of_loop(subject, -1), *best = hl_best_axis(subject, true);
    if (!present || !best || best->cost >= 0.5 * present->cost)
        return;
    size_t before = finding->fixes.count;
    hl_offer_vectors(finding, subject, best, hl_evidence_lanes(subject->evidence, subject->element_bytes), true);
    if (finding->fixes.count > before)
        hl_append(&finding->message, " Along %s, the lanes would be neighbours.", best->label);
}

static void add_finding(hl_advice *advice, const hl_loop_subject *subject, const gather_sum *sum) {
    const hl_evidence *evidence = subject->evidence;
    const hl_work_access *access = sum->worst;
    const char *buffer = hl_buffer_of(evidence, access)->name;
    double part = sum->cost / subject->cost;
    hl_advice_finding *finding = hl_loop_finding(advice, subject, "gather", 0.95 * part);
    finding->stmt_line = access->line + 1;
    finding->message = hl_format("%s %s the %d lanes of %s one by one, because ", subject->label,
                                 access->is_store ? "scatters" : "gathers", access->lanes, buffer);
    if (access->across_lanes.movement == HL_MOVES_EVENLY && !evidence->timed->arguments.count)
        hl_append(&finding->message,
                  "the compiler does not know their stride. If it is 1, say so with set_stride(); if "
                  "not, vectorize the dimension whose stride is.");
    else if (access->across_lanes.movement == HL_MOVES_EVENLY)
        hl_append(&finding->message,
                  "the compiler does not know their stride. In this run it was %d: say so with set_stride(), or "
                  "specialize() for it.",
                  (int)access->across_lanes.stride);
    else if (access->across_lanes.movement == HL_MOVES_WITH_DATA)
        hl_append(&finding->message, "its index is loaded from %s. Arithmetic may be cheaper than the look-up.",
                  access->index_buffer < 0 ? "memory" : evidence->workload->buffers.items[access->index_buffer].name);
    else
        explain_index(finding, subject, access);
    offer_other_axis(finding, subject);
    bool are_neighbours =
        access->across_lanes.movement != HL_MOVES_WITH_DATA && fabs(fabs(access->across_lanes.stride) - 1) < 0.1;
    if (!are_neighbours && !finding->fixes.count) {
        finding->saving /= 4;
        if (part * subject->all.share < least_lookup_share)
            hl_advice_retract(advice);
    }
}

/* Halide splits a boundary condition's few vectors off from the rest, and gathers only in those. */
static bool is_at_edge(const hl_loop_subject *subject, const hl_work_access *access) {
    const hl_stage_evidence *stage = &subject->evidence->stages.items[subject->evidence->line_stages[access->line]];
    double most = 0;
    for (size_t i = 0; i < stage->accesses.count; i++)
        most = fmax(most, stage->accesses.items[i]->executions);
    return access->executions < 0.25 * most;
}

void hl_check_gathers(hl_advice *advice, const hl_loop_subject *subject) {
    gather_sum computed = {0}, looked_up = {0};
    for (size_t i = 0; i < subject->all.accesses.count; i++) {
        const hl_work_access *access = subject->all.accesses.items[i];
        hl_work_step lanes = access->across_lanes;
        /* Lanes that are really apart are storage_order's. */
        if ((lanes.movement != HL_MOVES_EVENLY || fabs(lanes.stride) <= 1) && !is_at_edge(subject, access))
            add_gather(lanes.movement == HL_MOVES_WITH_DATA ? &looked_up : &computed, access,
                       hl_cost_of_access(subject->evidence, access).gathering);
    }
    if (computed.worst && computed.cost >= 0.3 * subject->cost)
        add_finding(advice, subject, &computed);
    else if (looked_up.worst && looked_up.cost >= 0.3 * subject->cost)
        add_finding(advice, subject, &looked_up);
}
