/* The Profile panel for an untraced pipeline: its runs with their spread, and where its threads' time goes. */
#include "monitor/window/panels/panel_state.h"

#include <math.h>
#include <stdlib.h>

#define SHARE_WIDTH 96.0F
#define TIME_WIDTH 72.0F

enum { BINS = 48, MOST_CALLS = 6 };

static hl_short_text duration_or_none(uint64_t time) {
    return time ? hl_duration_text((double)time) : (hl_short_text){"-"};
}

static void draw_runs(hl_ui *ui, hl_rect *area, const hl_timed_pipeline *all) {
    const hl_durations *warm = &all->warm;
    const hl_key_figure figures[] = {
        {"median run", duration_or_none(hl_durations_quantile(warm, 0.5)), "Of the warm runs: all but the first."},
        {"least", duration_or_none(warm->min), "The shortest warm run."},
        {"most", duration_or_none(warm->count ? warm->max : 0), "The longest warm run."},
        {"runs", hl_count_text(all->runs), "The program's calls of the pipeline, without bounds queries."},
        {"first run, cold", duration_or_none(all->cold), "It starts the threads, and finds memory and caches cold."},
        {"compiling", duration_or_none(all->compile_time), "All its JIT compilations, which are no part of its runs."},
        {"threads", hl_count_text(all->threads), "The most that worked for one run."},
        {"peak heap", hl_bytes_text((double)all->peak_bytes), "The most heap memory that it held at once."},
        {"allocations a run", hl_rounded_text((double)all->allocations / (double)HL_MAX(all->runs - all->traced, 1)),
         "Calls of halide_malloc."},
    };
    hl_key_figures(ui, area, figures, HL_COUNT(figures));
}

/* A few very slow runs would squeeze the rest into one bar, so the last bar has all from the 99th percentile up. */
static void draw_spread(hl_ui *ui, hl_rect *area, const hl_durations *warm) {
    uint64_t low = warm->min, high = hl_durations_quantile(warm, 0.99);
    if (warm->kept.count < 5 || high <= low)
        return;
    size_t counts[BINS] = {0}, most = 0;
    double width = (double)(high - low) / BINS;
    for (size_t i = 0; i < warm->kept.count; i++) {
        size_t *count = &counts[(int)fmin(BINS - 1, (double)(warm->kept.items[i] - low) / width)];
        *count += 1;
        most = HL_MAX(most, *count);
    }
    hl_heading(ui, area, "Spread of the warm runs", "How many runs took how long.");
    hl_rect plot = hl_cut_top(area, 36), ticks = hl_cut_top(area, HL_LINE);
    hl_ui_fill(ui, plot, HL_COLOUR_GROUND);
    for (int bin = 0; bin < BINS; bin++) {
        hl_rect column = {plot.x + plot.w * (float)bin / BINS, plot.y, plot.w / BINS, plot.h}, bar = column;
        bar.w -= 1;
        if (counts[bin])
            hl_ui_fill(ui, hl_cut_bottom(&bar, fmaxf(1, plot.h * (float)counts[bin] / (float)most)), HL_COLOUR_ACCENT);
        if (hl_ui_hovered(ui, column))
            hl_ui_tooltip(ui, column, "%s of the runs took %s to %s",
                          hl_share_text((double)counts[bin] / (double)warm->kept.count).text,
                          hl_duration_text((double)low + bin * width).text,
                          hl_duration_text(bin + 1 < BINS ? (double)low + (bin + 1) * width : (double)warm->max).text);
    }
    hl_ui_text(ui, hl_cut_left(&ticks, ticks.w / 2), HL_TEXT_SMALL, HL_COLOUR_DIM, "%s",
               hl_duration_text((double)low).text);
    hl_ui_text(ui, ticks, HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_DIM, "%s%s", high < warm->max ? "≥ " : "",
               hl_duration_text((double)high).text);
}

static void draw_share(hl_ui *ui, hl_rect *area, const hl_sampled_pipeline *pipeline, const char *label,
                       hl_sampled part, const char *tip) {
    hl_rect row = hl_cut_top(area, HL_LINE + 2), rest = row;
    hl_rect time = hl_cut_right(&rest, TIME_WIDTH), share = hl_cut_right(&rest, SHARE_WIDTH);
    hl_ui_text(ui, rest, 0, part.samples ? HL_COLOUR_TEXT : HL_COLOUR_FAINT, "%s", label);
    hl_share_draw(ui, share, hl_sampled_share(part, pipeline->work));
    hl_ui_text(ui, time, HL_TEXT_RIGHT, part.samples ? HL_COLOUR_DIM : HL_COLOUR_FAINT, "%s",
               part.samples ? hl_time_a_run(part, pipeline).text : "-");
    if (hl_ui_hovered(ui, row) && hl_ui_tooltip(ui, row, "%s", "")) {
        hl_share_explain(ui, label, part, pipeline);
        hl_ui_tooltip_add(ui, "%s", tip);
    }
}

