/* What is drawn on and around a Func's picture: its values, live regions, and lit elements. */
#include "monitor/window/canvas/canvas_state.h"
#include "proto/trace/value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LANES = 256, VALUE_LINE = 12 };

#define FOOTPRINT_COLOUR 0xffffe95cU
#define SHADOW 0xc0000000U

static bool value_text(const hl_node *node, unsigned plane, int64_t x, int64_t y, int letters, hl_short_text *text) {
    hl_slice slice = hl_shading_plane(&node->shading, plane);
    double number;
    bool touched;
    hl_func_read(node->func, &slice, node->shading.field, (hl_area){x, y, 1, 1, 1}, &number, &touched);
    *text = hl_brief_number(number, 7);
    for (int digits = 6; digits > 0 && strlen(text->text) > (size_t)letters; digits--)
        *text = hl_brief_number(number, digits);
    return touched && strlen(text->text) <= (size_t)letters;
}

static void draw_value(hl_app *app, const hl_node *node, int64_t x, int64_t y, int letters) {
    unsigned planes = hl_shading_planes(&node->shading);
    hl_rect cell = hl_node_rect(app->canvas, node, (hl_bounds){x, y, 1, 1});
    hl_rect lines = hl_centered(cell, cell.w, (float)(planes * VALUE_LINE));
    hl_colour ink = hl_ink_for(hl_raster_colour(&node->raster, x, y));
    if (node->slice.y_axis < 0 && node->slice.x_axis >= 0 && planes == 1)
        lines = hl_cut_bottom(&cell, (float)node->picture.h / 4);
    for (unsigned plane = 0; plane < planes; plane++) {
        hl_rect line = hl_cut_top(&lines, lines.h / (float)(planes - plane));
        hl_short_text text;
        if (value_text(node, plane, x, y, letters, &text))
            hl_ui_text(app->ui, line, HL_TEXT_SMALL | HL_TEXT_CENTER, ink, "%s", text.text);
    }
}

/* Zoomed in, elements get a grid and then their numbers. */
static void draw_elements(hl_app *app, const hl_node *node) {
    hl_bounds bounds = node->bounds;
    double width = node->scale_x, height = node->scale_y;
    if (width < 14 || height < 14 || node->slice.part >= node->func->parts.count || !node->raster.colours)
        return;
    /* The elements in view. */
    hl_rect view = app->canvas->view, all = node->rect;
    int64_t x0 = (int64_t)fmax(0, floor((view.x - node->picture.x) / width));
    int64_t y0 = (int64_t)fmax(0, floor((view.y - node->picture.y) / height));
    int64_t x1 = (int64_t)fmin((double)bounds.width, ceil((view.x + view.w - node->picture.x) / width));
    int64_t y1 = (int64_t)fmin((double)bounds.height, ceil((view.y + view.h - node->picture.y) / height));
    for (int64_t x = HL_MAX(x0, 1); x < x1; x++)
        hl_ui_fill(app->ui, (hl_rect){(float)(node->picture.x + (double)x * width), all.y, 0.01F, all.h}, 0x40000000U);
    for (int64_t y = HL_MAX(y0, 1); y < y1; y++)
        hl_ui_fill(app->ui, (hl_rect){all.x, (float)(node->picture.y + (double)y * height), all.w, 0.01F}, 0x40000000U);

    int letters = (int)((width - 3) / hl_ui_text_width(app->ui, HL_TEXT_SMALL, "0"));
    bool fractions =
        node->shading.field == HL_FIELD_VALUE && hl_type_is_float(node->func->parts.items[node->slice.part]->type);
    size_t needed =
        HL_MAX(strlen(hl_brief_number(node->limits.low, 4).text), strlen(hl_brief_number(node->limits.high, 4).text));
    if (!hl_shading_has_scale(&node->shading) || height < hl_shading_planes(&node->shading) * VALUE_LINE + 2 ||
        (size_t)letters < (fractions ? 5 : HL_MIN(HL_MAX(needed, 2), 7)))
        return;
    for (int64_t y = y0; y < y1; y++)
        for (int64_t x = x0; x < x1; x++)
            draw_value(app, node, bounds.x + x, bounds.y + y, letters);
}

static hl_rect element_rect(const hl_canvas *canvas, const hl_node *node, const int32_t *coords, float least) {
    const hl_slice *slice = &node->slice;
    hl_rect rect = hl_node_rect(canvas, node,
                                (hl_bounds){slice->x_axis < 0 ? 0 : coords[slice->x_axis],
                                            slice->y_axis < 0 ? 0 : coords[slice->y_axis], 1, 1});
    return hl_inset(rect, fminf(0, (rect.w - least) / 2), fminf(0, (rect.h - least) / 2));
}

