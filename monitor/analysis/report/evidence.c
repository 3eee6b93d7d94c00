/* Hands a report's figures to the rules (analysis/advice/), which join them to what the compiled pipeline shows. */
#include "monitor/analysis/advice/elements.h"
#include "monitor/analysis/advice/stored.h"
#include "monitor/analysis/report/report.h"
#include "monitor/text/coords.h"
#include "monitor/text/name.h"

#include <math.h>
#include <stdlib.h>

/* What the rules need to know of the other Funcs, worked out once. */
typedef struct overview {
    double *nested_weights;      /* By Func: its weight with that of all that is computed inside its loops. */
    hl_map first_nan, first_bad; /* By pipeline: one more than the packet of its first NaN, and NaN or Inf. */
} overview;

static double weight_of(const hl_report *report, const hl_row *row) {
    double weight = row->figures[report->ranked_by_time ? HL_FIGURE_TIME_SHARE : HL_FIGURE_WORK_SHARE];
    return isnan(weight) ? 0 : weight;
}

/* A reduction that starts from an infinity, as minimum() and maximum() do, means to. */
static bool has_bad_values(const hl_tally *t) {
    return t->nan_stores || (t->inf_stores && !(t->bad_is_constant && t->updates_itself));
}

static void keep_earliest(hl_map *packets, const hl_tally *t) {
    uint64_t known = hl_map_get(packets, t->func->pipeline_id);
    if (!known || t->first_bad_store + 1 < known)
        hl_map_set(packets, t->func->pipeline_id, t->first_bad_store + 1);
}

static overview make_overview(const hl_report *report, const hl_analysis *analysis) {
    overview all = {.nested_weights = hl_alloc(analysis->tallies.count, sizeof *all.nested_weights)};
    const hl_row **added = hl_alloc(analysis->tallies.count, sizeof *added); /* To each Func, last. */
    for (size_t i = 0; i < report->rows.count; i++) {
        const hl_row *row = &report->rows.items[i];
        const hl_tally *tally = analysis->tallies.items[row->func];
        if (has_bad_values(tally))
            keep_earliest(&all.first_bad, tally);
        if (tally->nan_stores)
            keep_earliest(&all.first_nan, tally);
        /* Two runs of different schedules can make a circle. */
        for (const hl_tally *around = tally; around && added[around->func->index] != row; around = around->outer) {
            all.nested_weights[around->func->index] += weight_of(report, row);
            added[around->func->index] = row;
        }
    }
    free(added);
    return all;
}

static hl_traced_func describe(const hl_report *report, const overview *all, const hl_row *row, const hl_tally *t) {
    const double *figures = row->figures;
    const hl_map *firsts = t->nan_stores ? &all->first_nan : &all->first_bad;
    return (hl_traced_func){
        .name = row->name,
        .consumer = t->consumer ? t->consumer->func->name : NULL,
        .outer = t->outer ? t->outer->func->name : NULL,
        .is_input = row->role == HL_ROLE_INPUT,
        .is_output = row->role == HL_ROLE_OUTPUT,
        .has_dims = t->func->dims > 0,
        .updates_itself = t->updates_itself,
        .weight = weight_of(report, row),
        .nested_weight = all->nested_weights[t->func->index],
        .consumer_weight = t->consumer ? all->nested_weights[t->consumer->func->index] : 0,
        .stores = figures[HL_FIGURE_STORES],
        .elements = figures[HL_FIGURE_ELEMENTS],
        .produced = isnan(figures[HL_FIGURE_RECOMPUTE]) ? NAN : (double)t->in_runs.produced,
        .never_loaded = figures[HL_FIGURE_NEVER_LOADED],
        .redundant_stores = figures[HL_FIGURE_REDUNDANT],
        .loads_per_store = figures[HL_FIGURE_LOADS_PER_STORE],
        .scalar_store_share = (double)t->scalar_stores / figures[HL_FIGURE_STORES],
        .runs_ended = 10 * t->in_runs.unfinished_runs <= t->in_runs.runs,
        .bytes_in_use = figures[HL_FIGURE_BYTES_IN_USE],
        .loads = (double)t->loads,
        .far_share = figures[HL_FIGURE_L3_SHARE] + figures[HL_FIGURE_MEMORY_SHARE],
        .cache_bytes = (double)report->caches.bytes[1],
        .is_first_bad = has_bad_values(t) && hl_map_get(firsts, t->func->pipeline_id) == t->first_bad_store + 1,
        .nan_stores = (double)t->nan_stores,
        .inf_stores = (double)t->inf_stores,
        .bad_packet = t->first_bad_store,
        .serial_share = figures[HL_FIGURE_SERIAL_SHARE],
        .lone_task_share = (double)t->lone_task_events / (double)t->events,
        .tasks = figures[HL_FIGURE_TASKS],
        .largest_task = isnan(figures[HL_FIGURE_IMBALANCE]) ? NAN : 1 + t->uneven_events / t->balanced_events,
        .idle_share = figures[HL_FIGURE_IDLE_SHARE],
        .idlest_tasks = t->idlest_loop.tasks,
        .idlest_threads = t->idlest_loop.threads,
        .outer_is_idle = t->outer && t->outer->idle_events > 0,
    };
}

