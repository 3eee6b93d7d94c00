#include "monitor/capture/process/demo.h"
#include "monitor/capture/process/program.h"
#include "monitor/cli/commands.h"
#include "monitor/cli/common/input.h"
#include "monitor/cli/common/watch.h"
#include "monitor/text/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define RECORDING "hlive-demo.hlive"
#define PICTURE "hlive-demo.png"

static const hl_option options[] = {
    {"list", 0, NULL, "Name the schedules"},
    {"size", 0, "WxH", "The picture's size (default 192x128; for the pyramid, 384x256)"},
    {"output", 'o', "FILE", "Record to this file, with no window"},
    {"report", 0, NULL, "Print the schedule's report, measured, with no window"},
    {"time", 0, NULL, "Print the time of an untraced run, with no window"},
    HL_FORCE_OPTION,
    {0},
};

static int record(char *const *argv, const char *path, bool force, hl_error *error) {
    hl_launch_options recorded = {.argv = argv, .output = path, .recording.force = force};
    hl_launch *launch = hl_launch_start(&recorded, NULL, error);
    return launch ? hl_launch_finish(launch) : HL_EXIT_FAILED;
}

/* The picture is of a moment in mid-run, where the schedule shows. */
static int draw(bool force, hl_error *error) {
    hl_input input;
    if (!hl_input_open(&input, RECORDING, error))
        return HL_EXIT_FAILED;
    input.source->groups_until = UINT64_MAX;
    while (hl_input_next(&input))
        ;
    char at[32];
    snprintf(at, sizeof at, "%" PRIu64, input.source->stream.packets * 3 / 5);
    bool ok = hl_input_finish(&input, error);
    hl_input_close(&input);
    char *argv[] = {"render", "-t", RECORDING, "--at", at, PICTURE, force ? "--force" : NULL, NULL};
    return ok ? hl_command_run(&hl_cmd_render, argv, error) : HL_EXIT_FAILED;
}

static int without_window(char *const *argv, bool force, hl_error *error) {
    hl_say("%s", error->message);
    hl_say("writing a recording and a picture instead");
    error->message[0] = 0;
    int status = record(argv, RECORDING, force, error);
    if (status == HL_EXIT_OK)
        status = draw(force, error);
    if (status == HL_EXIT_OK)
        hl_say("wrote " PICTURE " and " RECORDING ", which 'hlive replay " RECORDING "' plays");
    return status;
}

static int perform(const hl_demo *demo, const hl_demo_schedule *schedule, const hl_args *args,
                   const hl_window_options *window, hl_error *error) {
    const char *size = hl_args_get(args, "size") ? hl_args_get(args, "size") : schedule->size;
    char *report[8] = {"report", "--measure"}, **argv = report + 2, **end = argv;
    if (demo->interpreter)
        *end++ = demo->interpreter;
    *end++ = demo->program;
    *end++ = (char *)schedule->name;
    *end++ = (char *)size;
    if (hl_args_get(args, "time")) {
        *end = "--time";
        return hl_program_run(argv, error);
    }
    if (hl_args_get(args, "report"))
        return hl_command_run(&hl_cmd_report, report, error);
    if (hl_args_get(args, "output"))
        return record(argv, hl_args_get(args, "output"), hl_args_get(args, "force"), error);
    if (!hl_window_check(error))
        return without_window(argv, hl_args_get(args, "force"), error);
    return hl_watch(&(hl_launch_options){.argv = argv}, window, false, error);
}

static bool check_size(const char *text, hl_error *error) {
    char *end;
    long width = strtol(text, &end, 10), height = *end == 'x' ? strtol(end + 1, &end, 10) : 0;
    return (!*end && HL_MIN(width, height) >= 32 && HL_MAX(width, height) <= 16384) ||
           hl_fail(error, "the demo's size is WIDTHxHEIGHT, each from 32 to 16384");
}

static const hl_demo_schedule *choose_schedule(const hl_args *args, hl_error *error) {
    char known[256] = "";
    for (const hl_demo_schedule *schedule = hl_demo_schedules; schedule->name; schedule++) {
        if (!args->operand_count || strcmp(args->operands[0], schedule->name) == 0)
            return schedule;
        size_t length = strlen(known);
        snprintf(known + length, sizeof known - length, "%s%s", length ? ", " : "", schedule->name);
    }
    hl_fail(error, "the demo's schedules are %s", known);
    return NULL;
}

static int run(const hl_args *args, hl_error *error) {
    hl_window_options window;
    if (!hl_window_options_parse(&window, args, error))
        return HL_EXIT_USAGE;
    if (args->operand_count > 1 ||
        !!hl_args_get(args, "report") + !!hl_args_get(args, "output") + !!hl_args_get(args, "time") > 1) {
        hl_fail(error, "give at most one schedule, and one of -o, --report and --time");
        return HL_EXIT_USAGE;
    }
    if (hl_args_get(args, "list")) {
        for (const hl_demo_schedule *schedule = hl_demo_schedules; schedule->name; schedule++)
            printf("%-14s %s\n", schedule->name, schedule->summary);
        return HL_EXIT_OK;
    }
    const hl_demo_schedule *schedule = choose_schedule(args, error);
    if (!schedule || (hl_args_get(args, "size") && !check_size(hl_args_get(args, "size"), error)))
        return HL_EXIT_USAGE;
    hl_demo demo;
    if (!hl_demo_find(&demo, error))
        return HL_EXIT_FAILED;
    int status = perform(&demo, schedule, args, &window, error);
    hl_demo_fini(&demo);
    return status;
}

const hl_command hl_cmd_demo = {
    .name = "demo",
    .summary = "Watch a bundled pipeline under one of several schedules",
    .usage = "[SCHEDULE] [OPTIONS]\n--list",
    .details = "It runs on the Halide of the active Python environment, or else on the one hlive was built with.\n"
               "With no display it writes " PICTURE " and " RECORDING " into the current folder.",
    .examples = "hlive demo\n"
                "hlive demo tiled\n"
                "hlive demo inline --size 2048x2048 --report",
    .options = {options, hl_window_option_list},
    .run = run,
};
