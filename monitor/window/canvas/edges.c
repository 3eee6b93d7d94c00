/* The dataflow edges. They run through the gaps between nodes, so that none seems to end at a node that it passes. */
#include "monitor/window/canvas/canvas_state.h"
#include "proto/os/clock.h"

#include <math.h>

#define ACTIVE_FOR (300 * HL_MILLISECOND)
#define QUIET_COLOUR 0xff566073U
#define DASH 5.0

enum { MOST_CORNERS = 6, CURVE_STEPS = 5, MOST_NODES_TO_AVOID = 600, MANY_EDGES = 256, LONG_EDGE_CELLS = 3 };
enum { EMPHASES = 3 };

typedef struct point {
    double x, y;
} point;

typedef struct route {
    point corners[MOST_CORNERS];
    int count;
} route;

typedef struct pen {
    hl_ui *ui;
    hl_rect view;
    hl_colour colour;
    float width;
    bool dashed;
} pen;

static bool is_clear(hl_canvas *canvas, const hl_node *from, const hl_node *to, double x0, double x1, double y) {
    /* The edges of one Func meet the same obstacle, so the search goes on from there. */
    for (size_t n = 0; n < canvas->all.count; n++, canvas->obstacle++) {
        canvas->obstacle = canvas->obstacle < canvas->all.count ? canvas->obstacle : 0;
        const hl_node *node = canvas->all.items[canvas->obstacle];
        hl_world_rect room = node->room;
        if (node->placed && node != from && node != to && y > room.y && y < room.y + room.h &&
            fmin(x0, x1) < room.x + room.w * 0.9 && fmax(x0, x1) > room.x + room.w * 0.1)
            return false;
    }
    return true;
}

static route find_route(hl_canvas *canvas, const hl_node *from, const hl_node *to) {
    hl_world_rect a = from->picture, b = to->picture, room = from->room;
    double clear = room.h >= 96 ? 4 : 2, lane = (double)(from->index * 2 % 5) - 2;
    point start = {a.x + a.w + clear, a.y + a.h / 2}, end = {b.x - clear, b.y + b.h / 2};
    double out = room.x + room.w + (lane - 0.5) * room.h * 0.028, in = to->room.x + (lane - 0.5) * room.h * 0.028;
    if (from->as_card && to->as_card) {
        double gap = room.x + room.w - start.x;
        out = start.x + gap * (0.7 + lane * 0.16);
        in = end.x - gap * (1.05 + lane * 0.08);
    }
    out = fmax(out, start.x + room.h * 0.03);
    in = fmin(in, end.x - room.h * 0.05);
    bool same_column = fabs(to->room.x - room.x) < room.w / 2;
    double down = fmin(a.x + a.w, b.x + b.w) - fmin(8, room.h * 0.04);
    if (same_column && fabs(to->room.y - room.y - room.h) < room.h / 4 && down > to->label_end + 5 &&
        down > fmax(a.x, b.x))
        return (route){{{down, a.y + a.h + clear}, {down, b.y - clear}}, 2};
    if (same_column) {
        /* Neighbours keep their edge close, and out of the lanes of those that go further. */
        bool next = fabs(to->room.y - room.y) < room.h * 1.25;
        double near =
            fmax(fmax(a.x + a.w, b.x + b.w) + fmax(6, room.h * 0.09), (to->room.y > room.y ? to : from)->label_end + 3);
        out = next ? near : fmax(near, fmax(out, in + room.w));
        end = (point){b.x + b.w + clear, b.y + b.h * 0.25};
        return (route){{start, {out, start.y}, {out, end.y}, end}, 4};
    }
    if (in > out - room.w * 0.15 && (in < out + room.w / 2 || (canvas->all.count <= MOST_NODES_TO_AVOID &&
                                                               is_clear(canvas, from, to, out, in, start.y)))) {
        if (fabs(start.y - end.y) < b.h * 0.3)
            return (route){{start, {end.x, start.y}}, 2};
        return (route){{start, {in, start.y}, {in, end.y}, end}, 4};
    }
    double across = (to->room.y > room.y + room.h / 2 ? to->room.y : to->room.y + room.h) + (lane - 2) * room.h * 0.009;
    /* Cards leave room between their rows, in which each Func's edges have a lane of their own. */
    if (from->as_card && to->as_card && fabs(to->room.y - room.y) < room.h / 2)
        across = a.y + a.h + (room.y + room.h - a.y - a.h) * (0.35 + 0.16 * (double)(4 - from->index % 5));
    return (route){{start, {out, start.y}, {out, across}, {in, across}, {in, end.y}, end}, 6};
}

