/* The Report panel's list of findings. For a program that is only sampled, it follows the samples as they come. */
#include "monitor/analysis/advice/print.h"
#include "monitor/analysis/advice/stored.h"
#include "monitor/window/panels/panel_state.h"
#include "proto/os/clock.h"

#include <math.h>
#include <stdlib.h>

#define RENEWAL_PERIOD (2000 * HL_MILLISECOND) /* A list that changes faster cannot be read. */

/* The finding may be of another run of the program, so its loop goes by name. Lowering may have made several of that
 * name: the one on its line is meant, or else the hottest. */
static int find_place(const hl_sampled_pipeline *pipeline, const hl_advice_finding *finding) {
    const char *name = finding->loop ? finding->loop : finding->stmt_line ? finding->func : NULL;
    int found = -1;
    for (int i = 1; name && (size_t)i < pipeline->places.count; i++) {
        const hl_place *place = &pipeline->map->places.items[i];
        if (strcmp(place->name, name) != 0)
            continue;
        if (place->line + 1 == finding->stmt_line)
            return i;
        if (found < 0 || hl_place_total(pipeline, i).time > hl_place_total(pipeline, found).time)
            found = i;
    }
    return found;
}

void hl_finding_go_to(hl_app *app, const hl_advice_finding *finding) {
    int index = hl_sampled_find_pipeline(app->sampled, finding->pipeline);
    const hl_sampled_pipeline *pipeline = index < 0 ? NULL : &app->sampled->pipelines.items[index];
    int place = pipeline ? find_place(pipeline, finding) : -1;
    if (place >= 0) {
        hl_pick_place(app, (hl_attribution){index, -1, pipeline->code, place, -1, false});
    } else if (finding->loop) {
        /* The finding's own Func may be inlined. */
        char *func = hl_format("%.*s", (int)hl_stmt_loop_func(finding->loop), finding->loop);
        hl_pick_named(app, finding->pipeline, func);
        free(func);
    } else if (finding->func) {
        hl_pick_named(app, finding->pipeline, finding->func);
    }
    if (place >= 0 || finding->loop)
        app->panel = HL_PANEL_NEST;
    hl_ui_animate(app->ui);
}

