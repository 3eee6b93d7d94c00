/* How the work is shared among threads: `serial`, `fine_tasks` and `few_tasks`. */
#include "monitor/analysis/advice/levels/placing.h"
#include "monitor/text/text.h"

#include <math.h>
#include <stdlib.h>

/* Nanoseconds. Halide's pool takes a lock for each task, and wakes its threads for each loop. Timing those under hlive
 * would mostly time hlive's own records of them. */
static const double TASK_NS = 200, LAUNCH_NS = 4000, WORTH_THREADS_NS = 100000;
static const double LEAST_USE = 0.8; /* Of the processors, by a parallel loop. */
enum { MOST_STAGES = 12 };

/* What a stage at the root, with all that is computed inside it, does outside parallel loops. */
typedef struct serial_stage {
    int place;
    hl_loop_ref at;
    double share;
} serial_stage;

typedef HL_ARRAY(serial_stage) serial_stages;

/* A pipeline that is called from another's tasks, or from several threads at once, has its parallelism from there. */
static bool could_use_threads(const hl_evidence *evidence) {
    const hl_timed_pipeline *timed = evidence->timed;
    return evidence->map && evidence->map->stmt.lines.count && evidence->processors > 1 &&
           !(timed && (timed->gpu.count || 2 * (timed->nested + timed->overlapped) > timed->runs));
}

static int costliest_first(const void *left, const void *right) {
    const serial_stage *a = left, *b = right;
    return a->share != b->share ? (a->share > b->share ? -1 : 1) : a->place - b->place;
}

static double serial_share(const hl_evidence *evidence, int place) {
    const hl_place *places = evidence->map->places.items;
    double share = 0;
    for (int i = place; i < places[place].end; i = places[i].kind == HL_STMT_PARALLEL ? places[i].end : i + 1)
        share += places[i].kind == HL_STMT_PARALLEL ? 0 : evidence->own[i];
    return share;
}

/* A stage of a few points, such as a mean, has too few for tasks. Its time is in the reductions inside it. */
static bool is_tiny(const hl_evidence *evidence, hl_loop_ref at) {
    const hl_sched_func *func = &evidence->schedule->funcs.items[at.func];
    double points = (size_t)at.stage < func->stages.count ? func->stages.items[at.stage].iterations : 0;
    return points > 0 && points < 2.0 * evidence->processors;
}

static serial_stages find_serial_stages(const hl_evidence *evidence) {
    const hl_code_map *map = evidence->map;
    serial_stages found = {0};
    for (int i = 0; (size_t)i < map->places.count;) {
        const hl_place *place = &map->places.items[i];
        hl_loop_ref at = hl_schedule_loop_at(evidence->schedule, map, i);
        bool is_stage = place->kind == HL_STMT_LOOP && at.func >= 0 && at.stage >= 0 && !is_tiny(evidence, at);
        if (is_stage) {
            /* Lowering may have cut the outermost loop into several. */
            serial_stage *last = found.count ? &found.items[found.count - 1] : NULL;
            if (last && last->at.func == at.func && last->at.stage == at.stage)
                last->share += serial_share(evidence, i);
            else
                HL_PUSH(found, (serial_stage){i, at, serial_share(evidence, i)});
        }
        i = is_stage || place->kind == HL_STMT_PARALLEL ? place->end : i + 1;
    }
    qsort(HL_RESERVE(found, 1), found.count, sizeof *found.items, costliest_first);
    return found;
}

