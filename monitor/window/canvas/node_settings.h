/* Between the canvas's nodes and their pipelines' settings. A node takes its own when it first has a place. */
#pragma once

#include "monitor/window/app/app.h"
#include "monitor/window/app/settings.h"

typedef struct hl_node_link {
    hl_settings *settings; /* NULL until the node has a place. */
    size_t func;           /* Among those settings' Funcs. */
    bool has_picture;      /* It has taken what only a traced Func can. */
} hl_node_link;

typedef struct hl_node_settings {
    HL_ARRAY(hl_settings *) pipelines;
    hl_settings *first;           /* Of the source's first pipeline, or NULL. */
    HL_ARRAY(hl_node_link) links; /* By the nodes' indices. */
    /* From one version of a program to the next, if the user has moved it: the camera, in cells. */
    bool has_camera;
    double column, row, cell_height;
} hl_node_settings;

/* The canvas uses them from now on, whatever the source. They stay the caller's. */
void hl_canvas_use_settings(hl_app *app, hl_node_settings *settings);
/* Brings the settings up to date with the canvas. */
void hl_canvas_note_settings(const hl_app *app);
/* Returns the canvas to what it is with no settings, and clears them. */
void hl_canvas_clear_settings(hl_app *app);
/* Before the source is closed. If the next is of the same program, they stay loaded, with the camera. */
void hl_canvas_leave_settings(const hl_app *app, bool same_program);
