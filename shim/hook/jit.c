#include "shim/hook/jit.h"

#include "shim/handler.h"
#include "shim/hook/report.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SHARED_RUNTIME(name) "_ZN6Halide8Internal16JITSharedRuntime" name

static const char *const NAMES[HL_JIT_SYMBOL_COUNT] = {
    [HL_JIT_SET_DEFAULTS] = SHARED_RUNTIME("20set_default_handlersERKNS_11JITHandlersE"),
    [HL_JIT_POPULATE] = SHARED_RUNTIME("21populate_jit_handlersEPNS_14JITUserContextERKNS_11JITHandlersE"),
    [HL_JIT_HOST_TARGET] = "_ZN6Halide15get_host_targetEv",
    [HL_JIT_ENVIRONMENT_TARGET] = "_ZN6Halide31get_jit_target_from_environmentEv",
    [HL_JIT_GET_RUNTIMES] = SHARED_RUNTIME("3getEPN4llvm6ModuleERKNS_6TargetEb"),
    [HL_JIT_FIND_SYMBOL] = ("_ZNK6Halide8Internal9JITModule19find_symbol_by_name"
                            "ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"),
    [HL_JIT_REFERENCES] = "_ZN6Halide8Internal9ref_countINS0_17JITModuleContentsEEERNS0_8RefCountEPKT_",
    [HL_JIT_DESTROY] = "_ZN6Halide8Internal7destroyINS0_17JITModuleContentsEEEvPKT_",
};

enum { MAX_COMPILERS = 4 };

static hl_compiler compilers[MAX_COMPILERS];
static atomic_size_t compiler_count;
/* Taken before any redirection, which reaches the shim's own calls too if it is linked into the same module. */
static char *(*real_getenv)(const char *name);

/* The lock holds its owner's pid, so that a forked child can take it from a thread that it does not have. */
static _Atomic pid_t lock;

void hl_jit_lock(void) {
    pid_t self = getpid();
    while (atomic_exchange(&lock, self) == self)
        sched_yield();
}

void hl_jit_unlock(void) {
    lock = 0;
}

static void hook(hl_compiler *compiler, bool create) {
    int saved = errno;
    if (!hl_jit_hook_runtime(compiler, create))
        hl_jit_hook_defaults(compiler);
    errno = saved;
}

static char *watch_getenv(const char *name) {
    if (strcmp(name, "HL_PERMIT_FAILED_UNROLL") == 0)
        for (size_t i = 0; i < compiler_count; i++)
            if (hl_module_segment(&compilers[i].module, (uintptr_t)__builtin_return_address(0), 1, PF_X))
                hook(&compilers[i], true);
    /* Halide asks for the first as it lowers a pipeline, and its releases for the second once they have the code. */
    if (strcmp(name, "HL_PERMIT_FAILED_UNROLL") == 0 || strcmp(name, "HL_GENBITCODE") == 0)
        hl_shim_compiling(strcmp(name, "HL_GENBITCODE") != 0);
    return real_getenv(name);
}

static bool has_all_symbols(const hl_compiler *compiler) {
    for (size_t i = 0; i < HL_JIT_SYMBOL_COUNT; i++)
        if (!compiler->symbols[i] && i != HL_JIT_SET_DEFAULTS)
            return false;
    return true;
}

bool hl_jit_watch(const hl_module *module) {
    hl_compiler found = {.module = *module};
    found.module.file = NULL;
    hl_module_lookup(module, NAMES, found.symbols, HL_JIT_SYMBOL_COUNT);
    if (!found.symbols[HL_JIT_GET_RUNTIMES] && !found.symbols[HL_JIT_SET_DEFAULTS])
        return false;
    if (!has_all_symbols(&found))
        found.symbols[HL_JIT_FIND_SYMBOL] = 0;
    size_t slot = 0;
    while (slot < compiler_count && compilers[slot].module.segments != module->segments)
        slot++;
    if (!real_getenv)
        real_getenv = getenv;
    if (slot == MAX_COMPILERS || !(found.symbols[HL_JIT_FIND_SYMBOL] || found.symbols[HL_JIT_SET_DEFAULTS]) ||
        !hl_module_redirect(module, "getenv", (uintptr_t)watch_getenv)) {
        hl_report(HL_LACKS_JIT);
        return true;
    }
    if (slot == compiler_count) {
        compilers[slot] = found;
        compiler_count++;
    }
    hl_report(found.symbols[HL_JIT_FIND_SYMBOL] ? HL_USES_JIT : HL_USES_JIT_DEFAULTS);
    return true;
}

void hl_jit_hook_now(void) {
    for (size_t i = 0; i < compiler_count; i++)
        hook(&compilers[i], false);
}
