/* The launch of a fully static program, into which no shim can be loaded. It is given a pipe as its HL_TRACE_FILE, and
 * hlive reads Halide's own packets from that (keeper.h). There is no relay. The calls are those of launch.h. */
#pragma once

#include "monitor/launch/launch.h"

/* Whether `program`, found through PATH, is static, has Halide in it and has no shim linked in. */
bool hl_piped_is_needed(const char *program);

typedef struct hl_piped hl_piped;

/* Borrows `options`. */
hl_piped *hl_piped_start(const hl_launch_options *options, hl_source **source, hl_error *error);
int hl_piped_finish(hl_piped *launch);
