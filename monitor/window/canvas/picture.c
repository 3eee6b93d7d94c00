/* Brings the visible pictures up to date within a time budget, and composes them once the model is free again. */
#include "monitor/window/canvas/canvas_state.h"
#include "proto/os/clock.h"

#include <math.h>

#define READING_BUDGET (4.0 * HL_MILLISECOND)

enum { MOST_LIVE_BOXES = 256 };

/* The samples along one axis that cover `count` pixels from `from`, about one a pixel at the most. */
static void choose_samples(int from, int count, double edge, double scale, int64_t origin, int64_t length,
                           int64_t *first, int64_t *step, int *samples) {
    *step = (int64_t)fmax(1, fmin(1 << 30, floor(1 / scale + 0.65)));
    int64_t low = (int64_t)fmax(0, fmin((double)length - 1, floor((from - edge) / scale))) / *step;
    int64_t high = (int64_t)fmax(0, fmin((double)length - 1, floor((from + count - edge) / scale))) / *step;
    *first = origin + low * *step;
    *samples = (int)(high - low + 1);
}

static hl_pixel_box pixels_of(hl_rect rect, float scale, hl_pixel_box within) {
    return (hl_pixel_box){HL_MAX(within.x0, (int)lroundf(rect.x * scale)),
                          HL_MAX(within.y0, (int)lroundf(rect.y * scale)),
                          HL_MIN(within.x1, (int)lroundf((rect.x + rect.w) * scale)),
                          HL_MIN(within.y1, (int)lroundf((rect.y + rect.h) * scale))};
}

bool hl_node_live_bounds(const hl_node *node, const hl_realization *realization, hl_bounds *bounds) {
    const hl_slice *slice = &node->slice;
    const hl_box *box = &realization->box;
    *bounds = node->bounds;
    for (int d = 0; d < (int)node->func->dims; d++) {
        int64_t *first = d == slice->x_axis ? &bounds->x : &bounds->y;
        int64_t *count = d == slice->x_axis ? &bounds->width : &bounds->height;
        if (box->max[d] <= box->min[d] || d == slice->channel_axis)
            continue;
        if (d == slice->x_axis || d == slice->y_axis) {
            int64_t end = HL_MIN(*first + *count, box->max[d]);
            *first = HL_MAX(*first, box->min[d]);
            *count = end - *first;
        } else if (slice->at[d] < box->min[d] || slice->at[d] >= box->max[d]) {
            return false;
        }
    }
    return bounds->width > 0 && bounds->height > 0;
}

/* While nothing at all is realized, as between runs, the pictures are results to look at and are not dimmed. */
static void queue_picture(hl_app *app, const hl_node *node, hl_composition how, bool running) {
    hl_canvas *canvas = app->canvas;
    const hl_func *func = node->func;
    hl_pixel_box whole = how.part;
    size_t first = canvas->pending.count;
    bool tracked = canvas->liveness && running && !hl_func_is_input(func) && func->figures.realizations;
    how.finish = tracked ? HL_FINISH_NOT_LIVE : HL_FINISH_PLAIN;
    HL_PUSH(canvas->pending, (hl_pending_picture){node, how});
    how.finish = HL_FINISH_PLAIN;
    double left = 2.0 * (whole.x1 - whole.x0) * (whole.y1 - whole.y0);
    for (size_t i = 0; tracked && i < HL_MIN(func->live.count, MOST_LIVE_BOXES); i++) {
        hl_bounds live;
        if (!hl_node_live_bounds(node, &func->live.items[i], &live))
            continue;
        how.part = pixels_of(hl_node_rect(canvas, node, live), hl_ui_scale(app->ui), whole);
        left -= (double)HL_MAX(0, how.part.x1 - how.part.x0) * HL_MAX(0, how.part.y1 - how.part.y0);
        /* Boxes that overlap this much are taken to cover it all. */
        if ((live.width == node->bounds.width && live.height == node->bounds.height) || left < 0) {
            canvas->pending.count = first + 1;
            canvas->pending.items[first].how.finish = HL_FINISH_PLAIN;
            return;
        }
        HL_PUSH(canvas->pending, (hl_pending_picture){node, how});
    }
}

static void draw_picture(hl_app *app, hl_node *node, uint64_t deadline, bool running) {
    hl_canvas *canvas = app->canvas;
    hl_rect rect = hl_node_rect(canvas, node, node->bounds);
    hl_ui_picture picture = hl_ui_pixels(app->ui, rect);
    if (!picture.pixels)
        return;
    hl_ui_name(app->ui, rect, "func %s", node->func->name);
    double scale = hl_ui_scale(app->ui);
    hl_raster_mapping map = {node->bounds, node->picture.x * scale, node->picture.y * scale,
                             node->picture.w * scale / (double)node->bounds.width,
                             node->picture.h * scale / (double)node->bounds.height};
    hl_samples s;
    choose_samples(picture.x, picture.width, map.left, map.scale_x, map.bounds.x, map.bounds.width, &s.x, &s.step_x,
                   &s.width);
    choose_samples(picture.y, picture.height, map.top, map.scale_y, map.bounds.y, map.bounds.height, &s.y, &s.step_y,
                   &s.height);
    /* An animation is made of seeks, and flashes all the same. */
    hl_moment moment = {app->model, app->interactive ? app->look.jumps : 0, app->now, deadline, canvas->flashes};
    if (hl_raster_update(&node->raster, node->func, &node->shading, s, &moment) && app->interactive)
        hl_ui_animate(app->ui);
    canvas->lag = HL_MAX(canvas->lag, node->raster.lag);
    hl_composition how = {
        .picture = picture,
        .part = {picture.x, picture.y, picture.x + picture.width, picture.y + picture.height},
        .mapping = map,
        .flashes = canvas->flashes,
        .as_bars = node->slice.y_axis < 0 && node->slice.x_axis >= 0 && hl_shading_has_scale(&node->shading),
        .now = app->now,
        .grain = HL_MAX(1, (int)scale),
    };
    queue_picture(app, node, how, running);
}

static double weight_of(const hl_canvas *canvas, const hl_node *node) {
    hl_rect seen = hl_intersect(hl_node_rect(canvas, node, node->bounds), canvas->view);
    return node->visible ? seen.w * seen.h + 1 : 0;
}

void hl_canvas_draw_pictures(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    double weight = 0, budget = READING_BUDGET;
    bool running = false;
    for (size_t i = 0; i < canvas->nodes.count; i++) {
        running |= canvas->nodes.items[i]->func->live.count > 0;
        if (canvas->nodes.items[i]->visible)
            weight += weight_of(canvas, canvas->nodes.items[i]);
    }
    canvas->lag = 0;
    for (size_t i = 0; i < canvas->nodes.count; i++) {
        hl_node *node = canvas->nodes.items[i];
        if (!node->visible) {
            hl_raster_fini(&node->raster);
            continue;
        }
        /* Each picture gets its share of the time that those before it have left. */
        double own = weight_of(canvas, node);
        uint64_t start = hl_now();
        draw_picture(app, node, app->interactive ? start + (uint64_t)(fmax(budget, 0) * own / fmax(weight, own)) : 0,
                     running);
        budget -= (double)(hl_now() - start);
        weight -= own;
        hl_node_draw_marks(app, node);
    }
}

void hl_canvas_finish(hl_canvas *canvas) {
    for (size_t i = 0; i < canvas->pending.count; i++)
        hl_raster_compose(&canvas->pending.items[i].node->raster, &canvas->pending.items[i].how);
    canvas->pending.count = 0;
}
