/* The timeline's tracks, from the top: marks, gaps, realized bytes, the threads and the Funcs. */
#include "monitor/window/panels/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LABEL_HEIGHT 14.0F /* Also that of a row with names in it. */
#define LEAST_TITLE_WIDTH 30.0F
#define LEAST_FUNC_ROW 3.0F
#define MOST_TALL_ROWS 3 /* Of spans. */
#define BYTES_HEIGHT 28.0F
#define GRAIN 2.0 /* Points within which bars are drawn as one. */

/* While the player races, all that is shown shifts in each frame, and the finest detail would be lost on the eye. */
static double coarseness(const hl_timeline_view *view) {
    return view->app->racing ? 3 : 1;
}

hl_stretch hl_timeline_stretch(const hl_timeline_view *view) {
    return (hl_stretch){view->axis, (uint64_t)view->from, (uint64_t)ceil(view->to),
                        (uint64_t)((view->to - view->from) * GRAIN * coarseness(view) / view->width), !view->sampled};
}

static bool is_instant(const hl_track_bar *bar) {
    return bar->kind == HL_GAP || bar->kind == HL_MARK;
}

static bool is_span(const hl_timeline_view *view, const hl_track_bar *bar) {
    return view->sampled && !is_instant(bar);
}

static bool is_picked(const hl_app *app, uint32_t pipeline, uint32_t name) {
    const hl_func *func = app->has_func ? app->model->funcs.items[app->picked.func] : NULL;
    return func && func->name_id == name && func->pipeline_id == pipeline;
}

static hl_colour colour_of(const hl_timeline_view *view, const hl_track_bar *bar) {
    if (is_span(view, bar))
        return hl_span_colour(view, bar);
    if (bar->kind == HL_BEGIN_TASK)
        return hl_colour_thread(bar->thread);
    if (!hl_bar_is_of_func(bar))
        return bar->kind == HL_GAP ? HL_COLOUR_ERROR : bar->kind == HL_MARK ? HL_COLOUR_WARNING : HL_COLOUR_HOVER;
    hl_colour colour = bar->kind == HL_PRODUCE   ? HL_COLOUR_PRODUCE
                       : bar->kind == HL_CONSUME ? HL_COLOUR_CONSUME
                                                 : HL_COLOUR_REALIZED;
    return hl_blend(HL_COLOUR_GROUND, colour, is_picked(view->app, bar->pipeline, bar->name) ? 200 : 125);
}

/* "produce blur_x", "task 3 of blur_y.s0.y". The caller frees it. */
static char *first_title(const hl_timeline_view *view, const hl_track_bar *bar) {
    if (is_span(view, bar))
        return hl_span_title(view, bar);
    if (bar->kind == HL_MARK)
        return hl_strdup(bar->text);
    if (bar->kind == HL_GAP)
        return hl_format("%s packets lost", hl_count_text(bar->amount).text);
    if (hl_bar_is_of_func(bar))
        return hl_format("%s %s",
                         bar->kind == HL_PRODUCE   ? "produce"
                         : bar->kind == HL_CONSUME ? "consume"
                                                   : "realize",
                         hl_name_with_ids(view->app, bar->pipeline, bar->name));
    const char *name = hl_timeline_name(view->data, bar->name);
    if (bar->kind == HL_BEGIN_PIPELINE)
        return hl_format("pipeline %s", name);
    /* The shim's name for a task with no traced scope around it. */
    name = strcmp(name, "task") == 0 ? "" : name;
    if (bar->amount == 0)
        return hl_format("task%s%s", *name ? " of " : "", name);
    return hl_format("task %d%s%s", (int32_t)(uint32_t)(bar->amount - 1), *name ? " of " : "", name);
}

/* The same; or for a bar that stands for many, "412 tasks". */
static char *title_of(const hl_timeline_view *view, const hl_track_bar *bar) {
    char *first = first_title(view, bar);
    if (bar->count == 1 || bar->kind == HL_GAP)
        return first;
    const char *things = bar->only_tasks         ? "tasks"
                         : bar->kind == HL_MARK  ? "marks"
                         : bar->kind == HL_PROBE ? "spans"
                         : view->sampled         ? "runs"
                                                 : "scopes";
    char *title = hl_format("%s %s, from %s", hl_count_text(bar->count).text, things, first);
    free(first);
    return title;
}

