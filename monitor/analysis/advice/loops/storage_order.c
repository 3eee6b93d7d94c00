/* `storage_order`: an innermost loop, or a vector's lanes, that run against the order of a buffer in memory. */
#include "monitor/analysis/advice/loops/draft.h"
#include "monitor/text/text.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SITES = 16 };

/* The access that loses the most by striding, and the share of the subject's cost that all such lose. */
typedef struct strided_access {
    const hl_work_access *access;
    hl_access_cost cost;
    const hl_loop_axis *axis; /* That it strides along, or NULL. */
    double part;
} strided_access;

static double lost_by(const hl_work_access *access, hl_access_cost cost) {
    hl_work_step lanes = access->across_lanes;
    bool strides = lanes.movement != HL_MOVES_WITH_DATA && fabs(lanes.stride) > 1 &&
                   (lanes.movement == HL_MOVES_EVENLY || cost.jump >= HL_CACHE_LINE);
    return cost.striding + (strides ? cost.gathering : 0);
}

static strided_access find_worst(const hl_loop_subject *subject) {
    strided_access worst = {0};
    double most = 0;
    for (size_t i = 0; i < subject->all.accesses.count; i++) {
        const hl_work_access *access = subject->all.accesses.items[i];
        hl_access_cost cost = hl_cost_of_access(subject->evidence, access);
        double lost = lost_by(access, cost);
        worst.part += lost / subject->cost;
        if (lost > most) {
            most = lost;
            worst.access = access;
            worst.cost = cost;
        }
    }
    if (!worst.access)
        return worst;
    if (worst.cost.striding == 0) {
        worst.cost.jumping_loop = -1;
        worst.cost.jump =
            fabs(worst.access->across_lanes.stride) * hl_buffer_of(subject->evidence, worst.access)->element_bytes;
    }
    int loop = worst.cost.jumping_loop;
    worst.axis = hl_axis_of_loop(subject, loop < 0 ? -1 : worst.access->loops[loop]);
    return worst;
}

/* The axis along which the access is the densest, if it uses a cache line more than once there. */
static const hl_loop_axis *dense_axis(const hl_loop_subject *subject, const hl_work_access *access) {
    const hl_loop_axis *best = NULL;
    double least = (double)HL_CACHE_LINE / hl_buffer_of(subject->evidence, access)->element_bytes;
    for (size_t i = 0; i < subject->axes.count; i++) {
        hl_work_step step;
        if (hl_axis_step(subject, access, &subject->axes.items[i], &step) && step.stride != 0 &&
            fabs(step.stride) < least && subject->axes.items[i].extent > 4) {
            least = fabs(step.stride);
            best = &subject->axes.items[i];
        }
    }
    return best;
}

/* How many times each of its elements is computed; 0 if that is not known. */
static double times_computed(const hl_loop_subject *subject) {
    double needed = subject->func->value_count;
    for (size_t d = 0; d < subject->func->dims.count; d++)
        needed *= (double)subject->func->dims.items[d].total_extent;
    return needed > 0 && !subject->host->stage && !subject->host->is_guessed ? subject->host->points / needed : 0;
}

/* No directive undoes a split, and one that is longer than the region computes more than is needed. So the Func moves
 * out to a loop that needs as much: `site` counts those around it. */
static bool add_move_out(const hl_loop_subject *subject, int site, hl_fix *fix) {
    const hl_schedule *schedule = subject->evidence->schedule;
    hl_loop_ref around[MOST_SITES];
    int count = hl_schedule_loops_around(schedule, subject->host->func, around, MOST_SITES);
    if (site > HL_MIN(count, MOST_SITES - 1))
        return false;
    if (site == count) {
        hl_fix_add(fix, subject->func->name, 0, "compute_root()");
        return true;
    }
    const hl_sched_func *host = &schedule->funcs.items[around[site].func];
    hl_fix_add(fix, subject->func->name, 0, "compute_at(%s, %s)", host->name,
               host->stages.items[around[site].stage].loops.items[around[site].loop].var);
    return true;
}

static void offer_reorder(hl_advice_finding *finding, const hl_loop_subject *subject, const hl_loop_axis *axis,
                          bool wholly, int site) {
    hl_fix fix = {0};
    hl_fix_draft draft;
    if (site && !add_move_out(subject, site, &fix))
        return;
    bool reassociates = !axis->is_race_free && wholly && hl_may_reassociate(subject);
    if (reassociates)
        hl_fix_add(&fix, subject->func->name, subject->host->stage, "atomic()");
    hl_draft_begin_subject(&draft, subject, &fix);
    hl_draft_move_inside(&draft, axis->name, wholly);
    if (axis->is_race_free || reassociates)
        hl_draft_vectorize(&draft, hl_evidence_lanes(subject->evidence, subject->element_bytes));
    hl_draft_end(&draft);
    hl_finding_offer(finding, subject->evidence, &fix);
}

