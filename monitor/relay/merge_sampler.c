/* Chooses a sampler for each process, and collects what it sees. */
#include "monitor/relay/merge_parts.h"

#include "proto/os/futex.h"
#include "proto/os/pid.h"
#include "proto/wire/headroom.h"

#include <stdlib.h>
#include <string.h>

/* A prime, so that it keeps step with no program that works by the millisecond. */
enum { PERF_RATE = 997 };
/* Each of these samples costs several times as much. */
enum { PTRACE_RATE = 250 };
/* About a quarter of what perf's buffers hold. */
enum { WAITING_PERIODS = 50 };
enum { SPARE_FILES = 32 };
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

/* Perf takes files for each thread and processor, and must leave some for viewers and later processes. */
static bool has_spare_files(hl_error *error) {
    return hl_has_spare_files(SPARE_FILES, error) ||
           hl_fail(error, "perf_event_open needs more open files than 'ulimit -n' allows");
}

static bool start_perf(hl_merge *merge, hl_member *member, hl_error *error) {
    hl_sampling *sampling = &merge->sampling;
    uint32_t rate = rate_or(merge, PERF_RATE);
    if (!has_spare_files(error))
        return false;
    if (!sampling->perf && !(sampling->perf = hl_perf_open(HL_SECOND / rate, error)))
        return false;
    if (!hl_perf_add(sampling->perf, member->pid, member, error) || !has_spare_files(error)) {
        hl_perf_remove(sampling->perf, member);
        if (hl_perf_is_idle(sampling->perf)) {
            hl_perf_close(sampling->perf);
            sampling->perf = NULL;
        }
        return false;
    }
    hl_merge_queue_note(merge, member->thread, HL_NOTE_SAMPLER, hl_format("perf %u Hz", rate));
    return true;
}

/* On entry, `error` says why perf would not do. */
static bool start_ptrace(hl_merge *merge, hl_member *member, hl_error *error) {
    hl_sampling *sampling = &merge->sampling;
    uint32_t rate = rate_or(merge, PTRACE_RATE);
    if (!sampling->ptrace && !(sampling->ptrace = hl_ptrace_sampler_open(HL_SECOND / rate, error)))
        return false;
    hl_ptrace_sampler_add(sampling->ptrace, member->pid, member->segment, member->max_rings, member);
    hl_merge_queue_note(merge, member->thread, HL_NOTE_SAMPLER, hl_format("ptrace %u Hz", rate));
    member->sampler_limits =
        hl_format("%s, so samples are by ptrace: %u a second, and only inside runs and tasks", error->message, rate);
    return true;
}

void hl_member_note_limits(hl_merge *merge, hl_member *member) {
    char *lines = hl_strdup(member->sampler_limits ? member->sampler_limits : "");
    if (member->was_refused)
        hl_append(&lines,
                  "\nsome time is unattributed, since ptrace was refused too, as it is while a debugger is attached; "
                  "allow perf_event_open (in Docker, with --cap-add PERFMON)");
    if ((member->lost_probes = member->segment->lost_probes))
        hl_append(&lines,
                  "\n%u allocations, frees or other probes were dropped because a ring was full; raise HLIVE_RING_KB",
                  member->lost_probes);
    hl_merge_note(merge, member->pid, HL_NOTE_SAMPLER_LIMITS, lines + (*lines == '\n'));
    free(lines);
}

static hl_sampler_kind choose_sampler(hl_merge *merge, hl_member *member) {
    hl_error error;
    bool reached = can_be_reached(member, &error);
    if (reached && start_perf(merge, member, &error))
        return HL_SAMPLER_PERF;
    if (reached && start_ptrace(merge, member, &error))
        return HL_SAMPLER_PTRACE;
    hl_merge_queue_note(merge, member->thread, HL_NOTE_SAMPLER, hl_strdup("none"));
    member->sampler_limits = hl_format("there are no samples: %s", error.message);
    return HL_SAMPLER_NONE;
}

void hl_member_start_sampling(hl_merge *merge, hl_member *member) {
    bool wanted = merge->options.wants & HL_WANT_PROBES && !merge->session->closed;
    member->segment->sampler = wanted ? choose_sampler(merge, member) : HL_SAMPLER_NONE;
    if (member->sampler_limits)
        hl_member_note_limits(merge, member);
    hl_futex_wake(&member->segment->sampler);
    if (member->segment->sampler == HL_SAMPLER_PTRACE)
        member->segment->gate += HL_GATE_NUDGE; /* For a process that gave up waiting. */
}

void hl_member_stop_sampling(hl_merge *merge, hl_member *member) {
    hl_sampling *sampling = &merge->sampling;
    if (sampling->perf)
        hl_perf_remove(sampling->perf, member);
    if (sampling->ptrace)
        hl_ptrace_sampler_remove(sampling->ptrace, member);
    hl_raw_samples_remove(&sampling->samples, sampling->next, member);
    for (size_t i = 0; i < member->runtime.count; i++)
        free(member->runtime.items[i].name);
    free(member->runtime.items);
    free(member->sampler_limits);
    hl_map_fini(&member->unmapped);
    hl_map_fini(&member->in_halide);
}

void hl_sampling_fini(hl_sampling *sampling) {
    if (sampling->perf)
        hl_perf_close(sampling->perf);
    if (sampling->ptrace)
        hl_ptrace_sampler_close(sampling->ptrace);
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
    if (sampling->ptrace)
        hl_ptrace_sampler_drain(sampling->ptrace, samples);
    if (samples->count > waiting)
        qsort(samples->items, samples->count, sizeof *samples->items, by_time);
}

uint64_t hl_merge_sampling_latency(const hl_merge *merge) {
    if (!merge->sampling.given_at || merge->now - merge->sampling.given_at > HL_SECOND)
        return 0;
    return WAITING_PERIODS * HL_SECOND / HL_MAX(merge->options.sample_rate, (uint32_t)PERF_RATE);
}
