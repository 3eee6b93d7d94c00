#include "monitor/player/inspect.h"
#include "monitor/window/canvas/canvas.h"
#include "monitor/window/panels/panels.h"
#include "monitor/window/shell/shell.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TOOLBAR_HEIGHT 34.0F
#define STATUS_HEIGHT 24.0F
#define TABS_HEIGHT 28.0F

static hl_mode mode_named(const char *name) {
    for (int mode = 0; name && mode < HL_MODE_COUNT; mode++)
        if (strcmp(name, hl_mode_names[mode]) == 0)
            return (hl_mode)mode;
    return HL_MODE_RGB;
}

hl_app *hl_app_create(const hl_window_options *options, hl_error *error) {
    hl_ui *ui = hl_ui_create(options->scale > 0 ? (float)options->scale : 1, error);
    if (!ui)
        return NULL;
    hl_app *app = hl_alloc(1, sizeof *app);
    app->ui = ui;
    app->panels = hl_panels_new();
    app->canvas = hl_canvas_new(mode_named(options->mode));
    app->shell = hl_alloc(1, sizeof *app->shell);
    app->shell->options = *options;
    if ((options->profile && !hl_panels_load_profile(app->panels, options->profile, error)) ||
        (options->stmt && !hl_panels_load_stmt(app->panels, options->stmt, error))) {
        hl_app_destroy(app);
        return NULL;
    }
    if (options->stmt || options->profile)
        hl_app_show_panel(app, options->stmt ? HL_PANEL_NEST : HL_PANEL_PROFILE);
    return app;
}

static void close_player(hl_app *app) {
    if (!app->player)
        return;
    if (app->model)
        hl_player_release(app->player);
    hl_player_close(app->player);
    app->player = NULL;
    app->model = NULL;
    app->look = (hl_look){0};
    app->status = (hl_player_status){0};
    app->shell->messages_seen = 0;
    hl_app_pick_nothing(app);
    hl_canvas_reset(app->canvas);
    hl_panels_reset(app->panels);
}

void hl_app_destroy(hl_app *app) {
    if (!app)
        return;
    hl_shell *shell = app->shell;
    close_player(app);
    for (size_t i = 0; i < shell->notices.count; i++)
        free(shell->notices.items[i].text);
    free(shell->notices.items);
    free(shell->processes.items);
    free(shell->command[0]);
    free(shell->command[1]);
    free(shell);
    hl_canvas_free(app->canvas);
    hl_panels_free(app->panels);
    hl_ui_destroy(app->ui);
    free(app->footprint.items);
    free(app);
}

bool hl_app_open(hl_app *app, hl_source *source, hl_error *error) {
    const hl_window_options *options = &app->shell->options;
    close_player(app);
    /* Paused until its breakpoints are set, or it could be past them already. */
    hl_player_options wanted = {.speed = options->speed,
                                .paused = true,
                                .memory = options->memory,
                                .spool = options->spool,
                                .wake = app->shell->wake};
    if (!(app->player = hl_player_open(source, &wanted, error)))
        return false;
    for (size_t i = 0; i < options->break_count; i++) {
        hl_condition condition;
        if (!hl_condition_parse(options->breaks[i], &condition, error) ||
            !hl_player_add_break(app->player, &condition, error))
            return false;
    }
    if (!options->paused)
        hl_player_play(app->player);
    app->status = hl_player_get_status(app->player);
    return true;
}

bool hl_app_open_path(hl_app *app, const char *path, hl_error *error) {
    const char *ending = strrchr(path, '.') ? strrchr(path, '.') : "";
    bool stmt = strcmp(ending, ".stmt") == 0;
    if (stmt || strcmp(ending, ".json") == 0 || strcmp(ending, ".txt") == 0) {
        if (!(stmt ? hl_panels_load_stmt : hl_panels_load_profile)(app->panels, path, error))
            return false;
        hl_app_show_panel(app, stmt ? HL_PANEL_NEST : HL_PANEL_PROFILE);
        if (stmt && !app->player)
            hl_app_say(app, HL_COLOUR_TEXT, "The .stmt will show beside a recording: open one next.");
        return true;
    }
    hl_source *source = hl_window_open_file(path, error);
    return source && hl_app_open(app, source, error);
}

void hl_app_set_view(hl_app *app, hl_app_view view) {
    app->shell->view = view;
}

void hl_app_only_func(hl_app *app, const char *name) {
    hl_canvas_only(app->canvas, name);
}

void hl_app_pick_nothing(hl_app *app) {
    app->has_func = app->has_element = false;
    app->picked = (hl_address){0};
    app->footprint.count = 0;
    app->pick_count++;
}

void hl_app_pick_func(hl_app *app, uint32_t func) {
    hl_app_pick_nothing(app);
    app->has_func = true;
    app->picked.func = func;
}

