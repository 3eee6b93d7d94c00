/* What the canvas's files share. */
#pragma once

#include "monitor/text/text.h"
#include "monitor/window/app/sampled.h"
#include "monitor/window/canvas/canvas.h"
#include "monitor/window/canvas/layout.h"
#include "monitor/window/canvas/raster.h"
#include "monitor/window/canvas/tag_view.h"

/* In doubles, since elements can be a billion apart. */
typedef struct hl_world_rect {
    double x, y, w, h;
} hl_world_rect;

#define HL_COLOUR_PICKED 0xff35609cU /* Behind the picked Func's name. */

/* slice_search.c's. */
typedef struct hl_slice_search {
    bool has_choice;
    hl_slice choice;
    /* Where the NaNs and infinities are that the Func has stored. */
    enum { HL_FAULTS_SHOWN, HL_FAULTS_ELSEWHERE, HL_FAULTS_OVERWRITTEN } faults;

    /* The latest search, which may take several frames. */
    bool under_way, seeks_faults;
    bool held_still; /* It was not allowed to turn to another slice. */
    hl_slice searched;
    uint64_t clock, began;
    size_t next_part, next_tile;
    bool has_other;
    hl_slice other; /* One with a fault. */
} hl_slice_search;

/* A Func that was traced, or sampled, or both. */
typedef struct hl_node {
    uint32_t index; /* Among all nodes. */
    const char *name;
    const hl_func *func;   /* Or NULL. */
    int sampled, pipeline; /* Indices into the app's hl_sampled_graph, or -1. An inlined Func has only the latter. */
    bool as_card;          /* It shows its time, since up to the cursor it has nothing to make a picture of. */
    bool placed;
    uint64_t noticed; /* When it was first seen. */
    hl_slot place;
    hl_world_rect cell; /* Its room in the world: label, picture and margins. */
    hl_box box;         /* All that its bounds have ever been, so that it keeps still when the cursor goes back. */

    /* The user's choices. */
    int mode; /* An hl_mode plus one, or 0 for the canvas's. */
    bool own_slice, cropped, whole_range;
    hl_slice slice;
    hl_slice_search search;

    hl_shading shading, distribution_shading; /* What it is shown with, and what `limits` were found for. */
    hl_limits limits, beside;                 /* Its own, and those of its partners in other canvases (fixed.h). */
    bool awaits_scale; /* Its first `limits` did not fit in this frame, so it would be read in the wrong colours. */
    uint64_t distribution_clock, distribution_time;
    hl_raster raster;

    /* On the screen in this frame, in points. */
    bool visible, has_traced_edge;
    hl_bounds bounds;
    hl_world_rect room, picture;
    double scale_x, scale_y; /* The size of an element. */
    hl_rect rect;            /* The picture, cut off a little outside the view. */
    hl_rect label;
    float label_end;     /* Where its text ends. */
    bool slice_named;    /* Its label had room for that. */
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
    HL_ARRAY(hl_node *) all;
    HL_ARRAY(hl_node *) nodes, sampled; /* Those of the model's Funcs, and of the sampled ones, by their indices. */
    size_t placed_count;
    hl_layout layout;
    double cell_width, cell_height;
    bool settled;      /* Something has happened to a Func, so no node may move unasked. */
    bool dragged;      /* The user has moved a node. */
    bool pinned;       /* Some node has its remembered place. */
    bool titled;       /* There are several pipelines, each under its name. */
    bool only_cards;   /* No node has a picture to come. */
    bool pictures_off; /* The user wants cards, though a run was captured. */
    bool previewed;
    const struct hl_fixed_layout *fixed; /* Or NULL. */
    hl_world_rect least_extent;          /* What a fitted camera shows in any case. */
    HL_ARRAY(hl_arc) known;              /* Edges to lay out by, between Funcs' indices. */
    size_t foreseen;                     /* The first so many are from past the cursor. */

    hl_rect view, laid_out_for;
    hl_camera camera, goal;
    bool fitted; /* The camera follows the layout and the view's size, until the user moves it. */
    uint64_t drawn_at;
    hl_node *hovered, *grabbed;
    size_t next_search, next_distribution, next_picture; /* The nodes whose turn it is to be brought up to date. */
    size_t obstacle;                                     /* The node that last lay in an edge's way. */
    HL_ARRAY(uint64_t) edge_used;                        /* When each of the model's edges last carried data. */
    uint64_t packets, jumps;                             /* At the previous frame. */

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
    hl_tag_view *tag_view;             /* Or NULL. */
    struct hl_node_settings *settings; /* Or NULL. */
};

