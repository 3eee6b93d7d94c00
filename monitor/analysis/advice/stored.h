/* The findings of the untraced run that --measure makes. They travel with its times (hl_profile), as JSON, so that a
 * report on the traced run has them too. Their fixes are only text there. */
#pragma once

#include "monitor/analysis/advice/advice.h"

/* The caller frees it. */
char *hl_advice_store(const hl_advice *advice);
/* Adds to `advice`. It passes over what it cannot read, and kinds that a later release has added. */
void hl_advice_restore(hl_advice *advice, const char *text);
