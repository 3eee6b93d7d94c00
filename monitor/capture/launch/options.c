#include "monitor/capture/launch/launch.h"
#include "monitor/text/outfile.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const hl_option hl_level_options[] = {
    {"trace", 0, "LEVEL", "What a JIT program emits: all (the default), stores, realizations or none"},
    {0},
};

const hl_option hl_capture_options[] = {
    {"capture", 0, "N", "Trace only the program's Nth run of a JIT pipeline, counting from 1; repeatable"},
    {0},
};

const hl_option hl_repeat_options[] = {
    {"repeat", 0, NULL, "After each pipeline's first run, time warm runs on a copy of its inputs"},
    {"repeat-count", 0, "N", "The same, with N warm runs in place of about half a second's worth"},
    {0},
};

const hl_option hl_filter_options[] = {
    {"func", 0, "GLOB", "Keep the loads and stores of these Funcs only; repeatable"},
    {"region", 0, "X0:X1,Y0:Y1", "Keep the loads and stores in this region only; X1 and Y1 are outside it"},
    {0},
};

const hl_option hl_output_options[] = {
    {"output", 'o', "FILE", "Record to FILE: Halide's format if it ends in .hltrace, else hlive's own"},
    {"layout", 0, "24|28", "The packets of an .hltrace; by default those of the program's Halide"},
    {"last", 0, "SIZE", "Keep only the newest SIZE bytes of an .hlive, such as 64M"},
    HL_FORCE_OPTION,
    {0},
};

const char *const hl_level_names[] = {"all", "stores", "realizations", "none", NULL};
const char *const hl_layout_names[] = {"24", "28", NULL};

/* The Python module and the CMake function have this table too; tests/e2e/test_levels.py holds the three equal. */
const char *hl_level_features(hl_level level) {
    static const char *const features[] = {
        [HL_LEVEL_DEFAULT] = "-trace_all",
        [HL_LEVEL_ALL] = "-trace_all",
        [HL_LEVEL_STORES] = "-trace_stores-trace_realizations",
        [HL_LEVEL_REALIZATIONS] = "-trace_realizations",
        [HL_LEVEL_NONE] = "",
    };
    return features[level];
}

static bool parse_filter(hl_filter *filter, const hl_args *args, hl_error *error) {
    const char *glob, *region = hl_args_get(args, "region");
    for (size_t i = 0; (glob = hl_args_nth(args, "func", i)); i++)
        if (!hl_filter_add_func(filter, glob, error))
            return false;
    return !region || hl_filter_set_region(filter, region, error);
}

bool hl_layout_parse(hl_recording_options *recording, const hl_args *args, hl_error *error) {
    int layout = -1;
    if (!hl_args_choice(args, "layout", hl_layout_names, &layout, error))
        return false;
    recording->layout = layout < 0 ? 0 : layout ? 28 : 24;
    return true;
}

static bool parse_output(hl_launch_options *options, const hl_args *args, hl_error *error) {
    hl_recording_options *recording = &options->recording;
    if (!hl_layout_parse(recording, args, error) || !hl_args_size(args, "last", &recording->last, error))
        return false;
    recording->force = hl_args_get(args, "force");
    const char *path = options->output = hl_args_get(args, "output");
    if (!path)
        return !(recording->layout || recording->last) || hl_fail(error, "--layout and --last need -o FILE");
    if (!*path)
        return hl_fail(error, "-o needs the name of a file");
    if (strcmp(path, "-") == 0)
        path = options->output = "/dev/stdout";
    /* What the program prints would land in the middle of the recording. */
    options->stdout_to_stderr = hl_is_stdout(path);
    if (options->stdout_to_stderr && isatty(STDOUT_FILENO))
        return hl_fail(error, "a recording is binary, and stdout is a terminal; pipe it, or give -o a file");
    /* A pipe has no ending to go by. */
    const char *name = strrchr(path, '/');
    if (recording->layout && !strchr(name ? name : path, '.'))
        recording->format = HL_FORMAT_HLTRACE;
    return hl_recording_format(path, recording, &recording->format, error);
}

bool hl_capture_parse(hl_launch_options *options, const hl_args *args, hl_error *error) {
    hl_capture *capture = &options->capture;
    for (const char *text; (text = hl_args_nth(args, "capture", capture->count));) {
        char *end;
        long long run = strtoll(text, &end, 10);
        if (*end || run < 1 || run > HL_MAX_CAPTURE_RUN)
            return hl_fail(error, "--capture takes the number of a run, from 1 to %d, not '%s'", HL_MAX_CAPTURE_RUN,
                           text);
        if (capture->count == HL_MAX_CAPTURES)
            return hl_fail(error, "--capture can be given at most %d times", HL_MAX_CAPTURES);
        capture->runs[capture->count++] = (uint32_t)run;
    }
    if (!capture->count)
        return true;
    if (options->level == HL_LEVEL_NONE)
        return hl_fail(error, "with --capture, --trace says what the captured run emits, so it cannot be none");
    capture->level = options->level == HL_LEVEL_STORES         ? HL_CAPTURE_STORES
                     : options->level == HL_LEVEL_REALIZATIONS ? HL_CAPTURE_REALIZATIONS
                                                               : HL_CAPTURE_ALL;
    options->level = HL_LEVEL_NONE;
    return true;
}

static bool parse_repeat(hl_launch_options *options, const hl_args *args, hl_error *error) {
    int64_t count = hl_args_get(args, "repeat") ? HL_REPEAT_ENOUGH : 0;
    bool parsed = hl_args_integer(args, "repeat-count", 1, INT32_MAX, &count, error);
    options->repeat = (int32_t)count;
    return parsed;
}

bool hl_launch_options_parse(hl_launch_options *options, const hl_args *args, hl_error *error) {
    *options = (hl_launch_options){.code_args = args};
    int level = -1;
    if (!hl_args_choice(args, "trace", hl_level_names, &level, error))
        return false;
    options->level = level < 0 ? HL_LEVEL_DEFAULT : (hl_level)(HL_LEVEL_ALL + level);
    return hl_capture_parse(options, args, error) && parse_repeat(options, args, error) &&
           parse_filter(&options->filter, args, error) && parse_output(options, args, error);
}
