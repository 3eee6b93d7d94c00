/* Copying between a row and records that lie a fixed distance apart. */
#pragma once

#include <stddef.h>

/* Copies `count` pieces of `size` bytes. Each pitch is the bytes from one piece's start to the next's. */
void hl_copy_strided(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t size, size_t count);
