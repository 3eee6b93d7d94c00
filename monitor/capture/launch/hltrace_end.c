#include "monitor/capture/launch/hltrace_end.h"

#include "monitor/source/file.h"

#include <signal.h>
#include <sys/stat.h>

static bool was_written_since(const char *path, struct timespec since) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode) &&
           (about.st_mtim.tv_sec != since.tv_sec ? about.st_mtim.tv_sec > since.tv_sec
                                                 : about.st_mtim.tv_nsec > since.tv_nsec);
}

void hl_hltrace_end_incomplete(const hl_launch_options *options, struct timespec since, const char *reason) {
    const char *path = options->output;
    hl_format_id format;
    hl_error unheard; /* The user is being told of the failure that matters. */
    if (!path || !hl_recording_format(path, &options->recording, &format, &unheard) || format != HL_FORMAT_HLTRACE ||
        !was_written_since(path, since))
        return;
    hl_source *source = hl_file_open(path, false, &unheard);
    if (!source)
        return;
    source->groups_until = UINT64_MAX;
    for (const hl_event *event; source->next(source, &event, &unheard) == HL_NEXT_EVENT;) {
    }
    signal(SIGXFSZ, SIG_IGN);
    hl_recording_options appending = {.format = HL_FORMAT_HLTRACE, .append = true};
    hl_sink *sink = source->complete ? hl_recording_open(path, &appending, &unheard) : NULL;
    if (sink) {
        hl_sink_put_trouble(sink, &source->stream, reason, &unheard);
        sink->close(sink, &unheard);
    }
    source->close(source);
}
