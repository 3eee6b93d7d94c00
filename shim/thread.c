#include "shim/thread.h"

#include "proto/os/futex.h"
#include "proto/trace/probe.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    UID_BLOCK = 1024,
    FIRST_UID = 1 << 30, /* Above the ids of any handler that was there before. */
    CLAIM_DELAY = 256,
    FILTER_TRIES = 1000,
    SAMPLE_WAIT_MS = 1000,
};

_Thread_local hl_local hl_this;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t exit_key;
static bool has_exit_key;
static struct {
    alignas(HL_CACHE_LINE) _Atomic uint32_t begun, open;
    _Atomic bool stamp_everything;
    alignas(HL_CACHE_LINE) _Atomic uint32_t uids;
} runs;

uint32_t hl_thread_new_uid(hl_shim_thread *thread) {
    if (thread->next_uid % UID_BLOCK == 0)
        thread->next_uid = atomic_fetch_add(&runs.uids, UID_BLOCK);
    return FIRST_UID + thread->next_uid++ % FIRST_UID;
}

void hl_thread_forget_sites(hl_shim_thread *thread) {
    while (thread->site_count)
        thread->sites[thread->used_sites[--thread->site_count]] = (hl_site){0};
}

void hl_thread_unwind(hl_shim_thread *thread, const hl_frame *top) {
    for (; thread->stack.top && thread->stack.top != top; thread->stack.top = thread->stack.top->below)
        if (thread->stack.top->record.kind == HL_BEGIN_PIPELINE && !hl_frame_is_call(thread->stack.top))
            runs.open--;
}

void hl_thread_begin_run(hl_shim_thread *thread) {
    thread->runs_seen = ++runs.begun;
    hl_thread_forget_sites(thread);
    bool alone = runs.open++ == 0;
    if (runs.stamp_everything) {
        if (alone)
            runs.stamp_everything = false;
        hl_guest_nudge(); /* Threads outside any scope have nothing else to tell them of a new run. */
    }
}

uint32_t hl_runs_begun(void) {
    return runs.begun;
}

void hl_stamp_everything(void) {
    if (!runs.stamp_everything && !atomic_exchange(&runs.stamp_everything, true))
        hl_guest_nudge();
}

static bool write_draft(hl_shim_thread *thread, const hl_draft *draft, uint8_t flags, hl_spare spare) {
    hl_writer *writer = &thread->writer;
    size_t size = hl_draft_size(draft);
    hl_scope_record *record =
        hl_writer_has_room(writer, size) ? hl_writer_cursor(writer) : hl_writer_reserve(writer, size, spare);
    if (!record)
        return false;
    hl_draft_write(draft, record);
    record->flags |= flags;
    record->stamp.lost = writer->lost;
    if (flags || !(draft->record.flags & HL_SCOPE_LATE))
        record->stamp.time = hl_now();
    hl_writer_publish(writer, size);
    return true;
}

static bool restate_frame(hl_shim_thread *thread, const hl_frame *frame) {
    hl_draft draft = hl_draft_of(&frame->record);
    if (!write_draft(thread, &draft, HL_SCOPE_RESTATED, HL_SPARE_NONE))
        return false;
    /* Tags that do not fit must not keep the thread stale for ever. */
    for (const hl_scope_record *tag = &frame->record; (tag = hl_frame_next_record(frame, tag));) {
        draft = hl_draft_of(tag);
        if (!write_draft(thread, &draft, HL_SCOPE_RESTATED, HL_SPARE_QUARTER))
            break;
    }
    return true;
}

/* Restates a frame and all around it, outermost first. It recurses once for each nested loop, not each scope. */
static bool restate_chain(hl_shim_thread *thread, const hl_frame *last) {
    const hl_frame *frame = last;
    while (frame->outer && frame->outer == frame->below)
        frame = frame->outer;
    if (frame->outer && !restate_chain(thread, frame->outer))
        return false;
    for (; restate_frame(thread, frame); frame = hl_frame_above(frame))
        if (frame == last)
            return true;
    return false;
}

static bool restate_stack(hl_shim_thread *thread) {
    const hl_frame *top = thread->stack.top;
    for (hl_frame *frame = (hl_frame *)thread->stack.bytes; top && frame <= top; frame = hl_frame_above(frame)) {
        if (frame->outer && frame->outer != frame->below && !restate_chain(thread, frame->outer))
            return false;
        if (!frame->pending && !restate_frame(thread, frame))
            return false;
        frame->stated = !frame->pending;
    }
    return true;
}

