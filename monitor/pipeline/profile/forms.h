/* The readers of the two forms of a profile. Each adds pipelines whose entries are in the file's order, with parents
 * that are in range, and may leave some behind when it fails. */
#pragma once

#include "monitor/pipeline/profile/profile.h"

enum { HL_PROFILE_MAX_ENTRIES = 1 << 16 }; /* In one pipeline; also the most pipelines. */

bool hl_profile_read_json(hl_profile *profile, const char *text, hl_error *error);
/* Cuts `text` up. Succeeds with no pipelines if there is no report in it. */
bool hl_profile_read_text(hl_profile *profile, char *text, hl_error *error);

void hl_profile_pipeline_fini(hl_profile_pipeline *pipeline);
