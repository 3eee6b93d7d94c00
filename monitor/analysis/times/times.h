/* Where the time goes: the sums of a stream's runs, probes and code. `profile`, `diff`, `--measure`, Perfetto's export
 * and the window all ask it. Its memory grows with the different pipelines and the threads, by some tens of bytes with
 * each compilation, and not with the runs. One thread uses it. Times are nanoseconds.
 *
 * A pipeline that is defined anew, which Halide renames ("blur", "blur_1", ...), stays one pipeline under its first
 * name for as long as its statement differs only in names and constants (shape.h). A run inside another, as of an
 * extern stage, has its own samples, which the outer one lacks. */
#pragma once

#include "monitor/analysis/times/durations.h"
#include "monitor/pipeline/code/code_map.h"
#include "monitor/pipeline/workload/arguments.h"
#include "proto/trace/probe.h"
#include "proto/trace/stream.h"

/* Processor time, as far as the samples tell. */
typedef struct hl_sampled {
    uint64_t samples, time;
    uint64_t elapsed; /* On the clock: each sample's time, divided among the threads that were working for its run. */
} hl_sampled;

static inline void hl_sampled_add(hl_sampled *sum, hl_sampled more) {
    *sum = (hl_sampled){sum->samples + more.samples, sum->time + more.time, sum->elapsed + more.elapsed};
}

enum { HL_SAMPLE_KINDS = HL_SAMPLE_UNKNOWN + 1 };

typedef struct hl_timed_func {
    char *name;
    hl_sampled own; /* In its own loops, with what those call, and their page faults. */
    hl_sampled by_kind[HL_SAMPLE_KINDS];
    /* On the heap. The first two are of the program's own runs, not of repeats. */
    uint64_t allocations, allocated_bytes, live_bytes, peak_bytes;
    uint64_t denormal_tasks; /* Those of its parallel loops that had denormal operands, in all runs and repeats. */
} hl_timed_func;

/* A parallel loop, over all untraced runs and repeats. */
typedef struct hl_timed_tasks {
    uint64_t launches, tasks;
} hl_timed_tasks;

/* A pipeline's machine code. Compilations and processes that have the same code share one. */
typedef struct hl_timed_code {
    const hl_code_map *map;   /* This and the next four are NULL until a probe needs them, or hl_times_open_code. */
    hl_sampled *places;       /* Each one's own, by the map's index. */
    hl_sampled *instructions; /* Likewise. A call has the time of what it called. */
    hl_timed_tasks *tasks;    /* By place. */
    int *funcs;               /* For each of the map's Funcs, an index into the pipeline's. */
    hl_sampled work;
    int like; /* The first of the pipeline's open codes whose places are the same as this one's: often itself. */
    struct hl_compiled *compiled;
} hl_timed_code;

/* A function outside the pipeline that its samples were in, such as expf or memcpy. */
typedef struct hl_timed_call {
    char *name;
    hl_probe_kind kind;
    hl_sampled own;
} hl_timed_call;

/* The launches of one GPU kernel; or all copies in one direction, or all waits, whose name is "". */
typedef struct hl_timed_gpu {
    char *name;
    hl_probe_kind kind;
    uint64_t count, bytes, time;
} hl_timed_gpu;

/* With so many samples of warm runs, and no fewer than of the cold one, the cold one's are taken out again. */
enum { HL_ENOUGH_SAMPLES = 100 };

