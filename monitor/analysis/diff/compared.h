/* One recording, analysed so that it can be compared with another. */
#pragma once

#include "monitor/analysis/diff/run_log.h"
#include "monitor/analysis/report/report.h"
#include "monitor/pipeline/stmt/implied.h"
#include "monitor/source/source.h"

typedef struct hl_compared {
    const char *label;
    hl_analysis analysis;
    hl_run_log log;
    hl_report report;
    hl_implied_nest *implied;
    bool whole; /* The recording has no gaps, and was not cut short. */
} hl_compared;

/* It borrows the label, and must not move after this. `memory` is the budget for elements, in bytes. */
void hl_compared_init(hl_compared *side, const char *label, uint64_t memory);
void hl_compared_fini(hl_compared *side);

/* Takes each event, groups too, with the stream just after it. */
bool hl_compared_apply(hl_compared *side, const hl_stream *stream, const hl_event *event, hl_error *error);
/* After the last. hl_report_init, on `report` and `analysis`, then makes it ready. */
void hl_compared_end(hl_compared *side, const hl_source *source);

/* The compilation of that pipeline that did the most work, or NULL if the recording has none. */
const hl_code_map *hl_compared_code(const hl_timed_pipeline *pipeline);
