/* The strip of run times above the timeline: a bar for each run of one pipeline, in their order. */
#include "monitor/window/app/sampled.h"
#include "monitor/window/panels/timeline.h"

#include <math.h>
#include <stdlib.h>

#define WIDEST_BAR 12.0
#define NARROWEST_BAR 2.0
#define SCALE_WIDTH 54.0F
#define LEGEND_WIDTH 72.0F
#define TEXT_HEIGHT 12.0F
#define LINEAR_PART                                                                                                    \
    0.5 /* Of the height. It reaches twice the median, and slower runs may need the rest to be logarithmic. */

typedef struct strip {
    hl_timeline_view *view;
    hl_app *app;
    hl_run_strip *state;
    int pipeline;
    hl_run_numbers kept;
    double first, span; /* The run at the left edge, and how many fit. */
    hl_rect plot;
    uint64_t start, size; /* Of the groups of runs that share a bar. */
    size_t count;
    hl_run_group *groups;
    double median, top;
} strip;

static float x_of(const strip *self, double number) {
    return self->plot.x + self->plot.w * (float)((number - self->first) / self->span);
}

static double number_at(const strip *self, float x) {
    return self->first + self->span * (x - self->plot.x) / self->plot.w;
}

static bool is_bent(const strip *self) {
    return self->median > 0 && 2 * self->median < self->top * LINEAR_PART;
}

static float height_of(const strip *self, double duration) {
    double knee = 2 * self->median, share = duration / self->top;
    if (is_bent(self))
        share = duration <= knee ? LINEAR_PART * duration / knee
                                 : LINEAR_PART + (1 - LINEAR_PART) * log(duration / knee) / log(self->top / knee);
    return fmaxf(self->plot.h * (float)fmin(share, 1), 1);
}

/* While its right edge is at the newest run, it stays there. */
static void show(strip *self, double first, double span) {
    double all = fmax((double)(self->kept.end - self->kept.first), self->plot.w / WIDEST_BAR);
    self->span = fmin(fmax(span, self->plot.w / WIDEST_BAR), all);
    double latest = fmax((double)self->kept.end - self->span, (double)self->kept.first);
    self->first = fmin(fmax(first, (double)self->kept.first), latest);
    self->state->span = self->span < all ? self->span : 0;
    self->state->first = self->first < latest ? self->first : 0;
}

static void navigate(strip *self, hl_touch touch) {
    hl_run_strip *state = self->state;
    if (state->pipeline != self->pipeline)
        *state = (hl_run_strip){.pipeline = self->pipeline};
    show(self, state->first > 0 ? state->first : INFINITY, state->span > 0 ? state->span : INFINITY);
    float wheel = hl_ui_wheel(self->app->ui, self->plot), x = hl_ui_get_input(self->app->ui)->x;
    double around = number_at(self, x);
    if (wheel != 0) {
        show(self, self->first, self->span / pow(1.35, wheel));
        show(self, around - self->span * (x - self->plot.x) / self->plot.w, self->span);
    }
    if (touch.dragging)
        show(self, number_at(self, self->plot.x - touch.dx), self->span);
    if (touch.right_clicked)
        show(self, 0, INFINITY);
    double picked = (double)self->app->run.number;
    if (state->reveal && self->app->has_run && (picked < self->first || picked + 1 > self->first + self->span))
        show(self, picked - self->span / 2, self->span);
    state->reveal = false;
}

/* A round number, so that it seldom changes while runs come. The cold run and captured ones may be cut off. */
static double choose_top(const strip *self) {
    uint32_t left_out = 1U << HL_SORT_TRACED | (self->median > 0 ? 1U << HL_SORT_COLD : 0);
    double least = fmax(self->median * 1.5, 1);
    for (size_t i = 0; i < self->count; i++)
        if (!(self->groups[i].sorts & left_out))
            least = fmax(least, (double)self->groups[i].most);
    double decade = pow(10, floor(log10(least)));
    static const double steps[] = {1, 1.5, 2, 3, 5, 7.5, 10};
    size_t step = 0;
    while (step + 1 < HL_COUNT(steps) && steps[step] * decade < least)
        step++;
    return steps[step] * decade;
}

