/* Where a thread of another process was at one moment, as a sampler saw it. */
#pragma once

#include "proto/base/alloc.h"

#include <stdint.h>
#include <stdlib.h>

/* Enough to reach from inside malloc, libm or Halide's thread pool to the code that called it. */
enum { HL_SAMPLE_STACK_BYTES = 1024 };

typedef struct hl_raw_sample {
    void *owner; /* As it was given with the process. */
    int32_t tid;
    enum {
        HL_RAW_USER,
        HL_RAW_KERNEL,  /* `address` is where it entered the kernel, or near it, or 0. */
        HL_RAW_LOST,    /* It stands for samples that there was no room for, of this thread or others. */
        HL_RAW_REFUSED, /* The kernel did not let the sampler look. */
    } kind;
    uint64_t time, duration, address; /* `time` is on hl_now()'s clock. */
    uint64_t *stack;                  /* The top of the thread's stack, for the taker to free; or NULL. */
    size_t stack_words;
} hl_raw_sample;

typedef HL_ARRAY(hl_raw_sample) hl_raw_samples;

/* Of those from index `first` on. */
static inline void hl_raw_samples_remove(hl_raw_samples *samples, size_t first, const void *owner) {
    size_t kept = first;
    for (size_t i = first; i < samples->count; i++) {
        if (samples->items[i].owner == owner)
            free(samples->items[i].stack);
        else
            samples->items[kept++] = samples->items[i];
    }
    samples->count = kept;
}
