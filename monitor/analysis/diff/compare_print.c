#include "monitor/analysis/diff/compare_print.h"

#include "monitor/analysis/report/print.h"
#include "monitor/text/table.h"
#include "monitor/text/wrap.h"
#include "proto/trace/value.h"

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

/* A recording of untraced runs has no Funcs' figures. */
static bool are_both_traced(const hl_comparison *comparison) {
    return comparison->sides[0].report.rows.count && comparison->sides[1].report.rows.count;
}

/* What the traces say of a difference in measured time, which the caller frees; NULL if there is none to explain. */
static char *explain_time(const hl_comparison *comparison) {
    static const hl_figure causes[] = {HL_FIGURE_STORES,       HL_FIGURE_LOADS,      HL_FIGURE_SCALAR_SHARE,
                                       HL_FIGURE_SERIAL_SHARE, HL_FIGURE_IMBALANCE,  HL_FIGURE_L3_SHARE,
                                       HL_FIGURE_MEMORY_SHARE, HL_FIGURE_ALLOCATIONS};
    const double *a = comparison->sides[0].report.totals, *b = comparison->sides[1].report.totals;
    bool b_slower = b[HL_FIGURE_TIME] > a[HL_FIGURE_TIME];
    const double *slow = b_slower ? b : a, *fast = b_slower ? a : b;
    if (!comparison->timing.known || comparison->timing.within_noise || !are_both_traced(comparison))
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

static void print_table(const hl_comparison *comparison, FILE *out) {
    const hl_compared *sides = comparison->sides;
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
}

/* A share by five points, and anything else by a twentieth. */
static bool has_changed(hl_figure figure, double before, double after) {
    return fabs(after - before) > 0.05 * (hl_figure_infos[figure].unit == HL_UNIT_SHARE ? 1 : HL_MIN(before, after));
}

static void print_changed_totals(const hl_comparison *comparison, FILE *out) {
    const double *a = comparison->sides[0].report.totals, *b = comparison->sides[1].report.totals;
    char *list = hl_strdup("");
    for (size_t i = 0; i < HL_COUNT(shown); i++) {
        hl_figure figure = shown[i];
        if (figure != HL_FIGURE_TIME && has_changed(figure, a[figure], b[figure]))
            hl_append(&list, "%s%s from %s to %s", *list ? "; " : "", hl_figure_infos[figure].name,
                      hl_figure_text(figure, a[figure]).text, hl_figure_text(figure, b[figure]).text);
    }
    if (*list || comparison->pairs.count) {
        hl_append(&list, "%s. --all shows each Func's.", *list ? "" : "no total has moved by a twentieth");
        hl_print_wrapped(out, "Figures: ", list);
    }
    free(list);
}

static void print_single_funcs(const hl_comparison *comparison, int side, FILE *out) {
    enum { MOST_NAMED = 8 };
    char *list = hl_strdup("");
    size_t count = 0;
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        const hl_pair *pair = &comparison->pairs.items[i];
        if (!pair->rows[!side] && count++ < MOST_NAMED)
            hl_append(&list, "%s%s", *list ? ", " : "", pair->rows[side]->label);
    }
    if (count > MOST_NAMED)
        hl_append(&list, " and %zu more", count - MOST_NAMED);
    if (count)
        hl_print_wrapped(out, side ? "Only in B: " : "Only in A: ", list);
    free(list);
}

void hl_comparison_print(const hl_comparison *comparison, const hl_gate *gates, size_t gate_count, bool all,
                         FILE *out) {
    const hl_compared *sides = comparison->sides;
    hl_timing_print(&comparison->timing, out);
    print_sentence(out, explain_time(comparison));
    if (all) {
        fputs(comparison->timing.known ? "\n" : "", out);
        hl_print_wrapped(out, "A: ", sides[0].label);
        hl_print_wrapped(out, "B: ", sides[1].label);
        fputc('\n', out);
        print_table(comparison, out);
        fputc('\n', out);
    } else if (are_both_traced(comparison)) {
        print_changed_totals(comparison, out);
        print_single_funcs(comparison, 0, out);
        print_single_funcs(comparison, 1, out);
    }
    for (int side = 0; side < 2 && !comparison->only_times; side++)
        for (size_t i = 0; i < sides[side].report.notes.count; i++)
            hl_print_wrapped(out, side ? "Note on B: " : "Note on A: ", sides[side].report.notes.items[i]);
    if (!sides[0].report.measured.pipelines || !sides[1].report.measured.pipelines)
        fputs("To compare times too, make both with 'hlive record --measure' or 'hlive profile -o'.\n", out);
    hl_print_wrapped(out, "", comparison->summary);
    for (size_t i = 0; i < gate_count; i++)
        print_sentence(out, hl_gate_text(&gates[i]));
}

