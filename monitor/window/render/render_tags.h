/* The picture that a trace's HalideTraceViz tags ask for: each Func's values at the pixels that they name.
 *
 * Honoured: the frame size (--size scales the layout); automatic layout, with its grid and padding; position, zoom,
 * strides, colour dimension, minimum and maximum; labels; blanking at a realization's end; the colour of
 * uninitialized memory; and, unless --seconds is given, the time step and the frames to hold, each up to a minute of
 * animation. Not used: decay factors, since flashes fade at one rate; load and store costs, since an animation moves
 * evenly through the packets; and a label's fading and horizontal scale. */
#pragma once

#include "monitor/pipeline/viz/tags.h"
#include "monitor/player/player.h"
#include "monitor/window/widgets/ui.h"

typedef struct hl_tagged_func {
    uint32_t func; /* In the model. */
    hl_viz_func tags;
} hl_tagged_func;

typedef struct hl_tag_layout {
    hl_viz_frame frame;
    HL_ARRAY(hl_tagged_func) funcs;
} hl_tag_layout;

/* Takes the tags of each pipeline's first run, by moving the paused player's cursor. A malformed one gets a warning on
 * stderr. Call hl_tag_layout_fini whatever this returns. */
bool hl_tag_layout_read(hl_tag_layout *layout, hl_player *player, hl_error *error);
void hl_tag_layout_fini(hl_tag_layout *layout);
bool hl_tag_layout_is_empty(const hl_tag_layout *layout);

/* Chooses what the tags left unset, once for all frames, from the model at the last of them. */
void hl_tag_layout_settle(hl_tag_layout *layout, const hl_model *model);
/* Draws the tags' frame, scaled to fit `area`. Accesses flash, and fade by half in every `half_life` packets, unless
 * that is 0. */
void hl_tag_layout_draw(const hl_tag_layout *layout, hl_ui *ui, hl_surface out, int height, const hl_model *model,
                        double half_life);
