#include "monitor/window/app/sampled.h"

#include "monitor/analysis/times/summary.h"
#include "monitor/text/name.h"
#include "monitor/window/app/selection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void hl_sampled_fini(hl_sampled_graph *graph) {
    for (size_t i = 0; i < graph->funcs.count; i++) {
        hl_sampled_func *func = &graph->funcs.items[i];
        free(func->name);
        free(func->producers.items);
        free(func->producing.items);
        free(func->consuming.items);
    }
    for (size_t i = 0; i < graph->pipelines.count; i++) {
        hl_sampled_pipeline *pipeline = &graph->pipelines.items[i];
        free(pipeline->places.items);
        free(pipeline->funcs.items);
        free(pipeline->read.items);
    }
    free(graph->funcs.items);
    free(graph->pipelines.items);
    *graph = (hl_sampled_graph){0};
}

int hl_sampled_find_pipeline(const hl_sampled_graph *graph, const char *name) {
    int found = -1;
    for (size_t i = 0; i < graph->pipelines.count; i++) {
        const hl_sampled_pipeline *pipeline = &graph->pipelines.items[i];
        if (strcmp(pipeline->name, name) == 0 && pipeline->untraced)
            return (int)i;
        if (pipeline->untraced && hl_same_pipeline_name(pipeline->name, name))
            found = (int)i;
    }
    return found;
}

/* "level$1" and "level$2" of one pipeline are two Funcs, so a suffix is passed over only where that leaves one. */
int hl_sampled_find(const hl_sampled_graph *graph, int pipeline, const char *name) {
    int found = -1, alike = 0;
    for (size_t i = 0; pipeline >= 0 && i < graph->pipelines.items[pipeline].funcs.count; i++) {
        int index = (int)graph->pipelines.items[pipeline].funcs.items[i];
        if (strcmp(graph->funcs.items[index].name, name) == 0)
            return index;
        if (hl_same_func_name(graph->funcs.items[index].name, name) && !alike++)
            found = index;
    }
    return alike == 1 ? found : -1;
}

int hl_sampled_picked(const hl_app *app) {
    const hl_sampled_graph *graph = app->sampled;
    const char *name = graph->funcs.count ? hl_picked_name(app) : NULL;
    const char *pipeline = name ? hl_picked_pipeline(app) : NULL;
    if (!name)
        return -1;
    int own = pipeline ? hl_sampled_find_pipeline(graph, pipeline) : -1;
    int found = hl_sampled_find(graph, own >= 0 ? own : graph->chosen, name);
    for (size_t i = 0; found < 0 && i < graph->funcs.count; i++)
        if ((own < 0 || graph->funcs.items[i].pipeline == (uint32_t)own) &&
            strcmp(graph->funcs.items[i].name, name) == 0)
            found = (int)i;
    return found;
}

void hl_sampled_pick(hl_app *app, uint32_t func) {
    const hl_sampled_func *picked = &app->sampled->funcs.items[func];
    hl_pick_named(app, app->sampled->pipelines.items[picked->pipeline].name, picked->name);
}

int hl_sampled_place(const hl_app *app, int pipeline, hl_attribution at) {
    const hl_sampled_pipeline *shown = &app->sampled->pipelines.items[pipeline];
    const hl_timed_code *codes = shown->all->codes.items;
    bool known = at.pipeline == pipeline && at.code >= 0 && (size_t)at.code < shown->all->codes.count && shown->map;
    return known && codes[at.code].map && codes[at.code].like == codes[shown->code].like ? at.place : -1;
}

static void add_producer(hl_sampled_func *func, uint32_t producer) {
    for (size_t i = 0; i < func->producers.count; i++)
        if (func->producers.items[i] == producer)
            return;
    HL_PUSH(func->producers, producer);
}

static void read_code(hl_sampled_graph *graph, const hl_sampled_pipeline *pipeline, const hl_timed_code *code) {
    for (size_t i = 0; i < code->map->funcs.count; i++) {
        const hl_code_func *from = &code->map->funcs.items[i];
        uint32_t index = pipeline->funcs.items[code->funcs[i]];
        graph->funcs.items[index].input = from->role == HL_FUNC_INPUT;
        if (from->merged_into >= 0)
            graph->funcs.items[index].merged_into = (int)pipeline->funcs.items[code->funcs[from->merged_into]];
        for (size_t p = 0; p < from->producers.count; p++) {
            uint32_t producer = pipeline->funcs.items[code->funcs[from->producers.items[p]]];
            if (producer != index)
                add_producer(&graph->funcs.items[index], producer);
        }
    }
}

