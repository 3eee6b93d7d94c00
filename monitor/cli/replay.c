#include "monitor/cli/commands.h"
#include "monitor/cli/common/compared_options.h"
#include "monitor/window/module.h"

static const hl_option options[] = {
    {"trace", 't', "FILE", "The recording, as Halidoscope takes it; - is the standard input"},
    {0},
};

/* So that a file which is no recording fails before a window opens. */
static bool can_open(const hl_compare_options *compared, hl_error *error) {
    for (size_t i = 0; i < compared->count; i++) {
        hl_source *source = hl_window_open_file(compared->paths[i], error);
        if (!source)
            return false;
        source->close(source);
    }
    return true;
}

static int run(const hl_args *args, hl_error *error) {
    hl_window_options window;
    const char *path;
    if (!hl_window_options_parse(&window, args, error) ||
        !hl_compared_options_parse(&window, args, (size_t)args->operand_count, &path, error))
        return HL_EXIT_USAGE;
    if (!can_open(&window.compared, error))
        return HL_EXIT_FAILED;
    hl_source *source = path ? hl_window_open_file(path, error) : NULL;
    if (path && !source)
        return HL_EXIT_FAILED;
    if (hl_window_check(error))
        return hl_window_show(&window, source, error) ? HL_EXIT_OK : HL_EXIT_FAILED;
    hl_fail(error, "%s\n%s", error->message,
            window.compared.count && hl_window_is_built()
                ? "With no window, 'hlive render' draws them side by side, and 'hlive diff' compares two."
            : source && hl_window_is_built()
                ? "With no window, 'hlive render' draws a recording, and 'hlive stats' prints its figures."
                : "'hlive --help' lists the commands that need no window.");
    if (source)
        source->close(source);
    return HL_EXIT_FAILED;
}

const hl_command hl_cmd_replay = {
    .name = "replay",
    .summary = "Open a recording in the window, or several side by side",
    .usage = "FILE [OPTIONS]\nA B... [--by output|time|packets] [OPTIONS]\n--profile FILE",
    .details = "FILE is an .hlive, or an .hltrace of either layout, plain or compressed. It may still be growing.\n"
               "With no file the window offers running programs and the demo. The word 'replay' may be left out\n"
               "before a recording or an option, as in 'hlive --trace FILE'.\n"
               "In the window, ? lists the keys.",
    .examples = "hlive replay blur.hlive\n"
                "hlive replay blur.hltrace --stmt blur.stmt --profile blur.json\n"
                "hlive replay blur.hlive --speed max --break nan\n"
                "hlive replay before.hlive after.hlive",
    .options = {options, hl_window_option_list, hl_compared_option_list},
    .run = run,
};
