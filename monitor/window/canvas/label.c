/* A Func's label: its name, type and extent, and what sets it apart. */
#include "monitor/window/canvas/canvas_state.h"
#include "proto/trace/value.h"

#include <math.h>

/* "uint16 32×34", or if `brief`, "u16 32×34". */
static void describe(const hl_node *node, bool brief, char *text, size_t size) {
    const hl_func *func = node->func;
    size_t length = 0;
    text[0] = 0;
    if (node->slice.part < func->parts.count) {
        hl_value_string type = hl_type_text(func->parts.items[node->slice.part]->type);
        const char *bits = type.text + strcspn(type.text, "0123456789");
        int letters = brief && *bits ? 1 + (type.text[0] == 'b') : (int)(bits - type.text);
        length += (size_t)snprintf(text, size, "%.*s%s ", letters, type.text, bits);
    }
    for (unsigned d = 0; d < func->dims && length < size; d++) {
        int64_t extent = node->box.max[d] - node->box.min[d];
        hl_short_text number = extent > 0 ? hl_brief_number((double)extent, 3) : (hl_short_text){"?"};
        length += (size_t)snprintf(text + length, size - length, "%s%s", d ? "×" : "", number.text);
    }
    if (!func->dims && func->dims_known)
        snprintf(text + length, size - length, "scalar");
}

/* Left out if there is no room for all of it. */
static HL_PRINTF(4, 5) void note(hl_ui *ui, hl_rect *row, hl_colour colour, const char *format, ...) {
    HL_FORMAT_TEXT(format);
    if (hl_ui_text_width(ui, HL_TEXT_SMALL, text) <= row->w)
        hl_ui_label(ui, row, HL_TEXT_SMALL, colour, "%s", text);
}

/* What sets the node apart from the rest. */
static void draw_notes(hl_app *app, const hl_node *node, hl_rect *row) {
    const hl_func *func = node->func;
    hl_node_draw_time_note(app, node, row);
    if (hl_node_is_inlined(node))
        note(app->ui, row, HL_COLOUR_DIM, "inlined");
    if (app->canvas->overlays && func->figures.nan_stores)
        note(app->ui, row, HL_COLOUR_NAN, "%s NaN", hl_rounded_text((double)func->figures.nan_stores).text);
    if (app->canvas->overlays && func->figures.inf_stores)
        note(app->ui, row, HL_COLOUR_INF, "%s Inf", hl_rounded_text((double)func->figures.inf_stores).text);
    if (func->figures.partial)
        note(app->ui, row, HL_COLOUR_WARNING, "partial");
    if (app->model->coarse && hl_func_is_coarse(func))
        note(app->ui, row, HL_COLOUR_WARNING, "coarse");
    if (func->parts.count > 1)
        note(app->ui, row, HL_COLOUR_DIM, "[%zu] of %zu", node->slice.part, func->parts.count);
    if (node->mode)
        note(app->ui, row, HL_COLOUR_ACCENT, "%s", hl_mode_titles[node->mode - 1]);
}

void hl_node_draw_label(hl_app *app, hl_node *node) {
    hl_ui *ui = app->ui;
    hl_rect area = node->label;
    node->label_end = area.x;
    if (area.h <= 0 || !hl_ui_visible(ui, area))
        return;
    const hl_figures *figures = &node->func->figures;
    bool large = area.h > 24, picked = node == hl_canvas_picked(app), matches = hl_node_matches(app, node);
    bool faulty = app->canvas->overlays && (figures->nan_stores || figures->inf_stores);
    hl_colour ink = !matches ? HL_COLOUR_FAINT : faulty && !large ? HL_COLOUR_NAN : HL_COLOUR_TEXT;
    hl_rect row = hl_cut_top(&area, large ? 17 : 12);
    const char *name = hl_app_func_name(app, node->func->index);
    int style = large && hl_ui_text_width(ui, HL_TEXT_BOLD, name) <= row.w ? HL_TEXT_BOLD : HL_TEXT_SMALL;
    if (picked)
        hl_ui_round(ui, (hl_rect){row.x - 3, row.y, fminf(row.w, hl_ui_text_width(ui, style, name)) + 6, row.h}, 3,
                    HL_COLOUR_PICKED);
    hl_ui_label(ui, &row, style, ink, "%s", name);
    draw_notes(app, node, &row);
    node->label_end = row.x - HL_PAD;
    if (area.h <= 0)
        return;
    char shape[256];
    describe(node, false, shape, sizeof shape);
    if (hl_ui_text_width(ui, HL_TEXT_SMALL, shape) > area.w - 4)
        describe(node, true, shape, sizeof shape);
    hl_ui_label(ui, &area, HL_TEXT_SMALL, matches ? HL_COLOUR_DIM : HL_COLOUR_FAINT, "%s", shape);
    node->label_end = fmaxf(node->label_end, area.x - HL_PAD);

    if (!node->limits.known || !hl_shading_has_scale(&node->shading) || node->room.h < 150)
        return;
    char range[80];
    hl_scale scale = node->shading.scale;
    snprintf(range, sizeof range, "%s to %s", hl_brief_number(scale.low, 3).text, hl_brief_number(scale.high, 3).text);
    area.w = fminf(area.w, (float)(node->picture.x + node->picture.w) - area.x);
    if (hl_ui_text_width(ui, HL_TEXT_SMALL, range) + 24 <= area.w) {
        hl_ui_label(ui, &area, HL_TEXT_SMALL, HL_COLOUR_FAINT, "%s", range);
        node->label_end = fmaxf(node->label_end, area.x - HL_PAD);
    }
}
