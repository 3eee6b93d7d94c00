/* A command's --help. */
#include "monitor/options/command.h"
#include "monitor/text/wrap.h"

#include <stdlib.h>
#include <string.h>

static void print_lines(FILE *out, const char *lead, const char *lines) {
    for (const char *line = lines; *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        char *text = hl_format("%.*s", length, line);
        hl_print_wrapped(out, lead, text);
        free(text);
        line += length;
    }
}

static void print_options(FILE *out, const hl_command *command) {
    hl_option_list all = hl_command_options(command);
    size_t widest = 0;
    for (size_t i = 0; i < all.count; i++)
        widest = HL_MAX(widest, strlen(all.items[i]->name) + (all.items[i]->value ? strlen(all.items[i]->value) : 0));
    for (size_t i = 0; i < all.count; i++) {
        const hl_option *option = all.items[i];
        char letter[] = {'-', option->letter, ',', 0};
        char *lead = hl_format("  %3s --%s %-*s  ", option->letter ? letter : "", option->name,
                               (int)(widest - strlen(option->name)), option->value ? option->value : "");
        hl_print_wrapped(out, lead, option->help);
        free(lead);
    }
    free(all.items);
}

void hl_command_help(const hl_command *command, FILE *out) {
    char *lead = hl_format("  hlive %s ", command->name);
    fprintf(out, "%s.\n\nUsage:\n", command->summary);
    print_lines(out, lead, command->usage);
    free(lead);
    if (command->details)
        fprintf(out, "\n%s\n", command->details);
    fputs("\nOptions:\n", out);
    print_options(out, command);
    fputs("\nExamples:\n", out);
    print_lines(out, "  ", command->examples);
}
