#include "monitor/capture/launch/kinds.h"
#include "monitor/capture/process/static_program.h"
#include "monitor/text/text.h"
#include "proto/wire/headroom.h"

#include <stdlib.h>

static hl_launch *start(const hl_launch_options *options, hl_source **source, hl_error *error) {
    if (options->argv && hl_program_needs_pipe(options->argv[0])) {
        if (options->capture.count || options->repeat)
            hl_say("no run can be %s, since the program is linked statically",
                   options->repeat ? "repeated" : "captured");
        return hl_piped_start(options, source, error);
    }
    hl_launch *launch =
        options->argv ? hl_child_start(options, source != NULL, error) : hl_attachment_start(options, error);
    if (launch && source)
        *source = launch->source;
    return launch;
}

hl_launch *hl_launch_start(const hl_launch_options *options, hl_source **source, hl_error *error) {
    if (!hl_has_spare_files(HL_LAUNCH_FILES, error))
        return NULL;
    hl_earlier earlier = hl_earlier_find(options->output);
    hl_launch *launch = start(options, source, error);
    if (launch)
        launch->earlier = hl_memdup(&earlier, sizeof earlier);
    return launch;
}

int hl_launch_finish(hl_launch *launch) {
    hl_earlier *earlier = launch->earlier;
    const char *output = launch->options.output;
    int status = launch->finish(launch);
    hl_earlier_tell(earlier);
    free(earlier);
    if (output)
        hl_tell_odd_ending(output);
    return status;
}
