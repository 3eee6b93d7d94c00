/* Spans: many loads and stores as one event. Halide's loops are affine, so one place in the code gives coordinates that
 * advance by a fixed step. A *span* is those accesses: the first, the step, and all the values in a row. An inner loop
 * is a *group* of spans that take turns for some *rounds*:
 *
 *     for x: load in(x), load in(x + 1), store out(x)     3 spans, and a round for each x
 *
 * A group is exactly its accesses, in that order: that of round r and span s is packet r * span_count + s of it, and
 * has the first one's id plus that. All have the same thread and scope. */
#pragma once

#include "proto/base/alloc.h"
#include "proto/trace/event.h"

/* A group has at least two rounds, at most so many spans, and at most so many lanes in all its accesses. */
enum { HL_MAX_SPANS = 1024, HL_MAX_GROUP_LANES = 65535 };

typedef struct hl_span {
    /* Round 0, which has no text. Its value goes on with those of the later rounds, and so do its coordinates if there
     * are no steps. The rest, strides too, is the same in every round. */
    hl_event first;
    /* What each round adds to every lane's coordinate, by dimension, wrapping. NULL in a gather, such as a look-up in a
     * table, whose coordinates are listed. */
    const int32_t *steps;
} hl_span;

typedef struct hl_span_group {
    const hl_span *spans;
    uint32_t span_count, rounds;
} hl_span_group;

/* Whose values a consumer reads; the others' `value` may be NULL. The number is how many kinds of access go without. */
typedef enum hl_wanted_values { HL_ALL_VALUES, HL_STORED_VALUES, HL_NO_VALUES } hl_wanted_values;

/* The `most` for hl_group_cursor_next, where the stream has `packets` and groups may take it up to `until`. */
static inline uint64_t hl_packets_until(uint64_t packets, uint64_t until) {
    return until > packets ? until - packets : 0;
}

/* How many numbers an access has at `coords`. */
static inline size_t hl_access_coord_count(const hl_event *access) {
    return (size_t)access->dims * (access->strides ? 1 : access->lanes);
}

static inline size_t hl_access_value_bytes(const hl_event *access) {
    return access->lanes * hl_type_bytes(access->type);
}

/* The event that stands for a group, which it borrows. */
hl_event hl_span_group_event(const hl_span_group *group);

/* Makes `*access` that of one round, whose coordinates may be put at `room`: hl_access_coord_count numbers. */
void hl_span_access(const hl_span_group *group, uint32_t span, uint32_t round, hl_event *access, int32_t *room);

/* Hands out a group in pieces, down to single accesses: this is how a cursor stops inside one. Done when zeroed. */
typedef struct hl_group_cursor {
    hl_span_group whole;
    uint32_t round, span; /* Of the next access. */
    hl_event event;
    hl_span_group piece;
    HL_ARRAY(hl_span) spans;
    HL_ARRAY(int32_t) coords;
} hl_group_cursor;

/* The group's spans, and all that they point at, must stay until it is done. */
static inline void hl_group_cursor_start(hl_group_cursor *cursor, const hl_span_group *group) {
    cursor->whole = *group;
    cursor->round = cursor->span = 0;
}

static inline bool hl_group_cursor_is_done(const hl_group_cursor *cursor) {
    return cursor->round == cursor->whole.rounds;
}

/* As many whole rounds as have at most `most` packets, if those are a group; else the next access. NULL when done. */
const hl_event *hl_group_cursor_next(hl_group_cursor *cursor, uint64_t most);
void hl_group_cursor_fini(hl_group_cursor *cursor);
