#include "shim/process.h"

#include "proto/futex.h"
#include "shim/handler.h"
#include "shim/thread.h"
#include "shim/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum { DEFAULT_RING_KB = 1024, DEFAULT_RINGS = 256, DOZE_MS = 50, RELAY_START_MS = 10000 };

static _Atomic uint64_t unstarted_gate = HL_GATE_WATCHED, closed_gate;
alignas(HL_CACHE_LINE) _Atomic uint64_t *_Atomic hl_gate = &unstarted_gate;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Of all in `self` that is not atomic. */
static struct {
    _Atomic bool ready, writes_file;
    _Atomic uint64_t silent_beat; /* One more than the beat at which the relay was given up on, or 0. */
    bool started, file_failed, file_opened, knows_fork;
    unsigned pauses;
    hl_view view; /* Its session is the last that was mapped, watching or not. */
    hl_rundir dir;
    char path[HL_PATH_BYTES], inherited_session[HL_PATH_BYTES];
    char mechanism[HL_NOTE_BYTES], missing[HL_NOTE_BYTES];
    hl_error failure;
} self;

static int enter(void) {
    int saved = errno;
    pthread_mutex_lock(&lock);
    return saved;
}

static void leave(int saved) {
    pthread_mutex_unlock(&lock);
    errno = saved;
}

static size_t segment_bytes(uint32_t rings) {
    return hl_ring_offset(rings, self.view.ring_bytes, rings);
}

static uint64_t setting(const char *name, uint64_t usual, uint64_t least, uint64_t most) {
    const char *text = hl_environment(name);
    uint64_t value = text ? strtoull(text, NULL, 10) : 0;
    value = value ? value : usual;
    return value < least ? least : value > most ? most : value;
}

static uint64_t resource_limit(int resource) {
    struct rlimit limit;
    return getrlimit((__rlimit_resource_t)resource, &limit) ? UINT64_MAX : limit.rlim_cur;
}

static void choose_sizes(hl_view *view) {
    uint64_t bytes = setting("HLIVE_RING_KB", DEFAULT_RING_KB, HL_MIN_RING_BYTES >> 10, HL_MAX_RING_BYTES >> 10) << 10;
    view->ring_bytes = 1U << (63 - __builtin_clzll(bytes));
    long cores = sysconf(_SC_NPROCESSORS_CONF);
    uint64_t usual = cores > DEFAULT_RINGS / 2 ? 2 * (uint64_t)cores : DEFAULT_RINGS;
    view->max_rings = (uint32_t)setting("HLIVE_MAX_THREADS", usual, 1, HL_MAX_RINGS);
    /* Where address space is rationed, nearly all of it is the program's. */
    uint64_t address_room = resource_limit(RLIMIT_AS) / 16, file_room = resource_limit(RLIMIT_FSIZE);
    uint64_t room = address_room < file_room ? address_room : file_room;
    while (segment_bytes(view->max_rings) > room && view->ring_bytes > HL_MIN_RING_BYTES)
        view->ring_bytes /= 2;
    while (segment_bytes(view->max_rings) > room && view->max_rings > 1)
        view->max_rings /= 2;
}

static void read_command(char command[HL_NOTE_BYTES]) {
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    ssize_t size = read(file, command, HL_NOTE_BYTES - 1);
    close(file);
    for (ssize_t i = 0; i + 1 < size; i++)
        if (!command[i])
            command[i] = ' ';
}

static void publish_notes(hl_segment *segment) {
    memcpy(segment->mechanism, self.mechanism, HL_NOTE_BYTES);
    memcpy(segment->missing, self.missing, HL_NOTE_BYTES);
    segment->notes_version++;
}

/* Each session takes the place of the last, because other threads may still be reading that address. */
static bool map_session(const char *path) {
    size_t size = sizeof(hl_session);
    hl_error unheard;
    hl_session *session = hl_rundir_map(path, &size, &unheard);
    if (!session)
        return false;
    uint64_t id = session->id;
    bool usable = size == sizeof *session && session->magic == HL_SESSION_MAGIC && session->version == HL_RING_VERSION;
    if (usable && self.view.session)
        usable = mremap(session, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, self.view.session) != MAP_FAILED;
    else if (usable)
        self.view.session = session;
    if (!usable) {
        munmap(session, size);
        return false;
    }
    self.view.session_id = id;
    self.silent_beat = 0;
    return true;
}

static bool make_segment(uint64_t session) {
    hl_view *view = &self.view;
    choose_sizes(view);
    snprintf(self.path, sizeof self.path, "%s/%d-%016" PRIx64 ".ring", self.dir.path, getpid(), hl_rundir_token());
    hl_segment *segment = hl_rundir_create(self.path, segment_bytes(view->max_rings),
                                           hl_ring_offset(view->max_rings, view->ring_bytes, 0), &self.failure);
    if (!segment)
        return false;
    segment->version = HL_RING_VERSION;
    segment->pid = getpid();
    segment->ring_bytes = view->ring_bytes;
    segment->max_rings = view->max_rings;
    segment->session = session;
    segment->gate = HL_GATE_ERA | (session ? HL_GATE_WATCHED : 0) | (self.pauses ? HL_GATE_PAUSED : 0);
    read_command(segment->command);
    publish_notes(segment);
    segment->magic = HL_SEGMENT_MAGIC;
    view->segment = segment;
    return true;
}

