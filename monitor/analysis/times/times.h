/* Where the time goes: the sums of a stream's runs, probes and code. `profile`, `diff`, `--measure`, Perfetto's export
 * and the window all ask it. Its memory grows with the pipelines and threads, but not with the runs. One thread uses
 * it. Times are nanoseconds. */
#pragma once

#include "monitor/pipeline/code/code_map.h"
#include "proto/trace/probe.h"
#include "proto/trace/stream.h"

/* Processor time, as far as the samples tell. */
typedef struct hl_sampled {
    uint64_t samples, time;
} hl_sampled;

enum { HL_KEPT_DURATIONS = 1024 };

/* The durations of runs. Beyond HL_KEPT_DURATIONS, `kept` is a fair sample of them. It is in the order of time. */
typedef struct hl_durations {
    uint64_t count, sum, min, max;
    HL_ARRAY(uint64_t) kept;
} hl_durations;

/* From 0 to 1; the median is at 0.5. It is 0 if there are none. */
uint64_t hl_durations_quantile(const hl_durations *durations, double fraction);

typedef struct hl_timed_func {
    char *name;
    hl_sampled own; /* In its own loops, with what those call, and their page faults. */
    uint64_t allocations, allocated_bytes, live_bytes, peak_bytes; /* On the heap. */
} hl_timed_func;

/* One compilation of a pipeline. */
typedef struct hl_timed_code {
    hl_code_map *map;
    hl_sampled *places;       /* Each one's own, by the map's index. */
    hl_sampled *instructions; /* Likewise. A call has the time of what it called. */
} hl_timed_code;

typedef struct hl_timed_pipeline {
    char *name;
    uint64_t runs;     /* The program's own. */
    uint64_t cold;     /* How long the first took; 0 if that was not seen. */
    hl_durations warm; /* The later ones, and the repeats. */
    uint64_t compilations, compile_time;
    hl_sampled work; /* All its samples but those of waiting. Shares are of this. */
    hl_sampled by_kind[HL_SAMPLE_UNKNOWN + 1];
    HL_ARRAY(hl_timed_func) funcs; /* Of all its compilations, by name. */
    HL_ARRAY(hl_timed_code) codes;
} hl_timed_pipeline;

typedef struct hl_timed_thread {
    hl_sampled work;
    uint64_t present, busy; /* The time in which any run was under way in its process; and that in which it worked. */
} hl_timed_thread;

typedef struct hl_times {
    HL_ARRAY(hl_timed_pipeline *) pipelines; /* In the order that they appeared. */
    HL_ARRAY(hl_timed_thread) threads;       /* By the stream's index. */
    hl_sampled all, unattributed;
    uint64_t live_bytes, peak_bytes;
    struct hl_times_state *state;
} hl_times;

/* What a probe was about. Each is an index, or -1: into `pipelines`, that one's `funcs` and `codes`, and that code's
 * places and instructions. They stay good. */
typedef struct hl_attribution {
    int pipeline, func, code, place, instruction;
} hl_attribution;

void hl_times_init(hl_times *times);
void hl_times_fini(hl_times *times);
/* Takes every event that is no load or store, just after the stream has. The result is for a probe. */
hl_attribution hl_times_put(hl_times *times, const hl_stream *stream, const hl_event *event);
