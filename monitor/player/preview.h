/* A look past the cursor, so that the canvas can be laid out by edges that it has yet to show.
 *
 * The first layout uses the edges in up to a million events. If some Func has none there yet, as in a long run, it
 * uses the order of Halide's tags instead. */
#pragma once

#include "monitor/player/player.h"

/* Sets up `model`, with no elements, and plays the start of what has been read into it: up to a million events, which
 * takes some tens of milliseconds. Its Funcs have the indices that they will have at the cursor. It stays empty if the
 * start has been given up. The caller calls hl_model_fini. */
void hl_player_preview(hl_player *player, hl_model *model);