/* The Func to compute in each tile, so that its rows are read whole: an inlined one that only this stage uses and that
 * loads the buffer, or else a new wrapper. Returns its name, and gives its Var along the rows; or NULL. */
static char *add_staging_func(const hl_loop_subject *subject, const hl_work_buffer *buffer, hl_fix *fix,
                              const char **var) {
    const hl_schedule *schedule = subject->evidence->schedule;
    int source = hl_schedule_find(schedule, buffer->name), dim = 0;
    for (int d = 0; buffer->line < 0 && d < buffer->dim_count; d++)
        dim = llabs(buffer->strides[d]) < llabs(buffer->strides[dim]) ? d : dim;
    for (size_t i = 0; source >= 0 && i < subject->stage->calls.count; i++) {
        int called = subject->stage->calls.items[i].func;
        const hl_sched_func *func = &schedule->funcs.items[called];
        const hl_sched_call *load = func->is_inlined ? hl_sched_find_call(&func->stages.items[0].loads, source) : NULL;
        int along = called == source && func->storage.count ? func->storage.items[0]
                    : load && dim < load->dim_count         ? load->index[dim].dim
                                                            : -1;
        if (along < 0 || func->origin == HL_MADE_INPUT)
            continue;
        *var = func->dims.items[along].var;
        if (load && func->origin != HL_MADE_IMAGE && func->callers.count == 1)
            return hl_strdup(func->name);
        return hl_strdup(hl_fix_add(fix, func->name, 0, "in(%s)", subject->func->name)->result);
    }
    return NULL;
}

/* For a transpose, where each axis is dense for some access: both are walked within a tile that fits in the cache. */
static void offer_tiles(hl_advice_finding *finding, const hl_loop_subject *subject, const strided_access *worst,
                        const hl_loop_axis *across, int side, bool stages) {
    const hl_work_buffer *buffer = hl_buffer_of(subject->evidence, worst->access);
    hl_fix fix = {0};
    hl_fix_draft draft;
    hl_draft_begin_subject(&draft, subject, &fix);
    hl_draft_move_inside(&draft, worst->axis->name, false);
    int lanes = hl_draft_lanes(&draft), inner = lanes > 1;
    int next = hl_draft_find(&draft, worst->axis->name, inner);
    if (next >= 0 && lanes < side) {
        hl_draft_split(&draft, next, side / lanes);
        hl_draft_move(&draft, next, inner++);
    }
    int other = hl_draft_find(&draft, across->name, 0);
    hl_draft_split(&draft, other, side);
    hl_draft_move(&draft, other, inner++);
    if (worst->axis->is_race_free && lanes == 1)
        hl_draft_vectorize(&draft, hl_evidence_lanes(subject->evidence, subject->element_bytes));
    char *site = (size_t)inner < draft.loops.count ? hl_strdup(draft.loops.items[inner].var) : NULL;
    hl_draft_end(&draft);
    const char *var = NULL;
    char *staged = stages && site ? add_staging_func(subject, buffer, &fix, &var) : NULL;
    if (staged) {
        hl_fix_add(&fix, staged, 0, "compute_at(%s, %s)", subject->func->name, site);
        hl_fix_add(&fix, staged, 0, "vectorize(%s, %d)", var,
                   HL_MIN(side, hl_evidence_lanes(subject->evidence, buffer->element_bytes)));
    }
    if (staged || !stages)
        hl_finding_offer(finding, subject->evidence, &fix);
    hl_fix_fini(&fix);
    free(staged);
    free(site);
}

/* The distance in elements between the lanes of an access, or else between its trips. */
static double inner_stride(const hl_work_access *access) {
    double stride = access->across_lanes.stride;
    for (int i = 0; stride == 0 && i < HL_WORK_DEPTH; i++)
        stride = access->steps[i].stride;
    return fabs(stride);
}

/* Where the pipeline's own buffer is walked along one of its outer dimensions by nearly all that use it, the loops are
 * right and the storage is wrong. Returns that dimension's place in the storage order, or -1. */
