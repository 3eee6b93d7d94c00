/* The timeline's frame: the scrubber, the ruler and the cursor, and zooming, panning and seeking. */
#include "monitor/window/panels/timeline.h"

#include "monitor/window/app/selection.h"

#include <math.h>

#define SCRUBBER_HEIGHT 14.0F
#define RULER_HEIGHT 15.0F
#define SCROLL_BAR_ROOM 12.0F
#define LABEL_WIDTH 132.0F
#define SAMPLED_LABEL_WIDTH 176.0F
#define STRIP_HEIGHT 56.0F

float hl_timeline_x(const hl_timeline_view *view, double place) {
    /* Far outside the view, a float would lose the pixels. */
    return view->left + view->width * (float)fmin(fmax((place - view->from) / (view->to - view->from), -1), 2);
}

double hl_timeline_place(const hl_timeline_view *view, float x) {
    return view->from + (view->to - view->from) * (x - view->left) / view->width;
}

hl_short_text hl_timeline_place_text(const hl_timeline_view *view, double place) {
    return view->axis == HL_AXIS_TIME ? hl_duration_text(fmax(place - view->first, 0))
                                      : hl_count_text((uint64_t)fmax(place, 0));
}

double hl_bar_end(const hl_timeline_view *view, const hl_track_bar *bar) {
    return (double)bar->end[view->axis] + (view->axis == HL_AXIS_PACKETS && !bar->open);
}

/* Traced code goes by running time, so that a rest at a breakpoint takes no room. */
static uint64_t shown_time(const hl_timeline_view *view, uint64_t time) {
    return view->sampled ? time : hl_timeline_running_time(view->data, time);
}

static uint64_t stream_time(const hl_timeline_view *view, double place) {
    return view->sampled ? (uint64_t)place : hl_timeline_stream_time(view->data, (uint64_t)place);
}

/* When the last of the packets before that position came. */
static uint64_t time_of_position(const hl_timeline_view *view, uint64_t position) {
    return shown_time(view, hl_timeline_convert(view->data, HL_AXIS_PACKETS, position - (position > 0)));
}

static double cursor_place(const hl_timeline_view *view) {
    const hl_player_status *status = &view->app->status;
    uint64_t position = status->state == HL_PLAYER_SEEKING ? status->target : status->position;
    if (view->sampled)
        position = status->time;
    else if (view->axis == HL_AXIS_TIME)
        position = time_of_position(view, position);
    return fmin(fmax((double)position, view->first), view->last);
}

static void seek(const hl_timeline_view *view, double place) {
    const hl_player_status *status = &view->app->status;
    if (view->sampled) {
        hl_player_pause(view->app->player);
        hl_player_seek_time(view->app->player, (uint64_t)fmin(fmax(place, view->first), view->last));
        view->panel->at_present = false;
        return;
    }
    uint64_t position = place <= view->first ? status->oldest : status->length;
    if (view->panel->in_capture)
        position = place <= view->first ? view->extent.from[HL_AXIS_PACKETS] + 1 : view->extent.to[HL_AXIS_PACKETS];
    if (place > view->first && place < view->last)
        position =
            1 + (view->axis == HL_AXIS_TIME ? hl_timeline_convert(view->data, HL_AXIS_TIME, stream_time(view, place))
                                            : (uint64_t)place);
    position = HL_MIN(position, status->length);
    if (position != (status->state == HL_PLAYER_SEEKING ? status->target : status->position)) {
        hl_player_pause(view->app->player);
        hl_player_seek(view->app->player, position);
    }
}

/* Keeps within what there is, and no closer than a few packets or some tens of nanoseconds. */
static void show(hl_timeline_view *view, double from, double length) {
    double all = view->last - view->first;
    length = fmin(fmax(length, view->axis == HL_AXIS_TIME ? 200 : 8), all);
    view->panel->zoomed = length < all;
    view->panel->from = view->from = fmin(fmax(from, view->first), view->last - length);
    view->panel->to = view->to = view->from + length;
}

