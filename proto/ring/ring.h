/* The shared memory between a traced process and its relay. A relay has one *session*, which says how to record. A
 * process has one *segment*, which holds a *ring* for each thread. A ring has one writer and one reader, and holds
 * *records*: whole, never wrapped, each a multiple of four bytes. The reader trusts none of it. */
#pragma once

#include "proto/ring/capture.h"
#include "proto/trace/filter.h"

#include <stdalign.h>
#include <stdatomic.h>

enum {
    HL_RING_VERSION = 1,
    HL_SEGMENT_MAGIC = 0x676e6972, /* "ring" */
    HL_SESSION_MAGIC = 0x73736573, /* "sess" */
    HL_NOTE_BYTES = 1024,
    HL_FAILURE_BYTES = 1008,
    HL_MIN_RING_BYTES = 16 << 10,
    HL_MAX_RING_BYTES = 1 << 30,
    HL_MAX_RINGS = 1 << 14,
    HL_CACHE_LINE = 128, /* Keeps two writers off each other's cache lines, which are fetched in pairs. */
};

/* Its members up to `failure` stay where they are in every version, so that a shim of another can say so. */
typedef struct hl_session {
    uint32_t magic, version;
    uint64_t id;
    _Atomic uint32_t lossless;
    _Atomic uint32_t timeout_ms;     /* How long a program waits for a relay whose `beat` stands still. */
    _Atomic uint32_t joined;         /* Counts the segments that have joined by themselves. */
    _Atomic uint32_t filter_version; /* Odd while `filter` is being changed. */
    _Atomic uint32_t failures;       /* Processes that could not join; the first writes `failure`. */
    char failure[HL_FAILURE_BYTES];
    int32_t relay_pid;       /* 0 from an older relay of this version, which knows nothing of the next three either. */
    _Atomic uint32_t closed; /* The relay takes no more processes. */
    _Atomic uint32_t joins_seen; /* What `joined` was when the relay last looked for segments. */
    /* A futex: one more than the id of a segment in System V shared memory, until the relay has attached it; or 0. */
    _Atomic uint32_t offered;
    hl_filter filter;
    _Atomic uint32_t beat;
    _Atomic uint32_t bell;   /* A futex, rung by adding one: there is work. */
    _Atomic uint32_t asleep; /* The relay is waiting for the bell. */
} hl_session;
_Static_assert(offsetof(hl_session, failures) == 32 && offsetof(hl_session, failure) == 36, "as in version 1");
/* A program may have an older shim of this version linked into it, so new members go only where there was room. */
_Static_assert(offsetof(hl_session, filter) == 1060 && sizeof(hl_session) == 3256, "as in version 1");

/* A datagram to the relay's socket (hl_session_address), from a process that cannot open the session. */
typedef struct hl_failure_report {
    uint64_t key; /* From HL_KEY_VARIABLE, since anybody can send to that socket. */
    char failure[HL_FAILURE_BYTES];
} hl_failure_report;

/* The gate is the one shared word that every event reads. Any change to it sends each thread down the slow path. */
#define HL_GATE_WATCHED UINT64_C(1)
#define HL_GATE_PAUSED UINT64_C(2)
#define HL_GATE_NUDGE UINT64_C(4) /* Added when settings change. */
#define HL_GATE_GENERATION                                                                                             \
    (UINT64_C(1) << 32) /* Added when the reader has missed events, and scopes must be restated. */

/* What the watcher wants beside Halide's own events and the tasks. An older shim of this version gives none. */
enum {
    HL_WANT_PROBES = 1,  /* The runs of untraced pipelines, and probes (proto/trace/probe.h). */
    HL_WANT_CODE = 2,    /* Statements and listings, which cost a JIT program a second code generation. */
    HL_WANT_TALLIES = 4, /* With probes: only the counts of tasks and allocations that come too fast (shim/tally.h). */
};