static int find_walked_dimension(const hl_evidence *evidence, const hl_sched_func *func, const hl_work_access *worst) {
    const hl_work_buffer *buffer = hl_buffer_of(evidence, worst);
    double across = 0, along = 0;
    for (size_t i = 0; i < evidence->workload->accesses.count; i++) {
        const hl_work_access *access = &evidence->workload->accesses.items[i];
        if (!strcmp(hl_buffer_of(evidence, access)->name, buffer->name))
            *(inner_stride(access) > 1 ? &across : &along) += access->executions * access->lanes;
    }
    double stride = 1;
    for (int d = 0; across > 4 * along && d < buffer->dim_count; d++) {
        int64_t extent = buffer->extents[func->storage.items[d]];
        if (d && stride == inner_stride(worst) && extent > 1)
            return d;
        stride *= (double)extent;
    }
    return -1;
}

static char *describe(const hl_loop_subject *subject, const strided_access *worst) {
    const hl_work_access *access = worst->access;
    const hl_work_buffer *buffer = hl_buffer_of(subject->evidence, access);
    int loop = worst->cost.jumping_loop;
    char *message = hl_format("%s %s %s ", subject->label, access->is_store ? "writes" : "reads", buffer->name);
    const char *along = worst->axis ? worst->axis->label
                        : loop < 0  ? NULL
                                    : subject->evidence->map->stmt.lines.items[access->loops[loop]].name;
    if (loop < 0)
        hl_append(&message, "with vectors%s%s whose lanes are %s apart, so each lane is %s alone.",
                  along ? " over " : "", along ? along : "", hl_bytes_text(worst->cost.jump).text,
                  access->is_store ? "stored" : "loaded");
    else
        hl_append(&message, "in jumps of %s: its inner loop, over %s, runs across the buffer's rows.",
                  hl_bytes_text(worst->cost.jump).text, along);
    return message;
}

static void advise_reorder(hl_advice_finding *finding, const hl_loop_subject *subject, const strided_access *worst,
                           const hl_loop_axis *better) {
    double times =
        worst->cost.jumping_loop < 0 && subject->func->compute.kind == HL_LEVEL_AT ? times_computed(subject) : 0;
    hl_append(&finding->message, " Its memory runs along %s, so %s.", better->label,
              better->is_race_free ? "make that the innermost loop, and vectorize it" : "make that the innermost loop");
    if (times >= 2 && worst->axis && worst->axis->extent <= subject->lanes) {
        hl_append(&finding->message,
                  " Fewer than a vector's %d lanes are needed along %s, so each element is also computed %s times.",
                  (int)lround(subject->lanes), worst->axis->label, hl_brief_number(times, 2).text);
        finding->hides = "recompute";
        finding->saving = fmax(finding->saving, finding->time_share * (1 - 1 / times));
        offer_reorder(finding, subject, better, true, 1);
        offer_reorder(finding, subject, better, true, 2);
    }
    offer_reorder(finding, subject, better, true, 0);
    offer_reorder(finding, subject, better, false, 0);
    if (finding->fixes.count && worst->axis && worst->cost.jumping_loop < 0)
        hl_append(&finding->message,
                  " The fix has to undo the vectors over %s; in the source, just move vectorize to %s.",
                  worst->axis->label, better->label);
}

static void advise_tiles(hl_advice_finding *finding, const hl_loop_subject *subject, const strided_access *worst,
                         const hl_loop_axis *across) {
    int side = HL_MAX(HL_CACHE_LINE / hl_buffer_of(subject->evidence, worst->access)->element_bytes, 16);
    hl_append(&finding->message,
              " That buffer runs along %s and another along %s, as in a transpose. Work in tiles, so that each cache "
              "line is used up before it is lost.",
              across->label, worst->axis->label);
    bool can_stage = !worst->access->is_store;
    offer_tiles(finding, subject, worst, across, side, can_stage);
    offer_tiles(finding, subject, worst, across, 2 * side, can_stage);
    offer_tiles(finding, subject, worst, across, side, false);
    offer_tiles(finding, subject, worst, across, 2 * side, false);
}

/* A buffer's producer and consumers all suffer from its order, which is one fault. */
static bool add_to_earlier(hl_advice *advice) {
    const hl_advice_finding *latest = &advice->items[advice->count - 1];
    for (hl_advice_finding *earlier = advice->items; earlier < latest; earlier++) {
        if (!strcmp(earlier->pipeline, latest->pipeline) && earlier->fixes.count &&
            hl_fix_equal(earlier->fixes.items, latest->fixes.items)) {
            earlier->time_share = fmin(earlier->time_share + latest->time_share, 1);
            earlier->saving = fmin(earlier->saving + latest->saving, 1);
            return true;
        }
    }
    return false;
}

