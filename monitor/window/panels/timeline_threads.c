/* A thread's row in untraced code. A column is as tall as the thread was busy in it, and has the colour of the Func
 * that took the most of that. */
#include "monitor/window/app/selection.h"
#include "monitor/window/panels/timeline.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_LISTED = 5, MOST_SAMPLES_ASKED = 4096, LEAST_PERIODS = 4 };

#define LEAST_NAMED_HEIGHT 11.0F
#define LEAST_NAMED_WIDTH 28.0F
#define POINTS_A_SPAN 4 /* Any closer, and tasks or samples are not told apart. */

typedef struct thread_row {
    hl_timeline_view *view;
    hl_app *app;
    const hl_thread_instant *thread;
    hl_thread_column *columns;
    hl_rect plot;
    hl_works *spans; /* Those in view, unless they are too many. */
} thread_row;

const char *hl_owner_name(const hl_app *app, hl_owner owner) {
    hl_attribution at = hl_app_known(app, (hl_attribution){owner.pipeline, owner.func, -1, -1, -1, false});
    return at.func < 0 ? NULL : app->all_times->pipelines.items[at.pipeline]->funcs.items[at.func].name;
}

bool hl_owner_is_picked(const hl_app *app, hl_owner owner) {
    const char *picked = hl_picked_name(app), *name = picked ? hl_owner_name(app, owner) : NULL;
    return name && hl_same_func_name(picked, name);
}

void hl_timeline_thread_columns(const hl_timeline_view *view, uint32_t thread, hl_thread_column *columns) {
    const hl_sampled_graph *graph = view->app->sampled;
    hl_activity_thread(view->data, thread, view->columns, columns);
    for (size_t i = 0; i < view->columns.count; i++) {
        hl_owner *owner = &columns[i].owner;
        if (!columns[i].guessed || (size_t)owner->pipeline >= graph->pipelines.count)
            continue;
        const hl_sampled_pipeline *pipeline = &graph->pipelines.items[owner->pipeline];
        if ((size_t)owner->func < pipeline->funcs.count)
            owner->func = graph->funcs.items[pipeline->funcs.items[owner->func]].hottest_in_tasks;
    }
}

static bool same_owner(hl_owner a, hl_owner b) {
    return a.pipeline == b.pipeline && a.func == b.func;
}

static hl_owner owner_of(const hl_work *work) {
    return (hl_owner){work->at.pipeline, work->at.func};
}

static const hl_place *place_of(const hl_app *app, hl_attribution at) {
    at = hl_app_known(app, at);
    return at.place < 0
               ? NULL
               : &app->all_times->pipelines.items[at.pipeline]->codes.items[at.code].map->places.items[at.place];
}

static hl_colour colour_of(const hl_app *app, const hl_thread_column *column) {
    bool stands_back = hl_picked_name(app) && !hl_owner_is_picked(app, column->owner);
    uint32_t strength = (stands_back ? 150U : 256U) * (column->guessed ? 3 : 4) / 4;
    return hl_blend(HL_COLOUR_GROUND, hl_app_func_colour(app, hl_owner_name(app, column->owner)), strength);
}

static void draw_columns(const thread_row *row) {
    const hl_timeline_view *view = row->view;
    hl_lane working = {.view = view, .plot = row->plot}, waiting = {.view = view, .plot = row->plot};
    hl_colour colour = 0;
    for (size_t i = 0; i < view->columns.count; i++) {
        const hl_thread_column *column = &row->columns[i];
        hl_lane_add(&waiting, i,
                    (double)(column->working + column->waiting) / (double)view->columns.step * (column->waiting > 0),
                    HL_COLOUR_WAITING);
    }
    hl_lane_end(&waiting);
    for (size_t i = 0; i < view->columns.count; i++) {
        const hl_thread_column *column = &row->columns[i];
        if (!i || !same_owner(column->owner, column[-1].owner) || column->guessed != column[-1].guessed)
            colour = colour_of(row->app, column);
        hl_lane_add(&working, i, (double)column->working / (double)view->columns.step, colour);
    }
    hl_lane_end(&working);
}