static hl_run_sort main_sort(uint32_t sorts) {
    static const hl_run_sort rarest_first[] = {HL_SORT_TRACED, HL_SORT_COLD, HL_SORT_WARM};
    for (size_t i = 0; i < HL_COUNT(rarest_first); i++)
        if (sorts >> rarest_first[i] & 1)
            return rarest_first[i];
    return HL_SORT_REPEAT;
}

static hl_rect box_of(const strip *self, double first, double end) {
    float from = x_of(self, first), to = x_of(self, end);
    return hl_intersect(self->plot, (hl_rect){from, self->plot.y, fmaxf(to - from, 1), self->plot.h});
}

static void draw_bar(const strip *self, size_t index, bool is_pointed) {
    hl_ui *ui = self->app->ui;
    const hl_run_group *group = &self->groups[index];
    double first = (double)(self->start + index * self->size);
    hl_rect column = box_of(self, first, first + (double)self->size);
    column.w -= column.w >= 4 ? 1.0F : 0.0F;
    hl_run_sort sort = main_sort(group->sorts);
    hl_colour colour = is_pointed ? HL_COLOUR_TEXT : hl_run_styles[sort].colour;
    hl_rect bar = hl_cut_bottom(&column, height_of(self, (double)group->most));
    /* Where runs share a bar, it is the slowest's, and is brighter up to their mean. */
    hl_ui_fill(ui, bar, group->count > 1 && sort == HL_SORT_WARM ? hl_blend(HL_COLOUR_GROUND, colour, 150) : colour);
    if (group->count > 1 && sort == HL_SORT_WARM) {
        hl_rect rest = bar;
        hl_ui_fill(ui, hl_cut_bottom(&rest, height_of(self, (double)group->sum / (double)group->count)), colour);
    }
    if ((double)group->most > self->top && sort != HL_SORT_TRACED)
        hl_ui_fill(ui, hl_cut_top(&bar, 3), HL_COLOUR_ERROR);
}

static void respond(const strip *self, size_t index, hl_touch touch) {
    hl_ui *ui = self->app->ui;
    uint64_t first = self->start + index * self->size;
    hl_past_run run;
    hl_run_numbers among = {HL_MAX(first, self->kept.first), first + self->size};
    if (!hl_activity_run(self->view->data, self->pipeline,
                         hl_activity_slowest(self->view->data, self->pipeline, among, UINT32_MAX), &run))
        return;
    double duration = (double)(run.end[HL_AXIS_TIME] - run.begin[HL_AXIS_TIME]);
    const hl_run_group *group = &self->groups[index];
    hl_ui_tooltip(ui, self->plot, "Run %s\nTook\t%s", hl_count_text(run.number).text, hl_duration_text(duration).text);
    if (self->median > 0 && run.sort != HL_SORT_TRACED)
        hl_ui_tooltip_add(ui, ", %.2f times the median", duration / self->median);
    if (group->count > 1)
        hl_ui_tooltip_add(ui, "\nThe slowest of\t%s runs\nTheir mean\t%s\nThe fastest\t%s",
                          hl_count_text(group->count).text,
                          hl_duration_text((double)group->sum / (double)group->count).text,
                          hl_duration_text((double)group->least).text);
    if (run.sort != HL_SORT_WARM)
        hl_ui_tooltip_add(ui, "\n%s", hl_run_styles[run.sort].meaning);
    hl_ui_tooltip_add(ui, "\nClick to %s it. The wheel zooms, and a drag pans.",
                      run.sort == HL_SORT_TRACED ? "play" : "pick");
    if (touch.clicked)
        hl_timeline_show_run(self->app, &run);
}

