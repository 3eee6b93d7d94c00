/* The lines that changed from one version to another. */
#pragma once

#include "monitor/rerun/version.h"

/* Sets the version's `base`, `added`, `removed` and `changes`. Files under `directory` are named from there. */
void hl_find_changes(hl_version *version, const hl_version *base, const char *directory);
/* The one line that best stands for them, such as "+ f.parallel(y)". The caller frees it. */
char *hl_changes_summary(const hl_version *version);

/* The part of `path` under `directory`, or else all of it. */
const char *hl_path_from(const char *directory, const char *path);
