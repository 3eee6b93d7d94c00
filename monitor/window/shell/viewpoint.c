#include "monitor/window/shell/viewpoint.h"

#include "monitor/window/panels/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct interval {
    double from, length;
} interval;

void hl_viewpoint_fini(hl_viewpoint *viewpoint) {
    free(viewpoint->func);
    free(viewpoint->pipeline);
    free(viewpoint->place);
    *viewpoint = (hl_viewpoint){0};
}

/* What the shares are of. */
static interval whole_on(const hl_app *app, hl_axis axis) {
    hl_timeline *data = hl_player_timeline(app->player);
    hl_extent extent = hl_timeline_extent(data);
    /* Most of an untraced program's time may be its compilation, of which the next version has another share. */
    int pipeline = axis == HL_AXIS_TIME && app->status.untraced ? hl_timeline_pipeline(app) : -1;
    hl_run_numbers kept = pipeline < 0 ? (hl_run_numbers){0} : hl_activity_runs(data, pipeline);
    hl_past_run first, last;
    if (kept.end > kept.first && hl_activity_run(data, pipeline, kept.first, &first) &&
        hl_activity_run(data, pipeline, kept.end - 1, &last)) {
        extent.from[axis] = first.begin[axis];
        extent.to[axis] = last.end[axis];
    }
    uint64_t from = app->has_run ? app->run.begin[axis] : extent.from[axis];
    uint64_t to = app->has_run ? app->run.end[axis] : axis == HL_AXIS_TIME ? extent.to[axis] : app->status.length;
    return (interval){(double)from, fmax((double)to - (double)from, 1)};
}

static hl_axis cursor_axis(const hl_app *app) {
    return app->status.untraced && !app->status.in_traced_run ? HL_AXIS_TIME : HL_AXIS_PACKETS;
}

static hl_axis zoom_axis(const hl_app *app) {
    return cursor_axis(app) == HL_AXIS_TIME ? HL_AXIS_TIME : (hl_axis)HL_MIN(app->panels->timeline.axis, HL_AXIS_TIME);
}

static char *copy_of(const char *text) {
    return text ? hl_strdup(text) : NULL;
}

void hl_viewpoint_take(hl_viewpoint *viewpoint, const hl_app *app) {
    if (viewpoint->stage == HL_VIEWPOINT_READING)
        return;
    const hl_timeline_panel *timeline = &app->panels->timeline;
    const hl_player_status *status = &app->status;
    bool by_clock = cursor_axis(app) == HL_AXIS_TIME;
    interval played = whole_on(app, cursor_axis(app)), shown = whole_on(app, zoom_axis(app));
    uint64_t position = status->state == HL_PLAYER_SEEKING ? status->target : status->position;
    const hl_code_map *map =
        app->has_place ? app->all_times->pipelines.items[app->place.pipeline]->codes.items[app->place.code].map : NULL;
    hl_viewpoint_fini(viewpoint);
    *viewpoint = (hl_viewpoint){
        .stage = HL_VIEWPOINT_READING,
        .untraced = by_clock,
        .playing = status->playing && status->state != HL_PLAYER_ENDED,
        .zoomed = timeline->zoomed,
        .is_first_view = timeline->zoomed && !app->has_run &&
                         fabs(timeline->from - timeline->opened_from) < 0.03 * (timeline->to - timeline->from),
        .has_run = app->has_run,
        .has_element = app->has_element,
        .shows_assembly = app->panels->assembly.open,
        .panel = app->panel,
        .axis = timeline->axis,
        .run_pipeline = app->run.pipeline,
        .run_number = app->run.number,
        .cursor = ((double)(by_clock ? status->time : position) - played.from) / played.length,
        .from = (timeline->from - shown.from) / shown.length,
        .to = (timeline->to - shown.from) / shown.length,
        .func = copy_of(hl_picked_name(app)),
        .pipeline = copy_of(hl_picked_pipeline(app)),
        .place = copy_of(map ? map->places.items[app->place.place].name : NULL),
        .element = app->picked,
    };
    if (status->state == HL_PLAYER_ENDED && !app->has_run)
        viewpoint->cursor = 1;
}

