/* A batch's memory of recent values, which is why a load of what was lately stored or loaded costs no value. It is
 * a ring of bytes in which each element has a place that follows from its Func and coordinates. Elements may share
 * a place, so the memory is only a prediction. proto/recording/FORMAT.md specifies it. */
#pragma once

#include "proto/trace/span.h"

enum {
    HL_MEMORY_BITS = 19,
    HL_MEMORY_BITS_V1 = 18,
    HL_MEMORY = 1 << HL_MEMORY_BITS,
    HL_MAX_REMEMBERED = 1024, /* Bytes of a single access, whose value runs on past the ring's end. */
};

/* An element's place is the sum of its Func's salt and of each coordinate times its pitch. Neighbours in x are
 * neighbours there, so a vector finds what scalars or other vectors left; rows are spread by the golden ratio. */
typedef struct hl_placing {
    uint32_t salt, pitches[HL_MAX_DIMS];
} hl_placing;

hl_placing hl_placing_of(const hl_event *access, unsigned memory_bits);

typedef struct hl_memory {
    uint8_t bytes[HL_MEMORY + HL_MAX_REMEMBERED];
    /* The places of the span in hand: rows of `width` values, each row `step` bytes on from the one before. Within
     * a row they are at `offsets`, unless they are adjacent. */
    uint32_t start, step, width, value_bytes;
    bool adjacent;
    uint32_t offsets[HL_MAX_GROUP_LANES];
} hl_memory;

/* Takes a span in hand. Its values are counted lane by lane, round after round. */
void hl_memory_aim(hl_memory *memory, const hl_placing *placing, const hl_span *span, uint32_t rounds);
/* What the memory has for the span's first `count` values: in place if they lie there in a row, else put at `room`. */
const uint8_t *hl_memory_recall(hl_memory *memory, size_t count, uint8_t *room);
/* Writes `count` of the span's values, from number `first` on. */
void hl_memory_store(hl_memory *memory, size_t first, size_t count, const uint8_t *values);