static bool write_sync(hl_shim_thread *thread) {
    hl_writer *writer = &thread->writer;
    size_t count = 0;
    for (const hl_frame *frame = thread->stack.top; frame; frame = frame->below)
        count++;
    size_t size = sizeof(hl_sync_record) + count * sizeof(uint32_t);
    hl_sync_record *record = hl_writer_reserve(writer, size, HL_SPARE_HALF);
    if (!record)
        return false;
    record->stamp = (hl_stamp){hl_record_word(HL_RECORD_SYNC, size), hl_now(), writer->lost};
    record->session = writer->view.session_id;
    record->tid = thread->tid;
    for (const hl_frame *frame = thread->stack.top; frame; frame = frame->below)
        record->open[--count] = frame->record.uid;
    hl_writer_publish(writer, size);
    return true;
}

static bool has_ring(hl_shim_thread *thread) {
    if (thread->writer.ring)
        return true;
    /* Looking through all the rings at every event would slow the program that has too many threads. */
    return thread->claim_delay++ % CLAIM_DELAY == 0 && hl_writer_claim(&thread->writer);
}

bool hl_thread_sync(hl_shim_thread *thread) {
    if (thread->stale && has_ring(thread) && write_sync(thread) && restate_stack(thread)) {
        thread->stale = false;
        thread->writer.ring->lost_scopes = false;
    }
    return !thread->stale;
}

void hl_thread_count_loss(hl_shim_thread *thread) {
    /* An event that was waiting for room when the relay left comes after the recording, and is no hole in it. */
    if (!hl_view_is_current(&thread->writer.view))
        return;
    if (thread->writer.ring)
        hl_writer_count_loss(&thread->writer);
    else
        thread->writer.view.segment->lost++;
}

bool hl_thread_emit(hl_shim_thread *thread, const hl_draft *draft) {
    /* Allocations can come as fast as loads and stores, and likewise leave room for the scopes. */
    bool is_allocation = draft->record.kind == HL_PROBE && !hl_is_interval((hl_probe_kind)draft->record.value_index);
    if (hl_thread_sync(thread) && write_draft(thread, draft, 0, is_allocation ? HL_SPARE_QUARTER : HL_SPARE_NONE)) {
        thread->scope_head = thread->writer.head;
        return true;
    }
    if (draft->record.kind == HL_PROBE) {
        /* Arguments are told again. */
        thread->writer.view.segment->lost_probes +=
            hl_view_is_current(&thread->writer.view) && draft->record.value_index != HL_PROBE_ARGUMENT;
        return false;
    }
    if (draft->record.kind == HL_MARK) {
        hl_view_trouble(&thread->writer.view, HL_TROUBLE_MARK);
        return false;
    }
    if (!(draft->record.flags & HL_SCOPE_GIVEN_UP) && draft->record.kind != HL_CODE) /* Code is sent again. */
        hl_thread_count_loss(thread);
    if (thread->writer.ring)
        thread->writer.ring->lost_scopes = true;
    thread->stale = true;
    return false;
}

/* If the relay dies while it writes the filter, the copy is a mixture, but nobody is reading any more. */
static void copy_filter(hl_shim_thread *thread, const hl_session *session) {
    for (int tries = 0; tries < FILTER_TRIES; tries++) {
        thread->filter_version = session->filter_version;
        memcpy(&thread->filter, &session->filter, sizeof thread->filter);
        atomic_thread_fence(memory_order_acquire); /* The partner of the fence in hl_merge_set_filter. */
        if (thread->filter_version % 2 == 0 && thread->filter_version == session->filter_version)
            break;
        sched_yield();
    }
    hl_thread_forget_sites(thread);
}

static void follow_gate(hl_shim_thread *thread) {
    hl_view *view = &thread->writer.view;
    uint64_t generation = hl_thread_generation(thread), session = view->session ? view->session_id : 0;
    *view = hl_guest_look();
    thread->writer.limit = 0;
    bool new_reader = !view->session || session != view->session_id;
    if (new_reader || generation != hl_thread_generation(thread)) {
        thread->stale = true;
        hl_thread_forget_sites(thread);
    }
    if (view->session && (new_reader || thread->filter_version != view->session->filter_version))
        copy_filter(thread, view->session);
    thread->cares = thread->filter.region.dims ? HL_CARE_REGION : 0;
    thread->ptraced = view->session && view->segment->sampler == HL_SAMPLER_PTRACE;
}

