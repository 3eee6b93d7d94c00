/* The writing end of one ring. One thread uses it. Nothing here allocates, and errno is kept. */
#pragma once

#include "shim/process.h"

typedef struct hl_writer {
    uint64_t head;
    uint64_t limit; /* Records may be put up to here with no questions asked. At 0, the next one asks. */
    uintptr_t lap;  /* Plus `head`: where the next record goes. */
    hl_ring *ring;  /* NULL until claimed. */
    uint64_t lost;
    size_t offset;       /* Of the ring's bytes in the segment. */
    uint32_t back_delay; /* After a refusal of storage: the tries to skip, each being a slow system call. */
    hl_view view;
} hl_writer;

/* In never-block mode, how many quarters of the ring a record must leave free. */
typedef enum hl_spare { HL_SPARE_NONE, HL_SPARE_QUARTER, HL_SPARE_HALF } hl_spare;

/* Takes a free ring; `view` must be set, with a session. */
bool hl_writer_claim(hl_writer *writer);
void hl_writer_release(hl_writer *writer);

/* Finds room for `size` bytes, waiting for it in lossless mode, and moves `limit` on. NULL if they must be dropped. */
void *hl_writer_reserve(hl_writer *writer, size_t size, hl_spare spare);

static inline void *hl_writer_cursor(const hl_writer *writer) {
    return (void *)(writer->lap + writer->head);
}

static inline bool hl_writer_has_room(const hl_writer *writer, size_t size) {
    return writer->head + size <= writer->limit;
}

/* The caller reads `ring` and `head` before it writes the record. Where loads may not pass stores whose addresses are
 * unknown, as in many virtual machines, the program would otherwise wait for one more load. */
static inline void hl_writer_publish_to(hl_writer *writer, hl_ring *ring, uint64_t head) {
    writer->head = head;
    /* The partner of the load in the merge's snapshot. */
    atomic_store_explicit(&ring->head, head, memory_order_release);
}

static inline void hl_writer_publish(hl_writer *writer, size_t size) {
    hl_writer_publish_to(writer, writer->ring, writer->head + size);
}

/* Returns the count. */
static inline uint64_t hl_writer_count_loss(hl_writer *writer) {
    uint64_t lost = ++writer->lost;
    /* Released, so that a reader who sees the loss also sees all records before it. */
    atomic_store_explicit(&writer->ring->lost, lost, memory_order_release);
    return lost;
}
