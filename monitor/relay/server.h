/* Serves a stream to viewers, who come and go independently. It keeps the batches that some viewer has yet to read,
 * up to a limit: one who falls further behind gets a snapshot in their place, unless it is lossless, in which case the
 * server has no room until it reads. One thread uses it.
 *
 * Sizes here are weights: a batch's bytes, and four more for each packet, since a group of any length may take few.
 *
 * A read is held until there is something to answer. A batch is cut at 1 MiB or, for a waiting viewer, 6 ms after the
 * one before: each costs every decoder a fresh start. An answer takes no more batches once it has 1 MiB. A viewer to
 * whom an answer cannot be sent is disconnected, and so knows.
 *
 * There is no room while 1 MiB waits for a lossless viewer; the rings then fill, and the program waits. One that is
 * silent for HLIVE_TIMEOUT counts as never-block until it speaks again, and is disconnected after ten more minutes.
 * For other viewers at most 16 MiB are kept. The packet and loss counts in a snapshot, less the viewer's own, are
 * the exact size of its gap, and the open scopes tell it which to end and begin.
 *
 * Each viewer gets only what its own filter keeps (channel.h), and the limits above count only that.
 *
 * A snapshot holds no code, so the next answer to a viewer who has missed any is a batch for each code in force. */
#pragma once

#include "proto/trace/code_set.h"
#include "proto/trace/filter.h"
#include "proto/trace/stream.h"
#include "proto/wire/wire.h"

enum {
    HL_SERVER_CREDIT = 1 << 20,   /* What waits for a lossless viewer, and a full batch or answer. */
    HL_SERVER_HISTORY = 16 << 20, /* What waits for any other. */
};

typedef enum hl_demand { HL_DEMAND_NONE, HL_DEMAND_NEVER_BLOCK, HL_DEMAND_LOSSLESS } hl_demand;

typedef struct hl_server_options {
    const hl_stream *stream;
    uint64_t timeout; /* Nanoseconds for which a silent viewer still counts as lossless. */
    void *context;
    /* Called when what the viewers need has changed, before a new one is answered. */
    void (*demand)(void *context, hl_demand demand);
    /* Called with a filter that keeps all that any viewer wants, and with that of the first viewer who ever came; each
     * is NULL if there is none now. Returns the program's filter from now on, which must keep as much. */
    const hl_filter *(*filter)(void *context, const hl_filter *wanted, const hl_filter *first);
    /* Called with a viewer's request, once the demand is lossless. It stays so until hl_server_end_captures. Called
     * with NULL if that viewer asks to leave before then. */
    void (*capture)(void *context, const hl_capture *capture);
    const hl_code_set *codes;      /* Those in force, or NULL. */
    const hl_filter *first_filter; /* The program's until `filter` is called, or NULL for none. */
} hl_server_options;

typedef struct hl_server hl_server;

hl_server *hl_server_open(const char *socket_path, const hl_server_options *options, hl_error *error);
void hl_server_close(hl_server *server);

/* While the demand is not none, it must be given every event, just after that was applied to the stream. Returns what
 * hl_server_has_room would; an event beyond that is still taken. */
bool hl_server_put(hl_server *server, const hl_event *event);
bool hl_server_has_room(const hl_server *server);
/* Takes the viewers' messages, waiting up to `wait_ms` for the first, and answers those that it can. `caught_up` says
 * that all the program has emitted so far was put. Call it between events, every few milliseconds. */
void hl_server_tend(hl_server *server, bool caught_up, int wait_ms);
/* All the runs that viewers asked to capture have been put. */
void hl_server_end_captures(hl_server *server);
/* Nothing more will be put, and nobody more is let in. Each viewer is told so, with `trouble` unless that is NULL, once
 * it has read the rest. */
void hl_server_end(hl_server *server, const char *trouble);
/* The viewers who are still connected. Closing the server sooner could lose their last messages. */
size_t hl_server_viewers(const hl_server *server);
