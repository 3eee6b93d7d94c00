#include "monitor/capture/launch/outcome.h"

#include "monitor/capture/launch/environment.h"
#include "monitor/capture/process/program.h"
#include "monitor/text/text.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void tell_ending(const hl_launch_options *options, const hl_outcome *outcome) {
    const hl_reply *seen = &outcome->seen;
    if (!WIFSIGNALED(outcome->status) && !seen->mid_pipeline) {
        if (outcome->gone)
            hl_say("the program has ended");
        return;
    }
    char *how = options->argv ? hl_program_ending(outcome->status) : hl_strdup("has ended");
    if (seen->mid_pipeline)
        hl_say("the program %s, with a pipeline unfinished in %s", how, seen->backtrace);
    else if (*seen->backtrace)
        hl_say("the program %s, outside any traced pipeline. The last events of %s", how, seen->backtrace);
    else
        hl_say("the program %s", how);
    free(how);
}

static int exit_status(int status) {
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* By a signal from outside, also as a shell reports that. */
static bool was_told_to_stop(int status) {
    int number = exit_status(status) - 128;
    return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGKILL || number == SIGALRM ||
           number == SIGTERM;
}

static void explain_compiler_failure(const hl_outcome *outcome) {
    const char *advice = NULL;
    if (hl_target_has_gpu(NULL))
        advice = "For a GPU, Halide can trace realizations only where every Func is computed at root, and never loads "
                 "or stores; '--trace none' always compiles";
    else if (outcome->level == HL_LEVEL_ALL)
        advice = "If the error is \"Repeated name\", that is a fault of Halide's: it cannot trace the loads of an "
                 "atomic() parallel update. '--trace stores' works";
    if (advice && outcome->seen.of_program)
        hl_say("the program failed while Halide was compiling a pipeline. %s", advice);
    else if (advice)
        hl_say("process %d, which the program started, ended while Halide was compiling a pipeline. %s",
               outcome->seen.compiling, advice);
}

static const char how_to_trace[] =
    "To turn tracing on:\n  AOT: add trace_all to the generator's target, as in target=host-trace_all"
    "\n  One Func: call f.trace_stores(), f.trace_loads() or f.trace_realizations()";

static void explain_silence(const hl_launch_options *options, const hl_outcome *outcome) {
    const hl_reply *seen = &outcome->seen;
    if (options->profiles && !seen->processes)
        hl_say(options->argv ? "no events: hlive found no Halide runtime in the program. It may have none; or it is "
                               "setuid or static, or clears LD_PRELOAD before it starts the real program"
                             : "no events: hlive found no Halide runtime in that process. If it is a script or a "
                               "launcher, attach to the process that it started");
    else if (options->profiles && !options->argv)
        hl_say("no events: the program ran no pipeline while hlive was attached");
    else if (!options->argv && !seen->processes)
        hl_say("no events: hlive found no Halide runtime that can trace in that process. If it is a script or a "
               "launcher, attach to the process that it started");
    else if (!options->argv)
        hl_say("no events: the program ran no traced pipeline while hlive was attached. Tracing is turned on when a "
               "pipeline is compiled:\n  JIT: start the program with HL_JIT_TARGET=host-trace_all"
               "\n  AOT: add trace_all to the generator's target, as in target=host-trace_all");
    else if (!seen->processes)
        hl_say(
            "no events: hlive found no Halide runtime that can trace in the program.\nIt may have none, or have been "
            "built without tracing; or it is setuid, is static and behind a\nscript, or clears LD_PRELOAD before it "
            "starts the real program. %s",
            how_to_trace);
    else if (outcome->level == HL_LEVEL_NONE)
        hl_say("no events: the program has Halide in it, but hlive saw it run no pipeline");
    else
        hl_say("no events: the program has Halide in it, but %s no traced pipeline. %s",
               *seen->missing ? "hlive saw" : "ran", how_to_trace);
}

/* Returns whether the events are all there. */
static bool tell_losses(const hl_launch_options *options, const hl_outcome *outcome) {
    const hl_reply *seen = &outcome->seen;
    bool promised = options->argv || options->output || options->lossless;
    if (*seen->error.message)
        hl_say("%s%s", options->output ? "the recording failed: " : "", seen->error.message);
    if (seen->lost)
        hl_say("%s events were lost, and %s delivered%s", hl_count_text(seen->lost).text,
               hl_count_text(seen->packets).text, promised ? "" : "; with --lossless the program waits instead");
    if (*seen->trouble)
        hl_say("%s%s", options->output && !seen->untouched ? "the recording is incomplete: " : "", seen->trouble);
    return !*seen->error.message && !*seen->trouble && !(seen->lost && promised);
}

static void tell_of_filter(const hl_launch_options *options, const hl_outcome *outcome) {
    const hl_reply *seen = &outcome->seen;
    if (*seen->unmatched) {
        hl_say("--func '%s' matched no traced Func: it is misspelt, or inlined and so without events. 'hlive list' "
               "names the others",
               seen->unmatched);
    } else if (seen->no_accesses && options->filter.region.dims && !seen->only_tasks) {
        char filter[HL_FILTER_TEXT_BYTES];
        hl_filter_describe(&options->filter, filter);
        bool has_none = options->capture.count
                            ? options->capture.level == HL_CAPTURE_REALIZATIONS
                            : outcome->level == HL_LEVEL_REALIZATIONS || outcome->level == HL_LEVEL_NONE;
        hl_say("%s matched no load or store: %s", filter,
               has_none
                   ? "at this --trace level a JIT program emits none"
                   : "none lies in that region, or none is traced. Without it, 'hlive stats' gives each Func's bounds");
    }
}

static void tell_declined(const char *lines) {
    for (size_t length; *lines; lines += length + (lines[length] == '\n'))
        hl_say("%.*s", (int)(length = strcspn(lines, "\n")), lines);
}

int hl_outcome_tell(const hl_launch_options *options, const hl_outcome *outcome) {
    const hl_reply *seen = &outcome->seen;
    const char *output = options->output;
    tell_ending(options, outcome);
    bool whole = tell_losses(options, outcome), failed = outcome->status != 0;
    bool silent = seen->saw_end && !seen->packets && !seen->lost;
    if (*seen->missing && (silent || isatty(STDERR_FILENO)))
        hl_say("%s", seen->missing);
    if (failed && seen->compiling && !options->profiles && !was_told_to_stop(outcome->status))
        explain_compiler_failure(outcome);
    else if (whole && silent && !failed)
        explain_silence(options, outcome);
    /* What the filter would have matched may be among what is missing. */
    if (whole && seen->saw_end && seen->packets && !seen->lost)
        tell_of_filter(options, outcome);
    if (!options->shows_declined || !seen->packets)
        tell_declined(seen->declined);
    bool untouched = seen->untouched && !options->output_is_own;
    if (untouched && !whole)
        hl_say("no events were recorded, so %s was not written", output);
    else if (untouched)
        hl_say("no events: the program failed before it ran a %spipeline, so %s was not written",
               options->profiles ? "" : "traced ", output);
    else if (seen->only_tasks && options->argv && outcome->level != HL_LEVEL_NONE && isatty(STDERR_FILENO))
        hl_say("only parallel tasks were seen, since no pipeline was compiled with tracing. %s", how_to_trace);
    else if (output && whole && seen->packets && isatty(STDERR_FILENO))
        hl_say("recorded %s events in %s", hl_count_text(seen->packets).text, output);
    if (outcome->descendants && *outcome->descendants)
        hl_say("still running, and no longer traced: %s", outcome->descendants);
    if (failed)
        return exit_status(outcome->status);
    return whole ? HL_EXIT_OK : HL_EXIT_FAILED;
}
