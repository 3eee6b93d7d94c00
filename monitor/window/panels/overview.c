/* Draws the overview's three answers, and follows a click on one. */
#include "monitor/window/panels/overview.h"

#include <math.h>

#define TITLE_HEIGHT 18.0F
#define LINE_HEIGHT 14.0F /* That of a paragraph in small text. */
#define MARGIN 4.0F
#define MOST_BARS_WIDTH 400.0F
#define LEAST_WIDTH 720.0F /* Of the window; and its height. */
#define LEAST_HEIGHT 480.0F

static void draw_bar(hl_app *app, const hl_ranked *bar, hl_rect row, float label_width, float figure_width) {
    hl_ui *ui = app->ui;
    int func = bar->func ? hl_find_func(app, bar->pipeline, bar->func) : -1;
    if (bar->func && hl_ui_row(ui, hl_inset(row, -HL_GAP_SIZE, 0), false).clicked)
        hl_pick_named(app, bar->pipeline, bar->func);
    hl_ui_name(ui, row, "overview %s %s", bar->label, bar->figure.text);
    hl_rect whole = row;
    hl_ui_text(ui, hl_cut_left(&row, label_width), HL_TEXT_SMALL | HL_TEXT_KEEP_END, HL_COLOUR_TEXT, "%s",
               func >= 0 ? hl_app_func_name(app, (uint32_t)func) : bar->label);
    hl_ui_text(ui, hl_cut_left(&row, figure_width), HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_TEXT, "%s",
               bar->figure.text);
    hl_cut_left(&row, HL_PAD);
    row = hl_inset(row, 0, 3);
    hl_ui_fill(ui, row, HL_COLOUR_GROUND);
    hl_ui_fill(ui, hl_cut_left(&row, row.w * (float)fmin(bar->share, 1)), bar->colour);
    if (bar->func)
        hl_ui_tooltip(ui, whole, "Click to select %s.", bar->func);
}

static void draw_bars(hl_app *app, const hl_answer *answer, hl_rect *area) {
    float figure_width = 0;
    for (size_t i = 0; i < answer->bar_count; i++)
        figure_width = fmaxf(figure_width, hl_ui_text_width(app->ui, HL_TEXT_SMALL, answer->bars[i].figure.text));
    for (size_t i = 0; i < answer->bar_count; i++)
        draw_bar(app, &answer->bars[i], hl_cut_top(area, LINE_HEIGHT), floorf(area->w * 0.38F),
                 fmaxf(figure_width, 30) + HL_GAP_SIZE);
}

static void draw_finding(hl_ui *ui, const hl_advice_finding *finding, hl_rect area) {
    if (finding->fix_text)
        hl_ui_text(ui, hl_cut_bottom(&area, LINE_HEIGHT), HL_TEXT_MONO, HL_COLOUR_GOOD, "%s", finding->fix_text);
    hl_ui_paragraph(ui, &area, HL_TEXT_SMALL, HL_COLOUR_TEXT, "%s", finding->message);
}

static void follow_lead(hl_app *app, const hl_answer *answer) {
    if (answer->lead == HL_LEADS_TO_LOOP) {
        hl_open_place(app, answer->place);
        app->panel = HL_PANEL_NEST;
        return;
    }
    if (answer->finding)
        hl_finding_go_to(app, answer->finding);
    app->panel = HL_PANEL_REPORT;
    app->panels->report.tab = 0;
    app->panel_settled = true;
}

static void draw_answer(hl_app *app, void (*find)(const hl_app *, hl_answer *), hl_rect box) {
    hl_ui *ui = app->ui;
    hl_answer answer = {0};
    find(app, &answer);
    hl_ui_name(ui, box, "answer %s", answer.title);
    bool clicked = answer.lead != HL_LEADS_NOWHERE && hl_ui_row(ui, box, false).clicked;
    hl_rect area = hl_inset(box, HL_PAD + 2, MARGIN), title = hl_cut_top(&area, TITLE_HEIGHT);
    hl_ui_tooltip(ui, box, "%s", answer.tip);
    hl_ui_label(ui, &title, HL_TEXT_BOLD, answer.finding ? HL_COLOUR_WARNING : HL_COLOUR_TEXT, "%s", answer.title);
    hl_ui_text(ui, title, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s", answer.note);
    const hl_advice_finding *finding = answer.finding;
    if (finding) {
        draw_finding(ui, finding, area);
        hl_ui_tooltip(ui, area, "%s: %s%s%s%s", finding->kind, finding->message, finding->fix_text ? "\n" : "",
                      finding->fix_text ? finding->fix_text : "", app->model ? "\nClick for all findings." : "");
    }
    draw_bars(app, &answer, &area);
    if (answer.words[0])
        hl_ui_paragraph(ui, &area, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s", answer.words);
    if (clicked)
        follow_lead(app, &answer);
}

void hl_overview_draw(hl_app *app, hl_rect *area) {
    if (area->w < LEAST_WIDTH || area->h < LEAST_HEIGHT)
        return;
    hl_findings_update(app);
    hl_rect strip = hl_cut_top(area, TITLE_HEIGHT + HL_OVERVIEW_LINES * LINE_HEIGHT + 2 * MARGIN + 1);
    hl_ui_fill(app->ui, strip, HL_COLOUR_PANEL);
    hl_ui_name(app->ui, strip, "overview");
    hl_ui_fill(app->ui, hl_cut_bottom(&strip, 1), HL_COLOUR_BORDER);
    /* It takes its room from the start, so that the rest does not move when a pipeline first runs. */
    if (app->status.untraced && !hl_chosen_untraced(app) && !hl_panels_has_profile(app->panels)) {
        hl_ui_text(app->ui, strip, HL_TEXT_CENTER, HL_COLOUR_DIM,
                   "Where the time goes, which threads idle and what to try first show here once a pipeline is known.");
        return;
    }
    float width = fminf(floorf(strip.w * 0.26F), MOST_BARS_WIDTH);
    draw_answer(app, hl_answer_time, hl_cut_left(&strip, width));
    hl_ui_fill(app->ui, hl_cut_left(&strip, 1), HL_COLOUR_BORDER);
    draw_answer(app, hl_answer_threads, hl_cut_left(&strip, width));
    hl_ui_fill(app->ui, hl_cut_left(&strip, 1), HL_COLOUR_BORDER);
    draw_answer(app, hl_answer_advice, strip);
}
