/* Between a layout's elements and pixels, both ways. */
#include "monitor/analysis/model/read.h"
#include "monitor/window/canvas/tag_layout.h"
#include "proto/trace/value.h"

#include <math.h>
#include <stdlib.h>

typedef struct painter {
    hl_surface out;
    int height;
    const hl_viz_func *tags;
    const hl_func *func;
    double x, y, zoom; /* Of the Func, in the picture's pixels. */
    uint64_t position;
    double half_life;
} painter;

/* Sets the bits of `mask` in each pixel from those of `colour`; with no mask, draws a checkerboard. */
static void fill(const painter *with, hl_tag_reach box, hl_colour colour, uint32_t mask) {
    int left = hl_tag_pixel(with->x + box.left * with->zoom), top = hl_tag_pixel(with->y + box.top * with->zoom);
    int right = HL_MIN(HL_MAX(hl_tag_pixel(with->x + box.right * with->zoom), left + 1), with->out.stride);
    int bottom = HL_MIN(HL_MAX(hl_tag_pixel(with->y + box.bottom * with->zoom), top + 1), with->height);
    for (int y = HL_MAX(top, 0); y < bottom; y++) {
        uint32_t *row = hl_surface_row(with->out, y);
        for (int x = HL_MAX(left, 0); x < right; x++)
            row[x] = mask ? (row[x] & ~mask) | (colour & mask) : hl_colour_gray((x ^ y) & 8 ? 0.25 : 0.4);
    }
}

static hl_tag_reach reach_of_element(const hl_viz_func *tags, const int32_t *coords, unsigned dims) {
    double left = 0, top = 0;
    for (unsigned d = 0; d < dims; d++) {
        left += (double)coords[d] * tags->strides[d].x;
        top += (double)coords[d] * tags->strides[d].y;
    }
    return (hl_tag_reach){left, top, left + 1, top + 1};
}

static void paint_element(const painter *with, const int32_t *coords, const hl_element *element) {
    const hl_viz_func *tags = with->tags;
    hl_tag_reach box = reach_of_element(tags, coords, with->func->dims);
    double value = hl_value_double(element->value.type, element->value.bits);
    hl_colour colour =
        hl_colour_gray(isnan(value) || tags->max == tags->min ? 0 : (value - tags->min) / (tags->max - tags->min));
    bool stored = element->stores && (!element->loads || element->stored_at > element->loaded_at);
    double age = (double)(with->position - (stored ? element->stored_at : element->loaded_at));
    if (age < 8 * with->half_life)
        colour =
            hl_blend(colour, stored ? HL_COLOUR_STORE : HL_COLOUR_LOAD, (uint32_t)(220 * exp2(-age / with->half_life)));
    if (tags->color_dim < 0 || (unsigned)tags->color_dim >= with->func->dims)
        fill(with, box, colour, UINT32_MAX);
    else if (coords[tags->color_dim] >= 0 && coords[tags->color_dim] < 3)
        fill(with, box, colour, 0xff0000U >> 8 * coords[tags->color_dim]);
}

static bool is_realized(const hl_func *func, const int32_t *coords) {
    for (size_t i = 0; i < func->live.count; i++) {
        const hl_box *box = &func->live.items[i].box;
        unsigned d = 0;
        while (d < func->dims && coords[d] >= box->min[d] && coords[d] < box->max[d])
            d++;
        if (d == func->dims)
            return true;
    }
    return false;
}

static void paint_realizations(const painter *with) {
    const hl_func *func = with->func;
    uint32_t bgr = with->tags->uninitialized;
    for (size_t i = 0; bgr != HL_VIZ_NO_COLOR && i < func->live.count; i++)
        fill(with, hl_tag_reach_of(with->tags, &func->live.items[i].box, func->dims),
             HL_TAG_GROUND | (bgr & 0xff) << 16 | (bgr & 0xff00) | bgr >> 16,
             bgr == HL_VIZ_CHECKERBOARD ? 0 : UINT32_MAX);
}

static void paint_tile(const painter *with, const hl_tiles *tiles, const hl_tile *tile) {
    bool blanks = with->tags->blank_at_end && with->func->figures.realizations > 0;
    for (uint32_t cell = 0; cell < tile->cells; cell++) {
        hl_element element;
        int32_t coords[HL_MAX_DIMS];
        if (!hl_tile_element(with->func, 0, tile, cell, &element))
            continue;
        hl_tile_coords(tiles, tile, cell, coords);
        if (!blanks || is_realized(with->func, coords))
            paint_element(with, coords, &element);
    }
}

/* Of one Func: where its element (0, 0) goes, and the size of an element. */
static hl_tag_placing place_func(hl_tag_placing frame, const hl_viz_func *tags) {
    return (hl_tag_placing){frame.x + tags->position.x * frame.scale, frame.y + tags->position.y * frame.scale,
                            tags->zoom * frame.scale};
}