/* Only what is near the view reaches the floats of the widget set. All long strokes are level or upright. */
static point near_view(const pen *with, point at) {
    hl_rect view = with->view;
    return (point){HL_MAX(view.x - 40, HL_MIN(view.x + view.w + 40, at.x)),
                   HL_MAX(view.y - 40, HL_MIN(view.y + view.h + 40, at.y))};
}

static void stroke(const pen *with, point from, point to) {
    from = near_view(with, from);
    to = near_view(with, to);
    int pieces = with->dashed ? 2 * (int)(hypot(to.x - from.x, to.y - from.y) / DASH / 2) + 1 : 1;
    for (int i = 0; i < pieces && (to.x != from.x || to.y != from.y); i += 2) {
        double dx = (to.x - from.x) / pieces, dy = (to.y - from.y) / pieces;
        hl_ui_line(with->ui, (float)(from.x + dx * i), (float)(from.y + dy * i), (float)(from.x + dx * (i + 1)),
                   (float)(from.y + dy * (i + 1)), with->width, with->colour);
    }
}

static point towards(point from, point to, double distance) {
    double length = hypot(to.x - from.x, to.y - from.y), share = length > 0 ? fmin(distance / length, 0.5) : 0;
    return (point){from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share};
}

static void draw_route(const pen *with, route way, double size) {
    double scale = hl_ui_scale(with->ui);
    /* On pixel centres, strokes are crisp. */
    for (int i = 0; i < way.count; i++)
        way.corners[i] =
            (point){(floor(way.corners[i].x * scale) + 0.5) / scale, (floor(way.corners[i].y * scale) + 0.5) / scale};
    point at = way.corners[0], tip = way.corners[way.count - 1], before = way.corners[way.count - 2];
    for (int i = 1; i + 1 < way.count; i++) {
        point corner = way.corners[i], enter = towards(corner, way.corners[i - 1], size);
        point leave = towards(corner, way.corners[i + 1], size);
        stroke(with, at, enter);
        at = enter;
        for (int step = 1, steps = size > 4 ? CURVE_STEPS : 1; step <= steps; step++) {
            double t = (double)step / steps, u = 1 - t;
            point next = {u * u * enter.x + 2 * u * t * corner.x + t * t * leave.x,
                          u * u * enter.y + 2 * u * t * corner.y + t * t * leave.y};
            stroke(with, at, next);
            at = next;
        }
    }
    double length = fmax(hypot(tip.x - before.x, tip.y - before.y), 1e-6);
    point back = {(before.x - tip.x) / length * size, (before.y - tip.y) / length * size};
    stroke(with, at, (point){tip.x + back.x / 2, tip.y + back.y / 2});
    if (hl_contains(hl_inset(with->view, -20, -20), (float)tip.x, (float)tip.y))
        hl_ui_triangle(with->ui, (float)tip.x, (float)tip.y, (float)(tip.x + back.x - back.y * 0.55),
                       (float)(tip.y + back.y + back.x * 0.55), (float)(tip.x + back.x + back.y * 0.55),
                       (float)(tip.y + back.y - back.x * 0.55), with->colour);
}

/* A route keeps within a room's width of its two ends' rooms. */
static bool may_be_seen(hl_rect view, hl_world_rect a, hl_world_rect b) {
    return HL_MAX(a.x, b.x) + 2 * a.w + 40 > view.x && HL_MIN(a.x, b.x) - a.w - 40 < view.x + view.w &&
           HL_MAX(a.y, b.y) + 2 * a.h + 40 > view.y && HL_MIN(a.y, b.y) - a.h - 40 < view.y + view.h;
}

/* 0 for a quiet edge, 1 for one of the Func in hand, 2 for one that carries data now; -1 to leave it out. */
static int emphasis_of(hl_app *app, size_t index, const hl_node *from, const hl_node *to) {
    const hl_canvas *canvas = app->canvas;
    const hl_node *focus = canvas->hovered ? canvas->hovered : hl_canvas_picked(app);
    /* While the player races, the long ones among many edges would lie over each other and take most of the frame. */
    double cells = (fabs(from->room.x - to->room.x) + fabs(from->room.y - to->room.y)) / from->room.w;
    if (app->racing && app->model->edges.count > MANY_EDGES && cells > LONG_EDGE_CELLS && from != focus && to != focus)
        return -1;
    uint64_t used = canvas->edge_used.items[index];
    if (canvas->activity && used && app->now - used < ACTIVE_FOR) {
        if (app->interactive)
            hl_ui_animate(app->ui);
        return 2;
    }
    const hl_sampled_func *sampled = hl_node_sampled(app, to);
    if (canvas->activity && sampled && sampled->producing.count)
        return 2;
    bool available = from->func->figures.consuming || hl_func_is_input(from->func);
    if (canvas->activity && available && to->func->figures.producing)
        return 2;
    return from == focus || to == focus;
}

