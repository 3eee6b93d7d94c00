/* Tells different pipelines of one name apart, such as PyTorch's, which are all called halide_kernel. A pipeline's
 * identity is a hash that is the same in every process that has the same code, and is never 0. Nothing here locks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The pipelines whose names lie in this module have that identity. Callers take turns. */
void hl_identity_add_module(uintptr_t start, uintptr_t end, uint64_t identity);

/* Halide gives the Funcs of one process different names, so a JIT pipeline is known by its name, and keeps the identity
 * of its first compilation. */
void hl_identity_add_name(const char *name, uint64_t identity);
bool hl_identity_has_name(const char *name);
uint64_t hl_identity_of_statement(const char *text, size_t length);

/* Of the pipeline whose begin event points to `name`; 0 if it is not known. */
uint64_t hl_identity_of(const char *name);
