/* Each node's mode, and the scale that turns its numbers into colours. */
#include "monitor/window/canvas/canvas_state.h"

#include <math.h>

#define DISTRIBUTION_PERIOD (200 * HL_MILLISECOND)

static hl_shading shading_of(const hl_canvas *canvas, const hl_node *node) {
    hl_shading shading = {.slice = node->slice, .overlays = canvas->overlays};
    shading.mode = node->mode ? (hl_mode)(node->mode - 1) : canvas->mode;
    if (shading.mode == HL_MODE_RGB && shading.slice.channels < 2)
        shading.mode = HL_MODE_GRAYSCALE;
    shading.field = hl_mode_field(shading.mode);
    if (shading.mode == HL_MODE_THREAD_COVERAGE) {
        shading.field = canvas->by_loads ? HL_FIELD_LOAD_THREAD : HL_FIELD_THREAD;
        shading.only_thread = canvas->only_thread;
    }
    return shading;
}

/* A Func that keeps changing has its distribution taken only a few times a second. */
static bool distribution_is_due(hl_app *app, const hl_node *node) {
    if (!node->distribution_time || !hl_shading_reads_alike(&node->distribution_shading, &node->shading))
        return true;
    if (node->func->changed <= node->distribution_clock)
        return false;
    if (!app->interactive || app->now - node->distribution_time >= DISTRIBUTION_PERIOD || !node->limits.known)
        return true;
    hl_ui_animate(app->ui);
    return false;
}

static void take_distribution(hl_app *app, hl_node *node, hl_distribution *distribution, hl_time_budget *budget) {
    hl_distribution_take(distribution, node->func, &node->shading, node->bounds);
    node->limits = hl_distribution_limits(distribution, node->func, &node->shading, !node->whole_range);
    node->distribution_shading = node->shading;
    node->distribution_clock = app->model->clock;
    node->distribution_time = app->now | 1;
    hl_time_budget_check(budget);
}

/* The legend's comes first, and is kept. The others take turns. */
static void renew_distributions(hl_app *app, hl_time_budget budget) {
    hl_canvas *canvas = app->canvas;
    hl_node *subject = canvas->subject;
    if (subject && (subject != canvas->distribution_node || distribution_is_due(app, subject))) {
        take_distribution(app, subject, &canvas->distribution, &budget);
        canvas->histogram.bins = 0;
    }
    canvas->distribution_node = subject;
    for (size_t n = 0, start = canvas->next_distribution; n < canvas->nodes.count; n++) {
        size_t index = (start + n) % canvas->nodes.count;
        hl_node *node = canvas->nodes.items[index];
        bool needed = node != subject && (node->visible || (canvas->shared_scale && node->placed));
        if (!needed || !hl_shading_has_scale(&node->shading) || !distribution_is_due(app, node))
            continue;
        if (budget.spent) {
            node->awaits_scale =
                !node->limits.known || !hl_shading_reads_alike(&node->distribution_shading, &node->shading);
            hl_ui_animate(app->ui);
            continue;
        }
        take_distribution(app, node, &canvas->scratch, &budget);
        canvas->next_distribution = index + 1;
    }
}

hl_limits hl_limits_union(hl_limits a, hl_limits b) {
    if (a.known && b.known) {
        a.low = fmin(a.low, b.low);
        a.high = fmax(a.high, b.high);
    }
    return a.known || !b.known ? a : b;
}

void hl_canvas_shade(hl_app *app, hl_time_budget budget) {
    hl_canvas *canvas = app->canvas;
    for (size_t i = 0; i < canvas->nodes.count; i++) {
        hl_node *node = canvas->nodes.items[i];
        node->shading = shading_of(canvas, node);
        node->awaits_scale = false;
        if (app->look.jumps != canvas->jumps)
            node->distribution_time = 0;
    }
    renew_distributions(app, budget);
    hl_limits shared[HL_FIELD_LOADED_AT + 1] = {0};
    for (size_t i = 0; canvas->shared_scale && i < canvas->nodes.count; i++) {
        const hl_node *node = canvas->nodes.items[i];
        hl_limits *all = &shared[node->distribution_shading.field];
        if (!node->limits.known || node->distribution_shading.field != node->shading.field)
            continue;
        *all = hl_limits_union(*all, node->limits);
    }
    for (size_t i = 0; i < canvas->nodes.count; i++) {
        hl_node *node = canvas->nodes.items[i];
        hl_limits limits = shared[node->shading.field].known ? shared[node->shading.field] : node->limits;
        limits = hl_limits_union(limits, node->beside);
        if (hl_shading_has_scale(&node->shading))
            node->shading.scale = (hl_scale){limits.low, limits.high, canvas->log};
    }
}
