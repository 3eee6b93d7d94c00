/* Draws a raster's samples as pixels, with flashes and the marks of liveness. */
#include "monitor/window/canvas/raster.h"
#include "proto/base/dispatch.h"

#include <stdlib.h>
#include <string.h>

enum { STORE_STRENGTH = 235, LOAD_STRENGTH = 165, NOT_LIVE_DIMMING = 84, HATCH_PERIOD = 7 };

#define BAR_COLOUR 0xffb9c2d0U

/* Along one axis: the sample under pixel p is the whole part of p * slope + offset. */
typedef struct ruler {
    double slope, offset, last;
} ruler;

static ruler ruler_of(double edge, double scale, int64_t origin, int64_t first, int64_t step, int count) {
    return (ruler){1 / (scale * (double)step), ((0.5 - edge) / scale + (double)(origin - first)) / (double)step,
                   count - 1};
}

static int sample_under(ruler along, int pixel) {
    double sample = pixel * along.slope + along.offset;
    return (int)HL_MAX(0, HL_MIN(along.last, sample));
}

/* Free of branches, so that it vectorizes. */
static inline uint32_t fading(uint32_t flash, uint32_t now, uint32_t strength) {
    uint32_t age = (now - flash) | (0U - (flash == 0));
    uint32_t left = (HL_FLASH_MILLISECONDS - HL_MIN(age, HL_FLASH_MILLISECONDS)) * (65536 / HL_FLASH_MILLISECONDS) >> 8;
    return left * left * strength >> 16;
}

HL_INLINE void add_flashes(hl_colour *restrict out, const hl_flash *restrict flashes, int count, uint32_t now) {
    for (int i = 0; i < count; i++)
        out[i] = hl_blend(hl_blend(out[i], HL_COLOUR_LOAD, fading(flashes[i].loaded, now, LOAD_STRENGTH)),
                          HL_COLOUR_STORE, fading(flashes[i].stored, now, STORE_STRENGTH));
}

/* Samples `from` to `to` of a row, with all that is laid over them. `height` is the row's on a bar's scale. */
HL_INLINE void finish_row(const hl_composition *how, int row, int from, int to, uint32_t height,
                          hl_colour *restrict out) {
    const hl_raster *raster = how->raster;
    const hl_colour *colours = raster->colours + row * raster->samples.width;
    uint32_t dimming = how->not_live ? NOT_LIVE_DIMMING : 0;
    for (int i = from; i <= to; i++)
        out[i] = dimming ? hl_blend(colours[i], HL_COLOUR_UNTOUCHED, dimming) : colours[i] | 0xff000000U;
    for (int i = from; height && i <= to; i++) {
        uint32_t level = colours[i] >> 24;
        bool gray = raster->shading.mode == HL_MODE_GRAYSCALE && (colours[i] & 0xffffffU) == level * 0x010101U;
        if (level && (level < height || gray))
            out[i] = hl_blend(level < height ? 0xff000000U : BAR_COLOUR, HL_COLOUR_UNTOUCHED, dimming);
    }
    uint32_t now = how->millisecond;
    const hl_flash *flashes = raster->flashes + row * raster->samples.width;
    const hl_raster_block *blocks = raster->blocks + row / HL_RASTER_BLOCK * raster->block_columns;
    for (int b = from / HL_RASTER_BLOCK; now && b <= to / HL_RASTER_BLOCK; b++) {
        int first = HL_MAX(from, b * HL_RASTER_BLOCK), end = HL_MIN(to + 1, (b + 1) * HL_RASTER_BLOCK);
        if (hl_flash_shows(blocks[b].flashed, now))
            add_flashes(out + first, flashes + first, end - first, now);
    }
}

