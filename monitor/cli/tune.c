#include "monitor/cli/commands.h"
#include "monitor/cli/common/page_output.h"
#include "monitor/cli/common/tuning.h"

static const hl_option options[] = {
    HL_BUDGET_OPTION,
    {"json", 0, NULL, "Print JSON, and send the program's output to stderr"},
    {"block", 0, NULL, "In place of a program, a block of the calling process; for the Python module"},
    {0},
};

static int tune(const hl_args *args, hl_page *page, hl_error *error) {
    double seconds;
    if (!hl_args_budget(args, &seconds, error))
        return HL_EXIT_USAGE;
    bool is_block = hl_args_get(args, "block");
    if (is_block == (args->operand_count != 0)) {
        hl_fail(error, is_block ? "--block takes no program" : "name a program to start, after --");
        return HL_EXIT_USAGE;
    }
    if (is_block)
        return hl_tune_and_print(hl_trials_of_block(error), HL_EXIT_OK, seconds, HL_AS_JSON | HL_AS_TEXT, page, error);
    bool json = hl_args_get(args, "json");
    int status = HL_EXIT_OK;
    hl_trials *trials = hl_trials_of_program(args->operands, json, &status, error);
    return hl_tune_and_print(trials, status, seconds, json ? HL_AS_JSON : HL_AS_TEXT, page, error);
}

static int run(const hl_args *args, hl_error *error) {
    return hl_run_for_page(tune, args, false, error);
}

const hl_command hl_cmd_tune = {
    .name = "tune",
    .summary = "Try the fixes, and print the schedule that pays",
    .usage = "[--budget SECONDS] [--json] [-o FILE.html] -- PROGRAM [ARGUMENTS]",
    .details = "Runs the program once, untouched. Then, on the inputs of a real call of each JIT pipeline, it tries\n"
               "fixes to the schedule, checks their outputs, and keeps those that are faster. It prints each step\n"
               "with its measured gain, and the schedule as Python and C++ to paste after the program's own. The\n"
               "installed autoschedulers are timed beside it. For a generator, use 'hlive gen --tune'.\n"
               "Ctrl-C prints the best so far. The exit status is the program's, or 1 if nothing could be tried.",
    .examples = "hlive tune -- python3 blur.py\n"
                "hlive tune --budget 300 -o blur.html -- ./blur in.png\n"
                "hlive tune --json -- python3 blur.py | jq -r '.pipelines[0].schedule.python'",
    .options = {options, hl_page_options},
    .runs_program = true,
    .run = run,
};
