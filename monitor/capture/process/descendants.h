/* The descendants that a started program leaves running, known by a variable that they inherited. */
#pragma once

#include <sys/types.h>

/* "12 (sleep), 13 (blur)": the processes from `first_pid` up that started with `entry` in their environment, or "".
 * The caller frees it. */
char *hl_descendants_text(const char *entry, pid_t first_pid);
