/* The element under the pointer, and its tooltip. */
#include "monitor/window/canvas/canvas_state.h"
#include "proto/trace/value.h"

#include <math.h>
#include <stdlib.h>

#define DOT_REACH 6.0

hl_short_text hl_thread_text(const hl_stream *stream, uint32_t thread) {
    hl_short_text text = {"unknown"};
    if (thread && thread < stream->threads.count)
        snprintf(text.text, sizeof text.text, "%d", stream->threads.items[thread].tid);
    return text;
}

bool hl_node_element_at(const hl_node *node, float x, float y, hl_address *element) {
    const hl_slice *slice = &node->slice;
    double column = floor((x - node->picture.x) / node->scale_x), row = floor((y - node->picture.y) / node->scale_y);
    if (slice->part >= node->func->parts.count || column < 0 || column >= (double)node->bounds.width || row < 0 ||
        row >= (double)node->bounds.height)
        return false;
    int64_t at_x = node->bounds.x + (int64_t)column, at_y = node->bounds.y + (int64_t)row;
    /* An element far smaller than a pixel could never be hit exactly. */
    double nearest = DOT_REACH;
    for (size_t i = 0; i < node->raster.dots.count; i++) {
        hl_dot dot = node->raster.dots.items[i];
        double apart = hypot(((double)(dot.x - node->bounds.x) - column) * node->scale_x,
                             ((double)(dot.y - node->bounds.y) - row) * node->scale_y);
        if (apart < nearest) {
            nearest = apart;
            at_x = dot.x;
            at_y = dot.y;
        }
    }
    *element = (hl_address){node->func->index, node->func->parts.items[slice->part]->value_index, {0}};
    for (int d = 0; d < (int)node->func->dims; d++)
        element->coords[d] = d == slice->x_axis ? (int32_t)at_x : d == slice->y_axis ? (int32_t)at_y : slice->at[d];
    return true;
}

static void write_heading(hl_app *app, const hl_node *node, const hl_address *at) {
    char *name = hl_printable(hl_app_func_name(app, at->func));
    hl_ui_tooltip_add(app->ui, "%s(", name);
    free(name);
    for (int d = 0; d < (int)node->func->dims; d++) {
        hl_ui_tooltip_add(app->ui, "%s%d", d ? ", " : "", at->coords[d]);
        if (d == node->slice.channel_axis && node->slice.channels > 1)
            hl_ui_tooltip_add(app->ui, "..%lld", (long long)at->coords[d] + node->slice.channels - 1);
    }
    hl_ui_tooltip_add(app->ui, ")");
    if (node->func->parts.count > 1)
        hl_ui_tooltip_add(app->ui, "[%d]", at->value_index);
}

enum { VALUE, STORES, LOADS, REDUNDANT, REUSE, STORED_BY, LOADED_BY, FACT_COUNT };

/* Leaves empty the facts that the element does not have. */
static void find_facts(const hl_stream *stream, const hl_element *element, hl_short_text *facts) {
    if (element->stores || element->loads)
        snprintf(facts[VALUE].text, sizeof facts->text, "%s",
                 hl_value_text(element->value.type, element->value.bits).text);
    facts[STORES] = hl_count_text(element->stores);
    facts[LOADS] = hl_count_text(element->loads);
    facts[REDUNDANT] = element->redundant_stores ? hl_count_text(element->redundant_stores) : facts[REDUNDANT];
    facts[REUSE] = element->reuse_distance ? hl_count_text(element->reuse_distance) : facts[REUSE];
    facts[STORED_BY] = element->store_thread ? hl_thread_text(stream, element->store_thread) : facts[STORED_BY];
    facts[LOADED_BY] = element->load_thread ? hl_thread_text(stream, element->load_thread) : facts[LOADED_BY];
}

static void write_element(hl_app *app, const hl_node *node, hl_address at) {
    static const char *const labels[FACT_COUNT] = {"Value",          "Stores",           "Loads",           "Redundant",
                                                   "Reuse, packets", "Stored by thread", "Loaded by thread"};
    hl_short_text facts[HL_MOST_CHANNELS][FACT_COUNT] = {0};
    size_t count = HL_MAX(node->slice.channels, 1);
    bool touched = false;
    write_heading(app, node, &at);
    for (size_t c = 0; c < count; c++) {
        hl_element element;
        touched |= hl_func_element(node->func, node->slice.part, at.coords, &element);
        find_facts(app->look.stream, &element, facts[c]);
        if (c + 1 < count)
            at.coords[node->slice.channel_axis]++;
    }
    for (int fact = 0; touched && fact < FACT_COUNT; fact++) {
        bool alike = true;
        for (size_t c = 0; c < count; c++)
            alike &= strcmp(facts[c][fact].text, facts[0][fact].text) == 0;
        if (alike && !facts[0][fact].text[0])
            continue;
        hl_ui_tooltip_add(app->ui, "\n%s\t", labels[fact]);
        for (size_t c = 0; c < (alike && fact >= STORED_BY ? 1 : count); c++)
            hl_ui_tooltip_add(app->ui, "%s%s", c ? "  ·  " : "", facts[c][fact].text[0] ? facts[c][fact].text : "–");
    }
    if (!touched)
        hl_ui_tooltip_add(app->ui, "\nNot loaded or stored so far");
    else if (hl_func_is_coarse(node->func))
        hl_ui_tooltip_add(app->ui, "\nCoarsened: these may be a neighbour's");
}

static void write_func(hl_app *app, const hl_node *node) {
    const hl_func *func = node->func;
    char *name = hl_printable(func->name), *pipeline = hl_printable(func->pipeline), *type = hl_func_type_text(func);
    hl_ui_tooltip_add(app->ui, "Func\t%s\nPipeline\t%s\nType\t%s\nBounds\t", name, *pipeline ? pipeline : "unknown",
                      *type ? type : "unknown");
    for (unsigned d = 0; d < func->dims; d++)
        hl_ui_tooltip_add(app->ui, "[%lld, %lld) ", (long long)node->box.min[d], (long long)node->box.max[d]);
    hl_ui_tooltip_add(app->ui, "%s\nStores\t%s\nLoads\t%s\n", func->dims ? "" : "none",
                      hl_count_text(func->figures.stores).text, hl_count_text(func->figures.loads).text);
    if (func->figures.nan_stores || func->figures.inf_stores)
        hl_ui_tooltip_add(app->ui, "NaN, Inf stored\t%s, %s\n", hl_count_text(func->figures.nan_stores).text,
                          hl_count_text(func->figures.inf_stores).text);
    if (hl_node_is_sliced(node)) {
        char *slice = hl_node_slice_text(node);
        hl_ui_tooltip_add(app->ui, "Slice on show\t%s; its settings have the others\n", slice);
        free(slice);
    }
    hl_node_explain_time(app, node);
    hl_ui_tooltip_add(app->ui, "Drag to move it, double-click to zoom to it, right-click for its settings");
    free(name);
    free(pipeline);
    free(type);
}

void hl_node_tooltip(hl_app *app, const hl_node *node) {
    const hl_ui_input *input = hl_ui_get_input(app->ui);
    hl_address element;
    if (!hl_ui_tooltip(app->ui, app->canvas->view, "%s", ""))
        return;
    if (node->as_card)
        hl_node_time_tooltip(app, node);
    else if (hl_node_element_at(node, input->x, input->y, &element))
        write_element(app, node, element);
    else
        write_func(app, node);
}
