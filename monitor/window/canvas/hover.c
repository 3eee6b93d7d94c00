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
    double scale_x = node->picture.w / (double)node->bounds.width,
           scale_y = node->picture.h / (double)node->bounds.height;
    double column = floor((x - node->picture.x) / scale_x), row = floor((y - node->picture.y) / scale_y);
    if (slice->part >= node->func->parts.count || column < 0 || column >= (double)node->bounds.width || row < 0 ||
        row >= (double)node->bounds.height)
        return false;
    int64_t at_x = node->bounds.x + (int64_t)column, at_y = node->bounds.y + (int64_t)row;
    /* An element far smaller than a pixel could never be hit exactly. */
    double nearest = DOT_REACH;
    for (size_t i = 0; i < node->raster.dots.count; i++) {
        hl_dot dot = node->raster.dots.items[i];
        double apart = hypot(((double)(dot.x - node->bounds.x) - column) * scale_x,
                             ((double)(dot.y - node->bounds.y) - row) * scale_y);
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

static void write_heading(FILE *out, const hl_app *app, const hl_node *node, const hl_address *at) {
    char *name = hl_printable(hl_app_func_name(app, at->func));
    fprintf(out, "%s(", name);
    free(name);
    for (int d = 0; d < (int)node->func->dims; d++) {
        fprintf(out, "%s%d", d ? ", " : "", at->coords[d]);
        if (d == node->slice.channel_axis && node->slice.channels > 1)
            fprintf(out, "..%lld", (long long)at->coords[d] + node->slice.channels - 1);
    }
    fputc(')', out);
    if (node->func->parts.count > 1)
        fprintf(out, "[%d]", at->value_index);
}

enum { VALUE, STORES, LOADS, REDUNDANT, REUSE, STORED_BY, LOADED_BY, FACT_COUNT };

/* Empty if the element has no such fact. */
static hl_short_text fact_text(const hl_stream *stream, const hl_element *element, int fact) {
    hl_short_text text = {""};
    switch (fact) {
    case VALUE:
        if (element->stores || element->loads)
            snprintf(text.text, sizeof text.text, "%s", hl_value_text(element->value.type, element->value.bits).text);
        return text;
    case STORES:
        return hl_count_text(element->stores);
    case LOADS:
        return hl_count_text(element->loads);
    case REDUNDANT:
        return element->redundant_stores ? hl_count_text(element->redundant_stores) : text;
    case REUSE:
        return element->reuse_distance ? hl_count_text(element->reuse_distance) : text;
    case STORED_BY:
        return element->store_thread ? hl_thread_text(stream, element->store_thread) : text;
    default:
        return element->load_thread ? hl_thread_text(stream, element->load_thread) : text;
    }
}

static void write_element(FILE *out, const hl_app *app, const hl_node *node, hl_address at) {
    static const char *const labels[FACT_COUNT] = {"Value",          "Stores",           "Loads",           "Redundant",
                                                   "Reuse, packets", "Stored by thread", "Loaded by thread"};
    hl_element channels[4];
    size_t count = HL_MIN(HL_MAX(node->slice.channels, 1), HL_COUNT(channels));
    bool touched = false;
    write_heading(out, app, node, &at);
    for (size_t c = 0; c < count; c++) {
        touched |= hl_func_element(node->func, node->slice.part, at.coords, &channels[c]);
        if (c + 1 < count)
            at.coords[node->slice.channel_axis]++;
    }
    for (int fact = 0; touched && fact < FACT_COUNT; fact++) {
        hl_short_text texts[HL_COUNT(channels)];
        bool alike = true;
        for (size_t c = 0; c < count; c++) {
            texts[c] = fact_text(app->look.stream, &channels[c], fact);
            alike &= strcmp(texts[c].text, texts[0].text) == 0;
        }
        if (alike && !texts[0].text[0])
            continue;
        fprintf(out, "\n%s\t", labels[fact]);
        for (size_t c = 0; c < (alike && fact >= STORED_BY ? 1 : count); c++)
            fprintf(out, "%s%s", c ? "  ·  " : "", texts[c].text[0] ? texts[c].text : "–");
    }
    if (!touched)
        fputs("\nNot loaded or stored so far", out);
    else if (hl_func_is_coarse(node->func))
        fputs("\nCoarsened: these may be a neighbour's", out);
}

static void write_func(FILE *out, const hl_node *node) {
    const hl_func *func = node->func;
    char *name = hl_printable(func->name), *pipeline = hl_printable(func->pipeline), *type = hl_func_type_text(func);
    fprintf(out, "Func\t%s\nPipeline\t%s\nType\t%s\nBounds\t", name, *pipeline ? pipeline : "unknown",
            *type ? type : "unknown");
    for (unsigned d = 0; d < func->dims; d++)
        fprintf(out, "[%lld, %lld) ", (long long)node->box.min[d], (long long)node->box.max[d]);
    fprintf(out, "%s\nStores\t%s\nLoads\t%s\n", func->dims ? "" : "none", hl_count_text(func->figures.stores).text,
            hl_count_text(func->figures.loads).text);
    if (func->figures.nan_stores || func->figures.inf_stores)
        fprintf(out, "NaN, Inf stored\t%s, %s\n", hl_count_text(func->figures.nan_stores).text,
                hl_count_text(func->figures.inf_stores).text);
    fputs("Drag to move it, double-click to zoom to it, right-click for its settings", out);
    free(name);
    free(pipeline);
    free(type);
}

void hl_node_tooltip(hl_app *app, const hl_node *node) {
    const hl_ui_input *input = hl_ui_get_input(app->ui);
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return;
    hl_address element;
    if (hl_node_element_at(node, input->x, input->y, &element))
        write_element(out, app, node, element);
    else
        write_func(out, node);
    fclose(out);
    hl_ui_tooltip(app->ui, app->canvas->view, "%s", text);
    free(text);
}
