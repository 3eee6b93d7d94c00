#include "monitor/window/compare/compare_state.h"

#include <math.h>
#include <stdlib.h>

/* A time that changes by less of the run is not marked as better or worse. */
#define LEAST_RUN_CHANGE 0.02

double hl_changes_figure(const hl_pane *pane, size_t func) {
    return pane->view->lineup.funcs_timed ? pane->side->funcs[func].time : pane->side->funcs[func].stores;
}

hl_short_text hl_changes_figure_text(const hl_pane *pane, size_t func) {
    double figure = hl_changes_figure(pane, func);
    if (pane->view->lineup.funcs_timed)
        return figure == 0 ? (hl_short_text){"no sample"} : hl_figure_text(HL_FIGURE_TIME, figure);
    return figure >= 1e6 ? hl_rounded_text(figure) : hl_figure_text(HL_FIGURE_STORES, figure);
}

/* What the Func's figure has grown by. One that is absent costs nothing of its own. */
static double growth(const hl_pane *pane, size_t func) {
    return fmax(hl_changes_figure(pane, func), 0) - fmax(hl_changes_figure(pane->view->panes, func), 0);
}

/* Of the Func's time, by the chance in how many samples met it. */
static double variance(const hl_pane *pane, size_t func) {
    const hl_measured *measured = &pane->side->recording.report.measured;
    return measured->samples ? fmax(hl_changes_figure(pane, func), 0) * measured->time / (double)measured->samples : 0;
}

/* Whether the change is more than the noise of the runs and of the samples would make. */
static bool stands_out(const hl_pane *pane, size_t func) {
    const hl_pane *first = pane->view->panes;
    const hl_timing *timing = &pane->side->comparison.timing;
    double change = fabs(growth(pane, func));
    if (!pane->view->lineup.funcs_timed)
        return change > 0;
    double lesser = fmin(fmax(hl_changes_figure(first, func), 0), fmax(hl_changes_figure(pane, func), 0));
    return change > (timing->noise - 1) * lesser + 2 * sqrt(variance(first, func) + variance(pane, func)) &&
           change > LEAST_RUN_CHANGE * fmax(timing->sides[0]->time, timing->sides[1]->time);
}

hl_change hl_changes_of(const hl_pane *pane, size_t func) {
    const hl_compare_view *view = pane->view;
    double before = hl_changes_figure(view->panes, func), after = hl_changes_figure(pane, func);
    double change = growth(pane, func);
    hl_change result = {.colour = HL_COLOUR_DIM};
    bool comparable = view->lineup.funcs_timed || (!pane->untraced && !view->panes[0].untraced);
    if (pane == view->panes || !comparable || !(before > 0 || after > 0))
        return result;
    /* Fewer stores need not be better, as where a Func is inlined. */
    if (stands_out(pane, func))
        result.colour = !view->lineup.funcs_timed ? HL_COLOUR_ACCENT : change < 0 ? HL_COLOUR_GOOD : HL_COLOUR_ERROR;
    char *text = result.text.text;
    size_t size = sizeof result.text.text;
    hl_short_text amount = (view->lineup.funcs_timed ? hl_duration_text : hl_rounded_text)(fabs(change));
    const char *sign = change < 0 ? "−" : "+";
    if (change == 0)
        snprintf(text, size, "no change");
    else if (!(before > 0 && after > 0))
        snprintf(text, size, "%s%.24s", sign, amount.text);
    else if (after >= 2 * before)
        snprintf(text, size, "%s%.12s (%.3g×)", sign, amount.text, after / before);
    else
        snprintf(text, size, "%s%.12s (%s%.5s)", sign, amount.text, sign, hl_share_text(fabs(change) / before).text);
    return result;
}

typedef struct table_row {
    size_t func;
    double change;
} table_row;

static int greatest_change_first(const void *a, const void *b) {
    const table_row *first = a, *second = b;
    if (first->change != second->change)
        return first->change < second->change ? 1 : -1;
    return first->func < second->func ? -1 : 1;
}

static void draw_row(hl_compare_view *view, size_t row, size_t func) {
    hl_ui *ui = view->ui;
    hl_grid *grid = &view->funcs_grid;
    if (hl_ui_grid_row(ui, grid, row, (int)func == view->picked_func).clicked)
        hl_picks_set_func(view, (int)func);
    hl_ui_cell(ui, grid, HL_COLOUR_TEXT, "%s", hl_lineup_name(&view->lineup, func));
    for (const hl_pane *pane = view->panes; pane < view->panes + view->count; pane++) {
        bool coloured = view->count > 2 && hl_changes_of(pane, func).colour != HL_COLOUR_DIM;
        hl_ui_cell(ui, grid, coloured ? hl_changes_of(pane, func).colour : HL_COLOUR_TEXT, "%s",
                   hl_changes_figure_text(pane, func).text);
    }
    hl_change change = hl_changes_of(&view->panes[1], func);
    if (view->count == 2)
        hl_ui_cell(ui, grid, change.colour, "%s", change.text.text);
}

void hl_changes_draw_table(hl_compare_view *view, hl_rect area) {
    static const char *const letters[HL_MAX_COMPARED] = {"A", "B", "C", "D", "E", "F", "G", "H"};
    const char *tip = view->lineup.funcs_timed ? "Its part of a run's time, from samples" : "The elements stored to it";
    hl_column columns[HL_MAX_COMPARED + 2] = {{"Func", "The greatest change comes first.", 0, false}};
    int count = 1;
    for (size_t i = 0; i < view->count; i++)
        columns[count++] = (hl_column){letters[i], tip, view->count == 2 ? 82 : 72, true};
    if (view->count == 2)
        columns[count++] = (hl_column){"Change", "From A to B. It is grey where noise could explain it.", 136, true};
    size_t funcs = view->lineup.func_count;
    table_row *rows = hl_alloc(funcs, sizeof *rows);
    for (size_t func = 0; func < funcs; func++) {
        rows[func].func = func;
        for (size_t i = 1; i < view->count; i++)
            rows[func].change = fmax(rows[func].change, fabs(growth(&view->panes[i], func)));
    }
    qsort(rows, funcs, sizeof *rows, greatest_change_first);
    hl_ui_begin_grid(view->ui, area, &view->funcs_grid, columns, count, funcs);
    for (size_t row = view->funcs_grid.first; row < view->funcs_grid.end; row++)
        draw_row(view, row, rows[row].func);
    hl_ui_end_grid(view->ui, &view->funcs_grid);
    free(rows);
}
