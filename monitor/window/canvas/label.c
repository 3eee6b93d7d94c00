/* A Func's label: its name, type and extent, and what sets it apart. */
#include "monitor/window/canvas/canvas_state.h"
#include "proto/trace/value.h"

#include <math.h>
#include <stdlib.h>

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

/* Left out, with false, if there is no room for all of it. */
static HL_PRINTF(4, 5) bool note(hl_ui *ui, hl_rect *row, hl_colour colour, const char *format, ...) {
    HL_FORMAT_TEXT(format);
    bool fits = hl_ui_text_width(ui, HL_TEXT_SMALL, text) <= row->w;
    if (fits)
        hl_ui_label(ui, row, HL_TEXT_SMALL, colour, "%s", text);
    return fits;
}

/* A count of faults that the picture does not show comes with the reason. */
static void note_faults(hl_app *app, const hl_node *node, hl_rect *row, hl_colour colour, const char *kind,
                        uint64_t stores) {
    static const char *const reasons[] = {"", " in other slices", " overwritten"};
    static const char *const brief[] = {"", " elsewhere", " gone"};
    if (app->canvas->overlays && stores &&
        !note(app->ui, row, colour, "%s %s%s", hl_rounded_text((double)stores).text, kind,
              reasons[node->search.faults]))
        note(app->ui, row, colour, "%s%s", kind, brief[node->search.faults]);
}

void hl_node_draw_slice_badge(hl_app *app, const hl_node *node) {
    if (node->slice_named || !hl_node_is_sliced(node))
        return;
    char *text = hl_node_slice_text(node);
    hl_rect area = hl_intersect(node->rect, app->canvas->view);
    hl_rect badge = {area.x, area.y + area.h - 12, hl_ui_text_width(app->ui, HL_TEXT_SMALL, text) + 4, 12};
    if (badge.w <= area.w && 2 * badge.h <= area.h) {
        hl_ui_fill(app->ui, badge, hl_fade(HL_COLOUR_PANEL, 0.85F));
        hl_ui_text(app->ui, badge, HL_TEXT_SMALL | HL_TEXT_CENTER, HL_COLOUR_ACCENT, "%s", text);
    }
    free(text);
}

/* What sets the node apart from the rest. */
static void draw_notes(hl_app *app, hl_node *node, hl_rect *row) {
    const hl_func *func = node->func;
    hl_node_draw_time_note(app, node, row);
    if (hl_node_is_inlined(node))
        note(app->ui, row, HL_COLOUR_DIM, "inlined");
    note_faults(app, node, row, HL_COLOUR_NAN, "NaN", func->figures.nan_stores);
    note_faults(app, node, row, HL_COLOUR_INF, "Inf", func->figures.inf_stores);
    if (hl_node_is_sliced(node)) {
        char *slice = hl_node_slice_text(node);
        node->slice_named = note(app->ui, row, HL_COLOUR_ACCENT, "%s", slice);
        free(slice);
    }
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
    node->slice_named = false;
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
    hl_ui_label(ui, &row, style | HL_TEXT_KEEP_END, ink, "%s", name);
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
