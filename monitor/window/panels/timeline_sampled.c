/* The timeline's tracks for untraced code, from the top: marks, gaps, spans, the threads, the heap and the Funcs. */
#include "monitor/window/app/selection.h"
#include "monitor/window/panels/timeline.h"
#include "proto/os/clock.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_THREAD_HEIGHT 12.0F
#define MOST_THREAD_HEIGHT 26.0F
#define FUNC_HEIGHT 14.0F
#define MOST_GROWTH 1.75F /* Of the heap's and the Funcs' tracks, into room that is left. */
#define CONSUME_HEIGHT 3.0F
#define HEAP_HEIGHT 26.0F
#define FUNCS_IN_SIGHT 4
/* In narrower columns many have no sample, and the Funcs' tracks are made from the threads' rows, which fill those in.
 */
#define LEAST_SAMPLED_STEP HL_MILLISECOND

static const hl_track_kind span_kinds[] = {HL_TRACK_MARKS, HL_TRACK_GAPS, HL_TRACK_HOST, HL_TRACK_RUNS,
                                           HL_TRACK_DEVICE};

size_t hl_timeline_column(const hl_timeline_view *view, double time) {
    double column = (time - (double)view->columns.from) / (double)view->columns.step;
    return (size_t)fmin(fmax(column, 0), (double)view->columns.count - 1);
}

hl_rect hl_timeline_columns_box(const hl_timeline_view *view, hl_rect plot, size_t first, size_t end) {
    float from = hl_timeline_x(view, (double)(view->columns.from + first * view->columns.step));
    float to = hl_timeline_x(view, (double)(view->columns.from + end * view->columns.step));
    return hl_intersect(plot, (hl_rect){from, plot.y, to - from, plot.h});
}

static void draw_lane_until(hl_lane *lane, size_t end) {
    hl_rect box = hl_timeline_columns_box(lane->view, lane->plot, lane->first, end);
    if (lane->height > 0)
        hl_ui_fill(lane->view->app->ui, hl_cut_bottom(&box, lane->height), lane->colour);
}

void hl_lane_add(hl_lane *lane, size_t column, double share, hl_colour colour) {
    float height = share > 0 ? fmaxf(roundf((float)fmin(share, 1) * lane->plot.h), 1) : 0;
    if (height == lane->height && (colour == lane->colour || height == 0))
        return;
    draw_lane_until(lane, column);
    *lane = (hl_lane){lane->view, lane->plot, column, height, colour};
}

void hl_lane_end(hl_lane *lane) {
    draw_lane_until(lane, lane->view->columns.count);
}

/* Cuts a track off the top, and gives it its ground. False if it is out of sight. */
static bool cut_track(const hl_timeline_view *view, hl_rect *rest, float height, hl_rect *rect) {
    *rect = hl_cut_top(rest, height);
    hl_cut_top(rest, HL_TRACK_GAP);
    hl_ui_fill(view->app->ui, (hl_rect){view->left, rect->y, view->width, rect->h}, hl_fade(HL_COLOUR_TEXT, 0.04F));
    return hl_ui_visible(view->app->ui, *rect);
}

static size_t pointed_column(const hl_timeline_view *view) {
    return hl_timeline_column(view, hl_timeline_place(view, hl_ui_get_input(view->app->ui)->x));
}

static void tell_bytes(const hl_timeline_view *view, const char *label, uint64_t least, uint64_t most) {
    hl_ui_tooltip_add(view->app->ui, "\n%s\t%s%s%s", label, hl_bytes_text((double)least).text,
                      least < most ? " to " : "", least < most ? hl_bytes_text((double)most).text : "");
}

static void tell_time(const hl_timeline_view *view) {
    hl_ui *ui = view->app->ui;
    hl_ui_tooltip_add(ui, "\nAt\t%s",
                      hl_timeline_exact_text(view, hl_timeline_place(view, hl_ui_get_input(ui)->x)).text);
}

