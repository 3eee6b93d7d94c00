#include "monitor/analysis/diff/compare_print.h"

#include "monitor/analysis/report/print.h"
#include "monitor/text/coords.h"
#include "monitor/text/table.h"
#include "monitor/text/wrap.h"
#include "proto/trace/value.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const hl_figure shown[] = {
    HL_FIGURE_TIME,         HL_FIGURE_ALLOCATIONS,  HL_FIGURE_STORES,
    HL_FIGURE_LOADS,        HL_FIGURE_RECOMPUTE,    HL_FIGURE_LOADS_PER_STORE,
    HL_FIGURE_NEVER_LOADED, HL_FIGURE_REDUNDANT,    HL_FIGURE_VECTOR_SHARE,
    HL_FIGURE_NAN,          HL_FIGURE_INF,          HL_FIGURE_BYTES_IN_USE,
    HL_FIGURE_L1_SHARE,     HL_FIGURE_L2_SHARE,     HL_FIGURE_L3_SHARE,
    HL_FIGURE_MEMORY_SHARE, HL_FIGURE_TASKS,        HL_FIGURE_IMBALANCE,
    HL_FIGURE_IDLE_SHARE,   HL_FIGURE_SERIAL_SHARE,
};

/* Either side may be NULL. A figure that is 0 or unknown on both is left out. */
static void add_figures(hl_table *table, const char *label, const double *a, const double *b) {
    for (size_t i = 0; i < HL_COUNT(shown); i++) {
        hl_figure figure = shown[i];
        double before = a ? a[figure] : NAN, after = b ? b[figure] : NAN;
        if (!(before > 0) && !(after > 0))
            continue;
        hl_table_cell(table, "%s", label);
        hl_table_cell(table, "%s", hl_figure_infos[figure].name);
        hl_table_cell(table, "%s", hl_figure_text(figure, before).text);
        hl_table_cell(table, "%s", hl_figure_text(figure, after).text);
        if (before > 0 && after > 0 && before != after && hl_figure_infos[figure].unit != HL_UNIT_SHARE)
            hl_table_cell(table, after < 0.01 * before ? "%.2gx" : "%.2fx", after / before);
        else
            hl_table_cell(table, "%s", "");
        label = "";
    }
}

static char *pair_label(const hl_pair *pair) {
    int side = !pair->rows[0];
    const char *name = pair->rows[side]->label;
    return !pair->rows[!side] ? hl_format("%s (only in %c)", name, "AB"[side])
           : pair->by_place   ? hl_format("%s = %s", name, pair->rows[1]->name)
                              : hl_strdup(name);
}

static void print_sentence(FILE *out, char *sentence) {
    if (sentence)
        hl_print_wrapped(out, "", sentence);
    free(sentence);
}

/* What the traces say of a difference in measured time, which the caller frees; NULL if there is none to explain. */
static char *explain_time(const hl_comparison *comparison) {
    static const hl_figure causes[] = {HL_FIGURE_STORES,       HL_FIGURE_LOADS,      HL_FIGURE_SCALAR_SHARE,
                                       HL_FIGURE_SERIAL_SHARE, HL_FIGURE_IMBALANCE,  HL_FIGURE_L3_SHARE,
                                       HL_FIGURE_MEMORY_SHARE, HL_FIGURE_ALLOCATIONS};
    const double *a = comparison->sides[0].report.totals, *b = comparison->sides[1].report.totals;
    bool b_slower = b[HL_FIGURE_TIME] > a[HL_FIGURE_TIME];
    const double *slow = b_slower ? b : a, *fast = b_slower ? a : b;
    if (!(slow[HL_FIGURE_TIME] > 1.1 * fast[HL_FIGURE_TIME]))
        return NULL;
    char list[512] = "", *end = list;
    for (size_t i = 0; i < HL_COUNT(causes); i++) {
        hl_figure figure = causes[i];
        double margin = hl_figure_infos[figure].unit == HL_UNIT_SHARE ? 0.05 : 0.1 * fast[figure];
        if (slow[figure] > fast[figure] + margin)
            end += sprintf(end, "%s%s", end > list ? ", " : "", hl_figure_infos[figure].name);
    }
    char slower = b_slower ? 'B' : 'A';
    if (end > list)
        return hl_format("What is higher in %c, and may be why it is slower: %s.", slower, list);
    return hl_format("The traces show no cause for %c being slower. They do not see arithmetic, storage order, "
                     "unrolling or prefetching, nor what else the machine was doing.",
                     slower);
}

static void print_times(const hl_comparison *comparison, FILE *out) {
    double a = comparison->sides[0].report.totals[HL_FIGURE_TIME],
           b = comparison->sides[1].report.totals[HL_FIGURE_TIME];
    if (!(a > 0 && b > 0))
        return;
    fprintf(out, "Measured time: %s in A, %s in B. B is %.2fx %s.\n", hl_duration_text(a).text,
            hl_duration_text(b).text, b > a ? b / a : a / b, b > a ? "slower" : "as fast");
    print_sentence(out, explain_time(comparison));
    fputc('\n', out);
}