static void draw_edge(hl_app *app, const hl_node *from, const hl_node *to, int emphasis, bool guessed) {
    static const hl_colour colours[EMPHASES] = {QUIET_COLOUR, HL_COLOUR_TEXT, HL_COLOUR_LOAD};
    /* Among very small pictures, the edges would be all that one sees. */
    hl_colour colour = !emphasis && from->room.h < 46 ? HL_COLOUR_BORDER : colours[emphasis];
    pen with = {app->ui, app->canvas->view, colour, emphasis && from->room.h >= 150 ? 1.6F : 1, guessed};
    route way = find_route(app->canvas, from, to);
    draw_route(&with, way, fmax(3, fmin(8, to->as_card ? from->room.w * 0.04 : from->room.h * 0.045)));
    point tip = near_view(&with, way.corners[way.count - 1]);
    hl_rect head = {(float)tip.x - 8, (float)tip.y - 6, 12, 12};
    hl_ui_name(app->ui, head, "%s %s -> %s", emphasis == 2 ? "active edge" : "edge", from->name, to->name);
    hl_ui_tooltip(app->ui, head, "%s is loaded to compute %s%s", from->name, to->name,
                  guessed ? ", probably: this file does not say which thread made a load" : "");
}

static bool is_drawn(const hl_canvas *canvas, const hl_node *from, const hl_node *to) {
    return from != to && from->placed && to->placed && may_be_seen(canvas->view, from->room, to->room);
}

/* The code's edges into a Func stand until the trace has some, which go through the inlined Funcs. */
static void draw_sampled_edges(hl_app *app, int pass) {
    const hl_canvas *canvas = app->canvas;
    const hl_node *focus = canvas->hovered ? canvas->hovered : hl_canvas_picked(app);
    for (size_t i = 0; i < canvas->sampled.count; i++) {
        const hl_node *to = canvas->sampled.items[i];
        const hl_sampled_func *func = hl_node_sampled(app, to);
        for (size_t p = 0; !to->has_traced_edge && p < func->producers.count; p++) {
            const hl_node *from = canvas->sampled.items[func->producers.items[p]];
            int emphasis = canvas->activity && func->producing.count ? 2 : from == focus || to == focus;
            if (emphasis == pass && is_drawn(canvas, from, to))
                draw_edge(app, from, to, pass, false);
        }
    }
}

void hl_canvas_draw_edges(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    const hl_model *model = app->model;
    HL_RESERVE(canvas->edge_used, model->edges.count);
    for (size_t i = 0; i < model->edges.count && (app->look.jumps == canvas->jumps || !app->interactive); i++)
        if (canvas->packets && model->packets > canvas->packets && model->edges.items[i].packet >= canvas->packets)
            canvas->edge_used.items[i] = app->now;
    for (size_t i = 0; i < canvas->sampled.count; i++)
        canvas->sampled.items[i]->has_traced_edge = false;
    for (size_t i = 0; canvas->sampled.count && i < model->edges.count; i++) {
        const hl_edge *edge = &model->edges.items[i];
        if (edge->from != edge->to && hl_edge_status(model, edge) != HL_EDGE_NONE)
            canvas->nodes.items[edge->to]->has_traced_edge = true;
    }
    for (int pass = 0; canvas->edges && pass < EMPHASES; pass++) {
        draw_sampled_edges(app, pass);
        for (size_t i = 0; i < model->edges.count; i++) {
            const hl_edge *edge = &model->edges.items[i];
            const hl_node *from = canvas->nodes.items[edge->from], *to = canvas->nodes.items[edge->to];
            if (!is_drawn(canvas, from, to) || emphasis_of(app, i, from, to) != pass)
                continue;
            hl_edge_state state = hl_edge_status(model, edge);
            if (state != HL_EDGE_NONE)
                draw_edge(app, from, to, pass, state == HL_EDGE_GUESSED);
        }
    }
}
