/* One recording's row: a heading with its verdicts, and its canvas with each Func's change. */
#include "monitor/text/coords.h"
#include "monitor/window/compare/compare_state.h"

#include <math.h>
#include <stdlib.h>

#define HEADING_HEIGHT 26.0F
#define PROGRESS_HEIGHT 2.0F

static void draw_name(const hl_pane *pane, hl_rect *row, float most_width) {
    hl_ui *ui = pane->view->ui;
    hl_rect badge = hl_centered(hl_cut_left(row, 18), 18, 17);
    hl_ui_round(ui, badge, 3, HL_COLOUR_SELECTED);
    hl_ui_text(ui, badge, HL_TEXT_BOLD | HL_TEXT_CENTER, HL_COLOUR_TEXT, "%c", pane->letter);
    hl_cut_left(row, 6);
    float width = fminf(hl_ui_text_width(ui, HL_TEXT_BOLD, pane->label) + 1, most_width);
    hl_ui_text(ui, hl_cut_left(row, width), HL_TEXT_BOLD, HL_COLOUR_TEXT, "%s", pane->label);
    hl_cut_left(row, 2 * HL_PAD);
}

static void draw_time(const hl_pane *pane, hl_rect *row) {
    hl_ui *ui = pane->view->ui;
    const hl_measured *measured = &pane->side->recording.report.measured;
    const hl_timing *timing = &pane->side->comparison.timing;
    if (measured->time <= 0)
        return;
    hl_rect start = *row;
    hl_ui_label(ui, row, 0, HL_COLOUR_TEXT, "%s%s", hl_duration_text(measured->time).text,
                measured->spread.max <= 0 && measured->spread.cold > 0 ? ", cold" : "");
    double speedup = timing->known ? timing->sides[0]->time / measured->time : 1;
    if (timing->known && timing->within_noise)
        hl_ui_label(ui, row, 0, HL_COLOUR_DIM, "within the noise of A");
    else if (timing->known)
        hl_ui_label(ui, row, HL_TEXT_BOLD, speedup > 1 ? HL_COLOUR_GOOD : HL_COLOUR_ERROR, "%.2f× %s",
                    fmax(speedup, 1 / speedup), speedup > 1 ? "as fast" : "slower");
    start.w -= row->w;
    char *spread = hl_measured_spread_text(measured);
    hl_ui_tooltip(ui, start, "A run takes %s: %s", hl_duration_text(measured->time).text, spread);
    free(spread);
    hl_cut_left(row, HL_PAD);
}

hl_pane_verdict hl_pane_verdict_of(const hl_pane *pane) {
    static const char *const labels[] = {[HL_OUTPUTS_AGREE] = "same output",
                                         [HL_OUTPUTS_DIFFER] = "the output differs",
                                         [HL_OUTPUTS_UNKNOWN] = "outputs not compared"};
    static const hl_pane_verdict known[] = {
        [HL_KNOWN_SAME] = {HL_OUTPUTS_AGREE, "same output", "Both agree with the first version, bit for bit."},
        [HL_KNOWN_CLOSE] = {HL_OUTPUTS_AGREE, "the output is close",
                            "Both agree with the first version, but for rounding."},
        [HL_KNOWN_DIFFERENT] = {HL_OUTPUTS_DIFFER, "the output differs",
                                "Only one of them agrees with the first version. To see where they differ, watch with "
                                "'hlive run' or --capture 1."},
    };
    const hl_comparison *comparison = &pane->side->comparison;
    if (comparison->verdict == HL_OUTPUTS_UNKNOWN && pane->view->known)
        return known[pane->view->known];
    return (hl_pane_verdict){comparison->verdict, labels[comparison->verdict], comparison->summary};
}

static void draw_verdict(hl_pane *pane, hl_rect row) {
    hl_ui *ui = pane->view->ui;
    const hl_comparison *comparison = &pane->side->comparison;
    const hl_difference *difference = hl_pane_difference(pane);
    hl_pane_verdict verdict = hl_pane_verdict_of(pane);
    char *text = hl_strdup(verdict.label);
    if (difference)
        hl_append(&text, ", first at %s(%s)", comparison->first.func.rows[1]->name,
                  hl_coords_text(difference->coords, difference->dims).text);
    hl_rect place = hl_cut_left(&row, hl_ui_text_width(ui, 0, text) + 2 * HL_PAD);
    if (difference) {
        hl_touch touch = hl_ui_touch(ui, place, pane);
        hl_ui_round(ui, hl_inset(place, 0, 2), 3, hl_fade(HL_COLOUR_ERROR, touch.hovered ? 0.35F : 0.18F));
        if (touch.clicked)
            hl_picks_go_to_difference(pane);
    }
    hl_ui_text(ui, place, HL_TEXT_CENTER, verdict.verdict == HL_OUTPUTS_DIFFER ? HL_COLOUR_ERROR : HL_COLOUR_DIM, "%s",
               text);
    hl_ui_tooltip(ui, place, "%s%s%s", verdict.summary, pane->letter == 'B' ? "" : " (B there is this recording.)",
                  difference ? "\nClick for that element's history in both." : "");
    free(text);
}

