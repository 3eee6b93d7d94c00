#pragma once

#include <stdbool.h>

/* Whether `program`, found through PATH, is static, has Halide in it and has no shim linked in. */
bool hl_program_needs_pipe(const char *program);
