#include "proto/base/strided.h"

#include "proto/base/bytes.h"

HL_INLINE void copy(uint8_t *to, size_t to_pitch, const uint8_t *from, size_t from_pitch, size_t size, size_t count) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * to_pitch, from + i * from_pitch, size);
}

/* A size that the compiler knows takes no call for each piece. */
#define COMMON_SIZES(X) X(1) X(2) X(4) X(8) X(12) X(16) X(32) X(64)
#define COPY_CASE(size)                                                                                                \
    case size:                                                                                                         \
        copy(to, to_pitch, from, from_pitch, size, count);                                                             \
        break;

void hl_copy_strided(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t size, size_t count) {
    switch (size) {
        COMMON_SIZES(COPY_CASE)
    default:
        copy(to, to_pitch, from, from_pitch, size, count);
    }
}
