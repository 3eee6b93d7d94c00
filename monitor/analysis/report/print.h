/* Reports, as text and as JSON. */
#pragma once

#include "monitor/analysis/report/report.h"
#include "monitor/text/json.h"

void hl_report_print(const hl_report *report, FILE *out);
void hl_report_print_json(const hl_report *report, FILE *out);

/* null for NULL. */
void hl_json_row(hl_json *parent, const char *key, const hl_row *row);
void hl_json_totals(hl_json *parent, const char *key, const hl_report *report);
/* What a reader of that group's table should know, or NULL. The caller frees it. */
char *hl_report_footnote(const hl_report *report, const hl_figure_group *group);
