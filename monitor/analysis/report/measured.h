/* The measured time of a report's pipelines: the sum of one run of each, and its spread. Empty when zeroed. */
#pragma once

#include "monitor/pipeline/profile/profile.h"
#include "monitor/text/json.h"

typedef struct hl_measured_func {
    char *name;
    double time;
} hl_measured_func;

typedef struct hl_measured {
    size_t pipelines;
    double time;
    hl_run_spread spread; /* A member is 0 unless every pipeline has it. */
    uint64_t timed_runs;  /* The fewest that a pipeline had. */
    uint64_t samples;
    HL_ARRAY(hl_measured_func) funcs;
} hl_measured;

void hl_measured_add(hl_measured *measured, const hl_profile_pipeline *pipeline);
void hl_measured_fini(hl_measured *measured);

/* What the time rests on, and how far the runs lay apart, as a sentence. The caller frees it. */
char *hl_measured_spread_text(const hl_measured *measured);
/* It is null if there is no time. */
void hl_measured_put_json(const hl_measured *measured, hl_json *parent, const char *key);
