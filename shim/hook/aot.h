/* Sees each call of the pipelines that were compiled into a module, by a detour on each, and passes it to call.h.
 *
 * Nothing is installed under a watcher who wants no probes. With no watcher it is, since no code of the shim's would
 * run when one came; a call then costs two jumps more. Callers take turns: the loader's lock sees to that. */
#pragma once

#include "proto/base/error.h"
#include "shim/hook/module.h"

/* The module's file must have been opened, if it can be. `is_running` says that other threads may be in its code.
 * `trace_helper` is its own halide_trace_helper, or 0. Hooking a module again does nothing. */
void hl_aot_hook(const hl_module *module, uintptr_t trace_helper, bool is_running);
/* Forgets the pipelines of libraries that have been closed. */
void hl_aot_sweep(void);
/* From any thread. */
bool hl_aot_is_hooked(uintptr_t function);

/* aot_effects.c: the `is_pure` of call.h, for the pipeline whose function is at `entry`. */
bool hl_aot_is_pure(uintptr_t entry, const char *name, hl_error *why_not);
