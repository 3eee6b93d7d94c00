#include "monitor/window/app/app.h"

#include "monitor/text/name.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NOTICES = 3 };

static const hl_times no_times;

void hl_app_reset(hl_app *app) {
    hl_app_pick_nothing(app);
    for (uint32_t i = 0; i < app->aliases.count; i++)
        hl_app_set_alias(app, i, "");
    hl_map_fini(&app->func_colours);
    hl_app_pick_run(app, NULL);
    hl_times_copy_free(app->run_times);
    app->run_times = NULL;
    app->instant.threads.count = app->instant.allocated.count = 0;
    app->all_times = app->times = &no_times;
    app->panel_settled = false;
    app->player = NULL;
    app->model = NULL;
    app->look = (hl_look){0};
    app->status = (hl_player_status){0};
}

void hl_app_fini(hl_app *app) {
    hl_app_reset(app);
    while (app->notices.count)
        hl_app_drop_notice(app, 0);
    free(app->notices.items);
    hl_app_compare(app, NULL, NULL, HL_KNOWN_NOTHING);
    free((void *)app->aliases.items);
    free(app->footprint.items);
    free(app->instant.threads.items);
    free(app->instant.allocated.items);
    if (!app->borrows_ui)
        hl_ui_destroy(app->ui);
}

void hl_app_pick_nothing(hl_app *app) {
    app->has_func = app->has_element = app->has_place = false;
    app->picked = (hl_address){0};
    free(app->named_func);
    free(app->named_pipeline);
    app->named_func = app->named_pipeline = NULL;
    app->footprint.count = 0;
    app->pick_count++;
}

void hl_app_pick_func(hl_app *app, uint32_t func) {
    hl_app_pick_nothing(app);
    app->has_func = true;
    app->picked.func = func;
}

void hl_app_pick_element(hl_app *app, const hl_address *element) {
    hl_address copy = *element;
    hl_app_pick_func(app, copy.func);
    app->has_element = true;
    app->picked = copy;
}

/* A pipeline that is built again keeps its colours. */
static uint64_t colour_key(const char *name) {
    return hl_hash(name, hl_func_stem_length(name));
}

/* For a Func such as "sum$1" in a pipeline that has "sum" too. */
static uint64_t namesake_key(const char *name) {
    return hl_hash(name, strlen(name)) + 1;
}

hl_colour hl_app_func_colour(const hl_app *app, const char *name) {
    uint64_t colour = name ? hl_map_get(&app->func_colours, namesake_key(name)) : 0;
    colour = colour || !name ? colour : hl_map_get(&app->func_colours, colour_key(name));
    return colour ? (hl_colour)colour : HL_COLOUR_NO_FUNC;
}

static void colour_funcs(hl_app *app) {
    for (size_t p = 0; p < app->all_times->pipelines.count; p++) {
        const hl_timed_pipeline *pipeline = app->all_times->pipelines.items[p];
        hl_map taken = {0};
        for (size_t f = 0; f < pipeline->funcs.count; f++) {
            const char *name = pipeline->funcs.items[f].name;
            uint64_t key = hl_map_get(&taken, colour_key(name)) ? namesake_key(name) : colour_key(name);
            hl_map_set(&taken, key, 1);
            if (!hl_map_get(&app->func_colours, key))
                hl_map_set(&app->func_colours, key, hl_colour_func(app->func_colours.count));
        }
        hl_map_fini(&taken);
    }
}

void hl_app_pick_run(hl_app *app, const hl_past_run *run) {
    app->has_run = run;
    app->run = run ? *run : (hl_past_run){0};
    app->has_run_times = false;
    hl_ui_animate(app->ui);
}

/* The copy has to be made again whenever `all_times` has something that it lacks, since they share indices. */
static uint64_t count_parts(const hl_times *times) {
    uint64_t count = times->pipelines.count + times->threads.count;
    for (size_t p = 0; p < times->pipelines.count; p++)
        for (size_t c = 0; c < times->pipelines.items[p]->codes.count; c++)
            count += 1U + (times->pipelines.items[p]->codes.items[c].map != NULL);
    return count;
}

