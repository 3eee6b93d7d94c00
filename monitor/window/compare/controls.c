/* The toolbar, the scrubber and the keys of the one cursor. The canvas has its own. */
#include "monitor/window/compare/compare_state.h"

#include <math.h>
#include <stdlib.h>

#define SMALL_STEP 0.002
#define LARGE_STEP 0.05

static void step(hl_compare_view *view, double by) {
    view->playing = false;
    hl_sync_move(view, view->cursor + by);
}

static void set_sync(hl_compare_view *view, hl_sync sync) {
    hl_error reason;
    if (!hl_sync_is_possible(view, sync, &reason)) {
        hl_app_say(view->leader->app, HL_COLOUR_WARNING, "%s.", reason.message);
        return;
    }
    view->sync = sync;
    hl_sync_move(view, view->cursor);
}

void hl_controls_keys(hl_compare_view *view) {
    static const struct {
        int key;
        double by;
    } steps[] = {{HL_KEY_LEFT, -SMALL_STEP},
                 {HL_KEY_RIGHT, SMALL_STEP},
                 {HL_SHIFT | HL_KEY_LEFT, -LARGE_STEP},
                 {HL_SHIFT | HL_KEY_RIGHT, LARGE_STEP},
                 {HL_KEY_HOME, -1},
                 {HL_KEY_END, 1}};
    hl_ui *ui = view->ui;
    for (size_t i = 0; i < HL_COUNT(steps); i++)
        if (hl_ui_key(ui, steps[i].key))
            step(view, steps[i].by);
    if (hl_ui_key(ui, ' '))
        hl_sync_toggle_play(view);
    view->pace = fmin(fmax(view->pace * (hl_ui_key(ui, '[') ? 0.5 : hl_ui_key(ui, ']') ? 2 : 1), 0x1p-12), 16);
    view->side_hidden ^= hl_ui_key(ui, 's');
    if (hl_ui_key(ui, HL_KEY_TAB))
        view->tab = (view->tab + 1) % hl_panel_tab_count(view);
    if (hl_ui_key(ui, '?'))
        hl_app_say(view->leader->app, HL_COLOUR_TEXT,
                   "Space plays, ← → step, and [ ] change the speed. The wheel zooms, and f fits. Keys 1 to 8 choose "
                   "the mode. Tab turns the side panel, and s hides it.");
    /* With nothing picked, Escape is left for closing the view. */
    if (view->picked_func >= 0 || hl_ui_get_input(ui)->key != HL_KEY_ESCAPE)
        hl_canvas_keys(view->leader->app);
}

static hl_rect cut(hl_rect *row, float width, float gap) {
    hl_rect place = hl_centered(hl_cut_left(row, width), width, HL_ROW);
    hl_cut_left(row, gap);
    return place;
}

bool hl_controls_draw_toolbar(hl_compare_view *view, hl_rect area, bool closable) {
    const char *const syncs[HL_SYNC_COUNT] = {view->panes[0].knows_output ? "By output" : "By share", "By time",
                                              "By packets"};
    hl_ui *ui = view->ui;
    hl_ui_fill(ui, area, HL_COLOUR_PANEL);
    hl_rect row = hl_inset(area, HL_PAD, 0);
    bool closed = closable && hl_ui_button(ui, cut(&row, 52, 12), "Back", "Close this comparison\nKey\tEscape");
    if (hl_ui_icon_button(ui, cut(&row, 28, 2), HL_ICON_FIRST, "first", "Go to the start\nKey\tHome"))
        step(view, -1);
    if (hl_ui_icon_button(ui, cut(&row, 40, 2), view->playing ? HL_ICON_PAUSE : HL_ICON_PLAY,
                          view->playing ? "pause" : "play",
                          "Play or pause\nKey\tSpace\nSlower, faster\t[ ]\nStep\t← →, further with Shift"))
        hl_sync_toggle_play(view);
    if (hl_ui_icon_button(ui, cut(&row, 28, HL_GAP_SIZE), HL_ICON_LAST, "last", "Go to the end\nKey\tEnd"))
        step(view, 1);
    int sync = view->sync;
    if (hl_ui_menu(ui, cut(&row, 100, 0), syncs, HL_SYNC_COUNT, &sync,
                   "What the cursor keeps equal\n"
                   "Output\tThe share of it that is stored; where that is unknown, the share of the run\n"
                   "Time\tMeasured, if all were; a trace is spread evenly over it\n"
                   "Packets\tThe number of loads, stores and other events"))
        set_sync(view, (hl_sync)sync);
    hl_ui_fill(ui, hl_centered(hl_cut_left(&row, 21), 1, 18), HL_COLOUR_BORDER);
    hl_canvas_tools(view->leader->app, row);
    return !closed;
}

void hl_controls_draw_scrubber(hl_compare_view *view, hl_rect area) {
    hl_ui *ui = view->ui;
    hl_ui_fill(ui, area, HL_COLOUR_PANEL);
    hl_ui_fill(ui, hl_cut_top(&area, 1), HL_COLOUR_BORDER);
    area = hl_inset(area, HL_PAD, 2);
    hl_rect label = hl_cut_left(&area, fminf(250, area.w / 2));
    double cursor = view->cursor;
    hl_ui_name(ui, area, "scrubber");
    if (hl_ui_slider(ui, area, &cursor, 0, 1, "The cursor of all the recordings\nStep\t← →, further with Shift"))
        step(view, cursor - view->cursor);
    char *text = hl_sync_text(view);
    hl_ui_text(ui, label, 0, HL_COLOUR_TEXT, "%s", text);
    free(text);
    if (view->pace != 1)
        hl_ui_text(ui, hl_inset(label, HL_PAD, 0), HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_DIM,
                   view->pace < 1 ? "1/%.0f×" : "%.0f×", fmax(view->pace, 1 / view->pace));
}
