/* What the user should know in order to trust a profile's figures, or to get better ones. */
#include "monitor/analysis/times/summary.h"
#include "monitor/text/text.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_PIPELINES_NOTED = 8 };

/* Takes over the text. */
static void add(hl_times_summary *summary, char *note) {
    for (size_t i = 0; i < summary->notes.count; i++) {
        if (strcmp(summary->notes.items[i], note) == 0) {
            free(note);
            return;
        }
    }
    HL_PUSH(summary->notes, note);
}

static void note_few_samples(hl_times_summary *summary, const hl_timed_pipeline *pipeline) {
    uint64_t samples = pipeline->work.samples;
    if (samples >= HL_ENOUGH_SAMPLES || (!samples && pipeline->runs == pipeline->traced) || pipeline->gpu.count)
        return;
    const char *advice = pipeline->repeats ? "--repeat-count gives more runs" : "Run it for longer, or add --repeat";
    if (samples)
        add(summary,
            hl_format("%s has too few samples (%s) to trust its shares, which may be off by %.0f points. %s.",
                      pipeline->name, hl_count_text(samples).text, 100 * hl_share_margin(0.5, samples), advice));
    else
        add(summary, hl_format("%s has no samples, which is too few for shares. %s.", pipeline->name, advice));
}

static void note_runs(hl_times_summary *summary, const hl_timed_pipeline *pipeline, uint64_t run_time) {
    const char *name = pipeline->name;
    if (pipeline->cold && !pipeline->warm.count)
        add(summary, hl_format("%s has only a cold run, which also pays for page faults, empty caches and starting "
                               "threads. --repeat times warm ones.",
                               name));
    if (pipeline->compilations > 1 && 2 * pipeline->compilations > pipeline->runs && pipeline->compile_time > run_time)
        add(summary,
            hl_format("%s was compiled %s times, which took %s; its runs took %s. Define it once, with a Param "
                      "or ImageParam for what changes, and keep it.",
                      name, hl_count_text(pipeline->compilations).text,
                      hl_duration_text((double)pipeline->compile_time).text, hl_duration_text((double)run_time).text));
    if (pipeline->traced && pipeline->traced == pipeline->runs && !pipeline->repeats)
        add(summary, hl_format("%s has tracing compiled in, which slows it and skews its shares, so its runs are not "
                               "timed. Take the trace features out of its target.",
                               name));
    if (pipeline->nested)
        add(summary,
            hl_format("%s runs inside another pipeline, whose run times include it, and whose shares do not.", name));
    if (pipeline->overlapped && pipeline->threads > 1)
        add(summary, hl_format("Runs of %s overlapped with others. A thread that worked for one counts as waiting in "
                               "the other.",
                               name));
}

void hl_times_add_notes(hl_times_summary *summary) {
    for (size_t i = 0; i < HL_MIN(summary->pipelines.count, MOST_PIPELINES_NOTED); i++) {
        const hl_pipeline_summary *pipeline = &summary->pipelines.items[i];
        note_runs(summary, pipeline->timed, pipeline->run_time);
        note_few_samples(summary, pipeline->timed);
    }
    for (size_t i = 0; i < summary->pipelines.count; i++) {
        const hl_pipeline_summary *pipeline = &summary->pipelines.items[i];
        for (size_t j = 0; j < pipeline->nests.count; j++) {
            const hl_code_map *map = pipeline->nests.items[j].code->map;
            for (size_t k = 0; k < map->notes.count; k++)
                add(summary, hl_strdup(map->notes.items[k]));
        }
    }
    for (size_t i = 0; i < summary->times->notes.count; i++)
        add(summary, hl_strdup(summary->times->notes.items[i]));
}