/* How the relay samples a process. One that joins with HL_WANT_PROBES waits until that is settled. */
typedef enum hl_sampler_kind {
    HL_SAMPLER_UNSETTLED,
    HL_SAMPLER_NONE,
    HL_SAMPLER_PERF,
    HL_SAMPLER_PTRACE
} hl_sampler_kind;

/* In a ring's `sampled`: the relay is about to stop the thread, which must not leave its outermost scope until then. */
enum { HL_SAMPLED_WANTED = 1 << 30 };

/* Why events were lost even in lossless mode. */
enum {
    HL_TROUBLE_THREADS = 1,
    HL_TROUBLE_ROOM = 2,
    HL_TROUBLE_SIZE = 4,
    HL_TROUBLE_SILENCE = 8,
    HL_TROUBLE_MARK = 16,
    HL_TROUBLE_STRUCT = 32,
    HL_TROUBLE_SESSION = 64,
    HL_TROUBLE_UNHOOKED = 128,
    HL_TROUBLE_EXEC = 256, /* Set by the shim of the program that the process became. */
};

typedef struct hl_ring {
    alignas(HL_CACHE_LINE) _Atomic uint64_t head; /* Bytes ever written. */
    _Atomic uint64_t lost;                        /* Packets ever dropped. */
    _Atomic uint32_t backed;                      /* The leading bytes that have storage. */
    _Atomic uint32_t lost_scopes;                 /* It dropped a scope event, and has not restated its scopes yet. */
    _Atomic uint32_t sampled; /* With HL_SAMPLER_PTRACE: the thread's id while it is in untraced code, else 0. */
    alignas(HL_CACHE_LINE) _Atomic uint64_t tail; /* Bytes ever read. */
    _Atomic uint32_t waiting;                     /* A futex: 1 while the writer waits for room. */
    _Atomic uint32_t taken;                       /* By a thread. The next one carries on where it stopped. */
} hl_ring;

typedef struct hl_segment {
    _Atomic uint32_t magic; /* Written last. These three stay where they are in every version. */
    uint32_t version;
    int32_t pid;
    uint32_t ring_bytes, max_rings; /* The former is a power of two. */
    _Atomic uint32_t ring_count;    /* The most that were ever taken. */
    _Atomic uint64_t session;       /* Who is watching, or 0. Claimed by compare-and-swap. */
    _Atomic uint32_t notes_version, troubles, compiling;
    _Atomic uint32_t flushes_asked, flushes_done; /* The latter is a futex. */
    char command[HL_NOTE_BYTES], mechanism[HL_NOTE_BYTES], missing[HL_NOTE_BYTES];
    _Atomic uint32_t adopted; /* A relay has mapped it. */
    _Atomic uint32_t wants;   /* HL_WANT_*: from HL_WANTS_VARIABLE, or set by a relay before it opens the gate. */
    _Atomic uint32_t runs;    /* The calls of pipelines that this watcher has seen, other than bounds queries. */
    /* Each is 0, HL_CAPTURE_RUNNING, or the number of runs to go up to and with one that is to be captured. */
    _Atomic uint32_t captures[HL_MAX_CAPTURES];
    _Atomic uint8_t capture_level;
    _Atomic uint32_t lost_probes; /* In this session. They are no packets, so no gap counts them. */
    _Atomic uint32_t sampler;     /* A futex: hl_sampler_kind. */
    alignas(HL_CACHE_LINE) _Atomic uint64_t gate;
    alignas(HL_CACHE_LINE) _Atomic uint64_t lost; /* Packets of threads that got no ring. */
    hl_ring rings[];
} hl_segment;
_Static_assert(offsetof(hl_segment, command) == 52 && sizeof(hl_segment) == 3456 && sizeof(hl_ring) == 256,
               "as in version 1");

/* Where the bytes of ring `index` start; with max_rings for `index`, the size of the segment. */
static inline size_t hl_ring_offset(uint32_t max_rings, uint32_t ring_bytes, uint32_t index) {
    size_t largest_page = 64 << 10, header = sizeof(hl_segment) + max_rings * sizeof(hl_ring);
    return (header + largest_page - 1) / largest_page * largest_page + (size_t)index * ring_bytes;
}

