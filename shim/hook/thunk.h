/* Small functions made at run time, for hooks that are given no argument of the shim's choosing and of which there may
 * be any number. A thunk leaves a pointer in hl_thunk_context and jumps to its target, with the caller's arguments. The
 * target may be variadic. x86-64 only. Callers take turns. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For the target to read before it calls anything. */
extern __attribute__((visibility("hidden"))) _Thread_local void *hl_thunk_context
    __attribute__((tls_model("initial-exec")));

/* Its address, or 0 if there can be none. */
uintptr_t hl_thunk_make(uintptr_t target, void *context);
/* Its place is used again. Takes 0 too. */
void hl_thunk_free(uintptr_t thunk);
/* Whether the function at that address is one. */
bool hl_is_thunk(uintptr_t function);
