/* What the player knows of code that is not traced: its runs, what each thread did, and the heap, over all that has
 * been read and not given up. Indices are those of hl_times (times.h). As in timeline.h, any thread may ask, a query
 * costs about as much as the pixels that it is for, and results are copies. */
#pragma once

#include "monitor/analysis/times/times.h"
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
