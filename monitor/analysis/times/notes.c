/* What the user should know in order to trust a profile's figures, or to get better ones. */
#include "monitor/analysis/times/summary.h"
#include "monitor/text/text.h"

#include <stdlib.h>

enum { MOST_NAMES = 4 };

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

static bool is_only_traced(const hl_timed_pipeline *pipeline) {
    return pipeline->traced && pipeline->traced == pipeline->runs && !pipeline->repeats;
}

static bool is_only_cold(const hl_timed_pipeline *pipeline) {
    return pipeline->cold && !pipeline->warm.count;
}

/* Few are to be expected of a pipeline that never got going, or that works on a GPU. */
static bool has_few_samples(const hl_timed_pipeline *pipeline) {
    bool ran = pipeline->work.samples || pipeline->cold || pipeline->warm.count;
    return ran && pipeline->work.samples < HL_ENOUGH_SAMPLES && !pipeline->gpu.count;
}

static bool needs_repeats(const hl_timed_pipeline *pipeline) {
    return has_few_samples(pipeline) && pipeline->cold && !pipeline->repeats;
}

static bool needs_more_repeats(const hl_timed_pipeline *pipeline) {
    return has_few_samples(pipeline) && pipeline->repeats;
}

static bool needs_more_time(const hl_timed_pipeline *pipeline) {
    return has_few_samples(pipeline) && !pipeline->cold && !pipeline->repeats;
}

static bool is_nested(const hl_timed_pipeline *pipeline) {
    return pipeline->nested;
}

static bool is_overlapped(const hl_timed_pipeline *pipeline) {
    return pipeline->overlapped && pipeline->threads > 1;
}

static bool has_tallied_tasks(const hl_timed_pipeline *pipeline) {
    return pipeline->tallied_tasks;
}

static bool has_tallied_allocations(const hl_timed_pipeline *pipeline) {
    return pipeline->tallied_allocations;
}

static const struct {
    bool (*applies)(const hl_timed_pipeline *pipeline);
    const char *text;
} rules[] = {
    {is_only_traced, "every run was traced, which slows it and skews shares, so none is timed. With --capture, add "
                     "--repeat; else take the trace features out of the target."},
    {is_only_cold, "only the cold run was seen, which also pays for page faults, empty caches and starting threads. "
                   "--repeat times warm ones."},
    {needs_repeats, "too few samples to trust the shares. Run it more often, or let --repeat do that."},
    {needs_more_repeats, "too few samples to trust the shares. --repeat-count gives more runs."},
    {needs_more_time, "too few samples to trust the shares. Profile it for longer."},
    {is_nested, "runs inside another pipeline, whose run times include it, and whose shares do not."},
    {is_overlapped, "runs overlapped with others. A thread that worked for one counts as waiting in the other."},
    {has_tallied_tasks, "tasks came too fast to follow, so some were only counted. The threads that ran those seem "
                        "to have waited."},
    {has_tallied_allocations, "allocations came too fast to follow, so some were only counted. The peak is without "
                              "those."},
};

/* One note for all the pipelines that the rule applies to. */
static void apply_rule(hl_times_summary *summary, size_t rule) {
    char *note = hl_strdup("");
    size_t count = 0;
    for (size_t i = 0; i < summary->pipelines.count; i++) {
        const hl_timed_pipeline *pipeline = summary->pipelines.items[i].timed;
        if (rules[rule].applies(pipeline) && count++ < MOST_NAMES)
            hl_append(&note, "%s%s", count > 1 ? ", " : "", pipeline->name);
    }
    if (count > MOST_NAMES)
        hl_append(&note, " and %s more", hl_count_text(count - MOST_NAMES).text);
    if (count)
        add(summary, hl_format("%s: %s", note, rules[rule].text));
    free(note);
}

static void note_compilations(hl_times_summary *summary, const hl_timed_pipeline *pipeline, uint64_t run_time) {
    /* Each process has to compile it once. */
    if (pipeline->compilations > summary->times->processes && 2 * pipeline->compilations > pipeline->runs &&
        pipeline->compile_time > run_time)
        add(summary,
            hl_format("%s was compiled %s times, which took %s; its runs took %s. Define it once, with a Param or "
                      "ImageParam for what changes, and keep it.",
                      pipeline->name, hl_count_text(pipeline->compilations).text,
                      hl_duration_text((double)pipeline->compile_time).text, hl_duration_text((double)run_time).text));
}

static void note_strays(hl_times_summary *summary) {
    const hl_times *times = summary->times;
    hl_sampled strays = times->work;
    for (size_t i = 0; i < times->pipelines.count; i++) {
        strays.samples -= times->pipelines.items[i]->work.samples;
        strays.time -= times->pipelines.items[i]->work.time;
    }
    if (times->early_gpu.count)
        add(summary, hl_format("Before the first run, the program spent %s on the GPU and in copies, with %s. That is "
                               "in no pipeline's figures.",
                               hl_duration_text((double)times->early_gpu.time).text,
                               hl_bytes_text((double)times->early_gpu.bytes).text));
    if (strays.samples)
        add(summary, hl_format("%s of processor time (%s) could not be attributed to any pipeline: its samples were "
                               "lost, or are of tasks whose code hlive has not seen.",
                               hl_duration_text((double)strays.time).text,
                               hl_share_text(hl_share_of(strays.time, times->work.time)).text));
}

void hl_times_add_notes(hl_times_summary *summary) {
    note_strays(summary);
    for (size_t i = 0; i < summary->pipelines.count; i++)
        note_compilations(summary, summary->pipelines.items[i].timed, summary->pipelines.items[i].run_time);
    for (size_t rule = 0; rule < HL_COUNT(rules); rule++)
        apply_rule(summary, rule);
    for (size_t i = 0; i < summary->pipelines.count; i++) {
        const hl_pipeline_summary *pipeline = &summary->pipelines.items[i];
        for (size_t j = 0; j < pipeline->nests.count; j++) {
            const hl_code_map *map = pipeline->nests.items[j].code->map;
            for (size_t k = 0; k < map->notes.count; k++)
                add(summary, hl_strdup(map->notes.items[k]));
            if (map->detail == HL_KNOWS_SYMBOLS &&
                pipeline->timed->work.samples > pipeline->timed->unattributed.samples)
                add(summary, hl_strdup("By symbols alone, a parallel loop's Func also has the time of all that is "
                                       "computed inside that loop."));
        }
    }
    for (size_t i = 0; i < summary->times->notes.count; i++)
        add(summary, hl_strdup(summary->times->notes.items[i]));
}
