/* The sums of an hl_times as they are shown: in order, with each loop nest as one tree, and with what the user should
 * know about them. It borrows from the hl_times, which takes no events in the meantime. */
#pragma once

#include "monitor/analysis/times/times.h"
#include "monitor/text/json.h"

#include <stdio.h>

/* The places of a code, with the samples of all the codes that are like it. Both arrays are by the map's index. */
typedef struct hl_timed_nest {
    const hl_timed_code *code;
    hl_sampled *own, *total; /* The second is with all that is inside. */
} hl_timed_nest;

typedef struct hl_pipeline_summary {
    const hl_timed_pipeline *timed;
    uint64_t run_time; /* Of all its timed runs. */
    HL_ARRAY(hl_timed_nest)
    nests; /* Those that have samples, or else one. More than one only if its schedule changed. */
    HL_ARRAY(const hl_timed_func *) funcs; /* Without the inputs; the costliest first, as are the calls. */
    HL_ARRAY(const hl_timed_call *) calls;
} hl_pipeline_summary;

typedef struct hl_times_summary {
    const hl_times *times;
    HL_ARRAY(hl_pipeline_summary) pipelines; /* Those that ran or were compiled, the costliest first. */
    HL_ARRAY(char *) notes;
} hl_times_summary;

/* After hl_times_end. */
void hl_times_summarize(hl_times_summary *summary, hl_times *times);
void hl_times_summary_fini(hl_times_summary *summary);
/* For hl_times_summarize. */
void hl_times_add_notes(hl_times_summary *summary);

void hl_times_print(const hl_times_summary *summary, FILE *out);
/* As members of an open object. */
void hl_times_put_json(const hl_times_summary *summary, hl_json *json);

/* The name of the Func in whose loops this one's code lies, and which has its time; or NULL. */
const char *hl_counted_under(const hl_pipeline_summary *summary, const hl_timed_func *func);

/* 0 if the whole is. */
static inline double hl_share_of(uint64_t part, uint64_t whole) {
    return whole ? (double)part / (double)whole : 0;
}

/* How far a share of so many samples may be off: the wider side of its 95% confidence interval. */
double hl_share_margin(double share, uint64_t samples);
