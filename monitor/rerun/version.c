#include "monitor/rerun/version.h"

#include "monitor/text/lines.h"
#include "monitor/text/outfile.h"

#include <cJSON.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_FILE = 16 << 20 };

const char *const hl_output_verdict_names[] = {"unknown", "first", "same", "close", "differs"};

void hl_version_fini(hl_version *version) {
    for (size_t i = 0; i < version->sources.count; i++)
        free(version->sources.items[i].path);
    free(version->sources.items);
    free(version->folder);
    free(version->error);
    free(version->log);
    free(version->output_note);
    free(version->changes);
    hl_measured_fini(&version->measured);
    *version = (hl_version){0};
}

char *hl_version_path(const hl_version *version, const char *name) {
    return hl_format("%s/%s", version->folder, name);
}

char *hl_version_recording(const hl_version *version) {
    return hl_format("%s/version-%u.hlive", version->folder, version->number);
}

char *hl_version_copy(const hl_version *version, size_t source) {
    return hl_format("%s/source-%zu", version->folder, source);
}

int hl_version_find_source(const hl_version *version, const char *path) {
    for (size_t i = 0; i < version->sources.count; i++)
        if (strcmp(version->sources.items[i].path, path) == 0)
            return (int)i;
    return -1;
}

void hl_version_put_json(const hl_version *version, hl_json *object) {
    HL_JSON_PUT(object, HL_JSON_UINT("version", version->number), HL_JSON_INT("saved_at", version->saved_at),
                HL_JSON_STRING("error", version->error), HL_JSON_STRING("log", version->log),
                HL_JSON_STRING("output", hl_output_verdict_names[version->output]),
                HL_JSON_STRING("output_note", version->output_note),
                version->base ? HL_JSON_UINT("changed_since", version->base) : HL_JSON_NULL("changed_since"),
                HL_JSON_UINT("lines_added", version->added), HL_JSON_UINT("lines_removed", version->removed),
                HL_JSON_STRING("changes", version->changes));
    hl_measured_put_json(&version->measured, object, "measured");
    hl_json sources = hl_json_array(object, "sources", HL_JSON_INLINE);
    for (size_t i = 0; i < version->sources.count; i++) {
        const hl_version_source *source = &version->sources.items[i];
        hl_short_text state;
        snprintf(state.text, sizeof state.text, "%016" PRIx64, source->state);
        HL_JSON_PUT(&sources,
                    HL_JSON_OBJECT(NULL, HL_JSON_STRING("path", source->path), HL_JSON_STRING("state", state.text),
                                   HL_JSON_BOOL("kept", source->is_kept)));
    }
    hl_json_end(&sources);
}

/* By a rename, so that `hlive history` never reads half of one. */
bool hl_version_save(const hl_version *version, const char *name, hl_error *error) {
    char *path = hl_version_path(version, name), *draft = hl_format("%s.new", path);
    FILE *out = hl_outfile_open(draft, error);
    if (out) {
        hl_json object = hl_json_object(&(hl_json){.out = out}, NULL, HL_JSON_BLOCK);
        hl_version_put_json(version, &object);
        hl_json_end(&object);
    }
    bool ok = out && hl_outfile_close(out, draft, error) &&
              (rename(draft, path) == 0 || hl_fail_errno(error, "cannot write %s", path));
    free(draft);
    free(path);
    return ok;
}

static char *text_of(const cJSON *object, const char *key) {
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return text ? hl_strdup(text) : NULL;
}

/* 0 unless it lies between that and `most`. */
static double number_of(const cJSON *object, const char *key, double most) {
    double number = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return number > 0 && number <= most ? number : 0;
}

static void read_measured(hl_measured *measured, const cJSON *object) {
    measured->time = number_of(object, "time_ns", 1e18);
    measured->timed_runs = (uint64_t)number_of(object, "runs", 1e18);
    measured->samples = (uint64_t)number_of(object, "samples", 1e18);
    measured->spread = (hl_run_spread){number_of(object, "cold_ns", 1e18), number_of(object, "min_ns", 1e18),
                                       number_of(object, "low_ns", 1e18), number_of(object, "high_ns", 1e18),
                                       number_of(object, "max_ns", 1e18)};
}

static void read_version(hl_version *version, const cJSON *object) {
    version->number = (unsigned)number_of(object, "version", INT32_MAX);
    version->saved_at = (time_t)number_of(object, "saved_at", 1e11);
    version->error = text_of(object, "error");
    version->log = text_of(object, "log");
    version->output_note = text_of(object, "output_note");
    version->base = (unsigned)number_of(object, "changed_since", INT32_MAX);
    version->added = (unsigned)number_of(object, "lines_added", INT32_MAX);
    version->removed = (unsigned)number_of(object, "lines_removed", INT32_MAX);
    version->changes = text_of(object, "changes");
    read_measured(&version->measured, cJSON_GetObjectItemCaseSensitive(object, "measured"));
    const char *verdict = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, "output"));
    for (int i = 0; verdict && i < HL_OUTPUT_VERDICTS; i++)
        if (strcmp(verdict, hl_output_verdict_names[i]) == 0)
            version->output = (hl_output_verdict)i;
    const cJSON *source, *sources = cJSON_GetObjectItemCaseSensitive(object, "sources");
    cJSON_ArrayForEach(source, sources) {
        char *path = text_of(source, "path"), *state = text_of(source, "state");
        bool is_kept = path && cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(source, "kept"));
        HL_PUSH(version->sources,
                (hl_version_source){path ? path : hl_strdup(""), state ? strtoull(state, NULL, 16) : 0, is_kept});
        free(state);
    }
}

bool hl_version_load(hl_version *version, const char *name, hl_error *error) {
    size_t size;
    char *path = hl_version_path(version, name), *bytes = hl_read_whole(path, LARGEST_FILE, &size, error);
    cJSON *object = bytes ? cJSON_ParseWithLength(bytes, size) : NULL;
    if (object)
        read_version(version, object);
    bool ok = bytes && (version->number || hl_fail(error, "%s is damaged", path));
    cJSON_Delete(object);
    free(bytes);
    free(path);
    return ok;
}
