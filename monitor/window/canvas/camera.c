/* From the canvas's world to the screen. Labels keep their size as the pictures grow and shrink. */
#include "monitor/window/canvas/canvas_state.h"

#include <math.h>

#define EASING_SECONDS 0.06
#define MARGIN 6.0
#define LEAST_ZOOM 0.02
#define MOST_POINTS_AN_ELEMENT 240.0
#define TALLEST_CARD 84.0
#define LARGEST_CARD_ZOOM 0.6 /* A larger card has no more to show. */
#define CARD_SHAPE 0.62       /* Its height over its width, at most. */

static hl_camera framing(const hl_canvas *canvas, hl_world_rect frame) {
    double zoom = fmin((canvas->view.w - 2 * MARGIN) / frame.w, (canvas->view.h - 2 * MARGIN) / frame.h);
    zoom = canvas->only_cards ? fmin(zoom, LARGEST_CARD_ZOOM) : zoom;
    return (hl_camera){frame.x + frame.w / 2, frame.y + frame.h / 2, fmax(zoom, 1e-3)};
}

hl_world_rect hl_world_union(hl_world_rect a, hl_world_rect b) {
    if (a.w <= 0)
        return b;
    double x = fmin(a.x, b.x), y = fmin(a.y, b.y);
    return (hl_world_rect){x, y, fmax(a.x + a.w, b.x + b.w) - x, fmax(a.y + a.h, b.y + b.h) - y};
}

static hl_world_rect whole(const hl_canvas *canvas) {
    hl_world_rect all = canvas->least_extent;
    for (size_t i = 0; i < canvas->all.count; i++)
        if (canvas->all.items[i]->placed)
            all = hl_world_union(all, canvas->all.items[i]->cell);
    return all;
}

void hl_camera_update(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    hl_camera *camera = &canvas->camera, *goal = &canvas->goal;
    if (canvas->fitted)
        *goal = framing(canvas, whole(canvas));
    double seconds = fmin((double)(app->now - canvas->drawn_at) * 1e-9, 0.04);
    double apart = hypot(goal->x - camera->x, goal->y - camera->y) * goal->zoom;
    canvas->drawn_at = app->now;
    if (!app->interactive || !canvas->settled || camera->zoom <= 0 ||
        (apart < 0.5 && fabs(goal->zoom / camera->zoom - 1) < 0.002)) {
        *camera = *goal;
        return;
    }
    /* Easing the zoom's inverse along with the position keeps the point under the pointer still. */
    double share = 1 - exp(-seconds / EASING_SECONDS);
    camera->x += (goal->x - camera->x) * share;
    camera->y += (goal->y - camera->y) * share;
    camera->zoom = 1 / (1 / camera->zoom + (1 / goal->zoom - 1 / camera->zoom) * share);
    hl_ui_animate(app->ui);
}

void hl_camera_zoom(hl_canvas *canvas, double factor, float x, float y) {
    double most = canvas->only_cards ? 2 * LARGEST_CARD_ZOOM : 8;
    for (size_t i = 0; i < canvas->nodes.count; i++) {
        const hl_node *node = canvas->nodes.items[i];
        if (node->visible)
            most = fmax(most, MOST_POINTS_AN_ELEMENT * (double)HL_MAX(node->bounds.width, node->bounds.height) /
                                  node->cell.h);
    }
    hl_camera *goal = &canvas->goal;
    double zoom = fmax(fmin(LEAST_ZOOM, goal->zoom), fmin(fmax(most, goal->zoom), goal->zoom * factor));
    double dx = x - (canvas->view.x + canvas->view.w / 2), dy = y - (canvas->view.y + canvas->view.h / 2);
    goal->x += dx / goal->zoom - dx / zoom;
    goal->y += dy / goal->zoom - dy / zoom;
    goal->zoom = zoom;
    canvas->fitted = false;
}

void hl_camera_pan(hl_canvas *canvas, float dx, float dy) {
    canvas->camera.x -= dx / canvas->camera.zoom;
    canvas->camera.y -= dy / canvas->camera.zoom;
    canvas->goal = canvas->camera;
    canvas->fitted = false;
}

void hl_camera_show(hl_canvas *canvas, const hl_node *node) {
    canvas->goal = framing(canvas, node->cell);
    canvas->fitted = false;
}

/* As large as fits, but a line of elements is thickened so that it can be seen, and a lone one stays small. */
static hl_world_rect fit_picture(hl_world_rect room, const hl_node *node) {
    double width = (double)node->bounds.width, height = (double)node->bounds.height;
    double scale = fmin(fmin(room.w / width, room.h / height), fmin(room.w, room.h) * 0.55);
    hl_world_rect picture = {room.x, room.y, fmax(width * scale, room.h * 0.2), fmax(height * scale, room.h * 0.2)};
    if (node->slice.y_axis < 0 && node->slice.x_axis >= 0) {
        picture.w = room.w;
        picture.h = room.h * 0.6;
    }
    picture.w = fmin(picture.w, room.w);
    return picture;
}

