/* A limit on how much worse one of a report's totals may get: FIGURE=PERCENT. */
#pragma once

#include "monitor/analysis/diff/compare.h"

typedef struct hl_gate {
    hl_figure figure;
    double percent;
    /* Set by hl_gate_check. */
    double before, after;
    bool passed;
    bool excused; /* The time is worse by more than that, but within the noise of the runs. */
} hl_gate;

bool hl_gate_parse(hl_gate *gate, const char *text, hl_error *error);
/* A gate on a figure that either report lacks fails. */
void hl_gate_check(hl_gate *gate, const hl_comparison *comparison);
/* A sentence on how it went, which the caller frees. */
char *hl_gate_text(const hl_gate *gate);
