/* The twin of a JIT pipeline: the same Funcs and arguments, compiled with tracing, to make a captured run in its place
 * (capture.h). It takes no C++ compiler, only the program's own libHalide. Each compilation leaves a recipe, and a twin
 * is compiled from that when a run is first asked for. */
#pragma once

#include "shim/call.h"
#include "shim/hook/jit_recipe.h"

typedef struct hl_jit_twin hl_jit_twin;

/* After `lower` has made `module`. */
void hl_jit_twin_prepare(const hl_compiler *compiler, const void *module, const hl_jit_lowering *given);
/* Once that Module has become code, on the same thread: what was prepared for it, or NULL. `dependencies` are the
 * JITModules of its extern functions. */
hl_jit_twin *hl_jit_twin_take(const void *module, const hl_cxx_vector *dependencies);
void hl_jit_twin_free(hl_jit_twin *twin);
/* What the pipeline was lowered from; NULL if there is no twin, or it has no recipe. */
const hl_jit_lowering *hl_jit_twin_lowering(const hl_jit_twin *twin);

/* The `make_twin` and `is_pure` of an hl_jit_pipeline's callee. The second is in jit_effects.c. */
hl_argv_function *hl_jit_make_twin(hl_callee *callee, hl_capture_level level, hl_error *why_not);
bool hl_jit_is_pure(const hl_callee *callee, void *const *arguments, hl_error *why_not);
/* What a trial compiles the pipeline from; or NULL. */
const hl_jit_lowering *hl_jit_twin_source(const hl_callee *callee, const hl_cxx_vector **dependencies,
                                          hl_error *why_not);
/* Whether the pipeline was given extern functions, or may have been. */
bool hl_jit_twin_has_externs(const hl_jit_twin *twin);
