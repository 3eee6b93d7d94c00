/* The clock of all times in a stream, and of all time-outs. */
#pragma once

#include <stdint.h>
#include <time.h>

#define HL_MILLISECOND UINT64_C(1000000)
#define HL_SECOND UINT64_C(1000000000)

/* Nanoseconds, comparable between the processes of one machine. */
static inline uint64_t hl_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * HL_SECOND + (uint64_t)now.tv_nsec;
}
