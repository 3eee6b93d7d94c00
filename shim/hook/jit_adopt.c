/* Finds the pipelines that were compiled before the shim was loaded. Each call asks its JITModule for argv_function,
 * and a realize first calls Pipeline::compile_jit. A Pipeline's contents hold its Module, just after their count of
 * references. Debian's Halide 14 has inlined both, so there the shim stands in for realize, wherever that is called. */
#include "shim/hook/jit_pipeline.h"
#include "shim/hook/thunk.h"

#include <errno.h>

/* In words from the start of those contents. Since Halide 15 the JITModule's place varies, but is within that reach. */
enum { MODULE_PLACE = 1, CODE_PLACE_IN_14 = 6, CODE_REACH = 32 };

/* Of the Pipeline that this thread has realized last. It may have been freed, but never so as to overlap a pipeline
 * that is still to be found: that one has been there all along. */
static _Thread_local void **latest_contents __attribute__((tls_model("initial-exec")));

static uintptr_t adopt(const hl_compiler *compiler, const hl_jit_module *code) {
    uintptr_t (*argv_of)(const void *) = HL_JIT_CALL(compiler, ARGV_FUNCTION, uintptr_t, const void *);
    uintptr_t argv = argv_of(code);
    if (!argv || hl_is_thunk(argv))
        return argv;
    int saved = errno;
    bool is_of_latest = (uintptr_t)code - (uintptr_t)latest_contents < CODE_REACH * sizeof(void *);
    hl_jit_pipeline_add(compiler, code, is_of_latest ? latest_contents + MODULE_PLACE : NULL);
    errno = saved;
    return argv_of(code);
}

static void compile_jit(const hl_compiler *compiler, void ***pipeline, const void *target) {
    HL_JIT_CALL(compiler, COMPILE_JIT, void, void *, const void *)(pipeline, target);
    latest_contents = *pipeline;
}

#define REALIZE_PARAMETERS void ***pipeline, void *context, void *outputs, const void *target, const void *parameters
#define REALIZE_ARGUMENTS pipeline, context, outputs, target, parameters

static void realize_in_14(const hl_compiler *compiler, REALIZE_PARAMETERS) {
    if ((latest_contents = *pipeline))
        adopt(compiler, (const hl_jit_module *)(latest_contents + CODE_PLACE_IN_14));
    HL_JIT_CALL(compiler, RUN, void, REALIZE_PARAMETERS)(REALIZE_ARGUMENTS);
}

#define DEFINE_STAND_INS(n)                                                                                            \
    static void compile_jit_##n(void ***pipeline, const void *target) {                                                \
        compile_jit(&hl_compilers[n], pipeline, target);                                                               \
    }                                                                                                                  \
    static void realize_##n(REALIZE_PARAMETERS) {                                                                      \
        realize_in_14(&hl_compilers[n], REALIZE_ARGUMENTS);                                                            \
    }                                                                                                                  \
    static uintptr_t argv_function_##n(const hl_jit_module *code) {                                                    \
        return adopt(&hl_compilers[n], code);                                                                          \
    }
HL_EACH_COMPILER(DEFINE_STAND_INS)

typedef struct redirection {
    const char *name;
    uintptr_t to;
} redirection;

static int redirect_in_module(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    const redirection *wanted = context;
    hl_module module;
    hl_module_init(&module, info);
    hl_module_redirect(&module, wanted->name, wanted->to);
    return 0;
}

void hl_jit_adopt_pipelines(const hl_compiler *compiler) {
#define ROW(n) {(uintptr_t)compile_jit_##n, (uintptr_t)argv_function_##n, (uintptr_t)realize_##n},
    static const struct stand_ins {
        uintptr_t compile_jit, argv_function, realize;
    } STAND_INS[HL_MAX_COMPILERS] = {HL_EACH_COMPILER(ROW)};
    const struct stand_ins *ours = &STAND_INS[compiler - hl_compilers];
    if (!compiler->sees_llvm_module || !compiler->symbols[HL_JIT_ARGV_FUNCTION])
        return;
    if (compiler->is_14) {
        dl_iterate_phdr(redirect_in_module, &(redirection){compiler->names[HL_JIT_RUN], ours->realize});
    } else {
        hl_jit_redirect(compiler, HL_JIT_COMPILE_JIT, ours->compile_jit);
        hl_jit_redirect(compiler, HL_JIT_ARGV_FUNCTION, ours->argv_function);
    }
}
