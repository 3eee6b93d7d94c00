/* Samples other processes with perf_event_open, on each thread's processor time. It needs no hardware counters, and no
 * privilege up to a perf_event_paranoid of 2. One thread uses it.
 *
 * Each thread has an event for each processor, since only such events are inherited by later threads and can still be
 * mapped. All those of a processor share one buffer, which keeps within the memory that any user may lock.
 *
 * Without privilege, the kernel drops the samples that fall in its own code. The records of context switches then tell
 * when each was due, and a sample of the page faults tells where most of them were. */
#pragma once

#include "proto/os/sample.h"

typedef struct hl_perf hl_perf;

/* `period` is in nanoseconds. */
hl_perf *hl_perf_open(uint64_t period, hl_error *error);
void hl_perf_close(hl_perf *perf);

/* Samples all threads of the process, and those that it starts later, until it calls exec. */
bool hl_perf_add(hl_perf *perf, int32_t pid, void *owner, hl_error *error);
void hl_perf_remove(hl_perf *perf, const void *owner);
/* Whether it has no process. */
bool hl_perf_is_idle(const hl_perf *perf);

/* Appends all samples so far, in no order. `now` is a recent reading of the clock. The buffers hold about a fifth of a
 * second, at a thousand samples a second. */
void hl_perf_drain(hl_perf *perf, uint64_t now, hl_raw_samples *samples);
