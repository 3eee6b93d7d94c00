/* A call of a pipeline, as the hooks of JIT and AOT code see it. Where probes are wanted and the pipeline does not
 * trace itself, the call becomes a run in the stream (HL_RUN_UNTRACED). A bounds query does not. */
#pragma once

#include "proto/base/error.h"
#include "proto/ring/capture.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct hl_callee hl_callee;
typedef int hl_argv_function(void **arguments);

/* One for each compiled pipeline, made by its hook. The members after `invoke` start as zeros. */
struct hl_callee {
    const char *name;
    uint64_t identity;    /* As in identity.h, or 0. */
    const void *metadata; /* Halide's halide_filter_metadata_t, which tells the buffers among the arguments; or NULL. */
    /* Unknown, the first call finds it out, and its begin waits for the run's first event: a task, or its end. */
    _Atomic enum { HL_TRACES_UNKNOWN, HL_TRACES_NOTHING, HL_TRACES_ITSELF } traces;
    /* Runs the code. `arguments` is as for Halide's NAME_argv if there is metadata, and else private to the hook. */
    int (*invoke)(const hl_callee *callee, void **arguments);
    /* For capture.h; NULL for AOT code. Gives the same pipeline with tracing compiled in, or NULL and the reason. */
    hl_argv_function *(*make_twin)(hl_callee *callee, hl_capture_level level, hl_error *why_not);
    /* For repeat.h; may be NULL. Whether this call would do nothing but write its outputs. */
    bool (*is_pure)(const hl_callee *callee, void *const *arguments, hl_error *why_not);
    _Atomic bool has_run;
    _Atomic bool outputs_offered; /* For outputs.h. */
    struct {
        _Atomic uint64_t hash, time, changes;
    } described; /* For arguments.h. */
};

/* `described` is a callee's metadata. */
bool hl_is_bounds_query(const void *described, void *const *arguments);
/* Calls `invoke`, or a twin, once with these arguments, and returns its result. A C++ exception may pass through. */
int hl_call_pipeline(hl_callee *callee, void **arguments);
