/* Starting a program and waiting for it. */
#pragma once

#include "proto/base/error.h"

#include <sys/types.h>

/* The program gets hlive's descriptor `from` as its `fd`. A list of these is applied in order, and ends at zeros. */
typedef struct hl_redirect {
    int fd, from;
} hl_redirect;

enum { HL_NULL_DEVICE = -2 }; /* As `from`. Not -1, which a failed `open` gives. */

#define HL_REDIRECTS(...) ((const hl_redirect[]){__VA_ARGS__, {0}})
#define HL_STDOUT_TO_STDERR HL_REDIRECTS({1, 2})

/* Looks for `argv[0]` through PATH. `redirects` may be NULL. */
bool hl_program_start(char *const *argv, char *const *environment, const hl_redirect *redirects, pid_t *pid,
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
