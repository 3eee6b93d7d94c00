/* What one processor of this machine can do. Each figure is measured when it is first asked for, in some milliseconds
 * of processor time, unless it has been set. Empty when zeroed. */
#pragma once

#include "monitor/analysis/model/caches.h"

enum { HL_LIMIT_SIZES = 8 };

typedef struct hl_machine_limits {
    hl_caches caches;
    double operations;                 /* On 32-bit floats, a second. A multiply-add is two. */
    double bandwidths[HL_LIMIT_SIZES]; /* Bytes read and written a second, in 16 KiB, 64 KiB, 256 KiB, ... */
    /* The nanoseconds, never 0, that a denormal operand adds to an instruction: among independent ones; and in a chain.
     */
    double denormal_delays[2];
    int processors;
} hl_machine_limits;

int hl_limit_processors(hl_machine_limits *limits);
const hl_caches *hl_limit_caches(hl_machine_limits *limits);
double hl_limit_operations(hl_machine_limits *limits);
/* For a loop that passes again and again over so many bytes. */
double hl_limit_bandwidth(hl_machine_limits *limits, double bytes);
double hl_limit_denormal_delay(hl_machine_limits *limits, bool in_chain);
/* About the nanoseconds of one of its cycles, if it has vectors of that size. */
double hl_limit_cycle(hl_machine_limits *limits, int vector_bytes);

/* Measures all of them, for HL_NOTE_LIMITS. The caller frees the text. */
char *hl_limits_text(hl_machine_limits *limits);
/* Sets those that such a text has. */
void hl_limits_read(hl_machine_limits *limits, const char *text);