static void draw_heap(const hl_timeline_view *view, hl_rect rect) {
    hl_app *app = view->app;
    uint64_t peak = app->all_times->peak_bytes, now, unused;
    hl_activity_heap(view->data, (hl_owner){-1, -1}, (hl_columns){app->status.time, 1, 1}, &unused, &now);
    hl_rect label = hl_inset(hl_timeline_label_box(view, rect), HL_PAD, 0);
    hl_ui_tooltip(
        app->ui, label,
        "What the pipelines have from halide_malloc. Inputs, outputs and what fits on the stack are not in it.\n"
        "At the cursor\t%s\nPeak\t%s",
        hl_bytes_text((double)now).text, hl_bytes_text((double)peak).text);
    hl_ui_text(app->ui, hl_cut_top(&label, HEAP_HEIGHT / 2), HL_TEXT_SMALL, HL_COLOUR_TEXT, "heap %s",
               app->status.following ? "" : hl_bytes_text((double)now).text);
    hl_ui_text(app->ui, hl_cut_top(&label, HEAP_HEIGHT / 2), HL_TEXT_SMALL, HL_COLOUR_DIM, "peak %s",
               hl_bytes_text((double)peak).text);
    hl_rect plot = {view->left, rect.y + 1, view->width, rect.h - 1};
    size_t count = view->columns.count;
    uint64_t *least = hl_alloc(2 * count, sizeof *least), *most = least + count;
    hl_activity_heap(view->data, (hl_owner){-1, -1}, view->columns, least, most);
    hl_lane upper = {.view = view, .plot = plot}, lower = {.view = view, .plot = plot};
    for (size_t i = 0; i < count; i++)
        hl_lane_add(&upper, i, (double)most[i] / (double)peak, hl_blend(HL_COLOUR_GROUND, HL_COLOUR_REALIZED, 90));
    hl_lane_end(&upper);
    for (size_t i = 0; i < count; i++)
        hl_lane_add(&lower, i, (double)least[i] / (double)peak, hl_blend(HL_COLOUR_GROUND, HL_COLOUR_REALIZED, 190));
    hl_lane_end(&lower);
    if (hl_ui_tooltip(app->ui, plot, "The heap")) {
        tell_bytes(view, "Allocated", least[pointed_column(view)], most[pointed_column(view)]);
        tell_time(view);
    }
    free(least);
}

/* The owner's columns, or NULL if it has no time in view. */
static uint64_t *times_of(const hl_timeline_view *view, hl_owner owner) {
    const hl_owner_times *all = &view->panel->owners;
    for (size_t i = 0; i < all->owners.count; i++)
        if (all->owners.items[i].pipeline == owner.pipeline && all->owners.items[i].func == owner.func)
            return all->times.items + i * view->columns.count;
    return NULL;
}

static void find_owners_times(const hl_timeline_view *view) {
    hl_owner_times *all = &view->panel->owners;
    if (view->columns.step >= LEAST_SAMPLED_STEP) {
        hl_activity_owners(view->data, 0, view->columns, all);
        return;
    }
    size_t count = view->columns.count;
    hl_thread_column *columns = hl_alloc(count, sizeof *columns);
    all->owners.count = all->times.count = 0;
    for (size_t t = 0; t < view->app->instant.threads.count; t++) {
        hl_timeline_thread_columns(view, view->app->instant.threads.items[t].thread, columns);
        for (size_t i = 0; i < count; i++) {
            if (columns[i].owner.func < 0)
                continue;
            if (!times_of(view, columns[i].owner)) {
                HL_PUSH(all->owners, columns[i].owner);
                memset(HL_RESERVE(all->times, all->times.count + count) + all->times.count, 0,
                       count * sizeof(uint64_t));
                all->times.count += count;
            }
            times_of(view, columns[i].owner)[i] += columns[i].working;
        }
    }
    free(columns);
}

/* Adds up the times of the Funcs that load from it. */
static void add_consumers(const hl_timeline_view *view, hl_owner owner, uint64_t *sums) {
    const hl_timed_pipeline *pipeline = view->app->all_times->pipelines.items[owner.pipeline];
    bool *counted = hl_alloc(pipeline->funcs.count, sizeof *counted);
    counted[owner.func] = true;
    for (size_t c = 0; c < pipeline->codes.count; c++) {
        const hl_timed_code *code = &pipeline->codes.items[c];
        for (size_t f = 0; code->map && code->like == (int)c && f < code->map->funcs.count; f++) {
            const hl_code_func *consumer = &code->map->funcs.items[f];
            for (size_t p = 0; p < consumer->producers.count && !counted[code->funcs[f]]; p++) {
                if (code->funcs[consumer->producers.items[p]] != owner.func)
                    continue;
                counted[code->funcs[f]] = true;
                const uint64_t *times = times_of(view, (hl_owner){owner.pipeline, code->funcs[f]});
                for (size_t i = 0; times && i < view->columns.count; i++)
                    sums[i] += times[i];
            }
        }
    }
    free(counted);
}

