/* Batches: the one compact encoding of events, for the wire, the spool and the blocks of .hlive. A span, or a single
 * access, takes a few bytes of code, and those of its values that are news. The stores' values follow the code, and
 * the loads' come last, so a reader who wants fewer needs only a batch's start. Batches are not compressed, but made so
 * that zstd at level 1 or below does well on them.
 *
 * A batch defines the names and threads that are new in it, and its predictors start afresh. So it decodes on a stream
 * that has had every batch before it, or that was read from a snapshot taken between the last batch's last event and
 * this one's first. An empty stream will do for the first batch of a stream with no past. Decoding gives back every
 * field that event.h gives a meaning, and the same indices, slots and serials. proto/recording/FORMAT.md has the bytes.
 */
#pragma once

#include "proto/base/bytes.h"
#include "proto/trace/span.h"
#include "proto/trace/stream.h"

/* No reader takes a larger batch. Finish one at a few MiB at the most; no event adds more than 8 MiB. */
enum { HL_MAX_BATCH = 1 << 28 };

typedef struct hl_encoder hl_encoder;

hl_encoder *hl_encoder_new(void);
void hl_encoder_free(hl_encoder *encoder);
/* `stream` is the state just after `event`. An encoder serves one stream, and must see all of a batch's events, with
 * their values, but may miss some between batches. Returns hl_encoder_size. */
size_t hl_encoder_put(hl_encoder *encoder, const hl_stream *stream, const hl_event *event);
/* The bytes so far, less a short header; 0 if there is no event. */
size_t hl_encoder_size(const hl_encoder *encoder);
/* Appends the batch to `out` and starts the next. */
void hl_encoder_finish(hl_encoder *encoder, hl_bytes *out);
/* The same without copying the values: the stores' and the loads' are exchanged for the empty `values`. */
void hl_encoder_finish_apart(hl_encoder *encoder, hl_bytes *out, hl_bytes values[2]);

/* Trusts nothing: any bytes give an error, or events that are valid for the stream. */
typedef struct hl_decoder hl_decoder;

hl_decoder *hl_decoder_new(void);
void hl_decoder_free(hl_decoder *decoder);
/* Both hold from the next open. A new decoder gives all values, of batches in the newest version of .hlive. */
void hl_decoder_want_values(hl_decoder *decoder, hl_wanted_values wanted);
void hl_decoder_set_version(hl_decoder *decoder, uint32_t version);
/* Starts on a batch, whose bytes must stay until the next open. Fails unless `stream` is where the batch starts. Only
 * the decoder may change the stream from then on. A new decoder is at the end of an empty batch. */
bool hl_decoder_open(hl_decoder *decoder, hl_stream *stream, const void *bytes, size_t size, hl_error *error);
/* Applies the next event to the stream and points `*event` at it, or sets it to NULL at the batch's end. It is
 * a group of spans only if that leaves the stream's `packets` at or below `groups_until`. */
bool hl_decoder_next(hl_decoder *decoder, uint64_t groups_until, const hl_event **event, hl_error *error);
