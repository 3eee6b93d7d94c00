#include "proto/os/pool.h"

#include "proto/os/worker.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifndef __has_feature            /* Clang's way to tell of a sanitizer. */
#define __has_feature(feature) 0 // NOLINT(bugprone-reserved-identifier)
#endif

/* Sizes, as powers of two. Chunks double from the first size to that of a huge page. */
enum { LEAST_BLOCK = 4, FIRST_CHUNK = 16, HUGE_PAGE = 21 };
enum { CHUNKS_AHEAD = 2, CHUNKS_OF_A_LARGE_POOL = 6, SMALL_PAGE_BYTES = 4096 };

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
enum { IS_SANITIZED = true };
#else
enum { IS_SANITIZED = false };
#endif

struct hl_pool {
    pthread_mutex_t lock;
    HL_ARRAY(void *) free_blocks[HUGE_PAGE + 1]; /* By size. A list through the blocks would wait for each. */
    HL_ARRAY(void *) chunks;
    /* In a large pool, the worker gets the next chunks' pages while the last ones are being used up. */
    hl_worker worker;
    void *ready[CHUNKS_AHEAD], *coming[CHUNKS_AHEAD];
    size_t ready_count;
    bool is_coming;
};

static void *map_chunk(unsigned power) {
    void *chunk = mmap(NULL, (size_t)1 << power, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (chunk == MAP_FAILED)
        hl_out_of_memory();
    if (power == HUGE_PAGE)
        madvise(chunk, (size_t)1 << power, MADV_HUGEPAGE);
    return chunk;
}

/* The system's clearing of fresh pages is a fifth of a large report's time. */
static void map_ahead(void *context) {
    hl_pool *pool = context;
    for (size_t i = 0; i < CHUNKS_AHEAD; i++) {
        volatile char *chunk = pool->coming[i] = map_chunk(HUGE_PAGE);
        for (size_t at = 0; at < (size_t)1 << HUGE_PAGE; at += SMALL_PAGE_BYTES)
            chunk[at] = 0;
    }
}

hl_pool *hl_pool_new(void) {
    if (IS_SANITIZED)
        return NULL;
    hl_pool *pool = hl_alloc(1, sizeof *pool);
    pthread_mutex_init(&pool->lock, NULL);
    hl_worker_init(&pool->worker, "hlive-pages", map_ahead, pool);
    return pool;
}

static unsigned chunk_power(size_t index) {
    return (unsigned)HL_MIN(FIRST_CHUNK + index, HUGE_PAGE);
}

void hl_pool_free(hl_pool *pool) {
    if (!pool)
        return;
    hl_worker_fini(&pool->worker);
    for (size_t i = 0; pool->is_coming && i < CHUNKS_AHEAD; i++)
        munmap(pool->coming[i], (size_t)1 << HUGE_PAGE);
    for (size_t i = 0; i < pool->ready_count; i++)
        munmap(pool->ready[i], (size_t)1 << HUGE_PAGE);
    for (size_t i = 0; i < pool->chunks.count; i++)
        munmap(pool->chunks.items[i], (size_t)1 << chunk_power(i));
    for (size_t i = 0; i < HL_COUNT(pool->free_blocks); i++)
        free(pool->free_blocks[i].items);
    pthread_mutex_destroy(&pool->lock);
    free(pool->chunks.items);
    free(pool);
}

static unsigned power_for(size_t size) {
    return size <= 1U << LEAST_BLOCK ? LEAST_BLOCK : 64 - (unsigned)__builtin_clzll(size - 1);
}

size_t hl_pool_cost(size_t size) {
    return (size_t)1 << power_for(size);
}

/* Returns the power of its size. */
static unsigned add_chunk(hl_pool *pool) {
    unsigned power = chunk_power(pool->chunks.count);
    if (!pool->ready_count && pool->chunks.count >= CHUNKS_OF_A_LARGE_POOL) {
        hl_worker_await(&pool->worker);
        memcpy(pool->ready, pool->coming, sizeof pool->ready);
        pool->ready_count = pool->is_coming ? CHUNKS_AHEAD : 0;
        pool->is_coming = true;
        hl_worker_start(&pool->worker);
    }
    void *chunk = pool->ready_count ? pool->ready[--pool->ready_count] : map_chunk(power);
    HL_PUSH(pool->chunks, chunk);
    HL_PUSH(pool->free_blocks[power], chunk);
    return power;
}

void *hl_pool_take(hl_pool *pool, size_t size) {
    if (!pool)
        return hl_realloc(NULL, size, 1);
    unsigned wanted = power_for(size), power = wanted;
    pthread_mutex_lock(&pool->lock);
    while (!pool->free_blocks[power].count)
        power = power < HUGE_PAGE ? power + 1 : add_chunk(pool);
    char *block = pool->free_blocks[power].items[--pool->free_blocks[power].count];
    while (power-- > wanted)
        HL_PUSH(pool->free_blocks[power], block + ((size_t)1 << power));
    pthread_mutex_unlock(&pool->lock);
    return block;
}

void hl_pool_give(hl_pool *pool, void *block, size_t size) {
    if (!pool) {
        free(block);
        return;
    }
    unsigned power = power_for(size);
    pthread_mutex_lock(&pool->lock);
    HL_PUSH(pool->free_blocks[power], block);
    pthread_mutex_unlock(&pool->lock);
}
