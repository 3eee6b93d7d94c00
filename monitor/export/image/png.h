/* Writes pictures as PNG. */
#pragma once

#include "monitor/export/image/colour.h"
#include "proto/base/error.h"

#include <stddef.h>

enum { HL_MAX_PNG_SIDE = 1000000 };

/* Rows start `stride` pixels apart. Alpha is ignored. */
bool hl_png_write(const char *path, const hl_colour *pixels, size_t width, size_t height, size_t stride,
                  hl_error *error);
/* The bytes of such a file, which the caller frees. The size must be one that a PNG can have. */
void *hl_png_encode(const hl_colour *pixels, size_t width, size_t height, size_t *size);
