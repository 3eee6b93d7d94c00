/* What the merge's files share. merge.c picks the next record, merge_records.c turns records into events,
 * merge_join.c takes in processes, merge_processes.c follows them, and merge_session.c opens and closes it all. */
#pragma once

#include "monitor/relay/merge.h"
#include "monitor/relay/module_texts.h"
#include "monitor/relay/modules.h"
#include "monitor/relay/ptrace_sampler.h"
#include "proto/os/perf.h"
#include "proto/trace/code_set.h"
#include "proto/trace/probe.h"
#include "proto/trace/span_find.h"

typedef struct hl_member hl_member;

typedef struct hl_ring_site {
    hl_event event;                /* All but what each record brings. */
    uint32_t word, scattered_word; /* Of its two forms of record; 0 if it is undefined. */
    uint32_t parent_uid;           /* What the event's parent and scope were found from, */
    uint8_t layout;
    uint64_t epoch; /* and the merge's epoch at the time. */
} hl_ring_site;

/* The reading end of one ring. */
typedef struct hl_reader {
    hl_member *member;
    hl_ring *ring;
    const uint8_t *bytes;
    uint64_t tail, head, released; /* `head` is this round's; `released` is the tail that the writer knows. */
    uint64_t time;                 /* Of the last stamp passed, or the one in front. */
    uint64_t lost, reported;       /* The writer's count as this round began; how much of it has been given as gaps. */
    bool synced;                   /* A sync record of this session has been read. */
    bool ends_in_gap;              /* Events were dropped after the last load or store that was read. */
    uint32_t thread, current;      /* `current` is the uid of the thread's innermost scope. */
    uint32_t stragglers;           /* Records skipped before that. */
    bool is_worker;                /* Its thread has had a task that was in no scope of its own. */
    /* Of its last sample in a pipeline. The time is 0 after a probe. */
    uint64_t sampled_run, sampled_time, sampled_address;
    uint64_t freeing; /* The caller of halide_free, if that is the last that was seen of the thread; else 0. */
    hl_ring_site *sites;
    const hl_event *last; /* The last load or store, while that still lies in the ring. */
    hl_event last_access; /* A copy of it from then on; no lanes if there was none. */
    HL_ARRAY(int32_t) last_bytes;
} hl_reader;

/* A part of a JIT program's Halide runtime, which lies in no file. */
typedef struct hl_runtime_range {
    uint64_t address, size;
    char *name; /* The function's, or NULL. */
} hl_runtime_range;

/* A process of the session. */
struct hl_member {
    hl_segment *segment;
    size_t size;
    char *path;    /* NULL for System V shared memory, */
    int shared_id; /* which has this, */
    int file;      /* and not this: the open file, whose lock can be tested even once it has been removed. */
    int32_t pid;
    uint32_t thread; /* The main thread, which stands for the process. */
    uint32_t ring_bytes, max_rings, notes_version, troubles, flushes_seen, flushes_done;
    uint64_t reported; /* Of the segment's `lost`. */
    uint8_t layout;
    bool dead, parting; /* Seen before this round's snapshot, which therefore holds all its events. */
    HL_ARRAY(hl_reader *) readers;
    hl_map scopes; /* From uid to slot, plus one. */
    hl_modules modules;
    hl_map pipelines_run;               /* By name and identity. */
    HL_ARRAY(hl_runtime_range) runtime; /* By address. */
    enum { HL_LATEST_NONE, HL_LATEST_TRACED, HL_LATEST_UNTRACED } latest_run;
    hl_map unmapped;      /* The pages of samples for which no module was found. */
    hl_map in_halide;     /* Until there is a run: the threads whose last sample seemed to be in one. */
    char *sampler_limits; /* Of the sampler that was chosen, or NULL. */
    bool was_refused;     /* A sample of it, by the kernel. */
    uint32_t lost_probes; /* As last noted. */
};

/* What the merge knows of an open scope, by its slot. */
typedef struct hl_scope_origin {
    hl_member *member;
    uint32_t uid;
    bool hooked;
} hl_scope_origin;

/* An event that waits its turn: a note, a gap or an implied end. */
typedef struct hl_queued {
    hl_event event;
    char *text;
    uint32_t slot;   /* Of the scope to end, */
    uint64_t serial; /* unless it has been closed meanwhile. */
} hl_queued;

