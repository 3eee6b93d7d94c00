/* The strip under the canvas: one Func's scale with its histogram, and room for the key (legend_key.c). */
#include "monitor/window/canvas/canvas_state.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_THREADS = 256 };

#define KEY_WIDTH 292.0F
#define CONTROLS_WIDTH 112.0F

static void count_bins(hl_histogram *histogram, const hl_distribution *distribution, hl_scale scale, int bins,
                       bool one_a_number) {
    if (histogram->bins == bins && histogram->scale.low == scale.low && histogram->scale.high == scale.high &&
        histogram->scale.log == scale.log)
        return;
    *histogram = (hl_histogram){.bins = bins, .scale = scale};
    for (size_t p = 0; p < HL_COUNT(distribution->planes); p++) {
        size_t count = distribution->planes[p].count;
        for (size_t i = 0; i < count; i++) {
            double fraction = hl_scale_fraction(scale, distribution->planes[p].items[i]);
            int bin = one_a_number ? (int)lround(fraction * (bins - 1)) : HL_MIN(bins - 1, (int)(fraction * bins));
            histogram->shares[p][bin] += 1.0 / (double)count;
            histogram->tallest = HL_MAX(histogram->tallest, histogram->shares[p][bin]);
        }
    }
}

static void describe_bin(hl_app *app, const hl_node *node, hl_rect column, int bin, bool one_a_number) {
    static const char *const channel_names[] = {"Red", "Green", "Blue"};
    const hl_histogram *histogram = &app->canvas->histogram;
    hl_scale scale = histogram->scale;
    unsigned planes = hl_shading_planes(&node->shading);
    const char *unit = hl_mode_unit(node->shading.mode);
    if (one_a_number)
        hl_ui_tooltip(app->ui, column, "%s\t%.0f", unit, scale.low + bin);
    else
        hl_ui_tooltip(app->ui, column, "%s\t%.4g to %.4g", unit, hl_scale_number(scale, (double)bin / histogram->bins),
                      hl_scale_number(scale, (bin + 1.0) / histogram->bins));
    for (unsigned p = 0; p < planes; p++)
        hl_ui_tooltip_add(app->ui, "\n%s\t%s%.1f%%", planes > 1 ? channel_names[p] : "elements",
                          app->canvas->distribution.sampled ? "about " : "", 100 * histogram->shares[p][bin]);
}

static void draw_histogram(hl_app *app, const hl_node *node, hl_rect plot, int bins, bool one_a_number) {
    static const hl_colour channel_colours[] = {0xa0ff5a5aU, 0x9050e070U, 0x905a8cffU};
    unsigned planes = hl_shading_planes(&node->shading);
    hl_histogram *histogram = &app->canvas->histogram;
    count_bins(histogram, &app->canvas->distribution, node->shading.scale, bins, one_a_number);
    float width = plot.w / (float)bins;
    for (int bin = 0; bin < bins; bin++) {
        hl_rect column = {plot.x + (float)bin * width, plot.y, width, plot.h};
        for (unsigned p = 0; p < planes; p++) {
            double share = histogram->shares[p][bin];
            float height = share > 0 ? fmaxf(1, plot.h * (float)(share / histogram->tallest)) : 0;
            hl_ui_fill(app->ui, (hl_rect){column.x, plot.y + plot.h - height, width - (width > 6 ? 1.0F : 0), height},
                       planes > 1 ? channel_colours[p] : 0xff7c8698U);
        }
        if (hl_ui_hovered(app->ui, column))
            describe_bin(app, node, column, bin, one_a_number);
    }
    hl_ui_name(app->ui, plot, "histogram of %u", planes);
}

