/* A file that a command writes through stdio: write freely, and learn of any failure when closing it. */
#pragma once

#include "proto/base/error.h"

#include <stdio.h>

bool hl_is_stdout(const char *path);

/* Replaces whatever is there, so ask hl_may_overwrite first about a path that is the user's. */
FILE *hl_outfile_open(const char *path, hl_error *error);
/* Closes it, whatever it returns. */
bool hl_outfile_close(FILE *file, const char *path, hl_error *error);
/* A whole file of text at once. */
bool hl_outfile_write(const char *path, const char *text, hl_error *error);
