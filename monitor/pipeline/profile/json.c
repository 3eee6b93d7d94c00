/* The JSON of HL_PROFILER_JSON_OUTPUT. Fields that hlive does not know are passed over, and absent figures are 0. */
#include "monitor/pipeline/profile/forms.h"
#include "monitor/text/lines.h"

#include <cJSON.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct reader {
    const char *text;
    const cJSON *root;
    hl_error *error;
    bool failed; /* The first fault stays in `error`, so that a row of fields is read with one check. */
} reader;

static const char *skip_string(const char *quote) {
    const char *end = quote + 1;
    while (*end && *end != '"')
        end += *end == '\\' && end[1] ? 2 : 1;
    return end + (*end != 0);
}

/* cJSON keeps no positions. This counts the values that come before `wanted` in the text... */
static bool count_before(const cJSON *value, const cJSON *wanted, size_t *count) {
    if (value == wanted)
        return true;
    ++*count;
    for (const cJSON *inner = value->child; inner; inner = inner->next)
        if (count_before(inner, wanted, count))
            return true;
    return false;
}

/* ...and this passes over as many in the text, which cJSON has found valid. */
static const char *skip_values(const char *at, size_t count) {
    for (;;) {
        at += strspn(at, " \t\r\n,:]}");
        if (!*at)
            return at;
        const char *end = at + 1;
        if (*at == '"')
            end = skip_string(at);
        else if (*at != '{' && *at != '[')
            end += strcspn(end, " \t\r\n,]}");
        bool is_key = *at == '"' && end[strspn(end, " \t\r\n")] == ':';
        if (!is_key && count-- == 0)
            return at;
        at = end;
    }
}

static void reject(reader *in, const cJSON *value, const char *key, const char *problem) {
    if (in->failed)
        return;
    in->failed = true;
    size_t before = 0;
    count_before(in->root, value, &before);
    hl_fail(in->error, "\"%s\" %s", key, problem);
    hl_fail_at(in->error, in->text, skip_values(in->text, before));
}

static const cJSON *required(reader *in, const cJSON *object, const char *key, int type, const char *problem) {
    const cJSON *value = cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
    if (value && (value->type & 0xff) == type)
        return value;
    reject(in, value ? value : object, key, value ? problem : "is missing here, so this is no profile of Halide's");
    return NULL;
}

static char *name_of(reader *in, const cJSON *object) {
    const cJSON *name = required(in, object, "name", cJSON_String, "must be a string");
    return hl_strdup(name ? name->valuestring : "");
}

static double figure_or(reader *in, const cJSON *object, const char *key, double absent) {
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(object, key);
    if (!value)
        return absent;
    if (cJSON_IsNumber(value) && value->valuedouble >= 0 && value->valuedouble < 0x1p64)
        return value->valuedouble;
    reject(in, value, key, "must be a number from 0 to 2^64");
    return absent;
}

static double figure(reader *in, const cJSON *object, const char *key) {
    return figure_or(in, object, key, 0);
}

static hl_profile_cost read_cost(reader *in, const cJSON *object, const hl_profile_pipeline *pipeline) {
    required(in, object, "time_ns", cJSON_Number, "must be a number");
    double runs = (double)HL_MAX(pipeline->runs, 1), samples = figure(in, object, "active_threads_denominator");
    hl_profile_cost cost;
    cost.time = figure(in, object, "time_ns") / (double)HL_MAX(pipeline->timed_runs, 1);
    cost.threads = samples >= 1 ? figure(in, object, "active_threads_numerator") / samples : 0;
    cost.heap_peak = figure(in, object, "memory_peak");
    cost.stack_peak = figure(in, object, "stack_peak");
    cost.allocations = figure(in, object, "num_allocs") / runs;
    cost.allocated_bytes = figure(in, object, "memory_total") / runs;
    cost.parallel_tasks = figure(in, object, "parallel_tasks") / runs;
    cost.points_required = figure(in, object, "points_required_at_root") / runs;
    cost.points_computed = figure(in, object, "points_computed") / runs;
    return cost;
}