/* Each task reduces a slice of the outermost RVar into a Func of its own, and the stage then merges those. */
static bool add_rfactor(const hl_evidence *evidence, const hl_schedule *schedule, hl_loop_ref at, hl_fix *fix) {
    const hl_sched_func *func = &schedule->funcs.items[at.func];
    const hl_sched_stage *stage = &func->stages.items[at.stage];
    const hl_sched_loop *loop = NULL;
    for (size_t i = 0; i < stage->loops.count; i++)
        if (stage->loops.items[i].kind != HL_VAR_PURE && stage->loops.items[i].type == HL_FOR_SERIAL &&
            (!stage->loops.items[i].extent || stage->loops.items[i].extent >= 2LL * evidence->processors))
            loop = &stage->loops.items[i];
    if (!loop || !stage->is_associative)
        return false;
    long long trips = loop->extent ? 1 : 64;
    while (loop->extent / (2 * trips) >= 4LL * evidence->processors)
        trips *= 2;
    char *outer = hl_schedule_new_var(schedule, at.func, loop->var, "o");
    char *inner = hl_schedule_new_var(schedule, at.func, loop->var, "i");
    char *slice = hl_schedule_new_var(schedule, at.func, "slice", "");
    hl_fix_add(fix, func->name, at.stage, "split(%s, %s, %s, %lld)", loop->var, outer, inner, trips);
    const char *partial = hl_fix_add(fix, func->name, at.stage, "rfactor(%s, %s)", outer, slice)->result;
    hl_fix_add(fix, partial, 0, "compute_root()");
    hl_fix_add(fix, partial, 1, "parallel(%s)", slice);
    free(outer);
    free(inner);
    free(slice);
    return true;
}

static bool add_atomic(const hl_schedule *schedule, hl_loop_ref at, hl_fix *fix) {
    const hl_sched_func *func = &schedule->funcs.items[at.func];
    const hl_sched_stage *stage = &func->stages.items[at.stage];
    /* Where all threads would update the same element, they would only take turns. */
    if (!stage->scatters || !stage->is_associative || !stage->loops.count)
        return false;
    hl_fix_add(fix, func->name, at.stage, "atomic()");
    hl_fix_add(fix, func->name, at.stage, "parallel(%s)", stage->loops.items[stage->loops.count - 1].var);
    return true;
}

typedef enum parallel_way { BY_PARALLEL, BY_RFACTOR, BY_ATOMIC, NO_WAY } parallel_way;

/* Adds the first way from `first` on that Halide would take after `fix`, and returns it. The stage's own parallel loops
 * become serial. */
static parallel_way add_parallel(const hl_evidence *evidence, hl_loop_ref at, parallel_way first, hl_fix *fix) {
    const hl_sched_func *func = &evidence->schedule->funcs.items[at.func];
    if ((size_t)at.stage >= func->stages.count)
        return NO_WAY;
    hl_fix start = {0};
    hl_fix_append(&start, fix);
    if (!hl_is_root(func))
        hl_fix_add(&start, func->name, 0, "compute_root()");
    for (size_t i = 0; i < func->stages.items[at.stage].loops.count; i++)
        if (func->stages.items[at.stage].loops.items[i].type == HL_FOR_PARALLEL)
            hl_fix_add(&start, func->name, at.stage, "serial(%s)", func->stages.items[at.stage].loops.items[i].var);
    hl_schedule *serial = hl_schedule_apply(evidence->schedule, &start, &(hl_error){0});
    parallel_way way = serial ? first : NO_WAY;
    for (; way < NO_WAY; way++) {
        hl_fix whole = {0};
        hl_fix_append(&whole, &start);
        bool works = (way == BY_PARALLEL  ? hl_fix_parallelize(evidence, serial, at.func, at.stage, &whole)
                      : way == BY_RFACTOR ? add_rfactor(evidence, serial, at, &whole)
                                          : add_atomic(serial, at, &whole)) &&
                     hl_schedule_allows(evidence->schedule, &whole, NULL);
        hl_fix_fini(works ? fix : &whole);
        if (works) {
            *fix = whole;
            break;
        }
    }
    hl_schedule_free(serial);
    hl_fix_fini(&start);
    return way;
}

bool hl_offer_parallel(hl_advice_finding *finding, const hl_evidence *evidence, int func, int stage) {
    hl_fix fix = {0};
    add_parallel(evidence, (hl_loop_ref){func, stage, -1}, BY_PARALLEL, &fix);
    return hl_finding_offer(finding, evidence, &fix);
}

