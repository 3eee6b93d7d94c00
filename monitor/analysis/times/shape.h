/* Tells whether two compilations are of one pipeline. When a program defines a pipeline again, Halide changes the
 * numbers in its names ("blur_x$1", "t52", "f7"), and the program may change constants. A shape is a hash of a text
 * less both. It keeps the order of the loops and their constant extents, so another schedule has another shape. */
#pragma once

#include "proto/trace/code.h"

/* Of the statement, and of the pipeline's name less a number that Halide made up. */
uint64_t hl_code_shape(const hl_code *code);
