#include "monitor/rerun/standing.h"

#include "monitor/analysis/diff/timing.h"
#include "monitor/rerun/changes.h"
#include "monitor/text/wrap.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

hl_standing hl_standing_against(const hl_version *version, const hl_version *other) {
    hl_standing standing = {0};
    if (!other || version->error || !(version->measured.time > 0 && other->measured.time > 0))
        return standing;
    hl_timing timing;
    hl_timing_of(&timing, &other->measured, &version->measured);
    double speedup = other->measured.time / version->measured.time, ratio = HL_MAX(speedup, 1 / speedup);
    standing = (hl_standing){other, speedup, timing.within_noise, {"within noise"}};
    hl_timing_fini(&timing);
    if (other == version)
        standing.text = (hl_short_text){"best"};
    else if (!standing.within_noise)
        snprintf(standing.text.text, sizeof standing.text.text, "%.*fx %s",
                 ratio < 10    ? 2
                 : ratio < 100 ? 1
                               : 0,
                 ratio, speedup > 1 ? "faster" : "slower");
    return standing;
}

const char *hl_output_word(const hl_version *version) {
    static const char *const words[HL_OUTPUT_VERDICTS] = {"unknown", "first", "agrees", "close", "differs"};
    return version->error ? "" : words[version->output];
}

static hl_short_text time_text(const hl_version *version) {
    if (version->error)
        return (hl_short_text){"failed"};
    return version->measured.time > 0 ? hl_duration_text(version->measured.time) : (hl_short_text){"untimed"};
}

/* Prints each of its lines, as text, after the indent. */
static void print_lines(const char *text, const char *indent, FILE *out) {
    for (size_t length; text && *text; text += length + (text[length] == '\n')) {
        char *line = hl_format("%.*s", (int)(length = strcspn(text, "\n")), text);
        for (char *tab = line; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        char *printable = hl_printable(line);
        fprintf(out, "%s%s\n", indent, printable);
        free(printable);
        free(line);
    }
}

#define COLUMNS "%-13s  %-13s  %-8s  "

void hl_print_versions_heading(FILE *out) {
    fprintf(out, "Version  Saved          Time  " COLUMNS "Change\n", "On previous", "On best", "Output");
}

void hl_print_version_line(const hl_versions *versions, const hl_version *version, FILE *out) {
    hl_short_text saved = {""}, time = time_text(version);
    struct tm local;
    if (localtime_r(&version->saved_at, &local))
        strftime(saved.text, sizeof saved.text, "%T", &local);
    char *summary = hl_changes_summary(version);
    if (version->added + version->removed > 2 || version->added > 1 || version->removed > 1)
        hl_append(&summary, "  (+%u -%u)", version->added, version->removed);
    char *line =
        hl_format("%7u  %-8s  %*s  " COLUMNS "%s", version->number, saved.text, strstr(time.text, "µ") ? 10 : 9,
                  time.text, hl_standing_against(version, hl_versions_previous(versions, version->number)).text.text,
                  hl_standing_against(version, hl_versions_best(versions)).text.text, hl_output_word(version), summary);
    for (char *end = line + strlen(line); end[-1] == ' ';)
        *--end = 0;
    print_lines(line, "", out);
    if (version->error || version->output != HL_OUTPUT_SAME || version->output_note)
        print_lines(version->error ? version->error : version->output_note, "         ", out);
    free(line);
    free(summary);
}

static char *existing_recording(const hl_version *version) {
    char *path = hl_version_recording(version);
    if (access(path, R_OK) == 0)
        return path;
    free(path);
    return NULL;
}

void hl_print_version(const hl_versions *versions, const hl_version *version, FILE *out) {
    hl_print_versions_heading(out);
    hl_print_version_line(versions, version, out);
    fputc('\n', out);
    if (version->measured.time > 0) {
        char *spread = hl_measured_spread_text(&version->measured);
        hl_print_wrapped(out, "Its time is ", spread);
        free(spread);
    }
    char *recording = existing_recording(version);
    print_lines(recording ? recording : version->error ? NULL : "dropped, to save room", "Recording: ", out);
    free(recording);
    for (size_t i = 0; i < version->sources.count; i++)
        if (version->sources.items[i].is_kept)
            print_lines(hl_path_from(versions->directory, version->sources.items[i].path), "Source: ", out);
    if (version->changes && *version->changes)
        fprintf(out, "\nSince version %u:\n", version->base);
    print_lines(version->changes, "  ", out);
    if (version->log && *version->log)
        fputs(version->error ? "\nIt printed:\n" : "\nIt could not be traced, and printed:\n", out);
    print_lines(version->log, "  ", out);
}

static void put_standing(hl_json *object, const char *key, hl_standing standing) {
    if (standing.other)
        HL_JSON_PUT(object, HL_JSON_OBJECT(key, HL_JSON_UINT("version", standing.other->number),
                                           HL_JSON_DOUBLE("speedup", standing.speedup),
                                           HL_JSON_BOOL("within_noise", standing.within_noise)));
    else
        HL_JSON_PUT(object, HL_JSON_NULL(key));
}

void hl_put_standing_json(const hl_versions *versions, const hl_version *version, hl_json *parent) {
    hl_json object = hl_json_object(parent, NULL, HL_JSON_INLINE);
    hl_version_put_json(version, &object);
    put_standing(&object, "previous", hl_standing_against(version, hl_versions_previous(versions, version->number)));
    put_standing(&object, "best", hl_standing_against(version, hl_versions_best(versions)));
    char *recording = existing_recording(version);
    HL_JSON_PUT(&object, HL_JSON_STRING("recording", recording));
    free(recording);
    hl_json_end(&object);
}
