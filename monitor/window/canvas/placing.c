/* Gives each node a place. */
#include "monitor/player/preview.h"
#include "monitor/window/canvas/canvas_state.h"
#include "proto/os/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CELL_HEIGHT 200.0
#define CARD_ASPECT 1.7
#define MOST_STRETCH 1.6
#define AMPLE_CARD_HEIGHT 76.0 /* Of its cell, in points. */
#define LONGEST_LOOK_AHEAD (250 * HL_MILLISECOND)

typedef HL_ARRAY(hl_arc) arc_list;

static bool has_worked(const hl_func *func) {
    return func->figures.loads || func->figures.stores || func->figures.first_produced;
}

/* Tags come in dataflow order, and so does work. Scopes open in the opposite order, so a Func known only from those
 * waits a moment for something better. */
static bool is_ready(const hl_app *app, const hl_node *node) {
    const char *only = app->only_func;
    if (node->placed || (only && strcmp(only, node->name) != 0))
        return false;
    /* A pipeline whose Funcs are unknown is worth a card only beside others. */
    if (node->sampled >= 0)
        return !hl_node_sampled(app, node)->whole || app->sampled->untraced > 1;
    if (!node->func->figures.seen)
        return false;
    return hl_func_is_declared(node->func) || has_worked(node->func) || !app->interactive || !app->status.playing ||
           app->now - node->noticed > HL_SECOND / 2;
}

static uint64_t order_of(const hl_func *func) {
    const hl_figures *figures = &func->figures;
    bool tagged = hl_func_is_declared(func) &&
                  (!func->dims || figures->declared.max[0] > figures->declared.min[0] || !has_worked(func));
    if (tagged)
        return HL_MAX_FUNCS + func->index;
    /* A Buffer that a JIT pipeline uses directly has no tag, and comes before the Funcs that read it. */
    if (hl_func_is_input(func) && !figures->first_produced)
        return func->index;
    if (figures->first_produced || figures->loads)
        return 2 * (uint64_t)HL_MAX_FUNCS + (figures->first_produced ? figures->first_produced : figures->first_load);
    return UINT64_MAX - func->index;
}

/* Each untraced pipeline is laid out by itself, with its Funcs in the order of its code. */
static int by_order(const void *a, const void *b) {
    const hl_node *first = *(hl_node *const *)a, *second = *(hl_node *const *)b;
    if (first->pipeline != second->pipeline)
        return first->pipeline < second->pipeline ? -1 : 1;
    if (first->sampled != second->sampled)
        return first->sampled < second->sampled ? -1 : 1;
    uint64_t left = order_of(first->func), right = order_of(second->func);
    return (left > right) - (left < right);
}

/* Cells take the shape of the typical picture. */
static void shape_cells(hl_canvas *canvas, hl_node *const *batch, size_t count) {
    double sum = 0, pictures = 0;
    for (size_t i = 0; i < count; i++) {
        hl_bounds bounds = batch[i]->bounds;
        if (bounds.width > 4 && bounds.height > 4) {
            sum += log((double)bounds.width / (double)bounds.height);
            pictures++;
        }
    }
    double aspect = pictures > 0 ? exp(sum / pictures) : 1.3;
    canvas->cell_height = CELL_HEIGHT;
    canvas->cell_width = CELL_HEIGHT * fmax(count > 8 ? 1.3 : 0.8, fmin(1.7, aspect * 0.95));
    canvas->only_cards = !canvas->nodes.count;
    if (canvas->only_cards)
        canvas->cell_width = CELL_HEIGHT * CARD_ASPECT;
    else if (canvas->sampled.count)
        canvas->cell_width = fmax(canvas->cell_width, CELL_HEIGHT * 1.3);
}

