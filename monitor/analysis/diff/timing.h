/* Two measured times side by side: whether they differ by more than chance would make them, and in which Funcs. */
#pragma once

#include "monitor/analysis/report/report.h"
#include "monitor/text/json.h"

/* A Func's time in a run. That of a side which has no such Func is NaN. */
typedef struct hl_func_timing {
    const char *name;
    double time[2];
} hl_func_timing;

/* It borrows from the reports. */
typedef struct hl_timing {
    const hl_measured *sides[2];
    bool known;                     /* Both were measured. The rest is empty otherwise. */
    bool has_spread;                /* And both had warm runs enough to show their own noise. */
    bool within_noise;              /* Two measurements of one program may well differ as much. */
    double noise;                   /* The ratio up to which that holds. */
    HL_ARRAY(hl_func_timing) funcs; /* The greatest change first. */
} hl_timing;

void hl_timing_init(hl_timing *timing, const hl_report *a, const hl_report *b);
void hl_timing_of(hl_timing *timing, const hl_measured *a, const hl_measured *b);
void hl_timing_fini(hl_timing *timing);

/* A few lines, the verdict first. Nothing if the times are not known. */
void hl_timing_print(const hl_timing *timing, FILE *out);
void hl_timing_put_json(const hl_timing *timing, hl_json *parent, const char *key);
