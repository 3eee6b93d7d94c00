/* Buttons, tabs, sliders and splitters. */
#include "monitor/window/widgets/state.h"

#include <math.h>

void hl_ui_offer_tip(hl_ui *ui, hl_rect rect, const char *tip) {
    if (tip)
        hl_ui_tooltip(ui, rect, "%s", tip);
}

void hl_ui_plate(hl_ui *ui, hl_rect rect, hl_touch touch, bool lit) {
    hl_colour colour = lit ? HL_COLOUR_SELECTED : HL_COLOUR_RAISED;
    if (touch.hovered)
        colour = hl_blend(colour, 0xffffffffU, touch.held ? 36 : 18);
    hl_ui_round(ui, rect, 4, colour);
}

hl_rect hl_ui_cut_for(hl_ui *ui, hl_rect *row, const char *label) {
    hl_rect place = hl_cut_left(row, ceilf(hl_ui_text_width(ui, 0, label)) + 24);
    hl_cut_left(row, HL_GAP_SIZE);
    return hl_centered(place, place.w, HL_ROW);
}

static bool labelled_button(hl_ui *ui, hl_rect rect, const char *label, bool lit, const char *tip) {
    hl_touch touch = hl_ui_touch(ui, rect, NULL);
    hl_ui_plate(ui, rect, touch, lit);
    hl_ui_text(ui, hl_inset(rect, 2, 0), HL_TEXT_CENTER, HL_COLOUR_TEXT, "%s", label);
    hl_ui_offer_tip(ui, rect, tip);
    return touch.held && touch.hovered && ui->input.released;
}

bool hl_ui_button(hl_ui *ui, hl_rect rect, const char *label, const char *tip) {
    return labelled_button(ui, rect, label, false, tip);
}

bool hl_ui_toggle(hl_ui *ui, hl_rect rect, const char *label, bool *on, const char *tip) {
    bool clicked = labelled_button(ui, rect, label, *on, tip);
    *on ^= clicked;
    return clicked;
}

static void arrow_head(hl_ui *ui, float x, float y, float reach, float half) {
    hl_ui_triangle(ui, x, y - half, x + reach, y, x, y + half, HL_COLOUR_TEXT);
}

static void draw_icon(hl_ui *ui, hl_icon icon, float x, float y) {
    float way = icon == HL_ICON_FIRST || icon == HL_ICON_BACK ? -1 : 1;
    switch (icon) {
    case HL_ICON_PLAY:
        arrow_head(ui, x - 4, y, 10, 6);
        break;
    case HL_ICON_PAUSE:
        hl_ui_fill(ui, (hl_rect){x - 4, y - 5, 3, 10}, HL_COLOUR_TEXT);
        hl_ui_fill(ui, (hl_rect){x + 1, y - 5, 3, 10}, HL_COLOUR_TEXT);
        break;
    case HL_ICON_FIRST:
    case HL_ICON_LAST:
        arrow_head(ui, x - 5 * way, y, 8 * way, 5);
        hl_ui_fill(ui, (hl_rect){x + 4 * way - 1, y - 5, 2, 10}, HL_COLOUR_TEXT);
        break;
    case HL_ICON_BACK:
    case HL_ICON_FORWARD:
        hl_ui_line(ui, x - 2 * way, y - 4, x + 2 * way, y, 1.8F, HL_COLOUR_TEXT);
        hl_ui_line(ui, x - 2 * way, y + 4, x + 2 * way, y, 1.8F, HL_COLOUR_TEXT);
        break;
    case HL_ICON_CLOSE:
        hl_ui_line(ui, x - 3.5F, y - 3.5F, x + 3.5F, y + 3.5F, 1.4F, HL_COLOUR_DIM);
        hl_ui_line(ui, x - 3.5F, y + 3.5F, x + 3.5F, y - 3.5F, 1.4F, HL_COLOUR_DIM);
        break;
    }
}

bool hl_ui_icon_button(hl_ui *ui, hl_rect rect, hl_icon icon, const char *name, const char *tip) {
    if (rect.w < 14)
        return false;
    bool clicked = hl_ui_button(ui, rect, "", tip);
    draw_icon(ui, icon, roundf(rect.x + rect.w / 2), roundf(rect.y + rect.h / 2));
    hl_ui_name(ui, rect, "%s", name);
    return clicked;
}

