/* Describes a JIT pipeline's Funcs, with their definitions and schedules, as proto/trace/funcs_section.h has it. It
 * takes no C++ compiler: libHalide's accessors lead to a few plain structs, which are read with care (jit_ir.h). */
#pragma once

#include "shim/hook/cxx.h"
#include "shim/hook/jit.h"

/* `outputs` is a std::vector of Functions. NULL if this Halide's symbols or layouts are not known, or an expression is
 * too large. The caller frees the text. */
char *hl_jit_describe_funcs(const hl_compiler *compiler, const hl_cxx_vector *outputs);
