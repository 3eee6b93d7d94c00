#include "monitor/window/panels/panel_state.h"

#include <stdlib.h>
#include <string.h>

const hl_side_panel hl_side_panels[HL_PANEL_COUNT] = {
    {"Funcs", "Each Func's figures at the cursor.", hl_funcs_draw},
    {"Inspector", "One element's history, and the loads that fed it.", hl_inspector_draw},
    {"Breaks", "Breakpoints: stop on a NaN, a store, a value or a production.", hl_breaks_draw},
    {"Loop nest", "The loop nest: where the time goes, and where each thread is.", hl_nest_draw},
    {"Profile", "The times and memory of untraced runs.", hl_profile_draw},
    {"Report", "What the schedule costs, and what to try.", hl_report_draw},
};

hl_panels *hl_panels_new(void) {
    return hl_alloc(1, sizeof(hl_panels));
}

void hl_panels_reset(hl_panels *panels) {
    free(panels->timeline.tracks.items);
    free(panels->timeline.bars.items);
    free(panels->timeline.spans.items);
    free(panels->timeline.samples.items);
    free(panels->timeline.owners.owners.items);
    free(panels->timeline.owners.times.items);
    hl_map_fini(&panels->timeline.opened);
    hl_stmt_fini(&panels->nest.implied);
    hl_formulas_fini(&panels->formula.formulas);
    free(panels->loops.folds);
    free(panels->assembly.rows.items);
    hl_advice_job_free(panels->findings.job);
    hl_advice_fini(&panels->findings.advice);
    hl_advice_fini(&panels->findings.measured);
    hl_report_job_release(panels->report.job);
    hl_report_fini(&panels->report.report);
    if (panels->profile_measured)
        hl_profile_fini(&panels->profile);
    *panels = (hl_panels){.stmt = panels->stmt, .profile = panels->profile};
}

void hl_panels_free(hl_panels *panels) {
    hl_panels_reset(panels);
    hl_stmt_fini(&panels->stmt);
    hl_profile_fini(&panels->profile);
    free(panels);
}

bool hl_panels_load_stmt(hl_panels *panels, const char *path, hl_error *error) {
    hl_stmt stmt;
    if (!hl_stmt_load(&stmt, path, error))
        return false;
    hl_stmt_fini(&panels->stmt);
    panels->stmt = stmt;
    panels->nest = (hl_nest_panel){.implied = panels->nest.implied};
    return true;
}

bool hl_panels_load_profile(hl_panels *panels, const char *path, hl_error *error) {
    hl_profile profile;
    if (!hl_profile_load(&profile, path, error))
        return false;
    hl_profile_fini(&panels->profile);
    panels->profile = profile;
    panels->profile_measured = panels->findings.has_measured = false;
    panels->profile_panel = (hl_profile_panel){0};
    /* The report is ranked by the profile, so it is made again. One that is under way takes up the new one. */
    if (!panels->report.job)
        panels->report.asked_at = 0;
    return true;
}

bool hl_panels_has_profile(const hl_panels *panels) {
    return panels->profile.pipelines.count > 0;
}

/* What --measure put in the stream, unless the user gave a profile. */
static void take_measured(hl_app *app) {
    hl_panels *panels = app->panels;
    if (panels->profile_measured || hl_panels_has_profile(panels))
        return;
    const char *measured = hl_stream_note(app->look.stream, -1, HL_NOTE_MEASURED);
    hl_error error;
    panels->profile_measured = measured != NULL;
    if (measured && !hl_profile_parse(&panels->profile, measured, strlen(measured), &error))
        hl_app_say(app, HL_COLOUR_WARNING, "The measured times cannot be read: %s.", error.message);
}

void hl_panels_update(hl_app *app) {
    if (!app->model)
        return;
    hl_timeline_update(app);
    if (app->sampled->untraced && !app->panel_settled && app->panel == HL_PANEL_FUNCS)
        app->panel = HL_PANEL_NEST;
    app->panel_settled |= app->sampled->untraced > 0;
    take_measured(app);
    hl_breaks_update(app);
    hl_inspector_update(app);
}
