#include "monitor/window.h"

#include "monitor/model/read.h"
#include "monitor/parts.h"
#include "monitor/player/breakpoint.h"
#include "monitor/source/file.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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

hl_source *hl_window_open_file(const char *path, hl_error *error) {
    struct stat about;
    /* A pipe cannot be read twice, and an empty file may be about to grow: those fail in the window instead. */
    if (strcmp(path, "-") != 0 && stat(path, &about) == 0 && S_ISREG(about.st_mode)) {
        hl_source *probe = hl_file_open(path, about.st_size == 0, error);
        const hl_event *event;
        if (!probe)
            return NULL;
        bool failed = probe->next(probe, &event, error) == HL_NEXT_ERROR;
        probe->close(probe);
        if (failed)
            return NULL;
    }
    return hl_file_open(path, true, error);
}

static const char module_name[] = "hlive-window.so";

bool hl_window_is_built(void) {
    hl_error unused;
    char *path = hl_find_part(module_name, &unused);
    bool found = path;
    free(path);
    return found;
}

/* The module stays loaded, since the libraries that it brings leave handlers behind. */
static void *find_entry(const char *name, hl_error *error) {
    char *path = hl_find_part(module_name, error);
    if (!path) {
        hl_fail_within(error,
                       "this hlive was built without its window (HLIVE_WINDOW), so it can only record and print");
        return NULL;
    }
    void *module = dlopen(path, RTLD_NOW), *entry = module ? dlsym(module, name) : NULL;
    if (!entry)
        hl_fail(error, "cannot load the window, which needs SDL2, SDL2_ttf and fontconfig: %s", dlerror());
    free(path);
    return entry;
}

bool hl_window_check(hl_error *error) {
    bool (*check)(hl_error *) = find_entry("hl_display_check", error);
    return check && check(error);
}

bool hl_window_show(const hl_window_options *options, hl_source *source, hl_error *error) {
    bool (*show)(const hl_window_options *, hl_source *, hl_error *) = find_entry("hl_display_show", error);
    if (!show && source)
        source->close(source);
    return show && show(options, source, error);
}

bool hl_window_render(const struct hl_render_options *options, hl_error *error) {
    bool (*render)(const struct hl_render_options *, hl_error *) = find_entry("hl_render", error);
    return render && render(options, error);
}
