#include "monitor/window/app/selection.h"

#include "monitor/text/name.h"

#include <string.h>

int hl_find_func(const hl_app *app, const char *pipeline, const char *name) {
    int found = -1, best = 0;
    for (size_t i = 0; app->model && i < app->model->funcs.count; i++) {
        const hl_func *func = app->model->funcs.items[i];
        if (!hl_same_func_name(func->name, name))
            continue;
        int score = 1 + (strcmp(func->name, name) == 0 ? 2 : 0);
        if (pipeline && hl_same_pipeline_name(func->pipeline, pipeline))
            score += strcmp(func->pipeline, pipeline) == 0 ? 5 : 4;
        if (score > best) {
            best = score;
            found = (int)i;
        }
    }
    return found;
}

void hl_pick_named(hl_app *app, const char *pipeline, const char *name) {
    int func = hl_find_func(app, pipeline, name);
    /* Either may be the picked one's own. */
    char *name_copy = hl_strdup(name), *pipeline_copy = pipeline ? hl_strdup(pipeline) : NULL;
    if (func >= 0)
        hl_app_pick_func(app, (uint32_t)func);
    else
        hl_app_pick_nothing(app);
    app->named_func = name_copy;
    app->named_pipeline = pipeline_copy;
    app->reveal = true;
}

const char *hl_picked_name(const hl_app *app) {
    return app->has_func ? app->model->funcs.items[app->picked.func]->name : app->named_func;
}

const char *hl_picked_pipeline(const hl_app *app) {
    if (app->named_func || !app->has_func)
        return app->named_pipeline;
    const char *pipeline = app->model->funcs.items[app->picked.func]->pipeline;
    return *pipeline ? pipeline : NULL;
}

void hl_pick_place(hl_app *app, hl_attribution at) {
    const hl_timed_pipeline *pipeline = app->all_times->pipelines.items[at.pipeline];
    const hl_code_map *map = pipeline->codes.items[at.code].map;
    int func = map->places.items[at.place].func;
    if (func >= 0)
        hl_pick_named(app, pipeline->name, map->funcs.items[func].name);
    else
        hl_app_pick_nothing(app);
    app->has_place = true;
    app->place = at;
}
