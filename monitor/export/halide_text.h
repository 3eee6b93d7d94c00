/* Events as the lines that Halide prints when it has no trace file. */
#pragma once

#include "proto/trace/stream.h"

#include <stdio.h>

/* Prints a packet, a gap, a mark or a probe as one line. Names and tags are made printable. Halide prints no bfloat
 * values; here they look like floats. */
void hl_print_event(FILE *out, const hl_stream *stream, const hl_event *event);
