/* Builds the index of untraced code, on the thread that reads the source. As in hl_times, a thread works while its
 * innermost run or task has no task open inside it, and else waits. */
#include "monitor/player/tracks.h"

#include <stdlib.h>

static hl_thread_activity *thread_of(hl_activity_index *index, const hl_stream *stream, uint32_t number) {
    index->threads.count = HL_MAX(index->threads.count, (size_t)number + 1);
    hl_thread_activity **thread = &HL_RESERVE(index->threads, index->threads.count)[number];
    if (*thread)
        return *thread;
    hl_thread_activity *added = *thread = hl_alloc(1, sizeof *added);
    added->ids = stream->threads.items[number];
    added->working.ended.entry_size = added->waiting.ended.entry_size = added->samples.entry_size = HL_INTERVAL_SIZE;
    for (int level = 0; level < HL_BUCKET_LEVELS; level++)
        added->levels[level].ended.entry_size = HL_POINT_SIZE;
    return added;
}

static uint32_t owner_number(hl_activity_index *index, hl_owner owner) {
    uint64_t found = hl_map_get(&index->owner_index, hl_owner_key(owner));
    if (!found) {
        hl_owner_activity added = {owner, .heap.entry_size = HL_POINT_SIZE};
        HL_PUSH(index->owners, hl_memdup(&added, sizeof added));
        hl_map_set(&index->owner_index, hl_owner_key(owner), found = index->owners.count);
    }
    return (uint32_t)found - 1;
}

static uint32_t cause_number(hl_activity_index *index, hl_attribution at, hl_probe_kind kind, uint32_t name) {
    const int parts[] = {at.pipeline, at.func, at.code, at.place, at.instruction, at.waiting, (int)kind, (int)name};
    uint64_t key = hl_hash(parts, sizeof parts), found = hl_map_get(&index->cause_index, key);
    if (!found) {
        uint32_t owner = owner_number(index, (hl_owner){at.pipeline, at.func});
        HL_PUSH(index->causes, (hl_cause){at, kind, name, owner});
        hl_map_set(&index->cause_index, key, found = index->causes.count);
    }
    return (uint32_t)found - 1;
}

/* Ends the thread's span, and begins the next, in that state. */
static void change_state(hl_timeline *timeline, hl_thread_activity *thread, hl_thread_state state,
                         hl_series_entry next) {
    uint64_t now = next.begin[HL_AXIS_TIME] = HL_MAX(next.begin[HL_AXIS_TIME], thread->open.begin[HL_AXIS_TIME]);
    hl_series_entry last = thread->open;
    hl_thread_state was = thread->state;
    timeline->activity.working += (uint32_t)((state == HL_THREAD_WORKING) - (was == HL_THREAD_WORKING));
    thread->state = state;
    thread->open = next;
    thread->has_worked |= state == HL_THREAD_WORKING;
    if (was == HL_THREAD_IDLE || now == last.begin[HL_AXIS_TIME])
        return;
    hl_spans *spans = was == HL_THREAD_WORKING ? &thread->working : &thread->waiting;
    last.end[HL_AXIS_TIME] = now;
    last.amount = spans->total;
    spans->total += now - last.begin[HL_AXIS_TIME];
    hl_timeline_append(timeline, &spans->ended, &last);
}

static void follow_stack(hl_timeline *timeline, const hl_stream *stream, hl_thread_activity *thread) {
    hl_series_entry next = {.begin[HL_AXIS_TIME] = stream->time};
    if (!thread->stack.count) {
        change_state(timeline, thread, HL_THREAD_IDLE, next);
        return;
    }
    const hl_open_work *top = &thread->stack.items[thread->stack.count - 1];
    next.name = top->cause;
    next.kind = top->scope->kind;
    next.detail = next.kind == HL_BEGIN_TASK && top->scope->count;
    next.pipeline = (uint32_t)(top->scope->count - 1);
    change_state(timeline, thread, top->scope->newest_inner ? HL_THREAD_WAITING : HL_THREAD_WORKING, next);
}

/* The thread that handed a task out may begin or cease to wait. */
static void follow_launcher(hl_timeline *timeline, const hl_stream *stream, const hl_scope *scope) {
    const hl_scope *outer = scope->outer;
    if (!outer || outer->thread == scope->thread || !hl_activity_of(&timeline->activity, outer->thread))
        return;
    hl_thread_activity *thread = timeline->activity.threads.items[outer->thread];
    bool is_top = thread->stack.count && thread->stack.items[thread->stack.count - 1].scope == outer;
    if (is_top && (thread->state == HL_THREAD_WAITING) != (outer->newest_inner != NULL))
        follow_stack(timeline, stream, thread);
}

