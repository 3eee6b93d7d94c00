/* The side panel: the Funcs' changes and the loop nests' difference, or the picked element's history in each pane. */
#include "monitor/text/name.h"
#include "monitor/window/compare/compare_state.h"
#include "monitor/window/panels/panels.h"

#include <math.h>
#include <stdlib.h>

#define INDENT 9.0F
#define SMALL_LINE 13.0F

enum { BOTH_SIDES = -1, LINES_BEFORE_A_CHANGE = 3 };

/* Which lines of a difference are shown, and how. */
typedef struct nest_view {
    hl_compare_view *view;
    const hl_nest_diff *diff;
    int side; /* Or BOTH_SIDES. The first side alone is shown plain, since all others are set against it. */
    float line_height;
} nest_view;

static bool differs(const hl_nest_diff_row *row) {
    return row->changed || !row->text[0] || !row->text[1];
}

static bool shows(const nest_view *nest, const hl_nest_diff_row *row, int side) {
    return row->text[side] && (nest->side == BOTH_SIDES ? side == 1 || differs(row) : side == nest->side);
}

static int func_named(const hl_compare_view *view, const char *name) {
    for (size_t i = 0; name && i < view->lineup.func_count; i++)
        if (hl_same_func_name(hl_lineup_name(&view->lineup, i), name))
            return (int)i;
    return -1;
}

static void draw_line(const nest_view *nest, const hl_nest_diff_row *row, int side, hl_rect line) {
    hl_compare_view *view = nest->view;
    hl_ui *ui = view->ui;
    bool marked = differs(row) && nest->side != 0;
    bool picked = view->picked_func >= 0 && row->func &&
                  hl_same_func_name(hl_lineup_name(&view->lineup, (size_t)view->picked_func), row->func);
    int style = nest->line_height < HL_LINE ? HL_TEXT_SMALL : HL_TEXT_MONO;
    hl_colour colour = !marked ? HL_COLOUR_DIM : side ? HL_COLOUR_ACCENT : HL_COLOUR_WARNING;
    if (hl_ui_row(ui, line, picked).clicked)
        hl_picks_set_func(view, func_named(view, row->func));
    if (marked)
        hl_ui_fill(ui, line, hl_fade(colour, 0.12F));
    hl_cut_left(&line, HL_PAD);
    hl_rect mark = hl_cut_left(&line, 14);
    if (marked)
        hl_ui_text(ui, mark, style, colour, "%s", side ? "+" : "−");
    hl_cut_left(&line, fminf(INDENT * (float)row->depth[side], line.w / 2));
    hl_ui_text(ui, line, style, colour, "%s", row->text[side]);
}

/* It opens at the first difference. */
static void draw_nest(const nest_view *nest, hl_pane *pane, hl_rect area) {
    hl_ui *ui = nest->view->ui;
    const hl_nest_diff_row *rows = nest->diff->rows.items, *end = rows + nest->diff->rows.count;
    float lines = 0, first_change = -1;
    for (const hl_nest_diff_row *row = rows; row < end; row++) {
        first_change = first_change < 0 && differs(row) ? lines : first_change;
        lines += (float)(shows(nest, row, 0) + shows(nest, row, 1));
    }
    if (!pane->nest_shown)
        pane->nest_scroll.offset = fmaxf(0, first_change - LINES_BEFORE_A_CHANGE) * nest->line_height;
    pane->nest_shown = true;
    hl_ui_name(ui, area, "nest %c", pane->letter);
    hl_rect content = hl_ui_begin_scroll(ui, area, &pane->nest_scroll, lines * nest->line_height);
    for (const hl_nest_diff_row *row = rows; row < end; row++) {
        for (int side = 0; side < 2; side++) {
            hl_rect line = hl_cut_top(&content, shows(nest, row, side) ? nest->line_height : 0);
            if (hl_ui_visible(ui, line))
                draw_line(nest, row, side, line);
        }
    }
    hl_ui_end_scroll(ui, &pane->nest_scroll);
}

static void draw_title(hl_ui *ui, hl_rect *area, const char *title, const char *remark) {
    hl_rect row = hl_inset(hl_cut_top(area, HL_ROW + 2), HL_PAD, 0);
    hl_ui_label(ui, &row, HL_TEXT_BOLD, HL_COLOUR_TEXT, "%s", title);
    hl_ui_text(ui, row, HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_DIM, "%s", remark);
}

/* Whether there are times or stores to set against each other. */
static bool has_figures(const hl_compare_view *view) {
    bool traced = true;
    for (size_t i = 0; i < view->count; i++)
        traced &= view->panes[i].side->recording.report.totals[HL_FIGURE_STORES] > 0;
    return traced || view->lineup.funcs_timed;
}

