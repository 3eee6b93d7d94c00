/* The environment of a program that hlive starts: the user's own, with a few variables changed. */
#pragma once

#include "monitor/capture/launch/launch.h"

/* `items` ends in NULL, which `count` leaves out. */
typedef HL_ARRAY(char *) hl_variables;

void hl_variables_init(hl_variables *variables);
void hl_variables_fini(hl_variables *variables);
/* A NULL value removes the variable. */
void hl_variables_set(hl_variables *variables, const char *name, const char *value);
/* Sets HL_JIT_TARGET to the user's, or "host", with `features` ("-a-b", or "") in place of its trace features. */
void hl_variables_set_target(hl_variables *variables, const char *features);

/* Whether a target names a GPU API. For these two, a NULL target is the user's HL_JIT_TARGET. */
bool hl_target_has_gpu(const char *target);
/* Settles the default level, and says why if that is less than all. */
hl_level hl_level_for_target(hl_level asked, const char *target);
/* Makes a program load the shim, emit at that level and join the session whose file is `session`. */
bool hl_variables_trace(hl_variables *variables, hl_level level, const char *session, hl_error *error);
/* Makes a JIT program run untraced, under Halide's profiler. */
bool hl_variables_measure(hl_variables *variables, hl_error *error);
/* Asks the shim for captured and repeated runs. */
void hl_variables_ask(hl_variables *variables, const hl_capture *capture, int32_t repeat);
