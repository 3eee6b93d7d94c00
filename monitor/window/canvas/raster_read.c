/* Reads a raster's colours and flashes from the model. */
#include "monitor/window/canvas/raster.h"

#include <math.h>

enum { BLOCK = HL_RASTER_BLOCK, BLOCK_CELLS = BLOCK * BLOCK, ROWS_A_PIECE = 8, MOST_FAULT_STEP = 32 };
enum { LATEST_FLASH_MILLISECONDS = 80 };

static void read_samples(const hl_func *func, const hl_slice *slice, hl_field field, hl_samples s, double *numbers,
                         bool *touched) {
    int rows = s.step_x == s.step_y ? s.height : 1;
    for (int j = 0; j < s.height; j += rows) {
        hl_area area = {s.x, s.y + j * s.step_y, (uint32_t)s.width, (uint32_t)rows, (uint32_t)s.step_x};
        hl_func_read(func, slice, field, area, numbers + j * s.width, touched + j * s.width);
    }
}

void hl_samples_read(const hl_func *func, const hl_shading *shading, hl_samples s, hl_colour *colours, int stride) {
    double numbers[3 * BLOCK_CELLS];
    bool touched[3 * BLOCK_CELLS];
    for (unsigned plane = 0; plane < hl_shading_planes(shading); plane++) {
        hl_slice slice = hl_shading_plane(shading, plane);
        read_samples(func, &slice, shading->field, s, numbers + plane * BLOCK_CELLS, touched + plane * BLOCK_CELLS);
    }
    for (int j = 0; j < s.height; j++)
        hl_shading_colours(shading, numbers + j * s.width, touched + j * s.width, (size_t)s.width, BLOCK_CELLS,
                           colours + j * stride);
}

/* Packets have no times, so those since the last pass are spread evenly over the time since. */
static void read_flashes(hl_raster *raster, const hl_func *func, hl_raster_block *block, hl_samples s, int first,
                         bool stores, const hl_moment *moment) {
    double packets[BLOCK_CELLS];
    bool touched[BLOCK_CELLS];
    uint32_t now = hl_millisecond(moment->now);
    double since = (double)raster->shown.packets, latest = (double)moment->model->packets - 1;
    double pace = HL_MIN(now - raster->shown.millisecond, 100) / (latest - since + 1);
    read_samples(func, &raster->shading.slice, stores ? HL_FIELD_STORED_AT : HL_FIELD_LOADED_AT, s, packets, touched);
    for (int j = 0; j < s.height; j++) {
        hl_flash *row = raster->flashes + first + j * raster->samples.width;
        for (int i = 0; i < s.width; i++) {
            double packet = packets[j * s.width + i];
            if (!touched[j * s.width + i] || packet < since)
                continue;
            uint32_t then = now - (uint32_t)(HL_MAX(0, latest - packet) * pace);
            *(stores ? &row[i].stored : &row[i].loaded) = then ? then : UINT32_MAX;
            raster->flashed = block->flashed = now ? now : UINT32_MAX;
        }
    }
}

static void blot(hl_colour *colours, int stride, hl_samples s, int i, int j, hl_colour colour) {
    for (int y = HL_MAX(j - 1, 0); y <= HL_MIN(j + 1, s.height - 1); y++)
        for (int x = HL_MAX(i - 1, 0); x <= HL_MIN(i + 1, s.width - 1); x++)
            colours[y * stride + x] = colour;
}

/* One NaN is what the user is looking for, so it must not fall between samples: a Func that has any is read in full. */
static bool has_hidden_faults(const hl_func *func, const hl_raster *raster) {
    int64_t step = HL_MAX(raster->samples.step_x, raster->samples.step_y);
    return raster->shading.overlays && raster->shading.field == HL_FIELD_VALUE && step > 1 && step <= MOST_FAULT_STEP &&
           (func->figures.nan_stores || func->figures.inf_stores);
}

static void mark_faults(const hl_func *func, const hl_shading *shading, hl_samples s, hl_colour *colours, int stride) {
    double numbers[BLOCK_CELLS];
    bool touched[BLOCK_CELLS];
    int64_t width = s.width * s.step_x, height = s.height * s.step_y;
    for (int64_t top = 0; top < height; top += BLOCK) {
        for (int64_t left = 0; left < width; left += BLOCK) {
            hl_area area = {s.x + left, s.y + top, (uint32_t)HL_MIN(BLOCK, width - left),
                            (uint32_t)HL_MIN(BLOCK, height - top), 1};
            hl_func_read(func, &shading->slice, HL_FIELD_VALUE, area, numbers, touched);
            for (uint32_t n = 0; n < area.width * area.height; n++)
                if (!isfinite(numbers[n]))
                    blot(colours, stride, s, (int)((left + n % area.width) / s.step_x),
                         (int)((top + n / area.width) / s.step_y), isnan(numbers[n]) ? HL_COLOUR_NAN : HL_COLOUR_INF);
        }
    }
}

void hl_raster_read_rows(hl_raster *raster, const hl_func *func, int index, const hl_moment *moment) {
    hl_raster_block *block = &raster->blocks[index];
    hl_samples s = raster->samples;
    /* A fault's mark spreads over rows, so then the block is read whole. */
    bool faults = has_hidden_faults(func, raster);
    int top = faults ? 0 : block->top, bottom = faults ? BLOCK : HL_MIN(block->bottom, top + ROWS_A_PIECE);
    int i = index % raster->block_columns * BLOCK, j = index / raster->block_columns * BLOCK + top;
    int stride = s.width, first = j * stride + i;
    s = (hl_samples){s.x + i * s.step_x, s.y + j * s.step_y,         s.step_x,
                     s.step_y,           HL_MIN(BLOCK, s.width - i), HL_MIN(bottom - top, s.height - j)};
    hl_samples_read(func, &raster->shading, s, raster->colours + first, stride);
    if (faults)
        mark_faults(func, &raster->shading, s, raster->colours + first, stride);
    block->top = bottom;
    raster->stale_blocks -= block->top >= block->bottom;
    raster->version = moment->now;
    /* Flashes cost more to read than colours, so a pass that has fallen behind leaves them out. */
    bool late = hl_millisecond(moment->now) - raster->goal.millisecond > LATEST_FLASH_MILLISECONDS;
    if (!moment->flashes || late || moment->model->packets <= raster->shown.packets)
        return;
    if (func->figures.stores && func->figures.last_store >= raster->shown.packets)
        read_flashes(raster, func, block, s, first, true, moment);
    if (func->figures.loads && func->figures.last_load >= raster->shown.packets)
        read_flashes(raster, func, block, s, first, false, moment);
}
