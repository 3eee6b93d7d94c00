/* What a plan needs to know of each Func: which way its storage runs, and how much work it is. */
#include "monitor/tune/plan/planner.h"

#include <stdlib.h>

hl_func_survey hl_plan_survey(const hl_planner *planner, int func) {
    while ((size_t)func >= planner->subject->schedule->funcs.count)
        func = hl_plan_func(planner, func)->wraps;
    return planner->funcs[func];
}

double hl_stage_points(const hl_sched_stage *stage) {
    double points = 1;
    for (size_t i = 0; i < stage->loops.count; i++)
        points *= (double)HL_MAX(stage->loops.items[i].extent, 1);
    return points;
}

double hl_stage_steps(const hl_sched_stage *stage) {
    double steps = 1;
    for (size_t i = 0; i < stage->loops.count; i++)
        if (stage->loops.items[i].kind == HL_VAR_RVAR)
            steps *= (double)HL_MAX(stage->loops.items[i].extent, 1);
    return steps;
}

bool hl_stage_is_plain(const hl_sched_stage *stage) {
    bool plain = !stage->splits.count && !stage->is_specialized && !stage->is_computed_with;
    for (size_t i = 0; i < stage->loops.count; i++)
        plain &= stage->loops.items[i].type == HL_FOR_SERIAL;
    return plain;
}

const hl_sched_loop *hl_pure_loop(const hl_sched_stage *stage, int dim) {
    for (size_t i = 0; dim >= 0 && i < stage->loops.count; i++)
        if (stage->loops.items[i].dim == dim && stage->loops.items[i].kind != HL_VAR_RVAR)
            return &stage->loops.items[i];
    return NULL;
}

int hl_index_following(const hl_sched_call *call, int dim) {
    for (int d = 0; dim >= 0 && d < call->dim_count; d++)
        if (call->index[d].kind == HL_INDEX_AFFINE && call->index[d].dim == dim)
            return d;
    return -1;
}

static const hl_argument_probe *buffer_of(const hl_planner *planner, const hl_sched_func *func) {
    if (func->origin != HL_MADE_INPUT && !func->is_output)
        return NULL;
    char *name = hl_format("%s%s", func->name, func->value_count > 1 ? ".0" : "");
    const hl_call_argument *argument = hl_find_argument(planner->subject->arguments, name);
    free(name);
    return argument && (size_t)argument->given.dim_count == func->dims.count ? &argument->given : NULL;
}

static void survey_buffer(hl_func_survey *survey) {
    const hl_argument_probe *buffer = survey->buffer;
    for (int d = 0; d < buffer->dim_count; d++)
        if (buffer->dims[d].extent > HL_SHORT_EXTENT &&
            (survey->dense_dim < 0 || abs(buffer->dims[d].stride) < abs(buffer->dims[survey->dense_dim].stride)))
            survey->dense_dim = d;
    survey->is_interleaved = survey->dense_dim >= 0 && abs(buffer->dims[survey->dense_dim].stride) > 1;
}

/* Vectors need a long dimension that is pure in every update, and do best where their loads are dense. */
static double merit_as_dense(const hl_planner *planner, const hl_sched_func *func, int dim) {
    int64_t extent = func->dims.items[dim].total_extent;
    if (extent && extent <= HL_SHORT_EXTENT)
        return 0;
    double merit = 1;
    for (size_t s = 0; s < func->stages.count; s++) {
        const hl_sched_stage *stage = &func->stages.items[s];
        const hl_sched_loop *loop = hl_pure_loop(stage, dim);
        if (stage->rvars.count && !loop)
            return 0.5;
        for (size_t c = 0; c < stage->calls.count; c++) {
            const hl_sched_call *call = &stage->calls.items[c];
            int dense = planner->funcs[call->func].dense_dim;
            if (dense >= 0 && hl_index_following(call, dim) == dense)
                merit += call->count;
        }
    }
    return merit;
}

static int best_dense_dim(const hl_planner *planner, const hl_sched_func *func) {
    bool is_fixed = func->is_output || func->is_extern;
    for (size_t i = 0; i < func->consumers.count; i++)
        is_fixed |= hl_plan_func(planner, func->consumers.items[i])->is_extern;
    int best = -1;
    double most = 0;
    for (size_t i = 0; i < func->storage.count && !(is_fixed && best >= 0); i++) {
        double merit = merit_as_dense(planner, func, func->storage.items[i]);
        if (merit > most) {
            most = merit;
            best = func->storage.items[i];
        }
    }
    return best;
}

void hl_survey_storage(hl_planner *planner) {
    const hl_schedule *schedule = planner->schedule;
    for (size_t i = 0; i < schedule->funcs.count; i++) {
        hl_func_survey *survey = &planner->funcs[i];
        const hl_sched_func *func = &schedule->funcs.items[i];
        *survey = (hl_func_survey){.dense_dim = -1, .buffer = buffer_of(planner, func)};
        if (survey->buffer)
            survey_buffer(survey);
        else if (func->origin == HL_MADE_INPUT && func->dims.count)
            survey->dense_dim = 0;
    }
    for (size_t i = 0; i < schedule->order.count; i++) {
        int func = schedule->order.items[i];
        if (!planner->funcs[func].buffer && schedule->funcs.items[func].origin != HL_MADE_INPUT)
            planner->funcs[func].dense_dim = best_dense_dim(planner, &schedule->funcs.items[func]);
    }
}

void hl_survey_work(hl_planner *planner) {
    for (size_t i = 0; i < planner->schedule->funcs.count; i++) {
        const hl_sched_func *func = hl_plan_func(planner, (int)i);
        hl_func_survey *survey = &planner->funcs[i];
        survey->points = 1;
        for (size_t d = 0; d < func->dims.count; d++)
            survey->points *= (double)HL_MAX(func->dims.items[d].total_extent, 1);
        for (size_t s = 0; !func->is_inlined && s < func->stages.count; s++)
            survey->work += hl_stage_points(&func->stages.items[s]) * (1 + func->stages.items[s].inlined_cost);
        planner->work += survey->work;
    }
}