/* "task 3 of blur_y.s0.y". The caller frees it. */
static char *task_title(const hl_app *app, const hl_work *task) {
    const hl_place *loop = place_of(app, task->at);
    char *title = hl_strdup("task");
    if (task->index)
        hl_append(&title, " %d", (int32_t)(uint32_t)(task->index - 1));
    if (loop)
        hl_append(&title, " of %s", loop->name);
    return title;
}

/* With the longest of its names that fits. Returns whether that told of the task. */
static bool name_stretch(const thread_row *row, const hl_work *task, const hl_thread_column *column, hl_rect box) {
    const char *func = hl_owner_name(row->app, column->owner);
    char *title = task ? task_title(row->app, task) : NULL;
    char *both = title && func ? hl_format("%s, %s", func, title) : NULL;
    const char *names[] = {both, task && (!func || same_owner(owner_of(task), column->owner)) ? title : NULL, func};
    size_t i = 0;
    while (i < HL_COUNT(names) && (!names[i] || hl_ui_text_width(row->app->ui, HL_TEXT_SMALL, names[i]) > box.w))
        i++;
    if (i < HL_COUNT(names))
        hl_ui_text(row->app->ui, box, HL_TEXT_SMALL, hl_ink_for(colour_of(row->app, column)), "%s", names[i]);
    free(title);
    free(both);
    return i < 2;
}

static void draw_span(const thread_row *row, const hl_work *span) {
    const hl_timeline_view *view = row->view;
    float from = hl_timeline_x(view, (double)span->begin), to = hl_timeline_x(view, (double)span->end);
    if (span->is_task && to - from > POINTS_A_SPAN)
        hl_ui_fill(row->app->ui, hl_intersect(row->plot, (hl_rect){to - 1, row->plot.y, 1, row->plot.h}),
                   HL_COLOUR_GROUND);
    if (to - from < LEAST_NAMED_WIDTH || row->plot.h < LEAST_NAMED_HEIGHT)
        return;
    const hl_work *task = span->is_task ? span : NULL;
    size_t last = hl_timeline_column(view, (double)span->end);
    for (size_t first = hl_timeline_column(view, (double)span->begin) + 1, end = first; first < last; first = end) {
        while (end < last && same_owner(row->columns[end].owner, row->columns[first].owner))
            end++;
        hl_rect box = hl_inset(hl_timeline_columns_box(view, row->plot, first, end), 2, 0);
        if (box.w >= LEAST_NAMED_WIDTH - 8 && name_stretch(row, task, &row->columns[first], box))
            task = NULL;
    }
}

static void draw_samples(const thread_row *row) {
    const hl_timeline_view *view = row->view;
    hl_works *samples = &view->panel->samples;
    hl_activity_samples(view->data, row->thread->thread, (uint64_t)view->from, (uint64_t)view->to,
                        (size_t)view->width / POINTS_A_SPAN, samples);
    for (const hl_work *sample = samples->items; sample < samples->items + samples->count; sample++) {
        hl_rect tick = {hl_timeline_x(view, (double)sample->end) - 1, row->plot.y + row->plot.h - 2, 2, 2};
        hl_ui_fill(row->app->ui, hl_intersect(row->plot, tick), sample->at.waiting ? HL_COLOUR_DIM : HL_COLOUR_GROUND);
    }
}

static const hl_work *span_at(const thread_row *row, uint64_t time) {
    for (size_t i = 0; i < row->spans->count; i++)
        if (row->spans->items[i].begin <= time && time < row->spans->items[i].end)
            return &row->spans->items[i];
    return NULL;
}

/* The sample that stands for the column: of those of its owner, one in the place that has most; or else the nearest in
 * the span. It is good until the next query. */
static const hl_work *typical_sample(const thread_row *row, size_t column, const hl_work *span) {
    const hl_timeline_view *view = row->view;
    hl_works *samples = &view->panel->samples;
    uint64_t from = view->columns.from + column * view->columns.step, length = view->columns.step;
    while (!hl_activity_samples(view->data, row->thread->thread, from, from + length, MOST_SAMPLES_ASKED, samples) &&
           length)
        length /= 2;
    if (!samples->count && span && !row->columns[column].guessed) {
        uint64_t nearest = hl_activity_nearest_sample(view->data, row->thread->thread, from, span);
        hl_activity_samples(view->data, row->thread->thread, nearest, nearest, 2, samples);
    }
    const hl_work *best = NULL;
    hl_map counts = {0};
    uint64_t most = 0;
    for (const hl_work *sample = samples->items; sample < samples->items + samples->count; sample++) {
        uint64_t key = (uint64_t)(uint32_t)sample->at.code << 32 | (uint32_t)sample->at.place;
        if (sample->at.waiting || !same_owner(owner_of(sample), row->columns[column].owner))
            continue;
        hl_map_set(&counts, key, hl_map_get(&counts, key) + 1);
        if (hl_map_get(&counts, key) > most) {
            most = hl_map_get(&counts, key);
            best = sample;
        }
    }
    hl_map_fini(&counts);
    return best;
}