static void grow(hl_sampled_graph *graph, uint32_t index) {
    hl_sampled_pipeline *pipeline = &graph->pipelines.items[index];
    const hl_timed_pipeline *all = pipeline->all;
    while (pipeline->funcs.count < all->funcs.count) {
        int timed = (int)pipeline->funcs.count;
        HL_PUSH(pipeline->funcs, (uint32_t)graph->funcs.count);
        HL_PUSH(graph->funcs,
                (hl_sampled_func){hl_strdup(all->funcs.items[timed].name), index, timed, .merged_into = -1});
    }
    if (!all->funcs.count && all->work.samples && !pipeline->has_whole) {
        HL_PUSH(graph->funcs, (hl_sampled_func){hl_strdup(all->name), index, -1, -1, .whole = true});
        pipeline->has_whole = true;
    }
    HL_RESERVE(pipeline->read, all->codes.count);
    for (size_t i = 0; i < all->codes.count; i++) {
        const hl_timed_code *code = &all->codes.items[i];
        if (code->map && !pipeline->read.items[i] && (code->work.samples || (int)i == pipeline->code)) {
            read_code(graph, pipeline, code);
            pipeline->read.items[i] = true;
        }
    }
}

static void choose_code(hl_sampled_pipeline *pipeline) {
    const hl_timed_code *codes = pipeline->times->codes.items;
    const hl_timed_code *judged = pipeline->work.samples ? codes : pipeline->all->codes.items;
    size_t count = pipeline->times->codes.count;
    int best = -1;
    for (int i = 0; i < (int)count; i++)
        if (codes[i].map && (best < 0 || judged[i].work.time >= judged[best].work.time))
            best = i;
    pipeline->code = best;
    pipeline->map = best < 0 ? NULL : codes[best].map;
    pipeline->instructions = best < 0 ? NULL : codes[best].instructions;
    pipeline->places.count = best < 0 ? 0 : pipeline->map->places.count;
    if (best < 0)
        return;
    HL_RESERVE(pipeline->places, pipeline->places.count);
    memset(pipeline->places.items, 0, pipeline->places.count * sizeof *pipeline->places.items);
    for (size_t i = 0; i < count; i++)
        for (size_t p = 0; codes[i].places && codes[i].like == codes[best].like && p < pipeline->places.count; p++)
            hl_sampled_add(&pipeline->places.items[p], codes[i].places[p]);
}

/* Finding it takes a sort, which is worth doing only when there are new runs. */
static void renew_median(hl_sampled_pipeline *pipeline) {
    const hl_durations *warm = &pipeline->all->warm;
    if (!warm->count)
        pipeline->median = pipeline->all->cold;
    else if (pipeline->median_of != warm->count)
        pipeline->median = hl_durations_quantile(warm, 0.5);
    pipeline->median_of = warm->count;
}

static void renew_pipeline(hl_app *app, uint32_t index) {
    hl_sampled_pipeline *pipeline = &app->sampled->pipelines.items[index];
    const hl_timed_pipeline *all = pipeline->all = app->all_times->pipelines.items[index];
    pipeline->name = all->name;
    pipeline->untraced |= all->runs > all->traced || (all->work.samples && !all->traced);
    pipeline->of_one_run = app->has_run && app->run.pipeline == (int)index && app->run.sort != HL_SORT_TRACED &&
                           index < app->times->pipelines.count;
    pipeline->times = pipeline->of_one_run ? app->times->pipelines.items[index] : all;
    pipeline->runs = pipeline->of_one_run ? 1 : all->warm.count + (all->cold && !all->cold_left_out);
    pipeline->work = pipeline->times->work;
    renew_median(pipeline);
    pipeline->run_time =
        pipeline->of_one_run ? app->run.end[HL_AXIS_TIME] - app->run.begin[HL_AXIS_TIME] : pipeline->median;
    choose_code(pipeline);
    if (pipeline->untraced)
        grow(app->sampled, index);
}

