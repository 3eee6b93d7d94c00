/* Stands in for the steps of a JIT compilation: Halide::Internal::lower, the pass within it that adds tracing, and the
 * constructor of the JITModule; and, for --measure, for the call of a pipeline. An error in any is a C++ exception,
 * which passes through, so none holds anything while Halide works. */
#include "proto/base/alloc.h"
#include "proto/base/map.h"
#include "proto/os/clock.h"
#include "shim/handler.h"
#include "shim/hook/cxx.h"
#include "shim/hook/jit_pipeline.h"
#include "shim/hook/jit_twin.h"
#include "shim/identity.h"
#include "shim/probe.h"
#include "shim/trial/subject.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <stdlib.h>
#include <string.h>

/* This thread's latest lowerings. Between that of a pipeline and its code, Halide compiles its extern stages. */
static _Thread_local struct {
    struct lowering {
        uint64_t name, duration; /* The first is a hash. */
    } latest[4];
    unsigned count;
} lowerings __attribute__((tls_model("initial-exec")));

static uint64_t hash_name(const void *string) {
    return hl_hash(hl_cxx_string_text(string), strlen(hl_cxx_string_text(string)));
}

static uint64_t take_lowering_time(const void *name) {
    for (unsigned age = 1; age <= HL_COUNT(lowerings.latest); age++) {
        struct lowering *lowering = &lowerings.latest[(lowerings.count - age) % HL_COUNT(lowerings.latest)];
        if (lowering->name == hash_name(name)) {
            lowering->name = 0;
            return lowering->duration;
        }
    }
    return 0;
}

static void hash_statement(const char *text, size_t length, void *result) {
    *(uint64_t *)result = hl_identity_of_statement(text, length);
}

static void identify(const hl_compiler *compiler, const void *module, const char *name) {
    uint64_t identity;
    if (compiler->symbols[HL_JIT_PRINT_MODULE] && !hl_identity_has_name(name) &&
        hl_cxx_print(HL_JIT_CALL(compiler, PRINT_MODULE, void *, void *, const void *), module, hash_statement,
                     &identity))
        hl_identity_add_name(name, identity);
}

static void note_compiling(bool is_compiling) {
    hl_shim_compiling(is_compiling);
    hl_trial_note_compiling(is_compiling);
}

/* `module` is where the result goes, which x86-64 passes as the first argument. */
#define LOWER_PARAMETERS                                                                                               \
    void *module, const void *outputs, const void *name, const hl_jit_target *target, const void *arguments,           \
        int linkage, const void *requirements, bool trace_pipeline, const void *passes
#define LOWER_ARGUMENTS module, outputs, name, target, arguments, linkage, requirements, trace_pipeline, passes

static void *lower(const hl_compiler *compiler, LOWER_PARAMETERS) {
    bool is_asked = hl_jit_is_wanted(compiler, target);
    hl_jit_target room;
    if (is_asked && (hl_jit_is_measuring() || !hl_jit_has_device(compiler, target)))
        target = hl_jit_add_features(compiler, target, &room);
    else if (is_asked && !compiler->sees_tracing)
        target = hl_jit_limit_for_device(compiler, target, &room);
    note_compiling(true);
    uint64_t start = hl_now();
    HL_JIT_CALL(compiler, LOWER, void *, LOWER_PARAMETERS)(LOWER_ARGUMENTS);
    lowerings.latest[lowerings.count++ % HL_COUNT(lowerings.latest)] =
        (struct lowering){hash_name(name), hl_now() - start};
    note_compiling(false);
    int saved = errno;
    if (is_asked && !hl_jit_is_measuring())
        identify(compiler, module, hl_cxx_string_text(name));
    hl_jit_lowering given = {outputs, name, target, arguments, linkage, requirements, trace_pipeline, passes};
    if (!hl_jit_is_measuring() && compiler->sees_codegen && hl_jit_is_for_host(compiler, target))
        hl_jit_twin_prepare(compiler, module, &given);
    else if (!is_asked && compiler->sees_codegen)
        hl_jit_offer_generated(compiler, &given);
    errno = saved;
    return module;
}

static void find_device_loop(const char *text, size_t length, void *found) {
    static const char GPU[] = "gpu_block<", HEXAGON[] = "<Hexagon";
    *(bool *)found = memmem(text, length, GPU, strlen(GPU)) || memmem(text, length, HEXAGON, strlen(HEXAGON));
}

