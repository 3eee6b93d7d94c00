/* The canvas's frame, and what the pointer and keys do to it. */
#include "monitor/window/canvas/canvas_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ZOOM_A_NOTCH 1.3

hl_canvas *hl_canvas_new(hl_mode mode) {
    hl_canvas *canvas = hl_alloc(1, sizeof *canvas);
    canvas->mode = mode;
    canvas->fitted = canvas->edges = canvas->liveness = canvas->activity = canvas->flashes = canvas->overlays = true;
    return canvas;
}

void hl_canvas_reset(hl_canvas *canvas) {
    for (size_t i = 0; i < canvas->all.count; i++) {
        hl_raster_fini(&canvas->all.items[i]->raster);
        free(canvas->all.items[i]);
    }
    hl_layout_fini(&canvas->layout);
    hl_tag_view_reset(canvas->tag_view);
    hl_distribution_fini(&canvas->distribution);
    hl_distribution_fini(&canvas->scratch);
    free(canvas->all.items);
    free(canvas->nodes.items);
    free(canvas->sampled.items);
    free(canvas->known.items);
    free(canvas->edge_used.items);
    memset(canvas, 0, offsetof(hl_canvas, mode));
    canvas->fitted = true;
}

void hl_canvas_free(hl_canvas *canvas) {
    hl_canvas_reset(canvas);
    hl_tag_view_free(canvas->tag_view);
    free(canvas);
}

static hl_node *node_under(const hl_canvas *canvas, float x, float y) {
    for (size_t i = canvas->all.count; i--;) {
        hl_node *node = canvas->all.items[i];
        hl_rect label = {node->label.x, node->label.y, node->label_end - node->label.x + 4, node->label.h + 2};
        if (node->visible && (hl_contains(node->rect, x, y) || hl_contains(label, x, y)))
            return node;
    }
    return NULL;
}

static void pick(hl_app *app, const hl_node *node, hl_touch touch) {
    hl_address element;
    if (!node) {
        hl_app_pick_nothing(app);
    } else if (!node->as_card && hl_node_element_at(node, touch.x, touch.y, &element)) {
        /* The pointer cannot tell a colour's channels apart, so each further click takes the next. */
        int axis = node->slice.channel_axis;
        hl_address before = app->picked;
        if (axis >= 0 && app->has_element) {
            uint32_t channel = (uint32_t)before.coords[axis] - (uint32_t)element.coords[axis];
            before.coords[axis] = element.coords[axis];
            if (memcmp(&before, &element, sizeof before) == 0)
                element.coords[axis] += (int32_t)((channel + 1) % node->slice.channels);
        }
        hl_app_pick_element(app, &element);
        app->panel = HL_PANEL_INSPECTOR;
    } else {
        hl_node_pick(app, node);
    }
}

static void follow_pointer(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    const hl_ui_input *input = hl_ui_get_input(app->ui);
    bool covered = canvas->card_open && hl_contains(canvas->card, input->x, input->y);
    hl_touch touch = hl_ui_touch(app->ui, covered ? (hl_rect){0} : canvas->view, canvas);
    hl_node *node = canvas->hovered = touch.hovered ? node_under(canvas, touch.x, touch.y) : NULL;
    if (touch.pressed) {
        /* A picture that fills the view is grabbed to look around in it, and only its label moves it. */
        bool large = node && (node->room.h > canvas->view.h * 1.05 || node->room.w > canvas->view.w * 1.05);
        canvas->grabbed = large && touch.y >= node->picture.y ? NULL : node;
    }
    if (touch.dragging && canvas->grabbed) {
        canvas->grabbed->cell.x += touch.dx / canvas->camera.zoom;
        canvas->grabbed->cell.y += touch.dy / canvas->camera.zoom;
        canvas->settled = canvas->dragged = true;
        hl_camera_pan(canvas, 0, 0);
    } else if (touch.dragging) {
        hl_camera_pan(canvas, touch.dx, touch.dy);
    } else if (touch.double_clicked && node) {
        hl_camera_show(canvas, node);
    } else if (touch.double_clicked) {
        canvas->fitted = true;
    } else if (touch.clicked) {
        pick(app, node, touch);
    } else if (touch.right_clicked && node && !node->as_card) {
        hl_app_pick_func(app, node->func->index);
        canvas->card_open = true;
    }
    float notches = covered ? 0 : hl_ui_wheel(app->ui, canvas->view);
    if (notches != 0)
        hl_camera_zoom(canvas, pow(ZOOM_A_NOTCH, notches), touch.x, touch.y);
}

