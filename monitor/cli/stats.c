#include "monitor/cli/commands.h"
#include "monitor/cli/common/stats_json.h"
#include "monitor/text/table.h"
#include "monitor/text/text.h"
#include "proto/trace/value.h"

#include <inttypes.h>
#include <stdlib.h>

static void bounds_cell(hl_table *table, const hl_func *func) {
    hl_box box = hl_func_bounds(func);
    char text[HL_MAX_DIMS * 26 + 1] = "scalar", *at = text;
    for (unsigned d = 0; d < func->dims; d++) {
        at += sprintf(at, "%s", d ? ", " : "");
        at += box.max[d] > box.min[d] ? sprintf(at, "%" PRId64 "..%" PRId64, box.min[d], box.max[d] - 1)
                                      : sprintf(at, "?");
    }
    hl_table_cell(table, "%s", text);
}

/* `estimate`: the figure comes from elements, of which a coarse Func has only a sample. */
static void count_cell(hl_table *table, const hl_func *func, uint64_t count, bool estimate) {
    hl_table_cell(table, "%s%s%s", estimate && hl_func_is_coarse(func) ? "~" : "", hl_count_text(count).text,
                  func->figures.partial ? "*" : "");
}

static void table_row(hl_table *table, const hl_func *func, bool with_pipeline, bool with_nan) {
    const hl_figures *figures = &func->figures;
    char *type = hl_func_type_text(func);
    hl_table_cell(table, "%s", func->name);
    if (with_pipeline)
        hl_table_cell(table, "%s", func->pipeline);
    hl_table_cell(table, "%s", type);
    free(type);
    bounds_cell(table, func);
    hl_sample low, high;
    if (hl_func_range(func, &low, &high))
        hl_table_cell(table, "%s to %s", hl_value_text(low.type, low.bits).text,
                      hl_value_text(high.type, high.bits).text);
    else
        hl_table_cell(table, "-");
    hl_peaks peaks = hl_func_peaks(func);
    count_cell(table, func, figures->stores, false);
    count_cell(table, func, peaks.stores, true);
    count_cell(table, func, figures->loads, false);
    count_cell(table, func, peaks.loads, true);
    count_cell(table, func, figures->redundant_stores, true);
    count_cell(table, func, figures->elements_never_loaded, true);
    count_cell(table, func, hl_func_reuse_distance(func), true);
    hl_table_cell(table, "%zu", HL_MAX(hl_func_thread_count(func), 1));
    if (with_nan) {
        count_cell(table, func, figures->nan_stores, false);
        count_cell(table, func, figures->inf_stores, false);
    }
}

static void print_ranges(const hl_model_input *input) {
    hl_table table;
    hl_table_init(&table, (const char *const[]){"Func", "Scope", ">First packet", ">Last packet", NULL});
    for (hl_func **func = input->funcs; *func; func++) {
        for (int consume = 0; consume < 2; consume++) {
            const hl_ranges *ranges = consume ? &(*func)->consume_ranges : &(*func)->produce_ranges;
            for (size_t i = 0; i < ranges->count; i++) {
                hl_table_cell(&table, "%s", (*func)->name);
                hl_table_cell(&table, "%s", consume ? "consume" : "produce");
                hl_table_cell(&table, "%" PRIu64, ranges->items[i].start);
                hl_table_cell(&table, "%" PRIu64, hl_model_input_closed_range(input, ranges->items[i]).end);
            }
        }
    }
    puts("");
    hl_table_finish(&table, stdout);
}

