#include "monitor/export/html/subject.h"

#include "monitor/text/name.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_PIPELINES = 6, MOST_FUNCS = 1000 };

hl_shown_func *hl_shown_func_named(const hl_shown_pipeline *pipeline, const char *name) {
    hl_shown_func *found = NULL;
    for (size_t i = 0; i < pipeline->funcs.count; i++) {
        hl_shown_func *func = &pipeline->funcs.items[i];
        if (strcmp(func->name, name) == 0)
            return func;
        found = !found && hl_same_func_name(func->name, name) ? func : found;
    }
    return found;
}

const hl_stmt *hl_shown_statement(const hl_shown_pipeline *pipeline) {
    const hl_pipeline_summary *summary = pipeline->summary;
    const hl_stmt *stmt = summary && summary->nests.count ? &summary->nests.items[0].code->map->stmt : NULL;
    return stmt && stmt->lines.count ? stmt : NULL;
}

static void add_producer(hl_shown_func *consumer, size_t producer) {
    for (size_t i = 0; i < consumer->producers.count; i++)
        if (consumer->producers.items[i] == producer)
            return;
    HL_PUSH(consumer->producers, producer);
}

static void add_compiled_funcs(hl_shown_pipeline *pipeline) {
    const hl_timed_pipeline *timed = pipeline->summary->timed;
    const hl_timed_code *code = pipeline->summary->nests.items[0].code;
    for (size_t i = 0; i < code->map->funcs.count; i++) {
        const hl_code_func *compiled = &code->map->funcs.items[i];
        const hl_timed_func *own = &timed->funcs.items[code->funcs[i]];
        hl_shown_func func = {own->name, .is_input = compiled->role == HL_FUNC_INPUT};
        if (pipeline->basis == HL_BY_SAMPLES)
            func.share = hl_share_of(own->own.elapsed, timed->work.elapsed);
        for (size_t p = 0; p < compiled->producers.count; p++)
            add_producer(&func, (size_t)compiled->producers.items[p]);
        HL_PUSH(pipeline->funcs, func);
    }
}

/* The trace's edges take the place of the statement's, which pass over Funcs that are inlined. */
static void add_traced_funcs(hl_shown_pipeline *pipeline, const hl_model *model, uint32_t pipeline_id) {
    size_t *positions = hl_alloc(model->funcs.count, sizeof *positions); /* Plus one. */
    for (size_t i = 0; i < model->funcs.count && pipeline->funcs.count < MOST_FUNCS; i++) {
        const hl_func *traced = model->funcs.items[i];
        if (traced->pipeline_id != pipeline_id)
            continue;
        hl_shown_func *func = hl_shown_func_named(pipeline, traced->name);
        if (!func || func->traced) {
            HL_PUSH(pipeline->funcs, (hl_shown_func){traced->name, .is_input = hl_func_is_input(traced)});
            func = &pipeline->funcs.items[pipeline->funcs.count - 1];
        }
        func->traced = traced;
        positions[i] = (size_t)(func - pipeline->funcs.items) + 1;
    }
    for (int adds = 0; adds < 2; adds++) {
        for (const hl_edge *edge = model->edges.items; edge < model->edges.items + model->edges.count; edge++) {
            if (!positions[edge->from] || !positions[edge->to] || hl_edge_status(model, edge) == HL_EDGE_NONE)
                continue;
            hl_shown_func *consumer = &pipeline->funcs.items[positions[edge->to] - 1];
            if (adds)
                add_producer(consumer, positions[edge->from] - 1);
            else
                consumer->producers.count = 0;
        }
    }
    free(positions);
}

static void take_reported_shares(hl_shown_pipeline *pipeline, const hl_report *report) {
    hl_figure figure = report->ranked_by_time ? HL_FIGURE_TIME_SHARE : HL_FIGURE_WORK_SHARE;
    for (size_t i = 0; i < report->rows.count; i++) {
        const hl_row *row = &report->rows.items[i];
        hl_shown_func *func = strcmp(row->pipeline, pipeline->name) ? NULL : hl_shown_func_named(pipeline, row->name);
        if (func && !isnan(row->figures[figure])) {
            func->share = row->figures[figure];
            pipeline->basis = report->ranked_by_time ? HL_BY_MEASURED_TIME : HL_BY_WORK;
        }
    }
    if (pipeline->time <= 0 && report->measured.pipelines == 1)
        pipeline->time = report->measured.time;
}

/* `positions` has each Func's new one plus one, or SIZE_MAX while its producers are being placed, which cuts cycles. */
static void place_func(const hl_shown_pipeline *pipeline, size_t index, size_t *positions, size_t *placed) {
    if (positions[index])
        return;
    positions[index] = SIZE_MAX;
    for (size_t i = 0; i < pipeline->funcs.items[index].producers.count; i++)
        place_func(pipeline, pipeline->funcs.items[index].producers.items[i], positions, placed);
    positions[index] = ++*placed;
}

