/* Hooks a runtime that was compiled into a module, for AOT pipelines and the C back end.
 *
 * Where it can, it replaces each dispatcher (code.h) by a jump to a trampoline and leaves the variable to the
 * program. Else it takes over the variable, and a handler that the program sets later displaces the shim's.
 * Callers take turns: the loader's lock sees to that. */
#pragma once

#include "shim/hook/module.h"
#include "shim/hook/runtime.h"

/* Where the parts of a runtime are; 0 for one that was not found, or that the linker dropped. */
typedef struct hl_runtime_map {
    uintptr_t variables[HL_ENTRY_COUNT], functions[HL_ENTRY_COUNT];
    uintptr_t stock_trace, trace_helper;
} hl_runtime_map;

/* `is_running` says that other threads may be in the module's code. Hooking a module again does nothing. Returns
 * whether it holds a runtime. */
bool hl_compiled_hook(const hl_module *module, bool is_running);
/* Whether the module has a hooked runtime. If so, gives its halide_trace_helper, or 0 if the linker dropped that. */
bool hl_compiled_is_in(const hl_module *module, uintptr_t *trace_helper);
/* For an executable with no runtime, which may define halide_malloc and halide_free for those of its libraries. */
void hl_compiled_hook_allocator(const hl_module *program, bool is_running);
/* Frees the runtimes of libraries that have been closed. */
void hl_compiled_sweep(void);

/* Finds a runtime that has no symbols, by what its data and code look like. */
bool hl_stripped_find(const hl_module *module, hl_runtime_map *map);
/* Whether the module holds a runtime that cannot be found so, because a sanitizer has changed those looks. */
bool hl_stripped_is_sanitized(const hl_module *module);