static void draw_funcs(hl_compare_view *view, hl_rect area) {
    const char *advice = view->lineup.timed ? "a run was too short for samples" : "for times, record with --measure";
    bool timed = view->lineup.funcs_timed;
    draw_title(view->ui, &area,
               timed               ? "Time a run"
               : has_figures(view) ? "Stores"
                                   : "No Func has a time",
               timed ? "" : advice);
    if (has_figures(view))
        hl_changes_draw_table(view, area);
}

static void draw_changes(hl_compare_view *view, hl_rect area) {
    hl_ui *ui = view->ui;
    const hl_lined_side *second = view->panes[1].side;
    hl_pane_verdict outputs = hl_pane_verdict_of(&view->panes[1]);
    if (outputs.verdict != HL_OUTPUTS_AGREE) {
        hl_rect text = hl_inset(area, HL_PAD, HL_GAP_SIZE);
        hl_ui_paragraph(ui, &text, 0, outputs.verdict == HL_OUTPUTS_DIFFER ? HL_COLOUR_ERROR : HL_COLOUR_DIM, "%s",
                        outputs.summary);
        hl_cut_top(&area, text.y - area.y + HL_GAP_SIZE);
    }
    size_t rows = has_figures(view) ? view->lineup.func_count + 2 : 1;
    draw_funcs(view, hl_cut_top(&area, fminf((float)rows * HL_ROW + 12, area.h * 0.42F)));
    const hl_nest_diff *diff = &second->nest;
    draw_title(ui, &area, diff->implied ? "Traced scopes" : "Loop nest",
               !diff->differences ? "the same in both" : "− only in A    + only in B");
    if (diff->implied) {
        hl_rect text = hl_inset(hl_cut_bottom(&area, HL_ROW), HL_PAD, 0);
        hl_ui_text(ui, text, HL_TEXT_SMALL, HL_COLOUR_DIM,
                   "A recording has no statement, so serial loops are unknown.");
    }
    draw_nest(&(nest_view){view, diff, BOTH_SIDES, HL_LINE}, &view->panes[1], area);
}

static void draw_inspector(hl_pane *pane, hl_rect area) {
    const hl_compare_view *view = pane->view;
    if (view->has_element && view->picked_func >= 0 && !pane->untraced && !pane->app->has_element)
        hl_ui_empty(view->ui, area, hl_lineup_name(&view->lineup, (size_t)view->picked_func),
                    pane->owes_pick ? "It has not appeared here yet." : "This recording has no such Func.");
    else
        hl_side_panels[HL_PANEL_INSPECTOR].draw(pane->app, area);
}

/* Two recordings have their Funcs under the first tab. */
int hl_panel_tab_count(const hl_compare_view *view) {
    return view->count == 2 ? HL_TAB_FUNCS : HL_TAB_FUNCS + 1;
}

void hl_panel_draw_tabs(hl_compare_view *view, hl_rect area) {
    bool two = view->count == 2;
    const char *const names[] = {two ? "Changes" : "Loop nests", "Inspector", "Funcs"};
    const char *const tips[] = {two ? "Each Func's change, and the loop nests' difference."
                                    : "Each one's loop nest, with the lines that A's lacks marked.",
                                "One element's history in each recording.", "Each Func in each recording."};
    hl_ui_tabs(view->ui, hl_cut_bottom(&area, 28), names, tips, hl_panel_tab_count(view), &view->tab);
}

void hl_panel_draw(hl_compare_view *view, hl_rect area) {
    hl_ui *ui = view->ui;
    bool by_pane = view->tab == HL_TAB_INSPECTOR || (view->tab == HL_TAB_CHANGES && view->count > 2);
    hl_ui_push_clip(ui, area);
    if (!by_pane)
        (view->tab == HL_TAB_FUNCS ? draw_funcs : draw_changes)(view, area);
    for (size_t i = 0; by_pane && i < view->count; i++) {
        hl_pane *pane = &view->panes[i];
        hl_rect row = hl_cut_top(&area, i + 1 < view->count ? pane->area.h : area.h);
        hl_ui_fill(ui, hl_cut_top(&row, 1), HL_COLOUR_BORDER);
        hl_ui_push_clip(ui, row);
        hl_ui_name(ui, row, "panel %c", pane->letter);
        if (view->tab == HL_TAB_INSPECTOR)
            draw_inspector(pane, row);
        else
            draw_nest(&(nest_view){view, &view->panes[i ? i : 1].side->nest, i > 0, SMALL_LINE}, pane,
                      hl_inset(row, 0, 2));
        hl_ui_pop_clip(ui);
    }
    hl_ui_pop_clip(ui);
}
