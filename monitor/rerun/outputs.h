/* Whether a version's outputs agree with the first's, by the rule that `tune` has for a schedule. */
#pragma once

#include "monitor/rerun/version.h"

/* Sets the version's `output` and `output_note`, from its own HL_OUTPUTS_FILE and the one at `first`, if there is one.
 * `limit` is the size at which they stopped growing. */
void hl_judge_outputs(hl_version *version, const char *first, uint64_t limit);
