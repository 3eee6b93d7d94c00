#include "monitor/analysis/report/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With fewer of the profiler's samples, a Func that matters may well get none, and would lose its findings. */
enum { LEAST_SAMPLES = 10 };

/* What the whole trace holds. */
typedef struct context {
    const hl_analysis *analysis;
    hl_tally sum;
    bool loads_attributed; /* It is known which Func each load was made for. */
    bool lone_func;        /* The one case where a trace with no loads may well lack none. */
} context;

static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : NAN;
}

static double known(bool is_known, double value) {
    return is_known ? value : NAN;
}

static hl_role role_of(const hl_tally *tally) {
    if (!tally->stores && !tally->produced_in_scopes)
        return HL_ROLE_INPUT;
    /* One of several outputs may feed another, but Halide gives none of them a consume scope. */
    if (tally->realized && tally->produced_in_scopes && !tally->consumed)
        return HL_ROLE_OUTPUT;
    bool feeds_others = tally->consumer || tally->consumed || (tally->loads && !tally->produced_in_scopes);
    return tally->in_runs.realized_first || !feeds_others ? HL_ROLE_OUTPUT : HL_ROLE_STAGE;
}

static void work_figures(double *figures, const hl_tally *t, const context *all) {
    bool has_loads = all->sum.loads > 0, complete = has_loads && !all->analysis->partial;
    double stores = (double)t->stores, accesses = (double)(t->loads + t->stores);
    double work = stores + (all->loads_attributed ? (double)t->loads_made : 0);
    double all_work = (double)(all->sum.stores + (all->loads_attributed ? all->sum.loads_made : 0));
    figures[HL_FIGURE_STORES] = known(all->sum.stores, stores);
    figures[HL_FIGURE_LOADS] = known(has_loads, (double)t->loads);
    figures[HL_FIGURE_ELEMENTS] = known(t->stores, (double)t->stored);
    figures[HL_FIGURE_WORK_SHARE] = known(t->stores, ratio(work, all_work));
    figures[HL_FIGURE_RECOMPUTE] = known(t->produced_in_scopes, ratio((double)t->in_runs.produced, (double)t->stored));
    figures[HL_FIGURE_LOADS_PER_STORE] = known(all->loads_attributed, ratio((double)t->loads_made, stores));
    figures[HL_FIGURE_NEVER_LOADED] = known(complete && t->stores, (double)(t->stored - t->stored_and_loaded));
    figures[HL_FIGURE_REDUNDANT] = known(t->stores && (complete || all->lone_func), (double)t->redundant_stores);
    figures[HL_FIGURE_SCALAR_SHARE] = ratio((double)(t->scalar_loads + t->scalar_stores), accesses);
    figures[HL_FIGURE_VECTOR_SHARE] = 1 - figures[HL_FIGURE_SCALAR_SHARE];
    figures[HL_FIGURE_NAN] = known(t->stores, (double)t->nan_stores);
    figures[HL_FIGURE_INF] = known(t->stores, (double)t->inf_stores);
}

static void locality_figures(double *figures, const hl_tally *t) {
    uint64_t reuses = 0, nearer = 0;
    for (int level = 0; level <= HL_CACHE_LEVELS; level++)
        reuses += t->in_runs.locality.cache_hits[level];
    double loads =
        (double)(reuses + t->in_runs.locality.first_touches); /* As the sample has them, so that the shares add up. */
    for (int level = 0; level <= HL_CACHE_LEVELS; level++)
        figures[HL_FIGURE_L1_SHARE + level] = ratio((double)t->in_runs.locality.cache_hits[level], loads);
    figures[HL_FIGURE_FIRST_TOUCH_SHARE] = ratio((double)t->in_runs.locality.first_touches, loads);
    int bin = 0;
    while (bin + 1 < HL_DISTANCE_BINS && 2 * (nearer += t->in_runs.locality.distances[bin]) < reuses)
        bin++;
    figures[HL_FIGURE_MEDIAN_REUSE] = known(reuses, ldexp(1, bin));
    figures[HL_FIGURE_BYTES_IN_USE] = known(t->loads, (double)t->in_runs.peak_bytes_in_use);
}

