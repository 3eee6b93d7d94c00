/* Keeps a raster up to date with the model. */
#include "monitor/window/canvas/raster.h"

#include "proto/os/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK = HL_RASTER_BLOCK,
    BLOCK_CELLS = BLOCK * BLOCK,
    MAX_DOTS = 8192,
    LEAST_DOT_STEP = 4,
    MOST_FAULT_STEP = 32
};

void hl_raster_fini(hl_raster *raster) {
    free(raster->colours);
    free(raster->flashes);
    free(raster->blocks);
    free(raster->dots.items);
    *raster = (hl_raster){0};
}

/* The sample that stands for an element, along one axis, or -1. */
static int sample_at(int64_t element, int64_t first, int64_t step, int count) {
    return element >= first && (element - first) / step < count ? (int)((element - first) / step) : -1;
}

hl_colour hl_raster_colour(const hl_raster *raster, int64_t x, int64_t y) {
    hl_samples s = raster->samples;
    int i = sample_at(x, s.x, s.step_x, s.width), j = sample_at(y, s.y, s.step_y, s.height);
    return i < 0 || j < 0 ? HL_COLOUR_UNTOUCHED : raster->colours[j * s.width + i] | 0xff000000U;
}

/* What was on show stays, stretched, until it has been read again, so that panning and zooming never flicker. */
static void resample(hl_raster *raster, hl_samples to) {
    hl_samples from = raster->samples;
    size_t count = (size_t)to.width * (size_t)to.height;
    hl_colour *colours = hl_realloc(NULL, count, sizeof *colours);
    hl_flash *flashes = hl_alloc(count, sizeof *flashes);
    int *columns = hl_alloc((size_t)to.width, sizeof *columns);
    for (int i = 0; i < to.width; i++)
        columns[i] = raster->colours ? sample_at(to.x + i * to.step_x, from.x, from.step_x, from.width) : -1;
    for (int j = 0; j < to.height; j++) {
        int row = raster->colours ? sample_at(to.y + j * to.step_y, from.y, from.step_y, from.height) : -1;
        for (int i = 0; i < to.width; i++) {
            bool known = row >= 0 && columns[i] >= 0;
            colours[j * to.width + i] =
                known ? raster->colours[row * from.width + columns[i]] : HL_COLOUR_UNTOUCHED & 0xffffffU;
            if (known && raster->flashed)
                flashes[j * to.width + i] = raster->flashes[row * from.width + columns[i]];
        }
    }
    free(columns);
    free(raster->colours);
    free(raster->flashes);
    hl_raster_block block = {.packets = raster->packets, .flashed = raster->flashed};
    raster->colours = colours;
    raster->flashes = flashes;
    raster->samples = to;
    raster->block_columns = (to.width + BLOCK - 1) / BLOCK;
    raster->block_count = raster->block_columns * ((to.height + BLOCK - 1) / BLOCK);
    raster->blocks = hl_realloc(raster->blocks, (size_t)raster->block_count, sizeof block);
    for (int i = 0; i < raster->block_count; i++)
        raster->blocks[i] = block;
}

/* The blocks whose samples stand for `length` elements from `start`, along one axis. */
static bool blocks_over(int64_t start, int64_t length, int64_t first, int64_t step, int count, int *from, int *to) {
    if (start + length <= first)
        return false;
    int64_t low = HL_MAX(0, start - first) / step;
    int64_t high = HL_MIN((start + length - 1 - first) / step, count - 1);
    *from = (int)(HL_MIN(low, count) / BLOCK);
    *to = (int)(high / BLOCK);
    return low <= high;
}

static void mark_changes(hl_raster *raster, const hl_func *func) {
    const hl_tiles *tiles = &func->parts.items[raster->shading.slice.part]->tiles;
    hl_samples s = raster->samples;
    for (size_t t = 0; t < tiles->all.count; t++) {
        const hl_tile *tile = tiles->all.items[t];
        hl_area area;
        int left, right, top, bottom;
        if (tile->changed <= raster->clock || !hl_tile_area(func, &raster->shading.slice, tile, &area) ||
            !blocks_over(area.x, area.width, s.x, s.step_x, s.width, &left, &right) ||
            !blocks_over(area.y, area.height, s.y, s.step_y, s.height, &top, &bottom))
            continue;
        for (int j = top; j <= bottom; j++)
            for (int i = left; i <= right; i++)
                raster->blocks[j * raster->block_columns + i].stale = true;
    }
}

