#include "monitor/gen/halide.h"

#include "proto/alloc.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The last match in order of name, which is the newest where Debian has several versions; or NULL. */
static char *find(const char *prefix, const char *pattern) {
    char *full = hl_alloc(2 * strlen(prefix) + strlen(pattern) + 2, 1), *end = full;
    for (const char *at = prefix; *at; at++)
        end += sprintf(end, strchr("*?[]{},\\", *at) ? "\\%c" : "%c", *at);
    sprintf(end, "/%s", pattern);
    glob_t found;
    char *path = glob(full, GLOB_BRACE, NULL, &found) == 0 ? hl_strdup(found.gl_pathv[found.gl_pathc - 1]) : NULL;
    globfree(&found);
    free(full);
    return path;
}

static char *folder_of(char *path) {
    if (path)
        *strrchr(path, '/') = 0;
    return path;
}

/* Returns the file that is missing, or NULL. The patterns cover Debian, Halide's own packages and its Python wheel. */
static const char *look_under(hl_halide *halide, const char *given) {
    char *prefix = realpath(given, NULL);
    if (prefix) {
        halide->include = folder_of(find(prefix, "include/{halide[0-9]*/,}Halide.h"));
        halide->tools =
            folder_of(find(prefix, "{src/halide[0-9]*,tools,share/tools,share/Halide/tools}/halide_image_io.h"));
        halide->library = find(prefix, "{lib/*-linux-*,bin,lib64,lib}/libHalide{[0-9]*,}.so");
        halide->plugins = folder_of(find(prefix, "{lib/*-linux-*/halide[0-9]*,bin,lib64,lib}/libautoschedule_*.so"));
    }
    free(prefix);
    const char *missing = !halide->include   ? "Halide.h"
                          : !halide->library ? "libHalide.so"
                          : !halide->tools   ? "halide_image_io.h"
                                             : NULL;
    if (missing)
        hl_halide_fini(halide);
    return missing;
}

bool hl_halide_find(hl_halide *halide, const char *prefix, hl_error *error) {
    *halide = (hl_halide){0};
    if (prefix) {
        const char *missing = look_under(halide, prefix);
        return !missing ||
               hl_fail(error, "there is no %s under %s; --halide takes the folder that holds include/ and lib/",
                       missing, prefix);
    }
    const char *const prefixes[] = {getenv("Halide_ROOT"), getenv("CONDA_PREFIX"), "/usr/local", "/usr"};
    for (size_t i = 0; i < HL_COUNT(prefixes); i++)
        if (prefixes[i] && !look_under(halide, prefixes[i]))
            return true;
    return hl_fail(error, "cannot find Halide. Install it (on Debian 12: apt install libhalide14-0-dev), or give "
                          "--halide DIR");
}

void hl_halide_fini(hl_halide *halide) {
    free(halide->include);
    free(halide->tools);
    free(halide->library);
    free(halide->plugins);
    *halide = (hl_halide){0};
}
