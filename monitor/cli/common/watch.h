/* A launch in the window: what `run`, `attach`, `demo` and `gen` have in common. */
#pragma once

#include "monitor/capture/launch/launch.h"
#include "monitor/window/module.h"

/* Starts or attaches, shows the events until the window is closed, and finishes. With `measure`, the window also gets
 * the profile of an untraced run made first. Returns the exit status. Call hl_window_check before. */
int hl_watch(const hl_launch_options *options, const hl_window_options *window, bool measure, hl_error *error);
