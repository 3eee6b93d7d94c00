#include "monitor/cli/common/analyse.h"
#include "monitor/cli/common/page_output.h"

static const hl_option options[] = {
    {"trace", 't', "FILE", "The recording, or - for the standard input"},
    {"profile", 0, "FILE", "Halide's profile of an untraced run, as JSON or text"},
    {"measure", 0, NULL, "Take the times from a second, untraced run of a JIT program"},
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
    if (has_file && hl_args_get(args, "capture"))
        return hl_fail(error, "--capture needs a program to start, so it does not go with -t");
    if (measures && hl_args_get(args, "profile"))
        return hl_fail(error, "give either --measure or --profile");
    return true;
}

static int report_file(const hl_args *args, hl_page *page, uint64_t budget, hl_profile *profile, hl_error *error) {
    const char *path = hl_args_get(args, "trace"), *profile_path = hl_args_get(args, "profile");
    hl_input input;
    if ((profile_path && !hl_profile_load(profile, profile_path, error)) || !hl_input_open(&input, path, error))
        return HL_EXIT_FAILED;
    input.digest = hl_page_add_digest(page, budget);
    hl_analysis analysis;
    hl_analysis_init(&analysis, (hl_analysis_options){.budget = budget});
    bool ok = hl_analyse_input(&analysis, &input, error) && hl_load_profile_beside(profile, &analysis, path, error);
    hl_input_close(&input);
    if (ok)
        hl_show_report(&analysis, profile, hl_args_get(args, "json"), page);
    hl_analysis_fini(&analysis);
    return ok ? HL_EXIT_OK : HL_EXIT_FAILED;
}

static int report_program(const hl_args *args, hl_page *page, uint64_t budget, hl_profile *profile, hl_error *error) {
    const char *profile_path = hl_args_get(args, "profile");
    if (profile_path && !hl_profile_load(profile, profile_path, error))
        return HL_EXIT_FAILED;
    hl_launch_options launch = {.argv = args->operands, .stdout_to_stderr = hl_args_get(args, "json"), .page = page};
    if (!hl_capture_parse(&launch, args, error))
        return HL_EXIT_USAGE;
    return hl_report_program(&launch, budget, profile, hl_args_get(args, "measure"), error);
}

static int report(const hl_args *args, hl_page *page, hl_error *error) {
    uint64_t budget = 0;
    if (!check_usage(args, error) || !hl_args_size(args, "memory", &budget, error))
        return HL_EXIT_USAGE;
    hl_profile profile = {0};
    int status = (args->operand_count ? report_program : report_file)(args, page, budget, &profile, error);
    hl_profile_fini(&profile);
    return status;
}

static int run(const hl_args *args, hl_error *error) {
    return hl_run_for_page(report, args, false, error);
}

const hl_command hl_cmd_report = {
    .name = "report",
    .summary = "Say what a schedule costs and what to try",
    .usage = "-t FILE [--profile FILE] [--json] [-o FILE.html]\n"
             "[--measure | --profile FILE] [--json] [-o FILE.html] -- PROGRAM [ARGUMENTS]",
    .details = "Measures each Func's work, locality and parallelism, and ranks what stands out. Run the program\n"
               "at its real size: caches make a shrunken image misleading, and a program's events need no file.\n"
               "Ctrl-C prints the report of what has run so far.",
    .examples = "hlive report --measure -o blur.html -- python3 blur.py\n"
                "hlive report -t blur.hlive --profile blur.json\n"
                "hlive report -t blur.hlive --json | jq .findings",
    .options = {options, hl_page_options, hl_capture_options},
    .runs_program = true,
    .run = run,
};
