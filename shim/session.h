/* The shim's dealings with the relay that watches it: mapping its session, waking it, and waiting for it.
 *
 * The shim maps the session as soon as it is loaded, and a forked child inherits that mapping. So a process stays in
 * touch with the relay whatever rights it gives up, and the session is never opened to other users. When a process
 * first meets Halide, or first runs it after a fork, it does the first of these that it can:
 *
 * - It makes its segment as a file in the run directory.
 * - Having dropped root, changed its root folder or used up its descriptors, or with the directory gone or full, it
 *   puts the segment in System V shared memory that belongs to the session's user, and waits until the relay has
 *   attached that. `hlive ps` does not list such a process, and nobody can attach to it by its pid.
 * - It writes the reason into the session, and runs untraced.
 * - Unable to map the session, as after an exec by another user, it sends the reason to an abstract socket of the
 *   relay's, and runs untraced. The relay heeds only a message with HLIVE_SESSION_KEY, and that socket does nothing
 *   else.
 *
 * The last two make the recording incomplete. A process with Halide in it also holds a shared lock on the session's
 * file, which its forks inherit. That tells the relay whether any outlive the program. */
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
