/* A sampled Func's card, which stands where a traced one has its picture: its time, its heap, and the threads at it. */
#include "monitor/window/canvas/canvas_state.h"

#include <math.h>
#include <stdlib.h>

#define DOT_PITCH 9.0F
#define HEADER_HEIGHT 19.0F
#define FOOTER_HEIGHT 17.0F

const hl_sampled_func *hl_node_sampled(const hl_app *app, const hl_node *node) {
    return node->sampled < 0 ? NULL : &app->sampled->funcs.items[node->sampled];
}

static const hl_sampled_pipeline *pipeline_of(const hl_app *app, const hl_sampled_func *func) {
    return &app->sampled->pipelines.items[func->pipeline];
}

/* By the share of all pipelines' time, so that the hottest Func of one that hardly runs does not stand out. */
static hl_colour heat_of(const hl_app *app, const hl_sampled_func *func) {
    const hl_sampled_pipeline *pipeline = pipeline_of(app, func);
    double share = hl_sampled_share(func->own, pipeline->work).fraction * pipeline->weight;
    return hl_heat_colour(app->sampled->hottest > 0 ? share / app->sampled->hottest : 0);
}

/* Cuts them off the right of `*row`: a dot for each thread that produces the Func, a ring for each that consumes it. */
static void draw_threads(hl_app *app, const hl_sampled_func *func, hl_rect *row, float room) {
    size_t count = app->canvas->activity ? func->producing.count + func->consuming.count : 0;
    /* Many threads overlap, and so still show how many they are. */
    float pitch = fminf(DOT_PITCH, (room - DOT_PITCH) / (float)HL_MAX(count, 1));
    for (size_t i = 0; i < count && pitch > 0; i++) {
        bool producing = i < func->producing.count;
        uint32_t thread = producing ? func->producing.items[i] : func->consuming.items[i - func->producing.count];
        hl_rect dot = {row->x + row->w - 8, row->y + (row->h - 8) / 2, 8, 8};
        hl_ui_round(app->ui, hl_inset(dot, -1, -1), 5, HL_COLOUR_PANEL);
        hl_ui_round(app->ui, dot, 4, hl_colour_thread(thread));
        if (!producing)
            hl_ui_round(app->ui, hl_inset(dot, 2, 2), 2, HL_COLOUR_PANEL);
        hl_ui_name(app->ui, dot, "thread %s %s %s", hl_thread_text(app->look.stream, thread).text,
                   producing ? "produces" : "consumes", func->name);
        hl_cut_right(row, i + 1 < count ? pitch : DOT_PITCH + 2);
    }
}

static bool fits(hl_ui *ui, int style, const char *text, float width) {
    return hl_ui_text_width(ui, style, text) <= width;
}

static void draw_heap(hl_app *app, const hl_sampled_func *func, hl_rect row) {
    bool live = app->canvas->liveness && func->live_bytes;
    if (!func->allocations && !live)
        return;
    hl_rect lamp = hl_centered(hl_cut_left(&row, 7), 7, 7);
    hl_cut_left(&row, HL_GAP_SIZE);
    if (live) {
        hl_ui_fill(app->ui, lamp, HL_COLOUR_REALIZED);
        hl_ui_name(app->ui, lamp, "allocated %s", func->name);
    } else {
        hl_ui_outline(app->ui, lamp, 1, HL_COLOUR_FAINT);
    }
    hl_short_text bytes = hl_bytes_text((double)(live ? func->live_bytes : func->peak_bytes));
    if (fits(app->ui, HL_TEXT_SMALL, bytes.text, row.w))
        hl_ui_text(app->ui, row, HL_TEXT_SMALL, live ? HL_COLOUR_REALIZED : HL_COLOUR_DIM, "%s", bytes.text);
}

