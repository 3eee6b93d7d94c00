#include "monitor/cli/commands.h"
#include "monitor/cli/common/page_output.h"
#include "monitor/cli/common/profiling.h"
#include "monitor/cli/common/rerunning.h"
#include "proto/base/strings.h"

#include <sys/stat.h>
#include <unistd.h>

static const hl_option own_options[] = {
    {"output", 'o', "FILE", "Also record to FILE, an .hlive; or write a page to share, an .html; or both"},
    {"last", 0, "SIZE", "Keep only the newest SIZE bytes of the recording, such as 64M"},
    HL_FORCE_OPTION,
    {"pid", 'p', "PID", "Profile a running program, or the one at a URL from 'hlive serve'"},
    {"duration", 0, "SECONDS", "With -p: stop after so long"},
    {"file", 't', "FILE", "A recording to read, or - for the standard input; the same as FILE alone"},
    {"json", 0, NULL, "Print JSON"},
    HL_STMT_OPTION,
    HL_LISTING_OPTION,
    {0},
};

/* A recording under any name, as against a program or script that is named without "--". */
static bool operand_is_file(const hl_args *args) {
    const char *path = args->operands[0];
    struct stat about;
    return args->operand_count == 1 && strcmp(args->operands[-1], "--") != 0 && !hl_ends_with(path, ".py") &&
           !hl_ends_with(path, ".cpp") &&
           (strcmp(path, "-") == 0 || (stat(path, &about) == 0 && access(path, X_OK) != 0));
}

static bool parse(hl_launch_options *options, const char **file, const hl_args *args, hl_page *page, hl_error *error) {
    if (!hl_launch_options_parse(options, args, error) ||
        !hl_args_number(args, "duration", 0.001, &options->duration, error))
        return false;
    options->page = page;
    options->target = hl_args_get(args, "pid");
    *file = hl_args_get(args, "file");
    if (!*file && operand_is_file(args))
        *file = args->operands[0];
    else if (args->operand_count)
        options->argv = args->operands;
    if ((*file != NULL) + (options->target != NULL) + (options->argv != NULL) != 1)
        return hl_fail(error, "name one of: a program to start, after --; a running one, with -p PID; a recording");
    if (options->repeat && !options->argv)
        return hl_fail(error, "--repeat needs a program to start");
    if ((hl_args_get(args, "capture") || hl_args_get(args, "func") || hl_args_get(args, "region")) &&
        !(hl_args_get(args, "capture") && (options->output || page || hl_wants_rerun(args))))
        return hl_fail(error, "--capture traces a run into the recording or page, so it needs -o FILE; --func and "
                              "--region narrow that trace");
    if (options->duration > 0 && !options->target)
        return hl_fail(error, "--duration goes with -p PID; a program that is started is profiled to its end");
    if (*file && (hl_args_get(args, "stmt") || hl_args_get(args, "listing")))
        return hl_fail(error, "a recording has its own code; give --stmt and --listing when you record");
    if (options->output && *file)
        return hl_fail(error, "-o records a program; 'hlive convert' copies a recording");
    if (options->stdout_to_stderr)
        return hl_fail(error, "stdout is for the profile; give -o a file, or use 'hlive record --trace none -o -'");
    if (options->output && options->recording.format == HL_FORMAT_HLTRACE)
        return hl_fail(error, "Halide's format cannot hold samples; give -o a name that ends in .hlive");
    options->stdout_to_stderr = hl_args_get(args, "json");
    return true;
}

static bool has_times(const hl_times *times) {
    for (size_t i = 0; i < times->pipelines.count; i++) {
        const hl_timed_pipeline *pipeline = times->pipelines.items[i];
        if (pipeline->runs > pipeline->traced || pipeline->repeats)
            return true;
    }
    return times->all.samples;
}

static bool profile_file(const char *path, bool json, hl_page *page, hl_error *error) {
    hl_input input;
    if (!hl_input_open(&input, path, error))
        return false;
    input.digest = hl_page_add_digest(page, 0);
    hl_times times;
    hl_times_init(&times);
    bool ok = hl_times_read(&times, &input, error);
    if (ok && has_times(&times))
        hl_show_times(&times, json);
    else if (ok)
        ok = hl_fail(error, "%s has no samples%s. To record them: hlive profile -o FILE.hlive -- PROGRAM",
                     input.source->label,
                     input.source->stream.saw_run ? ": it is a trace, which 'hlive report' reads"
                                                  : ", and no run of a pipeline");
    hl_page_of_profile(ok ? page : NULL);
    hl_times_fini(&times);
    hl_input_close(&input);
    return ok;
}

static int rerun(hl_launch_options *options, const hl_args *args, hl_error *error) {
    if (!options->argv || options->page) {
        hl_fail(error, options->page ? "a page is of one run, so -o does not go with --watch"
                                     : "--watch needs a program to start, after --");
        return HL_EXIT_USAGE;
    }
    options->level = HL_LEVEL_NONE;
    return hl_rerun_program(args, options, &(hl_window_options){0}, error);
}

static int profile(const hl_args *args, hl_page *page, hl_error *error) {
    hl_launch_options options;
    const char *file;
    if (!parse(&options, &file, args, page, error))
        return HL_EXIT_USAGE;
    if (hl_wants_rerun(args))
        return rerun(&options, args, error);
    if (!file)
        return hl_profile_program(&options, error);
    return profile_file(file, hl_args_get(args, "json"), page, error) ? HL_EXIT_OK : HL_EXIT_FAILED;
}

static int run(const hl_args *args, hl_error *error) {
    return hl_run_for_page(profile, args, true, error);
}

const hl_command hl_cmd_profile = {
    .name = "profile",
    .summary = "Say where the time goes, in code with no tracing",
    .usage = "[-o FILE] [--json] [--repeat] -- PROGRAM [ARGUMENTS]\n"
             "[-o FILE] [--json] -p PID [--duration SECONDS]\n"
             "--watch [--json] -- PROGRAM [ARGUMENTS]\n"
             "[-o FILE.html] [--json] FILE",
    .details = "Samples where each thread is, and prints each pipeline's runs, compilations and allocations, its\n"
               "loop nest with time shares, and what to change. The code is the code that ships, at its own speed.\n"
               "With --watch, it opens a window that follows the program's source as you edit.\n"
               "Ctrl-C prints the profile so far. The exit status is the program's (128 + a signal), or else 1 if\n"
               "no pipeline was seen.",
    .examples = "hlive profile -- python3 blur.py\n"
                "hlive profile -o blur.hlive -- ./blur in.png\n"
                "hlive profile --repeat -o blur.html -- python3 blur.py\n"
                "hlive profile --watch -- python3 blur.py\n"
                "hlive profile -p 4242 --duration 5\n"
                "hlive profile blur.hlive --json | jq .loops",
    .options = {own_options, hl_repeat_options, hl_capture_options, hl_filter_options, hl_rerun_option_list},
    .runs_program = true,
    .run = run,
};
