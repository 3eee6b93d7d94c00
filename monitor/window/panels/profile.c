/* The Profile panel: the overview and the table. profile_charts.c draws the rest. */
#include "monitor/text/name.h"
#include "monitor/text/text.h"
#include "monitor/window/panels/panel_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEW_SAMPLES = 100 };

static const char *const what_it_is[] = {
    [HL_PROFILE_FUNC] = "a Func, with all that is inlined into it",
    [HL_PROFILE_OVERHEAD] = "the pipeline's checks and set-up",
    [HL_PROFILE_IDLE] = "waiting for other threads' tasks",
    [HL_PROFILE_MALLOC] = "allocating heap memory",
    [HL_PROFILE_FREE] = "releasing heap memory",
    [HL_PROFILE_COPY_TO_HOST] = "a copy from the GPU",
    [HL_PROFILE_COPY_TO_DEVICE] = "a copy to the GPU",
    [HL_PROFILE_ALLOCATION] = "a Func's storage, outside where it is computed",
    [HL_PROFILE_OTHER] = "a row of the profiler's own",
};

double hl_profile_share(const hl_profile_pipeline *pipeline, double time) {
    return pipeline->cost.time > 0 ? fmin(time / pipeline->cost.time, 1) : 0;
}

const char *hl_profile_entry_name(const hl_profile_view *view, const hl_profile_entry *entry) {
    int func = hl_profile_is_func(entry) ? hl_find_func(view->app, view->pipeline->name, entry->name) : -1;
    return func < 0 ? entry->name : hl_app_func_name(view->app, (uint32_t)func);
}

bool hl_profile_is_picked(const hl_profile_view *view, const hl_profile_entry *entry) {
    return view->picked && strcmp(entry->name, view->picked) == 0;
}

void hl_profile_respond(const hl_profile_view *view, const hl_profile_entry *entry, hl_rect rect, hl_touch touch) {
    if (touch.clicked)
        hl_pick_named(view->app, view->pipeline->name, entry->name);
    if (!touch.hovered)
        return;
    const hl_profile_cost *cost = &entry->cost;
    hl_ui_tooltip(view->app->ui, rect,
                  "%s: %s\nTime a run\t%s (%.1f%%)\nWith all inside it\t%s (%.1f%%)\nActive threads\t%.2f\n"
                  "Peak heap\t%s\nPeak stack\t%s\nAllocations a run\t%s, of %s in all",
                  entry->name, what_it_is[entry->kind], hl_duration_text(cost->time).text,
                  100 * hl_profile_share(view->pipeline, cost->time), hl_duration_text(entry->nested_time).text,
                  100 * hl_profile_share(view->pipeline, entry->nested_time), cost->threads,
                  hl_bytes_text(cost->heap_peak).text, hl_bytes_text(cost->stack_peak).text,
                  hl_rounded_text(cost->allocations).text, hl_bytes_text(cost->allocated_bytes).text);
}

static hl_short_text fixed_text(const char *unit, double number) {
    hl_short_text text;
    snprintf(text.text, sizeof text.text, "%.2f%s", fmin(number, 1e12), unit);
    return text;
}

