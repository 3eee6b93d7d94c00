/* `unroll`: a short loop, such as one over channels, that is left as a loop. Each trip then works out every case of a
 * select on it, and interleaved channels are stored lane by lane, where unrolled they would be shuffled together. */
#include "monitor/analysis/advice/loops/draft.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_TRIPS = 4 };

typedef struct short_loop {
    int line, trips;
    const hl_loop_axis *axis; /* Or NULL. */
    double selections;        /* For each vector that is stored. */
    bool interleaves;         /* Its trips fill the gaps between the lanes of a store. */
} short_loop;

/* Among the loops around the store that runs the most. */
static short_loop find_short_loop(const hl_loop_subject *subject) {
    const hl_evidence *evidence = subject->evidence;
    const hl_work_access *store = NULL;
    for (size_t i = 0; i < subject->host->accesses.count; i++) {
        const hl_work_access *access = subject->host->accesses.items[i];
        store = access->is_store && (!store || access->executions > store->executions) ? access : store;
    }
    for (int i = 0; store && i < HL_WORK_DEPTH && store->loops[i] >= 0; i++) {
        int line = store->loops[i];
        const hl_work_line *loop = &evidence->workload->lines.items[line];
        double trips = hl_mean_trips(evidence, line);
        short_loop found = {line, (int)lround(fmin(trips, INT16_MAX)), hl_axis_of_loop(subject, line),
                            loop->selections / store->executions,
                            store->steps[i].stride == 1 && store->across_lanes.stride == trips};
        bool is_whole_axis = found.axis
                                 ? found.axis->extent == trips && !found.axis->is_rvar
                                 : !subject->stage && evidence->line_stages[line] == evidence->line_stages[store->line];
        if (trips >= 2 && trips <= MOST_TRIPS && !loop->is_guessed && is_whole_axis &&
            (found.selections >= 0.9 || found.interleaves))
            return found;
    }
    return (short_loop){.line = -1};
}

/* A bound holds for every later call, so it comes from an output that has this very dimension. */
static bool add_bounds(const hl_loop_subject *subject, const short_loop *loop, hl_fix *fix) {
    const hl_evidence *evidence = subject->evidence;
    const char *var = subject->func->dims.items[loop->axis->dim].var;
    for (size_t i = 0; i < evidence->timed->arguments.count; i++) {
        const hl_call_argument *argument = &evidence->timed->arguments.items[i];
        char *name =
            hl_format("%.*s", (int)hl_stmt_buffer_func(argument->name, strlen(argument->name)), argument->name);
        int index = argument->given.role == HL_ARGUMENT_OUTPUT ? hl_schedule_find(evidence->schedule, name) : -1;
        const hl_sched_func *output = index < 0 ? NULL : &evidence->schedule->funcs.items[index];
        free(name);
        for (int d = 0; output && d < argument->given.dim_count && (size_t)d < output->dims.count; d++) {
            if (argument->given.dims[d].extent != loop->trips || strcmp(output->dims.items[d].var, var) != 0)
                continue;
            hl_fix_add(fix, subject->func->name, 0, "bound(%s, %d, %d)", var, argument->given.dims[d].min, loop->trips);
            return true;
        }
    }
    return false;
}

static void offer_unroll(hl_advice_finding *finding, const hl_loop_subject *subject, const short_loop *loop,
                         bool moves_in, bool bounds) {
    const hl_evidence *evidence = subject->evidence;
    hl_fix fix = {0};
    if (bounds && !add_bounds(subject, loop, &fix))
        return;
    hl_fix_draft draft;
    hl_draft_begin_subject(&draft, subject, &fix);
    int index = hl_draft_find(&draft, loop->axis->name, 0), inner = hl_draft_lanes(&draft) > 1;
    const hl_loop_axis *along = inner ? NULL : hl_best_axis(subject, true);
    bool was_parallel = draft.loops.items[index].type == HL_FOR_PARALLEL;
    if (along && moves_in) {
        int first = hl_draft_find(&draft, along->name, 0);
        hl_draft_split(&draft, first, hl_evidence_lanes(evidence, subject->element_bytes));
        hl_draft_move(&draft, first, inner++);
        index = hl_draft_find(&draft, loop->axis->name, 0);
    }
    if (moves_in && index > inner) {
        hl_draft_move(&draft, index, inner);
        index = inner;
    }
    hl_draft_set_type(&draft, index, HL_FOR_UNROLLED);
    if (along && moves_in)
        hl_draft_set_type(&draft, 0, HL_FOR_VECTORIZED);
    if (was_parallel && (size_t)index + 1 < draft.loops.count)
        hl_draft_set_type(&draft, (int)draft.loops.count - 1, HL_FOR_PARALLEL);
    hl_draft_end(&draft);
    hl_finding_offer(finding, evidence, &fix);
}

bool hl_check_unroll(hl_advice *advice, const hl_loop_subject *subject) {
    short_loop loop = find_short_loop(subject);
    if (loop.line < 0)
        return false;
    const hl_evidence *evidence = subject->evidence;
    const char *name = loop.axis ? loop.axis->label : evidence->map->stmt.lines.items[loop.line].name;
    bool selects = loop.selections >= 0.9, is_bounded = evidence->workload->lines.items[loop.line].has_constant_extent;
    double part = fmax(selects ? 0.7 * (1 - 1.0 / loop.trips) : 0, loop.interleaves ? subject->gathering : 0);
    if (hl_is_scalar(subject))
        part = 0.9;
    hl_advice_finding *finding = hl_loop_finding(advice, subject, selects ? "unroll" : "storage_order", part);
    /* This fix does save arithmetic. */
    finding->saving = fmax(finding->saving, selects ? finding->time_share * 0.3 : 0);
    finding->message = hl_format("The loop of %s over %s has %d trips, and is %s unrolled.", subject->host->name, name,
                                 loop.trips, is_bounded ? "not" : "neither bounded nor");
    if (selects)
        hl_append(&finding->message, " So a select on %s is made at run time, and each trip works out all its cases.",
                  name);
    if (loop.interleaves)
        hl_append(&finding->message, " The channels are interleaved, so each vector is stored lane by lane.");
    if (!is_bounded)
        hl_append(&finding->message, " With bound(), the pipeline will take no other number of them.");
    /* An extent that is constant only through its buffer's set_bounds needs a bound too: the schedule lacks that. */
    for (int bounds = !is_bounded; loop.axis && loop.axis->dim >= 0 && bounds <= 1 && !finding->fixes.count; bounds++) {
        offer_unroll(finding, subject, &loop, true, bounds);
        offer_unroll(finding, subject, &loop, false, bounds);
    }
    return true;
}
