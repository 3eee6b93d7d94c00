#include "monitor/analysis/times/summary.h"

#include <math.h>
#include <stdlib.h>

/* Wilson's interval, which unlike the usual one does not shrink to nothing at 0% and 100%. */
double hl_share_margin(double share, uint64_t samples) {
    const double z = 1.96, n = (double)samples;
    double centre = (share * n + z * z / 2) / (n + z * z);
    double half = z * sqrt(n * share * (1 - share) + z * z / 4) / (n + z * z);
    return fabs(centre - share) + half;
}

static hl_timed_nest make_nest(const hl_timed_pipeline *pipeline, int first) {
    const hl_timed_code *code = &pipeline->codes.items[first];
    size_t count = code->map->places.count;
    hl_timed_nest nest = {code, hl_alloc(count, sizeof *nest.own), hl_alloc(count, sizeof *nest.total)};
    for (size_t i = 0; i < pipeline->codes.count; i++)
        for (size_t place = 0; pipeline->codes.items[i].like == first && place < count; place++)
            hl_sampled_add(&nest.own[place], pipeline->codes.items[i].places[place]);
    for (size_t place = count; place-- > 0;) {
        hl_sampled_add(&nest.total[place], nest.own[place]);
        int outer = code->map->places.items[place].outer;
        if (outer >= 0)
            hl_sampled_add(&nest.total[outer], nest.total[place]);
    }
    return nest;
}

static void add_nests(hl_pipeline_summary *summary, hl_times *times, int index) {
    const hl_timed_pipeline *pipeline = summary->timed;
    hl_map sampled = {0};
    for (size_t i = 0; i < pipeline->codes.count; i++)
        if (pipeline->codes.items[i].work.samples)
            hl_map_set(&sampled, (uint64_t)pipeline->codes.items[i].like, 1);
    if (!sampled.count && pipeline->codes.count)
        hl_map_set(&sampled, (uint64_t)hl_times_open_code(times, index, 0)->like, 1);
    for (int i = 0; (size_t)i < pipeline->codes.count; i++)
        if (hl_map_get(&sampled, (uint64_t)i))
            HL_PUSH(summary->nests, make_nest(pipeline, i));
    hl_map_fini(&sampled);
}

static int falling(uint64_t a, uint64_t b) {
    return (a < b) - (a > b);
}

/* Equals keep the order of their array. */
static int costliest_func_first(const void *left, const void *right) {
    const hl_timed_func *a = *(const hl_timed_func *const *)left, *b = *(const hl_timed_func *const *)right;
    return a->own.time != b->own.time ? falling(a->own.time, b->own.time) : (a > b) - (a < b);
}

static int costliest_call_first(const void *left, const void *right) {
    const hl_timed_call *a = *(const hl_timed_call *const *)left, *b = *(const hl_timed_call *const *)right;
    return a->own.time != b->own.time ? falling(a->own.time, b->own.time) : (a > b) - (a < b);
}

static uint64_t cost_of(const hl_pipeline_summary *summary) {
    return summary->run_time ? summary->run_time : summary->timed->work.elapsed;
}

static int costliest_pipeline_first(const void *left, const void *right) {
    const hl_pipeline_summary *a = left, *b = right;
    return cost_of(a) != cost_of(b) ? falling(cost_of(a), cost_of(b)) : strcmp(a->timed->name, b->timed->name);
}

static void add_funcs_and_calls(hl_pipeline_summary *summary) {
    const hl_timed_pipeline *pipeline = summary->timed;
    bool *shown = hl_alloc(pipeline->funcs.count + 1, sizeof *shown);
    for (size_t i = 0; i < summary->nests.count; i++) {
        const hl_timed_code *code = summary->nests.items[i].code;
        for (size_t func = 0; func < code->map->funcs.count; func++)
            shown[code->funcs[func]] |= code->map->funcs.items[func].role != HL_FUNC_INPUT;
    }
    for (size_t i = 0; i < pipeline->funcs.count; i++) {
        const hl_timed_func *func = &pipeline->funcs.items[i];
        if (shown[i] || func->own.samples || func->peak_bytes)
            HL_PUSH(summary->funcs, func);
    }
    free(shown);
    for (size_t i = 0; i < pipeline->calls.count; i++)
        if (pipeline->calls.items[i].own.samples)
            HL_PUSH(summary->calls, &pipeline->calls.items[i]);
    qsort(HL_RESERVE(summary->funcs, 1), summary->funcs.count, sizeof(void *), costliest_func_first);
    qsort(HL_RESERVE(summary->calls, 1), summary->calls.count, sizeof(void *), costliest_call_first);
}

const char *hl_counted_under(const hl_pipeline_summary *summary, const hl_timed_func *func) {
    const hl_timed_func *funcs = summary->timed->funcs.items;
    const hl_timed_code *code = summary->nests.count ? summary->nests.items[0].code : NULL;
    for (size_t i = 0; code && i < code->map->funcs.count; i++)
        if (&funcs[code->funcs[i]] == func && code->map->funcs.items[i].merged_into >= 0)
            return funcs[code->funcs[code->map->funcs.items[i].merged_into]].name;
    return NULL;
}

void hl_times_summarize(hl_times_summary *summary, hl_times *times) {
    *summary = (hl_times_summary){.times = times};
    for (int i = 0; (size_t)i < times->pipelines.count; i++) {
        const hl_timed_pipeline *timed = times->pipelines.items[i];
        if (!timed->runs && !timed->repeats && !timed->compilations && !timed->work.samples && !timed->allocations)
            continue;
        hl_pipeline_summary pipeline = {.timed = timed, .run_time = timed->cold + timed->warm.sum};
        add_nests(&pipeline, times, i);
        add_funcs_and_calls(&pipeline);
        HL_PUSH(summary->pipelines, pipeline);
    }
    qsort(HL_RESERVE(summary->pipelines, 1), summary->pipelines.count, sizeof *summary->pipelines.items,
          costliest_pipeline_first);
    hl_times_add_notes(summary);
}

void hl_times_summary_fini(hl_times_summary *summary) {
    for (size_t i = 0; i < summary->pipelines.count; i++) {
        hl_pipeline_summary *pipeline = &summary->pipelines.items[i];
        for (size_t j = 0; j < pipeline->nests.count; j++) {
            free(pipeline->nests.items[j].own);
            free(pipeline->nests.items[j].total);
        }
        free(pipeline->nests.items);
        free(pipeline->funcs.items);
        free(pipeline->calls.items);
    }
    for (size_t i = 0; i < summary->notes.count; i++)
        free(summary->notes.items[i]);
    free(summary->pipelines.items);
    free(summary->notes.items);
}
