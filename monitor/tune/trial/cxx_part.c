/* What a server needs from the installation of the program's Halide: headers to build with, and the autoschedulers. */
#include "monitor/tune/trial/parts.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>

#define PLUGIN_START "libautoschedule_"

/* Anderson2021 schedules only for GPUs. */
static int is_plugin(const struct dirent *entry) {
    return fnmatch(PLUGIN_START "?*.so", entry->d_name, 0) == 0 && !strstr(entry->d_name, "anderson2021");
}

/* libautoschedule_li2018.so holds Li2018. */
static void find_autoschedulers(hl_trial_pipeline *pipeline, const char *folder) {
    struct dirent **entries;
    int count = folder ? scandir(folder, &entries, is_plugin, alphasort) : -1;
    for (int i = 0; i < count; i++) {
        const char *stem = entries[i]->d_name + strlen(PLUGIN_START);
        HL_PUSH(pipeline->autoschedulers,
                hl_format("%c%.*s", toupper((unsigned char)*stem), (int)(strlen(stem + 1) - strlen(".so")), stem + 1));
        HL_PUSH(pipeline->server->plugins, hl_format("%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

/* Even a build that is cached takes the preprocessor's time. */
static const char *built_for_another(const hl_trial_server *server) {
    const hl_trial_server *others = server->trials->servers;
    for (const hl_trial_server *other = others; other < others + HL_TRIAL_SLOTS; other++)
        if (other->cxx_part && strcmp(other->library, server->library) == 0)
            return other->cxx_part;
    return NULL;
}

static const char *build_part(const hl_trial_server *server, const hl_halide *halide, hl_error *error) {
    char *path = hl_build_trial_part(halide, server->has_old_strings, error);
    return path ? hl_build_cache_keep(&server->trials->cache, path) : NULL;
}

bool hl_trial_build_cxx_part(hl_trial_pipeline *pipeline, hl_error *error) {
    hl_trial_server *server = pipeline->server;
    hl_halide halide;
    if (!hl_halide_find_for_library(&halide, server->library, error))
        return false;
    find_autoschedulers(pipeline, halide.plugins);
    const char *built = built_for_another(server);
    server->cxx_part = built ? built : build_part(server, &halide, error);
    hl_halide_fini(&halide);
    return server->cxx_part;
}
