/* A made-up source of untraced code, whose every time is known. The pipeline "p" computes "a" in a parallel loop, and
 * then "out" from it. In units of `tick`, a run of the usual length is:
 *
 *     0  begin      1  allocate a      10..30  thread 1: task 0      10..50  thread 2: task 1      50..100  thread 1:
 * out
 *
 * Each thread that works has a sample at every tenth tick. The next run begins at 120. */
#pragma once

#include "monitor/source/source.h"

#include <stdatomic.h>

#define UNTRACED_START UINT64_C(1000000000000)
enum { UNTRACED_BYTES = 4096, UNTRACED_PERIOD = 120, CAPTURED_STORES = 200, CAPTURED_NAN = 150 };

typedef struct untraced_options {
    int runs;
    uint64_t tick; /* In nanoseconds. */
    int slow_run;  /* If not 0: in that one, counted from 1, "out" takes this many more ticks: */
    int delay;
    int captured_run; /* If not 0: that one stores CAPTURED_STORES elements of "out", among them one NaN. */
    bool serial;      /* There are no tasks: "out" takes all of a run. */
    bool gpu;         /* A copy to the device and a kernel follow each run. */
    bool live, lossless;
    _Atomic int *allowed; /* If set: the most runs that may be given for now. */
} untraced_options;

/* Asked to capture a run, it declines. */
hl_source *untraced_open(untraced_options options);
