/* Asking a program for more than it does by itself: that single runs of an untraced JIT pipeline be *captured*, which
 * is to say traced, or that a pipeline be run again to time it. */
#pragma once

#include <stdint.h>

/* For a program that hlive starts: the level and then the runs of an hl_capture, as in "0 3 7". */
#define HL_CAPTURE_VARIABLE "HLIVE_SESSION_CAPTURE"
/* Likewise: how often to repeat each pipeline's first run. */
#define HL_REPEAT_VARIABLE "HLIVE_SESSION_REPEAT"
/* Likewise, if set: a JIT pipeline's listing is made in a fork, beside its compilation. That saves the wait, but the
 * program may see the child. */
#define HL_FORKS_VARIABLE "HLIVE_SESSION_FORKS"

enum {
    HL_MAX_CAPTURES = 6,
    HL_MAX_CAPTURE_RUN = INT32_MAX,
    HL_REPEAT_ENOUGH = -1,  /* In place of a count: the shim chooses. */
    HL_REPEAT_BRIEFLY = -2, /* Likewise, but only as many as fit in a moment, which may be none. */
};

/* In one of a segment's `captures`, from when its run begins until that has ended. */
#define HL_CAPTURE_RUNNING UINT32_MAX

typedef enum hl_capture_level {
    HL_CAPTURE_ALL,
    HL_CAPTURE_STORES,
    HL_CAPTURE_REALIZATIONS,
    HL_CAPTURE_LEVEL_COUNT,
} hl_capture_level;

typedef struct hl_capture {
    hl_capture_level level;
    uint32_t count;
    uint32_t runs[HL_MAX_CAPTURES]; /* Of whichever pipelines, in the order of their calls; 1 is the next. */
} hl_capture;