#define TRACING_PARAMETERS                                                                                             \
    void *result, void *stmt, const void *name, bool trace_pipeline, const void *funcs, const void *outputs,           \
        const hl_jit_target *target
#define TRACING_ARGUMENTS result, stmt, name, trace_pipeline, funcs, outputs, target

/* A target may name a device that the schedule does not use. Only here, in the first loop nest, does that show. */
static void *inject_tracing(const hl_compiler *compiler, TRACING_PARAMETERS) {
    hl_jit_target room;
    if (hl_jit_is_wanted(compiler, target) && !hl_jit_is_measuring() && hl_jit_has_device(compiler, target)) {
        bool uses_device = true;
        hl_cxx_print(HL_JIT_CALL(compiler, PRINT_STMT, void *, void *, const void *), stmt, find_device_loop,
                     &uses_device);
        target = (uses_device ? hl_jit_limit_for_device : hl_jit_add_features)(compiler, target, &room);
    }
    return HL_JIT_CALL(compiler, INJECT_TRACING, void *, TRACING_PARAMETERS)(TRACING_ARGUMENTS);
}

#define MODULE_PARAMETERS hl_jit_module *self, const void *module, const void *function, const void *dependencies
#define MODULE_ARGUMENTS self, module, function, dependencies

/* The return address into Pipeline::realize, if that is what asked for this compilation; else 0. */
static uint64_t realize_caller(void) {
    static const char REALIZE[] = "_ZN6Halide8Pipeline7realize";
    void *frames[12];
    Dl_info place;
    for (int i = 0, count = backtrace(frames, HL_COUNT(frames)); i < count; i++)
        if (dladdr(frames[i], &place) && place.dli_sname && strncmp(place.dli_sname, REALIZE, strlen(REALIZE)) == 0)
            return (uintptr_t)frames[i];
    return 0;
}

/* A LoweredFunc starts with its name. */
static hl_jit_pipeline *note_compilation(const hl_compiler *compiler, const hl_jit_module *code, const void *module,
                                         const void *function, const void *dependencies, uint64_t start) {
    hl_jit_listing listing;
    uint64_t end = hl_now(), own_time = hl_jit_codegen_end(&listing);
    hl_jit_pipelines_sweep();
    hl_jit_pipeline *pipeline = hl_jit_pipeline_add(compiler, code, module);
    hl_jit_twin *twin = hl_jit_twin_take(module, dependencies);
    if (pipeline) {
        pipeline->twin = twin;
        pipeline->listing = listing;
        hl_jit_send_code(pipeline);
    } else {
        hl_jit_twin_free(twin);
        free(listing.text);
    }
    if (!hl_shim_wants(HL_WANT_PROBES))
        return pipeline;
    const char *name = hl_cxx_string_text(function);
    uint64_t lowering = take_lowering_time(function), caller = realize_caller(), now = hl_now();
    hl_probe_emit(&(hl_probe){.kind = HL_INTERVAL_COMPILE,
                              .address = hl_identity_of(name),
                              .caller = caller,
                              .bytes = own_time + now - end,
                              .duration = lowering + now - start},
                  name);
    return pipeline;
}

/* By its end, Halide has made the shared runtime that suits the pipeline's target. */
static hl_jit_pipeline *make_module(hl_compiler *compiler, MODULE_PARAMETERS) {
    if (!hl_jit_is_measuring())
        hl_jit_codegen_begin(self, function);
    note_compiling(true);
    uint64_t start = hl_now();
    HL_JIT_CALL(compiler, MAKE_MODULE, void, MODULE_PARAMETERS)(MODULE_ARGUMENTS);
    note_compiling(false);
    if (hl_jit_is_measuring()) {
        hl_jit_measure_module(compiler, self);
        return NULL;
    }
    int saved = errno;
    hl_jit_hook(compiler, false);
    hl_jit_pipeline *pipeline = note_compilation(compiler, self, module, function, dependencies, start);
    errno = saved;
    return pipeline;
}

hl_jit_pipeline *hl_jit_compile(const hl_compiler *compiler, const hl_jit_lowering *given,
                                const hl_cxx_vector *dependencies) {
    void *module;
    hl_jit_module code;
    lower(compiler, &module, given->outputs, given->name, given->target, given->arguments, given->linkage,
          given->requirements, given->trace_pipeline, given->passes);
    /* Of the LoweredFunc that it is given, a JITModule reads only the name. */
    return make_module(&hl_compilers[compiler - hl_compilers], &code, &module, given->name, dependencies);
}

