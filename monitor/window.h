/* The way into the window, which is a module, hlive-window.so, so that only the commands that draw load SDL2. */
#pragma once

#include "monitor/cli/command.h"
#include "monitor/source/source.h"

#include <stdatomic.h>

enum { HL_MAX_WINDOW_BREAKS = 32 };

#define HL_LEAST_SCALE 0.5
#define HL_MOST_SCALE 8.0

/* Zeroed, it asks for nothing special. It borrows its strings. */
typedef struct hl_window_options {
    double speed;        /* Packets a second; 0 for auto, INFINITY for max. */
    bool paused;         /* Start so. */
    const char *mode;    /* A mode's name, or NULL for each Func's values, in colour if it has colour. */
    const char *stmt;    /* Paths, or NULL. */
    const char *profile; /* JSON or text. */
    const char *breaks[HL_MAX_WINDOW_BREAKS];
    size_t break_count;
    uint64_t memory, spool;  /* Limits in bytes; 0 for the default. */
    double scale;            /* Pixels a point; 0 to ask HLIVE_SCALE, then the display. */
    const atomic_bool *stop; /* Closes the window once set, as by a signal that came before it opened; or NULL. */
} hl_window_options;

/* For hl_command.options: --speed, --paused, --mode, --stmt, --profile, --break, --memory, --spool, --scale. */
extern const hl_option hl_window_option_list[];

/* Zeroes `options` and fills in what was given. A failure is bad usage. */
bool hl_window_options_parse(hl_window_options *options, const hl_args *args, hl_error *error);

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

/* Calls the module's hl_render (monitor/view/render.h), which needs no display. */
struct hl_render_options;
bool hl_window_render(const struct hl_render_options *options, hl_error *error);
