/* The picked Func's own settings, on a card over the canvas. */
#include "monitor/window/canvas/canvas_state.h"
#include "proto/trace/value.h"

#include <math.h>

#define CARD_WIDTH 270.0F
#define ROW_PITCH (HL_ROW + HL_GAP_SIZE)

static hl_rect labelled_row(hl_ui *ui, hl_rect *area, const char *label) {
    hl_rect row = hl_cut_top(area, HL_ROW);
    hl_cut_top(area, HL_GAP_SIZE);
    hl_ui_text(ui, hl_cut_left(&row, 62), 0, HL_COLOUR_DIM, "%s", label);
    hl_ui_name(ui, row, "setting %s", label);
    return row;
}

static void choose_alias(hl_app *app, hl_node *node, hl_rect row) {
    hl_text_field *field = &app->canvas->alias;
    const char *name = hl_app_func_name(app, node->func->index);
    if (app->canvas->card_node != node)
        hl_text_field_set(field, name == node->func->name ? "" : name);
    app->canvas->card_node = node;
    if (hl_ui_field(app->ui, row, field, node->func->name, "A name of your own, shown in place of Halide's") ==
        HL_EDIT_CHANGED)
        hl_app_set_alias(app, node->func->index, field->text);
}

static void choose_mode(hl_ui *ui, hl_node *node, hl_rect row) {
    const char *items[HL_MODE_COUNT + 1] = {"As all Funcs"};
    for (int i = 0; i < HL_MODE_COUNT; i++)
        items[i + 1] = hl_mode_titles[i];
    hl_ui_menu(ui, row, items, HL_MODE_COUNT + 1, &node->mode, "What this picture alone shows");
}

static void choose_part(hl_ui *ui, hl_node *node, hl_rect row) {
    hl_short_text texts[HL_MAX_FUNC_PARTS];
    const char *items[HL_MAX_FUNC_PARTS];
    int count = (int)node->func->parts.count, choice = (int)node->slice.part;
    for (int i = 0; i < count; i++) {
        const hl_part *part = node->func->parts.items[i];
        snprintf(texts[i].text, sizeof texts->text, "[%d] %.16s", part->value_index, hl_type_text(part->type).text);
        items[i] = texts[i].text;
    }
    node->own_slice |= hl_ui_menu(ui, row, items, count, &choice, "The Tuple component to show");
    node->slice.part = (size_t)choice;
}

static void choose_axis(hl_ui *ui, hl_node *node, hl_rect row, int *axis, const char *tip) {
    char texts[HL_MAX_DIMS][64];
    const char *items[HL_MAX_DIMS + 1] = {"None"};
    for (unsigned d = 0; d < node->func->dims; d++) {
        snprintf(texts[d], sizeof texts[d], "Dimension %u (%lld)", d, (long long)(node->box.max[d] - node->box.min[d]));
        items[d + 1] = texts[d];
    }
    int choice = *axis + 1;
    if (!hl_ui_menu(ui, row, items, (int)node->func->dims + 1, &choice, tip))
        return;
    /* A dimension has one use, so whichever axis had it gets this one's. */
    int *axes[] = {&node->slice.x_axis, &node->slice.y_axis, &node->slice.channel_axis};
    for (size_t i = 0; i < HL_COUNT(axes); i++)
        if (choice && *axes[i] == choice - 1)
            *axes[i] = *axis;
    *axis = choice - 1;
    node->own_slice = true;
}

static void choose_coordinate(hl_ui *ui, hl_node *node, hl_rect row, unsigned dim) {
    double low = (double)node->box.min[dim], high = fmax(low, (double)node->box.max[dim] - 1);
    double at = node->slice.at[dim];
    at += hl_ui_icon_button(ui, hl_cut_right(&row, 20), HL_ICON_FORWARD, "next slice", "The next slice");
    hl_ui_text(ui, hl_cut_right(&row, 38), HL_TEXT_CENTER, HL_COLOUR_TEXT, "%d", node->slice.at[dim]);
    at -= hl_ui_icon_button(ui, hl_cut_right(&row, 20), HL_ICON_BACK, "previous slice", "The previous slice");
    hl_ui_slider(ui, row, &at, low, high, "The slice to show");
    int32_t chosen = (int32_t)fmax(low, fmin(high, round(at)));
    node->own_slice |= chosen != node->slice.at[dim];
    node->slice.at[dim] = chosen;
}

