#include "monitor/cmd/analyse.h"

#include <stdlib.h>
#include <string.h>

static const hl_option options[] = {
    {"trace", 't', "FILE", "The recording, or - for the standard input"},
    {"profile", 0, "FILE", "Halide's profile of an untraced run, as JSON or text"},
    {"measure", 0, NULL, "Take that profile from a second, untraced run of a JIT program"},
    {"json", 0, NULL, "Print JSON"},
    {"memory", 0, "SIZE", "The most memory for elements (default: half of the machine's)"},
    {0},
};

static bool check_usage(const hl_args *args, hl_error *error) {
    bool has_file = hl_args_get(args, "trace"), measures = hl_args_get(args, "measure");
    if (has_file == (args->operand_count > 0))
        return hl_fail(error, "give either a recording, with -t FILE, or a program, after --");
    if (measures && has_file)
        return hl_fail(error, "--measure runs the program again, so it does not go with -t; use --profile");
    if (measures && hl_args_get(args, "profile"))
        return hl_fail(error, "give either --measure or --profile");
    return true;
}

static bool measure(hl_profile *profile, char *const *argv, hl_error *error) {
    char *text = hl_launch_measure(argv, error);
    bool ok = text && hl_profile_parse(profile, text, strlen(text), error);
    free(text);
    return ok;
}

static int report_file(hl_analysis *analysis, const hl_args *args, hl_profile *profile, hl_error *error) {
    const char *path = hl_args_get(args, "trace");
    hl_input input;
    if (!hl_load_profile_of(profile, path, hl_args_get(args, "profile"), error) || !hl_input_open(&input, path, error))
        return HL_EXIT_FAILED;
    bool ok = hl_analyse_input(analysis, &input, error);
    hl_input_close(&input);
    if (ok)
        hl_show_report(analysis, profile, hl_args_get(args, "json"));
    return ok ? HL_EXIT_OK : HL_EXIT_FAILED;
}

/* What was traced is reported even if the program or the second run then fails. */
static int report_program(hl_analysis *analysis, const hl_args *args, hl_profile *profile, hl_error *error) {
    const char *profile_path = hl_args_get(args, "profile");
    if (profile_path && !hl_profile_load(profile, profile_path, error))
        return HL_EXIT_FAILED;
    hl_launch_options launch = {.argv = args->operands, .stdout_to_stderr = hl_args_get(args, "json")};
    int status = hl_analyse_program(analysis, &launch, error);
    if (!analysis->model.packets)
        return status == HL_EXIT_OK ? HL_EXIT_FAILED : status;
    if (status == HL_EXIT_OK && hl_args_get(args, "measure") && !measure(profile, args->operands, error))
        status = HL_EXIT_FAILED;
    hl_show_report(analysis, profile, launch.stdout_to_stderr);
    return status;
}

static int run(const hl_args *args, hl_error *error) {
    hl_analysis_options settings = {0};
    if (!check_usage(args, error) || !hl_args_size(args, "memory", &settings.budget, error))
        return HL_EXIT_USAGE;
    hl_analysis analysis;
    hl_analysis_init(&analysis, settings);
    hl_profile profile = {0};
    int status = (args->operand_count ? report_program : report_file)(&analysis, args, &profile, error);
    hl_profile_fini(&profile);
    hl_analysis_fini(&analysis);
    return status;
}

const hl_command hl_cmd_report = {
    .name = "report",
    .summary = "Say what a schedule costs and what to try",
    .usage = "-t FILE [--profile FILE] [--json]\n"
             "[--measure | --profile FILE] [--json] -- PROGRAM [ARGUMENTS]",
    .details = "Measures each Func's work, locality and parallelism, and ranks what stands out. Run the program\n"
               "at its real size: caches make a shrunken image misleading, and a program's events need no file.",
    .examples = "hlive report --measure -- python3 blur.py\n"
                "hlive report -t blur.hlive --profile blur.json\n"
                "hlive report -t blur.hlive --json | jq .findings",
    .options = {options},
    .runs_program = true,
    .run = run,
};
