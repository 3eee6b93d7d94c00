/* A pool of memory for many blocks of a few sizes. A block that is given back is the next to be taken, while it is
 * still in the cache, and a large pool lies in huge pages, which are far cheaper to get than as many small ones. It
 * keeps its memory until it is freed. Any thread.
 *
 * A NULL pool stands for malloc. So does every pool under AddressSanitizer, which then sees each block. */
#pragma once

#include "proto/base/alloc.h"

typedef struct hl_pool hl_pool;

hl_pool *hl_pool_new(void);
/* All blocks must have been given back. */
void hl_pool_free(hl_pool *pool);

/* What a block of that size takes: the next power of two. */
size_t hl_pool_cost(size_t size);
/* Up to 64 KiB, not zeroed. */
void *hl_pool_take(hl_pool *pool, size_t size) HL_NONNULL;
/* `size` is as it was taken. */
void hl_pool_give(hl_pool *pool, void *block, size_t size);
