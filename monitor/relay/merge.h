/* The merge: owns a session, reads the rings of all its processes, and gives their events as one stream in causal
 * order. It never waits for a thread, trusts nothing in a ring, and once open cannot fail: what it cannot read or hold
 * becomes a gap or a trouble. One thread uses it, except where said.
 *
 *     while (!hl_merge_is_done(merge)) {
 *         for (const hl_event *event; (event = hl_merge_next(merge, UINT64_MAX));)
 *             put(hl_merge_stream(merge), event);
 *         if (hl_merge_wants_flush(merge)) { flush(); hl_merge_flushed(merge); }
 *         hl_merge_wait(merge, 10 * HL_MILLISECOND);
 *     }
 *
 * To hold a lossless program back, stop calling hl_merge_next, and call hl_merge_beat several times a second. */
#pragma once

#include "proto/ring/ring.h"
#include "proto/ring/rundir.h"
#include "proto/trace/code_set.h"
#include "proto/trace/span.h"
#include "proto/trace/stream.h"

/* A note beside those of stream.h, with no text: the process ended while Halide was compiling a pipeline. */
#define HL_NOTE_COMPILING "compiling"

typedef struct hl_merge hl_merge;

/* Where a thread was when its process went. */
typedef struct hl_last_words {
    uint32_t thread;
    const hl_scope *scope;  /* The innermost open one, or NULL. */
    const hl_event *access; /* Its last load or store, without a scope; or NULL. */
    bool unknown;           /* Its last scope events were dropped, so the other two are NULL wherever it was. */
} hl_last_words;

typedef struct hl_merge_options {
    /* A process to attach to, with those it forks from now on. With 0, processes come by HL_SESSION_VARIABLE. */
    int32_t pid;
    bool lossless;
    uint32_t timeout_ms; /* After which a silent relay releases the program; 0 for 5 s. */
    hl_filter filter;
    /* Optional. Called from hl_merge_next when all of a process's events have been given, before implied ends close its
     * scopes. `alive`: it was detached or left; else it ended or called exec. It may call hl_merge_note. */
    void (*on_gone)(void *context, int32_t pid, bool alive, const hl_last_words *threads, size_t count);
    void *context;
    /* A process that calls exec does not come back, as it does by HL_SESSION_VARIABLE or HL_TRACE_FILE. That is then a
     * trouble, and the process counts as having left. */
    bool exec_escapes;
    uint32_t wants;         /* HL_WANT_*. With HL_WANT_PROBES the merge samples the processes. */
    uint32_t sample_rate;   /* For each thread and second; 0 for the sampler's own. */
    const char *code_files; /* As in hl_order, or NULL. */
} hl_merge_options;

/* Once it returns, the program may be started, or has been attached to. */
hl_merge *hl_merge_open(const hl_merge_options *options, hl_error *error);
/* Leaves the processes running and idle, and removes the session's file. */
void hl_merge_close(hl_merge *merge);

const hl_stream *hl_merge_stream(const hl_merge *merge);
/* The codes that are in force. Some of their events may be yet to come. */
const hl_code_set *hl_merge_codes(const hl_merge *merge);
const hl_rundir *hl_merge_dir(const hl_merge *merge);
uint64_t hl_merge_session(const hl_merge *merge);
/* The value for HL_SESSION_VARIABLE. */
const char *hl_merge_session_path(const hl_merge *merge);
/* The value for HL_KEY_VARIABLE. */
uint64_t hl_merge_key(const hl_merge *merge);

/* The next event, already applied to the stream; NULL when it has caught up. A fast program can keep that from
 * happening for as long as it runs. The event is good until the next call. It may be a group that leaves the
 * stream's `packets` at or below `groups_until`. */
const hl_event *hl_merge_next(hl_merge *merge, uint64_t groups_until);
/* After NULL: sleeps until a ring is filling up, a process comes, exits or wants a flush, hl_merge_wake is called, or
 * the time is over. A trickle of events does not wake it, so `nanoseconds` is their latency. */
void hl_merge_wait(hl_merge *merge, uint64_t nanoseconds);

/* If it has given a sample lately, the time for which more can wait; else 0. Each waking of the relay or a viewer then
 * slows the program that is being timed. */
uint64_t hl_merge_sampling_latency(const hl_merge *merge);
/* Call it several times a second while holding a program back, or samples are lost. */
void hl_merge_collect_samples(hl_merge *merge);

/* These three may be called from any thread or a signal handler. Reading beats by itself. */
void hl_merge_wake(hl_merge *merge);
void hl_merge_beat(hl_merge *merge);
void hl_merge_set_lossless(hl_merge *merge, bool lossless);

void hl_merge_set_filter(hl_merge *merge, const hl_filter *filter);
/* Passes the request to every process. What cannot be done ends up in HL_NOTE_DECLINED. */
void hl_merge_capture(hl_merge *merge, const hl_capture *capture);
/* Adds a line to that note. */
void hl_merge_decline(hl_merge *merge, const char *sentence);
/* Whether a run is still to be captured, or is being. */
bool hl_merge_is_capturing(const hl_merge *merge);
/* Adds to HL_NOTE_DECLINED each of the `code_files` that no pipeline has taken so far. */
void hl_merge_tell_unused(hl_merge *merge);
/* Queues a note, such as HL_NOTE_ENDED, for hl_merge_next to give. A pid of 0 is the whole stream. */
void hl_merge_note(hl_merge *merge, int32_t pid, const char *key, const char *text);
/* Says why the stream is not whole, in an HL_NOTE_TROUBLE and in hl_merge_trouble. */
void hl_merge_add_trouble(hl_merge *merge, int32_t pid, const char *text);

/* Detaches from every process and takes no more. hl_merge_next goes on to give all that was emitted until now. */
void hl_merge_finish(hl_merge *merge);
/* After hl_merge_finish, or, if attached to a pid, once every process has gone: there will be no more events. */
bool hl_merge_is_done(const hl_merge *merge);
/* How many processes have ever joined. */
size_t hl_merge_joined(const hl_merge *merge);
/* Whether a process with Halide in it still runs, be it one that has joined or a fork of one that has yet to. */
bool hl_merge_has_processes(const hl_merge *merge);
/* The first few reasons why a process could not join or a ring could not be read, or why events were lost other than
 * by never-block mode; NULL if there is none. */
const char *hl_merge_trouble(const hl_merge *merge);

/* After NULL: whether a program is waiting for all that was given to reach its HL_TRACE_FILE. */
bool hl_merge_wants_flush(const hl_merge *merge);
void hl_merge_flushed(hl_merge *merge);
