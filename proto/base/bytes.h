/* Growing byte strings, and cursors that read bytes from outside. Numbers are little-endian, as on every machine that
 * hlive runs on. A varint holds seven bits a byte, lowest first; a signed one is zigzagged (0, -1, 1, -2, ...). */
#pragma once

#include "proto/base/alloc.h"

#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "hlive's formats are read and written as little-endian");

#define HL_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define HL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HL_INLINE static inline __attribute__((always_inline))
#define HL_NOINLINE __attribute__((noinline))

/* Empty when zeroed; free `items`. */
typedef HL_ARRAY(uint8_t) hl_bytes;

/* Room for `size` more bytes, which the caller then adds to `count`. It is not zeroed, so what is never used
 * takes no memory. */
static inline uint8_t *hl_bytes_room(hl_bytes *bytes, size_t size) {
    if (HL_UNLIKELY(bytes->capacity - bytes->count <= size)) {
        bytes->capacity = HL_MAX(bytes->count + size + 1, 2 * bytes->capacity);
        bytes->items = hl_realloc(bytes->items, bytes->capacity, 1);
    }
    return bytes->items + bytes->count;
}

static inline void hl_bytes_add(hl_bytes *bytes, const void *from, size_t size) {
    if (size)
        memcpy(hl_bytes_room(bytes, size), from, size);
    bytes->count += size;
}

static inline void hl_bytes_byte(hl_bytes *bytes, unsigned byte) {
    *hl_bytes_room(bytes, 1) = (uint8_t)byte;
    bytes->count++;
}

static inline void hl_bytes_varint(hl_bytes *bytes, uint64_t number) {
    uint8_t *at = hl_bytes_room(bytes, 10);
    for (; number >= 128; number >>= 7)
        *at++ = (uint8_t)(number | 128);
    *at++ = (uint8_t)number;
    bytes->count = (size_t)(at - bytes->items);
}

static inline void hl_bytes_signed(hl_bytes *bytes, int64_t number) {
    hl_bytes_varint(bytes, (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0));
}

/* Its length as a varint, its bytes, and a NUL. */
static inline void hl_bytes_text_add(hl_bytes *bytes, const char *text) {
    size_t length = strlen(text);
    hl_bytes_varint(bytes, length);
    hl_bytes_add(bytes, text, length + 1);
}

/* A read that goes past the end or out of range gives 0, NULL or "" and sets `bad`, so one check can follow many. */
typedef struct hl_cursor {
    const uint8_t *at, *end;
    bool bad;
} hl_cursor;

static inline hl_cursor hl_cursor_over(const void *bytes, size_t size) {
    return (hl_cursor){bytes, size ? (const uint8_t *)bytes + size : bytes, false};
}

static inline size_t hl_cursor_left(const hl_cursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}

static inline const uint8_t *hl_cursor_take(hl_cursor *cursor, uint64_t size) {
    if (HL_UNLIKELY(size > hl_cursor_left(cursor))) {
        cursor->bad = true;
        return NULL;
    }
    const uint8_t *taken = cursor->at;
    cursor->at = size ? taken + size : taken; /* An empty cursor may be at NULL. */
    return taken;
}

static inline uint8_t hl_cursor_byte(hl_cursor *cursor) {
    if (HL_LIKELY(cursor->at < cursor->end))
        return *cursor->at++;
    cursor->bad = true;
    return 0;
}

static inline uint64_t hl_cursor_varint(hl_cursor *cursor) {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = hl_cursor_byte(cursor);
        number |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            return number;
    }
    cursor->bad = true;
    return 0;
}

static inline int64_t hl_cursor_signed(hl_cursor *cursor) {
    uint64_t zigzag = hl_cursor_varint(cursor);
    return (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
}

static inline uint32_t hl_cursor_below(hl_cursor *cursor, size_t limit) {
    uint64_t number = hl_cursor_varint(cursor);
    cursor->bad |= number >= limit;
    return number < limit ? (uint32_t)number : 0;
}

static inline const char *hl_cursor_text(hl_cursor *cursor) {
    uint64_t length = hl_cursor_below(cursor, UINT32_MAX);
    const char *text = (const char *)hl_cursor_take(cursor, length + 1);
    cursor->bad |= !text || memchr(text, 0, length + 1) != text + length;
    return cursor->bad ? "" : text;
}
