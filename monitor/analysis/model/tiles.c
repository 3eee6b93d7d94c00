#include "monitor/analysis/model/tiles.h"

#include "proto/base/dispatch.h"

#include <stdlib.h>

enum {
    WIDEST_FIRST = 6, /* Bits that a later dimension may take before the others have had theirs. */
    INDEX_COST = 64,  /* Bytes a tile in `index` and `all`, both part empty. */
    CHANNELS = 4,     /* A dimension this small is colour, and coarsening leaves it whole. */
    CACHE_LINE = 64,
    PATTERNS_TRIED = 6, /* For each line that is packed: the newest. */
};

static void account(hl_tiles *tiles, size_t added, size_t removed) {
    tiles->bytes += added - removed;
    if (tiles->total_bytes)
        *tiles->total_bytes += added - removed;
}

void hl_tiles_init(hl_tiles *tiles, unsigned dims, const int64_t *extents, unsigned width_bits) {
    *tiles = (hl_tiles){.dims = dims};
    unsigned left = HL_TILE_BITS;
    for (int pass = 0; pass < 2; pass++) {
        for (unsigned d = 0; d < dims; d++) {
            int64_t extent = extents[d] > 0 ? extents[d] : INT64_MAX;
            unsigned most = pass ? HL_TILE_BITS : d ? WIDEST_FIRST : width_bits;
            for (; left && tiles->bits[d] < most && INT64_C(1) << tiles->bits[d] < extent; left--)
                tiles->bits[d]++;
            tiles->wide |= (uint16_t)((extent > CHANNELS) << d);
        }
    }
    tiles->bits[0] = (uint8_t)(tiles->bits[0] + left);
    for (unsigned d = 1; d < dims; d++)
        tiles->place[d] = (uint8_t)(tiles->place[d - 1] + tiles->bits[d - 1]);
}

void hl_tiles_fini(hl_tiles *tiles) {
    for (size_t i = 0; i < tiles->all.count; i++) {
        hl_tile_erase(tiles, tiles->all.items[i]);
        hl_pool_give(tiles->pool, tiles->all.items[i], hl_tile_size(tiles));
    }
    account(tiles, 0, tiles->bytes);
    free(tiles->all.items);
    free(tiles->kept_cell);
    hl_map_fini(&tiles->index);
    *tiles = (hl_tiles){0};
}

/* Leaves the tile's origin and key, whether or not it exists. Origins whose hashes collide take the keys that
 * follow. */
static hl_tile *look_up(const hl_tiles *tiles, const int32_t *coords, int32_t *origin, uint64_t *key) {
    *key = tiles->salt;
    for (unsigned d = 0; d < tiles->dims; d++) {
        origin[d] = (int32_t)((uint32_t)coords[d] >> tiles->bits[d] << tiles->bits[d]);
        *key = hl_mix(*key + (uint32_t)origin[d] + 1);
    }
    for (uint64_t found; (found = hl_map_get(&tiles->index, *key)); ++*key) {
        hl_tile *tile = (hl_tile *)(uintptr_t)found;
        if (memcmp(tile->origin, origin, tiles->dims * sizeof *origin) == 0)
            return tile;
    }
    return NULL;
}

hl_tile *hl_tiles_find(const hl_tiles *tiles, const int32_t *coords) {
    int32_t origin[HL_MAX_DIMS];
    uint64_t key;
    return look_up(tiles, coords, origin, &key);
}

static hl_tile *find_or_make(hl_tiles *tiles, const int32_t *coords) {
    int32_t origin[HL_MAX_DIMS];
    uint64_t key;
    hl_tile *tile = look_up(tiles, coords, origin, &key);
    if (tile)
        return tile;
    tile = memset(hl_pool_take(tiles->pool, hl_tile_size(tiles)), 0, hl_tile_size(tiles));
    memcpy(tile->origin, origin, tiles->dims * sizeof *origin);
    tile->store = tiles->id;
    tile->place = (uint32_t)tiles->all.count;
    tile->key = key;
    HL_PUSH(tiles->all, tile);
    hl_map_set(&tiles->index, key, (uintptr_t)tile);
    account(tiles, hl_pool_cost(hl_tile_size(tiles)) + INDEX_COST, 0);
    return tile;
}

static bool covers(const hl_tiles *tiles, const hl_tile *tile, const int32_t *coords) {
    uint32_t outside = 0;
    for (unsigned d = 0; d < tiles->dims; d++)
        outside |= ((uint32_t)coords[d] ^ (uint32_t)tile->origin[d]) >> tiles->bits[d];
    return !outside;
}

