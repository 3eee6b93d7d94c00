/* Shows the runs of PyTorch's kernels although no tracing is compiled into them. Inductor's Halide back end makes a
 * library of each, in which glue code calls a pipeline named halide_kernel through the table of imports. The shim
 * stands in for that, and gives the handler the two events that the trace_pipeline feature would. x86-64 only. */
#pragma once

#include "shim/hook/module.h"

/* Returns whether the module is such a library. Callers take turns. */
bool hl_inductor_hook(const hl_module *module);
bool hl_inductor_has_kernel(const hl_module *module);
