/* The spool: the events that have been read, as batches in the temporary file or as the blocks of their own
 * recording, and spool readers that play them again.
 *
 * It is cut into segments, numbered from 0, each of which starts with a snapshot of the stream and may have a
 * checkpoint of the model. The oldest are given up when room is needed, but never one that a spool reader is in or has
 * yet to reach. One thread adds; any thread may do the rest, each with spool readers of its own. */
#pragma once

#include "monitor/player/temp_store.h"
#include "monitor/source/source.h"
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
hl_spool *hl_spool_new(hl_temp_store *temp_store, const hl_stream *stream);
void hl_spool_free(hl_spool *spool);

/* Adds a batch of `events` events, after which the stream has `packets`. `names` is for the whole segment so far. */
void hl_spool_add(hl_spool *spool, const hl_bytes *batch, uint32_t events, uint64_t packets, const hl_name_set *names);
/* The same for a source's own. Blocks stay in their file, which is one and the same, and which the spool keeps open. */
void hl_spool_keep(hl_spool *spool, hl_source_batch batch, uint32_t events, uint64_t packets, const hl_name_set *names);
bool hl_spool_uses_file(hl_spool *spool, const char *path);
/* Starts the next segment. */
void hl_spool_cut(hl_spool *spool, const hl_stream *stream);
/* Gives up the oldest segment, if it may be. */
bool hl_spool_give_up(hl_spool *spool);

typedef struct hl_spool_facts {
    uint64_t first, last;   /* Segments. */
    uint64_t start, newest; /* The positions at which the first starts and the last ends. */
    uint64_t start_time;    /* The stream's, as the first starts. */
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

typedef struct hl_spool_reader {
    hl_spool *spool;
    hl_stream stream;
    const hl_event *event; /* The latest, or NULL. */
    uint64_t segment;      /* HL_NONE until it is wound, and after it has let go. */
    bool detached;         /* It has let go, but some checkpoint must be kept for it. */

    hl_decoder *decoder;
    struct hl_read_ahead *blocks; /* NULL until it meets one. */
    bool failed;                  /* Nothing is ahead then, until it seeks. */
    size_t batch;                 /* The segment's next. */
    uint32_t left;                /* Events in the open batch, as by hl_event_count. */
} hl_spool_reader;

hl_spool_reader *hl_spool_reader_new(hl_spool *spool);
void hl_spool_reader_free(hl_spool_reader *spool_reader);
/* To the start of a segment. False if that has been given up. */
bool hl_spool_reader_seek(hl_spool_reader *spool_reader, uint64_t segment);
/* Lets its segment be given up. `event` becomes NULL, and the stream stays as it is. */
void hl_spool_reader_release(hl_spool_reader *spool_reader);
/* The same, if a later segment has a checkpoint to come back to; one such is then kept until the spool reader seeks. */
bool hl_spool_reader_detach(hl_spool_reader *spool_reader);

typedef enum hl_ahead { HL_AHEAD_NOTHING, HL_AHEAD_EVENT, HL_AHEAD_SEGMENT } hl_ahead;

/* What comes next: nothing as yet, an event of this segment, or the first event of the next. */
hl_ahead hl_spool_reader_peek(const hl_spool_reader *spool_reader);
bool hl_spool_reader_open_batch(hl_spool_reader *spool_reader, hl_error *error);

/* The events that this one stands for. A batch has the same number however it is cut into groups. */
static inline uint32_t hl_event_count(const hl_event *event) {
    return event->kind == HL_SPAN_GROUP ? (uint32_t)event->count : 1;
}

/* Moves `event` on. Something must be ahead. It fails if a file has changed under the spool. It is a group of spans
 * only if that leaves the stream's `packets` at or below `groups_until`. */
static inline bool hl_spool_reader_next(hl_spool_reader *spool_reader, uint64_t groups_until, hl_error *error) {
    if ((HL_UNLIKELY(!spool_reader->left) && !hl_spool_reader_open_batch(spool_reader, error)) ||
        !hl_decoder_next(spool_reader->decoder, groups_until, &spool_reader->event, error))
        return false;
    spool_reader->left -= hl_event_count(spool_reader->event);
    return true;
}

/* What an event costs to play, in scalar accesses that come alone. Batches, segments and the cursor's turns are
 * measured in it. */
static inline uint32_t hl_event_work(const hl_event *event) {
    if (event->kind != HL_SPAN_GROUP)
        return hl_is_access(event->kind) ? 1U + (event->lanes >> (event->strides ? 2 : 1)) : 3;
    uint32_t tenths = 0; /* Of one round. */
    for (const hl_span *span = event->group->spans; span < event->group->spans + event->group->span_count; span++)
        tenths += span->first.lanes * (span->steps ? 1U : 4U);
    return event->group->span_count + tenths * event->group->rounds / 10;
}
