/* Lets a consumer follow a stream that it has not seen from the start. A late viewer or a flight recording starts from
 * a snapshot, and a viewer that fell behind jumps to a later one, but consumers learn of scopes only from events.
 *
 * So the consumer is given a second stream. At each jump, hl_resync makes up the events that bring that stream up to
 * date: notes, a gap, and ends, begins and tags that are marked HL_IMPLIED. Between jumps it copies each event across.
 * Names and threads have the same indices in both streams; slots and serials differ. */
#pragma once

#include "proto/trace/span.h"
#include "proto/trace/stream.h"

typedef struct hl_resync_pair {
    uint64_t serial, copy_serial; /* 0 where there is no scope. */
    uint32_t copy_slot;
} hl_resync_pair;

typedef struct hl_resync {
    hl_stream *to;
    hl_event event;
    hl_span_group group; /* Of `event`. */
    HL_ARRAY(hl_span) spans;
    HL_ARRAY(hl_resync_pair) pairs; /* By the original's slot. */
    HL_ARRAY(struct hl_resync_step) steps;
    size_t steps_done;
} hl_resync;

/* `to` is empty, or an earlier state of the stream to be resynced. From now on only the resync changes it. */
void hl_resync_init(hl_resync *resync, hl_stream *to);
void hl_resync_fini(hl_resync *resync);

/* Call after `from` was read from a snapshot, with the number of packets that were missed (0 at a late start). Then
 * call hl_resync_restate, leaving `from` as it is, until it sets `*event` to NULL. */
void hl_resync_jump(hl_resync *resync, const hl_stream *from, uint64_t lost);
bool hl_resync_restate(hl_resync *resync, const hl_stream *from, const hl_event **event, hl_error *error);

/* `*event` was just applied to `from`. Applies its copy to `to`, and points `*event` at that. */
bool hl_resync_copy(hl_resync *resync, const hl_stream *from, const hl_event **event, hl_error *error);

/* A `groups_until` of `to` as one of `from`, which counts its packets from elsewhere. */
static inline uint64_t hl_resync_groups_until(const hl_stream *to, const hl_stream *from, uint64_t until) {
    return from->packets + HL_MIN(hl_packets_until(to->packets, until), (uint64_t)UINT32_MAX);
}
