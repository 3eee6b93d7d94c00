/* The list of drawing commands that a frame leaves, in the order of painting. Positions here are in pixels. */
#pragma once

#include "monitor/window/widgets/font.h"
#include "monitor/window/widgets/ui.h"

typedef enum hl_draw_kind {
    HL_DRAW_FILL,
    HL_DRAW_OUTLINE,
    HL_DRAW_ROUND,
    HL_DRAW_LINE,
    HL_DRAW_TRIANGLE,
    HL_DRAW_PICTURE,
    HL_DRAW_TEXT,
    HL_DRAW_NAME,
} hl_draw_kind;

typedef struct hl_draw {
    hl_draw_kind kind;
    hl_colour colour;
    hl_pixel_box box;  /* All that it would cover. */
    hl_pixel_box seen; /* What the clip leaves of that. */
    int layer;         /* Rises with each thing that floats over what came before, such as a menu. */
    union {
        struct {
            float radius, points[6]; /* An outline's width is its `radius`. */
        };
        struct {
            hl_painter *painter;
            void *what;
            size_t size;
        };
        hl_face face;
    };
    char *text;
} hl_draw;

const hl_draw *hl_ui_commands(const hl_ui *ui, size_t *count);
/* Paints what lies within `part` of one command. */
void hl_ui_paint_command(const hl_ui *ui, const hl_draw *draw, hl_surface out, hl_pixel_box part);
