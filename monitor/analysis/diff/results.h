/* What one recording computed of one output: a result for each run, or for each series of runs that are tiles of one
 * whole. A result is small, and its values stay in the log. */
#pragma once

#include "monitor/analysis/diff/run_log.h"

enum { HL_RESULT_SAMPLES = 8 };

typedef struct hl_result {
    size_t first, count; /* Among the output's runs. */
    bool finished;
    uint64_t elements;
    uint64_t shape, digest;            /* Hashes of its coordinates, and of those with their values. */
    uint64_t inputs;                   /* Likewise of all that it read, after hl_results_hash_inputs. */
    double samples[HL_RESULT_SAMPLES]; /* Results of one shape have these from the same elements. */
} hl_result;

typedef HL_ARRAY(uint32_t) hl_run_list;

typedef struct hl_results {
    hl_run_log *log;
    const uint32_t *keys; /* As hl_run_log_load takes them. */
    uint32_t key;         /* The output's. */
    hl_run_list runs;     /* Borrowed. In the order that they begin. */
    HL_ARRAY(hl_result) all;
} hl_results;

/* Fills in `all`, with a result for each run. */
bool hl_results_of_runs(hl_results *results, hl_error *error);
/* Fills it in anew. A run joins the result before it if each has elements that the other lacks, and they agree in the
 * rest. */
bool hl_results_of_tiles(hl_results *results, double tolerance, hl_error *error);
bool hl_results_hash_inputs(hl_results *results, hl_error *error);
/* Keeps only the first of the finished results that are the same. */
void hl_results_drop_repeats(hl_results *results);

/* Adds the result's values. `wanted` is as hl_run_log_load takes it; HL_ALL_FUNCS includes those of extern stages. */
bool hl_result_load(const hl_results *results, const hl_result *result, int wanted, hl_values *values, hl_error *error);
/* The number, from 1, of the result's first run to store that element or, if none does, of its first. */
bool hl_result_find_run(const hl_results *results, const hl_result *result, const int32_t *coords, uint64_t *number,
                        hl_error *error);
