#include "monitor/analysis/model/inner.h"
#include "monitor/analysis/model/runs.h"
#include "monitor/analysis/model/tag.h"

#include <stdlib.h>

enum { MOST_GAPPED = 64 }; /* With gaps in more pipelines than this, all count as partial. */

static unsigned keeps_for(hl_model_options options) {
    unsigned keeps = HL_KEEP_TOTALS | (options.no_elements ? 0U : HL_KEEP_ELEMENTS);
    if (options.by_run)
        return keeps | HL_KEEP_RUNS | (options.run_values ? HL_KEEP_VALUES : 0U);
    return keeps | HL_KEEP_EDGES | HL_KEEP_VALUES | (options.only_values ? 0U : HL_KEEP_COUNTS) |
           (options.detail ? HL_KEEP_HISTORY : 0U);
}

void hl_model_init(hl_model *model, hl_model_options options) {
    options.budget = options.budget ? options.budget : hl_default_budget();
    *model = (hl_model){.options = options,
                        .keeps = keeps_for(options),
                        .next_relief = options.by_run ? UINT64_MAX : options.budget,
                        .generation = 1};
    model->pool = options.pool ? options.pool : hl_pool_new();
    model->access_caches = hl_alloc(HL_ACCESS_CACHES, sizeof *model->access_caches);
    model->rows = hl_rows_new();
    model->touch_cache = hl_touch_cache_new();
    hl_model_open(model, HL_GUESSED_SCOPE);
    if (options.by_run)
        hl_runs_init(model);
}

void hl_model_fini(hl_model *model) {
    if (model->options.by_run)
        hl_runs_fini(model);
    hl_rows_free(model->rows);
    hl_touch_cache_free(model->touch_cache);
    free(model->targets.items);
    free(model->coords.items);
    for (size_t i = 0; i < model->funcs.count; i++)
        hl_func_free(model->funcs.items[i]);
    for (size_t i = 0; i < model->open.count; i++)
        free(model->open.items[i].waiting.items);
    free(model->funcs.items);
    free(model->edges.items);
    free(model->unsaved.items);
    free(model->unpublished.items);
    free(model->by_name.items);
    free(model->open.items);
    free(model->gapped.items);
    free(model->access_caches);
    hl_map_fini(&model->func_index);
    hl_map_fini(&model->edge_index);
    hl_map_fini(&model->cut_ranges);
    if (!model->options.pool)
        hl_pool_free(model->pool);
    *model = (hl_model){0};
}

hl_wanted_values hl_model_wanted_values(const hl_model *model) {
    return !(model->keeps & HL_KEEP_ELEMENTS) ? HL_NO_VALUES
           : model->keeps & HL_KEEP_VALUES    ? HL_ALL_VALUES
                                              : HL_STORED_VALUES;
}

void hl_model_freeze(hl_model *model) {
    model->keeps = 0;
    model->generation++;
}

static bool take_tag(hl_model *model, const hl_stream *stream, const hl_event *event, hl_error *error) {
    hl_declaration declaration;
    if (!event->text || !hl_parse_declaration(event->text, &declaration))
        return true;
    hl_func *func = hl_model_meet(model, stream, event, (int)declaration.dims, error);
    if (!func)
        return false;
    for (unsigned d = 0; d < declaration.dims; d++)
        hl_box_include(&func->figures.declared, d, declaration.box.min[d], declaration.box.max[d]);
    for (size_t i = 0; i < declaration.type_count; i++)
        if (!hl_func_meet_part(model, func, (int32_t)i, declaration.types[i], error))
            return false;
    return true;
}

static void gap_everywhere(hl_model *model) {
    for (size_t i = 0; !model->all_gapped && i < model->funcs.count; i++)
        model->funcs.items[i]->figures.partial = model->funcs.items[i]->figures.seen;
    model->all_gapped = true;
}

static void gap_in(hl_model *model, uint32_t pipeline) {
    for (size_t i = 0; i < model->gapped.count; i++)
        if (model->gapped.items[i] == pipeline)
            return;
    if (model->gapped.count == MOST_GAPPED) {
        gap_everywhere(model);
        return;
    }
    HL_PUSH(model->gapped, pipeline);
    for (size_t i = 0; i < model->funcs.count; i++) {
        hl_func *func = model->funcs.items[i];
        func->figures.partial |= func->figures.seen && (func->pipeline_id == pipeline || !func->pipeline_id);
    }
}

/* A gap does not say what it took, so it touches every pipeline that is running. */
static void take_gap(hl_model *model, const hl_stream *stream, const hl_event *event) {
    model->lost += event->count;
    model->after_gap = true;
    bool in_run = false;
    for (size_t slot = 0; !model->all_gapped && slot < stream->slots.count; slot++) {
        const hl_scope *scope = stream->slots.items[slot];
        if (scope && scope->kind == HL_BEGIN_PIPELINE) {
            gap_in(model, scope->name);
            in_run = true;
        }
    }
    if (!in_run)
        gap_everywhere(model);
}

static bool has_guessed_scopes(const hl_stream *stream) {
    const char *layout = hl_stream_note(stream, -1, HL_NOTE_LAYOUT);
    return layout && strcmp(layout, "28") == 0 && !hl_stream_note(stream, -1, HL_NOTE_ORIGIN);
}

bool hl_model_take_other(hl_model *model, const hl_stream *stream, const hl_event *event, hl_error *error) {
    model->generation++;
    /* A gap that took the begin or end of a run may have taken whole runs of any pipeline. */
    bool of_run = event->kind == HL_BEGIN_PIPELINE || event->kind == HL_END_PIPELINE;
    if (of_run && model->after_gap && event->flags & HL_IMPLIED)
        gap_everywhere(model);
    if (of_run && !(event->flags & HL_IMPLIED))
        model->after_gap = false;

    if (event->kind == HL_BEGIN_PIPELINE && event->flags & HL_IMPLIED && model->options.whole_runs)
        gap_in(model, event->name);
    if (event->kind == HL_BEGIN_PIPELINE)
        model->inferring = has_guessed_scopes(stream);
    if (hl_is_begin(event->kind))
        return hl_model_begin(model, stream, event, error);
    if (hl_is_end(event->kind))
        return hl_model_end(model, stream, event, error);
    if (event->kind == HL_TAG)
        return take_tag(model, stream, event, error);
    if (event->kind == HL_GAP && event->count && model->keeps)
        take_gap(model, stream, event);
    /* What a trouble has cost may be in no gap, as when a whole process went untraced. */
    if (hl_is_note(stream, event, HL_NOTE_TROUBLE) && model->keeps)
        gap_everywhere(model);
    return true;
}
