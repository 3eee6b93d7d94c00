/* The traced process as a whole: when it gets its segment and joins a session, and what fork and exit do to them.
 * The shim holds no descriptor. Every function may be called from any thread, and keeps errno. */
#pragma once

#include "shim/session.h"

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

/* Starts the process if need be, and maps the session of whoever has attached. */
hl_view hl_guest_look(void);
/* Starts the process; returns NULL, or why it has no segment. */
const char *hl_guest_start(void);
bool hl_guest_is_ready(void);
/* False where the shim only writes HL_TRACE_FILE, which an untraced pipeline must not open. */
bool hl_guest_may_probe(void);
/* Whether it has met Halide, and either its watcher wants probes or it has none yet, and the next one may. */
bool hl_guest_expects_probes(void);
/* Sends every thread down the slow path. */
void hl_guest_nudge(void);
void hl_guest_pause(bool pause);
void hl_guest_leave(void);
/* Gives storage to those bytes of the segment, which start at a page. */
bool hl_guest_back(size_t offset, size_t size);
/* Called when a run has ended: waits until HL_TRACE_FILE, if it is the shim's, holds all that was emitted. */
void hl_guest_flush(void);
