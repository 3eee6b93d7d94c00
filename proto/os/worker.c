#include "proto/os/worker.h"

#include "proto/os/thread_start.h"

static void set(hl_worker *worker, bool *flag, bool value) {
    pthread_mutex_lock(&worker->lock);
    *flag = value;
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_broadcast(&worker->changed);
}

static bool await_job(hl_worker *worker) {
    pthread_mutex_lock(&worker->lock);
    while (!worker->busy && !worker->stopping)
        pthread_cond_wait(&worker->changed, &worker->lock);
    bool has_job = worker->busy;
    pthread_mutex_unlock(&worker->lock);
    return has_job;
}

static void *work(void *context) {
    hl_worker *worker = context;
    while (await_job(worker)) {
        worker->job(worker->context);
        set(worker, &worker->busy, false);
    }
    return NULL;
}

void hl_worker_init(hl_worker *worker, const char *name, void (*job)(void *context), void *context) {
    *worker = (hl_worker){.name = name, .job = job, .context = context};
    pthread_mutex_init(&worker->lock, NULL);
    pthread_cond_init(&worker->changed, NULL);
}

void hl_worker_fini(hl_worker *worker) {
    if (worker->has_thread) {
        set(worker, &worker->stopping, true);
        pthread_join(worker->thread, NULL);
    }
    pthread_cond_destroy(&worker->changed);
    pthread_mutex_destroy(&worker->lock);
}

void hl_worker_start(hl_worker *worker) {
    hl_error unheard;
    worker->has_thread =
        worker->has_thread || hl_thread_start_small(&worker->thread, worker->name, work, worker, &unheard);
    if (worker->has_thread)
        set(worker, &worker->busy, true);
    else
        worker->job(worker->context);
}

bool hl_worker_is_busy(hl_worker *worker) {
    pthread_mutex_lock(&worker->lock);
    bool busy = worker->busy;
    pthread_mutex_unlock(&worker->lock);
    return busy;
}

void hl_worker_await(hl_worker *worker) {
    pthread_mutex_lock(&worker->lock);
    while (worker->busy)
        pthread_cond_wait(&worker->changed, &worker->lock);
    pthread_mutex_unlock(&worker->lock);
}