/* Only one whose code has been opened is of use. */
static const hl_timed_pipeline *find_compiled(const hl_analysis *analysis, const char *name) {
    const hl_timed_pipeline *found = NULL;
    for (size_t i = 0; analysis->evidence && i < analysis->times.pipelines.count; i++) {
        const hl_timed_pipeline *timed = analysis->times.pipelines.items[i];
        if (timed->codes.count && timed->codes.items[timed->codes.count - 1].map &&
            (!strcmp(timed->name, name) || (!found && hl_same_pipeline_name(timed->name, name))))
            found = timed;
    }
    return found;
}

static void advise_row(hl_report *report, const hl_analysis *analysis, const overview *all, const hl_row *row,
                       bool is_measured) {
    const hl_tally *tally = analysis->tallies.items[row->func];
    hl_traced_func func = describe(report, all, row, tally);
    if (!func.is_first_bad && func.nested_weight + func.consumer_weight < HL_LEAST_SAVING)
        return;
    char *coords = hl_strdup(hl_coords_text(tally->bad_coords, tally->func->dims).text);
    func.bad_coords = coords;
    const hl_timed_pipeline *timed = find_compiled(analysis, row->pipeline);
    hl_evidence evidence = {.schedule = &(hl_schedule){.is_partial = true}};
    if (timed)
        hl_evidence_init(&evidence, analysis->evidence, &analysis->times, timed);
    evidence.name = row->pipeline;
    bool is_timed = is_measured || (timed && timed->runs > timed->traced && timed->work.samples);
    hl_advise_elements(&report->findings, &evidence, &func, is_timed);
    if (timed)
        hl_evidence_fini(&evidence);
    free(coords);
}

void hl_report_find(hl_report *report, const hl_analysis *analysis, const hl_profile *profile) {
    const char *measured = report->measured.pipelines ? profile->findings : NULL;
    if (measured || analysis->findings)
        hl_advice_restore(&report->findings, measured ? measured : analysis->findings);
    overview all = make_overview(report, analysis);
    for (size_t i = 0; i < report->rows.count; i++)
        advise_row(report, analysis, &all, &report->rows.items[i], measured);
    hl_advice_shorten(&report->findings);
    free(all.nested_weights);
    hl_map_fini(&all.first_nan);
    hl_map_fini(&all.first_bad);
}

void hl_analysis_advise(hl_analysis *analysis) {
    enum { MOST_PIPELINES = 32 }; /* Reading a pipeline's code takes some tens of milliseconds. */
    hl_times *times = &analysis->times;
    for (int i = 0, opened = 0; (size_t)i < times->pipelines.count && opened < MOST_PIPELINES; i++) {
        const hl_timed_pipeline *timed = times->pipelines.items[i];
        if (timed->runs && timed->codes.count) {
            hl_times_open_code(times, i, (int)timed->codes.count - 1);
            opened++;
        }
    }
    analysis->evidence = hl_alloc(1, sizeof *analysis->evidence);
    hl_advice advice = {0};
    hl_advise(&advice, analysis->evidence, times);
    analysis->findings = hl_advice_store(&advice);
    hl_advice_fini(&advice);
}
