/* Scroll areas, and the tables made of them. */
#include "monitor/window/widgets/state.h"

#include <math.h>

#define BAR_WIDTH 9.0F
#define CELL_PAD 6.0F
#define LEAST_SHARED_WIDTH 90.0F

static void scroll_bar(hl_ui *ui, hl_rect track, hl_scroll *scroll, float height) {
    float length = fmaxf(fminf(24, track.h / 2), track.h * track.h / height);
    float travel = track.h - length, most = height - track.h;
    hl_rect thumb = {track.x, track.y + travel * scroll->offset / most, track.w, length};
    hl_touch touch = hl_ui_touch(ui, track, scroll);
    if (touch.pressed && !hl_contains(thumb, touch.x, touch.y))
        scroll->offset = (touch.y - track.y - length / 2) * most / travel;
    scroll->offset = fmaxf(0, fminf(most, scroll->offset + touch.dy * most / travel));
    thumb.y = track.y + travel * scroll->offset / most;
    hl_ui_round(ui, hl_inset(thumb, 2, 1), 3, touch.hovered || touch.held ? HL_COLOUR_DIM : 0xff454c5aU);
}

hl_rect hl_ui_begin_scroll(hl_ui *ui, hl_rect rect, hl_scroll *scroll, float height) {
    scroll->offset = fmaxf(0, fminf(scroll->offset, height - rect.h));
    scroll->view = rect;
    if (height > rect.h && rect.h > 0)
        scroll_bar(ui, hl_cut_right(&rect, BAR_WIDTH), scroll, height);
    hl_ui_push_clip(ui, rect);
    return (hl_rect){rect.x, rect.y - roundf(scroll->offset), rect.w, height};
}

void hl_ui_end_scroll(hl_ui *ui, hl_scroll *scroll) {
    hl_ui_pop_clip(ui);
    float notches = hl_ui_wheel(ui, scroll->view);
    scroll->offset -= notches * 3 * HL_ROW;
    if (notches != 0)
        hl_ui_animate(ui);
}

void hl_ui_scroll_to(hl_ui *ui, hl_scroll *scroll, float top, float height) {
    scroll->offset = fminf(top, fmaxf(scroll->offset, top + height - scroll->view.h));
    hl_ui_animate(ui);
}

static void share_widths(hl_grid *grid, float room) {
    int sharers = 0;
    bool full = false;
    for (int i = 0; i < grid->column_count; i++) {
        float wanted = grid->columns[i].width > 0 ? grid->columns[i].width : LEAST_SHARED_WIDTH;
        full |= i > 0 && wanted > room;
        grid->widths[i] = full ? 0 : fminf(wanted, room);
        room -= grid->widths[i];
        sharers += !full && grid->columns[i].width <= 0;
    }
    for (int i = 0; i < grid->column_count; i++)
        if (grid->columns[i].width <= 0 && grid->widths[i] > 0)
            grid->widths[i] += room / (float)sharers;
}

static void draw_title(hl_ui *ui, hl_grid *grid, int index, hl_rect place) {
    const hl_column *column = &grid->columns[index];
    hl_touch touch = hl_ui_touch(ui, place, NULL);
    if (grid->sortable && touch.clicked) {
        grid->descending = grid->sorted_by == index + 1 ? !grid->descending : column->right;
        grid->sorted_by = index + 1;
        hl_ui_animate(ui);
    }
    bool sorted = grid->sorted_by == index + 1;
    hl_colour ink = sorted ? HL_COLOUR_ACCENT : grid->sortable && touch.hovered ? HL_COLOUR_TEXT : HL_COLOUR_DIM;
    hl_rect cell = hl_inset(place, CELL_PAD, 0);
    float width = hl_ui_text(ui, cell, column->right ? HL_TEXT_RIGHT : 0, ink, "%s", column->title);
    if (sorted) {
        float x = column->right ? cell.x + cell.w - width - 6 : cell.x + width + 6, y = cell.y + cell.h / 2;
        float way = grid->descending ? 2 : -2;
        hl_ui_triangle(ui, x - 3, y - way, x + 3, y - way, x, y + way, ink);
    }
    hl_ui_offer_tip(ui, place, column->tip);
}

void hl_ui_begin_grid(hl_ui *ui, hl_rect rect, hl_grid *grid, const hl_column *columns, int count, size_t rows) {
    grid->columns = columns;
    grid->column_count = HL_MIN(count, HL_MAX_COLUMNS);
    hl_rect header = hl_cut_top(&rect, HL_ROW);
    float height = (float)rows * HL_ROW;
    share_widths(grid, rect.w - (height > rect.h ? BAR_WIDTH : 0));
    hl_ui_fill(ui, (hl_rect){header.x, header.y + header.h - 1, header.w, 1}, HL_COLOUR_BORDER);
    for (int i = 0; i < grid->column_count && grid->widths[i] > 0; i++)
        draw_title(ui, grid, i, hl_cut_left(&header, grid->widths[i]));
    grid->content = hl_ui_begin_scroll(ui, rect, &grid->scroll, height);
    grid->first = HL_MIN(rows, (size_t)(grid->scroll.offset / HL_ROW));
    grid->end = HL_MIN(rows, (size_t)((grid->scroll.offset + rect.h) / HL_ROW) + 1);
}

hl_touch hl_ui_grid_row(hl_ui *ui, hl_grid *grid, size_t row, bool selected) {
    grid->row = (hl_rect){grid->content.x, grid->content.y + (float)row * HL_ROW, grid->content.w, HL_ROW};
    grid->next_column = 0;
    if (row % 2)
        hl_ui_fill(ui, grid->row, 0x05ffffffU);
    return hl_ui_row(ui, grid->row, selected);
}

hl_rect hl_grid_cell(hl_grid *grid) {
    hl_rect rest = grid->row;
    int index = grid->next_column++;
    if (index >= grid->column_count)
        return (hl_rect){0};
    for (int i = 0; i < index; i++)
        hl_cut_left(&rest, grid->widths[i]);
    return hl_inset(hl_cut_left(&rest, grid->widths[index]), CELL_PAD, 0);
}

void hl_ui_cell(hl_ui *ui, hl_grid *grid, hl_colour colour, const char *format, ...) {
    bool right = grid->next_column < grid->column_count && grid->columns[grid->next_column].right;
    HL_FORMAT_TEXT(format);
    hl_ui_text(ui, hl_grid_cell(grid), right ? HL_TEXT_RIGHT : 0, colour, "%s", text);
}

void hl_ui_end_grid(hl_ui *ui, hl_grid *grid) {
    hl_ui_end_scroll(ui, &grid->scroll);
}
