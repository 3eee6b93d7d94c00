/* A line of progress on stderr, shown only on a terminal and only once the work has lasted a moment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct hl_progress {
    const char *what;
    uint64_t due;
    bool enabled, shown;
} hl_progress;

/* `what`, such as "Reading", must outlive it. */
void hl_progress_init(hl_progress *progress, const char *what);
/* Reads the clock, so call it every some thousand events. With a `total` of 0 it shows the packets alone. */
void hl_progress_update(hl_progress *progress, uint64_t done, uint64_t total, uint64_t packets);
/* Erases the line. Call it before printing anything else; updates may follow. */
void hl_progress_clear(hl_progress *progress);
