#include "proto/recording/hlive.h"

#include <zlib.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

_Static_assert(sizeof(hl_hlive_header) == 16 && sizeof(hl_chunk) == 32, "the structs are the file's bytes");

static const char sync_bytes[4] = {'\xb7', 'H', 'L', 'C'};

#ifdef __x86_64__
/* zlib's own loop would be a third of the work of reading. This folds the bytes into 64 that have the same remainder,
 * by carry-less multiplication with x^(512 + 32) and x^(512 - 32) modulo the polynomial, and leaves those to zlib. */
__attribute__((target("pclmul"))) static uint32_t fold_checksum(const uint8_t *bytes, size_t size) {
    const __m128i powers = {0x154442bd4, 0x1c6e41596};
    __m128i sums[4], next;
    memcpy(sums, bytes, sizeof sums);
    sums[0] ^= (__m128i){UINT32_MAX, 0};
    size_t done = sizeof sums;
    for (; size - done >= sizeof sums; done += sizeof sums) {
#pragma GCC unroll 4
        for (size_t i = 0; i < HL_COUNT(sums); i++) {
            memcpy(&next, bytes + done + i * sizeof next, sizeof next);
            sums[i] = _mm_clmulepi64_si128(sums[i], powers, 0x00) ^ _mm_clmulepi64_si128(sums[i], powers, 0x11) ^ next;
        }
    }
    return (uint32_t)crc32_z(crc32_z(UINT32_MAX, (const uint8_t *)sums, sizeof sums), bytes + done, size - done);
}
#endif

uint32_t hl_checksum(const void *bytes, size_t size) {
#ifdef __x86_64__
    if (size >= 256 && __builtin_cpu_supports("pclmul"))
        return fold_checksum(bytes, size);
#endif
    return (uint32_t)crc32_z(0, bytes, size);
}

void hl_chunk_seal(uint8_t *at, hl_chunk chunk, size_t checked) {
    memcpy(chunk.sync, sync_bytes, sizeof sync_bytes);
    chunk.body_crc = hl_checksum(at + sizeof chunk, checked);
    chunk.header_crc = hl_checksum(&chunk, offsetof(hl_chunk, header_crc));
    memcpy(at, &chunk, sizeof chunk);
}

bool hl_chunk_read(const uint8_t *at, hl_chunk *chunk) {
    if (memcmp(at, sync_bytes, sizeof sync_bytes) != 0)
        return false;
    memcpy(chunk, at, sizeof *chunk);
    return chunk->header_crc == hl_checksum(chunk, offsetof(hl_chunk, header_crc)) && chunk->size <= HL_MAX_CHUNK &&
           chunk->unpacked_size <= HL_MAX_CHUNK;
}

size_t hl_chunk_find(const uint8_t *bytes, size_t size) {
    size_t at = 0;
    for (hl_chunk chunk; size - at >= sizeof chunk && !hl_chunk_read(bytes + at, &chunk);)
        at++;
    return at;
}
