/* A seeded stream of every sort of event that event.h allows, and the checks that two streams say the same. */
#pragma once

#include "proto/trace/stream.h"

enum { RANDOM_MAX_LANES = 300 };

typedef struct random_stream {
    hl_stream stream;
    hl_event event;
    uint64_t seed;
    uint32_t names; /* How many to choose from. */
    int32_t bases[HL_MAX_DIMS], strides[HL_MAX_DIMS], coords[HL_MAX_DIMS * RANDOM_MAX_LANES];
    uint64_t values[RANDOM_MAX_LANES];
    char text[32];
} random_stream;

random_stream *random_stream_new(uint64_t seed, uint32_t names);
void random_stream_free(random_stream *random);
/* Applied to `stream`, and good until the next. */
const hl_event *random_stream_next(random_stream *random);

/* With `same_numbers`, scopes must also have the same slots and serials. */
void assert_same_event(const hl_event *a, const hl_event *b, bool same_numbers);
void assert_same_open_scopes(const hl_stream *a, const hl_stream *b, bool same_numbers);
