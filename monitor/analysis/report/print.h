/* Reports, as text and as JSON. */
#pragma once

#include "monitor/analysis/report/report.h"

void hl_report_print(const hl_report *report, FILE *out);
void hl_report_print_json(const hl_report *report, FILE *out);

void hl_row_print_json(const hl_row *row, FILE *out);
/* The members of a JSON object, without its braces: one a figure. */
void hl_figures_print_json(const double *figures, FILE *out);
/* What a reader of that group's table should know, or NULL. The caller frees it. */
char *hl_report_footnote(const hl_report *report, const hl_figure_group *group);
