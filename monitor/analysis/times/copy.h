/* A copy of an hl_times' sums, for another thread to read while the original goes on. It shares the names and the code
 * maps, which never change, so the original must outlive it. Do not give it to the functions of times.h that change
 * anything. */
#pragma once

#include "monitor/analysis/times/times.h"

typedef struct hl_times_copy {
    hl_times times;
    HL_ARRAY(void *) blocks;
} hl_times_copy;

hl_times_copy *hl_times_copy_new(const hl_times *original);
void hl_times_copy_free(hl_times_copy *copy);

/* These two make it the sums of some samples only. Runs, allocations and GPU work stay as they are, and no `calls` are
 * listed. A sample that is about something newer than the copy is left out. */
void hl_times_copy_forget_samples(hl_times_copy *copy);
void hl_times_copy_add_sample(hl_times_copy *copy, hl_attribution to, hl_probe_kind kind, uint32_t thread,
                              hl_sampled amount);
