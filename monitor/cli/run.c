#include "monitor/cli/commands.h"
#include "monitor/cli/common/rerunning.h"
#include "monitor/cli/common/watch.h"

static const hl_option own_options[] = {
    {"measure", 0, NULL, "First time a JIT program untraced, and show its profile"},
    {"json", 0, NULL, "With --watch: print a line of JSON a version, with no window"},
    HL_LISTING_OPTION,
    {0},
};

static int run(const hl_args *args, hl_error *error) {
    hl_launch_options options;
    hl_window_options window;
    bool measure = hl_args_get(args, "measure");
    bool usable = hl_launch_options_parse(&options, args, error) && hl_window_options_parse(&window, args, error) &&
                  (args->operand_count || hl_fail(error, "name a program to run, after --")) &&
                  (!(measure && window.profile) || hl_fail(error, "give --measure or --profile, not both")) &&
                  (!hl_args_get(args, "json") || hl_wants_rerun(args) || hl_fail(error, "--json goes with --watch"));
    if (!usable)
        return HL_EXIT_USAGE;
    options.argv = args->operands;
    if (hl_wants_rerun(args))
        return hl_rerun_program(args, &options, &window, error);
    if (!hl_window_check(error)) {
        hl_fail(error,
                "%s\nWith no window, 'hlive record -o FILE -- PROGRAM' records, for 'hlive replay' elsewhere%s,\n"
                "and 'hlive report -- PROGRAM' reports as text.",
                error->message, hl_window_is_built() ? " or 'hlive render' here" : "");
        return HL_EXIT_FAILED;
    }
    return hl_watch(&options, &window, measure, error);
}

const hl_command hl_cmd_run = {
    .name = "run",
    .summary = "Start a program and watch its pipelines",
    .usage = "[OPTIONS] -- PROGRAM [ARGUMENTS]",
    .details = "No event is lost: the program waits when the window is paused or slow. Closing the window lets it\n"
               "finish. Its input, output and exit status are its own. An AOT program emits what it was compiled\n"
               "to emit, whatever --trace says.\n"
               "With --watch, each version runs twice, with no input: untraced for its time, and then traced.",
    .examples = "hlive run -- python3 blur.py\n"
                "hlive run --watch -- python3 blur.py\n"
                "hlive run --speed max -o blur.hlive -- ./blur in.png\n"
                "hlive run --func 'blur_*' --region 0:64,0:64 --break nan -- ./blur in.png",
    .options = {hl_level_options, hl_capture_options, hl_filter_options, hl_output_options, own_options,
                hl_rerun_option_list, hl_window_option_list},
    .runs_program = true,
    .run = run,
};