static void hatch(const hl_composition *how, hl_surface out, hl_pixel_box part) {
    int period = HATCH_PERIOD * how->grain;
    for (int y = part.y0; y < part.y1; y++) {
        hl_colour *row = hl_surface_row(out, y) + part.x0;
        for (int x = -((part.x0 + y) % period); x < part.x1 - part.x0; x += period)
            for (int i = HL_MAX(x, 0); i < HL_MIN(x + how->grain, part.x1 - part.x0); i++)
                row[i] = hl_blend(row[i], HL_COLOUR_GROUND, 130);
    }
}

static void draw_dots(const hl_composition *how, hl_surface out, hl_pixel_box part) {
    const hl_raster_mapping *map = &how->mapping;
    hl_pixel_box box = how->box;
    int reach = how->raster->samples.step_x > HL_RASTER_BLOCK ? 3 * how->grain : 0;
    for (size_t i = 0; i < how->raster->dots.count; i++) {
        hl_dot dot = how->raster->dots.items[i];
        double across = map->left + ((double)(dot.x - map->bounds.x) + 0.5) * map->scale_x;
        double down = map->top + ((double)(dot.y - map->bounds.y) + 0.5) * map->scale_y;
        if (across < box.x0 - 1 || across > box.x1 + 1 || down < box.y0 - 1 || down > box.y1 + 1)
            continue;
        int x = HL_MAX(box.x0 + reach, HL_MIN(box.x1 - 1 - reach, (int)across));
        int y = HL_MAX(box.y0 + reach, HL_MIN(box.y1 - 1 - reach, (int)down));
        /* A light rim shows a dark dot. */
        for (int py = HL_MAX(part.y0, y - reach); py < HL_MIN(part.y1, y + reach + 1); py++)
            for (int px = HL_MAX(part.x0, x - reach); px < HL_MIN(part.x1, x + reach + 1); px++)
                hl_surface_row(out, py)[px] =
                    reach && HL_MAX(abs(px - x), abs(py - y)) == reach ? HL_COLOUR_DIM : dot.colour | 0xff000000U;
    }
}

HL_INLINE void draw_samples_body(const hl_composition *how, hl_surface out, hl_pixel_box part) {
    const hl_raster_mapping *map = &how->mapping;
    hl_samples s = how->raster->samples;
    int width = part.x1 - part.x0;
    int *restrict columns = hl_realloc(NULL, (size_t)width, sizeof *columns);
    hl_colour *restrict finished = hl_realloc(NULL, (size_t)s.width, sizeof *finished);
    ruler across = ruler_of(map->left, map->scale_x, map->bounds.x, s.x, s.step_x, s.width);
    ruler down = ruler_of(map->top, map->scale_y, map->bounds.y, s.y, s.step_y, s.height);
    for (int x = 0; x < width; x++)
        columns[x] = sample_under(across, part.x0 + x);
    for (int y = part.y0, previous = -1; y < part.y1; y++) {
        int row = sample_under(down, y);
        hl_colour *pixels = hl_surface_row(out, y) + part.x0;
        if (row == previous && !how->as_bars) {
            memcpy(pixels, pixels - out.stride, (size_t)width * sizeof *pixels);
            continue;
        }
        /* The bars stand on a strip of the plain colours, a quarter of the height. */
        double height = how->as_bars ? (0.75 - ((double)y + 0.5 - map->top) / map->scale_y) / 0.75 * 255 : 0;
        finish_row(how, row, columns[0], columns[width - 1], height > 0 ? (uint32_t)height + 1 : 0, finished);
        for (int x = 0; x < width; x++)
            pixels[x] = finished[columns[x]];
        previous = row;
    }
    free(columns);
    free(finished);
}
HL_DISPATCHED(void, draw_samples, , (const hl_composition *how, hl_surface out, hl_pixel_box part), (how, out, part))

void hl_raster_compose(const void *what, hl_surface out, hl_pixel_box part) {
    const hl_composition *how = what;
    draw_samples(how, out, part);
    if (how->not_live)
        hatch(how, out, part);
    draw_dots(how, out, part);
}
