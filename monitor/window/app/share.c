/* How a share of the samples is shown. */
#include "monitor/analysis/times/summary.h"
#include "monitor/window/app/sampled.h"

#include <math.h>

#define FIGURE_WIDTH 40.0F

enum { FEW_SAMPLES = 10 };

hl_shown_share hl_sampled_share(hl_sampled part, hl_sampled whole) {
    hl_shown_share share = {.fraction = whole.time ? fmin(1, (double)part.time / (double)whole.time) : 0};
    share.rough = part.samples < FEW_SAMPLES || whole.samples < HL_ENOUGH_SAMPLES;
    double percent = 100 * share.fraction;
    if (part.samples && percent < 0.05)
        snprintf(share.text.text, sizeof share.text.text, "<0.1%%");
    else
        snprintf(share.text.text, sizeof share.text.text, "%s%.*f%%", share.rough && part.samples ? "~" : "",
                 part.samples && percent < 9.95 && !(share.rough && percent >= 0.95), percent);
    return share;
}

hl_colour hl_heat_colour(double fraction) {
    return hl_blend(HL_COLOUR_RAISED, hl_colour_heat(fraction), (uint32_t)(256 * fmax(0, fmin(1, fraction * 4))));
}

static hl_colour ink_for(hl_shown_share share) {
    return share.fraction < 0.01 ? HL_COLOUR_DIM : HL_COLOUR_TEXT;
}

void hl_share_draw(hl_ui *ui, hl_rect rect, hl_shown_share share) {
    if (share.fraction <= 0)
        return;
    hl_rect bar = hl_inset(rect, 1, rect.h > HL_LINE ? 3 : 1.5F);

    /* The figure lies over the bar, so that stays dark enough to read on. */
    hl_ui_fill(ui, hl_cut_left(&bar, bar.w * (float)share.fraction), hl_fade(HL_COLOUR_DIM, 0.3F));
    hl_ui_text(ui, hl_inset(rect, 3, 0), HL_TEXT_SMALL | HL_TEXT_RIGHT, ink_for(share), "%s", share.text.text);
}

hl_short_text hl_time_a_run(hl_sampled part, const hl_sampled_pipeline *pipeline) {
    /* Samples miss the time in which no thread ran, so they only share out the run's own. */
    uint64_t run = pipeline->run_time ? pipeline->run_time : pipeline->work.elapsed;
    return hl_duration_text(hl_share_of(part.elapsed, pipeline->work.elapsed) * (double)run);
}

void hl_share_explain(hl_ui *ui, const char *label, hl_sampled part, const hl_sampled_pipeline *pipeline) {
    hl_shown_share share = hl_sampled_share(part, pipeline->work);
    if (!part.samples) {
        hl_ui_tooltip_add(ui, "%s\tno sample\n", label);
        return;
    }
    hl_ui_tooltip_add(ui, "%s\t%s ± %.1f of processor time, from %s sample%s%s\n\t%s of a run, on the clock\n", label,
                      share.text.text, 100 * hl_share_margin(share.fraction, pipeline->work.samples),
                      hl_count_text(part.samples).text, part.samples == 1 ? "" : "s", share.rough ? ": too few" : "",
                      hl_time_a_run(part, pipeline).text);
}

hl_short_text hl_runs_text(const hl_sampled_pipeline *pipeline) {
    hl_short_text text = {"the picked run"};
    if (!pipeline->of_one_run)
        snprintf(text.text, sizeof text.text, "%.20s %srun%s", hl_count_text(HL_MAX(pipeline->runs, 1)).text,
                 pipeline->all->cold_left_out ? "warm " : "", pipeline->runs > 1 ? "s" : "");
    return text;
}

void hl_heat_draw(hl_ui *ui, hl_rect rect, hl_shown_share share, double hottest) {
    if (share.fraction <= 0)
        return;
    double heat = hottest > 0 ? fmin(1, share.fraction / hottest) : 0;
    hl_rect figure = hl_cut_left(&rect, FIGURE_WIDTH), bar = hl_inset(rect, 3, rect.h > HL_LINE ? 4 : 3);
    hl_ui_text(ui, figure, HL_TEXT_SMALL | HL_TEXT_RIGHT, ink_for(share), "%s", share.text.text);
    hl_ui_fill(ui, hl_cut_left(&bar, bar.w * (float)heat), hl_heat_colour(fmax(heat, 0.25)));
}

void hl_sampled_explain(hl_app *app, const hl_sampled_func *func) {
    hl_share_explain(app->ui, "Time", func->own, &app->sampled->pipelines.items[func->pipeline]);
    if (func->merged_into >= 0)
        hl_ui_tooltip_add(app->ui, "Merged\tits code is mixed with that of %s, which has the time of both\n",
                          app->sampled->funcs.items[func->merged_into].name);
    if (func->allocations)
        hl_ui_tooltip_add(app->ui, "Heap\t%s at most; %s now\nAllocations\t%s, of %s in all\n",
                          hl_bytes_text((double)func->peak_bytes).text,
                          func->live_bytes ? hl_bytes_text((double)func->live_bytes).text : "none",
                          hl_count_text(func->allocations).text, hl_bytes_text((double)func->allocated_bytes).text);
    else
        hl_ui_tooltip_add(app->ui, "Heap\tnone\n");
}
