#include "monitor/analysis/times/as_profile.h"

#include <stdlib.h>

enum { MOST_BATCHES = 8, LEAST_BATCH = 3 };

/* Neighbouring runs are alike, since the machine's clock, caches and other work change slowly. So the quartiles alone
 * would understate how far the median may move, and they are widened to the medians of stretches of runs. */
static hl_run_spread spread_of(const hl_timed_pipeline *timed) {
    const hl_durations *warm = &timed->warm;
    hl_run_spread spread = {.cold = (double)timed->cold};
    if (!warm->count)
        return spread;
    spread.min = (double)warm->min;
    spread.max = (double)warm->max;
    spread.low = (double)hl_durations_quantile(warm, 0.25);
    spread.high = (double)hl_durations_quantile(warm, 0.75);
    size_t count = warm->kept.count, batches = HL_MIN(count / LEAST_BATCH, MOST_BATCHES);
    for (size_t i = 0; i < batches; i++) {
        hl_durations batch = *warm;
        batch.kept.items += count * i / batches;
        batch.count = batch.kept.count = count * (i + 1) / batches - count * i / batches;
        double median = (double)hl_durations_quantile(&batch, 0.5);
        spread.low = HL_MIN(spread.low, median);
        spread.high = HL_MAX(spread.high, median);
    }
    return spread;
}

static void add_entry(hl_profile_pipeline *pipeline, const char *name, hl_profile_kind kind, hl_profile_cost cost) {
    HL_PUSH(pipeline->entries, (hl_profile_entry){hl_strdup(name), kind, -1, 0, cost, cost.time});
}

/* By the index of the pipeline's Funcs. The caller frees it. */
static bool *find_computed(const hl_timed_pipeline *timed) {
    bool *computed = hl_alloc(timed->funcs.count, sizeof *computed);
    for (size_t c = 0; c < timed->codes.count; c++) {
        const hl_timed_code *code = &timed->codes.items[c];
        for (size_t i = 0; code->map && i < code->map->funcs.count; i++)
            computed[code->funcs[i]] |= code->map->funcs.items[i].role != HL_FUNC_INPUT;
    }
    return computed;
}

static hl_profile_pipeline convert(const hl_timed_pipeline *timed) {
    hl_profile_pipeline pipeline = {
        .name = hl_strdup(timed->name),
        .runs = HL_MAX(timed->runs - timed->traced, 1),
        .timed_runs = HL_MAX(timed->warm.count, 1),
        .samples = timed->work.samples,
        .cost.time = (double)(timed->warm.count ? hl_durations_quantile(&timed->warm, 0.5) : timed->cold),
        .spread = spread_of(timed),
    };
    double runs = (double)pipeline.runs, elapsed = (double)timed->work.elapsed, unbilled = pipeline.cost.time;
    pipeline.cost.threads = elapsed > 0 ? (double)timed->work.time / elapsed : 0;
    pipeline.cost.heap_peak = (double)timed->peak_bytes;
    pipeline.cost.allocations = (double)timed->allocations / runs;
    pipeline.cost.allocated_bytes = (double)timed->allocated_bytes / runs;
    bool *computed = find_computed(timed);
    for (size_t i = 0; i < timed->funcs.count; i++) {
        const hl_timed_func *func = &timed->funcs.items[i];
        hl_profile_cost cost = {
            .time = elapsed > 0 ? pipeline.cost.time * (double)func->own.elapsed / elapsed : 0,
            .threads = func->own.elapsed ? (double)func->own.time / (double)func->own.elapsed : 0,
            .heap_peak = (double)func->peak_bytes,
            .allocations = (double)func->allocations / runs,
            .allocated_bytes = (double)func->allocated_bytes / runs,
        };
        unbilled -= cost.time;
        if (computed[i])
            add_entry(&pipeline, func->name, HL_PROFILE_FUNC, cost);
    }
    free(computed);
    if (unbilled >= 1)
        add_entry(&pipeline, "overhead", HL_PROFILE_OVERHEAD, (hl_profile_cost){.time = unbilled});
    return pipeline;
}

void hl_times_as_profile(const hl_times *times, hl_profile *profile) {
    *profile = (hl_profile){0};
    for (size_t i = 0; i < times->pipelines.count; i++)
        if (times->pipelines.items[i]->cold || times->pipelines.items[i]->warm.count)
            HL_PUSH(profile->pipelines, convert(times->pipelines.items[i]));
}
