/* What the canvas's files share. */
#pragma once

#include "monitor/text/text.h"
#include "monitor/window/canvas/canvas.h"
#include "monitor/window/canvas/layout.h"
#include "monitor/window/canvas/raster.h"

/* In doubles, since elements can be a billion apart. */
typedef struct hl_world_rect {
    double x, y, w, h;
} hl_world_rect;

/* One for each of the model's Funcs, at the same index. */
typedef struct hl_node {
    const hl_func *func;
    bool placed;
    uint64_t noticed; /* When it was first seen. */
    hl_slot place;
    hl_world_rect cell; /* Its room in the world: label, picture and margins. */
    hl_box box;         /* All that its bounds have ever been, so that it keeps still when the cursor goes back. */

    /* The user's choices. */
    int mode; /* An hl_mode plus one, or 0 for the canvas's. */
    bool own_slice, cropped, whole_range;
    hl_slice slice;

    hl_shading shading, distribution_shading; /* What it is shown with, and what `limits` were found for. */
    hl_limits limits;
    bool awaits_scale; /* Its first `limits` did not fit in this frame, so it would be read in the wrong colours. */
    uint64_t distribution_clock, distribution_time;
    hl_raster raster;

    /* On the screen in this frame, in points. */
    bool visible;
    hl_bounds bounds;
    hl_world_rect room, picture;
    double scale_x, scale_y; /* The size of an element. */
    hl_rect rect;            /* The picture, cut off a little outside the view. */
    hl_rect label;
    float label_end;     /* Where its text ends. */
    hl_pixel_box pixels; /* Of the picture, that can be seen. */
} hl_node;

/* The world's point (x, y) is at the middle of the view. */
typedef struct hl_camera {
    double x, y, zoom;
} hl_camera;

enum { HL_MOST_CHANNELS = 4, HL_MOST_BINS = 64, HL_MOST_LIVE_BOXES = 256 };

typedef struct hl_histogram {
    int bins; /* 0 if it must be counted again. */
    hl_scale scale;
    double shares[3][HL_MOST_BINS], tallest;
} hl_histogram;

struct hl_canvas {
    HL_ARRAY(hl_node *) nodes;
    size_t placed_count;
    hl_layout layout;
    double cell_width, cell_height;
    bool settled; /* Something has happened to a Func, so no node may move unasked. */
    bool previewed;
    HL_ARRAY(hl_arc) known; /* Edges to lay out by, between Funcs' indices. */
    size_t foreseen;        /* The first so many are from past the cursor. */

    hl_rect view;
    hl_camera camera, goal;
    bool fitted; /* The camera follows the layout and the view's size, until the user moves it. */
    uint64_t drawn_at;
    hl_node *hovered, *grabbed;
    size_t next_distribution, next_picture; /* The nodes whose turn it is to be brought up to date. */
    size_t obstacle;                        /* The node that last lay in an edge's way. */
    HL_ARRAY(uint64_t) edge_used;           /* When each of the model's edges last carried data. */
    uint64_t packets, jumps;                /* At the previous frame. */

    uint32_t only_thread;

    /* The legend's, which is about one Func. */
    hl_node *subject;
    hl_distribution distribution, scratch;
    hl_histogram histogram;
    const hl_node *distribution_node;

    bool card_open, card_on_left;
    float card_content; /* The height that its rows took. */
    hl_scroll card_scroll;
    hl_rect card;
    const hl_node *card_node;
    hl_text_field alias;

    /* The user's settings, which last from one source to the next: `mode` and all after it. */
    hl_mode mode;
    bool log, shared_scale, by_loads;
    bool edges, liveness, activity, flashes, overlays;
    hl_text_field search;
};

/* Whether the slice holds one coordinate of that dimension, which is then neither across, down nor colour. */
static inline bool hl_is_free_axis(const hl_slice *slice, int dim) {
    return dim != slice->x_axis && dim != slice->y_axis && dim != slice->channel_axis;
}

/* nodes.c: which nodes there are, and where in the world. */
void hl_canvas_sync(hl_app *app);
void hl_canvas_arrange(hl_app *app);
/* NULL unless a Func that is on the canvas is picked. */
hl_node *hl_canvas_picked(const hl_app *app);
bool hl_node_matches(const hl_app *app, const hl_node *node);

/* camera.c */
void hl_camera_update(hl_app *app);
void hl_camera_zoom(hl_canvas *canvas, double factor, float x, float y);
void hl_camera_pan(hl_canvas *canvas, float dx, float dy);
void hl_camera_show(hl_canvas *canvas, const hl_node *node);
/* Moves to the picked element or Func, if that is out of sight. */
void hl_camera_reveal(hl_app *app);
/* Sets the node's places on the screen. */
void hl_camera_project(const hl_canvas *canvas, hl_node *node);
/* Of so many elements from (x, y), cut off a little outside the view. */
hl_rect hl_node_rect(const hl_canvas *canvas, const hl_node *node, hl_bounds elements);

/* slice.c */
void hl_node_choose_slice(hl_node *node);
/* Whether the element lies in the slice on show, and making it so. */
bool hl_node_shows(const hl_node *node, const hl_address *element);
void hl_node_turn_to(hl_node *node, const hl_address *element);
/* The elements on show that lie in the realization; false if none do. */
bool hl_node_live_bounds(const hl_node *node, const hl_realization *realization, hl_bounds *bounds);

/* scale.c */
void hl_canvas_shade(hl_app *app, hl_time_budget budget);

/* picture.c */
/* Brings the scales and the visible pictures up to date, as far as the frame's time allows. */
void hl_canvas_read(hl_app *app);
void hl_canvas_draw_pictures(hl_app *app);
/* marks.c: what is drawn on and around a picture. */
void hl_node_draw_marks(hl_app *app, hl_node *node);

/* label.c */
void hl_node_draw_label(hl_app *app, hl_node *node);
/* hover.c */
bool hl_node_element_at(const hl_node *node, float x, float y, hl_address *element);
void hl_node_tooltip(hl_app *app, const hl_node *node);
hl_short_text hl_thread_text(const hl_stream *stream, uint32_t thread);
/* edges.c */
void hl_canvas_draw_edges(hl_app *app);
/* card.c: one Func's own settings. */
void hl_canvas_draw_card(hl_app *app);
/* legend.c */
void hl_legend_draw(hl_app *app, hl_rect area, bool controls);
/* legend_key.c */
void hl_legend_draw_key(hl_app *app, hl_rect area);
