/* Gives each Func a node: one and the same, whether it was sampled, traced or both. */
#include "monitor/window/canvas/canvas_state.h"

#include <string.h>

hl_node *hl_canvas_picked(const hl_app *app) {
    const hl_canvas *canvas = app->canvas;
    hl_node *node = NULL;
    if (app->has_func && app->picked.func < canvas->nodes.count)
        node = canvas->nodes.items[app->picked.func];
    int sampled = node ? -1 : hl_sampled_picked(app);
    if (sampled >= 0 && (size_t)sampled < canvas->sampled.count)
        node = canvas->sampled.items[sampled];
    return node && node->placed ? node : NULL;
}

void hl_node_pick(hl_app *app, const hl_node *node) {
    if (node->func)
        hl_app_pick_func(app, node->func->index);
    else
        hl_sampled_pick(app, (uint32_t)node->sampled);
}

const char *hl_node_title(const hl_app *app, const hl_node *node) {
    return node->func ? hl_app_func_name(app, node->func->index) : node->name;
}

bool hl_node_matches(const hl_app *app, const hl_node *node) {
    const char *wanted = app->canvas->search.text;
    return !*wanted || strcasestr(node->name, wanted) || strcasestr(hl_node_title(app, node), wanted);
}

static void widen(hl_node *node) {
    const hl_func *func = node->func;
    hl_box now = hl_func_bounds(func);
    for (unsigned d = 0; d < func->dims; d++) {
        hl_box_include(&node->box, d, now.min[d], now.max[d]);
        /* With realizations alone, they are all that is known of the bounds. */
        for (size_t i = 0; !hl_func_is_declared(func) && i < func->live.count; i++)
            hl_box_include(&node->box, d, func->live.items[i].box.min[d], func->live.items[i].box.max[d]);
    }
}

static hl_node *add_node(hl_app *app, const char *name) {
    hl_node *node = hl_alloc(1, sizeof *node);
    *node = (hl_node){.index = (uint32_t)app->canvas->all.count, .name = name, .sampled = -1, .pipeline = -1};
    node->noticed = app->now;
    HL_PUSH(app->canvas->all, node);
    return node;
}

/* A pipeline may have been traced before it was first sampled. */
static void add_sampled(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    const hl_sampled_graph *graph = app->sampled;
    size_t first = canvas->sampled.count;
    if (first == graph->funcs.count)
        return;
    canvas->sampled.count = graph->funcs.count;
    HL_RESERVE(canvas->sampled, canvas->sampled.count);
    for (size_t i = 0; i < canvas->nodes.count; i++) {
        hl_node *node = canvas->nodes.items[i];
        node->pipeline = node->sampled < 0 ? hl_sampled_find_pipeline(graph, node->func->pipeline) : node->pipeline;
        int sampled = node->sampled < 0 ? hl_sampled_find(graph, node->pipeline, node->name) : -1;
        if (sampled >= 0 && !canvas->sampled.items[sampled])
            canvas->sampled.items[sampled] = node;
    }
    for (size_t i = first; i < graph->funcs.count; i++) {
        hl_node **node = &canvas->sampled.items[i];
        *node = *node ? *node : add_node(app, graph->funcs.items[i].name);
        (*node)->sampled = (int)i;
        (*node)->pipeline = (int)graph->funcs.items[i].pipeline;
    }
}

static void add_traced(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    while (canvas->nodes.count < app->model->funcs.count) {
        const hl_func *func = app->model->funcs.items[canvas->nodes.count];
        int pipeline = hl_sampled_find_pipeline(app->sampled, func->pipeline);
        int sampled = hl_sampled_find(app->sampled, pipeline, func->name);
        hl_node *node = sampled >= 0 ? canvas->sampled.items[sampled] : NULL;
        node = node && !node->func ? node : add_node(app, func->name);
        node->func = func;
        node->pipeline = pipeline;
        HL_PUSH(canvas->nodes, node);
    }
}

void hl_canvas_sync(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    add_sampled(app);
    add_traced(app);
    for (size_t i = 0; i < canvas->all.count; i++) {
        hl_node *node = canvas->all.items[i];
        node->as_card = node->pipeline >= 0 && !(node->func && node->func->figures.seen && !canvas->pictures_off);
        if (node->func) {
            widen(node);
            hl_node_choose_slice(node);
        }
    }
    (canvas->fixed ? hl_canvas_place_fixed : hl_canvas_place)(app);
}
