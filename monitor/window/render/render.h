/* The monitor's pictures with no display. This is in the window's module: call it through hl_window_render. */
#pragma once

#include "monitor/window/module.h"

enum { HL_MIN_PICTURE_SIDE = 16, HL_MAX_PICTURE_SIDE = 16384 };

/* Several recordings have no packet in common, so `from` and `at` are then shares of this. */
enum { HL_WHOLE_SHARE = 1000000000 };

typedef enum hl_picture_format { HL_PICTURE_PNG, HL_PICTURE_GIF, HL_PICTURE_MP4 } hl_picture_format;

typedef enum hl_picture_view {
    HL_PICTURE_AUTO = -1, /* The tags' layout if there is one and no option asks for more; else the window. */
    HL_PICTURE_WINDOW,
    HL_PICTURE_CANVAS,
    HL_PICTURE_TAGS,
} hl_picture_view;

typedef enum hl_picture_panel {
    HL_PICTURE_ANY_PANEL = -1, /* The one that the window would open with. */
    HL_PICTURE_FUNCS,
    HL_PICTURE_NEST,
    HL_PICTURE_PROFILE,
} hl_picture_panel;

/* It borrows its strings. */
typedef struct hl_render_options {
    hl_window_options window;
    const char *trace; /* A path, or NULL for a profile alone or for `window.compared`. */
    const char *out;
    hl_picture_format format;
    hl_picture_view view;
    hl_picture_panel panel;
    const char *func;  /* The only one to show, or NULL. */
    int width, height; /* In pixels, or 0. */
    int64_t from, at;  /* The first and last packet of an animation; `at` is -1 for the trace's last. */
    double seconds;    /* Of an animation, or 0. */
} hl_render_options;

bool hl_render(const hl_render_options *options, hl_error *error);
