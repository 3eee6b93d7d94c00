/* A stream as batches, kept for the viewers who read it. All whose filter is the program's share one channel. Any other
 * viewer has its own, with a sieve. Positions count the weight (server.h) of all batches so far. */
#pragma once

#include "monitor/relay/sieve.h"
#include "proto/recording/batch.h"

typedef struct hl_kept_batch {
    uint64_t position, weight;
    hl_bytes bytes;
} hl_kept_batch;

typedef struct hl_channel {
    const hl_stream *stream;
    hl_sieve *sieve;                 /* Or NULL. */
    hl_encoder *encoder;             /* While somebody reads it. */
    HL_ARRAY(hl_kept_batch) history; /* Oldest first. */
    uint64_t position, packets;      /* Of the batch in the encoder. */
    uint64_t code_position;          /* Of the latest batch that has code, plus one; or 0. */
    uint64_t sealed_at;
} hl_channel;

/* Goes on from where the shared channel is now, with its batches from `position` on. */
void hl_channel_branch(hl_channel *channel, hl_channel *shared, uint64_t position, const hl_filter *filter);
void hl_channel_fini(hl_channel *channel);
/* Only for a branch. */
void hl_channel_set_filter(hl_channel *channel, const hl_filter *filter);
/* While it is not open, it takes no events, and a reader must start from a snapshot. */
void hl_channel_set_open(hl_channel *channel, bool open);

/* Returns whether that filled a batch. */
bool hl_channel_put(hl_channel *channel, const hl_event *event);
/* Ends the batch in the encoder, unless it is empty. */
void hl_channel_seal(hl_channel *channel);
/* Drops the batches before `wanted`, and those before `owed` that are too old to keep. */
void hl_channel_trim(hl_channel *channel, uint64_t wanted, uint64_t owed);
