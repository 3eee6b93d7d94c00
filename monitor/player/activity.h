/* What the player knows of code that is not traced: its runs, what each thread did, and the heap, over all that has
 * been read and not given up. Indices are those of hl_times (times.h). As in timeline.h, any thread may ask, a query
 * costs about as much as the pixels that it is for, and results are copies. */
#pragma once

#include "monitor/analysis/times/copy.h"
#include "monitor/player/timeline.h"

typedef enum hl_run_sort { HL_SORT_WARM, HL_SORT_COLD, HL_SORT_REPEAT, HL_SORT_TRACED } hl_run_sort;

/* A run that has ended. */
typedef struct hl_past_run {
    uint64_t begin[HL_AXIS_COUNT], end[HL_AXIS_COUNT];
    uint64_t number; /* Among those of its pipeline, from 1. */
    int pipeline;
    uint32_t thread;
    hl_run_sort sort;
} hl_past_run;

/* A thread waits while others finish the tasks that it has handed out, and is idle when it has no run or task. */
typedef enum hl_thread_state { HL_THREAD_IDLE, HL_THREAD_WAITING, HL_THREAD_WORKING } hl_thread_state;

typedef struct hl_thread_instant {
    uint32_t thread; /* The stream's index. */
    hl_thread ids;
    hl_thread_state state;
    hl_attribution at; /* While it works: that of its nearest sample, or else of its task. Else all are -1. */
} hl_thread_instant;

typedef struct hl_func_instant {
    int pipeline, func;
    uint64_t live_bytes;
} hl_func_instant;

typedef struct hl_instant {
    HL_ARRAY(hl_thread_instant) threads; /* All that have ever worked. */
    HL_ARRAY(hl_func_instant) allocated; /* Only the Funcs that have storage on the heap. */
} hl_instant;

/* Replaces what `instant` holds. */
void hl_activity_at(hl_timeline *timeline, uint64_t time, hl_instant *instant);
/* The time of the next sample, or change in what a thread does, after that time or before it; 0 if there is none. */
uint64_t hl_activity_step(hl_timeline *timeline, uint64_t time, bool forwards);

/* That time, if a thread works then; else the time at which the next begins to, or UINT64_MAX. */
uint64_t hl_activity_next_work(hl_timeline *timeline, uint64_t time);

/* ---- Sums ---- */

/* Those of all that has been read, a fraction of a second ago. Good until the next call of this. */
const hl_times *hl_player_times(hl_player *player);
/* A copy of those with the samples and threads of one run. */
hl_times_copy *hl_activity_sum_run(hl_timeline *timeline, const hl_times *all, const hl_past_run *run);

/* ---- Runs. A pipeline's are numbered from 1 in the order that they ended. ---- */

typedef struct hl_run_numbers {
    uint64_t first, end; /* Those that are kept. */
} hl_run_numbers;

hl_run_numbers hl_activity_runs(hl_timeline *timeline, int pipeline);
/* False if it is not kept. */
bool hl_activity_run(hl_timeline *timeline, int pipeline, uint64_t number, hl_past_run *run);
/* The first that ends at or after that time, or one past the last. */
uint64_t hl_activity_run_at(hl_timeline *timeline, int pipeline, uint64_t time);
/* The slowest of those sorts (a bit for each), or 0. */
uint64_t hl_activity_slowest(hl_timeline *timeline, int pipeline, hl_run_numbers among, uint32_t sorts);

typedef struct hl_run_group {
    uint64_t count, least, most, sum; /* Of the durations. */
    uint32_t sorts;
} hl_run_group;

/* Of `count` groups of `size` runs each. It is quickest if the size is a power of two that divides `first` - 1. */
void hl_activity_run_groups(hl_timeline *timeline, int pipeline, uint64_t first, uint64_t size, size_t count,
                            hl_run_group *groups);

/* ---- Over time ---- */

typedef struct hl_columns {
    uint64_t from, step;
    size_t count;
} hl_columns;

/* At most about `most` that cover the times. They lie on a fixed grid, so that none changes while a view pans. */
hl_columns hl_activity_columns(uint64_t from, uint64_t to, size_t most);

/* What samples are charged to. Either may be -1. */
typedef struct hl_owner {
    int pipeline, func;
} hl_owner;

typedef struct hl_thread_column {
    uint64_t working, waiting; /* Exact times, from the runs and tasks. */
    hl_owner owner;            /* Who had the most of its samples. */
    bool guessed;              /* It has none, so that is by its task. */
} hl_thread_column;

void hl_activity_thread(hl_timeline *timeline, uint32_t number, hl_columns columns, hl_thread_column *out);

/* The processor time of each owner in each column. */
typedef struct hl_owner_times {
    HL_ARRAY(hl_owner) owners;
    HL_ARRAY(uint64_t) times; /* The first owner's columns, then the second's, and so on. */
} hl_owner_times;

/* Replaces what `out` holds, with the samples of one thread, or of all if that is 0. */
void hl_activity_owners(hl_timeline *timeline, uint32_t thread, hl_columns columns, hl_owner_times *out);

/* The least and most bytes on the heap in each column: one Func's, or all if the owner has no pipeline. */
void hl_activity_heap(hl_timeline *timeline, hl_owner owner, hl_columns columns, uint64_t *least, uint64_t *most);

/* A sample, or a time in which a thread worked on one task, or on a run between tasks. */
typedef struct hl_work {
    uint64_t begin, end;
    hl_attribution at;
    hl_probe_kind kind; /* Of a sample, */
    uint32_t name;      /* which may have the name of the function that it was in. */
    bool is_task;
    uint64_t index; /* Of a task: as the `amount` of its bar. */
} hl_work;
typedef HL_ARRAY(hl_work) hl_works;

/* Each replaces `out` with those that touch the times. If there are more than `most` it gives none, and is false. */
bool hl_activity_samples(hl_timeline *timeline, uint32_t thread, uint64_t from, uint64_t to, size_t most,
                         hl_works *out);
bool hl_activity_spans(hl_timeline *timeline, uint32_t thread, uint64_t from, uint64_t to, size_t most, hl_works *out);
/* The time of the span's sample that stands for that time, or else of its last; 0 if it has none. */
uint64_t hl_activity_nearest_sample(hl_timeline *timeline, uint32_t number, uint64_t time, const hl_work *span);
