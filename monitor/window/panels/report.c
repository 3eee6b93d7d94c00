/* The Report panel: `hlive report` of all that has been seen, whatever the cursor. */
#include "monitor/analysis/report/print.h"
#include "monitor/window/panels/panel_state.h"
#include "proto/os/clock.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_PACKETS_UNASKED = 50 * 1000 * 1000 }; /* About a second of analysis. */

static void start(hl_app *app, hl_report_panel *panel) {
    hl_sink *sink;
    hl_error error;
    panel->job = hl_report_job_new(&sink);
    panel->asked_at = app->status.newest;
    if (!hl_player_feed(app->player, sink, &error)) {
        hl_app_say(app, HL_COLOUR_ERROR, "%s", error.message);
        hl_report_job_release(panel->job);
        panel->job = NULL;
    }
}

static void take(const hl_app *app, hl_report_panel *panel) {
    hl_report report;
    if (!panel->job || !hl_report_job_take(panel->job, &app->panels->profile, &report, &panel->packets))
        return;
    hl_report_fini(&panel->report);
    panel->report = report;
    hl_report_job_release(panel->job);
    panel->job = NULL;
}

bool hl_report_is_quick(const hl_app *app) {
    return app->status.length <= MOST_PACKETS_UNASKED;
}

/* It waits for a whole run, and leaves the processor to a cursor that races, or to a program that runs at full speed.
 */
static bool is_due_unasked(const hl_app *app) {
    const hl_player_status *status = &app->status;
    return hl_report_is_quick(app) &&
           (!status->reading || (!app->racing && !status->untraced &&
                                 hl_timeline_traced(hl_player_timeline(app->player), 0).end != UINT64_MAX));
}

void hl_report_update(hl_app *app, bool wanted) {
    hl_report_panel *panel = &app->panels->report;
    take(app, panel);
    /* While more is coming, it is made once and then only on request. */
    bool stale =
        panel->asked_at < app->status.newest && (!app->status.reading || (app->status.live && !panel->asked_at));
    if (stale && !panel->job && (wanted || is_due_unasked(app)))
        start(app, panel);
    /* A picture cannot leave it to a later frame. */
    while (panel->job && !wanted && !app->interactive) {
        nanosleep(&(struct timespec){.tv_nsec = HL_MILLISECOND}, NULL);
        take(app, panel);
    }
}

static void draw_state(hl_app *app, hl_report_panel *panel, hl_rect row) {
    hl_ui *ui = app->ui;
    if (panel->job) {
        hl_ui_label(ui, &row, 0, HL_COLOUR_DIM, "Analysing");
        hl_rect bar = hl_inset(row, 0, 8);
        hl_ui_fill(ui, bar, 0x14ffffffU);
        hl_ui_fill(ui, hl_cut_left(&bar, bar.w * (float)app->status.save_progress), HL_COLOUR_ACCENT);
        hl_ui_animate(ui);
        return;
    }
    if (panel->packets < app->status.newest &&
        hl_ui_button(ui, hl_ui_cut_for(ui, &row, "Update"), "Update", "Analyse all that has been seen so far."))
        start(app, panel);
    hl_ui_text(ui, row, HL_TEXT_SMALL, app->status.reading ? HL_COLOUR_WARNING : HL_COLOUR_DIM, "Of %s packets%s",
               hl_count_text(panel->packets).text, app->status.reading ? ", with more to come" : "");
    hl_ui_tooltip(ui, row,
                  "The report is of all that was seen, whatever the cursor. In a run that is not over, "
                  "elements that are still to be read count as never read.");
}

