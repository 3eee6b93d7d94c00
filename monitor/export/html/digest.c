#include "monitor/export/html/digest.h"

#include "monitor/source/file.h"

#include <stdlib.h>

/* The pictures are small, so little is lost when the model coarsens. */
#define MOST_MODEL_BYTES (UINT64_C(1) << 30)

hl_digest *hl_digest_new(uint64_t budget) {
    hl_digest *digest = hl_alloc(1, sizeof *digest);
    budget = budget ? budget : hl_default_budget();
    hl_times_init(&digest->times);
    hl_model_init(&digest->model, (hl_model_options){.budget = HL_MAX(HL_MIN(budget / 2, MOST_MODEL_BYTES), 1)});
    digest->implied = hl_implied_nest_new();
    return digest;
}

void hl_digest_free(hl_digest *digest) {
    if (!digest)
        return;
    hl_times_fini(&digest->times);
    hl_typical_runs_fini(&digest->runs);
    hl_model_fini(&digest->model);
    hl_implied_nest_free(digest->implied);
    hl_map_fini(&digest->first_runs);
    free(digest->command);
    free(digest->failure);
    free(digest);
}

static bool is_in_later_run(hl_digest *digest, const hl_event *access) {
    const hl_scope *run = access->scope ? access->scope->run : NULL;
    if (!run)
        return false;
    uint64_t first = hl_map_get(&digest->first_runs, run->name);
    if (!first)
        hl_map_set(&digest->first_runs, run->name, run->serial);
    return first && first != run->serial;
}

void hl_digest_put(hl_digest *digest, const hl_stream *stream, const hl_event *event) {
    bool is_access = hl_is_access(event->kind) || event->kind == HL_SPAN_GROUP;
    hl_error error;
    if (!digest->failure && !(is_access && is_in_later_run(digest, event)) &&
        !hl_model_apply(&digest->model, stream, event, &error))
        digest->failure = hl_strdup(error.message);
    if (is_access)
        return;
    hl_typical_runs_put(&digest->runs, &digest->times, stream, event, hl_times_put(&digest->times, stream, event));
    if (hl_is_begin(event->kind))
        hl_implied_nest_put(digest->implied, stream, event->scope);
}

void hl_digest_end(hl_digest *digest, const hl_stream *stream) {
    const char *command = hl_stream_note(stream, -1, HL_NOTE_COMMAND);
    const char *filter = hl_stream_note(stream, -1, HL_NOTE_FILTER);
    hl_times_end(&digest->times, stream);
    digest->command = command ? hl_strdup(command) : NULL;
    digest->is_filtered = filter && *filter;
}

hl_digest *hl_digest_of_file(const char *path, hl_error *error) {
    hl_source *source = hl_file_open(path, false, error);
    if (!source)
        return NULL;
    hl_digest *digest = hl_digest_new(0);
    hl_next next;
    for (const hl_event *event; (next = source->next(source, &event, error)) == HL_NEXT_EVENT;)
        hl_digest_put(digest, &source->stream, event);
    hl_digest_end(digest, &source->stream);
    source->close(source);
    if (next == HL_NEXT_END)
        return digest;
    hl_digest_free(digest);
    return NULL;
}