static char *describe_serial(const hl_evidence *evidence, hl_loop_ref at, parallel_way way) {
    const hl_sched_func *func = &evidence->schedule->funcs.items[at.func];
    char *text = at.stage ? hl_format("%s.update(%d)", func->name, at.stage - 1) : hl_strdup(func->name);
    hl_append(&text, " runs on one of %d processors", evidence->processors);
    if (hl_stage_has_loop(&func->stages.items[at.stage], HL_FOR_PARALLEL))
        hl_append(&text, ": its parallel loop has one task, or leaves this work outside.");
    else if (at.stage && hl_stage_has_loop(&func->stages.items[0], HL_FOR_PARALLEL))
        hl_append(&text, ": the pure definition is parallel, but an update has a schedule of its own.");
    else
        hl_append(&text, ".");
    if (way == BY_RFACTOR)
        hl_append(&text, " Its steps depend on each other, so let each task reduce a slice, with rfactor.");
    if (way == BY_ATOMIC)
        hl_append(&text, " Its steps may store to the same element, so it needs atomic.");
    return text;
}

/* One finding has all the stages, since many small ones can make up most of the time. A stage that cannot be made
 * parallel, such as a scan along its only dimension, is no fault. */
void hl_advise_serial(hl_advice *advice, const hl_evidence *evidence) {
    if (!could_use_threads(evidence))
        return;
    serial_stages stages = find_serial_stages(evidence);
    double run_time = hl_run_time(evidence), share = 0;
    const serial_stage *first = NULL;
    parallel_way first_way = NO_WAY;
    hl_func_group others = {0};
    hl_fix fix = {0};
    for (size_t i = 0; i < HL_MIN(stages.count, MOST_STAGES); i++) {
        const serial_stage *stage = &stages.items[i];
        if (stage->share < HL_LEAST_SAVING / 5 || stage->share * run_time < WORTH_THREADS_NS)
            break;
        parallel_way way = add_parallel(evidence, stage->at, BY_PARALLEL, &fix);
        share += way == NO_WAY ? 0 : stage->share;
        if (way != NO_WAY && !first) {
            first = stage;
            first_way = way;
        } else if (way != NO_WAY && stage->at.func != first->at.func && !hl_group_has(&others, stage->at.func)) {
            HL_PUSH(others, stage->at.func);
        }
    }
    if (first) {
        const hl_sched_stage *loops = &evidence->schedule->funcs.items[first->at.func].stages.items[first->at.stage];
        bool has_one_task =
            hl_stage_has_loop(loops, HL_FOR_PARALLEL) && first->share >= 0.99 * evidence->total[first->place];
        hl_advice_finding *finding =
            hl_advice_add(advice, evidence, has_one_task ? "few_tasks" : "serial", first->place);
        finding->time_share = share;
        finding->saving = share * (1 - 1.0 / evidence->processors);
        finding->message = describe_serial(evidence, first->at, first_way);
        char *names = hl_group_names(evidence->schedule, &others);
        if (others.count)
            hl_append(&finding->message, " %s %s serial too.", names, others.count > 1 ? "are" : "is");
        free(names);
        hl_finding_offer(finding, evidence, &fix);
        for (parallel_way way = first_way; way < NO_WAY; way++) {
            add_parallel(evidence, first->at, way, &fix);
            hl_finding_offer(finding, evidence, &fix);
        }
    }
    free(others.items);
    free(stages.items);
}

/* A parallel loop in one run. */
typedef struct parallel_loop {
    int place;
    hl_loop_ref at;
    double tasks, launches, share;
    bool nests; /* It is inside another parallel loop, or has one inside. */
} parallel_loop;

typedef HL_ARRAY(parallel_loop) parallel_loops;