void hl_activity_begin(hl_timeline *timeline, const hl_stream *stream, const hl_scope *scope, hl_attribution at) {
    hl_thread_activity *thread = thread_of(&timeline->activity, stream, scope->thread);
    thread->has_scopes = true;
    HL_PUSH(thread->stack, (hl_open_work){scope, cause_number(&timeline->activity, at, HL_SAMPLE_PIPELINE, 0)});
    follow_stack(timeline, stream, thread);
    follow_launcher(timeline, stream, scope);
}

void hl_activity_end(hl_timeline *timeline, const hl_stream *stream, const hl_scope *scope) {
    hl_thread_activity *thread = thread_of(&timeline->activity, stream, scope->thread);
    /* After a failure, a thread's scopes may close in any order. */
    size_t at = thread->stack.count;
    while (at && thread->stack.items[at - 1].scope != scope)
        at--;
    if (!at)
        return;
    memmove(thread->stack.items + at - 1, thread->stack.items + at, (thread->stack.count - at) * sizeof(hl_open_work));
    if (at == thread->stack.count--)
        follow_stack(timeline, stream, thread);
    follow_launcher(timeline, stream, scope);
}

static void add_to_bucket(hl_timeline *timeline, hl_buckets *buckets, uint64_t start, hl_owner_sum sum) {
    /* A sum leaves the open bucket before it is appended, where a query may come between. */
    while (start != buckets->start && buckets->sums.count) {
        hl_owner_sum last = buckets->sums.items[--buckets->sums.count];
        hl_timeline_append(timeline, &buckets->ended,
                           &(hl_series_entry){{0, buckets->start}, .amount = last.time, .thread = last.owner});
    }
    buckets->start = start;
    size_t at = 0;
    while (at < buckets->sums.count && buckets->sums.items[at].owner != sum.owner)
        at++;
    if (at == buckets->sums.count)
        HL_PUSH(buckets->sums, (hl_owner_sum){sum.owner, 0});
    buckets->sums.items[at].time += sum.time;
}

static void add_sample(hl_timeline *timeline, const hl_stream *stream, const hl_event *event, hl_attribution at) {
    hl_activity_index *index = &timeline->activity;
    hl_probe probe = hl_probe_of(event);
    bool is_traced = event->scope && event->scope->run && !(event->scope->run->count & HL_RUN_UNTRACED);
    /* What is left with no pipeline is the rest of the program. */
    if (is_traced || (at.pipeline < 0 && probe.kind != HL_SAMPLE_PIPELINE))
        return;
    hl_thread_activity *thread = thread_of(index, stream, event->thread);
    uint32_t cause = cause_number(index, at, probe.kind, event->name);
    uint64_t now = stream->time, since = HL_MAX(thread->sampled_until, thread->open.begin[HL_AXIS_TIME]);
    hl_series_entry sample = {.begin[HL_AXIS_TIME] = HL_MAX(now - HL_MIN(probe.duration, now), since),
                              .end[HL_AXIS_TIME] = now,
                              .amount = probe.duration,
                              .name = cause,
                              .pipeline = HL_MAX(index->working, 1)};
    bool is_work = hl_cause_is_work(&index->causes.items[cause]);
    /* Where runs and tasks could not be seen, as in a program's own thread pool, the samples stand for them. */
    if (is_work && thread->state == HL_THREAD_IDLE && !thread->has_scopes) {
        change_state(timeline, thread, HL_THREAD_WORKING,
                     (hl_series_entry){.begin = {0, sample.begin[HL_AXIS_TIME]}, .kind = HL_PROBE, .name = cause});
        change_state(timeline, thread, HL_THREAD_IDLE, (hl_series_entry){.begin = {0, now}});
    }
    thread->sampled_until = now;
    hl_timeline_append(timeline, &thread->samples, &sample);
    for (int level = 0; is_work && level < HL_BUCKET_LEVELS; level++)
        add_to_bucket(timeline, &thread->levels[level], now - now % hl_bucket_length(level),
                      (hl_owner_sum){index->causes.items[cause].owner, probe.duration});
}

static void set_heap(hl_timeline *timeline, hl_owner owner, uint64_t time, uint64_t bytes) {
    uint32_t number = owner_number(&timeline->activity, owner);
    hl_timeline_append(timeline, &timeline->activity.owners.items[number]->heap,
                       &(hl_series_entry){.begin = {0, time}, .amount = bytes});
}

