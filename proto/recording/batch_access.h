/* The bytes of one load or store in a batch, given its site. For batch_encode.c alone, which inlines these. */
#pragma once

#include "proto/base/vec4.h"
#include "proto/recording/batch_code.h"
#include "proto/trace/value.h"

typedef struct site_key {
    uint64_t form, func;
} site_key;

typedef struct site site;
typedef size_t access_writer(hl_encoder *encoder, site *known, const hl_event *access);

struct site {
    site_key key;
    int32_t parent;
    uint32_t number, salt;
    uint32_t dims, value_size;
    uint32_t row;  /* How many coordinates each dimension has in the code. */
    uint32_t form; /* FORM_OF its dimensions and size, if it is a common scalar; else 0. */
    bool strided;
    access_writer *write;
    uint32_t coords[HL_MAX_DIMS], pitches[HL_MAX_DIMS];
    int32_t strides[HL_MAX_DIMS];
};

/* Where the next access goes in the two columns, which have room for it. */
typedef struct pen {
    uint8_t *code, *values;
} pen;

HL_INLINE uint8_t *write_step(uint8_t *at, uint32_t step) {
    if (HL_LIKELY(step + 127 < 255)) {
        *at = (uint8_t)step;
        return at + 1;
    }
    *at = HL_LONG_STEP;
    memcpy(at + 1, &step, sizeof step);
    return at + 1 + sizeof step;
}

/* Returns whether the memory had the value. Either way it has it now, and so has `news`. */
HL_INLINE bool recall(uint8_t *remembered, uint8_t *news, const uint8_t *value, size_t size) {
    if (size % sizeof(hl_vec4)) {
        bool had = memcmp(remembered, memcpy(news, value, size), size) == 0;
        memcpy(remembered, news, size);
        return had;
    }
    hl_vec4 differences = {0};
    for (size_t at = 0; at < size; at += sizeof(hl_vec4)) {
        hl_vec4 piece = *(const hl_vec4 *)(value + at);
        differences |= piece ^ *(hl_vec4 *)(remembered + at);
        *(hl_vec4 *)(remembered + at) = *(hl_vec4 *)(news + at) = piece;
    }
    return hl_vec4_is_zero(differences);
}

/* The steps from each lane of a dimension to the next. */
HL_INLINE uint8_t *write_row(uint8_t *at, const uint32_t *coords, size_t row) {
    typedef uint8_t four_bytes __attribute__((vector_size(4), aligned(1), may_alias));
    hl_vec4 long_steps = {0};
    /* The last four overlap those before. */
    for (size_t lane = 1; row > 4 && lane < row; lane += 4) {
        size_t from = HL_MIN(lane, row - 4);
        hl_vec4 steps = *(const hl_vec4 *)(coords + from) - *(const hl_vec4 *)(coords + from - 1);
        long_steps |= (steps + 127) | (steps + 128);
        *(four_bytes *)(at + from - 1) = __builtin_convertvector(steps, four_bytes);
    }
    if (row > 4 && hl_vec4_is_zero(long_steps >> 8))
        return at + row - 1;
    for (size_t lane = 1; lane < row; lane++)
        at = write_step(at, coords[lane] - coords[lane - 1]);
    return at;
}

/* Any access whose strides, if it has any, are the site's. */
static pen write_access(pen to, uint8_t *memory, site *known, const uint32_t *coords, const void *value) {
    size_t dims = known->dims, row = known->row, size = known->value_size;
    uint8_t *op = to.code++;
    uint32_t number = known->number, place = known->salt;
    if (HL_UNLIKELY(number >= HL_OP_FAR_SITE)) {
        *to.code++ = (uint8_t)number;
        *to.code++ = (uint8_t)(number >> 8);
        number = HL_OP_FAR_SITE;
    }
    for (size_t dim = 0; dim < dims; dim++, coords += row) {
        uint32_t first = coords[0], step = first - known->coords[dim];
        known->coords[dim] = first;
        place += first * known->pitches[dim];
        to.code = write_step(to.code, step);
        if (row > 1)
            to.code = write_row(to.code, coords, row);
    }
    bool had = false;
    if (size <= HL_MAX_REMEMBERED)
        had = recall(memory + place % HL_MEMORY, to.values, value, size);
    else
        memcpy(to.values, value, size);
    to.values += had ? 0 : size;
    *op = (uint8_t)(number | (had ? HL_OP_REMEMBERED : 0));
    return to;
}

/* False, with nothing written, if a step is long. All is read first, so that no load waits for a store. */
HL_INLINE bool write_short_steps(pen *to, uint8_t *memory, site *known, const uint32_t *from, const void *value,
                                 uint32_t dims, uint32_t size) {
    uint32_t coords[4], place = known->salt;
    uint64_t code = known->number, bits = hl_value_read(value, size);
#pragma GCC unroll 4
    for (uint32_t dim = 0; dim < dims; dim++) {
        coords[dim] = from[dim];
        uint32_t step = coords[dim] - known->coords[dim];
        if (HL_UNLIKELY(step + 127 >= 255))
            return false;
        place += coords[dim] * hl_memory_pitch(dim, size);
        code |= (uint64_t)(uint8_t)step << (8 + 8 * dim);
    }
    uint8_t *remembered = memory + place % HL_MEMORY;
    if (hl_value_read(remembered, size) == bits) {
        code |= HL_OP_REMEMBERED;
    } else {
        memcpy(to->values, &bits, size);
        memcpy(remembered, &bits, size);
        to->values += size;
    }
    memcpy(to->code, &code, sizeof code);
    to->code += 1 + dims;
#pragma GCC unroll 4
    for (uint32_t dim = 0; dim < dims; dim++)
        known->coords[dim] = coords[dim];
    return true;
}

HL_INLINE bool has_strides(const site *known, const int32_t *strides) {
    int32_t differences = 0;
    for (size_t dim = 0; dim < known->dims; dim++)
        differences |= known->strides[dim] ^ strides[dim];
    return !differences;
}
