#include "shim/process.h"

#include "proto/os/clock.h"
#include "proto/os/linux.h"
#include "shim/capture.h"
#include "shim/handler.h"
#include "shim/segment.h"
#include "shim/thread.h"
#include "shim/trace_file.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { RELAY_START_MS = 10000, SAMPLER_START_MS = 2000 };

static _Atomic uint64_t unstarted_gate = HL_GATE_WATCHED, closed_gate;
alignas(HL_CACHE_LINE) _Atomic uint64_t *_Atomic hl_gate = &unstarted_gate;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Of all in `self` that is not atomic. */
static struct {
    _Atomic bool ready, writes_file;
    bool started, file_failed, file_opened, knows_fork;
    bool may_join;    /* The view's session is this process's to join. */
    bool parent_file; /* That session writes a parent's HL_TRACE_FILE, which the process would rather write itself. */
    unsigned pauses;
    int32_t ptracer;       /* The relay that Yama has been told of. */
    uint32_t parent_wants; /* A relay that attached has left no variable to say so. */
    hl_view view;          /* Its session is the last that was mapped, watching or not. */
    hl_rundir dir;
    char path[HL_PATH_BYTES]; /* Of the segment; empty if it has no file. */
    char mechanism[HL_NOTE_BYTES], missing[HL_NOTE_BYTES];
    hl_error failure;
} self = {.view.dir = &self.dir};

static int enter(void) {
    int saved = errno;
    pthread_mutex_lock(&lock);
    return saved;
}

static void leave(int saved) {
    pthread_mutex_unlock(&lock);
    errno = saved;
}

static void publish_notes(hl_segment *segment) {
    memcpy(segment->mechanism, self.mechanism, HL_NOTE_BYTES);
    memcpy(segment->missing, self.missing, HL_NOTE_BYTES);
    segment->notes_version++;
}

static void publish_segment(hl_segment *segment, uint64_t session) {
    const char *wants = session ? hl_environment(HL_WANTS_VARIABLE) : NULL;
    segment->wants = wants ? (uint32_t)strtoul(wants, NULL, 10) : 0;
    if (session && self.parent_wants)
        segment->wants = self.parent_wants;
    if (session)
        hl_capture_init(segment);
    segment->session = session;
    segment->gate = HL_GATE_GENERATION | (session ? HL_GATE_WATCHED : 0) | (self.pauses ? HL_GATE_PAUSED : 0);
    publish_notes(segment);
    segment->magic = HL_SEGMENT_MAGIC;
    self.view.segment = segment;
}

static bool make_segment(uint64_t session) {
    hl_segment *segment = hl_segment_make(&self.view, self.path, &self.failure);
    if (segment)
        publish_segment(segment, session);
    return segment;
}

static bool offer_unnamed_segment(void) {
    int shared_id;
    *self.path = 0;
    hl_segment *segment = hl_segment_make_unnamed(&self.view, &shared_id, &self.failure);
    if (!segment)
        return false;
    publish_segment(segment, self.view.session_id);
    if (hl_view_offer(&self.view, shared_id, &self.failure))
        return true;
    hl_segment_unmap(&self.view);
    self.view.segment = NULL;
    return false;
}

/* Maps the session that the environment names, if it is this user's. */
static bool map_named_session(hl_error *error) {
    const char *path = hl_environment(HL_SESSION_VARIABLE);
    self.may_join =
        path && hl_rundir_open_around(&self.dir, path, error) && hl_view_map_session(&self.view, path, error);
    return self.may_join;
}

/* Maps the session of whoever has attached. */
static bool map_watcher(hl_segment *segment) {
    uint64_t session = segment->session;
    if (session && session == self.view.session_id)
        return true;
    char path[HL_PATH_BYTES];
    hl_error unheard;
    hl_session_path(&self.dir, session, "session", path);
    bool mapped = hl_view_map_session(&self.view, path, &unheard);
    if (!mapped)
        segment->troubles |= HL_TROUBLE_SESSION;
    return mapped;
}

/* If the watcher wants any of these, waits until the relay has seen the process's modules and begun to sample it. A
 * short program would be over before that. */
static void await_relay(hl_segment *segment, uint32_t wants) {
    uint64_t deadline = hl_now() + SAMPLER_START_MS * HL_MILLISECOND;
    hl_wait_timer timer = {0};
    while (segment->wants & wants && segment->sampler == HL_SAMPLER_UNSETTLED && hl_now() < deadline &&
           hl_view_doze(&self.view, &timer, &segment->sampler, HL_SAMPLER_UNSETTLED)) {
    }
}

