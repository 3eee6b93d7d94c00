/* Finds hlive's other files, such as libhlive.so and hlive-relay. However hlive was built or installed, they lie in
 * the folder of the command's real file. CMake's hlive_add_parts puts them there. */
#pragma once

#include "proto/base/error.h"

/* An absolute path, which the caller frees. */
char *hl_find_part(const char *name, hl_error *error);
