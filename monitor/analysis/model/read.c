#include "monitor/analysis/model/read.h"

#include "monitor/analysis/model/cells.h"
#include "proto/trace/value.h"

#include <stdlib.h>

enum { MOST_CHANNELS = 1024, COLOURS = 4 };

const char *const hl_mode_names[HL_MODE_COUNT + 1] = {
    "grayscale",       "rgb",    "store-frequency", "load-frequency", "redundant-stores", "reuse-distance",
    "thread-coverage", "unused",
};

static const struct {
    hl_field field;
    const char *unit, *help;
} modes[HL_MODE_COUNT] = {
    {HL_FIELD_VALUE, "value", "Each element's latest value, dark to light. Inputs are painted from their loads."},
    {HL_FIELD_VALUE, "value", "The first three channels as red, green and blue."},
    {HL_FIELD_STORES, "stores", "How often each element was stored: more than once is recomputation or an update."},
    {HL_FIELD_LOADS, "loads", "How often each element was loaded."},
    {HL_FIELD_REDUNDANT, "stores", "Stores of the value that was there already, with no load between."},
    {HL_FIELD_REUSE, "packets", "The most packets from a store to a load of it; for an input, from its first load."},
    {HL_FIELD_THREAD, "thread", "The thread of each element's latest store, or load."},
    {HL_FIELD_UNUSED, "elements", "Elements that were stored and never loaded. In an output, that is all of them."},
};

hl_field hl_mode_field(hl_mode mode) {
    return modes[mode].field;
}

const char *hl_mode_unit(hl_mode mode) {
    return modes[mode].unit;
}

const char *hl_mode_help(hl_mode mode) {
    return modes[mode].help;
}

static inline uint64_t cell_bits(const hl_part *part, const hl_tile *tile, size_t cell) {
    return hl_tile_read(tile, HL_PLANE_VALUE, cell, hl_type_bytes(part->type));
}

/* The types of most pictures skip the general conversion. */
HL_INLINE double cell_number(const hl_part *part, const hl_tile *tile, size_t cell) {
    if (hl_type_equal(part->type, (hl_type){HL_FLOAT, 32})) {
        float number;
        uint32_t word = hl_cell_word(tile, HL_PLANE_VALUE, cell);
        memcpy(&number, &word, sizeof number);
        return number;
    }
    uint64_t bits = cell_bits(part, tile, cell);
    return part->type.code == HL_UINT && part->type.bits < 64 ? (double)(int64_t)bits
                                                              : hl_value_double(part->type, bits);
}

/* Distances from a first load count only in an input. */
static inline uint32_t cell_reuse(const hl_func *func, const hl_tile *tile, size_t cell, unsigned marks) {
    if (!tile->planes[HL_PLANE_LOADED_AT] || (!(marks & HL_STORED) && func->figures.stores))
        return 0;
    uint32_t latest = hl_cell_word(tile, HL_PLANE_LOADED_AT, cell) - hl_cell_word(tile, HL_PLANE_SINCE, cell);
    return HL_MAX(marks & HL_UNREAD ? 0 : latest, hl_cell_word(tile, HL_PLANE_EARLIER_REUSE, cell));
}

static inline uint64_t cell_packet(const hl_tile *tile, unsigned plane, size_t cell) {
    return tile->planes[plane] ? tile->base + hl_cell_word(tile, plane, cell) : 0;
}

bool hl_tile_element(const hl_func *func, size_t part, const hl_tile *tile, uint32_t cell, hl_element *element) {
    *element = (hl_element){.value.type = func->parts.items[part]->type};
    unsigned marks = hl_cell_marks(tile, cell);
    if (!(marks & HL_TOUCHED))
        return false;
    element->value.bits = cell_bits(func->parts.items[part], tile, cell);
    element->stores = hl_cell_count(tile, HL_PLANE_STORES_AGAIN, cell);
    element->loads = hl_cell_count(tile, HL_PLANE_LOADS, cell);
    element->redundant_stores = hl_cell_count(tile, HL_PLANE_REDUNDANT, cell);
    element->reuse_distance = cell_reuse(func, tile, cell, marks);
    if (marks & HL_STORED) {
        element->stored_at = cell_packet(tile, HL_PLANE_SINCE, cell);
        element->store_thread = hl_cell_thread(tile, HL_PLANE_STORE_THREAD, cell);
    }
    if (marks & HL_LOADED) {
        element->loaded_at = cell_packet(tile, HL_PLANE_LOADED_AT, cell);
        element->load_thread = hl_cell_thread(tile, HL_PLANE_LOAD_THREAD, cell);
    }
    return true;
}

unsigned hl_tile_value(const hl_tiles *tiles, const hl_tile *tile, uint32_t cell, uint64_t *bits) {
    *bits = hl_tile_read(tile, HL_PLANE_VALUE, cell, tiles->plane_bytes[HL_PLANE_VALUE]);
    return hl_cell_marks(tile, cell) & HL_TOUCHED;
}

