/* Stands in for the two steps of a JIT compilation: Halide::Internal::lower, and the constructor of the JITModule. An
 * error in either is a C++ exception, which passes through, so neither holds anything while Halide works. */
#include "shim/handler.h"
#include "shim/hook/cxx.h"
#include "shim/hook/jit.h"
#include "shim/identity.h"

#include <ctype.h>
#include <errno.h>

/* This thread's last lowering was given the profiler by the shim. */
static _Thread_local bool added_profiler __attribute__((tls_model("initial-exec")));

/* Halide numbers its names in the order in which it makes them, and may order lines by such numbers or by addresses.
 * So the hash leaves out the digits within names, and the order of the lines. */
static void hash_statement(const char *text, size_t length, void *result) {
    uint64_t sum = 0, line = HL_FNV_START;
    bool in_name = false;
    for (const char *at = text; at < text + length; at++) {
        bool is_digit = isdigit((unsigned char)*at);
        if (!(in_name && is_digit))
            line = hl_fnv(line, at, 1);
        if (!is_digit)
            in_name = isalpha((unsigned char)*at) || *at == '_' || *at == '$';
        if (*at == '\n') {
            sum += line;
            line = HL_FNV_START;
        }
    }
    *(uint64_t *)result = sum;
}

static void identify(const hl_compiler *compiler, const void *module, const char *name) {
    uint64_t identity;
    if (compiler->symbols[HL_JIT_PRINT_MODULE] && !hl_identity_has_name(name) &&
        hl_cxx_print(HL_JIT_CALL(compiler, PRINT_MODULE, void *, void *, const void *), module, hash_statement,
                     &identity))
        hl_identity_add_name(name, identity);
}

/* `module` is where the result goes, which x86-64 passes as the first argument. */
#define LOWER_PARAMETERS                                                                                               \
    void *module, const void *outputs, const void *name, const hl_jit_target *target, const void *arguments,           \
        int linkage, const void *requirements, bool trace_pipeline, const void *passes
#define LOWER_ARGUMENTS module, outputs, name, target, arguments, linkage, requirements, trace_pipeline, passes

static void *lower(const hl_compiler *compiler, LOWER_PARAMETERS) {
    bool is_asked = hl_jit_wanted_features() && hl_jit_has_feature(compiler, target, "jit");
    const hl_jit_target *own = target;
    hl_jit_target room;
    if (is_asked)
        target = hl_jit_add_features(compiler, own, &room);
    added_profiler = hl_jit_has_feature(compiler, target, "profile") && !hl_jit_has_feature(compiler, own, "profile");
    hl_shim_compiling(true);
    HL_JIT_CALL(compiler, LOWER, void *, LOWER_PARAMETERS)(LOWER_ARGUMENTS);
    hl_shim_compiling(false);
    int saved = errno;
    if (is_asked && !hl_jit_is_measuring())
        identify(compiler, module, hl_cxx_string_text(name));
    errno = saved;
    return module;
}

#define MODULE_PARAMETERS hl_jit_module *self, const void *module, const void *function, const void *dependencies
#define MODULE_ARGUMENTS self, module, function, dependencies

/* By its end, Halide has made the shared runtime that suits the pipeline's target. */
static void make_module(hl_compiler *compiler, MODULE_PARAMETERS) {
    bool is_silent = added_profiler; /* The constructor may compile more. */
    hl_shim_compiling(true);
    HL_JIT_CALL(compiler, MAKE_MODULE, void, MODULE_PARAMETERS)(MODULE_ARGUMENTS);
    hl_shim_compiling(false);
    if (hl_jit_is_measuring())
        hl_jit_measure(compiler, self, is_silent);
    else
        hl_jit_hook(compiler, false);
}

#define DEFINE_STAND_INS(n)                                                                                            \
    static void *lower_##n(LOWER_PARAMETERS) {                                                                         \
        return lower(&hl_compilers[n], LOWER_ARGUMENTS);                                                               \
    }                                                                                                                  \
    static void make_module_##n(MODULE_PARAMETERS) {                                                                   \
        make_module(&hl_compilers[n], MODULE_ARGUMENTS);                                                               \
    }
#define EACH_COMPILER(X) X(0) X(1) X(2) X(3)
EACH_COMPILER(DEFINE_STAND_INS)

/* Other processors pass the place of a C++ result in a register that C cannot name. */
#if defined(__x86_64__)
static const bool CAN_LOWER = true;
#else
static const bool CAN_LOWER = false;
#endif

void hl_jit_stand_in(hl_compiler *compiler, const char *make_module_name) {
#define ROW(n) {(uintptr_t)lower_##n, (uintptr_t)make_module_##n},
    static const struct { uintptr_t lower, make_module; } STAND_INS[HL_MAX_COMPILERS] = {EACH_COMPILER(ROW)};
    size_t index = (size_t)(compiler - hl_compilers);
    compiler->sees_codegen = compiler->symbols[HL_JIT_MAKE_MODULE] &&
                             hl_module_redirect(&compiler->module, make_module_name, STAND_INS[index].make_module);
    compiler->sees_lowering = CAN_LOWER && hl_jit_has(compiler, HL_JIT_HOST_TARGET, HL_JIT_WITH_FEATURE) &&
                              hl_module_redirect(&compiler->module, compiler->lower_name, STAND_INS[index].lower);
}
