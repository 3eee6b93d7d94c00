/* `--watch`, as `run`, `profile` and `gen` share it. */
#pragma once

#include "monitor/rerun/pass.h"
#include "monitor/window/module.h"

/* For hl_command.options: --watch, --watch-path, --keep and --no-window. */
extern const hl_option hl_rerun_option_list[];

/* Whether any of those was given. */
bool hl_wants_rerun(const hl_args *args);
/* Watches until the window is closed, or with none until Ctrl-C. The sources are those of the options' program or, with
 * none, the first operand. Returns the exit status. */
int hl_rerun_command(const hl_args *args, const hl_launch_options *options, const hl_window_options *window,
                     hl_error *error);
/* For a command that names its program: the same, or one pass of that if this process is to make it. */
int hl_rerun_program(const hl_args *args, const hl_launch_options *options, const hl_window_options *window,
                     hl_error *error);
