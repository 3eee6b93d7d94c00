/* What the files of this folder share. */
#pragma once

#include "monitor/analysis/times/times.h"

#define HL_NO_ATTRIBUTION ((hl_attribution){-1, -1, -1, -1, -1, false})

typedef struct hl_address_range {
    uint64_t start, end;
} hl_address_range;

/* A code that differs from all that came before it. */
typedef struct hl_compiled {
    hl_code *code;    /* Until the map takes it over. */
    hl_code_map *map; /* Or NULL. */
    uint64_t shape;
    HL_ARRAY(hl_address_range) ranges;
} hl_compiled;

/* Where a process has a piece of one, perhaps under another name. */
typedef struct hl_loaded_range {
    uint64_t start, end;
    uint64_t offset; /* Add it to get the address that the map knows. */
    hl_compiled *compiled;
    uint32_t name; /* An index into `names`. */
} hl_loaded_range;

/* A name that runs, compilations or code have had. */
typedef struct hl_run_name {
    char *text;
    int pipeline;          /* Or -1 so far. */
    uint32_t plain;        /* The same without the "#2" that the relay gives to a namesake. */
    hl_compiled *compiled; /* The latest, until a run takes it. */
    uint64_t shape;        /* Of the latest, if it is of a JIT compilation; else 0. */
    uint64_t compile_time; /* Of a compilation that waits for its code to tell which pipeline it is of; else 0. */
    bool compiled_in_call;
    const struct hl_process_state *process; /* That of `shape`. */
} hl_run_name;

typedef struct hl_process_state {
    HL_ARRAY(hl_loaded_range) mappings; /* By address. They do not overlap. */
    HL_ARRAY(uint32_t) workers;         /* The threads of its pools. */
    HL_ARRAY(uint32_t) runs;            /* The slots of those that are open, oldest first. */
    /* Its latest compilation, if another process has a different pipeline of that name: only its run will tell whether
     * it is "name#2". There is none if `compiled` is NULL. */
    struct {
        hl_compiled *compiled;
        uint32_t name;
        uint64_t time;
    } namesake;
    uint64_t running_since;
    int latest_pipeline;              /* Plus one. */
    hl_map block_bytes, block_owners; /* By the address of each allocation. */
    hl_map copied_to_host;            /* By a buffer's address: how long that took, until it goes back. */
} hl_process_state;

/* An open run or task, by its slot. Each link is a slot plus one, or 0. */
typedef struct hl_open_scope {
    uint64_t serial;
    uint32_t thread;
    uint32_t outer, run; /* The run or task around it; the innermost run, which may be itself. */
    uint32_t below;      /* What its thread had open before it. */
    uint32_t open_inner; /* While there are any, its thread is at work in one of them, or waits. */

    /* The rest is of a run. */
    int pipeline;
    enum { HL_RUN_IS_WARM, HL_RUN_IS_COLD, HL_RUN_IS_REPEAT, HL_RUN_IS_TRACED } role;
    bool is_partial;
    uint32_t working; /* Threads, now. */
    uint64_t began, busy, tasks;
    uint64_t to_host_time; /* Of its copies since the last one to the device. */
    hl_map threads;
} hl_open_scope;

typedef struct hl_thread_state {
    hl_process_state *process;
    uint32_t top;     /* Its newest open scope. */
    uint32_t busy_in; /* The run that it works for, or 0. */
    uint64_t since;
    bool is_worker, is_busy;     /* It may be busy in a task whose run was not seen. */
    int ended_pipeline;          /* That of its latest run to end, plus one. */
    hl_call_arguments arguments; /* Of that run, so far. */
} hl_thread_state;

/* Samples that are in the sums for now, and may be taken out again. */
typedef struct hl_charge {
    hl_attribution to;
    hl_probe_kind kind;
    int call;
    hl_sampled amount;
} hl_charge;

typedef struct hl_pipeline_state {
    HL_ARRAY(hl_charge) provisional;
    hl_map provisional_index, func_index, call_index, gpu_index;
    bool saw_untraced;
} hl_pipeline_state;

typedef struct hl_times_state {
    hl_code_reader reader;
    HL_ARRAY(hl_compiled *) compiled;
    hl_map compiled_index; /* By a hash of shape and layout. */
    HL_ARRAY(hl_run_name) names;
    hl_map name_index, stream_names; /* By a hash of the text; by the stream's number. */
    hl_map shapes;                   /* The JIT pipeline that has each. */
    HL_ARRAY(hl_process_state *) processes;
    hl_map process_index;
    HL_ARRAY(hl_thread_state) threads;
    HL_ARRAY(hl_open_scope) scopes;
    uint64_t now;           /* The time of the latest event. */
    bool begun, from_start; /* There was a scope; the stream has the program's first. */
} hl_times_state;

/* times.c */
uint32_t hl_times_name(hl_times *times, const char *text);
uint32_t hl_times_stream_name(hl_times *times, const hl_stream *stream, uint32_t name);
/* Finds or adds the pipeline of one of those names. */
int hl_times_resolve(hl_times *times, uint32_t index);
/* Gives the process's `namesake` to the pipeline of that name. */
void hl_times_settle_namesake(hl_times *times, hl_process_state *process, uint32_t name);
hl_thread_state *hl_times_thread(hl_times *times, const hl_stream *stream, uint32_t index);

/* codes.c */
void hl_times_add_code(hl_times *times, hl_process_state *process, hl_code *code);
const hl_loaded_range *hl_times_find_mapping(const hl_process_state *process, uint64_t address);
/* Finds or adds the index of the pipeline's entry for it. */
int hl_times_code_index(hl_timed_pipeline *pipeline, hl_compiled *compiled);
void hl_compiled_free(hl_compiled *compiled);

/* runs.c */
int hl_times_begin_scope(hl_times *times, const hl_stream *stream, const hl_event *begin);
int hl_times_close_scope(hl_times *times, const hl_scope *scope, uint64_t time, bool finished);
/* The sums of that thread, as they would be if what it has open ended now. */
hl_timed_thread hl_times_thread_so_far(const hl_times *times, size_t index);
/* The run that the scope is in, or NULL. */
hl_open_scope *hl_times_open_run(const hl_times *times, const hl_scope *scope);

/* arguments.c */
void hl_times_put_argument(hl_times *times, const hl_stream *stream, const hl_event *event);

/* probes.c */
hl_attribution hl_times_put_probe(hl_times *times, const hl_stream *stream, const hl_event *event);
/* `pipeline` is that of the task's run. */
hl_attribution hl_times_locate_task(hl_times *times, const hl_stream *stream, const hl_event *begin, int pipeline);
void hl_times_add_charge(hl_times *times, const hl_charge *charge);
void hl_times_drop_provisional(hl_times *times, hl_timed_pipeline *pipeline);
