/* activity.h from within. It is part of the timeline, and under its lock: activity_index.c builds it, and the other
 * activity*.c answer. All series here are searched by time alone. */
#pragma once

#include "monitor/player/activity.h"
#include "monitor/player/series.h"

/* Samples are also summed by owner in buckets of time, at several levels, so that a query reads only a few buckets for
 * each column. The finest last 8 ms, and each level's are four times as long as the last's. */
enum { HL_BUCKET_LEVELS = 7 };

static inline uint64_t hl_bucket_length(int level) {
    return UINT64_C(1) << (23 + 2 * level);
}

/* What many samples or spans have in common. Their entries' `name` is the index of one. */
typedef struct hl_cause {
    hl_attribution at;
    hl_probe_kind kind;
    uint32_t name, owner;
} hl_cause;

static inline bool hl_cause_is_work(const hl_cause *cause) {
    return !cause->at.waiting && cause->kind != HL_SAMPLE_POOL && cause->kind != HL_SAMPLE_HLIVE;
}

typedef struct hl_owner_sum {
    uint32_t owner;
    uint64_t time;
} hl_owner_sum;

typedef struct hl_buckets {
    hl_series ended; /* A point for each owner in a bucket: its start, the time as amount, and the owner as thread. */
    uint64_t start;  /* Of the one that is being filled: */
    HL_ARRAY(hl_owner_sum) sums;
} hl_buckets;

/* The times in which a thread was in one state. Each entry's amount is the length of all before it. */
typedef struct hl_spans {
    hl_series ended;
    uint64_t total;
} hl_spans;

typedef struct hl_open_work {
    const hl_scope *scope;
    uint32_t cause;
} hl_open_work;

typedef struct hl_thread_activity {
    hl_thread ids;
    bool has_worked, has_scopes;
    hl_spans working, waiting; /* An entry has its scope's kind, and as `pipeline` a task's index if `detail` is set. */
    hl_thread_state state;
    hl_series_entry open; /* The span of that state. It begins where the last ended, also while it is idle. */
    /* Each covers the time that it is drawn over, and has its duration as amount. Its `pipeline` is the number of
     * threads that were working. */
    hl_series samples;
    uint64_t sampled_until;
    hl_buckets levels[HL_BUCKET_LEVELS];
    HL_ARRAY(hl_open_work) stack; /* The builder's own. */
} hl_thread_activity;

typedef struct hl_owner_activity {
    hl_owner owner;
    hl_series heap; /* Points, each with the bytes from then on. */
} hl_owner_activity;

typedef struct hl_pipeline_activity {
    hl_series runs; /* Each has its duration as amount, and its sort as kind. */
    uint64_t warm_seen;
} hl_pipeline_activity;

/* Empty when zeroed. */
typedef struct hl_activity_index {
    HL_ARRAY(hl_thread_activity *) threads; /* By the stream's index; NULL for one that has done nothing. */
    HL_ARRAY(hl_pipeline_activity *) pipelines;
    HL_ARRAY(hl_owner_activity *) owners;
    HL_ARRAY(hl_cause) causes;
    hl_map owner_index, cause_index;
    uint32_t working; /* Threads, now. */
} hl_activity_index;

static inline uint64_t hl_owner_key(hl_owner owner) {
    return (uint64_t)(uint32_t)owner.pipeline << 32 | (uint32_t)owner.func;
}

static inline const hl_thread_activity *hl_activity_of(const hl_activity_index *index, uint32_t thread) {
    return thread < index->threads.count ? index->threads.items[thread] : NULL;
}

/* The time that the thread had spent in that state by then. Only differences mean anything. */
uint64_t hl_activity_spent(const hl_thread_activity *thread, hl_thread_state state, uint64_t time, size_t *hint);

/* For the builder, which holds the lock. The first two take an untraced run or task. */
void hl_activity_begin(hl_timeline *timeline, const hl_stream *stream, const hl_scope *scope, hl_attribution at);
void hl_activity_end(hl_timeline *timeline, const hl_stream *stream, const hl_scope *scope);
void hl_activity_probe(hl_timeline *timeline, const hl_stream *stream, const hl_event *event, const hl_times *times,
                       hl_attribution at);
/* Takes any run that is whole, and gives it its number. A warm one may turn out to be cold. */
void hl_activity_add_run(hl_timeline *timeline, const hl_times *times, hl_past_run *run);
void hl_activity_drop(hl_timeline *timeline, uint64_t time);
void hl_activity_fini(hl_timeline *timeline);
