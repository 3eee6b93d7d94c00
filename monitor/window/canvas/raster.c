/* A raster's passes: finding what must be read again. */
#include "monitor/window/canvas/raster.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK = HL_RASTER_BLOCK, MAX_DOTS = 8192, LEAST_DOT_STEP = 4 };
enum { TILES_A_PIECE = 256, DOTS_A_PIECE = 64 }; /* Of a time budget. */

void hl_raster_fini(hl_raster *raster) {
    free(raster->colours);
    free(raster->flashes);
    free(raster->blocks);
    free(raster->dots.items);
    free(raster->found.items);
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
    raster->colours = colours;
    raster->flashes = flashes;
    raster->samples = to;
    raster->block_columns = (to.width + BLOCK - 1) / BLOCK;
    raster->block_count = raster->block_columns * ((to.height + BLOCK - 1) / BLOCK);
    raster->blocks = hl_realloc(raster->blocks, (size_t)raster->block_count, sizeof *raster->blocks);
    for (int i = 0; i < raster->block_count; i++)
        raster->blocks[i] = (hl_raster_block){.flashed = raster->flashed};
    raster->stale_blocks = raster->next_block = 0;
}

static void mark_rows(hl_raster *raster, int index, int top, int bottom) {
    hl_raster_block *block = &raster->blocks[index];
    bool stale = block->top < block->bottom;
    block->top = stale ? HL_MIN(block->top, top) : top;
    block->bottom = stale ? HL_MAX(block->bottom, bottom) : bottom;
    raster->stale_blocks += !stale;
}

/* Marks the samples that stand for these elements as stale. */
static void mark_area(hl_raster *raster, hl_bounds area) {
    hl_samples s = raster->samples;
    if (area.x + area.width <= s.x || area.y + area.height <= s.y)
        return;
    int64_t left = HL_MAX(0, area.x - s.x) / s.step_x, top = HL_MAX(0, area.y - s.y) / s.step_y;
    int64_t right = HL_MIN((area.x + area.width - 1 - s.x) / s.step_x + 1, s.width);
    int64_t bottom = HL_MIN((area.y + area.height - 1 - s.y) / s.step_y + 1, s.height);
    for (int64_t j = top / BLOCK; top < bottom && j * BLOCK < bottom; j++)
        for (int64_t i = left / BLOCK; left < right && i * BLOCK < right; i++)
            mark_rows(raster, (int)(j * raster->block_columns + i), (int)HL_MAX(top - j * BLOCK, 0),
                      (int)HL_MIN(bottom - j * BLOCK, BLOCK));
}

static void read_stale_blocks(hl_raster *raster, const hl_func *func, hl_moment *moment) {
    while (raster->stale_blocks && !moment->budget.spent) {
        while (raster->blocks[raster->next_block].top >= raster->blocks[raster->next_block].bottom)
            raster->next_block = (raster->next_block + 1) % raster->block_count;
        hl_raster_read_rows(raster, func, raster->next_block, moment);
        hl_time_budget_check(&moment->budget);
    }
}

/* Each element of a sparse tile is a dot. So is one of a full tile, where the tiles cover little of the whole. */
static void find_dots(hl_raster *raster, const hl_func *func, const hl_tiles *tiles, const hl_tile *tile) {
    const hl_slice *slice = &raster->shading.slice;
    hl_samples s = raster->samples;
    int64_t step = HL_MAX(s.step_x, s.step_y);
    bool scattered = step > BLOCK && tiles->all.count < (size_t)s.width * (size_t)s.height;
    if (step < LEAST_DOT_STEP || raster->dots_tried >= MAX_DOTS)
        return;
    size_t before = raster->found.count;
    for (uint32_t cell = 0; cell < tile->cells && (!tile->dense || (scattered && raster->found.count == before));
         cell++) {
        int32_t coords[HL_MAX_DIMS];
        hl_element element;
        if (!hl_tile_element(func, slice->part, tile, cell, &element))
            continue;
        hl_tile_coords(tiles, tile, cell, coords);
        hl_dot dot = {slice->x_axis < 0 ? 0 : coords[slice->x_axis], slice->y_axis < 0 ? 0 : coords[slice->y_axis], 0};
        hl_samples_read(func, &raster->shading, (hl_samples){dot.x, dot.y, 1, 1, 1, 1}, &dot.colour, 1);
        if (dot.colour >> 24)
            HL_PUSH(raster->found, dot);
        raster->dots_tried++;
    }
}

