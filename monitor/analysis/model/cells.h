/* How the model keeps an element in a tile's planes. For the files of this folder only. */
#pragma once

#include "monitor/analysis/model/func.h"

enum {
    HL_PLANE_VALUE,
    /* Three counts, of 16 bits. One that is full goes back to 1, never to 0, and adds one to its carry. */
    HL_PLANE_STORES,
    HL_PLANE_LOADS,
    HL_PLANE_REDUNDANT,
    HL_PLANE_CARRIES, /* uint32_t[3] */
    /* Packets are 32 bits, counted from the tile's `base`. */
    HL_PLANE_SINCE, /* The latest store; the first load while there is none. */
    /* Only with the option `detail`. */
    HL_PLANE_LOADED_AT,
    HL_PLANE_REUSE,
    HL_PLANE_STORE_THREAD, /* 16 bits */
    HL_PLANE_LOAD_THREAD,
};

enum {
    HL_UNREAD = 0x8000, /* In the count of stores: no load has followed the latest. */
    HL_COUNTS = 3,
};

static inline uint16_t hl_count_limit(unsigned plane) {
    return plane == HL_PLANE_STORES ? HL_UNREAD - 1 : UINT16_MAX;
}

static inline uint16_t hl_cell_short(const hl_tile *tile, unsigned plane, size_t cell) {
    return (uint16_t)hl_tile_read(tile, plane, cell, sizeof(uint16_t));
}

static inline uint32_t hl_cell_word(const hl_tile *tile, unsigned plane, size_t cell) {
    return (uint32_t)hl_tile_read(tile, plane, cell, sizeof(uint32_t));
}

static inline uint64_t hl_cell_count(const hl_tile *tile, unsigned plane, size_t cell) {
    uint64_t carry = hl_cell_word(tile, HL_PLANE_CARRIES, cell * HL_COUNTS + plane - HL_PLANE_STORES);
    return carry * hl_count_limit(plane) + (hl_cell_short(tile, plane, cell) & hl_count_limit(plane));
}