static void zoom(hl_timeline_view *view, double around, double factor) {
    double length = view->to - view->from, share = (around - view->from) / length;
    show(view, view->from, length / factor);
    show(view, around - share * (view->to - view->from), view->to - view->from);
}

static void set_axis(hl_timeline_view *view, hl_axis axis) {
    view->axis = axis;
    uint64_t first = view->extent.from[axis], last = view->extent.to[axis];
    if (axis == HL_AXIS_TIME) {
        first = shown_time(view, first);
        last = shown_time(view, last);
    } else if (!view->panel->in_capture) {
        last = view->app->status.length;
    }
    view->first = (double)first;
    view->last = fmax((double)last, view->first + 1);
}

/* Shows the same events on the other axis. */
static void change_axis(hl_timeline_view *view) {
    hl_axis axis = (hl_axis)HL_MIN(view->panel->axis, HL_AXIS_TIME);
    uint64_t ends[] = {(uint64_t)view->from, (uint64_t)view->to};
    for (size_t i = 0; i < HL_COUNT(ends); i++) {
        ends[i] = view->axis == HL_AXIS_TIME ? stream_time(view, (double)ends[i]) : ends[i];
        ends[i] = axis == view->axis ? ends[i] : hl_timeline_convert(view->data, view->axis, ends[i]);
    }
    view->sampled = view->panel->axis == HL_AXIS_COUNT;
    for (size_t i = 0; axis == HL_AXIS_TIME && i < HL_COUNT(ends); i++)
        ends[i] = shown_time(view, ends[i]);
    set_axis(view, axis);
    show(view, (double)ends[0], view->panel->zoomed ? (double)(ends[1] - ends[0]) : INFINITY);
    view->panel->cursor = cursor_place(view);
}

/* A cursor that leaves the view takes it along; one that the user has panned away from plays on out of sight. */
static void follow_cursor(hl_timeline_view *view) {
    hl_timeline_panel *panel = view->panel;
    double cursor = cursor_place(view), length = view->to - view->from;
    bool was_in_view = panel->cursor >= view->from && panel->cursor <= view->to;
    if (!panel->at_present && islessgreater(cursor, panel->cursor) && (cursor < view->from || cursor > view->to) &&
        (was_in_view || !view->app->status.playing))
        show(view, cursor - length * (view->app->status.playing ? 0.1 : 0.5), length);
    panel->cursor = cursor;
}

/* At the present, the view keeps that length as it moves on. */
static void keep_length(const hl_timeline_view *view) {
    view->panel->live_span = view->panel->zoomed ? view->to - view->from : INFINITY;
    view->panel->moves_at = 0;
}

/* A program that traces itself has other pipelines, which do not. */
static bool is_mixed(const hl_app *app) {
    return app->status.sampled && !app->status.untraced && app->instant.threads.count;
}

static void draw_tabs(hl_timeline_view *view, hl_rect tabs) {
    static const char *const axes[] = {"Packets", "Time", "Samples"};
    static const char *const tips[] = {"Lay the trace out by packet number: width is work.",
                                       ("Lay the trace out by the clock. " HL_TRACED_TIME_NOTE),
                                       "Show the pipelines that are not traced."};
    hl_app *app = view->app;
    tabs.w -= HL_PAD;
    if (view->sampled && app->status.untraced) {
        hl_ui_text(app->ui, hl_inset(tabs, HL_PAD, 0), 0, HL_COLOUR_DIM, "Time");
        hl_ui_tooltip(app->ui, tabs, "Nothing is traced, so these are the times of the code as it ships.");
    } else if (!view->timed) {
        hl_ui_text(app->ui, hl_inset(tabs, HL_PAD, 0), 0, HL_COLOUR_DIM, "Packets");
        hl_ui_tooltip(app->ui, tabs,
                      "This trace has no times. A live program has them, and so has an .hlive recording.");
    } else if (hl_ui_tabs(app->ui, tabs, axes, tips, HL_AXIS_COUNT + is_mixed(app), &view->panel->axis)) {
        change_axis(view);
    }
}

