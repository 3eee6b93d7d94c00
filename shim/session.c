#include "shim/session.h"

#include "proto/futex.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

enum { DOZE_MS = 50 };

static _Atomic uint64_t silent_beat; /* One more than the beat at which the relay was given up on, or 0. */

/* Each session takes the place of the last, because other threads may still be reading that address. */
bool hl_view_map_session(hl_view *view, const char *path) {
    size_t size = sizeof(hl_session);
    hl_error unheard;
    hl_session *session = hl_rundir_map(path, &size, &unheard);
    if (!session)
        return false;
    uint64_t id = session->id;
    bool usable = size == sizeof *session && session->magic == HL_SESSION_MAGIC && session->version == HL_RING_VERSION;
    if (usable && view->session)
        usable = mremap(session, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, view->session) != MAP_FAILED;
    else if (usable)
        view->session = session;
    if (!usable) {
        munmap(session, size);
        return false;
    }
    view->session_id = id;
    silent_beat = 0;
    return true;
}

void hl_session_tell_failure(hl_session *session, const char *cause) {
    if (!session->failure[0])
        snprintf(session->failure, sizeof session->failure, "process %d was not traced: %.900s", getpid(), cause);
    session->failures++;
}

/* The bell lies elsewhere in each version, so it is not rung: the relay looks again before it ends. */
void hl_session_check_version(const char *path, uint32_t version) {
    size_t size = offsetof(hl_session, failure) + HL_NOTE_BYTES;
    hl_error error;
    hl_session *session = hl_rundir_map(path, &size, &error);
    if (!session)
        return;
    if (session->magic == HL_SESSION_MAGIC && session->version != version) {
        hl_fail(&error,
                "it has the shim of another hlive (its rings are version %u, ours %u); use that hlive, or link the "
                "program with this one",
                version, session->version);
        hl_session_tell_failure(session, error.message);
    }
    munmap(session, size);
}

void hl_gate_close(hl_segment *segment, uint64_t gate) {
    atomic_compare_exchange_strong(&segment->gate, &gate, gate & ~HL_GATE_WATCHED);
}

bool hl_view_is_current(const hl_view *view) {
    return view->segment->gate & HL_GATE_WATCHED && view->segment->session == view->session_id;
}

void hl_view_trouble(const hl_view *view, uint32_t trouble) {
    if (!(view->segment->troubles & trouble))
        view->segment->troubles |= trouble;
}

void hl_view_ring_bell(const hl_view *view) {
    int saved = errno;
    view->session->bell++; /* With `asleep`, the partner of hl_merge_wait. */
    if (atomic_exchange(&view->session->asleep, 0))
        hl_futex_wake(&view->session->bell);
    errno = saved;
}

bool hl_view_waits(const hl_view *view) {
    uint64_t silent = silent_beat;
    return view->session->lossless && !(silent && silent == view->session->beat + UINT64_C(1));
}

bool hl_view_doze(const hl_view *view, hl_patience *patience, _Atomic uint32_t *word, uint32_t expected) {
    uint64_t gate = view->segment->gate, now = hl_now();
    if (!hl_view_is_current(view))
        return false;
    int saved = errno;
    bool worthwhile = true;
    uint32_t beat = view->session->beat;
    if (!patience->since || beat != patience->beat) {
        *patience = (hl_patience){now, beat};
    } else if (now - patience->since >= view->session->timeout_ms * HL_MILLISECOND) {
        silent_beat = beat + UINT64_C(1);
        hl_view_trouble(view, HL_TROUBLE_SILENCE);
        worthwhile = false;
    } else if (now - patience->since >= DOZE_MS * HL_MILLISECOND && !hl_session_is_alive(view->dir, view->session_id)) {
        hl_gate_close(view->segment, gate);
        worthwhile = false;
    }
    if (worthwhile)
        hl_futex_wait(word, expected, DOZE_MS * HL_MILLISECOND);
    errno = saved;
    return worthwhile;
}
