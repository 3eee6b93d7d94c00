#include "monitor/analysis/report/print.h"

#include "monitor/analysis/advice/print.h"
#include "monitor/text/table.h"
#include "monitor/text/wrap.h"

#include <math.h>
#include <stdlib.h>

static const char *const role_names[] = {"input", "stage", "output"};

static char *locality_note(const hl_report *report) {
    const uint64_t *bytes = report->caches.bytes;
    char *sampling =
        report->sample_rate < 1 ? hl_format(", from 1 in %.0f elements", 1 / report->sample_rate) : hl_strdup("");
    char *note =
        hl_format("Reuse distances%s, against %s caches of %s, %s and %s. A trace has coordinates and no "
                  "addresses, so they do not see storage order.",
                  sampling, report->caches.assumed ? "typical" : "this machine's", hl_bytes_text((double)bytes[0]).text,
                  hl_bytes_text((double)bytes[1]).text, hl_bytes_text((double)bytes[2]).text);
    free(sampling);
    return note;
}

char *hl_report_footnote(const hl_report *report, const hl_figure_group *group) {
    if (group->figures[0] == HL_FIGURE_BYTES_IN_USE)
        return locality_note(report);
    if (group->figures[0] != HL_FIGURE_WORK_SHARE)
        return NULL;
    return hl_format("%sAn output counts as read, by the program; 'hlive stats' has it as never loaded.",
                     report->repeated ? "Elements start anew with each run, and the runs are summed. 'hlive stats' "
                                        "follows an element through all runs, so its stored, never loaded and "
                                        "redundant differ from these. "
                                      : "");
}

static void add_table_row(hl_table *table, const hl_figure_group *group, const char *label, const double *figures) {
    bool any = false;
    for (size_t i = 0; i < group->count; i++)
        any |= !isnan(figures[group->figures[i]]);
    if (!any)
        return;
    hl_table_cell(table, "  %s", label);
    for (size_t i = 0; i < group->count; i++)
        hl_table_cell(table, "%s", hl_figure_text(group->figures[i], figures[group->figures[i]]).text);
}

static void print_group(const hl_report *report, const hl_figure_group *group, FILE *out) {
    char headings[HL_COUNT(group->figures)][32];
    const char *list[HL_COUNT(group->figures) + 2] = {group->title};
    for (size_t i = 0; i < group->count; i++) {
        snprintf(headings[i], sizeof headings[i], ">%s", hl_figure_infos[group->figures[i]].heading);
        list[i + 1] = headings[i];
    }
    hl_table table;
    hl_table_init(&table, list);
    for (size_t i = 0; i < report->rows.count; i++)
        add_table_row(&table, group, report->rows.items[i].label, report->rows.items[i].figures);
    add_table_row(&table, group, "(all)", report->totals);
    hl_table_finish(&table, out);
    char *note = hl_report_footnote(report, group);
    if (note)
        hl_print_wrapped(out, "  ", note);
    free(note);
    fputc('\n', out);
}

void hl_report_print(const hl_report *report, FILE *out) {
    for (size_t i = 0; i < HL_FIGURE_GROUPS; i++)
        if (hl_report_has_group(report, &hl_figure_groups[i]))
            print_group(report, &hl_figure_groups[i], out);
    if (report->measured.time > 0) {
        char *spread = hl_measured_spread_text(&report->measured);
        char *text = hl_format("The time of %s is %s", hl_duration_text(report->measured.time).text, spread);
        hl_print_wrapped(out, "Note: ", text);
        free(text);
        free(spread);
    }
    for (size_t i = 0; i < report->notes.count; i++)
        hl_print_wrapped(out, "Note: ", report->notes.items[i]);
    if (!report->rows.count && !report->findings.count)
        return;
    if (report->notes.count || report->measured.time > 0)
        fputc('\n', out);
    if (!report->findings.count)
        fputs("No findings: none of these figures stands out.\n", out);
    else if (report->ranked_by_time || !report->rows.count)
        fputs("Findings, by the measured time at stake\n", out);
    else if (!isnan(report->totals[HL_FIGURE_ALLOCATIONS]))
        fputs("Findings, by the share of the work at stake\n", out);
    else
        fputs("Findings, by the share of the work at stake (--measure or --profile ranks them by time)\n", out);
    hl_advice_print(&report->findings, out);
}

static void put_figures(hl_json *json, const double *figures) {
    for (int i = 0; i < HL_FIGURE_COUNT; i++)
        HL_JSON_PUT(json, HL_JSON_DOUBLE(hl_figure_infos[i].name, figures[i]));
}

void hl_json_totals(hl_json *parent, const char *key, const hl_report *report) {
    hl_json json = hl_json_object(parent, key, HL_JSON_INLINE);
    put_figures(&json, report->totals);
    hl_json_end(&json);
}

void hl_json_row(hl_json *parent, const char *key, const hl_row *row) {
    if (!row) {
        HL_JSON_PUT(parent, HL_JSON_NULL(key));
        return;
    }
    hl_json json = hl_json_object(parent, key, HL_JSON_INLINE);
    HL_JSON_PUT(&json, HL_JSON_STRING("name", row->name), HL_JSON_STRING("pipeline", row->pipeline),
                HL_JSON_STRING("role", role_names[row->role]));
    put_figures(&json, row->figures);
    hl_json bins = hl_json_array(&json, "reuse_distances", HL_JSON_INLINE);
    for (int i = 0; i < HL_DISTANCE_BINS; i++)
        if (row->distances[i])
            HL_JSON_PUT(&bins, HL_JSON_OBJECT(NULL, HL_JSON_UINT("below_bytes", UINT64_C(1) << i),
                                              HL_JSON_UINT("loads", row->distances[i])));
    hl_json_end(&bins);
    hl_json_end(&json);
}

void hl_report_print_json(const hl_report *report, FILE *out) {
    hl_json json = hl_json_object(&(hl_json){.out = out}, NULL, HL_JSON_HANGING);
    hl_json funcs = hl_json_array(&json, "funcs", HL_JSON_ROWS);
    for (size_t i = 0; i < report->rows.count; i++)
        hl_json_row(&funcs, NULL, &report->rows.items[i]);
    hl_json_end(&funcs);
    hl_advice_put_json(&report->findings, &json);
    hl_json_strings(&json, "notes", report->notes.items, report->notes.count);
    hl_json_totals(&json, "totals", report);
    hl_measured_put_json(&report->measured, &json, "measured");
    HL_JSON_PUT(&json, HL_JSON_UINT("runs", report->runs));
    hl_json caches = hl_json_array(&json, "cache_bytes", HL_JSON_INLINE);
    for (size_t i = 0; i < HL_COUNT(report->caches.bytes); i++)
        HL_JSON_PUT(&caches, HL_JSON_UINT(NULL, report->caches.bytes[i]));
    hl_json_end(&caches);
    HL_JSON_PUT(&json, HL_JSON_DOUBLE("sample_rate", report->sample_rate));
    hl_json_end(&json);
}
