/* All that the hooks know about machine code: x86-64 and aarch64. Any other processor gets the latter's
 * patterns, which match nothing there.
 *
 * A *dispatcher* is one of Halide's entry points, such as halide_trace, whose whole body is a jump through a variable
 * that the program may set. */
#pragma once

#include "shim/hook/module.h"

/* The variable of the dispatcher at `address`, which may be in another module; NULL if no dispatcher is there. */
uintptr_t *hl_code_dispatcher_variable(const hl_module *module, uintptr_t address);
/* Whether the function at `address` starts by taking the address of `variable`. That is how a dispatcher is known that
 * Halide's asan or tsan feature has instrumented, once its symbol has been found. x86-64 only. */
bool hl_code_starts_with_variable(const hl_module *module, uintptr_t address, const uintptr_t *variable);
/* Whether these are the bodies of halide_default_do_task and halide_default_do_loop_task. */
bool hl_code_is_stock_tasks(const hl_module *module, uintptr_t task, uintptr_t loop_task);
/* The start of the first function in that range that calls `callee` early on, or 0. x86-64 only. */
uintptr_t hl_code_find_caller(const hl_module *module, uintptr_t start, uintptr_t end, uintptr_t callee);
/* Whether this is the body of halide_default_free. */
bool hl_code_is_stock_free(const hl_module *module, uintptr_t function);

/* The writes fail where the system forbids writable code. No thread may be running the code that they change. */

/* Replaces a dispatcher by a jump. */
bool hl_code_write_jump(uintptr_t dispatcher, uintptr_t to);
bool hl_code_jumps_to(const hl_module *module, uintptr_t address, uintptr_t to);
/* Finds the direct call of `callee` in the short function `caller`, and makes it call `to`. x86-64 only. */
bool hl_code_redirect_call(const hl_module *module, uintptr_t caller, uintptr_t callee, uintptr_t to);