void hl_comparison_print(const hl_comparison *comparison, const hl_gate *gates, size_t gate_count, FILE *out) {
    const hl_compared *sides = comparison->sides;
    print_times(comparison, out);
    hl_print_wrapped(out, "A: ", sides[0].label);
    hl_print_wrapped(out, "B: ", sides[1].label);
    fputc('\n', out);
    hl_table table;
    hl_table_init(&table, (const char *const[]){"Func", "Figure", ">A", ">B", ">B/A", NULL});
    add_figures(&table, "(all)", sides[0].report.totals, sides[1].report.totals);
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        const hl_pair *pair = &comparison->pairs.items[i];
        char *label = pair_label(pair);
        add_figures(&table, label, pair->rows[0] ? pair->rows[0]->figures : NULL,
                    pair->rows[1] ? pair->rows[1]->figures : NULL);
        free(label);
    }
    hl_table_finish(&table, out);
    fputc('\n', out);
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < sides[side].report.notes.count; i++)
            hl_print_wrapped(out, side ? "Note on B: " : "Note on A: ", sides[side].report.notes.items[i]);
    if (isnan(sides[0].report.totals[HL_FIGURE_ALLOCATIONS]) || isnan(sides[1].report.totals[HL_FIGURE_ALLOCATIONS]))
        fputs("To compare times too, make both with 'hlive record --measure', or give --profile twice.\n", out);
    hl_print_wrapped(out, "", comparison->summary);
    for (size_t i = 0; i < gate_count; i++)
        print_sentence(out, hl_gate_text(&gates[i]));
}

/* A value that is not finite is a string, since JSON has no such numbers. */
static void print_value_json(const hl_difference *d, int side, FILE *out) {
    hl_sample value = d->values[side];
    const char *quote = d->present[side] && !isfinite(hl_value_double(value.type, value.bits)) ? "\"" : "";
    fprintf(out, ", \"%c\": %s%s%s", "ab"[side], quote,
            d -> present[side] ? hl_value_text(value.type, value.bits).text : "null", quote);
}

static void print_difference_json(const hl_mismatch *mismatch, FILE *out) {
    const hl_difference *d = &mismatch->difference;
    if (!d->count) {
        fputs("null", out);
        return;
    }
    fputs("{\"func\": ", out);
    hl_json_string(out, hl_pair_name(&mismatch->func));
    fprintf(out, ", \"value_index\": %" PRId32 ", \"coords\": [%s]", d->value_index,
            hl_coords_text(d->coords, d->dims).text);
    print_value_json(d, 0, out);
    print_value_json(d, 1, out);
    fprintf(out, ", \"elements\": %" PRIu64 "}", d->count);
}

static void print_differing_run_json(const hl_mismatch *mismatch, FILE *out) {
    if (!mismatch->runs[0] && !mismatch->runs[1]) {
        fputs("null", out);
        return;
    }
    fputs("{\"output\": ", out);
    hl_json_string(out, hl_pair_name(&mismatch->output));
    for (int side = 0; side < 2; side++) {
        fprintf(out, ", \"%c\": ", "ab"[side]);
        hl_json_number(out, mismatch->runs[side] ? (double)mismatch->runs[side] : NAN);
    }
    fprintf(out, ", \"count\": %zu}", mismatch->match.differing);
}

static void print_pair_json(const hl_pair *pair, FILE *out) {
    fputs("{\"name\": ", out);
    hl_json_string(out, hl_pair_name(pair));
    for (int side = 0; side < 2; side++) {
        fprintf(out, ", \"%c\": %s", "ab"[side], pair -> rows[side] ? "" : "null");
        if (pair->rows[side])
            hl_row_print_json(pair->rows[side], out);
    }
    fprintf(out, ", \"paired_by\": %s}",
            !pair->rows[0] || !pair->rows[1] ? "null"
            : pair->by_place                 ? "\"place\""
                                             : "\"name\"");
}

static void print_gate_json(const hl_gate *gate, FILE *out) {
    fprintf(out, "{\"figure\": \"%s\", \"max_percent\": %s, \"a\": ", hl_figure_infos[gate->figure].name,
            hl_number_text(gate->percent).text);
    hl_json_number(out, gate->before);
    fputs(", \"b\": ", out);
    hl_json_number(out, gate->after);
    fprintf(out, ", \"passed\": %s}", gate->passed ? "true" : "false");
}

void hl_comparison_print_json(const hl_comparison *comparison, const hl_gate *gates, size_t gate_count, FILE *out) {
    static const char *const verdicts[] = {"true", "false", "null"};
    fprintf(out, "{\"outputs_agree\": %s, \"summary\": ", verdicts[comparison->verdict]);
    hl_json_string(out, comparison->summary);
    fputs(",\n \"first_difference\": ", out);
    print_difference_json(&comparison->first, out);
    fputs(",\n \"differing_run\": ", out);
    print_differing_run_json(&comparison->first, out);
    fprintf(out, ",\n \"runs\": {\"a\": %zu, \"b\": %zu}", comparison->sides[0].log.runs.count,
            comparison->sides[1].log.runs.count);
    char *explanation = explain_time(comparison);
    fputs(explanation ? ",\n \"time_note\": " : ",\n \"time_note\": null", out);
    if (explanation)
        hl_json_string(out, explanation);
    free(explanation);
    fputs(",\n \"gates\": [", out);
    for (size_t i = 0; i < gate_count; i++) {
        fputs(i ? ", " : "", out);
        print_gate_json(&gates[i], out);
    }
    for (int side = 0; side < 2; side++) {
        fputs(side ? "},\n  \"b\": {" : "],\n \"totals\": {\n  \"a\": {", out);
        hl_figures_print_json(comparison->sides[side].report.totals, out);
    }
    fputs("}},\n \"funcs\": [", out);
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        print_pair_json(&comparison->pairs.items[i], out);
    }
    fputs("]}\n", out);
}
