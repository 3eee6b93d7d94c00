#include "monitor/window/options.h"

#include "monitor/analysis/model/read.h"
#include "monitor/player/breakpoint.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const hl_option hl_window_option_list[] = {
    {"speed", 0, "N|auto|max", "Packets a second; auto (the default) makes a run last about ten seconds"},
    {"paused", 0, NULL, "Start paused"},
    {"mode", 0, "MODE",
     "What the pictures show: grayscale, rgb, store-frequency, load-frequency, redundant-stores, reuse-distance, "
     "thread-coverage or unused"},
    {"stmt", 0, "FILE", "Show Halide's .stmt beside the canvas"},
    {"profile", 0, "FILE", "Show a profile: Halide's JSON, or the report that it prints"},
    {"break", 0, "CONDITION", "Stop at " HL_BREAK_SYNTAX "; may be repeated"},
    {"memory", 0, "SIZE", "Coarsen the largest Funcs past this much memory (default: half of the machine's)"},
    {"spool", 0, "SIZE", "Keep at most this much of the past in a temporary file"},
    {"scale", 0, "N", "Pixels a point, such as 2 on a HiDPI screen (default: HLIVE_SCALE, or the display's)"},
    {0},
};

static bool parse_speed(const hl_args *args, double *speed, hl_error *error) {
    const char *text = hl_args_get(args, "speed");
    if (!text || strcmp(text, "auto") == 0)
        return true;
    char *end = NULL;
    *speed = strcmp(text, "max") == 0 ? INFINITY : strtod(text, &end);
    return (*speed > 0 && !(end && *end)) ||
           hl_fail(error, "--speed takes auto, max or a number of packets a second, not '%s'", text);
}

bool hl_window_options_parse(hl_window_options *options, const hl_args *args, hl_error *error) {
    *options = (hl_window_options){.paused = hl_args_get(args, "paused") != NULL,
                                   .mode = hl_args_get(args, "mode"),
                                   .stmt = hl_args_get(args, "stmt"),
                                   .profile = hl_args_get(args, "profile")};
    for (const char *text; (text = hl_args_nth(args, "break", options->break_count));) {
        hl_condition condition;
        if (options->break_count == HL_MAX_WINDOW_BREAKS)
            return hl_fail(error, "--break can be given at most %d times", HL_MAX_WINDOW_BREAKS);
        if (!hl_condition_parse(text, &condition, error))
            return false;
        options->breaks[options->break_count++] = text;
    }
    int mode;
    return parse_speed(args, &options->speed, error) && hl_args_choice(args, "mode", hl_mode_names, &mode, error) &&
           hl_args_size(args, "memory", &options->memory, error) &&
           hl_args_size(args, "spool", &options->spool, error) &&
           hl_args_number(args, "scale", HL_LEAST_SCALE, &options->scale, error) &&
           (options->scale <= HL_MOST_SCALE || hl_fail(error, "--scale can be at most %g", HL_MOST_SCALE));
}
