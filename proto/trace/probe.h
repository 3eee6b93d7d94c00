/* Probes: what hlive observes of code that has no tracing compiled in. A probe is an event of kind HL_PROBE. It comes
 * in the order of its time, like a scope event, and its `scope` is the innermost that its thread has open.
 *
 * Addresses are those of the thread's process. code.h tells what lies at them. */
#pragma once

#include "proto/trace/event.h"

/* Notes on a process: "perf N Hz", "ptrace N Hz" or "none"; and, for people, what the samples lack and why. */
#define HL_NOTE_SAMPLER "sampler"
#define HL_NOTE_SAMPLER_LIMITS "sampler_limits"

/* A reader passes over the kinds that it does not know. */
typedef enum hl_probe_kind {
    /* Samples: the thread was at `address`, which stands for the `duration` of processor time up to now. Where that is
     * outside the pipelines, `caller` is the return address into the innermost one, or 0, and the event's name is the
     * function's or else the library's, if either is known. The pool, the allocator and the shim have their own time in
     * the kernel, where that can be told. */
    HL_SAMPLE_PIPELINE,
    HL_SAMPLE_KERNEL,    /* Such as a page fault. `address` is where the thread entered the kernel, or near it, or 0. */
    HL_SAMPLE_POOL,      /* Halide's thread pool and its locks: handing out tasks, or waiting for them. */
    HL_SAMPLE_ALLOCATOR, /* halide_malloc, halide_free and what they call. */
    HL_SAMPLE_LIBM,
    HL_SAMPLE_HLIVE,   /* The shim. */
    HL_SAMPLE_OTHER,   /* Any other function or library, such as memcpy or an extern stage. */
    HL_SAMPLE_UNKNOWN, /* Nothing is known of the address, or the samples were lost. */

    /* halide_malloc gave `bytes` at `address` to `caller`, a return address; halide_free took `address` back. */
    HL_PROBE_ALLOCATE = 16,
    HL_PROBE_FREE,
    /* An argument (hl_argument_probe), of that name, of the run that the thread has just ended. A call's come in a row.
     * Not every call is described, but the first is, and others now and then. */
    HL_PROBE_ARGUMENT,
    /* An instruction had a denormal operand: in the task that is about to end, whose function `caller` lies in; or,
     * with no `caller`, in the run that the thread has just ended. */
    HL_PROBE_DENORMAL,
    /* What has no events of its own, and was only counted since the last such probe: `address` launches, with `bytes`
     * tasks in all, of the loop whose function `caller` lies in; `address` allocations, of `bytes` in all. */
    HL_PROBE_TALLIED_LOOPS,
    HL_PROBE_TALLIED_ALLOCATIONS,

    /* Intervals, which took `duration` and have just ended. */
    /* Of the JIT pipeline of that name. `bytes` has the nanoseconds that were hlive's. There is a `caller` only if the
     * program left it to `realize`. */
    HL_INTERVAL_COMPILE = 32,
    HL_INTERVAL_HLIVE,     /* Work that the shim did between runs. The name says what. */
    HL_INTERVAL_KERNEL,    /* The launch of the GPU kernel of that name, on buffers of `bytes`. */
    HL_INTERVAL_TO_DEVICE, /* A copy of `bytes`, for the buffer at `address`, by `caller`. */
    HL_INTERVAL_TO_HOST,
    HL_INTERVAL_DEVICE_WAIT, /* Waiting for the device to finish. */
} hl_probe_kind;

typedef struct hl_probe {
    hl_probe_kind kind;
    uint64_t address, caller, bytes, duration; /* 0 where the kind has none. The last is in nanoseconds. */
} hl_probe;

/* The name of the HL_INTERVAL_HLIVE that comes before each captured run, which is the next run of its thread. */
#define HL_CAPTURE_WORK "compiling for a capture"

/* The `count` of a run's begin and of its scope. It is 0 for a run that traces itself. */
enum {
    HL_RUN_UNTRACED = 1, /* The shim saw the call. Tasks and probes are all that there is inside. */
    HL_RUN_REPEAT = 2,   /* And it made the call itself, on a copy of the program's inputs. */
};

/* The begin of a task in such a run has this many `coords`: its loop's min and extent (0 if unknown), then the low and
 * high half of the address of its function. */
enum { HL_TASK_WORDS = 4 };

static inline bool hl_is_sample(hl_probe_kind kind) {
    return kind <= HL_SAMPLE_UNKNOWN;
}

static inline bool hl_is_interval(hl_probe_kind kind) {
    return kind >= HL_INTERVAL_COMPILE && kind <= HL_INTERVAL_DEVICE_WAIT;
}

/* An event has the kind as its `value_index`, the address as its `count`, and the rest as this many `coords`. */
enum { HL_PROBE_WORDS = 6 };

static inline void hl_probe_pack(const hl_probe *probe, int32_t words[HL_PROBE_WORDS]) {
    memcpy(words, (const uint64_t[]){probe->caller, probe->bytes, probe->duration}, HL_PROBE_WORDS * sizeof *words);
}

/* Of an HL_PROBE. Words that it lacks are 0. */
static inline hl_probe hl_probe_of(const hl_event *event) {
    uint64_t fields[HL_PROBE_WORDS / 2] = {0};
    if (event->coord_count)
        memcpy(fields, event->coords,
               4 * (size_t)(event->coord_count < HL_PROBE_WORDS ? event->coord_count : HL_PROBE_WORDS));
    return (hl_probe){(hl_probe_kind)event->value_index, event->count, fields[0], fields[1], fields[2]};
}

enum { HL_ARGUMENT_DIMS = 8 };
enum { HL_ARGUMENT_SCALAR, HL_ARGUMENT_INPUT, HL_ARGUMENT_OUTPUT };

/* The `coords` of an HL_PROBE_ARGUMENT after the first HL_PROBE_WORDS. They end with its last dimension. */
typedef struct hl_argument_probe {
    double value;            /* Of a scalar. */
    int32_t position, count; /* Among the call's arguments. */
    int32_t role;            /* HL_ARGUMENT_* */
    int32_t type_code, type_bits;
    int32_t dim_count;
    struct {
        int32_t min, extent, stride;
    } dims[HL_ARGUMENT_DIMS];
} hl_argument_probe;

/* Of an HL_PROBE_ARGUMENT. */
static inline hl_argument_probe hl_argument_probe_of(const hl_event *event) {
    hl_argument_probe argument = {0};
    size_t size = event->coord_count > HL_PROBE_WORDS ? 4 * (size_t)(event->coord_count - HL_PROBE_WORDS) : 0;
    if (size)
        memcpy(&argument, event->coords + HL_PROBE_WORDS, size < sizeof argument ? size : sizeof argument);
    if (argument.dim_count < 0 || argument.dim_count > HL_ARGUMENT_DIMS)
        argument.dim_count = 0;
    return argument;
}

/* Arguments are told of traced runs too, so they are no sign of a profile. */
static inline bool hl_is_timing_probe(const hl_event *event) {
    return event->kind == HL_PROBE && event->value_index != HL_PROBE_ARGUMENT;
}
