/* Four 32-bit words in one vector register, which every processor that hlive runs on has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A pointer to one may point at any bytes. */
typedef uint32_t hl_vec4 __attribute__((vector_size(16), aligned(1), may_alias));

static inline bool hl_vec4_is_zero(hl_vec4 words) {
    typedef uint64_t two_halves __attribute__((vector_size(16)));
    return !(((two_halves)words)[0] | ((two_halves)words)[1]);
}

/* As memcpy, without its call where the size is a few whole vec4s. Volatile keeps the loop from becoming that call. */
static inline void hl_vec4_copy(void *to, const void *from, size_t size) {
    if (size % sizeof(hl_vec4))
        memcpy(to, from, size);
    else
        for (size_t at = 0; at < size; at += sizeof(hl_vec4))
            *(volatile hl_vec4 *)((char *)to + at) = *(const hl_vec4 *)((const char *)from + at);
}
