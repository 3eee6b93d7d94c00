/* A random stream (random_stream.h) with groups of every form among its events. */
#pragma once

#include "proto/trace/span.h"
#include "tests/unit/support/random_stream.h"

enum { RANDOM_MAX_SPANS = 12, RANDOM_MAX_SPAN_LANES = 17 * 40 };

typedef struct random_span {
    int32_t coords[HL_MAX_DIMS * RANDOM_MAX_SPAN_LANES], strides[HL_MAX_DIMS], steps[HL_MAX_DIMS];
    uint64_t values[RANDOM_MAX_SPAN_LANES];
} random_span;

typedef struct random_groups {
    random_stream *random;
    hl_event event;
    hl_span_group group;
    hl_group_cursor cursor;
    hl_span spans[RANDOM_MAX_SPANS];
    random_span rooms[RANDOM_MAX_SPANS];
} random_groups;

random_groups *random_groups_new(uint64_t seed, uint32_t names);
void random_groups_free(random_groups *self);
/* Applied to `random->stream`, and good until the next. */
const hl_event *random_groups_next(random_groups *self);
/* Instead of that: checks that `got`, which may be any part of a group, is what comes next. */
void assert_comes_next(random_groups *expected, const hl_event *got, hl_wanted_values wanted);
