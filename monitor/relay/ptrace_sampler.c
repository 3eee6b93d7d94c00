#include "monitor/relay/ptrace_sampler.h"

#include "proto/base/map.h"
#include "proto/os/futex.h"
#include "proto/os/pid.h"
#include "proto/os/thread_start.h"
#include "proto/os/tracee.h"

#include <stdlib.h>

enum { MAX_SAMPLES = 1 << 15 };
/* A sample stands for the time since the last, unless that is so long that the relay must have been stopped. */
#define MAX_INTERVAL (250 * HL_MILLISECOND)

/* The thread of one ring. */
typedef struct ring_thread {
    int32_t tid;
    hl_thread_times times; /* At its last sample. */
    double ran, waited;    /* The same with older time fading. */
    uint64_t lost;         /* The time of its samples that there was no room for. */
} ring_thread;

typedef struct process {
    void *owner;
    int32_t pid;
    hl_segment *segment;
    uint32_t max_rings;
    HL_ARRAY(ring_thread) threads;
} process;

struct hl_ptrace_sampler {
    uint64_t period;
    pthread_t thread;
    _Atomic uint32_t closing; /* A futex. */
    /* Two, so that draining does not wait for a thread that is slow to stop. */
    pthread_mutex_t processes_lock, samples_lock;
    HL_ARRAY(process) processes;
    hl_raw_samples samples;
};

/* A runnable thread may be waiting for a processor, so this gives the share of recent time in which it had one. It is a
 * moving average, because the kernel updates its figures too seldom for one sample's interval. */
static double share_of_processor(const process *target, ring_thread *thread, int32_t tid) {
    const double kept = 0.9;
    if (thread->tid != tid)
        *thread = (ring_thread){.tid = tid, .lost = thread->lost};
    hl_thread_times before = thread->times, now = hl_thread_times_of(target->pid, tid);
    if (now.ran > before.ran && now.waited >= before.waited) {
        thread->ran = kept * thread->ran + (double)(now.ran - before.ran);
        thread->waited = kept * thread->waited + (double)(now.waited - before.waited);
        thread->times = now;
    }
    return thread->ran > 0 ? thread->ran / (thread->ran + thread->waited) : 1;
}

static void keep(hl_ptrace_sampler *sampler, ring_thread *thread, hl_raw_sample sample) {
    if (sampler->samples.count >= MAX_SAMPLES) {
        thread->lost += sample.duration;
        free(sample.stack);
        return;
    }
    hl_raw_sample lost = {sample.owner, sample.tid, HL_RAW_LOST, sample.time, .duration = thread->lost};
    if (thread->lost)
        HL_PUSH(sampler->samples, lost);
    thread->lost = 0;
    HL_PUSH(sampler->samples, sample);
}

static void sample_ring(hl_ptrace_sampler *sampler, process *target, uint32_t index, uint64_t interval) {
    _Atomic uint32_t *mark = &target->segment->rings[index].sampled;
    uint32_t id = *mark;
    int32_t tid = (int32_t)id;
    if (!id || id >= HL_SAMPLED_WANTED || !hl_thread_is_runnable(target->pid, tid))
        return;
    ring_thread *thread = HL_RESERVE(target->threads, index + 1) + index;
    uint64_t duration = (uint64_t)((double)interval * share_of_processor(target, thread, tid));
    if (!atomic_compare_exchange_strong(mark, &id, id | HL_SAMPLED_WANTED))
        return;
    hl_tracee tracee;
    hl_hold hold = hl_tracee_hold(&tracee, tid);
    *mark &= ~(uint32_t)HL_SAMPLED_WANTED;
    if (hold != HL_HOLD_OK && hold != HL_HOLD_REFUSED)
        return;
    hl_raw_sample sample = {target->owner, tid, HL_RAW_REFUSED, hl_now(), .duration = duration};
    if (hold == HL_HOLD_OK)
        hl_tracee_locate(&tracee, &sample);
    /* Before the thread goes on, so that the merge has the sample by the time it sees a later record. */
    pthread_mutex_lock(&sampler->samples_lock);
    keep(sampler, thread, sample);
    pthread_mutex_unlock(&sampler->samples_lock);
    if (hold == HL_HOLD_OK)
        hl_tracee_let_go(&tracee);
}

