/* Tools that watch over a program's threads and memory, and so may kill it for a thread or a library that comes without
 * their knowledge: the sanitizers and Valgrind. */
#pragma once

#include "monitor/capture/inject/process.h"

typedef struct hl_checker {
    const char *name;    /* NULL if there is none. */
    const char *problem; /* Why the shim must not be loaded, or NULL if it may be. */
    uint64_t module;     /* Of a sanitizer: where its wrappers of libc's functions are. */
} hl_checker;

hl_checker hl_find_checker(const hl_remote *remote);
