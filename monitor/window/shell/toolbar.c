/* The transport, the speed, and the buttons that open dialogs. */
#include "monitor/window/canvas/canvas.h"
#include "monitor/window/panels/panels.h"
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

void hl_toolbar_step(hl_app *app, hl_step step, bool forwards) {
    if (app->status.untraced && step == HL_STEP_RUN) {
        hl_timeline_step_run(app, forwards);
    } else if (hl_shell_is_by_clock(app) && step == HL_STEP_PACKET) {
        uint64_t time = hl_activity_step(hl_player_timeline(app->player), app->status.time, forwards);
        hl_player_pause(app->player);
        hl_player_seek_time(app->player, time ? time : app->status.time);
    } else {
        hl_player_step(app->player, step, forwards);
    }
}

void hl_toolbar_go_to_start(hl_app *app) {
    bool in_capture = app->status.untraced && app->status.in_traced_run;
    hl_timeline *timeline = hl_player_timeline(app->player);
    hl_player_seek(app->player, in_capture ? hl_timeline_traced(timeline, app->status.position - 1).begin + 1 : 0);
}

void hl_toolbar_capture(hl_app *app) {
    hl_error error;
    if (app->status.capturing)
        return;
    if (!app->status.untraced && app->status.can_capture)
        hl_app_say(app, HL_COLOUR_TEXT, "There is no untraced run to capture.");
    else if (!app->status.can_capture)
        hl_app_say(app, HL_COLOUR_TEXT, "Only a running program's run can be captured.");
    else if (!hl_player_capture(app->player, &error))
        hl_app_say(app, HL_COLOUR_ERROR, "%s", error.message);
}

void hl_toolbar_set_speed(hl_app *app, double speed) {
    (hl_shell_is_by_clock(app) ? hl_player_set_clock_speed : hl_player_set_speed)(app->player, speed);
}

void hl_toolbar_change_speed(hl_app *app, double factor) {
    const hl_player_status *status = &app->status;
    if (hl_shell_is_by_clock(app)) {
        double now = isfinite(status->clock_pace) ? status->clock_pace : 1;
        hl_player_set_clock_speed(app->player, fmin(fmax(now * factor, 1 / FASTEST), FASTEST));
        return;
    }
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
    const char *const steps[] = {hl_shell_is_by_clock(app) ? "Sample" : "Packet", "Scope", "Task", "Run"};
    hl_ui *ui = app->ui;
    hl_player *player = app->player;
    bool playing = app->status.playing, live = app->status.live && app->status.reading;
    if (hl_ui_icon_button(ui, cut(row, ICON_WIDTH, 2), HL_ICON_FIRST, "first", "Go to the start\nKey\tHome"))
        hl_toolbar_go_to_start(app);
    if (hl_ui_icon_button(ui, cut(row, ICON_WIDTH, 2), HL_ICON_BACK, "back", "Step back\nKey\t←"))
        hl_toolbar_step(app, (hl_step)app->shell->step, false);
    if (hl_ui_icon_button(ui, cut(row, 40, 2), playing ? HL_ICON_PAUSE : HL_ICON_PLAY, playing ? "pause" : "play",
                          playing ? "Pause\nKey\tSpace" : "Play\nKey\tSpace"))
        hl_toolbar_toggle_play(app);
    if (hl_ui_icon_button(ui, cut(row, ICON_WIDTH, 2), HL_ICON_FORWARD, "forward", "Step forwards\nKey\t→"))
        hl_toolbar_step(app, (hl_step)app->shell->step, true);
    if (hl_ui_icon_button(ui, cut(row, ICON_WIDTH, HL_GAP_SIZE), HL_ICON_LAST, "last",
                          live ? "Return to the present\nKey\tEnd" : "Go to the end\nKey\tEnd"))
        hl_player_go_present(player);
    char tip[160];
    snprintf(tip, sizeof tip,
             "How far the step buttons go\n%s\t← →\nScope\tShift ← →\nTask\tCtrl ← →\nRun\tPage Up, Page Down",
             steps[0]);
    if (row->w > 560)
        hl_ui_menu(ui, cut(row, app->status.untraced ? 74 : 68, HL_GAP_SIZE), steps, (int)HL_COUNT(steps),
                   &app->shell->step, tip);
}

static void draw_clock_speed(hl_app *app, hl_rect *row) {
    double asked = app->status.clock_speed, speeds[] = {0, INFINITY, 1, 1e-1, 1e-2, 1e-3, 1e-4, asked};
    char texts[HL_COUNT(speeds)][48] = {"Auto speed", "Max speed", "Real time"};
    const char *items[HL_COUNT(speeds)];
    int count = (int)HL_COUNT(speeds), choice = count - 1;
    for (int i = count - 1; i >= 0; i--) {
        if (i >= 3 && speeds[i] > 0)
            snprintf(texts[i], sizeof texts[i], speeds[i] < 1 ? "1/%s ×" : "%s ×",
                     hl_brief_number(fmax(speeds[i], 1 / speeds[i]), 3).text);
        items[i] = texts[i];
        choice = speeds[i] == asked ? i : choice;
    }
    if (hl_ui_menu(
            app->ui, cut(row, 96, 0), items, choice < count - 1 ? count - 1 : count, &choice,
            "How fast the cursor goes; the program never waits for it. Auto stays at a running program's present, "
            "and in a recording passes over the time between runs.\nSlower, faster\t[ ]\nAuto, max\t0 m"))
        hl_player_set_clock_speed(app->player, speeds[choice]);
}

static void draw_capture(hl_app *app, hl_rect *row) {
    const hl_player_status *status = &app->status;
    bool lit = status->capturing;
    hl_cut_left(row, HL_PAD);
    if (hl_ui_toggle(
            app->ui, cut(row, 88, HL_GAP_SIZE), lit ? "Capturing…" : "Capture", &lit,
            lit ? "Waiting for the next run. The first capture of a pipeline compiles a traced copy of it."
                : "Trace the next run element by element, on its real inputs. The program then goes on at full "
                  "speed.\nKey\tC"))
        hl_toolbar_capture(app);
    lit = status->following;
    if (hl_ui_toggle(app->ui, cut(row, 44, 0), "Live", &lit, "Follow the running program\nKey\tEnd"))
        (lit ? hl_player_go_present : hl_player_pause)(app->player);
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
    (hl_shell_is_by_clock(app) ? draw_clock_speed : draw_speed)(app, &row);
    if (app->status.untraced && app->status.can_capture)
        draw_capture(app, &row);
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