/* A stop could cut short one of the program's own system calls, so one that is on its way is awaited here. */
static void allow_samples(hl_shim_thread *thread, bool allowed) {
    _Atomic uint32_t *mark = &thread->writer.ring->sampled;
    uint32_t own = (uint32_t)thread->tid, seen = own;
    thread->sampled = allowed;
    if (!allowed && !atomic_compare_exchange_strong(mark, &seen, 0)) {
        int saved = errno;
        uint64_t deadline = hl_now() + SAMPLE_WAIT_MS * HL_MILLISECOND;
        do {
            hl_futex_wait(mark, own | HL_SAMPLED_WANTED, HL_MILLISECOND);
            seen = own;
        } while (!atomic_compare_exchange_strong(mark, &seen, 0) && seen & HL_SAMPLED_WANTED && hl_now() < deadline);
        errno = saved;
    }
    atomic_store_explicit(mark, allowed ? own : 0, memory_order_relaxed);
}

static void end_thread(void *state) {
    int saved = errno;
    hl_shim_thread *thread = state;
    if (thread->stack.top || (thread->stale && thread->writer.ring)) {
        hl_thread_unwind(thread, NULL);
        follow_gate(thread);
        thread->stale = true;
        if (thread->writer.view.session)
            hl_thread_sync(thread);
    }
    if (thread->sampled)
        allow_samples(thread, false);
    hl_writer_release(&thread->writer);
    hl_this = (hl_local){0};
    munmap(thread, sizeof *thread);
    errno = saved;
}

static void make_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
}

static hl_shim_thread *begin_thread(void) {
    int saved = errno;
    /* Not from malloc, which the program may be inside, or measuring. Most of these pages are never touched. */
    hl_shim_thread *thread = mmap(NULL, sizeof *thread, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (thread == MAP_FAILED) {
        hl_view view = hl_guest_look();
        if (view.session && hl_gate_records(view.gate)) {
            view.segment->lost++;
            hl_view_trouble(&view, HL_TROUBLE_ROOM);
        }
        thread = NULL;
    } else {
        thread->tid = (int32_t)syscall(SYS_gettid);
        pthread_once(&once, make_exit_key);
        if (has_exit_key)
            pthread_setspecific(exit_key, thread);
        follow_gate(thread);
    }
    errno = saved;
    return hl_this.thread = thread;
}

hl_shim_thread *hl_thread_enter(void) {
    hl_shim_thread *thread = hl_this.thread ? hl_this.thread : begin_thread();
    if (!thread)
        return NULL;
    if (hl_gate_peek() != thread->writer.view.gate)
        follow_gate(thread);
    uint32_t begun = atomic_load_explicit(&runs.begun, memory_order_relaxed);
    if (begun != thread->runs_seen) {
        thread->runs_seen = begun;
        hl_thread_forget_sites(thread);
    }
    return thread;
}

void hl_thread_leave(hl_shim_thread *thread) {
    const hl_frame *top = thread->stack.top;
    bool stamp = runs.stamp_everything;
    if (stamp || thread->stale || thread->dropping)
        thread->writer.limit = 0;
    bool fast = hl_thread_records(thread) && thread->writer.ring && (top ? !top->pending : stamp);
    hl_this.gate = fast ? thread->writer.view.gate : 0;
    /* Only the scopes of code that traces itself have a layout. */
    bool sampled = thread->ptraced && top && !top->record.layout && thread->writer.ring;
    if (sampled != thread->sampled)
        allow_samples(thread, sampled);
}

void hl_thread_after_fork(void) {
    hl_shim_thread *thread = hl_this.thread;
    hl_this.gate = 0;
    if (!thread)
        return;
    thread->writer = (hl_writer){0};
    thread->claim_delay = 0;
    thread->sampled = false;
    thread->tid = (int32_t)syscall(SYS_gettid);
    for (hl_frame *frame = thread->stack.top; frame; frame = frame->below)
        frame->record.tid = thread->tid;
}
