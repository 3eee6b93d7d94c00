/* The bars of untraced code on the timeline: runs, compilations, hlive's own work and the GPU's. */
#include "monitor/window/panels/timeline.h"

#include <stdlib.h>

const hl_run_style hl_run_styles[] = {
    [HL_SORT_WARM] = {"run", 0xff6f93c4U, "One call of the pipeline."},
    [HL_SORT_COLD] = {"cold", HL_COLOUR_WARNING,
                      "The first run, which also pays for page faults and for starting threads."},
    [HL_SORT_REPEAT] = {"repeat", HL_COLOUR_GOOD, "A run that hlive made, on a copy of the program's inputs."},
    [HL_SORT_TRACED] = {"captured", 0xffd98be0U,
                        "Traced element by element, so its time says nothing of production speed."},
};

static const struct {
    const char *verb, *meaning;
    hl_colour colour;
} intervals[] = {
    {"compile", "Halide compiled the pipeline. This is part of no run.", 0xffb08d57U},
    {"hlive:", "hlive's own work, between runs. The program does not pay it unwatched.", HL_COLOUR_FAINT},
    {"kernel", "The launch of a GPU kernel, on buffers of that size.", HL_COLOUR_GOOD},
    {"copy to device", "A copy from the host's memory to the device's.", HL_COLOUR_STORE},
    {"copy to host", "A copy from the device's memory to the host's.", HL_COLOUR_LOAD},
    {"wait for device", "The host waited for the device to finish.", HL_COLOUR_WAITING},
};
_Static_assert(HL_COUNT(intervals) == HL_INTERVAL_DEVICE_WAIT - HL_INTERVAL_COMPILE + 1, "one for each kind");

static bool is_picked_run(const hl_app *app, const hl_track_bar *bar) {
    return app->has_run && app->run.pipeline == (int)bar->pipeline && app->run.number == bar->amount;
}

hl_colour hl_span_colour(const hl_timeline_view *view, const hl_track_bar *bar) {
    if (bar->kind == HL_PROBE)
        return intervals[bar->detail - HL_INTERVAL_COMPILE].colour;
    return hl_blend(HL_COLOUR_GROUND, hl_run_styles[bar->detail].colour, is_picked_run(view->app, bar) ? 255 : 150);
}

char *hl_span_title(const hl_timeline_view *view, const hl_track_bar *bar) {
    const char *name = hl_timeline_name(view->data, bar->name);
    hl_short_text duration = hl_duration_text((double)(bar->end[HL_AXIS_TIME] - bar->begin[HL_AXIS_TIME]));
    char *title;
    if (bar->kind == HL_PROBE) {
        title = hl_format("%s%s%s", intervals[bar->detail - HL_INTERVAL_COMPILE].verb, *name ? " " : "", name);
        if (bar->amount && bar->count == 1 && bar->detail != HL_INTERVAL_COMPILE)
            hl_append(&title, ", %s", hl_bytes_text((double)bar->amount).text);
    } else {
        title = hl_format("%s run", name);
        if (bar->amount)
            hl_append(&title, " %s", hl_count_text(bar->amount).text);
        if (bar->detail != HL_SORT_WARM)
            hl_append(&title, " (%s)", hl_run_styles[bar->detail].name);
    }
    if (bar->count == 1)
        hl_append(&title, ", %s%s", duration.text, bar->open ? " so far" : "");
    return title;
}

void hl_span_describe(const hl_timeline_view *view, const hl_track_bar *bar) {
    hl_ui *ui = view->app->ui;
    double duration = (double)(bar->end[HL_AXIS_TIME] - bar->begin[HL_AXIS_TIME]);
    hl_ui_tooltip_add(ui, "\nBegan at\t%s", hl_timeline_exact_text(view, (double)bar->begin[HL_AXIS_TIME]).text);
    hl_ui_tooltip_add(ui, "\nThread\t%d", hl_thread_id(view->app, bar->thread));
    bool is_copy = bar->detail == HL_INTERVAL_TO_DEVICE || bar->detail == HL_INTERVAL_TO_HOST;
    if (bar->kind == HL_PROBE && bar->amount && bar->detail == HL_INTERVAL_COMPILE)
        hl_ui_tooltip_add(ui, "\nhlive's part\t%s", hl_duration_text((double)bar->amount).text);
    else if (bar->kind == HL_PROBE && bar->amount && bar->count > 1)
        hl_ui_tooltip_add(ui, "\nIn all\t%s", hl_bytes_text((double)bar->amount).text);
    else if (bar->kind == HL_PROBE && is_copy && bar->amount && duration > 0)
        hl_ui_tooltip_add(ui, "\nRate\t%s a second", hl_bytes_text((double)bar->amount * 1e9 / duration).text);
    hl_ui_tooltip_add(ui, "\n%s",
                      bar->kind == HL_PROBE ? intervals[bar->detail - HL_INTERVAL_COMPILE].meaning
                                            : hl_run_styles[bar->detail].meaning);
    if (bar->unfinished)
        hl_ui_tooltip_add(ui, "\nIt failed, or its end was lost.");
    if (bar->kind != HL_PROBE && bar->amount && bar->count == 1)
        hl_ui_tooltip_add(ui, "\nDouble-click to pick it.");
}

void hl_span_track_label(const hl_timeline_view *view, hl_track_kind kind, hl_rect text, hl_rect rect) {
    hl_ui_text(view->app->ui, text, HL_TEXT_SMALL, HL_COLOUR_TEXT,
               kind == HL_TRACK_RUNS   ? "runs"
               : kind == HL_TRACK_HOST ? "compiling, hlive"
                                       : "GPU");
    hl_ui_tooltip(view->app->ui, rect,
                  kind == HL_TRACK_RUNS   ? "Each call of a pipeline, from its entry to its return."
                  : kind == HL_TRACK_HOST ? "JIT compilations, and the work that hlive does between runs."
                                          : "Kernel launches, copies and waits, as the host sees them.");
}
