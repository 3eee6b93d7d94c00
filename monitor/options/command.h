/* A command is a description, from which parsing, --help, completion and the man page all come, and a function. */
#pragma once

#include "proto/base/alloc.h"

#include <stdint.h>
#include <stdio.h>

enum { HL_EXIT_OK = 0, HL_EXIT_FAILED = 1, HL_EXIT_USAGE = 2 };

typedef struct hl_option {
    const char *name;  /* Without the dashes. A list ends at an option with none. */
    char letter;       /* Or 0. */
    const char *value; /* What --help calls its value, such as "FILE"; NULL for a switch. */
    const char *help;
} hl_option;

/* An entry for the list of a command that writes files; see proto/recording/overwrite.h. */
#define HL_FORCE_OPTION                                                                                                \
    { "force", 0, NULL, "Replace a file even if it is not of the kind being written" }

typedef struct hl_args hl_args;

enum { HL_MAX_OPTION_LISTS = 7 };

typedef struct hl_command {
    const char *name;
    const char *summary;                           /* One line, with no full stop. */
    const char *usage;                             /* What follows "hlive NAME"; one line a form. */
    const char *details;                           /* Paragraphs wrapped at 100 columns, or NULL. */
    const char *examples;                          /* One line each. */
    const hl_option *options[HL_MAX_OPTION_LISTS]; /* Its own list, and those that it shares with other commands. */
    bool runs_program; /* The first operand ends the options, so that the rest is the program's, as after "--". */
    /* Returns the exit status. A message left in `error` is printed, with a pointer to --help on HL_EXIT_USAGE. */
    int (*run)(const hl_args *args, hl_error *error);
} hl_command;

typedef HL_ARRAY(const hl_option *) hl_option_list;

/* Those of all its lists, and then --help. The caller frees `items`. */
hl_option_list hl_command_options(const hl_command *command);

typedef struct hl_given {
    const hl_option *option;
    const char *value;
} hl_given;

struct hl_args {
    const hl_command *command;
    HL_ARRAY(hl_given) given;
    char **operands; /* Ends in NULL. */
    size_t operand_count;
    bool help;
};

/* By its ending alone: .hlive or .hltrace, and then perhaps .gz, .zst or .old. */
bool hl_names_a_recording(const char *path);

/* Parses `argv`, which starts with the command's name and ends in NULL, and runs it or prints its help. Returns as its
 * `run` does. For a command that has -t, a first operand that names a recording stands for -t FILE. */
int hl_command_run(const hl_command *command, char **argv, hl_error *error);

/* The last value given for the option, "" for a switch, or NULL. */
const char *hl_args_get(const hl_args *args, const char *name);
/* The values of a repeatable option in turn, then NULL. */
const char *hl_args_nth(const hl_args *args, const char *name, size_t index);

/* These leave `*value` alone if the option was not given. A failure is bad usage. */
bool hl_args_integer(const hl_args *args, const char *name, int64_t min, int64_t max, int64_t *value, hl_error *error);
bool hl_args_number(const hl_args *args, const char *name, double min, double *value, hl_error *error);
/* Bytes, with an optional K, M or G. */
bool hl_args_size(const hl_args *args, const char *name, uint64_t *value, hl_error *error);
/* The index of the value among `choices`, which ends in NULL. The message lists them. */
bool hl_args_choice(const hl_args *args, const char *name, const char *const *choices, int *value, hl_error *error);

void hl_command_help(const hl_command *command, FILE *out);