static void read_samples(const hl_func *func, const hl_slice *slice, hl_field field, hl_samples s, double *numbers,
                         bool *touched) {
    int rows = s.step_x == s.step_y ? s.height : 1;
    for (int j = 0; j < s.height; j += rows) {
        hl_area area = {s.x, s.y + j * s.step_y, (uint32_t)s.width, (uint32_t)rows, (uint32_t)s.step_x};
        hl_func_read(func, slice, field, area, numbers + j * s.width, touched + j * s.width);
    }
}

/* At most a block. The rows of `colours` are `stride` apart. */
static void read_colours(const hl_func *func, const hl_shading *shading, hl_samples s, hl_colour *colours, int stride) {
    double numbers[3 * BLOCK_CELLS];
    bool touched[3 * BLOCK_CELLS];
    if (!func)
        memset(touched, 0, sizeof touched);
    for (unsigned plane = 0; plane < hl_shading_planes(shading); plane++) {
        hl_slice slice = hl_shading_plane(shading, plane);
        if (func)
            read_samples(func, &slice, shading->field, s, numbers + plane * BLOCK_CELLS, touched + plane * BLOCK_CELLS);
        else
            memset(numbers + plane * BLOCK_CELLS, 0, BLOCK_CELLS * sizeof *numbers);
    }
    for (int j = 0; j < s.height; j++)
        hl_shading_colours(shading, numbers + j * s.width, touched + j * s.width, (size_t)s.width, BLOCK_CELLS,
                           colours + j * stride);
}