/* For the functions that may free a JITModule. Its Module holds on to the program's buffers, so that goes at once. */
static void free_code(const hl_compiler *compiler, hl_jit_symbol symbol, void *object) {
    ((void (*)(void *))compiler->symbols[symbol])(object);
    hl_jit_pipelines_sweep();
}

/* The function differs with the release, but takes at most five pointers. */
#define RUN_PARAMETERS void *a, void *b, void *c, void *d, void *e
#define RUN_ARGUMENTS a, b, c, d, e

static int run(const hl_compiler *compiler, RUN_PARAMETERS) {
    hl_jit_measure_run(true);
    int status = HL_JIT_CALL(compiler, RUN, int, RUN_PARAMETERS)(RUN_ARGUMENTS);
    hl_jit_measure_run(false);
    return status;
}

static void leave_report_to_shim(void) {
}

#define DEFINE_STAND_INS(n)                                                                                            \
    static void *lower_##n(LOWER_PARAMETERS) {                                                                         \
        return lower(&hl_compilers[n], LOWER_ARGUMENTS);                                                               \
    }                                                                                                                  \
    static void *inject_tracing_##n(TRACING_PARAMETERS) {                                                              \
        return inject_tracing(&hl_compilers[n], TRACING_ARGUMENTS);                                                    \
    }                                                                                                                  \
    static int run_##n(RUN_PARAMETERS) {                                                                               \
        return run(&hl_compilers[n], RUN_ARGUMENTS);                                                                   \
    }                                                                                                                  \
    static void make_module_##n(MODULE_PARAMETERS) {                                                                   \
        make_module(&hl_compilers[n], MODULE_ARGUMENTS);                                                               \
    }                                                                                                                  \
    static void destroy_##n(void *contents) {                                                                          \
        free_code(&hl_compilers[n], HL_JIT_DESTROY, contents);                                                         \
    }                                                                                                                  \
    static void forget_code_##n(void *contents) {                                                                      \
        free_code(&hl_compilers[n], HL_JIT_FORGET_CODE, contents);                                                     \
    }
HL_EACH_COMPILER(DEFINE_STAND_INS)

/* Other processors pass the place of a C++ result in a register that C cannot name. */
#if defined(__x86_64__)
static const bool CAN_LOWER = true;
#else
static const bool CAN_LOWER = false;
#endif

void hl_jit_stand_in(hl_compiler *compiler) {
#define ROW(n)                                                                                                         \
    {(uintptr_t)lower_##n, (uintptr_t)inject_tracing_##n, (uintptr_t)make_module_##n,                                  \
     (uintptr_t)run_##n,   (uintptr_t)destroy_##n,        (uintptr_t)forget_code_##n},
    static const struct stand_ins {
        uintptr_t lower, inject_tracing, make_module, run, destroy, forget_code;
    } STAND_INS[HL_MAX_COMPILERS] = {HL_EACH_COMPILER(ROW)};
    const struct stand_ins *ours = &STAND_INS[compiler - hl_compilers];
    compiler->sees_codegen = hl_jit_redirect(compiler, HL_JIT_MAKE_MODULE, ours->make_module);
    compiler->sees_lowering = CAN_LOWER && hl_jit_has(compiler, HL_JIT_HOST_TARGET, HL_JIT_WITHOUT_FEATURE) &&
                              hl_jit_redirect(compiler, HL_JIT_LOWER, ours->lower);
    compiler->sees_tracing = compiler->sees_lowering && compiler->symbols[HL_JIT_PRINT_STMT] &&
                             hl_jit_redirect(compiler, HL_JIT_INJECT_TRACING, ours->inject_tracing);
    if (!hl_jit_is_measuring() && compiler->sees_codegen) {
        hl_jit_redirect(compiler, HL_JIT_DESTROY, ours->destroy);
        hl_jit_redirect(compiler, HL_JIT_FORGET_CODE, ours->forget_code);
        compiler->sees_llvm_module = CAN_LOWER && hl_jit_stand_in_for_listings(compiler);
    }
    if (hl_jit_is_measuring() && compiler->sees_codegen && hl_jit_has(compiler, HL_JIT_POPULATE, HL_JIT_HOST_TARGET) &&
        hl_jit_redirect(compiler, HL_JIT_RUN, ours->run))
        hl_jit_redirect(compiler, HL_JIT_REPORT, (uintptr_t)leave_report_to_shim);
}
