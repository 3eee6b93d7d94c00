/* Reading the model's elements: one exactly, or a rectangle of them as numbers. Reuse distances, threads and
 * `loaded_at` need the model's option `detail`, and are 0 without it. In a coarse Func an element that was not kept
 * reads as its kept neighbour. */
#pragma once

#include "monitor/analysis/model/func.h"

typedef struct hl_element {
    hl_sample value; /* Of the latest store; of the latest load if it was never stored. */
    uint64_t stores, loads, redundant_stores, reuse_distance;
    uint64_t stored_at, loaded_at;      /* The packets of the latest, if there is one. */
    uint32_t store_thread, load_thread; /* Among the stream's threads; 0 if unknown. */
} hl_element;

/* False, with a zeroed element of the right type, if it was never touched. */
bool hl_func_element(const hl_func *func, size_t part, const int32_t *coords, hl_element *element);
/* The same for a cell below tile->cells. With hl_tile_coords, this walks all elements however far apart they are. */
bool hl_tile_element(const hl_func *func, size_t part, const hl_tile *tile, uint32_t cell, hl_element *element);

/* Only its marks and its value, which is all that the tiles of a run (runs.h) have to show. */
unsigned hl_tile_value(const hl_tiles *tiles, const hl_tile *tile, uint32_t cell, uint64_t *bits);

typedef enum hl_field {
    HL_FIELD_VALUE,
    HL_FIELD_STORES,
    HL_FIELD_LOADS,
    HL_FIELD_REDUNDANT,
    HL_FIELD_REUSE,
    HL_FIELD_UNUSED,       /* 1 if stored and never loaded, else 0. */
    HL_FIELD_THREAD,       /* Of the latest store, or of the latest load if there is no store. */
    HL_FIELD_STORE_THREAD, /* In these four, an element with no such access counts as untouched. */
    HL_FIELD_LOAD_THREAD,
    HL_FIELD_STORED_AT,
    HL_FIELD_LOADED_AT,
} hl_field;

typedef enum hl_mode {
    HL_MODE_GRAYSCALE,
    HL_MODE_RGB,
    HL_MODE_STORE_FREQUENCY,
    HL_MODE_LOAD_FREQUENCY,
    HL_MODE_REDUNDANT_STORES,
    HL_MODE_REUSE_DISTANCE,
    HL_MODE_THREAD_COVERAGE,
    HL_MODE_UNUSED,
    HL_MODE_COUNT,
} hl_mode;

/* "grayscale", ..., "unused", then NULL. */
extern const char *const hl_mode_names[HL_MODE_COUNT + 1];
hl_field hl_mode_field(hl_mode mode);
/* For a legend: "value", "stores", "packets", ... */
const char *hl_mode_unit(hl_mode mode);
/* A sentence for a tooltip. */
const char *hl_mode_help(hl_mode mode);

/* A plane through a part. An axis is a dimension, or -1 for none. */
typedef struct hl_slice {
    size_t part;
    int x_axis, y_axis, channel_axis;
    int32_t at[HL_MAX_DIMS]; /* The coordinates in the other dimensions; in the channel axis, the first channel. */
    uint32_t channels;       /* How many to combine, from that one. 0 is taken as 1. */
} hl_slice;

/* width * height samples, of the elements at (x + i * step, y + j * step). A step of 0 is taken as 1. */
typedef struct hl_area {
    int64_t x, y;
    uint32_t width, height, step;
} hl_area;

/* Part 0, with all channels and the least coordinates. Colour is dimension 2, or dimension 0 where that has 2 to 4
 * coordinates and dimension 2 has more, as in an interleaved picture. */
hl_slice hl_func_slice(const hl_func *func);
/* What the tile covers of the slice; false if nothing. */
bool hl_tile_area(const hl_func *func, const hl_slice *slice, const hl_tile *tile, hl_area *area);
/* Fills both arrays, row by row; an untouched sample is 0 in both. Over channels, counts are summed, values averaged,
 * the latest thread is taken, and of the rest the greatest. For one channel, pass a slice of that one. */
void hl_func_read(const hl_func *func, const hl_slice *slice, hl_field field, hl_area area, double *numbers,
                  bool *touched);
