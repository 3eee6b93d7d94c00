/* A replica: a model, and the spool reader that feeds it. Since the same events give the same model, any replica may
 * write the next checkpoint and any other restore it. A replica is for one thread; the past that they share is for all.
 */
#pragma once

#include "monitor/player/breakpoint.h"
#include "monitor/player/checkpoints.h"

typedef struct hl_replica {
    hl_past *past;
    hl_model model;
    uint64_t base; /* The model is that checkpoint, but for its unsaved tiles. */
    bool saving;   /* The next checkpoint is being written on another thread. */
    hl_spool_reader *spool_reader;
    hl_group_cursor group; /* What is left of the spool reader's event. Its stream does not count that yet. */
    const hl_event *event; /* The latest applied, which may be a group; or NULL. */
} hl_replica;

/* It is empty, and its spool reader is nowhere. It must not move after this. */
void hl_replica_init(hl_replica *replica, hl_past *past);
void hl_replica_fini(hl_replica *replica);

/* Goes to the start of a segment that has a checkpoint. False if that has been given up meanwhile. */
bool hl_replica_restore(hl_replica *replica, uint64_t segment);
/* As hl_spool_reader_detach. The model first copies all that it borrows. */
void hl_replica_detach(hl_replica *replica);

/* As hl_past_start_checkpoint, if a new segment is ahead. Until it has finished, the replica may only play in that. */
bool hl_replica_start_saving(hl_replica *replica);
/* Does nothing unless it is saving. */
void hl_replica_finish_saving(hl_replica *replica);

hl_ahead hl_replica_peek(const hl_replica *replica);

typedef struct hl_stop {
    uint64_t position;
    uint32_t kinds;      /* A bit for each kind of scope's packet after which to stop. */
    hl_matcher *matcher; /* Or NULL. */
    hl_hit *hit;
} hl_stop;

typedef enum hl_played { HL_PLAYED_SOME, HL_PLAYED_KIND, HL_PLAYED_HIT, HL_PLAYED_ERROR } hl_played;

/* Applies events for a fraction of a millisecond, never beyond a batch. Something must be ahead. If that is a new
 * segment, it first writes that one's checkpoint, unless another replica has. */
hl_played hl_replica_play(hl_replica *replica, const hl_stop *stop, hl_error *error);
