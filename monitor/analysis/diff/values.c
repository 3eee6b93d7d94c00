#include "monitor/analysis/diff/values.h"

#include "proto/trace/value.h"

#include <math.h>
#include <stdlib.h>

enum { PLANE_MARKS, PLANE_VALUE };
enum { TILE_WIDTH_BITS = 6 };

static uint64_t component_key(uint32_t key, int32_t value_index) {
    return (uint64_t)key << 44 | (uint64_t)(uint32_t)value_index << 12;
}

/* No type is 0 bits wide, so this is never a component's key. */
static uint64_t part_key(uint32_t key, const hl_part *part) {
    return component_key(key, part->value_index) | (uint64_t)part->type.code << 8 | part->type.bits;
}

hl_part_values *hl_values_part(hl_values *values, uint32_t key, const hl_func *func, const hl_part *part) {
    size_t found = hl_map_get(&values->index, part_key(key, part));
    if (found)
        return values->parts.items[found - 1];
    hl_part_values *made = hl_alloc(1, sizeof *made);
    made->key = key;
    made->part = part;
    hl_func_init_tiles(func, TILE_WIDTH_BITS, &made->tiles);
    made->tiles.plane_bytes[PLANE_MARKS] = 1;
    made->tiles.plane_bytes[PLANE_VALUE] = (uint16_t)hl_type_bytes(part->type);
    made->tiles.total_bytes = &values->bytes;
    HL_PUSH(values->parts, made);
    hl_map_set(&values->index, part_key(key, part), values->parts.count);
    hl_map_set(&values->index, component_key(key, part->value_index), values->parts.count);
    return made;
}

const hl_part_values *hl_values_twin(const hl_values *values, const hl_part_values *like) {
    size_t found = hl_map_get(&values->index, part_key(like->key, like->part));
    found = found ? found : hl_map_get(&values->index, component_key(like->key, like->part->value_index));
    return found ? values->parts.items[found - 1] : NULL;
}

void hl_values_fini(hl_values *values) {
    for (size_t i = 0; i < values->parts.count; i++) {
        hl_tiles_fini(&values->parts.items[i]->tiles);
        free(values->parts.items[i]);
    }
    free(values->parts.items);
    hl_map_fini(&values->index);
    *values = (hl_values){0};
}

void hl_part_values_put(hl_part_values *values, int32_t *coords, size_t count, const uint8_t *marks,
                        const uint8_t *bits) {
    hl_tiles *tiles = &values->tiles;
    size_t bytes = tiles->plane_bytes[PLANE_VALUE];
    for (size_t done = 0, taken; done < count; done += taken, coords[0] = (int32_t)((uint32_t)coords[0] + taken)) {
        hl_spot spot = hl_tiles_reach(tiles, coords, tiles->dims);
        uint8_t *known = (uint8_t *)hl_tile_plane(tiles, spot.tile, PLANE_MARKS) + spot.cell;
        uint8_t *kept = (uint8_t *)hl_tile_plane(tiles, spot.tile, PLANE_VALUE) + spot.cell * bytes;
        taken = HL_MIN(spot.room, count - done);
        for (size_t i = 0; i < taken; i++) {
            if (marks[done + i] & HL_STORED || !(known[i] & HL_STORED))
                memcpy(kept + i * bytes, bits + (done + i) * bytes, bytes);
            known[i] |= marks[done + i];
        }
    }
}

static unsigned read_cell(const hl_part_values *values, const hl_tile *tile, size_t cell, hl_sample *value) {
    *value =
        (hl_sample){values->part->type, hl_tile_read(tile, PLANE_VALUE, cell, values->tiles.plane_bytes[PLANE_VALUE])};
    return (unsigned)hl_tile_read(tile, PLANE_MARKS, cell, 1);
}

unsigned hl_part_values_get(const hl_part_values *values, const int32_t *coords, hl_sample *value) {
    const hl_tile *tile = values ? hl_tiles_find(&values->tiles, coords) : NULL;
    int cell = tile ? hl_tile_cell(&values->tiles, tile, hl_tiles_offset(&values->tiles, coords)) : -1;
    return cell < 0 ? 0 : read_cell(values, tile, (size_t)cell, value);
}

bool hl_value_next(hl_value_cursor *at) {
    const hl_tiles *tiles = &at->of->tiles;
    for (; at->tile < tiles->all.count; at->tile++, at->next_cell = 0) {
        const hl_tile *tile = tiles->all.items[at->tile];
        while (at->next_cell < tile->cells) {
            uint32_t cell = at->next_cell++;
            if ((at->marks = read_cell(at->of, tile, cell, &at->value))) {
                hl_tile_coords(tiles, tile, cell, at->coords);
                return true;
            }
        }
    }
    return false;
}

bool hl_samples_agree(hl_sample a, hl_sample b, double tolerance) {
    bool same_type = hl_type_equal(a.type, b.type);
    if (same_type && (a.bits == b.bits || hl_value_compare(a.type, a.bits, b.bits) == 0))
        return true;
    /* Unequal 64-bit integers can round to one double. */
    if (same_type && tolerance <= 0)
        return false;
    double first = hl_value_double(a.type, a.bits), second = hl_value_double(b.type, b.bits);
    return first == second || (isnan(first) && isnan(second)) || fabs(first - second) <= tolerance;
}

static bool comes_before(const int32_t *a, const int32_t *b, unsigned dims) {
    while (dims-- > 0)
        if (a[dims] != b[dims])
            return a[dims] < b[dims];
    return false;
}

static void note_difference(hl_difference *d, int side, const hl_value_cursor *at, const hl_sample *other) {
    unsigned dims = at->of->tiles.dims;
    if (d->count++ && !comes_before(at->coords, d->coords, dims))
        return;
    d->dims = dims;
    d->value_index = at->of->part->value_index;
    memcpy(d->coords, at->coords, dims * sizeof *d->coords);
    d->present[side] = true;
    d->values[side] = at->value;
    d->present[!side] = other;
    d->values[!side] = other ? *other : (hl_sample){0};
}

hl_difference hl_values_compare(const hl_values sides[2], uint32_t key, unsigned mark, bool everywhere,
                                double tolerance) {
    hl_difference difference = {0};
    for (int side = 0; side <= everywhere; side++) {
        for (size_t i = 0; i < sides[side].parts.count; i++) {
            const hl_part_values *part = sides[side].parts.items[i];
            if (part->key != key)
                continue;
            const hl_part_values *twin = hl_values_twin(&sides[!side], part);
            for (hl_value_cursor at = {.of = part}; hl_value_next(&at);) {
                if (!(at.marks & mark))
                    continue;
                hl_sample other = {0};
                bool in_both = hl_part_values_get(twin, at.coords, &other) & mark;
                if (in_both ? side == 0 && !hl_samples_agree(at.value, other, tolerance) : everywhere)
                    note_difference(&difference, side, &at, in_both ? &other : NULL);
            }
        }
    }
    return difference;
}
