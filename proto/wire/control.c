#include "proto/wire/control.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

void hl_ending_describe(int status, char text[HL_ENDING_BYTES]) {
    snprintf(text, HL_ENDING_BYTES, WIFSIGNALED(status) ? "signal %d" : "exit %d",
             WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

static bool matches_a_name(const char *glob, const hl_stream *stream) {
    hl_filter alone = {0};
    hl_error unfit;
    hl_filter_add_func(&alone, glob, &unfit);
    for (size_t i = 1; i < stream->names.count; i++)
        if (hl_filter_keeps_func(&alone, stream->names.items[i]))
            return true;
    return false;
}

/* Of all processes, each text once, as far as there is room. */
static void gather_missing(hl_reply *reply, const hl_stream *stream) {
    for (size_t i = 0; i < stream->notes.count; i++) {
        const hl_note *note = &stream->notes.items[i];
        size_t used = strlen(reply->missing);
        if (strcmp(hl_stream_name(stream, note->key), HL_NOTE_MISSING) == 0 && !strstr(reply->missing, note->text))
            snprintf(reply->missing + used, sizeof reply->missing - used, "%s%s", used ? "\n" : "", note->text);
    }
}

void hl_reply_summarize(hl_reply *reply, const hl_filter *filter, const hl_stream *stream) {
    reply->packets = stream->packets;
    reply->lost = stream->lost;
    reply->only_tasks = stream->packets && !stream->saw_run;
    reply->no_accesses = stream->packets && stream->packets == stream->other_packets;
    gather_missing(reply, stream);
    const char *declined = hl_stream_note(stream, 0, HL_NOTE_DECLINED);
    snprintf(reply->declined, sizeof reply->declined, "%s", declined ? declined : "");
    for (const char *glob = filter->globs; *glob && !*reply->unmatched; glob += strlen(glob) + 1)
        if (!matches_a_name(glob, stream))
            snprintf(reply->unmatched, sizeof reply->unmatched, "%.255s", glob);
}

bool hl_read_timeout(uint64_t *nanoseconds, hl_error *error) {
    *nanoseconds = 5 * HL_SECOND;
    const char *text = getenv("HLIVE_TIMEOUT");
    if (!text || !*text)
        return true;
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds >= 0.5 && seconds <= 1e6))
        return hl_fail(error, "HLIVE_TIMEOUT takes a number of seconds from 0.5 to 1000000, not '%s'", text);
    *nanoseconds = (uint64_t)(seconds * (double)HL_SECOND);
    return true;
}

bool hl_read_sample_rate(uint32_t *rate, hl_error *error) {
    *rate = 0;
    const char *text = getenv("HLIVE_SAMPLE_RATE");
    if (!text || !*text)
        return true;
    char *end;
    long number = strtol(text, &end, 10);
    if (*end || number < 10 || number > 10000)
        return hl_fail(error, "HLIVE_SAMPLE_RATE takes a number of samples a second from 10 to 10000, not '%s'", text);
    *rate = (uint32_t)number;
    return true;
}
