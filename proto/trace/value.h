/* Halide's scalar values, exactly. A value travels as its raw bits, zero-extended to 64, beside its hl_type. */
#pragma once

#include "proto/trace/event.h"

#include <string.h>

/* Whether a load or store can have this type: a known code, and 1 to 64 bits that fill 1, 2, 4 or 8 bytes. */
bool hl_type_is_valid(hl_type type);

static inline bool hl_type_is_float(hl_type type) {
    return type.code == HL_FLOAT || type.code == HL_BFLOAT;
}

static inline bool hl_type_equal(hl_type a, hl_type b) {
    return a.code == b.code && a.bits == b.bits;
}

/* `bytes` is 1, 2, 4 or 8. */
static inline uint64_t hl_value_read(const void *at, size_t bytes) {
    uint16_t two;
    uint32_t four;
    uint64_t eight;
    switch (bytes) {
    case 1:
        return *(const uint8_t *)at;
    case 2:
        memcpy(&two, at, 2);
        return two;
    case 4:
        memcpy(&four, at, 4);
        return four;
    default:
        memcpy(&eight, at, 8);
        return eight;
    }
}

static inline uint64_t hl_event_bits(const hl_event *access, unsigned lane) {
    size_t bytes = hl_type_bytes(access->type);
    return hl_value_read((const uint8_t *)access->value + lane * bytes, bytes);
}

/* Of an HL_INT: sign-extended. */
int64_t hl_value_signed(hl_type type, uint64_t bits);
/* Exact for all but integers beyond 2^53, which are rounded. */
double hl_value_double(hl_type type, uint64_t bits);
bool hl_value_is_nan(hl_type type, uint64_t bits);
bool hl_value_is_inf(hl_type type, uint64_t bits);
/* Exact order: negative, 0 or positive. The two zeros are equal, and so are all NaNs, which come after all else. */
int hl_value_compare(hl_type type, uint64_t a, uint64_t b);

/* Text by value, for use within one expression. */
typedef struct hl_value_string {
    char text[32];
} hl_value_string;

/* "uint16", "bool", "float32", "bfloat16", "handle". */
hl_value_string hl_type_text(hl_type type);
/* The fewest digits that tell the value from all others of its type; "nan", "inf" or "-inf". Bools are 0 and 1, and
 * handles decimal, so that every finite value is also a JSON number. */
hl_value_string hl_value_text(hl_type type, uint64_t bits);
