/* The sizes of this machine's data caches, which reuse distances are set against. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { HL_CACHE_LEVELS = 3 };

typedef struct hl_caches {
    uint64_t bytes[HL_CACHE_LEVELS]; /* Never falling: a level that is absent has the size of the one before. */
    bool assumed;                    /* The system does not say, so these are typical ones. */
} hl_caches;

hl_caches hl_machine_caches(void);
