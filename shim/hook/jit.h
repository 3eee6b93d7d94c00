/* Hooks Halide's JIT compiler, whose runtime is made on demand and is in no module.
 *
 * Every lowering asks getenv for HL_PERMIT_FAILED_UNROLL while it holds none of Halide's locks. The compiler's calls of
 * getenv are led through the shim, which takes that moment to hook the runtime (jit_runtime.c) or, where the compiler
 * lacks the symbols for that, to set its default handlers (jit_defaults.c). */
#pragma once

#include "shim/hook/module.h"
#include "shim/hook/runtime.h"

/* Returns whether the module holds the compiler. Calls nothing of it, since its constructors may not have run. */
bool hl_jit_watch(const hl_module *module);
/* Hooks the pipelines that are compiled already. */
void hl_jit_hook_now(void);

/* The rest is between the three files. */

typedef enum hl_jit_symbol {
    HL_JIT_SET_DEFAULTS,
    HL_JIT_POPULATE,
    HL_JIT_HOST_TARGET,
    HL_JIT_ENVIRONMENT_TARGET,
    HL_JIT_GET_RUNTIMES,
    HL_JIT_FIND_SYMBOL,
    HL_JIT_REFERENCES,
    HL_JIT_DESTROY,
    HL_JIT_SYMBOL_COUNT,
} hl_jit_symbol;

/* Halide::JITHandlers, with room for a later version to add to it. */
typedef struct hl_jit_handlers {
    uintptr_t print, allocate, release, task, par_for, error, trace, others[25];
} hl_jit_handlers;

typedef struct hl_compiler {
    hl_module module;
    uintptr_t symbols[HL_JIT_SYMBOL_COUNT];
    hl_runtime *stand_in;     /* For the default handlers, */
    hl_jit_handlers defaults; /* and those as they were last set. */
} hl_compiler;

/* False if this compiler does not allow it. Without `create`, a runtime that is not there yet is left for later. */
bool hl_jit_hook_runtime(const hl_compiler *compiler, bool create);
void hl_jit_hook_defaults(hl_compiler *compiler);

/* Threads compile at once, and none may go on until the hooks are in. Never held across a call that can wait. */
void hl_jit_lock(void);
void hl_jit_unlock(void);
