/* The way into the window, which is a module, hlive-window.so, so that only the commands that draw load SDL2.
 * The module's entry points are looked up by name: those of shell/display.h and render/render.h. */
#pragma once

#include "monitor/source/source.h"
#include "monitor/window/options.h"

/* Opens a recording for the window, following it if it grows. Fails at once on a file that is no recording. */
hl_source *hl_window_open_file(const char *path, hl_error *error);

/* Whether the module is there, without which `render` fails too. */
bool hl_window_is_built(void);

/* Whether a window could open: it fails if the module was not built or there is no display. Ask before starting a
 * program. */
bool hl_window_check(hl_error *error);

/* Shows the source until the user closes the window, or SIGINT or SIGTERM comes, which also goes on to any handler
 * that was set before. Closes the source, even on failure. With no source it shows the profile, if there is one, or
 * else the start screen. Call it from the main thread. */
bool hl_window_show(const hl_window_options *options, hl_source *source, hl_error *error);

/* Calls the module's hl_render (monitor/window/render/render.h), which needs no display. */
struct hl_render_options;
bool hl_window_render(const struct hl_render_options *options, hl_error *error);