static void draw_heading(hl_pane *pane, hl_rect area) {
    hl_ui *ui = pane->view->ui;
    double done = hl_pane_done(pane);
    hl_ui_fill(ui, area, HL_COLOUR_RAISED);
    hl_rect bar = hl_cut_bottom(&area, PROGRESS_HEIGHT), row = hl_inset(area, HL_PAD, 0);
    hl_ui_fill(ui, hl_cut_left(&bar, bar.w * (float)done), HL_COLOUR_STORE);
    hl_rect share = hl_cut_right(&row, 72);
    hl_ui_text(ui, share, HL_TEXT_RIGHT, HL_COLOUR_DIM, "%s%s done", pane->untraced && pane->knows_output ? "~" : "",
               hl_share_text(done).text);
    hl_ui_tooltip(ui, share, "%s",
                  !pane->knows_output ? "The share of the run"
                  : pane->untraced    ? "The share of the output, by the samples in its loops, in a run of median time"
                                      : "The share of the output's stores");
    draw_name(pane, &row, row.w * 0.4F);
    draw_time(pane, &row);
    if (pane != pane->view->panes)
        draw_verdict(pane, row);
}

static void draw_absent(const hl_pane *pane, size_t func, hl_rect place) {
    hl_ui *ui = pane->view->ui;
    const char *name = hl_lineup_name(&pane->view->lineup, func);
    hl_ui_outline(ui, place, 1, HL_COLOUR_BORDER);
    hl_ui_tooltip(ui, place, "%c has no %s: it is inlined there, or was not traced, or is no part of the pipeline.",
                  pane->letter, name);
    if (place.h < 30)
        return;
    place = hl_centered(place, place.w - 4, 28);
    hl_ui_text(ui, hl_cut_top(&place, 14), HL_TEXT_SMALL | HL_TEXT_CENTER, HL_COLOUR_DIM, "%s", name);
    const char *remark = "inlined or absent";
    hl_ui_text(ui, place, HL_TEXT_SMALL | HL_TEXT_CENTER, HL_COLOUR_FAINT, "%s",
               hl_ui_text_width(ui, HL_TEXT_SMALL, remark) <= place.w ? remark : "–");
}

static void draw_caption(const hl_pane *pane, size_t func, hl_rect row) {
    hl_ui *ui = pane->view->ui;
    hl_change change = hl_changes_of(pane, func);
    char figure[64];
    snprintf(figure, sizeof figure, "%s%s", hl_changes_figure_text(pane, func).text,
             pane->view->lineup.funcs_timed ? "" : " stores");
    float width = hl_ui_text_width(ui, HL_TEXT_SMALL, change.text.text);
    /* A card has its own time. */
    if (!pane->untraced && hl_ui_text_width(ui, HL_TEXT_SMALL, figure) + HL_PAD + width <= row.w)
        hl_ui_label(ui, &row, HL_TEXT_SMALL, HL_COLOUR_TEXT, "%s", figure);
    if (width > 0 && width <= row.w)
        hl_ui_text(ui, row, HL_TEXT_SMALL, change.colour, "%s", change.text.text);
}

void hl_pane_draw(hl_pane *pane, bool controls) {
    const hl_compare_view *view = pane->view;
    hl_rect area = pane->area;
    hl_ui_push_clip(view->ui, area);
    hl_ui_name(view->ui, area, "pane %c", pane->letter);
    draw_heading(pane, hl_cut_top(&area, HEADING_HEIGHT));
    hl_ui_push_clip(view->ui, area);
    hl_canvas_draw(pane->app, area, controls);
    hl_cell_view *cells = hl_alloc(pane->layout.count, sizeof *cells);
    size_t count = hl_canvas_view_cells(pane->app->canvas, cells) ? pane->layout.count : 0;
    for (size_t cell = 0; cell < count; cell++) {
        size_t func = view->only_func < 0 ? cell : (size_t)view->only_func;
        if (!pane->side->funcs[func].name)
            draw_absent(pane, func, cells[cell].picture);
        else if (cells[cell].caption.h > 0 && !isnan(hl_changes_figure(pane, func)))
            draw_caption(pane, func, cells[cell].caption);
    }
    free(cells);
    hl_ui_pop_clip(view->ui);
    hl_ui_pop_clip(view->ui);
}
