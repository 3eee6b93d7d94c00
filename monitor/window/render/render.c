#include "monitor/window/render/render.h"

#include "monitor/export/image/movie.h"
#include "monitor/export/image/png.h"
#include "monitor/source/file.h"
#include "monitor/text/progress.h"
#include "monitor/text/text.h"
#include "monitor/window/app/selection.h"
#include "monitor/window/canvas/tag_layout.h"
#include "monitor/window/shell/shell.h"
#include "proto/os/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FRAMES_A_SECOND = 25, /* A GIF's delays are whole hundredths of a second. */
    DEFAULT_SECONDS = 6,
    MAX_TAGGED_FRAMES = 60 * FRAMES_A_SECOND, /* Of the pace and of the hold that tags ask for. */
    SETTLING_FRAMES = 3,
    PANE_HEIGHT = 224,  /* In points, of each of several recordings, */
    PANES_MARGIN = 120, /* and of what lies above and below them. */
};

typedef struct renderer {
    const hl_render_options *options;
    hl_app *app;
    hl_tag_layout layout;
    bool by_tags;
    hl_compare_view *compared; /* Or NULL. */
    uint64_t first, last;      /* Positions; or that view's cursor, times HL_WHOLE_SHARE. */
    uint64_t stores;           /* Up to the last. */
    int width, height;
    uint32_t *pixels;
    uint64_t time; /* The frames' own clock, so that the same trace always gives the same picture. */
} renderer;

static bool go_to(const renderer *render, uint64_t position, hl_error *error) {
    if (render->compared)
        return hl_compare_go_to(render->compared, (double)position / HL_WHOLE_SHARE, error);
    hl_player_seek(render->app->player, position);
    return hl_player_wait(render->app->player, error);
}

static void say_messages(hl_player *player) {
    for (size_t i = 0, count = hl_player_get_status(player).message_count; i < count; i++)
        hl_say("%s", hl_player_message(player, i).text);
}

static uint64_t cursor_for(const renderer *render, int64_t share) {
    return (uint64_t)(hl_compare_cursor_for(render->compared, (double)share / HL_WHOLE_SHARE) * HL_WHOLE_SHARE);
}

static bool open_compared(renderer *render, hl_error *error) {
    const hl_render_options *options = render->options;
    const hl_side_by_side *shown = &render->app->shell->side_by_side;
    if (!hl_side_by_side_open(render->app, &render->app->shell->options, error) ||
        !hl_compare_wait_ready(render->compared = shown->view, error))
        return false;
    for (size_t i = 0; i < shown->count; i++) {
        say_messages(shown->panes[i]->player);
        if (hl_player_get_status(shown->panes[i]->player).oldest > 1)
            return hl_fail(error, "only the end of %s fitted in the temporary file; raise --spool",
                           options->window.compared.paths[i]);
    }
    render->first = cursor_for(render, options->from);
    render->last = cursor_for(render, options->at < 0 ? HL_WHOLE_SHARE : options->at);
    return !options->func || hl_compare_show_only(render->compared, options->func, error);
}

static bool open_trace(renderer *render, hl_error *error) {
    const hl_render_options *options = render->options;
    hl_source *source = hl_file_open(options->trace, false, error);
    if (!source || !hl_shell_open(render->app, source, error) || !hl_player_wait_read(render->app->player, error))
        return false;
    hl_player_status status = hl_player_get_status(render->app->player);
    say_messages(render->app->player);
    if (status.newest == 0)
        return hl_fail(error, "%s holds no packets", options->trace);
    if (options->at >= (int64_t)status.newest || options->from >= (int64_t)status.newest)
        return hl_fail(error, "there is no packet %lld: the last is %llu",
                       (long long)HL_MAX(options->at, options->from), (unsigned long long)status.newest - 1);
    render->last = options->at < 0 ? status.newest : (uint64_t)options->at + 1;
    render->first = HL_MAX((uint64_t)options->from + 1, status.oldest);
    if (render->last < status.oldest)
        return hl_fail(error, "only the packets from %llu on fitted in the temporary file; raise --spool",
                       (unsigned long long)status.oldest);
    return true;
}

