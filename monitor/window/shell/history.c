/* Which version the window shows. */
#include "monitor/window/app/sampled.h"
#include "monitor/window/shell/remember.h"
#include "monitor/window/shell/shell.h"

#include <stdlib.h>
#include <unistd.h>

bool hl_history_poll(hl_app *app, uint64_t *wait) {
    hl_rerun *rerun = app->shell->options.rerun;
    hl_history_view *view = &app->shell->history;
    uint64_t now = hl_now();
    if (!rerun)
        return false;
    *wait = HL_MIN(*wait, HL_RERUN_PERIOD);
    if (now < view->polled_at + HL_RERUN_PERIOD / 2)
        return false;
    view->polled_at = now;
    return hl_rerun_poll(rerun);
}

bool hl_version_can_be_opened(const hl_version *version) {
    char *path = hl_version_recording(version);
    bool is_there = access(path, R_OK) == 0;
    free(path);
    return is_there;
}

static void open_version(hl_app *app, const hl_version *version) {
    hl_history_view *view = &app->shell->history;
    hl_error error;
    char *path = hl_version_recording(version);
    hl_source *source = hl_window_open_file(path, &error);
    free(path);
    if (source) {
        free(source->label);
        source->label = hl_format("version %u", version->number);
    }
    if (source && app->model) {
        hl_viewpoint_take(&view->viewpoint, app);
        view->viewpoint.playing |= view->is_held;
        view->is_held = false;
        hl_remember_place(app);
    }
    if (source && hl_shell_open(app, source, &error)) {
        view->shown_before = view->shown;
        view->shown = version->number;
    } else {
        hl_app_say(app, HL_COLOUR_ERROR, "Version %u cannot be opened: %s", version->number, error.message);
    }
    if (app->player && !app->model) {
        if (view->viewpoint.stage)
            hl_player_pause(app->player);
        hl_app_look(app);
        hl_sampled_update(app);
    }
}

/* Playing takes processor time from the version that is being timed. */
static void hold_while_timing(hl_app *app, const hl_rerun *rerun) {
    hl_history_view *view = &app->shell->history;
    if (rerun->state == HL_RERUN_TIMING && view->held_for != rerun->began) {
        view->held_for = rerun->began;
        if (app->status.playing && app->status.state != HL_PLAYER_ENDED) {
            hl_player_pause(app->player);
            view->is_held = true;
        }
    } else if (rerun->state == HL_RERUN_WAITING && view->is_held) {
        hl_player_play(app->player);
        view->is_held = false;
    }
}

void hl_history_announce(hl_app *app) {
    const hl_rerun *rerun = app->shell->options.rerun;
    hl_history_view *view = &app->shell->history;
    const hl_version *latest = rerun && rerun->state == HL_RERUN_WAITING ? rerun->latest : NULL;
    if (!latest || latest->number <= view->announced)
        return;
    view->announced = latest->number;
    if (latest->number <= view->heard)
        return;
    if (latest->error)
        hl_app_say(app, HL_COLOUR_ERROR, "Version %u failed: %s", latest->number, latest->error);
    else
        hl_app_say(app, HL_COLOUR_TEXT, "Version %u is ready; Back shows it.", latest->number);
}

void hl_history_update(hl_app *app) {
    const hl_rerun *rerun = app->shell->options.rerun;
    hl_history_view *view = &app->shell->history;
    if (!rerun)
        return;
    const hl_versions *versions = &rerun->versions;
    unsigned newest = versions->all.count ? versions->all.items[versions->all.count - 1]->number : 0;
    if (newest != view->heard) {
        view->heard = view->chosen = newest;
        view->list.offset = view->details.offset = 0;
    }
    if (rerun->ready != view->followed)
        view->followed = view->wanted = rerun->ready;
    const hl_version *wanted = hl_versions_find(versions, view->wanted);
    view->wanted = 0;
    if (wanted)
        open_version(app, wanted);
    if (!app->model)
        return;
    hl_viewpoint_return(&view->viewpoint, app);
    hold_while_timing(app, rerun);
}
