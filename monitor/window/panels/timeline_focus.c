/* What the timeline shows of an untraced program: its newest runs, the run that the user picks, or a captured one. */
#include "monitor/window/app/sampled.h"
#include "monitor/window/panels/timeline.h"
#include "proto/os/clock.h"

#include <math.h>

enum { RUNS_AT_PRESENT = 4 };
/* A view of a few milliseconds that moved on with each frame would be a blur. */
#define HOLD (400 * HL_MILLISECOND)

int hl_timeline_pipeline(const hl_app *app) {
    return app->all_times->pipelines.count ? app->sampled->chosen : -1;
}

void hl_timeline_show_run(hl_app *app, const hl_past_run *run) {
    hl_timeline_panel *panel = &app->panels->timeline;
    if ((size_t)run->pipeline >= app->all_times->pipelines.count)
        return;
    if (run->sort == HL_SORT_TRACED) {
        hl_player_seek(app->player, run->begin[HL_AXIS_PACKETS] + 1);
        hl_player_play(app->player);
        return;
    }
    hl_app_pick_run(app, run);
    hl_player_pause(app->player);
    hl_player_seek_time(app->player, run->begin[HL_AXIS_TIME]);
    double margin = (double)(run->end[HL_AXIS_TIME] - run->begin[HL_AXIS_TIME]) * 0.04;
    panel->zoomed = panel->strip.reveal = true;
    panel->at_present = false;
    panel->from = (double)run->begin[HL_AXIS_TIME] - margin;
    panel->to = (double)run->end[HL_AXIS_TIME] + margin;
}

void hl_timeline_show_slowest(hl_app *app) {
    hl_timeline *data = hl_player_timeline(app->player);
    int pipeline = hl_timeline_pipeline(app);
    hl_run_numbers kept = hl_activity_runs(data, pipeline);
    uint64_t number = hl_activity_slowest(data, pipeline, kept, 1U << HL_SORT_WARM | 1U << HL_SORT_REPEAT);
    hl_past_run run;
    if (hl_activity_run(data, pipeline, number ? number : hl_activity_slowest(data, pipeline, kept, 1U << HL_SORT_COLD),
                        &run))
        hl_timeline_show_run(app, &run);
    else
        hl_app_say(app, HL_COLOUR_TEXT, "No untraced run has ended yet.");
}

void hl_timeline_step_run(hl_app *app, bool forwards) {
    hl_timeline *data = hl_player_timeline(app->player);
    int pipeline = app->has_run ? app->run.pipeline : hl_timeline_pipeline(app);
    hl_run_numbers kept = hl_activity_runs(data, pipeline);
    uint64_t time = app->status.time, number = hl_activity_run_at(data, pipeline, time + 1);
    hl_past_run run;
    bool is_at_picked = app->has_run && time >= app->run.begin[HL_AXIS_TIME] && time <= app->run.end[HL_AXIS_TIME];
    bool has_begun = hl_activity_run(data, pipeline, number, &run) && run.begin[HL_AXIS_TIME] <= time;
    if (is_at_picked || app->status.state == HL_PLAYER_SEEKING)
        number = app->has_run ? app->run.number + (forwards ? 1 : UINT64_MAX) : number;
    else
        number = forwards ? number + has_begun : number - !has_begun;
    /* A captured run plays when it is clicked, and a step passes over it. */
    while (hl_activity_run(data, pipeline, number, &run) && run.sort == HL_SORT_TRACED)
        number += forwards ? 1 : UINT64_MAX;
    if (hl_activity_run(data, pipeline, HL_MIN(HL_MAX(number, kept.first), kept.end - 1), &run) &&
        run.sort != HL_SORT_TRACED)
        hl_timeline_show_run(app, &run);
}

