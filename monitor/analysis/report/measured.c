#include "monitor/analysis/report/measured.h"

#include <math.h>
#include <stdlib.h>

static void add_known(double *sum, double part, bool is_first) {
    *sum = part > 0 && (is_first || *sum > 0) ? *sum + part : 0;
}

void hl_measured_add(hl_measured *measured, const hl_profile_pipeline *pipeline) {
    bool is_first = !measured->pipelines++;
    measured->time += pipeline->cost.time;
    measured->samples += pipeline->samples;
    measured->timed_runs = is_first ? pipeline->timed_runs : HL_MIN(measured->timed_runs, pipeline->timed_runs);
    add_known(&measured->spread.cold, pipeline->spread.cold, is_first);
    add_known(&measured->spread.min, pipeline->spread.min, is_first);
    add_known(&measured->spread.low, pipeline->spread.low, is_first);
    add_known(&measured->spread.high, pipeline->spread.high, is_first);
    add_known(&measured->spread.max, pipeline->spread.max, is_first);
    for (size_t i = 0; i < pipeline->entries.count; i++) {
        const hl_profile_entry *entry = &pipeline->entries.items[i];
        if (hl_profile_is_func(entry))
            HL_PUSH(measured->funcs, (hl_measured_func){hl_strdup(entry->name), entry->cost.time});
    }
}

void hl_measured_fini(hl_measured *measured) {
    for (size_t i = 0; i < measured->funcs.count; i++)
        free(measured->funcs.items[i].name);
    free(measured->funcs.items);
}

char *hl_measured_spread_text(const hl_measured *measured) {
    const hl_run_spread *spread = &measured->spread;
    const char *plural = measured->timed_runs == 1 ? "" : "s";
    char *text;
    if (spread->max > 0)
        text = hl_format("the median of %s warm run%s, most from %s to %s", hl_count_text(measured->timed_runs).text,
                         plural, hl_duration_text(spread->low).text, hl_duration_text(spread->high).text);
    else if (spread->cold > 0)
        text = hl_strdup("that of one cold run, too long or unfit to repeat, so its spread is unknown");
    else
        text = hl_format("the mean of %s run%s, the cold first included, by Halide's profiler, which gives no spread",
                         hl_count_text(measured->timed_runs).text, plural);
    if (spread->max > 0 && spread->cold > 0)
        hl_append(&text, "; the cold first took %s", hl_duration_text(spread->cold).text);
    if (measured->pipelines > 1)
        hl_append(&text, "; summed over %s pipelines", hl_count_text(measured->pipelines).text);
    hl_append(&text, ".");
    return text;
}

static hl_json_member known(const char *key, double time) {
    return HL_JSON_DOUBLE(key, time > 0 ? time : NAN);
}

void hl_measured_put_json(const hl_measured *measured, hl_json *parent, const char *key) {
    const hl_run_spread *spread = &measured->spread;
    if (measured->time > 0)
        HL_JSON_PUT(parent, HL_JSON_OBJECT(key, known("time_ns", measured->time), known("min_ns", spread->min),
                                           known("low_ns", spread->low), known("high_ns", spread->high),
                                           known("max_ns", spread->max), known("cold_ns", spread->cold),
                                           HL_JSON_UINT("runs", measured->timed_runs),
                                           HL_JSON_UINT("samples", measured->samples)));
    else
        HL_JSON_PUT(parent, HL_JSON_NULL(key));
}
