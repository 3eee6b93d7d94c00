#include "monitor/cli/common/profiling.h"

#include "monitor/analysis/advice/print.h"
#include "monitor/capture/process/signals.h"
#include "monitor/capture/process/static_program.h"
#include "monitor/export/html/page.h"
#include "monitor/text/text.h"

#include <stdlib.h>

bool hl_times_read(hl_times *times, hl_input *input, hl_error *error) {
    hl_source *source = input->source;
    source->groups_until = UINT64_MAX;
    source->wanted_values = input->digest ? HL_ALL_VALUES : HL_NO_VALUES;
    for (const hl_event *event; (event = hl_input_next(input));)
        if (!hl_is_access(event->kind) && event->kind != HL_SPAN_GROUP)
            hl_times_put(times, &source->stream, event);
    hl_times_end(times, &source->stream);
    return hl_input_finish(input, error);
}

void hl_show_times(hl_times *times, bool json) {
    hl_times_summary summary;
    hl_times_summarize(&summary, times);
    (json ? hl_print_profile_json : hl_print_profile)(&summary, stdout);
    hl_times_summary_fini(&summary);
    fflush(stdout);
}

static int follow_program(hl_times *times, const hl_launch_options *given, hl_error *error) {
    hl_launch_options options = *given;
    if (options.argv)
        options.level = HL_LEVEL_NONE;
    options.lossless = options.profiles = options.shows_declined = true;
    if (options.argv && hl_program_needs_pipe(options.argv[0])) {
        hl_fail(error,
                "%s is fully static, so hlive cannot load its library into it. Link it dynamically, or with libhlive.a",
                options.argv[0]);
        return HL_EXIT_FAILED;
    }
    hl_source *source;
    hl_launch *launch = hl_launch_start(&options, &source, error);
    if (!launch)
        return HL_EXIT_FAILED;
    if (!options.argv && options.duration <= 0)
        hl_say("profiling; Ctrl-C stops it, and the program runs on");
    hl_input input;
    hl_input_adopt(&input, source);
    input.digest = hl_page_add_digest(options.page, 0);
    input.progress.enabled = false; /* It would land in the program's output, and there is no end to count towards. */
    /* An attachment ends by itself, after the events up to then. */
    input.stop = options.argv ? &hl_ever_interrupted : NULL;
    bool ok = hl_times_read(times, &input, error), stopped = input.stopped;
    bool saw_pipeline = times->pipelines.count || times->all.samples, saw_events = source->stream.packets;
    hl_input_close(&input);
    /* An interrupted program may be long in going: Python heeds Ctrl-C only once `realize` has returned. */
    if (saw_pipeline && stopped)
        hl_show_times(times, options.stdout_to_stderr);
    if (stopped)
        hl_signals_await_program();
    int status = hl_launch_finish(launch);
    if (saw_pipeline && !stopped)
        hl_show_times(times, options.stdout_to_stderr);
    if (saw_pipeline)
        hl_page_of_profile(options.page);
    /* With no events at all, the launch's own account says why. */
    if (ok && saw_events && !saw_pipeline)
        hl_fail(error,
                "hlive saw parallel tasks, but no run of a pipeline and no sample. Let the program run for longer");
    return status == HL_EXIT_OK && !(ok && saw_pipeline) ? HL_EXIT_FAILED : status;
}

int hl_profile_program(const hl_launch_options *options, hl_error *error) {
    hl_times times;
    hl_times_init(&times);
    /* With the machine's limits in it, a recording gives the same profile at any time and anywhere. */
    hl_launch_options with_limits = *options;
    char *limits = options->output || options->page ? hl_limits_text(&(hl_machine_limits){0}) : NULL;
    with_limits.limits = limits;
    int status = follow_program(&times, &with_limits, error);
    free(limits);
    hl_times_fini(&times);
    return status;
}