static void draw_settings(hl_app *app, hl_node *node, hl_rect *area) {
    hl_ui *ui = app->ui;
    hl_slice *slice = &node->slice;
    unsigned dims = node->func->dims;
    choose_alias(app, node, labelled_row(ui, area, "Alias"));
    choose_mode(ui, node, labelled_row(ui, area, "Mode"));
    if (hl_ui_toggle(ui, labelled_row(ui, area, "Range"), "Include outliers", &node->whole_range,
                     "Numbers that lie far from the rest are left out of the scale, unless this is on"))
        node->distribution_time = 0;
    if (node->func->parts.count > 1)
        choose_part(ui, node, labelled_row(ui, area, "Tuple"));
    if (!dims)
        return;
    choose_axis(ui, node, labelled_row(ui, area, "Across"), &slice->x_axis, "The dimension that runs to the right");
    choose_axis(ui, node, labelled_row(ui, area, "Down"), &slice->y_axis, "The dimension that runs down");
    choose_axis(ui, node, labelled_row(ui, area, "Colour"), &slice->channel_axis,
                "The dimension whose first coordinates are red, green and blue");
    for (int d = 0; d < (int)dims; d++) {
        char label[24];
        snprintf(label, sizeof label, "Dim. %d", d);
        if (hl_is_free_axis(slice, d))
            choose_coordinate(ui, node, labelled_row(ui, area, label), (unsigned)d);
    }
    hl_ui_toggle(ui, labelled_row(ui, area, "Bounds"), "Only what was touched", &node->cropped,
                 "Halide's own estimate of the bounds can be far too large");
}

void hl_canvas_draw_card(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    hl_ui *ui = app->ui;
    hl_node *node = hl_canvas_picked(app);
    canvas->card_open &= node && !node->as_card;
    if (!node || !canvas->card_open)
        return;
    hl_rect room = hl_inset(canvas->view, HL_PAD, HL_PAD);
    /* It opens on the side away from its Func, and then stays. */
    if (canvas->card_node != node || canvas->card.w <= 0)
        canvas->card_on_left = node->picture.x + node->picture.w / 2 > room.x + room.w / 2;
    hl_rect side = canvas->card_on_left ? hl_cut_left(&room, CARD_WIDTH) : hl_cut_right(&room, CARD_WIDTH);
    canvas->card = hl_cut_top(&side, canvas->card_content + ROW_PITCH + 2 * HL_PAD);
    hl_ui_card(ui, canvas->card);
    hl_ui_tooltip(ui, canvas->card, "%s", "");
    hl_rect area = hl_inset(canvas->card, HL_PAD, HL_PAD), title = hl_cut_top(&area, HL_ROW);
    hl_cut_top(&area, HL_GAP_SIZE);
    if (hl_ui_icon_button(ui, hl_cut_right(&title, HL_ROW), HL_ICON_CLOSE, "close settings", "Close\nKey\tEscape"))
        canvas->card_open = false;
    hl_ui_text(ui, title, HL_TEXT_BOLD, HL_COLOUR_TEXT, "%s", node->func->name);
    hl_rect content = hl_ui_begin_scroll(ui, area, &canvas->card_scroll, canvas->card_content - 1), rest = content;
    rest.h = 1e4F;
    draw_settings(app, node, &rest);
    hl_ui_end_scroll(ui, &canvas->card_scroll);
    float used = roundf(rest.y - content.y - HL_GAP_SIZE);
    if (used != canvas->card_content)
        hl_ui_animate(ui);
    canvas->card_content = used;
}
