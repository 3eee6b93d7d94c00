/* What `hlive record` does, for the other commands that can do without a window. */
#pragma once

#include "monitor/capture/launch/launch.h"

/* Launches and records, watching for the --break conditions among `args`. Returns the exit status. */
int hl_record(const hl_launch_options *options, const hl_args *args, hl_error *error);
