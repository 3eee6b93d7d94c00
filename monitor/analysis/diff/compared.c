#include "monitor/analysis/diff/compared.h"

void hl_compared_init(hl_compared *side, const char *label, uint64_t memory) {
    *side = (hl_compared){.label = label, .implied = hl_implied_nest_new()};
    hl_analysis_init(&side->analysis, (hl_analysis_options){.budget = memory, .run_values = true});
    hl_run_log_init(&side->log, &side->analysis, memory / 2);
}

void hl_compared_fini(hl_compared *side) {
    hl_report_fini(&side->report);
    hl_run_log_fini(&side->log);
    hl_analysis_fini(&side->analysis);
    hl_implied_nest_free(side->implied);
}

bool hl_compared_apply(hl_compared *side, const hl_stream *stream, const hl_event *event, hl_error *error) {
    if (hl_is_begin(event->kind))
        hl_implied_nest_put(side->implied, stream, event->scope);
    return hl_run_log_apply(&side->log, stream, event, error) &&
           hl_analysis_apply(&side->analysis, stream, event, error);
}

void hl_compared_end(hl_compared *side, const hl_source *source) {
    hl_analysis_end(&side->analysis, &source->stream);
    hl_run_log_end(&side->log, &source->stream);
    side->whole = source->complete && !source->stream.lost;
    /* Code that no sample met still has the loop nest. */
    hl_times *times = &side->analysis.times;
    for (size_t i = 0; i < times->pipelines.count; i++)
        if (times->pipelines.items[i]->codes.count && !hl_compared_code(times->pipelines.items[i]))
            hl_times_open_code(times, (int)i, 0);
}

const hl_code_map *hl_compared_code(const hl_timed_pipeline *pipeline) {
    const hl_timed_code *best = NULL;
    for (size_t i = 0; i < pipeline->codes.count; i++) {
        const hl_timed_code *code = &pipeline->codes.items[i];
        if (code->map && (!best || code->work.time > best->work.time))
            best = code;
    }
    return best ? best->map : NULL;
}