bool hl_func_element(const hl_func *func, size_t part, const int32_t *coords, hl_element *element) {
    *element = (hl_element){0};
    if (part >= func->parts.count)
        return false;
    const hl_tiles *tiles = &func->parts.items[part]->tiles;
    element->value.type = func->parts.items[part]->type;
    const hl_tile *tile = hl_tiles_find(tiles, coords);
    int cell = tile ? hl_tile_cell(tiles, tile, hl_tiles_offset(tiles, coords)) : -1;
    return cell >= 0 && hl_tile_element(func, part, tile, (uint32_t)cell, element);
}

hl_slice hl_func_slice(const hl_func *func) {
    hl_box box = hl_func_bounds(func);
    hl_slice slice = {.x_axis = func->dims > 0 ? 0 : -1, .y_axis = func->dims > 1 ? 1 : -1, .channel_axis = -1};
    for (unsigned d = 0; d < func->dims; d++)
        slice.at[d] = (int32_t)box.min[d];
    slice.channels = 1;
    if (func->dims < 3)
        return slice;
    int64_t first = box.max[0] - box.min[0], third = box.max[2] - box.min[2];
    bool interleaved = first >= 2 && first <= COLOURS && third > COLOURS;
    slice.x_axis += interleaved;
    slice.y_axis += interleaved;
    slice.channel_axis = interleaved ? 0 : 2;
    slice.channels = (uint32_t)(interleaved ? first : HL_MAX(HL_MIN(third, MOST_CHANNELS), 1));
    return slice;
}

bool hl_tile_area(const hl_func *func, const hl_slice *slice, const hl_tile *tile, hl_area *area) {
    const hl_tiles *tiles = &func->parts.items[slice->part]->tiles;
    *area = (hl_area){.width = 1, .height = 1, .step = 1};
    for (int d = 0; d < (int)tiles->dims; d++) {
        int64_t min = tile->origin[d], size = INT64_C(1) << tiles->bits[d];
        int64_t wanted = d == slice->channel_axis ? HL_MAX(slice->channels, 1) : 1;
        if (d == slice->x_axis) {
            area->x = min;
            area->width = (uint32_t)size;
        } else if (d == slice->y_axis) {
            area->y = min;
            area->height = (uint32_t)size;
        } else if (slice->at[d] >= min + size || slice->at[d] + wanted <= min) {
            return false;
        }
    }
    return true;
}

typedef struct reader {
    const hl_func *func;
    const hl_part *part;
    size_t stride;
    double *numbers;
    bool *touched;
    uint64_t *latest; /* When threads are combined over channels: how recent each sample's is. */
} reader;

/* Samples along one axis that lie in one tile. */
typedef struct stretch {
    uint32_t first, count, offset_step;
    bool exists;
} stretch;

HL_INLINE void read_thread(const reader *from, const hl_tile *tile, size_t cell, bool store, size_t at) {
    if (from->latest) {
        uint64_t rank = cell_packet(tile, store ? HL_PLANE_SINCE : HL_PLANE_LOADED_AT, cell) | (uint64_t)store << 63;
        if (rank < from->latest[at])
            return;
        from->latest[at] = rank;
    }
    from->numbers[at] = hl_cell_thread(tile, store ? HL_PLANE_STORE_THREAD : HL_PLANE_LOAD_THREAD, cell);
}

HL_INLINE void read_cell(const reader *from, const hl_tile *tile, size_t cell, hl_field field, size_t at) {
    unsigned marks = hl_cell_marks(tile, cell);
    bool stored = marks & HL_STORED, loaded = marks & HL_LOADED;
    bool of_store = field == HL_FIELD_STORE_THREAD || field == HL_FIELD_STORED_AT;
    bool of_load = field == HL_FIELD_LOAD_THREAD || field == HL_FIELD_LOADED_AT;
    if (of_store ? !stored : of_load ? !loaded : !stored && !loaded)
        return;
    from->touched[at] = true;
    double *number = &from->numbers[at];
    switch (field) {
    case HL_FIELD_VALUE:
        *number += cell_number(from->part, tile, cell);
        break;
    case HL_FIELD_STORES:
    case HL_FIELD_LOADS:
    case HL_FIELD_REDUNDANT:
        *number += (double)(int64_t)hl_cell_count(tile, HL_PLANE_STORES_AGAIN + (field - HL_FIELD_STORES), cell);
        break;
    case HL_FIELD_REUSE:
        *number = HL_MAX(*number, cell_reuse(from->func, tile, cell, marks));
        break;
    case HL_FIELD_UNUSED:
        *number += !loaded;
        break;
    case HL_FIELD_THREAD:
    case HL_FIELD_STORE_THREAD:
    case HL_FIELD_LOAD_THREAD:
        read_thread(from, tile, cell, stored && !of_load, at);
        break;
    case HL_FIELD_STORED_AT:
    case HL_FIELD_LOADED_AT:
        *number =
            HL_MAX(*number, (double)(int64_t)cell_packet(tile, of_load ? HL_PLANE_LOADED_AT : HL_PLANE_SINCE, cell));
        break;
    }
}