static void list_owners(const thread_row *row, size_t column) {
    const hl_timeline_view *view = row->view;
    hl_owner_times sums = {0};
    hl_activity_owners(view->data, row->thread->thread,
                       (hl_columns){view->columns.from + column * view->columns.step, view->columns.step, 1}, &sums);
    uint64_t total = 0, *times = sums.times.items;
    for (size_t i = 0; i < sums.owners.count; i++)
        total += times[i];
    for (size_t listed = 0; sums.owners.count > 1 && listed < HL_MIN(sums.owners.count, MOST_LISTED); listed++) {
        size_t best = 0;
        for (size_t i = 1; i < sums.owners.count; i++)
            best = times[i] > times[best] ? i : best;
        const char *name = hl_owner_name(row->app, sums.owners.items[best]);
        if (times[best])
            hl_ui_tooltip_add(row->app->ui, "\n%s\t%s of the samples", name ? name : "No Func",
                              hl_share_text((double)times[best] / (double)total).text);
        times[best] = 0;
    }
    free(sums.owners.items);
    free(sums.times.items);
}

static void describe_sample(const thread_row *row, const hl_work *sample) {
    static const char *const kinds[HL_SAMPLE_KINDS] = {[HL_SAMPLE_KERNEL] = "the kernel, as for a page fault",
                                                       [HL_SAMPLE_ALLOCATOR] = "the allocator",
                                                       [HL_SAMPLE_LIBM] = "libm",
                                                       [HL_SAMPLE_OTHER] = "another function",
                                                       [HL_SAMPLE_UNKNOWN] = "unknown code"};
    hl_ui *ui = row->app->ui;
    const hl_place *place = place_of(row->app, sample->at);
    const char *function = hl_timeline_name(row->view->data, sample->name);
    if (place)
        hl_ui_tooltip_add(ui, "\n%s\t%s", place->stage >= 0 ? "Loop" : "Outside the loops of", place->name);
    if (place && place->line >= 0)
        hl_ui_tooltip_add(ui, "\nStatement\tline %d", place->line + 1);
    if (kinds[sample->kind])
        hl_ui_tooltip_add(ui, "\nIn\t%s", *function ? function : kinds[sample->kind]);
}

/* A thread that the system has put aside looks as if it worked, but leaves no samples. */
static void tell_of_absence(const thread_row *row, const hl_work *span) {
    const hl_sampled *all = &row->app->all_times->all;
    uint64_t length = span->end - span->begin, period = all->time / HL_MAX(all->samples, 1);
    hl_works *samples = &row->view->panel->samples;
    if (period && length >= LEAST_PERIODS * period &&
        hl_activity_samples(row->view->data, row->thread->thread, span->begin, span->end, length / period / 2, samples))
        hl_ui_tooltip_add(row->app->ui,
                          "\nOn a processor\tonly about %s of that: it was blocked, or another thread ran",
                          hl_share_text((double)(samples->count * period) / (double)length).text);
}

