/* Halide keeps names unique within a process by a suffix: a pipeline built again has the Func "blur_x$1", and is itself
 * "blur_y_1". These compare names across such runs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool hl_same_func_name(const char *a, const char *b);
bool hl_same_pipeline_name(const char *a, const char *b);
/* Of the name without such a suffix. */
size_t hl_func_stem_length(const char *name);
size_t hl_pipeline_stem_length(const char *name);