void hl_timeline_update(hl_app *app) {
    hl_timeline_panel *panel = &app->panels->timeline;
    const hl_player_status *status = &app->status;
    hl_timeline_tracks(hl_player_timeline(app->player), &panel->tracks);
    bool in_capture = status->untraced && status->in_traced_run;
    bool follows = status->untraced && status->following && status->live && status->reading && !in_capture;
    if (follows && !panel->follows) {
        hl_app_pick_run(app, NULL);
        panel->at_present = true;
        panel->live_span = 0;
        panel->moves_at = 0;
    }
    /* What was on show stays, and the cursor, which was ahead of it, comes back. */
    if (!follows && panel->at_present && status->state == HL_PLAYER_PAUSED && panel->zoomed && !in_capture &&
        (double)status->time > panel->to)
        hl_player_seek_time(app->player, (uint64_t)panel->to);
    if (!follows && panel->at_present && !status->reading)
        panel->zoomed = false;
    if (in_capture != panel->in_capture) {
        if (in_capture)
            hl_app_pick_run(app, NULL);
        panel->zoomed &= app->has_run;
        panel->scroll.offset = 0;
    }
    panel->at_present &= follows;
    panel->follows = follows;
    panel->in_capture = in_capture;
}

/* The last few runs; or only one, if they would be lost in the time between them. */
static double usual_span(const hl_timeline_view *view, double *end) {
    int pipeline = hl_timeline_pipeline(view->app);
    hl_run_numbers kept = hl_activity_runs(view->data, pipeline);
    hl_past_run newest, earlier;
    if (kept.end - kept.first < 2 || !hl_activity_run(view->data, pipeline, kept.end - 1, &newest) ||
        !hl_activity_run(view->data, pipeline, kept.end - HL_MIN(kept.end - kept.first, RUNS_AT_PRESENT), &earlier))
        return INFINITY;
    double median = (double)hl_durations_quantile(&view->app->all_times->pipelines.items[pipeline]->warm, 0.5);
    double last = (double)(newest.end[HL_AXIS_TIME] - newest.begin[HL_AXIS_TIME]);
    double span = (double)(newest.end[HL_AXIS_TIME] - earlier.begin[HL_AXIS_TIME]);
    span = span <= 2 * RUNS_AT_PRESENT * median ? span : fmax(1.05 * last, 1.5 * median);
    span = exp2(ceil(2 * log2(fmax(span, 1))) / 2);
    /* Whole runs are the more telling, unless something long is going on. */
    double since = *end - (double)newest.end[HL_AXIS_TIME];
    if (since < (double)HOLD && span < (double)HOLD)
        *end = fmin(*end, (double)newest.end[HL_AXIS_TIME] + span * 0.02);
    else
        span = fmax(span, fmin(2 * since, 1e10));
    return span;
}

/* A recording that has begun to play goes on from where it can be seen, unless that would pass over a captured run. */
static void bring_cursor(hl_app *app, double from) {
    const hl_player_status *status = &app->status;
    for (size_t i = 0; i < app->all_times->pipelines.count; i++)
        if (app->all_times->pipelines.items[i]->traced)
            return;
    if (app->interactive && status->playing && !status->live && (double)status->time < from)
        hl_player_seek_time(app->player, (uint64_t)from);
}

bool hl_timeline_open_on_runs(hl_timeline_view *view) {
    hl_timeline_panel *panel = view->panel;
    if (panel->has_opened || view->app->status.reading || !view->sampled)
        return false;
    panel->has_opened = true;
    int pipeline = hl_timeline_pipeline(view->app);
    hl_run_numbers kept = hl_activity_runs(view->data, pipeline);
    hl_past_run last;
    if (panel->zoomed || !hl_activity_run(view->data, pipeline, kept.end - 1, &last))
        return false;
    double end = (double)last.end[HL_AXIS_TIME], span = usual_span(view, &end);
    span = isfinite(span) ? span : 1.05 * (end - (double)last.begin[HL_AXIS_TIME]);
    panel->zoomed = span < (view->last - view->first) / 3;
    panel->to = end + 0.02 * span;
    panel->from = panel->opened_from = panel->to - span;
    if (panel->zoomed)
        bring_cursor(view->app, panel->from);
    return panel->zoomed;
}

void hl_timeline_keep_up(hl_timeline_view *view) {
    hl_timeline_panel *panel = view->panel;
    if (!panel->at_present)
        return;
    double end = view->last, span = panel->live_span > 0 ? panel->live_span : usual_span(view, &end);
    if (view->app->now < panel->moves_at && span < 4.0 * HOLD)
        return;
    panel->moves_at = view->app->now + HOLD;
    panel->zoomed = isfinite(span);
    panel->from = panel->zoomed ? end - span : view->first;
    panel->to = end;
}