void hl_timeline_describe_bar(const hl_timeline_view *view, const hl_track_bar *bar, hl_rect rect) {
    hl_ui *ui = view->app->ui;
    char *title = title_of(view, bar);
    hl_ui_tooltip(ui, rect, "%s", title);
    free(title);
    bool instant = is_instant(bar);
    uint64_t begin = bar->begin[HL_AXIS_PACKETS], end = bar->end[HL_AXIS_PACKETS];
    if (bar->count > 1)
        hl_ui_tooltip_add(ui, "\nZoom in to tell them apart.");
    if (is_span(view, bar)) {
        hl_span_describe(view, bar);
        return;
    }
    if (view->sampled)
        hl_ui_tooltip_add(ui, "\nAt\t%s", hl_timeline_place_text(view, (double)bar->begin[HL_AXIS_TIME]).text);
    else if (instant)
        hl_ui_tooltip_add(ui, "\nBefore packet\t%s", hl_count_text(begin).text);
    else
        hl_ui_tooltip_add(ui, "\nPackets\t%s to %s", hl_count_text(begin).text,
                          bar->open ? "now" : hl_count_text(end).text);
    if (bar->kind == HL_BEGIN_REALIZATION && bar->count == 1)
        hl_ui_tooltip_add(ui, "\nRealized\t%s", hl_bytes_text((double)bar->amount).text);
    if (bar->thread)
        hl_ui_tooltip_add(ui, "\nThread\t%d", hl_thread_id(view->app, bar->thread));
    if (view->timed && !instant && bar->end[HL_AXIS_TIME] >= bar->begin[HL_AXIS_TIME])
        hl_ui_tooltip_add(ui, "\nTraced time\t%s (structure, not production speed)",
                          hl_duration_text((double)(bar->end[HL_AXIS_TIME] - bar->begin[HL_AXIS_TIME])).text);
    if (bar->unfinished)
        hl_ui_tooltip_add(ui, "\nIt had no end of its own: an outer scope closed it, or its run failed.");
    if (bar->kind == HL_GAP)
        hl_ui_tooltip_add(ui, "\nThe program ran faster than it could be read. --lossless makes it wait.");
}

/* A hairline parts neighbours that are wide enough to spare it. */
static hl_rect box_of(const hl_timeline_view *view, const hl_track_bar *bar, hl_rect row) {
    float from = hl_timeline_x(view, (double)bar->begin[view->axis]);
    float to = is_instant(bar) ? hl_timeline_x(view, (double)bar->end[view->axis]) + 3
                               : hl_timeline_x(view, hl_bar_end(view, bar));
    return hl_intersect(row, (hl_rect){from, row.y, HL_MAX(to - from - (to - from > 4 ? 1.0F : 0.0F), 1),
                                       row.h - (row.h >= 5 ? 1.0F : 0.0F)});
}

hl_rect hl_timeline_place_bar(hl_timeline_view *view, const hl_track_bar *bar, hl_rect row, hl_colour *colour) {
    hl_rect box = box_of(view, bar, row);
    hl_rect target = hl_inset((hl_rect){box.x, row.y, box.w, row.h}, box.w < 5 ? -2 : 0, 0);
    *colour = colour_of(view, bar);
    if (box.w > 0 && hl_ui_hovered(view->app->ui, target)) {
        *colour = hl_blend(*colour, HL_COLOUR_TEXT, 63);
        hl_timeline_describe_bar(view, bar, target);
        view->pointed = true;
        view->bar = *bar;
    }
    return box;
}

/* The part of its title that tells the most: "412 tasks", "task 14" or "blur_x". A number that was cut short would read
 * as another, so where that does not fit either it is "". */
