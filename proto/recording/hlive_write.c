#include "proto/recording/hlive_write.h"

#include "proto/recording/batch.h"
#include "proto/recording/hlive_store.h"
#include "proto/recording/snapshot.h"

#include <stdlib.h>

/* A flight recorder lets go of a block at a time, so its blocks are a small part of what it keeps. */
enum { BLOCKS_IN_FLIGHT_RECORDING = 8 };
/* Each block restates the values in use, so large ones make a smaller file. But a block is the least that a seek
 * replays, and fresh memory is much of a short recording's cost, so they start small and grow a little each time. */
enum { FIRST_BATCH = 192 << 10, GROWTH = 4 << 10, MOST_BATCH = 1 << 20, MOST_PACKETS = 1 << 21 };

typedef struct writer {
    hl_sink sink;
    hl_store *store;
    hl_encoder *encoder;
    hl_raw_block block;
    hl_bytes snapshot;
    hl_group_cursor pieces;
    hl_flight_code code;
    uint64_t last, packets, blocks;
    size_t limit; /* Of the open block's batch; 0 if none is open. */
    bool started, failed;
} writer;

static HL_NOINLINE bool open_block(writer *self, const hl_stream *stream, const hl_event *event, hl_error *error) {
    self->failed = !self->started && !hl_store_start(self->store, error);
    self->started = true;
    self->snapshot.count = 0;
    hl_snapshot_write(stream, event, &self->snapshot);
    hl_bytes_varint(&self->block.parts[0], self->snapshot.count);
    hl_bytes_add(&self->block.parts[0], self->snapshot.items, self->snapshot.count);
    self->block.first_packet = stream->packets - hl_event_packets(event);
    self->block.time = stream->time;
    size_t usual = HL_MIN(FIRST_BATCH + GROWTH * self->blocks, (size_t)MOST_BATCH);
    self->blocks++;
    /* Where a program has had very many names or threads, restating them must not become most of the file. */
    self->limit = HL_MIN(HL_MAX(usual, 8 * self->snapshot.count), (size_t)16 * MOST_BATCH);
    if (self->last)
        self->limit = HL_MIN(self->limit, self->last / BLOCKS_IN_FLIGHT_RECORDING);
    return !self->failed;
}

static HL_NOINLINE bool close_block(writer *self, bool flush, hl_error *error) {
    if (self->limit) {
        hl_encoder_finish_apart(self->encoder, &self->block.parts[0], &self->block.parts[1]);
        self->block.packets = self->packets - self->block.first_packet;
    }
    self->limit = 0;
    self->failed = !hl_store_add(self->store, &self->block, flush, error);
    return !self->failed;
}

static bool put(hl_sink *sink, const hl_stream *stream, const hl_event *event, hl_error *error) {
    writer *self = (writer *)sink;
    if (HL_UNLIKELY(!self->limit) && !open_block(self, stream, event, error))
        return false;
    self->packets = stream->packets;
    bool has_room = hl_encoder_put(self->encoder, stream, event) < self->limit &&
                    self->packets - self->block.first_packet < MOST_PACKETS;
    return HL_LIKELY(has_room) || close_block(self, false, error);
}

/* A group may be larger than all that a flight recording keeps, so it goes in pieces of about a block. */
static bool put_in_pieces(hl_sink *sink, const hl_stream *stream, const hl_event *event, hl_error *error) {
    writer *self = (writer *)sink;
    if (event->kind == HL_CODE || event->kind == HL_PROBE)
        hl_flight_code_put(&self->code, stream, event, self->blocks - (self->limit != 0));
    if (event->kind != HL_SPAN_GROUP)
        return put(sink, stream, event, error);
    size_t largest = 1;
    for (const hl_span *span = event->group->spans; span < event->group->spans + event->group->span_count; span++)
        largest = HL_MAX(largest, hl_access_value_bytes(&span->first) + 5 * hl_access_coord_count(&span->first));
    hl_stream so_far = *stream;
    so_far.packets -= event->count;
    hl_group_cursor_start(&self->pieces, event->group);
    while ((event = hl_group_cursor_next(&self->pieces, self->last / BLOCKS_IN_FLIGHT_RECORDING / largest))) {
        so_far.packets += hl_event_packets(event);
        if (!put(sink, &so_far, event, error))
            return false;
    }
    return true;
}

/* Nobody can read a flight recording before its end, and small blocks would only waste its room. */
static bool flush(hl_sink *sink, hl_error *error) {
    writer *self = (writer *)sink;
    return !self->started || self->last || close_block(self, true, error);
}

static bool close_writer(hl_sink *sink, hl_error *error) {
    writer *self = (writer *)sink;
    bool ok = !self->started || self->failed || close_block(self, true, error);
    if (self->last && self->started && !self->failed)
        ok = hl_store_restate_code(self->store, &self->code, error);
    ok = hl_store_close(self->store, self->packets, error) && ok;
    hl_group_cursor_fini(&self->pieces);
    hl_flight_code_fini(&self->code);
    hl_encoder_free(self->encoder);
    for (size_t i = 0; i < HL_BLOCK_PARTS; i++)
        free(self->block.parts[i].items);
    free(self->snapshot.items);
    free(self);
    return ok;
}

hl_sink *hl_hlive_sink_new(const hl_output *output, uint64_t last, bool small) {
    writer *self = hl_alloc(1, sizeof *self);
    *self = (writer){.sink = {last ? put_in_pieces : put, flush, close_writer},
                     .store = hl_store_new(output, last, small),
                     .encoder = hl_encoder_new(),
                     .last = last};
    return &self->sink;
}
