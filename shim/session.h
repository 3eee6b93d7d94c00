/* The shim's dealings with the relay that watches it: mapping its session, waking it, and waiting for it. */
#pragma once

#include "proto/ring/rundir.h"

/* What a thread needs in order to write. The pointers are good for the life of the process. */
typedef struct hl_view {
    uint64_t gate;
    hl_segment *segment;
    hl_session *session; /* NULL if nobody is watching. */
    uint64_t session_id;
    const hl_rundir *dir;
    uint32_t ring_bytes, max_rings;
} hl_view;

/* Sets the view's session. Callers of these first functions take turns, and save errno. */
bool hl_view_map_session(hl_view *view, const char *path, hl_error *error);
/* Whether the relay of the view's session still takes events. It needs no access to the run directory. */
bool hl_view_has_relay(const hl_view *view);
/* Gives the relay a segment in System V shared memory, and waits until it has been attached there. */
bool hl_view_offer(const hl_view *view, int shared_id, hl_error *error);
/* Lets the relay know, for as long as they live, that this process and those it forks have Halide in them. */
void hl_session_note_halide(const char *path);
/* Tells the relay why this process cannot join. */
void hl_session_tell_failure(hl_session *session, const char *cause);
/* The same for a process that cannot map the session at `path`. */
void hl_session_send_failure(const char *path, const char *cause);
/* The same if the session at `path` is not for a shim whose rings have that version. Returns whether it was not. */
bool hl_session_check_version(const char *path, uint32_t version);
/* Goes idle, unless somebody else has attached since the gate was read. */
void hl_gate_close(hl_segment *segment, uint64_t gate);

/* The rest may be called from any thread, and keep errno. */

/* Whether its session is still the one that watches. */
bool hl_view_is_current(const hl_view *view);
void hl_view_trouble(const hl_view *view, uint32_t trouble);
void hl_view_ring_bell(const hl_view *view);
/* Whether a full ring should make the program wait. */
bool hl_view_waits(const hl_view *view);

/* Times a wait for the relay. Zero it first. */
typedef struct hl_wait_timer {
    uint64_t since;
    uint32_t beat;
} hl_wait_timer;

/* Sleeps a little while `*word` is `expected`. False when the relay has left, died or been silent for too long. */
bool hl_view_doze(const hl_view *view, hl_wait_timer *timer, _Atomic uint32_t *word, uint32_t expected);