/* Whether the slice holds one coordinate of that dimension, which is then neither across, down nor colour. */
static inline bool hl_is_free_axis(const hl_slice *slice, int dim) {
    return dim != slice->x_axis && dim != slice->y_axis && dim != slice->channel_axis;
}

static inline bool hl_func_is_declared(const hl_func *func) {
    return func->parts.count && func->dims_known;
}

/* Whether the untraced code has no loop for a Func that a captured run computed. */
static inline bool hl_node_is_inlined(const hl_node *node) {
    return node->pipeline >= 0 && node->sampled < 0 && !hl_func_is_input(node->func);
}

/* nodes.c: which nodes there are. */
void hl_canvas_sync(hl_app *app);
/* The user's alias, or else its name. */
const char *hl_node_title(const hl_app *app, const hl_node *node);
void hl_node_pick(hl_app *app, const hl_node *node);
/* NULL unless a Func that is on the canvas is picked. */
hl_node *hl_canvas_picked(const hl_app *app);
bool hl_node_matches(const hl_app *app, const hl_node *node);

/* placing.c: where they are in the world. */
/* Gives a place to those that are ready for one. */
void hl_canvas_place(hl_app *app);
void hl_canvas_arrange(hl_app *app);
/* node_settings.c: gives those that have just got a place what is remembered of them. */
void hl_canvas_take_settings(hl_app *app);

/* fixed.c: in place of hl_canvas_place. */
void hl_canvas_place_fixed(hl_app *app);

/* camera.c */
/* The least that holds both. One with no width is nothing. */
hl_world_rect hl_world_union(hl_world_rect a, hl_world_rect b);
/* Of the strip at the top of each node's room that is left to its pipeline's name. */
double hl_canvas_title_height(const hl_canvas *canvas);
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
/* The slice on show, moved to hold the element. */
hl_slice hl_node_slice_through(const hl_node *node, const hl_address *element);
/* Whether it has other slices than the one on show; and that one's name, such as "(:, :, 5, 1)", for the caller to
 * free. */
bool hl_node_is_sliced(const hl_node *node);
char *hl_node_slice_text(const hl_node *node);
/* The elements on show that lie in the realization; false if none do. */
bool hl_node_live_bounds(const hl_node *node, const hl_realization *realization, hl_bounds *bounds);

/* slice_search.c: turns to a better slice, unless the user has chosen one, and finds where the faults are. */
void hl_node_search_slices(hl_app *app, hl_node *node, hl_time_budget *budget);

/* scale.c */
hl_limits hl_limits_union(hl_limits a, hl_limits b);
void hl_canvas_shade(hl_app *app, hl_time_budget budget);

/* picture.c */
/* Brings the scales and the visible pictures up to date, as far as the frame's time allows. */
void hl_canvas_read(hl_app *app);
void hl_canvas_draw_pictures(hl_app *app);
/* marks.c: what is drawn on and around a picture. */
void hl_node_draw_marks(hl_app *app, hl_node *node);
/* Around a picture or a card: whether it is produced or consumed, and found by the search. */
void hl_node_draw_frame(hl_app *app, const hl_node *node);

/* time_card.c */
/* Or NULL. */
const hl_sampled_func *hl_node_sampled(const hl_app *app, const hl_node *node);
void hl_node_draw_time_card(hl_app *app, const hl_node *node);
/* For a picture: its time, cut off the left of its label's `*row`; and the threads at it, with its heap. */
void hl_node_draw_time_note(hl_app *app, const hl_node *node, hl_rect *row);
void hl_node_draw_time_marks(hl_app *app, const hl_node *node);
/* Each adds to the tooltip: all of a card's, and the lines of it that a picture has too. */
void hl_node_time_tooltip(hl_app *app, const hl_node *node);
void hl_node_explain_time(hl_app *app, const hl_node *node);

/* time_legend.c. These need an untraced pipeline. */
void hl_canvas_draw_pipelines(hl_app *app);
void hl_time_legend_draw(hl_app *app, hl_rect area);
/* Cuts what is missing from the code, if anything, off the top. */
void hl_canvas_draw_advice(hl_app *app, hl_rect *area);
/* The empty state, where no Func is known. */
void hl_canvas_draw_unknown(hl_app *app, hl_rect area);

/* label.c */
void hl_node_draw_label(hl_app *app, hl_node *node);
/* In a corner of its picture, if its label had no room for it. */
void hl_node_draw_slice_badge(hl_app *app, const hl_node *node);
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
void hl_legend_draw_time_key(hl_app *app, hl_rect area);