static void renew_func(hl_sampled_graph *graph, hl_sampled_func *func) {
    hl_sampled_pipeline *pipeline = &graph->pipelines.items[func->pipeline];
    const hl_timed_pipeline *all = pipeline->all;
    func->live_bytes = func->producing.count = func->consuming.count = 0;
    func->hottest_in_tasks = func->timed;
    if (func->whole) {
        func->own = all->funcs.count ? pipeline->times->unattributed : pipeline->work;
        func->allocations = all->allocations;
        func->allocated_bytes = all->allocated_bytes;
        func->peak_bytes = all->peak_bytes;
    } else {
        const hl_timed_func *timed = &all->funcs.items[func->timed];
        bool sampled = (size_t)func->timed < pipeline->times->funcs.count;
        func->own = sampled ? pipeline->times->funcs.items[func->timed].own : (hl_sampled){0};
        func->allocations = timed->allocations;
        func->allocated_bytes = timed->allocated_bytes;
        func->peak_bytes = timed->peak_bytes;
    }
    pipeline->hottest = fmax(pipeline->hottest, hl_share_of(func->own.time, pipeline->work.time));
    graph->hottest = fmax(graph->hottest, pipeline->hottest * pipeline->weight);
}

static void find_hottest_in_tasks(hl_sampled_graph *graph, const hl_sampled_pipeline *pipeline) {
    const hl_code_map *map = pipeline->map;
    if (!map || !pipeline->untraced)
        return;
    const int *timed = pipeline->all->codes.items[pipeline->code].funcs;
    uint64_t *most = hl_alloc(map->funcs.count, sizeof *most), *sums = hl_alloc(map->funcs.count, sizeof *sums);
    for (int i = 0; (size_t)i < pipeline->places.count; i++) {
        const hl_place *loop = &map->places.items[i];
        if (loop->kind != HL_STMT_PARALLEL || loop->func < 0)
            continue;
        memset(sums, 0, map->funcs.count * sizeof *sums);
        for (int inner = i; inner < loop->end; inner++) {
            int func = map->places.items[inner].func;
            if (func < 0)
                continue;
            sums[func] += pipeline->places.items[inner].time;
            if (sums[func] > most[loop->func]) {
                most[loop->func] = sums[func];
                graph->funcs.items[pipeline->funcs.items[timed[loop->func]]].hottest_in_tasks = timed[func];
            }
        }
    }
    free(most);
    free(sums);
}

static hl_sampled_func *func_at(const hl_sampled_graph *graph, int pipeline, int func) {
    if (pipeline < 0 || (size_t)pipeline >= graph->pipelines.count || func < 0)
        return NULL;
    const hl_sampled_pipeline *of = &graph->pipelines.items[pipeline];
    return (size_t)func < of->funcs.count ? &graph->funcs.items[of->funcs.items[func]] : NULL;
}

static void read_instant(hl_sampled_graph *graph, const hl_instant *instant) {
    for (size_t i = 0; i < instant->allocated.count; i++) {
        const hl_func_instant *allocated = &instant->allocated.items[i];
        hl_sampled_func *func = func_at(graph, allocated->pipeline, allocated->func);
        if (func)
            func->live_bytes = allocated->live_bytes;
    }
    for (size_t i = 0; i < instant->threads.count; i++) {
        const hl_thread_instant *thread = &instant->threads.items[i];
        hl_sampled_func *func = func_at(graph, thread->at.pipeline, thread->at.func);
        if (!func)
            continue;
        HL_PUSH(func->producing, thread->thread);
        for (size_t p = 0; p < func->producers.count; p++)
            HL_PUSH(graph->funcs.items[func->producers.items[p]].consuming, thread->thread);
    }
}

static int pipeline_named(const hl_sampled_graph *graph, const char *name) {
    int found = -1;
    for (size_t i = 0; name && i < graph->pipelines.count; i++) {
        if (strcmp(graph->pipelines.items[i].name, name) == 0)
            return (int)i;
        if (hl_same_pipeline_name(graph->pipelines.items[i].name, name))
            found = (int)i;
    }
    return found;
}

/* A pipeline that was defined anew goes by its first name, so the index of runs knows better than the names do. */
static int pipeline_of_run(const hl_app *app, const hl_scope *scope) {
    hl_timeline *timeline = hl_player_timeline(app->player);
    const char *name = hl_stream_name(app->look.stream, scope->name);
    for (int i = 0; i < (int)app->sampled->pipelines.count; i++) {
        hl_past_run run;
        if (hl_same_pipeline_name(app->sampled->pipelines.items[i].name, name) &&
            hl_activity_run(timeline, i, hl_activity_run_at(timeline, i, app->status.time), &run) &&
            run.begin[HL_AXIS_TIME] <= app->status.time)
            return i;
    }
    return pipeline_named(app->sampled, name);
}