/* Picks the sampled Func of that name, or else adds the names of all to `*known`. */
static bool pick_sampled(const renderer *render, const char *name, char **known) {
    const hl_times *times = hl_player_times(render->app->player);
    for (size_t p = 0; p < times->pipelines.count; p++) {
        const hl_timed_pipeline *pipeline = times->pipelines.items[p];
        for (size_t f = 0; pipeline->runs > pipeline->traced && f < pipeline->funcs.count; f++) {
            if (strcmp(pipeline->funcs.items[f].name, name) == 0) {
                if (render->options->view != HL_PICTURE_CANVAS)
                    hl_pick_named(render->app, pipeline->name, name);
                return true;
            }
            hl_append(known, "%s%s", **known ? ", " : "", pipeline->funcs.items[f].name);
        }
    }
    return false;
}

/* Finds --func among all of the trace's Funcs. */
static bool show_only(renderer *render, const hl_model *model, hl_error *error) {
    const char *name = render->options->func;
    size_t kept = 0;
    for (size_t i = 0; i < render->layout.funcs.count; i++) {
        hl_tagged_func *tagged = &render->layout.funcs.items[i];
        if (strcmp(model->funcs.items[tagged->func]->name, name) == 0)
            render->layout.funcs.items[kept++] = *tagged;
        else
            hl_viz_func_fini(&tagged->tags);
    }
    render->layout.funcs.count = kept;
    render->app->only_func = name;
    hl_func **funcs = hl_model_sorted(model), **func = funcs;
    while (*func && strcmp((*func)->name, name) != 0)
        func++;
    bool ok =
        *func && (kept > 0 || !render->by_tags || hl_fail(error, "%s has no layout tag; try --view canvas", name));
    if (!*func) {
        char *known =
            *funcs || !hl_player_get_status(render->app->player).untraced ? hl_func_names(funcs, false) : hl_strdup("");
        ok = pick_sampled(render, name, &known) ||
             hl_fail(error, "no Func is called %s; the recording has: %s", name, known);
        free(known);
    } else if (render->options->view != HL_PICTURE_CANVAS) {
        hl_app_pick_func(render->app, (*func)->index);
    }
    free((void *)funcs);
    return ok;
}

static bool choose_layout(renderer *render, hl_error *error) {
    const hl_render_options *options = render->options;
    const hl_window_options *window = &options->window;
    bool asks_for_more =
        window->mode || window->stmt || window->profile || options->func || options->panel != HL_PICTURE_ANY_PANEL;
    /* All Funcs are known at the end, so that nothing moves as they arrive. */
    if (!go_to(render, hl_player_get_status(render->app->player).newest, error))
        return false;
    const hl_model *model = hl_player_look(render->app->player).model;
    for (size_t i = 0; i < model->funcs.count; i++)
        render->stores += model->funcs.items[i]->figures.stores;
    if (options->view == HL_PICTURE_TAGS || (options->view == HL_PICTURE_AUTO && !asks_for_more))
        hl_tag_layout_read(&render->layout, render->app->player, model);
    for (size_t i = 0; i < render->layout.problems.count; i++)
        hl_say("%s", render->layout.problems.items[i]);
    render->by_tags = !hl_tag_layout_is_empty(&render->layout);
    if (render->by_tags)
        hl_tag_layout_settle(&render->layout, model, true);
    bool ok = (render->by_tags || options->view != HL_PICTURE_TAGS ||
               hl_fail(error, "%s has no layout tags of HalideTraceViz's; leave --view out", options->trace)) &&
              (!options->func || show_only(render, model, error));
    hl_player_release(render->app->player);
    return ok;
}

static void choose_size(renderer *render) {
    const hl_render_options *options = render->options;
    hl_viz_point size = render->layout.frame.size.x ? render->layout.frame.size : (hl_viz_point){1280, 720};
    if (render->compared)
        size.y = HL_MAX(size.y, PANES_MARGIN + PANE_HEIGHT * (int)options->window.compared.count);
    double scale = hl_ui_scale(render->app->ui);
    render->width = options->width ? options->width : (int)fmin(size.x * scale, HL_MAX_PICTURE_SIDE);
    render->height = options->width ? options->height : (int)fmin(size.y * scale, HL_MAX_PICTURE_SIDE);
    render->pixels = hl_alloc((size_t)render->width * (size_t)render->height, sizeof *render->pixels);
}