static void search_tiles(hl_raster *raster, const hl_func *func, hl_moment *moment) {
    const hl_slice *slice = &raster->shading.slice;
    const hl_tiles *tiles = slice->part < func->parts.count ? &func->parts.items[slice->part]->tiles : NULL;
    while (tiles && raster->next_tile < tiles->all.count) {
        if (moment->budget.spent)
            return;
        const hl_tile *tile = tiles->all.items[raster->next_tile++];
        size_t dot_pieces = raster->dots_tried / DOTS_A_PIECE;
        hl_area area;
        if (tile->changed > raster->shown.clock && hl_tile_area(func, slice, tile, &area))
            mark_area(raster, (hl_bounds){area.x, area.y, area.width, area.height});
        find_dots(raster, func, tiles, tile);
        if (raster->next_tile % TILES_A_PIECE == 0 || raster->dots_tried / DOTS_A_PIECE != dot_pieces)
            hl_time_budget_check(&moment->budget);
    }
    hl_dots old = raster->dots;
    raster->dots = raster->found;
    raster->found = old;
    raster->searching = false;
    hl_time_budget_check(&moment->budget);
    if (old.count || raster->dots.count)
        raster->version = moment->now;
}

bool hl_raster_update(hl_raster *raster, const hl_func *func, const hl_shading *shading, hl_samples samples,
                      hl_moment *moment) {
    hl_frame_stamp present = {moment->model->clock, moment->model->packets, hl_millisecond(moment->now)};
    bool jumped = !raster->colours || raster->epoch != moment->epoch || present.packets < raster->goal.packets;
    bool moved = !raster->colours || memcmp(&raster->samples, &samples, sizeof samples) != 0;
    bool all = jumped || moved || !hl_shading_equal(&raster->shading, shading);
    bool passed = !raster->searching && !raster->stale_blocks, interrupted = all && raster->searching;
    if (passed || moved || jumped)
        raster->shown = jumped ? present : raster->goal;
    if (jumped && raster->flashed) {
        memset(raster->flashes, 0, (size_t)(raster->samples.width * raster->samples.height) * sizeof(hl_flash));
        raster->flashed = 0;
    }
    if (moved) {
        resample(raster, samples);
        raster->shown.millisecond = 0;
    }
    if (all) {
        mark_area(raster,
                  (hl_bounds){samples.x, samples.y, samples.width * samples.step_x, samples.height * samples.step_y});
        raster->shading = *shading;
        raster->epoch = moment->epoch;
        raster->shown.clock = present.clock;
        raster->version = moment->now;
    }
    if (all || passed) {
        raster->goal = present;
        raster->searching = all || func->changed > raster->shown.clock;
        raster->next_tile = raster->dots_tried = raster->found.count = 0;
    }
    /* While the view moves, a long search starts again in every frame, and must not keep the rest from being read. */
    if (interrupted)
        read_stale_blocks(raster, func, moment);
    if (raster->searching)
        search_tiles(raster, func, moment);
    read_stale_blocks(raster, func, moment);
    bool behind = raster->searching || raster->stale_blocks || func->changed > raster->goal.clock;
    raster->lag =
        behind && raster->shown.millisecond ? (present.millisecond - raster->shown.millisecond) * HL_MILLISECOND : 0;
    return behind || hl_flash_shows(raster->flashed, present.millisecond);
}
