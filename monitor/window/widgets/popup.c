/* Menus and tooltips, which float over everything else. */
#include "monitor/window/widgets/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MENU_PAD 4.0F
#define TOOLTIP_WIDTH 380.0F

void hl_ui_close_menu(hl_ui *ui) {
    for (size_t i = 0; i < ui->menu.items.count; i++)
        free(ui->menu.items.items[i]);
    free(ui->menu.items.items);
    ui->menu = (hl_open_menu){0};
}

static void open_menu(hl_ui *ui, hl_rect button, const char *const *items, int count, int choice) {
    hl_open_menu *menu = &ui->menu;
    *menu = (hl_open_menu){.owner = hl_ui_identify(button, NULL), .current = choice, .lit = choice, .chosen = -1};
    float width = button.w;
    for (int i = 0; i < count; i++) {
        HL_PUSH(menu->items, hl_strdup(items[i]));
        width = fmaxf(width, hl_ui_text_width(ui, 0, items[i]) + 2 * HL_PAD + 2 * MENU_PAD);
    }
    width = fminf(width, ui->screen.w);
    float below = ui->screen.h - button.y - button.h, wanted = (float)count * HL_ROW + 4 * MENU_PAD;
    bool drops = below >= wanted || below >= button.y;
    int rows = HL_MAX(1, HL_MIN(count, (int)(((drops ? below : button.y) - 4 * MENU_PAD) / HL_ROW)));
    float height = (float)rows * HL_ROW + 2 * MENU_PAD;
    menu->list = (hl_rect){fminf(button.x, ui->screen.w - width),
                           drops ? button.y + button.h + 3 : button.y - height - 3, width, height};
    menu->first = HL_MAX(0, choice - rows + 1);
}

bool hl_ui_menu(hl_ui *ui, hl_rect rect, const char *const *items, int count, int *choice, const char *tip) {
    hl_touch touch = hl_ui_touch(ui, rect, NULL);
    int before = *choice;
    if (touch.pressed && count > 0)
        open_menu(ui, rect, items, count, *choice);
    bool open = ui->menu.owner == hl_ui_identify(rect, NULL);
    ui->menu.seen |= open;
    if (open && ui->menu.chosen >= 0) {
        if (ui->menu.chosen < count)
            *choice = ui->menu.chosen;
        hl_ui_close_menu(ui);
    }
    hl_ui_plate(ui, rect, touch, open);
    hl_rect inside = hl_inset(rect, 6, 0), arrow = hl_cut_right(&inside, 11);
    if (*choice >= 0 && *choice < count)
        hl_ui_text(ui, inside, 0, HL_COLOUR_TEXT, "%s", items[*choice]);
    float x = arrow.x + 7.5F, y = arrow.y + arrow.h / 2;
    if (arrow.w >= 11)
        hl_ui_triangle(ui, x - 3.5F, y - 1.5F, x + 3.5F, y - 1.5F, x, y + 2.5F, HL_COLOUR_DIM);
    hl_ui_offer_tip(ui, rect, tip);
    return *choice != before;
}

static int rows_in_view(const hl_open_menu *menu) {
    return (int)lroundf((menu->list.h - 2 * MENU_PAD) / HL_ROW);
}

void hl_ui_begin_popups(hl_ui *ui) {
    hl_open_menu *menu = &ui->menu;
    hl_ui_input *input = &ui->input;
    if (!menu->owner)
        return;
    int count = (int)menu->items.count, rows = rows_in_view(menu);
    hl_rect inside = hl_inset(menu->list, 0, MENU_PAD);
    bool over = hl_contains(inside, input->x, input->y);
    menu->seen = false;
    menu->first = HL_MAX(0, HL_MIN(count - rows, menu->first - (int)lroundf(input->wheel_y * 3)));
    if (over && (input->x != ui->last_x || input->y != ui->last_y || input->wheel_y != 0 || input->released))
        menu->lit = HL_MIN(count - 1, menu->first + (int)((input->y - inside.y) / HL_ROW));
    if (input->key == HL_KEY_UP || input->key == HL_KEY_DOWN) {
        menu->lit = (menu->lit + (input->key == HL_KEY_UP ? count - 1 : 1)) % count;
        menu->first = HL_MAX(0, HL_MIN(menu->lit, HL_MAX(menu->first, menu->lit - rows + 1)));
    }
    if ((over && input->released) || input->key == HL_KEY_ENTER)
        menu->chosen = menu->lit;
    if ((!over && input->pressed) || input->key == HL_KEY_ESCAPE)
        hl_ui_close_menu(ui);
    *input = (hl_ui_input){.time = input->time, .x = input->x, .y = input->y, .down = input->down};
}