/* Packets have no times, so those since the block was last read are spread evenly over the time since. */
static void read_flashes(hl_raster *raster, const hl_func *func, hl_raster_block *block, hl_samples s, int first,
                         bool stores, const hl_moment *moment) {
    double packets[BLOCK_CELLS];
    bool touched[BLOCK_CELLS];
    uint32_t now = hl_millisecond(moment->now);
    double since = (double)block->packets, latest = (double)moment->model->packets - 1;
    double pace = HL_MIN(now - block->millisecond, 100) / (latest - since + 1);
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
static void mark_faults(const hl_func *func, const hl_shading *shading, hl_samples s, hl_colour *colours, int stride) {
    double numbers[BLOCK_CELLS];
    bool touched[BLOCK_CELLS];
    int64_t step = HL_MAX(s.step_x, s.step_y), width = s.width * s.step_x, height = s.height * s.step_y;
    if (!shading->overlays || shading->field != HL_FIELD_VALUE || step == 1 || step > MOST_FAULT_STEP ||
        !(func->figures.nan_stores || func->figures.inf_stores))
        return;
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

static void read_block(hl_raster *raster, const hl_func *func, int index, const hl_moment *moment) {
    hl_raster_block *block = &raster->blocks[index];
    hl_samples s = raster->samples;
    int i = index % raster->block_columns * BLOCK, j = index / raster->block_columns * BLOCK, first = j * s.width + i;
    s.x += i * s.step_x;
    s.y += j * s.step_y;
    s.width = HL_MIN(BLOCK, s.width - i);
    s.height = HL_MIN(BLOCK, s.height - j);
    read_colours(func, &raster->shading, s, raster->colours + first, raster->samples.width);
    if (func)
        mark_faults(func, &raster->shading, s, raster->colours + first, raster->samples.width);
    block->stale = false;
    if (!func || !moment->flashes || moment->model->packets <= block->packets)
        return;
    if (func->figures.stores && func->figures.last_store >= block->packets)
        read_flashes(raster, func, block, s, first, true, moment);
    if (func->figures.loads && func->figures.last_load >= block->packets)
        read_flashes(raster, func, block, s, first, false, moment);
}

static void add_dot(hl_raster *raster, const hl_func *func, const int32_t *coords) {
    const hl_slice *slice = &raster->shading.slice;
    hl_dot dot = {slice->x_axis < 0 ? 0 : coords[slice->x_axis], slice->y_axis < 0 ? 0 : coords[slice->y_axis], 0};
    read_colours(func, &raster->shading, (hl_samples){dot.x, dot.y, 1, 1, 1, 1}, &dot.colour, 1);
    if (dot.colour >> 24)
        HL_PUSH(raster->dots, dot);
}

static void find_dots(hl_raster *raster, const hl_func *func) {
    int64_t step = HL_MAX(raster->samples.step_x, raster->samples.step_y);
    raster->dots.count = 0;
    if (!func || step < LEAST_DOT_STEP)
        return;
    const hl_tiles *tiles = &func->parts.items[raster->shading.slice.part]->tiles;
    /* A full tile is lost between samples too, where the tiles cover little of the whole. */
    bool scattered = step > BLOCK && tiles->all.count < (size_t)raster->samples.width * (size_t)raster->samples.height;
    for (size_t t = 0, tries = 0; t < tiles->all.count && tries < MAX_DOTS; t++) {
        const hl_tile *tile = tiles->all.items[t];
        size_t before = raster->dots.count;
        for (uint32_t cell = 0; cell < tile->cells && (!tile->dense || (scattered && raster->dots.count == before));
             cell++) {
            int32_t coords[HL_MAX_DIMS];
            hl_element element;
            if (!hl_tile_element(func, raster->shading.slice.part, tile, cell, &element))
                continue;
            hl_tile_coords(tiles, tile, cell, coords);
            add_dot(raster, func, coords);
            tries++;
        }
    }
}

static bool same_samples(hl_samples a, hl_samples b) {
    return a.x == b.x && a.y == b.y && a.step_x == b.step_x && a.step_y == b.step_y && a.width == b.width &&
           a.height == b.height;
}

bool hl_raster_update(hl_raster *raster, const hl_func *func, const hl_shading *shading, hl_samples samples,
                      const hl_moment *moment) {
    const hl_model *model = moment->model;
    uint32_t now = hl_millisecond(moment->now);
    if (!func->figures.seen || shading->slice.part >= func->parts.count)
        func = NULL;
    bool jumped = !raster->colours || raster->epoch != moment->epoch || model->packets < raster->packets;
    bool moved = !raster->colours || !same_samples(raster->samples, samples);
    bool all = jumped || moved || !hl_shading_equal(&raster->shading, shading);
    if (jumped && raster->flashed) {
        memset(raster->flashes, 0, (size_t)(raster->samples.width * raster->samples.height) * sizeof(hl_flash));
        raster->flashed = 0;
    }
    if (moved)
        resample(raster, samples);
    raster->shading = *shading;
    bool changed = func && func->changed > raster->clock;
    if (changed && !all)
        mark_changes(raster, func);
    if (changed || all)
        find_dots(raster, func);

    int waiting = 0, start = raster->next_block;
    bool late = false;
    for (int n = 0; n < raster->block_count; n++) {
        int index = (start + n) % raster->block_count;
        hl_raster_block *block = &raster->blocks[index];
        block->stale |= all;
        if (jumped)
            block->packets = model->packets;
        if (block->stale && late) {
            waiting++;
            continue;
        }
        if (block->stale) {
            read_block(raster, func, index, moment);
            raster->next_block = index + 1;
            late = moment->deadline && hl_now() > moment->deadline;
        }
        block->packets = model->packets;
        block->millisecond = now;
    }
    uint32_t oldest = 0;
    for (int i = 0; waiting && i < raster->block_count; i++)
        if (raster->blocks[i].stale && raster->blocks[i].millisecond)
            oldest = HL_MAX(oldest, now - raster->blocks[i].millisecond);
    raster->lag = oldest * HL_MILLISECOND;
    raster->epoch = moment->epoch;
    raster->clock = model->clock;
    raster->packets = model->packets;
    return waiting || hl_flash_shows(raster->flashed, now);
}