static void draw_time(hl_app *app, const hl_sampled_func *func, hl_rect area, hl_colour ink) {
    hl_ui *ui = app->ui;
    const hl_sampled_pipeline *pipeline = pipeline_of(app, func);
    if (!func->own.samples) {
        const char *words = func->input ? "input" : "no sample";
        if (func->merged_into >= 0)
            hl_ui_text(ui, area, HL_TEXT_SMALL, HL_COLOUR_DIM, "with %s",
                       app->sampled->funcs.items[func->merged_into].name);
        else if (fits(ui, HL_TEXT_SMALL, words, area.w))
            hl_ui_text(ui, area, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s", words);
        return;
    }
    hl_shown_share share = hl_sampled_share(func->own, pipeline->work);
    int style = area.h >= 26 && area.w >= 110 ? HL_TEXT_TITLE : area.h >= 15 ? HL_TEXT_BOLD : HL_TEXT_SMALL;
    hl_short_text time = hl_time_a_run(func->own, pipeline);
    float beside_time = area.w - 3 - hl_ui_text_width(ui, HL_TEXT_SMALL, time.text);
    if (!fits(ui, style, share.text.text, beside_time) && fits(ui, HL_TEXT_SMALL, share.text.text, beside_time))
        style = HL_TEXT_SMALL;
    hl_ui_name(ui, area, "share %s %s", func->name, share.text.text);
    hl_cut_left(&area, hl_ui_text(ui, area, style, ink, "%s", share.text.text) + 3);
    style = style == HL_TEXT_TITLE && fits(ui, 0, time.text, area.w) ? 0 : HL_TEXT_SMALL;
    if (fits(ui, style, time.text, area.w))
        hl_ui_text(ui, area, style | HL_TEXT_RIGHT, ink, "%s", time.text);
}

/* With room for three rows, the time has the middle one, and that alone has the heat's colour. */
static void draw_full(hl_app *app, const hl_node *node, hl_rect area, hl_colour heat) {
    const hl_sampled_func *func = hl_node_sampled(app, node);
    hl_rect header = hl_cut_top(&area, HEADER_HEIGHT), footer = hl_cut_bottom(&area, FOOTER_HEIGHT);
    hl_ui_fill(app->ui, header, node == hl_canvas_picked(app) ? HL_COLOUR_PICKED : HL_COLOUR_PANEL);
    hl_ui_fill(app->ui, area, heat);
    hl_ui_fill(app->ui, footer, HL_COLOUR_PANEL);
    const char *name = hl_node_title(app, node);
    header = hl_inset(header, 6, 0);
    hl_ui_text(app->ui, header,
               fits(app->ui, HL_TEXT_BOLD, name, header.w) ? HL_TEXT_BOLD : HL_TEXT_SMALL | HL_TEXT_KEEP_END,
               HL_COLOUR_TEXT, "%s", name);
    draw_time(app, func, hl_inset(area, area.w > 100 ? 6 : 4, 0), hl_ink_for(heat));
    footer = hl_inset(footer, 6, 0);
    draw_threads(app, func, &footer, footer.w * (func->allocations ? 0.5F : 1));
    draw_heap(app, func, footer);
}

static void draw_brief(hl_app *app, const hl_node *node, hl_rect area, hl_colour heat) {
    hl_ui *ui = app->ui;
    const hl_sampled_func *func = hl_node_sampled(app, node);
    hl_colour ink = hl_ink_for(heat);
    hl_ui_fill(ui, area, heat);
    if (app->canvas->liveness && func->live_bytes) {
        hl_rect strip = {area.x, area.y + area.h - 2, area.w, 2};
        hl_ui_fill(ui, strip, HL_COLOUR_REALIZED);
        hl_ui_name(ui, strip, "allocated %s", func->name);
    }
    if (area.h < 11)
        return;
    area = hl_inset(area, 3, area.h >= 28 ? 1 : 0);
    hl_rect first = area.h >= 24 ? hl_cut_top(&area, area.h / 2) : area;
    if (first.y == area.y) {
        hl_shown_share share = hl_sampled_share(func->own, pipeline_of(app, func)->work);
        float width = hl_ui_text_width(ui, HL_TEXT_SMALL, share.text.text);
        if (share.fraction >= 0.01 && first.w > width + 20)
            hl_ui_text(ui, hl_cut_right(&first, width + 2), HL_TEXT_SMALL | HL_TEXT_RIGHT, ink, "%s", share.text.text);
    } else {
        draw_threads(app, func, &area, area.w - 34);
        draw_time(app, func, area, ink);
    }
    hl_ui_text(ui, first, HL_TEXT_SMALL | HL_TEXT_KEEP_END, ink, "%s", hl_node_title(app, node));
}

static void draw_inlined(hl_app *app, const hl_node *node) {
    hl_rect area = hl_inset(node->rect, 6, 0);
    if (area.h >= 11)
        hl_ui_text(app->ui, hl_cut_top(&area, fminf(area.h, HEADER_HEIGHT)), HL_TEXT_SMALL | HL_TEXT_KEEP_END,
                   HL_COLOUR_DIM, "%s", hl_node_title(app, node));
    if (area.h >= 11)
        hl_ui_text(app->ui, area, HL_TEXT_SMALL, HL_COLOUR_FAINT, "%s", hl_node_is_inlined(node) ? "inlined" : "input");
}

static void draw_sampled(hl_app *app, const hl_node *node) {
    const hl_sampled_func *func = hl_node_sampled(app, node);
    hl_rect area = node->rect;
    hl_colour heat = heat_of(app, func);
    /* The Func's colour, as on the timeline. */
    hl_ui_fill(app->ui, hl_cut_left(&area, area.w > 60 ? 4 : 2), hl_app_func_colour(app, func->name));
    if (area.h >= HEADER_HEIGHT + FOOTER_HEIGHT + 15)
        draw_full(app, node, area, heat);
    else
        draw_brief(app, node, area, heat);
}

void hl_node_draw_time_card(hl_app *app, const hl_node *node) {
    hl_ui_name(app->ui, node->rect, "card %s", node->name);
    (node->sampled < 0 ? draw_inlined : draw_sampled)(app, node);
    hl_node_draw_frame(app, node);
    if (node == hl_canvas_picked(app)) {
        hl_ui_outline(app->ui, hl_inset(node->rect, -1, -1), 1.5F, 0xffffffffU);
        hl_ui_name(app->ui, node->rect, "picked %s", node->name);
    }
}

void hl_node_draw_time_note(hl_app *app, const hl_node *node, hl_rect *row) {
    hl_ui *ui = app->ui;
    const hl_sampled_func *func = hl_node_sampled(app, node);
    if (!func || !func->own.samples)
        return;
    hl_shown_share share = hl_sampled_share(func->own, pipeline_of(app, func)->work);
    hl_short_text time = hl_time_a_run(func->own, pipeline_of(app, func));
    char text[80];
    snprintf(text, sizeof text, "%s · %s", share.text.text, time.text);
    if (!fits(ui, HL_TEXT_SMALL, text, row->w - 8))
        snprintf(text, sizeof text, "%s", share.text.text);
    if (!fits(ui, HL_TEXT_SMALL, text, row->w - 8))
        return;
    hl_rect badge = hl_cut_left(row, hl_ui_text_width(ui, HL_TEXT_SMALL, text) + 8);
    hl_colour heat = heat_of(app, func);
    hl_ui_round(ui, hl_centered(badge, badge.w, fminf(badge.h, 15)), 3, heat);
    hl_ui_text(ui, badge, HL_TEXT_SMALL | HL_TEXT_CENTER, hl_ink_for(heat), "%s", text);
    hl_ui_name(ui, badge, "share %s %s", func->name, share.text.text);
    hl_cut_left(row, HL_PAD);
}

void hl_node_draw_time_marks(hl_app *app, const hl_node *node) {
    const hl_sampled_func *func = hl_node_sampled(app, node);
    if (!func || node->rect.h < 2 * FOOTER_HEIGHT)
        return;
    hl_rect area = node->rect, footer = hl_cut_bottom(&area, FOOTER_HEIGHT);
    if (app->canvas->liveness && func->live_bytes)
        hl_ui_fill(app->ui, footer, hl_fade(HL_COLOUR_PANEL, 0.85F));
    footer = hl_inset(footer, 6, 0);
    draw_threads(app, func, &footer, footer.w / 2);
    if (app->canvas->liveness && func->live_bytes)
        draw_heap(app, func, footer);
}

static void list_threads(hl_app *app, const char *label, const uint32_t *threads, size_t count) {
    enum { MOST_NAMED = 6 };
    if (count)
        hl_ui_tooltip_add(app->ui, "%s\t", label);
    for (size_t i = 0; i < HL_MIN(count, MOST_NAMED); i++)
        hl_ui_tooltip_add(app->ui, "%s%s", i ? ", " : "", hl_thread_text(app->look.stream, threads[i]).text);
    if (count > MOST_NAMED)
        hl_ui_tooltip_add(app->ui, " and %zu more", count - MOST_NAMED);
    if (count)
        hl_ui_tooltip_add(app->ui, "\n");
}

void hl_node_explain_time(hl_app *app, const hl_node *node) {
    hl_ui *ui = app->ui;
    const hl_sampled_func *func = hl_node_sampled(app, node);
    if (!func) {
        if (hl_node_is_inlined(node))
            hl_ui_tooltip_add(ui, "It has no loop of its own in the untraced code: it is inlined, and its time is "
                                  "part of its consumers'.\n");
        return;
    }
    if (!func->input)
        hl_sampled_explain(app, func);
    list_threads(app, "Produced by", func->producing.items, func->producing.count);
    list_threads(app, "Consumed by", func->consuming.items, func->consuming.count);
}

void hl_node_time_tooltip(hl_app *app, const hl_node *node) {
    const hl_sampled_func *func = hl_node_sampled(app, node);
    char *name = hl_printable(node->name), *pipeline = hl_printable(app->sampled->pipelines.items[node->pipeline].name);
    if (func && func->whole)
        hl_ui_tooltip_add(app->ui, "Pipeline\t%s, whose Funcs are unknown\n", pipeline);
    else
        hl_ui_tooltip_add(app->ui, "%s\t%s\nPipeline\t%s\n", func && func->input ? "Input" : "Func", name, pipeline);
    hl_node_explain_time(app, node);
    hl_ui_tooltip_add(app->ui, "%sClick to select it, drag to move it",
                      !func || func->input || func->whole ? ""
                                                          : "Its time includes the Funcs that are inlined into it.\n");
    free(name);
    free(pipeline);
}
