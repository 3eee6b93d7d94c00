/* Remembers a pipeline's layout, aliases and breakpoints, from one window to the next (app/settings.h) and from one
 * version of a program to the next. In a new window, breakpoints come back switched off, so that nothing stops
 * unasked. Those of --break are for that window alone.
 *
 * Only a window with a user begins to remember, so that `render` always draws the same picture. For any other, the
 * rest of these do nothing. */
#pragma once

#include "monitor/window/app/app.h"

void hl_remember_begin(hl_app *app);
/* After the last source has been closed. */
void hl_remember_end(hl_app *app);

/* Call it before opening another version of the same program. The zoom is then kept too, and breakpoints stay on. */
void hl_remember_place(hl_app *app);
/* Before a player is closed, and before the next one plays. */
void hl_remember_closing(hl_app *app);
void hl_remember_opened(hl_app *app);
/* At the end of each frame. */
void hl_remember_update(hl_app *app);
/* Within a frame. It forgets the pipelines on show, here and on the disk. */
void hl_remember_forget(hl_app *app);
