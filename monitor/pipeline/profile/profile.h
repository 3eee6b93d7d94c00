/* What Halide's sampling profiler measured: the JSON that its main branch writes to HL_PROFILER_JSON_OUTPUT, or the
 * text report that its releases print at exit, which may stand among the program's other output. hlive's own
 * sampler is read as such JSON too, for `--measure`. All give the same structs; what a form lacks is 0. A profile does
 * not change once it is read. */
#pragma once

#include "proto/base/alloc.h"

#include <stdint.h>

enum {
    HL_PROFILE_MAX_BYTES = 256 << 20,
    HL_PROFILE_MAX_DEPTH = 64, /* Entries nested deeper are shown at this depth. */
};

/* Under Halide's numbers. */
typedef enum hl_profile_kind {
    HL_PROFILE_FUNC,
    HL_PROFILE_OVERHEAD,
    HL_PROFILE_IDLE,
    HL_PROFILE_MALLOC,
    HL_PROFILE_FREE,
    HL_PROFILE_COPY_TO_HOST,
    HL_PROFILE_COPY_TO_DEVICE,
    HL_PROFILE_ALLOCATION, /* A Func's storage, where store_at differs from compute_at. */
    HL_PROFILE_OTHER,      /* A kind newer than hlive. */
} hl_profile_kind;

/* Times and counts are averages a run, so that profiles of different lengths compare. */
typedef struct hl_profile_cost {
    double time;            /* Nanoseconds in the Func itself, without those computed inside it. */
    double threads;         /* Active on average; 0 where it was never sampled. */
    double heap_peak;       /* Bytes. */
    double stack_peak;      /* Bytes. */
    double allocations;     /* On the heap. */
    double allocated_bytes; /* Their sum. */
    double parallel_tasks;  /* This and the next two: JSON only. */
    double points_required, points_computed;
} hl_profile_cost;

/* One place where a Func is computed or stored, or one of the profiler's own rows, such as "overhead". */
typedef struct hl_profile_entry {
    char *name;
    hl_profile_kind kind;
    int parent; /* The index of the entry that it is computed in, always a lower one, or -1. */
    int depth;
    hl_profile_cost cost;
    double nested_time; /* With all that is computed inside it. */
} hl_profile_entry;

/* The times of whole runs, in nanoseconds, which only hlive's sampler gives. All but the first are of the warm runs.
 * Most of those lie between `low` and `high`, as does the median of any stretch of them. */
typedef struct hl_run_spread {
    double cold, min, low, high, max;
} hl_run_spread;

typedef struct hl_profile_pipeline {
    char *name;
    uint64_t runs, timed_runs, samples; /* A run shorter than a sample is not timed. */
    hl_profile_cost cost;               /* Of a whole run; its first six members. */
    hl_run_spread spread;
    bool nested;                        /* The entries have parents. A text report is flat. */
    HL_ARRAY(hl_profile_entry) entries; /* In compute_at order: each comes before those computed inside it. */
} hl_profile_pipeline;

typedef struct hl_profile {
    HL_ARRAY(hl_profile_pipeline) pipelines; /* At least one. Text reports of one name are joined. */
    char *
        findings; /* From hlive's sampler: what that run showed, as a JSON array (analysis/advice/stored.h). Or NULL. */
} hl_profile;

/* A message names the line and column. On failure `profile` is left empty; zeroed is empty, too. */
bool hl_profile_parse(hl_profile *profile, const char *bytes, size_t size, hl_error *error);
bool hl_profile_load(hl_profile *profile, const char *path, hl_error *error);
void hl_profile_fini(hl_profile *profile);
/* What the sampler gave, as JSON for hl_profile_parse. The caller frees it. */
char *hl_profile_text(const hl_profile *profile);

/* The pipeline of that name; else of that name but for Halide's suffix ("blur_y_2"); else the only one; else NULL. */
const hl_profile_pipeline *hl_profile_find(const hl_profile *profile, const char *pipeline);
/* Sums the entries of a Func, found by its name, or else by its name less Halide's suffix. False if there are none. */
bool hl_profile_func_cost(const hl_profile_pipeline *pipeline, const char *func, hl_profile_cost *cost);

/* Whether the entry's name is a Func's. */
static inline bool hl_profile_is_func(const hl_profile_entry *entry) {
    return entry->kind == HL_PROFILE_FUNC || entry->kind == HL_PROFILE_ALLOCATION;
}
