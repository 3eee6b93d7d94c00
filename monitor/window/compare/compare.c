/* The view's life, and where each part of a frame goes. */
#include "monitor/window/app/sampled.h"
#include "monitor/window/compare/compare_state.h"
#include "monitor/window/panels/panels.h"
#include "proto/os/thread_start.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TOOLBAR_HEIGHT 34.0F
#define SCRUBBER_HEIGHT 28.0F

static void *compare(void *context) {
    hl_compare_view *view = context;
    view->failed = !hl_lineup_read(&view->lineup, view->diff_options, &view->failure);
    view->compared = true;
    return NULL;
}

/* That part of the paths does not tell them apart. */
static size_t common_folder_length(const hl_compare_options *compared) {
    const char *first = compared->paths[0];
    size_t length = strlen(first);
    for (size_t i = 0; i < compared->count; i++)
        while (length && (first[length - 1] != '/' || strncmp(first, compared->paths[i], length) != 0))
            length--;
    return length;
}

hl_compare_view *hl_compare_new(const hl_window_options *options, hl_app *const *apps, hl_error *error) {
    const hl_compare_options *compared = &options->compared;
    hl_compare_view *view = hl_alloc(1, sizeof *view);
    *view = (hl_compare_view){
        .ui = apps[0]->ui,
        .count = compared->count,
        .leader = view->panes,
        .diff_options.tolerance = compared->tolerance,
        .known = compared->known,
        .sync = compared->sync,
        .playing = !options->paused,
        .packet_rate = options->speed,
        .pace = 1,
        .only_func = -1,
        .picked_func = -1,
    };
    const char *paths[HL_MAX_COMPARED], *labels[HL_MAX_COMPARED];
    size_t folder = common_folder_length(compared);
    for (size_t i = 0; i < view->count; i++) {
        hl_pane *pane = &view->panes[i];
        *pane = (hl_pane){.view = view, .app = apps[i], .letter = (char)('A' + i), .pick_count = apps[i]->pick_count};
        paths[i] = pane->path = hl_strdup(compared->paths[i]);
        labels[i] = pane->label = hl_strdup(compared->labels[i] ? compared->labels[i] : compared->paths[i] + folder);
    }
    hl_lineup_init(&view->lineup, paths, labels, view->count, options->memory);
    if ((view->has_thread = hl_thread_start(&view->thread, "hlive-compare", compare, view, error)))
        return view;
    hl_compare_free(view);
    return NULL;
}

static void join(hl_compare_view *view) {
    if (view->has_thread)
        pthread_join(view->thread, NULL);
    view->has_thread = false;
}

void hl_compare_free(hl_compare_view *view) {
    if (!view)
        return;
    view->lineup.stop = true;
    join(view);
    for (hl_pane *pane = view->panes; pane < view->panes + view->count; pane++) {
        free(pane->progress.items);
        free(pane->path);
        free(pane->label);
    }
    hl_lineup_fini(&view->lineup);
    free(view);
}

static int cell_of(const void *context, const char *pipeline, const char *name) {
    const hl_pane *pane = context;
    int func = hl_lineup_find(pane->side, pipeline, name), only = pane->view->only_func;
    return only < 0 ? func : func == only ? 0 : -1;
}

/* The geometric mean over all traced Funcs that make a picture; 0 if nothing was traced. */
static double typical_aspect(const hl_lineup *lineup) {
    double sum = 0, pictures = 0;
    bool traced = false;
    for (size_t side = 0; side < lineup->count; side++) {
        const hl_model *model = &lineup->sides[side].recording.analysis.model;
        traced |= model->funcs.count > 0;
        for (size_t i = 0; i < model->funcs.count; i++) {
            const hl_func *func = model->funcs.items[i];
            hl_slice slice = hl_func_slice(func);
            if (slice.x_axis < 0 || slice.y_axis < 0)
                continue;
            double width = (double)hl_func_extent(func, (unsigned)slice.x_axis);
            double height = (double)hl_func_extent(func, (unsigned)slice.y_axis);
            sum += width > 4 && height > 4 ? log(width / height) : 0;
            pictures += width > 4 && height > 4;
        }
    }
    return pictures > 0 ? exp(sum / pictures) : traced ? 1.3 : 0;
}

static bool get_ready(hl_compare_view *view, hl_error *error) {
    double aspect = typical_aspect(&view->lineup);
    for (size_t i = 0; i < view->count; i++) {
        hl_pane *pane = &view->panes[i];
        pane->side = &view->lineup.sides[i];
        pane->layout = (hl_fixed_layout){view->lineup.func_count, aspect, cell_of, pane};
        hl_canvas_fix(pane->app->canvas, &pane->layout);
    }
    view->ready = true;
    return hl_sync_prepare(view, error);
}

bool hl_compare_wait_ready(hl_compare_view *view, hl_error *error) {
    join(view);
    if (view->failed) {
        *error = view->failure;
        return false;
    }
    for (size_t i = 0; i < view->count; i++)
        if (!hl_player_wait_read(view->panes[i].app->player, error))
            return false;
    return get_ready(view, error);
}

