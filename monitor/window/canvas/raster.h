/* The colours of the visible part of a Func, at no more than the screen's resolution. It is kept up to date in passes.
 * A pass searches the Func's tiles for those that changed, and reads the samples over them again. It stops when the
 * frame's budget is spent and goes on in the next, so a frame's cost does not depend on the Func or the stream. */
#pragma once

#include "monitor/analysis/model/model.h"
#include "monitor/window/canvas/budget.h"
#include "monitor/window/canvas/shading.h"
#include "monitor/window/widgets/ui.h"

/* Sample (i, j) is the element at (x + i * step_x, y + j * step_y). */
typedef struct hl_samples {
    int64_t x, y, step_x, step_y;
    int width, height;
} hl_samples;

/* A square of HL_RASTER_BLOCK samples a side. */
typedef struct hl_raster_block {
    int top, bottom;  /* Its rows from `top` up to `bottom` must be read again. */
    uint32_t flashed; /* When any of its samples last did. */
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
typedef HL_ARRAY(hl_dot) hl_dots;

/* One frame, on the model's clock, as the cursor's position, and in time; the latter is 0 if unknown. */
typedef struct hl_frame_stamp {
    uint64_t clock, packets;
    uint32_t millisecond;
} hl_frame_stamp;

/* Empty when zeroed. */
typedef struct hl_raster {
    hl_samples samples;
    hl_shading shading;
    hl_colour *colours; /* As hl_shading_colours gives them. */
    hl_flash *flashes;
    hl_raster_block *blocks;
    int block_columns, block_count;
    hl_dots dots;
    uint32_t flashed;
    uint64_t epoch;
    uint64_t version; /* The time of the latest frame that changed it. */
    uint64_t lag;     /* How far it is behind the model. */

    /* The pass, which brings it from `shown` to at least `goal`. */
    hl_frame_stamp shown, goal;
    int stale_blocks, next_block;
    bool searching;
    size_t next_tile, dots_tried;
    hl_dots found;
} hl_raster;

typedef struct hl_moment {
    const hl_model *model;
    uint64_t epoch; /* Differs after each jump of the cursor, when all is read again and nothing flashes. */
    uint64_t now;
    bool flashes;
    hl_time_budget budget;
} hl_moment;

/* Returns whether another frame would look different, though nothing happened. */
bool hl_raster_update(hl_raster *raster, const hl_func *func, const hl_shading *shading, hl_samples samples,
                      hl_moment *moment);
void hl_raster_fini(hl_raster *raster);
/* The opaque colour of the element's sample. */
hl_colour hl_raster_colour(const hl_raster *raster, int64_t x, int64_t y);

/* raster_read.c. At most a block of samples; the rows of `colours` are `stride` apart. */
void hl_samples_read(const hl_func *func, const hl_shading *shading, hl_samples s, hl_colour *colours, int stride);
/* Reads a few of the stale rows of the block at that index. */
void hl_raster_read_rows(hl_raster *raster, const hl_func *func, int index, const hl_moment *moment);

/* Where elements lie on the screen, in pixels: element x begins at left + (x - bounds.x) * scale_x. */
typedef struct hl_raster_mapping {
    hl_bounds bounds;
    double left, top, scale_x, scale_y;
} hl_raster_mapping;

/* A raster on the screen, for hl_ui_picture. It has no padding, since its bytes are compared. */
typedef struct hl_composition {
    const hl_raster *raster;
    uint64_t version; /* The raster's. */
    hl_raster_mapping mapping;
    hl_pixel_box box;
    uint32_t millisecond; /* By which flashes fade; 0 for none. */
    uint16_t grain;       /* Pixels a point. */
    bool not_live, as_bars;
} hl_composition;

/* Paints an hl_composition. It does not read the model. */
hl_painter hl_raster_compose;

enum { HL_RASTER_BLOCK = 32, HL_FLASH_MILLISECONDS = 768 };

static inline uint32_t hl_millisecond(uint64_t time) {
    return (uint32_t)(time / 1000000);
}

static inline bool hl_flash_shows(uint32_t flash, uint32_t now) {
    return flash && now - flash < HL_FLASH_MILLISECONDS;
}
