/* Opening several recordings side by side, over whatever else the window shows. */
#include "monitor/source/file.h"
#include "monitor/window/shell/shell.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void hl_side_by_side_close(hl_app *app) {
    hl_side_by_side *shown = &app->shell->side_by_side;
    if (shown->count)
        hl_ui_drop_pictures(app->ui);
    hl_compare_free(shown->view);
    for (size_t i = 0; i < shown->count; i++)
        hl_shell_destroy(shown->panes[i]);
    free(shown->title);
    *shown = (hl_side_by_side){0};
}

static bool open_pane(hl_app *app, const hl_window_options *options, const char *path, hl_error *error) {
    hl_side_by_side *shown = &app->shell->side_by_side;
    struct stat about;
    if (strcmp(path, "-") == 0 || (stat(path, &about) == 0 && !S_ISREG(about.st_mode)))
        return hl_fail(error, "%s is no plain file, and a recording is read twice to be shown beside another", path);
    hl_source *source = hl_file_open(path, false, error);
    if (!source)
        return false;
    hl_window_options own = {.paused = true, .mode = options->mode, .memory = options->memory, .spool = options->spool};
    hl_app *pane = shown->panes[shown->count++] = hl_shell_create_pane(app, &own);
    return hl_shell_open(pane, source, error);
}

bool hl_side_by_side_open(hl_app *app, const hl_window_options *options, hl_error *error) {
    hl_side_by_side *shown = &app->shell->side_by_side;
    const hl_compare_options *compared = &options->compared;
    hl_side_by_side_close(app);
    shown->title = hl_strdup("");
    bool ok = true;
    for (size_t i = 0; ok && i < compared->count; i++) {
        ok = open_pane(app, options, compared->paths[i], error);
        hl_append(&shown->title, "%s%s", i ? " | " : "",
                  compared->labels[i] ? compared->labels[i] : compared->paths[i]);
    }
    if (ok && (shown->view = hl_compare_new(options, shown->panes, error)))
        return true;
    hl_side_by_side_close(app);
    return false;
}

static void take_request(hl_app *app) {
    const hl_window_options *own = &app->shell->options;
    hl_window_options options = {.mode = own->mode, .memory = own->memory, .spool = own->spool};
    options.compared = (hl_compare_options){.paths = {app->to_compare[0], app->to_compare[1]},
                                            .labels = {app->compare_labels[0], app->compare_labels[1]},
                                            .count = 2,
                                            .sync = HL_SYNC_AUTO,
                                            .known = app->compare_known};
    hl_error error;
    if (!(app->shell->side_by_side.closable = hl_side_by_side_open(app, &options, &error)))
        hl_app_say(app, HL_COLOUR_ERROR, "%s", error.message);
    else if (app->player && !app->status.live)
        hl_player_pause(app->player);
    hl_app_compare(app, NULL, NULL, HL_KNOWN_NOTHING);
}

bool hl_side_by_side_draw(hl_app *app, hl_rect screen) {
    hl_shell *shell = app->shell;
    hl_side_by_side *shown = &shell->side_by_side;
    if (app->to_compare[0])
        take_request(app);
    if (!shown->view)
        return false;
    shell->closing |= hl_keys_ask_to_quit(app);
    hl_history_announce(app);
    /* Playing takes processor time from the version that is being timed. */
    hl_compare_hold(shown->view, shell->options.rerun && shell->options.rerun->state == HL_RERUN_TIMING);
    hl_compare_style style = shell->canvas_only ? HL_COMPARE_CANVAS
                             : shown->closable  ? HL_COMPARE_CLOSABLE
                                                : HL_COMPARE_WINDOW;
    bool stays = hl_compare_draw(shown->view, screen, style);
    hl_cut_bottom(&screen, 90);
    hl_notices_draw(app, screen);
    for (size_t i = 0; i < shown->count; i++) {
        hl_app *pane = shown->panes[i];
        /* So that messages from several do not lie on one another. */
        while (app->interactive && pane->shell->messages_seen < pane->status.message_count)
            hl_notices_take_message(app, pane);
        for (; pane->notices.count; hl_app_drop_notice(pane, 0))
            hl_app_say(app, pane->notices.items[0].colour, "%s", pane->notices.items[0].text);
    }
    if (!stays) {
        hl_side_by_side_close(app);
        hl_ui_animate(app->ui);
    }
    return true;
}
