/* A small immediate-mode widget set. Each frame, between hl_ui_begin and hl_ui_end, the caller draws everything and
 * learns what the user did from the widgets' results. Drawing only fills a list of commands, which a test can read
 * and which hl_ui_paint turns into pixels, with or without a display. One thread uses it.
 *
 * Positions are in points: a point is `scale` pixels, and text is about 12 points high. Lay out by cutting strips off
 * a rectangle. Text may be any bytes; it is made printable, and shortened with an ellipsis to fit its rectangle. The
 * state of a scroll area, table, menu or field is the caller's, is ready when zeroed, and its address is its
 * identity. */
#pragma once

#include "monitor/window/widgets/theme.h"
#include "proto/base/alloc.h"

#include <stdint.h>
#include <stdio.h>

enum { HL_MOST_TEXT = 4096 }; /* Bytes. More would fit on no screen. */

/* In a function like printf, defines `text`. */
#define HL_FORMAT_TEXT(format)                                                                                         \
    char text[HL_MOST_TEXT];                                                                                           \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    vsnprintf(text, sizeof text, format, arguments);                                                                   \
    va_end(arguments)

typedef struct hl_rect {
    float x, y, w, h;
} hl_rect;

typedef struct hl_pixel_box {
    int x0, y0, x1, y1; /* The second corner is outside. */
} hl_pixel_box;

/* 0xAARRGGBB pixels, whose rows are `stride` pixels apart. */
typedef struct hl_surface {
    uint32_t *pixels;
    int stride;
} hl_surface;

static inline uint32_t *hl_surface_row(hl_surface surface, int y) {
    return surface.pixels + (ptrdiff_t)y * surface.stride;
}

/* False if they have no pixel in common. */
static inline bool hl_clip_pixels(hl_pixel_box *box, hl_pixel_box clip) {
    *box = (hl_pixel_box){HL_MAX(box->x0, clip.x0), HL_MAX(box->y0, clip.y0), HL_MIN(box->x1, clip.x1),
                          HL_MIN(box->y1, clip.y1)};
    return box->x0 < box->x1 && box->y0 < box->y1;
}

/* Each takes a strip off one side of `*rect`, no larger than what is left, and returns it. */
hl_rect hl_cut_left(hl_rect *rect, float width);
hl_rect hl_cut_right(hl_rect *rect, float width);
hl_rect hl_cut_top(hl_rect *rect, float height);
hl_rect hl_cut_bottom(hl_rect *rect, float height);
hl_rect hl_inset(hl_rect rect, float dx, float dy);
hl_rect hl_centered(hl_rect rect, float width, float height);
/* Has no width or no height if they do not meet. */
hl_rect hl_intersect(hl_rect a, hl_rect b);
bool hl_contains(hl_rect rect, float x, float y);

/* Keys that type a character are that character. */
enum {
    HL_KEY_BACKSPACE = 8,
    HL_KEY_TAB = 9,
    HL_KEY_ENTER = 13,
    HL_KEY_ESCAPE = 27,
    HL_KEY_DELETE = 127,
    HL_KEY_LEFT = 0x200000,
    HL_KEY_RIGHT,
    HL_KEY_UP,
    HL_KEY_DOWN,
    HL_KEY_HOME,
    HL_KEY_END,
    HL_KEY_PAGE_UP,
    HL_KEY_PAGE_DOWN,
    /* Added to a key. Shift is added only to those that type nothing: shifted 'a' is 'A'. */
    HL_SHIFT = 1 << 24,
    HL_CTRL = 1 << 25,
    HL_ALT = 1 << 26,
};

/* What the user did since the last frame: at most one press, release or key. */
typedef struct hl_ui_input {
    uint64_t time;
    float x, y; /* The pointer; negative when outside the window. */
    float wheel_x, wheel_y;
    bool down, pressed, released, double_click; /* The left button. */
    bool right_pressed;
    int key;          /* Or 0. */
    int modifiers;    /* Those held now. */
    const char *text; /* Typed or pasted, or NULL. */
} hl_ui_input;