static void abridge(const hl_timeline_view *view, const hl_track_bar *bar, char *title, float room) {
    char *second = strchr(title, ' '), *end = second ? second + 1 + strcspn(second + 1, " ,") : NULL;
    if (!second || hl_ui_text_width(view->app->ui, HL_TEXT_SMALL, title) <= room)
        return;
    if (bar->kind != HL_GAP && (bar->count > 1 || (bar->kind == HL_BEGIN_TASK && bar->amount))) {
        *end = 0;
        if (hl_ui_text_width(view->app->ui, HL_TEXT_SMALL, title) > room)
            *title = 0;
    } else if (hl_bar_is_of_func(bar)) {
        memmove(title, second + 1, strlen(second));
    }
}

/* A scope's name goes inside it; a mark's or a gap's goes after it, up to `room`. */
static void name_bar(const hl_timeline_view *view, const hl_track_bar *bar, hl_rect box, float room) {
    float after = box.x + box.w + 3;
    hl_rect label = is_instant(bar) ? (hl_rect){after, box.y, room - after - 3, box.h} : hl_inset(box, 3, 0);
    if (box.w <= 0 || label.w < LEAST_TITLE_WIDTH)
        return;
    char *title = title_of(view, bar);
    hl_colour colour = colour_of(view, bar);
    abridge(view, bar, title, label.w);
    /* The many would stripe it. */
    if (*title && bar->count > 1 && !is_instant(bar))
        hl_ui_fill(
            view->app->ui,
            (hl_rect){label.x, label.y, fminf(label.w, hl_ui_text_width(view->app->ui, HL_TEXT_SMALL, title)), label.h},
            colour);
    if (*title)
        hl_ui_text(view->app->ui, label, HL_TEXT_SMALL, is_instant(bar) ? colour : hl_ink_for(colour), "%s", title);
    free(title);
    /* In place of the tooltip that shortened text gets. */
    if (hl_ui_hovered(view->app->ui, label))
        hl_timeline_describe_bar(view, bar, label);
}

/* Whether the two are counted together: they are neighbours, too small to name, and if tasks then of one loop. */
static bool runs_into(const hl_track_bar *bar, hl_rect box, const hl_track_bar *next, hl_rect next_box) {
    float most = bar->only_tasks ? LEAST_TITLE_WIDTH : 2 * (float)GRAIN;
    return !is_instant(bar) && box.w <= most && next_box.w <= most && next_box.x >= box.x &&
           next_box.x - box.x - box.w <= 4 * GRAIN && bar->only_tasks == next->only_tasks &&
           (!bar->only_tasks || bar->name == next->name);
}

void hl_timeline_name_bars(const hl_timeline_view *view, const hl_track_bars *bars, hl_rect row) {
    float named_to = row.x;
    for (size_t next = 0; row.h >= HL_NAMED_ROW && next < bars->count;) {
        hl_track_bar all = bars->items[next++];
        hl_rect box = box_of(view, &all, row);
        for (; next < bars->count; next++) {
            const hl_track_bar *bar = &bars->items[next];
            hl_rect next_box = box_of(view, bar, row);
            if (!runs_into(&all, box, bar, next_box))
                break;
            all.count += bar->count;
            all.amount += bar->kind == HL_PROBE ? bar->amount : 0;
            memcpy(all.end, bar->end, sizeof all.end);
            box = next_box;
        }
        box = box_of(view, &all, row);
        /* Of a folded track's tasks, those inside another go unnamed. */
        if (box.x + 1 < named_to && !is_instant(&all))
            continue;
        double room = next < bars->count ? (double)bars->items[next].begin[view->axis] : view->to;
        name_bar(view, &all, box, hl_timeline_x(view, fmin(room, view->to)));
        named_to = box.x + box.w;
    }
}

static void draw_row(hl_timeline_view *view, size_t index, uint32_t row, hl_rect strip) {
    hl_track_bars *bars = &view->panel->bars;
    hl_timeline_bars(view->data, index, row, hl_timeline_stretch(view), bars);
    for (size_t i = 0; i < bars->count; i++) {
        hl_colour colour;
        hl_rect box = hl_timeline_place_bar(view, &bars->items[i], strip, &colour);
        hl_ui_fill(view->app->ui, box, colour);
    }
    hl_timeline_name_bars(view, bars, strip);
}

