/* A running program as a source: a viewer's end of the protocol. The stream has no past. Scopes that were open before
 * the viewer came, or that opened or closed while it was too far behind, come as HL_IMPLIED events, after a gap with
 * the exact count. A thread of its own keeps the relay from giving up on the viewer while nobody calls `next`. */
#pragma once

#include "monitor/source/source.h"
#include "proto/trace/sink.h"
#include "proto/wire/wire.h"

#include <stdatomic.h>

typedef struct hl_live_options {
    const char *url;   /* As hl_link_dial takes it. */
    const char *token; /* Or NULL. */
    const char *label;
    bool lossless;
    hl_filter filter;   /* This viewer's own. */
    hl_capture capture; /* Its runs are asked for at once. Its level is also that of `capture_next_run`. */
    /* When either comes, the stream ends after what the program has emitted up to then. */
    uint64_t duration;        /* Nanoseconds, or 0. */
    const atomic_bool *leave; /* Or NULL. */
    /* Also gets each event that is read, unless NULL. Its failure is an HL_NEXT_ERROR. It stays the caller's. */
    hl_sink *tap;
    /* Optional: a last look at the source as it is closed. `failure` is the message of its HL_NEXT_ERROR, or NULL. */
    void (*closing)(void *context, const hl_source *source, const char *failure);
    void *context;
} hl_live_options;

/* Returns once the program is being watched. On failure, `*refused` tells whether the relay said no, rather than being
 * absent. */
hl_source *hl_live_open(const hl_live_options *options, bool *refused, hl_error *error);
