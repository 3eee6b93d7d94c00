/* A comparison, as text and as JSON. */
#pragma once

#include "monitor/analysis/diff/compare.h"
#include "monitor/analysis/diff/gate.h"

/* It leads with what changed. With `all`, every figure of every Func follows. */
void hl_comparison_print(const hl_comparison *comparison, const hl_gate *gates, size_t gate_count, bool all, FILE *out);
void hl_comparison_print_json(const hl_comparison *comparison, const hl_gate *gates, size_t gate_count, FILE *out);
