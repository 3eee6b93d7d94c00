/* Any number of durations in bounded memory. Empty when zeroed. */
#pragma once

#include "proto/base/alloc.h"

#include <stdint.h>

enum { HL_KEPT_DURATIONS = 1024 };

/* Beyond HL_KEPT_DURATIONS, `kept` is a fair sample of them. It is in the order of time. */
typedef struct hl_durations {
    uint64_t count, sum, min, max;
    HL_ARRAY(uint64_t) kept;
} hl_durations;

void hl_durations_add(hl_durations *durations, uint64_t duration);
void hl_durations_fini(hl_durations *durations);
/* From 0 to 1; the median is at 0.5. It is 0 if there are none. */
uint64_t hl_durations_quantile(const hl_durations *durations, double fraction);
