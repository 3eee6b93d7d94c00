#include "monitor/analysis/model/runs.h"

#include "monitor/analysis/model/inner.h"
#include "monitor/analysis/model/pick.h"
#include "monitor/analysis/model/sample.h"

#include <stdlib.h>

enum { MOST_PERIODS = 8192 };

typedef struct open_run {
    hl_run_funcs by_func, accessed; /* The former has NULL for the Funcs that are not in the latter. */
    bool has_realized;
} open_run;

typedef struct hl_runs {
    HL_ARRAY(open_run) open; /* By slot plus one; the first is for events outside all runs. */
    size_t open_count;
    unsigned sample_level;
} hl_runs;

static open_run *run_around(const hl_model *model, const hl_scope *scope) {
    size_t index = scope && scope->run ? scope->run->slot + 1 : 0;
    if (HL_UNLIKELY(index >= model->open_runs->open.capacity))
        HL_RESERVE(model->open_runs->open, index + 1);
    return &model->open_runs->open.items[index];
}

hl_run_funcs hl_model_run_funcs(const hl_model *model, const hl_scope *run) {
    return run_around(model, run)->accessed;
}

void hl_runs_init(hl_model *model) {
    model->open_runs = hl_alloc(1, sizeof *model->open_runs);
    model->sample = hl_sample_new(model->options.caches);
}

static void end_run_func(hl_model *model, hl_run_func *run, bool finished) {
    hl_run_figures *figures = &run->func->in_runs;
    figures->runs++;
    figures->unfinished_runs += !finished;
    int64_t in_use = 0;
    for (size_t i = 0; i < run->changes.count; i++) {
        in_use += run->changes.items[i];
        figures->peak_bytes_in_use = HL_MAX(figures->peak_bytes_in_use, (uint64_t)in_use);
    }
    for (size_t i = 0; i < run->parts.count; i++) {
        if (!run->parts.items[i])
            continue;
        hl_tiles_fini(&run->parts.items[i]->tiles);
        hl_sample_drop_part(model->sample, run->parts.items[i]->sampled);
        free(run->parts.items[i]);
    }
    for (size_t i = 0; i < run->productions.count; i++)
        hl_map_fini(&run->productions.items[i].overtaken);
    free(run->parts.items);
    free(run->productions.items);
    free(run->changes.items);
    free(run);
}

static void end_run(hl_model *model, open_run *run, bool finished) {
    for (size_t i = 0; i < run->accessed.count; i++) {
        run->by_func.items[run->accessed.items[i]->func->index] = NULL;
        end_run_func(model, run->accessed.items[i], finished);
    }
    run->accessed.count = 0;
    run->has_realized = false;
}

void hl_model_end_runs(hl_model *model) {
    for (size_t i = 0; i < model->open_runs->open.capacity; i++)
        end_run(model, &model->open_runs->open.items[i], i == 0);
    model->generation++;
    hl_sample_forget(model->sample);
    model->open_runs->sample_level = hl_sample_finish(model->sample);
}

double hl_model_sample_rate(const hl_model *model) {
    return 1 / (double)(UINT64_C(1) << model->open_runs->sample_level);
}

void hl_runs_fini(hl_model *model) {
    hl_model_end_runs(model);
    hl_sample_free(model->sample);
    for (size_t i = 0; i < model->open_runs->open.capacity; i++) {
        free(model->open_runs->open.items[i].by_func.items);
        free(model->open_runs->open.items[i].accessed.items);
    }
    free(model->open_runs->open.items);
    free(model->open_runs);
}

static hl_run_func *find_run_func(const open_run *run, const hl_func *func) {
    return func && func->index < run->by_func.capacity ? run->by_func.items[func->index] : NULL;
}

static hl_run_func *add_run_func(const hl_model *model, open_run *run, hl_func *func) {
    hl_run_func *added = hl_alloc(1, sizeof *added);
    added->func = func;
    /* Where values are kept to be compared, half of the room is for outputs alone. */
    bool may_use_all = !model->options.run_values || func->in_runs.realized_first;
    added->budget = may_use_all ? model->options.budget : model->options.budget / 2;
    HL_PUSH(run->accessed, added);
    return HL_RESERVE(run->by_func, (size_t)func->index + 1)[func->index] = added;
}

