/* Makes a stream with no past and no jumps out of one that has them. A late viewer's stream, or a flight recording's,
 * starts from a snapshot, and a viewer that fell behind jumps to another; but consumers learn of scopes from events
 * alone. The mirror restates the difference as notes, a gap and HL_IMPLIED ends, begins and tags, and from then on
 * copies each event across. Names and threads have the same indices in both streams; slots and serials differ. */
#pragma once

#include "proto/trace/stream.h"

typedef struct hl_mirror_pair {
    uint64_t serial, copy_serial; /* 0 where there is no scope. */
    uint32_t copy_slot;
} hl_mirror_pair;

typedef struct hl_mirror {
    hl_stream *to;
    hl_event event;
    HL_ARRAY(hl_mirror_pair) pairs; /* By the original's slot. */
    HL_ARRAY(struct hl_mirror_step) steps;
    size_t steps_done;
} hl_mirror;

/* `to` is empty, or an earlier state of the stream to be mirrored. From now on only the mirror changes it. */
void hl_mirror_init(hl_mirror *mirror, hl_stream *to);
void hl_mirror_fini(hl_mirror *mirror);

/* Call after `from` was read from a snapshot, with the number of packets that were missed (0 at a late start). Then
 * call hl_mirror_restate, leaving `from` as it is, until it sets `*event` to NULL. */
void hl_mirror_jump(hl_mirror *mirror, const hl_stream *from, uint64_t lost);
bool hl_mirror_restate(hl_mirror *mirror, const hl_stream *from, const hl_event **event, hl_error *error);

/* `*event` was just applied to `from`. Applies its copy to `to`, and points `*event` at that. */
bool hl_mirror_copy(hl_mirror *mirror, const hl_stream *from, const hl_event **event, hl_error *error);
/* Whether both streams have the same scopes open in the same slots. They then go on to, until the next jump. */
bool hl_mirror_has_same_slots(const hl_mirror *mirror, const hl_stream *from);
