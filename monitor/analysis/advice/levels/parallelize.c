/* The directives that make a stage parallel, or serial again. */
#include "monitor/analysis/advice/levels/placing.h"

#include <stdlib.h>

enum {
    TASKS_A_PROCESSOR = 8,
    MOST_LAUNCHES = 4,  /* Of the parallel loop, by the loops that stay outside it. */
    LEAST_COLUMNS = 64, /* In a task, if the loop moves along the rows: threads should not share cache lines. */
    MOST_ROWS = 32,     /* In a task, unless they are so short that they have under the next's number of elements. */
    LEAST_ELEMENTS = 16384,
};

bool hl_stage_has_loop(const hl_sched_stage *stage, hl_for_type type) {
    for (size_t i = 0; i < stage->loops.count; i++)
        if (stage->loops.items[i].type == type)
            return true;
    return false;
}

void hl_fix_serialize(const hl_schedule *schedule, int func, hl_fix *fix) {
    const hl_sched_func *serial = &schedule->funcs.items[func];
    for (int stage = 0; (size_t)stage < serial->stages.count; stage++) {
        for (size_t i = 0; i < serial->stages.items[stage].loops.count; i++) {
            const hl_sched_loop *loop = &serial->stages.items[stage].loops.items[i];
            if (loop->type == HL_FOR_PARALLEL)
                hl_fix_add(fix, serial->name, stage, "serial(%s)", loop->var);
        }
    }
}

static int64_t least_trips(const hl_sched_func *func, const hl_sched_loop *loop) {
    bool along_rows = func->storage.count && loop->dim == func->storage.items[0];
    return along_rows && func->stages.count + func->dims.count > 2 ? HL_MAX(LEAST_COLUMNS / HL_MAX(loop->step, 1), 1)
                                                                   : 1;
}

static int64_t trips_a_task(const hl_sched_func *func, const hl_sched_loop *loop, int processors) {
    int64_t trips = least_trips(func, loop),
            extent = loop->extent ? loop->extent : 8LL * TASKS_A_PROCESSOR * processors;
    bool is_rows = trips == 1 && loop->dim > 0;
    double row = 1;
    for (int d = 0; d < loop->dim; d++)
        row *= func->dims.items[d].extent ? (double)func->dims.items[d].extent : LEAST_ELEMENTS;
    double most_rows = HL_MAX(MOST_ROWS, LEAST_ELEMENTS / row);
    while (extent / (2 * trips) >= (int64_t)TASKS_A_PROCESSOR * processors &&
           (!is_rows || (double)(trips * HL_MAX(loop->step, 1)) < most_rows))
        trips *= 2;
    return trips;
}

/* Whether the level is a loop of the stage from `loop` inwards, or lies within one. */
static bool is_inside(const hl_schedule *schedule, int func, hl_loop_ref loop) {
    hl_loop_ref around[HL_MOST_SITES];
    int count = schedule->funcs.items[func].compute.kind == HL_LEVEL_AT
                    ? hl_schedule_loops_around(schedule, func, around, HL_MOST_SITES)
                    : 0;
    for (int i = 0; i < HL_MIN(count, HL_MOST_SITES); i++)
        if (around[i].func == loop.func && around[i].stage == loop.stage && around[i].loop == loop.loop)
            return true;
    return false;
}

static bool is_stored_outside(const hl_schedule *schedule, const hl_sched_func *func, hl_loop_ref loop) {
    if (func->store.kind != HL_LEVEL_AT)
        return func->store.kind == HL_LEVEL_ROOT;
    const hl_sched_stage *stage = &schedule->funcs.items[loop.func].stages.items[loop.stage];
    return func->store.func == loop.func && hl_sched_find_loop(stage, func->store.var) > loop.loop;
}

static bool has_funcs_inside(const hl_schedule *schedule, hl_loop_ref loop) {
    for (int i = 0; (size_t)i < schedule->funcs.count; i++)
        if (is_inside(schedule, i, loop))
            return true;
    return false;
}

