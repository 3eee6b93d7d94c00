/* All that the shim keeps for one thread, and the slow path that every event but a plain load or store takes:
 *
 *     hl_shim_thread *thread = hl_thread_enter();  ...  hl_thread_leave(thread);
 *
 * Entering catches up with the gate; leaving opens the fast path again if it may be.
 *
 * A thread is in one of three modes. Idle, it keeps only its open scopes (in 1 MiB of address space, of which it
 * touches a few pages) and its run's tags. Lossless, it waits at a full ring; if the relay stops for HLIVE_TIMEOUT
 * it drops and counts until the relay is back, and if the relay has died it goes idle. Never-block, it drops loads
 * and stores from when its ring is three quarters full until that is half empty, and scopes only when it is quite
 * full. The count appears in the stream where the events would have been.
 *
 * Loads and stores carry no time. So that the merge can order them, the ring is stamped at each scope event, after
 * each parallel loop returns, and every 128 KiB. Sites are forgotten between runs, because JIT code is freed and its
 * addresses are used again. */
#pragma once

#include "shim/halide_event.h"
#include "shim/stack.h"
#include "shim/tally.h"
#include "shim/writer.h"

struct hl_shim_thread;
struct hl_site;
typedef int32_t hl_put(const hl_halide_event *event, uint32_t parent, struct hl_shim_thread *thread,
                       const struct hl_site *site);

/* A place in the code that loads or stores, as far as its events tell. */
typedef struct hl_site {
    const char *func; /* NULL in a free entry. */
    hl_put *put;      /* Made for its shape, once the relay has been told of it. */
    int32_t value_index;
    uint32_t kind, lanes, dimensions; /* These and `value_index` are as in the event. */
    hl_type type;
    uint16_t pitch; /* 0 where each event must show it. */
    uint32_t word;  /* Of its records when the lanes are evenly spaced; 0 until the relay has been told of it. */
    uint32_t value_bytes;
    uint8_t dims;
    bool skipped; /* By --func. */
} hl_site;

/* What a load or store must look at, beyond its site. */
enum {
    HL_CARE_COUNTING = 1, /* The next few are counted as lost without a look for room. */
    HL_CARE_REGION = 2,
    HL_CARE_FUNCS = 4, /* While counting: some Funcs are filtered out, and so not lost. */
};

typedef struct hl_shim_thread {
    hl_writer writer;
    uint8_t cares; /* HL_CARE_* */
    bool dropping; /* The last load or store found no room. */
    bool stale;    /* The relay's picture of this thread's scopes may be wrong. */
    bool failed;   /* The innermost run has reported an error. */
    bool ptraced;  /* The relay samples it by ptrace, */
    bool sampled;  /* and its ring now allows that. */
    int32_t tid;
    uint32_t next_uid, runs_seen, filter_version, site_count, claim_delay;
    uint64_t scope_head; /* The writer's head after the last scope event. */
    hl_site sites[HL_SITES];
    uint16_t used_sites[HL_SITES];
    hl_filter filter;
    hl_tally_state tally;
    hl_stack stack;
} hl_shim_thread;

typedef struct hl_local {
    uint64_t gate; /* While the gate equals this, the fast path is open. */
    hl_shim_thread *thread;
} hl_local;

extern HL_HIDDEN _Thread_local hl_local hl_this __attribute__((tls_model("initial-exec")));

/* NULL if there is no memory for the thread; the event is then counted as lost. */
hl_shim_thread *hl_thread_enter(void);
void hl_thread_leave(hl_shim_thread *thread);
void hl_thread_after_fork(void);

static inline bool hl_thread_records(const hl_shim_thread *thread) {
    return thread->writer.view.session && hl_gate_records(thread->writer.view.gate);
}

/* Never 0. */
static inline uint64_t hl_thread_generation(const hl_shim_thread *thread) {
    return thread->writer.view.gate | (HL_GATE_GENERATION - 1);
}

/* Gets a ring and restates the open scopes, if the thread is stale. */
bool hl_thread_sync(hl_shim_thread *thread);
/* Stamps and writes a record, or counts it as lost. The thread must be watched. */
bool hl_thread_emit(hl_shim_thread *thread, const hl_draft *draft);
void hl_thread_count_loss(hl_shim_thread *thread);
void hl_thread_forget_sites(hl_shim_thread *thread);
uint32_t hl_thread_new_uid(hl_shim_thread *thread);
/* Pops the frames above `top`, without a word to the relay. */
void hl_thread_unwind(hl_shim_thread *thread, const hl_frame *top);

/* A traced pipeline has begun, so a name pointer may have come to mean something else. */
void hl_thread_begin_run(hl_shim_thread *thread);
uint32_t hl_runs_begun(void);
/* A thread is working for a loop that the hooks did not see. With no launch and no join to order the rings by, every
 * load and store gets a stamp until the runs have ended. */
void hl_stamp_everything(void);
