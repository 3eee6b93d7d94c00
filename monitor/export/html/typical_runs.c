#include "monitor/export/html/typical_runs.h"

#include <stdlib.h>

enum { MOST_STINTS = 1 << 20, MOST_CHARGED_RUNS = 256 };

typedef struct hl_followed_scope {
    int pipeline; /* Plus one; 0 if its run is not being followed. */
    uint32_t open_tasks;
    const char *func;
} followed_scope;

typedef struct hl_followed_thread {
    int pipeline; /* Plus one; 0 while it does not work. */
    uint64_t since;
    const char *func;
    bool is_sampled; /* `func` is that of a sample, and not only of the scope. */
} followed_thread;

static const char *keep_name(hl_typical_runs *runs, const char *name) {
    uint64_t key = hl_hash(name, strlen(name));
    if (!hl_map_get(&runs->name_index, key)) {
        HL_PUSH(runs->names, hl_strdup(name));
        hl_map_set(&runs->name_index, key, runs->names.count);
    }
    return runs->names.items[hl_map_get(&runs->name_index, key) - 1];
}

static followed_thread *thread_at(hl_typical_runs *runs, uint32_t index) {
    return &HL_RESERVE(runs->threads, (size_t)index + 1)[index];
}

/* Ends the thread's stint, and begins one in `scope` unless that is NULL or waits for its tasks. */
static void switch_to(hl_typical_runs *runs, uint32_t index, const followed_scope *scope, uint64_t now) {
    followed_thread *thread = thread_at(runs, index);
    hl_run_stints *run = thread->pipeline ? &runs->pipelines.items[thread->pipeline - 1].current : NULL;
    if (run && now > thread->since && thread->since >= run->began) {
        run->cut_short |= run->stints.count == MOST_STINTS;
        if (!run->cut_short)
            HL_PUSH(run->stints, (hl_stint){thread->since - run->began, now - run->began, index, thread->func});
    }
    bool works = scope && !scope->open_tasks;
    *thread = (followed_thread){works ? scope->pipeline : 0, now, works ? scope->func : NULL, false};
}

/* A sample names the Func from the one before it, or else from the start of the stint, to the next. */
static void take_sample(hl_typical_runs *runs, uint32_t index, const char *func, uint64_t now) {
    followed_thread *thread = thread_at(runs, index);
    if (!thread->pipeline || runs->pipelines.items[thread->pipeline - 1].current.rank == HL_RANK_TRACED)
        return;
    if (thread->is_sampled && thread->func != func)
        switch_to(runs, index, &(followed_scope){.pipeline = thread->pipeline}, now);
    thread->func = func;
    thread->is_sampled = true;
}

static void begin_run(hl_typical_runs *runs, const hl_times *times, const hl_scope *scope, int pipeline) {
    hl_typical_run *run = &HL_RESERVE(runs->pipelines, (size_t)pipeline + 1)[pipeline];
    runs->pipelines.count = HL_MAX(runs->pipelines.count, (size_t)pipeline + 1);
    const hl_timed_pipeline *timed = times->pipelines.items[pipeline];
    hl_run_rank rank = !(scope->count & HL_RUN_UNTRACED)                  ? HL_RANK_TRACED
                       : timed->runs - timed->traced + timed->repeats > 1 ? HL_RANK_WARM
                                                                          : HL_RANK_COLD;
    if (run->serial || rank < run->kept.rank)
        return;
    run->serial = scope->serial;
    run->current = (hl_run_stints){.rank = rank, .began = scope->time, .stints = run->current.stints};
    run->current.stints.count = 0;
    runs->scopes.items[scope->slot].pipeline = pipeline + 1;
}

static uint64_t distance(uint64_t a, uint64_t b) {
    return HL_MAX(a, b) - HL_MIN(a, b);
}

