/* Gives each packet of an .hltrace its scope and thread.
 *
 * In the 24-byte layout a packet's parent is its scope. In the 28-byte one the parent is only some scope around it,
 * and the call stack is followed instead (hltrace_stack.h). Ids may repeat: the newest open scope has an id, and hands
 * it back when it ends. A pipeline names no parent, so every run is at the top, and one that failed just stays open. */
#pragma once

#include "proto/trace/hltrace_stack.h"

typedef struct hl_nest_node {
    /* The older scope with the same id. */
    uint32_t hidden_slot;
    uint64_t hidden_serial;
    /* Of a pipeline. */
    hl_stacks *stacks;
    uint64_t active; /* The latest packet that is known to be its. */
} hl_nest_node;

typedef struct hl_nest {
    hl_stream *stream;
    /* While this stays, an access with the same kind, name and parent has the same place. */
    uint64_t epoch;
    hl_map by_id;                     /* To the slot plus one. */
    HL_ARRAY(hl_nest_node) nodes;     /* By slot. */
    HL_ARRAY(const hl_scope *) runs;  /* The newest of those that are open, oldest first. */
    HL_ARRAY(hl_reopening) reopening; /* The last is the next. */
    hl_reopening reopened;
    uint64_t ended_run_began, ended_run_ended; /* The packets of the run that ended last. */
} hl_nest;

void hl_nest_init(hl_nest *nest, hl_stream *stream);
void hl_nest_fini(hl_nest *nest);

/* Sets `scope`, `thread` and `flags` of a load or store. */
void hl_nest_place(hl_nest *nest, int layout, hl_event *access);
/* Whether that, in the 28-byte layout, would change nothing else, so that it may be done ahead of the access's turn. */
bool hl_nest_is_settled(const hl_nest *nest, uint32_t name, int32_t parent);
/* As hl_nest_place for any other packet, which it also applies to the stream. A task's begin brings its own `thread`.
 */
bool hl_nest_apply(hl_nest *nest, int layout, hl_event *event, hl_error *error);
/* While `reopening` has any, call this before the next packet. It opens again, with HL_IMPLIED and HL_GUESSED, a scope
 * that an end has closed only because it was wrongly taken to lie inside. */
bool hl_nest_reopen(hl_nest *nest, hl_event *event, hl_error *error);

/* Whether a whole file could end here: after an end_pipeline, with no other run under way. */
bool hl_nest_at_rest(const hl_nest *nest);
