#include "monitor/window/canvas/fixed.h"

#include "monitor/window/canvas/canvas_state.h"

#include <math.h>
#include <stdlib.h>

#define CELL_HEIGHT 200.0
#define ROW_PITCH (1.08 * CELL_HEIGHT) /* With room for a caption. */
#define CAPTION_HEIGHT 14.0

void hl_canvas_fix(hl_canvas *canvas, const hl_fixed_layout *layout) {
    canvas->fixed = layout;
    canvas->only_cards = layout->aspect <= 0;
    canvas->cell_height = CELL_HEIGHT;
    canvas->cell_width = CELL_HEIGHT * (canvas->only_cards ? 1.9 : fmax(1.1, fmin(1.7, layout->aspect * 0.9)));
    canvas->settled = canvas->previewed = true;
}

static void choose_rows(hl_canvas *canvas) {
    int count = (int)HL_MAX(canvas->fixed->count, 1);
    double best = -1;
    for (int rows = 1; rows <= count; rows++) {
        int columns = (count + rows - 1) / rows;
        double zoom = fmin(canvas->view.w / (columns * canvas->cell_width), canvas->view.h / (rows * ROW_PITCH));
        /* Cards gain nothing by being large. */
        zoom = canvas->only_cards ? fmin(zoom, 0.45) : zoom;
        if (zoom > best * 1.1) {
            best = zoom;
            canvas->layout.rows = rows;
            canvas->layout.columns = columns;
        }
    }
    canvas->least_extent =
        (hl_world_rect){0, 0, canvas->layout.columns * canvas->cell_width, canvas->layout.rows * ROW_PITCH};
}

static void put_in_cell(const hl_canvas *canvas, hl_node *node, int cell) {
    node->place = (hl_slot){cell / canvas->layout.rows, cell % canvas->layout.rows};
    node->cell = (hl_world_rect){node->place.column * canvas->cell_width, node->place.row * ROW_PITCH,
                                 canvas->cell_width, CELL_HEIGHT};
}

static size_t cell_of(const hl_canvas *canvas, const hl_node *node) {
    return (size_t)node->place.column * (size_t)canvas->layout.rows + (size_t)node->place.row;
}

void hl_canvas_place_fixed(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    choose_rows(canvas);
    canvas->grabbed = NULL;
    canvas->placed_count = 0;
    for (size_t i = 0; i < canvas->all.count; i++) {
        hl_node *node = canvas->all.items[i];
        bool ready = node->placed || node->sampled >= 0 || node->func->figures.seen;
        const char *pipeline = node->func ? node->func->pipeline : NULL;
        int cell = ready ? canvas->fixed->cell_of(canvas->fixed->context, pipeline, node->name) : -1;
        node->placed = cell >= 0;
        canvas->placed_count += node->placed;
        if (node->placed)
            put_in_cell(canvas, node, cell);
    }
}

void hl_canvas_follow(hl_canvas *canvas, const hl_canvas *leader) {
    canvas->camera = leader->camera;
    canvas->goal = leader->goal;
    canvas->fitted = leader->fitted;
    canvas->drawn_at = leader->drawn_at;
    canvas->mode = leader->mode;
    canvas->log = leader->log;
    canvas->shared_scale = leader->shared_scale;
    canvas->by_loads = leader->by_loads;
    canvas->edges = leader->edges;
    canvas->liveness = leader->liveness;
    canvas->activity = leader->activity;
    canvas->flashes = leader->flashes;
    canvas->overlays = leader->overlays;
    canvas->pictures_off = leader->pictures_off;
    canvas->search = leader->search;
}

/* A Func that has a mode of its own keeps its own range. */
static bool takes_part(const hl_node *node) {
    return node->placed && !node->mode && node->distribution_shading.field == node->shading.field;
}

bool hl_canvas_share_ranges(hl_canvas *const *canvases, size_t count) {
    hl_limits *cells = hl_alloc(canvases[0]->fixed->count, sizeof *cells);
    for (size_t c = 0; c < count; c++) {
        for (size_t i = 0; i < canvases[c]->nodes.count; i++) {
            const hl_node *node = canvases[c]->nodes.items[i];
            if (takes_part(node))
                cells[cell_of(canvases[c], node)] = hl_limits_union(cells[cell_of(canvases[c], node)], node->limits);
        }
    }
    bool changed = false;
    for (size_t c = 0; c < count; c++) {
        for (size_t i = 0; i < canvases[c]->nodes.count; i++) {
            hl_node *node = canvases[c]->nodes.items[i];
            hl_limits all = takes_part(node) ? cells[cell_of(canvases[c], node)] : (hl_limits){0};
            changed |= all.low != node->beside.low || all.high != node->beside.high;
            node->beside = all;
        }
    }
    free(cells);
    return changed;
}

static hl_cell_view view_of(const hl_canvas *canvas, const hl_node *node) {
    double top = node->picture.y + node->picture.h + 3, left = fmax(node->picture.x, canvas->view.x + 4);
    double room = node->room.y + ROW_PITCH * canvas->camera.zoom - top, width = node->room.x + node->room.w - left;
    hl_cell_view view = {.picture = node->rect};
    if (room >= CAPTION_HEIGHT - 4 && width > 0)
        view.caption = (hl_rect){(float)left, (float)top, (float)width, (float)fmin(room, CAPTION_HEIGHT)};
    return view;
}

bool hl_canvas_view_cells(const hl_canvas *canvas, hl_cell_view *cells) {
    if (!canvas->placed_count)
        return false;
    for (size_t cell = 0; cell < canvas->fixed->count; cell++) {
        hl_node empty = {.as_card = canvas->only_cards, .slice = {.y_axis = 1}};
        empty.bounds = (hl_bounds){.width = (int64_t)fmax(1, 100 * canvas->fixed->aspect), .height = 100};
        put_in_cell(canvas, &empty, (int)cell);
        hl_camera_project(canvas, &empty);
        cells[cell] = view_of(canvas, &empty);
    }
    for (size_t i = 0; i < canvas->all.count; i++)
        if (canvas->all.items[i]->placed)
            cells[cell_of(canvas, canvas->all.items[i])] = view_of(canvas, canvas->all.items[i]);
    return true;
}

void hl_canvas_draw_legend(hl_app *app, hl_rect area, bool controls) {
    hl_ui_fill(app->ui, area, HL_COLOUR_PANEL);
    if (app->canvas->placed_count)
        hl_legend_draw(app, area, controls);
}
