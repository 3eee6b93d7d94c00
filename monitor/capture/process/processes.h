/* The user's running programs that have the shim in them. */
#pragma once

#include "proto/base/alloc.h"
#include "proto/ring/rundir.h"

#include <stdio.h>

typedef HL_ARRAY(hl_process) hl_processes;

/* By pid. The caller frees `items`. It also removes what dead programs and relays have left. */
bool hl_processes_find(hl_processes *found, hl_error *error);
/* "idle", "watched", "paused", or "incompatible" for a shim of another version. */
const char *hl_process_state_name(const hl_process *process);
void hl_processes_print(const hl_processes *processes, FILE *out);
/* What to say when there are none. */
hl_error hl_processes_none(void);
