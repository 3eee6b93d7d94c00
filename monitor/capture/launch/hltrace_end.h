/* An .hltrace has no ending, so one whose writer has died or failed between two runs would pass for whole. */
#pragma once

#include "monitor/capture/launch/launch.h"

#include <time.h>

/* If the launch's recording is such a file, and was written after `since`, adds a last packet that gives the reason. */
void hl_hltrace_end_incomplete(const hl_launch_options *options, struct timespec since, const char *reason);
