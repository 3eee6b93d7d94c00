/* Tells from the names of the functions that a pipeline calls whether running it again could be noticed (repeat.h). */
#pragma once

#include "proto/base/error.h"

/* Whether it is a function of Halide's runtime. */
bool hl_is_runtime_function(const char *name);
/* These two fail with the reason why a pipeline that calls the function is not repeated. */
bool hl_check_runtime_call(const char *name, hl_error *error);
/* For a function of the program or a library, of which only libm's and the likes of memcpy pass. */
bool hl_check_foreign_call(const char *name, hl_error *error);
