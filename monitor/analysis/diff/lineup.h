/* Several recordings of one algorithm, lined up to be shown side by side: each is compared with the first, and all
 * their Funcs are matched. One thread reads it; meanwhile others may use only `stop` and `read`. */
#pragma once

#include "monitor/analysis/diff/compare.h"
#include "monitor/analysis/diff/nest_diff.h"
#include "monitor/analysis/diff/progress.h"

#include <stdatomic.h>

/* A Func, as one recording has it. It borrows from that. */
typedef struct hl_lined_func {
    const char *name;     /* NULL if the recording has no such Func, as where it is inlined. */
    const char *pipeline; /* NULL unless it was traced. */
    double time, stores;  /* In a run, and in all; NaN where unknown. */
} hl_lined_func;

typedef struct hl_lined_side {
    const char *path;
    hl_compared recording;
    uint64_t packets;
    bool has_func_times;
    hl_milestones progress;
    hl_lined_func *funcs; /* The same index is the same Func on all sides. They are in dataflow order. */
    hl_map by_name;

    /* Against the first side, which has none of these. */
    hl_comparison comparison;
    hl_compared *pair; /* The comparison's sides. */
    hl_nest_diff nest;
} hl_lined_side;

typedef struct hl_lineup {
    hl_lined_side *sides;
    size_t count, func_count;
    bool timed, funcs_timed; /* All have a measured time; and samples that share it among their Funcs. */
    atomic_bool stop;
    _Atomic double read; /* From 0 to 1. */
} hl_lineup;

/* It borrows the strings. `memory` is as for `diff`, or 0. */
void hl_lineup_init(hl_lineup *lineup, const char *const *paths, const char *const *labels, size_t count,
                    uint64_t memory);
bool hl_lineup_read(hl_lineup *lineup, hl_diff_options options, hl_error *error);
void hl_lineup_fini(hl_lineup *lineup);

/* The index of a side's Func, or -1. `pipeline` may be NULL. */
int hl_lineup_find(const hl_lined_side *side, const char *pipeline, const char *name);
/* Its name on the first side that has it. */
const char *hl_lineup_name(const hl_lineup *lineup, size_t func);

/* For hl_lineup_read: fills in `funcs`, `by_name` and `func_count`. */
void hl_lineup_match_funcs(hl_lineup *lineup);
