/* Finds hlive's other files (libhlive.so, hlive-relay, hlive-window.so, hlive-demo) from the running command's own
 * place, so that both a build tree and an installation under any prefix work. */
#pragma once

#include "proto/error.h"

/* An absolute path, which the caller frees. */
char *hl_find_part(const char *name, hl_error *error);