/* A value that is not finite is a string, since JSON has no such numbers. */
static void put_value(hl_json *json, const char *key, bool present, hl_sample value) {
    hl_value_string number = present ? hl_value_text(value.type, value.bits) : (hl_value_string){"null"};
    bool quoted = present && !isfinite(hl_value_double(value.type, value.bits));
    HL_JSON_PUT(json, quoted ? HL_JSON_STRING(key, number.text) : HL_JSON_LITERAL(key, number.text));
}

static void put_difference(hl_json *parent, const hl_mismatch *mismatch) {
    const hl_difference *d = &mismatch->difference;
    hl_json json = hl_json_object(parent, "first_difference", HL_JSON_INLINE);
    HL_JSON_PUT(&json, HL_JSON_STRING("func", hl_pair_name(&mismatch->func)),
                HL_JSON_INT("value_index", d->value_index), HL_JSON_INTS("coords", d->coords, d->dims));
    put_value(&json, "a", d->present[0], d->values[0]);
    put_value(&json, "b", d->present[1], d->values[1]);
    HL_JSON_PUT(&json, HL_JSON_UINT("elements", d->count));
    hl_json_end(&json);
}

static void put_pair(hl_json *list, const hl_pair *pair) {
    hl_json json = hl_json_object(list, NULL, HL_JSON_INLINE);
    HL_JSON_PUT(&json, HL_JSON_STRING("name", hl_pair_name(pair)));
    hl_json_row(&json, "a", pair->rows[0]);
    hl_json_row(&json, "b", pair->rows[1]);
    const char *paired_by = pair->by_place ? "place" : "name";
    HL_JSON_PUT(&json, HL_JSON_STRING("paired_by", pair->rows[0] && pair->rows[1] ? paired_by : NULL));
    hl_json_end(&json);
}

void hl_comparison_print_json(const hl_comparison *comparison, const hl_gate *gates, size_t gate_count, FILE *out) {
    static const char *const verdicts[] = {"true", "false", "null"};
    const hl_compared *sides = comparison->sides;
    const hl_mismatch *first = &comparison->first;
    hl_json json = hl_json_object(&(hl_json){.out = out}, NULL, HL_JSON_HANGING);
    HL_JSON_PUT(&json, HL_JSON_LITERAL("outputs_agree", verdicts[comparison->verdict]),
                HL_JSON_STRING("summary", comparison->summary));
    if (first->difference.count)
        put_difference(&json, first);
    else
        HL_JSON_PUT(&json, HL_JSON_NULL("first_difference"));
    if (first->runs[0] || first->runs[1])
        HL_JSON_PUT(&json, HL_JSON_OBJECT("differing_run", HL_JSON_STRING("output", hl_pair_name(&first->output)),
                                          first->runs[0] ? HL_JSON_UINT("a", first->runs[0]) : HL_JSON_NULL("a"),
                                          first->runs[1] ? HL_JSON_UINT("b", first->runs[1]) : HL_JSON_NULL("b"),
                                          HL_JSON_UINT("count", first->match.differing)));
    else
        HL_JSON_PUT(&json, HL_JSON_NULL("differing_run"));
    HL_JSON_PUT(&json, HL_JSON_OBJECT("runs", HL_JSON_UINT("a", sides[0].log.runs.count),
                                      HL_JSON_UINT("b", sides[1].log.runs.count)));
    hl_timing_put_json(&comparison->timing, &json, "time");
    char *explanation = explain_time(comparison);
    HL_JSON_PUT(&json, HL_JSON_STRING("time_note", explanation));
    free(explanation);
    hl_json gate_list = hl_json_array(&json, "gates", HL_JSON_INLINE);
    for (size_t i = 0; i < gate_count; i++)
        HL_JSON_PUT(&gate_list,
                    HL_JSON_OBJECT(NULL, HL_JSON_STRING("figure", hl_figure_infos[gates[i].figure].name),
                                   HL_JSON_DOUBLE("max_percent", gates[i].percent),
                                   HL_JSON_DOUBLE("a", gates[i].before), HL_JSON_DOUBLE("b", gates[i].after),
                                   HL_JSON_BOOL("passed", gates[i].passed)));
    hl_json_end(&gate_list);
    hl_json totals = hl_json_object(&json, "totals", HL_JSON_ROWS);
    hl_json_totals(&totals, "a", &sides[0].report);
    hl_json_totals(&totals, "b", &sides[1].report);
    hl_json_end(&totals);
    hl_json funcs = hl_json_array(&json, "funcs", HL_JSON_ROWS);
    for (size_t i = 0; i < comparison->pairs.count; i++)
        put_pair(&funcs, &comparison->pairs.items[i]);
    hl_json_end(&funcs);
    hl_json_end(&json);
}
