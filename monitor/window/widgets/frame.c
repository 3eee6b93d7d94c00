/* A frame's life, its clips, and who gets the input. */
#include "monitor/window/widgets/state.h"
#include "proto/base/map.h"

#include <math.h>
#include <stdlib.h>

#define DRAG_THRESHOLD 4.0F

enum { KEPT_CHUNK_BYTES = 1 << 20 };

hl_ui *hl_ui_create(float scale, hl_error *error) {
    hl_fonts *fonts = hl_fonts_open(scale, error);
    if (!fonts)
        return NULL;
    hl_ui *ui = hl_alloc(1, sizeof *ui);
    ui->fonts = fonts;
    ui->scale = scale;
    obstack_specify_allocation(&ui->kept, KEPT_CHUNK_BYTES, 0, malloc, free);
    ui->first = obstack_alloc(&ui->kept, 1);
    return ui;
}

void hl_ui_destroy(hl_ui *ui) {
    obstack_free(&ui->kept, NULL);
    hl_ui_close_menu(ui);
    free(ui->commands.items);
    free(ui->clips.items);
    hl_fonts_close(ui->fonts);
    free(ui);
}

void hl_ui_set_scale(hl_ui *ui, float scale) {
    if (scale != ui->scale)
        hl_fonts_set_scale(ui->fonts, scale);
    ui->scale = scale;
}

float hl_ui_scale(const hl_ui *ui) {
    return ui->scale;
}

hl_rect hl_ui_begin(hl_ui *ui, int width, int height, const hl_ui_input *input) {
    obstack_free(&ui->kept, ui->first);
    ui->first = obstack_alloc(&ui->kept, 1);
    ui->commands.count = ui->clips.count = 0;
    ui->layer = 0;
    ui->tooltip[0] = 0;
    ui->screen = (hl_rect){0, 0, (float)width / ui->scale, (float)height / ui->scale};
    HL_PUSH(ui->clips, (hl_clip){ui->screen, hl_ui_box(ui, ui->screen)});
    ui->last_x = ui->input.x;
    ui->last_y = ui->input.y;
    ui->input = input ? *input : (hl_ui_input){.x = -1, .y = -1};
    ui->animating = ui->focus_seen = ui->blocked = false;
    if (ui->input.pressed) {
        ui->press_x = ui->input.x;
        ui->press_y = ui->input.y;
        ui->pressed_twice = ui->input.double_click;
        ui->dragged = false;
        ui->active = 0;
        ui->focus = NULL;
    } else if (!ui->dragged && (ui->input.down || ui->input.released) &&
               hypotf(ui->input.x - ui->press_x, ui->input.y - ui->press_y) > DRAG_THRESHOLD) {
        ui->dragged = true;
        ui->last_x = ui->press_x;
        ui->last_y = ui->press_y;
    }
    hl_ui_begin_popups(ui);
    return ui->screen;
}

void hl_ui_end(hl_ui *ui) {
    ui->clips.count = 1;
    hl_ui_end_popups(ui);
    if (!ui->input.down)
        ui->active = 0;
    if (!ui->focus_seen)
        ui->focus = NULL;
}

void hl_ui_animate(hl_ui *ui) {
    ui->animating = true;
}

bool hl_ui_animating(const hl_ui *ui) {
    return ui->animating;
}

const hl_ui_input *hl_ui_get_input(const hl_ui *ui) {
    return &ui->input;
}

static hl_rect clip_of(const hl_ui *ui) {
    return ui->clips.items[ui->clips.count - 1].rect;
}

void hl_ui_push_clip(hl_ui *ui, hl_rect rect) {
    hl_rect clip = hl_intersect(rect, clip_of(ui));
    HL_PUSH(ui->clips, (hl_clip){clip, hl_ui_box(ui, clip)});
}

void hl_ui_pop_clip(hl_ui *ui) {
    if (ui->clips.count > 1)
        ui->clips.count--;
}

bool hl_ui_visible(const hl_ui *ui, hl_rect rect) {
    rect = hl_intersect(rect, clip_of(ui));
    return rect.w > 0 && rect.h > 0;
}

void hl_ui_block(hl_ui *ui, bool blocked) {
    ui->blocked = blocked;
}

bool hl_ui_hovered(const hl_ui *ui, hl_rect rect) {
    return !ui->blocked && !ui->menu.owner && hl_contains(rect, ui->input.x, ui->input.y) &&
           hl_contains(clip_of(ui), ui->input.x, ui->input.y);
}

uint64_t hl_ui_identify(hl_rect rect, const void *id) {
    float corner[3] = {rect.x, rect.y, rect.h};
    return id ? (uint64_t)(uintptr_t)id : hl_hash(corner, sizeof corner) | 1;
}

hl_touch hl_ui_touch(hl_ui *ui, hl_rect rect, const void *id) {
    uint64_t self = hl_ui_identify(rect, id);
    hl_ui_input *input = &ui->input;
    hl_touch touch = {.x = input->x, .y = input->y};
    touch.hovered = hl_ui_hovered(ui, rect) && (!ui->active || ui->active == self);
    if (touch.hovered && input->pressed && !ui->active) {
        ui->active = self;
        touch.pressed = true;
    }
    if (touch.hovered && input->right_pressed) {
        input->right_pressed = false;
        touch.right_clicked = true;
    }
    if (ui->active != self)
        return touch;
    touch.held = true;
    touch.dragging = ui->dragged;
    if (touch.dragging) {
        touch.dx = input->x - ui->last_x;
        touch.dy = input->y - ui->last_y;
    }
    touch.clicked = input->released && !ui->dragged && touch.hovered;
    touch.double_clicked = touch.clicked && ui->pressed_twice;
    return touch;
}

float hl_ui_wheel(hl_ui *ui, hl_rect rect) {
    if (!hl_ui_hovered(ui, rect))
        return 0;
    float notches = ui->input.wheel_y;
    ui->input.wheel_y = 0;
    return notches;
}

bool hl_ui_key(hl_ui *ui, int key) {
    if (ui->focus || ui->input.key != key)
        return false;
    ui->input.key = 0;
    ui->input.text = NULL;
    return true;
}
