#include "monitor/analysis/diff/gate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool hl_gate_parse(hl_gate *gate, const char *text, hl_error *error) {
    size_t length = strcspn(text, "=");
    const char *number = text + length + (text[length] == '=');
    char *end;
    *gate = (hl_gate){.percent = strtod(number, &end)};
    if (end == number || strcmp(end, *end == '%' ? "%" : "") != 0 || !isfinite(gate->percent))
        return hl_fail(error, "--max-regression takes FIGURE=PERCENT, such as stores=5, not '%s'", text);
    char known[HL_FIGURE_COUNT * 32] = "", *known_end = known;
    for (hl_figure figure = 0; figure < HL_FIGURE_COUNT; figure++) {
        const char *name = figure == HL_FIGURE_TIME && length == strlen("time") ? "time" : hl_figure_infos[figure].name;
        if (figure == HL_FIGURE_WORK_SHARE || figure == HL_FIGURE_TIME_SHARE)
            continue; /* Their totals are always 1. */
        if (strlen(name) == length && strncmp(name, text, length) == 0) {
            gate->figure = figure;
            return true;
        }
        known_end += sprintf(known_end, "%s%s", figure ? ", " : "", name);
    }
    return hl_fail(error, "there is no figure '%.*s'; the figures are %s", (int)length, text, known);
}

/* How much worse `after` is than `before`, as a share of `before`; negative if it is better. */
static double regression(hl_figure figure, double before, double after) {
    bool more_is_better =
        figure == HL_FIGURE_VECTOR_SHARE || figure == HL_FIGURE_L1_SHARE || figure == HL_FIGURE_THREADS;
    return before == after ? 0 : (more_is_better ? before - after : after - before) / before;
}

void hl_gate_check(hl_gate *gate, const hl_comparison *comparison) {
    gate->before = comparison->sides[0].report.totals[gate->figure];
    gate->after = comparison->sides[1].report.totals[gate->figure];
    /* The slack keeps rounding from failing a change of exactly the limit. */
    gate->passed = 100 * regression(gate->figure, gate->before, gate->after) <= gate->percent + 1e-9;
    const hl_timing *timing = &comparison->timing;
    gate->excused = !gate->passed && gate->figure == HL_FIGURE_TIME && timing->has_spread && timing->within_noise;
    gate->passed |= gate->excused;
}

char *hl_gate_text(const hl_gate *gate) {
    const char *name = hl_figure_infos[gate->figure].name;
    if (isnan(gate->before) || isnan(gate->after))
        return hl_format("Gate failed: %s is not known for %s.", name, isnan(gate->before) ? "A" : "B");
    return hl_format("Gate %s: %s went from %s to %s, and may get %g%% worse%s.", gate->passed ? "passed" : "failed",
                     name, hl_figure_text(gate->figure, gate->before).text,
                     hl_figure_text(gate->figure, gate->after).text, gate->percent,
                     gate->excused ? "; it is worse by more, but within the noise" : "");
}
