#include "monitor/cli/common/watch.h"

#include "monitor/capture/process/signals.h"
#include "monitor/text/text.h"
#include "proto/os/linux.h"
#include "proto/os/pid.h"

#include <stdlib.h>
#include <unistd.h>

/* Returns a descriptor of the profile, or -1 after saying why there is none: the trace is still worth seeing. */
static int measure_to_file(char *const *argv) {
    hl_error error;
    hl_say("measuring an untraced run first");
    char *text = hl_launch_measure(argv, &error);
    int file = text ? hl_memory_file() : -1;
    if (text && (file < 0 || dprintf(file, "%s", text) < 0))
        hl_say("cannot keep the profile: %m");
    else if (!text)
        hl_say("%s", error.message);
    free(text);
    return file;
}

static int show(const hl_launch_options *options, const hl_window_options *window, hl_error *error) {
    hl_source *source;
    hl_launch *launch = hl_launch_start(options, &source, error);
    if (!launch)
        return HL_EXIT_FAILED;
    hl_error failure;
    bool shown = hl_window_show(window, source, &failure);
    if (!shown)
        hl_say("%s", failure.message);
    int status = hl_launch_finish(launch);
    return status == HL_EXIT_OK && !shown ? HL_EXIT_FAILED : status;
}

int hl_watch(const hl_launch_options *options, const hl_window_options *window, bool measure, hl_error *error) {
    int profile = measure ? measure_to_file(options->argv) : -1;
    hl_proc_path path = hl_descriptor_path(0, profile);
    hl_window_options shown = *window;
    shown.stop = &hl_ever_interrupted;
    if (profile >= 0)
        shown.profile = path.text;
    int status = show(options, &shown, error);
    if (profile >= 0)
        close(profile);
    return status;
}