typedef struct hl_sampling {
    hl_perf *perf;             /* From the first process on, if the kernel allows it. */
    hl_ptrace_sampler *ptrace; /* From the first process that perf cannot sample. */
    hl_raw_samples samples;    /* By time. Those from `next` on have yet to be given, */
    size_t next;
    uint64_t until;                /* and those of them before this time come before any record. */
    uint64_t given_at;             /* The round that last gave one. */
    int32_t words[HL_PROBE_WORDS]; /* Of the event. */
} hl_sampling;

struct hl_merge {
    hl_stream stream;
    /* The part of `reader`'s ring that comes next, for as long as it has loads and stores. It began at `start`. */
    hl_cursor stretch;
    hl_reader *reader;
    const uint8_t *start;
    uint64_t epoch; /* Changes whenever a scope opens or closes, or a thread moves to another. */
    hl_span_finder finder;

    HL_ARRAY(hl_reader *) ready; /* A heap, by time, of the readers with something left in this round. */
    uint64_t now, horizon;       /* Stamps beyond the horizon wait for the next round. */
    uint64_t held_back;          /* The latest stamp that did, or 0. */
    uint64_t last_stamp;         /* The latest that has been passed. */
    HL_ARRAY(uint64_t) wakes;    /* The times since then at which a waiting writer was given room. */
    bool in_round, busy_round, caught_up;
    uint32_t bell;

    hl_event event;
    char *text; /* The event's, if it came from the queue. */
    HL_ARRAY(uint32_t) record;
    HL_ARRAY(hl_queued) queue;
    size_t queue_at;
    HL_ARRAY(hl_scope_origin) origins;
    uint32_t implied_ids;
    uint64_t codes_given;
    hl_code_set codes;
    hl_texts given; /* From the options' `code_files`. */
    hl_sampling sampling;
    hl_map pipeline_names; /* From a name and an identity to the name that is shown. */
    hl_map namesakes;      /* From a name to how many different pipelines have it. */

    hl_merge_options options;
    hl_rundir dir;
    char path[HL_PATH_BYTES];
    hl_session *session;
    uint64_t id, key;
    int session_file, report_socket; /* Either may be -1. */
    HL_ARRAY(hl_member *) members;
    size_t joined;
    uint32_t joins_seen, joins_found, joins_missed, failures_seen;
    hl_error join_failure; /* Why the latest segment that could not be mapped was not. */
    uint64_t checked;      /* When the processes were last checked for life. */
    bool finishing;
    char *trouble;
    char *declined; /* HL_NOTE_DECLINED so far, or NULL. */
    bool saw_runs;  /* In a process that has gone. */
};

/* merge_holds.c. Before a stamp is passed: returns whether it has queued an HL_NOTE_HELD, which comes first. */
bool hl_merge_note_hold(hl_merge *merge, const hl_reader *reader, uint64_t stamp_time);

/* merge.c */
void hl_merge_queue(hl_merge *merge, hl_queued queued);
void hl_merge_queue_gap(hl_merge *merge, uint32_t thread, uint64_t count);
void hl_merge_queue_end(hl_merge *merge, const hl_scope *scope);
/* Stops taking the stretch at hand, so that what was queued comes first. */
void hl_merge_interrupt(hl_merge *merge);

/* merge_capture.c */
void hl_member_forget_captures(const hl_member *member);
void hl_merge_tell_missed_captures(hl_merge *merge, const hl_member *member);

/* merge_code.c */
/* Takes over the code, gives it an id and queues it. The sampler then knows its addresses as a pipeline's. */
void hl_merge_put_code(hl_merge *merge, hl_member *member, hl_code *code);

/* merge_sampler.c */
/* The last step in taking in a process, which waits for it. */
void hl_member_start_sampling(hl_merge *merge, hl_member *member);
void hl_member_stop_sampling(hl_merge *merge, hl_member *member);
/* Says anew what its probes lack. */
void hl_member_note_limits(hl_merge *merge, hl_member *member);
void hl_sampling_fini(hl_sampling *sampling);

/* merge_callees.c */
typedef struct hl_callee_seen {
    hl_probe_kind kind;
    const char *name; /* The function's or the library's, or NULL. */
} hl_callee_seen;
/* Tells of a function of the JIT runtime or, without a name, of a stretch of them. None overlap. */
void hl_member_add_runtime(hl_member *member, uint64_t address, uint64_t size, const char *name);
/* Of an address in no pipeline. `stack` is the thread's, up to the pipeline that called. */
hl_callee_seen hl_member_callee(hl_member *member, uint64_t address, const uint64_t *stack, size_t words);