static void parallel_figures(double *figures, const hl_tally *t, const context *all) {
    bool visible = all->analysis->tasks_visible && t->events;
    figures[HL_FIGURE_TASKS] = known(visible, (double)t->tasks);
    figures[HL_FIGURE_THREADS] = known(visible, (double)t->threads.count);
    bool complete = !all->analysis->partial; /* A filter or a gap takes more from some tasks than from others. */
    figures[HL_FIGURE_IMBALANCE] = known(complete, ratio(t->padded_events, t->balanced_events));
    figures[HL_FIGURE_IDLE_SHARE] = known(complete, ratio(t->idle_events, t->balanced_events + t->idle_events));
    figures[HL_FIGURE_SERIAL_SHARE] = known(visible, ratio((double)t->serial_events, (double)t->events));
}

static void fill_figures(double *figures, const hl_tally *tally, const context *all) {
    for (int i = 0; i < HL_FIGURE_COUNT; i++)
        figures[i] = NAN;
    work_figures(figures, tally, all);
    locality_figures(figures, tally);
    parallel_figures(figures, tally, all);
}

static void add_tally(hl_tally *sum, const hl_tally *t) {
    bool is_stage = role_of(t) == HL_ROLE_STAGE;
    sum->loads += t->loads;
    sum->stores += t->stores;
    sum->scalar_loads += t->scalar_loads;
    sum->scalar_stores += t->scalar_stores;
    sum->loads_made += t->loads_made;
    sum->redundant_stores += t->redundant_stores;
    sum->nan_stores += t->nan_stores;
    sum->inf_stores += t->inf_stores;
    sum->stored += t->stored;
    sum->stored_and_loaded += is_stage ? t->stored_and_loaded : t->stored; /* The program reads the outputs. */
    sum->in_runs.produced += t->in_runs.produced;
    sum->in_runs.peak_bytes_in_use += t->in_runs.peak_bytes_in_use;
    sum->events += t->events;
    sum->serial_events += t->serial_events;
    sum->balanced_events += t->balanced_events;
    sum->idle_events += t->idle_events;
    sum->padded_events += t->padded_events;
    sum->in_runs.locality.first_touches += t->in_runs.locality.first_touches;
    sum->in_runs.left_out |= t->in_runs.left_out;
    sum->produced_in_scopes |= t->produced_in_scopes;
    for (int i = 0; i < HL_DISTANCE_BINS; i++)
        sum->in_runs.locality.distances[i] += t->in_runs.locality.distances[i];
    for (int i = 0; i <= HL_CACHE_LEVELS; i++)
        sum->in_runs.locality.cache_hits[i] += t->in_runs.locality.cache_hits[i];
    for (size_t i = 0; i < t->threads.capacity; i++)
        if (t->threads.entries[i].value)
            hl_map_set(&sum->threads, t->threads.entries[i].key, 1);
}

/* A Func's first production ends after those of all that feed it. Its first store may come before theirs, if they are
 * computed inside an update stage. */
static uint64_t dataflow_rank(const hl_tally *tally) {
    if (role_of(tally) == HL_ROLE_INPUT)
        return 0;
    if (tally->func->figures.first_produced)
        return 1 + tally->func->figures.first_produced;
    return (tally->produced_in_scopes ? UINT64_MAX / 2 : 1) + tally->first_store;
}

static int in_dataflow_order(const void *a, const void *b) {
    const hl_tally *first = *(const hl_tally *const *)a, *second = *(const hl_tally *const *)b;
    if (dataflow_rank(first) != dataflow_rank(second))
        return dataflow_rank(first) < dataflow_rank(second) ? -1 : 1;
    int by_name = strcmp(first->func->name, second->func->name);
    return by_name ? by_name : strcmp(first->func->pipeline, second->func->pipeline);
}

static void add_rows(hl_report *report, context *all) {
    HL_ARRAY(const hl_tally *) sorted = {0};
    hl_map namesakes = {0}; /* How many Funcs have each name. */
    HL_RESERVE(sorted, all->analysis->tallies.count);
    for (size_t i = 0; i < all->analysis->tallies.count; i++) {
        const hl_tally *tally = all->analysis->tallies.items[i];
        if (tally) {
            HL_PUSH(sorted, tally);
            add_tally(&all->sum, tally);
            hl_map_set(&namesakes, tally->func->name_id, hl_map_get(&namesakes, tally->func->name_id) + 1);
            report->repeated |= tally->in_runs.runs > 1;
        }
    }
    all->sum.tasks = all->analysis->tasks;
    all->loads_attributed = all->sum.loads && !all->analysis->guessed && !all->analysis->partial;
    all->lone_func = sorted.count == 1 && !all->analysis->partial;
    qsort(sorted.items, sorted.count, sizeof *sorted.items, in_dataflow_order);
    for (size_t i = 0; i < sorted.count; i++) {
        const hl_tally *tally = sorted.items[i];
        const hl_func *func = tally->func;
        hl_row row = {.name = hl_strdup(func->name),
                      .pipeline = hl_strdup(func->pipeline),
                      .func = func->index,
                      .role = role_of(tally)};
        row.label = hl_map_get(&namesakes, func->name_id) > 1 ? hl_format("%s/%s", row.pipeline, row.name)
                                                              : hl_strdup(row.name);
        fill_figures(row.figures, tally, all);
        memcpy(row.distances, tally->in_runs.locality.distances, sizeof row.distances);
        if (row.role == HL_ROLE_OUTPUT && !isnan(row.figures[HL_FIGURE_NEVER_LOADED]))
            row.figures[HL_FIGURE_NEVER_LOADED] = 0;
        HL_PUSH(report->rows, row);
    }
    fill_figures(report->totals, &all->sum, all);
    free(sorted.items);
    hl_map_fini(&namesakes);
}

