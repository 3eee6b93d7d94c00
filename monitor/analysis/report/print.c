#include "monitor/analysis/report/print.h"

#include "monitor/text/table.h"
#include "monitor/text/wrap.h"

#include <inttypes.h>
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
    for (size_t i = 0; i < report->notes.count; i++)
        hl_print_wrapped(out, "Note: ", report->notes.items[i]);
    if (!report->rows.count)
        return;
    if (report->notes.count)
        fputc('\n', out);
    if (!report->findings.count)
        fputs("No findings: none of these figures stands out.\n", out);
    else if (report->ranked_by_time)
        fputs("Findings, by the measured time at stake\n", out);
    else if (!isnan(report->totals[HL_FIGURE_ALLOCATIONS]))
        fputs("Findings, by the share of the work at stake\n", out);
    else
        fputs("Findings, by the share of the work at stake (--measure or --profile ranks them by time)\n", out);
    for (size_t i = 0; i < report->findings.count; i++) {
        char *lead = hl_format("%3zu. ", i + 1);
        char *text = hl_format("%s: %s", report->findings.items[i].kind, report->findings.items[i].message);
        hl_print_wrapped(out, lead, text);
        free(text);
        free(lead);
    }
}

void hl_figures_print_json(const double *figures, FILE *out) {
    for (int i = 0; i < HL_FIGURE_COUNT; i++) {
        fprintf(out, "%s\"%s\": ", i ? ", " : "", hl_figure_infos[i].name);
        hl_json_number(out, figures[i]);
    }
}

void hl_row_print_json(const hl_row *row, FILE *out) {
    fputs("{\"name\": ", out);
    hl_json_string(out, row->name);
    fputs(", \"pipeline\": ", out);
    hl_json_string(out, row->pipeline);
    fprintf(out, ", \"role\": \"%s\", ", role_names[row->role]);
    hl_figures_print_json(row->figures, out);
    fputs(", \"reuse_distances\": [", out);
    const char *comma = "";
    for (int bin = 0; bin < HL_DISTANCE_BINS; bin++) {
        if (row->distances[bin]) {
            fprintf(out, "%s{\"below_bytes\": %" PRIu64 ", \"loads\": %" PRIu64 "}", comma, UINT64_C(1) << bin,
                    row->distances[bin]);
            comma = ", ";
        }
    }
    fputs("]}", out);
}

static void print_finding_json(const hl_report *report, const hl_finding *finding, FILE *out) {
    fprintf(out, "{\"kind\": \"%s\", \"func\": ", finding->kind);
    hl_json_string(out, report->rows.items[finding->row].name);
    fputs(", \"pipeline\": ", out);
    hl_json_string(out, report->rows.items[finding->row].pipeline);
    fputs(", \"message\": ", out);
    hl_json_string(out, finding->message);
    fputc('}', out);
}

void hl_report_print_json(const hl_report *report, FILE *out) {
    fputs("{\"funcs\": [", out);
    for (size_t i = 0; i < report->rows.count; i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        hl_row_print_json(&report->rows.items[i], out);
    }
    fputs("],\n \"findings\": [", out);
    for (size_t i = 0; i < report->findings.count; i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        print_finding_json(report, &report->findings.items[i], out);
    }
    fputs("],\n \"notes\": [", out);
    for (size_t i = 0; i < report->notes.count; i++) {
        fputs(i ? ", " : "", out);
        hl_json_string(out, report->notes.items[i]);
    }
    fputs("],\n \"totals\": {", out);
    hl_figures_print_json(report->totals, out);
    const uint64_t *bytes = report->caches.bytes;
    fprintf(out, "},\n \"runs\": %" PRIu64 ", \"cache_bytes\": [%" PRIu64 ", %" PRIu64 ", %" PRIu64 "]", report->runs,
            bytes[0], bytes[1], bytes[2]);
    fputs(", \"sample_rate\": ", out);
    hl_json_number(out, report->sample_rate);
    fputs("}\n", out);
}
