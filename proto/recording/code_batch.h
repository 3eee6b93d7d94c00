/* A code as a batch of its own, for a reader who starts after it was in the stream. */
#pragma once

#include "proto/trace/code.h"
#include "proto/trace/stream.h"

/* Appends the batch. It leaves `stream` as it is, so it may come between a snapshot of that and the next batch. */
void hl_encode_code(const hl_stream *stream, const hl_code *code, uint32_t thread, hl_bytes *out);