static void draw_rows(hl_timeline_view *view, size_t index, hl_rect rect) {
    uint32_t rows = HL_MAX(view->panel->tracks.items[index].rows, 1);
    /* An interval is told of as it ends, and so gets its row after those inside it. */
    bool is_reversed = view->panel->tracks.items[index].kind == HL_TRACK_HOST;
    for (uint32_t row = 0; row < rows; row++) {
        hl_rect strip = {view->left, rect.y + rect.h * (float)row / (float)rows, view->width, rect.h / (float)rows};
        if (hl_ui_visible(view->app->ui, strip))
            draw_row(view, index, is_reversed ? rows - 1 - row : row, strip);
    }
}

static void toggle_height(hl_timeline_panel *panel, size_t index) {
    hl_map_set(&panel->opened, index, !hl_map_get(&panel->opened, index));
}

static void draw_label(hl_timeline_view *view, size_t index, hl_rect rect) {
    hl_app *app = view->app;
    const hl_track *track = &view->panel->tracks.items[index];
    bool of_func = track->kind == HL_TRACK_FUNC, of_thread = track->kind == HL_TRACK_THREAD;
    hl_touch touch = hl_ui_row(app->ui, rect, of_func && is_picked(app, track->pipeline, track->name));
    hl_rect text = hl_inset(rect, HL_PAD, 0);
    text.h = LABEL_HEIGHT;
    const char *cut = track->left_out ? "\nSome scopes would need too many rows, and are left out." : "";
    if (of_thread) {
        hl_ui_fill(app->ui, (hl_rect){rect.x + 2, rect.y, 3, rect.h}, hl_colour_thread(track->thread));
        const char *action = "Its tasks and scopes, inner ones lower. Click to open or fold its rows.";
        if (track->thread) {
            hl_ui_text(app->ui, text, HL_TEXT_SMALL, HL_COLOUR_TEXT, "thread %d", track->ids.tid);
            hl_ui_tooltip(app->ui, rect, "Thread %d\n%s%s", track->ids.tid, action, cut);
        } else {
            hl_ui_text(app->ui, text, HL_TEXT_SMALL, HL_COLOUR_TEXT, "scopes");
            hl_ui_tooltip(app->ui, rect, "The trace does not say which thread these ran on. %s%s", action, cut);
        }
    } else if (of_func) {
        const char *name = hl_name_with_ids(app, track->pipeline, track->name);
        hl_ui_text(app->ui, text, HL_TEXT_SMALL, HL_COLOUR_REALIZED, "%s", name);
        hl_ui_tooltip(app->ui, rect, "The realizations of %s: when it has storage. Click to select it.%s", name, cut);
    } else if (hl_track_is_sampled(track)) {
        hl_span_track_label(view, track->kind, text, rect);
    } else {
        bool gaps = track->kind == HL_TRACK_GAPS;
        hl_ui_text(app->ui, text, HL_TEXT_SMALL, gaps ? HL_COLOUR_ERROR : HL_COLOUR_WARNING, gaps ? "gaps" : "marks");
        hl_ui_tooltip(app->ui, rect, gaps ? "Where events were lost." : "The program's own labels, from hlive_mark.");
    }
    int func = of_func && touch.clicked ? hl_func_with_ids(app, track->pipeline, track->name) : -1;
    if (func >= 0) {
        hl_app_pick_func(app, (uint32_t)func);
        app->reveal = true;
    }
    if (of_thread ? touch.clicked : touch.double_clicked)
        toggle_height(view->panel, index);
}