/* True if the mapped session is there to be joined, whether or not that then works. */
static bool join(void) {
    if (!self.may_join || !hl_view_has_relay(&self.view))
        return false;
    char path[HL_PATH_BYTES];
    hl_session_path(&self.dir, self.view.session_id, "session", path);
    if (!self.knows_fork) /* Else a parent has done so. */
        hl_session_note_halide(path);
    if (make_segment(self.view.session_id) || (self.view.session->relay_pid && offer_unnamed_segment()))
        self.view.session->joined++;
    else
        hl_session_tell_failure(self.view.session, self.failure.message);
    hl_view_ring_bell(&self.view);
    if (self.view.segment)
        await_relay(self.view.segment, HL_WANT_PROBES);
    return true;
}

static bool join_named_session(void) {
    const char *path = hl_environment(HL_SESSION_VARIABLE);
    if (!path || !*path)
        return false;
    hl_error error;
    if (map_named_session(&error))
        return join();
    if (hl_session_check_version(path, HL_RING_VERSION))
        return false;
    struct stat status;
    int failure = stat(path, &status) ? errno : 0;
    if (failure == ENOENT)
        hl_fail(&error, "it found no %s: the run directory was removed, or is not in its root folder", path);
    else if (failure == EACCES || (!failure && status.st_uid != geteuid()))
        hl_fail(&error, "it was started as user %u, and hlive follows a change of user only until an exec", geteuid());
    hl_session_send_failure(path, error.message);
    return false;
}

/* With an idle segment, or as the writer of HL_TRACE_FILE. */
static void start_alone(void) {
    self.may_join = false;
    if (hl_rundir_open(&self.dir, &self.failure)) {
        hl_rundir_sweep(&self.dir);
        hl_segment_mark_former(&self.dir);
        make_segment(0);
    }
    if (hl_trace_file_is_wanted()) {
        self.writes_file = self.view.segment && hl_trace_file_is_possible();
        self.file_failed = !self.writes_file;
    }
}

/* The child gets a segment of its own if it ever runs Halide. No other thread exists, so the lock is only renewed. */
static void after_fork(void) {
    int saved = errno;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    hl_segment *segment = self.view.segment;
    hl_gate = &unstarted_gate;
    if (segment) {
        self.may_join = segment->gate & HL_GATE_WATCHED && map_watcher(segment);
        self.parent_file = self.writes_file;
        self.parent_wants = self.may_join ? segment->wants : 0;
        hl_segment_unmap(&self.view);
    }
    self.view.segment = NULL;
    self.started = self.file_opened = self.file_failed = false;
    self.writes_file = false;
    self.ptracer = 0;
    hl_thread_after_fork();
    errno = saved;
}

static void start(void) {
    if (self.started)
        return;
    self.started = true;
    bool has_own_file = self.parent_file && hl_trace_file_is_wanted() && hl_trace_file_is_possible();
    if ((has_own_file || !join()) && !join_named_session())
        start_alone();
    if (!self.knows_fork)
        self.knows_fork = pthread_atfork(NULL, NULL, after_fork) == 0;
    /* As Halide does, the shim leaves HL_TRACE_FILE alone until the first event. */
    if (!self.writes_file)
        hl_gate = self.view.segment ? &self.view.segment->gate : &closed_gate;
}

static void open_trace_file(hl_segment *segment) {
    self.file_opened = true;
    if (!(segment->gate & HL_GATE_WATCHED))
        hl_trace_file_start(&segment->gate, RELAY_START_MS);
    hl_gate = &segment->gate;
}

hl_view hl_guest_look(void) {
    int saved = enter();
    start();
    hl_segment *segment = self.view.segment;
    if (segment && self.writes_file && !self.file_opened)
        open_trace_file(segment);
    uint64_t gate = *hl_gate;
    bool watched = segment && gate & HL_GATE_WATCHED;
    if (watched && !(watched = map_watcher(segment)))
        hl_gate_close(segment, gate);
    if (watched && segment->sampler == HL_SAMPLER_PTRACE && self.ptracer != self.view.session->relay_pid)
        hl_allow_ptrace_by(self.ptracer = self.view.session->relay_pid);
    hl_view view = self.view;
    view.gate = gate;
    view.session = watched ? view.session : NULL;
    leave(saved);
    return view;
}