bool hl_tag_layout_paint(const hl_tag_layout *layout, const hl_model *model, hl_tag_picture *picture,
                         hl_time_budget budget) {
    if (!picture->func && !picture->tile)
        for (size_t i = 0; i < (size_t)picture->out.stride * (size_t)picture->height; i++)
            picture->out.pixels[i] = HL_TAG_GROUND;
    for (; picture->func < layout->funcs.count; picture->func++, picture->tile = 0) {
        const hl_tagged_func *tagged = &layout->funcs.items[picture->func];
        hl_tag_placing at = place_func(picture->placing, &tagged->tags);
        painter with = {picture->out, picture->height, &tagged->tags,     model->funcs.items[tagged->func], at.x, at.y,
                        at.scale,     model->packets,  picture->half_life};
        if (!picture->tile)
            paint_realizations(&with);
        const hl_tiles *tiles = with.func->parts.count ? &with.func->parts.items[0]->tiles : NULL;
        while (tiles && picture->tile < tiles->all.count) {
            paint_tile(&with, tiles, tiles->all.items[picture->tile++]);
            hl_time_budget_check(&budget);
            if (budget.spent)
                return false;
        }
    }
    return true;
}

void hl_tag_layout_label(const hl_tag_layout *layout, const hl_model *model, hl_ui *ui, hl_tag_placing placing,
                         float right) {
    for (size_t i = 0; i < layout->funcs.count; i++) {
        const hl_tagged_func *tagged = &layout->funcs.items[i];
        hl_tag_placing at = place_func(placing, &tagged->tags);
        for (size_t l = 0; model->funcs.items[tagged->func]->figures.seen && l < tagged->tags.labels.count; l++) {
            const hl_viz_label *label = &tagged->tags.labels.items[l];
            hl_rect line = {(float)(at.x + label->offset.x * placing.scale),
                            (float)(at.y + label->offset.y * placing.scale) - HL_LINE, right, HL_LINE};
            line.w -= line.x;
            if (hl_ui_visible(ui, line))
                hl_ui_text(ui, line, 0, HL_COLOUR_TEXT, "%s", label->text);
        }
    }
}

void hl_tag_layout_draw(const hl_tag_layout *layout, hl_ui *ui, hl_surface out, int height, const hl_model *model,
                        double half_life) {
    hl_viz_point size = layout->frame.size;
    double scale = fmin((double)out.stride / size.x, (double)height / size.y), points = hl_ui_scale(ui);
    hl_tag_placing at = {(out.stride - size.x * scale) / 2, (height - size.y * scale) / 2, scale};
    hl_tag_layout_paint(layout, model, &(hl_tag_picture){out, height, at, .half_life = half_life}, (hl_time_budget){0});
    hl_tag_layout_label(layout, model, ui, (hl_tag_placing){at.x / points, at.y / points, scale / points},
                        (float)(out.stride / points));
}

bool hl_tag_layout_rect(const hl_tag_layout *layout, const hl_model *model, hl_tag_placing placing,
                        const hl_address *element, hl_rect *rect) {
    for (size_t i = 0; i < layout->funcs.count; i++) {
        const hl_tagged_func *tagged = &layout->funcs.items[i];
        if (tagged->func != element->func)
            continue;
        hl_tag_placing at = place_func(placing, &tagged->tags);
        hl_tag_reach box = reach_of_element(&tagged->tags, element->coords, model->funcs.items[tagged->func]->dims);
        *rect = (hl_rect){(float)(at.x + box.left * at.scale), (float)(at.y + box.top * at.scale), (float)at.scale,
                          (float)at.scale};
        return true;
    }
    return false;
}

static double stride_length(hl_viz_point stride) {
    return fmax(fabs((double)stride.x), fabs((double)stride.y));
}

/* Solves for one dimension at a time, from that with the longest stride. One with none is painted over by its last
 * coordinate, unless it is the colour. */
static bool find_coords(const hl_viz_func *tags, const hl_func *func, double x, double y, int32_t *coords) {
    hl_box bounds = func->figures.touched, rest = bounds;
    for (uint32_t solved = 0; solved + 1 < 1U << func->dims;) {
        unsigned dim = HL_MAX_DIMS;
        for (unsigned d = 0; d < func->dims; d++)
            if (!(solved >> d & 1) &&
                (dim == HL_MAX_DIMS || stride_length(tags->strides[d]) > stride_length(tags->strides[dim])))
                dim = d;
        solved |= 1U << dim;
        rest.min[dim] = rest.max[dim] = 0;
        hl_viz_point stride = tags->strides[dim];
        hl_tag_reach others = hl_tag_reach_of(tags, &rest, func->dims);
        bool across = stride_length(stride) == fabs((double)stride.x);
        double steps = stride_length(stride) > 0
                           ? floor((across ? x - others.left : y - others.top) / stride_length(stride))
                           : (double)((int)dim == tags->color_dim ? bounds.min[dim] : bounds.max[dim] - 1);
        double coord = (across ? stride.x : stride.y) < 0 ? -steps : steps;
        if (coord < (double)bounds.min[dim] || coord >= (double)bounds.max[dim])
            return false;
        coords[dim] = (int32_t)coord;
        x -= coord * stride.x;
        y -= coord * stride.y;
    }
    return x == 0 && y == 0;
}

bool hl_tag_layout_element_at(const hl_tag_layout *layout, const hl_model *model, hl_tag_placing placing, float x,
                              float y, hl_address *element) {
    for (size_t i = layout->funcs.count; i--;) {
        const hl_tagged_func *tagged = &layout->funcs.items[i];
        const hl_func *func = model->funcs.items[tagged->func];
        hl_tag_placing at = place_func(placing, &tagged->tags);
        *element = (hl_address){tagged->func, func->parts.count ? func->parts.items[0]->value_index : 0, {0}};
        if (func->parts.count && find_coords(&tagged->tags, func, floor((x - at.x) / at.scale),
                                             floor((y - at.y) / at.scale), element->coords))
            return true;
    }
    return false;
}
