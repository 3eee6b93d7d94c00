/* Writes the man page or the bash completion from the commands' own descriptions. The build runs it. */
#include "monitor/analysis/model/read.h"
#include "monitor/capture/launch/launch.h"
#include "monitor/cli/commands.h"

#include <stdlib.h>

/* Each line of the text, after `prefix`, as literal roff. */
static void roff_lines(FILE *out, const char *prefix, const char *text) {
    for (bool at_start = true; *text; at_start = *text++ == '\n') {
        if (at_start && *text != '\n')
            fprintf(out, "\\&%s", prefix);
        if (*text == '\\' || *text == '-' || *text == '\'')
            fputs(*text == '\\' ? "\\e" : *text == '-' ? "\\-" : "\\(aq", out);
        else
            fputc(*text, out);
    }
    fputc('\n', out);
}

static void man_option(FILE *out, const hl_option *option) {
    char letter[] = {'-', option->letter, ',', ' ', 0};
    char *flags =
        hl_format("%s--%s %s", option->letter ? letter : "", option->name, option->value ? option->value : "");
    fputs(".TP\n.B\n", out);
    roff_lines(out, "", flags);
    roff_lines(out, "", option->help);
    free(flags);
}

static void man_command(FILE *out, const hl_command *command) {
    char *prefix = hl_format("hlive %s ", command->name);
    fprintf(out, ".SS %s\n%s.\n.PP\n.nf\n", command->name, command->summary);
    roff_lines(out, prefix, command->usage);
    fputs(".fi\n", out);
    if (command->details) {
        fputs(".PP\n", out);
        roff_lines(out, "", command->details);
    }
    hl_option_list all = hl_command_options(command);
    for (size_t i = 0; i < all.count; i++)
        man_option(out, all.items[i]);
    free(all.items);
    fputs(".PP\nExamples:\n.RS\n.nf\n", out);
    roff_lines(out, "", command->examples);
    fputs(".fi\n.RE\n", out);
    free(prefix);
}

static void write_man(FILE *out) {
    fputs(".TH HLIVE 1 \"\" \"hlive " HLIVE_VERSION
          "\"\n.SH NAME\nhlive \\- a profiler, tuner and live tracer for Halide\n"
          ".SH SYNOPSIS\n.B hlive\n.I COMMAND\n.RI [ OPTIONS ]\n.SH DESCRIPTION\n"
          "hlive shows a Halide pipeline's loads, stores, buffers and threads as it runs, records them, and says what\n"
          "its schedule costs. With no command it opens a window that offers the running programs and the demo.\n"
          ".SH COMMANDS\n",
          out);
    for (size_t i = 0; hl_commands[i]; i++)
        man_command(out, hl_commands[i]);
    fputs(".SH EXIT STATUS\n0 for done, 1 for failed, 2 for bad usage. A command that starts a program exits with\n"
          "that program's status if it is not 0.\n.SH SEE ALSO\nThe manual, in share/doc/hlive under hlive's prefix.\n",
          out);
}

static void complete_words(FILE *out, const char *pattern, const char *const *words) {
    fprintf(out, "    %s) choices='", pattern);
    while (*words)
        fprintf(out, "%s ", *words++);
    fputs("' ;;\n", out);
}

static void complete_options(FILE *out, const hl_command *command) {
    hl_option_list all = hl_command_options(command);
    fprintf(out, "    *,%s,*,-*) choices='", command->name);
    for (size_t i = 0; i < all.count; i++)
        fprintf(out, "--%s ", all.items[i]->name);
    fputs("' ;;\n", out);
    free(all.items);
}

static void write_completion(FILE *out) {
    fputs("# bash completion for hlive\n_hlive() {\n    local word=${COMP_WORDS[COMP_CWORD]} choices=\n"
          "    # After --, the words are the program's.\n"
          "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]] && return\n"
          "    case $COMP_CWORD,${COMP_WORDS[1]},${COMP_WORDS[COMP_CWORD - 1]},$word in\n    1,*) choices='",
          out);
    for (size_t i = 0; hl_commands[i]; i++)
        fprintf(out, "%s ", hl_commands[i]->name);
    fputs("--help --version' ;;\n", out);
    complete_words(out, "*,--mode,* | *,-m,*", hl_mode_names);
    complete_words(out, "*,run,--trace,* | *,record,--trace,* | *,gen,--trace,*", hl_level_names);
    complete_words(out, "*,--layout,*", hl_layout_names);
    complete_words(out, "*,--speed,*", (const char *const[]){"auto", "max", NULL});
    for (size_t i = 0; hl_commands[i]; i++)
        complete_options(out, hl_commands[i]);
    fputs("    2,demo,*) choices=$(\"${COMP_WORDS[0]}\" demo --list 2>/dev/null | cut -d' ' -f1) ;;\n    esac\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\")\n}\n"
          "complete -o default -o bashdefault -F _hlive hlive\n",
          out);
}

static bool write_file(const char *path, void (*write)(FILE *)) {
    FILE *out = fopen(path, "w");
    if (out)
        write(out);
    if (out && fclose(out) == 0)
        return true;
    perror(path);
    return false;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: hlive-manual MAN_PAGE COMPLETION\n", stderr);
        return HL_EXIT_USAGE;
    }
    return write_file(argv[1], write_man) && write_file(argv[2], write_completion) ? HL_EXIT_OK : HL_EXIT_FAILED;
}
