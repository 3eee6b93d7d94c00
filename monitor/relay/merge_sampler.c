/* Chooses a sampler for each process, and collects what it sees. */
#include "monitor/relay/merge_parts.h"

#include "proto/os/futex.h"
#include "proto/os/pid.h"

#include <stdlib.h>
#include <string.h>

/* A prime, so that it keeps step with no program that works by the millisecond. */
enum { PERF_RATE = 997 };
/* While nothing is taken from the merge. Later ones are lost, and counted so. */
enum { MAX_WAITING_SAMPLES = 1 << 15 };

static bool is_segment(void *context, const hl_pid_mapping *mapping) {
    const hl_member *member = context;
    return strstr(mapping->path, member->path ? strrchr(member->path, '/') : "/SYSV");
}

/* In another namespace, its id is that of some other process here. */
static bool can_be_reached(hl_member *member, hl_error *error) {
    return hl_pid_find_mapping(member->pid, is_segment, member) ||
           hl_fail(error, "the process has ended, is in another PID namespace, or has changed its user");
}

static uint32_t rate_or(const hl_merge *merge, uint32_t usual) {
    return merge->options.sample_rate ? merge->options.sample_rate : usual;
}

static bool start_perf(hl_merge *merge, hl_member *member, hl_error *error) {
    hl_sampling *sampling = &merge->sampling;
    uint32_t rate = rate_or(merge, PERF_RATE);
    if (!sampling->perf && !(sampling->perf = hl_perf_open(HL_SECOND / rate, error)))
        return false;
    if (!hl_perf_add(sampling->perf, member->pid, member, error))
        return false;
    hl_merge_queue_note(merge, member->thread, HL_NOTE_SAMPLER, hl_format("perf %u Hz", rate));
    return true;
}

static hl_sampler_kind choose_sampler(hl_merge *merge, hl_member *member) {
    hl_error error;
    if (can_be_reached(member, &error) && start_perf(merge, member, &error))
        return HL_SAMPLER_PERF;
    hl_merge_queue_note(merge, member->thread, HL_NOTE_SAMPLER, hl_strdup("none"));
    hl_merge_queue_note(merge, member->thread, HL_NOTE_SAMPLER_LIMITS,
                        hl_format("there are no samples: %s", error.message));
    return HL_SAMPLER_NONE;
}

void hl_member_start_sampling(hl_merge *merge, hl_member *member) {
    bool wanted = merge->options.wants & HL_WANT_PROBES && !merge->session->closed;
    member->segment->sampler = wanted ? choose_sampler(merge, member) : HL_SAMPLER_NONE;
    hl_futex_wake(&member->segment->sampler);
}

void hl_member_stop_sampling(hl_merge *merge, hl_member *member) {
    hl_sampling *sampling = &merge->sampling;
    if (sampling->perf)
        hl_perf_remove(sampling->perf, member);
    size_t kept = sampling->next;
    for (size_t i = sampling->next; i < sampling->samples.count; i++) {
        hl_raw_sample sample = sampling->samples.items[i];
        if (sample.owner == member)
            free(sample.stack);
        else
            sampling->samples.items[kept++] = sample;
    }
    sampling->samples.count = kept;
    for (size_t i = 0; i < member->runtime.count; i++)
        free(member->runtime.items[i].name);
    free(member->runtime.items);
}

void hl_sampling_fini(hl_sampling *sampling) {
    if (sampling->perf)
        hl_perf_close(sampling->perf);
    free(sampling->samples.items);
}

static int by_time(const void *a, const void *b) {
    uint64_t x = ((const hl_raw_sample *)a)->time, y = ((const hl_raw_sample *)b)->time;
    return (x > y) - (x < y);
}

void hl_merge_collect_samples(hl_merge *merge) {
    hl_sampling *sampling = &merge->sampling;
    hl_raw_samples *samples = &sampling->samples;
    size_t waiting = samples->count - sampling->next;
    if (waiting > MAX_WAITING_SAMPLES)
        return;
    if (waiting)
        memmove(samples->items, samples->items + sampling->next, waiting * sizeof *samples->items);
    samples->count = waiting;
    sampling->next = 0;
    if (sampling->perf)
        hl_perf_drain(sampling->perf, hl_now(), samples);
    if (samples->count > waiting)
        qsort(samples->items, samples->count, sizeof *samples->items, by_time);
}