double hl_canvas_title_height(const hl_canvas *canvas) {
    return canvas->titled && canvas->cell_height * canvas->camera.zoom >= 46 ? 16 : 0;
}

static void project_card(const hl_canvas *canvas, hl_node *node, hl_world_rect room) {
    double side = fmax(room.w * 0.09, fmin(room.w * 0.12, 8)), width = room.w - 2 * side;
    double height =
        fmin(room.h - fmax(4, room.h * (canvas->titled ? 0.16 : 0.24)), fmin(width * CARD_SHAPE, TALLEST_CARD));
    node->picture = (hl_world_rect){room.x + side, room.y + (room.h - height) / 2, width, height};
    node->rect = (hl_rect){(float)node->picture.x, (float)node->picture.y, (float)width, (float)height};
    node->label = (hl_rect){node->rect.x, node->rect.y, 0, 0};
    node->label_end = node->rect.x;
}

void hl_camera_project(const hl_canvas *canvas, hl_node *node) {
    hl_camera camera = canvas->camera;
    hl_world_rect room = {canvas->view.x + canvas->view.w / 2 + (node->cell.x - camera.x) * camera.zoom,
                          canvas->view.y + canvas->view.h / 2 + (node->cell.y - camera.y) * camera.zoom,
                          node->cell.w * camera.zoom, node->cell.h * camera.zoom};
    node->room = room;
    node->visible = node->placed && room.x < canvas->view.x + canvas->view.w && room.x + room.w > canvas->view.x &&
                    room.y < canvas->view.y + canvas->view.h && room.y + room.h > canvas->view.y;
    room.y += hl_canvas_title_height(canvas);
    room.h -= hl_canvas_title_height(canvas);
    if (node->as_card) {
        project_card(canvas, node, room);
        return;
    }
    double text = room.h >= 96 ? 30 : room.h >= 46 ? 24 : room.h >= 21 ? 12 : 0;
    double side = room.h * (canvas->layout.rows > 1 ? 0.125 : 0.075), top = fmax(text + room.h * 0.04, room.h * 0.125),
           bottom = room.h * 0.06;
    node->picture =
        fit_picture((hl_world_rect){room.x + side, room.y + top, room.w - 2 * side, room.h - top - bottom}, node);
    node->scale_x = node->picture.w / (double)node->bounds.width;
    node->scale_y = node->picture.h / (double)node->bounds.height;
    node->rect = hl_node_rect(canvas, node, node->bounds);
    /* A label stays in view for as long as its picture's top edge does. */
    double left = fmax(node->picture.x, canvas->view.x + 4),
           right = room.x + room.w - (room.h >= 96 ? side / 2 : -side / 2);
    node->label = (hl_rect){(float)left, (float)(node->picture.y - text - (text > 24 ? 4 : 1)),
                            (float)fmax(0, fmin(right, canvas->view.x + canvas->view.w) - left), (float)text};
}

hl_rect hl_node_rect(const hl_canvas *canvas, const hl_node *node, hl_bounds elements) {
    double x = node->picture.x + (double)(elements.x - node->bounds.x) * node->scale_x;
    double y = node->picture.y + (double)(elements.y - node->bounds.y) * node->scale_y;
    hl_rect limit = hl_inset(canvas->view, -300, -300);
    double x0 = fmax(x, limit.x), x1 = fmin(x + (double)elements.width * node->scale_x, limit.x + limit.w);
    double y0 = fmax(y, limit.y), y1 = fmin(y + (double)elements.height * node->scale_y, limit.y + limit.h);
    return x0 < x1 && y0 < y1 ? (hl_rect){(float)x0, (float)y0, (float)(x1 - x0), (float)(y1 - y0)}
                              : (hl_rect){-1e4F, -1e4F, 0, 0};
}

void hl_camera_reveal(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    hl_node *node = hl_canvas_picked(app);
    if (!node || canvas->camera.zoom <= 0)
        return;
    hl_slice *slice = &node->slice;
    const int32_t *coords = app->picked.coords;
    if (app->has_element)
        hl_node_turn_to(node, &app->picked);
    hl_camera_project(canvas, node);
    double x = node->picture.x + node->picture.w / 2, y = node->picture.y + node->picture.h / 2;
    if (app->has_element && slice->x_axis >= 0)
        x = node->picture.x + ((double)(coords[slice->x_axis] - node->bounds.x) + 0.5) * node->scale_x;
    if (app->has_element && slice->y_axis >= 0)
        y = node->picture.y + ((double)(coords[slice->y_axis] - node->bounds.y) + 0.5) * node->scale_y;
    if (hl_contains(canvas->view, (float)x, (float)y))
        return;
    canvas->goal = canvas->camera;
    canvas->goal.x += (x - canvas->view.x - canvas->view.w / 2) / canvas->camera.zoom;
    canvas->goal.y += (y - canvas->view.y - canvas->view.h / 2) / canvas->camera.zoom;
    canvas->fitted = false;
}