typedef struct hl_ui hl_ui;

/* Fails if no font can be found. */
hl_ui *hl_ui_create(float scale, hl_error *error);
void hl_ui_destroy(hl_ui *ui);
void hl_ui_set_scale(hl_ui *ui, float scale);
float hl_ui_scale(const hl_ui *ui);

/* Sizes are in pixels; returns the whole area in points. A NULL `input` is a frame with no user. */
hl_rect hl_ui_begin(hl_ui *ui, int width, int height, const hl_ui_input *input);
void hl_ui_end(hl_ui *ui);
/* Paints the ended frame onto a surface of the size given to hl_ui_begin. */
void hl_ui_paint(const hl_ui *ui, hl_surface out);
/* No frame is drawn unless the user acts or the data changes, so whatever moves by itself asks for the next one. */
void hl_ui_animate(hl_ui *ui);
bool hl_ui_animating(const hl_ui *ui);
const hl_ui_input *hl_ui_get_input(const hl_ui *ui);

/* ---- Drawing ---- */

enum {
    HL_TEXT_CENTER = 1,
    HL_TEXT_RIGHT = 2,
    /* At most one of these four. */
    HL_TEXT_BOLD = 4,
    HL_TEXT_MONO = 8,
    HL_TEXT_SMALL = 12,
    HL_TEXT_TITLE = 16,
    HL_TEXT_KEEP_END = 32, /* For a name: it is shortened in the middle, since "level_1" and "level_2" differ last. */
};

/* Narrows drawing and input to `rect` until the matching pop. */
void hl_ui_push_clip(hl_ui *ui, hl_rect rect);
void hl_ui_pop_clip(hl_ui *ui);
bool hl_ui_visible(const hl_ui *ui, hl_rect rect);

/* At least a pixel wide and high, unless `rect` is empty. */
void hl_ui_fill(hl_ui *ui, hl_rect rect, hl_colour colour);
void hl_ui_round(hl_ui *ui, hl_rect rect, float radius, hl_colour colour);
/* Inside `rect`. */
void hl_ui_outline(hl_ui *ui, hl_rect rect, float width, hl_colour colour);
void hl_ui_line(hl_ui *ui, float x0, float y0, float x1, float y1, float width, hl_colour colour);
void hl_ui_triangle(hl_ui *ui, float x0, float y0, float x1, float y1, float x2, float y2, hl_colour colour);

/* The pixels that `rect` covers and the clip leaves; false if there are none. */
bool hl_ui_pixels(const hl_ui *ui, hl_rect rect, hl_pixel_box *seen);
/* Sets each pixel of `part`, opaquely. */
typedef void hl_painter(const void *what, hl_surface out, hl_pixel_box part);
/* A picture that is painted straight onto the screen once the frame has ended, from a copy of the `size` bytes at
 * `what`. It is painted again only if those bytes or what overlaps it differ from the frame before. */
void hl_ui_picture(hl_ui *ui, hl_pixel_box box, hl_painter *painter, const void *what, size_t size);
/* Leaves out the pictures so far, for when what they point at is freed within the frame. */
void hl_ui_drop_pictures(hl_ui *ui);

