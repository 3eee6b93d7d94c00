/* What `report`, `diff`, `gen` and `record --measure` share: getting an analysis and its profile. */
#pragma once

#include "monitor/analysis/report/profile_beside.h"
#include "monitor/analysis/report/report.h"
#include "monitor/capture/launch/launch.h"
#include "monitor/cli/common/input.h"
#include "monitor/export/html/page.h"

/* Reads the input to its end. */
bool hl_analyse_input(hl_analysis *analysis, hl_input *input, hl_error *error);
/* Starts a program, analyses its events as they come, and prints the report: as JSON if the program's stdout goes to
 * stderr. With `measure`, `profile` is first filled in from a second run. Returns the exit status for the command. */
int hl_report_program(const hl_launch_options *options, uint64_t budget, hl_profile *profile, bool measure,
                      hl_error *error);
/* Writes a profile's text beside a recording, unless that is a pipe or a device. */
bool hl_save_profile_of(const char *recording, const char *text, hl_error *error);
/* Prints the report to stdout. `profile` may be empty, and `page` NULL. */
void hl_show_report(hl_analysis *analysis, const hl_profile *profile, bool json, hl_page *page);