uint32_t hl_tiles_offset(const hl_tiles *tiles, const int32_t *coords) {
    uint32_t offset = 0;
    for (unsigned d = 0; d < tiles->dims; d++)
        offset |= ((uint32_t)coords[d] & ((1U << tiles->bits[d]) - 1)) << tiles->place[d];
    return offset;
}

int hl_tile_cell(const hl_tiles *tiles, const hl_tile *tile, uint32_t offset) {
    offset &= ~(uint32_t)tiles->skipped;
    if (tile->dense)
        return tiles->skipped ? tiles->kept_cell[offset] : (int)offset;
    for (int cell = 0; cell < tile->cells; cell++)
        if (tile->offsets[cell] == offset)
            return cell;
    return -1;
}

static uint32_t offset_skipping(uint32_t skipped, const hl_tile *tile, uint32_t cell) {
    if (!tile->dense)
        return tile->offsets[cell];
    for (; skipped; skipped &= skipped - 1) {
        uint32_t below = (skipped & -skipped) - 1;
        cell = (cell & below) | (cell & ~below) << 1;
    }
    return cell;
}

uint32_t hl_tile_offset(const hl_tiles *tiles, const hl_tile *tile, uint32_t cell) {
    return offset_skipping(tiles->skipped, tile, cell);
}

void hl_tile_coords(const hl_tiles *tiles, const hl_tile *tile, uint32_t cell, int32_t *coords) {
    uint32_t offset = hl_tile_offset(tiles, tile, cell);
    for (unsigned d = 0; d < tiles->dims; d++)
        coords[d] = tile->origin[d] + (int32_t)(offset >> tiles->place[d] & ((1U << tiles->bits[d]) - 1));
}

static size_t plane_size(const hl_tiles *tiles, const hl_tile *tile, unsigned plane) {
    return (size_t)(tile->dense ? tile->cells : HL_SPARSE_CELLS) * tiles->plane_bytes[plane];
}

/* Lines are compared and added in pieces of this type, whatever their cells are. */
typedef uint64_t piece __attribute__((vector_size(32), aligned(1), may_alias));
typedef uint8_t piece_8 __attribute__((vector_size(sizeof(piece))));
typedef uint16_t piece_16 __attribute__((vector_size(sizeof(piece))));
typedef uint32_t piece_32 __attribute__((vector_size(sizeof(piece))));
_Static_assert(sizeof(piece) == HL_LINE_CELLS, "a line has as many pieces as a cell has bytes");

#define PLUS(cells, constant, bytes)                                                                                   \
    ((bytes) == 1   ? (piece)((piece_8)(cells) + (uint8_t)(constant))                                                  \
     : (bytes) == 2 ? (piece)((piece_16)(cells) + (uint16_t)(constant))                                                \
                    : (piece)((piece_32)(cells) + (uint32_t)(constant)))

/* Fills in a packed plane, laid out as hl_tile_read has it, and returns the number of patterns; or 0 as soon as most
 * lines need their own. */
HL_INLINE size_t pack_lines(const piece *line, uint8_t *packed, size_t bytes) {
    uint8_t *constants = packed + HL_TILE_LINES;
    piece *patterns = (piece *)(constants + HL_TILE_LINES * bytes);
    size_t count = 0;
    for (size_t i = 0; i < HL_TILE_LINES; i++, line += bytes) {
        size_t at = count;
        uint64_t constant = 0, differs = 1;
        while (differs && at && count - at < PATTERNS_TRIED) {
            const piece *pattern = patterns + --at * bytes;
            constant = hl_value_read(line, bytes) - hl_value_read(pattern, bytes);
            piece bits = {0};
#pragma GCC unroll 4
            for (size_t k = 0; k < bytes; k++)
                bits |= line[k] ^ PLUS(pattern[k], constant, bytes);
            differs = bits[0] | bits[1] | bits[2] | bits[3];
        }
        if (differs) {
            if (count > 3 + i / 2)
                return 0;
            memcpy(patterns + (at = count++) * bytes, line, bytes * sizeof *line);
            constant = 0;
        }
        packed[i] = (uint8_t)at;
        memcpy(constants + i * bytes, &constant, bytes);
    }
    return count;
}

HL_INLINE size_t pack_body(const void *cells, uint8_t *packed, size_t bytes) {
    return bytes == 1   ? pack_lines(cells, packed, 1)
           : bytes == 2 ? pack_lines(cells, packed, 2)
                        : pack_lines(cells, packed, 4);
}
HL_DISPATCHED(size_t, pack, return, (const void *cells, uint8_t *packed, size_t bytes), (cells, packed, bytes))