static void draw_bytes(const hl_timeline_view *view, hl_rect rect) {
    hl_ui *ui = view->app->ui;
    hl_rect label = hl_inset(hl_cut_left(&rect, view->label_width), HL_PAD, 0);
    hl_short_text peak = hl_bytes_text((double)view->extent.peak_bytes);
    hl_ui_tooltip(ui, label,
                  "The logical size of all open realizations. Storage folding may allocate less.\nNow\t%s\nPeak\t%s",
                  hl_bytes_text((double)view->app->model->live_bytes).text, peak.text);
    hl_ui_text(ui, hl_cut_top(&label, LABEL_HEIGHT), HL_TEXT_SMALL, HL_COLOUR_TEXT, "realized %s",
               hl_bytes_text((double)view->app->model->live_bytes).text);
    hl_ui_text(ui, hl_cut_top(&label, LABEL_HEIGHT), HL_TEXT_SMALL, HL_COLOUR_DIM, "peak %s", peak.text);
    rect = (hl_rect){view->left, rect.y + 2, view->width, rect.h - 2};
    hl_stretch stretch = hl_timeline_stretch(view);
    size_t columns = (size_t)fmax(fmin(view->width / coarseness(view), (double)(stretch.to - stretch.from)), 1);
    uint64_t *least = hl_alloc(2 * columns, sizeof *least), *most = least + columns;
    hl_timeline_bytes(view->data, stretch, columns, least, most);
    double each = (double)(stretch.to - stretch.from) / (double)columns,
           scale = rect.h / (double)view->extent.peak_bytes;
    for (size_t first = 0, end = 0; first < columns; first = end) {
        while (end < columns && least[end] == least[first] && most[end] == most[first])
            end++;
        float from = hl_timeline_x(view, (double)stretch.from + (double)first * each);
        float to = hl_timeline_x(view, (double)stretch.from + (double)end * each);
        hl_rect column = hl_intersect(rect, (hl_rect){from, rect.y, to - from, rect.h}), rest = column;
        hl_rect upper = hl_cut_bottom(&rest, (float)((double)most[first] * scale));
        hl_rect lower = hl_cut_bottom(&upper, (float)((double)least[first] * scale));
        hl_ui_fill(ui, lower, hl_blend(HL_COLOUR_GROUND, HL_COLOUR_REALIZED, 80));
        upper.h += 1;
        if (most[first])
            hl_ui_fill(ui, upper, HL_COLOUR_REALIZED);
        if (hl_ui_hovered(ui, column))
            hl_ui_tooltip(ui, column, "Realized\t%s%s%s\nAt\t%s", hl_bytes_text((double)least[first]).text,
                          least[first] < most[first] ? " to " : "",
                          least[first] < most[first] ? hl_bytes_text((double)most[first]).text : "",
                          hl_timeline_place_text(view, hl_timeline_place(view, hl_ui_get_input(ui)->x)).text);
    }
    free(least);
}

/* How tall the threads are: each of their rows, or, if that is 0, each whole track, folded. */
typedef struct heights {
    float row, folded;
} heights;

static bool is_folded(const hl_timeline_panel *panel, size_t index, heights threads) {
    return panel->tracks.items[index].kind == HL_TRACK_THREAD && threads.row == 0 && !hl_map_get(&panel->opened, index);
}

static float track_height(const hl_timeline_panel *panel, size_t index, heights threads) {
    const hl_track *track = &panel->tracks.items[index];
    if (is_folded(panel, index, threads))
        return track->thread ? threads.folded : LABEL_HEIGHT;
    bool is_tall = hl_map_get(&panel->opened, index) || (hl_track_is_sampled(track) && track->rows <= MOST_TALL_ROWS);
    float row = is_tall ? LABEL_HEIGHT : track->kind == HL_TRACK_THREAD ? threads.row : LEAST_FUNC_ROW;
    return HL_MAX((float)track->rows * row, LABEL_HEIGHT);
}

static float total_height(const hl_timeline_view *view, heights threads) {
    float height = view->extent.peak_bytes ? BYTES_HEIGHT + HL_TRACK_GAP : 0;
    for (size_t i = 0; i < view->panel->tracks.count; i++)
        if (!hl_track_is_sampled(&view->panel->tracks.items[i]))
            height += track_height(view->panel, i, threads) + HL_TRACK_GAP;
    return height;
}

