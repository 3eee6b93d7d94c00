#include "monitor/cli/common/watch.h"

#include "monitor/capture/process/signals.h"
#include "monitor/text/text.h"
#include "proto/os/linux.h"
#include "proto/os/pid.h"

#include <stdlib.h>
#include <unistd.h>

/* NULL after saying why there is none: the trace is still worth seeing. */
static char *measure_first(char *const *argv) {
    hl_error error;
    hl_say("measuring an untraced run first");
    char *text = hl_launch_measure(argv, &error);
    if (!text)
        hl_say("%s", error.message);
    return text;
}

/* Returns a descriptor of the profile, or -1. */
static int write_profile(const char *text) {
    int file = hl_memory_file();
    if (file < 0 || dprintf(file, "%s", text) < 0)
        hl_say("cannot keep the profile: %m");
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
    hl_launch_options launch = *options;
    char *measured = measure ? measure_first(options->argv) : NULL;
    if (measure && !measured && hl_ever_interrupted)
        return HL_EXIT_FAILED;
    if (measured)
        launch.measured = measured;
    int profile = launch.measured && !window->profile ? write_profile(launch.measured) : -1;
    hl_proc_path path = hl_descriptor_path(0, profile);
    hl_window_options shown = *window;
    shown.stop = &hl_ever_interrupted;
    if (profile >= 0)
        shown.profile = path.text;
    int status = show(&launch, &shown, error);
    free(measured);
    if (profile >= 0)
        close(profile);
    return status;
}