static void draw_picked_run(const hl_timeline_view *view, hl_rect *row) {
    hl_app *app = view->app;
    const hl_timed_pipeline *pipeline = app->all_times->pipelines.items[app->run.pipeline];
    double duration = (double)(app->run.end[HL_AXIS_TIME] - app->run.begin[HL_AXIS_TIME]);
    double median = (double)hl_durations_quantile(&pipeline->warm, 0.5);
    hl_rect whole = *row;
    hl_ui_label(app->ui, row, 0, HL_COLOUR_ACCENT, "run %s took %s", hl_count_text(app->run.number).text,
                hl_duration_text(duration).text);
    if (median > 0)
        hl_ui_label(app->ui, row, 0, HL_COLOUR_DIM, "%.2f× the median", duration / median);
    whole.w -= row->w;
    hl_ui_tooltip(app->ui, whole, "The picked run, of %s. All shares are of its %s alone.", pipeline->name,
                  hl_samples_text(app->times->work.samples).text);
    if (hl_ui_icon_button(app->ui, hl_inset(hl_cut_left(row, HL_ROW), 2, 2), HL_ICON_CLOSE, "all runs",
                          "Show the shares of all runs again\nKey\tEscape"))
        hl_app_pick_run(app, NULL);
}

static void draw_sampled_header(const hl_timeline_view *view, hl_rect row) {
    hl_app *app = view->app;
    hl_rect whole = row;
    hl_cut_left(&row, HL_GAP_SIZE);
    if (view->panel->at_present && view->panel->zoomed)
        hl_ui_label(app->ui, &row, 0, HL_COLOUR_TEXT, "the latest %s of %s",
                    hl_duration_text(view->to - view->from).text, hl_timeline_place_text(view, view->last).text);
    else
        hl_ui_label(app->ui, &row, 0, HL_COLOUR_TEXT, "at %s of %s",
                    hl_timeline_place_text(view, cursor_place(view)).text,
                    hl_timeline_place_text(view, view->last).text);
    whole.w -= row.w;
    hl_ui_tooltip(app->ui, whole, "Where the cursor is, and how long the program has been watched.");
    hl_cut_left(&row, HL_PAD);
    if (app->has_run)
        draw_picked_run(view, &row);
    hl_legend_entry(app->ui, &row, HL_COLOUR_REALIZED, "allocated", "A Func has storage on the heap.");
    hl_legend_entry(app->ui, &row, HL_COLOUR_CONSUME, "consume", "A Func that loads from this one is being computed.");
    hl_legend_entry(app->ui, &row, HL_COLOUR_PRODUCE, "produce",
                    "A Func is being computed: by all threads, if it is full height.");
    hl_cut_right(&row, 2 * HL_PAD);
    hl_legend_entry(app->ui, &row, HL_COLOUR_NO_FUNC, "no Func",
                    "A thread works, in the pipeline's set-up or where no sample tells.");
    hl_legend_entry(app->ui, &row, HL_COLOUR_WAITING, "waiting",
                    "A thread waits for others to finish the tasks that it handed out.");
    hl_legend_entry(app->ui, &row, HL_COLOUR_GROUND, "idle", "A thread has no task or run.");
}

