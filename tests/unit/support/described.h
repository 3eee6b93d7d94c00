/* The pipelines of tests/fixtures/plans, as subjects of a plan. */
#pragma once

#include "monitor/tune/plan/plan.h"

typedef struct described {
    hl_schedule *schedule;
    hl_call_arguments arguments;
    hl_plan_subject subject; /* For 4 processors with 16 registers of 32 bytes. */
} described;

/* `fixture` is a path. `shapes` is such as "src 66 66; out 64 64 3". A buffer is dense, with the last
 * dimension innermost if "*" ends it. */
void described_init(described *pipeline, const char *fixture, const char *shapes);
void described_fini(described *pipeline);
