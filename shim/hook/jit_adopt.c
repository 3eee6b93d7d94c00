/* Finds the pipelines that were compiled before the shim was loaded. Each realize starts with Pipeline::compile_jit,
 * and a Pipeline's contents hold its Module, just after their count of references. */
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
    /* There, nothing else that a call passes through can be stood in for. */
    if (compiler->is_14)
        adopt(compiler, (const hl_jit_module *)(latest_contents + CODE_PLACE_IN_14));
}

#define DEFINE_STAND_INS(n)                                                                                            \
    static void compile_jit_##n(void ***pipeline, const void *target) {                                                \
        compile_jit(&hl_compilers[n], pipeline, target);                                                               \
    }                                                                                                                  \
    static uintptr_t argv_function_##n(const hl_jit_module *code) {                                                    \
        return adopt(&hl_compilers[n], code);                                                                          \
    }
HL_EACH_COMPILER(DEFINE_STAND_INS)

void hl_jit_adopt_pipelines(const hl_compiler *compiler) {
#define ROW(n) {(uintptr_t)compile_jit_##n, (uintptr_t)argv_function_##n},
    static const uintptr_t STAND_INS[HL_MAX_COMPILERS][2] = {HL_EACH_COMPILER(ROW)};
    if (!compiler->sees_llvm_module || !compiler->symbols[HL_JIT_ARGV_FUNCTION])
        return;
    hl_jit_redirect(compiler, HL_JIT_COMPILE_JIT, STAND_INS[compiler - hl_compilers][0]);
    hl_jit_redirect(compiler, HL_JIT_ARGV_FUNCTION, STAND_INS[compiler - hl_compilers][1]);
}
