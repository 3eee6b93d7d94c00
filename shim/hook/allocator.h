/* Stands in for halide_malloc and halide_free, and emits a probe for each call on the way to `next`, which is Halide's
 * allocator or the program's. `caller` is the return address into the pipeline. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef void *hl_malloc_handler(void *context, size_t size);
typedef void hl_free_handler(void *context, void *block);

void *hl_do_malloc(void *context, size_t size, uintptr_t caller, uintptr_t next);
void hl_do_free(void *context, void *block, uintptr_t caller, uintptr_t next);