static parallel_loop count_tasks(const hl_evidence *evidence, int place) {
    const hl_place *places = evidence->map->places.items;
    const hl_timed_pipeline *timed = evidence->timed;
    parallel_loop loop = {place, hl_schedule_loop_at(evidence->schedule, evidence->map, place),
                          .share = evidence->total[place]};
    double runs = timed ? (double)(timed->runs - timed->traced + timed->repeats) : 0;
    for (size_t i = 0; timed && runs > 0 && i < timed->codes.count; i++) {
        const hl_timed_code *code = &timed->codes.items[i];
        if (code->map && code->like == evidence->code->like) {
            loop.tasks += (double)code->tasks[place].tasks / runs;
            loop.launches += (double)code->tasks[place].launches / runs;
        }
    }
    int line = places[place].line;
    if (runs <= 0 && line >= 0 && !evidence->workload->lines.items[line].is_guessed) {
        loop.tasks = hl_evidence_trips(evidence, place);
        loop.launches = evidence->workload->lines.items[line].executions;
    }
    for (int i = places[place].outer; i >= 0; i = places[i].outer)
        loop.nests |= places[i].kind == HL_STMT_PARALLEL;
    for (int i = place + 1; i < places[place].end; i++)
        loop.nests |= places[i].kind == HL_STMT_PARALLEL;
    return loop;
}

/* The loop becomes serial, and the stage at the root around it gets tasks of the right size, unless it has them. */
static void offer_other_tasks(hl_advice_finding *finding, const hl_evidence *evidence, const parallel_loop *loop,
                              bool may_be_serial) {
    if (loop->at.func < 0 || loop->at.loop < 0)
        return;
    const hl_place *places = evidence->map->places.items;
    int outermost = loop->place;
    bool is_in_task = false;
    for (int i = places[loop->place].outer; i >= 0; i = places[i].outer) {
        is_in_task |= places[i].kind == HL_STMT_PARALLEL;
        outermost = places[i].stage >= 0 ? i : outermost;
    }
    hl_loop_ref root = hl_schedule_loop_at(evidence->schedule, evidence->map, outermost);
    hl_fix serial = {0}, coarse = {0};
    hl_fix_add(&serial, evidence->schedule->funcs.items[loop->at.func].name, loop->at.stage, "serial(%s)",
               hl_loop_of(evidence->schedule, loop->at)->var);
    if (root.func != loop->at.func)
        hl_fix_append(&coarse, &serial);
    if (!is_in_task && root.func >= 0 && root.stage >= 0 && loop->share * hl_run_time(evidence) >= WORTH_THREADS_NS &&
        add_parallel(evidence, root, BY_PARALLEL, &coarse) != NO_WAY)
        hl_finding_offer(finding, evidence, &coarse);
    if (may_be_serial)
        hl_finding_offer(finding, evidence, &serial);
    hl_fix_fini(&serial);
    hl_fix_fini(&coarse);
}

static void advise_fine(hl_advice *advice, const hl_evidence *evidence, const parallel_loop *loop) {
    double run_time = hl_run_time(evidence), work = loop->share * run_time;
    double dispatch = loop->tasks * TASK_NS + (loop->launches > 1 ? loop->launches * LAUNCH_NS : 0);
    if (dispatch < work / 4 || dispatch < WORTH_THREADS_NS / 2)
        return;
    hl_advice_finding *finding = hl_advice_add(advice, evidence, "fine_tasks", loop->place);
    finding->saving = dispatch / (dispatch + run_time);
    finding->time_share = HL_MIN((dispatch + work) / (dispatch + run_time), 1);
    finding->message =
        hl_format("%s makes %s tasks a run, of about %s each", finding->loop,
                  hl_count_text((uint64_t)llround(loop->tasks)).text, hl_duration_text(work / loop->tasks).text);
    if (loop->launches >= 2)
        hl_append(&finding->message, ", and waits for them %s times", hl_count_text((uint64_t)loop->launches).text);
    hl_append(&finding->message, ". Handing them out costs %s their work: make fewer and larger tasks, further out.",
              dispatch > work ? "more than" : "a good part of");
    offer_other_tasks(finding, evidence, loop, true);
}

