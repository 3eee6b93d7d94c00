/* Which of a Func's formulas a traced store came from. The trace does not say, so that is judged by the store's
 * component, lanes, coordinates and value, and by the Funcs that were loaded for it. */
#pragma once

#include "monitor/pipeline/formula/formula.h"
#include "monitor/player/access.h"

/* The text of each that fits best, with a line "or" between them, which the caller frees; NULL if none fits. */
char *hl_store_formula(const hl_formulas *formulas, const hl_stream *stream, const hl_access *store,
                       const hl_accesses *loads);
/* What to say in its place. */
#define HL_NO_FORMULA "To see its expression, give --stmt the .stmt of the traced code."