hl_attribution hl_app_known(const hl_app *app, hl_attribution at) {
    const hl_times *times = app->all_times;
    const hl_timed_pipeline *pipeline =
        (size_t)at.pipeline < times->pipelines.count ? times->pipelines.items[at.pipeline] : NULL;
    at.pipeline = pipeline ? at.pipeline : -1;
    at.func = pipeline && (size_t)at.func < pipeline->funcs.count ? at.func : -1;
    if (!pipeline || (size_t)at.code >= pipeline->codes.count || !pipeline->codes.items[at.code].map)
        at.code = at.place = at.instruction = -1;
    return at;
}

static void look_at_instant(hl_app *app) {
    hl_instant *instant = &app->instant;
    hl_activity_at(hl_player_timeline(app->player), app->status.time, instant);
    for (size_t i = 0; i < instant->threads.count; i++)
        instant->threads.items[i].at = hl_app_known(app, instant->threads.items[i].at);
    size_t kept = 0;
    for (size_t i = 0; i < instant->allocated.count; i++) {
        hl_func_instant func = instant->allocated.items[i];
        if (hl_app_known(app, (hl_attribution){func.pipeline, func.func, -1, -1, -1, false}).func >= 0)
            instant->allocated.items[kept++] = func;
    }
    instant->allocated.count = kept;
}

void hl_app_look(hl_app *app) {
    hl_timeline *timeline = hl_player_timeline(app->player);
    app->look = hl_player_look(app->player);
    app->model = app->look.model;
    app->status = hl_player_get_status(app->player);
    app->times = app->all_times = hl_player_times(app->player);
    colour_funcs(app);
    look_at_instant(app);
    if (!app->has_run)
        return;
    if (!app->has_run_times || count_parts(&app->run_times->times) != count_parts(app->all_times)) {
        hl_times_copy_free(app->run_times);
        app->run_times = hl_activity_sum_run(timeline, app->all_times, &app->run);
        app->has_run_times = true;
    }
    app->times = &app->run_times->times;
}

void hl_app_set_alias(hl_app *app, uint32_t func, const char *alias) {
    app->aliases.count = HL_MAX(app->aliases.count, (size_t)func + 1);
    HL_RESERVE(app->aliases, app->aliases.count);
    free(app->aliases.items[func]);
    app->aliases.items[func] = *alias ? hl_strdup(alias) : NULL;
}

const char *hl_app_func_name(const hl_app *app, uint32_t func) {
    const char *alias = func < app->aliases.count ? app->aliases.items[func] : NULL;
    return alias ? alias : app->model->funcs.items[func]->name;
}

void hl_app_compare(hl_app *app, const char *const paths[2], const char *const labels[2], hl_known_outputs known) {
    app->compare_known = known;
    for (int side = 0; side < 2; side++) {
        free(app->to_compare[side]);
        free(app->compare_labels[side]);
        app->to_compare[side] = paths ? hl_strdup(paths[side]) : NULL;
        app->compare_labels[side] = paths ? hl_strdup(labels[side]) : NULL;
    }
}

void hl_app_drop_notice(hl_app *app, size_t index) {
    hl_notice *items = app->notices.items;
    free(items[index].text);
    memmove(items + index, items + index + 1, (--app->notices.count - index) * sizeof *items);
}

void hl_app_say(hl_app *app, hl_colour colour, const char *format, ...) {
    HL_FORMAT_TEXT(format);
    for (size_t i = app->notices.count; i--;)
        if (strcmp(app->notices.items[i].text, text) == 0 || (i == 0 && app->notices.count == MOST_NOTICES))
            hl_app_drop_notice(app, i);
    HL_PUSH(app->notices, (hl_notice){hl_strdup(text), colour, 0});
    hl_ui_animate(app->ui);
}
