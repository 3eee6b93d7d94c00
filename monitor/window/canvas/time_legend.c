/* What surrounds the cards of untraced pipelines: their titles, the legend, and what to do where Funcs are unknown. */
#include "monitor/window/canvas/canvas_state.h"

#include <math.h>
#include <stdlib.h>

#define KEY_WIDTH 172.0F
#define SCALE_WIDTH 260.0F

enum { SCALE_STEPS = 48 };

/* "212 runs · 3.41 ms", of which the latter is the median. */
static void describe_runs(const hl_sampled_pipeline *pipeline, char *text, size_t size) {
    uint64_t runs = pipeline->all->runs + pipeline->all->repeats, time = pipeline->median;
    snprintf(text, size, "%s run%s%s%s", hl_count_text(runs).text, runs == 1 ? "" : "s", time ? " · " : "",
             time ? hl_duration_text((double)time).text : "");
}

void hl_canvas_draw_pipelines(hl_app *app) {
    const hl_canvas *canvas = app->canvas;
    size_t count = app->sampled->pipelines.count;
    if (!canvas->titled)
        return;
    hl_world_rect *frames = hl_alloc(count, sizeof *frames);
    for (size_t i = 0; i < canvas->all.count; i++) {
        const hl_node *node = canvas->all.items[i];
        if (node->placed && node->pipeline >= 0)
            frames[node->pipeline] = hl_world_union(frames[node->pipeline], node->room);
    }
    hl_rect limit = hl_inset(canvas->view, -300, -300);
    for (size_t i = 0; i < count; i++) {
        hl_world_rect all = frames[i];
        hl_rect frame = hl_intersect((hl_rect){(float)all.x, (float)all.y, (float)all.w, (float)all.h}, limit);
        if (frame.w < 8 || frame.h < 8)
            continue;
        const hl_sampled_pipeline *pipeline = &app->sampled->pipelines.items[i];
        frame = hl_inset(frame, 2, 2);
        hl_ui_round(app->ui, frame, 5, 0x07ffffffU);
        hl_ui_name(app->ui, frame, "pipeline %s", pipeline->name);
        if (hl_canvas_title_height(canvas) == 0)
            continue;
        char runs[96];
        describe_runs(pipeline, runs, sizeof runs);
        hl_rect title = hl_inset(hl_cut_top(&frame, (float)hl_canvas_title_height(canvas)), 6, 0);
        hl_ui_label(app->ui, &title, HL_TEXT_SMALL, HL_COLOUR_TEXT, "%s", pipeline->name);
        if (hl_ui_text_width(app->ui, HL_TEXT_SMALL, runs) <= title.w)
            hl_ui_text(app->ui, title, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s", runs);
    }
    free(frames);
}

static const hl_sampled_pipeline *chosen_pipeline(const hl_app *app) {
    const hl_node *hovered = app->canvas->hovered;
    return &app->sampled->pipelines.items[hovered && hovered->pipeline >= 0 ? hovered->pipeline : app->sampled->chosen];
}

static void draw_scale(hl_app *app, hl_rect area) {
    hl_ui *ui = app->ui;
    const hl_sampled_pipeline *pipeline = chosen_pipeline(app);
    hl_ui_tooltip(ui, area,
                  "A card's colour is its Func's share of all samples. Its figures are its share of its own pipeline's "
                  "samples, and its part of a run on the clock. A ~ marks a share that comes from too few samples.");
    if (app->sampled->untraced > 1)
        hl_ui_text(ui, hl_cut_top(&area, 18), HL_TEXT_SMALL, HL_COLOUR_DIM, "Share of all pipelines' samples");
    else
        hl_ui_text(ui, hl_cut_top(&area, 18), HL_TEXT_SMALL, HL_COLOUR_DIM, "Share of %s in %s",
                   hl_samples_text(pipeline->work.samples).text, hl_runs_text(pipeline).text);
    hl_rect bar = hl_inset(hl_cut_top(&area, 15), 0, 2);
    for (int i = 0; i < SCALE_STEPS; i++)
        hl_ui_fill(ui, (hl_rect){bar.x + bar.w * (float)i / SCALE_STEPS, bar.y, bar.w / SCALE_STEPS + 0.5F, bar.h},
                   hl_heat_colour(i / (SCALE_STEPS - 1.0)));
    hl_ui_text(ui, hl_cut_left(&area, area.w / 2), HL_TEXT_SMALL, HL_COLOUR_DIM, "0%%");
    hl_ui_text(ui, area, HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_DIM, "%s",
               hl_share_text(app->sampled->hottest > 0 ? app->sampled->hottest : 1).text);
}

/* The caller frees it. */
static char *notes_of(const hl_sampled_pipeline *pipeline) {
    char *text = hl_strdup("");
    for (size_t i = 0; pipeline->map && i < pipeline->map->notes.count; i++)
        hl_append(&text, "%s%s", i ? "\n" : "", pipeline->map->notes.items[i]);
    return text;
}

void hl_time_legend_draw(hl_app *app, hl_rect area) {
    hl_ui *ui = app->ui;
    const hl_sampled_pipeline *pipeline = chosen_pipeline(app);
    if (area.w >= KEY_WIDTH + 300)
        hl_legend_draw_time_key(app, hl_cut_right(&area, KEY_WIDTH));
    hl_rect title = hl_cut_left(&area, fminf(170, area.w * 0.4F));
    char runs[96];
    describe_runs(pipeline, runs, sizeof runs);
    hl_ui_tooltip(ui, title, "The pipeline, its runs, and their median time. The Profile panel has more.");
    hl_ui_text(ui, hl_cut_top(&title, 18), HL_TEXT_BOLD, HL_COLOUR_TEXT, "%s", pipeline->name);
    hl_ui_text(ui, hl_cut_top(&title, 15), HL_TEXT_SMALL, HL_COLOUR_DIM, "%s", runs);
    draw_scale(app, hl_inset(hl_cut_left(&area, SCALE_WIDTH), HL_PAD, 0));
}

void hl_canvas_draw_advice(hl_app *app, hl_rect *area) {
    const hl_sampled_pipeline *pipeline = &app->sampled->pipelines.items[app->sampled->chosen];
    if (!pipeline->untraced || !pipeline->map || !pipeline->map->notes.count)
        return;
    char *notes = notes_of(pipeline);
    float height = hl_ui_paragraph_height(app->ui, area->w - 2 * HL_PAD, HL_TEXT_SMALL, notes) + HL_PAD;
    hl_rect strip = hl_cut_top(area, fminf(height, area->h / 4)), inside = hl_inset(strip, HL_PAD, HL_GAP_SIZE);
    hl_ui_fill(app->ui, strip, HL_COLOUR_PANEL);
    hl_ui_paragraph(app->ui, &inside, HL_TEXT_SMALL,
                    pipeline->map->detail < HL_KNOWS_LOOPS ? HL_COLOUR_WARNING : HL_COLOUR_DIM, "%s", notes);
    if (height > strip.h)
        hl_ui_tooltip(app->ui, strip, "%s", notes);
    free(notes);
}

void hl_canvas_draw_unknown(hl_app *app, hl_rect area) {
    if (!app->sampled->untraced) {
        hl_sampled_draw_nothing(app, area);
        return;
    }
    const hl_sampled_pipeline *pipeline = &app->sampled->pipelines.items[app->sampled->chosen];
    char *notes = notes_of(pipeline), *title = hl_format("The Funcs of %s are unknown", pipeline->name);
    hl_ui_empty(app->ui, area, title,
                *notes ? notes
                : app->status.reading
                    ? "Its code has not come yet. The timeline shows its runs and threads meanwhile."
                    : "Its code was not captured. The timeline shows its runs and threads, and Profile their times.");
    free(title);
    free(notes);
}