static void draw_overview(const hl_profile_view *view, hl_rect *area) {
    hl_ui *ui = view->app->ui;
    const hl_profile_pipeline *pipeline = view->pipeline;
    bool timed = pipeline->cost.time > 0;
    hl_short_text unknown = {"-"};
    const hl_key_figure cards[] = {
        {"time a run", timed ? hl_duration_text(pipeline->cost.time) : unknown,
         "Measured with no tracing: the pipeline's real speed."},
        {"threads", pipeline->cost.threads > 0 ? fixed_text("", pipeline->cost.threads) : unknown,
         "The threads that were at work, on average."},
        {"peak heap", hl_bytes_text(pipeline->cost.heap_peak), "The most heap memory that it held at once."},
        {"allocations a run", hl_rounded_text(pipeline->cost.allocations), "Calls of halide_malloc."},
        pipeline->spread.max > 0
            ? (hl_key_figure){"warm runs", hl_count_text(pipeline->timed_runs), "The times are of these runs."}
            : (hl_key_figure){"runs", hl_count_text(pipeline->runs), "How often the pipeline was called."},
        {"samples", hl_count_text(pipeline->samples), "The more, the surer the shares."},
        {"least", hl_duration_text(pipeline->spread.min), "The shortest warm run."},
        {"most", hl_duration_text(pipeline->spread.max), "The longest warm run."},
        {"first run, cold", pipeline->spread.cold > 0 ? hl_duration_text(pipeline->spread.cold) : unknown,
         "It starts the threads, and finds memory and caches cold. It is no part of the other times."},
    };
    /* Halide's profiler gives no spread. */
    hl_key_figures(ui, area, cards, HL_COUNT(cards) - (pipeline->spread.max > 0 ? 0 : 3));
    if (pipeline->spread.high > 0)
        hl_ui_paragraph(ui, area, HL_TEXT_SMALL, HL_COLOUR_DIM, "Most warm runs took from %s to %s.",
                        hl_duration_text(pipeline->spread.low).text, hl_duration_text(pipeline->spread.high).text);
    if (pipeline->samples < FEW_SAMPLES)
        hl_ui_paragraph(ui, area, HL_TEXT_SMALL, HL_COLOUR_WARNING, "%s",
                        timed ? "With so few samples the shares are rough. Run the pipeline more often."
                              : "It ended before the profiler took a sample. Give it a larger input.");
    hl_cut_top(area, HL_GAP_SIZE);
}

static void figure_cell(hl_ui *ui, hl_grid *grid, double figure, hl_short_text text) {
    hl_ui_cell(ui, grid, figure > 0 ? HL_COLOUR_TEXT : HL_COLOUR_FAINT, "%s", figure > 0 ? text.text : "-");
}

static void draw_row(const hl_profile_view *view, hl_grid *grid, size_t index, const hl_profile_entry *entry) {
    hl_ui *ui = view->app->ui;
    const hl_profile_cost *cost = &entry->cost;
    hl_touch touch = hl_ui_grid_row(ui, grid, index, hl_profile_is_picked(view, entry));
    hl_rect row = grid->row, name = hl_grid_cell(grid);
    for (int depth = 0; depth < entry->depth && name.w > 80; depth++) {
        hl_rect step = hl_cut_left(&name, 11);
        hl_ui_fill(ui, (hl_rect){step.x + 3, row.y, 1, row.h}, HL_COLOUR_FAINT);
    }
    hl_ui_text(ui, name, 0, entry->kind == HL_PROFILE_FUNC ? HL_COLOUR_TEXT : HL_COLOUR_DIM, "%s%s",
               hl_profile_entry_name(view, entry), entry->kind == HL_PROFILE_ALLOCATION ? " (storage)" : "");
    figure_cell(ui, grid, cost->time, hl_duration_text(cost->time));
    hl_rect cell = hl_grid_cell(grid);
    double share = hl_profile_share(view->pipeline, cost->time);
    if (cell.w > 0 && share > 0) {
        hl_ui_fill(ui, (hl_rect){cell.x, row.y + 3, cell.w * (float)share, row.h - 6}, hl_fade(HL_COLOUR_STORE, 0.45F));
        hl_ui_text(ui, cell, HL_TEXT_RIGHT, HL_COLOUR_TEXT, "%.1f%%", 100 * share);
    }
    double recompute = cost->points_required > 0 ? cost->points_computed / cost->points_required : 0;
    figure_cell(ui, grid, cost->heap_peak, hl_bytes_text(cost->heap_peak));
    figure_cell(ui, grid, cost->threads, fixed_text("", cost->threads));
    figure_cell(ui, grid, cost->allocations, hl_rounded_text(cost->allocations));
    figure_cell(ui, grid, cost->stack_peak, hl_bytes_text(cost->stack_peak));
    figure_cell(ui, grid, cost->parallel_tasks, hl_rounded_text(cost->parallel_tasks));
    figure_cell(ui, grid, recompute, fixed_text("x", recompute));
    hl_profile_respond(view, entry, row, touch);
}