static void draw_func_label(const hl_timeline_view *view, hl_owner owner, hl_rect rect) {
    hl_app *app = view->app;
    const hl_timed_pipeline *pipeline = app->times->pipelines.items[owner.pipeline];
    const hl_timed_func *func = &pipeline->funcs.items[owner.func];
    hl_short_text share = hl_share_text((double)func->own.time / (double)HL_MAX(pipeline->work.time, 1));
    if (hl_ui_row(app->ui, rect, hl_owner_is_picked(app, owner)).clicked) {
        hl_pick_named(app, pipeline->name, func->name);
        view->panel->pick_count = app->pick_count;
    }
    hl_rect text = hl_inset(rect, HL_PAD, 0);
    hl_ui_fill(app->ui, hl_centered(hl_cut_left(&text, 8), 8, 8), hl_app_func_colour(app, func->name));
    hl_cut_left(&text, HL_GAP_SIZE);
    if (func->own.samples)
        hl_ui_text(app->ui, hl_cut_right(&text, 32), HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_DIM, "%s", share.text);
    hl_ui_text(app->ui, text, HL_TEXT_SMALL, HL_COLOUR_TEXT, "%s", func->name);
    hl_ui_tooltip(
        app->ui, rect,
        "%s, of pipeline %s\nIts own time\t%s of %s\nPeak on the heap\t%s\nIts track shows when it is computed, "
        "when it is read, and when it has storage on the heap. Click to pick it.",
        func->name, pipeline->name, share.text, app->has_run ? "the picked run's" : "the pipeline's",
        hl_bytes_text((double)func->peak_bytes).text);
}

static void draw_func(hl_timeline_view *view, hl_owner owner, hl_rect rect) {
    hl_app *app = view->app;
    size_t count = view->columns.count;
    uint64_t *consumed = hl_alloc(3 * count, sizeof *consumed), *least = consumed + count, *most = least + count;
    const uint64_t *produced = times_of(view, owner);
    add_consumers(view, owner, consumed);
    hl_activity_heap(view->data, owner, view->columns, least, most);
    draw_func_label(view, owner, hl_timeline_label_box(view, rect));

    hl_rect plot = {view->left, rect.y, view->width, rect.h}, rest = plot;
    hl_lane storage = {.view = view, .plot = plot},
            reading = {.view = view, .plot = hl_cut_bottom(&rest, CONSUME_HEIGHT)};
    hl_lane computing = {.view = view, .plot = rest};
    for (size_t i = 0; i < count; i++)
        hl_lane_add(&storage, i, most[i] > 0, hl_blend(HL_COLOUR_GROUND, HL_COLOUR_REALIZED, least[i] ? 75 : 45));
    hl_lane_end(&storage);
    double step = (double)view->columns.step;
    double threads = (double)HL_MAX(app->all_times->pipelines.items[owner.pipeline]->threads, 1);
    for (size_t i = 0; i < count; i++) {
        /* By the root, so that one thread of many can be seen. */
        hl_lane_add(&computing, i, produced ? sqrt((double)produced[i] / step / threads) : 0, HL_COLOUR_PRODUCE);
        hl_lane_add(&reading, i, sqrt((double)consumed[i] / step), HL_COLOUR_CONSUME);
    }
    hl_lane_end(&computing);
    hl_lane_end(&reading);
    hl_ui_name(app->ui, plot, "track of %s", hl_owner_name(app, owner));
    if (hl_ui_tooltip(app->ui, plot, "%s", hl_owner_name(app, owner))) {
        size_t at = pointed_column(view);
        hl_ui_tooltip_add(app->ui, "\nThreads computing it\t%.2g\nThreads in its consumers\t%.2g",
                          produced ? (double)produced[at] / step : 0, (double)consumed[at] / step);
        tell_bytes(view, "On the heap", least[at], most[at]);
        tell_time(view);
        view->target = (hl_attribution){owner.pipeline, owner.func, -1, -1, -1, false};
    }
    free(consumed);
}

enum { HOT, SAMPLED, UNSAMPLED, TIER_COUNT };

/* The tracks go by tiers, and not by each share, so that they seldom change places while a program runs. */
static int tier_of(const hl_times *times, hl_owner owner) {
    hl_sampled own = times->pipelines.items[owner.pipeline]->funcs.items[owner.func].own;
    return !own.samples ? UNSAMPLED : own.time * 20 >= times->work.time ? HOT : SAMPLED;
}

