/* Several recordings side by side, on one cursor. Each has a *pane*: an app of its own, with a player and a canvas,
 * that draws into the window's one hl_ui. The recordings are compared in the background meanwhile. */
#pragma once

#include "monitor/window/app/app.h"
#include "monitor/window/options.h"

typedef struct hl_compare_view hl_compare_view;

/* Borrows an app for each of `options->compared`, whose player is open and paused. Copies the strings. */
hl_compare_view *hl_compare_new(const hl_window_options *options, hl_app *const *apps, hl_error *error);
/* Before the apps go. */
void hl_compare_free(hl_compare_view *view);

typedef enum hl_compare_style {
    HL_COMPARE_WINDOW,
    HL_COMPARE_CLOSABLE, /* With a button that leads back. */
    HL_COMPARE_CANVAS,   /* Without the toolbar and the side panel. */
} hl_compare_style;

/* Between hl_ui_begin and hl_ui_end. Returns false if the user has closed it. */
bool hl_compare_draw(hl_compare_view *view, hl_rect screen, hl_compare_style style);

/* While held, the cursor does not play on. */
void hl_compare_hold(hl_compare_view *view, bool held);

/* ---- For pictures ---- */

/* Until all is read and compared. Fails too if the recordings cannot keep pace in the way that was asked for. */
bool hl_compare_wait_ready(hl_compare_view *view, hl_error *error);
/* Leaves out all other Funcs. */
bool hl_compare_show_only(hl_compare_view *view, const char *func, hl_error *error);
/* The cursor, which goes from 0 to 1, at that share of the output, the time or the packets. */
double hl_compare_cursor_for(const hl_compare_view *view, double share);
/* Moves the cursor, and waits until every pane is there. */
bool hl_compare_go_to(hl_compare_view *view, double cursor, hl_error *error);