static uint32_t stamp_of(hl_run_func *run, const hl_event *store) {
    /* Under compute_with, the innermost produce scope is another Func's. */
    const hl_scope *produce = store->scope ? store->scope->produce : NULL;
    while (produce && produce->name != store->name)
        produce = produce->outer ? produce->outer->produce : NULL;
    uint64_t serial = produce ? produce->serial : 0;
    for (size_t i = run->productions.count; i-- > 0;)
        if (run->productions.items[i].serial == serial)
            return run->productions.items[i].stamp;
    run->stamps_used = run->stamps_used % (UINT32_MAX - 1) + 1;
    HL_PUSH(run->productions, (hl_production){.serial = serial, .stamp = run->stamps_used});
    return run->stamps_used;
}

void hl_runs_aim(hl_model *model, hl_target *target, const hl_event *access) {
    open_run *around = run_around(model, access->scope);
    hl_run_func *run = find_run_func(around, target->func);
    run = target->run = run ? run : add_run_func(model, around, target->func);
    uint32_t part = target->part->index;
    if (part >= run->parts.count)
        HL_RESERVE(run->parts, run->parts.count = (size_t)part + 1);
    if (!run->parts.items[part]) {
        hl_run_part *added = run->parts.items[part] = hl_alloc(1, sizeof *added);
        hl_part_init_tiles(model, target->func, target->part->type, &added->tiles);
        added->sampled = hl_sampled_part_new(target->func, target->part->type);
    }
    target->tiles = &run->parts.items[part]->tiles;
    target->sampled = run->parts.items[part]->sampled;
    run->stored |= target->store;
    target->stamp = target->store ? stamp_of(run, access) : 0;
}

void hl_runs_begin(hl_model *model, const hl_scope *scope, hl_func *func) {
    model->open_runs->open_count += scope->kind == HL_BEGIN_PIPELINE;
    if (scope->kind != HL_BEGIN_REALIZATION)
        return;
    open_run *run = run_around(model, scope);
    func->in_runs.realized_first |= !run->has_realized;
    run->has_realized = true;
}

void hl_runs_close(hl_model *model, const hl_scope *scope, bool finished) {
    open_run *around = run_around(model, scope);
    if (scope->kind == HL_BEGIN_PIPELINE) {
        end_run(model, around, finished);
        if (model->open_runs->open_count && !--model->open_runs->open_count)
            hl_sample_forget(model->sample);
    }
    hl_run_func *run = scope->kind == HL_PRODUCE ? find_run_func(around, hl_model_scope_func(model, scope)) : NULL;
    for (size_t i = run ? run->productions.count : 0; i-- > 0;) {
        if (run->productions.items[i].serial == scope->serial) {
            hl_map_fini(&run->productions.items[i].overtaken);
            run->productions.items[i] = run->productions.items[--run->productions.count];
            return;
        }
    }
}

void hl_run_func_add_periods(hl_run_func *run) {
    for (; run->now >> run->shift >= MOST_PERIODS; run->shift++) {
        int64_t *changes = HL_RESERVE(run->changes, MOST_PERIODS);
        for (size_t i = 0; i < MOST_PERIODS; i++)
            changes[i] = i < MOST_PERIODS / 2 ? changes[2 * i] + changes[2 * i + 1] : 0;
    }
    HL_RESERVE(run->changes, run->changes.count = (run->now >> run->shift) + 1);
}

/* Threads whose tiles overlap store the same elements in turns, and an update stage must not count them again. */
bool hl_run_func_take_over(hl_run_func *run, uint32_t stamp, uint32_t other, const hl_tile *tile, uint32_t offset) {
    uint64_t element = (uint64_t)(uintptr_t)tile << HL_TILE_BITS | offset;
    bool is_new = true;
    for (size_t i = 0; i < run->productions.count; i++) {
        hl_production *production = &run->productions.items[i];
        if (production->stamp == other)
            hl_map_set(&production->overtaken, element, 1);
        else if (production->stamp == stamp)
            is_new = !hl_map_get(&production->overtaken, element);
    }
    return is_new;
}
