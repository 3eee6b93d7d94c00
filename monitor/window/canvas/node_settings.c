#include "monitor/window/canvas/node_settings.h"

#include "monitor/text/name.h"
#include "monitor/window/canvas/canvas_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In cells: how near two nodes may lie if the user put them there, and if not. */
#define NEAREST_BY_HAND 0.05
#define NEAREST_UNASKED 0.95

void hl_canvas_use_settings(hl_app *app, hl_node_settings *settings) {
    app->canvas->settings = settings;
}

static const char *pipeline_of(const hl_app *app, const hl_node *node) {
    return node->pipeline >= 0 ? app->sampled->pipelines.items[node->pipeline].name : node->func->pipeline;
}

static hl_settings *settings_of(hl_app *app, const char *pipeline) {
    hl_canvas *canvas = app->canvas;
    hl_node_settings *all = canvas->settings;
    for (size_t i = 0; i < all->pipelines.count; i++)
        if (hl_same_pipeline_name(all->pipelines.items[i]->pipeline, pipeline))
            return all->pipelines.items[i];
    HL_ARRAY(const char *) names = {0};
    for (size_t i = 0; i < canvas->all.count; i++)
        if (strcmp(pipeline_of(app, canvas->all.items[i]), pipeline) == 0)
            HL_PUSH(names, canvas->all.items[i]->name);
    hl_error problem;
    hl_settings *settings = hl_settings_load(pipeline, names.items, names.count, &problem);
    free((void *)names.items);
    if (*problem.message) {
        hl_app_say(app, HL_COLOUR_WARNING, "%s", problem.message);
        hl_say("%s", problem.message);
    }
    HL_PUSH(all->pipelines, settings);
    return settings;
}

static hl_func_settings *linked(const hl_canvas *canvas, const hl_node *node) {
    const hl_node_link *link =
        node->index < canvas->settings->links.count ? &canvas->settings->links.items[node->index] : NULL;
    return link && link->settings ? &link->settings->funcs.items[link->func] : NULL;
}

static void link_node(hl_app *app, hl_node *node) {
    hl_canvas *canvas = app->canvas;
    hl_node_settings *all = canvas->settings;
    hl_settings *settings = settings_of(app, pipeline_of(app, node));
    size_t namesakes = 0;
    for (size_t i = 0; i < all->links.count; i++)
        namesakes +=
            all->links.items[i].settings == settings && hl_same_func_name(canvas->all.items[i]->name, node->name);
    all->links.items[node->index] = (hl_node_link){settings, hl_settings_func(settings, node->name, namesakes), false};
    all->first = all->first ? all->first : settings;
    const hl_func_settings *func = linked(canvas, node);
    if (!func->has_place || !(settings->dragged || all->has_camera || canvas->pinned))
        return;
    node->cell.x = func->column * canvas->cell_width;
    node->cell.y = func->row * canvas->cell_height;
    canvas->dragged |= settings->dragged;
    canvas->settled = canvas->pinned = true;
}

/* The Func may have been edited, or be of another size now. */
static void take_picture_settings(hl_app *app, hl_node *node, const hl_func_settings *func) {
    if (func->alias)
        hl_app_set_alias(app, node->func->index, func->alias);
    node->mode = func->mode;
    node->cropped = func->cropped;
    node->whole_range = func->whole_range;
    if (func->has_slice && func->dims == node->func->dims && func->slice.part < node->func->parts.count) {
        node->own_slice = true;
        node->slice = func->slice;
        for (unsigned d = 0; d < func->dims; d++)
            if (node->box.max[d] > node->box.min[d])
                node->slice.at[d] = (int32_t)HL_MAX(node->box.min[d], HL_MIN(func->slice.at[d], node->box.max[d] - 1));
    }
    hl_node_choose_slice(node);
}

static bool is_in_the_way(const hl_canvas *canvas, const hl_node *node, const bool *loose, double nearest) {
    for (size_t i = 0; i < canvas->all.count; i++) {
        const hl_node *other = canvas->all.items[i];
        if (other->placed && !loose[i] && fabs(other->cell.x - node->cell.x) < nearest * canvas->cell_width &&
            fabs(other->cell.y - node->cell.y) < nearest * canvas->cell_height)
            return true;
    }
    return false;
}

