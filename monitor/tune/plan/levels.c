/* Where a plan computes a producer: in which loop of the strips or tiles that its consumers run in. */
#include "monitor/tune/plan/planner.h"

#include <string.h>

enum { MAX_SITES = 64 };
/* Strips may overlap so much before a buffer of the whole is better. */
#define MOST_RECOMPUTED 1.4

typedef struct compute_sites {
    hl_loop_ref loops[MAX_SITES]; /* Innermost first. */
    int count, vector, row, tile; /* The last three are indices, if there are any loops. */
} compute_sites;

static const hl_sched_loop *loop_at(const hl_planner *planner, hl_loop_ref at) {
    return &hl_plan_stage(planner, at.func, at.stage)->loops.items[at.loop];
}

static bool is_rolled(const hl_sched_loop *loop) {
    return loop->type == HL_FOR_SERIAL || loop->type == HL_FOR_PARALLEL;
}

static bool is_row_loop(const hl_planner *planner, hl_loop_ref at) {
    const hl_sched_loop *loop = loop_at(planner, at), *innermost = loop - at.loop;
    if (!hl_plan_is_root(planner, at.func) || !is_rolled(loop))
        return false;
    bool is_channel = loop->dim >= 0 && hl_plan_func(planner, at.func)->dims.items[loop->dim].extent <= HL_SHORT_EXTENT;
    return loop->type == HL_FOR_PARALLEL || (!is_channel && strcmp(loop->origin, innermost->origin) != 0 &&
                                             (loop->kind != HL_VAR_RVAR || innermost->kind == HL_VAR_RVAR));
}

static compute_sites find_sites(const hl_planner *planner, int func) {
    compute_sites sites = {0};
    sites.count = HL_MIN(hl_schedule_compute_sites(planner->schedule, func, sites.loops, MAX_SITES), MAX_SITES);
    int last = sites.count - 1;
    while (sites.vector < last && !is_rolled(loop_at(planner, sites.loops[sites.vector])))
        sites.vector++;
    while (sites.row < last && !is_row_loop(planner, sites.loops[sites.row]))
        sites.row++;
    for (sites.tile = sites.row; sites.tile < last; sites.tile++) {
        const hl_sched_loop *loop = loop_at(planner, sites.loops[sites.tile]);
        if (loop->type == HL_FOR_PARALLEL || (sites.tile > sites.row && loop->step > 1))
            break;
    }
    return sites;
}

static void add_level(hl_fix *fix, const hl_planner *planner, int func, const char *method, hl_loop_ref at) {
    hl_fix_add(fix, hl_plan_func(planner, func)->name, 0, "%s(%s, %s)", method, hl_plan_func(planner, at.func)->name,
               loop_at(planner, at)->var);
}

static bool had_store_level(const hl_planner *planner, int func) {
    const hl_schedule *own = planner->subject->schedule;
    return (size_t)func < own->funcs.count && own->funcs.items[func].has_store_level;
}

/* The evaluations of a Func that is computed there, with no window; 0 if it cannot be. */
static double evaluations_at(const hl_planner *planner, int func, hl_loop_ref at) {
    hl_fix fix = {0};
    hl_error refusal;
    add_level(&fix, planner, func, "compute_at", at);
    if (had_store_level(planner, func))
        add_level(&fix, planner, func, "store_at", at);
    hl_schedule *moved = hl_schedule_apply(planner->schedule, &fix, &refusal);
    double evaluations = moved ? moved->funcs.items[func].evaluations : 0;
    if (moved)
        hl_schedule_free(moved);
    hl_fix_fini(&fix);
    return evaluations;
}

static void add_serial(hl_fix *fix, const hl_sched_func *func) {
    for (size_t s = 0; s < func->stages.count; s++)
        for (size_t i = 0; i < func->stages.items[s].loops.count; i++)
            if (func->stages.items[s].loops.items[i].type == HL_FOR_PARALLEL)
                hl_fix_add(fix, func->name, (int)s, "serial(%s)", func->stages.items[s].loops.items[i].var);
}

bool hl_plan_place(hl_planner *planner, int func, hl_placement placement) {
    compute_sites sites = find_sites(planner, func);
    if (!sites.count || placement == HL_AT_INLINE || placement == HL_AT_ROOT)
        return false;
    int compute = placement == HL_AT_VECTOR ? sites.vector : placement == HL_AT_ROW ? sites.row : sites.tile;
    bool slides = placement == HL_AT_ROW && sites.row != sites.tile &&
                  evaluations_at(planner, func, sites.loops[sites.row]) >
                      1.05 * evaluations_at(planner, func, sites.loops[sites.tile]);
    hl_fix fix = {0};
    add_serial(&fix, hl_plan_func(planner, func));
    if (slides || had_store_level(planner, func))
        add_level(&fix, planner, func, "store_at", sites.loops[slides ? sites.tile : compute]);
    add_level(&fix, planner, func, "compute_at", sites.loops[compute]);
    return hl_plan_apply(planner, &fix);
}

static bool is_pure_throughout(const hl_sched_func *func) {
    bool pure = true;
    for (size_t s = 1; s < func->stages.count; s++)
        for (size_t d = 0; d < func->dims.count; d++)
            pure &= hl_pure_loop(&func->stages.items[s], (int)d) != NULL;
    return pure;
}

static hl_placement usual_placement(hl_planner *planner, int func) {
    if (hl_plan_is_accumulator(planner, func))
        return HL_AT_VECTOR;
    compute_sites sites = find_sites(planner, func);
    if (!sites.count)
        return HL_AT_ROOT;
    bool has_tasks = false;
    for (int i = sites.tile; i < sites.count; i++)
        has_tasks |= loop_at(planner, sites.loops[i])->type == HL_FOR_PARALLEL;
    /* A far smaller one, such as a pyramid's upper level, fits in the cache as it is. */
    if (planner->funcs[func].points * 32 < hl_plan_survey(planner, sites.loops[sites.tile].func).points)
        return HL_AT_ROOT;
    double evaluations = evaluations_at(planner, func, sites.loops[sites.tile]);
    if ((!has_tasks && planner->subject->processors > 1) || evaluations <= 0 ||
        evaluations > MOST_RECOMPUTED * hl_plan_func(planner, func)->evaluations)
        return HL_AT_ROOT;
    hl_placement placement = (hl_placement)hl_plan_choose(planner, HL_ALL_FUNCS, HL_CHOICE_PLACEMENT, HL_AT_ROW);
    return placement == HL_AT_ROW && !is_pure_throughout(hl_plan_func(planner, func)) ? HL_AT_TILE : placement;
}

static void stay_at_root(hl_planner *planner, int func) {
    const hl_sched_func *own = &planner->subject->schedule->funcs.items[func];
    hl_fix fix = {0};
    if (own->compute.kind != HL_LEVEL_ROOT)
        hl_fix_add(&fix, own->name, 0, "compute_root()");
    if (had_store_level(planner, func))
        hl_fix_add(&fix, own->name, 0, "store_root()");
    hl_plan_apply(planner, &fix);
}

hl_placement hl_plan_level(hl_planner *planner, int func) {
    if (!hl_plan_may_move(hl_plan_func(planner, func)))
        return HL_AT_ROOT;
    hl_placement usual = usual_placement(planner, func);
    hl_placement placement = (hl_placement)hl_plan_choose(planner, func, HL_CHOICE_PLACEMENT, usual);
    if (hl_plan_place(planner, func, placement))
        return placement;
    if (usual != placement && placement != HL_AT_ROOT && hl_plan_place(planner, func, usual))
        return usual;
    stay_at_root(planner, func);
    return HL_AT_ROOT;
}
