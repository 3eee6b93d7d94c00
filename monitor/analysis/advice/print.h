/* Findings as text and as JSON, the same in every command. */
#pragma once

#include "monitor/analysis/advice/advice.h"
#include "monitor/analysis/times/summary.h"

/* All that `hlive profile` prints: the times, and what they show. */
void hl_print_profile(const hl_times_summary *summary, FILE *out);
void hl_print_profile_json(const hl_times_summary *summary, FILE *out);

/* A numbered list, with no heading. */
void hl_advice_print(const hl_advice *advice, FILE *out);
/* As the member "findings" of an open object. */
void hl_advice_put_json(const hl_advice *advice, hl_json *parent);
/* Such as "62% at stake in blur.s0.x, .stmt line 41". The caller frees it. */
char *hl_finding_where(const hl_advice_finding *finding);