static void draw_header(hl_timeline_view *view, hl_rect row) {
    hl_ui *ui = view->app->ui;
    draw_tabs(view, hl_cut_left(&row, view->label_width));
    if (hl_ui_button(ui, hl_inset(hl_ui_cut_for(ui, &row, "Show all"), 0, 1), "Show all",
                     "Zoom out to the whole trace; a right click on the tracks does so too. There the wheel zooms, a "
                     "drag pans, a click seeks and a double click zooms to a scope.")) {
        show(view, 0, INFINITY);
        keep_length(view);
    }
    if (view->sampled) {
        draw_sampled_header(view, row);
        return;
    }
    const hl_player_status *status = &view->app->status;
    hl_rect position = row;
    hl_cut_left(&row, HL_GAP_SIZE);
    bool in_capture = view->panel->in_capture;
    uint64_t before = in_capture ? view->extent.from[HL_AXIS_PACKETS] : 0;
    if (in_capture)
        hl_ui_label(ui, &row, HL_TEXT_BOLD, hl_run_styles[HL_SORT_TRACED].colour, "Captured run");
    hl_ui_label(ui, &row, 0, HL_COLOUR_TEXT, "%s of %s packets", hl_count_text(status->position - before).text,
                hl_count_text((in_capture ? view->extent.to[HL_AXIS_PACKETS] : status->length) - before).text);
    uint64_t held = 0;
    if (view->timed) {
        uint64_t start = shown_time(view, view->extent.from[HL_AXIS_TIME]);
        uint64_t time = time_of_position(view, status->position), end = shown_time(view, view->extent.to[HL_AXIS_TIME]);
        held = view->extent.to[HL_AXIS_TIME] - view->extent.from[HL_AXIS_TIME] - (end - start);
        hl_ui_label(ui, &row, 0, HL_COLOUR_DIM, "at %s of %s",
                    hl_duration_text((double)(HL_MAX(time, start) - start)).text,
                    hl_duration_text((double)(end - start)).text);
    }
    position.w -= row.w;
    if (hl_ui_tooltip(ui, position, "The packets up to the cursor, and all that the trace has.%s",
                      view->timed ? "\n" HL_TRACED_TIME_NOTE : "") &&
        held)
        hl_ui_tooltip_add(ui, "\nThe %s in which the program waited for hlive are left out.",
                          hl_duration_text((double)held).text);
    hl_rect note = row;
    if (view->timed)
        note = hl_cut_left(&row, hl_ui_text_width(ui, HL_TEXT_SMALL, HL_TRACED_TIME_NOTE) + 3 * HL_PAD);
    if (view->timed)
        hl_ui_text(ui, hl_inset(note, HL_PAD, 0), HL_TEXT_SMALL,
                   view->axis == HL_AXIS_TIME ? HL_COLOUR_WARNING : HL_COLOUR_DIM, HL_TRACED_TIME_NOTE);
    hl_legend_entry(ui, &row, HL_COLOUR_CONSUME, "consume", "A Func is being read by those that need it.");
    hl_legend_entry(ui, &row, HL_COLOUR_PRODUCE, "produce", "A Func is being computed.");
    hl_legend_entry(ui, &row, HL_COLOUR_REALIZED, "realize", "A Func has storage.");
}

/* Always the whole trace, with the part that the tracks show. */
static void draw_scrubber(const hl_timeline_view *view, hl_rect row) {
    hl_ui *ui = view->app->ui;
    hl_timeline_view whole = *view;
    whole.from = view->first;
    whole.to = view->last;
    hl_rect track = {view->left, row.y, view->width, row.h}, grip = hl_inset(track, -6, 0);
    hl_touch touch = hl_ui_touch(ui, grip, NULL);
    hl_ui_name(ui, track, "scrubber");
    float cursor = hl_timeline_x(&whole, cursor_place(view));
    hl_ui_round(ui, hl_centered(track, track.w, 4), 2, HL_COLOUR_HOVER);
    hl_ui_round(ui, (hl_rect){track.x, track.y + track.h / 2 - 2, cursor - track.x, 4}, 2, HL_COLOUR_ACCENT);
    if (view->panel->zoomed) {
        float from = hl_timeline_x(&whole, view->from), to = hl_timeline_x(&whole, view->to);
        hl_ui_fill(ui, (hl_rect){from, track.y + 1, HL_MAX(to - from, 2), track.h - 2}, hl_fade(HL_COLOUR_TEXT, 0.3F));
    }
    hl_ui_round(ui, (hl_rect){cursor - 5, track.y + track.h / 2 - 5, 10, 10}, 5,
                touch.hovered || touch.held ? HL_COLOUR_TEXT : HL_COLOUR_ACCENT);
    double place = fmin(fmax(hl_timeline_place(&whole, touch.x), whole.from), whole.to);
    if (touch.pressed || touch.held)
        seek(view, place);
    if (touch.hovered)
        hl_ui_tooltip(ui, grip, "%s%s\nClick or drag to go there.", view->axis == HL_AXIS_TIME ? "" : "Packet ",
                      hl_timeline_place_text(view, place).text);
    if (view->app->status.oldest > 0 && !view->panel->in_capture) {
        hl_rect label = hl_inset(hl_cut_left(&row, view->label_width), HL_PAD, 0);
        hl_ui_text(ui, label, HL_TEXT_SMALL, HL_COLOUR_WARNING, "oldest part dropped");
        hl_ui_tooltip(ui, label, "The past is kept in a file of bounded size. --spool raises the limit.");
    }
}

