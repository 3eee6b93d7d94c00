/* Whether a candidate's outputs agree with those of the program's own schedule. Halide lets a schedule change how
 * floats round, as by fusing a multiplication and an addition in one loop and not in another. */
#pragma once

#include "proto/base/alloc.h"
#include "proto/trace/value.h"

/* A buffer's elements, packed. */
typedef struct hl_trial_output {
    hl_type type;
    size_t count;
    char *bytes;
} hl_trial_output;

typedef HL_ARRAY(hl_trial_output) hl_trial_outputs;

typedef struct hl_leeway {
    bool reassociates; /* The candidate adds or multiplies in another order. */
    bool uses_floats;  /* So an integer may have been rounded from one. */
} hl_leeway;

/* As in hl_trial_outcome. */
typedef struct hl_agreement {
    bool is_exact;
    double error, tolerance; /* Of the buffer that comes nearest to its tolerance. */
    uint64_t off_by_one;
} hl_agreement;

bool hl_outputs_agree(const hl_trial_outputs *reference, const hl_trial_outputs *outputs, hl_leeway leeway,
                      hl_agreement *agreement, hl_error *why_not);
void hl_trial_outputs_fini(hl_trial_outputs *outputs);