static void set_cost(double *figures, hl_profile_cost cost, double whole_time) {
    figures[HL_FIGURE_TIME] = known(whole_time > 0, cost.time);
    figures[HL_FIGURE_TIME_SHARE] = ratio(cost.time, whole_time);
    figures[HL_FIGURE_ALLOCATIONS] = cost.allocations;
    figures[HL_FIGURE_ALLOCATED] = cost.allocated_bytes;
}

static void add_note(hl_report *report, const char *text) {
    HL_PUSH(report->notes, hl_strdup(text));
}

/* By row: its pipeline in the profile, or NULL. The caller frees it. There may be thousands of each. */
static const hl_profile_pipeline **find_pipelines(hl_report *report, const hl_profile *profile) {
    hl_map by_name = {0}; /* Indices plus one. */
    hl_map shared = {0};  /* The names that several pipelines have, which are "NAME" and "NAME#2" here. */
    for (size_t i = 0; i < report->rows.count; i++) {
        const char *name = report->rows.items[i].pipeline;
        if (strchr(name, '#'))
            hl_map_set(&shared, hl_hash(name, strcspn(name, "#")), 1);
    }
    if (shared.count)
        add_note(report, "A profile cannot tell pipelines of one name apart, so those have no measured figures.");
    for (size_t i = profile->pipelines.count; i-- > 0;)
        hl_map_set(&by_name, hl_hash(profile->pipelines.items[i].name, strlen(profile->pipelines.items[i].name)),
                   i + 1);
    const hl_profile_pipeline **found = hl_alloc(report->rows.count, sizeof *found);
    for (size_t i = 0; i < report->rows.count; i++) {
        const char *name = report->rows.items[i].pipeline;
        if (hl_map_get(&shared, hl_hash(name, strcspn(name, "#"))))
            continue;
        size_t exact = hl_map_get(&by_name, hl_hash(name, strlen(name)));
        found[i] = exact ? &profile->pipelines.items[exact - 1] : hl_profile_find(profile, name);
    }
    hl_map_fini(&by_name);
    hl_map_fini(&shared);
    return found;
}

static void count_pipeline(hl_report *report, const hl_profile_pipeline *pipeline, hl_profile_cost *whole) {
    hl_measured_add(&report->measured, pipeline);
    whole->time += pipeline->cost.time;
    whole->allocations += pipeline->cost.allocations;
    whole->allocated_bytes += pipeline->cost.allocated_bytes;
}

static void add_profile(hl_report *report, const hl_profile *profile) {
    size_t notes = report->notes.count;
    const hl_profile_pipeline **pipelines = find_pipelines(report, profile);
    hl_profile_cost whole = {0}, cost;
    hl_map counted = {0};
    for (size_t i = 0; i < report->rows.count; i++) {
        const hl_profile_pipeline *pipeline = pipelines[i];
        if (pipeline && hl_profile_func_cost(pipeline, report->rows.items[i].name, &cost) &&
            !hl_map_get(&counted, (uintptr_t)pipeline)) {
            hl_map_set(&counted, (uintptr_t)pipeline, 1);
            count_pipeline(report, pipeline, &whole);
        }
    }
    for (size_t i = 0; !report->rows.count && i < profile->pipelines.count; i++)
        count_pipeline(report, &profile->pipelines.items[i], &whole);
    for (size_t i = 0; i < report->rows.count; i++) {
        hl_row *row = &report->rows.items[i];
        const hl_profile_pipeline *pipeline = pipelines[i];
        if (pipeline && hl_profile_func_cost(pipeline, row->name, &cost))
            set_cost(row->figures, cost, whole.time);
    }
    uint64_t samples = report->measured.samples;
    if (!report->measured.pipelines) {
        if (report->notes.count == notes)
            add_note(report, "The profile names none of the trace's Funcs, so there are no measured figures.");
    } else if (whole.time <= 0) {
        add_note(report, "The profiled run was too short for Halide's profiler to time: run it at its real size.");
    } else if (samples < LEAST_SAMPLES) {
        HL_PUSH(report->notes, hl_format("The profile has only %u sample%s, so its Funcs' times may be far off, and "
                                         "the findings are ranked by work: run the pipeline more often, or larger.",
                                         (unsigned)samples, samples == 1 ? "" : "s"));
    } else {
        report->ranked_by_time = true;
    }
    if (report->measured.pipelines)
        set_cost(report->totals, whole, whole.time);
    hl_map_fini(&counted);
    free(pipelines);
}

