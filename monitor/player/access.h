/* Single lanes of loads and stores, kept after their events have gone, and the loads that each store followed. */
#pragma once

#include "proto/trace/span.h"
#include "proto/trace/stream.h"

typedef struct hl_element_id {
    uint32_t name, pipeline; /* Among the stream's names: as an hl_func's name_id and pipeline_id. */
    int32_t value_index;
    uint32_t dims;
    int32_t coords[HL_MAX_DIMS];
} hl_element_id;

typedef struct hl_access {
    hl_element_id element;
    uint64_t packet;
    uint64_t bits; /* Its value, as in proto/trace/value.h. */
    hl_type type;
    uint8_t kind; /* HL_LOAD or HL_STORE */
    uint16_t lane, lanes;
    uint32_t thread;
} hl_access;
typedef HL_ARRAY(hl_access) hl_accesses;

hl_access hl_access_of(const hl_event *event, uint64_t packet, unsigned lane);
/* The first lane of a load or store, from `from_lane` on, that is at the element; or -1. */
int hl_element_lane(const hl_element_id *element, const hl_event *event, unsigned from_lane);

typedef struct hl_rounds {
    uint32_t first, end;
} hl_rounds;

/* The rounds outside of which a span cannot be at the element. It looks at no round's coordinates but the first's. */
hl_rounds hl_element_rounds(const hl_element_id *element, const hl_span *span, uint32_t rounds);

/* A store's operands are the loads that its thread made in its scope since the store before. The components of a Tuple
 * share theirs. Of a load as wide as the store only the same lane counts; of any other, all do. */
enum { HL_MAX_OPERANDS = 4096 };

typedef struct hl_operands hl_operands;

hl_operands *hl_operands_new(void);
void hl_operands_free(hl_operands *operands);
/* Takes every event, groups too, with the stream just after it. */
void hl_operands_put(hl_operands *operands, const hl_stream *stream, const hl_event *event);
/* Replaces `loads` with the operands of one lane of the store that was put last, oldest first. Returns false if there
 * were more than these, of which it keeps the newest HL_MAX_OPERANDS, or if a gap may have taken some. */
bool hl_operands_get(const hl_operands *operands, const hl_event *store, unsigned lane, hl_accesses *loads);
/* Whether it is a guess that those loads and that store came from one thread. */
bool hl_operands_are_guessed(const hl_operands *operands);
