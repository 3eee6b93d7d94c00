#include "monitor/analysis/model/tiles.h"

#include <stdlib.h>

enum {
    WIDEST_FIRST = 6, /* Bits that a dimension may take before the others have had theirs. */
    MALLOC_COST = 16, /* Bytes that an allocation takes beyond its size. */
    INDEX_COST = 64,  /* Bytes a tile in `index` and `all`, both part empty. */
    CHANNELS = 4,     /* A dimension this small is colour, and coarsening leaves it whole. */
};

typedef struct saved_tile {
    uint64_t base;
    hl_tile_facts facts;
    uint16_t cells, planes;
    bool dense;
    uint8_t coarseness;
    uint16_t spare;
    uint16_t offsets[HL_SPARSE_CELLS];
    int32_t origin[HL_MAX_DIMS];
} saved_tile;
_Static_assert(sizeof(saved_tile) == HL_TILE_HEAD, "the head is all but the planes");

static void account(hl_tiles *tiles, size_t added, size_t removed) {
    tiles->bytes += added - removed;
    if (tiles->total_bytes)
        *tiles->total_bytes += added - removed;
}

static void choose_shape(hl_tiles *tiles, const int64_t *extents) {
    unsigned left = HL_TILE_BITS;
    for (unsigned most = WIDEST_FIRST; most <= HL_TILE_BITS; most += HL_TILE_BITS - WIDEST_FIRST) {
        for (unsigned d = 0; d < tiles->dims; d++) {
            int64_t extent = extents && extents[d] > 0 ? extents[d] : INT64_MAX;
            for (; left && tiles->bits[d] < most && INT64_C(1) << tiles->bits[d] < extent; left--)
                tiles->bits[d]++;
            tiles->wide |= (uint16_t)((extent > CHANNELS) << d);
        }
    }
    tiles->bits[0] = (uint8_t)(tiles->bits[0] + left);
    for (unsigned d = 1; d < tiles->dims; d++)
        tiles->place[d] = (uint8_t)(tiles->place[d - 1] + tiles->bits[d - 1]);
}

void hl_tiles_init(hl_tiles *tiles, unsigned dims, const int64_t *extents, const uint16_t *plane_bytes,
                   size_t plane_count) {
    *tiles = (hl_tiles){.dims = dims};
    memcpy(tiles->plane_bytes, plane_bytes, plane_count * sizeof *plane_bytes);
    choose_shape(tiles, extents);
}

