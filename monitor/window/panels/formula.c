/* The expression of a store, for the Breaks panel and the Inspector. */
#include "monitor/analysis/times/times.h"
#include "monitor/player/origin.h"
#include "monitor/text/name.h"
#include "monitor/window/panels/panel_state.h"

#include <stdlib.h>
#include <string.h>

static uint64_t count_statements(const hl_app *app) {
    uint64_t count = app->panels->stmt.lines.count;
    for (size_t p = 0; p < app->all_times->pipelines.count; p++)
        for (size_t c = 0; c < app->all_times->pipelines.items[p]->codes.count; c++)
            count += app->all_times->pipelines.items[p]->codes.items[c].map != NULL;
    return count;
}

/* From the user's statement, or else the latest compilation that traces the Func. */
static const hl_formulas *formulas_of(hl_app *app, const hl_element_id *element) {
    hl_formula_panel *panel = &app->panels->formula;
    uint64_t key = hl_mix(hl_mix(element->name + 1) ^ element->pipeline) ^ count_statements(app) ^
                   hl_mix((uintptr_t)app->panels->stmt.lines.items);
    if (key == panel->key)
        return &panel->formulas;
    panel->key = key;
    const char *func = hl_stream_name(app->look.stream, element->name);
    hl_formulas_fini(&panel->formulas);
    hl_formulas_find(&panel->formulas, &app->panels->stmt, func);
    for (size_t p = app->all_times->pipelines.count; p--;) {
        const hl_timed_pipeline *pipeline = app->all_times->pipelines.items[p];
        bool is_its = hl_same_pipeline_name(pipeline->name, hl_stream_name(app->look.stream, element->pipeline));
        for (size_t c = pipeline->codes.count; is_its && !panel->formulas.count && c--;)
            if (pipeline->codes.items[c].map)
                hl_formulas_find(&panel->formulas, &pipeline->codes.items[c].map->stmt, func);
    }
    return &panel->formulas;
}

bool hl_formula_draw(hl_app *app, hl_rect *area, const hl_access *store, const hl_footprint *footprint) {
    hl_ui *ui = app->ui;
    const hl_formulas *formulas = formulas_of(app, &store->element);
    char *text = footprint->ready ? hl_store_formula(formulas, app->look.stream, store, &footprint->loads) : NULL;
    if (!text)
        return formulas->count && !footprint->ready;
    hl_rect title = hl_inset(hl_cut_top(area, HL_ROW), HL_PAD, 0);
    hl_heading(ui, &title, "Expression",
               "What was stored, from the lowered statement, with the Funcs that are inlined into it. Where the trace "
               "does not tell several apart, each is shown.");
    /* Room is left for a scroll bar. */
    float width = area->w - 3 * HL_PAD, height = hl_ui_paragraph_height(ui, width, HL_TEXT_MONO, text);
    hl_rect view = hl_cut_top(area, HL_MIN(height + HL_GAP_SIZE, area->h * 0.55F));
    hl_ui_name(ui, view, "expression");
    hl_rect content = hl_ui_begin_scroll(ui, view, &app->panels->formula.scroll, height);
    content = (hl_rect){content.x + HL_PAD, content.y, width, height + 1};
    hl_ui_paragraph(ui, &content, HL_TEXT_MONO, HL_COLOUR_TEXT, "%s", text);
    hl_ui_end_scroll(ui, &app->panels->formula.scroll);
    free(text);
    return true;
}
