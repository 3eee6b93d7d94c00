/* All that must be known at a point in a stream to make sense of the events after it: names, threads, notes, open
 * scopes and their runs' tags. The producer owns it and applies each event before handing it on, so a consumer sees
 * the state just after the event. Not locked: one thread uses it. */
#pragma once

#include "proto/base/alloc.h"
#include "proto/base/map.h"
#include "proto/trace/event.h"

/* The keys of notes. A reader keeps those that it does not know. */
#define HL_NOTE_LAYOUT "layout"       /* "24" or "28": the packets of the traced Halide, or of the converted file. */
#define HL_NOTE_ORIGIN "origin"       /* "live": events have true threads and scopes, and times. Else absent. */
#define HL_NOTE_COMMAND "command"     /* The command line. */
#define HL_NOTE_MECHANISM "mechanism" /* How the events are got, in a few words. */
#define HL_NOTE_MISSING "missing"     /* What that mechanism cannot give, as a sentence. */
#define HL_NOTE_FILTER "filter"       /* The --func and --region in force; empty for none. */
#define HL_NOTE_ENDED "ended"         /* "exit N", "signal N", or "gone" where the status cannot be known. */
#define HL_NOTE_TROUBLE "trouble"     /* Why events are missing, which makes the stream incomplete. */
#define HL_NOTE_OUTLIVED "outlived"   /* The descendants that still ran when the program ended. */
/* What was asked for and not done, such as capturing a run, and why: a sentence a line, the newest last. */
#define HL_NOTE_DECLINED "declined"
#define HL_NOTE_LIMITS "limits"     /* What the machine can do, as numbers. */
#define HL_NOTE_MEASURED "measured" /* The times of an untraced run of the same program, as a profile's JSON. */
/* The id of a process, not its parent or child, that was alive when this one joined. */
#define HL_NOTE_ALONGSIDE "alongside"
/* "BEGIN END": the latest times between which all threads stood still, since hlive took no more of their events. */
#define HL_NOTE_HELD "held"

typedef struct hl_thread {
    int32_t pid, tid; /* The OS's; 0 where unknown. */
} hl_thread;

typedef struct hl_note {
    int32_t pid; /* 0 for the whole stream. */
    uint32_t key;
    char *text;
} hl_note;

typedef struct hl_tag {
    uint32_t name;
    char *text;
} hl_tag;

typedef struct hl_scope {
    uint64_t serial; /* 1 for the stream's first scope, and so on. */
    /* The lowest number that no other open scope has: an index for a consumer's own arrays. */
    uint32_t slot;
    uint32_t depth; /* 0 at the top. */
    uint8_t kind;   /* Of its begin. */
    uint32_t name, thread;
    int32_t id, parent;
    uint64_t packet, time, count; /* Of its begin; `packet` is the number of packets before it. */
    uint32_t coord_count;
    int32_t *coords;
    HL_ARRAY(hl_tag) tags; /* Of a pipeline. */
    struct hl_scope *outer;
    /* The innermost pipeline, task and produce scope around it, itself included, or NULL. */
    struct hl_scope *run, *task, *produce;
    struct hl_scope *newest_inner, *older, *newer; /* Its open inner scopes, and its neighbours among outer's. */
} hl_scope;

typedef struct hl_stream {
    uint64_t packets; /* So far; the latest packet's number is one less. */
    uint64_t lost;    /* The sum of the gaps. */
    uint64_t scopes_begun;
    bool saw_run;                /* A pipeline's begin was applied. This and the next are no part of a snapshot. */
    uint64_t other_packets;      /* Those that were applied and are no load or store. */
    uint64_t time;               /* The latest that an event had. */
    HL_ARRAY(char *) names;      /* Name 0 is "". Entries of these two never change or move to another index. */
    HL_ARRAY(hl_thread) threads; /* Thread 0 is the unknown one. */
    HL_ARRAY(hl_note) notes;     /* The latest for each process and key. */
    HL_ARRAY(hl_scope *) slots;  /* The open scopes by slot, NULL where free. */
    size_t open_count;
    /* After an end: all that it closed, inner before outer, its own scope last. Good until the next begin or end. */
    HL_ARRAY(hl_scope *) closed;

    hl_map name_index, thread_index;
    HL_ARRAY(uint32_t) free_slots; /* A min-heap. */
} hl_stream;

void hl_stream_init(hl_stream *stream);
void hl_stream_fini(hl_stream *stream);

/* Find or add; they fail at HL_MAX_NAMES and HL_MAX_THREADS. `text` need not end in NUL, and holds none. */
bool hl_stream_add_name(hl_stream *stream, const char *text, size_t length, uint32_t *name, hl_error *error);
bool hl_stream_add_thread(hl_stream *stream, hl_thread ids, uint32_t *thread, hl_error *error);

/* Applies an event. For a begin, `event->scope` is the outer scope on entry and the new one on return. An end with a
 * NULL scope closes nothing. Fails at the limits on nesting. For a load or store, `stream->packets++` does the same. */
bool hl_stream_apply(hl_stream *stream, hl_event *event, hl_error *error);

/* Makes `*event` a note on the whole stream, and applies it. It borrows `text`. */
bool hl_stream_add_note(hl_stream *stream, const char *key, const char *text, hl_event *event, hl_error *error);

/* The text of the note for that process, or for the first process that has one if `pid` is negative; or NULL. */
const char *hl_stream_note(const hl_stream *stream, int32_t pid, const char *key);

/* The open scopes, oldest first, in an array that ends in NULL and that the caller frees. In both of these, `before`
 * is NULL, or the event that was applied last, to ask about the moment just before it. */
const hl_scope **hl_stream_scopes(const hl_stream *stream, const hl_event *before);
size_t hl_scope_tag_count(const hl_scope *scope, const hl_event *before);

/* For decoders: opens a copy of `scope`, less its tags and links, inside `outer`. Its slot must be within `slots` and
 * free. Call hl_stream_index_slots after the last. */
hl_scope *hl_stream_restore_scope(hl_stream *stream, const hl_scope *scope, hl_scope *outer);
void hl_stream_index_slots(hl_stream *stream);

/* The name of the run that the scope is in; 0 if there is none, or no scope. */
static inline uint32_t hl_scope_pipeline(const hl_scope *scope) {
    return scope && scope->run ? scope->run->name : 0;
}

static inline const char *hl_stream_name(const hl_stream *stream, uint32_t name) {
    return stream->names.items[name];
}

bool hl_is_note(const hl_stream *stream, const hl_event *event, const char *key);