static void draw_finding(hl_app *app, const hl_advice_finding *finding, size_t number, hl_rect *area) {
    hl_ui *ui = app->ui;
    char *where = hl_finding_where(finding);
    float width = area->w - 2 * HL_PAD;
    float height = HL_LINE + hl_ui_paragraph_height(ui, width, 0, finding->message) +
                   hl_ui_paragraph_height(ui, width, HL_TEXT_SMALL, where) + HL_PAD;
    height += finding->fix_text ? hl_ui_paragraph_height(ui, width, HL_TEXT_MONO, finding->fix_text) : 0;
    hl_rect card = hl_cut_top(area, height), inside = hl_inset(card, HL_PAD, HL_GAP_SIZE);
    if (hl_ui_row(ui, card, false).clicked)
        hl_finding_go_to(app, finding);
    if (finding->loop)
        hl_ui_tooltip(ui, card, "Click to go to the loop %s.", finding->loop);
    else if (finding->func)
        hl_ui_tooltip(ui, card, "Click to select %s.", finding->func);
    hl_rect title = hl_cut_top(&inside, HL_LINE);
    hl_ui_label(ui, &title, HL_TEXT_BOLD, HL_COLOUR_WARNING, "%zu. %s", number, finding->kind);
    hl_ui_text(ui, title, HL_TEXT_BOLD, HL_COLOUR_TEXT, "%s", finding->func ? finding->func : finding->pipeline);
    hl_ui_paragraph(ui, &inside, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s", where);
    hl_ui_paragraph(ui, &inside, 0, HL_COLOUR_DIM, "%s", finding->message);
    if (finding->fix_text)
        hl_ui_paragraph(ui, &inside, HL_TEXT_MONO, HL_COLOUR_GOOD, "%s", finding->fix_text);
    free(where);
}

void hl_findings_draw(hl_app *app, hl_rect area, const hl_advice *advice, const char *nothing, char *const *notes,
                      size_t note_count) {
    hl_findings_panel *panel = &app->panels->findings;
    hl_rect page = hl_ui_begin_scroll(app->ui, area, &panel->scroll, panel->height);
    float top = page.y;
    page.h = 1e6F;
    for (size_t i = 0; i < advice->count; i++)
        draw_finding(app, &advice->items[i], i + 1, &page);
    page = hl_inset(page, HL_PAD, HL_GAP_SIZE);
    if (!advice->count && nothing)
        hl_ui_paragraph(app->ui, &page, 0, HL_COLOUR_GOOD, "%s", nothing);
    for (size_t i = 0; i < note_count; i++)
        hl_ui_paragraph(app->ui, &page, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s", notes[i]);
    hl_ui_end_scroll(app->ui, &panel->scroll);
    if (fabsf(panel->height - (page.y - top)) > 1)
        hl_ui_animate(app->ui);
    panel->height = page.y - top;
}

static void update(hl_app *app, hl_findings_panel *panel) {
    if (!panel->job)
        panel->job = hl_advice_job_new();
    panel->has_advice |= hl_advice_job_take(panel->job, &panel->advice);
    uint64_t evidence = app->all_times->all.samples;
    for (size_t i = 0; i < app->all_times->pipelines.count; i++)
        evidence += app->all_times->pipelines.items[i]->runs;
    if (evidence != panel->evidence_seen && !hl_advice_job_is_busy(panel->job) &&
        (!app->status.reading || hl_now() >= panel->due)) {
        hl_advice_job_start(panel->job, app->all_times);
        panel->evidence_seen = evidence;
        panel->due = hl_now() + RENEWAL_PERIOD;
    }
    /* A picture cannot leave them to a later frame. */
    while (!app->interactive && hl_advice_job_is_busy(panel->job)) {
        nanosleep(&(struct timespec){.tv_nsec = HL_MILLISECOND}, NULL);
        panel->has_advice |= hl_advice_job_take(panel->job, &panel->advice);
    }
    if (hl_advice_job_is_busy(panel->job))
        hl_ui_animate(app->ui);
}

void hl_findings_update(hl_app *app) {
    hl_findings_panel *panel = &app->panels->findings;
    if (!panel->has_measured && hl_panels_has_profile(app->panels)) {
        hl_advice_fini(&panel->measured);
        if (app->panels->profile.findings)
            hl_advice_restore(&panel->measured, app->panels->profile.findings);
        panel->has_measured = true;
    }
    if (app->sampled->untraced)
        update(app, panel);
    if (app->model && !hl_is_only_sampled(app))
        hl_report_update(app, false);
}

const char *hl_no_findings_text(const hl_sampled_pipeline *pipeline) {
    return pipeline && pipeline->map && pipeline->map->stmt.lines.count
               ? "No findings: nothing that hlive looks for would save 5%."
               : "No findings: most of them need the pipeline's statement.";
}

void hl_sampled_findings_draw(hl_app *app, hl_rect area) {
    hl_findings_panel *panel = &app->panels->findings;
    update(app, panel);
    if (!panel->has_advice) {
        hl_ui_empty(app->ui, area, "Looking for findings", "They come once a pipeline has run.");
        return;
    }
    hl_rect top = hl_inset(hl_cut_top(&area, HL_ROW + HL_PAD), HL_PAD, HL_GAP_SIZE);
    hl_ui_label(app->ui, &top, HL_TEXT_BOLD, HL_COLOUR_TEXT, "Findings");
    hl_ui_text(app->ui, top, HL_TEXT_SMALL, HL_COLOUR_DIM, "of all runs%s", app->status.reading ? " so far" : "");
    hl_ui_tooltip(app->ui, top, "From the samples and the compiled code, whatever the cursor.");
    char *note =
        hl_format("%s to add each element's figures: what is computed twice, never read, or not a number.",
                  app->status.live && app->status.reading ? "Press Capture" : "Run the program with --capture N");
    hl_findings_draw(app, area, &panel->advice, hl_no_findings_text(hl_chosen_untraced(app)), &note, 1);
    free(note);
}
