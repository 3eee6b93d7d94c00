/* The traced process as a whole: its segment, the session that watches it, and what fork and exit do to them. The shim
 * holds no descriptor. Every function may be called from any thread, and keeps errno. */
#pragma once

#include "proto/rundir.h"

#define HL_HIDDEN __attribute__((visibility("hidden")))

/* The segment's gate. Until there is one, a word that looks watched, so that the first event starts the process. */
extern HL_HIDDEN _Atomic uint64_t *_Atomic hl_gate;

static inline uint64_t hl_gate_peek(void) {
    /* A thread that finds it changed reads it again, in hl_guest_look. */
    return atomic_load_explicit(atomic_load_explicit(&hl_gate, memory_order_acquire), memory_order_relaxed);
}

static inline bool hl_gate_records(uint64_t gate) {
    return (gate & (HL_GATE_WATCHED | HL_GATE_PAUSED)) == HL_GATE_WATCHED;
}

/* What a thread needs in order to write. The pointers are good for the life of the process. */
typedef struct hl_view {
    uint64_t gate;
    hl_segment *segment;
    hl_session *session; /* NULL if nobody is watching. */
    uint64_t session_id;
    uint32_t ring_bytes, max_rings;
} hl_view;

/* Starts the process if need be, and maps the session of whoever has attached. */
hl_view hl_guest_look(void);
/* Starts the process; returns NULL, or why it has no segment. */
const char *hl_guest_start(void);
bool hl_guest_is_ready(void);
/* Sends every thread down the slow path. */
void hl_guest_nudge(void);
void hl_guest_pause(bool pause);
void hl_guest_leave(void);
/* Gives storage to those bytes of the segment, which start at a page. */
bool hl_guest_back(size_t offset, size_t size);
/* Called when a run has ended: waits until HL_TRACE_FILE, if it is the shim's, holds all that was emitted. */
void hl_guest_flush(void);

/* Whether its session is still the one that watches. */
bool hl_view_is_current(const hl_view *view);
void hl_view_trouble(const hl_view *view, uint32_t trouble);
void hl_view_ring_bell(const hl_view *view);
/* Whether a full ring should make the program wait. */
bool hl_view_waits(const hl_view *view);

/* Times a wait for the relay. Zero it first. */
typedef struct hl_patience {
    uint64_t since;
    uint32_t beat;
} hl_patience;

/* Sleeps a little while `*word` is `expected`. False when the relay has left, died or been silent for too long. */
bool hl_view_doze(const hl_view *view, hl_patience *patience, _Atomic uint32_t *word, uint32_t expected);
