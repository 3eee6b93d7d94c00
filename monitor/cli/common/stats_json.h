/* What `hlive stats --json` prints. docs/figures.md defines the fields. */
#pragma once

#include "monitor/cli/common/model_input.h"

void hl_stats_print_json(const hl_model_input *input);
