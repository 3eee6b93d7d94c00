/* The picture that a trace's HalideTraceViz tags ask for: each Func's values at the pixels that they name.
 *
 * Honoured: the frame size, which is scaled to fit; automatic layout, with its grid and padding; position, zoom,
 * strides, colour dimension, minimum and maximum; labels; blanking at a realization's end; the colour of
 * uninitialized memory; and, in `render` without --seconds, the time step and the frames to hold, each up to a minute
 * of animation. Not used: decay factors, since flashes fade at one rate; load and store costs, since an animation moves
 * evenly through the packets; and a label's fading and horizontal scale. */
#pragma once

#include "monitor/pipeline/viz/tags.h"
#include "monitor/window/app/app.h"
#include "monitor/window/canvas/budget.h"

#define HL_TAG_GROUND 0xff000000U

typedef struct hl_tagged_func {
    uint32_t func; /* In the model. */
    hl_viz_func tags;
} hl_tagged_func;

/* Empty when zeroed. */
typedef struct hl_tag_layout {
    hl_viz_frame frame;
    HL_ARRAY(hl_tagged_func) funcs;
    HL_ARRAY(char *) problems; /* A sentence for each malformed tag. */
} hl_tag_layout;

/* Takes the tags that the player has read, of the frame and of the model's Funcs. */
void hl_tag_layout_read(hl_tag_layout *layout, hl_player *player, const hl_model *model);
void hl_tag_layout_fini(hl_tag_layout *layout);
bool hl_tag_layout_is_empty(const hl_tag_layout *layout);
/* Chooses what the tags left unset. Unless the model's runs are `over`, it leaves room for what they have declared. */
void hl_tag_layout_settle(hl_tag_layout *layout, const hl_model *model, bool over);

/* The elements of a box, in units of the zoom from the Func's position. */
typedef struct hl_tag_reach {
    double left, top, right, bottom;
} hl_tag_reach;

hl_tag_reach hl_tag_reach_of(const hl_viz_func *tags, const hl_box *box, unsigned dims);
/* Rounded down, and far from overflowing. */
int hl_tag_pixel(double place);

/* ---- tag_paint.c ---- */

/* Where the frame's corner goes, and the size of one of its pixels. */
typedef struct hl_tag_placing {
    double x, y, scale;
} hl_tag_placing;

typedef struct hl_tag_picture {
    hl_surface out; /* As wide as its stride. */
    int height;
    hl_tag_placing placing;
    double half_life;  /* Accesses flash, and fade by half in so many packets, unless that is 0. */
    size_t func, tile; /* The next to be painted; 0 at first. */
} hl_tag_picture;

/* Paints on for as long as it may. Returns whether the picture is whole. */
bool hl_tag_layout_paint(const hl_tag_layout *layout, const hl_model *model, hl_tag_picture *picture,
                         hl_time_budget budget);
/* These take a placing in points. The labels end at `right`. */
void hl_tag_layout_label(const hl_tag_layout *layout, const hl_model *model, hl_ui *ui, hl_tag_placing placing,
                         float right);
bool hl_tag_layout_rect(const hl_tag_layout *layout, const hl_model *model, hl_tag_placing placing,
                        const hl_address *element, hl_rect *rect);
/* The topmost within what its Func has touched. Of a colour it is the first channel. */
bool hl_tag_layout_element_at(const hl_tag_layout *layout, const hl_model *model, hl_tag_placing placing, float x,
                              float y, hl_address *element);
/* The whole frame with its labels, scaled to fit the surface. */
void hl_tag_layout_draw(const hl_tag_layout *layout, hl_ui *ui, hl_surface out, int height, const hl_model *model,
                        double half_life);