typedef struct hl_timed_pipeline {
    char *name;
    uint64_t runs;       /* The program's own. Among them are the next two, which are not timed. */
    uint64_t traced;     /* They traced themselves, or were captured. */
    uint64_t unfinished; /* They failed, or the stream has not both of their ends. */
    uint64_t repeats;
    uint64_t overlapped, nested; /* Runs that began while another was under way: beside it; inside it. */
    uint64_t cold;               /* How long the first took; 0 if that was not seen. */
    hl_durations warm;           /* The later ones, and the repeats. */
    uint64_t compilations, compile_time;
    hl_durations compiles;
    bool compiled_in_call; /* The latest compilation was part of a call of `realize`. */

    /* Of the warm runs, or else the cold one: the most threads that worked for one, and the time that they did. For the
     * rest of `threads` times the runs' duration they waited, asleep or not. */
    uint64_t threads, busy, tasks;

    /* Shares are of `work`: all samples but those of kind POOL and HLIVE. It is the sum of the Funcs' own, `setup`,
     * which is the pipeline's checks and bounds, and `unattributed`. Traced runs count only while there are no others.
     */
    hl_sampled work, setup, unattributed;
    hl_sampled setup_by_kind[HL_SAMPLE_KINDS];
    hl_sampled by_kind[HL_SAMPLE_KINDS];
    hl_sampled cold_work; /* The cold run's, which is part of all sums unless `cold_left_out`. */
    bool cold_left_out;

    uint64_t allocations, allocated_bytes, live_bytes, peak_bytes; /* As in a Func, with those of none. */
    uint64_t tallied_tasks, tallied_allocations; /* Counted as any others, but with no time, thread or lifetime. */
    HL_ARRAY(hl_timed_func) funcs;               /* Of all its open codes. */
    HL_ARRAY(hl_timed_code) codes;
    hl_call_arguments arguments; /* Of its largest call; empty if none was described. */
    uint64_t denormal_runs;      /* The runs and repeats whose own thread had denormal operands. */
    HL_ARRAY(hl_timed_call) calls;
    HL_ARRAY(hl_timed_gpu) gpu;
    /* Copies to the device that follow one to the host: in the same run, or else of the same buffer. The time is that
     * of both ways. The cold run's are apart, since it may also compile the kernels. */
    hl_timed_gpu round_trips, cold_round_trips;
    struct hl_pipeline_state *state;
} hl_timed_pipeline;

typedef struct hl_timed_thread {
    hl_thread ids;
    hl_sampled work;
    /* The time in which a run was under way: for a pool's thread any in its process, and else its own. Then the time in
     * which it worked: in a task, or in a run that was not waiting for tasks. */
    uint64_t present, busy;
} hl_timed_thread;

typedef struct hl_times {
    HL_ARRAY(hl_timed_pipeline *) pipelines; /* In the order that they appeared. */
    HL_ARRAY(hl_timed_thread) threads;       /* By the stream's index. Later threads may be missing. */
    hl_sampled all;                          /* Every sample that has to do with a run, */
    hl_sampled work, unattributed;           /* the sums of the pipelines', with those that have no pipeline, */
    hl_sampled outside;                      /* and the rest of the program. */
    uint64_t live_bytes, peak_bytes;
    uint64_t hlive_time; /* What the shim did between runs. */
    uint64_t processes;
    hl_timed_gpu early_gpu; /* All that a process did on a GPU before its first run. */
    char limits[512];       /* From hl_times_end: the stream's HL_NOTE_LIMITS, or empty. */
    HL_ARRAY(char *) notes; /* From hl_times_end: sentences on what the stream lacks. */
    struct hl_times_state *state;
} hl_times;

/* What a probe was about. Each is an index, or -1: into `pipelines`, that one's `funcs` and `codes`, and that code's
 * places and instructions. They stay good. */
typedef struct hl_attribution {
    int pipeline, func, code, place, instruction;
    bool waiting; /* A sample of a thread that had no work. */
} hl_attribution;

void hl_times_init(hl_times *times);
void hl_times_fini(hl_times *times);
/* Takes every event that is no load or store, just after the stream has. The result is for a probe; a begin or end of
 * a run or task gets the pipeline alone, but the begin of an untraced task gets its loop too. */
hl_attribution hl_times_put(hl_times *times, const hl_stream *stream, const hl_event *event);
/* After the last event: counts the runs that are still open, and compilations of which nothing else came. */
void hl_times_end(hl_times *times, const hl_stream *stream);

/* Makes the code's map if there is none yet, which adds its Funcs to the pipeline's. */
hl_timed_code *hl_times_open_code(hl_times *times, int pipeline_index, int code_index);

/* The time that the pipeline's threads waited in the runs that `busy` is of. */
uint64_t hl_timed_waiting(const hl_timed_pipeline *pipeline);
