/* How the model keeps an element in a tile's planes. A plane is made only when a figure that was asked for needs it,
 * and only once it would hold more than zeros or one common value. For the files of this folder only. */
#pragma once

#include "monitor/analysis/model/func.h"

enum {
    HL_PLANE_MARKS, /* A byte of HL_STORED and its like. */
    HL_PLANE_VALUE,
    /* Times are 32 bits: packets since the tile's `base`. */
    HL_PLANE_SINCE, /* The latest store; the first load while there is none. */
    /* Three counts, of 16 bits. One that overflows adds to its carry. */
    HL_PLANE_STORES_AGAIN, /* After the first. */
    HL_PLANE_LOADS,
    HL_PLANE_REDUNDANT,
    HL_PLANE_CARRIES, /* uint32_t[3] */
    HL_PLANE_LOADED_AT,
    HL_PLANE_EARLIER_REUSE, /* The longest reuse distance before the latest store. */
    /* While one of these three is missing, the tile's facts.common has its value plus one. */
    HL_PLANE_STORE_THREAD, /* 16 bits */
    HL_PLANE_LOAD_THREAD,
    HL_PLANE_PRODUCTION, /* The stamp of the production that stored it last. */
    HL_PLANE_PERIOD,     /* 16 bits: that of its latest touch (runs.h), as of the tile's facts.shift. */
};

enum { HL_COUNTS = 3 };

enum {
    HL_TOUCHED = HL_STORED | HL_LOADED,
    HL_UNREAD = 4, /* No load has followed the latest store. */
};

static inline unsigned hl_cell_marks(const hl_tile *tile, size_t cell) {
    return (unsigned)hl_tile_read(tile, HL_PLANE_MARKS, cell, 1);
}

static inline uint32_t hl_cell_word(const hl_tile *tile, unsigned plane, size_t cell) {
    return (uint32_t)hl_tile_read(tile, plane, cell, sizeof(uint32_t));
}

static inline uint32_t hl_cell_thread(const hl_tile *tile, unsigned plane, size_t cell) {
    return tile->planes[plane] ? (uint32_t)hl_tile_read(tile, plane, cell, sizeof(uint16_t))
                               : HL_MAX(tile->facts.common[plane - HL_PLANE_STORE_THREAD], 1) - 1;
}

/* For HL_PLANE_STORES_AGAIN, it counts the first store too. */
static inline uint64_t hl_cell_count(const hl_tile *tile, unsigned plane, size_t cell) {
    uint64_t carry = hl_cell_word(tile, HL_PLANE_CARRIES, cell * HL_COUNTS + plane - HL_PLANE_STORES_AGAIN);
    bool first = plane == HL_PLANE_STORES_AGAIN && hl_cell_marks(tile, cell) & HL_STORED;
    return (carry << 16) + hl_tile_read(tile, plane, cell, sizeof(uint16_t)) + first;
}
