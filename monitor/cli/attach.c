#include "monitor/capture/process/processes.h"
#include "monitor/cli/commands.h"
#include "monitor/cli/common/watch.h"

#include <stdlib.h>
#include <unistd.h>

enum { ANSWER_BYTES = 64 };

static const hl_option own_options[] = {
    {"lossless", 0, NULL, "Make the program wait for the window, in place of dropping events"},
    HL_LISTING_OPTION,
    {0},
};

static bool check_window(hl_error *error) {
    return hl_window_check(error) ||
           hl_fail(error,
                   "%s\nWith no window, 'hlive record -o FILE -p PID' records, and 'hlive serve PID' offers the "
                   "program to another machine.",
                   error->message);
}

static bool ask(int32_t suggested, char answer[ANSWER_BYTES], hl_error *error) {
    fprintf(stderr, "Attach to [%d]: ", suggested);
    char line[ANSWER_BYTES];
    if (!fgets(line, sizeof line, stdin)) {
        fputc('\n', stderr);
        return hl_fail(error, "no program was chosen");
    }
    if (sscanf(line, "%63s", answer) != 1)
        snprintf(answer, ANSWER_BYTES, "%d", suggested);
    return true;
}

/* Returns an exit status. */
static int offer_programs(char answer[ANSWER_BYTES], hl_error *error) {
    hl_processes found;
    if (!hl_processes_find(&found, error) || (!found.count && !hl_fail(error, "%s", hl_processes_none().message)))
        return HL_EXIT_FAILED;
    hl_processes_print(&found, stderr);
    int32_t newest = found.items[found.count - 1].pid;
    free(found.items);
    if (isatty(STDIN_FILENO))
        return check_window(error) && ask(newest, answer, error) ? HL_EXIT_OK : HL_EXIT_FAILED;
    hl_fail(error, "name one of these, as in 'hlive attach %d'", newest);
    return HL_EXIT_USAGE;
}

static int run(const hl_args *args, hl_error *error) {
    hl_launch_options options;
    hl_window_options window;
    bool usable = hl_launch_options_parse(&options, args, error) && hl_window_options_parse(&window, args, error) &&
                  (args->operand_count <= 1 || hl_fail(error, "attach takes one PID or URL"));
    if (!usable)
        return HL_EXIT_USAGE;
    char answer[ANSWER_BYTES];
    if (args->operand_count && !check_window(error))
        return HL_EXIT_FAILED;
    int status = args->operand_count ? HL_EXIT_OK : offer_programs(answer, error);
    if (status != HL_EXIT_OK)
        return status;
    options.target = args->operand_count ? args->operands[0] : answer;
    options.lossless = hl_args_get(args, "lossless");
    return hl_watch(&options, &window, false, error);
}

const hl_command hl_cmd_attach = {
    .name = "attach",
    .summary = "Watch a program that is already running",
    .usage = "[OPTIONS] [PID | URL]",
    .details = "The program never waits for the window unless --lossless is given: what cannot be taken in time is\n"
               "dropped, and counted. A program that was started without the shim gets it through ptrace. Closing\n"
               "the window leaves it running, idle. With no operand, it offers what 'hlive ps' finds.",
    .examples = "hlive attach 4242\n"
                "hlive attach --lossless --func output --break nan 4242\n"
                "hlive attach tcp://127.0.0.1:7100/TOKEN",
    .options = {own_options, hl_capture_options, hl_filter_options, hl_output_options, hl_window_option_list},
    .run = run,
};