void hl_shim_init(void) {
    int saved = enter();
    /* Now, because by the time it loads Halide a server's worker may have lost the right to open the session. */
    hl_error retried_later;
    map_named_session(&retried_later);
    self.ready = true;
    leave(saved);
}

void hl_shim_displaced(uint32_t version) {
    int saved = errno;
    const char *path = hl_environment(HL_SESSION_VARIABLE);
    if (path && hl_rundir_is_held(path))
        hl_session_check_version(path, version);
    errno = saved;
}

bool hl_guest_is_ready(void) {
    return self.ready;
}

const char *hl_guest_start(void) {
    int saved = enter();
    start();
    const char *failure = self.view.segment ? NULL : self.failure.message;
    leave(saved);
    return failure;
}

bool hl_guest_may_probe(void) {
    if (hl_gate == &unstarted_gate && self.ready && !self.writes_file)
        hl_guest_start();
    return self.ready && !self.writes_file;
}

bool hl_guest_expects_probes(void) {
    const hl_segment *segment = self.view.segment;
    if (!segment) /* A forked child has none until it runs Halide. */
        return self.knows_fork && !self.started;
    return !self.writes_file && (!(segment->gate & HL_GATE_WATCHED) || segment->wants & HL_WANT_PROBES);
}

bool hl_shim_start(void) {
    int saved = enter();
    start();
    bool usable = !self.file_failed;
    leave(saved);
    return usable;
}

bool hl_shim_writes_trace_file(void) {
    hl_guest_start();
    return self.writes_file;
}

void hl_shim_describe(const char *mechanism, const char *missing) {
    int saved = enter();
    snprintf(self.mechanism, sizeof self.mechanism, "%s", mechanism);
    snprintf(self.missing, sizeof self.missing, "%s", missing);
    if (self.view.segment)
        publish_notes(self.view.segment);
    leave(saved);
}

void hl_shim_compiling(bool compiling) {
    if (compiling)
        hl_guest_start(); /* A forked child may compile before its first event. */
    if (self.view.segment)
        self.view.segment->compiling = compiling;
}

void hl_shim_untraced(void) {
    hl_guest_start();
    if (self.view.segment)
        self.view.segment->troubles |= HL_TROUBLE_UNHOOKED;
}

void hl_guest_nudge(void) {
    *hl_gate += HL_GATE_NUDGE;
}

void hl_guest_pause(bool pause) {
    int saved = enter();
    bool changes = pause ? self.pauses++ == 0 : self.pauses && --self.pauses == 0;
    if (changes && self.view.segment)
        self.view.segment->gate += pause ? HL_GATE_PAUSED : HL_GATE_GENERATION - HL_GATE_PAUSED;
    leave(saved);
}

void hl_guest_leave(void) {
    int saved = errno;
    hl_view view = hl_guest_look();
    if (view.session) {
        view.segment->gate &= ~HL_GATE_WATCHED;
        hl_view_ring_bell(&view);
    }
    errno = saved;
}

bool hl_guest_back(size_t offset, size_t size) {
    return hl_segment_back(self.view.segment, self.path, offset, size);
}

void hl_guest_flush(void) {
    if (!self.writes_file)
        return;
    hl_view view = hl_guest_look();
    if (!view.session)
        return;
    uint32_t asked = ++view.segment->flushes_asked, done;
    hl_view_ring_bell(&view);
    hl_wait_timer timer = {0};
    while ((int32_t)((done = view.segment->flushes_done) - asked) < 0 && hl_view_waits(&view) &&
           hl_view_doze(&view, &timer, &view.segment->flushes_done, done)) {
    }
}

/* The mappings stay, since later destructors may still run pipelines. */
__attribute__((destructor)) static void at_exit(void) {
    /* A signal handler may have called exit while this very thread held the lock. */
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec++;
    int saved = errno;
    if (pthread_mutex_timedlock(&lock, &limit))
        return;
    hl_segment *segment = self.view.segment;
    bool flush = self.file_opened;
    if (segment && self.view.session)
        await_relay(segment, HL_WANT_CODE);
    /* A relay removes the file once it has read it. */
    if (segment && !hl_session_is_alive(&self.dir, segment->session) && !(self.writes_file && !self.file_opened))
        unlink(self.path);
    leave(saved);
    if (flush)
        hl_guest_flush();
}
