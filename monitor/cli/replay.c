#include "monitor/cli/commands.h"
#include "monitor/window/module.h"

static const hl_option options[] = {
    {"trace", 't', "FILE", "The recording, as Halidoscope takes it; - is the standard input"},
    {0},
};

static int run(const hl_args *args, hl_error *error) {
    hl_window_options window;
    if (!hl_window_options_parse(&window, args, error))
        return HL_EXIT_USAGE;
    const char *path = hl_args_get(args, "trace");
    if (args->operand_count + (path != NULL) > 1) {
        hl_fail(error, "give one recording");
        return HL_EXIT_USAGE;
    }
    path = args->operand_count ? args->operands[0] : path;
    hl_source *source = path ? hl_window_open_file(path, error) : NULL;
    if (path && !source)
        return HL_EXIT_FAILED;
    if (hl_window_check(error))
        return hl_window_show(&window, source, error) ? HL_EXIT_OK : HL_EXIT_FAILED;
    hl_fail(error, "%s\n%s", error->message,
            source && hl_window_is_built()
                ? "With no window, 'hlive render' draws a recording, and 'hlive stats' prints its figures."
                : "'hlive --help' lists the commands that need no window.");
    if (source)
        source->close(source);
    return HL_EXIT_FAILED;
}

const hl_command hl_cmd_replay = {
    .name = "replay",
    .summary = "Open a recording in the window",
    .usage = "FILE [OPTIONS]\n--profile FILE",
    .details = "FILE is an .hlive, or an .hltrace of either layout, plain or compressed. It may still be growing.\n"
               "With no file the window offers running programs and the demo. The word 'replay' may be left out\n"
               "before a recording or an option, as in 'hlive --trace FILE'.\n"
               "In the window, ? lists the keys.",
    .examples = "hlive replay blur.hlive\n"
                "hlive replay blur.hltrace --stmt blur.stmt --profile blur.json\n"
                "hlive replay blur.hlive --speed max --break nan",
    .options = {options, hl_window_option_list},
    .run = run,
};
