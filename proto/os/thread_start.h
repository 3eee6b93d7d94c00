/* Starts a thread that takes no signals but its own faults, so that they still reach the threads that expect them. */
#pragma once

#include "proto/base/error.h"

#include <pthread.h>

/* `name`, of at most 15 bytes, is for debuggers and profilers. */
bool hl_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context, hl_error *error);
/* The same with a small stack, for a thread that needs little and should start even under a low `ulimit -v`. */
bool hl_thread_start_small(pthread_t *thread, const char *name, void *(*run)(void *), void *context, hl_error *error);

/* Where processors are short, the calling thread, and those that it starts, give way to the others. */
void hl_thread_give_way(void);
/* The calling thread, which does little at a time, gets a processor as soon as it wakes. It needs Linux 6.12. */
void hl_thread_be_prompt(void);
