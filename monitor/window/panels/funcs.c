/* The Funcs panel: the figures of `stats` at the cursor, as a table, and in full for the picked Func. */
#include "monitor/text/text.h"
#include "monitor/window/panels/panel_state.h"
#include "proto/os/clock.h"
#include "proto/trace/value.h"

#include <stdlib.h>
#include <string.h>

enum { NAME, STORES, LOADS, REALIZED, SHAPE, REDUNDANT, NEVER_LOADED, REUSE, THREADS, NOT_FINITE, COLUMN_COUNT };

static const hl_column columns[COLUMN_COUNT] = {
    {"Func", "Click one for all of its figures. The square is orange while it is produced, blue while it is consumed.",
     0, false},
    {"Stores", "So far, counting each lane of a vector.", 72, true},
    {"Loads", "So far, counting each lane of a vector.", 72, true},
    {"Realized", "The logical size of its open realizations. Storage folding may allocate less.", 80, true},
    {"Type and extent", "Its declared bounds, widened by what was accessed.", 170, false},
    {"Redundant", "Stores of the value that was there already, with no load between.", 84, true},
    {"Unused", "Elements that were stored and not loaded so far.", 72, true},
    {"Reuse", "The most packets from an element's store to a load of it.", 72, true},
    {"Threads", "Those that accessed it in a parallel task.", 66, true},
    {"NaN, Inf", "Stores of a NaN or an infinity.", 72, true},
};

typedef struct row {
    const hl_func *func;
    const char *name;
    uint64_t key;
} row;

static uint64_t figure(const hl_func *func, int column) {
    const hl_figures *figures = &func->figures;
    const uint64_t all[COLUMN_COUNT] = {
        [STORES] = figures->stores,
        [LOADS] = figures->loads,
        [REALIZED] = figures->live_bytes,
        [REDUNDANT] = figures->redundant_stores,
        [NEVER_LOADED] = figures->elements_never_loaded,
        [REUSE] = hl_func_reuse_distance(func),
        [THREADS] = HL_MAX(hl_func_thread_count(func), (size_t)(figures->loads || figures->stores)),
        [NOT_FINITE] = figures->nan_stores + figures->inf_stores,
    };
    return all[column];
}

static int by_key_then_name(const void *a, const void *b, void *descending) {
    const row *left = *(bool *)descending ? b : a, *right = *(bool *)descending ? a : b;
    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    int order = strverscmp(left->name, right->name);
    return order ? order : (left->func->index > right->func->index) - (left->func->index < right->func->index);
}

static row *sorted_rows(const hl_app *app, hl_grid *grid, size_t *count) {
    row *rows = hl_alloc(app->model->funcs.count, sizeof *rows);
    *count = 0;
    for (uint32_t i = 0; i < app->model->funcs.count; i++) {
        const hl_func *func = app->model->funcs.items[i];
        if (func->figures.seen)
            rows[(*count)++] =
                (row){func, hl_app_func_name(app, i), grid->sorted_by ? figure(func, grid->sorted_by - 1) : 0};
    }
    qsort_r(rows, *count, sizeof *rows, by_key_then_name, &grid->descending);
    return rows;
}

/* "uint16 32x34", or with `bounds`, "uint16 [0, 32) [-1, 33)". The caller frees it. */
static char *shape_text(const hl_func *func, bool bounds) {
    char *text = hl_func_type_text(func);
    hl_box box = hl_func_bounds(func);
    for (unsigned d = 0; d < func->dims; d++) {
        char *longer = bounds ? hl_format("%s [%lld, %lld)", text, (long long)box.min[d], (long long)box.max[d])
                              : hl_format("%s%s%lld", text, d ? "×" : " ", (long long)(box.max[d] - box.min[d]));
        free(text);
        text = longer;
    }
    return text;
}

