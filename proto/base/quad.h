/* Four 32-bit words in one vector register, which every processor that hlive runs on has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A pointer to one may point at any bytes. */
typedef uint32_t hl_quad __attribute__((vector_size(16), aligned(1), may_alias));

static inline bool hl_quad_is_zero(hl_quad words) {
    typedef uint64_t two_halves __attribute__((vector_size(16)));
    return !(((two_halves)words)[0] | ((two_halves)words)[1]);
}

/* As memcpy, without its call where the size is a few whole quads. Volatile keeps the loop from becoming that call. */
static inline void hl_quad_copy(void *to, const void *from, size_t size) {
    if (size % sizeof(hl_quad))
        memcpy(to, from, size);
    else
        for (size_t at = 0; at < size; at += sizeof(hl_quad))
            *(volatile hl_quad *)((char *)to + at) = *(const hl_quad *)((const char *)from + at);
}
