#include "monitor/cli/commands.h"
#include "monitor/rerun/changes.h"
#include "monitor/rerun/sources.h"
#include "monitor/rerun/standing.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const hl_option options[] = {
    {"open", 0, NULL, "Open the version in the window, or two side by side"},
    {"restore", 0, NULL, "Put the version's sources back in their files"},
    {"force", 0, NULL, "With --restore: also over changes that no version has"},
    {"source", 0, "FILE", "Print that source as the version has it"},
    {"earlier", 0, "N", "Take the history N before the latest of this directory"},
    {"json", 0, NULL, "Print JSON"},
    {0},
};

static bool check_usage(const hl_args *args, hl_error *error) {
    bool opens = hl_args_get(args, "open"), restores = hl_args_get(args, "restore");
    int actions = opens + restores + (hl_args_get(args, "source") != NULL);
    if (actions + (hl_args_get(args, "json") != NULL) > 1)
        return hl_fail(error, "give only one of --open, --restore, --source and --json");
    if (hl_args_get(args, "force") && !restores)
        return hl_fail(error, "--force goes with --restore");
    if (args->operand_count > 1U + opens)
        return hl_fail(error, "name one version, or two with --open");
    return args->operand_count || !actions || hl_fail(error, "name a version: its number, 'best' or 'last'");
}

static const hl_version *find(const hl_versions *versions, const char *name, hl_error *error) {
    char *end;
    unsigned long number = strtoul(name, &end, 10);
    const hl_version *version = !*end && number < INT32_MAX ? hl_versions_find(versions, (unsigned)number) : NULL;
    if (strcmp(name, "best") == 0)
        version = hl_versions_best(versions);
    if (strcmp(name, "last") == 0 && versions->all.count)
        version = versions->all.items[versions->all.count - 1];
    if (!version)
        hl_fail(error, "there is no version '%s'; 'hlive history' lists them", name);
    return version;
}

static void list(const hl_versions *versions, bool json) {
    if (!json) {
        char *command = hl_printable(versions->command);
        printf("%s\n\n", command);
        free(command);
        hl_print_versions_heading(stdout);
        for (size_t i = 0; i < versions->all.count; i++)
            hl_print_version_line(versions, versions->all.items[i], stdout);
        return;
    }
    hl_json object = hl_json_object(&(hl_json){.out = stdout}, NULL, HL_JSON_BLOCK);
    HL_JSON_PUT(&object, HL_JSON_STRING("command", versions->command), HL_JSON_STRING("folder", versions->folder));
    hl_json all = hl_json_array(&object, "versions", HL_JSON_ROWS);
    for (size_t i = 0; i < versions->all.count; i++)
        hl_put_standing_json(versions, versions->all.items[i], &all);
    hl_json_end(&all);
    hl_json_end(&object);
}

static bool print_source(const hl_versions *versions, const hl_version *version, const char *name, hl_error *error) {
    char *real = realpath(name, NULL), *text = NULL;
    for (size_t i = 0; !text && i < version->sources.count; i++) {
        const char *path = version->sources.items[i].path;
        char *copy = hl_version_copy(version, i);
        if (strcmp(hl_path_from(versions->directory, path), name) == 0 || strcmp(path, real ? real : name) == 0)
            hl_source_read(copy, &text);
        free(copy);
    }
    bool found = text;
    if (found)
        fputs(text, stdout);
    free(text);
    free(real);
    return found || hl_fail(error, "version %u has no source %s; 'hlive history %u' names those that it has",
                            version->number, name, version->number);
}

static bool restore(const hl_versions *versions, const hl_version *version, bool force, hl_error *error) {
    size_t count;
    if (!hl_versions_restore(versions, version, force, &count, error))
        return false;
    if (count)
        hl_say("restored %zu file%s from version %u", count, count == 1 ? "" : "s", version->number);
    else
        hl_say("the sources are those of version %u already", version->number);
    return true;
}

static int open_versions(const hl_versions *versions, const hl_args *args, hl_error *error) {
    char replay[] = "replay", *words[4] = {replay};
    bool ok = true;
    for (size_t i = 0; ok && i < args->operand_count; i++) {
        const hl_version *version = find(versions, args->operands[i], error);
        ok = version && (access(words[i + 1] = hl_version_recording(version), R_OK) == 0 ||
                         hl_fail(error, "version %u has no recording: %s", version->number,
                                 version->error ? "it failed before it ran a pipeline"
                                                : "that was dropped to save room. --restore gets its source back"));
    }
    int status =
        ok ? hl_command_run(&hl_cmd_replay, (char *[]){words[0], words[1], words[2], NULL}, error) : HL_EXIT_FAILED;
    free(words[1]);
    free(words[2]);
    return status;
}

static bool act(const hl_versions *versions, const hl_args *args, hl_error *error) {
    if (!args->operand_count) {
        list(versions, hl_args_get(args, "json"));
        return true;
    }
    if (hl_args_get(args, "open"))
        return open_versions(versions, args, error) == HL_EXIT_OK;
    const hl_version *version = find(versions, args->operands[0], error);
    if (!version)
        return false;
    if (hl_args_get(args, "restore"))
        return restore(versions, version, hl_args_get(args, "force"), error);
    if (hl_args_get(args, "source"))
        return print_source(versions, version, hl_args_get(args, "source"), error);
    if (hl_args_get(args, "json"))
        hl_put_standing_json(versions, version, &(hl_json){.out = stdout});
    else
        hl_print_version(versions, version, stdout);
    return true;
}

static int run(const hl_args *args, hl_error *error) {
    int64_t earlier = 0;
    if (!check_usage(args, error) || !hl_args_integer(args, "earlier", 0, INT64_MAX, &earlier, error))
        return HL_EXIT_USAGE;
    hl_versions versions = {0};
    bool ok = hl_versions_open(&versions, (size_t)earlier, error) && act(&versions, args, error);
    hl_versions_close(&versions);
    return ok ? HL_EXIT_OK : HL_EXIT_FAILED;
}

const hl_command hl_cmd_history = {
    .name = "history",
    .summary = "List, reopen or restore the versions that --watch ran",
    .usage = "[VERSION] [--json]\n"
             "VERSION [VERSION] --open\n"
             "VERSION --restore [--force]\n"
             "VERSION --source FILE",
    .details = "The history is that of the latest --watch in this directory, which may still be running. VERSION is\n"
               "a number, 'best' or 'last'. By itself, it shows that version's changed lines, error and recording.",
    .examples = "hlive history\n"
                "hlive history 1 best --open\n"
                "hlive history best --restore\n"
                "hlive history 3 --source blur.py | diff - blur.py",
    .options = {options},
    .run = run,
};
