/* Joins the player's answers to the model's Funcs, which are what the user picks. */
#include "monitor/window/panels/panel_state.h"

#include <string.h>

int hl_func_with_ids(const hl_app *app, uint32_t pipeline, uint32_t name) {
    for (size_t i = 0; i < app->model->funcs.count; i++)
        if (app->model->funcs.items[i]->name_id == name && app->model->funcs.items[i]->pipeline_id == pipeline)
            return (int)i;
    return -1;
}

const char *hl_name_with_ids(const hl_app *app, uint32_t pipeline, uint32_t name) {
    int func = hl_func_with_ids(app, pipeline, name);
    return func < 0 ? hl_timeline_name(hl_player_timeline(app->player), name) : hl_app_func_name(app, (uint32_t)func);
}

int32_t hl_thread_id(const hl_app *app, uint32_t thread) {
    if (thread < app->look.stream->threads.count)
        return app->look.stream->threads.items[thread].tid;
    if (thread < app->all_times->threads.count && app->all_times->threads.items[thread].ids.tid)
        return app->all_times->threads.items[thread].ids.tid;
    const hl_tracks *tracks = &app->panels->timeline.tracks;
    for (size_t i = 0; i < tracks->count; i++)
        if (tracks->items[i].kind == HL_TRACK_THREAD && tracks->items[i].thread == thread)
            return tracks->items[i].ids.tid;
    return 0;
}

bool hl_address_of(const hl_app *app, const hl_element_id *element, hl_address *address) {
    int found = hl_func_with_ids(app, element->pipeline, element->name);
    if (found < 0)
        return false;
    const hl_func *func = app->model->funcs.items[found];
    while (func->dims != element->dims && func->twin)
        func = app->model->funcs.items[func->twin - 1];
    *address = (hl_address){.func = func->index, .value_index = element->value_index};
    memcpy(address->coords, element->coords, element->dims * sizeof *element->coords);
    return true;
}

void hl_pick_element_id(hl_app *app, const hl_element_id *element) {
    hl_address address;
    if (!hl_address_of(app, element, &address))
        return;
    hl_app_pick_element(app, &address);
    app->reveal = true;
}
