/* Files for what is too large to keep in memory. */
#pragma once

#include "proto/base/error.h"

/* Opens a new file with no name in TMPDIR, or else /var/tmp or /tmp, and says which. Returns -1 on failure. */
int hl_temporary_open(const char **folder, hl_error *error);