static void draw_row(hl_app *app, hl_grid *grid, size_t index, const row *shown) {
    const hl_func *func = shown->func;
    const hl_figures *figures = &func->figures;
    hl_touch touch = hl_ui_grid_row(app->ui, grid, index, app->has_func && app->picked.func == func->index);
    hl_rect name = hl_grid_cell(grid), lamp = hl_centered(hl_cut_left(&name, 12), 7, 7);
    lamp.x -= 2;
    hl_ui_fill(app->ui, lamp,
               figures->consuming   ? HL_COLOUR_CONSUME
               : figures->producing ? HL_COLOUR_PRODUCE
               : func->live.count   ? HL_COLOUR_REALIZED
                                    : HL_COLOUR_BORDER);
    hl_ui_text(app->ui, name, 0, HL_COLOUR_TEXT, "%s", shown->name);
    char *shape = shape_text(func, false);
    for (int column = STORES; column < COLUMN_COUNT && grid->widths[column] > 0; column++) {
        uint64_t value = figure(func, column);
        uint64_t fits = figures->partial ? 10000 : 1000000; /* The ~ takes room. */
        hl_short_text text = column == REALIZED ? hl_bytes_text((double)value)
                             : value < fits     ? hl_count_text(value)
                                                : hl_rounded_text((double)value);
        if (column == SHAPE)
            hl_ui_cell(app->ui, grid, HL_COLOUR_DIM, "%s", shape);
        else if (value == 0)
            hl_ui_cell(app->ui, grid, HL_COLOUR_FAINT, "0");
        else if (figures->partial && column != REALIZED)
            hl_ui_cell(app->ui, grid, HL_COLOUR_WARNING, "~%s", text.text);
        else
            hl_ui_cell(app->ui, grid, column == NOT_FINITE ? HL_COLOUR_NAN : HL_COLOUR_TEXT, "%s", text.text);
    }
    if (touch.hovered)
        hl_ui_tooltip(app->ui, grid->row, "%s\nPipeline\t%s\nShape\t%s\n%sClick for all of its figures.", func->name,
                      func->pipeline, shape, figures->partial ? "Events were lost, so its figures are partial.\n" : "");
    free(shape);
    if (touch.clicked) {
        hl_app_pick_func(app, func->index);
        app->reveal = true;
    }
}

enum { DETAIL_LINES = 16 };

static void draw_details(hl_app *app, const hl_func *func, hl_rect area) {
    hl_ui *ui = app->ui;
    const hl_figures *figures = &func->figures;
    hl_rect rest = hl_heading(ui, &area, hl_app_func_name(app, func->index), "Its figures up to the cursor.");
    if (figures->partial || hl_func_is_coarse(func))
        hl_ui_text(ui, rest, HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_WARNING, "%s",
                   figures->partial ? "partial: events were lost" : "estimated: over the memory budget");
    hl_scroll *scroll = &app->panels->funcs.details;
    area = hl_ui_begin_scroll(ui, area, scroll, DETAIL_LINES * HL_LINE);
    char *shape = shape_text(func, true);
    hl_fact(ui, &area, "Type, bounds", "Its declared bounds, widened by what was accessed.", "%s", shape);
    free(shape);
    hl_fact(ui, &area, "Pipeline", "Funcs of different pipelines are counted apart.", "%s",
            *func->pipeline ? func->pipeline : "unknown");
    hl_sample low, high;
    if (hl_func_range(func, &low, &high))
        hl_fact(ui, &area, "Values", "The least and greatest finite value loaded or stored.", "%s to %s",
                hl_value_text(low.type, low.bits).text, hl_value_text(high.type, high.bits).text);
    else
        hl_fact(ui, &area, "Values", "No finite value has been loaded or stored.", "none yet");
    hl_peaks peaks;
    bool counted = hl_func_peaks_by(func, app->interactive ? hl_now() + HL_MILLISECOND : UINT64_MAX, &peaks);
    if (!counted)
        hl_ui_animate(ui);
    hl_fact(ui, &area, "Stores", columns[STORES].tip, "%s, to %s elements", hl_count_text(figures->stores).text,
            hl_count_text(figures->elements_stored).text);
    hl_fact(ui, &area, "Loads", columns[LOADS].tip, "%s, of %s elements", hl_count_text(figures->loads).text,
            hl_count_text(figures->elements_loaded).text);
    hl_fact(ui, &area, "Most at one (x, y)", "Summed over channels.", "%s stores, %s loads%s",
            hl_count_text(peaks.stores).text, hl_count_text(peaks.loads).text, counted ? "" : ", counting…");
    hl_fact(ui, &area, "Redundant stores", columns[REDUNDANT].tip, "%s; at most %s at one (x, y)",
            hl_count_text(figures->redundant_stores).text, hl_count_text(peaks.redundant_stores).text);
    hl_fact(ui, &area, "Never loaded", columns[NEVER_LOADED].tip, "%s elements",
            hl_count_text(figures->elements_never_loaded).text);
    hl_fact(ui, &area, "Reuse distance", columns[REUSE].tip, "%s packets",
            hl_count_text(hl_func_reuse_distance(func)).text);
    hl_fact(ui, &area, "Stored NaN, Inf", columns[NOT_FINITE].tip, "%s, %s", hl_count_text(figures->nan_stores).text,
            hl_count_text(figures->inf_stores).text);
    hl_fact(ui, &area, "Threads", columns[THREADS].tip, "%s", hl_count_text(figure(func, THREADS)).text);
    hl_fact(ui, &area, "Productions", "How often it began to be computed.", "%s",
            hl_count_text(figures->produces).text);
    hl_fact(ui, &area, "Realizations", "How often it was given storage.", "%s; %s open",
            hl_count_text(figures->realizations).text, hl_count_text(func->live.count).text);
    hl_fact(ui, &area, "Realized now", columns[REALIZED].tip, "%s points, %s", hl_count_text(figures->live_points).text,
            hl_bytes_text((double)figures->live_bytes).text);
    hl_fact(ui, &area, "Realized at most", columns[REALIZED].tip, "%s points",
            hl_count_text(figures->peak_live_points).text);
    if (figures->realizations)
        hl_fact(ui, &area, "Live", "From its first realization's begin to its last one's end.", "packets %s to %s",
                hl_count_text(figures->liveness.start).text,
                func->live.count ? "now" : hl_count_text(figures->liveness.end).text);
    hl_ui_end_scroll(ui, scroll);
}