/* Times are since the first event; but near the picked run, since that began. */
static double origin_of(const hl_timeline_view *view) {
    const hl_past_run *run = &view->app->run;
    double begin = (double)run->begin[HL_AXIS_TIME], length = (double)run->end[HL_AXIS_TIME] - begin;
    if (view->sampled && view->app->has_run && view->from >= begin - length && view->to <= begin + 2 * length)
        return begin;
    return view->axis == HL_AXIS_TIME ? view->first : 0;
}

/* With as many decimals as tell it from its neighbours. */
static hl_short_text tick_text(const hl_timeline_view *view, double offset, double step) {
    if (view->axis == HL_AXIS_PACKETS)
        return hl_count_text((uint64_t)offset);
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    double origin = origin_of(view);
    int unit = (int)fmin(fmax(log10(fmax(view->to - origin, 1)) / 3, 0), 3);
    double size = pow(1000, unit);
    hl_short_text text;
    snprintf(text.text, sizeof text.text, "%s%.*f %s", origin > view->first && offset >= 0 ? "+" : "",
             (int)fmin(fmax(ceil(-log10(step / size) - 1e-9), 0), 9), offset / size + 0.0, units[unit]);
    return text;
}

hl_short_text hl_timeline_exact_text(const hl_timeline_view *view, double place) {
    return tick_text(view, place - origin_of(view), (view->to - view->from) / view->width * 4);
}