static void respond(const thread_row *row) {
    hl_timeline_view *view = row->view;
    hl_ui *ui = row->app->ui;
    double time = hl_timeline_place(view, hl_ui_get_input(ui)->x), step = (double)view->columns.step;
    size_t at = hl_timeline_column(view, time);
    const hl_thread_column *column = &row->columns[at];
    const hl_work *span = span_at(row, (uint64_t)time),
                  *sample = column->working ? typical_sample(row, at, span) : NULL;
    const char *func = hl_owner_name(row->app, column->owner);
    hl_ui_tooltip(ui, row->plot, "%s",
                  func              ? func
                  : column->working ? (column->guessed ? "Working, with no sample here" : "Working, in no known Func")
                  : column->waiting ? "Waiting for other threads to finish their tasks"
                                    : "Idle: it has no task or run");
    if (sample)
        describe_sample(row, sample);
    view->target = sample ? sample->at
                   : span && column->guessed
                       ? span->at
                       : (hl_attribution){column->owner.pipeline, column->owner.func, -1, -1, -1, false};
    if (span && span->is_task) {
        char *title = task_title(row->app, span);
        hl_ui_tooltip_add(ui, "\nWorking on\t%s", title);
        free(title);
    }
    if (span) {
        hl_ui_tooltip_add(ui, "\nFor\t%s", hl_duration_text((double)(span->end - span->begin)).text);
        tell_of_absence(row, span);
        view->pointed = true;
        view->bar = (hl_track_bar){.begin = {0, span->begin}, .end = {0, span->end}, .kind = HL_BEGIN_TASK};
    }
    list_owners(row, at);
    if (!span && column->working)
        hl_ui_tooltip_add(ui, "\nIn these %s\t%s working, %s waiting", hl_duration_text(step).text,
                          hl_share_text((double)column->working / step).text,
                          hl_share_text((double)column->waiting / step).text);
    hl_ui_tooltip_add(ui, "\nAt\t%s", hl_timeline_exact_text(view, time).text);
    if (func && column->guessed)
        hl_ui_tooltip_add(ui, "\nNo sample fell in this task, so it has its loop's hottest Func, in a darker colour.");
    if (func)
        hl_ui_tooltip_add(ui, "\nClick to pick the Func and the loop.");
}

static void draw_label(const thread_row *row, hl_rect rect) {
    hl_app *app = row->app;
    uint32_t index = row->thread->thread;
    hl_timed_thread sums = index < app->times->threads.count ? app->times->threads.items[index] : (hl_timed_thread){0};
    double idle = hl_thread_idle_share(&sums);
    hl_ui_fill(app->ui, (hl_rect){rect.x + 2, rect.y, 3, rect.h}, hl_colour_thread(index));
    hl_rect text = hl_inset(rect, HL_PAD, 0);
    if (sums.present)
        hl_ui_text(app->ui, hl_cut_right(&text, 58), HL_TEXT_SMALL | HL_TEXT_RIGHT,
                   idle >= 0.5 ? HL_COLOUR_WARNING : HL_COLOUR_DIM, "%s idle", hl_share_text(idle).text);
    hl_ui_text(app->ui, text, HL_TEXT_SMALL, HL_COLOUR_TEXT, "thread %d", row->thread->ids.tid);
    if (!hl_ui_tooltip(app->ui, rect, "Thread %d of process %d\nSampled work\t%s", row->thread->ids.tid,
                       row->thread->ids.pid, hl_duration_text((double)sums.work.time).text) ||
        !sums.present)
        return;
    hl_ui_tooltip_add(app->ui, "\nWorking\t%s\nIdle or waiting\t%s\nThat is of the %s in which %s under way.",
                      hl_duration_text((double)sums.busy).text, hl_share_text(idle).text,
                      hl_duration_text((double)sums.present).text, app->has_run ? "the picked run was" : "a run was");
}

void hl_timeline_draw_thread(hl_timeline_view *view, const hl_thread_instant *thread, hl_rect rect) {
    thread_row row = {view,
                      view->app,
                      thread,
                      hl_alloc(view->columns.count, sizeof *row.columns),
                      {view->left, rect.y, view->width, rect.h},
                      &view->panel->spans};
    draw_label(&row, hl_timeline_label_box(view, rect));
    hl_timeline_thread_columns(view, thread->thread, row.columns);
    draw_columns(&row);
    hl_activity_spans(view->data, thread->thread, (uint64_t)view->from, (uint64_t)view->to,
                      (size_t)view->width / POINTS_A_SPAN, row.spans);
    draw_samples(&row);
    for (size_t i = 0; i < row.spans->count; i++)
        draw_span(&row, &row.spans->items[i]);
    hl_ui_name(view->app->ui, row.plot, "row of thread %d", thread->ids.tid);
    if (hl_ui_hovered(view->app->ui, row.plot))
        respond(&row);
    free(row.columns);
}
