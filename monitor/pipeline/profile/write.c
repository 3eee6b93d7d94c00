/* Writes a profile as Halide's JSON, which json.c reads. So `--profile` takes it, in any release of hlive. */
#include "monitor/pipeline/profile/profile.h"
#include "monitor/text/json.h"

#include <math.h>

/* Halide's figures are sums over the runs. Those that are 0 are left out, to keep a recording's note short. */
static void put_cost(hl_json *json, const hl_profile_cost *cost, const hl_profile_pipeline *pipeline) {
    double runs = (double)HL_MAX(pipeline->runs, 1);
    HL_JSON_PUT(json, HL_JSON_DOUBLE("time_ns", round(cost->time * (double)HL_MAX(pipeline->timed_runs, 1))));
    if (cost->threads > 0)
        HL_JSON_PUT(json, HL_JSON_DOUBLE("active_threads_numerator", round(100 * cost->threads)),
                    HL_JSON_UINT("active_threads_denominator", 100));
    if (cost->allocations > 0)
        HL_JSON_PUT(json, HL_JSON_DOUBLE("memory_peak", cost->heap_peak),
                    HL_JSON_DOUBLE("num_allocs", round(cost->allocations * runs)),
                    HL_JSON_DOUBLE("memory_total", round(cost->allocated_bytes * runs)));
}

static void put_pipeline(hl_json *list, const hl_profile_pipeline *pipeline) {
    hl_json json = hl_json_object(list, NULL, HL_JSON_INLINE);
    const hl_run_spread *spread = &pipeline->spread;
    HL_JSON_PUT(&json, HL_JSON_STRING("name", pipeline->name), HL_JSON_UINT("runs", pipeline->runs),
                HL_JSON_UINT("billed_runs", pipeline->timed_runs), HL_JSON_UINT("samples", pipeline->samples),
                HL_JSON_OBJECT("run_ns", HL_JSON_DOUBLE("cold", spread->cold), HL_JSON_DOUBLE("min", spread->min),
                               HL_JSON_DOUBLE("low", spread->low), HL_JSON_DOUBLE("high", spread->high),
                               HL_JSON_DOUBLE("max", spread->max)));
    put_cost(&json, &pipeline->cost, pipeline);
    hl_json funcs = hl_json_array(&json, "funcs", HL_JSON_INLINE);
    for (size_t i = 0; i < pipeline->entries.count; i++) {
        const hl_profile_entry *entry = &pipeline->entries.items[i];
        hl_json func = hl_json_object(&funcs, NULL, HL_JSON_INLINE);
        HL_JSON_PUT(&func, HL_JSON_STRING("name", entry->name));
        if (entry->kind != HL_PROFILE_FUNC)
            HL_JSON_PUT(&func, HL_JSON_INT("kind", entry->kind));
        if (entry->parent >= 0)
            HL_JSON_PUT(&func, HL_JSON_INT("parent", entry->parent));
        put_cost(&func, &entry->cost, pipeline);
        hl_json_end(&func);
    }
    hl_json_end(&funcs);
    hl_json_end(&json);
}

char *hl_profile_text(const hl_profile *profile) {
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        hl_out_of_memory();
    hl_json json = hl_json_object(&(hl_json){.out = out, .style = HL_JSON_COMPACT}, NULL, HL_JSON_INLINE);
    hl_json pipelines = hl_json_array(&json, "pipelines", HL_JSON_INLINE);
    for (size_t i = 0; i < profile->pipelines.count; i++)
        put_pipeline(&pipelines, &profile->pipelines.items[i]);
    hl_json_end(&pipelines);
    if (profile->findings)
        HL_JSON_PUT(&json, HL_JSON_LITERAL("findings", profile->findings));
    hl_json_end(&json);
    if (fclose(out) != 0)
        hl_out_of_memory();
    return text;
}