/* The last task's work, against that of each of the others. */
static double last_task_size(const hl_schedule *schedule, hl_loop_ref at, double tasks) {
    const hl_sched_loop *loop = at.func < 0 || at.loop < 0 ? NULL : hl_loop_of(schedule, at);
    if (!loop || loop->dim < 0 || loop->is_fused || loop->factor || loop->step < 1)
        return 1;
    double needed = (double)schedule->funcs.items[at.func].dims.items[loop->dim].total_extent / (double)loop->step;
    return ceil(needed) == tasks ? needed - (tasks - 1) : 1;
}

static bool is_same_loop(hl_loop_ref a, hl_loop_ref b) {
    return a.func >= 0 && a.loop >= 0 && a.func == b.func && a.stage == b.stage && a.loop == b.loop;
}

/* Lowering may have cut a loop into a steady state and edges. Those are judged together and by their counts, since an
 * edge has too few samples to tell its share. */
static void advise_few(hl_advice *advice, const hl_evidence *evidence, const parallel_loops *loops,
                       const parallel_loop *loop) {
    double processors = evidence->processors, worked = 0, offered = 0, share = 0, tasks = 0, last = 1;
    for (const parallel_loop *piece = loops->items; piece < loops->items + loops->count; piece++) {
        if (piece != loop && !is_same_loop(piece->at, loop->at))
            continue;
        if (piece->tasks > loop->tasks || (piece->tasks == loop->tasks && piece < loop))
            return; /* The largest speaks for all. */
        double each = round(piece->tasks / piece->launches),
               its_last = last_task_size(evidence->schedule, piece->at, each);
        double rounds = HL_MAX(ceil((each - 1) / processors), floor((each - 1) / processors) + its_last);
        worked += piece->launches * (each - 1 + its_last);
        offered += piece->launches * processors * rounds;
        share += piece->share;
        if (piece == loop) {
            tasks = each;
            last = its_last;
        }
    }
    double use = worked / offered;
    if (loop->nests || use >= LEAST_USE || share * hl_run_time(evidence) < WORTH_THREADS_NS)
        return;
    hl_advice_finding *finding = hl_advice_add(advice, evidence, "few_tasks", loop->place);
    finding->time_share = share;
    finding->saving = share * (1 - use);
    finding->hides = "imbalance";
    finding->message = hl_format("%s has %.0f task%s for %d processors", finding->loop, tasks, tasks > 1 ? "s" : "",
                                 evidence->processors);
    if (last < 1 && tasks > 1)
        hl_append(&finding->message, ", and the last has only %s of another's work", hl_share_text(last).text);
    hl_append(&finding->message, ", so they are idle for %s of its time. Give each several tasks.",
              hl_share_text(1 - use).text);
    offer_other_tasks(finding, evidence, loop, false);
}

void hl_advise_tasks(hl_advice *advice, const hl_evidence *evidence) {
    parallel_loops loops = {0};
    for (int i = 0; evidence->map && (size_t)i < evidence->map->places.count; i++) {
        const hl_place *place = &evidence->map->places.items[i];
        if (place->kind != HL_STMT_PARALLEL || place->stage < 0) /* The latter is a task of async(). */
            continue;
        parallel_loop loop = count_tasks(evidence, i);
        if (loop.launches > 0 && loop.tasks >= loop.launches)
            HL_PUSH(loops, loop);
    }
    for (size_t i = 0; i < loops.count; i++) {
        size_t before = advice->count;
        advise_fine(advice, evidence, &loops.items[i]);
        if (advice->count == before && could_use_threads(evidence))
            advise_few(advice, evidence, &loops, &loops.items[i]);
    }
    free(loops.items);
}
