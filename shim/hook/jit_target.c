/* Adds features to a Halide::Target. They are looked up by name, since each release numbers them differently. */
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

bool hl_jit_has_feature(const hl_compiler *compiler, const hl_jit_target *target, const char *name) {
    int feature = feature_named(compiler, name, strlen(name));
    return feature != NO_FEATURE && HL_JIT_CALL(compiler, HAS_FEATURE, bool, const void *, int)(target, feature);
}

static const hl_jit_target *add(const hl_compiler *compiler, const hl_jit_target *target, const char *features,
                                hl_jit_target *room) {
    static const char ALL[] = "trace_all";
    for (size_t length; *features; features += length + (features[length] == '-')) {
        length = strcspn(features, "-");
        int feature = feature_named(compiler, features, length);
        if (length == strlen(ALL) && memcmp(features, ALL, length) == 0) {
            target = add(compiler, target, "trace_loads-trace_stores-trace_realizations", room);
        } else if (feature != NO_FEATURE) {
            hl_jit_target more = HL_JIT_CALL(compiler, WITH_FEATURE, hl_jit_target, const void *, int)(target, feature);
            *room = more;
            target = room;
        }
    }
    return target;
}

const hl_jit_target *hl_jit_add_features(const hl_compiler *compiler, const hl_jit_target *target,
                                         hl_jit_target *room) {
    const char *features = hl_jit_wanted_features();
    hl_jit_target host = HL_JIT_CALL(compiler, HOST_TARGET, hl_jit_target, void)();
    /* WebAssembly is interpreted, and does not use the runtime that the shim hooks. */
    if (!features || target->architecture != host.architecture)
        return target;
    if (hl_jit_is_measuring())
        return add(compiler, target,
                   hl_jit_has_feature(compiler, target, "profile_by_timer") ? "trace_pipeline" : features, room);
    /* Tracing a device's code crashes the compiler, and a program that names such a target has not asked for that. */
    if (HL_JIT_CALL(compiler, HAS_GPU, bool, const void *)(target) || hl_jit_has_feature(compiler, target, "hvx")) {
        if (!hl_jit_has_feature(compiler, target, "trace_realizations"))
            hl_report(HL_LACKS_DEVICE);
        features = "trace_pipeline";
    }
    return add(compiler, target, features, room);
}
