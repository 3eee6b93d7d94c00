/* Starting a program and waiting for it. */
#pragma once

#include "proto/base/error.h"

#include <spawn.h>

/* Looks for `argv[0]` through PATH. `actions` may be NULL. */
bool hl_program_start(char *const *argv, char *const *environment, const posix_spawn_file_actions_t *actions,
                      pid_t *pid, hl_error *error);
/* The same with hlive's own streams, except that stdout may be sent to stderr. */
bool hl_program_start_beside(char *const *argv, char *const *environment, bool stdout_to_stderr, pid_t *pid,
                             hl_error *error);
/* Returns the status as waitpid gives it. Signals are forwarded to the program for as long as it runs. */
int hl_program_wait(pid_t pid);
/* Runs a program that explains its own failures, in hlive's environment. Returns an exit status for the command. */
int hl_program_run(char *const *argv, hl_error *error);

/* The caller frees these two. */

/* "exited with status 3", "was killed by SIGSEGV (Segmentation fault)". */
char *hl_program_ending(int status);
/* The words as a shell would take them. */
char *hl_program_command(char *const *argv);
