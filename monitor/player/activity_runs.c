/* The queries about runs. */
#include "monitor/player/tracks.h"

/* Takes the lock. */
static const hl_series *lock_runs(hl_timeline *timeline, int pipeline) {
    static const hl_series none = {.entry_size = HL_INTERVAL_SIZE};
    pthread_mutex_lock(&timeline->lock);
    const hl_activity_index *index = &timeline->activity;
    return (size_t)pipeline < index->pipelines.count ? &index->pipelines.items[pipeline]->runs : &none;
}

/* Of that run, or of the nearest end of those that are kept. */
static size_t index_of(const hl_series *runs, uint64_t number) {
    return HL_MIN(number - HL_MIN(number, runs->dropped + 1), runs->count);
}

hl_run_numbers hl_activity_runs(hl_timeline *timeline, int pipeline) {
    const hl_series *runs = lock_runs(timeline, pipeline);
    size_t first = hl_series_find(runs, 0, HL_AXIS_TIME, timeline->extent.from[HL_AXIS_TIME]);
    hl_run_numbers kept = {runs->dropped + first + 1, runs->dropped + runs->count + 1};
    pthread_mutex_unlock(&timeline->lock);
    return kept;
}

bool hl_activity_run(hl_timeline *timeline, int pipeline, uint64_t number, hl_past_run *run) {
    const hl_series *runs = lock_runs(timeline, pipeline);
    bool is_kept = number > runs->dropped && index_of(runs, number) < runs->count;
    if (is_kept) {
        hl_series_entry entry = hl_series_get(runs, index_of(runs, number));
        *run = (hl_past_run){.number = number, .pipeline = pipeline, .thread = entry.thread, .sort = entry.kind};
        memcpy(run->begin, entry.begin, sizeof run->begin);
        memcpy(run->end, entry.end, sizeof run->end);
    }
    pthread_mutex_unlock(&timeline->lock);
    return is_kept;
}

uint64_t hl_activity_run_at(hl_timeline *timeline, int pipeline, uint64_t time) {
    const hl_series *runs = lock_runs(timeline, pipeline);
    uint64_t number = runs->dropped + hl_series_find(runs, 0, HL_AXIS_TIME, time) + 1;
    pthread_mutex_unlock(&timeline->lock);
    return number;
}

uint64_t hl_activity_slowest(hl_timeline *timeline, int pipeline, hl_run_numbers among, uint32_t sorts) {
    const hl_series *runs = lock_runs(timeline, pipeline);
    size_t found = hl_series_find_most(runs, index_of(runs, among.first), index_of(runs, among.end), sorts);
    uint64_t number = found == SIZE_MAX ? 0 : runs->dropped + found + 1;
    pthread_mutex_unlock(&timeline->lock);
    return number;
}

void hl_activity_run_groups(hl_timeline *timeline, int pipeline, uint64_t first, uint64_t size, size_t count,
                            hl_run_group *groups) {
    const hl_series *runs = lock_runs(timeline, pipeline);
    for (size_t i = 0; i < count; i++) {
        size_t from = index_of(runs, first + i * size), to = index_of(runs, first + (i + 1) * size);
        hl_summary all = hl_series_summary(runs, from, to);
        groups[i] = (hl_run_group){to - from, all.least, all.most, all.sum, all.kinds};
    }
    pthread_mutex_unlock(&timeline->lock);
}

static void add_samples(const hl_activity_index *index, uint32_t number, const hl_past_run *run, hl_times_copy *sums) {
    const hl_series *samples = &index->threads.items[number]->samples;
    for (size_t at = hl_series_find(samples, 0, HL_AXIS_TIME, run->begin[HL_AXIS_TIME]); at < samples->count; at++) {
        hl_series_entry sample = hl_series_get(samples, at);
        if (sample.end[HL_AXIS_TIME] > run->end[HL_AXIS_TIME])
            break;
        const hl_cause *cause = &index->causes.items[sample.name];
        if (cause->at.pipeline == run->pipeline)
            hl_times_copy_add_sample(sums, cause->at, cause->kind, number,
                                     (hl_sampled){1, sample.amount, sample.amount / sample.pipeline});
    }
}

hl_times_copy *hl_activity_sum_run(hl_timeline *timeline, const hl_times *all, const hl_past_run *run) {
    hl_times_copy *copy = hl_times_copy_new(all);
    hl_times *sums = &copy->times;
    hl_times_copy_forget_samples(copy);
    pthread_mutex_lock(&timeline->lock);
    const hl_thread_activity *caller = hl_activity_of(&timeline->activity, run->thread);
    for (uint32_t i = 0; i < sums->threads.count; i++) {
        const hl_thread_activity *thread = hl_activity_of(&timeline->activity, i);
        sums->threads.items[i].present = sums->threads.items[i].busy = 0;
        if (!thread || !caller || thread->ids.pid != caller->ids.pid)
            continue;
        size_t hint = 0;
        uint64_t before = hl_activity_spent(thread, HL_THREAD_WORKING, run->begin[HL_AXIS_TIME], &hint);
        sums->threads.items[i].busy =
            hl_activity_spent(thread, HL_THREAD_WORKING, run->end[HL_AXIS_TIME], &hint) - before;
        sums->threads.items[i].present = run->end[HL_AXIS_TIME] - run->begin[HL_AXIS_TIME];
        add_samples(&timeline->activity, i, run, copy);
    }
    pthread_mutex_unlock(&timeline->lock);
    return copy;
}
