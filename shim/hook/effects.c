#include "shim/hook/effects.h"

#include "proto/base/alloc.h"

#include <dlfcn.h>
#include <string.h>

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

bool hl_is_runtime_function(const char *name) {
    return starts_with(name, "halide_") || starts_with(name, "_halide_") || starts_with(name, "_ZN6Halide7Runtime") ||
           strcmp(name, "debug_to_file") == 0;
}

bool hl_check_runtime_call(const char *name, hl_error *error) {
    static const struct {
        const char *part, *reason;
    } EFFECTS[] = {
        {"halide_print", "it prints"},
        {"debug_to_file", "it writes a file"},
        {"memoization", "it has a memoized Func, whose cache later runs would find changed"},
        {"extern_stage", "it has an extern stage, which may have effects"},
        {"halide_trace", "it is traced"},
        {"halide_profiler", "Halide's profiler would count the repeats"},
        {"_device_interface", "it runs on a device"},
    };
    for (size_t i = 0; i < HL_COUNT(EFFECTS); i++)
        if (strstr(name, EFFECTS[i].part))
            return hl_fail(error, "%s", EFFECTS[i].reason);
    return true;
}

static bool is_in_libm(const char *name) {
    void *libm = dlopen("libm.so.6", RTLD_LAZY | RTLD_NOLOAD), *function = libm ? dlsym(libm, name) : NULL;
    Dl_info place;
    bool found = function && dladdr(function, &place) && strstr(place.dli_fname, "libm.so");
    if (libm)
        dlclose(libm);
    dlerror();
    return found;
}

bool hl_check_foreign_call(const char *name, hl_error *error) {
    /* Then come the compiler's helpers, for arithmetic and for sanitizers. */
    static const char *const HARMLESS[] = {"memcpy", "memmove", "memset", "memcmp"};
    static const char *const HELPERS[] = {"__extend", "__trunc", "__gnu_h2f", "__gnu_f2h", "__stack_chk", "__asan_"};
    for (size_t i = 0; i < HL_COUNT(HARMLESS); i++)
        if (strcmp(name, HARMLESS[i]) == 0)
            return true;
    for (size_t i = 0; i < HL_COUNT(HELPERS); i++)
        if (starts_with(name, HELPERS[i]))
            return true;
    return is_in_libm(name) || hl_fail(error, "it calls %s, which may have effects", name);
}
