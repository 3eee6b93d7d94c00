/* Turns the packets of an .hltrace into events. The caller owns the bytes, and deals with damage. */
#pragma once

#include "proto/base/bytes.h"
#include "proto/trace/hltrace.h"
#include "proto/trace/span.h"
#include "proto/trace/stream.h"

/* So many bytes past the cursor's end must be readable. */
enum { HL_HLTRACE_SLACK = 32 };

typedef enum hl_read {
    HL_READ_EVENT,
    HL_READ_SHORT,   /* More bytes are needed. */
    HL_READ_DAMAGED, /* There is no packet at the cursor. */
    HL_READ_FAILED,  /* A limit was passed. */
} hl_read;

typedef struct hl_hltrace_reader hl_hltrace_reader;

hl_hltrace_reader *hl_hltrace_reader_new(hl_stream *stream, hl_wanted_values wanted_values);
void hl_hltrace_reader_free(hl_hltrace_reader *reader);

/* Call before the first packet, and wherever the layout may have changed. If it has, the next event is a note. */
void hl_hltrace_set_layout(hl_hltrace_reader *reader, int layout);
/* The cursor is at a multiple of four in memory. The event is applied to the stream, and may point into the bytes. It
 * may be a group that leaves the stream's `packets` at or below `groups_until`. */
hl_read hl_hltrace_read(hl_hltrace_reader *reader, hl_cursor *in, uint64_t groups_until, const hl_event **event,
                        hl_error *error);
/* Whether a whole file could end here. */
bool hl_hltrace_at_rest(const hl_hltrace_reader *reader);