/* Between indices among all nodes. The caller frees them. */
static arc_list all_arcs(const hl_app *app) {
    const hl_canvas *canvas = app->canvas;
    arc_list arcs = {0};
    for (size_t i = 0; i < canvas->known.count; i++) {
        hl_arc edge = canvas->known.items[i];
        if (HL_MAX(edge.from, edge.to) < canvas->nodes.count)
            HL_PUSH(arcs, (hl_arc){canvas->nodes.items[edge.from]->index, canvas->nodes.items[edge.to]->index});
    }
    for (size_t to = 0; to < canvas->sampled.count; to++) {
        const hl_sampled_func *func = &app->sampled->funcs.items[to];
        for (size_t i = 0; i < func->producers.count; i++)
            HL_PUSH(arcs,
                    (hl_arc){canvas->sampled.items[func->producers.items[i]]->index, canvas->sampled.items[to]->index});
    }
    return arcs;
}

/* With `by_edges`, the edges so far are used even if some Funcs have none yet. */
static void place_batch(hl_app *app, hl_node **batch, size_t count, const arc_list *known, bool by_edges) {
    hl_canvas *canvas = app->canvas;
    uint32_t *rank = hl_alloc(canvas->all.count, sizeof *rank); /* In the batch, plus one. */
    bool *linked = hl_alloc(count, sizeof *linked), all_linked = true;
    for (size_t i = 0; i < count; i++)
        rank[batch[i]->index] = (uint32_t)i + 1;
    arc_list arcs = {0};
    int least_column = 0;
    for (size_t i = 0; i < known->count; i++) {
        hl_arc edge = known->items[i];
        if (!rank[edge.to])
            continue;
        if (rank[edge.from]) {
            HL_PUSH(arcs, (hl_arc){rank[edge.from] - 1, rank[edge.to] - 1});
            linked[rank[edge.from] - 1] = linked[rank[edge.to] - 1] = true;
        } else if (canvas->all.items[edge.from]->placed) {
            least_column = HL_MAX(least_column, canvas->all.items[edge.from]->place.column);
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        all_linked &= linked[i];
        if (!linked[i] && i > 0)
            HL_PUSH(arcs, (hl_arc){i - 1, i});
    }
    double shape = HL_MAX(canvas->view.w, 1) / HL_MAX(canvas->view.h, 1) * canvas->cell_height / canvas->cell_width;
    canvas->layout.ample = canvas->only_cards ? AMPLE_CARD_HEIGHT / HL_MAX(canvas->view.h, 1) : 0;
    hl_slot *places = hl_alloc(count, sizeof *places);
    hl_layout_add(&canvas->layout, count, arcs.items, all_linked || by_edges ? arcs.count : 0, shape, least_column,
                  places);
    for (size_t i = 0; i < count; i++) {
        batch[i]->placed = true;
        batch[i]->place = places[i];
        batch[i]->cell = (hl_world_rect){places[i].column * canvas->cell_width, places[i].row * canvas->cell_height,
                                         canvas->cell_width, canvas->cell_height};
    }
    canvas->placed_count += count;
    free(places);
    free(arcs.items);
    free(linked);
    free(rank);
}

static void learn_edges(hl_canvas *canvas, const hl_model *model) {
    for (size_t i = 0; i < model->edges.count; i++) {
        const hl_edge *edge = &model->edges.items[i];
        if (edge->from != edge->to && hl_edge_status(model, edge) != HL_EDGE_NONE)
            HL_PUSH(canvas->known, (hl_arc){edge->from, edge->to});
    }
}

/* The first layout waits a moment for the source to be read ahead, since it is better with edges and will stay. */
static bool has_looked_ahead(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    const hl_player_status *status = &app->status;
    if (canvas->previewed || canvas->sampled.count)
        return true;
    if (!canvas->nodes.count)
        return false;
    bool racing = app->interactive && status->playing && isinf(status->pace) && status->live;
    if (!racing && app->interactive && status->reading && status->newest < HL_PLAYER_LEAD &&
        app->now - canvas->nodes.items[0]->noticed < LONGEST_LOOK_AHEAD)
        return false;
    if (!racing) {
        hl_model ahead;
        hl_player_preview(app->player, &ahead);
        learn_edges(canvas, &ahead);
        hl_model_fini(&ahead);
    }
    canvas->foreseen = canvas->known.count;
    return canvas->previewed = true;
}

/* What the view has to spare, in height or in width, goes to the cards and the edges between them. */
static void stretch_cards(hl_canvas *canvas) {
    double width = canvas->layout.columns * canvas->cell_width, height = canvas->layout.rows * canvas->cell_height;
    double spare = width / height * HL_MAX(canvas->view.h, 1) / HL_MAX(canvas->view.w, 1);
    double taller = fmax(1, fmin(MOST_STRETCH, spare));
    double wider = canvas->layout.columns < 3 ? 1 : fmax(1, fmin(MOST_STRETCH, 1 / spare));
    canvas->cell_width *= wider;
    canvas->cell_height *= taller;
    for (size_t i = 0; i < canvas->all.count; i++) {
        hl_world_rect *cell = &canvas->all.items[i]->cell;
        *cell = (hl_world_rect){cell->x * wider, cell->y * taller, cell->w * wider, cell->h * taller};
    }
}

static void place_nodes(hl_app *app, bool afresh, bool by_edges) {
    hl_canvas *canvas = app->canvas;
    canvas->known.count = canvas->foreseen;
    learn_edges(canvas, app->model);
    HL_ARRAY(hl_node *) batch = {0};
    for (size_t i = 0; i < canvas->all.count; i++) {
        hl_node *node = canvas->all.items[i];
        if (is_ready(app, node) || (afresh && node->placed))
            HL_PUSH(batch, node);
    }
    if (afresh) {
        hl_layout_fini(&canvas->layout);
        canvas->placed_count = 0;
    }
    if (!batch.count)
        return;
    qsort(batch.items, batch.count, sizeof *batch.items, by_order);
    canvas->laid_out_for = canvas->view;
    bool from_nothing = !canvas->placed_count;
    if (from_nothing)
        shape_cells(canvas, batch.items, batch.count);
    arc_list known = all_arcs(app);
    for (size_t first = 0, end = 0; first < batch.count; first = end) {
        int pipeline = batch.items[first]->pipeline;
        while (end < batch.count && batch.items[end]->pipeline == pipeline)
            end++;
        place_batch(app, batch.items + first, end - first, &known, by_edges || pipeline >= 0);
    }
    if (from_nothing && canvas->only_cards)
        stretch_cards(canvas);
    free(known.items);
    free(batch.items);
}

void hl_canvas_place(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    bool arrivals = false, worked = canvas->sampled.count > 0, inlined = false;
    for (size_t i = 0; i < canvas->all.count; i++) {
        hl_node *node = canvas->all.items[i];
        bool ready = is_ready(app, node);
        arrivals |= ready;
        inlined |= ready && node->pipeline >= 0 && node->sampled < 0;
        worked |= node->func && has_worked(node->func);
        if (!node->placed && node->func && node->func->figures.seen && !app->only_func)
            hl_ui_animate(app->ui);
    }
    if (!has_looked_ahead(app))
        return;
    /* A run's tags may be spread over several frames, and are laid out together. So are cards, which fit the view. A
     * captured run brings pictures, which need cells of another shape, and inlined Funcs, which belong among the rest.
     */
    bool resized =
        canvas->fitted && (canvas->view.w != canvas->laid_out_for.w || canvas->view.h != canvas->laid_out_for.h);
    bool anew = (inlined || (canvas->only_cards && (arrivals || resized || canvas->nodes.count))) && !canvas->dragged &&
                !canvas->pinned;
    if (arrivals || anew)
        place_nodes(app, !canvas->settled || anew, false);
    hl_canvas_take_settings(app);
    canvas->settled |= worked;
    canvas->titled = app->sampled->untraced > 1;
}

void hl_canvas_arrange(hl_app *app) {
    place_nodes(app, true, true);
    app->canvas->fitted = true;
    app->canvas->dragged = app->canvas->pinned = false;
}
