/* The process that makes a pass (pass.h), as the watcher has it: started, heard and stopped without ever being waited
 * for. It leads a process group, which holds the compiler or the program too. */
#pragma once

#include "proto/base/bytes.h"
#include "proto/base/error.h"

#include <sys/types.h>

/* Idle when zeroed. */
typedef struct hl_pass_process {
    pid_t pid;
    int errors; /* Its stderr. */
    bool echoes;
    hl_bytes printed;   /* The latest of its stderr. */
    uint64_t killed_by; /* Once it has been told to stop. */
} hl_pass_process;

/* Runs this very program. Its stdout goes to that descriptor, and its stderr to hlive's too; with -1, neither is shown.
 */
bool hl_pass_process_start(hl_pass_process *process, char *const *argv, char *const *environment, int out,
                           hl_error *error);
/* True once it has ended. `*printed` is then for the caller to free, and the process is idle. */
bool hl_pass_process_poll(hl_pass_process *process, int *status, char **printed);
/* Asks the group to end. Polling kills what is slow to. */
void hl_pass_process_stop(hl_pass_process *process);
