/* The transport, the speed, and the buttons that open dialogs. */
#include "monitor/window/canvas/canvas.h"
#include "monitor/window/shell/shell.h"

#include <math.h>

#define ICON_WIDTH 28.0F
#define FASTEST 1e8

void hl_toolbar_toggle_play(hl_app *app) {
    if (app->status.playing)
        hl_player_pause(app->player);
    else
        hl_player_play(app->player);
}

void hl_toolbar_change_speed(hl_app *app, double factor) {
    const hl_player_status *status = &app->status;
    double pace = isfinite(status->pace) ? status->pace : status->rate > 0 ? status->rate : FASTEST / 10;
    double speed = fmax(1, round(pace * factor));
    hl_player_set_speed(app->player, speed > FASTEST || (factor > 1 && isinf(status->speed)) ? INFINITY : speed);
}

static hl_rect cut(hl_rect *row, float width, float gap) {
    hl_rect place = hl_cut_left(row, width);
    hl_cut_left(row, gap);
    return hl_centered(place, place.w, HL_ROW);
}

static void draw_transport(hl_app *app, hl_rect *row) {
    static const char *const steps[] = {"Packet", "Scope", "Task", "Run"};
    hl_ui *ui = app->ui;
    hl_player *player = app->player;
    bool playing = app->status.playing, live = app->status.live && app->status.reading;
    if (hl_ui_icon_button(ui, cut(row, ICON_WIDTH, 2), HL_ICON_FIRST, "first", "Go to the start\nKey\tHome"))
        hl_player_seek(player, 0);
    if (hl_ui_icon_button(ui, cut(row, ICON_WIDTH, 2), HL_ICON_BACK, "back", "Step back\nKey\t←"))
        hl_player_step(player, (hl_step)app->shell->step, false);
    if (hl_ui_icon_button(ui, cut(row, 40, 2), playing ? HL_ICON_PAUSE : HL_ICON_PLAY, playing ? "pause" : "play",
                          playing ? "Pause\nKey\tSpace" : "Play\nKey\tSpace"))
        hl_toolbar_toggle_play(app);
    if (hl_ui_icon_button(ui, cut(row, ICON_WIDTH, 2), HL_ICON_FORWARD, "forward", "Step forwards\nKey\t→"))
        hl_player_step(player, (hl_step)app->shell->step, true);
    if (hl_ui_icon_button(ui, cut(row, ICON_WIDTH, HL_GAP_SIZE), HL_ICON_LAST, "last",
                          live ? "Return to the present\nKey\tEnd" : "Go to the end\nKey\tEnd"))
        hl_player_go_present(player);
    if (row->w > 560)
        hl_ui_menu(
            ui, cut(row, 68, HL_GAP_SIZE), steps, (int)HL_COUNT(steps), &app->shell->step,
            "How far the step buttons go\nPacket\t← →\nScope\tShift ← →\nTask\tCtrl ← →\nRun\tPage Up, Page Down");
}

static void draw_speed(hl_app *app, hl_rect *row) {
    double speeds[] = {0, INFINITY, 1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, app->status.speed};
    char texts[HL_COUNT(speeds)][48] = {"Auto speed", "Max speed"};
    const char *items[HL_COUNT(speeds)];
    int count = (int)HL_COUNT(speeds), choice = count - 1;
    for (int i = count - 1; i >= 0; i--) {
        if (i >= 2)
            snprintf(texts[i], sizeof texts[i], "%s/s",
                     speeds[i] < 1 ? hl_number_text(speeds[i]).text : hl_rounded_text(speeds[i]).text);
        items[i] = texts[i];
        choice = speeds[i] == app->status.speed ? i : choice;
    }
    if (hl_ui_menu(app->ui, cut(row, 96, 0), items, choice < count - 1 ? count - 1 : count, &choice,
                   "Packets a second. Auto makes a run last about ten seconds.\nSlower, faster\t[ ]\nAuto, max\t0 m"))
        hl_player_set_speed(app->player, speeds[choice]);
}

static void dialog_button(hl_app *app, hl_rect *row, const char *label, hl_dialog dialog, const char *tip) {
    hl_rect place = hl_cut_right(row, hl_ui_text_width(app->ui, 0, label) + 18);
    hl_cut_right(row, HL_GAP_SIZE);
    if (hl_ui_button(app->ui, hl_centered(place, place.w, HL_ROW), label, tip))
        hl_dialog_open(app, dialog);
}

void hl_toolbar_draw(hl_app *app, hl_rect area) {
    hl_ui_fill(app->ui, area, HL_COLOUR_PANEL);
    hl_ui_fill(app->ui, hl_cut_bottom(&area, 1), HL_COLOUR_BORDER);
    hl_rect row = hl_inset(area, HL_PAD, 0);
    draw_transport(app, &row);
    draw_speed(app, &row);
    hl_ui_fill(app->ui, hl_centered(hl_cut_left(&row, 21), 1, 18), HL_COLOUR_BORDER);
    dialog_button(app, &row, "?", HL_DIALOG_KEYS, "List the keys\nKey\t?");
    if (row.w > 480) {
        dialog_button(app, &row, "Save", HL_DIALOG_SAVE, "Save all that has been seen as a recording\nKey\tCtrl S");
        dialog_button(app, &row, "Open", HL_DIALOG_OPEN, "Open a recording, a profile or a .stmt\nKey\tCtrl O");
    }
    if (app->status.can_filter && app->status.reading)
        dialog_button(app, &row, "Filter", HL_DIALOG_FILTER,
                      "Choose the Funcs and the region that the program sends\nKey\tF");
    hl_canvas_tools(app, row);
}
