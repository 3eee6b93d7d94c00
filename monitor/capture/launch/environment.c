#include "monitor/capture/launch/environment.h"

#include "monitor/parts.h"
#include "monitor/text/text.h"
#include "proto/ring/jit_request.h"
#include "proto/ring/rundir.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void hl_variables_init(hl_variables *variables) {
    *variables = (hl_variables){0};
    for (char **entry = environ; *entry; entry++)
        HL_PUSH(*variables, hl_strdup(*entry));
    HL_RESERVE(*variables, variables->count + 1);
}

void hl_variables_fini(hl_variables *variables) {
    while (variables->count)
        free(variables->items[--variables->count]);
    free(variables->items);
}

void hl_variables_set(hl_variables *variables, const char *name, const char *value) {
    size_t length = strlen(name), kept = 0;
    for (size_t i = 0; i < variables->count; i++) {
        char *entry = variables->items[i];
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            free(entry);
        else
            variables->items[kept++] = entry;
    }
    variables->count = kept;
    if (value)
        HL_PUSH(*variables, hl_format("%s=%s", name, value));
    HL_PUSH(*variables, NULL);
    variables->count--;
}

static const char *user_target(void) {
    const char *target = getenv("HL_JIT_TARGET");
    return target ? target : "";
}

void hl_variables_set_target(hl_variables *variables, const char *features) {
    char *words = hl_strdup(user_target()), *rest = words;
    char *target = hl_strdup("");
    for (const char *word; (word = strsep(&rest, "-"));)
        if (*word && strncmp(word, "trace_", 6) != 0)
            hl_append(&target, "%s%s", *target ? "-" : "", word);
    hl_append(&target, "%s%s", *target ? "" : "host", features);
    hl_variables_set(variables, "HL_JIT_TARGET", target);
    free(target);
    free(words);
}

bool hl_target_has_gpu(const char *target) {
    return fnmatch("?(*-)@(cuda|opencl|metal|vulkan|webgpu|openglcompute|d3d12compute)?(-*)",
                   target ? target : user_target(), FNM_EXTMATCH) == 0;
}

hl_level hl_level_for_target(hl_level asked, const char *target) {
    if (asked != HL_LEVEL_DEFAULT)
        return asked;
    if (!hl_target_has_gpu(target))
        return HL_LEVEL_ALL;
    hl_say("%s names a GPU, where tracing loads and stores crashes Halide's compiler, so the level is "
           "'--trace realizations'",
           target ? "the target" : "HL_JIT_TARGET");
    return HL_LEVEL_REALIZATIONS;
}

/* LD_PRELOAD has no way to quote a space or a colon, so a shim under such a path is reached through a link. */
static char *preloadable_shim(hl_error *error) {
    char *shim = hl_find_part("libhlive.so", error);
    if (!shim || !strpbrk(shim, " :"))
        return shim;
    hl_rundir dir;
    char *link = NULL;
    if (hl_rundir_open(&dir, error))
        link = hl_format("%s/shim-%016" PRIx64 ".so", dir.path, hl_hash(shim, strlen(shim)));
    if (link && symlink(shim, link) != 0 && errno != EEXIST) {
        hl_fail_errno(error, "cannot make %s", link);
        free(link);
        link = NULL;
    }
    free(shim);
    return link;
}

/* Adds to a list whose items a colon parts. The user's come first, so that theirs win. */
static void extend(hl_variables *variables, const char *name, const char *item) {
    const char *before = getenv(name);
    char *list = before && *before ? hl_format("%s:%s", before, item) : hl_strdup(item);
    hl_variables_set(variables, name, list);
    free(list);
}

static bool preload(hl_variables *variables, hl_error *error) {
    char *shim = preloadable_shim(error);
    if (!shim)
        return false;
    extend(variables, "LD_PRELOAD", shim);
    free(shim);
    /* A program built with AddressSanitizer would refuse to start after any preloaded library. */
    extend(variables, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return true;
}

bool hl_variables_trace(hl_variables *variables, hl_level level, const char *session, hl_error *error) {
    const char *features = hl_level_features(level);
    hl_variables_set(variables, HL_SESSION_VARIABLE, session);
    hl_variables_set(variables, HL_JIT_FEATURES_VARIABLE, *features ? features + 1 : NULL);
    hl_variables_set_target(variables, features);
    return preload(variables, error);
}

void hl_variables_ask(hl_variables *variables, const hl_capture *capture, int32_t repeat) {
    char *runs = hl_format("%d", capture->level), *count = hl_format("%" PRId32, repeat);
    for (uint32_t i = 0; i < capture->count; i++)
        hl_append(&runs, " %" PRIu32, capture->runs[i]);
    hl_variables_set(variables, HL_CAPTURE_VARIABLE, capture->count ? runs : NULL);
    hl_variables_set(variables, HL_REPEAT_VARIABLE, repeat ? count : NULL);
    free(runs);
    free(count);
}

bool hl_variables_measure(hl_variables *variables, hl_error *error) {
    hl_variables_set(variables, HL_SESSION_VARIABLE, NULL);
    hl_variables_set(variables, HL_MEASURE_VARIABLE, "1");
    hl_variables_set(variables, HL_JIT_FEATURES_VARIABLE, "profile-trace_pipeline");
    hl_variables_set_target(variables, "-profile");
    /* For the Funcs that an AOT program traces of its own accord. */
    hl_variables_set(variables, "HL_TRACE_FILE", "/dev/null");
    return preload(variables, error);
}