static void draw_scale(hl_app *app, const hl_node *node, hl_rect area) {
    hl_ui *ui = app->ui;
    hl_scale scale = node->shading.scale;
    hl_rect ticks = hl_cut_bottom(&area, 13), ramp = hl_cut_bottom(&area, 7);
    hl_cut_bottom(&area, 1);
    bool whole = node->shading.field != HL_FIELD_VALUE;
    bool one_a_number = whole && !scale.log && scale.high - scale.low < HL_MOST_BINS / 2.0;
    int bins = one_a_number ? HL_MAX(2, (int)(scale.high - scale.low) + 1) : HL_MOST_BINS;
    draw_histogram(app, node, area, bins, one_a_number);
    for (int bin = 0; bin < bins; bin++)
        hl_ui_fill(ui, (hl_rect){ramp.x + ramp.w * (float)bin / (float)bins, ramp.y, ramp.w / (float)bins, ramp.h},
                   (whole ? hl_colour_heat : hl_colour_gray)((double)bin / (bins - 1)));
    bool cut_low = node->limits.cut_low, cut_high = node->limits.cut_high;
    if (cut_low || cut_high)
        hl_ui_tooltip(ui, ticks,
                      "Some numbers lie far from the rest, and take the colour of the nearer end. A Func's settings "
                      "can include them.");
    float third = ticks.w / 3;
    hl_ui_text(ui, hl_cut_left(&ticks, third), HL_TEXT_SMALL, HL_COLOUR_DIM, "%s%s", cut_low ? "≤ " : "",
               hl_brief_number(scale.low, 4).text);
    hl_ui_text(ui, hl_cut_right(&ticks, third), HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_DIM, "%s%s",
               cut_high ? "≥ " : "", hl_brief_number(scale.high, 4).text);
    double middle = hl_scale_number(scale, 0.5);
    if (third > 50 && (!one_a_number || bins % 2))
        hl_ui_text(ui, ticks, HL_TEXT_SMALL | HL_TEXT_CENTER, HL_COLOUR_DIM, "%s",
                   hl_brief_number(fabs(middle) >= 100 ? round(middle) : middle, 3).text);
}

/* One bar of a chart of kinds. Returns whether it was clicked. */
static bool draw_kind(hl_ui *ui, hl_rect column, const char *name, double share, double tallest, hl_colour colour) {
    hl_rect plot = hl_inset(column, column.w > 8 ? 2 : 0, 0), label = hl_cut_bottom(&plot, 13);
    hl_ui_fill(ui, hl_cut_bottom(&plot, fmaxf(2, plot.h * (float)(share / fmax(tallest, 1e-9)))), colour);
    if (hl_ui_text_width(ui, HL_TEXT_SMALL, name) <= label.w)
        hl_ui_text(ui, label, HL_TEXT_SMALL | HL_TEXT_CENTER, HL_COLOUR_DIM, "%s", name);
    return hl_ui_touch(ui, column, NULL).clicked;
}

static void draw_threads(hl_app *app, hl_rect area) {
    hl_canvas *canvas = app->canvas;
    const hl_distribution *distribution = &canvas->distribution;
    size_t threads = app->look.stream->threads.count + 1, count = distribution->planes[0].count, shown = 0;
    double *shares = hl_alloc(threads, sizeof *shares), tallest = 0;
    for (size_t i = 0; i < count; i++) {
        size_t thread = HL_MIN((size_t)distribution->planes[0].items[i], threads - 1);
        shown += shares[thread] == 0;
        tallest = fmax(tallest, shares[thread] += 1.0 / (double)count);
    }
    float width = fminf(72, area.w / (float)HL_MIN(shown, MOST_THREADS));
    for (uint32_t thread = 0; thread < threads && area.w > 0; thread++) {
        if (shares[thread] == 0)
            continue;
        hl_rect column = hl_cut_left(&area, width);
        hl_short_text name = hl_thread_text(app->look.stream, thread);
        bool greyed = canvas->only_thread && canvas->only_thread != thread;
        hl_ui_name(app->ui, column, "bar of thread %s", name.text);
        if (draw_kind(app->ui, column, name.text, shares[thread], tallest,
                      hl_fade(hl_colour_thread(thread), greyed ? 0.25F : 1)))
            canvas->only_thread = canvas->only_thread == thread ? 0 : thread;
        hl_ui_tooltip(app->ui, column, "Thread\t%s\nElements\t%s%.1f%%\n%s", name.text,
                      distribution->sampled ? "about " : "", 100 * shares[thread],
                      thread ? "Click to show this thread alone" : "This trace does not say which thread made these");
    }
    free(shares);
}

static void draw_unused(hl_app *app, hl_rect area) {
    const hl_distribution *distribution = &app->canvas->distribution;
    double unused = 0, count = (double)distribution->planes[0].count;
    for (size_t i = 0; i < distribution->planes[0].count; i++)
        unused += distribution->planes[0].items[i] > 0;
    float width = fminf(150, area.w / 2);
    for (int kind = 0; kind < 2; kind++) {
        double share = (kind ? unused : count - unused) / count;
        char name[48];
        snprintf(name, sizeof name, "%s %s", kind ? "never loaded" : "loaded", hl_share_text(share).text);
        hl_rect column = hl_cut_left(&area, width);
        draw_kind(app->ui, column, name, share, 1, kind ? HL_COLOUR_UNUSED : HL_COLOUR_USED);
        hl_ui_tooltip(app->ui, column, "%s. A pipeline's output is never loaded, and is no waste.", name);
    }
}