static void end_run(hl_typical_run *run, const hl_timed_pipeline *timed, uint64_t now) {
    hl_run_stints *ended = &run->current;
    ended->duration = ended->cut_short ? ended->stints.items[ended->stints.count - 1].end : now - ended->began;
    if (ended->rank > run->kept.rank) {
        run->count = run->total_time = 0;
        hl_map_fini(&run->idle.by_func);
        run->idle = (hl_idle_charges){0};
        for (size_t i = 0; i < run->busy.count; i++)
            run->busy.items[i] = 0;
    }
    run->count++;
    run->total_time += ended->duration;
    for (size_t i = 0; i < ended->stints.count; i++) {
        const hl_stint *stint = &ended->stints.items[i];
        run->busy.count = HL_MAX(run->busy.count, (size_t)stint->thread + 1);
        HL_RESERVE(run->busy, run->busy.count)[stint->thread] += stint->end - stint->begin;
    }
    size_t threads = 0;
    for (size_t i = 0; run->count <= MOST_CHARGED_RUNS && i < run->busy.count; i++)
        threads += run->busy.items[i] > 0;
    if (threads > 1)
        hl_idle_charge(&run->idle, ended, threads);
    /* Finding the median takes longer than a short run. */
    if (run->count < 64 || !(run->count & (run->count - 1)))
        run->median = hl_durations_quantile(&timed->warm, 0.5);
    if (run->count == 1 || distance(ended->duration, run->median) < distance(run->kept.duration, run->median)) {
        hl_run_stints spare = run->kept;
        run->kept = *ended;
        *ended = spare;
    }
}

static const char *func_of(hl_typical_runs *runs, const hl_times *times, hl_attribution at) {
    return at.func < 0 ? NULL : keep_name(runs, times->pipelines.items[at.pipeline]->funcs.items[at.func].name);
}

static void begin_scope(hl_typical_runs *runs, const hl_times *times, const hl_stream *stream, const hl_event *event,
                        hl_attribution at) {
    const hl_scope *scope = event->scope;
    followed_scope *scopes = HL_RESERVE(runs->scopes, stream->slots.count), *self = &scopes[scope->slot];
    followed_scope *outer = scope->outer ? &scopes[scope->outer->slot] : NULL;
    *self = scope->outer ? (followed_scope){outer->pipeline, 0, outer->func} : (followed_scope){0};
    if (scope->kind == HL_BEGIN_PIPELINE && !self->pipeline && !(event->flags & HL_IMPLIED) && at.pipeline >= 0)
        begin_run(runs, times, scope, at.pipeline);
    if (!self->pipeline)
        return;
    if (scope->kind == HL_PRODUCE)
        self->func = keep_name(runs, hl_stream_name(stream, scope->name));
    if (scope->kind == HL_BEGIN_TASK && outer) {
        self->func = at.func < 0 ? self->func : func_of(runs, times, at);
        if (!outer->open_tasks++)
            switch_to(runs, scope->outer->thread, NULL, event->time);
    }
    switch_to(runs, scope->thread, self, event->time);
}

static void end_scope(hl_typical_runs *runs, const hl_times *times, const hl_scope *scope, uint64_t now,
                      bool finished) {
    int pipeline = HL_RESERVE(runs->scopes, (size_t)scope->slot + 1)[scope->slot].pipeline;
    if (!pipeline)
        return;
    followed_scope *outer = scope->outer ? &runs->scopes.items[scope->outer->slot] : NULL;
    switch_to(runs, scope->thread, scope->kind == HL_BEGIN_TASK ? NULL : outer, now);
    if (scope->kind == HL_BEGIN_TASK && outer && !--outer->open_tasks)
        switch_to(runs, scope->outer->thread, outer, now);
    hl_typical_run *run = &runs->pipelines.items[pipeline - 1];
    if (run->serial != scope->serial)
        return;
    run->serial = 0;
    if (finished && now > run->current.began)
        end_run(run, times->pipelines.items[pipeline - 1], now);
}

void hl_typical_runs_put(hl_typical_runs *runs, const hl_times *times, const hl_stream *stream, const hl_event *event,
                         hl_attribution at) {
    if (hl_is_begin(event->kind))
        begin_scope(runs, times, stream, event, at);
    for (size_t i = 0; hl_is_end(event->kind) && i < stream->closed.count; i++)
        end_scope(runs, times, stream->closed.items[i], stream->time, !(event->flags & HL_IMPLIED));
    if (event->kind == HL_PROBE && hl_is_sample(hl_probe_of(event).kind) && at.func >= 0 && !at.waiting)
        take_sample(runs, event->thread, func_of(runs, times, at), event->time);
}

void hl_typical_runs_fini(hl_typical_runs *runs) {
    for (size_t i = 0; i < runs->pipelines.count; i++) {
        free(runs->pipelines.items[i].kept.stints.items);
        free(runs->pipelines.items[i].current.stints.items);
        free(runs->pipelines.items[i].busy.items);
        hl_map_fini(&runs->pipelines.items[i].idle.by_func);
    }
    for (size_t i = 0; i < runs->names.count; i++)
        free(runs->names.items[i]);
    free(runs->pipelines.items);
    free(runs->scopes.items);
    free(runs->threads.items);
    free(runs->names.items);
    hl_map_fini(&runs->name_index);
}