/* How much a Func has to show in its legend. */
static int interest_of(const hl_node *node) {
    const hl_figures *figures = &node->func->figures;
    bool needs_loads = node->shading.field == HL_FIELD_LOADS || node->shading.field == HL_FIELD_REUSE;
    if (node->as_card)
        return 0;
    if (!node->visible || !(figures->loads || (figures->stores && !needs_loads)))
        return node->placed;
    return node->bounds.width > 4 && node->bounds.height > 4 ? 3 : 2;
}

/* The legend is about the Func under the pointer, or the picked one, or else the last picture with data. A card has
 * the legend of times. */
static hl_node *choose_subject(const hl_app *app) {
    const hl_canvas *canvas = app->canvas;
    hl_node *chosen = canvas->hovered ? canvas->hovered : hl_canvas_picked(app), *best = NULL;
    for (size_t i = canvas->nodes.count; i-- && !chosen;)
        if (interest_of(canvas->nodes.items[i]) > (best ? interest_of(best) : 0))
            best = canvas->nodes.items[i];
    return !chosen ? best : chosen->as_card ? NULL : chosen;
}

/* What the shim says that it cannot give comes first, since that may be the cause. */
static void explain_emptiness(hl_app *app, hl_rect area, const char *title, const char *advice) {
    const char *missing = hl_stream_note(app->look.stream, -1, HL_NOTE_MISSING);
    char *text = missing && *missing ? hl_format("%s\n\nIn general: %s", missing, advice) : hl_strdup(advice);
    hl_ui_empty(app->ui, area, title, text);
    free(text);
}

static void draw_nothing(hl_app *app, hl_rect area) {
    const hl_player_status *status = &app->status;
    if (app->canvas->nodes.count && !app->canvas->previewed)
        return;
    if (status->error)
        hl_ui_empty(app->ui, area, "This cannot be shown", status->error);
    else if (app->sampled->untraced || app->status.untraced)
        hl_canvas_draw_unknown(app, area);
    else if (status->position < status->newest && !status->playing)
        hl_ui_empty(app->ui, area, "No Func has appeared yet", "Press Space to play, or the right arrow to step.");
    else if (status->reading || status->position < status->newest)
        explain_emptiness(app, area, status->live ? "Waiting for the program to run a traced pipeline" : "Reading…",
                          status->live
                              ? "A JIT pipeline is traced when it is next compiled. One compiled ahead of time needs "
                                "trace_all in its target."
                              : "");
    else
        explain_emptiness(
            app, area, status->newest ? "No Func was traced" : "There were no events",
            "Tracing is compiled in: add trace_all to the pipeline's target, or call trace_stores() on a Func. "
            "'hlive run' does it for a JIT program.");
}

void hl_canvas_draw(hl_app *app, hl_rect area, bool controls) {
    hl_canvas *canvas = app->canvas;
    hl_ui_fill(app->ui, area, HL_COLOUR_GROUND);
    hl_rect whole = area,
            legend = hl_cut_bottom(&area, area.h > 3 * HL_LEGEND_HEIGHT && !canvas->fixed ? HL_LEGEND_HEIGHT : 0);
    if (app->reveal)
        hl_camera_reveal(app);
    app->reveal = false;
    if (app->sampled->untraced && canvas->placed_count)
        hl_canvas_draw_advice(app, &area);
    canvas->view = area;
    hl_canvas_sync(app);
    if (!canvas->placed_count) {
        draw_nothing(app, whole);
        return;
    }
    if (hl_tag_view_draw(app, whole))
        return;
    hl_ui_name(app->ui, area, "canvas");
    follow_pointer(app);
    hl_camera_update(app);
    for (size_t i = 0; i < canvas->all.count; i++)
        hl_camera_project(canvas, canvas->all.items[i]);
    canvas->subject = choose_subject(app);

    hl_ui_push_clip(app->ui, area);
    hl_canvas_read(app);
    hl_canvas_draw_pipelines(app);
    for (size_t i = 0; i < canvas->nodes.count; i++)
        if (canvas->nodes.items[i]->visible && !canvas->nodes.items[i]->as_card)
            hl_node_draw_label(app, canvas->nodes.items[i]);
    hl_canvas_draw_edges(app);
    hl_canvas_draw_pictures(app);
    for (size_t i = 0; i < canvas->all.count; i++)
        if (canvas->all.items[i]->visible && canvas->all.items[i]->as_card)
            hl_node_draw_time_card(app, canvas->all.items[i]);
    if (canvas->hovered)
        hl_node_tooltip(app, canvas->hovered);
    hl_canvas_draw_card(app);
    hl_ui_pop_clip(app->ui);
    if (legend.h > 0)
        hl_legend_draw(app, legend, controls);
    canvas->packets = app->model->packets;
    canvas->jumps = app->look.jumps;
}
