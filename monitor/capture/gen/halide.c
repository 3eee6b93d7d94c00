#include "monitor/capture/gen/halide.h"

#include "monitor/capture/process/python.h"
#include "monitor/text/text.h"
#include "proto/base/alloc.h"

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

static char *plugins_under(const char *prefix) {
    return folder_of(find(prefix, "{lib/*-linux-*/halide[0-9]*,bin,lib64,lib}/libautoschedule_*.so"));
}

/* Returns the file that is missing, or NULL. The patterns cover Debian, Halide's own packages and its Python wheel. */
static const char *look_under(hl_halide *halide, const char *given) {
    char *prefix = given ? realpath(given, NULL) : NULL;
    hl_halide found = {0};
    if (prefix) {
        found.include = folder_of(find(prefix, "include/{halide[0-9]*/,}Halide.h"));
        found.tools =
            folder_of(find(prefix, "{src/halide[0-9]*,tools,share/tools,share/Halide/tools}/halide_image_io.h"));
        found.library = find(prefix, "{lib/*-linux-*,bin,lib64,lib}/libHalide{[0-9]*,}.so");
        found.plugins = plugins_under(prefix);
    }
    free(prefix);
    const char *missing = !found.include   ? "Halide.h"
                          : !found.library ? "libHalide.so"
                          : !found.tools   ? "halide_image_io.h"
                                           : NULL;
    if (missing)
        hl_halide_fini(&found);
    else
        *halide = found;
    return missing;
}

static bool look_in_system(hl_halide *halide) {
    return !look_under(halide, getenv("CONDA_PREFIX")) || !look_under(halide, "/usr/local") ||
           !look_under(halide, "/usr");
}

static bool find_given(hl_halide *halide, const char *prefix, hl_error *error) {
    const char *missing = look_under(halide, prefix);
    hl_python python = {0};
    if (missing && hl_python_find_in(&python, prefix))
        missing = look_under(halide, python.package);
    hl_python_fini(&python);
    return !missing || hl_fail(error,
                               "there is no %s under %s; --halide takes a virtual environment, or the folder that "
                               "holds include/ and lib/",
                               missing, prefix);
}

bool hl_halide_find(hl_halide *halide, const char *prefix, hl_error *error) {
    *halide = (hl_halide){0};
    if (prefix)
        return find_given(halide, prefix, error);
    if (!look_under(halide, getenv("Halide_ROOT")))
        return true;
    hl_python python;
    hl_python_find(&python);
    const char *missing = look_under(halide, python.package);
    bool found = !missing || look_in_system(halide);
    if (found && missing && python.package)
        hl_say("there is no %s under %s, so gen uses %s", missing, python.package, halide->library);
    hl_python_fini(&python);
    return found || hl_fail(error, "cannot find a Halide with headers. Install one ('pip install --upgrade halide' or, "
                                   "on Debian 12, 'apt install libhalide14-0-dev'), or give --halide DIR");
}

/* Only the runner needs headers then, and those of another release will do for it. */
static bool find_for_package(hl_halide *halide, const hl_python *python, hl_error *error) {
    if (look_under(halide, python->package) && look_under(halide, getenv("Halide_ROOT")) && !look_in_system(halide))
        return hl_fail(error, "the Halide in %s has no headers: pip install --upgrade halide", python->package);
    char *plugins = plugins_under(python->package);
    if (plugins) {
        free(halide->plugins);
        halide->plugins = plugins;
    }
    halide->python = hl_strdup(python->interpreter);
    return true;
}

bool hl_halide_find_for_python(hl_halide *halide, const char *prefix, hl_error *error) {
    *halide = (hl_halide){0};
    hl_python python;
    bool found = prefix ? hl_python_find_in(&python, prefix) : hl_python_find(&python);
    if (python.package)
        found = find_for_package(halide, &python, error);
    else if (found)
        found = hl_fail(error,
                        "the Halide of %s is too old for Python generators: pip install halide, in a virtual "
                        "environment",
                        python.interpreter);
    else if (prefix)
        hl_fail(error, "for a Python generator --halide takes a virtual environment that has Halide, which %s is not",
                prefix);
    else
        hl_fail(error, "the active Python environment has no Halide: pip install halide");
    hl_python_fini(&python);
    return found;
}

/* Debian has libHalide14.so.0 in lib/x86_64-linux-gnu, beside include/halide14. Elsewhere the names have no number. */
bool hl_halide_find_for_library(hl_halide *halide, const char *library, hl_error *error) {
    *halide = (hl_halide){.library = realpath(library, NULL)};
    if (!halide->library)
        return hl_fail_errno(error, "cannot find the program's Halide at '%s'", library);
    const char *name = strrchr(halide->library, '/') + 1, *number = name + strcspn(name, "0123456789.");
    int digits = (int)strspn(number, "0123456789");
    char *folder = folder_of(hl_strdup(halide->library));
    char *prefix = hl_format("%s/..%s", folder, strstr(basename(folder), "-linux-") ? "/.." : "");
    char *own = digits ? hl_format("halide%.*s/", digits, number) : hl_strdup("");
    char *header = hl_format("include/%sHalide.h", own), *plugin = hl_format("%slibautoschedule_*.so", own);
    halide->include = folder_of(find(prefix, header));
    halide->plugins = folder_of(find(folder, plugin));
    if (halide->include)
        halide->tools = hl_strdup(halide->include);
    else if (digits)
        hl_fail(error, "%s has no headers beside it: apt install libhalide%.*s-0-dev", library, digits, number);
    else
        hl_fail(error, "%s has no %s beside it. With pip, install Halide 19 or later", library, header);
    free(plugin);
    free(header);
    free(own);
    free(prefix);
    free(folder);
    if (!halide->include)
        hl_halide_fini(halide);
    return halide->include;
}

void hl_halide_fini(hl_halide *halide) {
    free(halide->include);
    free(halide->tools);
    free(halide->library);
    free(halide->plugins);
    free(halide->python);
    *halide = (hl_halide){0};
}
