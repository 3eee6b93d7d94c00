/* Making the window's parts, and opening sources and files in them. */
#include "monitor/window/shell/shell.h"
#include "monitor/player/inspect.h"
#include "monitor/window/app/sampled.h"
#include "monitor/window/canvas/canvas.h"
#include "monitor/window/panels/panels.h"
#include "monitor/window/shell/remember.h"

#include <stdlib.h>
#include <string.h>

static hl_mode mode_named(const char *name) {
    for (int mode = 0; name && mode < HL_MODE_COUNT; mode++)
        if (strcmp(name, hl_mode_names[mode]) == 0)
            return (hl_mode)mode;
    return HL_MODE_RGB;
}

static hl_app *create_parts(hl_ui *ui, const hl_window_options *options) {
    hl_app *app = hl_alloc(1, sizeof *app);
    app->ui = ui;
    app->sampled = hl_alloc(1, sizeof *app->sampled);
    app->panels = hl_panels_new();
    app->canvas = hl_canvas_new(mode_named(options->mode));
    app->shell = hl_alloc(1, sizeof *app->shell);
    app->shell->options = *options;
    hl_app_reset(app);
    return app;
}

hl_app *hl_shell_create_pane(const hl_app *window, const hl_window_options *options) {
    hl_app *app = create_parts(window->ui, options);
    app->borrows_ui = true;
    app->interactive = window->interactive;
    app->shell->wake = window->shell->wake;
    return app;
}

hl_app *hl_shell_create(const hl_window_options *options, hl_error *error) {
    hl_ui *ui = hl_ui_create(options->scale > 0 ? (float)options->scale : 1, error);
    if (!ui)
        return NULL;
    hl_app *app = create_parts(ui, options);
    if ((options->profile && !hl_panels_load_profile(app->panels, options->profile, error)) ||
        (options->stmt && !hl_panels_load_stmt(app->panels, options->stmt, error))) {
        hl_shell_destroy(app);
        return NULL;
    }
    if (options->stmt || options->profile)
        app->panel = options->stmt ? HL_PANEL_NEST : HL_PANEL_PROFILE;
    return app;
}

static void close_player(hl_app *app) {
    if (!app->player)
        return;
    hl_remember_closing(app);
    if (app->model)
        hl_player_release(app->player);
    hl_panels_reset(app->panels);
    hl_player_close(app->player);
    hl_app_reset(app);
    app->shell->messages_seen = 0;
    hl_ui_drop_pictures(app->ui);
    hl_canvas_reset(app->canvas);
    hl_sampled_fini(app->sampled);
}

void hl_shell_destroy(hl_app *app) {
    if (!app)
        return;
    hl_side_by_side_close(app);
    close_player(app);
    hl_remember_end(app);
    hl_viewpoint_fini(&app->shell->history.viewpoint);
    free(app->shell->processes.items);
    free(app->shell);
    hl_canvas_free(app->canvas);
    hl_panels_free(app->panels);
    free(app->sampled);
    hl_app_fini(app);
    free(app);
}

bool hl_shell_open(hl_app *app, hl_source *source, hl_error *error) {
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
    hl_remember_opened(app);
    if (!options->paused)
        hl_player_play(app->player);
    app->status = hl_player_get_status(app->player);
    return true;
}

bool hl_shell_open_path(hl_app *app, const char *path, hl_error *error) {
    const char *ending = strrchr(path, '.') ? strrchr(path, '.') : "";
    bool stmt = strcmp(ending, ".stmt") == 0;
    if (stmt || strcmp(ending, ".json") == 0 || strcmp(ending, ".txt") == 0) {
        if (!(stmt ? hl_panels_load_stmt : hl_panels_load_profile)(app->panels, path, error))
            return false;
        app->panel = stmt ? HL_PANEL_NEST : HL_PANEL_PROFILE;
        if (stmt && !app->player)
            hl_app_say(app, HL_COLOUR_TEXT, "The .stmt will show beside a recording: open one next.");
        return true;
    }
    hl_source *source = hl_window_open_file(path, error);
    if (source)
        hl_side_by_side_close(app);
    return source && hl_shell_open(app, source, error);
}