/* Where nothing is sampled, it is that of the newest run that is open at the cursor. */
static int usual_pipeline(const hl_app *app) {
    const hl_sampled_graph *graph = app->sampled;
    const hl_sampled_pipeline *pipelines = graph->pipelines.items;
    int best = graph->chosen;
    /* Two of about the same weight must not take turns. */
    for (int i = 0; i < (int)graph->pipelines.count; i++)
        if (pipelines[i].untraced &&
            (!pipelines[best].untraced ||
             pipelines[i].all->work.time >
                 pipelines[best].all->work.time * (best == graph->chosen && app->status.reading ? 2 : 1)))
            best = i;
    const hl_stream *stream = app->look.stream;
    const hl_scope *newest = NULL;
    for (size_t slot = 0; !graph->untraced && slot < stream->slots.count; slot++) {
        const hl_scope *scope = stream->slots.items[slot];
        if (scope && scope->kind == HL_BEGIN_PIPELINE && (!newest || scope->serial > newest->serial))
            newest = scope;
    }
    int running = newest ? pipeline_of_run(app, newest) : -1;
    return running >= 0 ? running : best;
}

/* The panels turn to the pipeline of what was picked last. */
static void choose_pipeline(hl_app *app) {
    hl_sampled_graph *graph = app->sampled;
    uint64_t run = app->has_run ? (app->run.number << 20 | (uint64_t)app->run.pipeline) + 1 : 0;
    int picked = -1;
    if (graph->pick_count != app->pick_count)
        picked = app->has_place ? app->place.pipeline : pipeline_named(graph, hl_picked_pipeline(app));
    if (run && run != graph->run)
        picked = app->run.pipeline;
    graph->run = run;
    graph->pick_count = app->pick_count;
    if (picked >= 0 && (size_t)picked < graph->pipelines.count) {
        graph->chosen = picked;
        graph->user_chose = graph->untraced > 0;
    } else if (!graph->user_chose && (graph->untraced || !hl_picked_name(app))) {
        graph->chosen = usual_pipeline(app);
    }
}

void hl_sampled_update(hl_app *app) {
    hl_sampled_graph *graph = app->sampled;
    if (!app->model || !app->all_times->pipelines.count)
        return;
    graph->pipelines.count = app->all_times->pipelines.count;
    HL_RESERVE(graph->pipelines, graph->pipelines.count);
    graph->untraced = 0;
    uint64_t work = 0;
    for (uint32_t i = 0; i < graph->pipelines.count; i++) {
        renew_pipeline(app, i);
        graph->untraced += graph->pipelines.items[i].untraced;
        work += graph->pipelines.items[i].untraced ? graph->pipelines.items[i].all->work.time : 0;
    }
    for (size_t i = 0; i < graph->pipelines.count; i++) {
        graph->pipelines.items[i].weight = hl_share_of(graph->pipelines.items[i].all->work.time, work);
        graph->pipelines.items[i].hottest = 0;
    }
    graph->hottest = 0;
    for (size_t i = 0; i < graph->funcs.count; i++)
        renew_func(graph, &graph->funcs.items[i]);
    for (size_t i = 0; i < graph->pipelines.count; i++)
        find_hottest_in_tasks(graph, &graph->pipelines.items[i]);
    read_instant(graph, &app->instant);
    choose_pipeline(app);
}

void hl_sampled_draw_nothing(hl_app *app, hl_rect area) {
    const char *missing = hl_stream_note(app->look.stream, -1, HL_NOTE_MISSING);
    bool waiting = app->status.reading && !app->status.newest;
    const char *advice = waiting
                             ? "Its Funcs show here once it has been called. A JIT pipeline is compiled first."
                             : "The timeline shows what its threads did. For pipelines and parallel loops, keep the "
                               "program's symbols; for every loop, give --stmt and --listing too. A JIT pipeline is "
                               "known from its next compilation.";
    char *text = missing && *missing ? hl_format("%s\n\n%s", missing, advice) : hl_strdup(advice);
    hl_ui_empty(app->ui, area, waiting ? "Waiting for the program to run a pipeline" : "No pipeline is known", text);
    free(text);
}