/* The layout knows nothing of remembered places, so a new node may have been given one that is taken. */
static void make_room(hl_canvas *canvas, bool *loose) {
    for (int remembered = 1; remembered >= 0; remembered--) {
        for (size_t i = 0; i < canvas->all.count; i++) {
            hl_node *node = canvas->all.items[i];
            if (!loose[i] || linked(canvas, node)->has_place != remembered)
                continue;
            for (double nearest = remembered ? NEAREST_BY_HAND : NEAREST_UNASKED;
                 is_in_the_way(canvas, node, loose, nearest); nearest = NEAREST_UNASKED)
                node->cell.y += canvas->cell_height;
            loose[i] = false;
        }
    }
}

void hl_canvas_take_settings(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    hl_node_settings *all = canvas->settings;
    if (!all || !canvas->placed_count)
        return;
    all->links.count = canvas->all.count;
    HL_RESERVE(all->links, all->links.count);
    bool *loose = hl_alloc(canvas->all.count, sizeof *loose);
    for (size_t i = 0; i < canvas->all.count; i++) {
        hl_node *node = canvas->all.items[i];
        hl_node_link *link = &all->links.items[i];
        loose[i] = node->placed && !link->settings;
        if (loose[i])
            link_node(app, node);
        if (link->settings && !link->has_picture && node->func &&
            (hl_func_is_declared(node->func) || node->func->figures.realizations)) {
            link->has_picture = true;
            take_picture_settings(app, node, linked(canvas, node));
        }
    }
    if (canvas->pinned)
        make_room(canvas, loose);
    free(loose);
    if (all->has_camera) {
        canvas->camera = canvas->goal = (hl_camera){all->column * canvas->cell_width, all->row * canvas->cell_height,
                                                    all->cell_height / canvas->cell_height};
        canvas->fitted = all->has_camera = false;
    }
}

static void note_picture_settings(const hl_app *app, const hl_node *node, hl_func_settings *func) {
    uint32_t index = node->func->index;
    free(func->alias);
    func->alias = index < app->aliases.count && app->aliases.items[index] ? hl_strdup(app->aliases.items[index]) : NULL;
    func->mode = node->mode;
    func->cropped = node->cropped;
    func->whole_range = node->whole_range;
    hl_node usual = *node;
    usual.own_slice = usual.placed = false;
    hl_node_choose_slice(&usual);
    func->has_slice = node->own_slice;
    func->own_axes = node->own_slice &&
                     (node->slice.part || node->slice.x_axis != usual.slice.x_axis ||
                      node->slice.y_axis != usual.slice.y_axis || node->slice.channel_axis != usual.slice.channel_axis);
    func->dims = node->func->dims;
    func->slice = node->slice;
}

void hl_canvas_note_settings(const hl_app *app) {
    const hl_canvas *canvas = app->canvas;
    const hl_node_settings *all = canvas->settings;
    for (size_t i = 0; i < all->links.count; i++) {
        const hl_node *node = canvas->all.items[i];
        hl_func_settings *func = linked(canvas, node);
        if (!func)
            continue;
        all->links.items[i].settings->dragged = canvas->dragged;
        func->has_place = true;
        func->column = node->cell.x / canvas->cell_width;
        func->row = node->cell.y / canvas->cell_height;
        if (all->links.items[i].has_picture)
            note_picture_settings(app, node, func);
    }
}

void hl_canvas_clear_settings(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    for (size_t i = 0; i < canvas->nodes.count; i++) {
        hl_node *node = canvas->nodes.items[i];
        hl_app_set_alias(app, (uint32_t)i, "");
        node->mode = 0;
        node->own_slice = node->cropped = node->whole_range = false;
    }
    canvas->card_node = NULL;
    for (size_t i = 0; i < canvas->settings->pipelines.count; i++)
        hl_settings_clear(canvas->settings->pipelines.items[i]);
    hl_canvas_arrange(app);
}

void hl_canvas_leave_settings(const hl_app *app, bool same_program) {
    const hl_canvas *canvas = app->canvas;
    hl_node_settings *all = canvas->settings;
    free(all->links.items);
    if (!same_program) {
        for (size_t i = 0; i < all->pipelines.count; i++)
            hl_settings_free(all->pipelines.items[i]);
        free((void *)all->pipelines.items);
        *all = (hl_node_settings){0};
        return;
    }
    all->links = (__typeof__(all->links)){0};
    all->first = NULL;
    if (!canvas->placed_count)
        return;
    all->has_camera = !canvas->fitted;
    all->column = canvas->goal.x / canvas->cell_width;
    all->row = canvas->goal.y / canvas->cell_height;
    all->cell_height = canvas->goal.zoom * canvas->cell_height;
}