/* One line, centred vertically. Returns the width drawn. Text that had to be shortened gets itself as a tooltip. */
float hl_ui_text(hl_ui *ui, hl_rect rect, int style, hl_colour colour, const char *format, ...) HL_PRINTF(5, 6);
/* The same, cut off the left of `*row`, with a gap after it. */
void hl_ui_label(hl_ui *ui, hl_rect *row, int style, hl_colour colour, const char *format, ...) HL_PRINTF(5, 6);
/* Wraps at spaces and newlines, and cuts the lines off the top of `*area`. */
void hl_ui_paragraph(hl_ui *ui, hl_rect *area, int style, hl_colour colour, const char *format, ...) HL_PRINTF(5, 6);
float hl_ui_text_width(hl_ui *ui, int style, const char *text);
float hl_ui_paragraph_height(hl_ui *ui, float width, int style, const char *text);
/* An empty state: what is missing, and what to do next. */
void hl_ui_empty(hl_ui *ui, hl_rect rect, const char *title, const char *advice);
/* The ground of something that floats over what was drawn before. */
void hl_ui_card(hl_ui *ui, hl_rect rect);
/* Draws nothing, but names a place in the command list, so that a test can find what has no text. */
void hl_ui_name(hl_ui *ui, hl_rect rect, const char *format, ...) HL_PRINTF(3, 4);
/* Saves the time that names take, where no test reads them. */
void hl_ui_omit_names(hl_ui *ui);

/* ---- Input ---- */

typedef struct hl_touch {
    bool hovered;
    bool pressed;                 /* This frame. */
    bool held;                    /* From the press until the release, wherever the pointer goes. */
    bool dragging;                /* Held, and moved by more than a few points. */
    bool clicked, double_clicked; /* Released without dragging. */
    bool right_clicked;
    float x, y, dx, dy; /* The pointer, and while dragging its movement since the last frame. */
} hl_touch;

/* Makes `rect` a control. The first control to be asked takes a press, so ask for what lies on top first. `id` may
 * be NULL if the rectangle stays still during a press. */
hl_touch hl_ui_touch(hl_ui *ui, hl_rect rect, const void *id);
/* While set, the pointer reaches no control: for what lies under a dialog. */
void hl_ui_block(hl_ui *ui, bool blocked);
bool hl_ui_hovered(const hl_ui *ui, hl_rect rect);
/* Takes the wheel's vertical movement, in notches away from the user, if the pointer is in `rect`. */
float hl_ui_wheel(hl_ui *ui, hl_rect rect);
/* Takes the key if it was pressed and no field or menu wants it. */
bool hl_ui_key(hl_ui *ui, int key);
/* Shown while the pointer is in `rect`; the last of a frame wins. It wraps, and may have several lines. In a line
 * with a tab, what precedes the tab is a dim label in a column of its own. Returns whether it is shown. */
bool hl_ui_tooltip(hl_ui *ui, hl_rect rect, const char *format, ...) HL_PRINTF(3, 4);
/* Adds to the tooltip that has just been shown. */
void hl_ui_tooltip_add(hl_ui *ui, const char *format, ...) HL_PRINTF(2, 3);

/* ---- Widgets. A `tip` may be NULL. Those that return bool say whether the user acted or changed the value. ---- */

/* Cuts a strip that fits a button, toggle or menu with this label off the left of `*row`, and a gap after it. */
hl_rect hl_ui_cut_for(hl_ui *ui, hl_rect *row, const char *label);
bool hl_ui_button(hl_ui *ui, hl_rect rect, const char *label, const char *tip);
/* A button that is lit while `*on`. */
bool hl_ui_toggle(hl_ui *ui, hl_rect rect, const char *label, bool *on, const char *tip);
typedef enum hl_icon {
    HL_ICON_PLAY,
    HL_ICON_PAUSE,
    HL_ICON_FIRST,
    HL_ICON_LAST,
    HL_ICON_BACK,
    HL_ICON_FORWARD,
    HL_ICON_CLOSE,
} hl_icon;
/* `name` is for hl_ui_name. */
bool hl_ui_icon_button(hl_ui *ui, hl_rect rect, hl_icon icon, const char *name, const char *tip);
/* A row of a list, for the caller to draw on: lit when hovered or selected. */
hl_touch hl_ui_row(hl_ui *ui, hl_rect rect, bool selected);
/* Shows `items[*choice]`, and drops the list down when clicked. */
bool hl_ui_menu(hl_ui *ui, hl_rect rect, const char *const *items, int count, int *choice, const char *tip);
bool hl_ui_slider(hl_ui *ui, hl_rect rect, double *value, double min, double max, const char *tip);
/* `tips` may be NULL. */
bool hl_ui_tabs(hl_ui *ui, hl_rect rect, const char *const *labels, const char *const *tips, int count, int *choice);