/* Panels learn their sizes in one frame and scroll in the next. */
static void draw(renderer *render, double half_life, int frames) {
    hl_app *app = render->app;
    hl_ui_input input = {.time = render->time, .x = -1, .y = -1};
    hl_surface out = {render->pixels, render->width};
    if (render->by_tags) {
        hl_ui_begin(app->ui, render->width, render->height, &input);
        hl_tag_layout_draw(&render->layout, app->ui, out, render->height, hl_player_look(app->player).model, half_life);
        hl_player_release(app->player);
        hl_ui_end(app->ui);
    }
    for (int i = 0; !render->by_tags && i < frames; i++)
        hl_shell_frame(app, render->width, render->height, &input);
    hl_ui_paint(app->ui, out);
}

static bool write_still(renderer *render, hl_error *error) {
    if ((render->app->player || render->compared) && !go_to(render, render->last, error))
        return false;
    draw(render, 0, SETTLING_FRAMES);
    return hl_png_write(render->options->out, render->pixels, (size_t)render->width, (size_t)render->height,
                        (size_t)render->width, error);
}

static uint64_t moving_frames(const renderer *render) {
    if (render->options->seconds > 0)
        return (uint64_t)fmax(render->options->seconds * FRAMES_A_SECOND, 2);
    if (render->by_tags && render->layout.frame.timestep)
        return HL_MIN(render->stores / (uint64_t)render->layout.frame.timestep + 2, MAX_TAGGED_FRAMES);
    return (uint64_t)DEFAULT_SECONDS * FRAMES_A_SECOND;
}

static bool add_frames(renderer *render, hl_movie *movie, hl_error *error) {
    bool tags_set_pace = render->by_tags && render->layout.frame.timestep && render->options->seconds == 0;
    uint64_t moving = moving_frames(render);
    uint64_t held =
        tags_set_pace ? (uint64_t)HL_MIN(render->layout.frame.hold_frames, MAX_TAGGED_FRAMES) : FRAMES_A_SECOND;
    double stride = (double)(render->last - render->first) / (double)(moving - 1);
    hl_progress progress;
    hl_progress_init(&progress, "Drawing");
    bool ok = true, taken = true;
    for (uint64_t frame = 0; ok && taken && frame < moving + held; frame++) {
        uint64_t position = frame + 1 >= moving ? render->last : render->first + (uint64_t)(stride * (double)frame);
        ok = go_to(render, position, error);
        render->time += HL_SECOND / FRAMES_A_SECOND;
        /* By then the last flashes have faded. */
        if (ok && frame < moving + FRAMES_A_SECOND)
            draw(render, frame < moving ? 2 * stride : 0, frame == 0 || render->compared ? SETTLING_FRAMES : 1);
        taken = ok && hl_movie_add(movie, render->pixels);
        hl_progress_update(&progress, frame, moving + held, render->compared ? 0 : position);
    }
    hl_progress_clear(&progress);
    return ok;
}

static bool write_movie(renderer *render, hl_error *error) {
    const hl_render_options *options = render->options;
    hl_movie *movie = hl_movie_start(options->out, options->format == HL_PICTURE_GIF ? HL_MOVIE_GIF : HL_MOVIE_MP4,
                                     render->width, render->height, FRAMES_A_SECOND, error);
    if (!movie)
        return false;
    if (add_frames(render, movie, error))
        return hl_movie_finish(movie, error);
    hl_movie_abandon(movie);
    return false;
}

bool hl_render(const hl_render_options *options, hl_error *error) {
    hl_window_options window = options->window;
    window.paused = true;
    renderer render = {.options = options, .app = hl_shell_create(&window, error), .time = HL_SECOND};
    if (!render.app)
        return false;
    render.app->shell->canvas_only = options->view == HL_PICTURE_CANVAS;
    bool ok = window.compared.count ? open_compared(&render, error)
                                    : !options->trace || (open_trace(&render, error) && choose_layout(&render, error));
    if (ok) {
        static const int panels[] = {HL_PANEL_FUNCS, HL_PANEL_NEST, HL_PANEL_PROFILE};
        render.app->panel_settled = options->panel != HL_PICTURE_ANY_PANEL;
        if (render.app->panel_settled)
            render.app->panel = panels[options->panel];
        choose_size(&render);
        ok = options->format == HL_PICTURE_PNG ? write_still(&render, error) : write_movie(&render, error);
    }
    free(render.pixels);
    hl_tag_layout_fini(&render.layout);
    hl_shell_destroy(render.app);
    return ok;
}
