/* The Funcs panel for untraced pipelines: each Func's time and heap. */
#include "monitor/window/panels/panel_state.h"

#include <stdlib.h>
#include <string.h>

enum { NAME, SHARE, TIME, HEAP, ALLOCATIONS, LIVE, COLUMN_COUNT };

static const hl_column columns[COLUMN_COUNT] = {
    {"Func", "With those inlined into it. The square has its colour on the timeline.", 0, false},
    {"Share", "Its own, of its pipeline's samples. A ~ marks too few samples.", 78, true},
    {"Time", "Its part of a run, on the clock.", 68, true},
    {"Heap", "The most that it has held at once. What is on the stack does not show.", 76, true},
    {"Allocs", "Its calls of halide_malloc, a run.", 58, true},
    {"Now", "What it holds of the heap at the cursor.", 76, true},
};

typedef struct row {
    uint32_t func;
    const char *name;
    double key;
} row;

static double allocations_a_run(const hl_sampled_pipeline *pipeline, const hl_sampled_func *func) {
    return (double)func->allocations / (double)HL_MAX(pipeline->all->runs - pipeline->all->traced, 1);
}

static double figure(const hl_sampled_pipeline *pipeline, const hl_sampled_func *func, int column) {
    const double all[COLUMN_COUNT] = {
        [SHARE] = (double)func->own.time,  [TIME] = (double)func->own.elapsed,
        [HEAP] = (double)func->peak_bytes, [ALLOCATIONS] = allocations_a_run(pipeline, func),
        [LIVE] = (double)func->live_bytes,
    };
    return all[column];
}

static int by_key_then_name(const void *a, const void *b, void *descending) {
    const row *left = *(bool *)descending ? b : a, *right = *(bool *)descending ? a : b;
    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    return strverscmp(left->name, right->name);
}

static void draw_row(hl_app *app, hl_grid *grid, size_t index, uint32_t shown, bool picked) {
    hl_ui *ui = app->ui;
    const hl_sampled_func *func = &app->sampled->funcs.items[shown];
    const hl_sampled_pipeline *pipeline = &app->sampled->pipelines.items[func->pipeline];
    hl_touch touch = hl_ui_grid_row(ui, grid, index, picked);
    hl_rect name = hl_grid_cell(grid), swatch = hl_centered(hl_cut_left(&name, 12), 7, 7);
    swatch.x -= 2;
    hl_ui_fill(ui, swatch, hl_app_func_colour(app, func->name));
    hl_ui_text(ui, name, 0, HL_COLOUR_TEXT, "%s", func->name);
    hl_heat_draw(ui, hl_inset(hl_grid_cell(grid), -4, 0), hl_sampled_share(func->own, pipeline->work),
                 pipeline->hottest);
    const hl_short_text texts[COLUMN_COUNT] = {
        [TIME] = hl_time_a_run(func->own, pipeline),
        [HEAP] = hl_bytes_text((double)func->peak_bytes),
        [ALLOCATIONS] = hl_rounded_text(allocations_a_run(pipeline, func)),
        [LIVE] = hl_bytes_text((double)func->live_bytes),
    };
    for (int column = TIME; column < COLUMN_COUNT; column++) {
        bool any = figure(pipeline, func, column) > 0;
        hl_ui_cell(ui, grid,
                   !any             ? HL_COLOUR_FAINT
                   : column == LIVE ? HL_COLOUR_REALIZED
                                    : HL_COLOUR_TEXT,
                   "%s", any ? texts[column].text : "-");
    }
    if (touch.hovered) {
        hl_ui_tooltip(ui, grid->row, "%s\n", func->name);
        hl_sampled_explain(app, func);
        hl_ui_tooltip_add(ui, "Click to select it, double-click for its assembly.");
    }
    if (touch.clicked || touch.double_clicked) {
        hl_sampled_pick(app, shown);
        app->panels->funcs.pick_count = app->pick_count;
        app->panels->assembly.open |= touch.double_clicked;
        hl_ui_animate(ui);
    }
}

void hl_sampled_funcs_draw(hl_app *app, hl_rect area) {
    const hl_sampled_graph *graph = app->sampled;
    const hl_sampled_pipeline *pipeline = hl_untraced_heading(app, &area);
    hl_funcs_panel *panel = &app->panels->funcs;
    hl_grid *grid = &panel->timed_grid;
    if (!grid->sortable)
        *grid = (hl_grid){.sortable = true, .sorted_by = SHARE + 1, .descending = true};
    HL_ARRAY(row) rows = {0};
    for (size_t i = 0; i < pipeline->funcs.count; i++) {
        const hl_sampled_func *func = &graph->funcs.items[pipeline->funcs.items[i]];
        if (!func->input)
            HL_PUSH(rows, (row){pipeline->funcs.items[i], func->name, figure(pipeline, func, grid->sorted_by - 1)});
    }
    if (!rows.count) {
        hl_ui_empty(app->ui, area, "No Func is known",
                    "The canvas says what is missing. Profile has the times of the pipeline's runs.");
        return;
    }
    qsort_r(rows.items, rows.count, sizeof *rows.items, by_key_then_name, &grid->descending);
    int picked = hl_sampled_picked(app);
    hl_ui_begin_grid(app->ui, area, grid, columns, COLUMN_COUNT, rows.count);
    for (size_t i = 0; panel->pick_count != app->pick_count && i < rows.count; i++)
        if ((int)rows.items[i].func == picked)
            hl_ui_scroll_to(app->ui, &grid->scroll, (float)i * HL_ROW, HL_ROW);
    panel->pick_count = app->pick_count;
    for (size_t i = grid->first; i < grid->end; i++)
        draw_row(app, grid, i, rows.items[i].func, (int)rows.items[i].func == picked);
    hl_ui_end_grid(app->ui, grid);
    free(rows.items);
}
