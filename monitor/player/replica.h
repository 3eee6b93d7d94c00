/* A replica: a model, and the spool reader that feeds it. Since the same events give the same model, any replica may
 * write the next checkpoint and any other restore it. A replica is for one thread; the past that they share is for all.
 */
#pragma once

#include "monitor/player/breakpoint.h"
#include "monitor/player/checkpoints.h"

#include <pthread.h>
#include <stdatomic.h>

/* Shares of the temporary file. Above the first, reading waits or the oldest past goes; above the second, no
 * checkpoint is written. What is left takes the events that the cursor cannot do without. */
#define HL_SHARE_TO_READ 0.7
#define HL_SHARE_TO_CHECKPOINT 0.9

typedef struct hl_past {
    hl_temp_store *temp_store;
    hl_spool *spool;
    hl_checkpoints *checkpoints;
    hl_model_options model_options;
    uint64_t elastic;        /* The first limit, if that is to grow with the model; else 0. */
    pthread_mutex_t writing; /* Held while a checkpoint is written. */
    /* Whether more events will need room. If not, slow seeks are better than a past given up for checkpoints. */
    atomic_bool growing;
    atomic_bool cramped; /* Some checkpoint did not fit. */
} hl_past;

/* `stream` is the source's, before its first event. A large model raises `limit`, up to `most`. */
bool hl_past_init(hl_past *past, const hl_stream *stream, uint64_t limit, uint64_t most, uint64_t memory,
                  hl_error *error);
void hl_past_fini(hl_past *past);
/* Gives up the oldest segment, and what only it needed of the checkpoints; false if a spool reader needs it. */
bool hl_past_give_up(hl_past *past);

typedef struct hl_replica {
    hl_past *past;
    hl_model model;
    hl_spool_reader *spool_reader;
    /* The model is that checkpoint, but for the tiles in `model.dirty` and `copied`. */
    uint64_t base;
    hl_keys copied;
    hl_keys owned;              /* Tiles that have changed since it last shed. Some may stand twice, or be left out. */
    uint64_t retry_at, timeout; /* After a checkpoint did not fit: the segment at which to try again. */
} hl_replica;

/* It is empty, and its spool reader is nowhere. It must not move after this. */
void hl_replica_init(hl_replica *replica, hl_past *past);
void hl_replica_fini(hl_replica *replica);

/* Goes to the start of a segment that has a checkpoint. False if that has been given up meanwhile. */
bool hl_replica_restore(hl_replica *replica, uint64_t segment);

/* Call it when the spool reader is at the end of a segment and there is a next. It writes that one's checkpoint if it
 * is the first to get there, and returns whether there is one. It does not change what a reader of the model sees. */
bool hl_replica_cross(hl_replica *replica);

typedef struct hl_stop {
    uint64_t position;
    uint32_t kinds;      /* A bit for each kind of packet after which to stop. */
    hl_matcher *matcher; /* Or NULL. */
    hl_hit *hit;
} hl_stop;

typedef enum hl_played { HL_PLAYED_SOME, HL_PLAYED_KIND, HL_PLAYED_HIT, HL_PLAYED_ERROR } hl_played;

/* Applies events for a fraction of a millisecond, never beyond a batch. Something must be ahead of the spool reader. */
hl_played hl_replica_play(hl_replica *replica, const hl_stop *stop, hl_error *error);

/* The next three change a replica that is on show. They do so only in turns, and pass those on often; a frame that
 * comes between sees some tiles as they were before. `spare` must be restored before it plays again. */
typedef struct hl_turn_taker {
    void (*take)(void *context), (*pass)(void *context);
    void *context;
} hl_turn_taker;

/* Just after a cross that found a checkpoint: a large model borrows its tiles from there, and frees its own. It then
 * takes little memory, and a seek has little to free. */
void hl_replica_shed(hl_replica *shown, hl_turn_taker turns);
/* Makes it equal to `spare`. */
void hl_replica_copy(hl_replica *shown, hl_replica *spare, hl_turn_taker turns);
/* As hl_replica_restore. It uses only the spool reader of `spare`. */
bool hl_replica_leap(hl_replica *shown, hl_replica *spare, uint64_t segment, hl_turn_taker turns);
