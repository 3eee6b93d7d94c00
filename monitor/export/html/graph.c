/* The dataflow graph, drawn as a version history is: a row for each Func, and a lane down to its last consumer. That
 * stays legible with hundreds of Funcs, and leaves room for the figures of each. */
#include "monitor/export/html/sections.h"

#include <stdlib.h>

enum { ROW = 24, LANE = 16, MOST_LANES = 24 };

static int centre(size_t index, int pitch) {
    return (int)index * pitch + pitch / 2;
}

/* A Func takes the first lane that is free, which may be that of a producer whose last consumer it is. */
static size_t assign_lanes(const hl_shown_pipeline *pipeline, size_t *lanes) {
    size_t count = pipeline->funcs.count, used = 1, busy_until[MOST_LANES] = {0};
    size_t *last_consumers = hl_alloc(count, sizeof *last_consumers);
    for (size_t i = 0; i < count; i++)
        for (size_t p = 0; p < pipeline->funcs.items[i].producers.count; p++)
            last_consumers[pipeline->funcs.items[i].producers.items[p]] = i;
    for (size_t i = 0; i < count; i++) {
        while (lanes[i] + 1 < MOST_LANES && busy_until[lanes[i]] > i)
            lanes[i]++;
        busy_until[lanes[i]] = HL_MAX(busy_until[lanes[i]], last_consumers[i]);
        used = HL_MAX(used, lanes[i] + 1);
    }
    free(last_consumers);
    return used;
}

static void put_lanes(hl_page *page, const hl_shown_pipeline *pipeline) {
    const hl_shown_func *funcs = pipeline->funcs.items;
    size_t count = pipeline->funcs.count, *lanes = hl_alloc(count, sizeof *lanes);
    hl_html(page->out, "<svg width=\"%zu\" height=\"%zu\">", LANE * assign_lanes(pipeline, lanes), ROW * count);
    for (size_t to = 0; to < count; to++) {
        for (size_t p = 0; p < funcs[to].producers.count; p++) {
            size_t from = funcs[to].producers.items[p];
            int x = centre(lanes[from], LANE), y = centre(to, ROW);
            if (from < to)
                hl_html(page->out, "<path d=\"M%d %dV%dQ%d %d %d %d\" stroke=\"#%06x\"><title>%s → %s</title></path>\n",
                        x, centre(from, ROW), y - ROW * 2 / 3, x, y, centre(lanes[to], LANE), y,
                        hl_page_colour(page, funcs[from].name), funcs[from].name, funcs[to].name);
        }
    }
    for (size_t i = 0; i < count; i++)
        hl_html(page->out, "<circle cx=\"%d\" cy=\"%d\" r=\"5\" fill=\"#%06x\"/>", centre(lanes[i], LANE),
                centre(i, ROW), hl_page_colour(page, funcs[i].name));
    hl_html(page->out, "</svg>");
    free(lanes);
}

static void put_func(hl_page *page, const hl_shown_pipeline *pipeline, const hl_shown_func *func, double largest) {
    hl_page_bar(page, func->name, hl_page_colour(page, func->name), largest > 0 ? func->share / largest : 0,
                func->share > 0 ? hl_share_text(func->share).text : "");
    hl_html(page->out, "<small>%s", func->is_input ? "input" : "");
    for (size_t p = 0; p < func->producers.count; p++)
        hl_html(page->out, "%s%s", p ? ", " : "reads ", pipeline->funcs.items[func->producers.items[p]].name);
    hl_html(page->out, "</small>\n");
}

void hl_put_graph(hl_page *page, const hl_shown_pipeline *pipeline) {
    if (!pipeline->funcs.count) {
        hl_page_missing(page, "The graph needs the pipeline's statement, or a trace:", page->to_trace);
        return;
    }
    double largest = 0;
    for (size_t i = 0; i < pipeline->funcs.count; i++)
        largest = HL_MAX(largest, pipeline->funcs.items[i].share);
    hl_html(page->out, "<div class=\"graph\">");
    put_lanes(page, pipeline);
    hl_html(page->out, "<div class=\"bars\">");
    for (size_t i = 0; i < pipeline->funcs.count; i++)
        put_func(page, pipeline, &pipeline->funcs.items[i], largest);
    hl_html(page->out, "</div></div><p>Data flows down.%s</p>\n",
            pipeline->basis == HL_BY_WORK ? " Bars are shares of the loads and stores."
            : pipeline->basis             ? " Bars are shares of the time."
                                          : "");
}