/* A record opens with a word that holds its size and its type. */
enum {
    HL_SITES = 512,
    /* Below HL_SITES: a load or store of that site. Then come the parent's uid, the first lane's coordinates, their
     * strides if there are several lanes, and the value. */
    HL_RECORD_SCATTERED = HL_SITES, /* Plus the site: the same, with every lane's coordinates and no strides. */
    HL_RECORD_SITE = 2 * HL_SITES,
    HL_RECORD_WRAP,  /* Only the word: the next record is at the start of the ring. */
    HL_RECORD_STAMP, /* This and those after it open with an hl_stamp. */
    HL_RECORD_SCOPE,
    HL_RECORD_SYNC,
    HL_RECORD_TYPE_BITS = 11,
    HL_MAX_RECORD = HL_MAX_PACKET,
};

static inline uint32_t hl_record_word(uint32_t type, size_t size) {
    return (uint32_t)size << HL_RECORD_TYPE_BITS | type;
}

static inline uint32_t hl_record_type(uint32_t word) {
    return word & ((1U << HL_RECORD_TYPE_BITS) - 1);
}

static inline uint32_t hl_record_size(uint32_t word) {
    return word >> HL_RECORD_TYPE_BITS;
}

static inline size_t hl_record_round(size_t size) {
    return (size + 3) & ~(size_t)3;
}

/* Of a load or store with that many coordinates and strides. */
static inline size_t hl_access_size(size_t numbers, size_t value_bytes) {
    return 8 + 4 * numbers + hl_record_round(value_bytes);
}

#define HL_RECORD __attribute__((packed, aligned(4), may_alias))

/* All that the loads or stores of one place in the code have in common. It holds until it is defined again. */
typedef struct HL_RECORD hl_site_record {
    uint32_t word;
    uint16_t site, lanes;
    int32_t value_index;
    hl_type type;
    uint8_t kind, dims;
    uint32_t layout; /* 24 or 28, after the packets of that Halide. */
    char name[];
} hl_site_record;

/* Orders the rings: what follows it in its ring comes after all that any thread had published by `time`. */
typedef struct HL_RECORD hl_stamp {
    uint32_t word;
    uint64_t time;
    uint64_t lost; /* The ring's, so far. */
} hl_stamp;

enum {
    HL_SCOPE_RESTATED = 1, /* A begin or tag that the reader may have missed. */
    HL_SCOPE_GIVEN_UP = 2, /* The end of a failed run, which Halide never emitted. */
    HL_SCOPE_HOOKED = 4,   /* A task that Halide knows nothing of, or a run, whose `value_index` has its HL_RUN_*. */
    HL_SCOPE_LATE = 8,     /* A begin written well after its time. */
};

/* A begin, end, tag, mark or probe, or as an HL_NOTE a line for HL_NOTE_DECLINED. Scopes have *uids*, unique in the
 * process and never 0. */
typedef struct HL_RECORD hl_scope_record {
    hl_stamp stamp;
    uint8_t kind, flags, layout; /* The last is 0 if unknown. */
    hl_type type;
    uint8_t unused;
    uint16_t lanes;
    int32_t tid, value_index;
    uint32_t uid;    /* Of the scope begun or ended; of a tag, its number in its run. */
    uint32_t outer;  /* The scope around; after an end, the one that the thread is back in. */
    uint32_t parent; /* Halide's. */
    uint64_t count;  /* As in hl_event. Of a pipeline's begin: its identity (shim/identity.h), or 0. */
    uint32_t coord_count, name_bytes, text_bytes; /* These follow, the last two without NULs. */
} hl_scope_record;

/* The ring is now this thread's, and of the scopes that it began only these are still open. Restated begins follow.
 * A reader skips all before the first one that names its session. */
typedef struct HL_RECORD hl_sync_record {
    hl_stamp stamp;
    uint64_t session;
    int32_t tid;
    uint32_t open[];
} hl_sync_record;