/* The element's place is marked in whichever slice is on show: a stencil is mostly about x and y. */
static void draw_footprint(hl_app *app, const hl_node *node) {
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < app->footprint.count; i++) {
            const hl_address *load = &app->footprint.items[i];
            if (load->func != node->func->index)
                continue;
            hl_rect rect = element_rect(app->canvas, node, load->coords, 3);
            if (pass == 0) {
                hl_ui_outline(app->ui, hl_inset(rect, -1, -1), 1, SHADOW);
                hl_ui_name(app->ui, rect, "footprint %s", node->func->name);
            } else {
                hl_ui_outline(app->ui, rect, rect.w > 12 ? 2 : 1.4F, FOOTPRINT_COLOUR);
            }
        }
    }
}

/* A flash fades, so a cursor at rest keeps its access ringed. */
static void draw_cursor(hl_app *app, const hl_node *node) {
    const hl_event *event = app->look.event;
    if (!event || !hl_is_access(event->kind) || app->status.playing || hl_model_func(app->model, event) != node->func)
        return;
    hl_colour colour = event->kind == HL_STORE ? HL_COLOUR_STORE : HL_COLOUR_LOAD;
    for (int pass = 0; pass < 2; pass++) {
        for (unsigned lane = 0; lane < HL_MIN(event->lanes, MOST_LANES); lane++) {
            int32_t coords[HL_MAX_DIMS] = {0};
            for (unsigned d = 0; d < event->dims; d++)
                coords[d] = hl_event_coord(event, d, lane);
            hl_rect rect = hl_inset(element_rect(app->canvas, node, coords, 3), -1, -1);
            hl_ui_outline(app->ui, pass ? rect : hl_inset(rect, -1, -1), pass ? 2 : 1, pass ? colour : SHADOW);
            if (pass && !lane)
                hl_ui_name(app->ui, rect, "%s %s", hl_kind_name(event->kind), node->func->name);
        }
    }
}

void hl_node_draw_frame(hl_app *app, const hl_node *node) {
    const hl_canvas *canvas = app->canvas;
    const hl_sampled_func *sampled = hl_node_sampled(app, node);
    hl_rect rect = node->rect;
    bool producing = (node->func && node->func->figures.producing) || (sampled && sampled->producing.count);
    bool consuming = (node->func && node->func->figures.consuming) || (sampled && sampled->consuming.count);
    producing &= canvas->activity;
    consuming &= canvas->activity;
    float width = node->room.h >= (node->as_card ? 60 : 150) ? 2 : 1;
    hl_ui_outline(app->ui, hl_inset(rect, -1, -1), 1, node == canvas->hovered ? HL_COLOUR_DIM : 0xff3a404cU);
    if (consuming) {
        hl_ui_outline(app->ui, hl_inset(rect, -width - 1, -width - 1), width, hl_fade(HL_COLOUR_CONSUME, 0.7F));
        hl_ui_name(app->ui, rect, "consuming %s", node->name);
    }
    if (producing) {
        /* Both at once, as on several threads: the left half is the producer's. */
        hl_ui_push_clip(app->ui,
                        (hl_rect){rect.x - 4, rect.y - 4, consuming ? rect.w / 2 + 4 : rect.w + 8, rect.h + 8});
        hl_ui_outline(app->ui, hl_inset(rect, -width - 1, -width - 1), width, HL_COLOUR_PRODUCE);
        hl_ui_pop_clip(app->ui);
        hl_ui_name(app->ui, rect, "producing %s", node->name);
    }
    if (!hl_node_matches(app, node))
        hl_ui_fill(app->ui, hl_inset(rect, -3, -3), hl_fade(HL_COLOUR_GROUND, 0.8F));
}

void hl_node_draw_marks(hl_app *app, hl_node *node) {
    const hl_canvas *canvas = app->canvas;
    const hl_func *func = node->func;
    draw_elements(app, node);
    for (size_t i = 0; canvas->liveness && i < HL_MIN(func->live.count, HL_MOST_LIVE_BOXES); i++) {
        hl_bounds live;
        if (!hl_node_live_bounds(node, &func->live.items[i], &live))
            continue;
        hl_rect region = hl_node_rect(canvas, node, live);
        hl_ui_outline(app->ui, region, 1, hl_fade(HL_COLOUR_REALIZED, 0.8F));
        hl_ui_name(app->ui, region, "realized %s", func->name);
    }
    hl_node_draw_time_marks(app, node);
    hl_node_draw_slice_badge(app, node);
    hl_node_draw_frame(app, node);
    draw_footprint(app, node);
    draw_cursor(app, node);
    if (app->has_element && app->picked.func == func->index && hl_node_shows(node, &app->picked)) {
        hl_rect picked = element_rect(canvas, node, app->picked.coords, 5);
        hl_ui_outline(app->ui, hl_inset(picked, -2, -2), 1, SHADOW);
        hl_ui_outline(app->ui, hl_inset(picked, -1, -1), picked.w > 12 ? 2 : 1, 0xffffffffU);
        hl_ui_name(app->ui, picked, "picked %s", func->name);
    }
}
