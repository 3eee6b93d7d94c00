/* The messages between a viewer and a relay.
 *
 * The viewer pulls, because NNG's PUB/SUB drops messages silently: the relay has one raw REP socket, ID.sock in the
 * run directory, and each viewer a REQ socket. Nothing is resent, and a broken connection ends the stream.
 *
 * - The viewer says hello. By the time the snapshot comes back, the program is being watched.
 * - It keeps one read outstanding, and sends the next as soon as an answer comes, before it decodes that.
 * - It pings from a thread of its own, five times in the relay's HLIVE_TIMEOUT. Only a hello and a read get an
 *   answer.
 * - After the end it disconnects. The relay stays until all have, since closing an NNG socket drops what it has not
 *   yet sent.
 *
 * A message is "HLWP", a version byte, a type byte, and then its fields. A hello has the token, a byte that is 1 for
 * lossless, and a filter. A filter is a text for each Func pattern, an empty text, the number of limited dimensions,
 * and for each the first and last coordinate, signed. A capture is its level, the number of runs, and the runs. Other
 * fields are in the order given below. Varints, texts, snapshots and batches are those of proto/recording/FORMAT.md. */
#pragma once

#include "proto/base/bytes.h"
#include "proto/ring/capture.h"
#include "proto/trace/filter.h"

enum {
    HL_WIRE_VERSION = 4,
    HL_MAX_VIEWERS = 256,
    HL_MAX_REQUEST = 64 << 10, /* Bytes in a viewer's message. */
    HL_MAX_ANSWER = 1 << 29,   /* And in a relay's. */
    HL_PING_MS = 100,          /* The least time between a viewer's pings, and the most. */
    HL_MAX_PING_MS = 2000,
};

typedef enum hl_message_type {
    /* From the relay. */
    HL_MESSAGE_REFUSED,  /* `text` says why. This one is the same in every version of the protocol. */
    HL_MESSAGE_SNAPSHOT, /* `ping_ms`, and as `payload` the state that the next batch starts from. */
    HL_MESSAGE_BATCHES,  /* `payload` is batches in order, each after its size; see hl_wire_add_batch. */
    HL_MESSAGE_END,      /* There is no more. `text` is empty, or says what went wrong. */
    /* From the viewer. */
    /* `lossless`, the token as `text`, and its `filter`, which may be empty. The answer is a snapshot. */
    HL_MESSAGE_HELLO,
    HL_MESSAGE_READ,    /* The answer, once there is one, is batches, a snapshot after a gap, or the end. */
    HL_MESSAGE_PING,    /* Still here. */
    HL_MESSAGE_FILTER,  /* `filter` replaces this viewer's. */
    HL_MESSAGE_LEAVE,   /* End my stream after what the program has emitted up to now. */
    HL_MESSAGE_CAPTURE, /* Trace the runs of `capture`, and count me as lossless until they are over. */
    HL_MESSAGE_TYPE_COUNT,
} hl_message_type;

/* A message that was read points into its bytes. In one to be written, a NULL string is empty. */
typedef struct hl_message {
    hl_message_type type;
    bool lossless;
    uint32_t ping_ms; /* How often the viewer is to ping. */
    const char *text;
    hl_filter filter;
    hl_capture capture;
    hl_cursor payload;
} hl_message;

/* Replaces what `out` holds. A payload is last in its message, so more of it may be appended afterwards. */
void hl_wire_write(const hl_message *message, hl_bytes *out);
/* Trusts nothing. A message of another version, unless it is a refusal, fails with a sentence that names both. */
bool hl_wire_read(const void *bytes, size_t size, hl_message *message, hl_error *error);

void hl_wire_add_batch(hl_bytes *out, const hl_bytes *batch);
/* The next batch of a payload. It sets `bad` on both if that is cut short. */
hl_cursor hl_wire_next_batch(hl_cursor *payload);
