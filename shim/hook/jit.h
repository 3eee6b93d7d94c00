/* Hooks Halide's JIT compiler, whose runtime is made on demand and is in no module.
 *
 * A shared libHalide calls its own functions through its table of imports, so the shim stands in for those that lower
 * a pipeline and that make code of it (jit_compile.c). The first gets the target features that hlive asks for
 * (jit_target.c). After the second, the shim hooks the runtime (jit_runtime.c) or, where the compiler lacks the symbols
 * for that, sets its default handlers (jit_defaults.c); and from then on it sees the pipeline's calls (jit_pipeline.h).
 *
 * Any other compiler, such as one that is linked statically, is noticed by its calls of getenv: every lowering asks for
 * HL_PERMIT_FAILED_UNROLL while it holds none of Halide's locks. Its targets stay as they are. */
#pragma once

#include "proto/base/error.h"
#include "shim/hook/module.h"
#include "shim/hook/runtime.h"

/* Returns whether the module holds the compiler. Calls nothing of it, since its constructors may not have run. */
bool hl_jit_watch(const hl_module *module);
/* Hooks the pipelines that are compiled already. */
void hl_jit_hook_now(void);
/* Whether this is the run for --measure, in which nothing is recorded. */
bool hl_jit_is_measuring(void);

/* The rest is between the jit files. */

typedef enum hl_jit_symbol {
    HL_JIT_SET_DEFAULTS,
    /* For the runtime. */
    HL_JIT_POPULATE,
    HL_JIT_ENVIRONMENT_TARGET,
    HL_JIT_GET_RUNTIMES,
    HL_JIT_FIND_SYMBOL,
    HL_JIT_REFERENCES,
    HL_JIT_DESTROY,
    /* For that, and for targets. */
    HL_JIT_HOST_TARGET,
    /* For targets. */
    HL_JIT_LOWER,
    HL_JIT_FEATURE_FROM_NAME,
    HL_JIT_HAS_FEATURE,
    HL_JIT_HAS_GPU,
    HL_JIT_WITH_FEATURE,
    HL_JIT_WITHOUT_FEATURE,
    /* For telling a device's schedule. */
    HL_JIT_INJECT_TRACING,
    HL_JIT_PRINT_STMT,
    /* Each of use alone. */
    HL_JIT_MAKE_MODULE,
    HL_JIT_PRINT_MODULE,
    HL_JIT_FORGET_CODE,
    HL_JIT_COMPILE_JIT,
    HL_JIT_EXPORTS,
    /* For seeing calls. */
    HL_JIT_MAIN_FUNCTION,
    HL_JIT_ARGV_FUNCTION,
    HL_JIT_MAKE_EMPTY_MODULE,
    HL_JIT_ADD_DEPENDENCY,
    /* For keeping a Module. */
    HL_JIT_MODULE_REFERENCES,
    HL_JIT_DESTROY_MODULE,
    /* For listings. The first three are needed. */
    HL_JIT_COMPILE_MODULE,
    HL_JIT_MAKE_STREAM,
    HL_JIT_WRITE_ASSEMBLY,
    HL_JIT_MAKE_MACHINE,
    HL_JIT_NAME_FROM_TEXT,
    HL_JIT_NAME_FROM_LETTER,
    /* For copying what a pipeline is lowered from. */
    HL_JIT_FIND_FUNCS,
    HL_JIT_DEEP_COPY,
    HL_JIT_FUNCS_REFERENCES,
    HL_JIT_DESTROY_FUNCS,
    HL_JIT_MAKE_ARGUMENT,
    /* For errors. Up to Halide 19 they are reported by the second, and since then by the rest. */
    HL_JIT_HAS_EXCEPTIONS,
    HL_JIT_END_REPORT,
    HL_JIT_WARN,
    HL_JIT_THROW_INTERNAL,
    HL_JIT_THROW_COMPILE,
    HL_JIT_THROW_RUNTIME,
    /* For --measure. */
    HL_JIT_RUN,
    HL_JIT_REPORT,
    HL_JIT_SYMBOL_COUNT,
} hl_jit_symbol;

/* Halide::JITHandlers, with room for a later version to add to it. */
typedef struct hl_jit_handlers {
    uintptr_t print, allocate, release, task, par_for, error, trace, others[25];
} hl_jit_handlers;

/* Halide::JITUserContext. */
typedef struct hl_jit_context {
    void *error_buffer;
    hl_jit_handlers handlers;
} hl_jit_context;

