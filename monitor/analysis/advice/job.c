#include "monitor/analysis/advice/job.h"

#include "monitor/analysis/times/copy.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct hl_advice_job {
    hl_evidence_cache cache;
    hl_times_copy *times; /* Only while it is busy. */
    hl_advice advice;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_done;
};

hl_advice_job *hl_advice_job_new(void) {
    return hl_alloc(1, sizeof(hl_advice_job));
}

static void *work(void *context) {
    hl_advice_job *job = context;
    hl_advise(&job->advice, &job->cache, &job->times->times);
    atomic_store(&job->is_done, true);
    return NULL;
}

static void finish(hl_advice_job *job) {
    if (job->has_thread)
        pthread_join(job->thread, NULL);
    hl_times_copy_free(job->times);
    job->times = NULL;
    job->has_thread = false;
    atomic_store(&job->is_done, false);
}

void hl_advice_job_free(hl_advice_job *job) {
    if (!job)
        return;
    finish(job);
    hl_advice_fini(&job->advice);
    hl_evidence_cache_fini(&job->cache);
    free(job);
}

void hl_advice_job_start(hl_advice_job *job, const hl_times *times) {
    job->times = hl_times_copy_new(times);
    job->has_thread = pthread_create(&job->thread, NULL, work, job) == 0;
    if (!job->has_thread)
        work(job);
}

bool hl_advice_job_is_busy(const hl_advice_job *job) {
    return job->times;
}

bool hl_advice_job_take(hl_advice_job *job, hl_advice *advice) {
    if (!atomic_load(&job->is_done))
        return false;
    finish(job);
    hl_advice_fini(advice);
    *advice = job->advice;
    job->advice = (hl_advice){0};
    return true;
}