static void draw_nothing(hl_app *app, hl_rect area) {
    const hl_player_status *status = &app->status;
    bool ahead = status->position < status->newest;
    if (!ahead && !status->reading)
        hl_ui_empty(app->ui, area, "No Funcs", "None was traced. Add trace_all to the pipeline's target.");
    else
        hl_ui_empty(app->ui, area, "No Funcs yet",
                    ahead && !status->playing ? "Each appears with its first event. Press Space to play."
                                              : "Each appears with its first event.");
}

void hl_funcs_draw(hl_app *app, hl_rect area) {
    hl_funcs_panel *panel = &app->panels->funcs;
    if (app->status.untraced && !app->sampled->untraced && !app->model->funcs.count) {
        hl_ui_empty(app->ui, area, "No Funcs", "They show here with their times once a pipeline is known.");
        return;
    }
    if (app->sampled->funcs.count && app->model->funcs.count)
        hl_ui_tabs(app->ui, hl_cut_top(&area, HL_ROW + 2), (const char *[]){"Sampled", "Traced"},
                   (const char *[]){"Time and heap in the untraced runs.", "Loads and stores in the traced runs."}, 2,
                   &panel->tab);
    if (app->sampled->untraced && (!app->model->funcs.count || (app->sampled->funcs.count && panel->tab == 0))) {
        hl_sampled_funcs_draw(app, area);
        return;
    }
    hl_grid *grid = &panel->grid;
    size_t count = 0;
    row *rows = sorted_rows(app, grid, &count);
    if (count == 0) {
        draw_nothing(app, area);
        free(rows);
        return;
    }
    float table_height = HL_MIN((float)(count + 1) * HL_ROW + HL_PAD, area.h * 0.5F);
    float details_height = HL_MIN(HL_ROW + DETAIL_LINES * HL_LINE + HL_PAD, area.h - table_height);
    if (app->has_func) {
        hl_rect details = hl_cut_bottom(&area, details_height);
        hl_ui_fill(app->ui, hl_cut_top(&details, 1), HL_COLOUR_BORDER);
        draw_details(app, app->model->funcs.items[app->picked.func], hl_inset(details, HL_PAD, 2));
    }
    grid->sortable = true;
    hl_ui_begin_grid(app->ui, area, grid, columns, COLUMN_COUNT, count);
    for (size_t i = 0; panel->pick_count != app->pick_count && app->has_func && i < count; i++)
        if (rows[i].func->index == app->picked.func)
            hl_ui_scroll_to(app->ui, &grid->scroll, (float)i * HL_ROW, HL_ROW);
    panel->pick_count = app->pick_count;
    for (size_t i = grid->first; i < grid->end; i++)
        draw_row(app, grid, i, &rows[i]);
    hl_ui_end_grid(app->ui, grid);
    free(rows);
}
