#include "monitor/export/image/png.h"

#include "monitor/text/outfile.h"
#include "proto/base/alloc.h"

#include <png.h>
#include <stdlib.h>

bool hl_png_write(const char *path, const hl_colour *pixels, size_t width, size_t height, size_t stride,
                  hl_error *error) {
    if (!width || !height || width > HL_MAX_PNG_SIDE || height > HL_MAX_PNG_SIDE)
        return hl_fail(error, "cannot write %s: a PNG has 1 to %d pixels a side, not %zux%zu", path, HL_MAX_PNG_SIDE,
                       width, height);
    FILE *file = hl_outfile_open(path, error);
    if (!file)
        return false;
    uint8_t *bytes = hl_realloc(NULL, width * height, 3), *at = bytes;
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            for (int shift = 16; shift >= 0; shift -= 8)
                *at++ = (uint8_t)(pixels[y * stride + x] >> shift);
    png_image image = {
        .version = PNG_IMAGE_VERSION, .width = (uint32_t)width, .height = (uint32_t)height, .format = PNG_FORMAT_RGB};
    bool encoded = png_image_write_to_stdio(&image, file, 0, bytes, 0, NULL);
    bool written =
        hl_outfile_close(file, path, error) && (encoded || hl_fail(error, "cannot write %s: %s", path, image.message));
    free(bytes);
    return written;
}