hl_touch hl_ui_row(hl_ui *ui, hl_rect rect, bool selected) {
    hl_touch touch = hl_ui_touch(ui, rect, NULL);
    if (selected || touch.hovered)
        hl_ui_fill(ui, rect, selected ? HL_COLOUR_SELECTED : HL_COLOUR_RAISED);
    return touch;
}

bool hl_ui_slider(hl_ui *ui, hl_rect rect, double *value, double min, double max, const char *tip) {
    hl_touch touch = hl_ui_touch(ui, rect, NULL);
    hl_rect track = hl_centered(rect, rect.w - 12, 4);
    if (track.w <= 0)
        return false;
    double before = *value;
    if (touch.held)
        *value = min + (max - min) * fmax(0, fmin(1, (touch.x - track.x) / track.w));
    float filled = max > min ? track.w * (float)fmax(0, fmin(1, (*value - min) / (max - min))) : 0;
    hl_ui_round(ui, track, 2, HL_COLOUR_HOVER);
    hl_ui_round(ui, (hl_rect){track.x, track.y, filled, track.h}, 2, hl_fade(HL_COLOUR_ACCENT, 0.6F));
    hl_ui_round(ui, (hl_rect){track.x + filled - 6, track.y - 4, 12, 12}, 6,
                touch.hovered || touch.held ? HL_COLOUR_TEXT : HL_COLOUR_ACCENT);
    hl_ui_offer_tip(ui, rect, tip);
    return *value != before;
}

bool hl_ui_tabs(hl_ui *ui, hl_rect rect, const char *const *labels, const char *const *tips, int count, int *choice) {
    int before = *choice, style = 0;
    float needed = 0;
    for (int i = 0; i < count; i++)
        needed += hl_ui_text_width(ui, 0, labels[i]);
    /* Tabs that are short of room give up their padding, then their size, and only then their letters. */
    if (needed + 8 * (float)count > rect.w) {
        style = HL_TEXT_SMALL;
        needed = 0;
        for (int i = 0; i < count; i++)
            needed += hl_ui_text_width(ui, style, labels[i]);
    }
    float padding = fmaxf(4, fminf(24, (rect.w - needed) / (float)count));
    float squeeze = fminf(1, (rect.w - padding * (float)count) / needed);
    hl_ui_fill(ui, (hl_rect){rect.x, rect.y + rect.h - 1, rect.w, 1}, HL_COLOUR_BORDER);
    for (int i = 0; i < count; i++) {
        hl_rect tab = hl_cut_left(&rect, hl_ui_text_width(ui, style, labels[i]) * squeeze + padding);
        hl_touch touch = hl_ui_touch(ui, tab, NULL);
        if (touch.pressed)
            *choice = i;
        hl_colour ink = i == before || touch.hovered ? HL_COLOUR_TEXT : HL_COLOUR_DIM;
        hl_ui_text(ui, hl_inset(tab, 1, 0), style | HL_TEXT_CENTER, ink, "%s", labels[i]);
        hl_ui_offer_tip(ui, tab, tips ? tips[i] : NULL);
        if (i == before)
            hl_ui_fill(ui, hl_cut_bottom(&tab, 2), HL_COLOUR_ACCENT);
    }
    return *choice != before;
}

hl_rect hl_ui_split(hl_ui *ui, hl_rect *area, hl_side side, float *size, float usual, float least) {
    bool across = side == HL_RIGHT;
    hl_rect whole = *area, (*cut)(hl_rect *, float) = across ? hl_cut_right : hl_cut_bottom;
    float room = across ? whole.w : whole.h;
    least = fminf(least, room / 2);
    hl_rect part = cut(area, roundf(fmaxf(least, fminf(*size > 0 ? *size : usual, room - least)))), edge = cut(area, 1);
    hl_touch touch = hl_ui_touch(ui, hl_inset(edge, across ? -3 : 0, across ? 0 : -3), size);
    if (touch.dragging) {
        *size = fmaxf(least, fminf(room - least, room - (across ? touch.x - whole.x : touch.y - whole.y)));
        hl_ui_animate(ui);
    }
    hl_ui_fill(ui, edge, touch.hovered || touch.held ? HL_COLOUR_ACCENT : HL_COLOUR_BORDER);
    if (touch.hovered && !touch.held)
        hl_ui_tooltip(ui, whole, "Drag to resize");
    return part;
}
