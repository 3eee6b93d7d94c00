/* The Inspector panel: the picked element now, the loads that its latest store followed, and its history. */
#include "monitor/analysis/model/read.h"
#include "monitor/text/text.h"
#include "monitor/window/panels/panel_state.h"
#include "proto/trace/value.h"

#include <stdlib.h>
#include <string.h>

static hl_element_id picked_element(const hl_app *app) {
    const hl_func *func = app->model->funcs.items[app->picked.func];
    hl_element_id element = {.name = func->name_id,
                             .pipeline = func->pipeline_id,
                             .value_index = app->picked.value_index,
                             .dims = func->dims};
    memcpy(element.coords, app->picked.coords, func->dims * sizeof *element.coords);
    return element;
}

static bool same_element(const hl_element_id *a, const hl_element_id *b) {
    return a->name == b->name && a->pipeline == b->pipeline && a->value_index == b->value_index && a->dims == b->dims &&
           memcmp(a->coords, b->coords, a->dims * sizeof *a->coords) == 0;
}

void hl_inspector_update(hl_app *app) {
    hl_inspector_panel *panel = &app->panels->inspector;
    const hl_breaks_panel *breaks = &app->panels->breaks;
    panel->footprint = NULL;
    app->footprint.count = 0;
    hl_element_id element = app->has_element ? picked_element(app) : (hl_element_id){0};
    panel->history = hl_player_history(app->player, app->has_element ? &element : NULL);
    if (!app->has_element)
        return;
    /* A breakpoint's store is known at once, while the history has to be searched for. */
    panel->store = panel->history->has_store ? &panel->history->store : NULL;
    if (breaks->stopped && breaks->hit.access.kind == HL_STORE && same_element(&element, &breaks->hit.access.element))
        panel->store = &breaks->hit.access;
    if (panel->store)
        panel->footprint = hl_player_footprint(app->player, panel->store);
    for (size_t i = 0; panel->footprint && i < panel->footprint->loads.count; i++) {
        hl_address address;
        if (hl_address_of(app, &panel->footprint->loads.items[i].element, &address))
            HL_PUSH(app->footprint, address);
    }
}

static void draw_accesses(hl_ui *ui, hl_rect *area, const char *label, uint64_t count, uint64_t packet,
                          int32_t thread) {
    const char *tip = "Up to the cursor, with the packet and the thread of the latest.";
    if (count == 0)
        hl_fact(ui, area, label, tip, "0");
    else if (thread == 0)
        hl_fact(ui, area, label, tip, "%s, last at %s", hl_count_text(count).text, hl_count_text(packet).text);
    else
        hl_fact(ui, area, label, tip, "%s, last at %s by thread %d", hl_count_text(count).text,
                hl_count_text(packet).text, thread);
}

static void draw_present(hl_app *app, hl_rect *area) {
    hl_ui *ui = app->ui;
    const hl_func *func = app->model->funcs.items[app->picked.func];
    hl_element now = {0};
    bool touched = false;
    for (size_t part = 0; part < func->parts.count && !touched; part++)
        if (func->parts.items[part]->value_index == app->picked.value_index)
            touched = hl_func_element(func, part, app->picked.coords, &now);
    hl_rect box = hl_inset(hl_cut_top(area, HL_ROW + 3 * HL_LINE + 2 * HL_GAP_SIZE), HL_PAD, HL_GAP_SIZE);
    hl_element_id element = picked_element(app);
    char *label = hl_element_label(app, &element);
    hl_rect rest = hl_heading(ui, &box, label, "The element that is picked on the canvas.");
    free(label);
    if (hl_func_is_coarse(func))
        hl_ui_text(ui, rest, HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_WARNING, "coarse: these may be a neighbour's");
    if (touched)
        hl_fact(ui, &box, "Value", "Exact: that of its latest store, or for an input of its latest load.", "%s (%s)",
                hl_value_text(now.value.type, now.value.bits).text, hl_type_text(now.value.type).text);
    else
        hl_fact(ui, &box, "Value", "It has been neither stored nor loaded up to the cursor.", "none yet");
    draw_accesses(ui, &box, "Stores", now.stores, now.stored_at, hl_thread_id(app, now.store_thread));
    draw_accesses(ui, &box, "Loads", now.loads, now.loaded_at, hl_thread_id(app, now.load_thread));
}

