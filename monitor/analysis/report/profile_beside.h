/* The profile that `record --measure` leaves beside a recording that cannot hold it. */
#pragma once

#include "monitor/analysis/report/analysis.h"

/* If neither `profile` nor the recording's analysis has times: loads any profile that lies beside it and is no older.
 */
bool hl_load_profile_beside(hl_profile *profile, const hl_analysis *analysis, const char *recording, hl_error *error);
