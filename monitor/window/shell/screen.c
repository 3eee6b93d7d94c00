/* A frame of the whole window: where each part goes, and the order in which they are drawn. */
#include "monitor/window/app/sampled.h"
#include "monitor/window/canvas/canvas.h"
#include "monitor/window/panels/panels.h"
#include "monitor/window/shell/remember.h"
#include "monitor/window/shell/shell.h"

#include <math.h>

#define TOOLBAR_HEIGHT 34.0F
#define STATUS_HEIGHT 24.0F
#define TABS_HEIGHT 28.0F
#define RACING_RATE 1e6 /* Packets a second. */

void hl_shell_draw_by(hl_app *app, uint64_t time) {
    if (!app->shell->frame_due || time < app->shell->frame_due)
        app->shell->frame_due = time;
}

static void draw_side(hl_app *app, hl_rect area) {
    const char *names[HL_PANEL_COUNT], *tips[HL_PANEL_COUNT];
    for (int i = 0; i < HL_PANEL_COUNT; i++) {
        names[i] = hl_side_panels[i].name;
        tips[i] = hl_side_panels[i].tooltip;
    }
    hl_ui_fill(app->ui, area, HL_COLOUR_PANEL);
    hl_ui_tabs(app->ui, hl_cut_top(&area, TABS_HEIGHT), names, tips, HL_PANEL_COUNT, &app->panel);
    hl_ui_push_clip(app->ui, area);
    hl_ui_name(app->ui, area, "panel %s", names[app->panel]);
    hl_side_panels[app->panel].draw(app, area);
    hl_ui_pop_clip(app->ui);
}

static void draw_trace(hl_app *app, hl_rect area) {
    hl_shell *shell = app->shell;
    hl_ui *ui = app->ui;
    hl_status_draw(app, hl_cut_bottom(&area, STATUS_HEIGHT));
    hl_toolbar_draw(app, hl_cut_top(&area, TOOLBAR_HEIGHT));
    if (!shell->overview_hidden)
        hl_overview_draw(app, &area);
    if (!shell->timeline_hidden) {
        /* Untraced code has no pictures, and the timeline tells the most. */
        float usual = hl_shell_is_by_clock(app) ? fminf(480, area.h * 0.48F)
                      : app->status.untraced    ? fminf(340, area.h * 0.34F)
                                                : fminf(300, area.h * 0.27F);
        hl_rect strip = hl_ui_split(ui, &area, HL_BOTTOM, &shell->timeline_height, usual, 60);
        hl_ui_fill(ui, strip, HL_COLOUR_PANEL);
        hl_ui_push_clip(ui, strip);
        hl_ui_name(ui, strip, "timeline");
        hl_timeline_draw(app, strip);
        hl_ui_pop_clip(ui);
    }
    if (!shell->side_hidden)
        draw_side(app,
                  hl_ui_split(ui, &area, HL_RIGHT, &shell->side_width, fmaxf(340, fminf(480, area.w * 0.29F)), 200));
    if (!hl_assembly_draw(app, area))
        hl_canvas_draw(app, area, true);
    hl_cut_bottom(&area, HL_LEGEND_HEIGHT);
    hl_notices_draw(app, area);
}

static void draw_window(hl_app *app, hl_rect screen) {
    if (hl_history_draw(app, &screen))
        return;
    if (app->player) {
        draw_trace(app, screen);
        return;
    }
    hl_ui_fill(app->ui, screen, HL_COLOUR_PANEL);
    if (hl_panels_has_profile(app->panels)) {
        hl_overview_draw(app, &screen);
        hl_profile_draw(app, screen);
    } else {
        hl_start_draw(app, screen);
    }
    hl_notices_draw(app, screen);
}

void hl_shell_frame(hl_app *app, int width, int height, const hl_ui_input *input) {
    hl_shell *shell = app->shell;
    hl_rect screen = hl_ui_begin(app->ui, width, height, input);
    app->now = input->time;
    shell->frame_due = 0;
    if (hl_side_by_side_draw(app, screen)) {
        hl_ui_end(app->ui);
        return;
    }
    if (app->player)
        hl_app_look(app);
    app->racing = isinf(app->status.pace) && !hl_shell_is_by_clock(app) &&
                  (app->status.state == HL_PLAYER_PLAYING || (app->status.playing && app->status.rate > RACING_RATE));
    hl_sampled_update(app);
    hl_history_update(app);
    hl_keys_handle(app);
    hl_panels_update(app);
    hl_ui_block(app->ui, shell->dialog != HL_DIALOG_NONE);
    if (shell->canvas_only && app->player)
        hl_canvas_draw(app, screen, false);
    else
        draw_window(app, screen);
    hl_ui_block(app->ui, false);
    hl_dialog_draw(app, screen);
    hl_remember_update(app);
    if (app->model)
        hl_player_release(app->player);
    app->model = NULL;
    app->look = (hl_look){0};
    if (app->to_compare[0])
        hl_ui_animate(app->ui);
    hl_ui_end(app->ui);
}
