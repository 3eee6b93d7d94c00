/* Tells the monitor which mechanisms are in use in this process, and what they cannot give. Facts only accumulate. */
#pragma once

#include <stdbool.h>

typedef enum hl_fact {
    HL_USES_SYMBOLS,
    HL_USES_STRIPPED,
    HL_USES_JIT,
    HL_USES_JIT_DEFAULTS,
    HL_LACKS_LATER_HANDLERS,
    HL_LACKS_TASKS,
    HL_LACKS_OVERRIDDEN_TRACE,
    HL_LACKS_OVERRIDDEN_TASKS,
    HL_LACKS_SANITIZED,
    HL_LACKS_JIT_ASYNC,
    HL_LACKS_JIT,
    HL_LACKS_JIT_CALLS,
    HL_LACKS_OWN_TARGETS,
    HL_LACKS_DEVICE,
    HL_LACKS_KERNEL_ELEMENTS,
    HL_LACKS_KERNELS,
    HL_LACKS_CALLS,
    HL_LACKS_QUERIES,
    HL_LACKS_ALLOCATIONS,
    HL_LACKS_DEVICE_WORK,
    HL_LACKS_ROOM,
    HL_LACKS_PAST,
    HL_FACT_COUNT,
} hl_fact;

/* Any fact means that there is a Halide in the process, so the first one starts the shim. */
void hl_report(hl_fact fact);
bool hl_report_has_mechanism(void);
