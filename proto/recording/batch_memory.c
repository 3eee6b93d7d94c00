#include "proto/recording/batch_memory.h"

#include "proto/base/bytes.h"

static uint32_t spread(uint32_t number, unsigned memory_bits) {
    return number >> (32 - memory_bits) & ~63U;
}

hl_placing hl_placing_of(const hl_event *access, unsigned memory_bits) {
    hl_placing placing = {spread((access->name + ((uint32_t)access->value_index << 10)) * 0x6a09e667U, memory_bits),
                          {(uint32_t)hl_type_bytes(access->type)}};
    for (uint32_t dim = 1; dim < access->dims; dim++)
        placing.pitches[dim] = spread(dim * dim * 0x9e3779b1U, memory_bits);
    return placing;
}

static uint32_t distance(const hl_placing *placing, const int32_t *coords, size_t dims) {
    uint32_t sum = 0;
    for (size_t dim = 0; dim < dims; dim++)
        sum += (uint32_t)coords[dim] * placing->pitches[dim];
    return sum;
}

static void fill_evenly(uint32_t *offsets, size_t count, uint32_t offset, uint32_t stride) {
    for (size_t i = 0; i < count; i++, offset += stride)
        offsets[i] = offset;
}

static void fill_round(uint32_t *offsets, const hl_placing *placing, const hl_event *first, const int32_t *coords) {
    if (first->strides || first->lanes == 1) {
        fill_evenly(offsets, first->lanes, distance(placing, coords, first->dims),
                    first->strides ? distance(placing, first->strides, first->dims) : 0);
        return;
    }
    memset(offsets, 0, first->lanes * sizeof *offsets);
    for (size_t dim = 0, lanes = first->lanes; dim < first->dims; dim++)
        for (size_t lane = 0; lane < lanes; lane++)
            offsets[lane] += (uint32_t)coords[dim * lanes + lane] * placing->pitches[dim];
}

void hl_memory_aim(hl_memory *memory, const hl_placing *placing, const hl_span *span, uint32_t rounds) {
    const hl_event *first = &span->first;
    memory->value_bytes = (uint32_t)hl_type_bytes(first->type);
    memory->start = placing->salt;
    memory->step = span->steps ? distance(placing, span->steps, first->dims) : 0;
    memory->width = first->lanes * rounds;
    memory->adjacent = false;
    if (!span->steps) {
        for (size_t round = 0; round < rounds; round++)
            fill_round(memory->offsets + round * first->lanes, placing, first,
                       first->coords + round * hl_access_coord_count(first));
    } else if (first->strides || first->lanes == 1) {
        uint32_t stride = first->strides ? distance(placing, first->strides, first->dims) : memory->step;
        memory->start += distance(placing, first->coords, first->dims);
        memory->adjacent = stride == memory->value_bytes;
        if (memory->step != stride * first->lanes)
            memory->width = first->lanes;
        if (!memory->adjacent)
            fill_evenly(memory->offsets, memory->width, 0, stride);
    } else {
        memory->width = first->lanes;
        fill_round(memory->offsets, placing, first, first->coords);
    }
}

HL_INLINE void move(uint8_t *remembered, uint8_t *values, size_t size, bool stores) {
    memcpy(stores ? remembered : values, stores ? values : remembered, size);
}

/* A place is a multiple of the value's size, so no value lies across the ring's end. */
HL_INLINE void move_scattered(uint8_t *restrict ring, uint32_t start, const uint32_t *restrict offsets, size_t count,
                              uint8_t *restrict values, size_t size, bool stores) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        move(ring + (start + offsets[i]) % HL_MEMORY, values + i * size, size, stores);
}

HL_INLINE void move_values(hl_memory *memory, size_t first, size_t count, uint8_t *values, bool stores) {
    size_t size = memory->value_bytes, column = first ? first % memory->width : 0;
    uint32_t start = memory->start + (first ? (uint32_t)(first / memory->width) * memory->step : 0);
    for (size_t part; count; count -= part, values += part * size, column = 0, start += memory->step) {
        part = HL_MIN(count, memory->width - column);
        const uint32_t *offsets = memory->offsets + column;
        if (memory->adjacent) {
            size_t place = (start + column * size) % HL_MEMORY, before_end = HL_MIN(part * size, HL_MEMORY - place);
            move(memory->bytes + place, values, before_end, stores);
            if (before_end < part * size)
                move(memory->bytes, values + before_end, part * size - before_end, stores);
        } else if (size == 1) {
            move_scattered(memory->bytes, start, offsets, part, values, 1, stores);
        } else if (size == 2) {
            move_scattered(memory->bytes, start, offsets, part, values, 2, stores);
        } else if (size == 4) {
            move_scattered(memory->bytes, start, offsets, part, values, 4, stores);
        } else {
            move_scattered(memory->bytes, start, offsets, part, values, 8, stores);
        }
    }
}

const uint8_t *hl_memory_recall(hl_memory *memory, size_t count, uint8_t *room) {
    size_t place = memory->start % HL_MEMORY;
    if (memory->adjacent && count <= memory->width && place + count * memory->value_bytes <= HL_MEMORY)
        return memory->bytes + place;
    move_values(memory, 0, count, room, false);
    return room;
}

void hl_memory_store(hl_memory *memory, size_t first, size_t count, const uint8_t *values) {
    move_values(memory, first, count, (uint8_t *)values, true);
}
