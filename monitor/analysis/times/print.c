/* A profile as text: for each pipeline a few lines of totals, its loop nest, its Funcs and its work on a GPU. */
#include "monitor/analysis/times/summary.h"
#include "monitor/text/table.h"
#include "monitor/text/text.h"
#include "monitor/text/wrap.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_IN_FULL = 6, MOST_IN_BRIEF = 20, MOST_LOOPS = 50, MOST_FUNCS = 20, MOST_CALLS = 3 };

/* What has less of its pipeline's time than this is folded away. */
static const double least_share = 0.01;

static hl_short_text duration(uint64_t nanoseconds) {
    return hl_duration_text((double)nanoseconds);
}

static hl_short_text quantile(const hl_durations *durations, double fraction) {
    return duration(hl_durations_quantile(durations, fraction));
}

static hl_short_text average(uint64_t sum, uint64_t count) {
    return sum / count >= 100 ? hl_count_text((sum + count / 2) / count) : hl_brief_number(hl_share_of(sum, count), 3);
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* With "~" before it and no decimals, if it is from too few samples. */
static hl_short_text percent(uint64_t part, uint64_t whole, const hl_timed_pipeline *pipeline) {
    hl_short_text result = {"-"};
    bool is_rough = pipeline->work.samples < HL_ENOUGH_SAMPLES;
    if (part)
        snprintf(result.text, sizeof result.text, is_rough ? "~%.0f%%" : "%.1f%%", 100 * hl_share_of(part, whole));
    return result;
}

static hl_short_text share(hl_sampled part, const hl_timed_pipeline *pipeline) {
    return percent(part.time, pipeline->work.time, pipeline);
}

/* Takes over the text. */
static void print_line(FILE *out, const char *label, char *text) {
    char *lead = hl_format("  %-10s", label);
    hl_print_wrapped(out, lead, text);
    free(lead);
    free(text);
}

static char *spread_text(const hl_durations *durations) {
    if (durations->count == 1)
        return hl_strdup(duration(durations->min).text);
    char *text = hl_format("least %s, median %s, most %s", duration(durations->min).text, quantile(durations, 0.5).text,
                           duration(durations->max).text);
    if (durations->count >= 8)
        hl_append(&text, "; half are from %s to %s", quantile(durations, 0.25).text, quantile(durations, 0.75).text);
    return text;
}

static void print_runs(const hl_timed_pipeline *pipeline, FILE *out) {
    char *title = hl_strdup(pipeline->name);
    if (pipeline->runs || !pipeline->work.samples)
        hl_append(&title, ": %s run%s", hl_count_text(pipeline->runs).text, plural(pipeline->runs));
    else
        hl_append(&title, ": its runs were not seen, only its samples");
    if (pipeline->traced)
        hl_append(&title, ", %s traced", hl_count_text(pipeline->traced).text);
    if (pipeline->unfinished)
        hl_append(&title, ", %s failed or cut off", hl_count_text(pipeline->unfinished).text);
    if (pipeline->repeats)
        hl_append(&title, ", and %s repeat%s", hl_count_text(pipeline->repeats).text, plural(pipeline->repeats));
    hl_print_wrapped(out, "", title);
    free(title);
    if (pipeline->warm.count)
        print_line(out, pipeline->cold ? "warm" : "runs", spread_text(&pipeline->warm));
    if (pipeline->cold)
        print_line(out, "cold",
                   hl_format("%s for the first run%s", duration(pipeline->cold).text,
                             pipeline->cold_left_out       ? ", whose samples are left out"
                             : pipeline->cold_work.samples ? ", whose samples are in the shares"
                                                           : ""));
    if (pipeline->compilations == 1) {
        print_line(out, "compiled", hl_format("once, in %s", duration(pipeline->compile_time).text));
    } else if (pipeline->compilations) {
        char *spread = spread_text(&pipeline->compiles);
        print_line(out, "compiled",
                   hl_format("%s times, in %s: %s", hl_count_text(pipeline->compilations).text,
                             duration(pipeline->compile_time).text, spread));
        free(spread);
    }
}

static void print_threads(const hl_timed_pipeline *pipeline, FILE *out) {
    if (!pipeline->threads)
        return;
    uint64_t runs = HL_MAX(pipeline->warm.count, 1), waiting = hl_timed_waiting(pipeline);
    char *text = hl_strdup(hl_count_text(pipeline->threads).text);
    if (pipeline->threads > 1)
        hl_append(&text, ", waiting for %s of their time",
                  hl_share_text(hl_share_of(waiting, waiting + pipeline->busy)).text);
    if (pipeline->tasks)
        hl_append(&text, "; %s tasks a run", average(pipeline->tasks, runs).text);
    else
        hl_append(&text, ", with no parallel tasks");
    if (hl_share_of(pipeline->by_kind[HL_SAMPLE_POOL].time, pipeline->work.time) >= least_share)
        hl_append(&text, "; %s spent in the pool", duration(pipeline->by_kind[HL_SAMPLE_POOL].time).text);
    print_line(out, "threads", text);
}

static void append_calls(char **text, const hl_pipeline_summary *summary, hl_probe_kind kind) {
    size_t named = 0;
    for (size_t i = 0; i < summary->calls.count && named < MOST_CALLS; i++) {
        const hl_timed_call *call = summary->calls.items[i];
        /* A stripped libm has no names for the variants that it picks for the processor. */
        bool is_nameless = kind == HL_SAMPLE_LIBM && strstr(call->name, ".so");
        if (call->kind == kind && !is_nameless && hl_share_of(call->own.time, summary->timed->work.time) >= least_share)
            hl_append(text, "%s%s %s", named++ ? ", " : " (", call->name, share(call->own, summary->timed).text);
    }
    hl_append(text, "%s", named ? ")" : "");
}

static void print_kinds(const hl_pipeline_summary *summary, FILE *out) {
    static const struct {
        hl_probe_kind kind;
        const char *name;
        bool even_if_none;
    } kinds[] = {
        {HL_SAMPLE_PIPELINE, "its own code", true},
        {HL_SAMPLE_ALLOCATOR, "allocator", true},
        {HL_SAMPLE_LIBM, "libm", true},
        {HL_SAMPLE_KERNEL, "kernel", false},
        {HL_SAMPLE_OTHER, "other calls", false},
        {HL_SAMPLE_UNKNOWN, "unknown", false},
    };
    const hl_timed_pipeline *pipeline = summary->timed;
    hl_sampled work = pipeline->work;
    if (!work.samples)
        return;
    print_line(out, "samples",
               hl_format("%s, for %s of processor time; %s %.0f points", hl_count_text(work.samples).text,
                         duration(work.time).text,
                         work.samples < HL_ENOUGH_SAMPLES ? "too few: shares may be off by" : "shares are within",
                         ceil(100 * hl_share_margin(0.5, work.samples))));
    char *text = hl_strdup("");
    for (size_t i = 0; i < HL_COUNT(kinds); i++) {
        hl_sampled part = pipeline->by_kind[kinds[i].kind];
        if (!part.samples && !kinds[i].even_if_none)
            continue;
        hl_append(&text, "%s%s %s", i ? ", " : "", kinds[i].name, part.samples ? share(part, pipeline).text : "0%");
        append_calls(&text, summary, kinds[i].kind);
    }
    print_line(out, "time in", text);
}

static void print_heap(const hl_timed_pipeline *pipeline, FILE *out) {
    if (!pipeline->allocations)
        return;
    char *text = hl_format("%s allocation%s", hl_count_text(pipeline->allocations).text, plural(pipeline->allocations));
    uint64_t runs = pipeline->runs - pipeline->traced;
    if (runs > 1)
        hl_append(&text, " (%s a run)", average(pipeline->allocations, runs).text);
    hl_append(&text, "; at most %s at once", hl_bytes_text((double)pipeline->peak_bytes).text);
    print_line(out, "heap", text);
}

static bool is_shown(const hl_timed_nest *nest, size_t place, double least_time) {
    return nest->total[place].samples && (double)nest->total[place].time >= least_time;
}

/* The least time of a place that is shown, such that the tree fits a screen. */
static double fold_below(const hl_timed_pipeline *pipeline, const hl_timed_nest *nest) {
    double least = least_share * (double)pipeline->work.time;
    for (;; least *= 1.25) {
        size_t rows = 0;
        for (size_t i = 0; i < nest->code->map->places.count; i++)
            rows += is_shown(nest, i, least);
        if (rows <= MOST_LOOPS || least < 1 || least >= (double)pipeline->work.time / 10)
            return least;
    }
}

static void add_nest_row(hl_table *table, const char *total, const char *own, int line, int depth, char *text) {
    hl_table_cell(table, "  %s", total);
    hl_table_cell(table, "%s", own);
    hl_table_cell(table, "%.0d", line + 1); /* Which prints nothing for 0. */
    hl_table_cell(table, "%*s%s", 2 * depth, "", text);
    free(text);
}

static char *place_text(const hl_code_map *map, const hl_place *place) {
    const char *word = place->kind == HL_STMT_PRODUCE    ? "produce "
                       : place->kind == HL_STMT_PARALLEL ? "parallel "
                                                         : "for ";
    char *text = hl_format("%s%s", place->outer < 0 ? "" : word, place->name);
    const hl_place *outer = place->outer < 0 ? NULL : &map->places.items[place->outer];
    if (place->stage > 0 && !(outer && outer->func == place->func && outer->stage == place->stage))
        hl_append(&text, "  [update(%d)]", place->stage - 1);
    return text;
}

/* One row for what is folded away inside the place, unless that has next to no time. */
static void add_folded(hl_table *table, const hl_timed_pipeline *pipeline, const hl_timed_nest *nest, int index,
                       double least) {
    const hl_place *places = nest->code->map->places.items;
    hl_sampled folded = {0};
    size_t count = 0;
    for (int inner = index + 1; inner < places[index].end; inner = HL_MAX(places[inner].end, inner + 1)) {
        if (nest->total[inner].samples && !is_shown(nest, (size_t)inner, least)) {
            hl_sampled_add(&folded, nest->total[inner]);
            count++;
        }
    }
    if (count && (double)folded.time >= least / 2)
        add_nest_row(table, share(folded, pipeline).text, "", -1, places[index].depth + 1,
                     hl_format("(%zu smaller)", count));
}

static void print_nest(const hl_timed_pipeline *pipeline, const hl_timed_nest *nest, bool is_last, FILE *out) {
    const hl_code_map *map = nest->code->map;
    const hl_place *places = map->places.items;
    double least = fold_below(pipeline, nest);
    hl_table table;
    hl_table_init(&table, (const char *const[]){">  total", ">own", ">.stmt", "loop nest", NULL});
    int latest = -1;
    for (size_t i = 0; i <= map->places.count; i++) {
        bool ends = i == map->places.count;
        if (!ends && !is_shown(nest, i, least))
            continue;
        for (; latest >= 0 && (ends || (size_t)places[latest].end <= i); latest = places[latest].outer)
            add_folded(&table, pipeline, nest, latest, least);
        if (!ends)
            add_nest_row(&table, share(nest->total[i], pipeline).text, share(nest->own[i], pipeline).text,
                         places[i].line, places[i].depth, place_text(map, &places[i]));
        latest = (int)i;
    }
    if (is_last && pipeline->unattributed.samples)
        add_nest_row(&table, share(pipeline->unattributed, pipeline).text, "", -1, 0,
                     hl_strdup("(not attributed to a loop)"));
    fputc('\n', out);
    hl_table_drop_empty_columns(&table);
    hl_table_finish(&table, out);
}

static void add_func_row(hl_table *table, const hl_pipeline_summary *summary, const hl_timed_func *func, bool elapsed) {
    const hl_timed_pipeline *pipeline = summary->timed;
    hl_sampled work = pipeline->work;
    hl_table_cell(table, "  %s", func->name);
    hl_table_cell(table, "%s", share(func->own, pipeline).text);
    double margin = 100 * hl_share_margin(hl_share_of(func->own.time, work.time), work.samples);
    if (func->own.samples)
        hl_table_cell(table, "±%.*f", work.samples >= HL_ENOUGH_SAMPLES, margin);
    else
        hl_table_cell(table, "%s", "");
    hl_table_cell(table, "%s", elapsed ? percent(func->own.elapsed, work.elapsed, pipeline).text : "");
    hl_table_cell(table, "%s", func->peak_bytes ? hl_count_text(func->allocations).text : "-");
    hl_table_cell(table, "%s", func->peak_bytes ? hl_bytes_text((double)func->peak_bytes).text : "-");
    static const char *const names[HL_SAMPLE_KINDS] = {[HL_SAMPLE_KERNEL] = "kernel",
                                                       [HL_SAMPLE_ALLOCATOR] = "allocator",
                                                       [HL_SAMPLE_LIBM] = "libm",
                                                       [HL_SAMPLE_OTHER] = "other calls"};
    const char *under = hl_counted_under(summary, func);
    char *parts = under ? hl_format("(counted under %s)", under) : hl_strdup("");
    for (size_t kind = 0; kind < HL_SAMPLE_KINDS; kind++)
        if (names[kind] && hl_share_of(func->by_kind[kind].time, work.time) >= least_share)
            hl_append(&parts, "%s%s %s", *parts ? ", " : "with ", names[kind],
                      share(func->by_kind[kind], pipeline).text);
    hl_table_cell(table, "%s", parts);
    free(parts);
}

static void print_funcs(const hl_pipeline_summary *summary, FILE *out) {
    const hl_timed_pipeline *pipeline = summary->timed;
    if (!summary->funcs.count || !(pipeline->work.samples || pipeline->allocations))
        return;
    /* A serial stage among parallel ones has more of the time on the clock than of the processors'. */
    bool elapsed = false;
    for (size_t i = 0; i < summary->funcs.count; i++) {
        hl_sampled own = summary->funcs.items[i]->own;
        elapsed |=
            fabs(hl_share_of(own.time, pipeline->work.time) - hl_share_of(own.elapsed, pipeline->work.elapsed)) >= 0.03;
    }
    hl_table table;
    hl_table_init(&table, (const char *const[]){"  Func", ">time", "", ">elapsed", ">allocations", ">peak", "", NULL});
    hl_timed_func rest = {0};
    size_t folded = 0;
    for (size_t i = 0; i < summary->funcs.count; i++) {
        const hl_timed_func *func = summary->funcs.items[i];
        if (i < MOST_FUNCS || summary->funcs.count == MOST_FUNCS + 1 || 10 * func->peak_bytes > pipeline->peak_bytes) {
            add_func_row(&table, summary, func, elapsed);
        } else {
            folded++;
            hl_sampled_add(&rest.own, func->own);
            rest.allocations += func->allocations;
            rest.peak_bytes = HL_MAX(rest.peak_bytes, func->peak_bytes);
        }
    }
    rest.name = hl_format("(%zu more)", folded);
    if (folded)
        add_func_row(&table, summary, &rest, elapsed);
    free(rest.name);
    hl_timed_func setup = {.name = "(checks and set-up)", .own = pipeline->setup};
    memcpy(setup.by_kind, pipeline->setup_by_kind, sizeof setup.by_kind);
    if (setup.own.samples)
        add_func_row(&table, summary, &setup, elapsed);
    if (pipeline->unattributed.samples)
        add_func_row(&table, summary, &(hl_timed_func){.name = "(not attributed)", .own = pipeline->unattributed},
                     elapsed);
    fputc('\n', out);
    hl_table_drop_empty_columns(&table);
    hl_table_finish(&table, out);
}

static void print_gpu(const hl_timed_pipeline *pipeline, FILE *out) {
    if (!pipeline->gpu.count)
        return;
    hl_table table;
    hl_table_init(&table, (const char *const[]){"  GPU", ">count", ">time", ">each", ">bytes", NULL});
    for (size_t i = 0; i < pipeline->gpu.count; i++) {
        const hl_timed_gpu *sum = &pipeline->gpu.items[i];
        hl_table_cell(&table, "  %s%s",
                      sum->kind == HL_INTERVAL_KERNEL      ? "launch "
                      : sum->kind == HL_INTERVAL_TO_DEVICE ? "copy to device"
                      : sum->kind == HL_INTERVAL_TO_HOST   ? "copy to host"
                                                           : "wait for device",
                      sum->name);
        hl_table_cell(&table, "%s", hl_count_text(sum->count).text);
        hl_table_cell(&table, "%s", duration(sum->time).text);
        hl_table_cell(&table, "%s", duration(sum->time / sum->count).text);
        hl_table_cell(&table, "%s", sum->bytes ? hl_bytes_text((double)sum->bytes).text : "-");
    }
    fputc('\n', out);
    hl_table_drop_empty_columns(&table);
    hl_table_finish(&table, out);
}

static void print_pipeline(const hl_pipeline_summary *summary, FILE *out) {
    const hl_timed_pipeline *pipeline = summary->timed;
    print_runs(pipeline, out);
    print_threads(pipeline, out);
    print_kinds(summary, out);
    print_heap(pipeline, out);
    for (size_t i = 0; pipeline->work.samples && i < summary->nests.count; i++)
        print_nest(pipeline, &summary->nests.items[i], i + 1 == summary->nests.count, out);
    print_funcs(summary, out);
    print_gpu(pipeline, out);
}

static void print_in_brief(const hl_pipeline_summary *pipelines, size_t count, FILE *out) {
    hl_table table;
    hl_table_init(&table, (const char *const[]){"Other pipelines", ">runs", ">least", ">median", ">most", ">cold",
                                                ">compilations", ">compiling", NULL});
    for (size_t i = 0; i < HL_MIN(count, MOST_IN_BRIEF); i++) {
        const hl_timed_pipeline *pipeline = pipelines[i].timed;
        hl_table_cell(&table, "  %s", pipeline->name);
        hl_table_cell(&table, "%s", hl_count_text(pipeline->runs).text);
        for (int half = 0; half <= 2; half++)
            hl_table_cell(&table, "%s", pipeline->warm.count ? quantile(&pipeline->warm, half / 2.0).text : "-");
        hl_table_cell(&table, "%s", pipeline->cold ? duration(pipeline->cold).text : "-");
        hl_table_cell(&table, "%s", hl_count_text(pipeline->compilations).text);
        hl_table_cell(&table, "%s", pipeline->compilations ? duration(pipeline->compile_time).text : "-");
    }
    hl_table_finish(&table, out);
    if (count > MOST_IN_BRIEF)
        fprintf(out, "  and %s more\n", hl_count_text(count - MOST_IN_BRIEF).text);
    fputs("  --json has the loops and Funcs of all.\n", out);
}

void hl_times_print(const hl_times_summary *summary, FILE *out) {
    size_t count = summary->pipelines.count;
    for (size_t i = 0; i < HL_MIN(count, MOST_IN_FULL); i++) {
        fputs(i ? "\n" : "", out);
        print_pipeline(&summary->pipelines.items[i], out);
    }
    if (count > MOST_IN_FULL) {
        fputc('\n', out);
        print_in_brief(summary->pipelines.items + MOST_IN_FULL, count - MOST_IN_FULL, out);
    }
    fputs(count && summary->notes.count ? "\n" : "", out);
    for (size_t i = 0; i < summary->notes.count; i++)
        hl_print_wrapped(out, "Note: ", summary->notes.items[i]);
}
