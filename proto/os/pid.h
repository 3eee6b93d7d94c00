/* What /proc says of another process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* 0 if it is not known. */
int32_t hl_pid_parent(int32_t pid);
/* Whether it still has memory. One that is ending gives that up before its segment's lock, so a process that has memory
 * but no longer holds its segment has called exec. */
bool hl_pid_runs(int32_t pid);
