/* Which plane of its Func each node shows. */
#include "monitor/window/canvas/canvas_state.h"

/* Halide declares the whole range of an index that it cannot bound any better. */
#define WILD_EXTENT (INT64_C(1) << 24)

static void axis_bounds(const hl_node *node, int axis, int64_t *first, int64_t *count) {
    *first = 0;
    *count = 1;
    if (axis < 0)
        return;
    const hl_box *box = &node->box, *touched = &node->func->figures.touched;
    if ((node->cropped || box->max[axis] - box->min[axis] > WILD_EXTENT) && touched->max[axis] > touched->min[axis])
        box = touched;
    *first = box->min[axis];
    *count = HL_MAX(1, box->max[axis] - box->min[axis]);
}

void hl_node_choose_slice(hl_node *node) {
    const hl_func *func = node->func;
    hl_slice *slice = &node->slice;
    if (!node->own_slice && (func->figures.seen || !node->placed)) {
        *slice = hl_func_slice(func);
        /* A long third dimension is a volume to slice, not a colour. */
        if (slice->channels > HL_MOST_CHANNELS)
            slice->channel_axis = -1;
        for (int d = 0; node->search.has_choice && d < (int)func->dims; d++)
            slice->at[d] = hl_is_free_axis(slice, d) ? node->search.choice.at[d] : slice->at[d];
        slice->part = node->search.has_choice ? node->search.choice.part : slice->part;
    }
    int64_t first, channels;
    axis_bounds(node, slice->channel_axis, &first, &channels);
    slice->channels = (uint32_t)HL_MIN(channels, HL_MOST_CHANNELS);
    if (slice->channel_axis >= 0)
        slice->at[slice->channel_axis] = (int32_t)first;
    axis_bounds(node, slice->x_axis, &node->bounds.x, &node->bounds.width);
    axis_bounds(node, slice->y_axis, &node->bounds.y, &node->bounds.height);
}

bool hl_node_shows(const hl_node *node, const hl_address *element) {
    const hl_func *func = node->func;
    bool shown = node->slice.part < func->parts.count &&
                 func->parts.items[node->slice.part]->value_index == element->value_index;
    for (int d = 0; d < (int)func->dims; d++)
        shown &= !hl_is_free_axis(&node->slice, d) || node->slice.at[d] == element->coords[d];
    return shown;
}

hl_slice hl_node_slice_through(const hl_node *node, const hl_address *element) {
    hl_slice slice = node->slice;
    for (size_t i = 0; i < node->func->parts.count; i++)
        if (node->func->parts.items[i]->value_index == element->value_index)
            slice.part = i;
    for (int d = 0; d < (int)node->func->dims; d++)
        if (hl_is_free_axis(&slice, d))
            slice.at[d] = element->coords[d];
    return slice;
}

void hl_node_turn_to(hl_node *node, const hl_address *element) {
    if (hl_node_shows(node, element))
        return;
    node->own_slice = true;
    node->slice = hl_node_slice_through(node, element);
}

bool hl_node_is_sliced(const hl_node *node) {
    for (int d = 0; d < (int)node->func->dims; d++)
        if (hl_is_free_axis(&node->slice, d) && node->box.max[d] - node->box.min[d] > 1)
            return true;
    return false;
}

char *hl_node_slice_text(const hl_node *node) {
    char *text = hl_strdup("(");
    for (int d = 0; d < (int)node->func->dims; d++) {
        if (hl_is_free_axis(&node->slice, d))
            hl_append(&text, "%s%d", d ? ", " : "", node->slice.at[d]);
        else
            hl_append(&text, "%s:", d ? ", " : "");
    }
    hl_append(&text, ")");
    return text;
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
