/* The colours of the visible part of a Func, at no more than the screen's resolution. Only blocks whose elements
 * changed are read again, and only until a deadline, so a frame's cost does not depend on the Func or the stream. */
#pragma once

#include "monitor/analysis/model/model.h"
#include "monitor/window/canvas/shading.h"
#include "monitor/window/widgets/commands.h"

/* Sample (i, j) is the element at (x + i * step_x, y + j * step_y). */
typedef struct hl_samples {
    int64_t x, y, step_x, step_y;
    int width, height;
} hl_samples;

typedef struct hl_raster_block {
    bool stale;
    uint64_t packets;     /* The cursor when it was last up to date. */
    uint32_t millisecond; /* And the time. */
    uint32_t flashed;
} hl_raster_block;

/* When a sample was last stored and loaded, in wrapping milliseconds; 0 for long ago. */
typedef struct hl_flash {
    uint32_t stored, loaded;
} hl_flash;

/* An element that may lie between samples, as in a Func whose elements are far apart. */
typedef struct hl_dot {
    int64_t x, y;
    hl_colour colour;
} hl_dot;

/* Empty when zeroed. */
typedef struct hl_raster {
    hl_samples samples;
    hl_shading shading;
    hl_colour *colours; /* As hl_shading_colours gives them. */
    hl_flash *flashes;
    hl_raster_block *blocks;
    int block_columns, block_count, next_block;
    HL_ARRAY(hl_dot) dots;
    uint64_t epoch, clock, packets;
    uint32_t flashed;
    uint64_t lag; /* The age of the stalest block. */
} hl_raster;

typedef struct hl_moment {
    const hl_model *model;
    uint64_t epoch; /* Differs after each jump of the cursor, when all is read again and nothing flashes. */
    uint64_t now;
    uint64_t deadline; /* On hl_now()'s clock; 0 for none. */
    bool flashes;
} hl_moment;

/* Returns whether another frame would look different, though nothing happened. */
bool hl_raster_update(hl_raster *raster, const hl_func *func, const hl_shading *shading, hl_samples samples,
                      const hl_moment *moment);
void hl_raster_fini(hl_raster *raster);
/* The opaque colour of the element's sample. */
hl_colour hl_raster_colour(const hl_raster *raster, int64_t x, int64_t y);

/* Where elements lie on the screen, in pixels: element x begins at left + (x - bounds.x) * scale_x. */
typedef struct hl_raster_mapping {
    hl_bounds bounds;
    double left, top, scale_x, scale_y;
} hl_raster_mapping;

typedef enum hl_finish { HL_FINISH_PLAIN, HL_FINISH_NOT_LIVE } hl_finish;

typedef struct hl_composition {
    hl_ui_picture picture;
    hl_pixel_box part; /* Of the picture, in the screen's pixels. */
    hl_raster_mapping mapping;
    hl_finish finish;
    bool flashes, as_bars;
    uint64_t now;
    int grain; /* Pixels a point. */
} hl_composition;

/* Does not read the model. */
void hl_raster_compose(const hl_raster *raster, const hl_composition *how);

enum { HL_RASTER_BLOCK = 32, HL_FLASH_MILLISECONDS = 768 };

static inline uint32_t hl_millisecond(uint64_t time) {
    return (uint32_t)(time / 1000000);
}

static inline bool hl_flash_shows(uint32_t flash, uint32_t now) {
    return flash && now - flash < HL_FLASH_MILLISECONDS;
}