static bool find_wrong_storage(hl_advice *advice, const hl_loop_subject *subject, const strided_access *worst) {
    const hl_evidence *evidence = subject->evidence;
    const hl_work_buffer *buffer = hl_buffer_of(evidence, worst->access);
    const hl_schedule *schedule = evidence->schedule;
    int index = buffer->line < 0 ? -1 : hl_schedule_find(schedule, evidence->map->stmt.lines.items[buffer->line].name);
    const hl_sched_func *func = index < 0 ? NULL : &schedule->funcs.items[index];
    bool is_known = func && !schedule->is_partial && func->storage.count == (size_t)buffer->dim_count;
    int walked = is_known ? find_walked_dimension(evidence, func, worst->access) : -1;
    if (walked < 0)
        return false;
    const char *var = func->dims.items[func->storage.items[walked]].var;
    hl_fix fix = {0};
    hl_directive *order = hl_fix_add(&fix, func->name, 0, "reorder_storage(%s)", var);
    for (int d = 0; d < walked; d++)
        hl_directive_add_arg(order, func->dims.items[func->storage.items[d]].var);
    hl_advice_finding *finding = hl_loop_finding(advice, subject, "storage_order", 0.95 * worst->part);
    finding->message = describe(subject, worst);
    finding->hides = "locality";
    hl_append(&finding->message, " All that use %s run along %s, so store that dimension innermost.", func->name, var);
    hl_finding_set_func(finding, func->name, strcmp(func->name, finding->func) ? 0 : finding->stage);
    bool found = hl_finding_offer(finding, evidence, &fix);
    if (!found || add_to_earlier(advice))
        hl_advice_retract(advice);
    return found;
}

bool hl_check_storage_order(hl_advice *advice, const hl_loop_subject *subject) {
    strided_access worst = find_worst(subject);
    if (!worst.access || worst.part < 0.3)
        return false;
    /* A reduction's loop is innermost because nothing has been vectorized, and that is what to mend first. */
    bool is_scalar = hl_is_scalar(subject), is_reducing = !worst.axis || worst.axis->is_rvar;
    if (is_scalar && is_reducing && (worst.part < 0.6 || hl_is_forgotten_update(subject)))
        return false;
    const hl_work_buffer *buffer = hl_buffer_of(subject->evidence, worst.access);
    const hl_loop_axis *dense = dense_axis(subject, worst.access);
    bool is_far = worst.cost.striding > 0, is_better = dense && worst.axis && dense != worst.axis;
    bool reorders = is_better && dense->cost < 0.5 * worst.axis->cost;
    bool hides_stride = buffer->line < 0 && worst.cost.jump < HL_CACHE_LINE && !worst.access->has_constant_stride;
    /* The stage already runs along the rows. The jumps are a consumer's, from tile to tile; or one vector is a whole
     * row of its tile. */
    if (dense && dense == hl_axis_of_loop(subject, -1) && subject->hottest == subject->host &&
        (!worst.axis || dense->extent <= subject->lanes))
        return false;
    /* An inline reduction's own loop is no axis of its host's. */
    reorders |= dense && !worst.axis && worst.cost.jumping_loop >= 0 && dense->cost < 0.5;
    if (!reorders && find_wrong_storage(advice, subject, &worst))
        return true;
    /* A transpose within the nearest cache is what a good schedule comes to. */
    if (!reorders && !is_far && !hides_stride)
        return false;
    /* The fix of a scalar loop also vectorizes it. */
    double part = is_scalar && dense ? 1 - 0.25 * (1 - worst.part) : worst.part;
    hl_advice_finding *finding = hl_loop_finding(advice, subject, "storage_order", 0.95 * part);
    finding->message = describe(subject, &worst);
    finding->hides = "locality";
    if (reorders)
        advise_reorder(finding, subject, &worst, dense);
    else if (is_far && is_better)
        advise_tiles(finding, subject, &worst, dense);
    else if (hides_stride)
        hl_append(&finding->message,
                  " Its channels are interleaved, and the compiler was not told so. With set_stride(%d) on that "
                  "dimension of %s, or a specialize() for it, it can use whole vectors and shuffle them.",
                  (int)lround(fabs(worst.access->across_lanes.stride)), buffer->name);
    else
        hl_append(&finding->message, " Store %s in the order in which it is used, with reorder_storage() or a copy.",
                  buffer->name);
    return true;
}