/* The runs that the tracks below show, and the picked one. */
static void draw_marks(const strip *self) {
    const hl_timeline_view *view = self->view;
    hl_ui *ui = self->app->ui;
    if (view->sampled && view->panel->zoomed && !self->app->has_run) {
        double first = (double)hl_activity_run_at(view->data, self->pipeline, (uint64_t)view->from);
        double last = (double)hl_activity_run_at(view->data, self->pipeline, (uint64_t)view->to);
        hl_ui_fill(ui, box_of(self, first, fmin(last + 1, (double)self->kept.end)), hl_fade(HL_COLOUR_TEXT, 0.16F));
    }
    if (!self->app->has_run || self->app->run.pipeline != self->pipeline)
        return;
    const hl_past_run *run = &self->app->run;
    hl_rect column = box_of(self, (double)run->number, (double)run->number + 1), rest = column;
    hl_ui_fill(ui, hl_intersect(self->plot, hl_inset(column, -2, 0)), hl_fade(HL_COLOUR_TEXT, 0.2F));
    hl_ui_fill(ui, hl_cut_bottom(&rest, height_of(self, (double)(run->end[HL_AXIS_TIME] - run->begin[HL_AXIS_TIME]))),
               HL_COLOUR_TEXT);
}

static void draw_scale(const strip *self, hl_rect scale) {
    hl_ui *ui = self->app->ui;
    int style = HL_TEXT_SMALL | HL_TEXT_RIGHT;
    hl_ui_text(ui, (hl_rect){scale.x, self->plot.y, scale.w, TEXT_HEIGHT}, style, HL_COLOUR_DIM, "%s",
               hl_duration_text(self->top).text);
    if (self->median > 0) {
        float y = self->plot.y + self->plot.h - height_of(self, self->median);
        hl_ui_fill(ui, (hl_rect){self->plot.x - 3, y, self->plot.w + 3, 1}, hl_fade(HL_COLOUR_TEXT, 0.75F));
        y = fminf(fmaxf(y - TEXT_HEIGHT / 2, self->plot.y + TEXT_HEIGHT), self->plot.y + self->plot.h - TEXT_HEIGHT);
        hl_ui_text(ui, (hl_rect){scale.x, y, scale.w, TEXT_HEIGHT}, style, HL_COLOUR_TEXT, "%s",
                   hl_duration_text(self->median).text);
    }
    hl_ui_tooltip(ui, scale,
                  "Top of the strip\t%s\nMedian of the warm runs\t%s\nA bar that is cut off has a red tip.%s",
                  hl_duration_text(self->top).text, self->median > 0 ? hl_duration_text(self->median).text : "none yet",
                  is_bent(self) ? " The lighter band, above twice the median, is logarithmic." : "");
}

static void draw_legend(const strip *self, hl_rect area) {
    uint32_t sorts = 0;
    for (size_t i = 0; i < self->count; i++)
        sorts |= self->groups[i].sorts;
    for (hl_run_sort sort = HL_SORT_COLD; sort <= HL_SORT_TRACED + 1; sort++) {
        bool is_median = sort > HL_SORT_TRACED;
        if (area.h < TEXT_HEIGHT || (is_median ? self->median == 0 : !(sorts >> sort & 1)))
            continue;
        hl_rect row = hl_cut_top(&area, TEXT_HEIGHT);
        hl_ui_tooltip(self->app->ui, row, "%s",
                      is_median ? "Half of the warm runs take less." : hl_run_styles[sort].meaning);
        hl_ui_fill(self->app->ui, hl_centered(hl_cut_left(&row, 16), 8, is_median ? 1 : 8),
                   is_median ? HL_COLOUR_TEXT : hl_run_styles[sort].colour);
        hl_ui_text(self->app->ui, row, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s",
                   is_median ? "median" : hl_run_styles[sort].name);
    }
}

static void draw_chooser(const strip *self, hl_rect rect) {
    hl_app *app = self->app;
    const hl_times *times = app->all_times;
    const char **names = hl_alloc(times->pipelines.count, sizeof *names);
    int *indices = hl_alloc(times->pipelines.count, sizeof *indices), count = 0, choice = 0;
    for (int i = 0; (size_t)i < times->pipelines.count; i++) {
        choice = i == self->pipeline ? count : choice;
        names[count] = times->pipelines.items[i]->name;
        indices[count] = i;
        count += i == self->pipeline || times->pipelines.items[i]->runs;
    }
    if (count == 1) {
        hl_ui_text(app->ui, rect, HL_TEXT_BOLD, HL_COLOUR_TEXT, "%s", times->pipelines.items[self->pipeline]->name);
    } else if (hl_ui_menu(app->ui, rect, names, count, &choice,
                          "The pipeline that the strip and the side panels show")) {
        app->sampled->chosen = indices[choice];
        app->sampled->user_chose = true;
    }
    free((void *)names);
    free(indices);
}

