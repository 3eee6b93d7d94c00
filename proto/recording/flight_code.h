/* A flight recording lets go of its oldest blocks, and with them the code (proto/trace/code.h) that its samples need.
 * This keeps the codes that are in force, and makes blocks of them to go in front of the file's first. */
#pragma once

#include "proto/recording/block.h"
#include "proto/trace/code_set.h"
#include "proto/trace/stream.h"

/* Empty when zeroed. */
typedef struct hl_flight_code {
    hl_code_reader reader;
    hl_code_set codes;    /* Each is marked with the number of the block that its first piece is in. */
    uint64_t first_block; /* Of the code whose pieces are coming. */
} hl_flight_code;

void hl_flight_code_fini(hl_flight_code *flight);
/* Takes each HL_CODE and HL_PROBE, with the number of its block. */
void hl_flight_code_put(hl_flight_code *flight, const hl_stream *stream, const hl_event *event, uint64_t block);

/* Replaces `chunks` by a block for each code that began before block `number`, whose chunk is at `first`. With their
 * entries in the index they take at most `room`: where that is short, the codes that were used last come first, and the
 * others lose sections and say so. */
bool hl_flight_code_pack(const hl_flight_code *flight, const uint8_t *first, uint64_t number, uint64_t room,
                         hl_bytes *chunks, hl_error *error);
