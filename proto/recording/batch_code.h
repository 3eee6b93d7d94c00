/* What the batch encoder and decoder must agree on. It is part of .hlive version 1: docs/formats.md specifies it. */
#pragma once

#include "proto/recording/batch.h"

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
    /* Added to an access whose value is in the memory already. */
    HL_OP_REMEMBERED = 0x80,
};

/* Which fields follow HL_OP_EVENT. */
enum { HL_HAS_TYPE = 1, HL_HAS_INDEX = 2, HL_HAS_TEXT = 4, HL_HAS_COUNT = 8, HL_HAS_VALUE = 16, HL_HAS_TIME = 32 };

enum {
    HL_BATCH_SITES = 1 << 14, /* The next site after so many is number 0 again, and all others are forgotten. */
    HL_LONG_STEP = 0x80,      /* A step is one signed byte, or this and four bytes. */
    HL_MEMORY = 1 << 18,      /* Bytes of recent values, so that a load need not repeat what was stored or loaded. */
    HL_MAX_REMEMBERED = 1024,
    HL_BOUNDS_ROWS = 256,
    HL_BOUNDS_COLUMNS = 8,
};

/* The predictors that are not a site's. Zeroed at the start of a batch. */
typedef struct hl_batch_state {
    uint32_t thread, id;
    const hl_scope *scope;
    uint64_t time;
    uint32_t bounds[HL_BOUNDS_ROWS][HL_BOUNDS_COLUMNS];
    uint8_t memory[HL_MEMORY + HL_MAX_REMEMBERED];
} hl_batch_state;

/* An element's place in the memory is the sum of its Func's salt and of each coordinate times its pitch. Neighbours in
 * x are neighbours there, so a vector finds what scalars or other vectors left; rows are spread by the golden ratio. */
static inline uint32_t hl_memory_pitch(uint32_t dim, uint32_t value_bytes) {
    return dim ? (dim * dim * 0x9e3779b1U >> 14) & ~63U : value_bytes;
}

static inline uint32_t hl_memory_salt(uint32_t name, int32_t value_index) {
    return ((name + ((uint32_t)value_index << 10)) * 0x6a09e667U >> 14) & ~63U;
}

/* The coordinates that the last event of this sort had. A begin shares a row with its end. */
static inline uint32_t *hl_bounds_row(hl_batch_state *state, const hl_event *event) {
    return state->bounds[(event->name * 7 + (event->kind >> 1U)) % HL_BOUNDS_ROWS];
}

/* The scope that the next event is expected in. */
static inline const hl_scope *hl_scope_after(const hl_event *event) {
    return hl_is_end(event->kind) && event->scope ? event->scope->outer : event->scope;
}