static void sort_by_dataflow(hl_shown_pipeline *pipeline) {
    size_t count = pipeline->funcs.count, placed = 0, *positions = hl_alloc(count, sizeof *positions);
    hl_shown_func *sorted = hl_alloc(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        place_func(pipeline, i, positions, &placed);
    for (size_t i = 0; i < count; i++) {
        hl_shown_func *func = &pipeline->funcs.items[i];
        for (size_t p = 0; p < func->producers.count; p++)
            func->producers.items[p] = positions[func->producers.items[p]] - 1;
        sorted[positions[i] - 1] = *func;
    }
    free(pipeline->funcs.items);
    free(positions);
    pipeline->funcs.items = sorted;
    pipeline->funcs.capacity = count;
}

static void add_timed_pipeline(hl_subject *subject, const hl_digest *digest, const hl_pipeline_summary *summary) {
    const hl_timed_pipeline *timed = summary->timed;
    hl_shown_pipeline pipeline = {timed->name, .summary = summary};
    pipeline.time = (double)(timed->warm.count ? hl_durations_quantile(&timed->warm, 0.5) : timed->cold);
    if (timed->work.elapsed && (!timed->traced || timed->runs > timed->traced))
        pipeline.basis = HL_BY_SAMPLES;
    for (size_t i = 0; i < digest->runs.pipelines.count; i++)
        if (digest->times.pipelines.items[i] == timed && digest->runs.pipelines.items[i].kept.rank)
            pipeline.run = &digest->runs.pipelines.items[i];
    if (summary->nests.count)
        add_compiled_funcs(&pipeline);
    HL_PUSH(subject->pipelines, pipeline);
}

static bool is_traced(const hl_shown_pipeline *pipeline) {
    for (size_t i = 0; i < pipeline->funcs.count; i++)
        if (pipeline->funcs.items[i].traced)
            return true;
    return false;
}

/* The pipeline that a trace of that name is of, which may be new. NULL if it has a trace already, or there is no room.
 */
static hl_shown_pipeline *pipeline_for(hl_subject *subject, const char *name) {
    hl_shown_pipeline *found = NULL;
    for (size_t i = 0; i < subject->pipelines.count; i++) {
        hl_shown_pipeline *pipeline = &subject->pipelines.items[i];
        if (strcmp(pipeline->name, name) == 0 || (!found && hl_same_pipeline_name(pipeline->name, name)))
            found = pipeline;
    }
    if (!found && subject->pipelines.count < MOST_PIPELINES) {
        HL_PUSH(subject->pipelines, (hl_shown_pipeline){.name = name});
        found = &subject->pipelines.items[subject->pipelines.count - 1];
    }
    return found && !is_traced(found) ? found : NULL;
}

static void add_traces(hl_subject *subject) {
    const hl_model *model = &subject->digest->model;
    hl_map seen = {0};
    for (size_t i = 0; i < model->funcs.count; i++) {
        const hl_func *func = model->funcs.items[i];
        hl_shown_pipeline *pipeline =
            hl_map_get(&seen, func->pipeline_id) ? NULL : pipeline_for(subject, func->pipeline);
        hl_map_set(&seen, func->pipeline_id, 1);
        if (pipeline)
            add_traced_funcs(pipeline, model, func->pipeline_id);
    }
    hl_map_fini(&seen);
}

void hl_subject_init(hl_subject *subject, const char *label, hl_digest *digest, hl_digest *measured,
                     const hl_report *report) {
    *subject = (hl_subject){label, digest, report, .findings = report ? &report->findings : &subject->own_findings};
    hl_digest *timed = measured && measured->times.work.samples ? measured : digest;
    hl_times_summarize(&subject->summary, &timed->times);
    hl_implied_nest_read(digest->implied, &subject->implied);
    for (size_t i = 0; i < subject->summary.pipelines.count; i++) {
        const hl_pipeline_summary *summary = &subject->summary.pipelines.items[i];
        if (!summary->timed->runs && !summary->timed->work.samples)
            continue;
        if (subject->pipelines.count < MOST_PIPELINES)
            add_timed_pipeline(subject, timed, summary);
        else
            subject->left_out++;
    }
    add_traces(subject);
    for (size_t i = 0; i < subject->pipelines.count; i++) {
        if (report && subject->pipelines.items[i].basis != HL_BY_SAMPLES)
            take_reported_shares(&subject->pipelines.items[i], report);
        sort_by_dataflow(&subject->pipelines.items[i]);
    }
    if (!report) {
        hl_evidence_cache cache = {0};
        hl_advise(&subject->own_findings, &cache, &timed->times);
        hl_evidence_cache_fini(&cache);
    }
}

void hl_subject_fini(hl_subject *subject) {
    for (size_t i = 0; i < subject->pipelines.count; i++) {
        hl_shown_pipeline *pipeline = &subject->pipelines.items[i];
        for (size_t f = 0; f < pipeline->funcs.count; f++)
            free(pipeline->funcs.items[f].producers.items);
        free(pipeline->funcs.items);
    }
    free(subject->pipelines.items);
    hl_advice_fini(&subject->own_findings);
    hl_stmt_fini(&subject->implied);
    hl_times_summary_fini(&subject->summary);
}
