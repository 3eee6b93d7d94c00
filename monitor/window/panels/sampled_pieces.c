/* Small things that several panels need for untraced pipelines. */
#include "monitor/window/panels/panel_state.h"

#include <math.h>
#include <stdlib.h>

const hl_sampled_pipeline *hl_chosen_untraced(const hl_app *app) {
    const hl_sampled_graph *graph = app->sampled;
    return graph->untraced && graph->pipelines.items[graph->chosen].untraced ? &graph->pipelines.items[graph->chosen]
                                                                             : NULL;
}

void hl_choose_pipeline(hl_app *app, hl_rect *row, bool untraced_only) {
    hl_sampled_graph *graph = app->sampled;
    if ((untraced_only ? graph->untraced : graph->pipelines.count) < 2)
        return;
    const char **names = hl_alloc(graph->pipelines.count, sizeof *names);
    int *indices = hl_alloc(graph->pipelines.count, sizeof *indices), count = 0, choice = 0;
    for (int i = 0; i < (int)graph->pipelines.count; i++) {
        if (untraced_only && !graph->pipelines.items[i].untraced)
            continue;
        choice = i == graph->chosen ? count : choice;
        names[count] = graph->pipelines.items[i].name;
        indices[count++] = i;
    }
    hl_rect menu = hl_cut_right(row, fminf(row->w * 0.4F, hl_ui_text_width(app->ui, 0, names[choice]) + 32));
    hl_cut_right(row, HL_PAD);
    hl_ui_name(app->ui, menu, "pipeline menu");
    if (hl_ui_menu(app->ui, menu, names, count, &choice, "The pipeline to show.")) {
        graph->chosen = indices[choice];
        graph->user_chose = true;
        hl_ui_animate(app->ui);
    }
    free(indices);
    free((void *)names);
}

const hl_sampled_pipeline *hl_untraced_heading(hl_app *app, hl_rect *area) {
    hl_sampled_graph *graph = app->sampled;
    /* The loop nest may have turned to one that is only traced. */
    while (!graph->pipelines.items[graph->chosen].untraced)
        graph->chosen = (graph->chosen + 1) % (int)graph->pipelines.count;
    hl_rect row = hl_inset(hl_cut_top(area, HL_ROW + 2 * HL_GAP_SIZE), HL_PAD, HL_GAP_SIZE);
    hl_choose_pipeline(app, &row, true);
    const hl_sampled_pipeline *pipeline = &graph->pipelines.items[graph->chosen];
    if (graph->untraced == 1)
        hl_ui_label(app->ui, &row, HL_TEXT_BOLD, HL_COLOUR_TEXT, "%s", pipeline->name);
    hl_ui_text(app->ui, row, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s of %s", hl_samples_text(pipeline->work.samples).text,
               hl_runs_text(pipeline).text);
    return pipeline;
}

int hl_picked_code_func(const hl_app *app) {
    const hl_sampled_pipeline *pipeline = hl_chosen_untraced(app);
    int func = pipeline && pipeline->map ? hl_sampled_picked(app) : -1;
    for (size_t i = 0; func >= 0 && i < pipeline->map->funcs.count; i++)
        if (pipeline->funcs.items[pipeline->all->codes.items[pipeline->code].funcs[i]] == (uint32_t)func)
            return (int)i;
    return -1;
}

int hl_picked_func_place(const hl_app *app) {
    const hl_sampled_pipeline *pipeline = hl_chosen_untraced(app);
    int func = hl_picked_code_func(app), found = -1;
    for (int i = 0; func >= 0 && i < (int)pipeline->places.count; i++)
        if (pipeline->map->places.items[i].func == func &&
            (found < 0 || pipeline->places.items[i].time > pipeline->places.items[found].time))
            found = i;
    return found;
}

bool hl_is_only_sampled(const hl_app *app) {
    for (size_t i = 0; i < app->all_times->pipelines.count; i++)
        if (app->all_times->pipelines.items[i]->traced)
            return false;
    return (app->sampled->untraced || app->status.untraced) && !app->model->funcs.count;
}

void hl_ask_for_capture(hl_app *app, hl_rect area, const char *title, const char *what_for) {
    char *advice =
        app->status.live && app->status.reading
            ? hl_format("Press Capture %s. It traces one run of a JIT pipeline, and the program then goes "
                        "on at full speed.",
                        what_for)
            : hl_format("Run the program with --capture N %s. That traces only run N of a JIT pipeline.", what_for);
    hl_append(&advice, " A pipeline that is compiled ahead of time needs trace_all in its target.");
    hl_ui_empty(app->ui, area, title, advice);
    free(advice);
}

double hl_thread_idle_share(const hl_timed_thread *thread) {
    return thread->present ? 1 - fmin((double)thread->busy / (double)thread->present, 1) : 0;
}

hl_sampled hl_place_total(const hl_sampled_pipeline *pipeline, int place) {
    hl_sampled total = {0};
    for (int i = place; i < pipeline->map->places.items[place].end; i++)
        hl_sampled_add(&total, pipeline->places.items[i]);
    return total;
}

void hl_open_place(hl_app *app, int place) {
    int chosen = app->sampled->chosen;
    hl_pick_place(app, (hl_attribution){.pipeline = chosen,
                                        .func = -1,
                                        .code = app->sampled->pipelines.items[chosen].code,
                                        .place = place,
                                        .instruction = -1});
    app->panels->assembly.open = true;
    hl_ui_animate(app->ui);
}

const char *hl_place_keyword(const hl_place *place) {
    return place->kind == HL_STMT_PIPELINE   ? "pipeline"
           : place->kind == HL_STMT_PRODUCE  ? "produce"
           : place->kind == HL_STMT_PARALLEL ? "parallel"
                                             : "for";
}