static bool should_go_outermost(const hl_sched_stage *stage, int loop) {
    double launches = 1;
    for (size_t i = (size_t)loop + 1; i < stage->loops.count; i++)
        launches *= stage->loops.items[i].extent ? (double)stage->loops.items[i].extent : MOST_LAUNCHES;
    return launches > MOST_LAUNCHES;
}

/* Whether the loop would move out past the level of a producer, which would then compute its margins more often. */
static bool would_shrink_tiles(const hl_schedule *schedule, hl_loop_ref loop) {
    const hl_sched_stage *stage = &schedule->funcs.items[loop.func].stages.items[loop.stage];
    hl_loop_ref outermost = {loop.func, loop.stage, (int)stage->loops.count - 1};
    return should_go_outermost(stage, loop.loop) && has_funcs_inside(schedule, outermost) &&
           !has_funcs_inside(schedule, loop);
}

/* The outermost that has tasks enough, or else the one with the most; or -1. */
static int choose_loop(const hl_schedule *schedule, hl_loop_ref at, int processors) {
    const hl_sched_func *func = &schedule->funcs.items[at.func];
    const hl_sched_stage *stage = &func->stages.items[at.stage];
    int best = -1;
    int64_t most = 1;
    for (int i = (int)stage->loops.count; i-- > 0;) {
        const hl_sched_loop *loop = &stage->loops.items[i];
        if (loop->type != HL_FOR_SERIAL || loop->kind == HL_VAR_RVAR || !hl_sched_is_race_free(stage, i))
            continue;
        if (most >= processors && would_shrink_tiles(schedule, (hl_loop_ref){at.func, at.stage, i}))
            break;
        /* Where the extent is unknown, a dimension is taken to be long. */
        int64_t tasks = loop->extent ? loop->extent / least_trips(func, loop) : loop->dim <= 1 ? INT32_MAX : 0;
        if (tasks >= 4 * (int64_t)processors)
            return i;
        if (tasks > most) {
            most = tasks;
            best = i;
        }
    }
    return best;
}

bool hl_fix_parallelize(const hl_evidence *evidence, const hl_schedule *schedule, int func, int stage, hl_fix *fix) {
    const hl_sched_func *host = &schedule->funcs.items[func];
    const hl_sched_stage *loops = &host->stages.items[stage];
    hl_loop_ref ref = {func, stage, choose_loop(schedule, (hl_loop_ref){func, stage, -1}, evidence->processors)};
    if (ref.loop < 0)
        return false;
    const hl_sched_loop *loop = hl_loop_of(schedule, ref);
    long long trips = trips_a_task(host, loop, evidence->processors);
    bool moves = should_go_outermost(loops, ref.loop);
    if (trips > 1 && !moves && !has_funcs_inside(schedule, ref)) {
        hl_fix_add(fix, host->name, stage, "parallel(%s, %lld)", loop->var, trips);
        return true;
    }
    char *outer = trips > 1 ? hl_schedule_new_var(schedule, func, loop->var, "o") : hl_strdup(loop->var);
    char *inner = hl_schedule_new_var(schedule, func, loop->var, "i");
    if (trips > 1)
        hl_fix_add(fix, host->name, stage, "split(%s, %s, %s, %lld)", loop->var, outer, inner, trips);
    if (moves) {
        hl_directive *reorder = hl_fix_add(fix, host->name, stage, "reorder()");
        for (size_t i = (size_t)ref.loop + 1; i < loops->loops.count; i++)
            hl_directive_add_arg(reorder, loops->loops.items[i].var);
        hl_directive_add_arg(reorder, outer);
    }
    hl_fix_add(fix, host->name, stage, "parallel(%s)", outer);
    /* Tasks cannot share a sliding window, so each gets its own. */
    for (int i = 0; (size_t)i < schedule->funcs.count; i++)
        if (is_inside(schedule, i, ref) && is_stored_outside(schedule, &schedule->funcs.items[i], ref))
            hl_fix_add(fix, schedule->funcs.items[i].name, 0, "store_at(%s, %s)", host->name, outer);
    free(outer);
    free(inner);
    return true;
}
