/* Small things that several panels draw. */
#include "monitor/text/coords.h"
#include "monitor/text/text.h"
#include "monitor/window/panels/panel_state.h"
#include "proto/trace/value.h"

#include <stdlib.h>
#include <string.h>

hl_rect hl_heading(hl_ui *ui, hl_rect *area, const char *title, const char *tip) {
    hl_rect row = hl_cut_top(area, HL_ROW), whole = row;
    hl_ui_label(ui, &row, HL_TEXT_BOLD, HL_COLOUR_TEXT, "%s", title);
    whole.w -= row.w;
    hl_ui_tooltip(ui, whole, "%s", tip);
    return row;
}

void hl_legend_entry(hl_ui *ui, hl_rect *row, hl_colour colour, const char *label, const char *tip) {
    float width = hl_ui_text_width(ui, HL_TEXT_SMALL, label) + 13 + HL_PAD;
    if (width > row->w)
        return;
    hl_rect key = hl_cut_right(row, width);
    hl_ui_tooltip(ui, key, "%s", tip);
    hl_rect swatch = hl_centered(hl_cut_left(&key, 13), 8, 8);
    hl_ui_fill(ui, swatch, colour);
    if (colour == HL_COLOUR_GROUND)
        hl_ui_outline(ui, swatch, 1, HL_COLOUR_FAINT);
    hl_ui_text(ui, key, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s", label);
}

void hl_key_figures(hl_ui *ui, hl_rect *area, const hl_key_figure *figures, size_t count) {
    size_t across = area->w >= 720 ? 6 : 3;
    hl_rect row = {0};
    for (size_t i = 0; i < count; i++) {
        if (i % across == 0)
            row = hl_cut_top(area, 2 * HL_LINE + HL_GAP_SIZE);
        hl_rect card = hl_cut_left(&row, area->w / (float)across), rest = card;
        hl_ui_text(ui, hl_cut_top(&rest, HL_LINE), HL_TEXT_BOLD, HL_COLOUR_TEXT, "%s", figures[i].value.text);
        hl_ui_text(ui, hl_cut_top(&rest, HL_LINE - 3), HL_TEXT_SMALL, HL_COLOUR_DIM, "%s", figures[i].label);
        hl_ui_tooltip(ui, card, "%s", figures[i].tip);
    }
}

void hl_fact(hl_ui *ui, hl_rect *area, const char *label, const char *tip, const char *format, ...) {
    HL_FORMAT_TEXT(format);
    hl_rect row = hl_cut_top(area, HL_LINE);
    if (row.h < HL_LINE - 1)
        return;
    hl_ui_tooltip(ui, row, "%s", tip);
    hl_ui_text(ui, hl_cut_left(&row, HL_MIN(125, row.w / 2)), 0, HL_COLOUR_DIM, "%s", label);
    hl_ui_text(ui, row, 0, HL_COLOUR_TEXT, "%s", text);
}

char *hl_element_label(const hl_app *app, const hl_element_id *element) {
    char component[16] = "";
    int func = hl_func_with_ids(app, element->pipeline, element->name);
    if (element->value_index != 0 || (func >= 0 && app->model->funcs.items[func]->parts.count > 1))
        snprintf(component, sizeof component, "[%d]", element->value_index);
    return hl_format("%s(%s)%s", hl_name_with_ids(app, element->pipeline, element->name),
                     hl_coords_text(element->coords, element->dims).text, component);
}

static const char *doubt_about(const hl_app *app, const hl_footprint *footprint) {
    if (footprint->guessed)
        return "A guess: this file does not tell threads apart.";
    if (!footprint->whole)
        return "Only the latest are known.";
    /* In a 28-byte file, two threads that compute the same Func may leave no sign of being two. */
    const char *layout = hl_stream_note(app->look.stream, -1, HL_NOTE_LAYOUT);
    if (layout && strcmp(layout, "28") == 0 && !hl_stream_note(app->look.stream, -1, HL_NOTE_ORIGIN))
        return "A guess if it ran in parallel: this file names no threads.";
    return NULL;
}

void hl_loads_draw(hl_app *app, hl_rect area, hl_grid *grid, const hl_footprint *footprint) {
    static const hl_column columns[] = {
        {"Loaded", "They are lit up in their Funcs on the canvas. Click one to inspect it in turn.", 0, false},
        {"Value", "Exactly as it was loaded.", 130, true},
        {"Packet", "The load's number in the trace.", 84, true},
    };
    hl_ui *ui = app->ui;
    if (!footprint->ready || footprint->loads.count == 0) {
        area = hl_inset(area, HL_PAD, 2);
        hl_ui_paragraph(ui, &area, 0, HL_COLOUR_DIM, "%s",
                        footprint->ready ? "None. It needed no other Func, or loads were not traced: use --trace all."
                                         : "Looking for them…");
        return;
    }
    const char *doubt = doubt_about(app, footprint);
    if (doubt)
        hl_ui_text(ui, hl_inset(hl_cut_top(&area, HL_LINE), HL_PAD, 0), HL_TEXT_SMALL, HL_COLOUR_WARNING, "%s", doubt);
    hl_ui_begin_grid(ui, area, grid, columns, (int)HL_COUNT(columns), footprint->loads.count);
    for (size_t i = grid->first; i < grid->end; i++) {
        const hl_access *load = &footprint->loads.items[i];
        char *label = hl_element_label(app, &load->element);
        hl_colour colour = hl_value_is_nan(load->type, load->bits)   ? HL_COLOUR_NAN
                           : hl_value_is_inf(load->type, load->bits) ? HL_COLOUR_INF
                                                                     : HL_COLOUR_TEXT;
        hl_touch touch = hl_ui_grid_row(ui, grid, i, false);
        hl_ui_cell(ui, grid, HL_COLOUR_TEXT, "%s", label);
        hl_ui_cell(ui, grid, colour, "%s", hl_value_text(load->type, load->bits).text);
        hl_ui_cell(ui, grid, HL_COLOUR_DIM, "%s", hl_count_text(load->packet).text);
        if (touch.hovered)
            hl_ui_tooltip(ui, grid->row, "%s = %s\nClick to see where this value came from.", label,
                          hl_value_text(load->type, load->bits).text);
        if (touch.clicked) {
            hl_pick_element_id(app, &load->element);
            app->panel = HL_PANEL_INSPECTOR;
        }
        free(label);
    }
    hl_ui_end_grid(ui, grid);
}
