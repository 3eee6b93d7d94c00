/* What `tune` and `gen --tune` share. */
#pragma once

#include "monitor/export/html/page.h"
#include "monitor/options/command.h"
#include "monitor/tune/trial/trial.h"

#define HL_BUDGET_OPTION                                                                                               \
    { "budget", 0, "SECONDS", "How long tuning may take, from the program's end (default 60)" }

/* With both, the JSON comes first. */
enum { HL_AS_JSON = 1, HL_AS_TEXT = 2 };

/* A failure is bad usage. */
bool hl_args_budget(const hl_args *args, double *seconds, hl_error *error);
/* Tunes the pipelines, prints the result, fills in any page and frees the trials. Returns the exit status for the
 * command, which is `status` unless that is HL_EXIT_OK and none could be tuned. NULL trials are a failure that `error`
 * has. */
int hl_tune_and_print(hl_trials *trials, int status, double seconds, int forms, hl_page *page, hl_error *error);
