/* `--watch`: runs a command's program again at each save of its sources, and keeps the history. It has no thread and
 * never waits, so whoever shows the history polls it. A save calls off the version that is running, which is forgotten
 * unless it has its time already. */
#pragma once

#include "monitor/options/command.h"
#include "monitor/rerun/pass_process.h"
#include "monitor/rerun/sources.h"
#include "monitor/rerun/versions.h"
#include "proto/os/clock.h"

#define HL_RERUN_PERIOD (10 * HL_MILLISECOND)

typedef struct hl_rerun_options {
    const hl_args *args; /* Of the command, which each pass repeats. */
    uint64_t keep;       /* Bytes. */
    bool traces;         /* Each version gets a second pass. */
    bool json;           /* The program's stdout goes to stderr. */
    /* Called when a version has been added to the history. */
    void (*added)(const hl_versions *versions, const hl_version *version, bool json);
} hl_rerun_options;

typedef enum hl_rerun_state { HL_RERUN_WAITING, HL_RERUN_TIMING, HL_RERUN_TRACING } hl_rerun_state;

/* Others only read it, but for adding to `sources` before the first poll. */
typedef struct hl_rerun {
    hl_rerun_options options;
    hl_sources sources;
    hl_versions versions;
    hl_rerun_state state;
    hl_version *latest; /* NULL before the first. It is in `versions` unless it is being timed. */
    uint64_t began;     /* Its latest pass. */
    unsigned ready;     /* The latest version that worked and was not called off; or 0. */
    bool is_due;
    hl_pass_process process;
} hl_rerun;

/* Call hl_rerun_fini whatever this returns. */
bool hl_rerun_init(hl_rerun *rerun, const hl_rerun_options *options, hl_error *error);
/* Ends the version that is running. */
void hl_rerun_fini(hl_rerun *rerun);

/* Call it about once in HL_RERUN_PERIOD. Returns whether there is something new to show. */
bool hl_rerun_poll(hl_rerun *rerun);
/* Makes a new version though nothing has changed. */
void hl_rerun_again(hl_rerun *rerun);