static void draw_ruler(const hl_timeline_view *view, hl_rect row) {
    hl_ui *ui = view->app->ui;
    hl_rect ruler = {view->left, row.y, view->width, row.h};
    double least = fmax((view->to - view->from) * 100 / view->width, 1), step = pow(10, floor(log10(least)));
    step *= step >= least ? 1 : 2 * step >= least ? 2 : 5 * step >= least ? 5 : 10;
    double origin = origin_of(view), first = ceil((view->from - origin) / step);
    for (int tick = 0; tick <= (int)(view->width / 100); tick++) {
        double offset = (first + tick) * step;
        float x = hl_timeline_x(view, origin + offset);
        if (x >= ruler.x + ruler.w)
            break;
        hl_short_text text = tick_text(view, offset, step);
        hl_rect label = {x + 4, ruler.y, hl_ui_text_width(ui, HL_TEXT_SMALL, text.text) + 2, ruler.h};
        hl_ui_fill(ui, (hl_rect){x, ruler.y + 4, 1, ruler.h - 4}, HL_COLOUR_FAINT);
        if (label.x + label.w <= ruler.x + ruler.w)
            hl_ui_text(ui, label, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s", text.text);
    }
    hl_touch touch = hl_ui_touch(ui, ruler, NULL);
    if (touch.pressed || touch.held)
        seek(view, fmin(fmax(hl_timeline_place(view, touch.x), view->from), view->to));
    hl_ui_tooltip(ui, ruler, "%s Click or drag to move the cursor; turn the wheel to zoom.",
                  view->axis == HL_AXIS_PACKETS ? "Packet numbers."
                  : origin > view->first        ? "Time since the picked run began."
                                                : "Time since the first event.");
}

static void draw_cursor(const hl_timeline_view *view, hl_rect plot) {
    hl_ui *ui = view->app->ui;
    float x = hl_timeline_x(view, cursor_place(view)), right = plot.x + plot.w;
    /* The figures of untraced code do not stop at the cursor. */
    if (x < right && !view->sampled)
        hl_ui_fill(ui, (hl_rect){HL_MAX(x, plot.x), plot.y, right - HL_MAX(x, plot.x), plot.h},
                   hl_fade(HL_COLOUR_GROUND, 0.42F));
    if (x < plot.x || x > right + 0.5F || view->panel->at_present)
        return;
    hl_ui_fill(ui, (hl_rect){x - 0.75F, plot.y, 1.5F, plot.h}, HL_COLOUR_TEXT);
    hl_ui_triangle(ui, x - 4, plot.y - 4, x + 4, plot.y - 4, x, plot.y + 1, HL_COLOUR_TEXT);
    hl_ui_name(ui, (hl_rect){x - 0.5F, plot.y, 1, plot.h}, "cursor");
}

static void navigate(hl_timeline_view *view, hl_rect plot, hl_touch touch) {
    hl_ui *ui = view->app->ui;
    const hl_ui_input *input = hl_ui_get_input(ui);
    hl_rect with_ruler = {plot.x, plot.y - RULER_HEIGHT, plot.w, plot.h + RULER_HEIGHT};
    float wheel = hl_ui_wheel(ui, with_ruler), moved = touch.dragging ? touch.dx : 0;
    if (hl_ui_hovered(ui, with_ruler))
        moved -= 40 * input->wheel_x;
    if (input->modifiers & HL_SHIFT)
        moved += 60 * wheel;
    else if (wheel != 0)
        zoom(view, hl_timeline_place(view, input->x), pow(1.35, wheel));
    if (moved != 0 && view->panel->at_present && view->panel->zoomed)
        seek(view, view->to);
    if (moved != 0)
        show(view, hl_timeline_place(view, view->left - moved), view->to - view->from);
    bool on_funcs = view->sampled && touch.y >= view->panel->func_scroll.view.y;
    hl_scroll *scroll = on_funcs ? &view->panel->func_scroll : &view->panel->scroll;
    if (touch.dragging)
        scroll->offset = HL_MAX(scroll->offset - touch.dy, 0);
    if (touch.right_clicked)
        show(view, 0, INFINITY);
    if (touch.right_clicked || wheel != 0)
        keep_length(view);
}

static void pick_target(const hl_timeline_view *view) {
    hl_app *app = view->app;
    hl_attribution at = hl_app_known(app, view->target);
    if (at.place >= 0)
        hl_pick_place(app, at);
    else if (at.func >= 0)
        hl_pick_named(app, app->all_times->pipelines.items[at.pipeline]->name,
                      hl_owner_name(app, (hl_owner){at.pipeline, at.func}));
}

static void respond_to_click(hl_timeline_view *view, hl_touch touch) {
    const hl_track_bar *bar = &view->bar;
    hl_past_run run;
    if (touch.double_clicked && view->pointed && view->sampled && bar->kind == HL_BEGIN_PIPELINE && bar->count == 1 &&
        hl_activity_run(view->data, (int)bar->pipeline, bar->amount, &run)) {
        hl_timeline_show_run(view->app, &run);
    } else if (touch.clicked && view->sampled && !(touch.double_clicked && view->pointed)) {
        seek(view, hl_timeline_place(view, touch.x));
        pick_target(view);
    } else if (touch.double_clicked && view->pointed) {
        double begin = (double)bar->begin[view->axis], length = hl_bar_end(view, bar) - begin;
        show(view, begin - length * 0.1, length * 1.2);
        hl_ui_animate(view->app->ui);
    } else if (touch.clicked) {
        seek(view, hl_timeline_place(view, touch.x));
        int func = view->pointed && hl_bar_is_of_func(bar) ? hl_func_with_ids(view->app, bar->pipeline, bar->name) : -1;
        /* An element that is being inspected stays picked while the user moves through time. */
        if (func >= 0 && !view->app->has_element)
            hl_app_pick_func(view->app, (uint32_t)func);
        view->panel->pick_count = view->app->pick_count;
    }
}

/* While the cursor is in a captured run, that is all that the tracks are about. */
static void narrow_to_capture(hl_timeline_view *view) {
    hl_traced_stretch run = hl_timeline_traced(view->data, view->app->status.position - 1);
    hl_extent *extent = &view->extent;
    if (run.end != UINT64_MAX)
        extent->to[HL_AXIS_TIME] = hl_timeline_convert(view->data, HL_AXIS_PACKETS, run.end);
    extent->to[HL_AXIS_PACKETS] = HL_MIN(run.end, extent->to[HL_AXIS_PACKETS] - 1) + 1;
    extent->from[HL_AXIS_PACKETS] = HL_MIN(run.begin, view->app->status.position);
    extent->from[HL_AXIS_TIME] = HL_MIN(run.begin_time, extent->to[HL_AXIS_TIME]);
}

void hl_timeline_draw(hl_app *app, hl_rect area) {
    if (app->status.newest == 0 && !app->instant.threads.count && !app->panels->timeline.tracks.count) {
        hl_ui_empty(app->ui, area, app->status.reading ? "No events yet" : "No events",
                    "Runs, threads and Funcs appear here once a pipeline runs.");
        return;
    }
    hl_timeline_panel *panel = &app->panels->timeline;
    hl_timeline_view view = {.app = app, .panel = panel, .data = hl_player_timeline(app->player)};
    view.target = (hl_attribution){-1, -1, -1, -1, -1, false};
    view.extent = hl_timeline_extent(view.data);
    if (panel->in_capture)
        narrow_to_capture(&view);
    view.timed = view.extent.to[HL_AXIS_TIME] > view.extent.from[HL_AXIS_TIME];
    panel->axis = panel->axis == HL_AXIS_COUNT && !is_mixed(app) ? HL_AXIS_TIME : panel->axis;
    view.sampled = app->status.untraced ? !panel->in_capture : panel->axis == HL_AXIS_COUNT;
    view.label_width = app->status.untraced || is_mixed(app) ? SAMPLED_LABEL_WIDTH : LABEL_WIDTH;
    view.left = area.x + view.label_width;
    view.width = HL_MAX(area.w - view.label_width - SCROLL_BAR_ROOM, 1);
    set_axis(&view, view.sampled ? HL_AXIS_TIME : view.timed ? (hl_axis)panel->axis : HL_AXIS_PACKETS);
    hl_timeline_keep_up(&view);
    if (hl_timeline_open_on_runs(&view))
        panel->cursor = cursor_place(&view);
    show(&view, panel->from, panel->zoomed ? panel->to - panel->from : INFINITY);
    follow_cursor(&view);

    hl_cut_top(&area, 2);
    if ((view.sampled || panel->in_capture) && area.h >= 3 * STRIP_HEIGHT && hl_timeline_pipeline(app) >= 0)
        hl_timeline_draw_runs(&view, hl_cut_top(&area, STRIP_HEIGHT));
    draw_header(&view, hl_cut_top(&area, HL_ROW));
    hl_rect scrubber = hl_cut_top(&area, SCRUBBER_HEIGHT);
    if (area.h < 2 * RULER_HEIGHT) {
        draw_scrubber(&view, scrubber);
        return;
    }
    hl_rect ruler = hl_cut_top(&area, RULER_HEIGHT), plot = {view.left, area.y, view.width, area.h};
    hl_touch touch = hl_ui_touch(app->ui, plot, NULL);
    hl_ui_name(app->ui, plot, "tracks");
    navigate(&view, plot, touch);
    draw_scrubber(&view, scrubber);
    draw_ruler(&view, ruler);
    hl_ui_fill(app->ui, plot, HL_COLOUR_GROUND);
    if (touch.hovered)
        hl_ui_tooltip(app->ui, plot, "%s%s\nClick to go here. The wheel zooms, and a drag pans.",
                      view.axis == HL_AXIS_TIME ? "" : "Packet ",
                      hl_timeline_place_text(&view, hl_timeline_place(&view, touch.x)).text);
    (view.sampled ? hl_timeline_draw_sampled : hl_timeline_draw_tracks)(&view, area);
    draw_cursor(&view, plot);
    respond_to_click(&view, touch);
}
