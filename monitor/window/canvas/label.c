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

/* What sets the node apart from the rest, if there is room. */
static void draw_notes(hl_app *app, const hl_node *node, hl_rect *row) {
    const hl_figures *figures = &node->func->figures;
    bool overlays = app->canvas->overlays;
    struct {
        bool shown;
        hl_colour colour;
        char text[48];
    } notes[] = {
        {overlays && figures->nan_stores, HL_COLOUR_NAN, ""},
        {overlays && figures->inf_stores, HL_COLOUR_INF, ""},
        {figures->partial, HL_COLOUR_WARNING, "partial"},
        {hl_func_is_coarse(node->func), HL_COLOUR_WARNING, "coarse"},
        {node->func->parts.count > 1, HL_COLOUR_DIM, ""},
        {node->mode != 0, HL_COLOUR_ACCENT, ""},
    };
    snprintf(notes[0].text, sizeof notes[0].text, "%s NaN", hl_rounded_text((double)figures->nan_stores).text);
    snprintf(notes[1].text, sizeof notes[1].text, "%s Inf", hl_rounded_text((double)figures->inf_stores).text);
    snprintf(notes[4].text, sizeof notes[4].text, "[%zu] of %zu", node->slice.part, node->func->parts.count);
    snprintf(notes[5].text, sizeof notes[5].text, "%s", node->mode ? hl_mode_titles[node->mode - 1] : "");
    for (size_t i = 0; i < HL_COUNT(notes); i++)
        if (notes[i].shown && hl_ui_text_width(app->ui, HL_TEXT_SMALL, notes[i].text) <= row->w)
            hl_ui_label(app->ui, row, HL_TEXT_SMALL, notes[i].colour, "%s", notes[i].text);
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
                    0xff35609cU);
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

    char range[80];
    hl_scale scale = node->shading.scale;
    snprintf(range, sizeof range, "%s to %s", hl_brief_number(scale.low, 3).text, hl_brief_number(scale.high, 3).text);
    area.w = fminf(area.w, (float)(node->picture.x + node->picture.w) - area.x);
    if (node->limits.known && hl_shading_has_scale(&node->shading) && node->room.h >= 150 &&
        hl_ui_text_width(ui, HL_TEXT_SMALL, range) + 24 <= area.w) {
        hl_ui_label(ui, &area, HL_TEXT_SMALL, HL_COLOUR_FAINT, "%s", range);
        node->label_end = fmaxf(node->label_end, area.x - HL_PAD);
    }
}