static void draw_label(const strip *self, hl_rect label) {
    hl_ui *ui = self->app->ui;
    draw_scale(self, hl_cut_right(&label, SCALE_WIDTH));
    draw_chooser(self, hl_cut_top(&label, HL_LINE + 2));
    hl_rect count = hl_cut_top(&label, TEXT_HEIGHT + 2);
    uint64_t runs = self->kept.end - 1;
    hl_ui_text(ui, count, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s run%s", hl_count_text(runs).text, runs == 1 ? "" : "s");
    hl_ui_tooltip(ui, count, "Each bar is a run, and is as tall as that took long.%s",
                  self->kept.first > 1 ? " The oldest have been given up." : "");
    label.w = fminf(label.w, hl_ui_text_width(ui, 0, "Slowest") + 14);
    if (label.h >= HL_LINE &&
        hl_ui_button(ui, hl_cut_top(&label, HL_LINE), "Slowest", "Pick the slowest warm run\nKey\tS"))
        hl_timeline_show_slowest(self->app);
}

void hl_timeline_draw_runs(hl_timeline_view *view, hl_rect area) {
    hl_app *app = view->app;
    strip self = {view, app, &view->panel->strip, .pipeline = hl_timeline_pipeline(app)};
    self.kept = hl_activity_runs(view->data, self.pipeline);
    self.median = (double)hl_durations_quantile(&app->all_times->pipelines.items[self.pipeline]->warm, 0.5);
    self.plot = (hl_rect){view->left, area.y + 2, fmaxf(view->width - LEGEND_WIDTH, 1), area.h - 4};
    hl_touch touch = hl_ui_touch(app->ui, self.plot, NULL);
    hl_ui_name(app->ui, self.plot, "strip of runs");
    navigate(&self, touch);
    for (self.size = 1; self.span / (double)self.size > fmax(self.plot.w / NARROWEST_BAR, 1);)
        self.size *= 2;
    self.start = ((uint64_t)self.first - 1) / self.size * self.size + 1;
    self.count = (size_t)((self.first + self.span - (double)self.start) / (double)self.size) + 1;
    self.groups = hl_alloc(self.count, sizeof *self.groups);
    hl_activity_run_groups(view->data, self.pipeline, self.start, self.size, self.count, self.groups);
    self.top = choose_top(&self);

    hl_ui_fill(app->ui, self.plot, HL_COLOUR_GROUND);
    if (is_bent(&self))
        hl_ui_fill(app->ui, (hl_rect){self.plot.x, self.plot.y, self.plot.w, self.plot.h * (float)(1 - LINEAR_PART)},
                   hl_fade(HL_COLOUR_TEXT, 0.07F));
    hl_ui_tooltip(app->ui, self.plot,
                  "The runs, in their order. The wheel zooms, a drag pans, and a right click shows all.");
    double under_pointer = fmax((number_at(&self, touch.x) - (double)self.start) / (double)self.size, 0);
    size_t pointed = touch.hovered ? (size_t)under_pointer : SIZE_MAX;
    for (size_t i = 0; i < self.count; i++)
        if (self.groups[i].count)
            draw_bar(&self, i, i == pointed);
    draw_marks(&self);
    draw_label(&self, (hl_rect){area.x + HL_PAD, self.plot.y, view->left - area.x - HL_PAD - 5, self.plot.h});
    draw_legend(&self, (hl_rect){self.plot.x + self.plot.w + 2, self.plot.y, LEGEND_WIDTH + HL_PAD, self.plot.h});
    if (pointed < self.count)
        respond(&self, pointed, touch);
    free(self.groups);
}
