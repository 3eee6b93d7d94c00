/* The one-line text field. */
#include "monitor/window/widgets/state.h"

#include <math.h>
#include <string.h>

void hl_text_field_set(hl_text_field *field, const char *text) {
    snprintf(field->text, sizeof field->text, "%s", text);
    field->cursor = strlen(field->text);
}

void hl_ui_focus(hl_ui *ui, const hl_text_field *field) {
    ui->focus = field;
    ui->focus_seen = true;
}

bool hl_ui_focused(const hl_ui *ui, const hl_text_field *field) {
    return ui->focus == field;
}

/* The start of the character before or after `at`. */
static size_t neighbour(const char *text, size_t at, bool forwards) {
    while (forwards ? text[at] != 0 : at > 0) {
        at = forwards ? at + 1 : at - 1;
        if ((text[at] & 0xc0) != 0x80)
            break;
    }
    return at;
}

static hl_edit replace(hl_text_field *field, size_t from, size_t to, const char *text) {
    size_t length = strlen(field->text), added = strcspn(text, "\r\n");
    if (length - (to - from) + added >= sizeof field->text || (from == to && !added))
        return HL_EDIT_NONE;
    memmove(field->text + from + added, field->text + to, length - to + 1);
    memcpy(field->text + from, text, added);
    field->cursor = from + added;
    return HL_EDIT_CHANGED;
}

static hl_edit edit(hl_text_field *field, int key, const char *typed) {
    size_t at = field->cursor;
    if (typed)
        return replace(field, at, at, typed);
    switch (key) {
    case HL_KEY_ENTER:
        return HL_EDIT_ENTERED;
    case HL_KEY_ESCAPE:
        return HL_EDIT_CANCELLED;
    case HL_KEY_BACKSPACE:
        return replace(field, neighbour(field->text, at, false), at, "");
    case HL_KEY_DELETE:
        return replace(field, at, neighbour(field->text, at, true), "");
    case HL_CTRL | 'u':
    case HL_CTRL | HL_KEY_BACKSPACE:
        return replace(field, 0, at, "");
    case HL_KEY_LEFT:
    case HL_KEY_RIGHT:
        field->cursor = neighbour(field->text, at, key == HL_KEY_RIGHT);
        return HL_EDIT_NONE;
    case HL_KEY_HOME:
    case HL_KEY_END:
        field->cursor = key == HL_KEY_HOME ? 0 : strlen(field->text);
        return HL_EDIT_NONE;
    default:
        return HL_EDIT_NONE;
    }
}

static float width_before(hl_ui *ui, const hl_text_field *field, size_t at) {
    char start[sizeof field->text];
    snprintf(start, sizeof start, "%.*s", (int)at, field->text);
    return hl_ui_text_width(ui, 0, start);
}

/* How far the text is moved to the left to keep the cursor in view. */
static float shift_of(hl_ui *ui, const hl_text_field *field, float room) {
    return fmaxf(0, width_before(ui, field, field->cursor) - room + 2);
}

hl_edit hl_ui_field(hl_ui *ui, hl_rect rect, hl_text_field *field, const char *hint, const char *tip) {
    hl_rect inside = hl_inset(rect, 6, 1);
    hl_touch touch = hl_ui_touch(ui, rect, field);
    field->cursor = HL_MIN(field->cursor, strlen(field->text));
    if (touch.pressed) {
        float x = touch.x - inside.x + shift_of(ui, field, inside.w);
        field->cursor = 0;
        while (field->text[field->cursor] && width_before(ui, field, field->cursor) + 3 < x)
            field->cursor = neighbour(field->text, field->cursor, true);
        ui->focus = field;
    }
    hl_edit result = HL_EDIT_NONE;
    if (ui->focus == field) {
        result = edit(field, ui->input.key, ui->input.text);
        ui->input.key = 0;
        ui->input.text = NULL;
        hl_ui_focus(ui, result == HL_EDIT_ENTERED || result == HL_EDIT_CANCELLED ? NULL : field);
    }
    bool focused = ui->focus == field;
    hl_ui_round(ui, rect, 4, focused ? HL_COLOUR_ACCENT : touch.hovered ? HL_COLOUR_FAINT : HL_COLOUR_BORDER);
    hl_ui_round(ui, hl_inset(rect, 1, 1), 3, HL_COLOUR_GROUND);
    hl_ui_push_clip(ui, inside);
    if (focused) {
        inside.x -= shift_of(ui, field, inside.w);
        hl_ui_fill(ui, (hl_rect){inside.x + width_before(ui, field, field->cursor), inside.y + 3, 1, inside.h - 6},
                   HL_COLOUR_TEXT);
        inside.w = field->text[0] ? 1e5F : inside.w;
    }
    if (field->text[0])
        hl_ui_text(ui, inside, 0, HL_COLOUR_TEXT, "%s", field->text);
    else if (hint)
        hl_ui_text(ui, inside, 0, HL_COLOUR_FAINT, "%s", hint);
    hl_ui_pop_clip(ui);
    if (!focused)
        hl_ui_offer_tip(ui, rect, tip);
    return result;
}