static void draw_menu(hl_ui *ui) {
    const hl_open_menu *menu = &ui->menu;
    int rows = rows_in_view(menu);
    hl_ui_card(ui, menu->list);
    hl_rect area = hl_inset(menu->list, MENU_PAD, MENU_PAD);
    if ((size_t)rows < menu->items.count) {
        float step = area.h / (float)menu->items.count;
        hl_ui_fill(ui, (hl_rect){area.x + area.w, area.y + step * (float)menu->first, 2, step * (float)rows},
                   HL_COLOUR_DIM);
    }
    for (int i = menu->first; i < menu->first + rows && i < (int)menu->items.count; i++) {
        hl_rect row = hl_cut_top(&area, HL_ROW);
        if (i == menu->lit)
            hl_ui_round(ui, row, 3, HL_COLOUR_SELECTED);
        hl_ui_text(ui, hl_inset(row, HL_PAD, 0), 0, i == menu->current ? HL_COLOUR_ACCENT : HL_COLOUR_TEXT, "%s",
                   menu->items.items[i]);
    }
}

bool hl_ui_tooltip(hl_ui *ui, hl_rect rect, const char *format, ...) {
    if (!hl_ui_hovered(ui, rect))
        return false;
    HL_FORMAT_TEXT(format);
    memcpy(ui->tooltip, text, strlen(text) + 1);
    return true;
}

void hl_ui_tooltip_add(hl_ui *ui, const char *format, ...) {
    HL_FORMAT_TEXT(format);
    size_t used = strlen(ui->tooltip), added = strnlen(text, sizeof ui->tooltip - 1 - used);
    *(char *)mempcpy(ui->tooltip + used, text, added) = 0;
}

typedef struct tip_line {
    const char *label, *text; /* `label` may be NULL. */
} tip_line;

static void draw_tooltip(hl_ui *ui, char *tooltip) {
    tip_line lines[48];
    size_t count = 0;
    float labels = 0, width = 0, height = 0;
    for (char *line; count < HL_COUNT(lines) && tooltip && *tooltip && (line = strsep(&tooltip, "\n")); count++) {
        const char *first = strsep(&line, "\t");
        lines[count] = line ? (tip_line){first, line} : (tip_line){NULL, first};
        if (line)
            labels = fmaxf(labels, hl_ui_text_width(ui, 0, first) + 12);
    }
    for (size_t i = 0; i < count; i++)
        width = fmaxf(width, (lines[i].label ? labels : 0) + hl_ui_text_width(ui, 0, lines[i].text) + 1);
    width = fminf(width, fminf(TOOLTIP_WIDTH + labels, ui->screen.w - 4 * HL_PAD));
    for (size_t i = 0; i < count; i++)
        height += hl_ui_paragraph_height(ui, width - (lines[i].label ? labels : 0), 0, lines[i].text);

    hl_rect card = {ui->input.x + 16, ui->input.y + 20, width + 2 * HL_PAD, height + 12};
    card.x = fmaxf(0, fminf(card.x, ui->screen.w - card.w - 4));
    if (card.y + card.h > ui->screen.h - 4)
        card.y = fmaxf(0, ui->input.y - 12 - card.h);
    hl_ui_card(ui, card);
    hl_ui_name(ui, card, "tooltip");
    hl_rect area = hl_inset(card, HL_PAD, 6);
    for (size_t i = 0; i < count; i++) {
        hl_rect rest = area;
        if (lines[i].label) {
            hl_rect column = hl_cut_left(&rest, labels);
            hl_ui_text(ui, hl_cut_top(&column, HL_LINE), 0, HL_COLOUR_DIM, "%s", lines[i].label);
        }
        hl_ui_paragraph(ui, &rest, 0, HL_COLOUR_TEXT, "%s", lines[i].text);
        hl_cut_top(&area, rest.y - area.y);
    }
}

void hl_ui_end_popups(hl_ui *ui) {
    if (ui->menu.owner && !ui->menu.seen)
        hl_ui_close_menu(ui);
    ui->blocked = true;
    /* After a click, a tooltip would hide the result until the pointer moves on. */
    bool just_clicked = ui->input.x == ui->press_x && ui->input.y == ui->press_y;
    if (ui->menu.owner)
        draw_menu(ui);
    else if (*ui->tooltip && !ui->input.down && !just_clicked)
        draw_tooltip(ui, ui->tooltip);
}
