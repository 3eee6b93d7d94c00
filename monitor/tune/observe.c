/* Profiling a trial. */
#include "monitor/analysis/times/summary.h"
#include "monitor/source/file.h"
#include "monitor/tune/search.h"

#include <stdlib.h>

#define SAMPLED_SECONDS 0.25
/* A trial is cheap, so smaller findings are worth one than are worth a person's reading. */
#define LEAST_SAVING 0.02

static bool read_times(hl_times *times, const char *path, hl_error *error) {
    hl_source *source = hl_file_open(path, false, error);
    if (!source)
        return false;
    hl_next next;
    for (const hl_event *event; (next = source->next(source, &event, error)) == HL_NEXT_EVENT;)
        if (!hl_is_access(event->kind))
            hl_times_put(times, &source->stream, event);
    hl_times_end(times, &source->stream);
    source->close(source);
    return next == HL_NEXT_END;
}

/* The one that was called, as against those of its extern stages. */
static const hl_timed_pipeline *outermost_pipeline(hl_times *times) {
    hl_times_summary summary;
    hl_times_summarize(&summary, times);
    const hl_timed_pipeline *found = NULL;
    for (size_t i = 0; !found && i < summary.pipelines.count; i++)
        if (summary.pipelines.items[i].timed->runs && !summary.pipelines.items[i].timed->nested)
            found = summary.pipelines.items[i].timed;
    hl_times_summary_fini(&summary);
    return found;
}

hl_observation *hl_observe(hl_search *search, hl_trial *trial, hl_error *error) {
    const char *path = hl_trial_record(trial, HL_MIN(SAMPLED_SECONDS, (double)search->budget / 30e9), error);
    if (!path)
        return NULL;
    hl_observation *seen = hl_alloc(1, sizeof *seen);
    hl_times_init(&seen->times);
    bool was_read = read_times(&seen->times, path, error);
    const hl_timed_pipeline *timed = was_read ? outermost_pipeline(&seen->times) : NULL;
    if (!timed) {
        if (was_read)
            hl_fail(error, "its profile has no run");
        hl_times_fini(&seen->times);
        free(seen);
        return NULL;
    }
    seen->cache.limits = search->limits;
    hl_evidence_init(&seen->evidence, &seen->cache, &seen->times, timed);
    hl_advise_pipeline(&seen->advice, &seen->evidence, 1);
    hl_advice_rank(&seen->advice, LEAST_SAVING);
    search->limits = seen->cache.limits;
    return seen;
}

void hl_observation_free(hl_observation *observation) {
    if (!observation)
        return;
    hl_advice_fini(&observation->advice);
    hl_evidence_fini(&observation->evidence);
    hl_evidence_cache_fini(&observation->cache);
    hl_times_fini(&observation->times);
    free(observation);
}