HL_INLINE void read_block_of(reader from, const hl_tile *tile, uint32_t offset, stretch x, stretch y, hl_field field) {
    hl_tile copy = *tile; /* So that the compiler need not read the planes' addresses again after each sample. */
    for (uint32_t j = 0; j < y.count; j++) {
        for (uint32_t i = 0; i < x.count; i++) {
            uint32_t here = offset + j * y.offset_step + i * x.offset_step;
            int cell = copy.cells == HL_TILE_CELLS ? (int)here : hl_tile_cell(&from.part->tiles, tile, here);
            if (cell >= 0)
                read_cell(&from, &copy, (size_t)cell, field, (y.first + j) * from.stride + x.first + i);
        }
    }
}

static void read_block(const reader *from, const int32_t *coords, stretch x, stretch y, hl_field field) {
    const hl_tile *tile = hl_tiles_find(&from->part->tiles, coords);
    if (!tile || !tile->cells)
        return;
    uint32_t offset = hl_tiles_offset(&from->part->tiles, coords);
    /* The window reads these three for every frame. */
    if (field == HL_FIELD_VALUE)
        read_block_of(*from, tile, offset, x, y, HL_FIELD_VALUE);
    else if (field == HL_FIELD_STORED_AT)
        read_block_of(*from, tile, offset, x, y, HL_FIELD_STORED_AT);
    else if (field == HL_FIELD_LOADED_AT)
        read_block_of(*from, tile, offset, x, y, HL_FIELD_LOADED_AT);
    else
        read_block_of(*from, tile, offset, x, y, field);
}

/* The stretch that starts at sample `first` of `total`; sets the axis's coordinate. */
static stretch stretch_at(const hl_tiles *tiles, int axis, int64_t start, uint32_t step, uint32_t first, uint32_t total,
                          int32_t *coords) {
    int64_t coord = start + (int64_t)((uint64_t)first * step);
    if (axis < 0 || axis >= (int)tiles->dims)
        return (stretch){first, 1, 0, coord == 0};
    if (coord < INT32_MIN || coord > INT32_MAX)
        return (stretch){first, 1, 0, false};
    coords[axis] = (int32_t)coord;
    uint32_t after = ~(uint32_t)coord & ((1U << tiles->bits[axis]) - 1);
    return (stretch){first, HL_MIN(total - first, after / step + 1), step << tiles->place[axis], true};
}

static void read_plane(const reader *from, const hl_slice *slice, int32_t *coords, hl_field field, hl_area area) {
    const hl_tiles *tiles = &from->part->tiles;
    uint32_t step = HL_MAX(area.step, 1);
    for (stretch y = {0}; y.first < area.height; y.first += y.count) {
        y = stretch_at(tiles, slice->y_axis, area.y, step, y.first, area.height, coords);
        for (stretch x = {0}; y.exists && x.first < area.width; x.first += x.count) {
            x = stretch_at(tiles, slice->x_axis, area.x, step, x.first, area.width, coords);
            if (x.exists)
                read_block(from, coords, x, y, field);
        }
    }
}

void hl_func_read(const hl_func *func, const hl_slice *slice, hl_field field, hl_area area, double *numbers,
                  bool *touched) {
    size_t count = (size_t)area.width * area.height;
    memset(numbers, 0, count * sizeof *numbers);
    memset(touched, 0, count * sizeof *touched);
    if (slice->part >= func->parts.count)
        return;
    int axis = slice->channel_axis;
    bool has_channels = axis >= 0 && axis < (int)func->dims && axis != slice->x_axis && axis != slice->y_axis;
    uint32_t channels = has_channels ? HL_MAX(slice->channels, 1) : 1;
    reader from = {func, func->parts.items[slice->part], area.width, numbers, touched, NULL};
    if (channels > 1 && field >= HL_FIELD_THREAD && field <= HL_FIELD_LOAD_THREAD)
        from.latest = hl_alloc(count, sizeof *from.latest);
    int32_t coords[HL_MAX_DIMS];
    memcpy(coords, slice->at, sizeof coords);
    for (uint32_t channel = 0; channel < channels; channel++) {
        if (has_channels)
            coords[axis] = (int32_t)((uint32_t)slice->at[axis] + channel);
        read_plane(&from, slice, coords, field, area);
    }
    for (size_t i = 0; field == HL_FIELD_VALUE && channels > 1 && i < count; i++)
        numbers[i] /= channels;
    free(from.latest);
}
