/* Sparse storage for cells addressed by 0 to 16 coordinates. Space is cut into tiles of 1,024 elements, made when first
 * reached. A tile holds up to HL_MAX_PLANES arrays ("planes") of the user's, each made when first asked for, zeroed.
 * A tile has room for 16 scattered elements at first and grows when a 17th comes, so that far-apart elements cost
 * little. Tiles never move or go, but cells and planes move whenever an element is reached for the first time.
 *
 * A tile owns a plane or borrows it, from a checkpoint or another store, and copies a borrowed one when it is to be
 * written. A borrowed plane may be packed: in a regular loop, each line of 32 cells is an earlier one plus a constant.
 */
#pragma once

#include "proto/base/bytes.h"
#include "proto/base/map.h"
#include "proto/os/pool.h"
#include "proto/trace/value.h"

enum {
    HL_TILE_BITS = 10,
    HL_TILE_CELLS = 1 << HL_TILE_BITS,
    HL_SPARSE_CELLS = 16,
    HL_MAX_PLANES = 14,
    HL_MAX_COARSENESS = 3,
    HL_RECENT_TILES = 128,
    HL_LINE_CELLS = 32,
    HL_TILE_LINES = HL_TILE_CELLS / HL_LINE_CELLS,
};

/* What the user knows of a whole tile; 0 at first. It is saved with the tile. */
typedef struct hl_tile_facts {
    uint32_t common[3]; /* What all its elements have in some plane, for as long as they agree and there is none. */
    uint16_t unread;    /* Elements that were stored, and not loaded since. */
    uint8_t shift;
    bool dropped_values;
} hl_tile_facts;

typedef struct hl_tile {
    uint64_t changed, base; /* The user's; 0 at first. */
    struct hl_tile *next;   /* Along dimension 0, if hl_tiles_reach_next has gone there. */
    uint16_t cells;         /* In use in each plane. */
    uint16_t owned, packed; /* A bit for each plane. */
    bool dense;             /* Else cell i is the element at offsets[i]. */
    uint8_t lists;          /* The user's; 0 at first. */
    void *planes[HL_MAX_PLANES];
    uint16_t sizes[HL_MAX_PLANES]; /* Of the planes as they are now, in bytes. */
    uint32_t store, place;         /* The `id` of its store, and its index in `all`. */
    uint32_t history;              /* The user's number for it in all stores; 0 until one is given or set. */
    uint64_t key;                  /* Its key in the store's index. */
    hl_tile_facts facts;
    uint16_t offsets[HL_SPARSE_CELLS];
    int32_t origin[]; /* It covers 1 << bits[d] coordinates from origin[d]. */
} hl_tile;

typedef struct hl_tiles {
    unsigned dims;
    uint8_t bits[HL_MAX_DIMS], place[HL_MAX_DIMS]; /* Each dimension's field within an element's offset in its tile. */
    uint16_t plane_bytes[HL_MAX_PLANES];           /* Of one cell: less than 64. Set by the user. */
    uint16_t wide;                                 /* A bit for each dimension that coarsening may thin. */
    unsigned coarseness;                           /* One element in 4 to this power is kept. */
    uint16_t skipped;                              /* An element is kept if its offset has none of these bits. */
    uint16_t *kept_cell;                           /* If coarse: a dense tile's cell for each kept offset. */
    bool closed;                                   /* Set by the user: no more tiles are made. */
    uint32_t id;                                   /* Set by the user before any tile is made, as are these two. */
    uint64_t salt;                                 /* Varies the keys. */
    hl_pool *pool;                                 /* Of tiles and planes, or NULL. */
    size_t bytes, *total_bytes; /* With borrowed planes. The user may point at a sum to be kept in step. */
    HL_ARRAY(hl_tile *) all;    /* In the order that they were made. */
    hl_map index;
    hl_tile *recent[HL_RECENT_TILES];
} hl_tiles;

/* Where an element is. The next `room - 1` elements along dimension 0 are in the cells that follow. */
typedef struct hl_spot {
    hl_tile *tile; /* NULL if the element is not kept; nor, then, are those others. */
    uint32_t cell, room;
} hl_spot;

/* `extents` only guides the tiles' shape, and is 0 where unknown. Dimension 0 takes up to `width_bits` of an offset
 * before the others have had theirs. */
void hl_tiles_init(hl_tiles *tiles, unsigned dims, const int64_t *extents, unsigned width_bits);
void hl_tiles_fini(hl_tiles *tiles);

/* The tile that covers the coordinates, or NULL. */
hl_tile *hl_tiles_find(const hl_tiles *tiles, const int32_t *coords);
uint32_t hl_tiles_offset(const hl_tiles *tiles, const int32_t *coords);
/* The cell of the element at that offset, or of the kept one that stands for it; -1 if there is none. */
int hl_tile_cell(const hl_tiles *tiles, const hl_tile *tile, uint32_t offset);
/* The reverse, for a cell below tile->cells. */
uint32_t hl_tile_offset(const hl_tiles *tiles, const hl_tile *tile, uint32_t cell);
void hl_tile_coords(const hl_tiles *tiles, const hl_tile *tile, uint32_t cell, int32_t *coords);