void hl_tiles_fini(hl_tiles *tiles) {
    for (size_t i = 0; i < tiles->all.count; i++) {
        hl_tile_erase(tiles, tiles->all.items[i]);
        free(tiles->all.items[i]);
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
    size_t origin_bytes = tiles->dims * sizeof *origin;
    tile = hl_alloc(1, sizeof *tile + origin_bytes);
    memcpy(tile->origin, origin, origin_bytes);
    tile->key = key;
    tile->coarseness = (uint8_t)tiles->coarseness;
    HL_PUSH(tiles->all, tile);
    hl_map_set(&tiles->index, key, (uintptr_t)tile);
    account(tiles, sizeof *tile + origin_bytes + MALLOC_COST + INDEX_COST, 0);
    return tile;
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

void *hl_tile_add_plane(hl_tiles *tiles, hl_tile *tile, unsigned plane) {
    account(tiles, plane_size(tiles, tile, plane) + MALLOC_COST, 0);
    return tile->planes[plane] = hl_alloc(1, plane_size(tiles, tile, plane));
}

void hl_tile_drop_plane(hl_tiles *tiles, hl_tile *tile, unsigned plane) {
    if (!tile->planes[plane])
        return;
    account(tiles, 0, plane_size(tiles, tile, plane) + MALLOC_COST);
    if (!tile->borrowed)
        free(tile->planes[plane]);
    tile->planes[plane] = NULL;
}

void hl_tile_erase(hl_tiles *tiles, hl_tile *tile) {
    for (unsigned plane = 0; plane < HL_MAX_PLANES; plane++)
        hl_tile_drop_plane(tiles, tile, plane);
    if (tile->dense && tiles->has_recent) {
        memset(tiles->recent, 0, sizeof tiles->recent);
        tiles->has_recent = false;
    }
    *tile = (hl_tile){.changed = tile->changed, .key = tile->key, .coarseness = (uint8_t)tiles->coarseness};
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
static void repack(hl_tiles *tiles, hl_tile *tile, bool dense) {
    hl_tile old = *tile;
    uint32_t old_skipped = skipped_at(tiles, old.coarseness);
    *tile = (hl_tile){.changed = old.changed, .base = old.base, .facts = old.facts, .key = old.key, .dense = dense};
    tile->coarseness = (uint8_t)tiles->coarseness;
    tile->cells = (uint16_t)(dense ? HL_TILE_CELLS >> 2 * tiles->coarseness : 0);
    for (uint32_t from = 0; from < old.cells; from++) {
        uint32_t offset = offset_skipping(old_skipped, &old, from);
        if (offset & tiles->skipped)
            continue;
        if (!dense)
            tile->offsets[tile->cells++] = (uint16_t)offset;
        size_t to = (size_t)hl_tile_cell(tiles, tile, offset);
        for (unsigned plane = 0; plane < HL_MAX_PLANES; plane++) {
            size_t size = tiles->plane_bytes[plane];
            if (old.planes[plane])
                memcpy((char *)hl_tile_plane(tiles, tile, plane) + to * size, (char *)old.planes[plane] + from * size,
                       size);
        }
    }
    hl_tile_erase(tiles, &old);
}

void hl_tiles_coarsen(hl_tiles *tiles) {
    tiles->skipped = skipped_at(tiles, ++tiles->coarseness);
    tiles->kept_cell = hl_realloc(tiles->kept_cell, HL_TILE_CELLS, sizeof *tiles->kept_cell);
    for (unsigned offset = 0, cell = 0; offset < HL_TILE_CELLS; offset++)
        tiles->kept_cell[offset] = (uint16_t)(offset & tiles->skipped ? 0 : cell++);
    for (size_t i = 0; i < tiles->all.count; i++)
        repack(tiles, tiles->all.items[i], tiles->all.items[i]->dense);
}

static bool covers(const hl_tiles *tiles, const hl_tile *tile, const int32_t *coords) {
    uint32_t outside = 0;
    for (unsigned d = 0; d < tiles->dims; d++)
        outside |= ((uint32_t)coords[d] ^ (uint32_t)tile->origin[d]) >> tiles->bits[d];
    return !outside;
}

hl_spot hl_tiles_reach_slowly(hl_tiles *tiles, const int32_t *coords, unsigned recent) {
    uint32_t offset = hl_tiles_offset(tiles, coords);
    uint32_t row = 1U << tiles->bits[0], room = row - offset % row, skipped = offset & tiles->skipped;
    if (skipped)
        return (hl_spot){.room = skipped >= row ? room : (tiles->skipped & (row - 1)) + 1 - skipped};
    hl_tile *tile = tiles->latest;
    if (!tile || !covers(tiles, tile, coords))
        tile = tiles->closed ? hl_tiles_find(tiles, coords) : find_or_make(tiles, coords);
    if (!tile)
        return (hl_spot){.room = room};
    tiles->latest = tile;
    hl_tile_own(tiles, tile);
    if (hl_tile_cell(tiles, tile, offset) < 0) {
        if (tile->cells < HL_SPARSE_CELLS)
            tile->offsets[tile->cells++] = (uint16_t)offset;
        else
            repack(tiles, tile, true);
    }
    if (!tile->dense || tiles->skipped)
        return (hl_spot){tile, (uint32_t)hl_tile_cell(tiles, tile, offset), 1};
    tiles->recent[recent] = tile;
    tiles->has_recent = true;
    return (hl_spot){tile, offset, room};
}

void hl_tile_save(const hl_tiles *tiles, const hl_tile *tile, hl_bytes *out) {
    saved_tile head = {.base = tile->base,
                       .facts = tile->facts,
                       .cells = tile->cells,
                       .dense = tile->dense,
                       .coarseness = tile->coarseness};
    memcpy(head.offsets, tile->offsets, sizeof head.offsets);
    memcpy(head.origin, tile->origin, tiles->dims * sizeof *tile->origin);
    for (unsigned plane = 0; plane < HL_MAX_PLANES; plane++)
        head.planes |= (uint16_t)((tile->planes[plane] != NULL) << plane);
    hl_bytes_add(out, &head, sizeof head);
    for (unsigned plane = 0; plane < HL_MAX_PLANES; plane++)
        if (tile->planes[plane])
            hl_bytes_add(out, tile->planes[plane], plane_size(tiles, tile, plane));
}

hl_tile *hl_tile_borrow(hl_tiles *tiles, const uint8_t *head_bytes, const uint8_t *bytes) {
    saved_tile head;
    memcpy(&head, head_bytes, sizeof head);
    bytes += sizeof head;
    while (tiles->coarseness < head.coarseness)
        hl_tiles_coarsen(tiles);
    hl_tile *tile = find_or_make(tiles, head.origin);
    hl_tile_erase(tiles, tile);
    tile->base = head.base;
    tile->facts = head.facts;
    tile->cells = head.cells;
    tile->dense = head.dense;
    tile->coarseness = head.coarseness;
    tile->borrowed = true;
    memcpy(tile->offsets, head.offsets, sizeof head.offsets);
    for (unsigned plane = 0; plane < HL_MAX_PLANES; plane++) {
        if (head.planes >> plane & 1) {
            tile->planes[plane] = (void *)bytes;
            bytes += plane_size(tiles, tile, plane);
            account(tiles, plane_size(tiles, tile, plane) + MALLOC_COST, 0);
        }
    }
    if (tile->coarseness < tiles->coarseness)
        repack(tiles, tile, tile->dense);
    return tile;
}

void hl_tile_own(hl_tiles *tiles, hl_tile *tile) {
    for (unsigned plane = 0; tile->borrowed && plane < HL_MAX_PLANES; plane++)
        if (tile->planes[plane])
            tile->planes[plane] = hl_memdup(tile->planes[plane], plane_size(tiles, tile, plane));
    tile->borrowed = false;
}