static void draw_entry(hl_app *app, hl_grid *grid, size_t row, const hl_access *access, bool latest) {
    hl_ui *ui = app->ui;
    bool store = access->kind == HL_STORE;
    float strength = access->packet < app->look.stream->packets ? 1 : 0.55F;
    hl_touch touch = hl_ui_grid_row(ui, grid, row, latest);
    hl_ui_cell(ui, grid, hl_fade(store ? HL_COLOUR_STORE : HL_COLOUR_LOAD, strength), "%s", store ? "store" : "load");
    hl_ui_cell(ui, grid, hl_fade(HL_COLOUR_TEXT, strength), "%s", hl_value_text(access->type, access->bits).text);
    hl_ui_cell(ui, grid, hl_fade(HL_COLOUR_TEXT, strength), "%s", hl_count_text(access->packet).text);
    if (access->thread)
        hl_ui_cell(ui, grid, hl_fade(hl_colour_thread(access->thread), strength), "%d",
                   hl_thread_id(app, access->thread));
    else
        hl_ui_cell(ui, grid, HL_COLOUR_FAINT, "-");
    if (touch.hovered)
        hl_ui_tooltip(ui, grid->row, "Click to go to this %s.\nValue\t%s\nLane\t%u of %u", store ? "store" : "load",
                      hl_value_text(access->type, access->bits).text, access->lane, access->lanes);
    if (touch.clicked) {
        hl_player_pause(app->player);
        hl_player_seek(app->player, access->packet + 1);
    }
}

static void draw_history(hl_app *app, hl_rect area, const hl_history *history) {
    static const hl_column columns[] = {
        {"Access", "Those after the cursor are dim. Click one to go there.", 0, false},
        {"Value", "Exactly as it was stored or loaded.", 130, true},
        {"Packet", "Its number in the trace.", 84, true},
        {"Thread", "The thread that made it, where the trace says.", 66, true},
    };
    hl_inspector_panel *panel = &app->panels->inspector;
    hl_rect title = hl_inset(hl_cut_top(&area, HL_ROW), HL_PAD, 0);
    title = hl_heading(app->ui, &title, "History", "Every store and load of this element, in order.");
    size_t count = history ? history->accesses.count : 0, past = 0;
    if (count == 0) {
        area = hl_inset(area, HL_PAD, 2);
        hl_ui_paragraph(app->ui, &area, 0, HL_COLOUR_DIM, "%s",
                        history && history->ready ? "Nothing touches it in what has been read. Pick another element."
                                                  : "Reading the trace…");
        return;
    }
    if (count < history->stores + history->loads)
        hl_ui_text(app->ui, title, HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_WARNING, "the nearest %s of %s",
                   hl_count_text(count).text, hl_count_text(history->stores + history->loads).text);
    while (past < count && history->accesses.items[past].packet < app->look.stream->packets)
        past++;
    hl_grid *grid = &panel->history_grid;
    hl_ui_begin_grid(app->ui, area, grid, columns, (int)HL_COUNT(columns), count);
    for (size_t i = grid->first; i < grid->end; i++)
        draw_entry(app, grid, i, &history->accesses.items[i], i + 1 == past);
    hl_ui_end_grid(app->ui, grid);
    if (past > 0 && past != panel->shown_entry)
        hl_ui_scroll_to(app->ui, &grid->scroll, (float)(past - 1) * HL_ROW, HL_ROW);
    panel->shown_entry = past;
}

void hl_inspector_draw(hl_app *app, hl_rect area) {
    hl_inspector_panel *panel = &app->panels->inspector;
    if (hl_is_only_sampled(app)) {
        hl_ask_for_capture(app, area, "Samples have no elements", "to see each element's stores and loads here");
        return;
    }
    if (!app->has_element) {
        hl_ui_empty(app->ui, area, "No element is picked",
                    "Click one on the canvas to see its stores and loads, and the loads that fed it.");
        return;
    }
    draw_present(app, &area);
    /* The history comes first, so that its rows stay under the pointer while the cursor jumps among them. */
    size_t entries = panel->history ? panel->history->accesses.count : 0;
    draw_history(app, hl_cut_top(&area, HL_MIN((float)(HL_MAX(entries, 1) + 2) * HL_ROW + HL_PAD, area.h * 0.55F)),
                 panel->history);
    if (!panel->footprint)
        return;
    hl_formula_draw(app, &area, panel->store, panel->footprint);
    hl_rect title = hl_inset(hl_cut_top(&area, HL_ROW), HL_PAD, 0);
    hl_heading(app->ui, &title, "Loads that its latest store followed",
               "The stencil's footprint. What inlined Funcs loaded counts too.");
    hl_loads_draw(app, area, &panel->loads_grid, panel->footprint);
}