void hl_app_pick_element(hl_app *app, const hl_address *element) {
    hl_address copy = *element;
    hl_app_pick_func(app, copy.func);
    app->has_element = true;
    app->picked = copy;
}

void hl_app_reveal(hl_app *app) {
    hl_canvas_reveal(app);
}

const char *hl_app_func_name(const hl_app *app, uint32_t func) {
    const char *alias = hl_canvas_alias(app->canvas, func);
    return alias ? alias : app->model->funcs.items[func]->name;
}

void hl_app_show_panel(hl_app *app, const char *name) {
    for (int i = 0; i < hl_side_panel_count; i++)
        if (strcmp(hl_side_panels[i].name, name) == 0)
            app->shell->tab = i;
}

void hl_app_draw_by(hl_app *app, uint64_t time) {
    if (!app->shell->frame_due || time < app->shell->frame_due)
        app->shell->frame_due = time;
}

static void draw_side(hl_app *app, hl_rect area) {
    const char *names[16], *tips[16];
    int count = HL_MIN(hl_side_panel_count, (int)HL_COUNT(names));
    for (int i = 0; i < count; i++) {
        names[i] = hl_side_panels[i].name;
        tips[i] = hl_side_panels[i].tooltip;
    }
    hl_ui_fill(app->ui, area, HL_COLOUR_PANEL);
    hl_ui_tabs(app->ui, hl_cut_top(&area, TABS_HEIGHT), names, tips, count, &app->shell->tab);
    hl_ui_push_clip(app->ui, area);
    hl_ui_name(app->ui, area, "panel %s", names[app->shell->tab]);
    hl_side_panels[app->shell->tab].draw(app, area);
    hl_ui_pop_clip(app->ui);
}

/* Until the user drags it, a part's size follows the window's. */
static hl_rect split(hl_ui *ui, hl_rect *area, hl_side side, float *chosen, float usual, float least) {
    bool was_chosen = *chosen > 0;
    *chosen = was_chosen ? *chosen : usual;
    hl_rect part = hl_ui_split(ui, area, side, chosen, least);
    if (!was_chosen && *chosen == usual)
        *chosen = 0;
    return part;
}

static void draw_trace(hl_app *app, hl_rect area) {
    hl_shell *shell = app->shell;
    hl_ui *ui = app->ui;
    hl_status_draw(app, hl_cut_bottom(&area, STATUS_HEIGHT));
    hl_toolbar_draw(app, hl_cut_top(&area, TOOLBAR_HEIGHT));
    if (!shell->timeline_hidden) {
        hl_rect strip = split(ui, &area, HL_BOTTOM, &shell->timeline_height, fminf(300, area.h * 0.27F), 60);
        hl_ui_fill(ui, strip, HL_COLOUR_PANEL);
        hl_ui_push_clip(ui, strip);
        hl_ui_name(ui, strip, "timeline");
        hl_timeline_draw(app, strip);
        hl_ui_pop_clip(ui);
    }
    if (!shell->side_hidden)
        draw_side(app, split(ui, &area, HL_RIGHT, &shell->side_width, fmaxf(340, fminf(480, area.w * 0.29F)), 200));
    hl_canvas_draw(app, area, true);
    hl_cut_bottom(&area, HL_LEGEND_HEIGHT);
    hl_notices_draw(app, area);
}

static void draw_window(hl_app *app, hl_rect screen) {
    if (app->player) {
        draw_trace(app, screen);
        return;
    }
    hl_ui_fill(app->ui, screen, HL_COLOUR_PANEL);
    if (hl_panels_has_profile(app->panels))
        hl_profile_draw(app, screen);
    else
        hl_start_draw(app, screen);
    hl_notices_draw(app, screen);
}

void hl_app_frame(hl_app *app, int width, int height, const hl_ui_input *input) {
    hl_shell *shell = app->shell;
    hl_rect screen = hl_ui_begin(app->ui, width, height, input);
    app->now = input->time;
    shell->frame_due = 0;
    if (app->player) {
        app->look = hl_player_look(app->player);
        app->model = app->look.model;
        app->status = hl_player_get_status(app->player);
    }
    hl_keys_handle(app);
    hl_panels_update(app);
    hl_ui_block(app->ui, shell->dialog != HL_DIALOG_NONE);
    if (shell->view == HL_VIEW_CANVAS && app->player)
        hl_canvas_draw(app, screen, false);
    else
        draw_window(app, screen);
    hl_ui_block(app->ui, false);
    hl_dialog_draw(app, screen);
    if (app->model)
        hl_player_release(app->player);
    app->model = NULL;
    app->look = (hl_look){0};
    hl_canvas_finish(app->canvas);
    hl_ui_end(app->ui);
}
