/* Whether two recordings' outputs agree, run by run, and if not, where they first differ. */
#pragma once

#include "monitor/analysis/diff/pairing.h"
#include "monitor/analysis/diff/partners.h"
#include "monitor/analysis/diff/timing.h"

typedef enum hl_verdict { HL_OUTPUTS_AGREE, HL_OUTPUTS_DIFFER, HL_OUTPUTS_UNKNOWN } hl_verdict;

/* An output that differs. */
typedef struct hl_mismatch {
    hl_pair output;   /* Both rows are NULL if there is none, and one is if the other recording has no such output. */
    hl_match match;   /* Less its pointers. */
    uint64_t runs[2]; /* The first that differ, from 1. One is 0 if the other has no partner. */
    bool finished[2]; /* Of those. */
    hl_pair func;     /* If both finished: their first Func that differs, and how. */
    hl_difference difference;
} hl_mismatch;

typedef struct hl_comparison {
    const hl_compared *sides; /* Two. */
    hl_diff_options options;
    hl_pairs pairs;
    hl_timing timing;
    bool only_times; /* Both are recordings of untraced runs, so nobody expects a verdict on the outputs. */
    hl_verdict verdict;
    hl_mismatch first;
    /* Of all outputs. */
    uint64_t elements;
    uint64_t first_failed; /* The number of A's first run that did not finish, like its partner; or 0. */
    bool shuffled;
    /* The first output of which the two have different numbers of runs, or NULL. */
    const char *uneven_output;
    hl_match uneven_match;
    char *summary; /* The verdict, in a few sentences. */
} hl_comparison;

void hl_comparison_init(hl_comparison *comparison, hl_compared sides[2], hl_diff_options options);
void hl_comparison_fini(hl_comparison *comparison);

/* For hl_comparison_init: the summary of outputs that could be compared. */
char *hl_comparison_summary(const hl_comparison *comparison);

static inline const char *hl_pair_name(const hl_pair *pair) {
    return pair->rows[!pair->rows[0]]->name;
}