static void add_notes(hl_report *report, const context *all) {
    const hl_analysis *analysis = all->analysis;
    if (analysis->interrupted)
        add_note(report, "The report was interrupted, and covers only what came before.");
    for (size_t i = 0; i < analysis->missing.count; i++)
        add_note(report, analysis->missing.items[i]);
    if (!report->rows.count && analysis->times.all.samples) {
        add_note(report, "No run was traced, so there are no stores or loads. 'hlive profile' shows where the time of "
                         "this recording went, and --capture N traces one run of a JIT program.");
        return;
    }
    if (!report->rows.count && !analysis->partial) {
        add_note(report, "No Func was traced, so there are no stores or loads. Add trace_all to the target of an AOT "
                         "pipeline, and record a JIT one with --trace all.");
        return;
    }
    if (!all->sum.stores)
        add_note(report, "The trace has no stores, so work and parallelism are unknown: trace with --trace all, or the "
                         "target feature trace_all.");
    if (!all->sum.loads)
        add_note(
            report,
            "The trace has no loads. If the pipeline makes any, the figures that need them are unknown, and a store "
            "that follows one may count as redundant: trace with --trace all, or the target feature trace_all.");
    if (all->sum.stores && !all->sum.produced_in_scopes)
        add_note(report, "The trace has no produce events, so recomputation is unknown: add trace_realizations.");
    if (!analysis->tasks_visible)
        add_note(report, "This file cannot show parallel tasks, so parallelism is unknown: record to an .hlive file.");
    if (analysis->guessed)
        add_note(report, "Threads interleave in this file, which does not say whose each load is, so loads a store are "
                         "unknown: record to an .hlive file.");
    if (analysis->partial)
        add_note(report, "Events were lost or filtered out, so all figures are partial, and loads a store, unread "
                         "elements, redundant stores and the balance of tasks are unknown.");
    if (analysis->runs_joined)
        add_note(report, "The trace begins in mid-run, so that run's figures are partial, and what it computed earlier "
                         "looks like an input.");
    if (analysis->runs_ended < analysis->runs)
        add_note(report, "A run does not end in the trace, so its figures are partial, and elements that were still to "
                         "be read count as never read. Its unfinished tasks and parallel loops are left out.");
    if (all->sum.in_runs.left_out)
        add_note(report, "The memory budget was reached, so the figures that follow elements leave out those that came "
                         "later: raise it with --memory.");
}

void hl_report_init(hl_report *report, const hl_analysis *analysis, const hl_profile *profile) {
    *report = (hl_report){
        .caches = analysis->model.options.caches,
        .runs = analysis->runs,
        .sample_rate = hl_model_sample_rate(&analysis->model),
    };
    context all = {.analysis = analysis};
    add_rows(report, &all);
    add_notes(report, &all);
    if (!profile || !profile->pipelines.count)
        profile = &analysis->profile;
    if (profile->pipelines.count)
        add_profile(report, profile);
    hl_report_find(report, analysis, profile);
    hl_map_fini(&all.sum.threads);
}

void hl_report_fini(hl_report *report) {
    for (size_t i = 0; i < report->rows.count; i++) {
        free(report->rows.items[i].name);
        free(report->rows.items[i].pipeline);
        free(report->rows.items[i].label);
    }
    for (size_t i = 0; i < report->notes.count; i++)
        free(report->notes.items[i]);
    free(report->rows.items);
    hl_advice_fini(&report->findings);
    free(report->notes.items);
    hl_measured_fini(&report->measured);
    *report = (hl_report){0};
}

bool hl_report_has_group(const hl_report *report, const hl_figure_group *group) {
    for (size_t i = 0; i < group->count; i++)
        if (!isnan(report->totals[group->figures[i]]))
            return true;
    return false;
}
