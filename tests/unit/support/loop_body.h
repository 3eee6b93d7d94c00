/* The loads and stores of made-up inner loops, for the tests of finding spans. */
#pragma once

#include "proto/trace/event.h"

enum { BODY_DIMS = 2, BODY_MAX_LANES = 16, BODY_MAX_SITES = 40 };

/* How an access's first coordinate depends on the loop's x. The second is the row. */
typedef enum body_index { PLAIN, CLAMPED, HALVED, LOOKED_UP, JUMPING, BODY_INDEX_COUNT } body_index;

typedef struct body_site {
    hl_kind kind;
    const char *func;
    body_index index;
    int32_t offset;
} body_site;

typedef struct loop_body {
    uint16_t lanes;
    uint8_t bits;
    uint32_t rounds; /* Of a row. */
    uint32_t site_count;
    body_site sites[BODY_MAX_SITES];
} loop_body;

typedef struct body_access {
    const char *func;
    hl_event event; /* With its lanes listed, and no name, id or scope. */
    int32_t coords[BODY_DIMS * BODY_MAX_LANES];
    uint64_t values[BODY_MAX_LANES];
} body_access;

loop_body loop_body_random(uint64_t *seed);
/* Access `number` of the loop nest, whose rows go on for ever. */
void loop_body_access(const loop_body *body, uint64_t number, body_access *access);
