/* Sampled times in the form of Halide's profiles, which is how `report` and `diff` take them. */
#pragma once

#include "monitor/analysis/times/times.h"
#include "monitor/pipeline/profile/profile.h"

/* Of the pipelines that finished an untraced run; it is left empty if none did. A run's time is the median of the warm
 * ones, and a Func's is its share of that: elapsed time, so a serial stage weighs more than a parallel one. */
void hl_times_as_profile(const hl_times *times, hl_profile *profile);
