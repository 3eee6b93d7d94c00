/* Sleeping on a word of shared memory, across processes. Both calls may change errno. */
#pragma once

#include "proto/os/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns when woken, at a signal, after `nanoseconds`, or at once if the word is not `expected`. */
static inline void hl_futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t nanoseconds) {
    struct timespec limit = {(time_t)(nanoseconds / HL_SECOND), (long)(nanoseconds % HL_SECOND)};
    syscall(SYS_futex, word, FUTEX_WAIT, expected, &limit, NULL, 0);
}

static inline void hl_futex_wake(_Atomic uint32_t *word) {
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
