/* Finds each result's partner in the other recording, and which of those pairs differ.
 *
 * Each output's runs are paired apart from the others', so two pipelines may run in either order. Runs that:
 *
 * - come one after another, on whatever threads, are paired in order, though those over different regions may change
 *   places;
 * - are concurrent (hl_runs_are_concurrent) in either recording are paired in any order with one that agrees. If both
 *   recordings' runs read the same inputs, partners must have read the same. Two runs that are alike in region and
 *   inputs, and share a thread in both recordings, still keep their order. An .hltrace has no threads, so its runs are
 *   concurrent only if some overlap;
 * - cover other regions in A than in B, as a whole image and its tiles do, are put together first (results.h);
 * - fail or are stopped are paired with one that does too, and their values are not compared;
 * - are an extern stage of another run count as a stage of that. An .hltrace does not show this, so between two of
 *   those they count as outputs;
 * - belong to copies of a pipeline, such as f, f$1 and f$2, count as of one pipeline, where they overlap or are
 *   on several threads, or the numbers of copies differ.
 *
 * With a tolerance, the count of concurrent runs that differ stops at 16. */
#pragma once

#include "monitor/analysis/diff/results.h"

typedef struct hl_diff_options {
    double tolerance;    /* Values that are within this of each other agree. */
    bool ignore_repeats; /* A result that is the same as an earlier one does not count. */
    bool any_order;      /* All runs count as concurrent, and those of one thread may change places too. */
} hl_diff_options;

/* How one output compares. */
typedef struct hl_match {
    size_t runs[2], results[2];
    size_t differing;      /* Pairs of results. */
    bool more_may_differ;  /* The search for those that differ was given up. */
    uint64_t first_failed; /* The number of A's first run that did not finish, like its partner; or 0. */
    uint64_t elements;     /* Of the pairs that agree. */
    bool tiled;            /* Some result is of several runs. */
    bool shuffled;         /* Concurrent runs were paired other than in the order that they began. */
    bool only_in_order;    /* The runs differ in nothing but an order that they must keep. */
    /* The first pair that differs or, if there is none, the first result that has no partner. */
    const hl_result *first[2];
} hl_match;

/* Fills in both sides' `all`, which the caller frees. */
bool hl_match_results(hl_results sides[2], hl_diff_options options, hl_match *match, hl_error *error);
/* Loads two results, and compares the output in them. */
bool hl_compare_results(const hl_results sides[2], const hl_result *const pair[2], double tolerance,
                        hl_difference *difference, hl_error *error);
