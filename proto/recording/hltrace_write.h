/* The sink that writes .hltrace; recording.h has its contract.
 *
 * A file that is converted within its layout keeps every field. Otherwise:
 *
 * - To 24 bytes, parents follow the call stack (as inferred, from a 28-byte file), and a program's tasks have thread
 *   ids.
 * - To 28 bytes, tasks are left out. A program's events have Halide's own parents; what a 24-byte file had in a task
 *   gets the scope around that.
 *
 * Padding is written as zeros, where Halide leaves junk. A recording that starts in mid-run begins with packets that
 * restate the open scopes and their tags. */
#pragma once

#include "proto/recording/output.h"
#include "proto/trace/sink.h"

/* Takes over the output. */
hl_sink *hl_hltrace_sink_new(const hl_output *output, int layout);
