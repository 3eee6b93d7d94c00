/* The sampler for where perf_event_open is refused. A thread of its own stops each running thread for a moment, by
 * ptrace, and lets go of it again: between samples a debugger may attach, and signals take their usual way.
 *
 * A stop can cut a system call short. So it stops only threads whose rings say that they are in untraced code, and the
 * shim keeps them there until the stop has come (HL_SAMPLED_WANTED). One thread uses these functions. */
#pragma once

#include "proto/os/sample.h"
#include "proto/ring/ring.h"

typedef struct hl_ptrace_sampler hl_ptrace_sampler;

/* `period` is in nanoseconds. */
hl_ptrace_sampler *hl_ptrace_sampler_open(uint64_t period, hl_error *error);
void hl_ptrace_sampler_close(hl_ptrace_sampler *sampler);

/* The segment must stay mapped until the process is removed. */
void hl_ptrace_sampler_add(hl_ptrace_sampler *sampler, int32_t pid, hl_segment *segment, uint32_t max_rings,
                           void *owner);
void hl_ptrace_sampler_remove(hl_ptrace_sampler *sampler, const void *owner);

/* Appends all samples so far, in no order. Those that were refused are HL_RAW_REFUSED. */
void hl_ptrace_sampler_drain(hl_ptrace_sampler *sampler, hl_raw_samples *samples);