/* True if there is a living session to join, whether or not that then works. */
static bool join(const char *path) {
    if (!path || !*path || !hl_rundir_is_held(path) || !map_session(path))
        return false;
    hl_session *session = self.view.session;
    if (hl_rundir_open_around(&self.dir, path, &self.failure) && make_segment(self.view.session_id)) {
        session->joined++;
    } else {
        if (!session->failure[0])
            snprintf(session->failure, sizeof session->failure, "process %d was not traced: %.900s", getpid(),
                     self.failure.message);
        session->failures++;
    }
    hl_view_ring_bell(&self.view);
    return true;
}

/* The child gets a segment of its own if it ever runs Halide. No other thread exists, so the lock is only renewed. */
static void after_fork(void) {
    int saved = errno;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    hl_segment *segment = self.view.segment;
    hl_gate = &unstarted_gate;
    if (segment) {
        if (segment->gate & HL_GATE_WATCHED && !self.writes_file)
            hl_session_path(&self.dir, segment->session, "session", self.inherited_session);
        munmap(segment, segment_bytes(self.view.max_rings));
    }
    self.view.segment = NULL;
    self.started = self.file_opened = self.file_failed = false;
    self.writes_file = false;
    hl_thread_after_fork();
    errno = saved;
}

static void start(void) {
    if (self.started)
        return;
    self.started = true;
    if (!self.knows_fork)
        self.knows_fork = pthread_atfork(NULL, NULL, after_fork) == 0;
    if (!join(self.inherited_session) && !join(hl_environment(HL_SESSION_VARIABLE))) {
        if (hl_rundir_open(&self.dir, &self.failure)) {
            hl_rundir_sweep(&self.dir);
            make_segment(0);
        }
        if (hl_trace_file_is_wanted()) {
            self.writes_file = self.view.segment && hl_trace_file_is_possible();
            self.file_failed = !self.writes_file;
        }
    }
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

/* Goes idle, unless somebody else has attached since the gate was read. */
static void close_gate(hl_segment *segment, uint64_t gate) {
    atomic_compare_exchange_strong(&segment->gate, &gate, gate & ~HL_GATE_WATCHED);
}

hl_view hl_guest_look(void) {
    int saved = enter();
    start();
    hl_segment *segment = self.view.segment;
    if (segment && self.writes_file && !self.file_opened)
        open_trace_file(segment);
    uint64_t gate = *hl_gate, session = segment ? segment->session : 0;
    bool watched = segment && gate & HL_GATE_WATCHED;
    if (watched && !(session && session == self.view.session_id)) {
        char path[HL_PATH_BYTES];
        hl_session_path(&self.dir, session, "session", path);
        if (!(watched = map_session(path)))
            close_gate(segment, gate);
    }
    hl_view view = self.view;
    view.gate = gate;
    view.session = watched ? view.session : NULL;
    leave(saved);
    return view;
}

void hl_shim_init(void) {
    self.ready = true;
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
    if (self.view.segment)
        self.view.segment->compiling = compiling;
}

void hl_guest_nudge(void) {
    *hl_gate += HL_GATE_NUDGE;
}

void hl_guest_pause(bool pause) {
    int saved = enter();
    bool changes = pause ? self.pauses++ == 0 : self.pauses && --self.pauses == 0;
    if (changes && self.view.segment)
        self.view.segment->gate += pause ? HL_GATE_PAUSED : HL_GATE_ERA - HL_GATE_PAUSED;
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
    int saved = errno;
    /* This also saves a page fault each 4 KiB. Kernels before 5.14 refuse it, as all do for a part of a large page. */
    bool backed = madvise((char *)self.view.segment + offset, size, MADV_POPULATE_WRITE) == 0;
    if (!backed && errno == EINVAL) {
        int file = open(self.path, O_RDWR | O_CLOEXEC);
        if (file >= 0) {
            int failure;
            while ((failure = posix_fallocate(file, (off_t)offset, (off_t)size)) == EINTR) {
            }
            backed = !failure;
            close(file);
        }
    }
    errno = saved;
    return backed;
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
    uint64_t silent = self.silent_beat;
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
        self.silent_beat = beat + UINT64_C(1);
        hl_view_trouble(view, HL_TROUBLE_SILENCE);
        worthwhile = false;
    } else if (now - patience->since >= DOZE_MS * HL_MILLISECOND && !hl_session_is_alive(&self.dir, view->session_id)) {
        close_gate(view->segment, gate);
        worthwhile = false;
    }
    if (worthwhile)
        hl_futex_wait(word, expected, DOZE_MS * HL_MILLISECOND);
    errno = saved;
    return worthwhile;
}

void hl_guest_flush(void) {
    if (!self.writes_file)
        return;
    hl_view view = hl_guest_look();
    if (!view.session)
        return;
    uint32_t asked = ++view.segment->flushes_asked, done;
    hl_view_ring_bell(&view);
    hl_patience patience = {0};
    while ((int32_t)((done = view.segment->flushes_done) - asked) < 0 && hl_view_waits(&view) &&
           hl_view_doze(&view, &patience, &view.segment->flushes_done, done)) {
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
    /* A relay removes the file once it has read it. */
    if (segment && !hl_session_is_alive(&self.dir, segment->session) && !(self.writes_file && !self.file_opened))
        unlink(self.path);
    leave(saved);
    if (flush)
        hl_guest_flush();
}
