/* Finds where JIT code lies, which Halide does not tell.
 *
 * LLVM's older JIT, in Halide 14, puts each function in a place of its own, and lists its object files for gdb. The
 * newer one tells nobody, but puts all of a module's code in one mapping. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void hl_range_visitor(void *context, uintptr_t address, size_t size, const char *name);

/* Visits each function of the module that has code at `address`. False if gdb is not told of that module. */
bool hl_jit_each_function(uintptr_t address, hl_range_visitor *visit, void *context);
/* The executable mapping that holds `address`, without the zeros at its end. */
bool hl_jit_find_mapping(uintptr_t address, uintptr_t *start, uintptr_t *end);
/* Copies from an address that may not be mapped. */
bool hl_copy_safely(void *to, uintptr_t from, size_t size);