/* The one of the same number, or else the last. */
static void return_to_run(const hl_viewpoint *viewpoint, hl_app *app) {
    hl_timeline *data = hl_player_timeline(app->player);
    if (!viewpoint->has_run || (size_t)viewpoint->run_pipeline >= app->all_times->pipelines.count)
        return;
    hl_run_numbers kept = hl_activity_runs(data, viewpoint->run_pipeline);
    hl_past_run run;
    if (hl_activity_run(data, viewpoint->run_pipeline, HL_MIN(viewpoint->run_number, kept.end - 1), &run) &&
        run.sort != HL_SORT_TRACED)
        hl_app_pick_run(app, &run);
}

static void return_in_time(const hl_viewpoint *viewpoint, hl_app *app) {
    hl_timeline_panel *timeline = &app->panels->timeline;
    bool by_clock = viewpoint->untraced && app->status.untraced;
    if (by_clock)
        return_to_run(viewpoint, app);
    timeline->axis = viewpoint->untraced == by_clock ? viewpoint->axis : timeline->axis;
    interval shown = whole_on(app, zoom_axis(app));
    timeline->has_opened = viewpoint->untraced == app->status.untraced && !viewpoint->is_first_view;
    timeline->zoomed = viewpoint->zoomed && timeline->has_opened;
    timeline->from = shown.from + viewpoint->from * shown.length;
    timeline->to = shown.from + viewpoint->to * shown.length;
    interval played = whole_on(app, by_clock ? HL_AXIS_TIME : HL_AXIS_PACKETS);
    uint64_t cursor = (uint64_t)fmax(0, round(played.from + viewpoint->cursor * played.length));
    (viewpoint->playing ? hl_player_play : hl_player_pause)(app->player);
    (by_clock ? hl_player_seek_time : hl_player_seek)(app->player, cursor);
}

static void return_to_place(const hl_viewpoint *viewpoint, hl_app *app) {
    const hl_sampled_pipeline *pipeline = hl_chosen_untraced(app);
    for (size_t i = 0; viewpoint->place && pipeline && pipeline->map && i < pipeline->map->places.count; i++) {
        if (strcmp(pipeline->map->places.items[i].name, viewpoint->place) == 0) {
            hl_open_place(app, (int)i);
            break;
        }
    }
    /* If the loop has gone, this is the hottest of its Func. */
    app->panels->assembly.open = viewpoint->shows_assembly;
}

static void return_to_selection(const hl_viewpoint *viewpoint, hl_app *app) {
    if (viewpoint->func)
        hl_pick_named(app, viewpoint->pipeline, viewpoint->func);
    if (viewpoint->has_element && app->has_func) {
        hl_address element = viewpoint->element;
        element.func = app->picked.func;
        hl_app_pick_element(app, &element);
    }
    return_to_place(viewpoint, app);
    app->reveal = false;
}

/* A traced Func is known only once the cursor has come to it. */
static bool awaits_func(const hl_viewpoint *viewpoint, const hl_app *app) {
    return viewpoint->func && !app->has_func && !app->status.untraced;
}

void hl_viewpoint_return(hl_viewpoint *viewpoint, hl_app *app) {
    if (viewpoint->stage == HL_VIEWPOINT_NONE)
        return;
    /* The timeline would follow a cursor that it saw move. */
    if (viewpoint->stage != HL_VIEWPOINT_AWAITING_FUNC)
        app->panels->timeline.cursor = NAN;
    if (viewpoint->stage == HL_VIEWPOINT_READING) {
        app->panel = viewpoint->panel;
        app->panel_settled = true;
        if (app->status.reading)
            return;
        return_in_time(viewpoint, app);
        return_to_selection(viewpoint, app);
        viewpoint->stage = HL_VIEWPOINT_SEEKING;
        hl_ui_animate(app->ui);
    } else if (app->pick_count != viewpoint->pick_count) {
        viewpoint->stage = HL_VIEWPOINT_NONE;
    } else {
        if (awaits_func(viewpoint, app) && hl_find_func(app, viewpoint->pipeline, viewpoint->func) >= 0)
            return_to_selection(viewpoint, app);
        if (app->status.state != HL_PLAYER_SEEKING)
            viewpoint->stage = awaits_func(viewpoint, app) ? HL_VIEWPOINT_AWAITING_FUNC : HL_VIEWPOINT_NONE;
    }
    viewpoint->pick_count = app->pick_count;
}
