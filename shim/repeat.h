/* Warm runs for a program that calls its pipeline only once (HL_REPEAT_VARIABLE). The program's own call comes first,
 * and the repeats follow at once, on a copy of its arguments as they were before it. */
#pragma once

#include "shim/call.h"

/* Makes one run, with those HL_RUN_* flags unless it is captured, which a repeat never is. */
typedef int hl_runner(hl_callee *callee, void **arguments, uint32_t flags);

/* Makes the program's run, and the repeats if they are wanted and this is the pipeline's first. */
int hl_run_and_repeat(hl_runner *run, hl_callee *callee, void **arguments);
/* Whether the calling thread is inside a pipeline's run. */
bool hl_is_in_a_run(void);
