/* Asking a program for a copy of what its pipelines compute, by which untraced runs of two schedules are compared. The
 * shim appends the outputs of each pipeline's first call to a file: for each, an hl_saved_output and then its elements,
 * packed, with dimension 0 innermost. */
#pragma once

#include "proto/trace/event.h"

/* For a program that hlive starts: the size at which the file stops growing, a space, and its path. */
#define HL_OUTPUTS_VARIABLE "HLIVE_SESSION_OUTPUTS"

typedef struct hl_saved_output {
    char name[98]; /* Cut to fit. */
    hl_type type;
    int32_t dims, min[HL_MAX_DIMS], extent[HL_MAX_DIMS]; /* The bounds of any further dimensions are left out. */
    uint64_t count;
    uint64_t saved; /* Of its elements: fewer at the file's limit, and none if they are on a device. */
} hl_saved_output;
