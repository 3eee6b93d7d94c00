/* Gets at a program's events: starts it under the shim, or attaches to it, with a relay between. The result is a
 * recording, a source of events, or both. One launch at a time, from the main thread: it handles the signals that
 * stop a command (Ctrl-C and the like) from start to finish, so that a recording is always left whole.
 *
 *     hl_launch_options options;
 *     hl_launch_options_parse(&options, args, error);
 *     options.argv = args->operands;
 *     hl_source *source;
 *     hl_launch *launch = hl_launch_start(&options, &source, error);
 *     ... read the source, then close it ...
 *     return hl_launch_finish(launch);
 */
#pragma once

#include "monitor/options/command.h"
#include "monitor/source/source.h"
#include "proto/recording/recording.h"
#include "proto/ring/capture.h"
#include "proto/trace/filter.h"

typedef enum hl_level {
    HL_LEVEL_DEFAULT,
    HL_LEVEL_ALL,
    HL_LEVEL_STORES,
    HL_LEVEL_REALIZATIONS,
    HL_LEVEL_NONE
} hl_level;

/* What to append to a Halide target for that level: "-trace_all", or "" for none. */
const char *hl_level_features(hl_level level);

/* Zeroed, it asks for nothing special. It borrows its strings, which must outlive the launch. */
typedef struct hl_launch_options {
    char *const *argv;     /* The program to start, ending in NULL; found through PATH. */
    const char *target;    /* Or, with no `argv`, the running one to attach to: a pid, or a URL from `hlive serve`. */
    char *const *shown_as; /* What people are shown in place of `argv`; or NULL. */
    bool lossless;         /* Of an attachment's source. A started program and a recording are always lossless. */
    double duration;       /* Of an attachment: detach after so many seconds; 0 for never. */
    hl_level level;        /* Of a started JIT program. The default is all, or realizations on a GPU target. */
    hl_filter filter;
    hl_capture capture; /* Single runs to trace. If there are any, `level` is HL_LEVEL_NONE. */
    /* Of a started program at HL_LEVEL_NONE: how many warm runs, on a copy of the inputs, follow each pipeline's first;
     * or HL_REPEAT_ENOUGH or HL_REPEAT_BRIEFLY. */
    int32_t repeat;
    const hl_args *code_args; /* Borrowed, for its --stmt and --listing; or NULL. */
    const char *output;       /* The recording to make, or NULL. */
    hl_recording_options recording;
    bool output_is_own;           /* The user did not name it, and is not told if it was not written. */
    bool shows_declined;          /* The command prints HL_NOTE_DECLINED itself, if there are any events. */
    bool stdout_to_stderr;        /* For a command whose own stdout must be nothing but JSON, or a recording. */
    const char *limits;           /* For HL_NOTE_LIMITS, or NULL. */
    const char *measured;         /* From hl_launch_measure, for the stream of a started program to carry. */
    struct hl_side_run *side_run; /* For hl_launch_measure. */
    bool profiles;                /* The command is after times, so the launch gives no advice on tracing. */
    struct hl_page *page;         /* For the command to fill in, beside what it prints; or NULL. */
} hl_launch_options;

/* HL_WANT_TALLIES, or 0 for a plain recording, which has every event whatever that costs. */
uint32_t hl_launch_tallies(const hl_launch_options *options);

/* Lists for hl_command.options. */
extern const hl_option hl_level_options[];   /* --trace */
extern const hl_option hl_capture_options[]; /* --capture */
extern const hl_option hl_repeat_options[];  /* --repeat, --repeat-count */
extern const hl_option hl_filter_options[];  /* --func, --region */
extern const hl_option hl_output_options[];  /* -o, --layout, --last, --force */

/* Entries for a command's own list. The window's options have the first already. */
#define HL_STMT_OPTION                                                                                                 \
    { "stmt", 0, "FILE", "The .stmt of a pipeline that was compiled ahead of time; repeatable" }
#define HL_LISTING_OPTION                                                                                              \
    { "listing", 0, "FILE", "The assembly of a pipeline that was compiled ahead of time; repeatable" }

/* The values of --trace, from HL_LEVEL_ALL on, and of --layout. Each ends in NULL. */
extern const char *const hl_level_names[];
extern const char *const hl_layout_names[];

/* Reads --layout alone. */
bool hl_layout_parse(hl_recording_options *recording, const hl_args *args, hl_error *error);
/* Reads --capture alone, for which it takes `level` as that of the captured runs. */
bool hl_capture_parse(hl_launch_options *options, const hl_args *args, hl_error *error);
/* Zeroes `options` and fills in what was given of those lists. A failure is bad usage. */
bool hl_launch_options_parse(hl_launch_options *options, const hl_args *args, hl_error *error);

/* The files that a launch must be able to open: what the relay, which inherits the limit, needs to record one process.
 * A link checks for its own. */
enum { HL_LAUNCH_FILES = 6 };

typedef struct hl_launch hl_launch;

/* With `source`, also gives the live events: all of them, if the program is started here. The caller closes it. */
hl_launch *hl_launch_start(const hl_launch_options *options, hl_source **source, hl_error *error);

/* Call it after closing the source. Waits for a started program to exit, or for an attachment that records to end,
 * and for the recording to be whole. By then stderr has what the user should know: how a program died and where, why
 * there were no events, what was lost. Frees the launch, and returns the exit status for the command: the program's
 * (128 + a signal), or else 1 if the recording failed or lost events. */
int hl_launch_finish(hl_launch *launch);

struct hl_times;
struct hl_digest;
/* Reads a launch's source to its end, into initialized times and a digest, which may be NULL, and closes it. */
bool hl_launch_read_times(hl_source *source, struct hl_times *times, struct hl_digest *digest, hl_error *error);
/* What those times show, as a profile's `findings`. */
char *hl_launch_findings(const struct hl_times *times);

/* Runs a program once more, untraced and with its output dropped, and gives a text for hl_profile_parse, which the
 * caller frees. That is the sampler's if it can time the program. If not, the program runs yet again, under Halide's
 * profiler. Ctrl-C ends only the program. */
char *hl_launch_measure(char *const *argv, hl_error *error);
/* The same, and the sampled run goes into the digest too, unless that is NULL. */
struct hl_digest;
char *hl_launch_measure_into(char *const *argv, struct hl_digest *digest, hl_error *error);
/* The same for a program that makes warm runs by itself, but with "" in place of a run under Halide's profiler. */
char *hl_launch_sample(char *const *argv, hl_error *error);
