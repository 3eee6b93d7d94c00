/* How fast a stage's loops go, beside what one processor of this machine can do. It tells a pipeline with no findings
 * that is near a limit from one that is slow for reasons that no rule knows. */
#pragma once

#include "monitor/analysis/advice/evidence.h"
#include "monitor/analysis/times/summary.h"
#include "monitor/text/json.h"

/* Each is for a second of processor time. */
typedef enum hl_rate_kind {
    HL_RATE_OPERATIONS,
    HL_RATE_ACCESSED, /* The bytes of all its loads and stores, against the nearest cache. */
    HL_RATE_STREAMED, /* The different bytes of buffers that are too large for L2, against where they do fit. */
    HL_RATE_KINDS,
} hl_rate_kind;

typedef struct hl_rates {
    bool is_known; /* Not without a time, or where the work is a guess. All else is then 0. */
    double actual[HL_RATE_KINDS], limit[HL_RATE_KINDS];
    hl_rate_kind nearest;
    double utilization; /* Of the nearest limit. */
} hl_rates;

hl_rates hl_stage_rates(const hl_evidence *evidence, const hl_stage_evidence *stage);

/* Those of the loops that have HL_LEAST_SAVING of the time: as a table, and as the member "rates" of an open object. */
void hl_print_rates(hl_evidence_cache *cache, const hl_times_summary *summary, FILE *out);
void hl_put_rates(hl_evidence_cache *cache, const hl_times_summary *summary, hl_json *parent);
