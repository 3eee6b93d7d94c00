/* A second thread that does one job, again and again, while its owner prepares the next. What the job uses is the
 * worker's from hl_worker_start until hl_worker_await, and otherwise the owner's. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef struct hl_worker {
    const char *name;
    void (*job)(void *context);
    void *context;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool has_thread, busy, stopping;
} hl_worker;

/* It must not move after this. The thread comes with the first job. */
void hl_worker_init(hl_worker *worker, const char *name, void (*job)(void *context), void *context);
/* Waits for the job, and ends the thread. */
void hl_worker_fini(hl_worker *worker);

/* The worker must have been awaited. If no thread can be started, the job is done before this returns. */
void hl_worker_start(hl_worker *worker);
bool hl_worker_is_busy(hl_worker *worker);
void hl_worker_await(hl_worker *worker);
