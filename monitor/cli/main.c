/* Picks the command, runs it, and prints its failure. */
#include "monitor/cli/commands.h"
#include "monitor/text/text.h"

#include <string.h>

static void print_help(FILE *out) {
    fputs("hlive profiles and tunes Halide pipelines, and shows them as they run.\n\nUsage:\n  hlive COMMAND "
          "[OPTIONS]\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; hl_commands[i]; i++)
        fprintf(out, "  %-9s %s\n", hl_commands[i]->name, hl_commands[i]->summary);
    fputs("\nExamples:\n  hlive profile -- python3 blur.py\n  hlive tune -- python3 blur.py\n"
          "  hlive profile --watch -- python3 blur.py\n  hlive run -- ./blur in.png\n  hlive demo\n\n"
          "A recording that ends in .hlive or .hltrace needs no -t before it.\n"
          "'hlive COMMAND --help' has each command's options.\n",
          out);
}

static const hl_command *find_command(const char *name) {
    for (size_t i = 0; hl_commands[i]; i++)
        if (strcmp(hl_commands[i]->name, name) == 0)
            return hl_commands[i];
    return NULL;
}

static int run_command(const hl_command *command, char **argv) {
    hl_error error = {""};
    int status = hl_command_run(command, argv, &error);
    if (status != HL_EXIT_OK && error.message[0]) {
        hl_say("%s", error.message);
        if (status == HL_EXIT_USAGE)
            hl_say("see 'hlive %s --help'", command->name);
    }
    return status;
}

static int dispatch(int argc, char **argv) {
    const char *first = argc > 1 ? argv[1] : "";
    if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0) {
        puts("hlive " HLIVE_VERSION);
        return HL_EXIT_OK;
    }
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0) {
        const hl_command *topic = argc > 2 ? find_command(argv[2]) : NULL;
        if (topic)
            hl_command_help(topic, stdout);
        else
            print_help(stdout);
        return HL_EXIT_OK;
    }
    /* Bare `hlive`, `hlive blur.hlive` and Halidoscope's `hlive --trace FILE` open the window. */
    if (argc < 2 || first[0] == '-' || hl_names_a_recording(first))
        return run_command(&hl_cmd_replay, argv);
    const hl_command *command = find_command(first);
    if (!command) {
        hl_say("unknown command '%s'; 'hlive --help' lists them, and 'hlive run -- PROGRAM' watches a program", first);
        return HL_EXIT_USAGE;
    }
    return run_command(command, argv + 1);
}

int main(int argc, char **argv) {
    int status = dispatch(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == HL_EXIT_OK) {
        hl_error error;
        hl_fail_errno(&error, "cannot write to the standard output");
        hl_say("%s", error.message);
        return HL_EXIT_FAILED;
    }
    return status;
}
