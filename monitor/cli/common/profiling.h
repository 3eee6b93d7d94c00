/* What `profile`, `gen --trace none`, `--measure` and `diff` share: getting the times of a program or a recording. */
#pragma once

#include "monitor/analysis/times/times.h"
#include "monitor/capture/launch/launch.h"
#include "monitor/cli/common/input.h"

/* Reads the input to its end, into initialized times, and ends them. */
bool hl_times_read(hl_times *times, hl_input *input, hl_error *error);
/* Prints them to stdout. */
void hl_show_times(hl_times *times, bool json);
/* Profiles the program and prints that: as JSON if its stdout goes to stderr. Returns the command's exit status. */
int hl_profile_program(const hl_launch_options *options, hl_error *error);
