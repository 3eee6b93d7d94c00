/* Brings the visible pictures up to date within a time budget, and puts them on the screen. */
#include "monitor/window/canvas/canvas_state.h"

#include <math.h>

/* A frame's time for reading the model. It follows the pictures' number and size, and doubles unless the player races.
 */
#define MOST_READING_TIME (5.0 * HL_MILLISECOND)
#define LEAST_READING_TIME (1.0 * HL_MILLISECOND)
enum { NANOSECONDS_A_PICTURE = 6000, NANOSECONDS_A_PIXEL = 4 };

/* The samples along one axis that cover `count` pixels from `from`, about one a pixel at the most. */
static void choose_samples(int from, int count, double edge, double scale, int64_t origin, int64_t length,
                           int64_t *first, int64_t *step, int *samples) {
    *step = (int64_t)fmax(1, fmin(1 << 30, floor(1 / scale + 0.65)));
    int64_t low = (int64_t)fmax(0, fmin((double)length - 1, floor((from - edge) / scale))) / *step;
    int64_t high = (int64_t)fmax(0, fmin((double)length - 1, floor((from + count - edge) / scale))) / *step;
    *first = origin + low * *step;
    *samples = (int)(high - low + 1);
}

static hl_raster_mapping mapping_of(const hl_app *app, const hl_node *node) {
    double scale = hl_ui_scale(app->ui);
    return (hl_raster_mapping){node->bounds, node->picture.x * scale, node->picture.y * scale,
                               node->picture.w * scale / (double)node->bounds.width,
                               node->picture.h * scale / (double)node->bounds.height};
}

static double area_of(hl_pixel_box box) {
    return (double)(box.x1 - box.x0) * (box.y1 - box.y0);
}

static void update_raster(hl_app *app, hl_node *node, hl_moment *moment) {
    hl_raster_mapping map = mapping_of(app, node);
    hl_pixel_box box = node->pixels;
    hl_samples s;
    choose_samples(box.x0, box.x1 - box.x0, map.left, map.scale_x, map.bounds.x, map.bounds.width, &s.x, &s.step_x,
                   &s.width);
    choose_samples(box.y0, box.y1 - box.y0, map.top, map.scale_y, map.bounds.y, map.bounds.height, &s.y, &s.step_y,
                   &s.height);
    hl_moment no_time = *moment;
    no_time.budget.spent = true;
    if (hl_raster_update(&node->raster, node->func, &node->shading, s, node->awaits_scale ? &no_time : moment) &&
        app->interactive)
        hl_ui_animate(app->ui);
    app->lag = HL_MAX(app->lag, node->raster.lag);
}

/* The pictures take turns: a frame begins after the one that spent the budget of the frame before. */
static void update_rasters(hl_app *app, hl_time_budget budget) {
    hl_canvas *canvas = app->canvas;
    /* An animation is made of seeks, and flashes all the same. */
    hl_moment moment = {app->model, app->interactive ? app->look.jumps : 0, app->now, canvas->flashes, budget};
    app->lag = 0;
    for (size_t n = 0, start = canvas->next_picture; n < canvas->nodes.count; n++) {
        size_t index = (start + n) % canvas->nodes.count;
        hl_node *node = canvas->nodes.items[index];
        if (!moment.budget.spent)
            canvas->next_picture = index + 1;
        if (area_of(node->pixels) > 0)
            update_raster(app, node, &moment);
        else if (node->raster.colours)
            hl_raster_fini(&node->raster);
    }
}

void hl_canvas_read(hl_app *app) {
    double time = 0;
    for (size_t i = 0; i < app->canvas->nodes.count; i++) {
        hl_node *node = app->canvas->nodes.items[i];
        if (node->visible && !node->as_card && hl_ui_pixels(app->ui, node->rect, &node->pixels))
            time += NANOSECONDS_A_PICTURE + NANOSECONDS_A_PIXEL * area_of(node->pixels);
        else
            node->pixels = (hl_pixel_box){0};
    }
    time = fmin(fmax(time, LEAST_READING_TIME) * (app->racing ? 1 : 2), MOST_READING_TIME);
    uint64_t start = hl_now();
    hl_time_budget for_slices = {.deadline = app->interactive ? start + (uint64_t)(time / 4) : 0};
    for (size_t i = 0; i < app->canvas->nodes.count; i++) {
        size_t index = (app->canvas->next_search + i) % app->canvas->nodes.count;
        if (area_of(app->canvas->nodes.items[index]->pixels) > 0)
            hl_node_search_slices(app, app->canvas->nodes.items[index], &for_slices);
    }
    app->canvas->next_search++;
    hl_canvas_shade(app, (hl_time_budget){.deadline = app->interactive ? start + (uint64_t)(time / 2) : 0});
    update_rasters(app, (hl_time_budget){.deadline = app->interactive ? start + (uint64_t)time : 0});
}

/* Finds where the Func is live. Returns false if that is all over its picture. */
static bool find_live_boxes(const hl_app *app, const hl_node *node, hl_pixel_box *boxes, size_t *count) {
    double left = 2 * area_of(node->pixels);
    for (size_t i = 0; i < HL_MIN(node->func->live.count, HL_MOST_LIVE_BOXES); i++) {
        hl_bounds live;
        if (!hl_node_live_bounds(node, &node->func->live.items[i], &live))
            continue;
        if (hl_ui_pixels(app->ui, hl_node_rect(app->canvas, node, live), &boxes[*count]) &&
            hl_clip_pixels(&boxes[*count], node->pixels))
            left -= area_of(boxes[(*count)++]);
        /* Boxes that overlap this much are taken to cover it all. */
        if ((live.width == node->bounds.width && live.height == node->bounds.height) || left < 0)
            return false;
    }
    return true;
}

/* While nothing at all is realized, as between runs, the pictures are results to look at and are not dimmed. */
static void draw_picture(hl_app *app, const hl_node *node, bool running) {
    const hl_func *func = node->func;
    uint32_t now = hl_millisecond(app->now);
    hl_pixel_box live[HL_MOST_LIVE_BOXES];
    size_t live_count = 0;
    hl_composition how = {
        .raster = &node->raster,
        .version = node->raster.version,
        .mapping = mapping_of(app, node),
        .box = node->pixels,
        .millisecond = app->canvas->flashes && hl_flash_shows(node->raster.flashed, now) ? now : 0,
        .grain = (uint16_t)HL_MAX(1, hl_ui_scale(app->ui)),
        .not_live = app->canvas->liveness && running && !hl_func_is_input(func) && func->figures.realizations &&
                    find_live_boxes(app, node, live, &live_count),
        .as_bars = node->slice.y_axis < 0 && node->slice.x_axis >= 0 && hl_shading_has_scale(&node->shading),
    };
    hl_ui_picture(app->ui, how.box, hl_raster_compose, &how, sizeof how);
    hl_ui_name(app->ui, node->rect, "func %s", func->name);
    live_count = how.not_live ? live_count : 0;
    how.not_live = false;
    for (size_t i = 0; i < live_count; i++) {
        how.box = live[i];
        hl_ui_picture(app->ui, how.box, hl_raster_compose, &how, sizeof how);
    }
}

void hl_canvas_draw_pictures(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    bool running = false;
    for (size_t i = 0; i < canvas->nodes.count && !running; i++)
        running = canvas->nodes.items[i]->func->live.count > 0;
    for (size_t i = 0; i < canvas->nodes.count; i++) {
        hl_node *node = canvas->nodes.items[i];
        if (node->raster.colours)
            draw_picture(app, node, running);
        if (node->visible && !node->as_card)
            hl_node_draw_marks(app, node);
    }
}
