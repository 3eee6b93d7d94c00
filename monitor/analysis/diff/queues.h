/* A queue of indices for each key, with which two lists are paired in linear time. */
#pragma once

#include "proto/base/alloc.h"
#include "proto/base/map.h"

#include <stdlib.h>

typedef struct hl_queues {
    hl_map heads; /* Indices plus one. */
    size_t *next; /* Likewise. */
} hl_queues;

/* For the indices below `count`. */
static inline hl_queues hl_queues_make(size_t count) {
    return (hl_queues){.next = hl_alloc(count, sizeof(size_t))};
}

/* An index is in one queue at most. */
static inline void hl_queues_push_front(hl_queues *queues, uint64_t key, size_t index) {
    queues->next[index] = hl_map_get(&queues->heads, key);
    hl_map_set(&queues->heads, key, index + 1);
}

/* False if the key's queue is empty. */
static inline bool hl_queues_pop_front(hl_queues *queues, uint64_t key, size_t *index) {
    size_t head = hl_map_get(&queues->heads, key);
    if (!head)
        return false;
    *index = head - 1;
    hl_map_set(&queues->heads, key, queues->next[*index]);
    return true;
}

static inline void hl_queues_fini(hl_queues *queues) {
    hl_map_fini(&queues->heads);
    free(queues->next);
}

/* One key of two. */
static inline uint64_t hl_join_keys(uint64_t first, uint64_t second) {
    return hl_mix(hl_mix(first + 1) + second);
}