void hl_activity_probe(hl_timeline *timeline, const hl_stream *stream, const hl_event *event, const hl_times *times,
                       hl_attribution at) {
    hl_probe_kind kind = hl_probe_of(event).kind;
    if (hl_is_sample(kind))
        add_sample(timeline, stream, event, at);
    if (kind != HL_PROBE_ALLOCATE && kind != HL_PROBE_FREE)
        return;
    set_heap(timeline, (hl_owner){-1, -1}, stream->time, times->live_bytes);
    if (at.func >= 0)
        set_heap(timeline, (hl_owner){at.pipeline, at.func}, stream->time,
                 times->pipelines.items[at.pipeline]->funcs.items[at.func].live_bytes);
}

void hl_activity_add_run(hl_timeline *timeline, const hl_times *times, hl_past_run *run) {
    hl_activity_index *index = &timeline->activity;
    while (index->pipelines.count <= (size_t)run->pipeline) {
        hl_pipeline_activity added = {.runs.entry_size = HL_INTERVAL_SIZE};
        HL_PUSH(index->pipelines, hl_memdup(&added, sizeof added));
    }
    hl_pipeline_activity *pipeline = index->pipelines.items[run->pipeline];
    /* Whether the first run that was seen is the program's first is for hl_times to say. */
    uint64_t warm = times->pipelines.items[run->pipeline]->warm.count;
    if (run->sort == HL_SORT_WARM && warm == pipeline->warm_seen)
        run->sort = HL_SORT_COLD;
    pipeline->warm_seen = warm;
    run->number = pipeline->runs.dropped + pipeline->runs.count + 1;
    hl_series_entry entry = {
        .amount = run->end[HL_AXIS_TIME] - run->begin[HL_AXIS_TIME], .thread = run->thread, .kind = (uint8_t)run->sort};
    memcpy(entry.begin, run->begin, sizeof entry.begin);
    memcpy(entry.end, run->end, sizeof entry.end);
    hl_timeline_append(timeline, &pipeline->runs, &entry);
}

static void visit_series(hl_timeline *timeline, void (*visit)(hl_series *, hl_temp_store *, uint64_t), uint64_t time) {
    hl_activity_index *index = &timeline->activity;
    for (size_t i = 0; i < index->threads.count; i++) {
        hl_thread_activity *thread = index->threads.items[i];
        if (!thread)
            continue;
        visit(&thread->working.ended, timeline->temp_store, time);
        visit(&thread->waiting.ended, timeline->temp_store, time);
        visit(&thread->samples, timeline->temp_store, time);
        for (int level = 0; level < HL_BUCKET_LEVELS; level++)
            visit(&thread->levels[level].ended, timeline->temp_store, time - time % hl_bucket_length(level));
    }
    for (size_t i = 0; i < index->pipelines.count; i++)
        visit(&index->pipelines.items[i]->runs, timeline->temp_store, time);
    for (size_t i = 0; i < index->owners.count; i++)
        visit(&index->owners.items[i]->heap, timeline->temp_store, time);
}

static void drop_before(hl_series *series, hl_temp_store *temp_store, uint64_t time) {
    hl_series_drop(series, temp_store, HL_AXIS_TIME, time);
}

static void drop_all(hl_series *series, hl_temp_store *temp_store, uint64_t time) {
    (void)time;
    hl_series_fini(series, temp_store);
}

void hl_activity_drop(hl_timeline *timeline, uint64_t time) {
    visit_series(timeline, drop_before, time);
}

void hl_activity_fini(hl_timeline *timeline) {
    hl_activity_index *index = &timeline->activity;
    visit_series(timeline, drop_all, 0);
    for (size_t i = 0; i < index->threads.count; i++) {
        hl_thread_activity *thread = index->threads.items[i];
        for (int level = 0; thread && level < HL_BUCKET_LEVELS; level++)
            free(thread->levels[level].sums.items);
        free(thread ? thread->stack.items : NULL);
        free(thread);
    }
    for (size_t i = 0; i < index->pipelines.count; i++)
        free(index->pipelines.items[i]);
    for (size_t i = 0; i < index->owners.count; i++)
        free(index->owners.items[i]);
    free((void *)index->threads.items);
    free((void *)index->pipelines.items);
    free((void *)index->owners.items);
    free(index->causes.items);
    hl_map_fini(&index->owner_index);
    hl_map_fini(&index->cause_index);
}
