/* Between the files of this folder. */
#pragma once

#include "shim/trial/subject.h"

/* The functions of hlive-trial.so, as hlive-trial.cpp describes them. */
typedef struct hl_trial_library {
    void (*prepare)(const void *target, void *user_context, void (*compile_error)(const char *),
                    void (*run_error)(void *, const char *));
    void (*apply)(const void *outputs, const char *lines, bool clears);
    void (*autoschedule)(const void *outputs, const void *target, const char *name, const char *plugin, int threads,
                         const hl_metadata *metadata, void **arguments,
                         void (*tell)(const char *source, const char *lines, bool clears));
    bool (*uses_floats)(const void *outputs);
} hl_trial_library;

/* server.c. Called in a fork of the program, which waits until this process has ended. */
_Noreturn void hl_trial_start_server(int socket, const hl_trial_subject *subject, void **arguments);
/* Makes `socket` the one on which this process reports its failure, be it a crash. */
void hl_trial_report_to(int socket);
/* Reports, and ends the process. */
_Noreturn void hl_trial_give_up(hl_trial_failure how, const char *reason);

/* worker.c */
_Noreturn void hl_trial_work(int socket, const hl_trial_subject *subject, const hl_trial_library *library,
                             void **arguments);

/* isolate.c. Parts this process from the program's signals, terminal, open files and shared memory, all but `socket`.
 */
void hl_trial_detach(int socket);
/* Forbids this process and its forks to change files outside the run directory, to use TCP, or to signal others, as far
 * as the kernel can. False if it can do none of that. */
bool hl_trial_confine(void);