HL_INLINE void unpack_lines(const uint8_t *packed, piece *line, size_t bytes) {
    const uint8_t *constants = packed + HL_TILE_LINES;
    for (size_t i = 0; i < HL_TILE_LINES; i++, line += bytes) {
        const piece *pattern = (const piece *)(constants + HL_TILE_LINES * bytes) + packed[i] * bytes;
        uint64_t constant = hl_value_read(constants + i * bytes, bytes);
#pragma GCC unroll 4
        for (size_t k = 0; k < bytes; k++)
            line[k] = PLUS(pattern[k], constant, bytes);
    }
}

HL_INLINE void unpack_body(const uint8_t *packed, void *cells, size_t bytes) {
    if (bytes == 1)
        unpack_lines(packed, cells, 1);
    else if (bytes == 2)
        unpack_lines(packed, cells, 2);
    else
        unpack_lines(packed, cells, 4);
}
HL_DISPATCHED(void, unpack, , (const uint8_t *packed, void *cells, size_t bytes), (packed, cells, bytes))

size_t hl_tile_pack(const hl_tile *tile, unsigned plane, hl_bytes *out) {
    if (tile->cells != HL_TILE_CELLS || tile->packed >> plane & 1)
        return 0;
    const void *cells = tile->planes[plane];
    for (size_t at = 0; at < tile->sizes[plane]; at += CACHE_LINE)
        __builtin_prefetch((const char *)cells + at);
    uint8_t *packed = hl_bytes_room(out, tile->sizes[plane]);
    size_t bytes = tile->sizes[plane] / HL_TILE_CELLS;
    size_t patterns = bytes == 1 || bytes == 2 || bytes == 4 ? pack(cells, packed, bytes) : 0;
    size_t size = patterns ? HL_TILE_LINES + (HL_TILE_LINES + patterns * HL_LINE_CELLS) * bytes : 0;
    out->count += size;
    return size;
}

const void *hl_tile_read_all(const hl_tiles *tiles, const hl_tile *tile, unsigned plane, void *room) {
    if (!(tile->packed >> plane & 1))
        return tile->planes[plane];
    unpack(tile->planes[plane], room, tiles->plane_bytes[plane]);
    return room;
}

void *hl_tile_own_plane(hl_tiles *tiles, hl_tile *tile, unsigned plane) {
    size_t size = plane_size(tiles, tile, plane);
    void *own = hl_pool_take(tiles->pool, size);
    const void *cells = hl_tile_read_all(tiles, tile, plane, own);
    if (!cells) {
        memset(own, 0, size);
        account(tiles, size, 0);
    } else if (cells != own) {
        memcpy(own, cells, size);
    }
    tile->owned |= (uint16_t)(1U << plane);
    tile->packed &= (uint16_t) ~(1U << plane);
    tile->sizes[plane] = (uint16_t)size;
    return tile->planes[plane] = own;
}

void hl_tile_drop_plane(hl_tiles *tiles, hl_tile *tile, unsigned plane) {
    if (!tile->planes[plane])
        return;
    account(tiles, 0, plane_size(tiles, tile, plane));
    if (tile->owned >> plane & 1)
        hl_pool_give(tiles->pool, tile->planes[plane], tile->sizes[plane]);
    tile->owned &= (uint16_t) ~(1U << plane);
    tile->packed &= (uint16_t) ~(1U << plane);
    tile->planes[plane] = NULL;
}

static size_t planes_size(const hl_tiles *tiles, const hl_tile *tile) {
    size_t size = 0;
    for (unsigned plane = 0; plane < HL_MAX_PLANES; plane++)
        size += tile->planes[plane] ? plane_size(tiles, tile, plane) : 0;
    return size;
}

static void replace(hl_tiles *tiles, hl_tile *tile, const hl_tile *from) {
    account(tiles, planes_size(tiles, from), planes_size(tiles, tile));
    hl_tile old = *tile;
    *tile = *from;
    tile->changed = old.changed;
    tile->next = old.next;
    tile->lists = old.lists;
    tile->store = old.store;
    tile->place = old.place;
    tile->history = HL_MAX(tile->history, old.history);
    tile->key = old.key;
    for (unsigned owned = old.owned; owned; owned &= owned - 1) {
        int plane = __builtin_ctz(owned);
        if (old.planes[plane] == tile->planes[plane])
            tile->owned |= (uint16_t)(1U << plane);
        else
            hl_pool_give(tiles->pool, old.planes[plane], old.sizes[plane]);
    }
}

hl_tile *hl_tiles_set(hl_tiles *tiles, const hl_tile *from) {
    /* Two stores make their tiles in the same order as a rule, and the index is seldom in the cache. */
    hl_tile *tile = from->place < tiles->all.count ? tiles->all.items[from->place] : NULL;
    if (!tile || !covers(tiles, tile, from->origin))
        tile = find_or_make(tiles, from->origin);
    replace(tiles, tile, from);
    return tile;
}

