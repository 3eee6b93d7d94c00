/* What `hlive stats --json` prints. docs/figures.md defines the fields. */
#pragma once

#include "monitor/cli/common/survey.h"

void hl_stats_print_json(const hl_survey *survey);
