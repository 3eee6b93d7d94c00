/* What hlive asks of a program's JIT compilations, through the environment. HL_JIT_TARGET reaches only the pipelines
 * that are given no target of their own; these reach all, through the shim. */
#pragma once

/* Features to add to the target of every JIT compilation, parted by "-", such as "trace_stores-trace_realizations". */
#define HL_JIT_FEATURES_VARIABLE "HLIVE_JIT_FEATURES"

/* Set in the run for --measure. The shim then records nothing, and only sees to it that Halide's profiler reports on
 * every JIT pipeline. */
#define HL_MEASURE_VARIABLE "HLIVE_MEASURE"

/* Up to Halide 17 the profiler counts bounds queries as runs. There, the run for --measure prints this and the
 * pipeline's name at each true run, among the reports. */
#define HL_TRUE_RUN_LINE "hlive: a run of "
