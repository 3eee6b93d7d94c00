#include "monitor/export/image/png.h"

#include "monitor/text/outfile.h"
#include "proto/base/alloc.h"

#include <png.h>
#include <stdlib.h>

static uint8_t *rgb_of(const hl_colour *pixels, size_t width, size_t height, size_t stride) {
    uint8_t *bytes = hl_realloc(NULL, width * height, 3), *at = bytes;
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            for (int shift = 16; shift >= 0; shift -= 8)
                *at++ = (uint8_t)(pixels[y * stride + x] >> shift);
    return bytes;
}

static png_image image_of(size_t width, size_t height) {
    return (png_image){
        .version = PNG_IMAGE_VERSION, .width = (uint32_t)width, .height = (uint32_t)height, .format = PNG_FORMAT_RGB};
}

bool hl_png_write(const char *path, const hl_colour *pixels, size_t width, size_t height, size_t stride,
                  hl_error *error) {
    if (!width || !height || width > HL_MAX_PNG_SIDE || height > HL_MAX_PNG_SIDE)
        return hl_fail(error, "cannot write %s: a PNG has 1 to %d pixels a side, not %zux%zu", path, HL_MAX_PNG_SIDE,
                       width, height);
    FILE *file = hl_outfile_open(path, error);
    if (!file)
        return false;
    uint8_t *bytes = rgb_of(pixels, width, height, stride);
    png_image image = image_of(width, height);
    bool encoded = png_image_write_to_stdio(&image, file, 0, bytes, 0, NULL);
    bool written =
        hl_outfile_close(file, path, error) && (encoded || hl_fail(error, "cannot write %s: %s", path, image.message));
    free(bytes);
    return written;
}

void *hl_png_encode(const hl_colour *pixels, size_t width, size_t height, size_t *size) {
    uint8_t *bytes = rgb_of(pixels, width, height, width);
    png_image image = image_of(width, height);
    png_alloc_size_t room = PNG_IMAGE_PNG_SIZE_MAX(image);
    void *file = hl_alloc(room, 1);
    if (!png_image_write_to_memory(&image, file, &room, 0, bytes, 0, NULL))
        hl_out_of_memory();
    free(bytes);
    *size = room;
    return file;
}
