/* The spool: the events that have been read, as batches in the temporary file, and tapes that play them again.
 *
 * It is cut into segments, numbered from 0, each of which starts with a snapshot of the stream and may have a
 * checkpoint of the model. The oldest are given up when room is needed, but never one that a tape is in or has yet to
 * reach. One thread adds; any thread may do the rest, each with tapes of its own. */
#pragma once

#include "monitor/player/spill.h"
#include "proto/recording/batch.h"

#define HL_NONE UINT64_MAX /* In place of the number of a segment, checkpoint or packet. */

typedef struct hl_spool hl_spool;

/* Which names a segment's loads and stores may have. */
typedef struct hl_name_set {
    uint64_t bits[8];
} hl_name_set;

static inline void hl_name_set_add(hl_name_set *set, uint32_t name) {
    set->bits[name / 64 % HL_COUNT(set->bits)] |= UINT64_C(1) << name % 64;
}

/* Starts segment 0 at the stream as it is. */
hl_spool *hl_spool_new(hl_spill *spill, const hl_stream *stream);
void hl_spool_free(hl_spool *spool);

/* Adds a batch of `events` events, after which the stream has `packets`. `names` is for the whole segment so far. */
void hl_spool_add(hl_spool *spool, const hl_bytes *batch, uint32_t events, uint64_t packets, const hl_name_set *names);
/* Starts the next segment. */
void hl_spool_cut(hl_spool *spool, const hl_stream *stream);
/* Gives up the oldest segment, if it may be. */
bool hl_spool_give_up(hl_spool *spool);

typedef struct hl_spool_facts {
    uint64_t first, last;   /* Segments. */
    uint64_t start, newest; /* The positions at which the first starts and the last ends. */
    uint64_t oldest;        /* The lowest position that a checkpoint leads to, or HL_NONE. */
    uint64_t frontier;      /* The segment of the newest checkpoint, which may have been given up. */
} hl_spool_facts;

hl_spool_facts hl_spool_describe(hl_spool *spool);

/* A segment's checkpoint, or HL_NONE. They are set in rising order. */
uint64_t hl_spool_checkpoint(hl_spool *spool, uint64_t segment);
void hl_spool_set_checkpoint(hl_spool *spool, uint64_t segment, uint64_t checkpoint);
/* The last segment with a checkpoint from which playing reaches the position, or HL_NONE. */
uint64_t hl_spool_way_to(hl_spool *spool, uint64_t position);
/* The segment that holds the packet, or the nearest. */
uint64_t hl_spool_segment_of(hl_spool *spool, uint64_t packet);
/* The first segment from that one on that may access the name, or else the last. */
uint64_t hl_spool_next_with(hl_spool *spool, uint64_t segment, uint32_t name);

typedef struct hl_tape {
    hl_spool *spool;
    hl_stream stream;
    const hl_event *event; /* The latest, or NULL. */
    uint64_t segment;      /* HL_NONE until it is wound, and after it has let go. */
    bool adrift;           /* It has let go, but some checkpoint must be kept for it. */

    hl_decoder *decoder;
    size_t batch;  /* The segment's next. */
    uint32_t left; /* Events in the open batch. */
} hl_tape;

hl_tape *hl_tape_new(hl_spool *spool);
void hl_tape_free(hl_tape *tape);
/* To the start of a segment. False if that has been given up. */
bool hl_tape_wind(hl_tape *tape, uint64_t segment);
/* Lets its segment be given up. `event` becomes NULL, and the stream stays as it is. */
void hl_tape_let_go(hl_tape *tape);
/* The same, if a later segment has a checkpoint to come back to; one such is then kept until the tape is wound. */
bool hl_tape_cast_off(hl_tape *tape);

typedef enum hl_ahead { HL_AHEAD_NOTHING, HL_AHEAD_EVENT, HL_AHEAD_SEGMENT } hl_ahead;

/* What comes next: nothing as yet, an event of this segment, or the first event of the next. */
hl_ahead hl_tape_peek(const hl_tape *tape);
bool hl_tape_open_batch(hl_tape *tape, hl_error *error);

/* Moves `event` on. Something must be ahead. */
static inline bool hl_tape_next(hl_tape *tape, hl_error *error) {
    if (HL_UNLIKELY(!tape->left) && !hl_tape_open_batch(tape, error))
        return false;
    tape->left--;
    return hl_decoder_next(tape->decoder, &tape->event, error);
}

/* What an event costs to play, in scalar accesses. Batches, segments and the cursor's turns are measured in it. */
static inline uint32_t hl_event_work(const hl_event *event) {
    return hl_is_access(event->kind) ? 1U + (event->lanes >> (event->strides ? 2 : 1)) : 3;
}
