#include "monitor/pipeline/profile/forms.h"
#include "monitor/text/lines.h"
#include "monitor/text/name.h"

#include <stdlib.h>
#include <string.h>

void hl_profile_pipeline_fini(hl_profile_pipeline *pipeline) {
    for (size_t i = 0; i < pipeline->entries.count; i++)
        free(pipeline->entries.items[i].name);
    free(pipeline->entries.items);
    free(pipeline->name);
}

void hl_profile_fini(hl_profile *profile) {
    for (size_t i = 0; i < profile->pipelines.count; i++)
        hl_profile_pipeline_fini(&profile->pipelines.items[i]);
    free(profile->pipelines.items);
    free(profile->findings);
    *profile = (hl_profile){0};
}

typedef struct tree_links {
    int first_inner, next, placed;
} tree_links;

/* Puts each entry before those computed inside it, keeping the order of siblings. The readers allow no cycles. */
static void sort_by_nesting(hl_profile_pipeline *pipeline) {
    int count = (int)pipeline->entries.count, first = -1, placed = 0;
    hl_profile_entry *entries = pipeline->entries.items, *sorted = hl_alloc((size_t)count, sizeof *sorted);
    tree_links *links = hl_alloc((size_t)count, sizeof *links);
    for (int i = 0; i < count; i++)
        links[i].first_inner = -1;
    for (int i = count; i-- > 0;) {
        int *head = entries[i].parent < 0 ? &first : &links[entries[i].parent].first_inner;
        links[i].next = *head;
        *head = i;
    }
    for (int i = first; i >= 0;) {
        hl_profile_entry *entry = &sorted[links[i].placed = placed++];
        *entry = entries[i];
        entry->nested_time = entry->cost.time;
        if (entry->parent >= 0) {
            entry->parent = links[entry->parent].placed;
            entry->depth = HL_MIN(sorted[entry->parent].depth + 1, HL_PROFILE_MAX_DEPTH);
        }
        if (links[i].first_inner >= 0) {
            i = links[i].first_inner;
            continue;
        }
        while (links[i].next < 0 && entries[i].parent >= 0)
            i = entries[i].parent;
        i = links[i].next;
    }
    for (int i = count; i-- > 0;)
        if (sorted[i].parent >= 0)
            sorted[sorted[i].parent].nested_time += sorted[i].nested_time;
    free(links);
    free(entries);
    pipeline->entries.items = sorted;
    pipeline->entries.capacity = (size_t)count;
}

/* A program's output may start with a brace as well, so a report anywhere in the text comes first. */
static bool read_either(hl_profile *profile, const char *text, hl_error *error) {
    char *lines = hl_strdup(text);
    bool ok = hl_profile_read_text(profile, lines, error);
    free(lines);
    if (!ok || profile->pipelines.count > 0)
        return ok;
    char first = text[strspn(text, " \t\r\n")];
    if (first == '{' || first == '[')
        return hl_profile_read_json(profile, text, error);
    return hl_fail(error,
                   "line 1, column 1: %s. Compile the pipeline with the \"profile\" target feature, and give what the "
                   "program prints or the JSON that it writes to HL_PROFILER_JSON_OUTPUT",
                   first ? "this is no JSON, and has no \"total time:\" line of Halide's profiler report"
                         : "the profile is empty");
}

bool hl_profile_parse(hl_profile *profile, const char *bytes, size_t size, hl_error *error) {
    *profile = (hl_profile){0};
    char *text = hl_text_copy(bytes, size, error);
    bool ok = text && read_either(profile, text, error);
    free(text);
    if (!ok)
        hl_profile_fini(profile);
    for (size_t i = 0; i < profile->pipelines.count; i++)
        sort_by_nesting(&profile->pipelines.items[i]);
    return ok;
}

bool hl_profile_load(hl_profile *profile, const char *path, hl_error *error) {
    *profile = (hl_profile){0};
    size_t size;
    char *bytes = hl_read_whole(path, HL_PROFILE_MAX_BYTES, &size, error);
    if (!bytes)
        return false;
    bool ok = hl_profile_parse(profile, bytes, size, error) || hl_fail_within(error, "%s", path);
    free(bytes);
    return ok;
}

const hl_profile_pipeline *hl_profile_find(const hl_profile *profile, const char *pipeline) {
    const hl_profile_pipeline *found = profile->pipelines.count == 1 ? profile->pipelines.items : NULL;
    for (size_t i = 0; i < profile->pipelines.count; i++) {
        const hl_profile_pipeline *candidate = &profile->pipelines.items[i];
        if (strcmp(candidate->name, pipeline) == 0)
            return candidate;
        if (!found && hl_same_pipeline_name(candidate->name, pipeline))
            found = candidate;
    }
    return found;
}

static void add_cost(hl_profile_cost *sum, const hl_profile_cost *part) {
    double time = sum->time + part->time;
    sum->threads =
        time > 0 ? (sum->threads * sum->time + part->threads * part->time) / time : HL_MAX(sum->threads, part->threads);
    sum->time = time;
    sum->heap_peak += part->heap_peak;
    sum->stack_peak = HL_MAX(sum->stack_peak, part->stack_peak);
    sum->allocations += part->allocations;
    sum->allocated_bytes += part->allocated_bytes;
    sum->parallel_tasks += part->parallel_tasks;
    sum->points_required = HL_MAX(sum->points_required, part->points_required);
    sum->points_computed += part->points_computed;
}

bool hl_profile_func_cost(const hl_profile_pipeline *pipeline, const char *func, hl_profile_cost *cost) {
    *cost = (hl_profile_cost){0};
    bool found = false;
    for (int loosely = 0; loosely < 2 && !found; loosely++) {
        for (size_t i = 0; i < pipeline->entries.count; i++) {
            const hl_profile_entry *entry = &pipeline->entries.items[i];
            if (hl_profile_is_func(entry) &&
                (loosely ? hl_same_func_name(entry->name, func) : strcmp(entry->name, func) == 0)) {
                add_cost(cost, &entry->cost);
                found = true;
            }
        }
    }
    return found;
}
