/* Text files that are read whole, such as a profile or a .stmt. */
#pragma once

#include "proto/base/error.h"

#include <stddef.h>

/* Reads a file or a pipe of at most `limit` bytes. The caller frees the result. A message names the path. */
char *hl_read_whole(const char *path, size_t limit, size_t *size, hl_error *error);

/* A copy that ends in NUL, less any byte order mark. Fails, with the position, if the bytes hold a NUL. */
char *hl_text_copy(const char *bytes, size_t size, hl_error *error);

/* Cuts the next line out of `*rest`, in place, without its line end (LF, CRLF or CR), trailing blanks or a terminal's
 * colour codes. No-break spaces, as in text copied from a web page, become spaces. NULL after the last. */
char *hl_next_line(char **rest);

/* Puts "line L, column C" of the byte `at` in `text` before the message in `error`. Returns false. */
bool hl_fail_at(hl_error *error, const char *text, const char *at);