static void print_footnotes(const hl_model_input *input) {
    bool partial = false, coarse = false, loads = false, stores = false;
    for (hl_func **func = input->funcs; *func; func++) {
        partial |= (*func)->figures.partial;
        coarse |= hl_func_is_coarse(*func);
    }
    for (size_t i = 0; i < input->model.funcs.count; i++) {
        loads |= input->model.funcs.items[i]->figures.loads > 0;
        stores |= input->model.funcs.items[i]->figures.stores > 0;
    }
    if (partial)
        puts("* partial: the recording lacks some events of its pipeline");
    if (coarse)
        puts("~ estimated from a sample of the elements, to stay within the memory budget");
    if (stores && input->model.runs > 1)
        puts("An element keeps its state through all runs here; --run N takes one alone. 'hlive report' starts\n"
             "each run anew and sums them, so its stored, never read and redundant differ from these.");
    if (input->model.inferring && (loads || stores))
        puts("This file's layout has no threads, so every Func shows 1; 'hlive record' keeps them.");
    if (input->func_count && !loads)
        puts(stores ? "The recording has no loads, so nothing counts as loaded and any repeated store as redundant."
                    : "The recording has no loads or stores. Record with --trace all to get them.");
}

static void print_table(const hl_model_input *input) {
    bool with_nan = false;
    for (hl_func **func = input->funcs; *func; func++)
        with_nan |= (*func)->figures.nan_stores || (*func)->figures.inf_stores;
    const char *headings[] = {
        "Func",   "Pipeline",   "Type",       "Bounds",        "Values",     ">Stores",  ">Max/pixel",
        ">Loads", ">Max/pixel", ">Redundant", ">Never loaded", ">Max reuse", ">Threads", with_nan ? ">NaN" : NULL,
        ">Inf",   NULL};
    if (!input->many_pipelines)
        headings[1] = headings[0];
    hl_table table;
    hl_table_init(&table, headings + !input->many_pipelines);
    for (hl_func **func = input->funcs; *func; func++)
        table_row(&table, *func, input->many_pipelines, with_nan);
    hl_table_finish(&table, stdout);
    print_footnotes(input);
    if (input->model.options.ranges)
        print_ranges(input);
}

static int print(const hl_model_input *input, const hl_args *args, hl_error *error) {
    (void)error;
    if (hl_args_get(args, "json"))
        hl_stats_print_json(input);
    else
        print_table(input);
    return HL_EXIT_OK;
}

static int run(const hl_args *args, hl_error *error) {
    if (args->operand_count)
        return hl_input_refuse_operand(args->operands[0], error);
    hl_model_input_plan plan = {.model.ranges = hl_args_get(args, "ranges") != NULL, .picks = true, .then = print};
    return hl_model_input_run(plan, args, error);
}

static const hl_option options[] = {
    {"json", 0, NULL, "Print every figure, as an array sorted by name"},
    {"ranges", 0, NULL, "Add the packets at which each produce and consume scope begins and ends"},
    {0},
};

const hl_command hl_cmd_stats = {
    .name = "stats",
    .summary = "Print each Func's bounds, values, and counts of loads and stores",
    .usage = "-t FILE [-f NAME] [--run N] [--ranges] [--json]",
    .details = "One row a pipeline and Func, over all runs. Counts are per lane. An element keeps its state from\n"
               "run to run, whereas 'hlive report' starts each run anew and sums them: the two give different\n"
               "values for elements_stored, elements_never_loaded and redundant_stores.\n"
               "\n"
               "  Max/pixel     the most stores, or loads, at one (x, y), summed over channels\n"
               "  Redundant     stores of the value that was there already, with no load between\n"
               "  Never loaded  elements that were stored and never loaded; all of an output's are\n"
               "  Max reuse     the most packets from an element's store to a load of it; for an input, from its\n"
               "                first load. A trace has no addresses, so this cannot see storage order\n"
               "  Threads       those that accessed the Func in a parallel task",
    .examples = "hlive stats -t blur.hlive\n"
                "hlive stats -t blur.hltrace -f blur_x --json\n"
                "zcat blur.hltrace.gz | hlive stats -t - --run 2",
    .options = {hl_input_options, hl_pick_options, options, hl_model_input_options},
    .run = run,
};