void hl_tile_drop_plane(hl_tiles *tiles, hl_tile *tile, unsigned plane);
/* Gives the tile a cell for each element that is kept. */
void hl_tile_make_dense(hl_tiles *tiles, hl_tile *tile);
/* Drops three elements of each four from every tile. Needs coarseness < HL_MAX_COARSENESS and dims > 0. */
void hl_tiles_coarsen(hl_tiles *tiles);
/* Leaves the tiles as they are: the caller replaces all that have another. */
void hl_tiles_set_coarseness(hl_tiles *tiles, unsigned coarseness);

/* Of a tile with its origin: a multiple of 8. A copy of those bytes can stand for the tile while its planes last. */
static inline size_t hl_tile_size(const hl_tiles *tiles) {
    return sizeof(hl_tile) + (tiles->dims + 1) / 2 * sizeof(uint64_t);
}

/* Makes the tile at the origin of `from` equal to it, but for `changed` and `lists`. That is of a store of the same
 * shape, coarseness and pool. The tile takes over the planes that `from` owns, and borrows the rest. */
hl_tile *hl_tiles_set(hl_tiles *tiles, const hl_tile *from);
/* Makes it as new, likewise. */
void hl_tile_erase(hl_tiles *tiles, hl_tile *tile);
/* Appends the plane to `out`, packed, and returns its size there; or 0 if it is too irregular. */
size_t hl_tile_pack(const hl_tile *tile, unsigned plane, hl_bytes *out);

/* The slow halves of the functions below. */
hl_spot hl_tiles_reach_slowly(hl_tiles *tiles, const int32_t *coords, unsigned recent);
void *hl_tile_own_plane(hl_tiles *tiles, hl_tile *tile, unsigned plane) HL_NONNULL;

/* Finds or makes the element's cell. `dims` is tiles->dims: where it is a constant, the loops unroll. */
HL_INLINE hl_spot hl_tiles_reach(hl_tiles *tiles, const int32_t *coords, unsigned dims) {
    uint32_t recent = 0;
#pragma GCC unroll 3
    for (unsigned d = 0; d < dims; d++)
        recent = recent * 37 + ((uint32_t)coords[dims - 1 - d] >> tiles->bits[dims - 1 - d]);
    recent %= HL_RECENT_TILES;
    hl_tile *tile = tiles->recent[recent];
    if (tile && tile->cells == HL_TILE_CELLS) {
        uint32_t outside = 0, cell = 0, room = 1;
#pragma GCC unroll 3
        for (unsigned d = 0; d < dims; d++) {
            uint32_t within = (uint32_t)coords[d] - (uint32_t)tile->origin[d];
            outside |= within >> tiles->bits[d];
            cell |= within << tiles->place[d];
            if (d == 0)
                room = (1U << tiles->bits[0]) - within;
        }
        if (!outside)
            return (hl_spot){tile, cell, room};
    }
    return hl_tiles_reach_slowly(tiles, coords, recent);
}

/* The same for the element just past the room of `spot`, whose tile has a cell for every element. */
HL_INLINE hl_spot hl_tiles_reach_next(hl_tiles *tiles, hl_spot spot, const int32_t *coords) {
    uint32_t width = 1U << tiles->bits[0];
    hl_tile *tile = spot.tile;
    if (HL_LIKELY(tile->next && tile->next->cells == HL_TILE_CELLS))
        return (hl_spot){tile->next, spot.cell & -width, width};
    spot = hl_tiles_reach(tiles, coords, tiles->dims);
    tile->next = spot.tile;
    return spot;
}

/* All reading goes through these two. One cell of a plane of `bytes` a cell, up to 8; 0 if there is no such plane. A
 * plane of larger cells may be read in smaller ones. */
HL_INLINE uint64_t hl_tile_read(const hl_tile *tile, unsigned plane, size_t cell, size_t bytes) {
    const uint8_t *at = tile->planes[plane];
    if (!(tile->packed >> plane & 1))
        return at ? hl_value_read(at + cell * bytes, bytes) : 0;
    /* For each line the number of its pattern, in a byte; then for each its constant; then the patterns. */
    size_t line = cell / HL_LINE_CELLS, place = HL_TILE_LINES + (size_t)at[line] * HL_LINE_CELLS + cell % HL_LINE_CELLS;
    at += HL_TILE_LINES;
    return (hl_value_read(at + line * bytes, bytes) + hl_value_read(at + place * bytes, bytes)) &
           UINT64_MAX >> (64 - 8 * bytes);
}

/* All cells of a plane, or NULL. They may be put at `room`, which must hold HL_TILE_CELLS of them. */
const void *hl_tile_read_all(const hl_tiles *tiles, const hl_tile *tile, unsigned plane, void *room);

/* All writing goes through this. */
static inline void *hl_tile_plane(hl_tiles *tiles, hl_tile *tile, unsigned plane) {
    return HL_LIKELY(tile->owned >> plane & 1) ? tile->planes[plane] : hl_tile_own_plane(tiles, tile, plane);
}
