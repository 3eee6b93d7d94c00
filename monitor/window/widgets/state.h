/* What the files of the widget set share. */
#pragma once

#include "monitor/window/widgets/commands.h"

#include <obstack.h>

typedef struct hl_open_menu {
    uint64_t owner; /* 0 if none is open. */
    bool seen;      /* Its button was drawn in this frame. */
    hl_rect list;
    HL_ARRAY(char *) items;
    int current, lit, first; /* The owner's choice, the row under the pointer or keys, and the top row in view. */
    int chosen;              /* For the owner to take, or -1. */
} hl_open_menu;

typedef struct hl_clip {
    hl_rect rect;
    hl_pixel_box box;
} hl_clip;

struct hl_ui {
    float scale;
    hl_fonts *fonts;
    hl_rect screen;
    HL_ARRAY(hl_draw) commands;
    /* What the commands point at, from `first` on. Thousands of calls of malloc would wait for the player's threads. */
    struct obstack kept;
    void *first;
    HL_ARRAY(hl_clip) clips;
    int layer;
    bool animating, names_omitted;

    hl_ui_input input; /* Less what has been taken. */
    float last_x, last_y, press_x, press_y;
    uint64_t active; /* The control that took the press. */
    bool dragged, pressed_twice;
    bool blocked; /* The pointer reaches no control, since something modal lies over them. */
    const hl_text_field *focus;
    bool focus_seen;
    hl_open_menu menu;
    char tooltip[HL_MOST_TEXT];
};

hl_pixel_box hl_ui_box(const hl_ui *ui, hl_rect rect);
/* A copy that lasts until the next frame begins, with `spare` bytes of room after it. */
void *hl_ui_keep(hl_ui *ui, const void *bytes, size_t size, size_t spare) HL_NONNULL;
/* NULL if none of `box` can be seen. */
hl_draw *hl_ui_add(hl_ui *ui, hl_draw_kind kind, hl_pixel_box box, hl_colour colour);
uint64_t hl_ui_identify(hl_rect rect, const void *id);
/* A widget's tooltip, which may be NULL. */
void hl_ui_offer_tip(hl_ui *ui, hl_rect rect, const char *tip);
/* A button's face. */
void hl_ui_plate(hl_ui *ui, hl_rect rect, hl_touch touch, bool lit);

/* What floats takes its input before all else, and is drawn after. */
void hl_ui_begin_popups(hl_ui *ui);
void hl_ui_end_popups(hl_ui *ui);
void hl_ui_close_menu(hl_ui *ui);