static void choose_thread(hl_app *app, hl_rect rect) {
    const hl_stream *stream = app->look.stream;
    hl_short_text names[MOST_THREADS];
    const char *items[MOST_THREADS] = {"All threads"};
    int count = (int)HL_MAX(1, HL_MIN(stream->threads.count, MOST_THREADS)), choice = (int)app->canvas->only_thread;
    for (int i = 1; i < count; i++) {
        names[i] = hl_thread_text(stream, (uint32_t)i);
        items[i] = names[i].text;
    }
    hl_ui_menu(app->ui, rect, items, count, &choice, "Show one thread's elements alone");
    app->canvas->only_thread = (uint32_t)choice;
}

static void choose_of_two(hl_ui *ui, hl_rect rect, const char *off, const char *on, bool *value, const char *tip) {
    int choice = *value;
    hl_ui_menu(ui, rect, (const char *[]){off, on}, 2, &choice, tip);
    *value = choice;
}

static void draw_controls(hl_app *app, const hl_node *node, hl_rect area) {
    hl_canvas *canvas = app->canvas;
    hl_rect first = hl_cut_top(&area, HL_ROW), second = hl_cut_bottom(&area, HL_ROW);
    if (node->shading.mode == HL_MODE_THREAD_COVERAGE) {
        choose_of_two(app->ui, first, "By stores", "By loads", &canvas->by_loads,
                      "Colour each element by the thread of its latest store, or load. Inputs go by their loads.");
        choose_thread(app, second);
    } else if (hl_shading_has_scale(&node->shading)) {
        choose_of_two(app->ui, first, "Linear", "Logarithmic", &canvas->log, "How numbers become colours\nKey\tg");
        choose_of_two(app->ui, second, "Per Func", "Across Funcs", &canvas->shared_scale,
                      "Whether each Func has a range of its own, or all share one\nKey\tc");
    }
}

static void draw_title(hl_app *app, const hl_node *node, hl_rect area) {
    hl_mode mode = node->shading.mode;
    bool scaled = hl_shading_has_scale(&node->shading);
    hl_ui_tooltip(app->ui, area, "%s\nThe legend is about the Func under the pointer, or the selected one.",
                  hl_mode_help(mode));
    hl_ui_name(app->ui, area, "legend %s %s", node->func->name, hl_mode_names[mode]);
    hl_ui_text(app->ui, hl_cut_top(&area, 18), HL_TEXT_BOLD, HL_COLOUR_TEXT, "%s",
               hl_app_func_name(app, node->func->index));
    hl_ui_text(app->ui, hl_cut_top(&area, 15), HL_TEXT_SMALL, HL_COLOUR_DIM, "%s", hl_mode_titles[mode]);
    if (scaled)
        hl_ui_text(app->ui, area, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s%s", hl_mode_unit(mode),
                   app->canvas->log ? ", log scale" : "");
}

void hl_legend_draw(hl_app *app, hl_rect area, bool controls) {
    const hl_node *node = app->canvas->subject;
    hl_ui_fill(app->ui, area, HL_COLOUR_PANEL);
    hl_ui_fill(app->ui, hl_cut_top(&area, 1), HL_COLOUR_BORDER);
    area = hl_inset(area, HL_PAD, 4.5F);
    if (!node && app->sampled->untraced) {
        hl_time_legend_draw(app, area);
        return;
    }
    if (area.w >= KEY_WIDTH + 260 + (controls ? CONTROLS_WIDTH : 0))
        hl_legend_draw_key(app, hl_cut_right(&area, KEY_WIDTH));
    if (!node)
        return;
    draw_title(app, node, hl_cut_left(&area, 104));
    hl_rect chart =
        hl_inset(hl_cut_left(&area, fminf(440, area.w - (controls ? CONTROLS_WIDTH + HL_PAD : 0))), HL_PAD, 0);
    if (controls)
        draw_controls(app, node, hl_cut_left(&area, CONTROLS_WIDTH));
    const hl_distribution *distribution = &app->canvas->distribution;
    if (!distribution->planes[0].count && !distribution->planes[1].count && !distribution->planes[2].count)
        hl_ui_text(app->ui, chart, HL_TEXT_CENTER, HL_COLOUR_FAINT, "Nothing to show yet");
    else if (node->shading.mode == HL_MODE_THREAD_COVERAGE)
        draw_threads(app, chart);
    else if (node->shading.mode == HL_MODE_UNUSED)
        draw_unused(app, chart);
    else
        draw_scale(app, node, chart);
}
