#include "proto/base/strided.h"

#include "proto/base/bytes.h"

HL_INLINE void copy(uint8_t *to, size_t to_pitch, const uint8_t *from, size_t from_pitch, size_t size, size_t count) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * to_pitch, from + i * from_pitch, size);
}

void hl_copy_strided(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t size, size_t count) {
    /* A size that the compiler knows takes no call for each piece. */
    switch (size) {
#define SIZE(size)                                                                                                     \
    case size:                                                                                                         \
        copy(to, to_pitch, from, from_pitch, size, count);                                                             \
        return;
        SIZE(1)
        SIZE(2)
        SIZE(4) SIZE(8) SIZE(12) SIZE(16) SIZE(32) SIZE(64)
#undef SIZE
            default : copy(to, to_pitch, from, from_pitch, size, count);
    }
}
