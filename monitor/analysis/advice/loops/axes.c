/* The statement tells how addresses move with each loop, and the schedule which Var each loop is of. Together they tell
 * how the addresses would move if the loops were in another order. */
#include "monitor/analysis/advice/loops/subject.h"

#include <math.h>

enum { SHORTEST_VECTOR = 5 }; /* Anything shorter, such as a pixel's channels, is better unrolled. */

static const hl_sched_stage *stage_of(const hl_evidence *evidence, hl_loop_ref loop) {
    return &evidence->schedule->funcs.items[loop.func].stages.items[loop.stage];
}

double hl_loop_trips(const hl_evidence *evidence, hl_loop_ref loop) {
    const hl_sched_loop *of = &stage_of(evidence, loop)->loops.items[loop.loop];
    double most = (double)(of->factor ? of->factor : of->constant_extent);
    for (int place = -1; (place = hl_schedule_place_of(evidence->schedule, evidence->map, loop, place)) >= 0;)
        if (evidence->map->places.items[place].line >= 0)
            most = fmax(most, hl_mean_trips(evidence, evidence->map->places.items[place].line));
    return most > 0 ? most : of->type == HL_FOR_SERIAL ? 1 : fmax((double)of->extent, 1);
}

/* The host's loop that a line of the statement is; for -1, the innermost that is vectorized. Or NULL. */
static const hl_sched_loop *sched_loop_of(const hl_loop_subject *subject, int line) {
    const hl_evidence *evidence = subject->evidence;
    if (!subject->stage)
        return NULL;
    for (size_t i = 0; line < 0 && i < subject->stage->loops.count; i++)
        if (subject->stage->loops.items[i].type == HL_FOR_VECTORIZED)
            return &subject->stage->loops.items[i];
    if (line < 0 || evidence->line_places[line] < 0)
        return NULL;
    hl_loop_ref loop = hl_schedule_loop_at(evidence->schedule, evidence->map, evidence->line_places[line]);
    bool is_hosts = loop.func == subject->host->func && loop.stage == subject->host->stage && loop.loop >= 0;
    return is_hosts ? &subject->stage->loops.items[loop.loop] : NULL;
}

static hl_loop_axis *axis_named(const hl_loop_subject *subject, const char *name) {
    for (size_t i = 0; i < subject->axes.count; i++)
        if (!strcmp(subject->axes.items[i].name, name))
            return &subject->axes.items[i];
    return NULL;
}

const hl_loop_axis *hl_axis_of_loop(const hl_loop_subject *subject, int line) {
    const hl_sched_loop *loop = sched_loop_of(subject, line);
    return loop ? axis_named(subject, loop->origin) : NULL;
}

bool hl_axis_step(const hl_loop_subject *subject, const hl_work_access *access, const hl_loop_axis *axis,
                  hl_work_step *step) {
    for (int i = -1; i < HL_WORK_DEPTH && (i < 0 || access->loops[i] >= 0); i++) {
        const hl_sched_loop *loop = sched_loop_of(subject, i < 0 ? -1 : access->loops[i]);
        if (!loop || strcmp(loop->origin, axis->name) != 0 ||
            (i >= 0 && hl_mean_trips(subject->evidence, access->loops[i]) < 2))
            continue;
        *step = i < 0 ? access->across_lanes : access->steps[i];
        step->stride /= (double)HL_MAX(loop->step, 1);
        return true;
    }
    return false;
}

static double step_cost(hl_work_step step, double element_bytes, bool is_store) {
    double stride = fabs(step.stride);
    if (step.movement == HL_MOVES_NOT)
        return is_store ? 1 : 0;
    if (step.movement == HL_MOVES_WITH_DATA)
        return 1;
    return stride * element_bytes >= HL_CACHE_LINE ? 2 : stride > 4 ? 1 : stride > 1 ? 0.3 : 0.1;
}

static double axis_cost(const hl_loop_subject *subject, const hl_loop_axis *axis) {
    const hl_evidence *evidence = subject->evidence;
    double sum = 0, weights = 0;
    for (size_t i = 0; i < subject->all.accesses.count; i++) {
        const hl_work_access *access = subject->all.accesses.items[i];
        bool is_hosts = &evidence->stages.items[evidence->line_stages[access->line]] == subject->host;
        bool is_result = access->is_store || access->reads_own_store;
        hl_work_step step;
        /* An inline reduction's total takes whatever shape the vectors have, and a reduction's stays in a register. */
        if (!hl_axis_step(subject, access, axis, &step) ||
            (is_result && (!is_hosts || (step.movement == HL_MOVES_NOT && axis->is_rvar))))
            continue;
        double weight = access->executions * fmax(access->lanes, subject->lanes);
        sum += weight * step_cost(step, hl_buffer_of(evidence, access)->element_bytes, access->is_store);
        weights += weight;
    }
    return weights > 0 ? sum / weights : 1;
}

static char *label_of(const hl_sched_loop *loop) {
    char *label = hl_strdup(loop->origin), *mark = strrchr(label, '$');
    if (mark && loop->kind != HL_VAR_PURE)
        *mark = '.';
    return label;
}

void hl_find_axes(hl_loop_subject *subject) {
    for (int i = 0; subject->stage && (size_t)i < subject->stage->loops.count; i++) {
        const hl_sched_loop *loop = &subject->stage->loops.items[i];
        if (!axis_named(subject, loop->origin))
            HL_PUSH(subject->axes,
                    (hl_loop_axis){loop->origin, label_of(loop), loop->dim, hl_sched_is_race_free(subject->stage, i),
                                   loop->kind != HL_VAR_PURE, .extent = 1});
        axis_named(subject, loop->origin)->extent *=
            hl_loop_trips(subject->evidence, (hl_loop_ref){subject->host->func, subject->host->stage, i});
    }
    for (size_t i = 0; i < subject->axes.count; i++)
        subject->axes.items[i].cost = axis_cost(subject, &subject->axes.items[i]);
}

const hl_loop_axis *hl_best_axis(const hl_loop_subject *subject, bool race_free) {
    const hl_loop_axis *best = NULL;
    for (size_t i = 0; i < subject->axes.count; i++) {
        const hl_loop_axis *axis = &subject->axes.items[i];
        if (axis->is_race_free == race_free && axis->extent >= SHORTEST_VECTOR &&
            (!best || axis->cost < 0.8 * best->cost))
            best = axis;
    }
    return best;
}