static void draw_group(hl_app *app, hl_report_panel *panel, const hl_figure_group *group, hl_rect area) {
    const hl_report *report = &panel->report;
    char *note = hl_report_footnote(report, group);
    if (note) {
        hl_rect foot =
            hl_cut_bottom(&area, hl_ui_paragraph_height(app->ui, area.w - 2 * HL_PAD, HL_TEXT_SMALL, note) + HL_PAD);
        foot = hl_inset(foot, HL_PAD, 2);
        hl_ui_paragraph(app->ui, &foot, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s", note);
        free(note);
    }
    hl_column columns[HL_COUNT(group->figures) + 1] = {
        {"Func", "In dataflow order. Click one to select it.", 0, false}};
    size_t first = panel->first_figure < group->count ? panel->first_figure : 0;
    for (size_t i = first; i < group->count; i++) {
        const hl_figure_info *info = &hl_figure_infos[group->figures[i]];
        float width = hl_ui_text_width(app->ui, HL_TEXT_BOLD, info->heading) + HL_PAD;
        width = HL_MAX(width, info->unit == HL_UNIT_SHARE ? 52.0F : 70.0F);
        columns[i - first + 1] = (hl_column){info->heading, info->help, width, true};
    }
    hl_grid *grid = &panel->grid;
    hl_ui_begin_grid(app->ui, area, grid, columns, (int)(group->count - first) + 1, report->rows.count);
    for (size_t r = grid->first; r < grid->end; r++) {
        const hl_row *row = &report->rows.items[r];
        int func = hl_find_func(app, row->pipeline, row->name);
        if (hl_ui_grid_row(app->ui, grid, r, app->has_func && (int)app->picked.func == func).clicked)
            hl_pick_named(app, row->pipeline, row->name);
        hl_ui_cell(app->ui, grid, HL_COLOUR_TEXT, "%s", func < 0 ? row->name : hl_app_func_name(app, (uint32_t)func));
        for (size_t i = first; i < group->count; i++) {
            double value = row->figures[group->figures[i]];
            bool rounded = value >= 1e6 && hl_figure_infos[group->figures[i]].unit == HL_UNIT_COUNT;
            hl_ui_cell(app->ui, grid, value > 0 ? HL_COLOUR_TEXT : HL_COLOUR_FAINT, "%s",
                       (rounded ? hl_rounded_text(value) : hl_figure_text(group->figures[i], value)).text);
        }
        bool hovered = hl_ui_tooltip(app->ui, grid->row, "%s", row->name);
        for (size_t i = 0; hovered && i < group->count; i++)
            hl_ui_tooltip_add(app->ui, "\n%s\t%s", hl_figure_infos[group->figures[i]].heading,
                              hl_figure_text(group->figures[i], row->figures[group->figures[i]]).text);
    }
    hl_ui_end_grid(app->ui, grid);
}

/* The grid leaves out the columns that do not fit, and this button turns to them. */
static void draw_pager(hl_app *app, hl_report_panel *panel, const hl_figure_group *group, hl_rect row) {
    size_t shown = 1;
    while ((int)shown + 1 < panel->grid.column_count && panel->grid.widths[shown + 1] > 0)
        shown++;
    if (shown >= group->count)
        return;
    bool more = panel->first_figure + shown < group->count;
    const char *label = more ? "More columns" : "First columns";
    if (hl_ui_button(app->ui, row, label, "The panel is too narrow for all of them.")) {
        panel->first_figure = more ? panel->first_figure + shown : 0;
        hl_ui_animate(app->ui);
    }
}

void hl_report_draw(hl_app *app, hl_rect area) {
    hl_report_panel *panel = &app->panels->report;
    if (hl_is_only_sampled(app)) {
        hl_sampled_findings_draw(app, area);
        return;
    }
    if (!app->status.newest) {
        hl_ui_empty(app->ui, area, "Nothing to report yet", "It needs a trace. Open one, or press Space to play.");
        return;
    }
    hl_report_update(app, true);
    hl_rect top = hl_inset(hl_cut_top(&area, HL_ROW + HL_PAD), HL_PAD, HL_GAP_SIZE);
    hl_rect pager = hl_cut_right(&top, panel->tab ? hl_ui_text_width(app->ui, 0, "More columns") + 2 * HL_PAD : 0);
    draw_state(app, panel, top);
    if (!panel->packets)
        return;
    const hl_figure_group *groups[HL_FIGURE_GROUPS + 1] = {NULL};
    const char *labels[HL_FIGURE_GROUPS + 1] = {"Findings"};
    int count = 1;
    for (size_t i = 0; i < HL_FIGURE_GROUPS; i++) {
        if (hl_report_has_group(&panel->report, &hl_figure_groups[i])) {
            groups[count] = &hl_figure_groups[i];
            labels[count++] = hl_figure_groups[i].title;
        }
    }
    panel->tab = HL_MIN(panel->tab, count - 1);
    hl_rect tabs = hl_cut_top(&area, HL_ROW + 2);
    if (hl_ui_tabs(app->ui, tabs, labels, NULL, count, &panel->tab)) {
        panel->first_figure = 0;
        hl_ui_animate(app->ui);
    }
    hl_ui_tooltip(app->ui, tabs, "What to try, and the figures that it comes from.");
    if (groups[panel->tab]) {
        draw_group(app, panel, groups[panel->tab], area);
        draw_pager(app, panel, groups[panel->tab], pager);
    } else {
        const hl_report *report = &panel->report;
        hl_findings_draw(app, area, &report->findings,
                         report->rows.count ? "No findings: none of the figures stands out." : NULL,
                         report->notes.items, report->notes.count);
    }
}
