/* Two analysed runs side by side: which Funcs are the same one, and whether their values agree. */
#pragma once

#include "monitor/report/report.h"

typedef struct hl_compared {
    const char *label;
    hl_analysis analysis; /* With the option `keep_values`. */
    hl_report report;
    bool whole; /* The recording has no gaps, and was not cut short. */
} hl_compared;

typedef struct hl_pair {
    const hl_row *rows[2]; /* One is NULL where the other run has no such Func. */
    bool by_place;         /* Their names differ, but they feed the same Func in the same way. */
} hl_pair;

typedef struct hl_difference {
    const hl_pair *pair;
    int32_t value_index;
    unsigned dims;
    int32_t coords[HL_MAX_DIMS];
    bool present[2];
    hl_sample values[2];
    uint64_t count; /* Of the Func's elements that differ. */
} hl_difference;

typedef enum hl_verdict { HL_OUTPUTS_AGREE, HL_OUTPUTS_DIFFER, HL_OUTPUTS_UNKNOWN } hl_verdict;

typedef struct hl_comparison {
    const hl_compared *sides; /* Two. */
    HL_ARRAY(hl_pair) pairs;  /* In the first run's dataflow order, then those that only the second has. */
    hl_verdict verdict;
    uint64_t compared;   /* Elements of the outputs. */
    hl_difference first; /* If they differ; its `pair` is NULL if no two Funcs could be set against each other. */
    char *summary;       /* The verdict, as a sentence or two. */
} hl_comparison;

/* Values that are within `tolerance` of each other agree. */
void hl_comparison_init(hl_comparison *comparison, const hl_compared sides[2], double tolerance);
void hl_comparison_fini(hl_comparison *comparison);

/* For hl_comparison_init. */
void hl_comparison_pair(hl_comparison *comparison);