/* merge_samples.c */
/* Leaves the next sample in `merge->event`, applied. False if it does not matter, or something was queued first. */
bool hl_merge_take_sample(hl_merge *merge);

/* merge_modules.c */
/* Looks anew at what the process has mapped, and puts the code of the AOT pipelines that are new. */
void hl_member_read_modules(hl_merge *merge, hl_member *member);
/* Called for each run that begins. `shown` is what hl_merge_pipeline_name has made of the other two. */
void hl_member_note_run(hl_merge *merge, hl_member *member, uint32_t name, uint32_t shown, uint64_t identity);
/* As of the last look. Code that lies in no file is foreign. */
typedef enum hl_module_kind { HL_MODULE_UNKNOWN, HL_MODULE_FOREIGN, HL_MODULE_HALIDE } hl_module_kind;
hl_module_kind hl_member_module(const hl_member *member, uint64_t address);
/* The texts are good until the next look. */
typedef struct hl_symbol {
    const char *name;   /* Of the function, or NULL. */
    const char *module; /* As in hl_pid_mapping. */
    bool is_runtime; /* It is Halide's, as far as can be told of a stripped module: ask only outside the pipelines. */
} hl_symbol;
/* False if the module is unknown. The first call for each reads its symbols. */
bool hl_member_symbol(hl_member *member, uint64_t address, hl_symbol *symbol);
void hl_merge_read_given(hl_merge *merge);

/* merge_jit.c */
/* Takes a record of kind HL_CODE, as an event, and the file that it tells of. */
void hl_read_code(hl_merge *merge, hl_member *member, const hl_event *record);
/* The sections in such a file, but for the pipeline's name. What makes no sense is passed over. */
hl_code *hl_code_file_parse(const char *bytes, size_t size);

/* merge_records.c */
/* Takes a load or store, or a group of them, from the stretch, and counts it. NULL if there is none. */
const hl_event *hl_read_access(hl_merge *merge, uint64_t groups_until);
hl_record_reader hl_read_ahead;
bool hl_read_site_record(hl_merge *merge, hl_reader *reader, const void *bytes, size_t size);
void hl_read_sync(hl_merge *merge, hl_reader *reader, const void *bytes, size_t size);
typedef enum hl_read_result { HL_READ_EVENT, HL_READ_NOTHING, HL_READ_AGAIN, HL_READ_RUBBISH } hl_read_result;
/* An event is left in `merge->event`, applied. With HL_READ_AGAIN, something was queued that must come first. */
hl_read_result hl_read_scope(hl_merge *merge, hl_reader *reader, const void *bytes, size_t size);
/* Applies `merge->event`. */
bool hl_merge_apply(hl_merge *merge);
void hl_reader_keep_last_access(hl_reader *reader);
const hl_scope *hl_member_scope(const hl_merge *merge, const hl_member *member, uint32_t uid);
uint32_t hl_merge_name(hl_merge *merge, const char *text, size_t limit);
uint32_t hl_merge_pipeline_name(hl_merge *merge, uint32_t name, uint64_t identity);
uint32_t hl_merge_thread(hl_merge *merge, int32_t pid, int32_t tid);

/* merge_processes.c */
/* Before a round's snapshot: takes in new processes and rings, and notes which processes are going. */
void hl_merge_check_processes(hl_merge *merge);
/* After a round that held nothing back: sees off one process that was going. False if there is none. */
bool hl_merge_see_off(hl_merge *merge);
void hl_member_add_readers(hl_member *member);
void hl_merge_queue_note(hl_merge *merge, uint32_t thread, const char *key, char *text);
void hl_merge_note_filter(hl_merge *merge, uint32_t thread);
/* Takes over the mapping, path and file of `found`, whatever it returns. */
hl_member *hl_merge_add_member(hl_merge *merge, hl_member found, hl_error *error);
void hl_merge_detach(const hl_merge *merge, const hl_member *member);
void hl_merge_free_member(hl_merge *merge, hl_member *member);

/* merge_join.c */
/* Sets the mapping, path and file of `found`. */
bool hl_member_map(hl_member *found, const char *path, hl_error *error);
void hl_member_unmap(const hl_member *member);
bool hl_member_is_alive(const hl_member *member);
/* Takes in the processes that have joined, and tells of those that could not. */
void hl_merge_adopt_newcomers(hl_merge *merge);
bool hl_merge_listen_for_reports(hl_merge *merge, hl_error *error);
/* Tells of the processes that could not even open the session. */
void hl_merge_read_reports(hl_merge *merge);
