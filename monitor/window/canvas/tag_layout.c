#include "monitor/window/canvas/tag_layout.h"

#include "monitor/analysis/model/read.h"
#include "monitor/player/layout_tags.h"
#include "proto/trace/value.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

static hl_viz_func *tags_of(hl_tag_layout *layout, uint32_t func) {
    for (size_t i = 0; i < layout->funcs.count; i++)
        if (layout->funcs.items[i].func == func)
            return &layout->funcs.items[i].tags;
    hl_tagged_func added = {.func = func};
    hl_viz_func_init(&added.tags);
    HL_PUSH(layout->funcs, added);
    return &layout->funcs.items[layout->funcs.count - 1].tags;
}

static void take_tag(hl_tag_layout *layout, const hl_model *model, hl_layout_tag tag) {
    uint32_t func = 0;
    while (func < model->funcs.count &&
           (model->funcs.items[func]->name_id != tag.name || model->funcs.items[func]->pipeline_id != tag.pipeline))
        func++;
    hl_error problem;
    bool ok = true;
    if (hl_viz_is_frame_tag(tag.text)) {
        ok = hl_viz_read_frame(&layout->frame, tag.text, &problem);
    } else if (func < model->funcs.count) {
        size_t before = layout->funcs.count;
        ok = hl_viz_read_func(tags_of(layout, func), tag.text, &problem);
        layout->funcs.count = ok ? layout->funcs.count : before;
    }
    if (!ok)
        HL_PUSH(layout->problems,
                hl_format("passing over a malformed tag of %s, \"%.200s\": %s", tag.func, tag.text, problem.message));
}

void hl_tag_layout_read(hl_tag_layout *layout, hl_player *player, const hl_model *model) {
    *layout = (hl_tag_layout){0};
    hl_viz_frame_init(&layout->frame);
    for (size_t i = 0, count = hl_player_layout_tag_count(player); i < count; i++)
        take_tag(layout, model, hl_player_layout_tag(player, i));
}

void hl_tag_layout_fini(hl_tag_layout *layout) {
    for (size_t i = 0; i < layout->funcs.count; i++)
        hl_viz_func_fini(&layout->funcs.items[i].tags);
    for (size_t i = 0; i < layout->problems.count; i++)
        free(layout->problems.items[i]);
    free(layout->funcs.items);
    free((void *)layout->problems.items);
}

bool hl_tag_layout_is_empty(const hl_tag_layout *layout) {
    return layout->funcs.count == 0 && !layout->frame.auto_layout;
}

hl_tag_reach hl_tag_reach_of(const hl_viz_func *tags, const hl_box *box, unsigned dims) {
    hl_tag_reach all = {0, 0, 1, 1};
    for (unsigned d = 0; d < dims; d++) {
        double low = (double)box->min[d], high = (double)HL_MAX(box->max[d] - 1, box->min[d]);
        all.left += fmin(low * tags->strides[d].x, high * tags->strides[d].x);
        all.right += fmax(low * tags->strides[d].x, high * tags->strides[d].x);
        all.top += fmin(low * tags->strides[d].y, high * tags->strides[d].y);
        all.bottom += fmax(low * tags->strides[d].y, high * tags->strides[d].y);
    }
    return all;
}

static void settle_shading(hl_viz_func *tags, const hl_func *func) {
    hl_slice slice = hl_func_slice(func);
    if (tags->color_dim == -2)
        tags->color_dim =
            tags->stride_count == 0 && (slice.channels == 3 || slice.channels == 4) ? slice.channel_axis : -1;
    if (tags->stride_count == 0) {
        int x_axis = tags->color_dim == 0, y_axis = x_axis + 1 + (tags->color_dim == 1);
        tags->strides[x_axis].x = tags->strides[y_axis].y = 1;
    }
    hl_sample low, high;
    bool known = hl_func_range(func, &low, &high);
    if (isnan(tags->min))
        tags->min = known ? fmin(hl_value_double(low.type, low.bits), 0) : 0;
    if (isnan(tags->max))
        tags->max = known ? hl_value_double(high.type, high.bits) : 1;
}

int hl_tag_pixel(double place) {
    return (int)fmin(fmax(floor(place), INT_MIN / 2.0), INT_MAX / 2.0);
}

/* Fits the Func into one cell of the grid, under its name. */
static void settle_place(const hl_viz_frame *frame, hl_viz_func *tags, const hl_func *func, int cell, int cells,
                         bool over) {
    int columns = frame->grid.x > 0 ? frame->grid.x : (int)ceil(sqrt(cells));
    int rows = frame->grid.y > 0 ? frame->grid.y : (cells + columns - 1) / columns, row = cell / columns;
    double width = (double)frame->size.x / columns, height = (double)frame->size.y / rows;
    hl_box bounds =
        over && (func->figures.loads || func->figures.stores) ? func->figures.touched : hl_func_bounds(func);
    hl_tag_reach all = hl_tag_reach_of(tags, &bounds, func->dims);
    if (tags->zoom <= 0) {
        tags->zoom = fmin(fmax(width - frame->padding.x, 1) / (all.right - all.left),
                          fmax(height - frame->padding.y, 1) / (all.bottom - all.top));
        tags->zoom = tags->zoom > 1 ? floor(tags->zoom) : tags->zoom;
    }
    if (tags->position.x == INT_MIN)
        tags->position.x = hl_tag_pixel(cell % columns * width + frame->padding.x / 2.0 - all.left * tags->zoom);
    if (tags->position.y == INT_MIN)
        tags->position.y = hl_tag_pixel(row * height + frame->padding.y * 0.75 - all.top * tags->zoom);
    hl_viz_point corner = {hl_tag_pixel(all.left * tags->zoom), hl_tag_pixel(all.top * tags->zoom)};
    if (tags->labels.count == 0)
        HL_PUSH(tags->labels, (hl_viz_label){hl_strdup(func->name), corner});
}

void hl_tag_layout_settle(hl_tag_layout *layout, const hl_model *model, bool over) {
    if (layout->frame.size.x == 0)
        layout->frame.size = (hl_viz_point){1920, 1080};
    for (uint32_t i = 0; layout->frame.auto_layout && i < model->funcs.count; i++)
        if (model->funcs.items[i]->figures.loads || model->funcs.items[i]->figures.stores ||
            (!over && model->funcs.items[i]->parts.count))
            tags_of(layout, i);
    for (size_t i = 0; i < layout->funcs.count; i++) {
        hl_viz_func *tags = &layout->funcs.items[i].tags;
        const hl_func *func = model->funcs.items[layout->funcs.items[i].func];
        settle_shading(tags, func);
        if (tags->position.x == INT_MIN || tags->position.y == INT_MIN)
            settle_place(&layout->frame, tags, func, (int)i, (int)layout->funcs.count, over);
        tags->zoom = tags->zoom > 0 ? tags->zoom : 1;
        if (tags->uninitialized == HL_VIZ_NO_COLOR)
            tags->uninitialized = layout->frame.uninitialized;
    }
}
