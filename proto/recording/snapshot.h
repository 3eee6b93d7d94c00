/* A snapshot: an hl_stream as bytes. With the one taken just before it, a batch decodes alone. */
#pragma once

#include "proto/base/bytes.h"
#include "proto/trace/stream.h"

/* Appends the stream's state to `out`. If `before` is not NULL it is the event that was applied last, and the state is
 * that just before it: what a consumer needs whose first sight of the stream is that event. */
void hl_snapshot_write(const hl_stream *stream, const hl_event *before, hl_bytes *out);

/* Replaces all that an initialised stream holds, so pointers to its names and scopes die. Indices, slots, serials and
 * counts are the writer's. Trusts nothing; after a failure the stream is empty. */
bool hl_snapshot_read(hl_stream *stream, const void *bytes, size_t size, hl_error *error);