bool hl_compare_show_only(hl_compare_view *view, const char *func, hl_error *error) {
    char *known = hl_strdup("");
    for (size_t i = 0; i < view->count && view->only_func < 0; i++)
        view->only_func = hl_lineup_find(view->panes[i].side, NULL, func);
    for (size_t i = 0; i < view->count; i++)
        view->panes[i].layout.count = 1;
    for (size_t i = 0; i < view->lineup.func_count; i++)
        hl_append(&known, "%s%s", i ? ", " : "", hl_lineup_name(&view->lineup, i));
    bool ok = view->only_func >= 0 || hl_fail(error, "no Func is called %s; the recordings have: %s", func, known);
    free(known);
    return ok;
}

bool hl_compare_go_to(hl_compare_view *view, double cursor, hl_error *error) {
    hl_sync_move(view, cursor);
    for (size_t i = 0; i < view->count; i++)
        if (!hl_player_wait(view->panes[i].app->player, error))
            return false;
    return true;
}

/* Returns whether the wait is over. */
static bool draw_wait(hl_compare_view *view, hl_rect screen) {
    bool done = view->compared;
    hl_ui_fill(view->ui, screen, HL_COLOUR_PANEL);
    if (done && view->failed) {
        hl_ui_empty(view->ui, screen, "These cannot be compared", view->failure.message);
        return false;
    }
    for (size_t i = 0; i < view->count; i++) {
        hl_player_status status = hl_player_get_status(view->panes[i].app->player);
        done &= !status.reading || status.spool_bytes >= status.spool_limit / 2;
    }
    hl_error complaint;
    if (done && !get_ready(view, &complaint))
        hl_app_say(view->leader->app, HL_COLOUR_WARNING, "--by is set aside, since %s.", complaint.message);
    if (!done)
        hl_ui_empty(view->ui, screen, "Comparing the recordings…", hl_share_text(view->lineup.read).text);
    hl_ui_animate(view->ui);
    return done;
}

static void look(hl_app *app) {
    app->now = hl_ui_get_input(app->ui)->time;
    hl_app_look(app);
    hl_sampled_update(app);
    hl_panels_update(app);
}

static void release(hl_app *app) {
    hl_player_release(app->player);
    app->model = NULL;
    app->look = (hl_look){0};
}

static void follow_leader(hl_compare_view *view) {
    for (size_t i = 0; i < view->count; i++)
        if (&view->panes[i] != view->leader)
            hl_canvas_follow(view->panes[i].app->canvas, view->leader->app->canvas);
}

static void draw_panes(hl_compare_view *view, hl_rect area, bool controls) {
    hl_rect legend = hl_cut_bottom(&area, area.h > 100.0F * (float)view->count ? HL_LEGEND_HEIGHT : 0);
    float height = floorf(area.h / (float)view->count);
    bool may_change_leader = !hl_ui_get_input(view->ui)->down && hl_ui_focused(view->ui, NULL);
    hl_canvas *canvases[HL_MAX_COMPARED];
    hl_ui_fill(view->ui, area, HL_COLOUR_GROUND);
    follow_leader(view);
    for (size_t i = 0; i < view->count; i++) {
        hl_pane *pane = &view->panes[i];
        canvases[i] = pane->app->canvas;
        pane->area = hl_cut_top(&area, height);
        if (may_change_leader && hl_ui_hovered(view->ui, pane->area))
            view->leader = pane;
    }
    hl_pane_draw(view->leader, controls);
    if (legend.h > 0)
        hl_canvas_draw_legend(view->leader->app, legend, controls);
    follow_leader(view);
    for (size_t i = 0; i < view->count; i++)
        if (&view->panes[i] != view->leader)
            hl_pane_draw(&view->panes[i], controls);
    if (hl_canvas_share_ranges(canvases, view->count))
        hl_ui_animate(view->ui);
}

static bool draw_ready(hl_compare_view *view, hl_rect area, hl_compare_style style) {
    bool controls = style != HL_COMPARE_CANVAS, stays = true;
    hl_controls_keys(view);
    hl_picks_update(view);
    hl_controls_draw_scrubber(view, hl_cut_bottom(&area, SCRUBBER_HEIGHT));
    hl_rect side = {0};
    if (controls && !view->side_hidden)
        side = hl_ui_split(view->ui, &area, HL_RIGHT, &view->side_width,
                           fmaxf(fminf(380, area.w / 2), fminf(480, area.w * 0.32F)), 200);
    if (controls)
        stays = hl_controls_draw_toolbar(view, hl_cut_top(&area, TOOLBAR_HEIGHT), style == HL_COMPARE_CLOSABLE);
    draw_panes(view, area, controls);
    if (side.w > 0) {
        hl_ui_fill(view->ui, side, HL_COLOUR_PANEL);
        hl_panel_draw_tabs(view, hl_cut_top(&side, TOOLBAR_HEIGHT));
        hl_panel_draw(view, side);
    }
    return stays;
}

bool hl_compare_draw(hl_compare_view *view, hl_rect screen, hl_compare_style style) {
    bool stays = true;
    if (view->ready || draw_wait(view, screen)) {
        hl_sync_advance(view, hl_ui_get_input(view->ui)->time);
        for (size_t i = 0; i < view->count; i++)
            look(view->panes[i].app);
        stays = draw_ready(view, screen, style);
        for (size_t i = 0; i < view->count; i++)
            release(view->panes[i].app);
    } else if (style == HL_COMPARE_CLOSABLE) {
        stays = !hl_ui_button(view->ui, (hl_rect){HL_PAD, HL_PAD, 64, HL_ROW}, "Back", "Key\tEscape");
    }
    return stays && !(style == HL_COMPARE_CLOSABLE && hl_ui_key(view->ui, HL_KEY_ESCAPE));
}
