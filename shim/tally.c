#include "shim/tally.h"

#include "proto/base/alloc.h"
#include "proto/base/map.h"
#include "proto/os/clock.h"
#include "proto/os/machine.h"
#include "shim/probe.h"
#include "shim/thread.h"

/* On average each processor may emit a task, and an allocation, every EVENT_NS. One relay reads them all, so further
 * processors add nothing. */
enum { EVENT_NS = 25000, MOST_PROCESSORS = 8, BURST_EVENTS = 8192, QUOTA = 256, TALLIES = 256, PROBES = 8 };

/* Of one parallel loop, or one call of halide_malloc. */
typedef struct tally {
    _Atomic uintptr_t address; /* In its code; 0 in a free entry. */
    _Atomic uint64_t count, sum;
} tally;

typedef struct ledger {
    hl_probe_kind kind;
    _Atomic uint64_t paid_until; /* When the events so far will have been spread to the allowed rate. */
    _Atomic bool has_entries;
    tally tallies[TALLIES];
} ledger;

static ledger loops = {.kind = HL_PROBE_TALLIED_LOOPS}, allocations = {.kind = HL_PROBE_TALLIED_ALLOCATIONS};

/* Threads race here, which only lets a few more events through. */
static bool is_affordable(ledger *book, uint64_t events) {
    static _Atomic uint64_t interval;
    if (!interval) {
        size_t processors = hl_processor_count();
        interval = EVENT_NS / HL_MIN(processors, (size_t)MOST_PROCESSORS);
    }
    uint64_t now = hl_now(), paid_until = book->paid_until;
    if (paid_until > now + BURST_EVENTS * interval)
        return false;
    atomic_store_explicit(&book->paid_until, HL_MAX(paid_until, now) + events * interval, memory_order_relaxed);
    return true;
}

/* NULL if there is no room. */
static tally *find(ledger *book, uintptr_t address) {
    for (size_t i = 0, start = hl_mix(address); i < PROBES; i++) {
        tally *entry = &book->tallies[(start + i) % TALLIES];
        uintptr_t found = entry->address;
        if (found == address ||
            (!found && (atomic_compare_exchange_strong(&entry->address, &found, address) || found == address)))
            return entry;
    }
    return NULL;
}

static void add(ledger *book, tally *entry, uint64_t count, uint64_t sum) {
    entry->sum += sum;
    entry->count += count;
    if (!book->has_entries)
        book->has_entries = true;
}

static bool is_tallied(ledger *book, uint64_t events) {
    if (!hl_shim_wants(HL_WANT_PROBES | HL_WANT_TALLIES))
        return false;
    const hl_shim_thread *thread = hl_this.thread;
    bool is_untraced = thread->stack.top ? hl_frame_is_in_call(thread->stack.top) : thread->tally.in_task;
    return is_untraced && (thread->tally.in_task || !is_affordable(book, events));
}

bool hl_tally_loop(uintptr_t function, int32_t extent) {
    /* Probes name code by a return address, which is one past a byte of it. */
    tally *entry = extent > 0 && is_tallied(&loops, (uint64_t)extent) ? find(&loops, function + 1) : NULL;
    if (entry)
        add(&loops, entry, 1, (uint64_t)extent);
    return entry;
}

static void hand_in(hl_tally_state *state) {
    for (; state->caller_count; state->caller_count--) {
        const struct hl_tallied_caller *own = &state->callers[state->caller_count - 1];
        tally *entry = find(&allocations, own->address);
        if (entry)
            add(&allocations, entry, own->count, own->bytes);
        else
            hl_probe_emit(&(hl_probe){allocations.kind, own->count, own->address, .bytes = own->bytes}, NULL);
    }
    state->quota = 0;
}

void hl_tally_hand_in(void) {
    if (hl_this.thread && hl_this.thread->tally.caller_count)
        hand_in(&hl_this.thread->tally);
}

static struct hl_tallied_caller *caller_of(hl_tally_state *state, uintptr_t address) {
    for (uint32_t i = 0; i < state->caller_count; i++)
        if (state->callers[i].address == address)
            return &state->callers[i];
    if (state->caller_count == HL_TALLIED_CALLERS)
        hand_in(state);
    state->callers[state->caller_count] = (struct hl_tallied_caller){.address = address};
    return &state->callers[state->caller_count++];
}

bool hl_tally_allocation(void *block, size_t size, uintptr_t caller) {
    if (!hl_this.thread || !hl_this.thread->tally.quota) {
        if (!caller || !is_tallied(&allocations, 1))
            return false;
        hl_this.thread->tally.quota = QUOTA;
    }
    hl_tally_state *state = &hl_this.thread->tally;
    state->quota--;
    struct hl_tallied_caller *own = caller_of(state, caller);
    own->count++;
    own->bytes += size;
    /* With too many, one is forgotten. Its free is then emitted, and means nothing to a reader. */
    state->blocks[state->block_count < HL_TALLIED_BLOCKS ? state->block_count++ : 0] = block;
    return true;
}

bool hl_tally_free(void *block) {
    hl_tally_state *state = hl_this.thread ? &hl_this.thread->tally : NULL;
    for (uint32_t i = state ? state->block_count : 0; i-- > 0;) {
        if (state->blocks[i] == block) {
            state->blocks[i] = state->blocks[--state->block_count];
            return true;
        }
    }
    return false;
}

bool hl_tally_begin_task(void) {
    if (!hl_this.thread) {
        hl_shim_thread *made = hl_thread_enter();
        if (!made)
            return false;
        hl_thread_leave(made);
    }
    bool was_in_task = hl_this.thread->tally.in_task;
    hl_this.thread->tally.in_task = true;
    return was_in_task;
}

void hl_tally_end_task(bool was_in_task) {
    hl_tally_hand_in();
    if (hl_this.thread)
        hl_this.thread->tally.in_task = was_in_task;
}

/* An entry that has stood idle since the last time is freed, as its code may be gone. */
static void flush(ledger *book) {
    if (!book->has_entries || !atomic_exchange(&book->has_entries, false))
        return;
    for (tally *entry = book->tallies; entry < book->tallies + TALLIES; entry++) {
        uintptr_t address = entry->address;
        uint64_t counted = address ? atomic_exchange(&entry->count, 0) : 0;
        if (counted)
            hl_probe_emit(&(hl_probe){book->kind, counted, address, .bytes = atomic_exchange(&entry->sum, 0)}, NULL);
        else if (address)
            entry->address = 0;
    }
}

void hl_tally_flush(void) {
    hl_tally_hand_in();
    flush(&loops);
    flush(&allocations);
}
