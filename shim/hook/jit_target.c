/* Changes the features of a Halide::Target. They are looked up by name, since each release numbers them differently. */
#include "proto/ring/jit_request.h"
#include "proto/ring/rundir.h"
#include "shim/hook/cxx.h"
#include "shim/hook/jit.h"
#include "shim/hook/report.h"

#include <string.h>

enum { NO_FEATURE = -1 };

const char *hl_jit_wanted_features(void) {
    const char *features = hl_environment(HL_JIT_FEATURES_VARIABLE);
    return features && *features ? features : NULL;
}

static int look_up(const hl_compiler *compiler, const char *name, size_t length) {
    hl_cxx_string string;
    hl_cxx_string_init(&string, name, length);
    return HL_JIT_CALL(compiler, FEATURE_FROM_NAME, int, const hl_cxx_string *)(&string);
}

/* For any unknown name Halide gives one number, which its other functions refuse. */
static int feature_named(const hl_compiler *compiler, const char *name, size_t length) {
    int feature = look_up(compiler, name, length);
    return feature == look_up(compiler, "", 0) ? NO_FEATURE : feature;
}

static bool has(const hl_compiler *compiler, const hl_jit_target *target, const char *name) {
    int feature = feature_named(compiler, name, strlen(name));
    return feature != NO_FEATURE && HL_JIT_CALL(compiler, HAS_FEATURE, bool, const void *, int)(target, feature);
}

/* `how` is HL_JIT_WITH_FEATURE or HL_JIT_WITHOUT_FEATURE. */
static const hl_jit_target *change(const hl_compiler *compiler, const hl_jit_target *target, hl_jit_symbol how,
                                   const char *features, hl_jit_target *room) {
    static const char ALL[] = "trace_all";
    for (size_t length; *features; features += length + (features[length] == '-')) {
        length = strcspn(features, "-");
        int feature = feature_named(compiler, features, length);
        if (length == strlen(ALL) && memcmp(features, ALL, length) == 0) {
            target = change(compiler, target, how, "trace_loads-trace_stores-trace_realizations", room);
        } else if (feature != NO_FEATURE) {
            hl_jit_target changed = ((hl_jit_target(*)(const void *, int))compiler->symbols[how])(target, feature);
            *room = changed;
            target = room;
        }
    }
    return target;
}

void hl_jit_with_features(const hl_compiler *compiler, const hl_jit_target *target, const char *features,
                          hl_jit_target *copy) {
    change(compiler, target, HL_JIT_WITH_FEATURE, features, copy);
}

bool hl_jit_is_for_host(const hl_compiler *compiler, const hl_jit_target *target) {
    if (!has(compiler, target, "jit"))
        return false;
    /* WebAssembly is interpreted, and does not use the runtime that the shim hooks. */
    return target->architecture == HL_JIT_CALL(compiler, HOST_TARGET, hl_jit_target, void)().architecture;
}

bool hl_jit_is_wanted(const hl_compiler *compiler, const hl_jit_target *target) {
    return hl_jit_wanted_features() && hl_jit_is_for_host(compiler, target);
}

bool hl_jit_has_device(const hl_compiler *compiler, const hl_jit_target *target) {
    return HL_JIT_CALL(compiler, HAS_GPU, bool, const void *)(target) || has(compiler, target, "hvx");
}

const hl_jit_target *hl_jit_add_features(const hl_compiler *compiler, const hl_jit_target *target,
                                         hl_jit_target *room) {
    bool has_profiler = hl_jit_is_measuring() && has(compiler, target, "profile_by_timer");
    return change(compiler, target, HL_JIT_WITH_FEATURE, has_profiler ? "trace_pipeline" : hl_jit_wanted_features(),
                  room);
}

/* The target may have come from HL_JIT_TARGET, and so have hlive's features already. Realizations compile only where
 * every Func is computed at root, so they are traced only if the user or the program has asked for just that level. */
const hl_jit_target *hl_jit_limit_for_device(const hl_compiler *compiler, const hl_jit_target *target,
                                             hl_jit_target *room) {
    bool keeps_realizations = strcmp(hl_jit_wanted_features(), "trace_realizations") == 0 ||
                              (has(compiler, target, "trace_realizations") && !has(compiler, target, "trace_stores"));
    if (!keeps_realizations)
        hl_report(HL_LACKS_DEVICE);
    target = change(compiler, target, HL_JIT_WITHOUT_FEATURE, "trace_all", room);
    return change(compiler, target, HL_JIT_WITH_FEATURE, keeps_realizations ? "trace_realizations" : "trace_pipeline",
                  room);
}
