#include "monitor/window/app/selection.h"
#include "monitor/window/compare/compare_state.h"

#include <string.h>

/* Every pane but `source`, which may be NULL, is to pick that. */
static void announce(hl_compare_view *view, const hl_pane *source, int func, const hl_address *element) {
    view->picked_func = func;
    view->has_element = element;
    view->element = element ? *element : (hl_address){0};
    for (hl_pane *pane = view->panes; pane < view->panes + view->count; pane++)
        pane->owes_pick = pane != source;
    if (element)
        view->tab = HL_TAB_INSPECTOR;
    else if (view->tab == HL_TAB_INSPECTOR)
        view->tab = HL_TAB_CHANGES;
    view->side_hidden &= !element;
    hl_ui_animate(view->ui);
}

void hl_picks_set_func(hl_compare_view *view, int func) {
    announce(view, NULL, func, NULL);
}

/* Returns false if the Func has not appeared in the pane yet. */
static bool pick_in(hl_pane *pane) {
    const hl_compare_view *view = pane->view;
    hl_app *app = pane->app;
    const hl_lined_func *wanted = view->picked_func >= 0 ? &pane->side->funcs[view->picked_func] : NULL;
    hl_address element = view->element;
    int func = wanted && wanted->pipeline ? hl_find_func(app, wanted->pipeline, wanted->name) : -1;
    if (func >= 0 && view->has_element) {
        element.func = (uint32_t)func;
        hl_app_pick_element(app, &element);
        app->reveal = true;
    } else if (wanted && wanted->name) {
        hl_pick_named(app, wanted->pipeline, wanted->name);
    } else {
        hl_app_pick_nothing(app);
    }
    return func >= 0 || !wanted || !wanted->pipeline;
}

void hl_picks_update(hl_compare_view *view) {
    for (hl_pane *pane = view->panes; pane < view->panes + view->count; pane++) {
        const hl_app *app = pane->app;
        const char *name = hl_picked_name(app);
        if (app->pick_count != pane->pick_count)
            announce(view, pane, name ? hl_lineup_find(pane->side, hl_picked_pipeline(app), name) : -1,
                     app->has_element ? &app->picked : NULL);
    }
    for (hl_pane *pane = view->panes; pane < view->panes + view->count; pane++) {
        if (pane->owes_pick && pick_in(pane)) {
            pane->owes_pick = false;
            hl_ui_animate(view->ui);
        }
        pane->pick_count = pane->app->pick_count;
    }
}

const hl_difference *hl_pane_difference(const hl_pane *pane) {
    const hl_mismatch *first = &pane->side->comparison.first;
    return first->difference.count && first->func.rows[0] && first->func.rows[1] ? &first->difference : NULL;
}

void hl_picks_go_to_difference(hl_pane *pane) {
    hl_compare_view *view = pane->view;
    const hl_mismatch *first = &pane->side->comparison.first;
    hl_sync_move(view, 1);
    view->at_difference = true;
    for (int side = 0; side < 2; side++) {
        const hl_pane *moved = side ? pane : view->panes;
        hl_player_seek(moved->app->player, moved->side->recording.log.runs.items[first->runs[side] - 1].end + 1);
    }
    hl_address element = {.value_index = first->difference.value_index};
    memcpy(element.coords, first->difference.coords, sizeof element.coords);
    const hl_row *row = first->func.rows[1];
    announce(view, NULL, hl_lineup_find(pane->side, row->pipeline, row->name), &element);
}
