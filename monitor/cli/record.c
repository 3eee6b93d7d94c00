#include "monitor/cli/record.h"

#include "monitor/analysis/advice/limits.h"
#include "monitor/capture/process/signals.h"
#include "monitor/cli/commands.h"
#include "monitor/cli/common/analyse.h"
#include "monitor/player/trap.h"
#include "monitor/text/text.h"
#include "proto/recording/recording_file.h"

#include <stdlib.h>

static const hl_option own_options[] = {
    {"pid", 'p', "PID", "Record a running program, or the one at a URL from 'hlive serve'"},
    {"duration", 0, "SECONDS", "With -p: stop after so long"},
    {"measure", 0, NULL, "First time a JIT program untraced, and keep the times in the recording for report and diff"},
    {"limits", 0, NULL, "Keep what this machine can do in the recording, for findings; --trace none does too"},
    {"break", 0, "CONDITION", "Report the first " HL_BREAK_SYNTAX},
    HL_STMT_OPTION,
    HL_LISTING_OPTION,
    {0},
};

static bool parse(hl_launch_options *options, const hl_args *args, hl_error *error) {
    if (!hl_launch_options_parse(options, args, error) ||
        !hl_args_number(args, "duration", 0.001, &options->duration, error))
        return false;
    options->target = hl_args_get(args, "pid");
    options->argv = args->operand_count ? args->operands : NULL;
    options->lossless = true;
    if (!options->target == !options->argv)
        return hl_fail(error, "name either a program to start, after --, or a running one, with -p PID");
    if (!options->output && !hl_args_get(args, "break"))
        return hl_fail(error, "name the recording with -o FILE, ending in .hlive or .hltrace%s",
                       options->argv ? ", before the program: all that follows that is the program's own" : "");
    if (hl_args_get(args, "measure") && (!options->argv || !options->output || options->stdout_to_stderr))
        return hl_fail(error, "--measure needs a program to start, and -o FILE to keep the times in");
    if (options->argv && options->duration > 0)
        return hl_fail(error, "--duration goes with -p PID; a program that is started is recorded to its end");
    if (options->target && options->level != HL_LEVEL_DEFAULT && !options->capture.count)
        return hl_fail(error, "--trace cannot change a running program, which emits what it was compiled to emit");
    return true;
}

static bool make_trap(const hl_args *args, hl_trap **trap, hl_error *error) {
    HL_ARRAY(const char *) conditions = {0};
    for (const char *condition; (condition = hl_args_nth(args, "break", conditions.count));)
        HL_PUSH(conditions, condition);
    *trap = conditions.count ? hl_trap_new(conditions.items, conditions.count, error) : NULL;
    free(conditions.items);
    return *trap || !conditions.count;
}

/* Reads to the first hit, or with `to_end` beyond it. Returns whether all was read with none. */
static bool hunt(hl_source *source, hl_trap *trap, bool to_end) {
    const hl_event *event;
    hl_error error;
    char *hit = NULL;
    source->groups_until = UINT64_MAX;
    hl_next next = HL_NEXT_IDLE;
    while ((next == HL_NEXT_EVENT || next == HL_NEXT_IDLE) && (!hit || to_end)) {
        next = source->next(source, &event, &error);
        if (next == HL_NEXT_EVENT && !hit && (hit = hl_trap_put(trap, &source->stream, event)))
            hl_say("%s", hit);
    }
    /* An attachment's recording reports its own failure. */
    if (next == HL_NEXT_ERROR && !to_end)
        hl_say("%s", error.message);
    bool clean = !hit && next == HL_NEXT_END;
    char *untried = clean ? hl_trap_untried(trap, &source->stream) : NULL;
    /* With no events at all, the launch's own account says why. */
    if (clean && source->stream.packets)
        hl_say("%s", untried ? untried : "no event met the condition");
    free(untried);
    free(hit);
    return clean;
}

static int record(const hl_launch_options *options, hl_trap *trap, hl_error *error) {
    hl_source *source = NULL;
    hl_launch *launch = hl_launch_start(options, trap ? &source : NULL, error);
    if (!launch)
        return HL_EXIT_FAILED;
    if (options->target)
        hl_say("recording; Ctrl-C stops it, and the program runs on");
    bool clean = !source || hunt(source, trap, options->target && options->output);
    if (source)
        source->close(source);
    int status = hl_launch_finish(launch);
    return status == HL_EXIT_OK && !clean ? HL_EXIT_FAILED : status;
}

int hl_record(const hl_launch_options *options, const hl_args *args, hl_error *error) {
    hl_trap *trap;
    if (!make_trap(args, &trap, error))
        return HL_EXIT_USAGE;
    hl_launch_options with_limits = *options;
    bool wants_limits = options->output && (options->level == HL_LEVEL_NONE || hl_args_get(args, "limits"));
    char *limits = wants_limits ? hl_limits_text(&(hl_machine_limits){0}) : NULL;
    with_limits.limits = limits;
    int status = record(&with_limits, trap, error);
    free(limits);
    if (trap)
        hl_trap_free(trap);
    return status;
}

/* The times are taken first, so that the recording can hold them. A program that fails is recorded all the same. */
static int measure_and_record(hl_launch_options *options, const hl_args *args, hl_error *error) {
    if (!hl_recording_may_have_profile(options->output, options->recording.force, error))
        return HL_EXIT_FAILED;
    hl_error failure;
    char *profile = hl_launch_measure(options->argv, &failure);
    options->measured = profile;
    int status = hl_ever_interrupted ? HL_EXIT_OK : hl_record(options, args, error);
    if (status == HL_EXIT_OK && !profile)
        *error = failure;
    if (status == HL_EXIT_OK && !(profile && hl_save_profile_of(options->output, profile, error)))
        status = HL_EXIT_FAILED;
    free(profile);
    return status;
}

static int run(const hl_args *args, hl_error *error) {
    hl_launch_options options;
    if (!parse(&options, args, error))
        return HL_EXIT_USAGE;
    return hl_args_get(args, "measure") ? measure_and_record(&options, args, error) : hl_record(&options, args, error);
}

const hl_command hl_cmd_record = {
    .name = "record",
    .summary = "Record a program's pipelines, with no window",
    .usage = "-o FILE [OPTIONS] -- PROGRAM [ARGUMENTS]\n"
             "-o FILE [OPTIONS] -p PID [--duration SECONDS]\n"
             "--break CONDITION [OPTIONS] -- PROGRAM [ARGUMENTS]",
    .details = "No event is lost: the program waits for the disk if it must. Its input and output are its own, and\n"
               "the exit status is the program's (128 + a signal), or else 1 if the recording failed or lost\n"
               "events, or a --break condition was met. If the program dies, the recording holds all that it had\n"
               "emitted, and hlive prints where each thread was.",
    .examples = "hlive record -o blur.hlive -- python3 blur.py\n"
                "hlive record -o blur.hltrace --layout 24 -- ./blur in.png\n"
                "hlive record -o before.hlive --measure -- python3 blur.py\n"
                "hlive record -o crash.hlive --last 64M -- ./server\n"
                "hlive record -o now.hlive -p 4242 --duration 2\n"
                "hlive record --break nan -- ./unsharp in.png",
    .options = {hl_output_options, hl_level_options, hl_capture_options, hl_filter_options, own_options},
    .runs_program = true,
    .run = run,
};
