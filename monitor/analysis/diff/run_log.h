/* Every run of a recording, with the values that it left in each Func. The model has those of the runs under way. A
 * run that ends is packed, and goes to a temporary file once there are some megabytes of those. */
#pragma once

#include "monitor/analysis/diff/values.h"
#include "monitor/analysis/report/analysis.h"

typedef struct hl_run {
    uint64_t begin, end;   /* Packets. */
    uint64_t offset, size; /* Of its packed values. */
    uint32_t pipeline;     /* As the model's Funcs have it. */
    uint32_t thread;       /* 0, like the next, where the recording does not say. */
    int32_t pid;
    uint32_t outermost; /* The run that it lies in, as an extern stage does; else itself. */
    bool finished;      /* Else it failed, or its program ended, and it has no values. */
    bool has_stores;
} hl_run;

typedef struct hl_run_log {
    const hl_analysis *analysis;
    HL_ARRAY(hl_run) runs; /* In the order that they begin. */
    hl_map alongside;      /* By pid: its HL_NOTE_ALONGSIDE. */
    char *filter;          /* The latest HL_NOTE_FILTER that was not empty, or NULL. */
    bool has_stray_stores; /* Outside any run. */
    bool mixed;            /* The file does not say which of two runs made some store. */
    bool shows_nesting;    /* Halide's own files do not. */
    uint64_t budget;       /* For the values that are loaded. */

    HL_ARRAY(size_t) open; /* The runs under way, by slot. */
    size_t newest_guessed; /* The latest run that a store was only guessed to be in, plus one. */
    hl_bytes unpacked, packed;
    hl_bytes tail; /* What follows the file's bytes. */
    int file;      /* Or -1. */
    const char *folder;
    uint64_t file_size;
    struct ZSTD_CCtx_s *packer;
    struct ZSTD_DCtx_s *unpacker;
} hl_run_log;

void hl_run_log_init(hl_run_log *log, const hl_analysis *analysis, uint64_t budget);
void hl_run_log_fini(hl_run_log *log);

/* Takes each event just before the analysis does, which must keep `run_values`. */
bool hl_run_log_apply(hl_run_log *log, const hl_stream *stream, const hl_event *event, hl_error *error);
/* After the last. */
void hl_run_log_end(hl_run_log *log, const hl_stream *stream);

/* Whether the run is an extern stage of one whose outputs can be compared. It is then a matter of the schedule how
 * often it runs, and over what. */
bool hl_run_is_stage(const hl_run_log *log, size_t run);

/* In place of a key: all the Funcs, and those that the run only loads. */
enum { HL_ALL_FUNCS = -1, HL_INPUT_FUNCS = -2 };

/* Lays the run's values of the Funcs that have the key `wanted` over those in `values`. `keys` has each Func's. Fails
 * if they then exceed the budget. */
bool hl_run_log_load(hl_run_log *log, size_t run, const uint32_t *keys, int wanted, hl_values *values, hl_error *error);

/* Whether the order in which these runs begin may be chance: two overlap, or threads take turns at them, or they are in
 * processes that were alive at once. A thread that begins only after another's last run is taken to follow it. */
bool hl_runs_are_concurrent(const hl_run_log *log, const uint32_t *runs, size_t count);