void hl_tile_erase(hl_tiles *tiles, hl_tile *tile) {
    replace(tiles, tile, &(hl_tile){0});
}

/* The lowest bits of the wide dimensions, in turn. */
static uint16_t skipped_at(const hl_tiles *tiles, unsigned coarseness) {
    unsigned skipped = 0, left = 2 * coarseness;
    for (unsigned eligible = tiles->wide; left; eligible = UINT16_MAX) {
        for (unsigned bit = 0; bit < HL_TILE_BITS; bit++) {
            for (unsigned d = 0; d < tiles->dims && left; d++) {
                unsigned mask = bit < tiles->bits[d] && eligible >> d & 1 ? 1U << (tiles->place[d] + bit) : 0;
                left -= mask && !(skipped & mask);
                skipped |= mask;
            }
        }
    }
    return (uint16_t)skipped;
}

/* Moves the tile's elements into new planes at the store's coarseness. */
static void move_cells(hl_tiles *tiles, hl_tile *tile, uint32_t old_skipped, bool dense) {
    hl_tile old = *tile;
    memset(tile->planes, 0, sizeof tile->planes);
    tile->owned = tile->packed = 0;
    tile->dense = dense;
    tile->cells = (uint16_t)(dense ? HL_TILE_CELLS >> 2 * tiles->coarseness : 0);
    for (uint32_t from = 0; from < old.cells; from++) {
        uint32_t offset = offset_skipping(old_skipped, &old, from);
        if (offset & tiles->skipped)
            continue;
        if (!dense)
            tile->offsets[tile->cells++] = (uint16_t)offset;
        size_t to = (size_t)hl_tile_cell(tiles, tile, offset);
        for (unsigned plane = 0; plane < HL_MAX_PLANES; plane++) {
            if (!old.planes[plane])
                continue;
            size_t size = tiles->plane_bytes[plane];
            bool packed = old.packed >> plane & 1;
            uint64_t cell = packed ? hl_tile_read(&old, plane, from, size) : 0;
            memcpy((char *)hl_tile_plane(tiles, tile, plane) + to * size,
                   packed ? (char *)&cell : (char *)old.planes[plane] + from * size, size);
        }
    }
    hl_tile_erase(tiles, &old);
}

void hl_tile_make_dense(hl_tiles *tiles, hl_tile *tile) {
    if (!tile->dense)
        move_cells(tiles, tile, tiles->skipped, true);
}

void hl_tiles_set_coarseness(hl_tiles *tiles, unsigned coarseness) {
    if (coarseness == tiles->coarseness)
        return;
    tiles->coarseness = coarseness;
    tiles->skipped = skipped_at(tiles, coarseness);
    tiles->kept_cell = hl_realloc(tiles->kept_cell, HL_TILE_CELLS, sizeof *tiles->kept_cell);
    for (unsigned offset = 0, cell = 0; offset < HL_TILE_CELLS; offset++)
        tiles->kept_cell[offset] = (uint16_t)(offset & tiles->skipped ? 0 : cell++);
}

void hl_tiles_coarsen(hl_tiles *tiles) {
    uint32_t old_skipped = tiles->skipped;
    hl_tiles_set_coarseness(tiles, tiles->coarseness + 1);
    for (size_t i = 0; i < tiles->all.count; i++)
        move_cells(tiles, tiles->all.items[i], old_skipped, tiles->all.items[i]->dense);
}

hl_spot hl_tiles_reach_slowly(hl_tiles *tiles, const int32_t *coords, unsigned recent) {
    uint32_t offset = hl_tiles_offset(tiles, coords);
    uint32_t row = 1U << tiles->bits[0], room = row - offset % row, skipped = offset & tiles->skipped;
    if (skipped)
        return (hl_spot){.room = skipped >= row ? room : (tiles->skipped & (row - 1)) + 1 - skipped};
    hl_tile *tile = tiles->recent[recent];
    if (!tile || !covers(tiles, tile, coords))
        tile = tiles->closed ? hl_tiles_find(tiles, coords) : find_or_make(tiles, coords);
    if (!tile)
        return (hl_spot){.room = room};
    tiles->recent[recent] = tile;
    if (hl_tile_cell(tiles, tile, offset) < 0) {
        if (tile->cells < HL_SPARSE_CELLS)
            tile->offsets[tile->cells++] = (uint16_t)offset;
        else
            hl_tile_make_dense(tiles, tile);
    }
    if (!tile->dense || tiles->skipped)
        return (hl_spot){tile, (uint32_t)hl_tile_cell(tiles, tile, offset), 1};
    return (hl_spot){tile, offset, room};
}
