#include "monitor/window/module.h"

#include "monitor/parts.h"
#include "monitor/source/file.h"
#include "proto/base/alloc.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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
        hl_fail(error, "cannot load the window, which needs SDL2 and SDL2_ttf: %s", dlerror());
    free(path);
    return entry;
}

/* The wheel's SDL loads Xlib by name, and so takes one that is loaded already. The system's own is best, since its
 * graphics drivers were built for it; the copy among the wheel's parts is for a system that has none. */
static void load_xlib(void) {
    static const char *const names[] = {"libX11.so.6", "libXext.so.6"};
    for (size_t i = 0; i < HL_COUNT(names); i++) {
        hl_error unused;
        char *copy = hl_find_part(names[i], &unused);
        if (copy && !dlopen(names[i], RTLD_NOW))
            dlopen(copy, RTLD_NOW);
        free(copy);
    }
}

bool hl_window_check(hl_error *error) {
    load_xlib();
    bool (*check)(hl_error *) = find_entry("hl_display_check", error);
    return check && check(error);
}

bool hl_window_show(const hl_window_options *options, hl_source *source, hl_error *error) {
    load_xlib();
    bool (*show)(const hl_window_options *, hl_source *, hl_error *) = find_entry("hl_display_show", error);
    if (!show && source)
        source->close(source);
    return show && show(options, source, error);
}

bool hl_window_render(const struct hl_render_options *options, hl_error *error) {
    bool (*render)(const struct hl_render_options *, hl_error *) = find_entry("hl_render", error);
    return render && render(options, error);
}