static void draw_table(const hl_profile_view *view, hl_rect area) {
    static const hl_column columns[] = {
        {"Func", "In compute_at order: each is indented under the Func that it is computed in. A text report is flat.",
         0, false},
        {"Time", "Its own time a run, without the Funcs that are computed inside it.", 70, true},
        {"Share", "Its own share of the pipeline's time.", 70, true},
        {"Heap", "The most heap memory that it held at once.", 76, true},
        {"Threads", "The threads at work while it was computed, on average.", 66, true},
        {"Allocs", "Heap allocations a run.", 60, true},
        {"Stack", "The most stack that it took in one thread.", 76, true},
        {"Tasks", "Parallel tasks a run.", 60, true},
        {"Recompute", "Points computed, over the points that compute_root would need.", 84, true},
    };
    const hl_profile_pipeline *pipeline = view->pipeline;
    hl_grid *grid = &view->app->panels->profile_panel.grid;
    HL_ARRAY(const hl_profile_entry *) rows = {0};
    size_t picked = 0;
    for (size_t i = 0; i < pipeline->entries.count; i++) {
        const hl_profile_entry *entry = &pipeline->entries.items[i];
        /* The profiler's own rows matter only if they took time. */
        if (hl_profile_is_func(entry) || entry->nested_time > 0)
            HL_PUSH(rows, entry);
        picked = !picked && hl_profile_is_picked(view, entry) ? rows.count : picked;
    }
    hl_ui_begin_grid(view->app->ui, area, grid, columns, (int)HL_COUNT(columns) - (pipeline->nested ? 0 : 2),
                     rows.count);
    for (size_t i = grid->first; i < grid->end && i < rows.count; i++)
        draw_row(view, grid, i, rows.items[i]);
    hl_ui_end_grid(view->app->ui, grid);
    if (picked && view->newly_picked && !hl_ui_hovered(view->app->ui, area))
        hl_ui_scroll_to(view->app->ui, &grid->scroll, (float)(picked - 1) * HL_ROW, HL_ROW);
    free((void *)rows.items);
}

/* The picked Func's entry: the one of its very name, or else of its name but for Halide's suffix. */
static const hl_profile_entry *picked_entry(const hl_app *app, const hl_profile_pipeline *pipeline) {
    const char *name = hl_picked_name(app);
    const hl_profile_entry *found = NULL;
    for (size_t i = 0; name && i < pipeline->entries.count; i++) {
        const hl_profile_entry *entry = &pipeline->entries.items[i];
        if (strcmp(entry->name, name) == 0)
            return entry;
        if (!found && hl_same_func_name(entry->name, name))
            found = entry;
    }
    return found;
}

static void choose_pipeline(hl_app *app, hl_rect *area, bool newly_picked) {
    const hl_profile *profile = &app->panels->profile;
    int *choice = &app->panels->profile_panel.pipeline, count = (int)profile->pipelines.count;
    if (newly_picked && app->has_func) {
        const hl_profile_pipeline *own = hl_profile_find(profile, app->model->funcs.items[app->picked.func]->pipeline);
        if (own && !hl_same_pipeline_name(own->name, profile->pipelines.items[*choice].name))
            *choice = (int)(own - profile->pipelines.items);
    }
    hl_rect row = hl_cut_top(area, HL_ROW);
    hl_cut_top(area, HL_GAP_SIZE);
    if (count == 1) {
        hl_ui_text(app->ui, row, HL_TEXT_TITLE, HL_COLOUR_TEXT, "%s", profile->pipelines.items[0].name);
        return;
    }
    const char **names = hl_alloc((size_t)count, sizeof *names);
    for (int i = 0; i < count; i++)
        names[i] = profile->pipelines.items[i].name;
    hl_ui_menu(app->ui, hl_cut_left(&row, 220), names, count, choice, "The pipeline to show.");
    hl_ui_text(app->ui, hl_inset(row, HL_PAD, 0), 0, HL_COLOUR_DIM, "one of %d pipelines", count);
    free((void *)names);
}

