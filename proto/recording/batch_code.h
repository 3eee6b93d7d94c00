/* What the batch encoder and decoder must agree on. It is part of .hlive: proto/recording/FORMAT.md specifies it. */
#pragma once

#include "proto/recording/batch.h"
#include "proto/recording/batch_memory.h"

enum {
    /* An operation below HL_OP_FAR_SITE is an access of the site with that number. */
    HL_OP_FAR_SITE = 0x70,
    HL_OP_SITE,
    HL_OP_PARENT,
    HL_OP_STRIDES,
    HL_OP_THREAD,
    HL_OP_SCOPE,
    HL_OP_ID,
    HL_OP_EVENT,
    HL_OP_NEW_NAME,
    HL_OP_NEW_THREAD,
    HL_OP_EXTENSION, /* A length and that many bytes, which this version passes over. */
    HL_OP_GROUP,
    HL_OP_REMEMBERED = 0x80, /* Added to a single load whose value is in the memory already, */
    HL_OP_LISTED = 0x80,     /* and to a span whose coordinates are listed. */
};

/* Which fields follow HL_OP_EVENT. */
enum { HL_HAS_TYPE = 1, HL_HAS_INDEX = 2, HL_HAS_TEXT = 4, HL_HAS_COUNT = 8, HL_HAS_VALUE = 16, HL_HAS_TIME = 32 };

enum {
    HL_BATCH_SITES = 1 << 14, /* The next site after so many is number 0 again, and all others are forgotten. */
    HL_LONG_STEP = 0x80,      /* A step is one signed byte, or this and four bytes. */
    HL_BOUNDS_ROWS = 256,
    HL_BOUNDS_COLUMNS = 8,
    HL_MAX_GROUP_BYTES = 8 * HL_MAX_GROUP_LANES, /* Of values. */
};

/* The predictors that are not a site's. Zeroed at the start of a batch. */
typedef struct hl_batch_state {
    uint32_t thread, id;
    const hl_scope *scope;
    uint64_t time;
    uint32_t bounds[HL_BOUNDS_ROWS][HL_BOUNDS_COLUMNS];
} hl_batch_state;

/* The coordinates that the last event of this sort had. A begin shares a row with its end. */
static inline uint32_t *hl_bounds_row(hl_batch_state *state, const hl_event *event) {
    return state->bounds[(event->name * 7 + (event->kind >> 1U)) % HL_BOUNDS_ROWS];
}

/* The scope that the next event is expected in. */
static inline const hl_scope *hl_scope_after(const hl_event *event) {
    return hl_is_end(event->kind) && event->scope ? event->scope->outer : event->scope;
}