static void draw_funcs(hl_timeline_view *view, hl_rect *rest, float top, float height) {
    hl_app *app = view->app;
    bool has_times = false;
    for (int tier = 0; tier < TIER_COUNT; tier++)
        for (int p = 0; (size_t)p < app->all_times->pipelines.count; p++)
            for (int f = 0; (size_t)f < app->all_times->pipelines.items[p]->funcs.count; f++) {
                hl_owner owner = {p, f};
                hl_rect rect;
                if (tier_of(app->all_times, owner) != tier)
                    continue;
                bool in_sight = cut_track(view, rest, height, &rect);
                if (view->panel->pick_count != app->pick_count && hl_owner_is_picked(app, owner))
                    hl_ui_scroll_to(app->ui, &view->panel->func_scroll, rect.y - top, rect.h);
                if (in_sight && !has_times)
                    find_owners_times(view);
                has_times |= in_sight;
                if (in_sight)
                    draw_func(view, owner, rect);
            }
}

static float funcs_height(const hl_times *times) {
    size_t funcs = 0;
    for (size_t i = 0; i < times->pipelines.count; i++)
        funcs += times->pipelines.items[i]->funcs.count;
    return (float)funcs * (FUNC_HEIGHT + HL_TRACK_GAP) + (times->peak_bytes ? HEAP_HEIGHT + HL_TRACK_GAP : 0);
}

/* Compilations are rare, so their track takes no room where there are none. */
static bool is_shown(const hl_timeline_view *view, hl_track_kind kind) {
    hl_timeline_panel *panel = view->panel;
    hl_stretch stretch = {HL_AXIS_TIME, (uint64_t)view->from, (uint64_t)view->to, (uint64_t)(view->to - view->from),
                          false};
    for (size_t i = 0; kind == HL_TRACK_HOST && i < panel->tracks.count; i++)
        for (uint32_t row = 0; panel->tracks.items[i].kind == kind && row < panel->tracks.items[i].rows; row++) {
            hl_timeline_bars(view->data, i, row, stretch, &panel->bars);
            if (panel->bars.count)
                return true;
        }
    return kind != HL_TRACK_HOST;
}

/* The threads and the Funcs scroll apart, so that many of the one never push the other out of sight. */
void hl_timeline_draw_sampled(hl_timeline_view *view, hl_rect area) {
    hl_app *app = view->app;
    hl_timeline_panel *panel = view->panel;
    view->columns = hl_activity_columns((uint64_t)view->from, (uint64_t)view->to, (size_t)view->width);
    float spans = 0, threads = (float)app->instant.threads.count, funcs = funcs_height(app->all_times);
    for (size_t i = 0; i < HL_COUNT(span_kinds); i++)
        spans += is_shown(view, span_kinds[i]) ? hl_timeline_kind_height(view, span_kinds[i]) : 0;
    float for_funcs = fminf(funcs, fminf(HEAP_HEIGHT + FUNCS_IN_SIGHT * FUNC_HEIGHT, area.h * 0.4F));
    float each =
        floorf((area.h - spans - fmaxf(for_funcs, fminf(funcs, area.h / 2))) / fmaxf(threads, 1)) - HL_TRACK_GAP;
    each = fminf(fmaxf(each, LEAST_THREAD_HEIGHT), MOST_THREAD_HEIGHT);
    float upper = spans + threads * (each + HL_TRACK_GAP);

    hl_rect rect,
        rest = hl_ui_begin_scroll(app->ui, hl_cut_top(&area, fminf(upper, area.h - for_funcs)), &panel->scroll, upper);
    for (size_t i = 0; i < HL_COUNT(span_kinds); i++)
        if (is_shown(view, span_kinds[i]))
            hl_timeline_draw_kind(view, span_kinds[i], &rest);
    for (size_t i = 0; i < app->instant.threads.count; i++)
        if (cut_track(view, &rest, each, &rect))
            hl_timeline_draw_thread(view, &app->instant.threads.items[i], rect);
    hl_ui_end_scroll(app->ui, &panel->scroll);

    if (funcs > 0)
        hl_ui_fill(app->ui, hl_cut_top(&area, 1), HL_COLOUR_BORDER);
    float growth = fminf(fmaxf(area.h / fmaxf(funcs, 1), 1), MOST_GROWTH);
    rest = hl_ui_begin_scroll(app->ui, area, &panel->func_scroll, fmaxf(funcs, area.h));
    float top = rest.y;
    if (app->all_times->peak_bytes && cut_track(view, &rest, floorf(HEAP_HEIGHT * growth), &rect))
        draw_heap(view, rect);
    draw_funcs(view, &rest, top, floorf(FUNC_HEIGHT * growth));
    hl_ui_end_scroll(app->ui, &panel->func_scroll);
    panel->pick_count = app->pick_count;
}