static void draw_wide(const hl_profile_view *view, hl_rect area) {
    hl_profile_draw_shares(view, &area);
    hl_rect charts = hl_cut_right(&area, area.w * 0.36F);
    hl_cut_right(&area, 2 * HL_PAD);
    draw_table(view, area);
    hl_profile_draw_treemap(view, hl_cut_top(&charts, charts.h * 0.55F));
    hl_cut_top(&charts, HL_PAD);
    hl_profile_draw_churn(view, charts);
}

static void draw_narrow(const hl_profile_view *view, hl_rect area) {
    static const char *const labels[] = {"Run time", "Memory", "Churn"};
    static const char *const tips[] = {"Where the time goes.", "A treemap of each Func's peak memory.",
                                       "Which Funcs allocate and free heap memory most."};
    int *chart = &view->app->panels->profile_panel.chart;
    hl_ui_tabs(view->app->ui, hl_cut_top(&area, HL_ROW), labels, tips, (int)HL_COUNT(labels), chart);
    hl_cut_top(&area, HL_GAP_SIZE);
    if (*chart == 0) {
        if (area.h > 240)
            hl_profile_draw_shares(view, &area);
        draw_table(view, area);
    } else if (*chart == 1) {
        hl_profile_draw_treemap(view, area);
    } else {
        hl_profile_draw_churn(view, area);
    }
}

void hl_profile_draw(hl_app *app, hl_rect area) {
    hl_profile_panel *panel = &app->panels->profile_panel;
    if (app->sampled->untraced && hl_panels_has_profile(app->panels))
        hl_ui_tabs(app->ui, hl_cut_top(&area, HL_ROW + 2), (const char *[]){"The given profile", "This stream"},
                   (const char *[]){"From --profile or --measure.", "From the samples of this stream."}, 2,
                   &panel->source);
    if (app->sampled->untraced && (panel->source || !hl_panels_has_profile(app->panels))) {
        hl_sampled_times_draw(app, area);
        return;
    }
    if (app->status.untraced && !hl_panels_has_profile(app->panels)) {
        hl_ui_empty(app->ui, area, "No runs", "Their times show here once a pipeline is known.");
        return;
    }
    if (!hl_panels_has_profile(app->panels)) {
        hl_ui_empty(app->ui, area, "No profile",
                    "A trace cannot tell real speed. For a JIT program, add --measure to hlive run. Or run the "
                    "pipeline with the \"profile\" target feature, and give its report or JSON with --profile FILE, "
                    "or drop that file here.");
        return;
    }
    bool newly_picked = panel->pick_count != app->pick_count;
    panel->pick_count = app->pick_count;
    area = hl_inset(area, HL_PAD, HL_GAP_SIZE);
    choose_pipeline(app, &area, newly_picked);
    hl_profile_view view = {.app = app, .pipeline = &app->panels->profile.pipelines.items[panel->pipeline]};
    const hl_profile_entry *picked = picked_entry(app, view.pipeline);
    view.picked = picked ? picked->name : NULL;
    view.newly_picked = newly_picked;
    draw_overview(&view, &area);
    if (view.pipeline->entries.count == 0)
        hl_ui_empty(app->ui, area, "No Func was sampled", "Run the pipeline for longer, or on a larger picture.");
    else if (area.w >= 900)
        draw_wide(&view, area);
    else
        draw_narrow(&view, area);
}