/* Halide::Target, likewise with room. */
typedef struct hl_jit_target {
    int os, architecture;
    uint64_t rest[63];
} hl_jit_target;

/* Halide::Internal::JITModule. */
typedef struct hl_jit_module {
    void *contents;
} hl_jit_module;

typedef struct hl_compiler {
    hl_module module;
    uintptr_t symbols[HL_JIT_SYMBOL_COUNT];
    const char *names[HL_JIT_SYMBOL_COUNT]; /* As this compiler mangles them. */
    bool is_14;
    bool sees_lowering, sees_tracing, sees_codegen, sees_llvm_module; /* The shim stands in for these. */
    hl_runtime *stand_in;                                             /* For the default handlers, */
    hl_jit_handlers defaults;                                         /* and those as they were last set. */
} hl_compiler;

enum { HL_MAX_COMPILERS = 4 };
#define HL_EACH_COMPILER(X) X(0) X(1) X(2) X(3)
extern hl_compiler hl_compilers[HL_MAX_COMPILERS] __attribute__((visibility("hidden")));

/* Calls one of the compiler's functions as one of that type. */
#define HL_JIT_CALL(compiler, symbol, result, ...) ((result(*)(__VA_ARGS__))(compiler)->symbols[HL_JIT_##symbol])

/* jit.c */
/* Whether the compiler has all the symbols from `first` to `last`. */
bool hl_jit_has(const hl_compiler *compiler, hl_jit_symbol first, hl_jit_symbol last);
/* Sends the compiler's own calls of a function to `to`. Returns whether there were any. */
bool hl_jit_redirect(const hl_compiler *compiler, hl_jit_symbol symbol, uintptr_t to);
/* Hooks the runtime, or else the default handlers. Without `create`, a runtime that is not there yet is left alone. */
void hl_jit_hook(hl_compiler *compiler, bool create);
/* Threads compile at once, and none may go on until the hooks are in. Never held across a call that can wait. */
void hl_jit_lock(void);
void hl_jit_unlock(void);

/* jit_compile.c: sets the compiler's `sees_` members. */
void hl_jit_stand_in(hl_compiler *compiler);

/* jit_target.c */
/* The features that hlive asks for, as "a-b", or NULL. */
const char *hl_jit_wanted_features(void);
/* Whether this is the target of a JIT compilation for the host. */
bool hl_jit_is_for_host(const hl_compiler *compiler, const hl_jit_target *target);
/* Whether it is, and hlive asks for features. */
bool hl_jit_is_wanted(const hl_compiler *compiler, const hl_jit_target *target);
/* Whether it has a GPU or HVX feature. */
bool hl_jit_has_device(const hl_compiler *compiler, const hl_jit_target *target);
/* These give `target`, or `room` filled with a changed copy: one with the wanted features, and one with only the
 * tracing that a schedule for a device can take without crashing the compiler. */
const hl_jit_target *hl_jit_add_features(const hl_compiler *compiler, const hl_jit_target *target, hl_jit_target *room);
const hl_jit_target *hl_jit_limit_for_device(const hl_compiler *compiler, const hl_jit_target *target,
                                             hl_jit_target *room);
/* Fills `copy` with the target and some features, given as "a-b". */
void hl_jit_with_features(const hl_compiler *compiler, const hl_jit_target *target, const char *features,
                          hl_jit_target *copy);

/* jit_errors.c: calls `work`, and ends it at Halide's first error. Its warnings go unheard. */
bool hl_jit_attempt(const hl_compiler *compiler, void (*work)(void *context), void *context, hl_error *error);

/* jit_runtime.c */
/* False if this compiler does not allow it. */
bool hl_jit_hook_runtime(const hl_compiler *compiler, bool create);
/* The address of something that the module or its runtime exports, or 0. */
uintptr_t hl_jit_export(const hl_compiler *compiler, const hl_jit_module *module, const char *name);
typedef void hl_export_visitor(void *context, const char *name, uintptr_t address);
/* Visits what the shared runtime exports, if there is one and the compiler has libstdc++'s present strings. */
void hl_jit_each_runtime_export(const hl_compiler *compiler, hl_export_visitor *visit, void *context);

/* jit_defaults.c */
void hl_jit_hook_defaults(hl_compiler *compiler);

/* jit_measure.c, for the run for --measure. The first takes the place of the hooks for a pipeline that has just been
 * compiled. The second is called before and after each call of a pipeline. */
void hl_jit_measure_module(const hl_compiler *compiler, const hl_jit_module *module);
void hl_jit_measure_run(bool begins);