static int read_parent(reader *in, const cJSON *func, int count) {
    const cJSON *parent = cJSON_GetObjectItemCaseSensitive(func, "parent");
    if (!parent)
        return -1;
    double index = parent->valuedouble;
    if (cJSON_IsNumber(parent) && index >= -1 && index < count && index == floor(index))
        return (int)index;
    reject(in, parent, "parent", "must be -1 or the index of one of the pipeline's \"funcs\"");
    return -1;
}

static void reject_cycles(reader *in, const cJSON *funcs, const hl_profile_pipeline *pipeline) {
    int count = (int)pipeline->entries.count;
    int *reached_from = hl_alloc((size_t)count, sizeof *reached_from);
    for (int start = 0; start < count && !in->failed; start++) {
        int at = start;
        for (; at >= 0 && !reached_from[at]; at = pipeline->entries.items[at].parent)
            reached_from[at] = start + 1;
        if (at >= 0 && reached_from[at] == start + 1)
            reject(in, cJSON_GetObjectItemCaseSensitive(cJSON_GetArrayItem(funcs, at), "parent"), "parent",
                   "leads back to the same Func");
    }
    free(reached_from);
}

static void read_pipeline(reader *in, const cJSON *object, hl_profile_pipeline *pipeline) {
    pipeline->name = name_of(in, object);
    const cJSON *funcs = required(in, object, "funcs", cJSON_Array, "must be an array");
    if (!funcs)
        return;
    pipeline->nested = true;
    pipeline->runs = (uint64_t)figure_or(in, object, "runs", 1);
    pipeline->timed_runs = (uint64_t)figure_or(in, object, "billed_runs", (double)pipeline->runs);
    pipeline->samples = (uint64_t)figure(in, object, "samples");
    pipeline->cost = read_cost(in, object, pipeline);
    const cJSON *run = cJSON_GetObjectItemCaseSensitive(object, "run_ns");
    pipeline->spread = (hl_run_spread){figure(in, run, "cold"), figure(in, run, "min"), figure(in, run, "low"),
                                       figure(in, run, "high"), figure(in, run, "max")};
    int count = cJSON_GetArraySize(funcs);
    if (count > HL_PROFILE_MAX_ENTRIES)
        reject(in, funcs, "funcs", "has more than 65,536 entries");
    for (const cJSON *func = funcs->child; func && !in->failed; func = func->next) {
        hl_profile_entry entry = {.name = name_of(in, func)};
        double kind = figure(in, func, "kind");
        entry.kind = kind < HL_PROFILE_OTHER ? (hl_profile_kind)kind : HL_PROFILE_OTHER;
        entry.parent = read_parent(in, func, count);
        entry.cost = read_cost(in, func, pipeline);
        HL_PUSH(pipeline->entries, entry);
    }
    reject_cycles(in, funcs, pipeline);
}

static bool leaves_brackets_open(const char *text) {
    long open = 0;
    for (const char *at = text; *at; at = *at == '"' ? skip_string(at) : at + 1)
        open += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
    return open > 0;
}

bool hl_profile_read_json(hl_profile *profile, const char *text, hl_error *error) {
    const char *end = text;
    cJSON *root = cJSON_ParseWithOpts(text, &end, true);
    if (!root) {
        hl_fail(error, "this is not valid JSON%s",
                leaves_brackets_open(text) ? "; a bracket is never closed, so it may be cut short" : "");
        return hl_fail_at(error, text, end);
    }
    reader in = {.text = text, .root = root, .error = error};
    const cJSON *pipelines = required(&in, root, "pipelines", cJSON_Array, "must be an array");
    if (pipelines && !pipelines->child)
        reject(&in, pipelines, "pipelines", "is empty: no pipeline with the \"profile\" target feature ran");
    for (const cJSON *object = pipelines ? pipelines->child : NULL; object && !in.failed; object = object->next) {
        hl_profile_pipeline pipeline = {0};
        read_pipeline(&in, object, &pipeline);
        HL_PUSH(profile->pipelines, pipeline);
    }
    const cJSON *findings = in.failed ? NULL : cJSON_GetObjectItemCaseSensitive(root, "findings");
    if (cJSON_IsArray(findings))
        profile->findings = cJSON_PrintUnformatted(findings);
    cJSON_Delete(root);
    return !in.failed;
}
