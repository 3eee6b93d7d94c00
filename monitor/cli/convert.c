#include "monitor/capture/launch/launch.h"
#include "monitor/cli/common/input.h"
#include "monitor/export/perfetto.h"
#include "monitor/text/text.h"
#include "proto/base/strings.h"
#include "proto/recording/overwrite.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const char *in, const char *out) {
    struct stat a, b;
    return (strcmp(in, "-") == 0 ? fstat(STDIN_FILENO, &a) : stat(in, &a)) == 0 && stat(out, &b) == 0 &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool parse(const hl_args *args, hl_recording_options *options, hl_error *error) {
    if (args->operand_count != 2)
        return hl_fail(error, "name the recording to read and the file to write");
    const char *out = args->operands[1];
    options->force = hl_args_get(args, "force");
    if (!hl_layout_parse(options, args, error))
        return false;
    if (!hl_ends_with(out, ".hlive") && !hl_ends_with(out, ".hltrace") && !hl_ends_with(out, ".json"))
        return hl_fail(error, "the name %s must end in .hlive, .hltrace or .json, which chooses its format", out);
    if (is_same_file(args->operands[0], out))
        return hl_fail(error, "%s is the file being read", out);
    hl_format_id format;
    return hl_recording_format(out, options, &format, error);
}

/* Closes the sink. */
static bool copy_events(hl_input *input, hl_sink *sink, bool keeps_probes, hl_error *error) {
    bool written = true, any = false, profiled = false;
    for (const hl_event *event; written && (event = hl_input_next(input)); any = true) {
        written = sink->put(sink, &input->source->stream, event, error);
        profiled |= hl_is_profiled(event);
    }
    hl_error later;
    bool ok = hl_input_finish(input, written ? error : &later) && written;
    if (profiled && !keeps_probes)
        hl_say("note: Halide's format cannot hold a profile's samples, times and code, so they are left out; .hlive "
               "and .json keep them");
    if (any && written && !input->source->complete)
        ok = hl_sink_put_trouble(sink, &input->source->stream, "what it was converted from was cut short or damaged",
                                 ok ? error : &later) &&
             ok;
    ok = sink->close(sink, ok ? error : &later) && ok;
    return ok && (any || hl_fail(error, "%s holds no events, so nothing was written", input->source->label));
}

static int run(const hl_args *args, hl_error *error) {
    hl_recording_options options = {.small = true};
    if (!parse(args, &options, error))
        return HL_EXIT_USAGE;
    const char *out = args->operands[1];
    if (hl_ends_with(out, ".json") && !hl_may_overwrite(out, HL_FILE_PERFETTO, options.force, error))
        return HL_EXIT_FAILED;
    signal(SIGXFSZ, SIG_IGN);
    hl_input input;
    if (!hl_input_open(&input, args->operands[0], error))
        return HL_EXIT_FAILED;
    input.progress.what = "Converting";
    input.source->groups_until = UINT64_MAX;
    input.source->wanted_values = hl_ends_with(out, ".json") ? HL_NO_VALUES : HL_ALL_VALUES;
    hl_sink *sink = hl_ends_with(out, ".json") ? hl_perfetto_new(out) : hl_recording_open(out, &options, error);
    bool ok = sink && copy_events(&input, sink, !hl_ends_with(out, ".hltrace"), error);
    hl_input_close(&input);
    return ok ? HL_EXIT_OK : HL_EXIT_FAILED;
}

static const hl_option options[] = {
    {"layout", 0, "24|28", "Of an .hltrace: 28 for the tools of Halide 21 or older, 24 for newer (default: as IN)"},
    HL_FORCE_OPTION,
    {0},
};

const hl_command hl_cmd_convert = {
    .name = "convert",
    .summary = "Convert between .hltrace and .hlive, or to Perfetto's JSON",
    .usage = "IN OUT [--layout 24|28]",
    .details = "OUT's ending chooses the format: .hlive, .hltrace or .json. IN may be compressed, or - for stdin.\n"
               "\n"
               "Within a layout every packet and field is kept. An .hltrace has no times and cannot mark a gap, so\n"
               "it ends at the first, with a message and status 1. A .json opens at ui.perfetto.dev, with a track a\n"
               "thread, a slice a scope, and a counter of realized bytes. A profile adds each thread's Funcs and\n"
               "loops, compilations, GPU work and the heap's bytes; an .hltrace holds none of those.",
    .examples = "hlive convert blur.hltrace blur.hlive\n"
                "hlive convert blur.hlive blur.hltrace --layout 24\n"
                "hlive convert blur.hlive blur.json",
    .options = {options},
    .run = run,
};