/* The threads share what is left by the other tracks, of which only the first few Funcs need be in sight. */
static heights fitting_heights(const hl_timeline_view *view, float room) {
    float rows = 0, threads = 0, funcs = 0;
    room -= view->extent.peak_bytes ? BYTES_HEIGHT + HL_TRACK_GAP : 0;
    for (size_t i = 0; i < view->panel->tracks.count; i++) {
        const hl_track *track = &view->panel->tracks.items[i];
        if (track->kind == HL_TRACK_THREAD) {
            rows += (float)track->rows;
            threads++;
            room -= HL_TRACK_GAP;
        } else if (!hl_track_is_sampled(track) && (track->kind != HL_TRACK_FUNC || ++funcs <= 2)) {
            room -= LABEL_HEIGHT + HL_TRACK_GAP;
        }
    }
    float row = fminf(floorf(room / fmaxf(rows, 1)), LABEL_HEIGHT), folded = floorf(room / fmaxf(threads, 1));
    return (heights){row >= HL_NAMED_ROW ? row : 0, fminf(fmaxf(folded, LABEL_HEIGHT + 1), 2 * LABEL_HEIGHT)};
}

static void draw_kind(hl_timeline_view *view, hl_track_kind kind, hl_rect *rest, float top, heights threads) {
    hl_timeline_panel *panel = view->panel;
    for (size_t i = 0; i < panel->tracks.count; i++) {
        const hl_track *track = &panel->tracks.items[i];
        if (track->kind != kind)
            continue;
        hl_rect rect = hl_cut_top(rest, track_height(panel, i, threads));
        hl_cut_top(rest, HL_TRACK_GAP);
        if (kind == HL_TRACK_FUNC && panel->pick_count != view->app->pick_count &&
            is_picked(view->app, track->pipeline, track->name))
            hl_ui_scroll_to(view->app->ui, &panel->scroll, rect.y - top, rect.h);
        if (!hl_ui_visible(view->app->ui, rect))
            continue;
        hl_ui_fill(view->app->ui, (hl_rect){view->left, rect.y, view->width, rect.h}, hl_fade(HL_COLOUR_TEXT, 0.03F));
        draw_label(view, i, hl_timeline_label_box(view, rect));
        (is_folded(panel, i, threads) ? hl_timeline_draw_folded : draw_rows)(view, i, rect);
    }
}

float hl_timeline_kind_height(const hl_timeline_view *view, hl_track_kind kind) {
    float height = 0;
    for (size_t i = 0; i < view->panel->tracks.count; i++)
        if (view->panel->tracks.items[i].kind == kind)
            height += track_height(view->panel, i, (heights){0}) + HL_TRACK_GAP;
    return height;
}

void hl_timeline_draw_kind(hl_timeline_view *view, hl_track_kind kind, hl_rect *rest) {
    draw_kind(view, kind, rest, 0, (heights){0});
}

void hl_timeline_draw_tracks(hl_timeline_view *view, hl_rect area) {
    hl_ui *ui = view->app->ui;
    hl_timeline_panel *panel = view->panel;
    if (panel->tracks.count == 0) {
        hl_ui_empty(ui, area, "No scopes in this trace", "Trace realizations too, as --trace all does.");
        return;
    }
    heights threads = fitting_heights(view, area.h);
    hl_rect rest = hl_ui_begin_scroll(ui, area, &panel->scroll, total_height(view, threads));
    float top = rest.y;
    draw_kind(view, HL_TRACK_MARKS, &rest, top, threads);
    draw_kind(view, HL_TRACK_GAPS, &rest, top, threads);
    if (view->extent.peak_bytes) {
        draw_bytes(view, hl_cut_top(&rest, BYTES_HEIGHT));
        hl_cut_top(&rest, HL_TRACK_GAP);
    }
    draw_kind(view, HL_TRACK_THREAD, &rest, top, threads);
    draw_kind(view, HL_TRACK_FUNC, &rest, top, threads);
    hl_ui_end_scroll(ui, &panel->scroll);
    panel->pick_count = view->app->pick_count;
}