typedef enum hl_side { HL_RIGHT, HL_BOTTOM } hl_side;
/* Cuts a part off that side of `*area`, with an edge that the user can drag. `*size` is 0 until they do, and then the
 * part has the `usual` size. Each of the two keeps `least` if it can. */
hl_rect hl_ui_split(hl_ui *ui, hl_rect *area, hl_side side, float *size, float usual, float least);

typedef struct hl_text_field {
    char text[512];
    size_t cursor;
} hl_text_field;
typedef enum hl_edit { HL_EDIT_NONE, HL_EDIT_CHANGED, HL_EDIT_ENTERED, HL_EDIT_CANCELLED } hl_edit;
/* One line of text. Enter and Escape give up the keyboard. `hint` shows while it is empty. */
hl_edit hl_ui_field(hl_ui *ui, hl_rect rect, hl_text_field *field, const char *hint, const char *tip);
void hl_text_field_set(hl_text_field *field, const char *text);
/* Gives the keyboard to the field, or to none. */
void hl_ui_focus(hl_ui *ui, const hl_text_field *field);
bool hl_ui_focused(const hl_ui *ui, const hl_text_field *field);

typedef struct hl_scroll {
    float offset;
    hl_rect view;
} hl_scroll;
/* Clips to `rect` and returns where content of that height lies. Controls inside get the wheel first. */
hl_rect hl_ui_begin_scroll(hl_ui *ui, hl_rect rect, hl_scroll *scroll, float height);
void hl_ui_end_scroll(hl_ui *ui, hl_scroll *scroll);
/* Scrolls as little as will show this part of the content. */
void hl_ui_scroll_to(hl_ui *ui, hl_scroll *scroll, float top, float height);

typedef struct hl_column {
    const char *title, *tip;
    float width; /* 0 shares what is left. Columns that do not fit are left out, from the right. */
    bool right;  /* Aligned to the right, and sorted largest first. */
} hl_column;

enum { HL_MAX_COLUMNS = 24 };

/* A table with a fixed header, which draws only the rows in view:
 *     hl_ui_begin_grid(ui, rect, &grid, columns, n, rows);
 *     for (size_t i = grid.first; i < grid.end; i++) {
 *         if (hl_ui_grid_row(ui, &grid, i, i == chosen).clicked) ...
 *         hl_ui_cell(ui, &grid, HL_COLOUR_TEXT, "%s", ...);    and so on for each column
 *     }
 *     hl_ui_end_grid(ui, &grid); */
typedef struct hl_grid {
    bool sortable; /* Set by the caller: a click on a title sets the next two, and the caller sorts. */
    int sorted_by; /* A column's index plus one, or 0. */
    bool descending;
    size_t first, end; /* The rows in view. */
    hl_scroll scroll;  /* Row i lies at i * HL_ROW. */

    const hl_column *columns;
    int column_count, next_column;
    float widths[HL_MAX_COLUMNS];
    hl_rect content, row;
} hl_grid;
void hl_ui_begin_grid(hl_ui *ui, hl_rect rect, hl_grid *grid, const hl_column *columns, int count, size_t rows);
hl_touch hl_ui_grid_row(hl_ui *ui, hl_grid *grid, size_t row, bool selected);
void hl_ui_cell(hl_ui *ui, hl_grid *grid, hl_colour colour, const char *format, ...) HL_PRINTF(4, 5);
/* The next cell, for the caller to draw in; it has no width if its column was left out. */
hl_rect hl_grid_cell(hl_grid *grid);
void hl_ui_end_grid(hl_ui *ui, hl_grid *grid);
