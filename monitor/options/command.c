#include "monitor/options/command.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_LONG_CODE = 256 };

static const hl_option help_option = {"help", 'h', NULL, "Show this help"};

hl_option_list hl_command_options(const hl_command *command) {
    hl_option_list all = {0};
    for (size_t i = 0; i < HL_MAX_OPTION_LISTS; i++)
        for (const hl_option *option = command->options[i]; option && option->name; option++)
            HL_PUSH(all, option);
    HL_PUSH(all, &help_option);
    return all;
}

static const hl_option *option_of_code(const hl_option_list *all, int code) {
    for (size_t i = 0; i < all->count; i++)
        if (code == FIRST_LONG_CODE + (int)i || (code && code == all->items[i]->letter))
            return all->items[i];
    return NULL;
}

static bool refuse(const hl_option_list *all, int code, const char *word, hl_error *error) {
    const hl_option *option = option_of_code(all, optopt);
    if (option && code == ':')
        return hl_fail(error, "--%s needs a value: %s", option->name, option->value);
    if (option)
        return hl_fail(error, "--%s takes no value", option->name);
    return optopt ? hl_fail(error, "unknown option -%c", optopt) : hl_fail(error, "unknown option %s", word);
}

/* getopt takes the next word as an option's value whatever it is, so a forgotten value would swallow an option.
 * "-", negative numbers and longer names that start with a dash are values. */
static bool looks_like_option(const char *word) {
    return word[0] == '-' && (word[1] == '-' || (isalpha((unsigned char)word[1]) && !word[2]));
}

static bool read_options(hl_args *args, const hl_option_list *all, char **argv, hl_error *error) {
    int argc = 0;
    while (argv[argc])
        argc++;
    struct option *longs = hl_alloc(all->count + 1, sizeof *longs);
    char *letters = hl_alloc(2 * all->count + 3, 1), *end = stpcpy(letters, args->command->runs_program ? "+:" : ":");
    for (size_t i = 0; i < all->count; i++) {
        const hl_option *option = all->items[i];
        int argument = option->value ? required_argument : no_argument;
        longs[i] = (struct option){option->name, argument, NULL, FIRST_LONG_CODE + (int)i};
        if (option->letter)
            end += sprintf(end, "%c%s", option->letter, option->value ? ":" : "");
    }
    bool ok = true;
    optind = 0;
    for (int code; ok && (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        const hl_option *option = option_of_code(all, code);
        if (!option)
            ok = refuse(all, code, argv[optind - 1], error);
        else if (option == &help_option)
            args->help = true;
        else if (option->value && optarg == argv[optind - 1] && looks_like_option(optarg))
            ok = hl_fail(error, "--%s needs a value: %s. If '%s' is meant as one, write --%s=%s", option->name,
                         option->value, optarg, option->name, optarg);
        else
            HL_PUSH(args->given, (hl_given){option, option->value ? optarg : ""});
    }
    args->operands = argv + optind;
    args->operand_count = (size_t)(argc - optind);
    free(letters);
    free(longs);
    return ok;
}

bool hl_names_a_recording(const char *path) {
    return fnmatch("*.hl@(ive|trace)?(.gz|.zst|.old)", path, FNM_EXTMATCH) == 0;
}

/* The options may go on after it, where they would otherwise be a program's. */
static bool take_recording(hl_args *args, const hl_option_list *all, hl_error *error) {
    const hl_option *trace = option_of_code(all, 't');
    if (!trace || hl_args_get(args, trace->name) || !args->operand_count || !hl_names_a_recording(args->operands[0]))
        return true;
    bool runs_program = args->command->runs_program;
    if (runs_program && strcmp(args->operands[-1], "--") == 0)
        return true;
    HL_PUSH(args->given, (hl_given){trace, args->operands[0]});
    if (runs_program)
        return read_options(args, all, args->operands, error);
    args->operands++;
    args->operand_count--;
    return true;
}

int hl_command_run(const hl_command *command, char **argv, hl_error *error) {
    hl_args args = {.command = command};
    hl_option_list all = hl_command_options(command);
    int status = HL_EXIT_OK;
    if (!read_options(&args, &all, argv, error) || !take_recording(&args, &all, error))
        status = HL_EXIT_USAGE;
    else if (args.help)
        hl_command_help(command, stdout);
    else
        status = command->run(&args, error);
    free(all.items);
    free(args.given.items);
    return status;
}

const char *hl_args_get(const hl_args *args, const char *name) {
    for (size_t i = args->given.count; i-- > 0;)
        if (strcmp(args->given.items[i].option->name, name) == 0)
            return args->given.items[i].value;
    return NULL;
}

const char *hl_args_nth(const hl_args *args, const char *name, size_t index) {
    for (size_t i = 0; i < args->given.count; i++)
        if (strcmp(args->given.items[i].option->name, name) == 0 && index-- == 0)
            return args->given.items[i].value;
    return NULL;
}

bool hl_args_integer(const hl_args *args, const char *name, int64_t min, int64_t max, int64_t *value, hl_error *error) {
    const char *text = hl_args_get(args, name);
    if (!text)
        return true;
    char *end;
    errno = 0;
    int64_t parsed = strtoll(text, &end, 10);
    if (end == text || *end || errno || parsed < min || parsed > max) {
        if (max == INT64_MAX)
            return hl_fail(error, "--%s takes a whole number of at least %" PRId64 ", not '%s'", name, min, text);
        return hl_fail(error, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", name, min, max,
                       text);
    }
    *value = parsed;
    return true;
}

bool hl_args_number(const hl_args *args, const char *name, double min, double *value, hl_error *error) {
    const char *text = hl_args_get(args, name);
    if (!text)
        return true;
    char *end;
    double parsed = strtod(text, &end);
    if (end == text || *end || !isfinite(parsed) || parsed < min)
        return hl_fail(error, "--%s takes a number of at least %g, not '%s'", name, min, text);
    *value = parsed;
    return true;
}

bool hl_args_size(const hl_args *args, const char *name, uint64_t *value, hl_error *error) {
    static const char units[] = "KkMmGg";
    const char *text = hl_args_get(args, name);
    if (!text)
        return true;
    char *end;
    double bytes = strtod(text, &end);
    const char *unit = *end ? strchr(units, *end) : NULL;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)((unit - units) / 2 + 1));
        end += end[1] == 'i' ? 2 : 1;
    }
    end += *end == 'B';
    if (*end || !(bytes >= 1 && bytes < 0x1p62))
        return hl_fail(error, "--%s takes a size such as 500K, 64M or 2G, not '%s'", name, text);
    *value = (uint64_t)bytes;
    return true;
}

bool hl_args_choice(const hl_args *args, const char *name, const char *const *choices, int *value, hl_error *error) {
    const char *text = hl_args_get(args, name);
    if (!text)
        return true;
    char known[512] = "";
    for (int i = 0; choices[i]; i++) {
        if (strcmp(text, choices[i]) == 0) {
            *value = i;
            return true;
        }
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    }
    return hl_fail(error, "--%s takes %s, not '%s'", name, known, text);
}