static void draw_kinds(hl_ui *ui, hl_rect *area, const hl_sampled_pipeline *pipeline) {
    static const struct {
        hl_probe_kind kind;
        const char *label, *tip;
    } kinds[] = {
        {HL_SAMPLE_PIPELINE, "Its own code", "The loops that Halide compiled."},
        {HL_SAMPLE_LIBM, "libm", "Calls such as expf and powf, which take one lane at a time."},
        {HL_SAMPLE_ALLOCATOR, "Allocator", "halide_malloc, halide_free and what they call."},
        {HL_SAMPLE_KERNEL, "Kernel", "Mostly page faults, where fresh memory is first touched."},
        {HL_SAMPLE_OTHER, "Other functions", "Such as memcpy, or an extern stage."},
        {HL_SAMPLE_UNKNOWN, "Unknown code", "Nothing is known of the address, or the samples were lost."},
    };
    hl_rect rest =
        hl_heading(ui, area, "Where its work goes", "Each share is of the pipeline's samples, less waiting.");
    hl_ui_text(ui, rest, HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_DIM, "a run");
    for (size_t i = 0; i < HL_COUNT(kinds); i++)
        draw_share(ui, area, pipeline, kinds[i].label, pipeline->times->by_kind[kinds[i].kind], kinds[i].tip);
    hl_heading(ui, area, "Of that, in no Func", "The rest is in the Funcs panel.");
    draw_share(ui, area, pipeline, "Checks and set-up", pipeline->times->setup,
               "Assertions and bounds, before any loop.");
    draw_share(ui, area, pipeline, "Unattributed", pipeline->times->unattributed,
               "No Func could be found for these samples.");
}

static int most_time_first(const void *a, const void *b) {
    uint64_t left = ((const hl_timed_call *)a)->own.time, right = ((const hl_timed_call *)b)->own.time;
    return (left < right) - (left > right);
}

static void draw_calls(hl_ui *ui, hl_rect *area, const hl_sampled_pipeline *pipeline) {
    size_t count = pipeline->times->calls.count;
    if (!count)
        return;
    hl_timed_call *calls = hl_memdup(pipeline->times->calls.items, count * sizeof *calls);
    qsort(calls, count, sizeof *calls, most_time_first);
    for (size_t i = 0; i < HL_MIN(count, MOST_CALLS) && calls[i].own.samples; i++) {
        if (i == 0)
            hl_heading(ui, area, "Functions that it calls",
                       "The hottest. Their time is also that of the calling Func.");
        draw_share(ui, area, pipeline, calls[i].name, calls[i].own, "Its time is also that of the calling Func.");
    }
    free(calls);
}

static void draw_waiting(hl_ui *ui, hl_rect *area, const hl_timed_pipeline *all) {
    double waiting = (double)hl_timed_waiting(all), busy = (double)all->busy;
    if (waiting + busy <= 0)
        return;
    hl_heading(ui, area, "Its threads", "In all warm runs, whichever is picked.");
    hl_fact(ui, area, "Waiting", "The share of its threads' time in a run in which they had no task.",
            "%s of the time of %s thread%s", hl_share_text(waiting / (waiting + busy)).text,
            hl_count_text(all->threads).text, all->threads == 1 ? "" : "s");
    hl_fact(ui, area, "Tasks a run", "Of all its parallel loops.", "%s",
            hl_rounded_text((double)all->tasks / (double)HL_MAX(all->warm.count, 1)).text);
}

static void draw_gpu(hl_ui *ui, hl_rect *area, const hl_timed_pipeline *all) {
    if (all->gpu.count)
        hl_heading(ui, area, "GPU", "Launches, copies and waits in all runs, timed on the host.");
    for (size_t i = 0; i < all->gpu.count; i++) {
        const hl_timed_gpu *gpu = &all->gpu.items[i];
        const char *label = gpu->kind == HL_INTERVAL_KERNEL      ? gpu->name
                            : gpu->kind == HL_INTERVAL_TO_DEVICE ? "Copies to device"
                            : gpu->kind == HL_INTERVAL_TO_HOST   ? "Copies to host"
                                                                 : "Waits for device";
        double count = (double)HL_MAX(gpu->count, 1);
        hl_fact(ui, area, label, label, "%s × %s%s%s", hl_count_text(gpu->count).text,
                hl_duration_text((double)gpu->time / count).text, gpu->bytes ? ", " : "",
                gpu->bytes ? hl_bytes_text((double)gpu->bytes / count).text : "");
    }
}

void hl_sampled_times_draw(hl_app *app, hl_rect area) {
    hl_ui *ui = app->ui;
    hl_profile_panel *panel = &app->panels->profile_panel;
    const hl_sampled_pipeline *pipeline = hl_untraced_heading(app, &area);
    hl_rect page = hl_inset(hl_ui_begin_scroll(ui, area, &panel->scroll, panel->height), HL_PAD, 0);
    float top = page.y;
    page.h = 1e6F;
    draw_runs(ui, &page, pipeline->all);
    draw_spread(ui, &page, &pipeline->all->warm);
    if (pipeline->work.samples < HL_ENOUGH_SAMPLES)
        hl_ui_paragraph(ui, &page, HL_TEXT_SMALL, HL_COLOUR_WARNING, "With so few samples the shares are rough. %s",
                        pipeline->of_one_run ? "All runs together have more." : "Run the pipeline more often.");
    draw_kinds(ui, &page, pipeline);
    draw_waiting(ui, &page, pipeline->all);
    draw_calls(ui, &page, pipeline);
    draw_gpu(ui, &page, pipeline->all);
    hl_ui_end_scroll(ui, &panel->scroll);
    if (fabsf(panel->height - (page.y - top + HL_PAD)) > 1)
        hl_ui_animate(ui);
    panel->height = page.y - top + HL_PAD;
}