static void *sample_until_closed(void *context) {
    hl_ptrace_sampler *sampler = context;
    hl_thread_be_prompt();
    for (uint64_t last = hl_now(); !sampler->closing;) {
        /* A random interval cannot keep step with the program. It always sleeps, even if many threads made it late. */
        uint64_t due = last + sampler->period / 2 + hl_mix(last) % sampler->period, now = hl_now();
        hl_futex_wait(&sampler->closing, 0, HL_MAX(due, now + sampler->period / 2) - now);
        now = hl_now();
        uint64_t interval = HL_MIN(now - last, MAX_INTERVAL);
        last = now;
        pthread_mutex_lock(&sampler->processes_lock);
        for (size_t i = 0; i < sampler->processes.count; i++) {
            process *target = &sampler->processes.items[i];
            uint32_t rings = target->segment->ring_count;
            for (uint32_t index = 0; index < HL_MIN(rings, target->max_rings); index++)
                sample_ring(sampler, target, index, interval);
        }
        pthread_mutex_unlock(&sampler->processes_lock);
    }
    return NULL;
}

hl_ptrace_sampler *hl_ptrace_sampler_open(uint64_t period, hl_error *error) {
    hl_ptrace_sampler *sampler = hl_alloc(1, sizeof *sampler);
    *sampler = (hl_ptrace_sampler){
        .period = period, .processes_lock = PTHREAD_MUTEX_INITIALIZER, .samples_lock = PTHREAD_MUTEX_INITIALIZER};
    if (hl_thread_start_small(&sampler->thread, "hlive-sampler", sample_until_closed, sampler, error))
        return sampler;
    free(sampler);
    return NULL;
}

void hl_ptrace_sampler_close(hl_ptrace_sampler *sampler) {
    sampler->closing = 1;
    hl_futex_wake(&sampler->closing);
    pthread_join(sampler->thread, NULL);
    for (size_t i = 0; i < sampler->samples.count; i++)
        free(sampler->samples.items[i].stack);
    free(sampler->samples.items);
    free(sampler->processes.items);
    free(sampler);
}

void hl_ptrace_sampler_add(hl_ptrace_sampler *sampler, int32_t pid, hl_segment *segment, uint32_t max_rings,
                           void *owner) {
    pthread_mutex_lock(&sampler->processes_lock);
    HL_PUSH(sampler->processes, (process){.owner = owner, .pid = pid, .segment = segment, .max_rings = max_rings});
    pthread_mutex_unlock(&sampler->processes_lock);
}

void hl_ptrace_sampler_remove(hl_ptrace_sampler *sampler, const void *owner) {
    pthread_mutex_lock(&sampler->processes_lock);
    for (size_t i = sampler->processes.count; i--;) {
        if (sampler->processes.items[i].owner == owner) {
            free(sampler->processes.items[i].threads.items);
            sampler->processes.items[i] = sampler->processes.items[--sampler->processes.count];
        }
    }
    pthread_mutex_unlock(&sampler->processes_lock);
    pthread_mutex_lock(&sampler->samples_lock);
    hl_raw_samples_remove(&sampler->samples, 0, owner);
    pthread_mutex_unlock(&sampler->samples_lock);
}

void hl_ptrace_sampler_drain(hl_ptrace_sampler *sampler, hl_raw_samples *samples) {
    pthread_mutex_lock(&sampler->samples_lock);
    for (size_t i = 0; i < sampler->samples.count; i++)
        HL_PUSH(*samples, sampler->samples.items[i]);
    sampler->samples.count = 0;
    pthread_mutex_unlock(&sampler->samples_lock);
}
