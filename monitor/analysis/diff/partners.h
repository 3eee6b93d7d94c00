/* Finds each result's partner in the other recording, and which of those pairs differ. docs/report.md has the rules. */
#pragma once

#include "monitor/analysis/diff/results.h"

typedef struct hl_diff_options {
    double tolerance;    /* Values that are within this of each other agree. */
    bool ignore_repeats; /* A result that is the same as an earlier one does not count. */
} hl_diff_options;

/* How one output compares. */
typedef struct hl_match {
    size_t runs[2], results[2];
    size_t differing;      /* Pairs of results. */
    bool more_may_differ;  /* The search for partners within the tolerance was given up. */
    uint64_t first_failed; /* The number of A's first run that did not finish, like its partner; or 0. */
    uint64_t elements;     /* Of the pairs that agree. */
    bool tiled;            /* Some result is of several runs. */
    bool shuffled;         /* Concurrent runs were paired other than in the order that they began. */
    bool only_in_order;    /* The runs are not concurrent, and differ in nothing but their order. */
    /* The first pair that differs or, if there is none, the first result that has no partner. */
    const hl_result *first[2];
} hl_match;

/* Fills in both sides' `all`, which the caller frees. */
bool hl_match_results(hl_results sides[2], hl_diff_options options, hl_match *match, hl_error *error);
/* Loads two results, and compares the output in them. */
bool hl_compare_results(const hl_results sides[2], const hl_result *const pair[2], double tolerance,
                        hl_difference *difference, hl_error *error);
