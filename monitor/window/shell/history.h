/* The window under `--watch`: it polls the rerun, opens each new version in place of the last, and has the History
 * panel. With no --watch, all of these do nothing. */
#pragma once

#include "monitor/rerun/rerun.h"
#include "monitor/window/shell/viewpoint.h"

/* Ready when zeroed. A version is known by its number, and 0 is none. */
typedef struct hl_history_view {
    unsigned shown, wanted; /* The one whose recording is open; the one to open at the next frame. */
    unsigned shown_before;
    unsigned chosen;          /* Whose details the panel has. */
    unsigned followed, heard; /* The rerun's `ready`, and the newest in the list, when last seen. */
    unsigned announced;
    uint64_t held_for; /* The pass for which playing was last paused, by when it began. */
    bool is_held;
    hl_viewpoint viewpoint;
    uint64_t polled_at;

    bool hidden;
    unsigned error_shown, error_closed;
    hl_scroll list, details, log;
    float details_height; /* At the last frame. */
} hl_history_view;

/* history.c */
/* While there is no frame to draw. Returns whether one is due now, and cuts `*wait` down to the next poll. */
bool hl_history_poll(hl_app *app, uint64_t *wait);
/* Once a frame, after the app has looked. It may open another player, and look at that. */
void hl_history_update(hl_app *app);
/* In its place while the panel is hidden by versions side by side: tells of each new one. */
void hl_history_announce(hl_app *app);
bool hl_version_can_be_opened(const hl_version *version);

/* history_panel.c: cuts the panel, and a failed version's error, off the screen. Returns true if no version is open,
 * and it has then drawn the rest too. */
bool hl_history_draw(hl_app *app, hl_rect *screen);
